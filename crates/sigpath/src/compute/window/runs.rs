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

use crate::input::Cut;

/// The most points by which an end may move within a run. The walk crosses longer gaps faster.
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
        let same_series =
            cuts[start..].iter().take(longest).take_while(|cut| cut.series == first.series);
        let end = start + run_len(same_series.map(|cut| &cut.points), MAX_JUMP);
        let points = cuts[end - 1].points.start..first.points.end;
        runs.push(Run { cuts: start..end, core: Cut { series: first.series, points } });
        start = end;
    }
    runs
}

/// How many windows from the first on overlap it, with each end moving on by at most `max_jump`.
pub(crate) fn run_len<'a>(
    mut windows: impl Iterator<Item = &'a Range<usize>>,
    max_jump: usize,
) -> usize {
    let Some(first) = windows.next() else { return 0 };
    let is_near =
        |from: usize, to: usize| to.checked_sub(from).is_some_and(|jump| jump <= max_jump);
    let mut latest = first;
    let follows = |&next: &&'a Range<usize>| {
        let previous = std::mem::replace(&mut latest, next);
        first.contains(&next.start)
            && is_near(previous.start, next.start)
            && is_near(previous.end, next.end)
    };
    1 + windows.take_while(follows).count()
}
