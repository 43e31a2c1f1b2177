//! Parquet and Arrow IPC files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::{Batches, Table, batch_rows, read_ahead};

enum Kind {
    /// With the number of threads that may share its columns.
    Parquet(usize),
    Arrow,
}

pub(super) struct Columnar {
    path: PathBuf,
    kind: Kind,
    schema: SchemaRef,
    names: Vec<String>,
}

impl Columnar {
    pub(super) fn parquet(path: PathBuf, threads: usize) -> Result<Self> {
        let schema = parquet_metadata(&path)?.schema().clone();
        Self::new(path, Kind::Parquet(threads), schema)
    }

    pub(super) fn arrow(path: PathBuf) -> Result<Self> {
        let schema = open_arrow(&path, None)?.schema();
        Self::new(path, Kind::Arrow, schema)
    }

    fn new(path: PathBuf, kind: Kind, schema: SchemaRef) -> Result<Self> {
        ensure!(!schema.fields().is_empty(), "the file has no columns");
        let names = schema.fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { path, kind, schema, names })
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
        match self.kind {
            Kind::Parquet(threads) => scan_parquet(&self.path, columns, threads),
            Kind::Arrow => scan_arrow(&self.path, columns),
        }
    }
}

fn parquet_metadata(path: &Path) -> Result<ArrowReaderMetadata> {
    Ok(ArrowReaderMetadata::load(&File::open(path)?, Default::default())?)
}

/// Decompressing takes longer than anything after it, so threads each take some columns.
fn scan_parquet(path: &Path, columns: &[usize], threads: usize) -> Result<Batches> {
    let (metadata, rows) = (parquet_metadata(path)?, batch_rows(columns.len()));
    let reader = |share: &[usize]| -> Result<Batches> {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, metadata.clone());
        let mask = ProjectionMask::roots(builder.parquet_schema(), share.iter().copied());
        let batches = builder.with_projection(mask).with_batch_size(rows).build()?;
        let batches = batches.map(|batch| Ok(batch?.columns().to_vec()));
        Ok(if share.len() < columns.len() {
            Box::new(read_ahead(batches))
        } else {
            Box::new(batches)
        })
    };
    let mut readers =
        columns.chunks(columns.len().div_ceil(threads)).map(reader).collect::<Result<Vec<_>>>()?;
    Ok(Box::new(std::iter::from_fn(move || {
        let shares = readers.iter_mut().map(Iterator::next).collect::<Option<Result<Vec<_>>>>()?;
        Some(shares.map(|shares| shares.concat()))
    })))
}

fn scan_arrow(path: &Path, columns: &[usize]) -> Result<Batches> {
    let step = batch_rows(columns.len());
    // A file may hold all of its rows in one batch.
    let slices = move |batch: RecordBatch| {
        let rows = batch.num_rows();
        (0..rows)
            .step_by(step)
            .map(move |start| Ok(batch.slice(start, step.min(rows - start)).columns().to_vec()))
    };
    Ok(Box::new(open_arrow(path, Some(columns.to_vec()))?.flat_map(move |batch| -> Batches {
        match batch {
            Ok(batch) => Box::new(slices(batch)),
            Err(error) => Box::new(std::iter::once(Err(error.into()))),
        }
    })))
}

/// Arrow has a file format and a stream format, which go by the same extensions.
fn open_arrow(
    path: &Path,
    columns: Option<Vec<usize>>,
) -> Result<Box<dyn RecordBatchReader + Send>> {
    let as_file = match FileReader::try_new_buffered(File::open(path)?, columns.clone()) {
        Ok(reader) => return Ok(Box::new(reader)),
        Err(error) => error,
    };
    let stream = StreamReader::try_new_buffered(File::open(path)?, columns).map_err(|_| as_file);
    Ok(Box::new(stream.context("this is not a whole Arrow file or stream")?))
}
