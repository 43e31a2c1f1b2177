//! Files and folders of any format, read as one table.

mod choices;
mod columnar;
mod decode;
mod folder;
mod format;
mod header;
mod json;
mod part;
mod stored;
mod table;
mod text;
mod types;
mod workbook;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_schema::DataType;
pub(crate) use choices::Choices;
use indicatif::ProgressBar;
use part::Part;
use sigpath_table::{AnyRecipe, Error, Grouping, Scan, Source, find_column};
use table::{Columns, Request, read_ahead};

use crate::flags::Inputs;
use crate::format::is_standard;

/// The column that tells files apart.
pub(crate) const FILE_COLUMN: &str = "file";

/// The files whose first rows may show the decimal mark.
const SAMPLED_FILES: usize = 10;

pub(crate) struct Input {
    parts: Vec<Arc<Part>>,
    /// The columns of any file.
    columns: Columns,
    reads_ahead: bool,
    progress: ProgressBar,
}

impl Input {
    /// Opens the files as `recipe` says to read them.
    pub(crate) fn open(inputs: &Inputs, recipe: &AnyRecipe, progress: ProgressBar) -> Result<Self> {
        let parts = open_parts(inputs, &request(recipe, inputs.thread_count()))?;
        let columns = union(&parts);
        Ok(Self { parts, columns, reads_ahead: inputs.thread_count() > 1, progress })
    }

    /// The file that holds one of the table's rows, and the row's number there.
    fn file_and_row(&self, mut row: usize) -> (usize, usize) {
        let mut file = 0;
        while file + 1 < self.parts.len()
            && let Some(rest) = row.checked_sub(self.parts[file].table.row_count())
        {
            (file, row) = (file + 1, rest);
        }
        (file, row)
    }
}

fn request(recipe: &AnyRecipe, threads: usize) -> Request<'_> {
    let Grouping { by, time, reading, .. } = recipe.grouping();
    let event = if let AnyRecipe::Events(recipe) = recipe { Some(&recipe.event) } else { None };
    Request {
        reading,
        wanted: recipe.column_names().into_iter().map(String::as_str).collect(),
        keys: by.iter().chain(time).chain(event).map(String::as_str).collect(),
        threads,
    }
}

fn open_parts(inputs: &Inputs, request: &Request) -> Result<Vec<Arc<Part>>> {
    let mut files = Vec::new();
    for path in &inputs.paths {
        if path.is_dir() && !is_standard(path) {
            files.extend(folder::files(path).with_context(|| path.display().to_string())?);
        } else {
            files.push((path.clone(), Vec::new()));
        }
    }
    let (mut parts, mut seen) = (Vec::<Arc<Part>>::new(), HashSet::new());
    let per_file = request.reading.dialect.per_file;
    for (path, mut constants) in files {
        let file = path.canonicalize().unwrap_or_else(|_| path.clone());
        ensure!(seen.insert(file), "{} is given twice", path.display());
        let label =
            if is_standard(&path) { "standard input".into() } else { path.display().to_string() };
        constants.extend(per_file.then(|| (FILE_COLUMN.into(), Some(label.clone()))));
        let format = inputs.choices.input_format;
        let mut part =
            Part::open(&path, label.clone(), format, constants, request.clone()).context(label)?;
        let names = &part.columns.names;
        let others = &names[..part.width().max(names.len() - 1)];
        ensure!(
            !per_file || !others.iter().any(|name| name == FILE_COLUMN),
            "--per-file adds a column {FILE_COLUMN:?}, but there is one already"
        );
        if let Some(previous) = parts.last().filter(|previous| previous.columns == part.columns) {
            part.columns = previous.columns.clone();
        }
        parts.push(part.into());
    }
    Ok(parts)
}

/// The columns of any of the files, each in a type that serves them all.
fn union(parts: &[Arc<Part>]) -> Columns {
    let mut layouts: Vec<_> = parts.iter().map(|part| &part.columns).collect();
    layouts.dedup_by(|one, other| Arc::ptr_eq(one, other));
    let Some((first, later)) = layouts.split_first() else { return Columns::default() };
    let (mut names, mut types) = (first.names.clone(), first.types.clone());
    for columns in later {
        for (name, data_type) in columns.names.iter().zip(&columns.types) {
            if !names.contains(name) && find_column(&names, name).is_err() {
                names.push(name.clone());
                types.push(data_type.clone());
            }
        }
        for (name, data_type) in names.iter().zip(&mut types) {
            if let Ok(at) = find_column(&columns.names, name) {
                *data_type = types::common(data_type.clone(), columns.types[at].clone());
            }
        }
    }
    Columns { names, types }
}

impl Source for Input {
    fn names(&self) -> &[String] {
        &self.columns.names
    }

    fn data_type(&self, column: usize) -> DataType {
        self.columns.types[column].clone()
    }

    fn scan(&self, columns: &[usize]) -> sigpath_table::Result<Scan<'_>> {
        let columns: Vec<_> =
            columns.iter().map(|&at| (self.names()[at].clone(), self.data_type(at))).collect();
        let batches = self.parts.clone().into_iter().flat_map(move |part| part.scan(&columns));
        let batches =
            batches.map(|batch| batch.map_err(|error| Error::Invalid(format!("{error:#}"))));
        let batches: Scan =
            if self.reads_ahead { Box::new(read_ahead(batches)) } else { Box::new(batches) };
        // Once the bar has a length, it follows the output.
        let progress = self.progress.length().is_none().then_some(&self.progress);
        progress.inspect(|progress| progress.set_position(0));
        Ok(Box::new(batches.inspect(move |batch| {
            progress
                .zip(batch.as_ref().ok())
                .inspect(|(progress, batch)| progress.inc(batch[0].len() as u64));
        })))
    }

    fn locate(&self, row: usize) -> String {
        let (file, row) = self.file_and_row(row);
        let part = &self.parts[file];
        let place = part.table.place(row).map(|place| format!(" ({place})"));
        format!("{}, row {}{}", part.label, row + 1, place.unwrap_or_default())
    }

    fn file_of(&self, row: usize) -> usize {
        self.file_and_row(row).0
    }

    fn spell(&self, option: &str) -> String {
        format!("--{}", option.replace('_', "-"))
    }

    fn sample(&self) -> Vec<String> {
        self.parts.iter().take(SAMPLED_FILES).filter_map(|part| part.sample()).flatten().collect()
    }

    fn has_semicolons(&self) -> bool {
        self.parts.iter().any(|part| part.table.delimiter() == Some(b';'))
    }
}
