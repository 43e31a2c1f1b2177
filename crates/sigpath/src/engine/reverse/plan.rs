//! The one place where the backward pass chooses its ways. As for the forward pass, neither the
//! values nor the number of threads has a say in a plan.

use crate::engine::{BLOCK, Job, Method, Plan, fewest_parts, is_accurate};
use crate::input::Cut;

/// The grid that the cores of sliding windows end on. A finer one makes more products of atoms,
/// and a coarser one longer fronts and backs.
const GRID: usize = 16;

/// Costs, in the steps of one path that take as long: starting and finishing a span, joining a
/// window's three parts, and a product of atoms, which gets no lanes.
const GROUP_STEPS: usize = 12;
const JOIN_STEPS: usize = 8;
const PRODUCT_STEPS: usize = 36;

/// The pairs of points in an atom of a long path: enough to repay its product, and few enough for
/// rounding, which grows with their square root.
const ATOM_PAIRS: std::ops::RangeInclusive<usize> = 1024..=2048;
/// The groups of lanes that a few long paths are cut into, for threads to share.
const GROUPS: usize = 16;
/// The most memory for the terms of the atoms of long paths.
const MAX_ATOM_TERMS: f64 = 4e6;

/// The most terms that are completed by the shuffle identity.
const MAX_PRUNED_TERMS: f64 = 1e6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReversePlan {
    /// Whether the arithmetic is in float32, where the spans are short enough.
    pub single: bool,
    /// See [`Method::PrunedPaths`]. Shorter spans than `pruned_from` do not repay the completion.
    pub reach: Option<usize>,
    pub pruned_from: usize,
    /// The memory for a walker's checkpoints. Beyond about this, walking twice is the faster way.
    pub checkpoint_bytes: usize,
    /// Cores end on multiples of this. Without it, there are none.
    pub grid: Option<usize>,
    /// The most pairs of points in an atom, and the fewest in a core.
    pub longest_atom: usize,
    pub shortest_core: usize,
}

impl ReversePlan {
    /// For the windows `cuts`, which are the paths of `job` with `lanes` taken at a time.
    pub(crate) fn new(job: &Job, cuts: &[Cut], lanes: usize) -> Self {
        let (single, terms) = (is_accurate(job, Method::Paths, true), job.terms.support_len());
        let reach = |method| match method {
            Method::PrunedPaths { reach } if is_accurate(job, method, single) => Some(reach),
            _ => None,
        };
        let methods = Plan::methods(job, lanes).filter(|_| terms as f64 <= MAX_PRUNED_TERMS);

        let pairs = || cuts.iter().map(|cut| cut.points.len().saturating_sub(1));
        let (total, longest) = (pairs().sum::<usize>(), pairs().max().unwrap_or(0));
        let covered = covered(cuts);
        let longest_atom = longest_atom(job, cuts.len(), longest, covered, lanes);
        let shared = |grid: usize| {
            let atoms = (2 * cuts.len()).min(covered / grid);
            covered + cuts.len() * (JOIN_STEPS + grid * 3 / 2) + 3 * atoms * PRODUCT_STEPS
        };
        let grid = [1, GRID]
            .into_iter()
            .min_by_key(|&grid| shared(grid))
            .filter(|&grid| shared(grid) < total);
        Self {
            single,
            reach: methods.filter_map(reach).max(),
            // On shorter spans, float32's check of the outline often fails by chance.
            pruned_from: if single { BLOCK * job.terms.shape.depth } else { BLOCK + 1 },
            checkpoint_bytes: 4 << 20,
            grid: grid.or((longest_atom < longest).then_some(1)),
            longest_atom,
            shortest_core: grid.unwrap_or(longest_atom + 1),
        }
    }
}

/// Long paths are cut for threads and for accuracy, and a few short ones to fill the lanes.
fn longest_atom(job: &Job, paths: usize, longest: usize, covered: usize, lanes: usize) -> usize {
    let cost = |&parts: &usize| {
        let walker = (paths * parts).next_multiple_of(lanes) * (longest / parts + GROUP_STEPS);
        walker
            + paths * (parts - 1) * PRODUCT_STEPS
            + if parts > 1 { lanes * GROUP_STEPS } else { 0 }
    };
    let filling = longest.div_ceil([1, 2, 4, 8].into_iter().min_by_key(cost).unwrap_or(1));
    let usual = (covered / (lanes * GROUPS)).clamp(*ATOM_PAIRS.start(), *ATOM_PAIRS.end());
    let wanted = usual.max((BLOCK * longest).isqrt()).min(filling);
    let affordable = (covered as f64 * job.terms.support_len() as f64 / MAX_ATOM_TERMS) as usize;
    let atom = wanted.min(longest / fewest_parts(job, false)).max(affordable);
    if 2 * longest > 3 * wanted && atom >= BLOCK { atom } else { longest.max(1) }
}

/// About the number of pairs of points that are in any window.
fn covered(cuts: &[Cut]) -> usize {
    let of_series = |cuts: &[Cut]| {
        let (start, end) = cuts.iter().fold((usize::MAX, 0), |(start, end), cut| {
            (start.min(cut.points.start), end.max(cut.last()))
        });
        (end - start).min(cuts.iter().map(|cut| cut.last() - cut.points.start).sum())
    };
    cuts.chunk_by(|a, b| a.series == b.series).map(of_series).sum()
}
