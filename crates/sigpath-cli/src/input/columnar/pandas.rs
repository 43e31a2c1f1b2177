//! Gives a file that pandas wrote the columns that its frame has in Python.
//!
//! A level of the index is a column only where it is asked for by name, a period is its first
//! moment, and columns of several levels get joined names.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Schema};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sigpath_table::join_levels;

use super::periods::Frequency;
use crate::input::reader::{Batches, FileColumns, FormatReader, Opened, ReadRequest};

/// What pandas keeps in a schema, under the key `pandas`.
#[derive(Default, Deserialize)]
struct Metadata {
    index_columns: Vec<IndexLevel>,
    /// One for each level of the columns.
    #[serde(default)]
    column_indexes: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum IndexLevel {
    /// The name of the field that holds it.
    StableFile(String),
    Range {
        name: serde_json::Value,
        start: i64,
        stop: i64,
        step: i64,
    },
}

#[derive(Clone, Copy)]
enum Origin {
    Field(usize, Option<Frequency>),
    /// An index that counts, which takes no field.
    Range {
        start: i64,
        step: i64,
    },
}

struct PandasFile {
    fields: Box<dyn FormatReader>,
    /// The fields keep their order, and a range comes last.
    columns: Vec<Origin>,
}

pub(super) fn as_frame(
    schema: &Schema,
    fields: Box<dyn FormatReader>,
    request: &ReadRequest,
) -> Result<Opened> {
    ensure!(!schema.fields().is_empty(), "the file has no columns");
    let metadata = schema.metadata().get("pandas").and_then(|json| serde_json::from_str(json).ok());
    let Metadata { index_columns, column_indexes } = metadata.unwrap_or_default();
    let is_index = |name: &String| {
        index_columns
            .iter()
            .any(|level| matches!(level, IndexLevel::StableFile(other) if other == name))
    };
    let stored = schema.fields().iter().map(|field| field.name());
    let mut names: Vec<_> = stored.filter(|name| !is_index(name)).cloned().collect();
    if column_indexes.len() > 1 {
        let levels = |name: &String| tuple(name).unwrap_or_else(|| vec![name.clone()]);
        names = join_levels(&Vec::from_iter(names.iter().map(levels)));
    }
    // A level is a column only where a wanted name matches it better than any of the data's.
    let is_wanted = |level: &str| {
        let all = Vec::from_iter(names.iter().map(String::as_str).chain([level]));
        request.wanted.iter().any(|name| sigpath::matching_names(&all, name) == [names.len()])
    };

    let (mut columns, mut data_names) = (Vec::new(), names.iter());
    for (at, field) in schema.fields().iter().enumerate() {
        let name = match field.name() {
            level if is_index(level) => is_wanted(level).then_some(level),
            _ => data_names.next(),
        };
        let Some(name) = name else { continue };
        let frequency = Frequency::of(field)?;
        let data_type = frequency.map_or(field.data_type().clone(), Frequency::data_type);
        columns.push((Origin::Field(at, frequency), (name.clone(), data_type)));
    }
    // The range is stale if rows were taken out after pandas described them.
    if let [IndexLevel::Range { name, start, stop, step }] = &index_columns[..]
        && let Some(name) = name.as_str().filter(|name| is_wanted(name))
        && ((*stop as f64 - *start as f64) / *step as f64).ceil() == fields.row_count() as f64
    {
        columns
            .push((Origin::Range { start: *start, step: *step }, (name.into(), DataType::Int64)));
    }
    ensure!(!columns.is_empty(), "the file has no columns but its index");
    let (columns, named): (_, Vec<_>) = columns.into_iter().unzip();
    Ok((FileColumns::from_iter(named), Box::new(PandasFile { fields, columns })))
}

impl FormatReader for PandasFile {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        let origins: Vec<_> = columns.iter().map(|&at| self.columns[at]).collect();
        let field =
            |origin: &Origin| if let Origin::Field(at, _) = origin { Some(*at) } else { None };
        let fields: Vec<_> = origins.iter().filter_map(field).collect();
        // Some field must count the rows.
        let batches = self.fields.scan(if fields.is_empty() { &[0] } else { &fields })?;
        let mut done = 0;
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            let rows = done..done + batch[0].len() as i64;
            done = rows.end;
            let column = |(at, origin): (usize, &Origin)| -> Result<ArrayRef> {
                match *origin {
                    Origin::Field(_, None) => Ok(batch[at].clone()),
                    Origin::Field(_, Some(frequency)) => frequency.starts(&batch[at]),
                    Origin::Range { start, step } => {
                        let counts = rows.clone().map(|row| start + step * row);
                        Ok(Arc::new(Int64Array::from_iter_values(counts)))
                    }
                }
            };
            origins.iter().enumerate().map(column).collect()
        })))
    }
}

/// The items of a tuple as Python prints it, such as `('Close', "Moody's", 3)`.
fn tuple(text: &str) -> Option<Vec<String>> {
    let mut rest = text.strip_prefix('(')?.strip_suffix(')')?.chars().peekable();
    let mut items = Vec::new();
    while rest.peek().is_some() {
        let (quote, mut item) = (rest.next_if(|first| matches!(first, '\'' | '"')), String::new());
        while let Some(next) = rest.next().filter(|&next| next != quote.unwrap_or(',')) {
            item.push(if next == '\\' { unescape(&mut rest)? } else { next });
        }
        while rest.next_if(|next| matches!(next, ',' | ' ')).is_some() {}
        items.push(item);
    }
    Some(items)
}

/// The character that Python writes as a backslash and then `rest`.
fn unescape(rest: &mut impl Iterator<Item = char>) -> Option<char> {
    let digits = match rest.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        itself => return Some(itself),
    };
    char::from_u32(u32::from_str_radix(&String::from_iter(rest.take(digits)), 16).ok()?)
}
