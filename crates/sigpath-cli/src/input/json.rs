//! JSON lines: an object on each line, whose keys are the columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_schema::{DataType, Field, Schema};
use encoding_rs::UTF_8;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use sigpath_table::Decimal;

use super::decode::{self, Malformed};
use super::reader::{Batches, FormatReader, Opened, ReadRequest, batch_rows};
use super::types::CellKind;

/// The longest line, and the most text in a batch.
const MAX_LINE_BYTES: usize = 16 << 20;
/// Objects that are keyed by ids would have columns without end.
const MAX_KEYS: usize = 100_000;

struct JsonLines {
    path: PathBuf,
    columns: Vec<JsonColumn>,
    rows: usize,
    longest_line: usize,
    has_decimal_comma: bool,
}

#[derive(Default)]
struct JsonColumn {
    name: String,
    kind: CellKind,
    has_fractions: bool,
}

/// Reads every line, since any of them may bring a new key. Arrow's own search for a schema would
/// take large integers for floats.
pub(super) fn open(path: &Path, request: &ReadRequest) -> Result<Opened> {
    let (mut columns, mut places) = (Vec::<JsonColumn>::new(), HashMap::new());
    let (mut rows, mut longest_line) = (0, 1);
    for_each_line(path, |line, text| {
        if let Some(bytes) = Malformed::find(text) {
            bail!("on line {line}, {bytes}, as JSON must be");
        }
        let mut parser = serde_json::Deserializer::from_slice(text);
        let entries =
            parser.deserialize_map(ObjectVisitor).and_then(|all| parser.end().map(|()| all));
        let entries = entries.map_err(|error| {
            let problem = error.to_string().replace("at line 1 column", "at character");
            // Python's `json.dumps` writes this.
            let is_nan =
                text[error.column().saturating_sub(1).min(text.len())..].starts_with(b"NaN");
            let advice = if is_nan { "; JSON has no NaN, so write null" } else { "" };
            anyhow!("line {line} is not one whole JSON object: {problem}{advice}")
        })?;
        for (Key(name), value) in entries {
            let place = places.get(name.as_ref()).copied().unwrap_or_else(|| {
                places.insert(name.to_string(), columns.len());
                columns.push(JsonColumn { name: name.into(), ..JsonColumn::default() });
                columns.len() - 1
            });
            let (column, kind) = (&mut columns[place], kind_of(value.get()));
            column.kind = column.kind.join(kind);
            column.has_fractions |= kind == CellKind::Real;
        }
        ensure!(columns.len() <= MAX_KEYS, "by line {line} there are over {MAX_KEYS} keys");
        (rows, longest_line) = (rows + 1, longest_line.max(text.len()));
        Ok(true)
    })?;
    ensure!(!columns.is_empty(), "the file is empty");
    let types =
        columns.iter().map(|column| (column.name.clone(), column.kind.data_type())).collect();
    let has_decimal_comma = request.reading.decimal == Some(Decimal::Comma);
    let table = JsonLines { path: path.into(), columns, rows, longest_line, has_decimal_comma };
    Ok((types, Box::new(table)))
}

fn kind_of(value: &str) -> CellKind {
    match value.as_bytes()[0] {
        b'n' => CellKind::Empty,
        b'"' | b't' | b'f' => CellKind::Text,
        b'{' | b'[' => CellKind::Nested,
        _ => CellKind::of_number(value),
    }
}

/// Hands over each line that is not blank, with its number, for as long as `visit` returns true.
fn for_each_line(path: &Path, mut visit: impl FnMut(u64, &[u8]) -> Result<bool>) -> Result<()> {
    let (mut bytes, mut text) = (decode::text(path, UTF_8)?, Vec::new());
    for line in 1.. {
        text.clear();
        let read = bytes.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut text);
        let length = read.with_context(|| format!("line {line}"))?;
        ensure!(
            length <= MAX_LINE_BYTES,
            "line {line} is longer than the limit of {} MiB; write one row's object on each line",
            MAX_LINE_BYTES >> 20
        );
        if length == 0 || !(text.trim_ascii().is_empty() || visit(line, text.trim_ascii_end())?) {
            break;
        }
    }
    Ok(())
}

impl FormatReader for JsonLines {
    fn scan(&self, columns: &[usize]) -> Result<Batches> {
        let field = |&at: &usize| {
            let JsonColumn { name, kind, has_fractions } = &self.columns[at];
            ensure!(*kind != CellKind::Nested, "the key {name:?} holds lists or objects");
            ensure!(
                !(self.has_decimal_comma && *has_fractions && *kind == CellKind::Text),
                "the key {name:?} has numbers among its text, and those have a decimal point; set \
                 --decimal to \".\""
            );
            Ok(Field::new(name, DataType::Utf8, true))
        };
        let schema = Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?);
        let reader = arrow_json::ReaderBuilder::new(Arc::new(schema))
            .with_coerce_primitive(true)
            .with_batch_size(batch_rows(columns.len()).min(MAX_LINE_BYTES / self.longest_line))
            .build(decode::text(&self.path, UTF_8)?)?;
        Ok(Box::new(reader.map(|batch| Ok(batch?.columns().to_vec()))))
    }

    fn place(&self, row: usize) -> Option<String> {
        let (mut rows, mut last) = (0, 0);
        let count = |line, _: &[u8]| {
            (rows, last) = (rows + 1, line);
            Ok(rows <= row)
        };
        for_each_line(&self.path, count).ok()?;
        Some(format!("line {last}"))
    }

    fn row_count(&self) -> usize {
        self.rows
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads an object's keys in their order, each with its value as it is written.
struct ObjectVisitor;

impl<'a> Visitor<'a> for ObjectVisitor {
    type Value = Vec<(Key<'a>, &'a RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object on each line")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
