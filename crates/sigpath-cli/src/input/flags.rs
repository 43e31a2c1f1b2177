//! The flags that say how the input is read. A recipe keeps every one of them.

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use sigpath_table::{Decimal, Grouping, Reading, Ties};

use super::decode;
use super::format::InputFormat;

/// What a file may leave open.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub(crate) struct ReadingFlags {
    /// The format of the input, whatever its extension
    #[arg(long, value_name = "FORMAT")]
    pub(super) input_format: Option<InputFormat>,
    /// The character between cells [default: whichever of , ; tab and | the file uses]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<char>,
    /// Whether a quote opens a cell, which may then run over lines [default: yes, unless it would
    /// swallow rows]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    quotes: Option<bool>,
    /// The encoding, such as windows-1252 [default: UTF-8, or as a byte order mark says]
    #[arg(long, value_parser = encoding)]
    encoding: Option<String>,
    /// The sheet of a workbook [default: the only one that has cells]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The lines above the header [default: those before the first row with the named columns]
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// Takes the first row for data, and names the columns 0, 1, 2 and so on
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    no_header: Option<bool>,
    /// The decimal mark, "." or "," [default: as the numbers show]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// One more way to write a missing value, such as ? or -200; may be repeated
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    na: Vec<String>,
    /// How times are written, such as %d/%m/%Y, or what numbers count: epoch-s, epoch-ms,
    /// epoch-us, epoch-ns or epoch-d
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The order of rows with one time, in a table that runs newest first: kept or reversed
    #[arg(long, value_name = "ORDER")]
    ties: Option<Ties>,
}

impl ReadingFlags {
    /// Puts each flag that was given in the place of a recipe's own choice.
    pub(crate) fn apply(&self, grouping: &mut Grouping) {
        fn set<T: Clone>(saved: &mut Option<T>, given: &Option<T>) {
            *saved = given.clone().or(saved.take());
        }
        let Reading { decimal, na, ties, dialect } = &mut grouping.reading;
        set(&mut dialect.input_format, &self.input_format.map(InputFormat::name));
        set(&mut dialect.delimiter, &self.delimiter);
        set(&mut dialect.quotes, &self.quotes);
        set(&mut dialect.encoding, &self.encoding);
        set(&mut dialect.sheet, &self.sheet);
        set(&mut dialect.skip_rows, &self.skip_rows);
        dialect.no_header = self.no_header.unwrap_or(dialect.no_header);
        set(decimal, &self.decimal);
        if !self.na.is_empty() {
            na.clone_from(&self.na);
        }
        set(&mut grouping.time_format, &self.time_format);
        set(ties, &self.ties);
    }
}

fn delimiter(text: &str) -> Result<char> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok('\t'),
        &[byte] => Ok(byte.into()),
        _ => bail!("it must be one ASCII character, or \"tab\""),
    }
}

fn encoding(label: &str) -> Result<String> {
    Ok(decode::encoding(label)?.name().into())
}
