//! The files of a folder that is partitioned as Hive and Spark do it, such as `g=a/part-0.parquet`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

/// Stands for null in a folder's name.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Tables with one of these keep replaced files too, so reading them all would repeat rows.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta"), (".hoodie", "Hudi")];

/// A column with one value throughout a file.
pub(super) type Constant = (String, Option<String>);

/// Each file in order of name, with the columns that the folders above it give.
pub(super) fn files(folder: &Path) -> Result<Vec<(PathBuf, Vec<Constant>)>> {
    for (log, kind) in LOGS {
        ensure!(
            !folder.join(log).exists(),
            "this is a {kind} table, whose files may hold old rows; export it as plain Parquet"
        );
    }
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "the folder has no files");
    files.sort_by_cached_key(|file| (Vec::from_iter(file.iter().map(natural)), file.clone()));
    let with_constants = |file: PathBuf| {
        let folders = file.strip_prefix(folder)?.parent().into_iter().flatten();
        let pairs = folders.filter_map(|name| name.to_str()?.split_once('='));
        let constants = pairs.map(constant).collect::<Result<_>>()?;
        Ok((file, constants))
    };
    files.into_iter().map(with_constants).collect()
}

/// Whether it is a writer's own, as `_SUCCESS` and `.part-0.crc` are.
fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn constant((name, value): (&str, &str)) -> Result<Constant> {
    let unescaped = |text| {
        let plain = percent_decode_str(text).decode_utf8();
        plain.map(String::from).with_context(|| format!("the escapes in {text:?} are not UTF-8"))
    };
    Ok((unescaped(name)?, (value != NULL).then(|| unescaped(value)).transpose()?))
}

/// A key that puts `month=2` before `month=10`.
fn natural(name: &std::ffi::OsStr) -> Vec<u8> {
    /// The digits of the largest 64-bit number.
    const DIGITS: usize = 20;
    let mut key = Vec::new();
    for run in name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + DIGITS.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
