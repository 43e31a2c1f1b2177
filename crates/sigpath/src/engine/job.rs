//! What the engine is asked to do.

use super::batch::Batch;
use super::terms::Terms;

/// A row of features for each path of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub batch: &'a dyn Batch,
    pub terms: &'a Terms,
    /// Whether the features are in single precision.
    pub single: bool,
    /// The length of an output row, and of the constant term that leads it.
    pub out_len: usize,
    pub constant_len: usize,
}

impl<'a> Job<'a> {
    /// For rows of float64 with no constant term.
    pub(crate) fn new(batch: &'a dyn Batch, terms: &'a Terms, out_len: usize) -> Self {
        Self { batch, terms, single: false, out_len, constant_len: 0 }
    }
}
