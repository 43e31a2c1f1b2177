//! Settles a table's decimal mark from its cells.

use super::numbers::{Decimal, Numeral, of_word};
use crate::columns::Column;
use crate::{Result, Source};

/// The first cell of some kind, for an error.
struct Sighting {
    row: usize,
    column: usize,
    text: String,
}

/// What the cells of one column have shown.
#[derive(Default)]
struct Habits {
    /// Whether it has a cell like `900`, and one like `1.500`. No tool writes both for decimals,
    /// since it would pad either all of its numbers or none.
    has_bare: bool,
    padded: Option<Sighting>,
    currency: Option<char>,
}

/// The decimal mark if it is known, and otherwise what the cells so far say about it.
#[derive(Default)]
pub(crate) struct Marks {
    given: Option<Decimal>,
    /// By [`Decimal`]: a cell that only this mark can read, like `1.5`.
    certain: [Option<Sighting>; 2],
    /// By [`Decimal`]: a cell where this mark could as well set thousands apart, like `1.500`.
    doubtful: [Option<Sighting>; 2],
    columns: Vec<Habits>,
    /// A cell in another currency than the cells above it.
    foreign: Option<Sighting>,
}

impl Marks {
    pub(crate) fn given(decimal: Option<Decimal>) -> Self {
        Self { given: decimal, ..Self::default() }
    }

    /// A cell's number, or NaN if it is missing. While the mark is unknown, this is a guess.
    #[inline]
    pub(crate) fn parse(&mut self, text: &str, column: usize, row: usize) -> Option<f64> {
        let point_is_settled =
            self.given.map_or(self.certain[0].is_some(), |mark| mark == Decimal::Point);
        match fast_float2::parse(text) {
            Ok(value) if point_is_settled => Some(value),
            Ok(value) if !text.contains('.') => {
                self.habits(column).has_bare |= f64::is_finite(value);
                Some(value)
            }
            _ => self.parse_unusual(text.trim(), column, row),
        }
    }

    fn habits(&mut self, column: usize) -> &mut Habits {
        self.columns.resize_with(self.columns.len().max(column + 1), Default::default);
        &mut self.columns[column]
    }

    fn parse_unusual(&mut self, text: &str, column: usize, row: usize) -> Option<f64> {
        if let Some(value) = of_word(text) {
            return Some(value);
        }
        let (numeral, sighting) =
            (Numeral::new(text), || Sighting { row, column, text: text.into() });
        if let Some(currency) = numeral.currency
            && *self.habits(column).currency.get_or_insert(currency) != currency
        {
            self.foreign.get_or_insert_with(sighting);
        }
        if let Some(mark) = self.given {
            return numeral.value(mark);
        }
        let ([by_point, by_comma], digits) = (numeral.values(), numeral.digits);
        let kind = match (by_point, by_comma) {
            _ if !digits.contains(['.', ',']) => {
                self.habits(column).has_bare |= by_point.is_some_and(f64::is_finite);
                return by_point;
            }
            (None, None) => return None,
            (Some(_), Some(_)) if digits.contains('.') && digits.ends_with('0') => {
                &mut self.habits(column).padded
            }
            (Some(_), Some(_)) => &mut self.doubtful[usize::from(digits.contains(','))],
            _ => &mut self.certain[usize::from(by_comma.is_some())],
        };
        kind.get_or_insert_with(sighting);
        by_point.or(by_comma)
    }

    /// The mark that is given or that some cell proves, unless the cells leave a doubt.
    pub(crate) fn settle(self, source: &dyn Source) -> Result<Option<Decimal>> {
        let fault = |cell: &Sighting, problem: String| {
            let column = Column::at(source, cell.column);
            Err(column.fault(cell.row, format!("{:?} {problem}", cell.text)))
        };
        if let Some(cell) = &self.foreign {
            return fault(cell, "is in another currency than the cells above it".into());
        }
        let padded = |needs_bare: bool| {
            let habits = self.columns.iter().filter(move |habits| habits.has_bare || !needs_bare);
            habits.into_iter().find_map(|habits| habits.padded.as_ref())
        };
        // Cells like 12.500 are taken for decimals, unless something speaks for a decimal comma.
        let by_point = self.doubtful[0].as_ref().or(padded(false));
        let (mark, doubt) = match &self.certain {
            _ if self.given.is_some() => (self.given, None),
            [Some(point), Some(comma)] => {
                let (text, place) = (&point.text, source.locate(point.row));
                return fault(
                    comma,
                    format!("has a decimal comma, but {text:?} at {place} has a point"),
                );
            }
            [Some(_), None] => (Some(Decimal::Point), None),
            [None, Some(_)] => (Some(Decimal::Comma), by_point),
            [None, None] => {
                let doubt = self.doubtful[1].as_ref().or(padded(true));
                let has_euros = self.columns.iter().any(|habits| habits.currency == Some('€'));
                (None, doubt.or_else(|| by_point.filter(|_| has_euros || suggests_comma(source))))
            }
        };
        let Some(cell) = doubt else { return Ok(mark) };
        let option = source.spell("decimal");
        fault(cell, format!("could have decimals or thousands; set {option} to \".\" or \",\""))
    }
}

/// Whether the rest of a table looks written where the comma is the decimal mark.
fn suggests_comma(source: &dyn Source) -> bool {
    let mut marks = Marks::default();
    source.sample().iter().for_each(|text| _ = marks.parse(text, 0, 0));
    marks.certain[1].is_some() || (source.has_semicolons() && marks.certain[0].is_none())
}
