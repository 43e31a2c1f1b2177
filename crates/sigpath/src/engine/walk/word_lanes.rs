//! One path at a time, with one *stem* per SIMD lane: a word of the first few letters.
//!
//! The words below every stem form the same full trie and see the same increments, so the lanes
//! differ only in the rows that their stems hand down. This fills the vectors with a single short
//! path, and it keeps only a small part of a huge signature in play at once.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::feed::Feed;
use super::recurrence::{BLOCK, Block, Blocks, Walk, advance, rows_below};
use super::trie::Trie;
use super::workspace::Workspace;
use super::{Walker, blocks_per_pass};
use crate::base::{Float, Lanes, MAX_WIDTH, Result, Watch, Wide, gather, scatter};
use crate::engine::{Batch, Span};
use crate::math::Shape;

pub(crate) struct WordLanes<'a, S: Simd, T: Float> {
    shape: Shape,
    /// The length of the stems.
    stem: usize,
    /// All words of the remaining length.
    trie: &'a Trie,
    strict: bool,
    blocks: usize,
    feed: Feed<'a, S, T>,
    /// For each of a stem's letters, that letter in each lane.
    letters: Vec<[usize; MAX_WIDTH]>,
    /// Its rows are the stem's for each block, then the rest. Its terms are those of the stem's
    /// prefixes, then the trie's.
    workspace: Workspace<Wide<S, T>>,
}

impl<'a, S: Simd, T: Float> WordLanes<'a, S, T> {
    /// A walker for at most `steps` steps at a time.
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        batch: &'a dyn Batch,
        shape: Shape,
        trie: &'a Trie,
        strict: bool,
        steps: usize,
    ) -> Self {
        let stem = shape.depth - trie.depth;
        let rows = trie.depth + rows_below(trie.depth);
        let blocks = blocks_per_pass::<Wide<S, T>>(
            shape.channels * size_of::<Block<T>>(),
            trie.depth + 1,
            steps,
        );
        let prefix_rows: usize = (trie.depth + 1..shape.depth).sum();
        Self {
            shape,
            stem,
            trie,
            strict,
            blocks,
            feed: Feed::new(simd, batch, shape.channels, steps.div_ceil(BLOCK)),
            letters: vec![[0; MAX_WIDTH]; stem],
            workspace: Workspace::new(
                simd,
                shape.depth,
                prefix_rows + blocks * rows,
                stem + trie.len(),
            ),
        }
    }

    /// Gives the lanes the stems with ranks from `first` on. Ranks past the last wrap around.
    #[inline(always)]
    fn select_stems(&mut self, first: usize) {
        let channels = self.shape.channels as u32;
        for lane in 0..Wide::<S, T>::WIDTH {
            let mut rank = (first + lane) as u32;
            for letters in self.letters.iter_mut().rev() {
                (rank, letters[lane]) = (rank / channels, (rank % channels) as usize);
            }
        }
    }

    /// Advances the stems, and the tries below them, over `blocks` of the feed.
    #[inline(always)]
    fn pass(&mut self, simd: S, blocks: Range<usize>) {
        let (channels, height) = (self.shape.channels, self.trie.depth);
        let increments = &self.feed.increments[blocks.start * channels..];
        let (root, rows, terms) = self.workspace.split();
        let (stem_terms, trie_terms) = terms.split_at_mut(self.stem);
        let (stem_rows, spare) = rows.split_at_mut(blocks.len() * height);
        for block in 0..blocks.len() {
            let increments = increments[block * channels..].as_flattened();
            let (mut parent, mut free) = (root, &mut *spare);
            for (index, (letters, term)) in self.letters.iter().zip(&mut *stem_terms).enumerate() {
                let dx = increments_of(simd, letters, increments);
                let is_stem = index + 1 == self.stem;
                let (rows, rest) =
                    if is_stem { (&mut [][..], free) } else { free.split_at_mut(parent.len() - 1) };
                let out =
                    if is_stem { &mut stem_rows[block * height..][..height] } else { &mut *rows };
                if self.strict {
                    advance::<S, _, _, true>(simd, parent, &dx, Cell::from_mut(term), out);
                } else {
                    advance::<S, _, _, false>(simd, parent, &dx, Cell::from_mut(term), out);
                }
                (parent, free) = (rows, rest);
            }
        }
        let walk = Walk {
            trie: self.trie,
            increments: Blocks { entries: increments, stride: channels },
            blocks: blocks.len(),
            strict: self.strict,
        };
        walk.run(simd, Blocks { entries: stem_rows, stride: height }, spare, trie_terms);
    }

    /// Writes the terms that start with, or lead to, the stems with these ranks.
    #[inline(always)]
    fn store(&mut self, simd: S, stems: Range<usize>, out: &mut [T]) {
        let shape = self.shape;
        let (stem_terms, trie_terms) = self.workspace.split().2.split_at(self.stem);
        let mut ranks = [0; MAX_WIDTH];
        for ((letters, term), level) in self.letters.iter().zip(stem_terms).zip(1..) {
            let out = &mut out[shape.level_start(level)..];
            for lane in 0..stems.len() {
                ranks[lane] = ranks[lane] * shape.channels + letters[lane];
                out[ranks[lane]] = term.lanes()[lane];
            }
        }
        for level in 1..=self.trie.depth {
            let len = shape.level_len(level);
            let out = &mut out[shape.level_start(self.stem + level)..]
                [stems.start * len..stems.end * len];
            let mut rows: [&mut [T]; MAX_WIDTH] = Default::default();
            for (row, out) in rows.iter_mut().zip(out.chunks_exact_mut(len)) {
                *row = out;
            }
            scatter(simd, &trie_terms[shape.level(level)], &mut rows);
        }
    }
}

/// One block of increments, of a different channel in each lane.
#[inline(always)]
fn increments_of<S: Simd, T: Float>(
    simd: S,
    letters: &[usize; MAX_WIDTH],
    increments: &[T],
) -> Block<Wide<S, T>> {
    let mut dx = [Wide::zero(simd); BLOCK];
    gather(
        simd,
        BLOCK.max(Wide::<S, T>::WIDTH),
        #[inline(always)]
        |lane, step| Wide::load(simd, &increments[letters[lane] * BLOCK + step..]),
        #[inline(always)]
        |step, vectors| dx[step..].iter_mut().zip(vectors).for_each(|(dx, &vector)| *dx = vector),
    );
    dx
}

impl<S: Simd, T: Float> Walker<S> for WordLanes<'_, S, T> {
    type Term = T;

    #[simd]
    fn signature<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
        terms: &mut [T],
        watch: &Watch,
    ) -> Result<()> {
        let (stems, width) = (self.shape.level_len(self.stem), Wide::<S, T>::WIDTH);
        let blocks = steps.len().div_ceil(BLOCK);
        self.feed.load(simd, spans, steps);
        for first in (0..stems).step_by(width) {
            self.select_stems(first);
            self.workspace.split().2.fill(Wide::zero(simd));
            for start in (0..blocks).step_by(self.blocks) {
                self.pass(simd, start..blocks.min(start + self.blocks));
                watch.spend(self.blocks * BLOCK * (self.stem + self.trie.len()))?;
            }
            self.store(simd, first..stems.min(first + width), terms);
            watch.spend(self.trie.len())?;
        }
        Ok(())
    }
}
