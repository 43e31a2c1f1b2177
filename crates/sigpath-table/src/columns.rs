//! Finds columns by name, and says where in them a fault is.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use sigpath::{folded, matching_names};

use crate::error::refuse;
use crate::groups::Slicer;
use crate::{Error, Result, Source};

/// The most names that an error lists.
const MAX_LISTED: usize = 20;

/// The position of the one column with this name, in any letter case if none has it exactly.
pub fn find_column(names: &[String], name: &str) -> Result<usize> {
    let found = matching_names(names, name);
    match found[..] {
        [column] => Ok(column),
        [] => {
            let distance = |other: &String| -strsim::jaro_winkler(&folded(other), &folded(name));
            let mut nearest: Vec<_> = names.iter().map(|other| (distance(other), other)).collect();
            nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
            let nearest = listed(nearest.into_iter().map(|(_, other)| other));
            refuse!("there is no column {name:?}; the nearest names are {nearest}")
        }
        _ => {
            let found = listed(found.iter().map(|&column| &names[column]));
            refuse!("{name:?} could be any of the columns {found}; rename all but one")
        }
    }
}

/// Text for an error, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", format!("{text:.80}"))
}

pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(|name| quoted(name)).collect();
    match names.split_at_checked(MAX_LISTED) {
        Some((first, [_, ..])) => {
            format!("{} and {} more", first.join(", "), names.len() - MAX_LISTED)
        }
        _ => names.join(", "),
    }
}

/// A column of a source, under the name that the user gave for it.
#[derive(Clone)]
pub(crate) struct Column<'a> {
    pub source: &'a dyn Source,
    pub index: usize,
    pub name: String,
    /// The columns of a row's group and time, which a fault names too.
    pub keys: Option<Arc<[usize]>>,
}

impl<'a> Column<'a> {
    pub(crate) fn find(source: &'a dyn Source, name: &str) -> Result<Self> {
        Ok(Self {
            source,
            index: find_column(source.names(), name)?,
            name: name.into(),
            keys: None,
        })
    }

    pub(crate) fn at(source: &'a dyn Source, index: usize) -> Self {
        Self { source, index, name: source.names()[index].clone(), keys: None }
    }

    /// The columns with these names, none of which may be given twice.
    pub(crate) fn find_all<'n>(
        source: &'a dyn Source,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<Vec<Self>> {
        let mut taken = vec![false; source.names().len()];
        let find = |name: &String| {
            let column = Self::find(source, name)?;
            if std::mem::replace(&mut taken[column.index], true) {
                refuse!("the column {name:?} is given twice");
            }
            Ok(column)
        };
        names.into_iter().map(find).collect()
    }

    /// The type of the values, however they are encoded.
    pub(crate) fn data_type(&self) -> DataType {
        decoded(&self.source.data_type(self.index)).clone()
    }

    pub(crate) fn is_text(&self) -> bool {
        self.data_type().is_string()
    }

    pub(crate) fn fault(&self, row: usize, problem: impl Display) -> Error {
        let (place, context) = (self.source.locate(row), self.context(row));
        Error::Invalid(format!("{place}, column {:?}: {problem}{context}", self.name))
    }

    /// A row's group and time, to end an error with. A part of a table gives them as the row's place.
    pub(crate) fn context(&self, row: usize) -> String {
        let keys = self.keys.as_ref().filter(|keys| !keys.is_empty() && self.source.is_whole());
        let cells = keys.and_then(|keys| describe_row(self.source, keys, row).ok());
        cells.map(|cells| format!(" (the row has {cells})")).unwrap_or_default()
    }

    pub(crate) fn wrong_type(&self, wanted: &str) -> Error {
        Error::Invalid(format!(
            "the column {:?} holds {}, not {wanted}",
            self.name,
            self.data_type()
        ))
    }
}

/// A row's cells in one or more columns, with their names.
pub(crate) fn describe_row(source: &dyn Source, columns: &[usize], row: usize) -> Result<String> {
    let mut slicer = Slicer::new(source.scan(columns)?);
    while slicer.row < row {
        slicer.take_some(row - slicer.row)?;
    }
    let cell = |(array, &column): (&ArrayRef, &usize)| {
        let (name, text) = (&source.names()[column], array_value_to_string(array, 0)?);
        Ok(match () {
            () if array.logical_null_count() > 0 => format!("{name}=null"),
            () if decoded(array.data_type()).is_string() => format!("{name}={}", quoted(&text)),
            () => format!("{name}={text}"),
        })
    };
    Ok(slicer.take_some(1)?.iter().zip(columns).map(cell).collect::<Result<Vec<_>>>()?.join(", "))
}

/// The type of the values in a dictionary or in runs.
fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}

/// The type of a copy that keeps none of a column's buffers alive.
pub(crate) fn standalone(data_type: &DataType) -> DataType {
    match decoded(data_type) {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        plain => plain.clone(),
    }
}

/// A copy of some cells, of the [`standalone`] type.
pub(crate) fn take_cells(array: &ArrayRef, places: &dyn Array) -> Result<ArrayRef> {
    let cells = arrow_select::take::take(array, places, None)?;
    Ok(arrow_cast::cast(&cells, &standalone(array.data_type()))?)
}
