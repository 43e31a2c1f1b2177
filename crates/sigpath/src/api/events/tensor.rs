//! Every term over a small alphabet, in lines that vectors can sweep.

use fearless_simd::{f64x8, prelude::*};

use super::product::{Product, SparseRow, Spread};
use super::track::EventReadout;
use crate::base::{Float, without_subnormal};
use crate::math::End;

const LANES: usize = 8;

/// Holds a block with a single 1 in any lane.
const UNIT: [f64; 2 * LANES] = {
    let mut unit = [0.0; 2 * LANES];
    unit[LANES] = 1.0;
    unit
};

/// One cache line of terms.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct CacheLine([f64; LANES]);

/// A line holds the words that differ only in their last letter, padded to whole blocks.
#[derive(Clone)]
pub(super) struct Tensor {
    letters: usize,
    blocks_per_line: usize,
    /// From level 1.
    levels: Vec<TensorLevel>,
    blocks: Vec<CacheLine>,
}

#[derive(Clone, Copy)]
struct TensorLevel {
    /// Its first block, and their number.
    start: usize,
    len: usize,
    /// The line of its word that repeats letter 1. That of any other letter is a multiple.
    ones: usize,
}

impl Tensor {
    /// The bytes that a tensor takes.
    pub(super) fn bytes(letters: usize, depth: usize) -> f64 {
        let lines = (0..depth).fold(0.0, |lines, _| lines * letters as f64 + 1.0);
        lines * (letters.div_ceil(LANES) * size_of::<CacheLine>()) as f64
    }

    /// The signature of no steps.
    pub(super) fn new(letters: usize, depth: usize) -> Self {
        let blocks_per_line = letters.div_ceil(LANES).max(1);
        let first = TensorLevel { start: 0, len: blocks_per_line, ones: 0 };
        let next = |&TensorLevel { start, len, ones }: &TensorLevel| TensorLevel {
            start: start + len,
            len: len * letters,
            ones: ones * letters + 1,
        };
        let mut levels = Vec::with_capacity(depth);
        (0..depth).for_each(|_| levels.push(levels.last().map_or(first, next)));
        let blocks = vec![CacheLine::default(); levels.iter().map(|level| level.len).sum()];
        Self { letters, blocks_per_line, levels, blocks }
    }

    /// Writes every term, to a row with a column for every word of the vocabulary.
    #[inline(always)]
    pub(super) fn write<T: Float>(&self, readout: &EventReadout, row: &mut [T]) {
        let is_complete = readout.letters.len() == readout.shape.channels;
        if !is_complete {
            row.fill(T::ZERO);
        }
        self.for_each_line(
            readout,
            #[inline(always)]
            |first, line| {
                let row = &mut row[first..];
                if is_complete {
                    row.iter_mut().zip(line).for_each(|(term, &value)| *term = T::from_f64(value));
                } else {
                    for (&letter, &value) in readout.letters.iter().zip(line) {
                        row[letter] = T::from_f64(value);
                    }
                }
            },
        );
    }

    /// Hands over the column of each line's word that ends in letter 0, and the line's values.
    #[inline(always)]
    fn for_each_line(&self, readout: &EventReadout, mut each: impl FnMut(usize, &[f64])) {
        let mut values = vec![[0.0; LANES]; self.blocks_per_line];
        // The rank of each line's prefix, and the factor for the time in it.
        let mut prefixes = Vec::with_capacity(self.blocks.len() / self.blocks_per_line);
        prefixes.push((0, 1.0));
        let mut lines = self.blocks.chunks_exact(self.blocks_per_line).enumerate();
        let (mut first, mut count) = (0, 1);
        for level in 1..=self.levels.len() {
            let multiple = readout.multiples[level];
            // The next letter whose power is to be set, and the line of that power.
            let (mut place, mut power_line) = (0, prefixes.len() - count);
            for (index, line) in lines.by_ref().take(count) {
                let (rank, factor) = prefixes[index];
                if level < self.levels.len() {
                    prefixes.extend((0..self.letters).map(|at| readout.append((rank, factor), at)));
                }
                for (values, block) in values.iter_mut().zip(line) {
                    *values = block.0.map(|term| term / multiple * factor);
                }
                if readout.first_factor != 1.0 {
                    values[0][0] = line[0].0[0] / multiple * (factor * readout.first_factor);
                }
                while index == power_line && place < self.letters && readout.has_powers() {
                    let summed = self.blocks[place / LANES].0[place % LANES];
                    let value = &mut values[place / LANES][place % LANES];
                    *value = readout.power(place, level, summed).unwrap_or(*value);
                    (place, power_line) = (place + 1, power_line + self.levels[level - 1].ones);
                }
                each(first + rank * readout.shape.channels, &values.as_flattened()[..self.letters]);
            }
            (first, count) = ((first + 1) * readout.shape.channels, count * self.letters);
        }
    }
}

impl Product for Tensor {
    #[inline(always)]
    fn spread<S: Simd>(&mut self, simd: S, Spread { from, to, letter, side, factor }: Spread) {
        let (width, TensorLevel { start, ones, .. }) = (self.blocks_per_line, self.levels[to - 1]);
        let (below, target) = self.blocks.split_at_mut(start);
        let (block, lane) = (letter / LANES, letter % LANES);
        if from == 0 {
            // A whole block is written, since readout one soon after a lone term would stall.
            let sum = &mut target[letter * ones * width + block].0;
            let term = f64x8::from_slice(simd, &UNIT[LANES - lane..][..LANES]) * factor;
            return (f64x8::from_slice(simd, sum) + term).store_slice(sum);
        }
        let source = &below[self.levels[from - 1].start..][..self.levels[from - 1].len];
        if side == End::Front {
            let factor = f64x8::splat(simd, factor);
            for (sum, term) in
                target[letter * self.levels[to - from].ones * source.len()..].iter_mut().zip(source)
            {
                let (old, term) =
                    (f64x8::from_slice(simd, &sum.0), f64x8::from_slice(simd, &term.0));
                (old + factor * term).store_slice(&mut sum.0);
            }
            return;
        }
        let TensorLevel { len: stride, ones, .. } = self.levels[to - from - 1];
        let mut at = letter * ones * width + block;
        for line in source.chunks_exact(width) {
            for last in 0..self.letters {
                target[at].0[lane] += factor * line[last / LANES].0[last % LANES];
                at += stride;
            }
        }
    }

    #[inline(always)]
    fn fade(&mut self, factor: f64) {
        let mut power = 1.0;
        for level in &self.levels {
            power *= factor;
            for block in &mut self.blocks[level.start..][..level.len] {
                block.0 = block.0.map(|term| without_subnormal(term * power));
            }
        }
    }

    #[inline(always)]
    fn list(&self, readout: &EventReadout, SparseRow { columns, values }: &mut SparseRow) {
        self.for_each_line(
            readout,
            #[inline(always)]
            |first, line| {
                // Every term is written and only some are kept, since a branch would often miss.
                let mut kept = columns.len();
                columns.resize(kept + line.len(), 0);
                values.resize(kept + line.len(), 0.0);
                for (&letter, &value) in readout.letters.iter().zip(line) {
                    (columns[kept], values[kept]) = (first + letter, value);
                    kept += usize::from(value != 0.0);
                }
                columns.truncate(kept);
                values.truncate(kept);
            },
        );
    }

    fn step_cost(&self) -> usize {
        self.blocks.len() + 16 * self.levels.len()
    }
}
