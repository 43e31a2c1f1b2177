//! Refuses a call that cannot fit in memory, before anything is allocated.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Below this many bytes the operating system is not asked.
const ALWAYS_FITS: f64 = 256e6;

/// The limit where the operating system does not tell its memory.
const ASSUMED_MEMORY: u64 = 4 << 30;

/// Fails if `bytes` is more than the memory of this machine or container. `what` names them.
#[inline]
pub fn check(bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
    match (bytes > ALWAYS_FITS).then(limit) {
        Some(limit) if bytes > limit => Err(too_large(what(), bytes, limit)),
        _ => Ok(()),
    }
}

pub(crate) fn too_large(what: String, needed: f64, limit: f64) -> Error {
    let advice = "use a lower depth, fewer channels, a smaller batch or chosen words";
    Error::TooLarge { what, needed, limit, advice }
}

fn limit() -> f64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    match system.total_memory() {
        0 => ASSUMED_MEMORY as f64,
        total => system.cgroup_limits().map_or(total, |limits| limits.total_memory) as f64,
    }
}
