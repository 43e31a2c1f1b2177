//! Which shortcuts keep the error within its bound: 1e-12 of a level's scale in float64 and 2e-5
//! in float32, and ten times that for a logarithm. The limits come from `benchmarks/accuracy.py`.

use super::Job;
use super::plan::Method;

/// Whether `method`, computing in float32 if `single`, is accurate enough for the job.
pub(crate) fn is_accurate(job: &Job, method: Method, single: bool) -> bool {
    let depth = job.terms.longest_word().unwrap_or(job.shape.depth);
    // A compact logarithm reads only Lyndon words at the top, so that level is never completed.
    let completed = depth - usize::from(job.terms.is_compact_logarithm());
    let pruned = method == Method::PrunedPaths;
    match (job.single, single) {
        (false, true) => false,
        (false, false) => !pruned || completed <= 6,
        (true, false) => !pruned || completed <= 10,
        (true, true) => depth <= 8 && (!pruned || completed <= 4),
    }
}

/// The most steps to take before joining by Chen's identity. Error grows with the square root of
/// a chunk's length, and each chunk costs a completion and a product.
pub(super) fn chunk_steps(method: Method, single: bool) -> usize {
    match method {
        _ if single => 512,
        // This kernel holds a whole chunk's increments.
        Method::Words { .. } => 1024,
        Method::Paths | Method::PrunedPaths => 2048,
    }
}
