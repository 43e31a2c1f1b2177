//! A table in a sheet of an Excel workbook. A column has the type that all of its cells share.

mod cells;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, StringArray};
use cells::Sheet;
use sigpath_table::Decimal;

use super::header::{Header, SEARCHED_ROWS};
use super::reader::{Batches, FormatReader, Opened, ReadRequest, batch_rows};
use super::types::{CellKind, with_mark};

struct SheetReader {
    /// Its rows are those of the data.
    sheet: Arc<Sheet>,
    /// Each column's place in the sheet, and its kind.
    columns: Vec<(usize, CellKind)>,
    decimal: Option<Decimal>,
}

pub(super) fn open(path: &Path, request: &ReadRequest) -> Result<Opened> {
    let dialect = &request.reading.dialect;
    let mut sheet = Sheet::read(path, dialect.sheet.as_deref())?;
    sheet.rows.retain(|&(row, _)| u64::from(row) >= dialect.skip_rows.unwrap_or(0));
    let columns = sheet.rows.iter().flat_map(|(_, cells)| sheet.kinds(cells));
    let width = columns.map(|(column, _)| column + 1).max().unwrap_or(0);
    let texts = |(_, cells): &(u32, Range<usize>)| {
        let text = |column| sheet.cell(cells, column).map_or("", |(_, text)| text).into();
        (0..width).map(text).collect()
    };
    let first: Vec<_> = sheet.rows.iter().take(SEARCHED_ROWS).map(texts).collect();
    let header = Header::find(&first, request).context("the sheet is empty")?;
    header.check(request).with_context(|| format!("sheet {:?}", sheet.name))?;

    let below_header = sheet.rows.drain(..header.rows.end).next_back().map(|(row, _)| row + 1);
    if request.keys.is_empty() {
        sheet.rows = with_gaps(&sheet.rows, below_header);
    }
    let mut kinds = vec![CellKind::Empty; width];
    for (column, kind) in sheet.rows.iter().flat_map(|(_, cells)| sheet.kinds(cells)) {
        kinds[column] = kinds[column].join(kind);
    }
    let name = |column: usize| header.names.get(column).cloned().unwrap_or_default();
    // The margin beside a table is no column.
    let is_used = |&(column, kind): &(usize, CellKind)| {
        kind != CellKind::Empty || !(dialect.no_header || name(column).is_empty())
    };
    let columns: Vec<_> = kinds.into_iter().enumerate().filter(is_used).collect();
    let types = columns.iter().map(|&(column, kind)| (name(column), kind.data_type())).collect();
    let table = SheetReader { sheet: sheet.into(), columns, decimal: request.reading.decimal };
    Ok((types, Box::new(table)))
}

/// The rows, with the empty ones between them and from `first` on.
fn with_gaps(rows: &[(u32, Range<usize>)], first: Option<u32>) -> Vec<(u32, Range<usize>)> {
    let (mut all, mut next) = (Vec::new(), first);
    for (row, cells) in rows {
        all.extend((next.unwrap_or(*row)..*row).map(|empty| (empty, 0..0)));
        all.push((*row, cells.clone()));
        next = Some(row + 1);
    }
    all
}

impl FormatReader for SheetReader {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        let (sheet, decimal, step) = (self.sheet.clone(), self.decimal, batch_rows(columns.len()));
        let columns: Vec<_> = columns.iter().map(|&at| self.columns[at]).collect();
        Ok(Box::new((0..sheet.rows.len()).step_by(step).map(move |start| {
            let array = |&(column, column_kind): &(usize, CellKind)| -> ArrayRef {
                let text = |(kind, text): (CellKind, &str)| match (kind, column_kind) {
                    (CellKind::Real, CellKind::Text) => with_mark(text, decimal),
                    _ => text.into(),
                };
                let rows = sheet.rows[start..].iter().take(step);
                let cells = rows.map(|(_, cells)| sheet.cell(cells, column).map(text));
                Arc::new(StringArray::from_iter(cells))
            };
            Ok(columns.iter().map(array).collect())
        })))
    }

    fn place(&self, row: usize) -> Option<String> {
        Some(format!("row {} of the sheet {:?}", self.sheet.rows.get(row)?.0 + 1, self.sheet.name))
    }
}
