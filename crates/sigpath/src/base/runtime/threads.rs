//! Shares one job among threads. Without the `threads` feature, the caller's is the only one.
#![cfg_attr(
    not(feature = "threads"),
    expect(unused_variables, reason = "there is no pool to size")
)]

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use super::watch::Watch;
use crate::base::Result;

/// The work, in CPU cycles, that repays waking one more thread.
pub(crate) const CYCLES_PER_THREAD: f64 = 150e3;

/// The most threads that a job can have under this limit.
pub(crate) fn thread_count(limit: Option<NonZeroUsize>) -> usize {
    let limit = limit.map_or(usize::MAX, usize::from);
    #[cfg(feature = "threads")]
    if let Some(pool) = (limit > 1).then(super::pool::pool).flatten() {
        return limit.min(pool.current_num_threads() + 1);
    }
    1
}

/// Tasks that workers take in turn.
pub(crate) struct Queue<I>(Mutex<I>);

impl<I: Iterator> Queue<I> {
    pub(crate) fn new(tasks: I) -> Self {
        Self(Mutex::new(tasks))
    }

    pub(crate) fn take(&self) -> Option<I::Item> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).next()
    }

    pub(crate) fn take_many(&self, count: usize) -> Vec<I::Item> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).by_ref().take(count).collect()
    }
}

/// Runs `worker` on as many threads as `limit` allows and a job of `cycles` repays. The first
/// error stops the other workers.
pub(crate) fn run_workers(
    watch: &Watch,
    limit: Option<NonZeroUsize>,
    cycles: f64,
    worker: &(dyn Fn(&Watch) -> Result<()> + Sync),
) -> Result<()> {
    let threads = limit.map_or(usize::MAX, usize::from).min((cycles / CYCLES_PER_THREAD) as usize);
    #[cfg(feature = "threads")]
    if let Some(pool) = (threads > 1).then(super::pool::pool).flatten() {
        return super::pool::run_in_pool(&pool, threads - 1, watch, worker);
    }
    worker(watch)
}
