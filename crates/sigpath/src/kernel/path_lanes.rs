//! One path per SIMD lane. No channel count wastes lanes, and any trie will do.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::feed::Feed;
use super::walk::{BLOCK, Block, Blocks, Walk, rows_below};
use super::workspace::Workspace;
use super::{Batch, Completion, Kernel, Span, Trie, blocks_per_pass};
use crate::runtime::Watch;
use crate::simd::{Lanes, Wide};
use crate::{Float, Result};

pub(crate) struct PathLanes<'a, S: Simd, T: Float> {
    trie: &'a Trie,
    /// Present when `trie` holds only the Lyndon prefixes.
    completion: Option<&'a Completion>,
    strict: bool,
    channels: usize,
    blocks: usize,
    feed: Feed<'a, S, Wide<S, T>>,
    workspace: Workspace<Wide<S, T>>,
}

impl<'a, S: Simd, T: Float> PathLanes<'a, S, T> {
    /// A kernel for spans of at most `steps` steps.
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        batch: &'a dyn Batch,
        trie: &'a Trie,
        completion: Option<&'a Completion>,
        channels: usize,
        strict: bool,
        steps: usize,
    ) -> Self {
        let rows = rows_below(trie.depth);
        let blocks = blocks_per_pass::<Wide<S, T>>(
            channels * size_of::<Block<Wide<S, T>>>(),
            trie.depth,
            steps,
        );
        Self {
            trie,
            completion,
            strict,
            channels,
            blocks,
            feed: Feed::new(simd, batch, channels, blocks),
            workspace: Workspace::new(
                simd,
                trie.depth,
                blocks * rows,
                completion.map_or(0, |_| trie.len()),
            ),
        }
    }
}

impl<S: Simd, T: Float> Kernel<S> for PathLanes<'_, S, T> {
    type Term = Wide<S, T>;

    #[simd]
    fn signature<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
        terms: &mut [Self::Term],
        watch: &Watch,
    ) -> Result<()> {
        let (root, rows, pruned_terms) = self.workspace.split();
        let walked = if self.completion.is_some() { &mut *pruned_terms } else { &mut *terms };
        walked.fill(Wide::zero(simd));
        for start in steps.clone().step_by(self.blocks * BLOCK) {
            let pass = start..steps.end.min(start + self.blocks * BLOCK);
            self.feed.load(simd, spans, pass.clone());
            let increments = Blocks { entries: &self.feed.increments, stride: self.channels };
            let walk = Walk {
                trie: self.trie,
                increments,
                blocks: pass.len().div_ceil(BLOCK),
                strict: self.strict,
            };
            walk.run(simd, Blocks { entries: root, stride: 0 }, rows, walked);
            watch.spend(pass.len() * (self.trie.len() + self.channels))?;
        }
        if let Some(completion) = self.completion {
            completion.apply(simd, pruned_terms, terms);
        }
        watch.spend(terms.len())
    }
}
