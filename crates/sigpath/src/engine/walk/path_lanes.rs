//! One path per SIMD lane. No channel count wastes lanes, and any trie will do.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::feed::Feed;
use super::outline::Outline;
use super::recurrence::{BLOCK, Block, Blocks, Walk, rows_below};
use super::trie::Trie;
use super::workspace::Workspace;
use super::{Walker, blocks_per_pass};
use crate::base::{Float, Lanes, Result, Watch, Wide};
use crate::engine::{Batch, Span};

pub(crate) struct PathLanes<'a, S: Simd, T: Float> {
    pub(super) trie: &'a Trie,
    strict: bool,
    blocks: usize,
    pub(super) feed: Feed<'a, S, Wide<S, T>>,
    workspace: Workspace<Wide<S, T>>,
}

impl<'a, S: Simd, T: Float> PathLanes<'a, S, T> {
    /// A walker for spans of at most `steps` steps.
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        batch: &'a dyn Batch,
        trie: &'a Trie,
        channels: usize,
        strict: bool,
        steps: usize,
    ) -> Self {
        let blocks = blocks_per_pass::<Wide<S, T>>(
            channels * size_of::<Block<Wide<S, T>>>(),
            trie.depth,
            steps,
        );
        Self {
            trie,
            strict,
            blocks,
            feed: Feed::new(simd, batch, channels, blocks),
            workspace: Workspace::new(simd, trie.depth, blocks * rows_below(trie.depth), 0),
        }
    }

    /// Writes the terms of any `trie` that is no deeper than its own, and draws any `outline`.
    #[simd]
    #[expect(
        clippy::too_many_arguments,
        reason = "a walker's arguments, with the trie and the outline"
    )]
    pub(super) fn walk<'b>(
        &mut self,
        simd: S,
        trie: &Trie,
        spans: &[impl AsRef<Span<'b>>],
        steps: Range<usize>,
        terms: &mut [Wide<S, T>],
        mut outline: Option<&mut Outline<Wide<S, T>>>,
        watch: &Watch,
    ) -> Result<()> {
        let (root, rows, _) = self.workspace.split();
        terms.fill(Wide::zero(simd));
        for start in steps.clone().step_by(self.blocks * BLOCK) {
            let pass = start..steps.end.min(start + self.blocks * BLOCK);
            self.feed.load(simd, spans, pass.clone());
            if let Some(outline) = &mut outline {
                outline.follow(simd, &self.feed, pass.len());
            }
            let increments = Blocks { entries: &self.feed.increments, stride: self.feed.channels };
            let blocks = pass.len().div_ceil(BLOCK);
            let walk = Walk { trie, increments, blocks, strict: self.strict };
            walk.run(simd, Blocks { entries: root, stride: 0 }, rows, terms);
            watch.spend(pass.len() * (trie.len() + self.feed.channels))?;
        }
        watch.spend(terms.len())
    }
}

impl<S: Simd, T: Float> Walker<S> for PathLanes<'_, S, T> {
    type Term = Wide<S, T>;

    #[inline(always)]
    fn signature<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
        terms: &mut [Self::Term],
        watch: &Watch,
    ) -> Result<()> {
        self.walk(simd, self.trie, spans, steps, terms, None, watch)
    }
}
