//! What the engine is asked to do.

use super::batch::Batch;
use super::terms::Terms;
use crate::base::Row;

/// A row of features for each path of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub batch: &'a dyn Batch,
    pub terms: &'a Terms,
    /// Whether the features are in single precision.
    pub single: bool,
    pub columns: Columns,
}

impl<'a> Job<'a> {
    /// For rows of `len` features in float64, and nothing else.
    pub(crate) fn new(batch: &'a dyn Batch, terms: &'a Terms, len: usize) -> Self {
        Self { batch, terms, single: false, columns: Columns::all(len) }
    }
}

/// Where some features are in a row. A constant term, or other windows, may have the rest.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Columns {
    pub start: usize,
    pub len: usize,
    pub row_len: usize,
}

impl Columns {
    pub(crate) fn all(len: usize) -> Self {
        Self { start: 0, len, row_len: len }
    }

    /// Takes the next row off `rows`, and returns these columns of it.
    #[inline]
    pub(crate) fn next_row<'a>(self, rows: &mut Row<'a>) -> Row<'a> {
        let mut row = rows.split_off(self.row_len);
        if self.len == self.row_len {
            return row;
        }
        row.split_off(self.start);
        row.split_off(self.len)
    }
}
