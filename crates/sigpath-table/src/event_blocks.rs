//! Turns sparse rows of event features into blocks of a wide or a long result.

use std::iter::{Enumerate, Peekable};
use std::ops::Range;
use std::vec;

use crate::Result;
use crate::tasks::{Emit, LARGE_TASK, ResultBlock};

/// What a row of the result holds.
#[derive(Clone, Copy)]
pub(crate) struct RowShape {
    /// The features of one window or of a list, and how many of a fixed number make up one row.
    pub columns: usize,
    pub windows: usize,
    pub is_long: bool,
}

/// Gathers the entries of consecutive rows into blocks.
pub(crate) struct BlockWriter<'a> {
    shape: RowShape,
    /// Whether the rows that are null are not written, but left to be filled in.
    skips_nulls: bool,
    /// The number of each row still to come, and the table's row that it gets its keys from.
    keys: Enumerate<vec::IntoIter<usize>>,
    /// The columns of each window that may be null, and the rows still to come in which it is.
    unfilled: Vec<(Range<usize>, Peekable<vec::IntoIter<usize>>)>,
    rows: Vec<usize>,
    /// Each has its place in `rows`, its window and column, and its value.
    entries: Vec<(usize, (usize, usize), f64)>,
    /// Each has its place in `rows`, and its columns.
    nulls: Vec<(usize, Range<usize>)>,
    emit: Emit<'a>,
}

impl<'a> BlockWriter<'a> {
    pub(crate) fn new(shape: RowShape, keys: Vec<usize>, emit: Emit<'a>) -> Self {
        let (unfilled, rows, entries, nulls) = Default::default();
        Self {
            shape,
            skips_nulls: false,
            keys: keys.into_iter().enumerate(),
            unfilled,
            rows,
            entries,
            nulls,
            emit,
        }
    }

    pub(crate) fn leave_null(
        &mut self,
        unfilled: Vec<(Range<usize>, Vec<usize>)>,
        skips_nulls: bool,
    ) {
        self.skips_nulls = skips_nulls;
        let queue = |(columns, rows): (_, Vec<_>)| (columns, rows.into_iter().peekable());
        self.unfilled = unfilled.into_iter().map(queue).collect();
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        while self.next_row()? {}
        self.flush()
    }

    pub(crate) fn write(&mut self, window: usize, columns: &[usize], values: &[f64]) -> Result<()> {
        if window == 0 {
            while self.next_row()? && self.skips_nulls && !self.latest_nulls().is_empty() {}
        }
        let (row, nulls) = (self.rows.len() - 1, &self.nulls[self.latest_nulls()]);
        let is_full = |column: &usize| !nulls.iter().any(|(_, columns)| columns.contains(column));
        let full = columns.iter().zip(values).filter(|(column, _)| is_full(column));
        self.entries.extend(full.map(|(&column, &value)| (row, (window, column), value)));
        Ok(())
    }

    /// The places in `nulls` of those of the latest row.
    fn latest_nulls(&self) -> Range<usize> {
        let latest = self.nulls.iter().rev().take_while(|(row, _)| row + 1 == self.rows.len());
        self.nulls.len() - latest.count()..self.nulls.len()
    }

    /// Starts a row, if one is left.
    fn next_row(&mut self) -> Result<bool> {
        let RowShape { columns, windows, is_long } = self.shape;
        let cells = if is_long { 1 } else { columns * windows };
        if (4 * self.entries.len()).max(self.rows.len() * cells) > LARGE_TASK {
            self.flush()?;
        }
        let Some((number, key)) = self.keys.next() else { return Ok(false) };
        for (columns, rows) in &mut self.unfilled {
            self.nulls.extend(rows.next_if_eq(&number).map(|_| (self.rows.len(), columns.clone())));
        }
        self.rows.push(key);
        Ok(true)
    }

    fn flush(&mut self) -> Result<()> {
        let (RowShape { columns, windows, is_long }, count) = (self.shape, self.rows.len());
        let mut block = ResultBlock::default();
        if is_long {
            block.rows = self.entries.iter().map(|&(row, ..)| self.rows[row]).collect();
            (block.words, block.values) =
                self.entries.iter().map(|&(_, word, value)| (word, value)).unzip();
        } else {
            (block.rows, block.values) = (self.rows.clone(), vec![0.0; count * columns * windows]);
            for &(row, (window, column), value) in &self.entries {
                block.values[(window * columns + column) * count + row] = value;
            }
            for (row, columns) in &self.nulls {
                columns.clone().for_each(|column| block.values[column * count + row] = f64::NAN);
            }
        }
        self.rows.clear();
        self.entries.clear();
        self.nulls.clear();
        (self.emit)(block)
    }
}
