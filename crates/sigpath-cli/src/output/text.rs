//! Delimited text, with the shortest digits that read back as the same floats.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Schema};
use csv::ByteRecord;
use sigpath::{Execution, Workers};

use super::Accept;

/// The cells that one thread formats at a time.
const PART_CELLS: usize = 1 << 15;

pub(super) fn write(
    sink: &mut impl Write,
    schema: &Schema,
    delimiter: u8,
    threads: Option<NonZeroUsize>,
    produce: impl FnOnce(Accept) -> Result<()>,
) -> Result<()> {
    let (mut writer, mut header) = (writer(delimiter), ByteRecord::new());
    schema.fields().iter().for_each(|field| push_text(&mut header, field.name()));
    writer.write_byte_record(&header)?;
    // Held back, so that a failure in the first batch writes nothing.
    let mut pending = writer.into_inner()?;
    let workers = Workers::new(&Execution::default().threads(threads));
    produce(&mut |batch| {
        let (rows, step) = (batch.num_rows(), PART_CELLS.div_ceil(batch.num_columns().max(1)));
        let parts = (0..rows).step_by(step).map(|start| batch.slice(start, step.min(rows - start)));
        sink.write_all(&std::mem::take(&mut pending))?;
        for text in workers.map(parts.collect(), |part, _| format(&part, delimiter))? {
            sink.write_all(&text?)?;
        }
        Ok(())
    })?;
    Ok(sink.write_all(&pending)?)
}

fn writer(delimiter: u8) -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(1 << 16).from_writer(Vec::new())
}

fn format(batch: &RecordBatch, delimiter: u8) -> Result<Vec<u8>> {
    let mut records = vec![
        ByteRecord::with_capacity(20 * batch.num_columns(), batch.num_columns());
        batch.num_rows()
    ];
    let (mut digits, mut text) = (zmij::Buffer::new(), String::new());
    for column in batch.columns() {
        match column.data_type() {
            DataType::Float64 => {
                for (record, value) in records.iter_mut().zip(column.as_primitive::<Float64Type>())
                {
                    record.push_field(value.map_or("", |value| digits.format(value)).as_bytes());
                }
            }
            DataType::Float32 => {
                for (record, value) in records.iter_mut().zip(column.as_primitive::<Float32Type>())
                {
                    record.push_field(value.map_or("", |value| digits.format(value)).as_bytes());
                }
            }
            _ => {
                let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
                for (row, record) in records.iter_mut().enumerate() {
                    text.clear();
                    formatter.value(row).write(&mut text)?;
                    push_text(record, &text);
                }
            }
        }
    }
    let mut writer = writer(delimiter);
    records.iter().try_for_each(|record| writer.write_byte_record(record))?;
    Ok(writer.into_inner()?)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Text that looks
/// guarded already gets one more, so that distinct ids stay distinct.
fn push_text(record: &mut ByteRecord, text: &str) {
    if is_formula(text.trim_start_matches('\'')) {
        record.push_field(format!("'{text}").as_bytes());
    } else {
        record.push_field(text.as_bytes());
    }
}

/// A sign or `@` before plain words, as in `@ann` or `+44 123`, can call nothing.
fn is_formula(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || " _-.".contains(letter);
    match text.strip_prefix(['+', '-', '@']) {
        Some(rest) => !rest.chars().all(is_plain) && !text.parse().is_ok_and(f64::is_finite),
        None => text.starts_with(['=', '\t', '\r']),
    }
}
