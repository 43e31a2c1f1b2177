//! A result as Arrow batches, with its keys in front.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Float32Array, Float64Array, RecordBatch, RecordBatchOptions, StringArray,
    UInt64Array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use foldhash::HashMap;
use sigpath::{Execution, Workers};

use crate::columns::{standalone, take_cells};
use crate::cutoffs::Cutoffs;
use crate::features::Origin;
use crate::groups::Slicer;
use crate::records::large_buffer;
use crate::tasks::LARGE_TASK;
use crate::{Batch, Entries, Error, Features, Narrow, Result};

impl Features<'_> {
    /// The columns of the batches.
    pub fn schema(&self) -> SchemaRef {
        let keys =
            self.keys.iter().map(|key| Field::new(&key.name, standalone(&key.data_type()), true));
        let float = if self.is_single() { DataType::Float32 } else { DataType::Float64 };
        let features = self.names().into_iter().enumerate().map(|(at, name)| {
            Field::new(
                name,
                if self.is_long() && at == 0 { DataType::Utf8 } else { float.clone() },
                true,
            )
        });
        Arc::new(Schema::new(keys.chain(features).collect::<Vec<_>>()))
    }

    /// The number of rows that keys may come from: those of the table, or of its cut-offs.
    pub fn table_rows(&self) -> usize {
        match &self.origin {
            Origin::Table(work) => {
                work.groups.cutoffs.as_ref().map_or(work.groups.rows(), Cutoffs::len)
            }
            Origin::Live(blocks) => {
                blocks.iter().flat_map(|block| &block.rows).max().map_or(0, |last| last + 1)
            }
        }
    }

    /// Hands over the result in order. Each batch comes with the last row of the table that it has
    /// keys from. Only [sliding](Self::is_sliding) rows of a table out of order, or at cut-offs, are all
    /// held at once.
    pub fn for_each_batch<E: From<Error>>(
        &self,
        execution: &Execution,
        mut each: impl FnMut(RecordBatch, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let (schema, mut keys, mut failure) = (self.schema(), Keys::new(self)?, None);
        let outcome = self.for_each_part(execution, &mut |rows, features| {
            let columns = [keys.take(rows)?, features].concat();
            let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
            let batch = RecordBatch::try_new_with_options(schema.clone(), columns, &options)?;
            failure = each(batch, rows[rows.len() - 1]).err();
            if failure.is_some() { Err(sigpath::Error::Interrupted.into()) } else { Ok(()) }
        });
        failure.map_or_else(|| Ok(outcome?), Err)
    }

    fn for_each_part(
        &self,
        execution: &Execution,
        each: &mut dyn FnMut(&[usize], Batch) -> Result<()>,
    ) -> Result<()> {
        if self.runs_in_order() {
            return self.run(&Workers::new(execution), &mut |block| {
                if self.is_long() {
                    let mut entries = Entries::default();
                    self.append(&mut entries, &mut HashMap::default(), block)?;
                    return each(&entries.rows, long_columns(&entries, 0..entries.rows.len()));
                }
                let (count, values) = (block.rows.len(), ScalarBuffer::from(block.values));
                let columns =
                    (0..values.len()).step_by(count).map(|start| values.slice(start, count));
                each(&block.rows, self.wide_columns(columns)?)
            });
        }
        let parts = |count: usize, columns: usize| {
            let step = LARGE_TASK.div_ceil(columns.max(1));
            (0..count).step_by(step).map(move |start| start..count.min(start + step))
        };
        if self.is_long() {
            let entries = self.entries(execution)?;
            return parts(entries.rows.len(), 8).try_for_each(|part| {
                each(&entries.rows[part.clone()], long_columns(&entries, part))
            });
        }
        let (count, columns) = self.shape(execution)?;
        let mut memory = large_buffer(8.0 * count as f64 * columns as f64, || {
            format!("putting {count} rows of {columns} features back in order")
        })?;
        let values = bytemuck::cast_slice_mut::<_, f64>(&mut memory);
        let rows = self.fill(values, execution)?;
        parts(count, columns).try_for_each(|part| {
            let columns =
                values.chunks_exact(count).map(|column| column[part.clone()].to_vec().into());
            each(&rows[part.clone()], self.wide_columns(columns)?)
        })
    }

    fn wide_columns(&self, mut columns: impl Iterator<Item = ScalarBuffer<f64>>) -> Result<Batch> {
        let mut batch = Batch::new();
        for &width in self.widths() {
            let mut shared = None;
            for values in columns.by_ref().take(width) {
                let nulls = shared.get_or_insert_with(|| nulls_of(&values)).clone();
                batch.push(self.wide_column(values, nulls)?);
            }
        }
        Ok(batch)
    }

    fn wide_column(
        &self,
        values: ScalarBuffer<f64>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        if !self.is_single() {
            return Ok(Arc::new(Float64Array::new(values, nulls)));
        }
        let mut narrow = vec![0.0; values.len()];
        f32::narrow(&values, &mut narrow)?;
        Ok(Arc::new(Float32Array::new(narrow.into(), nulls)))
    }
}

