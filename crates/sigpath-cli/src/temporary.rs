//! Files that are deleted however the command ends.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::{Builder, NamedTempFile, TempPath};

/// The status of a process that a signal stopped.
const INTERRUPTED: i32 = 130;

/// A file that only its owner can read, in the system's folder for such files.
pub(crate) fn private() -> io::Result<(File, TempPath)> {
    register(|builder| builder.tempfile())
}

/// A file with the usual permissions, which can be renamed to `path`.
pub(crate) fn beside(path: &Path) -> io::Result<(File, TempPath)> {
    let folder = path.parent().unwrap_or(Path::new(""));
    register(|builder| builder.make_in(folder, |draft| File::create_new(draft)))
}

fn register(
    create: impl FnOnce(&Builder) -> io::Result<NamedTempFile>,
) -> io::Result<(File, TempPath)> {
    static HANDLER: Once = Once::new();
    let mut handled = Ok(());
    HANDLER.call_once(|| {
        handled = ctrlc::set_handler(|| {
            // The lock is kept, so that no other file is made meanwhile.
            let paths = paths();
            // A draft may already have taken its name.
            paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
            std::process::exit(INTERRUPTED);
        });
    });
    handled.map_err(io::Error::other)?;
    let mut paths = paths();
    let (file, path) = create(Builder::new().prefix(".sigpath-"))?.into_parts();
    paths.push(path.to_path_buf());
    Ok((file, path))
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
