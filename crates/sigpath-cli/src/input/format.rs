//! Which format a file is read in.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;

use super::decode;
use crate::format::{Format, extension};

/// Enough of a file's start to tell its kind.
const HEAD_BYTES: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum InputFormat {
    /// Text with any delimiter
    #[value(alias = "tsv", alias = "psv")]
    Csv,
    Parquet,
    Arrow,
    /// A JSON object on each line
    #[value(alias = "ndjson")]
    Jsonl,
    Xlsx,
}

impl InputFormat {
    pub(super) fn name(self) -> String {
        self.to_possible_value().expect("no format is hidden").get_name().into()
    }

    /// The format of the file `stored`, which the user calls `path`. A recipe's `saved` format comes
    /// last, so that it can serve files of any other.
    pub(super) fn of(path: &Path, stored: &Path, saved: Option<&str>) -> Result<Self> {
        let parse = |name| {
            Self::from_str(name, true).map_err(|_| anyhow!("the format {name:?} is not read"))
        };
        // A binary format would have shown in the first bytes.
        let saved = saved.map(parse).transpose()?.filter(|&saved| saved == Self::Jsonl);
        let named = Self::of_extension(path);
        Ok(Self::of_content(stored, named)?.or(named).or(saved).unwrap_or(Self::Csv))
    }

    fn of_extension(path: &Path) -> Option<Self> {
        match extension(path)?.as_str() {
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "xlsx" | "xlsm" => Some(Self::Xlsx),
            "txt" => None,
            _ => Format::of(path).map(|format| match format {
                Format::Csv | Format::Tsv | Format::Psv => Self::Csv,
                Format::Parquet => Self::Parquet,
                Format::Arrow => Self::Arrow,
            }),
        }
    }

    /// The binary format that the first bytes show. Fails at a kind of file that is not read.
    fn of_content(path: &Path, named: Option<Self>) -> Result<Option<Self>> {
        let start = head(File::open(path)?)?;
        if start.starts_with(b"PAR1\x15") {
            return Ok(Some(Self::Parquet));
        }
        if start.starts_with(b"ARROW1\0\0") || start.starts_with(&[0xff; 4]) {
            return Ok(Some(Self::Arrow));
        }
        let start = head(decode::unzipped(path)?)?;
        let Some(kind) = infer::get(&start) else { return Ok(None) };
        let (what, advice) = match kind.extension() {
            "xlsx" => return Ok(Some(Self::Xlsx)),
            "zip" if named == Some(Self::Xlsx) => return Ok(named),
            // Any tag passes for HTML, even in a column's name.
            "html" if !is_page(&start) => return Ok(None),
            markup @ ("html" | "xml" | "pdf" | "rtf") => (markup, "save its table as CSV"),
            // Text may start like a binary file by chance, as "BMI" does like a bitmap.
            _ if !start.iter().any(|&byte| byte < b'\t') => return Ok(None),
            // These share one container, and its first bytes do not tell them apart.
            "doc" | "xls" | "ppt" | "msi" => {
                ("older Office (such as .xls) or password-protected", "save it as plain .xlsx")
            }
            packed @ ("zip" | "tar" | "7z" | "rar" | "bz2" | "xz" | "zst" | "lz4") => {
                (packed, "unpack it first")
            }
            other => (other, "save its table as CSV or Parquet"),
        };
        bail!("this file is in the {what} format, which is not read; {advice}")
    }
}

fn is_page(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_lowercase();
    text.contains("<html") || text.contains("<table")
}

fn head(bytes: impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}
