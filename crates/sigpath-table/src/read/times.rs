//! Reads a time column as integers that sort as the times do.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_cast::CastOptions;
use arrow_schema::DataType;
use sigpath::TimeUnit;

use super::dates::Spelling;
use super::{Marks, Numbers, first_null, for_each_text};
use crate::columns::{Column, quoted};
use crate::error::refuse;
use crate::{Error, Result};

const EVERY_ROW: &str = "every row needs a time";
const DAY: u64 = 86_400_000_000_000;

/// The formats that give numbers a unit, each with its nanoseconds.
const EPOCHS: [(&str, u64); 5] = [
    ("epoch-d", DAY),
    ("epoch-s", 1_000_000_000),
    ("epoch-ms", 1_000_000),
    ("epoch-us", 1_000),
    ("epoch-ns", 1),
];

/// Times as the transforms take them.
pub(crate) enum Stamps {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    /// Kept apart, since the edge of a window allows for their rounding.
    Single(Vec<f32>),
}

enum Form {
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

pub(crate) struct TimeReader<'a> {
    pub column: Column<'a>,
    pub unit: TimeUnit,
    form: Form,
}

impl<'a> TimeReader<'a> {
    /// `format` is for `strftime`, or one of [`EPOCHS`]. A column of date-times ignores it.
    pub(crate) fn new(column: Column<'a>, format: Option<&str>) -> Result<Self> {
        let epoch = EPOCHS.iter().find(|(name, _)| Some(*name) == format).map(|&(_, tick)| tick);
        if let Some(format) = format.filter(|format| epoch.is_none() && !format.contains('%')) {
            let (option, epochs) =
                (column.source.spell("time_format"), EPOCHS.map(|(name, _)| name));
            refuse!(
                "{option} is a pattern such as \"%d/%m/%Y\", or one of {epochs:?}, not {format:?}"
            );
        }
        let (data_type, pattern) = (column.data_type(), format.filter(|_| epoch.is_none()));
        let form = match tick_of(&data_type) {
            Some(tick) => Form::Ticks(tick),
            _ if pattern.is_some() || (column.is_text() && epoch.is_none()) => {
                infer(&column, pattern)?
            }
            _ if data_type.is_integer() && epoch.is_none() => of_numbers(&column)?,
            _ if data_type.is_integer()
                || column.is_text()
                || matches!(data_type, DataType::Decimal128(_, 0)) =>
            {
                Form::Whole
            }
            _ if data_type.is_numeric() || data_type.is_null() => Form::Real,
            _ => return Err(column.wrong_type("numbers or date-times")),
        };
        // One unit for all date-times, so that how they are stored changes no bit of a feature.
        let tick = matches!(form, Form::Ticks(_) | Form::Text { .. }).then_some(1).or(epoch);
        Ok(Self { column, unit: tick.map_or(TimeUnit::Number, TimeUnit::Nanoseconds), form })
    }

    /// Fails if other cells of this column might have been read in another way.
    pub(crate) fn check_not_guessed(&self) -> Result<()> {
        let Form::Text { spelling, .. } = &self.form else { return Ok(()) };
        if spelling.depends_on_others() {
            refuse!(
                "the times in {:?} may have the form {:?}, but no worker sees them all to be sure; \
                 set {} to their form, or cast them to timestamps or to doubles",
                self.column.name,
                spelling.format(),
                self.column.source.spell("time_format")
            );
        }
        Ok(())
    }

    /// Fails unless the cells are date-times in a form that each one shows by itself.
    pub(crate) fn check_spelled_plainly(&self) -> Result<()> {
        if !matches!(self.form, Form::Text { .. }) {
            refuse!("the times in {:?} are numbers held as text; cast them", self.column.name);
        }
        self.check_not_guessed()
    }

    /// Whether the times depend on the decimal mark.
    pub(crate) fn has_decimals(&self) -> bool {
        matches!(self.form, Form::Real) && self.column.is_text()
    }

    /// Goes from integers to floats, or from nanoseconds to a unit that reaches further.
    pub(crate) fn widen(&mut self) {
        match self.form {
            Form::Text { .. } => self.unit = TimeUnit::Nanoseconds(1_000),
            Form::Ticks(tick) => self.unit = TimeUnit::Nanoseconds(tick),
            _ => self.form = Form::Real,
        }
    }

