//! Refuses a call that cannot fit in memory, before an allocation can abort it.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Below this many bytes the operating system is not asked.
const ALWAYS_FITS: f64 = 256e6;

/// The limit where the operating system does not tell its memory.
const ASSUMED_MEMORY: u64 = 4 << 30;

/// Fails if `bytes` is more than the memory of this machine, cgroup or process. `what` names them.
#[inline]
pub fn check(bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
    refuse_beyond(bytes, true, what)
}

/// Like [`check_memory`](crate::check_memory), for a result that the caller allocates, and so may hold already.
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

fn limit(is_new: bool) -> f64 {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let Ok(mut system) = System::new_with_specifics(wanted) else { return ASSUMED_MEMORY as f64 };
    let memory = match system.total_memory() {
        0 => ASSUMED_MEMORY,
        total => system.cgroup_limits().map_or(total, |limits| limits.total_memory),
    };
    process_limit(&mut system, is_new).map_or(memory, |limit| limit.min(memory)) as f64
}

/// The lower of the two caps that batch schedulers set on a job: that of its cgroup or one above
/// it, and `ulimit -v`. New memory gets only what is left of the latter.
#[cfg(target_os = "linux")]
fn process_limit(system: &mut System, is_new: bool) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};
    let id = sysinfo::get_current_pid().ok()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let process = system.process(id)?;
    let used = if is_new { process.virtual_memory() } else { 0 };
    let address_space = getrlimit(Resource::As).current.map(|cap| cap.saturating_sub(used));
    process.cgroup_limits().map(|limits| limits.total_memory).into_iter().chain(address_space).min()
}

#[cfg(not(target_os = "linux"))]
fn process_limit(_: &mut System, _: bool) -> Option<u64> {
    None
}
