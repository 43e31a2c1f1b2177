//! Parquet and Arrow IPC files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{Batches, Table, batch_rows};

type Reader = Box<dyn RecordBatchReader + Send>;

/// Opens a file to read some of its columns, or all.
type Open = fn(&Path, Option<&[usize]>) -> Result<Reader>;

pub(super) struct Columnar {
    path: PathBuf,
    open: Open,
    schema: SchemaRef,
    names: Vec<String>,
}

impl Columnar {
    pub(super) fn new(path: PathBuf, open: Open) -> Result<Self> {
        let schema = open(&path, None)?.schema();
        ensure!(!schema.fields().is_empty(), "the file has no columns");
        let names = schema.fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { path, open, schema, names })
    }
}

impl Table for Columnar {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn data_type(&self, column: usize) -> DataType {
        self.schema.field(column).data_type().clone()
    }

    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        let (reader, step) = ((self.open)(&self.path, Some(columns))?, batch_rows(columns.len()));
        // A file may hold all of its rows in one batch.
        let slices = move |batch: RecordBatch| {
            let rows = batch.num_rows();
            (0..rows)
                .step_by(step)
                .map(move |start| Ok(batch.slice(start, step.min(rows - start)).columns().to_vec()))
        };
        Ok(Box::new(reader.flat_map(move |batch| -> Batches {
            match batch {
                Ok(batch) => Box::new(slices(batch)),
                Err(error) => Box::new(std::iter::once(Err(error.into()))),
            }
        })))
    }
}

pub(super) fn parquet(path: &Path, columns: Option<&[usize]>) -> Result<Reader> {
    let mut builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    if let Some(columns) = columns {
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
        builder = builder.with_projection(mask).with_batch_size(batch_rows(columns.len()));
    }
    Ok(Box::new(builder.build()?))
}

/// Arrow has a file format and a stream format, which both go by the same extensions.
pub(super) fn arrow(path: &Path, columns: Option<&[usize]>) -> Result<Reader> {
    let columns = columns.map(<[_]>::to_vec);
    let as_file = match FileReader::try_new_buffered(File::open(path)?, columns.clone()) {
        Ok(reader) => return Ok(Box::new(reader)),
        Err(error) => error,
    };
    let stream = StreamReader::try_new_buffered(File::open(path)?, columns).map_err(|_| as_file);
    Ok(Box::new(stream.context("this is not a whole Arrow file or stream")?))
}
