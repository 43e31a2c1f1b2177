//! The kinds of table file that are both read and written.

use std::path::Path;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Csv,
    Tsv,
    Psv,
    Parquet,
    Arrow,
}

impl Format {
    /// The format that a path's extension names.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match extension(path)?.as_str() {
            "csv" | "txt" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "psv" => Some(Self::Psv),
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            _ => None,
        }
    }

    /// The character between cells, if the format is text.
    pub(crate) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv => Some(b'\t'),
            Self::Psv => Some(b'|'),
            Self::Parquet | Self::Arrow => None,
        }
    }
}

/// A path's extension before any `.gz`, in lower case.
pub(crate) fn extension(path: &Path) -> Option<String> {
    let path = if is_gzipped(path) { Path::new(path.file_stem()?) } else { path };
    Some(path.extension()?.to_str()?.to_lowercase())
}

pub(crate) fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Whether a path stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}
