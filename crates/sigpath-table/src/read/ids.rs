//! What kind of value an id is, which its text alone does not say.

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::columns::Column;
use crate::error::refuse;

/// The kind of the values in a `by` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IdKind {
    /// A whole number.
    Integer,
    /// A float, spelled without any `.0`.
    Float,
    /// `true` or `false`.
    Boolean,
    /// A date. It and the next three are spelled in nanoseconds, from 1970 where that applies.
    Date,
    /// A date-time with no zone.
    Moment,
    /// A date-time in UTC.
    Zoned,
    /// A length of time, or a time of day.
    Duration,
    /// Bytes, spelled in hexadecimal.
    Binary,
    /// Anything else.
    Text,
}

impl IdKind {
    pub(crate) fn of(column: &Column) -> Self {
        match column.data_type() {
            DataType::Boolean => Self::Boolean,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Timestamp(_, None) => Self::Moment,
            DataType::Timestamp(_, Some(_)) => Self::Zoned,
            DataType::FixedSizeBinary(_) => Self::Binary,
            bytes if bytes.is_binary() => Self::Binary,
            whole if whole.is_integer() => Self::Integer,
            real if real.is_floating() => Self::Float,
            length if length.is_temporal() => Self::Duration,
            _ => Self::Text,
        }
    }

    fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::Moment | Self::Zoned | Self::Duration)
    }

    /// A kind that holds the ids of both.
    pub(crate) fn joined(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            (Self::Date, _) => other,
            _ if self == other || self.is_temporal() => self,
            _ => Self::Text,
        }
    }

    /// Fails where no id of a column could match one of a history that has ids of these kinds.
    pub(crate) fn check_alike(columns: &[Column], history: &[Self]) -> Result<()> {
        let differs = |(column, kind): &(&Column, &Self)| {
            Self::of(column).is_temporal() != kind.is_temporal()
        };
        if let Some((column, _)) = columns.iter().zip(history).find(differs) {
            refuse!(
                "the ids in {:?} are date-times in one table and not in the other; give them one type",
                column.name
            );
        }
        Ok(())
    }
}
