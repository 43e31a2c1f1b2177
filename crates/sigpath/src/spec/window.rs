//! The stretches of a path to take features of.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Result, require};
use crate::input::{Duration, TimeUnit};

/// The most levels of dyadic windows.
const MAX_LEVELS: usize = 24;

/// The stretches of each path to take features of. Unless it fades, a window's features equal those
/// of its points passed alone.
///
/// ```
/// use sigpath::{Length, Paths, Transform, Window};
///
/// let series = Paths::even(&[1.0, 3.0, 2.0, 5.0], 4, 1)?;
/// let changes = Transform::signature(1).window(Window::Rolling { points: 3, step: 1 });
/// assert_eq!(changes.apply(&series)?.column(0).to_vec(), [1.0, 2.0]);
///
/// let halving = Transform::signature(1).window(Window::Fading(Length::Points(1)));
/// assert_eq!(halving.apply(&series)?.column(0).to_vec(), [0.0, 2.0, 0.0, 3.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Window {
    /// Each run of consecutive points. A shorter path has none.
    Rolling {
        /// The points in a window.
        points: usize,
        /// The points from one window's end to the next.
        step: usize,
    },
    /// For a point at time `t`, the points up to it with a time in `(t − duration, t]`. A time
    /// within rounding of that edge is on it.
    Recent {
        /// How far back a window reaches.
        duration: Duration,
        /// The points from one window's end to the next.
        step: usize,
    },
    /// A rolling or recent window from the first point on, whose row is NaN until it is full.
    Full(Box<Self>),
    /// For each point, the points up to it.
    Expanding,
    /// For each point, the steps up to it, each scaled by `2^(−age / half-life)`. A step's age runs
    /// from the observation that it leads to. Time with no unit counts in half-lives.
    Fading(Length),
    /// Consecutive pieces of this many steps, which share their end points. With a length of time,
    /// periods are counted from the first point, and each that some step ends in gives a piece.
    Chunks(Length),
    /// The whole path, its halves, its quarters and so on, for this many levels. Neighbours share
    /// a point.
    Dyadic(usize),
    /// Slices of points, each a start and an end as in Python: the end is left out, a negative
    /// number counts from the end of the path, and both are clipped to it.
    Intervals(Vec<(i64, i64)>),
    /// The columns of some rolling, expanding or fading windows side by side, at the points where
    /// they all have a row.
    Several(Vec<Self>),
}

/// A length along a series.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    /// In steps from one point to the next, whatever their times.
    Points(usize),
    /// In time.
    Time(Duration),
}

impl Length {
    /// In the unit of some times, or in points if it is a number of those.
    pub(crate) fn in_unit(self, unit: TimeUnit) -> Result<f64> {
        match self {
            Self::Points(points) => Ok(points as f64),
            Self::Time(duration) => Ok(duration.in_unit(unit)?.0),
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Points(points) => write!(f, "{points}"),
            // With a decimal point, to tell it from a number of points.
            Self::Time(Duration::Number(number)) => write!(f, "{number:?}"),
            Self::Time(duration) => write!(f, "{duration}"),
        }
    }
}

