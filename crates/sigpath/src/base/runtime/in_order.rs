//! Hands results on in the order of their tasks, whichever thread finishes first.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub(crate) struct InOrder<T, F>(Mutex<(usize, BTreeMap<usize, T>, F)>);

impl<T, F: FnMut(T)> InOrder<T, F> {
    pub(crate) fn new(deliver: F) -> Self {
        Self(Mutex::new((0, BTreeMap::new(), deliver)))
    }

    /// Takes the result of the task at `index`, and delivers those that are next in turn.
    pub(crate) fn put(&self, index: usize, result: T) {
        let (next, waiting, deliver) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(index, result);
        while let Some(result) = waiting.remove(next) {
            deliver(result);
            *next += 1;
        }
    }
}
