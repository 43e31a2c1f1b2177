//! Every term over a small alphabet, in lines that vectors can sweep.

use fearless_simd::{f64x8, prelude::*};

use super::product::{Entries, Product, Side, Spread};
use super::track::Reading;
use crate::Float;

const LANES: usize = 8;

/// One cache line of terms.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block([f64; LANES]);

/// A line holds the words that differ only in their last letter, padded to whole blocks.
#[derive(Clone)]
pub(super) struct Tensor {
    letters: usize,
    blocks_per_line: usize,
    /// For each level `k` from 1: its first block, and `letters^(k − 1)`, its number of lines.
    levels: Vec<(usize, usize)>,
    blocks: Vec<Block>,
}

impl Tensor {
    /// The bytes that a tensor takes.
    pub(super) fn bytes(letters: usize, depth: usize) -> f64 {
        let lines = (0..depth).fold(0.0, |lines, _| lines * letters as f64 + 1.0);
        lines * (letters.div_ceil(LANES) * size_of::<Block>()) as f64
    }

    /// The signature of no steps.
    pub(super) fn new(letters: usize, depth: usize) -> Self {
        let blocks_per_line = letters.div_ceil(LANES).max(1);
        let (mut levels, mut end, mut lines) = (Vec::with_capacity(depth), 0, 1);
        for _ in 0..depth {
            levels.push((end, lines));
            (end, lines) = (end + lines * blocks_per_line, lines * letters);
        }
        Self { letters, blocks_per_line, levels, blocks: vec![Block::default(); end] }
    }

    /// Writes every term, to a row with a column for every word of the vocabulary.
    #[inline(always)]
    pub(super) fn write<T: Float>(&self, reading: &Reading, row: &mut [T]) {
        let is_complete = reading.letters.len() == reading.shape.channels;
        if !is_complete {
            row.fill(T::ZERO);
        }
        self.for_each_line(
            reading,
            #[inline(always)]
            |first, line| {
                let row = &mut row[first..];
                if is_complete {
                    row.iter_mut().zip(line).for_each(|(term, &value)| *term = T::from_f64(value));
                } else {
                    for (&letter, &value) in reading.letters.iter().zip(line) {
                        row[letter] = T::from_f64(value);
                    }
                }
            },
        );
    }

    /// Hands over the column of each line's word that ends in letter 0, and the line's values.
    #[inline(always)]
    fn for_each_line(&self, reading: &Reading, mut each: impl FnMut(usize, &[f64])) {
        let mut values = vec![[0.0; LANES]; self.blocks_per_line];
        // The rank of each line's prefix, and the factor for the time in it.
        let mut prefixes = vec![(0, 1.0)];
        for (level, &(start, _)) in (1..).zip(&self.levels) {
            if level > 1 {
                let longer = |&prefix| (0..self.letters).map(move |at| reading.append(prefix, at));
                prefixes = prefixes.iter().flat_map(longer).collect();
            }
            let (first, multiple) = (reading.shape.level_start(level), reading.multiples[level]);
            let lines = self.blocks[start..].chunks_exact(self.blocks_per_line);
            for (&(rank, factor), line) in prefixes.iter().zip(lines) {
                for (values, block) in values.iter_mut().zip(line) {
                    *values = block.0.map(|term| term / multiple * factor);
                }
                values[0][0] = line[0].0[0] / multiple * (factor * reading.first_factor);
                each(first + rank * reading.shape.channels, &values.as_flattened()[..self.letters]);
            }
        }
    }
}

impl Product for Tensor {
    #[inline(always)]
    fn spread<S: Simd>(&mut self, simd: S, Spread { from, to, letter, side, factor }: Spread) {
        let (width, (start, _)) = (self.blocks_per_line, self.levels[to - 1]);
        let (below, target) = self.blocks.split_at_mut(start);
        let repeated = |count| (0..count).fold(0, |rank, _| rank * self.letters + letter);
        let (block, lane) = (letter / LANES, letter % LANES);
        if from == 0 {
            target[repeated(to - 1) * width + block].0[lane] += factor;
            return;
        }
        let (start, lines) = self.levels[from - 1];
        let source = &below[start..start + lines * width];
        if side == Side::Front {
            let factor = f64x8::splat(simd, factor);
            for (sum, term) in target[repeated(to - from) * source.len()..].iter_mut().zip(source) {
                let (old, term) =
                    (f64x8::from_slice(simd, &sum.0), f64x8::from_slice(simd, &term.0));
                (old + factor * term).store_slice(&mut sum.0);
            }
            return;
        }
        let stride = self.levels[to - from - 1].1 * width;
        let mut at = repeated(to - from - 1) * width + block;
        for line in source.chunks_exact(width) {
            for last in 0..self.letters {
                target[at].0[lane] += factor * line[last / LANES].0[last % LANES];
                at += stride;
            }
        }
    }

    #[inline(always)]
    fn list(&self, reading: &Reading, Entries { columns, values }: &mut Entries) {
        self.for_each_line(
            reading,
            #[inline(always)]
            |first, line| {
                // Every term is written and only some are kept, since a branch would often miss.
                let mut kept = columns.len();
                columns.resize(kept + line.len(), 0);
                values.resize(kept + line.len(), 0.0);
                for (&letter, &value) in reading.letters.iter().zip(line) {
                    (columns[kept], values[kept]) = (first + letter, value);
                    kept += usize::from(value != 0.0);
                }
                columns.truncate(kept);
                values.truncate(kept);
            },
        );
    }

    fn step_cost(&self) -> usize {
        self.levels[self.levels.len() - 1].1 + 16 * self.levels.len()
    }
}
