//! What the reader of each format is asked for, and what it gives.

use std::sync::mpsc;

use anyhow::Result;
use arrow_schema::DataType;
use sigpath_table::{Batch, Reading};

/// The batches that a thread may read ahead.
const READ_AHEAD: usize = 8;

pub(super) type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// How a file is to be read.
#[derive(Clone)]
pub(super) struct ReadRequest<'a> {
    pub reading: &'a Reading,
    /// The columns that the user named, by which a header is told from the lines above it.
    pub wanted: Vec<&'a str>,
    /// Those of them that no row may lack. Without any, a row of empty cells is a row of gaps.
    pub keys: Vec<&'a str>,
    pub threads: usize,
}

/// A file's columns. They stand apart from its [`FormatReader`], so that thousands of files can share them.
#[derive(Default, PartialEq)]
pub(super) struct FileColumns {
    pub names: Vec<String>,
    pub types: Vec<DataType>,
}

impl FromIterator<(String, DataType)> for FileColumns {
    fn from_iter<I: IntoIterator<Item = (String, DataType)>>(columns: I) -> Self {
        let (names, types) = columns.into_iter().unzip();
        Self { names, types }
    }
}

pub(super) type Opened = (FileColumns, Box<dyn FormatReader>);

/// One file's rows. The file is open only during a scan.
pub(super) trait FormatReader: Send + Sync {
    /// Reads one or more columns, which are in increasing order. Each comes in its own type, or as
    /// text that Arrow can cast to that.
    fn scan(&self, columns: &[usize]) -> Result<Batches>;

    /// Where an editor shows a row, as in `line 3`.
    fn place(&self, _row: usize) -> Option<String> {
        None
    }

    /// The character between cells, if the file has one.
    fn delimiter(&self) -> Option<u8> {
        None
    }

    /// The cells of the first rows, if a scan could fail at a column that nobody wants.
    fn first_cells(&self) -> Option<Vec<String>> {
        None
    }

    /// The rows, as far as they can be read.
    fn row_count(&self) -> usize {
        let batches = self.scan(&[0]).into_iter().flatten();
        batches.map_while(Result::ok).map(|batch| batch[0].len()).sum()
    }
}

/// How many rows of this many columns to read at a time.
pub(super) fn batch_rows(columns: usize) -> usize {
    ((1 << 17) / columns).clamp(1, 1 << 14)
}

/// Reads on a thread of its own, which ends when the result is dropped.
pub(super) fn read_ahead<T: Send + 'static>(
    mut items: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> {
    let (sender, receiver) = mpsc::sync_channel(READ_AHEAD);
    let mut reader = Some(std::thread::spawn(move || {
        items.try_for_each(|item| sender.send(item).map_err(drop))
    }));
    std::iter::from_fn(move || {
        receiver.recv().ok().or_else(|| {
            // A reader that panicked must not pass for the end of the file.
            reader.take()?.join().map_err(std::panic::resume_unwind).ok();
            None
        })
    })
}
