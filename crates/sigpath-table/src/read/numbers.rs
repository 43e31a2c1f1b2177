//! Reads numbers, from text with either decimal mark too.

use std::str::FromStr;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;
use arrow_schema::DataType;

use super::for_each_text;
use crate::columns::{Column, quoted};
use crate::error::refuse;
use crate::{Error, Result};

/// From here on, a float cannot hold every integer.
const LARGE: f64 = (1_u64 << 53) as f64;

/// How tools write a missing value, in any letter case. `NaN` reads as itself.
const MISSING: [&str; 7] = ["", "NA", "N/A", "#N/A", "<NA>", "null", "None"];

/// The mark before a number's fraction. The other one may then set thousands apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(mark: &str) -> Result<Self> {
        match mark {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => refuse!("the decimal mark is \".\" or \",\", not {mark:?}"),
        }
    }
}

impl Decimal {
    fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.replace('−', "-");
        let (whole, fraction) = text.split_once(mark).unwrap_or((&text, ""));
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let is_well_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..]
                .iter()
                .all(|group| group.len() == 3 && group.bytes().all(|c| c.is_ascii_digit()));
        let point = if whole.len() < text.len() { "." } else { "" };
        let plain = [&groups.concat(), point, fraction].concat();
        fast_float2::parse(plain).ok().filter(|_| groups.len() == 1 || is_well_grouped)
    }
}

/// The first cell of some kind, for an error.
struct Sighting {
    row: usize,
    column: usize,
    text: String,
}

/// The decimal mark if it is known, and otherwise what the cells so far say about it.
#[derive(Default)]
pub(crate) struct Marks {
    given: Option<Decimal>,
    /// By [`Decimal`]: a cell that only this mark can read, like `1.5`.
    certain: [Option<Sighting>; 2],
    /// By [`Decimal`]: a cell where this mark could as well set thousands apart, like `1.500`.
    doubtful: [Option<Sighting>; 2],
    /// By column: whether it has a cell like `900`, and one like `1.500`. No tool writes both for
    /// decimals, since it would pad either all of its numbers or none.
    padding: Vec<(bool, Option<Sighting>)>,
}

impl Marks {
    pub(crate) fn given(decimal: Option<Decimal>) -> Self {
        Self { given: decimal, ..Self::default() }
    }

    /// A cell's number, or NaN if it is missing. While the mark is unknown, this is a guess.
    #[inline]
    pub(super) fn parse(&mut self, text: &str, column: &Column, row: usize) -> Option<f64> {
        let point_is_settled =
            self.given.map_or(self.certain[0].is_some(), |mark| mark == Decimal::Point);
        match fast_float2::parse(text) {
            Ok(value) if point_is_settled => Some(value),
            Ok(value) if !text.contains('.') => {
                self.padding(column).0 |= f64::is_finite(value);
                Some(value)
            }
            _ => self.parse_unusual(text.trim(), column, row),
        }
    }

    fn padding(&mut self, column: &Column) -> &mut (bool, Option<Sighting>) {
        self.padding.resize_with(self.padding.len().max(column.index + 1), Default::default);
        &mut self.padding[column.index]
    }

    fn parse_unusual(&mut self, text: &str, column: &Column, row: usize) -> Option<f64> {
        if MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text)) {
            return Some(f64::NAN);
        }
        if let Some(mark) = self.given {
            return mark.parse(text);
        }
        let (by_point, by_comma) = (Decimal::Point.parse(text), Decimal::Comma.parse(text));
        let sighting = match (by_point, by_comma) {
            _ if !text.contains(['.', ',']) => return by_point,
            (None, None) => return None,
            (Some(_), Some(_)) if text.contains('.') && text.ends_with('0') => {
                &mut self.padding(column).1
            }
            (Some(_), Some(_)) => &mut self.doubtful[usize::from(text.contains(','))],
            _ => &mut self.certain[usize::from(by_comma.is_some())],
        };
        sighting.get_or_insert_with(|| Sighting { row, column: column.index, text: text.into() });
        by_point.or(by_comma)
    }

    /// The mark that all the cells agree on.
    pub(crate) fn settle(self, source: &dyn crate::Source) -> Result<Decimal> {
        let option = source.spell("decimal");
        let fault = |cell: &Sighting, problem: String| {
            let column =
                Column { source, index: cell.column, name: source.names()[cell.column].clone() };
            Err(column.fault(cell.row, format!("{:?} {problem}", cell.text)))
        };
        let padded = |needs_bare: bool| {
            self.padding
                .iter()
                .find_map(|(is_bare, cell)| cell.as_ref().filter(|_| *is_bare || !needs_bare))
        };
        let doubt = match &self.certain {
            [Some(_), _] => None,
            [None, Some(_)] => self.doubtful[0].as_ref().or(padded(false)),
            [None, None] => self.doubtful[1].as_ref().or(padded(true)),
        };
        match (self.given, &self.certain, doubt) {
            (Some(mark), ..) => Ok(mark),
            (_, [Some(point), Some(comma)], _) => {
                let place = source.locate(point.row);
                fault(
                    comma,
                    format!("has a decimal comma, but {:?} at {place} has a point", point.text),
                )
            }
            (.., Some(cell)) => fault(
                cell,
                format!("could have decimals or thousands; set {option} to \".\" or \",\""),
            ),
            (_, [None, Some(_)], _) => Ok(Decimal::Comma),
            _ => Ok(Decimal::Point),
        }
    }
}

