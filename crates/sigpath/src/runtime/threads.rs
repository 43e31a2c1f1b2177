//! Runs one job on the calling thread and on helpers from a pool of our own.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::watch::POLL_INTERVAL;
use super::{Watch, lock_briefly};
use crate::{Error, Result};

/// The work, in CPU cycles, that repays waking one more thread.
pub(crate) const CYCLES_PER_THREAD: f64 = 150e3;

/// How long the caller spins for its helpers. Sleeping and waking again costs about as much.
const SPIN: Duration = Duration::from_micros(200);

/// The pool, with the process that built it: threads do not survive `fork`.
static POOL: Mutex<Option<(u32, Option<Arc<ThreadPool>>)>> = Mutex::new(None);

/// One thread for every core but the caller's, if there are any.
fn pool() -> Option<Arc<ThreadPool>> {
    let process = std::process::id();
    if let Some((owner, pool)) = &*lock_briefly(&POOL)?
        && *owner == process
    {
        return pool.clone();
    }
    let helpers = std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
    let builder = ThreadPoolBuilder::new()
        .num_threads(helpers)
        .thread_name(|index| format!("sigpath-{index}"));
    let pool = (helpers > 0).then(|| builder.build().ok()).flatten().map(Arc::new);
    let mut slot = lock_briefly(&POOL)?;
    // Dropping a parent's pool would signal threads that do not exist here.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    slot.get_or_insert((process, pool)).1.clone()
}

/// The most threads that a job can have under this limit.
pub(crate) fn thread_count(limit: Option<NonZeroUsize>) -> usize {
    let limit = limit.map_or(usize::MAX, usize::from);
    (limit > 1).then(pool).flatten().map_or(1, |pool| limit.min(pool.current_num_threads() + 1))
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
    let Some(pool) = (threads > 1).then(pool).flatten() else {
        return worker(watch);
    };
    let stopped = AtomicBool::new(false);
    let failure = Mutex::new(None);
    let record = |outcome: Result<()>| {
        if let Err(error) = outcome {
            failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
            stopped.store(true, Ordering::Relaxed);
        }
    };
    pool.in_place_scope(|scope| {
        let (running, finished) = mpsc::channel::<()>();
        for _ in 0..pool.current_num_threads().min(threads - 1) {
            let (running, record, stopped) = (running.clone(), &record, &stopped);
            scope.spawn(move |_| {
                record(worker(&Watch::shared(None, stopped)));
                drop(running);
            });
        }
        drop(running);
        let watch = Watch::shared(watch.interrupt, &stopped);
        record(worker(&watch).and_then(|()| wait(&finished, &watch)));
    });
    let failure: Option<Error> = failure.into_inner().unwrap_or_else(PoisonError::into_inner);
    failure.map_or(Ok(()), Err)
}

/// Waits until every sender is dropped. Only the calling thread can poll the interrupt, so it
/// must keep doing so after its own share of the work.
fn wait(finished: &Receiver<()>, watch: &Watch) -> Result<()> {
    let start = Instant::now();
    while finished.try_recv() == Err(TryRecvError::Empty) && start.elapsed() < SPIN {
        std::thread::yield_now();
    }
    while finished.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        watch.look()?;
    }
    Ok(())
}
