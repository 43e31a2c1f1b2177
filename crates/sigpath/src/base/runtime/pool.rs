//! The threads that help the calling one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::lock_briefly;
use super::watch::{POLL_INTERVAL, Watch};
use crate::base::{Error, Result};

/// How long the caller spins for its helpers. Sleeping and waking again costs about as much.
const SPIN: Duration = Duration::from_micros(200);

/// The pool, with the process that built it: threads do not survive `fork`.
static POOL: Mutex<Option<(u32, Option<Arc<ThreadPool>>)>> = Mutex::new(None);

/// One thread for every core but the caller's, if there are any.
pub(super) fn pool() -> Option<Arc<ThreadPool>> {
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

/// Runs `worker` on this thread and on some `helpers`. The first error stops the others.
pub(super) fn run_in_pool(
    pool: &ThreadPool,
    helpers: usize,
    watch: &Watch,
    worker: &(dyn Fn(&Watch) -> Result<()> + Sync),
) -> Result<()> {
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
        for _ in 0..pool.current_num_threads().min(helpers) {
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
