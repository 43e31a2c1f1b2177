//! The steps that turn data into a path.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, choose, require};
use crate::input::Duration;

/// One step in turning data into a path. A list of them applies left to right, to each window on
/// its own.
///
/// An empty list of channels means all the data channels. The added ones (`t`, `n` and `visible`)
/// are never summed, logged, lagged or reset.
///
/// ```
/// use sigpath::{Augmentation, Channel};
///
/// let close = vec![Channel::Name("Close".into())];
/// assert_eq!("lead_lag(Close)".parse(), Ok(Augmentation::LeadLag(close)));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Augmentation {
    /// A first channel `t`: each point's time, from 0 to 1 across the window, or with a unit, the
    /// time since the window's first point.
    Time(Option<Duration>),
    /// A first channel `n`: 0, 1, 2, … over the points.
    Count,
    /// A point in front, so that the signature sees where the path starts. It is the origin, unless
    /// a value is given for each of the channels.
    Basepoint(Vec<Channel>, Option<Vec<f64>>),
    /// A first channel `visible` that is 1 along the path. It then drops to 0, and the channels
    /// return to the origin.
    InvisibilityReset(Vec<Channel>),
    /// Zero, and then the running totals.
    Cumsum(Vec<Channel>),
    /// Lagged copies of the channels, placed last. They catch up after everything else has moved.
    LeadLag(Vec<Channel>),
    /// The channels move first, and then the others. With none listed, `t` and `n` move first.
    Rectilinear(Vec<Channel>),
    /// The natural logarithm.
    Log(Vec<Channel>),
    /// For each of the channels, a last one such as `HR.seen`, which counts its values that were not
    /// missing. Only a table's recipe takes it.
    Observed(Vec<Channel>),
}

/// A channel of the input, whatever was added in front of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Channel {
    /// By its position in the input, from 0.
    Position(usize),
    /// By its name. That of a channel made by an earlier step, such as `x.lag`, works too, and a
    /// number that names no channel is a position.
    Name(String),
}

impl Augmentation {
    /// The step with this name, on these channels.
    pub fn new(name: &str, channels: Vec<Channel>) -> Result<Self> {
        let makers: [(_, fn(_) -> _); 9] = [
            ("time", |_| Self::Time(None)),
            ("count", |_| Self::Count),
            ("basepoint", |channels| Self::Basepoint(channels, None)),
            ("invisibility_reset", Self::InvisibilityReset),
            ("cumsum", Self::Cumsum),
            ("lead_lag", Self::LeadLag),
            ("rectilinear", Self::Rectilinear),
            ("log", Self::Log),
            ("observed", Self::Observed),
        ];
        let count = channels.len();
        let step = choose("an augmentation", name, &makers)?(channels);
        require!(step.channels().len() == count, "{name} adds a channel, and takes none");
        Ok(step)
    }

    /// Fails if this cannot be a step for any path.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Time(Some(unit)) => unit.check()?,
            Self::Basepoint(_, Some(point)) => require!(
                point.iter().all(|value| value.is_finite()),
                "the basepoint {point:?} must be finite"
            ),
            _ => {}
        }
        Ok(())
    }

    /// The name of the channel that it puts first, if any.
    pub(crate) fn added_channel(&self) -> Option<&'static str> {
        match self {
            Self::Time(_) => Some("t"),
            Self::Count => Some("n"),
            Self::InvisibilityReset(_) => Some("visible"),
            _ => None,
        }
    }

    /// Whether it adds no points.
    #[doc(hidden)]
    pub fn keeps_points(&self) -> bool {
        matches!(self, Self::Time(_) | Self::Count | Self::Log(_))
    }

    pub(crate) fn channels(&self) -> &[Channel] {
        match self {
            Self::Time(_) | Self::Count => &[],
            Self::Basepoint(channels, _)
            | Self::InvisibilityReset(channels)
            | Self::Cumsum(channels)
            | Self::LeadLag(channels)
            | Self::Rectilinear(channels)
            | Self::Log(channels)
            | Self::Observed(channels) => channels,
        }
    }
}

/// The number of points that some steps make of this many.
pub(crate) fn points_after<'a>(
    steps: impl IntoIterator<Item = &'a Augmentation>,
    points: usize,
) -> usize {
    use Augmentation::*;
    steps.into_iter().fold(points, |points, step| match step {
        _ if points == 0 => 0,
        Time(_) | Count | Log(_) => points,
        Basepoint(..) | Cumsum(_) | Observed(_) => points + 1,
        InvisibilityReset(_) => points + 2,
        LeadLag(_) | Rectilinear(_) => 2 * points - 1,
    })
}

impl FromStr for Augmentation {
    type Err = Error;

    /// Reads a bare name, or one with channels: `time`, `lead_lag(Close)`, `cumsum(1,2)`.
    fn from_str(text: &str) -> Result<Self> {
        let Some((name, list)) = text.trim().split_once('(') else {
            return Self::new(text.trim(), Vec::new());
        };
        let list = list.strip_suffix(')').filter(|list| !list.trim().is_empty());
        let list = list.ok_or_else(|| {
            Error::Invalid(format!(
                "{text:?} should be a name, or a name with channels such as \"lead_lag(0,2)\""
            ))
        })?;
        Self::new(
            name.trim(),
            list.split(',').map(|channel| Channel::Name(channel.trim().into())).collect(),
        )
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Position(position) => write!(f, "{position}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}
