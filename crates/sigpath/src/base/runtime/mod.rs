//! What a computation asks of its process: threads, interrupts, memory, cached tables and the
//! floating-point mode.

pub(crate) mod cache;
mod execution;
mod in_order;
pub(crate) mod memory;
#[cfg(feature = "threads")]
mod pool;
#[cfg(feature = "memory-probe")]
mod probe;
mod scratch;
mod subnormals;
mod threads;
mod watch;
mod workers;

use std::sync::{Mutex, MutexGuard};

pub(crate) use cache::Cached;
pub use execution::Execution;
pub(crate) use in_order::InOrder;
pub(crate) use scratch::Scratch;
pub use subnormals::with_subnormals;
pub(crate) use threads::{CYCLES_PER_THREAD, Queue, run_workers, thread_count};
pub(crate) use watch::Watch;
pub use workers::Workers;

/// Locks a global that is only ever held for an instant, or gives up.
///
/// A lock held by another thread during `fork` stays locked in the child for good, so waiting
/// could hang. Callers do without the global instead.
fn lock_briefly<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    (0..100).find_map(|_| mutex.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
}
