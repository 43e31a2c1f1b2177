//! Writes CSV to standard output, or to a file that appears only once it is complete.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use tempfile::TempPath;

pub(crate) struct Output {
    pub csv: csv::Writer<Box<dyn Write>>,
    /// The file being written, which is deleted if dropped, and the name that it will take.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    pub(crate) fn create(path: Option<&Path>, input: &Path) -> Result<Self> {
        let to = |sink: Box<dyn Write>, draft| Self { csv: csv::Writer::from_writer(sink), draft };
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(to(Box::new(io::stdout().lock()), None));
        };
        let cannot_write = || format!("cannot write {}", path.display());
        ensure!(
            !is_input(path, input),
            "{} is also the input; choose another output",
            path.display()
        );
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            // A device or a pipe must be written to, never replaced.
            return Ok(to(Box::new(std::fs::File::create(path).with_context(cannot_write)?), None));
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // Created like any other file, since tempfile's own would be readable by its owner alone.
        let draft = tempfile::Builder::new()
            .prefix(".sigpath-")
            .make_in(path.parent().unwrap_or(Path::new("")), |draft| {
                std::fs::File::create_new(draft)
            });
        let (file, draft) = draft.with_context(cannot_write)?.into_parts();
        let abandoned = draft.to_path_buf();
        ctrlc::set_handler(move || {
            // The draft may already have taken its name.
            let _ = std::fs::remove_file(&abandoned);
            std::process::exit(130);
        })?;
        if let Ok(existing) = path.metadata() {
            file.set_permissions(existing.permissions()).with_context(cannot_write)?;
        }
        Ok(to(Box::new(file), Some((draft, path))))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.csv.flush()?;
        drop(self.csv);
        match self.draft {
            Some((draft, path)) => {
                draft.persist(&path).with_context(|| format!("cannot write {}", path.display()))
            }
            None => Ok(()),
        }
    }
}

fn is_input(output: &Path, input: &Path) -> bool {
    let input = if input == Path::new("-") { Handle::stdin() } else { Handle::from_path(input) };
    output.is_file()
        && input.is_ok_and(|input| Handle::from_path(output).is_ok_and(|output| output == input))
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub(crate) fn as_text(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err() {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}
