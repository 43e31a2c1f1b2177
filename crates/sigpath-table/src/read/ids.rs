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
    /// A date or date-time, in nanoseconds from 1970.
    Moment,
    /// Anything else.
    Text,
}

impl IdKind {
    pub(crate) fn of(column: &Column) -> Self {
        match column.data_type() {
            DataType::Boolean => Self::Boolean,
            whole if whole.is_integer() => Self::Integer,
            real if real.is_floating() => Self::Float,
            moment if moment.is_temporal() => Self::Moment,
            _ => Self::Text,
        }
    }

    /// Fails where no id of a column could match one of a history that has ids of these kinds.
    pub(crate) fn check_alike(columns: &[Column], history: &[Self]) -> Result<()> {
        let differs = |(column, kind): &(&Column, &Self)| {
            (Self::of(column) == Self::Moment) != (**kind == Self::Moment)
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
