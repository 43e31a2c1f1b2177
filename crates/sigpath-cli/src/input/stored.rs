//! A file that must hold the same bytes in every pass over it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use tempfile::TempPath;

use crate::format::is_standard;
use crate::temporary;

pub(super) struct StableFile {
    pub path: PathBuf,
    version: Version,
    /// A copy of what could be read only once.
    _spool: Option<TempPath>,
}

impl StableFile {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let (mut stored, mut spool) = (PathBuf::from(path), None);
        if is_standard(path) || !path.metadata()?.is_file() {
            let mut bytes: Box<dyn Read> =
                if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let (mut copy, copy_path) = temporary::private()?;
            io::copy(&mut bytes, &mut copy)?;
            stored = spool.insert(copy_path).to_path_buf();
        }
        Ok(Self { version: Version::of(&stored)?, path: stored, _spool: spool })
    }

    /// Vouches for whatever has been read so far.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        ensure!(
            Version::of(&self.path).is_ok_and(|version| version == self.version),
            "the file changed while it was being read; run again once it is complete, or on a copy"
        );
        Ok(())
    }
}

/// What differs once a file is replaced or written to.
#[derive(PartialEq)]
struct Version {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and the time of its last change, which `cp -p` and `rsync` cannot put back.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Version {
    fn of(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let file = path.metadata()?;
        Ok(Self {
            length: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            inode: (file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}
