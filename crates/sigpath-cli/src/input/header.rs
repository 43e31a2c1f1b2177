//! Finds the header among the first rows of text or of a sheet.
//!
//! It is the first row with the most of the wanted names, or else the first that is no title, which
//! would be narrower than the rows below it. pandas writes columns of several levels as a row for
//! each level, and then one for the names of the index:
//!
//! ```text
//! Price,Close,Close
//! Ticker,A,B
//! Date,,
//! ```

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use sigpath::folded;
use sigpath_table::{find_column, is_number, join_levels};

use super::reader::ReadRequest;

/// The header is looked for in this many rows that are not blank.
pub(super) const SEARCHED_ROWS: usize = 100;
const MAX_LEVELS: usize = 4;

pub(super) struct Header {
    pub names: Vec<String>,
    /// The rows that it takes up. The data follow them.
    pub rows: Range<usize>,
    /// How many of the wanted names it has.
    matches: usize,
    /// Whether it is as wide as the rows below it.
    is_wide: bool,
    /// Whether its cells could be values.
    is_numbers: bool,
}

impl Header {
    pub(super) fn find(rows: &[Vec<String>], request: &ReadRequest) -> Option<Self> {
        let (dialect, first) = (&request.reading.dialect, rows.first()?);
        let width = rows[rows.len() / 2..].iter().map(|row| filled(row).len()).max()?;
        let below = |end: usize| rows.get(end).map_or(&[][..], Vec::as_slice);
        let header = |names: Vec<String>, rows: Range<usize>| {
            let matches = matching(&names, request).count();
            let is_numbers = are_values(&names, below(rows.end));
            Self { is_wide: names.len() >= width, is_numbers, matches, names, rows }
        };
        if dialect.no_header {
            let positions = (0..first.len()).map(|position| position.to_string()).collect();
            let is_wide = rows.iter().all(|row| row.len() > 1);
            return Some(Self { is_wide, ..header(positions, 0..0) });
        }
        let starts = 0..if dialect.skip_rows.is_some() { 1 } else { rows.len() };
        let of_levels = |(start, levels): (usize, usize)| {
            let (names, taken) = level_names(&rows[start..], levels)?;
            Some(header(names, start..start + taken))
        };
        let yfinance = starts.clone().find(|&start| is_yfinance(&rows[start..]));
        if let Some(found) = yfinance.and_then(|start| of_levels((start, 2))) {
            return Some(found);
        }
        let candidates = starts.clone().filter(|&at| at == 0 || !is_data(&rows[at], request));
        let candidates = candidates.map(|at| (header(filled(&rows[at]).into(), at..at + 1), ()));
        let (plain, ()) = Self::best(candidates, request)?;
        if plain.is_perfect(request) {
            return Some(plain);
        }
        // Other levels could be rows of text, so they count only where they explain more.
        let spans = starts.flat_map(|start| (2..=MAX_LEVELS).map(move |levels| (start, levels)));
        let stacked = spans.filter_map(of_levels).filter(|found| {
            let is_index_row = found.rows.end == plain.rows.end && found.rows.len() > 2;
            found.matches > plain.matches || (is_index_row && found.fit() > plain.fit())
        });
        Some(Self::best(stacked.map(|found| (found, ())), request).map_or(plain, |(best, ())| best))
    }

    /// The first of the candidates that fits best, with whatever comes beside it.
    pub(super) fn best<T>(
        candidates: impl Iterator<Item = (Self, T)>,
        request: &ReadRequest,
    ) -> Option<(Self, T)> {
        let mut best: Option<(Self, T)> = None;
        for (header, beside) in candidates {
            if header.is_perfect(request) {
                return Some((header, beside));
            }
            if best.as_ref().is_none_or(|(best, _)| header.fit() > best.fit()) {
                best = Some((header, beside));
            }
        }
        best
    }

    fn fit(&self) -> (usize, bool) {
        (self.matches, self.is_wide)
    }

    fn is_perfect(&self, request: &ReadRequest) -> bool {
        self.fit() == (request.wanted.len(), true)
    }

