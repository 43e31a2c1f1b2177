//! The kinds of table file.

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
    /// The format that a path's extension names, before any `.gz`.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let path = if is_gzipped(path) { Path::new(path.file_stem()?) } else { path };
        match path.extension()?.to_str()?.to_lowercase().as_str() {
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

pub(crate) fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Whether a path stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}
