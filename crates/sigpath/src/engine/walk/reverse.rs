//! The gradient of one span's signature in each SIMD lane.
//!
//! Going forward keeps the terms at the start of each *segment* of blocks. Going back, a segment is
//! walked again to get those at the start of each of its blocks. With about `√n` blocks in a
//! segment, that takes memory for `2√n` sets of terms. The top level is never needed.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::completion::Completion;
use super::feed::Feed;
use super::outline::Outline;
use super::pull::{Pull, spare_rows};
use super::recurrence::{BLOCK, Block, Blocks, Walk};
use super::trie::Trie;
use super::workspace::Workspace;
use crate::base::{Float, LaneSet, Lanes, MAX_WIDTH, Result, Scratch, Watch, Wide, scatter};
use crate::engine::{Batch, Span};

/// The words that a [`Reverse`] takes.
#[derive(Clone, Copy)]
pub(crate) struct Tries<'a> {
    pub whole: &'a Trie,
    /// [`Trie::without_top`] of it.
    pub lower: &'a Trie,
    /// Present when they hold only the Lyndon prefixes.
    pub completion: Option<&'a Completion>,
}

impl Tries<'_> {
    /// The blocks in a segment, for spans of `steps` and about `budget` vectors of memory.
    pub(crate) fn segment(&self, channels: usize, steps: usize, budget: usize) -> usize {
        let blocks = steps.div_ceil(BLOCK).max(1);
        let most = (budget / (self.lower.len() + BLOCK * channels)).max(blocks.isqrt());
        blocks.div_ceil(blocks.div_ceil(most))
    }
}

pub(super) struct Reverse<'a, S: Simd, T: Float> {
    tries: Tries<'a>,
    strict: bool,
    channels: usize,
    /// The blocks in a segment.
    segment: usize,
    feed: Feed<'a, S, Wide<S, T>>,
    /// Whether the feed holds the first segment already.
    is_loaded: bool,
    /// The lower terms at the start of each segment, and at each edge of the current one's blocks.
    outer: Scratch<Wide<S, T>>,
    inner: Scratch<Wide<S, T>>,
    workspace: Workspace<Wide<S, T>>,
}

