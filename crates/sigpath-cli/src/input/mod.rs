//! Files and folders of any format, read as one table.

mod columnar;
mod decode;
mod file;
mod flags;
mod folder;
mod format;
mod header;
mod json;
mod reader;
mod stored;
mod text;
mod types;
mod workbook;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_schema::DataType;
use file::InputFile;
pub(crate) use flags::ReadingFlags;
use format::InputFormat;
use indicatif::ProgressBar;
use reader::{FileColumns, ReadRequest, read_ahead};
use sigpath_table::{AnyRecipe, Dialect, Error, Grouping, Reading, Scan, Source, find_column};

use crate::flags::InputFlags;
use crate::format::is_standard;

/// The column that tells files apart.
pub(crate) const FILE_COLUMN: &str = "file";

/// The files whose first rows may show the decimal mark.
const SAMPLED_FILES: usize = 10;

pub(crate) struct FileSource {
    files: Vec<Arc<InputFile>>,
    /// The columns of any file.
    columns: FileColumns,
    reads_ahead: bool,
    progress: ProgressBar,
    pub cutoffs: Option<Box<Self>>,
    pub target: Option<(Box<Self>, String)>,
}

impl FileSource {
    /// Opens the files as `recipe` says to read them.
    pub(crate) fn open(
        inputs: &InputFlags,
        recipe: &AnyRecipe,
        progress: ProgressBar,
    ) -> Result<Self> {
        let files = open_files(
            &inputs.paths,
            inputs.reading.input_format,
            &request(recipe, inputs.thread_count()),
        )?;
        Ok(Self { reads_ahead: inputs.thread_count() > 1, progress, ..Self::of(files) })
    }

    /// Opens a table of cut-offs, or of labels with a target. It is another file, so of the dialect
    /// only the encoding applies.
    pub(crate) fn open_labels(
        path: &Path,
        recipe: &AnyRecipe,
        target: Option<&str>,
    ) -> Result<Self> {
        let Grouping { reading, .. } = recipe.grouping();
        let dialect = Dialect { encoding: reading.dialect.encoding.clone(), ..Dialect::default() };
        let (reading, keys) = (
            &Reading { dialect, ..reading.clone() },
            Vec::from_iter(recipe.grouping().keys().map(String::as_str)),
        );
        // Labels need not have times.
        let by = &keys[..recipe.grouping().by.len()];
        let wanted = target.map_or(keys.clone(), |target| [by, &[target]].concat());
        let request = ReadRequest { reading, wanted, keys, threads: 1 };
        open_files(&[path.into()], None, &request).map(Self::of)
    }

    fn of(files: Vec<Arc<InputFile>>) -> Self {
        Self {
            columns: union(&files),
            files,
            reads_ahead: false,
            progress: ProgressBar::hidden(),
            cutoffs: None,
            target: None,
        }
    }

    /// The file that holds one of the table's rows, and the row's number there.
    fn file_and_row(&self, mut row: usize) -> (usize, usize) {
        let mut file = 0;
        while file + 1 < self.files.len()
            && let Some(rest) = row.checked_sub(self.files[file].reader.row_count())
        {
            (file, row) = (file + 1, rest);
        }
        (file, row)
    }
}

fn request(recipe: &AnyRecipe, threads: usize) -> ReadRequest<'_> {
    let Grouping { by, time, reading, .. } = recipe.grouping();
    let event = if let AnyRecipe::Events(recipe) = recipe { &recipe.event[..] } else { &[] };
    ReadRequest {
        reading,
        wanted: recipe.column_names().into_iter().map(String::as_str).collect(),
        keys: by.iter().chain(time).chain(event).map(String::as_str).collect(),
        threads,
    }
}

fn open_files(
    given: &[PathBuf],
    format: Option<InputFormat>,
    request: &ReadRequest,
) -> Result<Vec<Arc<InputFile>>> {
    let mut paths = Vec::new();
    for path in given {
        if path.is_dir() && !is_standard(path) {
            paths.extend(folder::files(path).with_context(|| path.display().to_string())?);
        } else {
            paths.push((path.clone(), Vec::new()));
        }
    }
    let (mut files, mut seen) = (Vec::<Arc<InputFile>>::new(), HashSet::new());
    let per_file = request.reading.dialect.per_file;
    for (path, mut constants) in paths {
        let canonical = path.canonicalize().unwrap_or_else(|_| path.clone());
        ensure!(seen.insert(canonical), "{} is given twice", path.display());
        let label =
            if is_standard(&path) { "standard input".into() } else { path.display().to_string() };
        constants.extend(per_file.then(|| (FILE_COLUMN.into(), Some(label.clone()))));
        let mut file = InputFile::open(&path, label.clone(), format, constants, request.clone())
            .context(label)?;
        let names = &file.columns.names;
        let others = &names[..file.width().max(names.len() - 1)];
        ensure!(
            !per_file || !others.iter().any(|name| name == FILE_COLUMN),
            "--per-file adds a column {FILE_COLUMN:?}, but there is one already"
        );
        if let Some(previous) = files.last().filter(|previous| previous.columns == file.columns) {
            file.columns = previous.columns.clone();
        }
        files.push(file.into());
    }
    Ok(files)
}

/// The columns of any of the files, each in a type that serves them all.
fn union(files: &[Arc<InputFile>]) -> FileColumns {
    let mut layouts: Vec<_> = files.iter().map(|file| &file.columns).collect();
    layouts.dedup_by(|one, other| Arc::ptr_eq(one, other));
    let Some((first, later)) = layouts.split_first() else { return FileColumns::default() };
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
    FileColumns { names, types }
}

impl Source for FileSource {
    fn names(&self) -> &[String] {
        &self.columns.names
    }

    fn data_type(&self, column: usize) -> DataType {
        self.columns.types[column].clone()
    }

    fn scan(&self, columns: &[usize]) -> sigpath_table::Result<Scan<'_>> {
        let columns: Vec<_> =
            columns.iter().map(|&at| (self.names()[at].clone(), self.data_type(at))).collect();
        let batches = self.files.clone().into_iter().flat_map(move |file| file.scan(&columns));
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

    fn cutoffs(&self) -> Option<&dyn Source> {
        self.cutoffs.as_deref().map(|cutoffs| cutoffs as _)
    }

    fn target(&self) -> Option<(&dyn Source, &str)> {
        self.target.as_ref().map(|(labels, target)| (&**labels as _, target.as_str()))
    }

    fn locate(&self, row: usize) -> String {
        let (file, row) = self.file_and_row(row);
        let file = &self.files[file];
        let place = file.reader.place(row).map(|place| format!(" ({place})"));
        format!("{}, row {}{}", file.label, row + 1, place.unwrap_or_default())
    }

    fn file_of(&self, row: usize) -> usize {
        self.file_and_row(row).0
    }

    fn spell(&self, option: &str) -> String {
        format!("--{}", option.replace('_', "-"))
    }

    fn sample(&self) -> Vec<String> {
        self.files.iter().take(SAMPLED_FILES).filter_map(|file| file.sample()).flatten().collect()
    }

    fn may_lack_types(&self) -> bool {
        true
    }

    fn has_semicolons(&self) -> bool {
        self.files.iter().any(|file| file.reader.delimiter() == Some(b';'))
    }
}
