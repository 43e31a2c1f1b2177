//! Which shortcuts keep the error within its bound: 1e-12 of a level's scale in float64 and 2e-5
//! in float32, and ten times that for a logarithm.
//!
//! The limits rest on the worst errors over many thousands of random walks, as
//! `benchmarks/accuracy.py` measures them. The hardest walks are nearly one-dimensional: one
//! channel dominates, or all move together.

use super::job::Job;
use super::plan::Method;

/// The most steps to take without starting afresh: rounding grows with their square root.
pub(super) fn max_chunk(single: bool) -> usize {
    if single { 1024 } else { 4096 }
}

/// Whether `method`, computing in float32 if `single`, is accurate enough for the job.
pub(crate) fn is_accurate(job: &Job, method: Method, single: bool) -> bool {
    let depth = job.terms.shape.depth;
    if single {
        return job.single && depth <= 4;
    }
    let Method::PrunedPaths { reach } = method else { return true };
    // The deepest level to complete, and how far each kind of result lets the pruning reach there.
    let completed = depth - usize::from(job.terms.has_lyndon_top());
    let (full_up_to, reach_beyond) = match (job.single, job.terms.has_lyndon_top()) {
        (true, _) => (9, 5),
        (false, true) => (7, 2),
        (false, false) => (6, 2),
    };
    completed <= full_up_to || (reach <= reach_beyond && depth <= 12)
}

/// The fewest parts to join, if a path is split at all.
///
/// Joining a part that moves by `δ` times the path's extent sums terms of up to `(1 + δ)ᵐ` times
/// the result at level `m`. For one of `k` parts of a random walk, `δ` is below `min(2, 4 / √k)`.
pub(crate) fn fewest_parts(job: &Job, single: bool) -> usize {
    let (affordable, safe_depth): (f64, _) = match (job.single, single) {
        (_, true) => (40.0, 3),
        (true, false) => (1e10, 20),
        (false, false) => (300.0, 5),
    };
    let depth = job.terms.shape.depth;
    if depth <= safe_depth {
        return 1;
    }
    (4.0 / (affordable.powf(1.0 / depth as f64) - 1.0)).powi(2) as usize
}
