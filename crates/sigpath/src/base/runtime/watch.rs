//! Lets long loops notice an interrupt at almost no cost.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::execution::Execution;
use super::subnormals::Subnormals;
use crate::base::{Error, Result};

/// Operations between looks at the clock: about a millisecond's worth.
const WORK_PER_LOOK: usize = 1 << 20;

/// Time between calls of the interrupt, which in Python has to wait for the interpreter lock.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// One thread's view of whether to go on.
#[derive(Default)]
pub(crate) struct Watch<'a> {
    pub(super) interrupt: Option<&'a dyn Fn() -> bool>,
    /// Set by whichever worker of the same job stops first.
    stopped: Option<&'a AtomicBool>,
    work: Cell<usize>,
    polled: Cell<Option<Instant>>,
    /// Held here because every thread that computes has a watch for as long as it does.
    _subnormals: Subnormals,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(execution: &Execution<'a>) -> Self {
        Self { interrupt: execution.interrupt, ..Self::default() }
    }

    #[cfg(feature = "threads")]
    pub(super) fn shared(interrupt: Option<&'a dyn Fn() -> bool>, stopped: &'a AtomicBool) -> Self {
        Self { interrupt, stopped: Some(stopped), ..Self::default() }
    }

    /// Accounts for about `operations` arithmetic operations, and fails if it is time to stop.
    #[inline]
    pub(crate) fn spend(&self, operations: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(operations));
        if self.work.get() < WORK_PER_LOOK { Ok(()) } else { self.look() }
    }

    #[cold]
    pub(super) fn look(&self) -> Result<()> {
        self.work.set(0);
        let stopped = self.stopped.is_some_and(|stopped| stopped.load(Ordering::Relaxed));
        if stopped || self.interrupt.is_some_and(|interrupt| self.poll_is_due() && interrupt()) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    fn poll_is_due(&self) -> bool {
        let now = Instant::now();
        let last = self.polled.get().unwrap_or(now);
        let due = now - last >= POLL_INTERVAL;
        self.polled.set(Some(if due { now } else { last }));
        due
    }
}
