//! Asks the operating system how much memory this process may have.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// In bytes, if it tells. For memory that `is_new`, what is in use may count against that.
pub(super) fn memory_limit(is_new: bool) -> Option<u64> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(wanted).ok()?;
    let total = Some(system.total_memory()).filter(|&total| total > 0);
    let memory =
        total.map(|total| system.cgroup_limits().map_or(total, |limits| limits.total_memory));
    memory.into_iter().chain(process_limit(&mut system, is_new)).min()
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