/// What rounding took from large integers, each with its place in the array.
pub(super) type Remainders = Vec<(usize, i16)>;

/// A column of numbers.
pub(crate) struct Numbers<'a> {
    pub column: Column<'a>,
    /// What to do about a missing value, if one is an error.
    pub gap_advice: Option<String>,
}

impl Numbers<'_> {
    /// The values, with NaN for those that are missing.
    pub(crate) fn read(
        &self,
        array: &ArrayRef,
        row: usize,
        marks: &mut Marks,
    ) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let (values, remainders) = if self.column.is_text()
            || matches!(self.column.data_type(), DataType::Decimal128(_, 0))
        {
            self.parse(array, row, marks)?
        } else {
            self.convert(array)?
        };
        if !sigpath::is_finite(&values) {
            for (row, value) in (row..).zip(values.iter()) {
                if value.is_infinite() {
                    return Err(self.column.fault(row, "the value is infinite"));
                }
                if let Some(advice) = self.gap_advice.as_ref().filter(|_| value.is_nan()) {
                    return Err(self.column.fault(row, format!("the value is missing; {advice}")));
                }
            }
        }
        Ok((values, remainders))
    }

    fn parse(
        &self,
        array: &ArrayRef,
        row: usize,
        marks: &mut Marks,
    ) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let (mut values, mut remainders) = (vec![f64::NAN; array.len()], Vec::new());
        for_each_text(array, &mut None, |at, text| {
            let Some(text) = text else { return Ok(()) };
            let not_a_number =
                || self.column.fault(row + at, format!("{} is not a number", quoted(text)));
            values[at] = marks.parse(text, &self.column, row + at).ok_or_else(not_a_number)?;
            if values[at].abs() >= LARGE {
                remainders.extend(text.trim().parse().ok().and_then(|whole| remainder(at, whole)));
            }
            Ok(())
        })?;
        Ok((values.into(), remainders))
    }

    fn convert(&self, array: &ArrayRef) -> Result<(ScalarBuffer<f64>, Remainders)> {
        let data_type = self.column.data_type();
        if !(data_type.is_numeric() || matches!(data_type, DataType::Boolean | DataType::Null)) {
            return Err(self.column.wrong_type("numbers"));
        }
        // Out of any dictionary or runs, so that large integers can be read exactly.
        let array = &arrow_cast::cast(array, &data_type)?;
        let floats = arrow_cast::cast(array, &DataType::Float64)?;
        let floats = floats.as_primitive::<Float64Type>();
        let values = match floats.null_count() {
            0 => floats.values().clone(),
            _ => floats.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
        };
        let whole = |at: usize| match array.data_type() {
            DataType::Int64 => Some(array.as_primitive::<Int64Type>().value(at).into()),
            DataType::UInt64 => Some(array.as_primitive::<UInt64Type>().value(at).into()),
            _ => None,
        };
        let candidates = if data_type.is_integer() { values.len() } else { 0 };
        let large = (0..candidates).filter(|&at| values[at].abs() >= LARGE);
        let remainders = large.filter_map(|at| remainder(at, whole(at)?)).collect();
        Ok((values, remainders))
    }
}

fn remainder(at: usize, whole: i128) -> Option<(usize, i16)> {
    let lost = i16::try_from(whole - whole as f64 as i128).ok()?;
    (lost != 0).then_some((at, lost))
}
