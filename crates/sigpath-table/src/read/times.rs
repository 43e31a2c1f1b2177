//! Reads a time column as integers that sort as the times do.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_cast::CastOptions;
use arrow_schema::DataType;
use sigpath::{Missing, TimeUnit};

use super::epochs::{EPOCHS, has_other_unit};
use super::time_form::{DAY, EVERY_ROW, Form, infer, missing, of_numbers, tick_of, unreadable};
use super::{MissingCells, Numbers, Stamps, TimeKind, first_null, for_each_text};
use crate::Result;
use crate::columns::Column;
use crate::error::refuse;
use crate::text::{Marks, Spelling};

pub(crate) struct TimeReader<'a> {
    pub column: Column<'a>,
    pub unit: TimeUnit,
    form: Form,
    /// The times of day, if the column holds only dates.
    clock: Option<Box<Self>>,
}

impl<'a> TimeReader<'a> {
    /// For no column, for one, or for those of a date and a time of day. `format` is for
    /// `strftime`, or one of [`EPOCHS`]. A column of date-times ignores it.
    pub(crate) fn of(columns: &[Column<'a>], format: Option<&str>) -> Result<Option<Self>> {
        let [date, clock] = columns else {
            return columns.first().map(|column| Self::new(column.clone(), format)).transpose();
        };
        let (date_format, clock_spelling) = Spelling::split(format);
        let date = Self::new(date.clone(), date_format)?;
        if !matches!(date.form, Form::Ticks(_) | Form::Text { .. }) {
            return Err(date.column.wrong_type("dates"));
        }
        let form = match (clock.data_type(), tick_of(&clock.data_type())) {
            (DataType::Time32(_) | DataType::Time64(_) | DataType::Duration(_), Some(tick)) => {
                Form::Ticks(tick)
            }
            (_, Some(_)) => return Err(clock.wrong_type("times of day")),
            _ => infer(clock, vec![clock_spelling])?,
        };
        let clock = Self { column: clock.clone(), unit: date.unit, form, clock: None };
        Ok(Some(Self { clock: Some(Box::new(clock)), ..date }))
    }

    fn new(column: Column<'a>, format: Option<&str>) -> Result<Self> {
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
                let given = |pattern: &str| vec![Spelling::Given(pattern.into())];
                infer(&column, pattern.map_or_else(Spelling::known, given))?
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
        Ok(Self {
            column,
            unit: tick.map_or(TimeUnit::Number, TimeUnit::Nanoseconds),
            form,
            clock: None,
        })
    }

    pub(crate) fn kind(&self) -> TimeKind {
        let data_type = self.column.data_type();
        let is_zoned = match self.form {
            Form::Text { has_offset, .. } => Some(has_offset),
            Form::Ticks(_) => Some(matches!(data_type, DataType::Timestamp(_, Some(_)))),
            Form::Whole | Form::Real => None,
        };
        TimeKind { unit: self.unit, is_float32: data_type == DataType::Float32, is_zoned }
    }

    /// The columns that [`Self::read`] takes, in order.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column<'a>> {
        [&self.column].into_iter().chain(self.clock.as_ref().map(|clock| &clock.column))
    }

