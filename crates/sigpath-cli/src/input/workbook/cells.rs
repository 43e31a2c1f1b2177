//! The cells of one sheet of an Excel workbook.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::input::types::CellKind;

/// The size of a workbook once it is unpacked, and of a sheet's text. A sheet is held in memory.
const MAX_BYTES: u64 = 256 << 20;

type Workbook = Xlsx<BufReader<File>>;

/// Only the cells that are not empty, since one stray cell can be a million rows down.
#[derive(Default)]
pub(super) struct Sheet {
    pub name: String,
    /// Each row's number from 0, and its place in `cells`.
    pub rows: Vec<(u32, Range<usize>)>,
    cells: Vec<SheetCell>,
    text: String,
}

struct SheetCell {
    column: u32,
    kind: CellKind,
    text: Range<u32>,
}

impl Sheet {
    pub(super) fn read(path: &Path, name: Option<&str>) -> Result<Self> {
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))
            .context("this is not a whole .xlsx workbook")?;
        let mut bytes = 0_u64;
        for entry in 0..archive.len() {
            bytes = bytes.saturating_add(archive.by_index_raw(entry)?.size());
        }
        check_size(bytes)?;
        let mut workbook: Workbook = calamine::open_workbook(path)?;
        let mut sheet = Self { name: choose(&mut workbook, name)?, ..Self::default() };
        let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
        while let Some(cell) = reader.next_cell()? {
            let (kind, text) = spell(cell.get_value());
            sheet.push(cell.get_position(), kind, text.trim())?;
        }
        Ok(sheet)
    }

    fn push(&mut self, (row, column): (u32, u32), kind: CellKind, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let (start, place) = (self.text.len() as u32, self.cells.len());
        // A workbook stores a repeated text once.
        check_size(u64::from(start) + text.len() as u64)?;
        let previous = self.rows.last().zip(self.cells.last());
        ensure!(
            previous.is_none_or(|((above, _), left)| (*above, left.column) < (row, column)),
            "the cells of row {} are stored out of order; save the workbook again",
            row + 1
        );
        self.text.push_str(text);
        self.cells.push(SheetCell { column, kind, text: start..self.text.len() as u32 });
        match self.rows.last_mut() {
            Some((last, cells)) if *last == row => cells.end += 1,
            _ => self.rows.push((row, place..place + 1)),
        }
        Ok(())
    }

    /// The column and kind of each of some cells.
    pub(super) fn kinds(&self, cells: &Range<usize>) -> impl Iterator<Item = (usize, CellKind)> {
        self.cells[cells.clone()].iter().map(|cell| (cell.column as usize, cell.kind))
    }

    /// The cell in a column, among those of one row.
    pub(super) fn cell(&self, cells: &Range<usize>, column: usize) -> Option<(CellKind, &str)> {
        let cells = &self.cells[cells.clone()];
        let cell = &cells[cells.binary_search_by_key(&column, |cell| cell.column as usize).ok()?];
        Some((cell.kind, &self.text[cell.text.start as usize..cell.text.end as usize]))
    }
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        "unpacked, the workbook is past the limit of {} MiB; save its table as CSV",
        MAX_BYTES >> 20
    );
    Ok(())
}

/// The sheet with this name, or else the only one in view that has cells.
fn choose(workbook: &mut Workbook, name: Option<&str>) -> Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(name) = name {
        let names: Vec<_> = sheets.into_iter().map(|sheet| sheet.name).collect();
        let found = sigpath::matching_names(&names, name);
        let absent = || format!("there is no sheet {name:?}; set --sheet to one of {names:?}");
        return found.first().map(|&at| names[at].clone()).with_context(absent);
    }
    let mut filled = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
        while let Some(cell) = reader.next_cell()? {
            if *cell.get_value() != DataRef::Empty {
                filled.push(sheet.name);
                break;
            }
        }
    }
    match &filled[..] {
        [] => bail!("the file is empty"),
        [only] => Ok(only.clone()),
        _ => bail!("several sheets have cells; set --sheet to one of {filled:?}"),
    }
}

fn spell(value: &DataRef) -> (CellKind, String) {
    let number = |digits: String| (CellKind::of_number(&digits), digits);
    match value {
        DataRef::Empty => (CellKind::Empty, String::new()),
        DataRef::Int(whole) => number(whole.to_string()),
        DataRef::Float(real) => number(real.to_string()),
        DataRef::Bool(truth) => (CellKind::Text, truth.to_string()),
        DataRef::DateTime(time) => spell_time(time),
        DataRef::Error(error) => (CellKind::Text, error.to_string()),
        DataRef::SharedString(text) => (CellKind::Text, (*text).into()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (CellKind::Text, text.clone())
        }
    }
}

/// Excel counts days, and a time of day is a fraction with no date before it.
fn spell_time(time: &ExcelDateTime) -> (CellKind, String) {
    if let Some(length) = time.as_duration().filter(|_| time.is_duration() || time.as_f64() < 1.0) {
        let sign = if length.num_milliseconds() < 0 { "-" } else { "" };
        let length = length.abs();
        let (hours, minutes, seconds) =
            (length.num_hours(), length.num_minutes() % 60, length.num_seconds() % 60);
        let fraction = match length.num_milliseconds() % 1000 {
            0 => String::new(),
            milliseconds => format!(".{milliseconds:03}"),
        };
        return (CellKind::Text, format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{fraction}"));
    }
    match time.as_datetime() {
        Some(time) if time.time() == Default::default() => {
            (CellKind::Date, time.date().to_string())
        }
        Some(time) => (CellKind::DateTime, time.to_string()),
        None => (CellKind::Text, time.as_f64().to_string()),
    }
}
