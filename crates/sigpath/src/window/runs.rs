//! Groups sliding windows into *runs* that have some points in common.
//!
//! ```text
//! window 0   ├──────────────────┤
//! window 1     ├──────────────────┤
//! window 2       ├──────────────────┤
//!            front│     core    │back
//! ```
//!
//! Each window is a suffix of the front, the core, and a prefix of the back. Stepping outwards
//! from the core gives them all for two steps and one product each, whatever their length.

use std::ops::Range;

use super::Cut;

/// The most points by which an end may move within a run. The kernel crosses longer gaps faster.
const MAX_JUMP: usize = 8;

pub(super) struct Run {
    /// The slab's windows that are in this run.
    pub cuts: Range<usize>,
    /// The points that they all hold.
    pub core: Cut,
}

/// Splits the windows, in order, into runs of at most `longest`.
pub(super) fn runs(cuts: &[Cut], longest: usize) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut start = 0;
    while let Some(first) = cuts.get(start) {
        let is_near = |from: usize, to: usize| to.wrapping_sub(from) <= MAX_JUMP;
        let follows = |pair: &&[Cut]| {
            let (previous, Cut { series, points }) = (&pair[0].points, &pair[1]);
            *series == first.series
                && first.points.contains(&points.start)
                && !points.is_empty()
                && is_near(previous.start, points.start)
                && is_near(previous.end, points.end)
        };
        let end =
            start + 1 + cuts[start..].windows(2).take(longest - 1).take_while(follows).count();
        let points = cuts[end - 1].points.start..first.points.end;
        runs.push(Run { cuts: start..end, core: Cut { series: first.series, points } });
        start = end;
    }
    runs
}