    /// Fails if it lacks a wanted name, or looks like data.
    pub(super) fn check(&self, request: &ReadRequest) -> Result<()> {
        const NO_HEADER: &str =
            "if the file has no header, set --no-header and count columns from 0";
        let is_named = !self.rows.is_empty();
        for name in &request.wanted {
            let Err(error) = find_column(&self.names, name) else { continue };
            if is_named
                && (is_plain_number(name) || self.names.iter().any(|name| is_plain_number(name)))
            {
                bail!("{error}; {NO_HEADER}");
            }
            ensure!(self.names.len() > 1, "{error}; is --delimiter or --skip-rows needed?");
            bail!(error);
        }
        ensure!(
            !is_named || self.matches > 0 || !self.is_numbers,
            "the first row holds numbers, but it must name the columns; {NO_HEADER}"
        );
        Ok(())
    }
}

/// The wanted names that are among the cells, in any letter case.
fn matching<'a>(cells: &[String], request: &'a ReadRequest) -> impl Iterator<Item = &'a &'a str> {
    let cells: HashSet<_> = cells.iter().map(|cell| folded(cell)).collect();
    request.wanted.iter().filter(move |name| cells.contains(&folded(name)))
}

/// A row without the empty cells at its end.
fn filled(row: &[String]) -> &[String] {
    &row[..row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)]
}

fn is_plain_number(cell: &str) -> bool {
    cell.replace(',', ".").parse().is_ok_and(f64::is_finite)
}

/// Whether a row holds only values. Above plain numbers, `3M` and `5%` are names.
fn are_values(row: &[String], below: &[String]) -> bool {
    let has_digit = |cell: &String| cell.contains(|symbol: char| symbol.is_ascii_digit());
    let is_value = |(at, cell): (usize, &String)| {
        let is_label = has_digit(cell) && below.get(at).is_some_and(|cell| is_plain_number(cell));
        is_plain_number(cell) || (is_number(cell) && !is_label)
    };
    row.iter().any(has_digit) && row.iter().enumerate().all(is_value)
}

/// Whether a row has numbers and no wanted word. A wanted `0` or `1` may be in it by chance.
fn is_data(row: &[String], request: &ReadRequest) -> bool {
    row.iter().any(|cell| is_plain_number(cell))
        && matching(row, request).all(|name| name.is_empty() || is_plain_number(name))
}

fn is_yfinance(rows: &[Vec<String>]) -> bool {
    let corner: Vec<_> = rows.iter().take(2).map(|row| row[0].as_str()).collect();
    matches!(corner[..], ["Price", "Ticker"] | ["Ticker", "Price"])
}

/// The names that the first rows give as levels, and how many rows those take.
fn level_names(rows: &[Vec<String>], count: usize) -> Option<(Vec<String>, usize)> {
    let (levels, below) = rows.split_at_checked(count)?;
    let width = levels.iter().map(|level| filled(level).len()).max()?;
    let has_title = levels.iter().any(|level| filled(level).len() < 2);
    let has_data = levels[1..].iter().flatten().any(|cell| is_plain_number(cell));
    if has_title || (has_data && !is_yfinance(levels)) {
        return None;
    }
    // A first date whose prices are all missing looks like the index's name, but for its digits.
    let is_index = |names: &&[String]| {
        names.len() < width
            && !names.iter().any(|name| name.starts_with(|first: char| first.is_ascii_digit()))
            && levels
                .iter()
                .all(|level| level.iter().take(names.len()).skip(1).all(String::is_empty))
    };
    let index = below.first().map(|row| filled(row)).filter(is_index);
    let mut columns: Vec<Vec<&str>> = match index {
        Some(names) => names.iter().map(|name| vec![name.as_str()]).collect(),
        None if is_yfinance(levels) => vec![vec![""]],
        None => Vec::new(),
    };
    let mut cells = vec![""; count];
    for column in columns.len()..width {
        for (at, level) in levels.iter().enumerate() {
            // A sheet merges the equal cells of every level but the last, and fills only the first.
            let cell = level.get(column).map_or("", String::as_str);
            if !cell.is_empty() || at + 1 == count {
                cells[at] = cell;
            }
        }
        columns.push(cells.clone());
    }
    Some((join_levels(&columns), count + usize::from(index.is_some())))
}
