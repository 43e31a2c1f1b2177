//! Reads a column of numbers, of any type or as text.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;
use arrow_schema::DataType;
use sigpath::Missing;

use super::for_each_text;
use crate::columns::{Column, quoted};
use crate::text::{Marks, is_number};
use crate::{Decimal, Result, Source};

/// From here on, a float cannot hold every integer.
pub(crate) const LARGE: f64 = (1_u64 << 53) as f64;

/// What rounding took from large integers, each with its place in the array.
pub(super) type Remainders = Vec<(usize, i16)>;

/// A column of numbers.
pub(crate) struct Numbers<'a> {
    pub column: Column<'a>,
    pub missing: MissingCells,
}

/// Which cells are missing, beside those that always are, and what becomes of them.
#[derive(Clone, Default)]
pub(crate) struct MissingCells {
    texts: Vec<String>,
    values: Vec<f64>,
    /// Whether one has its row left out.
    pub drops_row: bool,
    /// What to do about one, if it is an error.
    advice: Option<String>,
}

impl MissingCells {
    pub(crate) fn new(na: &[String], missing: Missing, advice: impl FnOnce() -> String) -> Self {
        let value = |text: &String| text.trim().replace(',', ".").parse::<f64>().ok();
        let texts = na.iter().map(|text| text.trim().into()).collect();
        let (drops_row, advice) =
            (missing == Missing::Drop, (missing == Missing::Raise).then(advice));
        Self { texts, values: na.iter().filter_map(value).collect(), drops_row, advice }
    }
}

impl Numbers<'_> {
    /// The values, with NaN for those that are missing.
    pub(crate) fn read(
        &self,
        array: &ArrayRef,
        row: usize,
        marks: &mut Marks,
    ) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let (mut values, remainders) = if self.column.is_text()
            || matches!(self.column.data_type(), DataType::Decimal128(_, 0))
        {
            self.parse(array, row, marks)?
        } else {
            self.convert(array)?
        };
        if !self.missing.values.is_empty() {
            // A float32 column has the nearest float32 to what the user wrote.
            let is_single = self.column.data_type() == DataType::Float32;
            let stored = |value: f64| if is_single { f64::from(value as f32) } else { value };
            let is_gap = |value: f64| self.missing.values.iter().any(|&gap| stored(gap) == value);
            values =
                values.iter().map(|&value| if is_gap(value) { f64::NAN } else { value }).collect();
        }
        if !sigpath::is_finite(&values) {
            for (row, value) in (row..).zip(values.iter()) {
                if value.is_infinite() {
                    return Err(self.column.fault(row, "the value is infinite"));
                }
                if let Some(advice) = self.missing.advice.as_ref().filter(|_| value.is_nan()) {
                    return Err(self.column.fault(row, format!("the value is missing; {advice}")));
                }
            }
        }
        Ok((values, remainders))
    }

    fn parse(
        &self,
        array: &ArrayRef,
        row: usize,
        marks: &mut Marks,
    ) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let (mut values, mut remainders) = (vec![f64::NAN; array.len()], Vec::new());
        for_each_text(array, &mut None, |at, text| {
            let is_gap = |text: &&str| self.missing.texts.iter().any(|gap| gap == text.trim());
            let Some(text) = text.filter(|text| !is_gap(text)) else { return Ok(()) };
            let not_a_number = || {
                let (problem, option) = if is_number(text.trim()) {
                    (
                        "has another decimal mark than the one that is set or saved; change",
                        "decimal",
                    )
                } else {
                    ("is not a number; if it means missing, add it to", "na")
                };
                let problem =
                    format!("{} {problem} {}", quoted(text), self.column.source.spell(option));
                self.column.fault(row + at, problem)
            };
            values[at] = marks.parse(text, self.column.index, row + at).ok_or_else(not_a_number)?;
            if values[at].abs() >= LARGE {
                remainders.extend(text.trim().parse().ok().and_then(|whole| remainder(at, whole)));
            }
            Ok(())
        })?;
        Ok((values.into(), remainders))
    }

    fn convert(&self, array: &ArrayRef) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let data_type = self.column.data_type();
        if !(data_type.is_numeric() || matches!(data_type, DataType::Boolean | DataType::Null)) {
            return Err(self.column.wrong_type("numbers"));
        }
        // Out of any dictionary or runs, so that large integers can be read exactly.
        let array = &arrow_cast::cast(array, &data_type)?;
        let floats = arrow_cast::cast(array, &DataType::Float64)?;
        let floats = floats.as_primitive::<Float64Type>();
        let values = match floats.null_count() {
            0 => floats.values().clone(),
            _ => floats.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
        };
        let whole = |at: usize| match array.data_type() {
            DataType::Int64 => Some(array.as_primitive::<Int64Type>().value(at).into()),
            DataType::UInt64 => Some(array.as_primitive::<UInt64Type>().value(at).into()),
            _ => None,
        };
        let candidates = if data_type.is_integer() { values.len() } else { 0 };
        let large = (0..candidates).filter(|&at| values[at].abs() >= LARGE);
        let remainders = large.filter_map(|at| remainder(at, whole(at)?)).collect();
        Ok((values, remainders))
    }
}

fn remainder(at: usize, whole: i128) -> Option<(usize, i16)> {
    let lost = i16::try_from(whole - whole as f64 as i128).ok()?;
    (lost != 0).then_some((at, lost))
}

/// The decimal mark that these columns of text show, for a table that is too large to read whole.
/// It passes over the cells that are no numbers.
pub fn decimal_mark(sample: &dyn Source, columns: &[usize]) -> Result<Option<Decimal>> {
    let (mut marks, mut row) = (Marks::default(), 0);
    for batch in sample.scan(columns)? {
        let batch = batch?;
        for (array, &column) in batch.iter().zip(columns) {
            for_each_text(array, &mut None, |at, text| {
                text.and_then(|text| marks.parse(text, column, row + at));
                Ok(())
            })?;
        }
        row += batch[0].len();
    }
    marks.settle(sample)
}
