//! Delimited text. Every column is given as text, for the table layer to read as it needs.

mod layout;
mod rows;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, ensure};
use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;
use layout::TextLayout;
use rows::RowReader;
use sigpath_table::Batch;

use super::decode::Malformed;
use super::header::{Header, SEARCHED_ROWS};
use super::reader::{Batches, FormatReader, Opened, ReadRequest, batch_rows};

#[derive(Clone)]
struct TextFile {
    layout: TextLayout,
    /// The rows above the data that are not blank or skipped.
    header_rows: std::ops::Range<usize>,
    width: usize,
    keeps_gaps: bool,
    /// The columns whose names are not UTF-8.
    garbled: Vec<usize>,
}

pub(super) fn open(path: &Path, request: &ReadRequest) -> Result<Opened> {
    let mut failure = None;
    let found = TextLayout::candidates(path, request.reading)?.into_iter().map_while(|layout| {
        let rows = first_rows(&layout).map_err(|error| failure = Some(error)).ok()?;
        Some(Header::find(&rows, request).map(|header| (header, layout)))
    });
    let best = Header::best(found.flatten(), request);
    failure.map_or(Ok(()), Err)?;
    let (header, layout) = best.context("the file is empty")?;
    let is_garbled = |&column: &usize| header.names[column].contains(char::REPLACEMENT_CHARACTER);
    let text = TextFile {
        layout,
        header_rows: header.rows.clone(),
        width: header.names.len(),
        keeps_gaps: request.keys.is_empty(),
        garbled: (0..header.names.len()).filter(is_garbled).collect(),
    };
    if let Err(error) = header.check(request) {
        return Err(text.malformed_name(&text.garbled).unwrap_or(error));
    }
    Ok((header.names.into_iter().map(|name| (name, DataType::Utf8)).collect(), Box::new(text)))
}

fn first_rows(layout: &TextLayout) -> Result<Vec<Vec<String>>> {
    let (mut rows, mut first) = (RowReader::new(layout)?, Vec::new());
    while first.len() < SEARCHED_ROWS && rows.advance()? {
        let cells = (0..rows.len()).map(|at| String::from_utf8_lossy(rows.cell(at)).into());
        first.push(cells.collect());
    }
    Ok(first)
}

impl TextFile {
    /// The rows below the header.
    fn body(&self) -> Result<RowReader> {
        let mut rows = RowReader::new(&self.layout)?;
        rows.skip(self.header_rows.start)?;
        rows.check_quotes();
        rows.skip(self.header_rows.len())?;
        rows.start_data(self.width, self.keeps_gaps);
        Ok(rows)
    }

    fn read_batch(&self, rows: &mut RowReader, columns: &[usize]) -> Result<Option<Batch>> {
        let limit = batch_rows(columns.len());
        let mut builders: Vec<_> =
            columns.iter().map(|_| BinaryBuilder::with_capacity(limit, 16 * limit)).collect();
        let mut count = 0;
        while count < limit && rows.advance()? {
            ensure!(
                rows.has_width(self.width),
                "line {} has {} cells, but the {} has {}; mend or remove it, or set --delimiter, \
                 --quotes or --skip-rows",
                rows.line(),
                rows.len(),
                if self.header_rows.is_empty() { "first row" } else { "header" },
                self.width
            );
            for (builder, &column) in builders.iter_mut().zip(columns) {
                builder.append_option(Some(rows.cell(column)).filter(|cell| !cell.is_empty()));
            }
            count += 1;
        }
        let finish = |mut builder: BinaryBuilder| -> Result<ArrayRef> {
            let explained = |error| self.malformed_cell(columns).unwrap_or(anyhow!("{error}"));
            Ok(Arc::new(StringArray::try_from_binary(builder.finish()).map_err(explained)?))
        };
        (count > 0).then(|| builders.into_iter().map(finish).collect()).transpose()
    }

    /// The error for the first name of these columns that is not UTF-8.
    fn malformed_name(&self, columns: &[usize]) -> Option<Error> {
        let mut rows = RowReader::new(&self.layout).ok()?;
        rows.skip(self.header_rows.start).ok()?;
        malformed(rows, self.header_rows.len(), columns)
    }

    /// The error for the first cell of these columns that is not UTF-8.
    fn malformed_cell(&self, columns: &[usize]) -> Option<Error> {
        malformed(self.body().ok()?, usize::MAX, columns)
    }
}

fn malformed(mut rows: RowReader, count: usize, columns: &[usize]) -> Option<Error> {
    for _ in 0..count {
        rows.advance().ok().filter(|&is_there| is_there)?;
        let cells = columns.iter().filter(|&&column| column < rows.len());
        if let Some(bytes) = cells.map(|&column| rows.cell(column)).find_map(Malformed::find) {
            return Some(layout::misencoded(&bytes, rows.line()));
        }
    }
    None
}

impl FormatReader for TextFile {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        if columns.iter().any(|column| self.garbled.contains(column)) {
            self.malformed_name(columns).map_or(Ok(()), Err)?;
        }
        let (text, mut rows, columns) = (self.clone(), self.body()?, columns.to_vec());
        Ok(Box::new(std::iter::from_fn(move || text.read_batch(&mut rows, &columns).transpose())))
    }

    fn place(&self, row: usize) -> Option<String> {
        let mut rows = self.body().ok()?;
        rows.skip(row + 1).ok()?;
        Some(format!("line {}", rows.line()))
    }

    fn delimiter(&self) -> Option<u8> {
        Some(self.layout.delimiter)
    }

    fn first_cells(&self) -> Option<Vec<String>> {
        let rows = first_rows(&self.layout).ok()?;
        Some(rows.into_iter().skip(self.header_rows.end).flatten().collect())
    }
}
