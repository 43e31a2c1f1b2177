//! Turns a file's bytes into UTF-8, and never into replacement characters, which could merge ids.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

const BUFFER_BYTES: usize = 1 << 16;

pub(super) type Bytes = Box<dyn BufRead + Send>;

/// The encoding with this name, in the web's standard or in Python.
pub(super) fn encoding(label: &str) -> Result<&'static Encoding> {
    let label = label.to_lowercase().replace('_', "-");
    let undashed = label.replace('-', "");
    let standard = match undashed.as_str() {
        "utf8sig" => "utf-8",
        "utf16" | "utf16le" => "utf-16le",
        "utf16be" => "utf-16be",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        "iso2022jp" => "iso-2022-jp",
        "eucjp" => "euc-jp",
        "euckr" => "euc-kr",
        _ => &label,
    };
    let named = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let code_page =
        || codepage::to_encoding_no_replacement(undashed.strip_prefix("cp")?.parse().ok()?);
    named(standard).or_else(|| named(&undashed)).or_else(code_page).with_context(|| {
        format!(
            "the encoding {label:?} is not read; use a name such as utf-8, utf-16le, windows-1252, \
             shift_jis or gbk, or convert the file with iconv"
        )
    })
}

/// A file's bytes, out of gzip if they are in it.
pub(super) fn unzipped(path: &Path) -> io::Result<Bytes> {
    let unzipped = MultiGzDecoder::new(File::open(path)?);
    Ok(if unzipped.header().is_some() {
        Box::new(BufReader::new(unzipped))
    } else {
        Box::new(BufReader::new(File::open(path)?))
    })
}

/// A file's text. A byte order mark overrides `encoding`. UTF-8 passes unchecked, so that only
/// the cells that are used need checking.
pub(super) fn text(path: &Path, encoding: &'static Encoding) -> io::Result<Bytes> {
    let mut bytes = unzipped(path)?;
    let (encoding, mark) = Encoding::for_bom(bytes.fill_buf()?).unwrap_or((encoding, 0));
    bytes.consume(mark);
    if encoding == UTF_8 {
        return Ok(bytes);
    }
    Ok(Box::new(BufReader::new(Decoding {
        bytes,
        decoder: encoding.new_decoder_without_bom_handling(),
        recent: Vec::new(),
        decoded: Cursor::default(),
        end: None,
    })))
}

/// Bytes that are no text in their encoding.
#[derive(Clone, Debug)]
pub(super) struct Malformed {
    bytes: Vec<u8>,
    encoding: &'static Encoding,
}

impl Malformed {
    /// The first such bytes in what should be UTF-8.
    pub(super) fn find(text: &[u8]) -> Option<Self> {
        let bytes = text.utf8_chunks().next()?.invalid();
        (!bytes.is_empty()).then(|| Self { bytes: bytes.into(), encoding: UTF_8 })
    }
}

impl std::error::Error for Malformed {}

impl std::fmt::Display for Malformed {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let bytes: String = self.bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        write!(out, "the bytes {bytes} are not {}", self.encoding.name())
    }
}

/// Gives all of the text before any malformed bytes, and then fails with [`Malformed`].
struct Decoding {
    bytes: Bytes,
    decoder: Decoder,
    /// The last bytes that the decoder took, since a malformed sequence may span two reads.
    recent: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
    end: Option<Result<(), Malformed>>,
}

impl Decoding {
    /// More than any encoding takes for one character.
    const RECENT_BYTES: usize = 8;

    fn decode_more(&mut self) -> io::Result<()> {
        let (bytes, decoded) = (self.bytes.fill_buf()?, self.decoded.get_mut());
        decoded.resize(BUFFER_BYTES, 0);
        let (outcome, taken, written) =
            self.decoder.decode_to_utf8_without_replacement(bytes, decoded, bytes.is_empty());
        decoded.truncate(written);
        self.decoded.set_position(0);
        self.recent.extend(&bytes[taken.saturating_sub(Self::RECENT_BYTES)..taken]);
        self.recent.drain(..self.recent.len().saturating_sub(Self::RECENT_BYTES));
        self.end = match outcome {
            DecoderResult::Malformed(length, after) => {
                let end = self.recent.len().saturating_sub(after.into());
                let bytes = self.recent[end.saturating_sub(length.into())..end].into();
                Some(Err(Malformed { bytes, encoding: self.decoder.encoding() }))
            }
            _ => bytes.is_empty().then_some(Ok(())),
        };
        self.bytes.consume(taken);
        Ok(())
    }
}

impl Read for Decoding {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            match self.end.clone() {
                Some(end) => return end.map(|()| 0).map_err(io::Error::other),
                None => self.decode_more()?,
            }
        }
        self.decoded.read(buffer)
    }
}
