//! How a call runs, as opposed to what it computes.

use std::num::NonZeroUsize;

use fearless_simd::Level;

use crate::base::simd_level;

/// The threads that a call may use, and a way to stop it. Neither changes a bit of the result.
///
/// ```
/// use std::num::NonZeroUsize;
///
/// let out_of_time = || false;
/// let execution = sigpath::Execution::default().threads(NonZeroUsize::new(2));
/// let execution = execution.interrupt(&out_of_time);
/// ```
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) interrupt: Option<&'a dyn Fn() -> bool>,
    pub(crate) progress: Option<&'a dyn Fn(f64)>,
    pub(crate) level: Level,
}

impl Default for Execution<'_> {
    fn default() -> Self {
        Self { threads: None, interrupt: None, progress: None, level: simd_level() }
    }
}

impl<'a> Execution<'a> {
    /// Uses at most this many threads. `None`, the default, allows every core that the process
    /// may use. A job too small to gain runs on the calling thread either way.
    pub fn threads(self, threads: Option<NonZeroUsize>) -> Self {
        Self { threads, ..self }
    }

    /// Calls `interrupt` on the calling thread about every 50 ms, and stops with
    /// [`Error::Interrupted`](crate::Error::Interrupted) once it returns true.
    pub fn interrupt(self, interrupt: &'a dyn Fn() -> bool) -> Self {
        Self { interrupt: Some(interrupt), ..self }
    }

    /// Has a search or a fit call `progress` on the calling thread, now and then, with the share of
    /// its current pass that is done.
    pub fn progress(self, progress: &'a dyn Fn(f64)) -> Self {
        Self { progress: Some(progress), ..self }
    }
}
