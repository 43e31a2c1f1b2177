//! Reads text a row at a time.

use std::collections::VecDeque;
use std::io::Read;

use anyhow::{Result, bail};
use csv::ByteRecord;

use super::layout::{TextLayout, line_breaks};

/// Follows every file. The reader takes a quote that is never closed to run to the end, and then
/// this turns up inside a cell. With two line feeds, that record never passes for one line.
const END: &[u8] = b"\n\n\0";

/// The rows that are not blank.
pub(super) struct RowReader {
    layout: TextLayout,
    reader: csv::Reader<Box<dyn Read + Send>>,
    record: ByteRecord,
    /// The reader's count of lines, as it will be if the next record takes one line. That is not
    /// known of the first record, since the LF of a CRLF is counted with the record after it.
    expected_line: Option<u64>,
    checks_quotes: bool,
    /// The number of columns, once the data begin.
    width: usize,
    keeps_gaps: bool,
    /// Where each row of only delimiters ends. They are rows of gaps if any data follow them.
    gaps: VecDeque<u64>,
    /// While such rows are given: the row that follows them, and the end of the current one.
    held: Option<(ByteRecord, u64)>,
}

impl RowReader {
    pub(super) fn new(layout: &TextLayout) -> Result<Self> {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .delimiter(layout.delimiter)
            .quoting(layout.quotes != Some(false))
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16);
        Ok(Self {
            layout: layout.clone(),
            reader: builder.from_reader(Box::new(layout.bytes()?.chain(END))),
            record: ByteRecord::new(),
            expected_line: None,
            checks_quotes: false,
            width: 0,
            keeps_gaps: false,
            gaps: VecDeque::new(),
            held: None,
        })
    }

    /// From here on, a stray quote is an error.
    pub(super) fn check_quotes(&mut self) {
        self.checks_quotes = true;
    }

    /// From here on the rows are data, and with `keeps_gaps` so is one of only delimiters.
    pub(super) fn start_data(&mut self, width: usize, keeps_gaps: bool) {
        (self.width, self.keeps_gaps) = (width, keeps_gaps);
    }

    pub(super) fn skip(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.advance().map(drop))
    }

    /// Reads the next row, if there is one.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool> {
        if self.held.is_some() {
            self.next_gap();
            return Ok(true);
        }
        while self.read_record()? {
            if !self.is_blank() {
                return Ok(true);
            }
            if self.keeps_gaps && self.record.len() > 1 {
                return self.advance_past_gaps();
            }
        }
        Ok(false)
    }

    #[inline]
    fn read_record(&mut self) -> Result<bool> {
        let is_there = self.reader.read_byte_record(&mut self.record);
        let is_there = is_there.map_err(|error| match error.kind() {
            csv::ErrorKind::Io(error) => self.layout.explain(error),
            _ => error.into(),
        })?;
        // This spares nearly every record a search for line breaks.
        let line = self.reader.position().line();
        if self.expected_line.replace(line + 1) != Some(line) && self.checks_quotes && is_there {
            self.refuse_stray_quote()?;
        }
        Ok(is_there)
    }

    #[inline]
    fn is_blank(&self) -> bool {
        match self.record.as_slice() {
            [0] => true,
            // With one column, a quoted empty cell is a missing value.
            [] if self.width == 1 && self.record.len() == 1 => false,
            text => text.trim_ascii_start().is_empty(),
        }
    }

    /// Gives the current row of only delimiters, unless nothing but blanks follows it.
    #[cold]
    fn advance_past_gaps(&mut self) -> Result<bool> {
        while self.is_blank() {
            self.gaps.extend((self.record.len() > 1).then(|| self.reader.position().byte()));
            if !self.read_record()? {
                return Ok(false);
            }
        }
        let gap = ByteRecord::from(vec![""; self.width]);
        self.held = Some((std::mem::replace(&mut self.record, gap), 0));
        self.next_gap();
        Ok(true)
    }

    #[cold]
    fn next_gap(&mut self) {
        let Some((following, _)) = self.held.take() else { return };
        match self.gaps.pop_front() {
            Some(end) => self.held = Some((following, end)),
            None => self.record = following,
        }
    }

    /// Fails if a quote is never closed, or if the lines that it spans look like rows.
    #[cold]
    fn refuse_stray_quote(&self) -> Result<()> {
        let (text, delimiter) = (self.record.as_slice(), self.layout.delimiter);
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        if !text.iter().any(is_break) {
            return Ok(());
        }
        let opening = |rest: &[u8]| self.line().saturating_sub(line_breaks(rest.iter().copied()));
        if text.ends_with(END) {
            let cell = &self.record[self.len() - 1];
            bail!(
                "a quote on line {} is never closed; mend it, or set --quotes no",
                opening(&cell[..cell.len() - END.len()])
            );
        }
        for (column, cell) in self.record.iter().enumerate() {
            let lines: Vec<_> = cell.split(is_break).collect();
            let [first, between @ .., last] = &lines[..] else { continue };
            let count = |line: &[u8]| line.iter().filter(|&&byte| byte == delimiter).count();
            let is_row =
                |line: &&[u8]| count(line) + 1 >= self.len() || line.trim_ascii().is_empty();
            let looks_like_rows = column + count(first) + 1 == self.len()
                && 2 * between.iter().filter(|line| is_row(line)).count() >= between.len()
                && count(last) == column;
            // Prose has commas and semicolons, but hardly ever a tab or a bar.
            let has_rare_delimiter =
                matches!(delimiter, b'\t' | b'|') && count(cell) + 1 >= self.len().max(2);
            if self.layout.quotes.is_none() && (looks_like_rows || has_rare_delimiter) {
                let start = self.record.range(column).map_or(0, |range| range.start);
                bail!(
                    "a quote on line {} runs on over lines that look like rows; set --quotes to \
                     \"no\" if they are, or to \"yes\" if they are one cell",
                    opening(&text[start..])
                );
            }
        }
        Ok(())
    }

    /// The line on which the current row ends.
    pub(super) fn line(&self) -> u64 {
        let end = self.held.as_ref().map_or(self.reader.position().byte(), |&(_, end)| end);
        self.layout.line_at(end.saturating_sub(1))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.record.len()
    }

    /// Whether the row has this many cells, but for empty ones at its end.
    #[inline]
    pub(super) fn has_width(&self, width: usize) -> bool {
        self.len() == width
            || (self.len() > width && (width..self.len()).all(|at| self.cell(at).is_empty()))
    }

    #[inline]
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        let cell = &self.record[column];
        match cell.trim_ascii() {
            // The reader takes a quote after a space for part of the text.
            [b'"', inner @ .., b'"'] if cell[0] == b' ' && self.layout.quotes != Some(false) => {
                inner
            }
            trimmed => trimmed,
        }
    }
}
