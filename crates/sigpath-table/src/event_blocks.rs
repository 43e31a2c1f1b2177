//! Turns sparse rows of event features into blocks of a wide, long or sparse result.

use std::iter::{Enumerate, Peekable, repeat_n};
use std::mem::take;
use std::ops::Range;
use std::vec;

use crate::Result;
use crate::tasks::{Emit, LARGE_TASK, ResultBlock, spans};

/// What a row of the result holds.
#[derive(Clone, Copy)]
pub(crate) struct RowShape {
    /// The features of one window or of a list, and how many of a fixed number make up one row.
    pub columns: usize,
    pub windows: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Wide,
    /// A row for each entry.
    Long,
    /// The rows and columns of a wide result, less its zeros.
    Sparse,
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
    /// The rows so far, as entries.
    block: ResultBlock,
    /// Each has its place in the block, and its columns.
    nulls: Vec<(usize, Range<usize>)>,
    emit: Emit<'a>,
}

impl<'a> BlockWriter<'a> {
    pub(crate) fn new(shape: RowShape, keys: Vec<usize>, emit: Emit<'a>) -> Self {
        let (unfilled, block, nulls) = Default::default();
        Self {
            shape,
            skips_nulls: false,
            keys: keys.into_iter().enumerate(),
            unfilled,
            block,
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
        let (nulls, block) = (&self.nulls[self.latest_nulls()], &mut self.block);
        let before = block.values.len();
        if nulls.is_empty() {
            block.words.extend(columns.iter().map(|&column| (window, column)));
            block.values.extend_from_slice(values);
        } else {
            let is_full =
                |column: &usize| !nulls.iter().any(|(_, columns)| columns.contains(column));
            for (&column, &value) in
                columns.iter().zip(values).filter(|(column, _)| is_full(column))
            {
                block.words.push((window, column));
                block.values.push(value);
            }
        }
        block.lens[block.rows.len() - 1] += block.values.len() - before;
        Ok(())
    }

    /// The places in `nulls` of those of the latest row.
    fn latest_nulls(&self) -> Range<usize> {
        let latest =
            self.nulls.iter().rev().take_while(|(row, _)| row + 1 == self.block.rows.len());
        self.nulls.len() - latest.count()..self.nulls.len()
    }

    /// Starts a row, if one is left.
    fn next_row(&mut self) -> Result<bool> {
        let (RowShape { columns, windows, form }, rows) = (self.shape, self.block.rows.len());
        let cells = if form == Form::Wide { columns * windows } else { 1 };
        if (4 * self.block.values.len()).max(rows * cells) > LARGE_TASK {
            self.flush()?;
        }
        let Some((number, key)) = self.keys.next() else { return Ok(false) };
        for (columns, rows) in &mut self.unfilled {
            self.nulls
                .extend(rows.next_if_eq(&number).map(|_| (self.block.rows.len(), columns.clone())));
        }
        self.block.rows.push(key);
        self.block.lens.push(0);
        Ok(true)
    }

    fn flush(&mut self) -> Result<()> {
        let (RowShape { columns, windows, form }, mut block) = (self.shape, take(&mut self.block));
        let (nulls, count) = (take(&mut self.nulls), block.rows.len());
        if form != Form::Long {
            block.words.iter_mut().for_each(|(window, column)| *column += take(window) * columns);
        }
        match form {
            Form::Long => {
                let each = block.rows.iter().zip(take(&mut block.lens));
                block.rows = each.flat_map(|(&row, len)| repeat_n(row, len)).collect();
            }
            Form::Sparse if nulls.is_empty() => {}
            Form::Sparse => block = with_nulls(block, &nulls),
            Form::Wide => {
                let mut values = vec![0.0; count * columns * windows];
                for (row, entries) in spans(&block.lens).enumerate() {
                    entries
                        .for_each(|at| values[block.words[at].1 * count + row] = block.values[at]);
                }
                for (row, columns) in nulls {
                    columns.for_each(|column| values[column * count + row] = f64::NAN);
                }
                block = ResultBlock { rows: block.rows, values, ..ResultBlock::default() };
            }
        }
        (self.emit)(block)
    }
}

/// A sparse block with NaN in some rows' columns.
fn with_nulls(block: ResultBlock, nulls: &[(usize, Range<usize>)]) -> ResultBlock {
    let (mut all, mut nulls) = (ResultBlock::default(), nulls.iter().peekable());
    for (row, span) in spans(&block.lens).enumerate() {
        let mut entries = Vec::from_iter(span.map(|at| (block.words[at], block.values[at])));
        while let Some((_, columns)) = nulls.next_if(|(other, _)| *other == row) {
            entries.extend(columns.clone().map(|column| ((0, column), f64::NAN)));
        }
        entries.sort_by_key(|&(word, _)| word);
        all.lens.push(entries.len());
        all.words.extend(entries.iter().map(|&(word, _)| word));
        all.values.extend(entries.iter().map(|&(_, value)| value));
    }
    ResultBlock { rows: block.rows, ..all }
}