    /// The format of the dates, if they have day and month in an order that the cells had to show.
    pub(crate) fn day_order(&self) -> Option<&'static str> {
        if let Form::Text { spelling, .. } = &self.form { spelling.day_order() } else { None }
    }

    /// Fails at a count from 1970 that looks to be in another unit. The `times` are those read from
    /// `row` on, and `previous` is the one before them.
    pub(crate) fn check_unit(
        &self,
        times: &[i64],
        previous: Option<i64>,
        row: usize,
    ) -> Result<()> {
        let (Form::Whole | Form::Real, TimeUnit::Nanoseconds(tick)) = (&self.form, self.unit)
        else {
            return Ok(());
        };
        let count =
            |time: i64| if let Form::Real = self.form { as_real(time) } else { time as f64 };
        let mut previous = previous.map(count);
        for (row, count) in (row..).zip(times.iter().copied().map(count)) {
            if has_other_unit(count, previous.replace(count), tick) {
                let option = self.column.source.spell("time_format");
                let problem = format!(
                    "{count} is far from a likely date, or from the time above it, in the unit of \
                     {option}; check that unit, and that every row has it"
                );
                return Err(self.column.fault(row, problem));
            }
        }
        Ok(())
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
        if !matches!(self.form, Form::Text { .. } | Form::Ticks(_)) {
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
            Form::Ticks(tick) if self.clock.is_none() => self.unit = TimeUnit::Nanoseconds(tick),
            Form::Text { .. } | Form::Ticks(_) => self.unit = TimeUnit::Nanoseconds(1_000),
            _ => self.form = Form::Real,
        }
    }

    /// Appends the times in the next of `arrays`, or returns false if one needs [`Self::widen`].
    pub(crate) fn read<'b>(
        &self,
        arrays: &mut impl Iterator<Item = &'b ArrayRef>,
        row: usize,
        marks: &mut Marks,
        times: &mut Vec<i64>,
    ) -> Result<bool> {
        let mut next = || arrays.next().expect("a batch has each column that was asked for");
        let start = times.len();
        let fits = self.read_column(next(), row, self.unit, marks, times)?;
        let (Some(clock), TimeUnit::Nanoseconds(tick)) = (&self.clock, self.unit) else {
            return Ok(fits);
        };
        let mut of_day = Vec::new();
        if !(fits && clock.read_column(next(), row, self.unit, marks, &mut of_day)?) {
            return self.too_far(row);
        }
        // With a time zone, midnight falls at any hour of UTC.
        let is_zoned = self.kind().is_zoned == Some(true);
        for ((date, of_day), row) in times[start..].iter_mut().zip(of_day).zip(row..) {
            if !is_zoned && *date % (DAY / tick).cast_signed() != 0 {
                let problem =
                    format!("this date has a time of day, and so has {:?}", clock.column.name);
                return Err(self.column.fault(row, problem));
            }
            let Some(moment) = date.checked_add(of_day) else { return self.too_far(row) };
            *date = moment;
        }
        Ok(true)
    }

    /// What [`Self::read`] returns where a date and a time of day do not fit the unit.
    fn too_far(&self, row: usize) -> Result<bool> {
        match self.unit {
            TimeUnit::Nanoseconds(1) => Ok(false),
            _ => Err(self.column.fault(row, "a time from here on is too far from 1970")),
        }
    }

    fn read_column(
        &self,
        array: &ArrayRef,
        row: usize,
        unit: TimeUnit,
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
                let numbers = Numbers {
                    column: self.column.clone(),
                    missing: MissingCells::new(&[], Missing::Raise, || EVERY_ROW.into()),
                };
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
                let (factor, divisor) = match (&self.form, unit) {
                    (&Form::Ticks(from), TimeUnit::Nanoseconds(to)) => {
                        ((from / to).max(1).cast_signed(), (to / from).max(1).cast_signed())
                    }
                    _ => (1, 1),
                };
                let ticks = ticks.as_primitive::<Int64Type>();
                let coarser = (divisor > 1).then(|| ticks.unary(|time| time.div_euclid(divisor)));
                times.extend(coarser.as_ref().unwrap_or(ticks).values().iter().map(|time| {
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
                push(match unit {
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
        match self.form {
            Form::Real if self.column.data_type() == DataType::Float32 => {
                Stamps::Single(times.into_iter().map(|time| as_real(time) as f32).collect())
            }
            Form::Real => Stamps::Real(times.into_iter().map(as_real).collect()),
            _ => Stamps::Whole(times),
        }
    }
}

fn as_real(time: i64) -> f64 {
    f64::from_bits(reorder(time).cast_unsigned())
}

/// Turns a float's bits into an integer of the same order, and back.
fn reorder(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
