//! The stretches of a path to take features of.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::{Result, Values, require};
use crate::input::{Duration, TimeUnit};

/// The most levels of dyadic windows.
const MAX_LEVELS: usize = 24;

/// Times that were summed or shifted carry more than their own rounding. This share of a window's
/// length allows for that, and is a few microseconds of a month.
const DRIFT: f64 = 1e-12;

/// The stretches of each path to take features of. A window's features equal those of its points
/// passed alone.
///
/// ```
/// use sigpath::{Paths, Transform, Window};
///
/// let series = Paths::even(&[1.0, 3.0, 2.0, 5.0], 4, 1)?;
/// let changes = Transform::signature(1).window(Window::Rolling { points: 3, step: 1 });
/// assert_eq!(changes.apply(&series)?.column(0).to_vec(), [1.0, 2.0]);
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
    /// For each point, the points up to it.
    Expanding,
    /// The whole path, its halves, its quarters and so on, for this many levels. Neighbours share
    /// a point.
    Dyadic(usize),
    /// Slices of points, each a start and an end as in Python: the end is left out, a negative
    /// number counts from the end of the path, and both are clipped to it.
    Intervals(Vec<(i64, i64)>),
}

impl Window {
    /// Fails if this cannot be a window of any path.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Rolling { points: 0, .. } => {
                require!(false, "a rolling window needs at least one point")
            }
            Self::Rolling { step: 0, .. } | Self::Recent { step: 0, .. } => {
                require!(false, "a window's step must be at least 1")
            }
            Self::Recent { duration, .. } => duration.check()?,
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
            Self::Rolling { .. } | Self::Expanding => {}
        }
        Ok(())
    }

    /// The number of windows of any path, unless that depends on its length.
    pub fn fixed_count(&self) -> Option<usize> {
        match self {
            Self::Dyadic(levels) => Some((1 << levels.min(&MAX_LEVELS)) - 1),
            Self::Intervals(intervals) => Some(intervals.len()),
            Self::Rolling { .. } | Self::Recent { .. } | Self::Expanding => None,
        }
    }

    /// The number of windows of a path of `len` points.
    pub fn count(&self, len: usize) -> usize {
        match *self {
            Self::Rolling { points, step } => {
                (len + 1).saturating_sub(points).div_ceil(step.max(1))
            }
            Self::Recent { step, .. } => len.div_ceil(step.max(1)),
            _ => self.fixed_count().unwrap_or(len),
        }
    }

    /// The points in each window, if it rolls by their number.
    pub(crate) fn rolling_points(&self) -> Option<usize> {
        if let Self::Rolling { points, .. } = *self { Some(points) } else { None }
    }

    /// The last point of the rolling or expanding window at `index`.
    #[doc(hidden)]
    #[inline]
    pub fn last_of(&self, index: usize) -> usize {
        match *self {
            Self::Rolling { points, step } => index * step + points - 1,
            Self::Recent { step, .. } => index * step,
            _ => index,
        }
    }

    /// The first point of the rolling or expanding window that ends at `last`, which is not before
    /// `from`.
    #[inline]
    pub(crate) fn start_of(
        &self,
        last: usize,
        times: Option<Values>,
        unit: TimeUnit,
        from: usize,
    ) -> usize {
        match *self {
            Self::Rolling { points, .. } => (last + 1).saturating_sub(points),
            Self::Recent { duration, .. } => first_recent(times, from, last, duration, unit),
            _ => 0,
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

    /// Fails if some window of a path of `len` points, with times in `unit`, cannot be cut.
    pub(crate) fn check_fit(&self, path: usize, len: usize, unit: TimeUnit) -> Result<()> {
        if let Some((start, end)) = self.empty_interval(len) {
            require!(
                false,
                "the interval ({start}, {end}) has no points in path {path}, which has {len}"
            );
        }
        match self {
            Self::Recent { duration, .. } => duration.in_unit(unit).map(drop),
            _ => Ok(()),
        }
    }

    /// The first of the intervals, if these are any, that misses a path of `len` points.
    #[doc(hidden)]
    pub fn empty_interval(&self, len: usize) -> Option<(i64, i64)> {
        let Self::Intervals(intervals) = self else { return None };
        intervals.iter().copied().find(|&(start, end)| slice(start, end, len).is_empty())
    }

    /// The points of the window at `index`, in a series of `len` points that it fits. `from` is at
    /// or before its start.
    #[inline]
    pub(crate) fn cut(
        &self,
        index: usize,
        len: usize,
        times: Option<Values>,
        unit: TimeUnit,
        from: usize,
    ) -> Range<usize> {
        match *self {
            Self::Rolling { .. } | Self::Recent { .. } | Self::Expanding => {
                let last = self.last_of(index);
                self.start_of(last, times, unit, from)..last + 1
            }
            Self::Dyadic(_) => {
                let (level, place) = dyadic(index);
                let boundary =
                    |place: usize| ((place as u128 * (len - 1) as u128) >> level) as usize;
                boundary(place)..boundary(place + 1) + 1
            }
            Self::Intervals(ref intervals) => slice(intervals[index].0, intervals[index].1, len),
        }
    }
}

/// The level of a dyadic window, and its place within the level.
fn dyadic(index: usize) -> (u32, usize) {
    let level = (index + 1).ilog2();
    (level, index + 1 - (1 << level))
}

fn slice(start: i64, end: i64, len: usize) -> Range<usize> {
    let clip = |at: i64| (if at < 0 { at + len as i64 } else { at }).clamp(0, len as i64) as usize;
    clip(start)..clip(end)
}

/// The first point from `from` on that is less than `duration` before the point `last`.
pub(crate) fn first_recent(
    times: Option<Values>,
    from: usize,
    last: usize,
    duration: Duration,
    unit: TimeUnit,
) -> usize {
    let (length, ticks) =
        duration.in_unit(unit).expect("the duration was checked against the times");
    let is_recent = |&point: &usize| match times {
        None => ((last - point) as u128) < ticks,
        Some(Values::I64(times)) => u128::from(times[last].abs_diff(times[point])) < ticks,
        Some(Values::U64(times)) => u128::from(times[last] - times[point]) < ticks,
        Some(times) => {
            let (then, now) = (times.get(point), times.get(last));
            // Whole numbers were not rounded, and a stream holds them as integers.
            if then.fract() == 0.0 && now.fract() == 0.0 && ticks < u128::MAX {
                return ((now - then) as u128) < ticks;
            }
            let half_ulp = |time: f64| match times {
                Values::F32(_) => {
                    f64::from((time.abs() as f32).next_up() - time.abs() as f32) / 2.0
                }
                _ => (time.abs().next_up() - time.abs()) / 2.0,
            };
            let rounding = (half_ulp(then) + half_ulp(now)).max(DRIFT * length);
            then == now || now - then <= length - rounding
        }
    };
    (from..last).find(is_recent).unwrap_or(last)
}
