//! How much less a match of a word counts when its events are far apart.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, require};
use crate::input::{Duration, TimeUnit};

/// Weighs each match of a word by `2^(−idle / gap)`.
///
/// ```
/// use sigpath::{Duration, Gap};
///
/// assert_eq!("4".parse(), Ok(Gap::Events(4.0)));
/// assert_eq!("1s".parse(), Ok(Gap::Time(Duration::Nanoseconds(1_000_000_000))));
/// assert_eq!("2.5t".parse(), Ok(Gap::Time(Duration::Number(2.5))));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Idle is the number of other events between the match's first and its last.
    Events(f64),
    /// Idle is the time from its first to its last.
    Time(Duration),
}

/// Which gap each word has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GapRule {
    /// Every match counts in full.
    #[default]
    None,
    /// The same for all.
    Fixed(Gap),
    /// A [search](crate::PatternSearch) is to pick one of a few gaps, or none, for each word.
    Auto,
    /// One for each chosen word, which its name then shows, as in `S(a>b)~4`.
    Each(Arc<[Option<Gap>]>),
}

impl Gap {
    fn check(self) -> Result<()> {
        match self {
            Self::Events(events) => {
                require!(
                    events > 0.0 && events.is_finite(),
                    "a gap must be positive and finite, not {events}"
                );
                Ok(())
            }
            Self::Time(duration) => duration.check(),
        }
    }

    /// In events, or in the unit of some times.
    pub(crate) fn length(self, unit: TimeUnit) -> Result<f64> {
        match self {
            Self::Events(events) => Ok(events),
            Self::Time(duration) => Ok(duration.in_unit(unit)?.0),
        }
    }

    /// A feature's name less any gap that it ends in, and that gap.
    pub(crate) fn split_name(name: &str) -> (&str, Option<Self>) {
        let parts = name.rsplit_once('~').filter(|(word, _)| word.ends_with(')'));
        parts.and_then(|(word, gap)| Some((word, Some(gap.parse().ok()?)))).unwrap_or((name, None))
    }
}

impl GapRule {
    /// Whether it weighs nothing.
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// The gap of the word in a column.
    pub fn of(&self, column: usize) -> Option<Gap> {
        match self {
            Self::None | Self::Auto => None,
            Self::Fixed(gap) => Some(*gap),
            Self::Each(gaps) => gaps.get(column).copied().flatten(),
        }
    }

    /// The gaps that it holds.
    #[doc(hidden)]
    pub fn iter(&self) -> impl Iterator<Item = Gap> {
        let count = if let Self::Each(gaps) = self { gaps.len() } else { 1 };
        (0..count).filter_map(|column| self.of(column))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.iter().try_for_each(Gap::check)
    }
}

impl FromStr for Gap {
    type Err = Error;

    /// Reads a number of events, a length of time such as `10m`, or one of numeric times as `2.5t`.
    fn from_str(text: &str) -> Result<Self> {
        let numeric_time = || text.strip_suffix('t')?.parse().ok().map(Duration::Number);
        let time = || numeric_time().or_else(|| text.parse().ok()).map(Self::Time);
        let gap = text.parse().ok().map(Self::Events).or_else(time).ok_or_else(|| {
            Error::Invalid(format!(
                "{text:?} is not a gap; write a number of events, a length of time like \"10m\", \
                 or one of numeric times like \"2.5t\""
            ))
        })?;
        gap.check().map(|()| gap)
    }
}

impl FromStr for GapRule {
    type Err = Error;

    /// Reads `auto`, or a [`Gap`].
    fn from_str(text: &str) -> Result<Self> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Fixed) }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Events(events) => write!(f, "{events}"),
            Self::Time(Duration::Number(number)) => write!(f, "{number}t"),
            Self::Time(duration) => write!(f, "{duration}"),
        }
    }
}

impl From<Gap> for GapRule {
    fn from(gap: Gap) -> Self {
        Self::Fixed(gap)
    }
}
