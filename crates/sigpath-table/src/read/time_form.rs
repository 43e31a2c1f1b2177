//! Works out how a column holds its times.

use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use crate::columns::{Column, quoted};
use crate::text::{Spelling, is_number};
use crate::{Error, Result};

pub(super) const EVERY_ROW: &str = "every row needs a time";
pub(super) const DAY: u64 = 86_400_000_000_000;

pub(super) enum Form {
    Whole,
    Real,
    /// Date-times in ticks of this many nanoseconds.
    Ticks(u64),
    /// All of the cells have an offset from UTC, or none has.
    Text {
        spelling: Spelling,
        has_offset: bool,
    },
}

pub(super) fn tick_of(data_type: &DataType) -> Option<u64> {
    use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let unit = match data_type {
        DataType::Date32 => return Some(DAY),
        DataType::Date64 => &Millisecond,
        DataType::Timestamp(unit, _)
        | DataType::Duration(unit)
        | DataType::Time32(unit)
        | DataType::Time64(unit) => unit,
        _ => return None,
    };
    Some(match unit {
        Second => 1_000_000_000,
        Millisecond => 1_000_000,
        Microsecond => 1_000,
        Nanosecond => 1,
    })
}

/// Numbers are dates if every one of them is, as in 20240131.
pub(super) fn of_numbers(column: &Column) -> Result<Form> {
    let mut spelling = None;
    for batch in column.source.scan(&[column.index])? {
        let array = &batch?[0];
        // The first cell nearly always settles it.
        for part in [array.slice(0, array.len().min(1)), array.clone()] {
            for text in arrow_cast::cast(&part, &DataType::Utf8View)?.as_string_view() {
                spelling = text.and_then(Spelling::compact);
                if spelling.is_none() {
                    return Ok(Form::Whole);
                }
            }
        }
    }
    Ok(spelling.map_or(Form::Whole, |spelling| Form::Text { spelling, has_offset: false }))
}

/// Reads on until one spelling is left, so that day and month are never swapped on a guess.
pub(super) fn infer(column: &Column, mut spellings: Vec<Spelling>) -> Result<Form> {
    let is_open = spellings.len() > 1;
    let (mut row, mut has_offset, mut doubt) = (0, None, None);
    for batch in column.source.scan(&[column.index])? {
        let texts = arrow_cast::cast(&batch?[0], &DataType::Utf8View)?;
        for text in texts.as_string_view() {
            let text = text.ok_or_else(|| missing(column, row))?.trim();
            if row == 0 && is_open && is_number(text) {
                return of_numbers(column);
            }
            let (likeliest, mut moments) = (spellings[0].clone(), Vec::new());
            spellings.retain(|spelling| {
                spelling.parse(text).map(|moment| moments.push(moment)).is_some()
            });
            let Some(first) = moments.first() else {
                let expected = (row > 0 || !is_open).then_some(&likeliest);
                return Err(unreadable(column, row, text, expected));
            };
            let has_offset = *has_offset.get_or_insert(first.has_offset);
            if let [spelling] = &spellings[..] {
                return Ok(Form::Text { spelling: spelling.clone(), has_offset });
            }
            if doubt.is_none() && moments.iter().any(|moment| moment != first) {
                doubt = Some((row, text.to_owned()));
            }
            row += 1;
        }
    }
    let Some((row, text)) = doubt else {
        return Ok(Form::Text {
            spelling: spellings.swap_remove(0),
            has_offset: has_offset == Some(true),
        });
    };
    let (option, one, other) =
        (column.source.spell("time_format"), spellings[0].format(), spellings[1].format());
    Err(column.fault(
        row,
        format!(
            "{text:?} could have the day or the month first, and no row settles it; set {option} \
             to {one:?} or {other:?}"
        ),
    ))
}

pub(super) fn missing(column: &Column, row: usize) -> Error {
    column.fault(row, format!("the value is missing; {EVERY_ROW}"))
}

pub(super) fn unreadable(
    column: &Column,
    row: usize,
    text: &str,
    expected: Option<&Spelling>,
) -> Error {
    let is_short = expected.is_some_and(|spelling| spelling.fits_short_year(text));
    let (text, hint) =
        (quoted(text), if is_short { "; for a year of two digits, write %y" } else { "" });
    let problem = match expected {
        Some(spelling) => format!("{text} is not a time of the form {:?}{hint}", spelling.format()),
        None => format!(
            "{text} is not a number or a date-time in a known form; set {} to a pattern such \
             as \"%d/%m/%y %H:%M\"",
            column.source.spell("time_format")
        ),
    };
    column.fault(row, problem)
}