impl Window {
    /// Fails if this cannot be a window of any path.
    pub fn check(&self) -> Result<()> {
        self.duration().map_or(Ok(()), Duration::check)?;
        match self {
            Self::Rolling { points: 0, .. } => {
                require!(false, "a rolling window needs at least one point")
            }
            Self::Rolling { step: 0, .. } | Self::Recent { step: 0, .. } => {
                require!(false, "a window's step must be at least 1")
            }
            Self::Fading(Length::Points(0)) | Self::Chunks(Length::Points(0)) => {
                require!(false, "a half-life or a chunk needs at least one step")
            }
            Self::Full(window) => {
                let rolls = matches!(**window, Self::Rolling { .. } | Self::Recent { .. });
                require!(rolls, "only a rolling window can wait until it is full");
                window.check()?;
            }
            Self::Dyadic(levels) => require!(
                (1..=MAX_LEVELS).contains(levels),
                "dyadic windows have 1 to {MAX_LEVELS} levels, not {levels}"
            ),
            Self::Intervals(intervals) => {
                require!(!intervals.is_empty(), "the list of intervals is empty");
                for &(start, end) in intervals {
                    require!(
                        end != 0 && (start < end || (start < 0) != (end < 0)),
                        "the interval ({start}, {end}) has no points"
                    );
                }
            }
            Self::Several(windows) => {
                require!(!windows.is_empty(), "the list of windows is empty");
                for (index, window) in windows.iter().enumerate() {
                    window.check()?;
                    require!(
                        window.ends().is_some() && !matches!(window, Self::Several(_)),
                        "a list takes only rolling, expanding and fading windows, whose rows end at points"
                    );
                    let label = window.label();
                    let is_new = windows[..index].iter().all(|earlier| earlier.label() != label);
                    require!(is_new, "the window {label} is in the list twice");
                }
                require!(
                    self.ends().is_some(),
                    "with these steps, the windows never end at the same point"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// The number of windows of any path, unless that depends on its points.
    pub fn fixed_count(&self) -> Option<usize> {
        match self {
            Self::Dyadic(levels) => Some((1 << levels.min(&MAX_LEVELS)) - 1),
            Self::Intervals(intervals) => Some(intervals.len()),
            _ => None,
        }
    }

    /// The number of rows for a path of `len` points. For chunks of time it is the most that there
    /// can be, and [`Transform::row_counts`](crate::Transform::row_counts) tells how many there are.
    pub fn count(&self, len: usize) -> usize {
        let chunks = |steps: usize| len.saturating_sub(1).div_ceil(steps.max(1)).max(len.min(1));
        match *self {
            Self::Chunks(Length::Points(steps)) => chunks(steps),
            Self::Chunks(Length::Time(_)) => chunks(1),
            _ => self.ends().map_or(self.fixed_count().unwrap_or(0), |ends| ends.count(len)),
        }
    }

    /// The windows of a list, or else just this one.
    pub fn members(&self) -> &[Self] {
        if let Self::Several(windows) = self { windows } else { std::slice::from_ref(self) }
    }

    /// The same window, whether or not it waits until it is full.
    #[doc(hidden)]
    #[inline]
    pub fn eager(&self) -> &Self {
        if let Self::Full(window) = self { window } else { self }
    }

    /// Its length, if that is one of time.
    #[doc(hidden)]
    pub fn duration(&self) -> Option<Duration> {
        match *self.eager() {
            Self::Recent { duration, .. }
            | Self::Fading(Length::Time(duration))
            | Self::Chunks(Length::Time(duration)) => Some(duration),
            _ => None,
        }
    }

    /// The points in each window, if it rolls by their number.
    pub(crate) fn rolling_points(&self) -> Option<usize> {
        if let Self::Rolling { points, .. } = *self.eager() { Some(points) } else { None }
    }

    /// What tells its columns from those of the others in a list.
    pub(crate) fn label(&self) -> String {
        match *self.eager() {
            Self::Rolling { points, .. } => format!("r{points}"),
            Self::Recent { duration, .. } => format!("r{}", Length::Time(duration)),
            Self::Fading(half_life) => format!("f{half_life}"),
            _ => "e".into(),
        }
    }

    /// The prefix of each window's feature names, where their number is fixed.
    pub(crate) fn labels(&self) -> Option<Vec<String>> {
        let label = |index: usize| match self {
            Self::Dyadic(_) => format!("w{}.{}_", dyadic(index).0, dyadic(index).1),
            _ => format!("w{index}_"),
        };
        Some((0..self.fixed_count()?).map(label).collect())
    }
}

/// The level of a dyadic window, and its place within the level.
pub(super) fn dyadic(index: usize) -> (u32, usize) {
    let level = (index + 1).ilog2();
    (level, index + 1 - (1 << level))
}
