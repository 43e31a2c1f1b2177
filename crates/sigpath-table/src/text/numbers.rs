//! The ways in which text spells a number.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::{Error, Result};

/// How tools write a missing value, in any letter case. `NaN` reads as itself.
const MISSING: [&str; 7] = ["", "NA", "N/A", "#N/A", "<NA>", "null", "None"];

/// Each may end a number, and multiplies it by this power of ten. A small `m` could be metres.
const SCALES: [(char, i32); 6] = [('%', -2), ('k', 3), ('K', 3), ('M', 6), ('B', 9), ('T', 12)];

/// Each may stand before or after a number.
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// Beside the mark that is not the decimal one, these may set thousands apart.
const SPACERS: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

/// The mark before a number's fraction. The other one may then set thousands apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decimal {
    /// As in `1,234.5`.
    #[serde(rename = ".")]
    Point,
    /// As in `1.234,5`.
    #[serde(rename = ",")]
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

/// The value of a word: NaN for one that means missing, and 1 or 0 for a truth value.
pub(super) fn of_word(text: &str) -> Option<f64> {
    let words = MISSING.iter().map(|&word| (word, f64::NAN)).chain([("true", 1.0), ("false", 0.0)]);
    words.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| value)
}

/// Whether text is a number under either decimal mark, or stands for one.
pub fn is_number(text: &str) -> bool {
    of_word(text).is_some() || Numeral::new(text).values() != [None; 2]
}

/// A cell, taken apart as far as that does not depend on the decimal mark.
pub(super) struct Numeral<'a> {
    pub digits: &'a str,
    pub currency: Option<char>,
    is_negative: bool,
    exponent: i32,
}

impl<'a> Numeral<'a> {
    /// Takes off a sign, a currency and a scale, as in `-$1.5K`, `1,5 €` and an accountant's `(1.5)`.
    pub(super) fn new(text: &'a str) -> Self {
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let currency = text.chars().find(|symbol| CURRENCIES.contains(symbol));
        let without_sign = |text: &'a str| match text.strip_prefix(['-', '−']) {
            Some(rest) => (rest, 1),
            None => (text.strip_prefix('+').unwrap_or(text), 0),
        };
        let (rest, before) = without_sign(bracketed.unwrap_or(text));
        let unpriced =
            currency.and_then(|sign| rest.strip_prefix(sign).or(rest.strip_suffix(sign)));
        let (rest, after) = unpriced.map_or((rest, 0), |rest| without_sign(rest.trim()));
        let scaled =
            SCALES.iter().find_map(|&(unit, power)| Some((rest.strip_suffix(unit)?, power)));
        let (digits, exponent) = scaled.unwrap_or((rest, 0));
        match u8::from(bracketed.is_some()) + before + after {
            minuses @ ..2 => {
                Self { digits: digits.trim_end(), currency, is_negative: minuses == 1, exponent }
            }
            _ => Self { digits: "", currency, is_negative: false, exponent },
        }
    }

    /// Its value with a decimal point, and with a decimal comma.
    pub(super) fn values(&self) -> [Option<f64>; 2] {
        [Decimal::Point, Decimal::Comma].map(|mark| self.value(mark))
    }

    pub(super) fn value(&self, mark: Decimal) -> Option<f64> {
        let (mark, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = self.digits.split_once(mark).unwrap_or((self.digits, ""));
        let groups: Vec<_> = whole.split(|sign| sign == other || SPACERS.contains(&sign)).collect();
        let is_well_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..]
                .iter()
                .all(|group| group.len() == 3 && group.bytes().all(|c| c.is_ascii_digit()));
        if whole.starts_with(['-', '+']) || !(groups.len() == 1 || is_well_grouped) {
            return None;
        }
        let sign = if self.is_negative { "-" } else { "" };
        let point = if whole.len() < self.digits.len() { "." } else { "" };
        // The scale goes in as an exponent, so that the value is rounded once.
        let scale = if self.exponent == 0 { String::new() } else { format!("e{}", self.exponent) };
        fast_float2::parse(
            [sign, &groups.concat(), point, &fraction.replace('−', "-"), &scale].concat(),
        )
        .ok()
    }
}
