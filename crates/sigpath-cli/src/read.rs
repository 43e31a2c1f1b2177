//! Reads a CSV file into one path per group of rows.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

/// Which columns to read, and how.
pub(crate) struct Layout<'a> {
    pub delimiter: u8,
    pub by: &'a [String],
    pub channels: &'a [String],
    pub allow_missing: bool,
}

/// The series of a file, in order of first appearance, and its own spellings of the columns.
pub(crate) struct Table {
    pub by: Vec<String>,
    pub channels: Vec<String>,
    pub series: Vec<Series>,
}

pub(crate) struct Series {
    /// The cells of the `by` columns, as text: `007` is not `7`.
    pub key: Vec<String>,
    pub values: Vec<f64>,
    /// What was subtracted from each channel, once it has had a value.
    origins: Vec<Option<i128>>,
}

impl Table {
    pub(crate) fn read(path: &Path, layout: &Layout) -> Result<Self> {
        let bytes: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        // With every record ended by a line feed, the reader's count of them gives true line
        // numbers.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(layout.delimiter)
            .terminator(csv::Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(DecodeReaderBytes::new(bytes).chain(&b"\n"[..]));
        let mut row = csv::StringRecord::new();
        let mut next_line = |row: &mut csv::StringRecord| -> Result<Option<u64>> {
            while reader.read_record(row)? {
                if !row.iter().all(str::is_empty) {
                    return Ok(Some(reader.position().line() - 1));
                }
            }
            Ok(None)
        };
        ensure!(next_line(&mut row)?.is_some(), "the file is empty");
        let header: Vec<_> = row.iter().map(String::from).collect();
        let find_all = |names: &[String]| {
            names.iter().map(|name| find(&header, name)).collect::<Result<Vec<_>>>()
        };
        let by = find_all(layout.by)?;
        let channels = match layout.channels {
            [all] if all == "all" => {
                (0..header.len()).filter(|column| !by.contains(column)).collect()
            }
            names => find_all(names)?,
        };

        let (mut series, mut numbers) = (Vec::new(), HashMap::new());
        while let Some(line) = next_line(&mut row)? {
            ensure!(
                row.len() == header.len(),
                "line {line} has {} cells, but the header has {}",
                row.len(),
                header.len()
            );
            let at = |column: usize, problem: &str| {
                anyhow!("line {line}, column {:?}: {problem}", header[column])
            };
            if let Some(&column) = by.iter().find(|&&column| row[column].is_empty()) {
                return Err(at(column, "the id is empty"));
            }
            let key: Vec<_> = by.iter().map(|&column| row[column].to_owned()).collect();
            let number = *numbers.entry(key).or_insert_with_key(|key| {
                series.push(Series {
                    key: key.clone(),
                    values: Vec::new(),
                    origins: vec![None; channels.len()],
                });
                series.len() - 1
            });
            let Series { values, origins, .. } = &mut series[number];
            for (&column, origin) in channels.iter().zip(origins) {
                let value = parse(&row[column], origin, layout.allow_missing)
                    .map_err(|problem| at(column, &problem))?;
                values.push(value);
            }
        }
        let names =
            |columns: &[usize]| columns.iter().map(|&column| header[column].clone()).collect();
        Ok(Self { by: names(&by), channels: names(&channels), series })
    }
}

/// The one column with this name, in any letter case if none has it exactly.
fn find(header: &[String], name: &str) -> Result<usize> {
    let matching = |same: &dyn Fn(&str) -> bool| {
        (0..header.len()).filter(|&column| same(&header[column])).collect::<Vec<_>>()
    };
    let exact = matching(&|column| column == name);
    let found = if exact.is_empty() {
        matching(&|column| column.to_lowercase() == name.to_lowercase())
    } else {
        exact
    };
    match (found.as_slice(), header) {
        (&[column], _) => Ok(column),
        ([], [only]) => bail!(
            "there is no column {name:?}, only {only:?}; if its cells are not split by commas, \
             set --delimiter"
        ),
        ([], _) => bail!("there is no column {name:?}; the columns are {header:?}"),
        _ => bail!("{} columns are called {name:?}; rename all but one", found.len()),
    }
}

/// A cell's value less `origin`. That is the channel's first value if it is a whole number too
/// large for a float, such as a time in nanoseconds, so that the increments stay exact.
fn parse(cell: &str, origin: &mut Option<i128>, allow_missing: bool) -> Result<f64, String> {
    if ["", "NA", "NaN", "null"].iter().any(|missing| missing.eq_ignore_ascii_case(cell)) {
        return allow_missing.then_some(f64::NAN).ok_or_else(|| {
            "the value is missing; fill it in, or set --missing to drop or ffill".into()
        });
    }
    let whole = cell.parse::<i64>().ok().map(i128::from);
    let origin = *origin.get_or_insert(whole.filter(|whole| whole.abs() >= 1 << 53).unwrap_or(0));
    let value = whole
        .map(|whole| (whole - origin) as f64)
        .or_else(|| Some(cell.parse::<f64>().ok()? - origin as f64));
    value
        .filter(|value| value.is_finite())
        .ok_or_else(|| format!("{cell:?} is not a finite number"))
}
