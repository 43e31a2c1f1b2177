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
        handled = keeping_ignored_signals(|| {
            ctrlc::set_handler(|| {
                // The lock is kept, so that no other file is made meanwhile.
                let paths = paths();
                // A draft may already have taken its name.
                paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
                std::process::exit(INTERRUPTED);
            })
        });
    });
    handled.map_err(io::Error::other)?;
    let mut paths = paths();
    let (file, path) = create(Builder::new().prefix(".sigpath-"))?.into_parts();
    paths.push(path.to_path_buf());
    Ok((file, path))
}

/// Sets a handler, but not for a signal that was ignored, as `nohup` has a hang-up ignored.
#[cfg(unix)]
#[allow(unsafe_code)]
fn keeping_ignored_signals<T>(set_handler: impl FnOnce() -> T) -> T {
    let is_ignored = |&signal: &libc::c_int| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    };
    let ignored: Vec<_> =
        [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].into_iter().filter(is_ignored).collect();
    let outcome = set_handler();
    for signal in ignored {
        // SAFETY: an ignored signal runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    outcome
}

#[cfg(not(unix))]
fn keeping_ignored_signals<T>(set_handler: impl FnOnce() -> T) -> T {
    set_handler()
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
