//! Lends the thread pool to callers whose own work surrounds the transforms.

use std::num::NonZeroUsize;

use super::execution::Execution;
use super::threads::{Queue, run_workers, thread_count};
use super::watch::Watch;
use crate::base::Result;

/// The threads and the interrupt of an [`Execution`], for a job of many parts.
///
/// ```
/// let workers = sigpath::Workers::new(&sigpath::Execution::default());
/// assert_eq!(workers.map(vec![1, 2, 3], |number, _| number * number)?, [1, 4, 9]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub struct Workers<'a> {
    execution: Execution<'a>,
    /// Outlives the parts, which may each be too short to poll the interrupt.
    watch: Watch<'a>,
}

impl<'a> Workers<'a> {
    /// For one job.
    pub fn new(execution: &Execution<'a>) -> Self {
        Self { execution: *execution, watch: Watch::new(execution) }
    }

    /// How many parts can run at once.
    pub fn count(&self) -> usize {
        thread_count(self.execution.threads)
    }

    /// The execution for a part that runs alone, unless the job has been interrupted.
    pub fn alone(&self) -> Result<&Execution<'a>> {
        self.watch.look().map(|()| &self.execution)
    }

    /// Says what share of the job is done, and fails if it has been interrupted.
    pub fn report(&self, share: f64) -> Result<()> {
        self.execution.progress.inspect(|progress| progress(share));
        self.watch.look()
    }

    /// The results of `work` on each part, in order. It fails only if it is interrupted.
    pub fn map<P: Send, T: Send>(
        &self,
        parts: Vec<P>,
        work: impl Fn(P, &Execution) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (alone, level) = (self.alone()?, self.execution.level);
        if parts.len() < 2 {
            return Ok(parts.into_iter().map(|part| work(part, alone)).collect());
        }
        let mut results: Vec<_> = parts.iter().map(|_| None).collect();
        let queue = Queue::new(parts.into_iter().zip(&mut results));
        run_workers(&self.watch, alone.threads, f64::INFINITY, &|watch| {
            let is_stopped = || watch.look().is_err();
            let execution = Execution {
                threads: Some(NonZeroUsize::MIN),
                interrupt: Some(&is_stopped),
                progress: None,
                level,
            };
            while let Some((part, result)) = queue.take() {
                *result = Some(work(part, &execution));
                watch.look()?;
            }
            Ok(())
        })?;
        drop(queue);
        Ok(results.into_iter().flatten().collect())
    }
}