fn nulls_of(values: &[f64]) -> Option<NullBuffer> {
    let is_valid = BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_nan());
    Some(NullBuffer::new(is_valid)).filter(|nulls| nulls.null_count() > 0)
}

fn long_columns(entries: &Entries, part: std::ops::Range<usize>) -> Batch {
    let words = entries.words[part.clone()].iter().map(|&word| &entries.names[word]);
    let values = Float64Array::from(entries.values[part].to_vec());
    vec![Arc::new(StringArray::from_iter_values(words)), Arc::new(values)]
}

/// The key cells of rows that are asked for in increasing order.
struct Keys<'a> {
    /// The keys of every row of the table, or only of those in `first_rows`.
    slicer: Option<Slicer<'a>>,
    first_rows: Option<&'a [usize]>,
    /// The cells last taken from the slicer, which the next rows may need again.
    held: Batch,
}

impl<'a> Keys<'a> {
    /// The most rows to hold while skipping to the next that is wanted.
    const BATCH_ROWS: usize = 1 << 14;

    fn new(features: &'a Features) -> Result<Self> {
        // The survey has kept the keys of whole groups, which spares a scan.
        let survey = match &features.origin {
            Origin::Table(work) if !features.is_sliding() => Some(&work.groups.survey),
            _ => None,
        };
        let columns = Vec::from_iter(features.keys().map(|(at, _)| at));
        let scan = match (features.keys.first(), survey) {
            (None, _) => None,
            (Some(key), None) => Some(key.source.scan(&columns)?),
            (_, Some(survey)) => Some(Box::new(survey.keys.iter().cloned().map(Ok)) as _),
        };
        let first_rows = survey.map(|survey| &survey.first_rows[..]);
        Ok(Self { slicer: scan.map(Slicer::new), first_rows, held: Vec::new() })
    }

    fn take(&mut self, rows: &[usize]) -> Result<Batch> {
        let Some(slicer) = &mut self.slicer else { return Ok(Vec::new()) };
        let place = |&row: &usize| {
            self.first_rows.map_or(row, |firsts| firsts.partition_point(|&first| first < row))
        };
        let places: Vec<_> = rows.iter().map(place).collect();
        let (mut rest, mut parts) = (&places[..], Vec::new());
        while let Some(last) = rest.last() {
            let (within, later) = rest.split_at(rest.partition_point(|&place| place < slicer.row));
            if within.is_empty() {
                self.held = slicer.take_some((last + 1 - slicer.row).min(Self::BATCH_ROWS))?;
                continue;
            }
            let first = slicer.row - self.held[0].len();
            let within =
                UInt64Array::from_iter_values(within.iter().map(|place| (place - first) as u64));
            parts.push(
                self.held
                    .iter()
                    .map(|array| take_cells(array, &within))
                    .collect::<Result<Batch>>()?,
            );
            rest = later;
        }
        let column = |at: usize| {
            Ok(arrow_select::concat::concat(&Vec::from_iter(parts.iter().map(|part| &*part[at])))?)
        };
        (0..self.held.len()).map(column).collect()
    }
}
