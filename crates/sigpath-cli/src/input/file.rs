//! One file of the input, in any format.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;
use sigpath_table::{Batch, Decimal, find_column};

use super::folder::Constant;
use super::format::InputFormat;
use super::reader::{Batches, FileColumns, FormatReader, ReadRequest};
use super::stored::StableFile;
use super::types::widened;
use super::{columnar, json, text, workbook};

/// The rows that [`InputFile::sample`] reads.
const SAMPLE_ROWS: usize = 100;

pub(super) struct InputFile {
    pub label: String,
    /// Those of the table, and then the constants.
    pub columns: Arc<FileColumns>,
    pub reader: Box<dyn FormatReader>,
    constants: Vec<Option<String>>,
    file: StableFile,
    decimal: Option<Decimal>,
}

impl InputFile {
    pub(super) fn open(
        path: &Path,
        label: String,
        format: Option<InputFormat>,
        mut constants: Vec<Constant>,
        mut request: ReadRequest,
    ) -> Result<Self> {
        let constant_names: Vec<_> = constants.iter().map(|(name, _)| name.clone()).collect();
        let is_stored = |name: &&str| find_column(&constant_names, name).is_err();
        request.wanted.retain(is_stored);
        request.keys.retain(is_stored);

        let (file, saved) =
            (StableFile::new(path)?, request.reading.dialect.input_format.as_deref());
        let open = match format.map_or_else(|| InputFormat::of(path, &file.path, saved), Ok)? {
            InputFormat::Csv => text::open,
            InputFormat::Parquet => columnar::open_parquet,
            InputFormat::Arrow => columnar::open_arrow,
            InputFormat::Jsonl => json::open,
            InputFormat::Xlsx => workbook::open,
        };
        let (mut columns, reader) = open(&file.path, &request)?;
        // Some writers keep a partition's column in its files too, where it has its true type.
        constants.retain(|(name, _)| !columns.names.contains(name));
        let (names, constants): (Vec<_>, Vec<_>) = constants.into_iter().unzip();
        columns.names.extend(names);
        columns.types.resize(columns.names.len(), DataType::Utf8);
        let decimal = request.reading.decimal;
        Ok(Self { label, columns: columns.into(), reader, constants, file, decimal })
    }

    /// The number of columns that are in the file itself.
    pub(super) fn width(&self) -> usize {
        self.columns.names.len() - self.constants.len()
    }

    /// Reads the columns with these names, each in the type beside it.
    pub(super) fn scan(self: &Arc<Self>, columns: &[(String, DataType)]) -> Batches {
        let batches = self.scan_unchecked(columns);
        let mut batches = batches.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        let (this, mut has_failed) = (self.clone(), false);
        Box::new(std::iter::from_fn(move || {
            if has_failed {
                return None;
            }
            // A change is the true cause of any other error, and of an early end.
            let batch = batches.next().transpose();
            let batch = this.file.check_unchanged().and(batch);
            has_failed = batch.is_err();
            batch.with_context(|| this.label.clone()).transpose()
        }))
    }

    fn scan_unchecked(self: &Arc<Self>, columns: &[(String, DataType)]) -> Result<Batches> {
        let find = |(name, data_type): &(String, DataType)| {
            Ok((find_column(&self.columns.names, name)?, data_type.clone()))
        };
        let columns = columns.iter().map(find).collect::<Result<Vec<_>>>()?;
        let places = columns.iter().map(|&(place, _)| place);
        let mut stored: Vec<_> = places.filter(|&place| place < self.width()).collect();
        stored.sort_unstable();
        stored.dedup();
        if stored.is_empty() {
            // Some column must count the rows.
            stored.push(0);
        }
        let this = self.clone();
        Ok(Box::new(self.reader.scan(&stored)?.map(move |batch| {
            let batch = batch?;
            let column = |(place, data_type): &(usize, DataType)| {
                let array = this.column(*place, &stored, &batch);
                let array = array.and_then(|array| widened(&array, data_type, this.decimal));
                array.with_context(|| format!("column {:?}", this.columns.names[*place]))
            };
            columns.iter().map(column).collect()
        })))
    }

    /// A column in its own type, from a batch of the columns `stored`.
    fn column(&self, place: usize, stored: &[usize], batch: &Batch) -> Result<ArrayRef> {
        if let Ok(at) = stored.binary_search(&place) {
            return widened(&batch[at], &self.columns.types[place], self.decimal);
        }
        Ok(Arc::new(match &self.constants[place - self.width()] {
            Some(value) => StringArray::new_repeated(value, batch[0].len()),
            None => StringArray::new_null(batch[0].len()),
        }))
    }

    /// The cells in the first rows of the columns of text, as far as they can be read.
    pub(super) fn sample(&self) -> Option<Vec<String>> {
        if let Some(cells) = self.reader.first_cells() {
            return Some(cells);
        }
        let is_text = |&column: &usize| match &self.columns.types[column] {
            DataType::Dictionary(_, values) => values.is_string(),
            plain => plain.is_string(),
        };
        let columns: Vec<_> = (0..self.width()).filter(is_text).collect();
        columns.first()?;
        let mut cells = Vec::new();
        for array in self.reader.scan(&columns).ok()?.next()?.ok()? {
            let first = array.slice(0, array.len().min(SAMPLE_ROWS));
            let texts = arrow_cast::cast(&first, &DataType::Utf8).ok()?;
            cells.extend(texts.as_string::<i32>().iter().flatten().map(String::from));
        }
        Some(cells)
    }
}
