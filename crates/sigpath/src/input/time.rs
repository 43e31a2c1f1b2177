//! When each point was observed, and lengths of time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Sample, Values, require, with_values};

/// The nanoseconds in the most days that text can spell, which is about 20,000 years.
const LONGEST: u128 = 7_304_484 * 86_400_000_000_000;

const SECOND: u128 = 1_000_000_000;
const UNITS: [(&str, u128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1000),
    ("ns", 1),
];

/// A length of time.
///
/// ```
/// assert_eq!("1h30m".parse(), Ok(sigpath::Duration::Nanoseconds(5_400_000_000_000)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duration {
    /// In the unit of numeric times, or in points where there are no times.
    Number(f64),
    /// For date-times.
    Nanoseconds(u128),
}

impl FromStr for Duration {
    type Err = Error;

    /// Reads the likes of `30d`, `2w`, `1h30m` and `500ms`. A day is 24 hours.
    fn from_str(text: &str) -> Result<Self> {
        // pandas writes 30D. Only M keeps its case, since there it means months and not minutes.
        let lowered: String =
            text.chars().map(|c| if c == 'M' { c } else { c.to_ascii_lowercase() }).collect();
        let span = lowered.trim().parse::<jiff::Span>();
        let duration =
            span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
        let nanoseconds =
            duration.ok().and_then(|duration| u128::try_from(duration.as_nanos()).ok());
        nanoseconds.filter(|&length| length <= LONGEST).map(Self::Nanoseconds).ok_or_else(|| {
            Error::Invalid(format!(
                "{text:?} is not a length of time; write one like \"30d\", \"1h30m\" or \
                 \"500ms\" (months and years vary, so use days)"
            ))
        })
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Nanoseconds(0) => write!(f, "0s"),
            &Self::Nanoseconds(mut rest) => UNITS.iter().try_for_each(|(unit, length)| {
                let count = rest / length;
                rest %= length;
                if count > 0 { write!(f, "{count}{unit}") } else { Ok(()) }
            }),
        }
    }
}

impl Duration {
    pub(crate) fn check(self) -> Result<()> {
        let length = match self {
            Self::Number(number) => number,
            Self::Nanoseconds(nanoseconds) => nanoseconds as f64,
        };
        require!(
            length > 0.0 && length.is_finite(),
            "a length of time must be positive and finite, not {self}"
        );
        Ok(())
    }

    /// This length in the unit of some times, and the same rounded up to a whole number.
    pub(crate) fn in_unit(self, unit: TimeUnit) -> Result<(f64, u128)> {
        match (self, unit) {
            (Self::Number(number), TimeUnit::Number) => {
                // A length such as 0.1 * 30 means 3, though it is a little more.
                let is_whole = (number - number.round()).abs() <= 2.0 * f64::EPSILON * number;
                Ok((number, if is_whole { number.round() } else { number.ceil() } as u128))
            }
            (Self::Nanoseconds(length), TimeUnit::Nanoseconds(tick)) => {
                Ok((length as f64 / tick as f64, length.div_ceil(tick.into())))
            }
            (Self::Number(_), _) => Err(Error::Invalid(format!(
                "the times are date-times, so the length {self} needs a unit, as in \"30d\""
            ))),
            (Self::Nanoseconds(_), _) => Err(Error::Invalid(format!(
                "the length {self} needs date-time times; for numeric times or none, give a number"
            ))),
        }
    }
}

/// What a difference of 1 between two times means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeUnit {
    /// The times are plain numbers.
    #[default]
    Number,
    /// The times are date-times, counted in ticks of this many nanoseconds.
    Nanoseconds(u64),
}

/// The time of each point of some paths. Without it, a point's time is its position.
///
/// ```
/// use sigpath::{TimeUnit, Times};
///
/// let seconds = TimeUnit::Nanoseconds(1_000_000_000);
/// assert!(Times::new([&[0_i64, 60, 90][..]], seconds).is_ok());
/// assert!(Times::new([&[2.5, 1.0][..]], TimeUnit::Number).is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Times<'a> {
    rows: Vec<Values<'a>>,
    pub(crate) unit: TimeUnit,
}

impl<'a> Times<'a> {
    /// One row of times for each path, or a single row that all paths share. They must be finite
    /// and never go backwards.
    pub fn new<E: Sample>(rows: impl IntoIterator<Item = &'a [E]>, unit: TimeUnit) -> Result<Self> {
        require!(unit != TimeUnit::Nanoseconds(0), "a tick must be at least a nanosecond");
        let rows: Vec<_> = rows.into_iter().map(E::erase).collect();
        for (path, &row) in rows.iter().enumerate() {
            with_values!(row, row => check_order(path, row))?;
        }
        Ok(Self { rows, unit })
    }

    /// Fails unless these can be the cut-offs of so many series, which have times in `unit` if any.
    pub(crate) fn check_as_cutoffs(&self, series: usize, unit: Option<TimeUnit>) -> Result<()> {
        require!(unit == Some(self.unit), "cut-offs need times in the same unit as theirs");
        require!(
            [1, series].contains(&self.len()),
            "there are {} rows of cut-offs for {series} series",
            self.len()
        );
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub(crate) fn of(&self, path: usize) -> Values<'a> {
        self.rows[if self.rows.len() == 1 { 0 } else { path }]
    }
}

fn check_order<E: Sample>(path: usize, times: &[E]) -> Result<()> {
    if let Some(point) = times.iter().position(|time| !time.to_f64().is_finite()) {
        return Err(Error::Invalid(format!(
            "the time of path {path}, point {point} is missing or infinite"
        )));
    }
    if let [first, .., last] = times {
        require!(
            last.since(*first).is_finite(),
            "the times of path {path} span more than float64 can hold; scale them down"
        );
    }
    match times.windows(2).position(|pair| pair[1].since(pair[0]) < 0.0) {
        Some(point) => Err(Error::Invalid(format!(
            "time goes backwards at path {path}, point {}; sort the points by time",
            point + 1
        ))),
        None => Ok(()),
    }
}
