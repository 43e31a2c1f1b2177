//! Parquet's INT96 times, which Spark writes by default.
//!
//! They hold nanoseconds of any year, but 64 bits of nanoseconds reach only from 1677 to 2262 and
//! then wrap round. So they are read in microseconds, unless nanoseconds both fit and are needed.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;

use super::scan_parquet;

/// Spark, whose times are whole microseconds, starts its keys in a file's metadata with this.
const SPARK: &str = "org.apache.spark.";

pub(super) fn columns_in_microseconds(
    path: &Path,
    metadata: &ArrowReaderMetadata,
) -> Result<Vec<usize>> {
    let (stored, schema) =
        (metadata.parquet_schema().root_schema().get_fields(), metadata.schema());
    let is_from_spark = schema.metadata().keys().any(|key| key.starts_with(SPARK));
    let mut columns = Vec::new();
    for (column, (stored, field)) in stored.iter().zip(schema.fields()).enumerate() {
        if stored.is_primitive()
            && stored.get_physical_type() == Type::INT96
            && matches!(field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _))
            && (is_from_spark || !suits_nanoseconds(path, metadata, column)?)
        {
            columns.push(column);
        }
    }
    Ok(columns)
}

/// Whether some time has a part of a microsecond, and none is out of range.
fn suits_nanoseconds(path: &Path, metadata: &ArrowReaderMetadata, column: usize) -> Result<bool> {
    let scan = |metadata| scan_parquet(path, metadata, &[column], 1);
    let mut is_needed = false;
    for (fine, coarse) in
        scan(metadata)?.zip(scan(&with_microseconds(metadata.clone(), &[column])?)?)
    {
        let (fine, coarse) = (fine?, coarse?);
        let fine = fine[0].as_primitive::<TimestampNanosecondType>().iter().flatten();
        let coarse = coarse[0].as_primitive::<TimestampMicrosecondType>().iter().flatten();
        for (nanoseconds, microseconds) in fine.zip(coarse) {
            // Before 1970, writers differ in which way a time is cut to microseconds.
            if (nanoseconds / 1000).abs_diff(microseconds) > 1 {
                return Ok(false);
            }
            is_needed |= nanoseconds % 1000 != 0;
        }
    }
    Ok(is_needed)
}

pub(super) fn with_microseconds(
    metadata: ArrowReaderMetadata,
    columns: &[usize],
) -> Result<ArrowReaderMetadata> {
    if columns.is_empty() {
        return Ok(metadata);
    }
    let mut fields = metadata.schema().fields().to_vec();
    for (_, field) in fields.iter_mut().enumerate().filter(|(at, _)| columns.contains(at)) {
        if let DataType::Timestamp(_, zone) = field.data_type().clone() {
            Arc::make_mut(field).set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone));
        }
    }
    let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?)
}
