//! Standard output, or a file that appears only once it is complete.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use tempfile::TempPath;

use crate::format::is_standard;
use crate::temporary;

pub(crate) struct Destination {
    pub path: PathBuf,
    file: Option<File>,
    /// The name of the file until it is kept. It is deleted if dropped.
    draft: Option<TempPath>,
}

impl Destination {
    pub(crate) fn new(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if is_standard(path) {
            return Ok(Self { path: path.into(), file: None, draft: None });
        }
        ensure!(
            !inputs.iter().any(|input| is_input(path, input)),
            "{} is also an input; choose another output",
            path.display()
        );
        let destination =
            Self::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        for folder in inputs.iter().filter(|input| input.is_dir()) {
            ensure!(
                !destination.path.starts_with(folder.canonicalize()?),
                "{} is inside the input {}, and would be read as part of it; choose another output",
                path.display(),
                folder.display()
            );
        }
        Ok(destination)
    }

    fn create(path: &Path) -> io::Result<Self> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            // A device or a pipe must be written to, never replaced.
            return Ok(Self { path: path.into(), file: Some(File::create(path)?), draft: None });
        }
        let path = path.canonicalize().or_else(|error| {
            // A new file is in a folder that may go by several names.
            let path = std::path::absolute(path)?;
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
            folder.canonicalize().map(|folder| folder.join(name))
        })?;
        let (file, draft) = temporary::beside(&path)?;
        if let Ok(existing) = path.metadata() {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { path, file: Some(file), draft: Some(draft) })
    }

    /// Whether what is written can be taken back.
    pub(crate) fn is_draft(&self) -> bool {
        self.draft.is_some()
    }

    pub(crate) fn writer(&self) -> io::Result<Box<dyn Write + Send>> {
        Ok(match &self.file {
            Some(file) => Box::new(file.try_clone()?),
            None => Box::new(io::stdout()),
        })
    }

    /// Writes a small file whole. It is on the disk before it can replace another.
    pub(crate) fn write_all(&self, text: &str) -> io::Result<()> {
        self.writer()?.write_all(text.as_bytes())?;
        self.file.iter().filter(|_| self.is_draft()).try_for_each(File::sync_all)
    }

    pub(crate) fn keep(self) -> Result<()> {
        drop(self.file);
        let kept = self.draft.map_or(Ok(()), |draft| draft.persist(&self.path));
        kept.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn is_input(output: &Path, input: &Path) -> bool {
    // Opening a pipe could wait for ever.
    if !output.is_file() || !(is_standard(input) || input.is_file()) {
        return false;
    }
    let input = if is_standard(input) { Handle::stdin() } else { Handle::from_path(input) };
    input.is_ok_and(|input| Handle::from_path(output).is_ok_and(|output| output == input))
}
