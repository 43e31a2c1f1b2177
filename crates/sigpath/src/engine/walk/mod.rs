//! From points to the signature of a stretch of steps.
//!
//! There is one [`recurrence`], and two ways to fill its SIMD lanes: with one path each
//! ([`PathLanes`]), or with the words of a single path ([`WordLanes`]). [`PrunedLanes`]
//! walks few of the words and solves for the rest. [`PrunedReverse`] runs it backwards, for gradients.

mod completion;
mod feed;
mod outline;
mod path_lanes;
mod pruned_lanes;
mod pruned_reverse;
mod pull;
mod recurrence;
mod reverse;
mod suspects;
mod tile;
mod trie;
mod word_lanes;
mod workspace;

use std::ops::Range;

use fearless_simd::Simd;

pub(crate) use completion::Completion;
pub(crate) use path_lanes::PathLanes;
pub(crate) use pruned_lanes::PrunedLanes;
pub(crate) use pruned_reverse::PrunedReverse;
pub(crate) use recurrence::BLOCK;
pub(crate) use reverse::Tries;
pub(crate) use suspects::Tolerance;
pub(crate) use trie::Trie;
pub(crate) use word_lanes::WordLanes;

use crate::base::{Lanes, Result, Watch};
use crate::engine::Span;

/// One thread's walker, with its working memory.
pub(crate) trait Walker<S: Simd> {
    /// One term of as many paths as the walk takes at once.
    type Term: Lanes<S>;

    /// Writes the signature of `steps` of each span to `terms`. A span stands still past its end.
    fn signature<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
        terms: &mut [Self::Term],
        watch: &Watch,
    ) -> Result<()>;
}

/// The blocks to take in one pass of the trie. More blocks spread the cost of visiting a word,
/// until their increments and rows fall out of the first-level cache.
fn blocks_per_pass<V>(increment_bytes: usize, depth: usize, steps: usize) -> usize {
    const CACHE_BUDGET: usize = 32 << 10;
    // Only the rows of the lowest levels are read often enough to count.
    let row_bytes = recurrence::rows_below(depth.min(5)) * size_of::<recurrence::Block<V>>();
    (CACHE_BUDGET / (increment_bytes + row_bytes)).clamp(1, 8).min(steps.div_ceil(BLOCK).max(1))
}