impl<'a, S: Simd, T: Float> Reverse<'a, S, T> {
    /// A walker for spans of at most `steps` steps.
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        batch: &'a dyn Batch,
        tries: Tries<'a>,
        channels: usize,
        strict: bool,
        steps: usize,
        segment: usize,
    ) -> Self {
        let (zero, depth, lower) = (Wide::zero(simd), tries.whole.depth, tries.lower.len());
        let pruned = tries.completion.map_or(0, |_| tries.whole.len());
        Self {
            tries,
            strict,
            channels,
            segment,
            feed: Feed::new(simd, batch, channels, segment),
            is_loaded: false,
            outer: Scratch::new(steps.div_ceil(segment * BLOCK) * lower, zero),
            inner: Scratch::new((segment + 1) * lower, zero),
            workspace: Workspace::new(
                simd,
                depth,
                2 * channels + depth + spare_rows(depth),
                pruned,
            ),
        }
    }

    /// Draws the outline of the spans that [`Self::forward`] may take next.
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        simd: S,
        spans: &[Span],
        outline: &mut Outline<Wide<S, T>>,
        watch: &Watch,
    ) -> Result<()> {
        let segments = self.segments(spans);
        self.is_loaded = segments.len() == 1;
        for steps in segments {
            self.feed.load(simd, spans, steps.clone());
            outline.follow(simd, &self.feed, steps.len());
            watch.spend(steps.len() * self.channels)?;
        }
        Ok(())
    }

    /// Writes the terms of the spans below the top level, and leaves the others as they are.
    #[simd]
    pub(super) fn forward(
        &mut self,
        simd: S,
        spans: &[Span],
        terms: &mut [Wide<S, T>],
        watch: &Watch,
    ) -> Result<()> {
        let (len, mut reached) = (self.tries.lower.len(), 0);
        self.inner[..len].fill(Wide::zero(simd));
        for (index, steps) in self.segments(spans).enumerate() {
            self.inner.copy_within(reached * len..(reached + 1) * len, 0);
            self.outer[index * len..][..len].copy_from_slice(&self.inner[..len]);
            reached = steps.len().div_ceil(BLOCK);
            self.walk(simd, spans, steps, watch)?;
        }
        let walked = &self.inner[reached * len..][..len];
        match self.tries.completion {
            Some(completion) => completion.apply(simd, walked, terms, None),
            None => terms[..len].copy_from_slice(walked),
        }
        Ok(())
    }

    /// After [`Self::forward`] has given `terms`, writes the gradient of the increments of each
    /// span in `lanes` to its row, which has room for whole blocks of the longest. `cotangents` is
    /// overwritten.
    #[simd]
    pub(super) fn backward(
        &mut self,
        simd: S,
        spans: &[Span],
        terms: &[Wide<S, T>],
        cotangents: &mut [Wide<S, T>],
        (rows, lanes): (&mut [&mut [T]; MAX_WIDTH], LaneSet),
        watch: &Watch,
    ) -> Result<()> {
        let (Tries { whole, lower, completion }, channels) = (self.tries, self.channels);
        let (len, segments) = (lower.len(), self.segments(spans));
        let last = segments.len().saturating_sub(1);
        if let Some(completion) = completion.filter(|_| segments.len() > 0) {
            completion.pull(simd, terms, cotangents, self.workspace.split().2);
        }
        for (index, steps) in segments.enumerate().rev() {
            if index < last {
                self.inner[..len].copy_from_slice(&self.outer[index * len..][..len]);
                self.walk(simd, spans, steps.clone(), watch)?;
            }
            let (root, spare, pruned) = self.workspace.split();
            let cotangents = if completion.is_some() { pruned } else { &mut *cotangents };
            let (gradients, spare) = spare.split_at_mut(channels);
            let (columns, spare) = spare.split_at_mut(channels);
            let (unused, spare) = spare.split_at_mut(whole.depth);
            for block in (0..steps.len().div_ceil(BLOCK)).rev() {
                let zeros: Block<_> = [Wide::zero(simd); BLOCK];
                gradients.fill(zeros);
                // The empty word's cotangents are never read. Stale values there could be subnormal or
                // NaN, and so slow to add to.
                unused.fill(zeros);
                let (terms, increments) =
                    (&self.inner[block * len..], &self.feed.increments[block * channels..]);
                let mut pull =
                    Pull { nodes: &whole.nodes, terms, cotangents, increments, gradients };
                if self.strict {
                    pull.siblings::<S, true>(simd, 0..whole.roots, root, unused, spare);
                } else {
                    pull.siblings::<S, false>(simd, 0..whole.roots, root, unused, spare);
                }
                let columns = columns.as_flattened_mut();
                for (channel, gradient) in gradients.iter().enumerate() {
                    (0..BLOCK).for_each(|step| columns[step * channels + channel] = gradient[step]);
                }
                let start = (steps.start + block * BLOCK) * channels;
                let mut places: [&mut [T]; MAX_WIDTH] = Default::default();
                for (lane, row) in rows[..spans.len()].iter_mut().enumerate() {
                    if lanes.contains(lane) {
                        places[lane] = &mut row[start..];
                    }
                }
                scatter(simd, columns, &mut places);
                watch.spend(4 * BLOCK * (whole.len() + channels))?;
            }
        }
        Ok(())
    }

    fn segments(
        &self,
        spans: &[Span],
    ) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator + use<S, T> {
        let (steps, len) =
            (spans.iter().map(|span| span.steps).max().unwrap_or(0), self.segment * BLOCK);
        (0..steps).step_by(len).map(move |start| start..steps.min(start + len))
    }

    /// Loads a segment, and fills in the terms after each of its blocks from those before the first.
    #[simd]
    fn walk(&mut self, simd: S, spans: &[Span], steps: Range<usize>, watch: &Watch) -> Result<()> {
        let (trie, len) = (self.tries.lower, self.tries.lower.len());
        if !std::mem::take(&mut self.is_loaded) {
            self.feed.load(simd, spans, steps.clone());
        }
        let (root, spare, _) = self.workspace.split();
        for block in 0..steps.len().div_ceil(BLOCK) {
            self.inner.copy_within(block * len..(block + 1) * len, (block + 1) * len);
            let increments =
                Blocks { entries: &self.feed.increments[block * self.channels..], stride: 0 };
            let walk = Walk { trie, increments, blocks: 1, strict: self.strict };
            walk.run(
                simd,
                Blocks { entries: root, stride: 0 },
                spare,
                &mut self.inner[(block + 1) * len..][..len],
            );
            watch.spend(BLOCK * (len + self.channels))?;
        }
        Ok(())
    }
}
