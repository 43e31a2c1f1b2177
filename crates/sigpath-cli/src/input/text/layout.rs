//! How a file of text is split into lines and cells.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};
use sigpath_table::{Decimal, Reading};

use crate::input::decode::{self, Bytes, Malformed};

/// The comma is first where a header can prove it right, and last where none can, since it may be
/// the decimal mark.
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter is looked for in this many bytes.
const SAMPLE_BYTES: u64 = 1 << 14;

#[derive(Clone)]
pub(super) struct TextLayout {
    path: PathBuf,
    encoding: &'static Encoding,
    skipped_lines: u64,
    pub delimiter: u8,
    pub quotes: Option<bool>,
}

impl TextLayout {
    /// One for each delimiter that the file may have, the likeliest first.
    pub(super) fn candidates(path: &Path, reading: &Reading) -> Result<Vec<Self>> {
        let dialect = &reading.dialect;
        let layout = Self {
            path: path.into(),
            encoding: dialect.encoding.as_deref().map_or(Ok(UTF_8), decode::encoding)?,
            skipped_lines: dialect.skip_rows.unwrap_or(0),
            delimiter: b',',
            quotes: dialect.quotes,
        };
        let mut sample = Vec::new();
        let sampled = layout.bytes()?.take(SAMPLE_BYTES).read_to_end(&mut sample);
        sampled.map_err(|error| layout.explain(&error))?;
        ensure!(!sample.contains(&0), "this is not text; set --input-format or --encoding");
        let delimiters: Vec<_> = match dialect.delimiter {
            Some(given) => {
                ensure!(given.is_ascii(), "the delimiter {given:?} is not an ASCII character");
                vec![given as u8]
            }
            None if dialect.no_header => {
                let first = usize::from(reading.decimal == Some(Decimal::Comma));
                DELIMITERS[first..].iter().rev().copied().collect()
            }
            None => {
                let sniffed = csv_nose::Sniffer::new().sniff_bytes(&sample).ok();
                let sniffed = sniffed.map(|found| found.dialect.delimiter);
                let likeliest = sniffed.filter(|sniffed| DELIMITERS.contains(sniffed));
                likeliest.into_iter().chain(DELIMITERS).collect()
            }
        };
        Ok(delimiters.into_iter().map(|delimiter| Self { delimiter, ..layout.clone() }).collect())
    }

    /// The file as UTF-8, after the skipped lines.
    pub(super) fn bytes(&self) -> Result<Bytes> {
        let mut text = decode::text(&self.path, self.encoding)?;
        for _ in 0..self.skipped_lines {
            let end = text.by_ref().bytes().find(|byte| matches!(byte, Ok(b'\n' | b'\r') | Err(_)));
            if end.context("--skip-rows skips the whole file")?? == b'\r'
                && text.fill_buf()?.starts_with(b"\n")
            {
                text.consume(1);
            }
        }
        Ok(text)
    }

    /// The line of a place in [`Self::bytes`], or the last that can be read. The CSV reader's own
    /// count is off after CR or CRLF.
    pub(super) fn line_at(&self, place: u64) -> u64 {
        let before = self.bytes().into_iter().flat_map(|bytes| bytes.take(place).bytes());
        1 + self.skipped_lines + line_breaks(before.map_while(Result::ok))
    }

    /// A failure to read, with its line if the encoding is at fault.
    pub(super) fn explain(&self, error: &io::Error) -> Error {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(bytes) => misencoded(bytes, self.line_at(u64::MAX)),
            None => anyhow!("{error}"),
        }
    }
}

pub(super) fn line_breaks(bytes: impl Iterator<Item = u8>) -> u64 {
    let (mut count, mut previous) = (0, 0);
    for byte in bytes {
        count += u64::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
        previous = byte;
    }
    count
}

pub(super) fn misencoded(bytes: &Malformed, line: u64) -> Error {
    anyhow!(
        "on line {line}, {bytes}; mend them, or name the file's encoding, as in --encoding \
         windows-1252 (a byte order mark overrides that)"
    )
}
