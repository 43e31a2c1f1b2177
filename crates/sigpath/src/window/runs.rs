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
    let mut runs: Vec<Run> = Vec::new();
    for (index, cut) in cuts.iter().enumerate() {
        let follows = |run: &&mut Run| {
            let (Cut { series, points }, previous) = (&run.core, &cuts[index - 1].points);
            let is_near = |from: usize, to: usize| (from..=from + MAX_JUMP).contains(&to);
            run.cuts.len() < longest
                && cut.series == *series
                && cut.points.start < points.end
                && is_near(previous.start, cut.points.start)
                && is_near(previous.end, cut.points.end)
                && !points.is_empty()
        };
        match runs.last_mut().filter(follows) {
            Some(run) => (run.cuts.end, run.core.points.start) = (index + 1, cut.points.start),
            None => runs.push(Run { cuts: index..index + 1, core: cut.clone() }),
        }
    }
    runs
}
