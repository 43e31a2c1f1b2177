//! The one type of a column whose cells or files differ.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{DataType, TimeUnit};
use sigpath_table::Decimal;

/// What a cell holds, in a format that gives types to cells and not to columns.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CellKind {
    #[default]
    Empty,
    Whole,
    /// A whole number that a float might round.
    Large,
    Real,
    Date,
    DateTime,
    Text,
    /// A list or an object.
    Nested,
}

impl CellKind {
    /// The kind of a number, from its digits.
    pub(super) fn of_number(digits: &str) -> Self {
        match digits.parse::<i64>() {
            Ok(whole) if whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => Self::Whole,
            Ok(_) => Self::Large,
            Err(_) if digits.contains(['.', 'e', 'E']) => Self::Real,
            // Only text keeps every digit.
            Err(_) => Self::Text,
        }
    }

    /// The kind that can hold both.
    pub(super) fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (narrow, wide) if narrow == wide => wide,
            (Self::Empty, wide)
            | (Self::Whole, wide @ (Self::Large | Self::Real))
            | (Self::Date, wide @ Self::DateTime)
            | (_, wide @ Self::Nested) => wide,
            _ => Self::Text,
        }
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Whole | Self::Large => DataType::Int64,
            Self::Real => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::DateTime => DataType::Timestamp(TimeUnit::Millisecond, None),
            Self::Empty | Self::Text => DataType::Utf8,
            Self::Nested => DataType::Struct(Default::default()),
        }
    }
}

/// Where two files disagree: the wider number, the finer unit of time, or else text.
pub(super) fn common(one: DataType, other: DataType) -> DataType {
    use DataType::{Date32, Date64, Duration, Null, Time32, Time64, Timestamp};
    let both = |is_it: fn(&DataType) -> bool| is_it(&one) && is_it(&other);
    match (&one, &other) {
        _ if one == other => one,
        (Null, kept) | (kept, Null) => kept.clone(),
        _ if both(|one| one.is_integer() && *one != DataType::UInt64) => DataType::Int64,
        _ if both(DataType::is_numeric) && (one.is_floating() || other.is_floating()) => {
            DataType::Float64
        }
        // A time with no zone is no moment, so it cannot be ordered among those with one.
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone))
            if zone.is_some() == other_zone.is_some() =>
        {
            Timestamp(*unit.max(other_unit), zone.clone())
        }
        (Timestamp(unit, None), Date32 | Date64) | (Date32 | Date64, Timestamp(unit, None)) => {
            Timestamp(*unit, None)
        }
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Duration(unit), Duration(other_unit)) => Duration(*unit.max(other_unit)),
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => Time64(TimeUnit::Nanosecond),
        _ => DataType::Utf8,
    }
}

/// A column in the type that all the files share, unless that would change a value.
pub(super) fn widened(
    array: &ArrayRef,
    data_type: &DataType,
    decimal: Option<Decimal>,
) -> Result<ArrayRef> {
    if array.data_type() == data_type {
        return Ok(array.clone());
    }
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let wide = cast_with_options(array, data_type, &strictly).with_context(|| {
        format!("another file has {data_type} here, which cannot hold these values")
    })?;
    if data_type.is_floating() && array.data_type().is_integer() {
        // Rounding could make two ids one.
        ensure!(
            cast(&wide, array.data_type())? == array.clone(),
            "another file has floats here, which cannot hold these numbers exactly; give them one type"
        );
    }
    if *data_type == DataType::Utf8 && array.data_type().is_numeric() {
        let numbers = wide.as_string::<i32>().iter();
        let marked = numbers.map(|number| number.map(|number| with_mark(number, decimal)));
        return Ok(Arc::new(StringArray::from_iter(marked)));
    }
    Ok(wide)
}

/// A number as it must be written in a column of text, which is read by the table's decimal mark.
pub(super) fn with_mark(number: &str, decimal: Option<Decimal>) -> String {
    if decimal == Some(Decimal::Comma) { number.replace('.', ",") } else { number.into() }
}