    /// Appends the times, or returns false if one of them needs [`Self::widen`].
    pub(crate) fn read(
        &self,
        array: &ArrayRef,
        row: usize,
        marks: &mut Marks,
        times: &mut Vec<i64>,
    ) -> Result<bool> {
        let mut fits = true;
        let mut push = |time: Option<i64>| {
            fits &= time.is_some();
            times.extend(time);
        };
        match &self.form {
            Form::Real => {
                let numbers =
                    Numbers { column: self.column.clone(), gap_advice: Some(EVERY_ROW.into()) };
                let (values, _) = numbers.read(array, row, marks)?;
                // Adding zero makes the two zeros one time.
                times.extend(
                    values.iter().map(|time| reorder((time + 0.0).to_bits().cast_signed())),
                );
            }
            Form::Whole if self.column.is_text() => for_each_text(array, &mut None, |_, text| {
                push(text.and_then(|text| text.trim().parse().ok()));
                Ok(())
            })?,
            Form::Whole | Form::Ticks(_) => {
                let exactly = CastOptions { safe: false, ..CastOptions::default() };
                let ticks = arrow_cast::cast_with_options(array, &DataType::Int64, &exactly)?;
                if let Some(at) = first_null(&ticks) {
                    return Err(missing(&self.column, row + at));
                }
                let factor = match (&self.form, self.unit) {
                    (&Form::Ticks(tick), TimeUnit::Nanoseconds(1)) => tick.cast_signed(),
                    _ => 1,
                };
                times.extend(ticks.as_primitive::<Int64Type>().values().iter().map(|time| {
                    let (scaled, overflows) = time.overflowing_mul(factor);
                    fits &= !overflows;
                    scaled
                }));
            }
            Form::Text { spelling, has_offset } => for_each_text(array, &mut None, |at, text| {
                let text = text.ok_or_else(|| missing(&self.column, row + at))?.trim();
                let moment = spelling.parse(text);
                let moment = moment
                    .ok_or_else(|| unreadable(&self.column, row + at, text, Some(spelling)))?;
                if moment.has_offset != *has_offset {
                    let (this, first) = if *has_offset { ("no", "one") } else { ("an", "none") };
                    let problem = format!(
                        "{text:?} has {this} offset from UTC, but the first time has {first}"
                    );
                    return Err(self.column.fault(row + at, problem));
                }
                push(match self.unit {
                    TimeUnit::Nanoseconds(1) => moment.nanoseconds.try_into().ok(),
                    _ => moment.nanoseconds.div_euclid(1_000).try_into().ok(),
                });
                Ok(())
            })?,
        }
        Ok(fits)
    }

    /// The times that [`Self::read`] gave these integers for.
    pub(crate) fn stamps(&self, times: Vec<i64>) -> Stamps {
        let real = |time| f64::from_bits(reorder(time).cast_unsigned());
        match self.form {
            Form::Real if self.column.data_type() == DataType::Float32 => {
                Stamps::Single(times.into_iter().map(|time| real(time) as f32).collect())
            }
            Form::Real => Stamps::Real(times.into_iter().map(real).collect()),
            _ => Stamps::Whole(times),
        }
    }
}

/// Turns a float's bits into an integer of the same order, and back.
fn reorder(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

fn tick_of(data_type: &DataType) -> Option<u64> {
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
fn of_numbers(column: &Column) -> Result<Form> {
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
fn infer(column: &Column, pattern: Option<&str>) -> Result<Form> {
    let mut spellings =
        pattern.map_or_else(Spelling::known, |given| vec![Spelling::Given(given.into())]);
    let (mut row, mut has_offset, mut doubt) = (0, None, None);
    for batch in column.source.scan(&[column.index])? {
        let texts = arrow_cast::cast(&batch?[0], &DataType::Utf8View)?;
        for text in texts.as_string_view() {
            let text = text.ok_or_else(|| missing(column, row))?.trim();
            if row == 0 && pattern.is_none() && Marks::default().parse(text, column, row).is_some()
            {
                return of_numbers(column);
            }
            let (likeliest, mut moments) = (spellings[0].clone(), Vec::new());
            spellings.retain(|spelling| {
                spelling.parse(text).map(|moment| moments.push(moment)).is_some()
            });
            let Some(first) = moments.first() else {
                let expected = (row > 0 || pattern.is_some()).then_some(&likeliest);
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

fn missing(column: &Column, row: usize) -> Error {
    column.fault(row, format!("the value is missing; {EVERY_ROW}"))
}

fn unreadable(column: &Column, row: usize, text: &str, expected: Option<&Spelling>) -> Error {
    let text = quoted(text);
    let problem = match expected {
        Some(spelling) => format!("{text} is not a time of the form {:?}", spelling.format()),
        None => format!(
            "{text} is not a number or a date-time in a known form; set {} to a pattern such \
             as \"%d/%m/%y %H:%M\"",
            column.source.spell("time_format")
        ),
    };
    column.fault(row, problem)
}
