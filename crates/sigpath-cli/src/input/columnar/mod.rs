//! Parquet and Arrow IPC files.

mod int96;
mod pandas;
mod periods;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::reader::{Batches, FormatReader, Opened, ReadRequest, batch_rows, read_ahead};

struct Parquet {
    path: PathBuf,
    /// The INT96 columns that are read in microseconds.
    in_microseconds: Vec<usize>,
    /// The threads that may share its columns.
    threads: usize,
}

struct Arrow(PathBuf);

pub(super) fn open_parquet(path: &Path, request: &ReadRequest) -> Result<Opened> {
    let metadata = parquet_metadata(path)?;
    let in_microseconds = int96::columns_in_microseconds(path, &metadata)?;
    let schema = int96::with_microseconds(metadata, &in_microseconds)?.schema().clone();
    let table = Parquet { path: path.into(), in_microseconds, threads: request.threads };
    pandas::as_frame(&schema, Box::new(table), request)
}

pub(super) fn open_arrow(path: &Path, request: &ReadRequest) -> Result<Opened> {
    pandas::as_frame(&arrow_reader(path, None)?.schema(), Box::new(Arrow(path.into())), request)
}

impl FormatReader for Parquet {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        let metadata =
            int96::with_microseconds(parquet_metadata(&self.path)?, &self.in_microseconds)?;
        scan_parquet(&self.path, &metadata, columns, self.threads)
    }
}

impl FormatReader for Arrow {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        scan_arrow(&self.0, columns)
    }
}

fn parquet_metadata(path: &Path) -> Result<ArrowReaderMetadata> {
    Ok(ArrowReaderMetadata::load(&File::open(path)?, Default::default())?)
}

/// Decompressing takes longer than anything after it, so threads each take some columns.
fn scan_parquet(
    path: &Path,
    metadata: &ArrowReaderMetadata,
    columns: &[usize],
    threads: usize,
) -> Result<Batches> {
    let rows = batch_rows(columns.len());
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
    Ok(Box::new(arrow_reader(path, Some(columns.to_vec()))?.flat_map(move |batch| -> Batches {
        match batch {
            Ok(batch) => Box::new(slices(batch)),
            Err(error) => Box::new(std::iter::once(Err(error.into()))),
        }
    })))
}

/// Arrow has a file format and a stream format, which go by the same extensions.
fn arrow_reader(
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
