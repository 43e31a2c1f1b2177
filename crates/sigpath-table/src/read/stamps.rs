//! Times as the transforms take them, and how those of two tables compare.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sigpath::{Events, TimeUnit, Times};

use crate::Result;

pub(crate) enum Stamps {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    /// Kept apart, since the edge of a window allows for their rounding.
    Single(Vec<f32>),
}

/// One of some [`Stamps`].
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Stamp {
    Whole(i64),
    Real(f64),
}

impl Stamp {
    pub(crate) fn is_before(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole(this), Self::Whole(other)) => this < other,
            _ => self.rounded() < other.rounded(),
        }
    }

    /// The nearest float, and what rounding took.
    fn rounded(self) -> (f64, i128) {
        match self {
            Self::Whole(whole) => (whole as f64, i128::from(whole) - whole as f64 as i128),
            Self::Real(real) => (real, 0),
        }
    }
}

/// What a column's times are.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TimeKind {
    pub unit: TimeUnit,
    pub is_float32: bool,
    /// Whether date-times have a zone. Counts from 1970 go with either kind.
    pub is_zoned: Option<bool>,
}

impl TimeKind {
    /// Whether times of the two kinds can be put in one order.
    pub(crate) fn goes_with(self, other: Self) -> bool {
        (self.unit == TimeUnit::Number) == (other.unit == TimeUnit::Number)
            && self.is_zoned.zip(other.is_zoned).is_none_or(|(this, other)| this == other)
    }

    pub(crate) fn describe(self) -> String {
        match (self.unit, self.is_zoned) {
            (TimeUnit::Number, _) => "plain numbers".into(),
            (TimeUnit::Nanoseconds(1), Some(true)) => "date-times with a time zone".into(),
            (TimeUnit::Nanoseconds(1), Some(false)) => "date-times with no time zone".into(),
            (TimeUnit::Nanoseconds(tick), _) => format!("date-times in ticks of {tick} ns"),
        }
    }
}

impl Stamps {
    pub(crate) fn get(&self, at: usize) -> Stamp {
        match self {
            Self::Whole(times) => Stamp::Whole(times[at]),
            Self::Real(times) => Stamp::Real(times[at]),
            Self::Single(times) => Stamp::Real(times[at].into()),
        }
    }

    /// A row of times for each of some spans.
    pub(crate) fn times(
        &self,
        spans: impl Iterator<Item = Range<usize>>,
        unit: TimeUnit,
    ) -> Result<Times<'_>> {
        Ok(match self {
            Self::Whole(times) => Times::new(spans.map(|span| &times[span]), unit),
            Self::Real(times) => Times::new(spans.map(|span| &times[span]), unit),
            Self::Single(times) => Times::new(spans.map(|span| &times[span]), unit),
        }?)
    }

    /// Gives some events these times.
    pub(crate) fn of_events<'a>(
        &'a self,
        events: Events<'a>,
        unit: TimeUnit,
    ) -> Result<Events<'a>> {
        Ok(match self {
            Self::Whole(times) => events.times(times, unit),
            Self::Real(times) => events.times(times, unit),
            Self::Single(times) => events.times(times, unit),
        }?)
    }

    /// These times, which count in `unit`, as a column of another kind would hold them. It gives the
    /// place of one that such a column cannot hold.
    pub(crate) fn converted(self, unit: TimeUnit, kind: TimeKind) -> Result<Self, usize> {
        let tick = |unit| if let TimeUnit::Nanoseconds(tick) = unit { i128::from(tick) } else { 1 };
        let (from, to) = (tick(unit), tick(kind.unit));
        let real = |time: f64| time * from as f64 / to as f64;
        let converted = match self {
            same if from == to => same,
            Self::Whole(times) if times.iter().all(|&time| i128::from(time) * from % to == 0) => {
                let whole =
                    |(at, &time)| i64::try_from(i128::from(time) * from / to).map_err(|_| at);
                Self::Whole(times.iter().enumerate().map(whole).collect::<Result<_, _>>()?)
            }
            Self::Whole(times) => {
                // Rounding must not carry a time on to the next tick.
                let fraction = |&time: &i64| {
                    let (ticks, rest) = (
                        (i128::from(time) * from).div_euclid(to),
                        (i128::from(time) * from).rem_euclid(to),
                    );
                    (ticks as f64 + rest as f64 / to as f64).min(((ticks + 1) as f64).next_down())
                };
                Self::Real(times.iter().map(fraction).collect())
            }
            Self::Real(times) => Self::Real(times.into_iter().map(real).collect()),
            Self::Single(times) => Self::Real(times.into_iter().map(f64::from).map(real).collect()),
        };
        Ok(match converted {
            Self::Real(times) if kind.is_float32 => {
                Self::Single(times.into_iter().map(last_float32_by).collect())
            }
            other => other,
        })
    }
}

/// The last float32 that is not after a time. Each stands for the decimal that it is written as, so
/// a row at 0.1 is not after a cut-off at 0.1, though its float32 is a little more.
fn last_float32_by(time: f64) -> f32 {
    let nearest = time as f32;
    let is_later = f64::from(nearest) > time
        && nearest.to_string().parse().is_ok_and(|written: f64| written > time);
    if is_later { nearest.next_down() } else { nearest }
}
