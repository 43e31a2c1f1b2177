//! Refuses a call that cannot fit in memory, before an allocation can abort it.

use crate::base::{Error, Result};

/// Below this many bytes the operating system is not asked.
const ALWAYS_FITS: f64 = 256e6;

/// The limit where the operating system does not tell its memory, or is not asked.
const ASSUMED_MEMORY: f64 = (4_u64 << 30) as f64;

/// Fails if `bytes` is more than the memory of this machine, cgroup or process. `what` names them.
#[inline]
pub fn check(bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
    refuse_beyond(bytes, true, what)
}

/// Like [`check`], for a result that the caller allocates, and so may hold already.
#[inline]
pub fn check_result(bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
    refuse_beyond(bytes, false, what)
}

#[inline]
fn refuse_beyond(bytes: f64, is_new: bool, what: impl FnOnce() -> String) -> Result<()> {
    match (bytes > ALWAYS_FITS).then(|| limit(is_new)) {
        Some(limit) if bytes > limit => {
            let advice = "use a lower depth, fewer channels, a smaller batch or chosen words";
            Err(Error::TooLarge { what: what(), needed: bytes, limit, advice })
        }
        _ => Ok(()),
    }
}

#[cfg_attr(not(feature = "memory-probe"), expect(unused_variables, reason = "nothing is asked"))]
fn limit(is_new: bool) -> f64 {
    #[cfg(feature = "memory-probe")]
    if let Some(limit) = super::probe::memory_limit(is_new) {
        return limit as f64;
    }
    ASSUMED_MEMORY
}
