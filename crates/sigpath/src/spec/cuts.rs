//! Which points each window has.

use std::ops::Range;

use super::window::{Length, Window, dyadic};
use crate::base::sealed::Sample as _;
use crate::base::{Result, Sample, Values, require};
use crate::input::{Duration, TimeUnit};

/// Times that were summed or shifted carry more than their own rounding. This share of a window's
/// length allows for that, and is a few microseconds of a month.
const DRIFT: f64 = 1e-12;

/// The rows of one window that are searched for a point where another ends too.
const MAX_SEARCHED: usize = 1 << 16;

/// The points at which a window has its rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ends {
    /// The last point of the first row.
    pub first: usize,
    /// The points from one row to the next.
    pub step: usize,
}

impl Ends {
    /// The rows for a path of `len` points.
    pub fn count(self, len: usize) -> usize {
        len.saturating_sub(self.first).div_ceil(self.step.max(1))
    }

    /// The last point of a row.
    #[inline]
    pub fn last_point(self, row: usize) -> usize {
        row.saturating_mul(self.step).saturating_add(self.first)
    }

    /// The points that both have, if there are any.
    fn shared_with(self, other: Self) -> Option<Self> {
        let (sparse, dense) = if self.step > other.step { (self, other) } else { (other, self) };
        let points =
            (sparse.count(dense.first)..).take(MAX_SEARCHED).map(|row| sparse.last_point(row));
        let mut shared = points.filter(|point| (point - dense.first).is_multiple_of(dense.step));
        let first = shared.next()?;
        Some(Self { first, step: (shared.next()? - first).max(1) })
    }
}

impl Window {
    /// Where its rows end, unless that depends on more than a point's position.
    #[doc(hidden)]
    pub fn ends(&self) -> Option<Ends> {
        match *self {
            Self::Rolling { points, step } => Some(Ends { first: points.saturating_sub(1), step }),
            Self::Recent { step, .. } => Some(Ends { first: 0, step }),
            Self::Expanding | Self::Fading(_) => Some(Ends { first: 0, step: 1 }),
            Self::Full(ref window) => {
                window.ends().map(|ends| Ends { first: ends.first % ends.step.max(1), ..ends })
            }
            Self::Several(ref windows) => {
                let every_point = Ends { first: 0, step: 1 };
                windows
                    .iter()
                    .try_fold(every_point, |ends, window| ends.shared_with(window.ends()?))
            }
            Self::Chunks(_) | Self::Dyadic(_) | Self::Intervals(_) => None,
        }
    }

    /// The last point of each row for a series of `len` points, with these times if it has any.
    #[doc(hidden)]
    pub fn last_points<E: Sample>(
        &self,
        len: usize,
        times: Option<&[E]>,
        unit: TimeUnit,
    ) -> Result<Vec<usize>> {
        self.check().and_then(|()| self.check_fit(0, len, unit))?;
        let cuts = Cuts::new(Some(self), self.ends(), len, times.map(E::erase), unit);
        Ok(cuts.map(|cut| cut.end - 1).collect())
    }

    /// The first point of the window that ends at `last`, which is not before `from`.
    #[inline]
    pub(crate) fn start_of(
        &self,
        last: usize,
        times: Option<Values>,
        unit: TimeUnit,
        from: usize,
    ) -> usize {
        match *self.eager() {
            Self::Rolling { points, .. } => (last + 1).saturating_sub(points),
            Self::Recent { duration, .. } => {
                first_recent(times, from..last, (times, last), duration, unit)
            }
            _ => 0,
        }
    }

    /// Whether the row for these points of a series is NaN, since the window is not yet full.
    #[inline]
    pub(crate) fn is_unfilled(&self, points: &Range<usize>) -> bool {
        let Self::Full(window) = self else { return false };
        // A window of time is full once the first point has left it.
        window.rolling_points().map_or(points.start == 0, |full| points.len() < full)
    }

    /// Fails unless each of its windows can end at any time.
    #[doc(hidden)]
    pub fn check_ends_anywhere(&self, what: &str) -> Result<()> {
        let ends_anywhere = |window: &Self| window.ends().is_some_and(|ends| ends.step == 1);
        require!(
            self.members().iter().all(ends_anywhere),
            "{what} need windows that are expanding, fading, or rolling with a step of 1"
        );
        Ok(())
    }

    /// Fails if some window of a path of `len` points, with times in `unit`, cannot be cut.
    pub(crate) fn check_fit(&self, path: usize, len: usize, unit: TimeUnit) -> Result<()> {
        if let Some((start, end)) = self.empty_interval(len) {
            require!(
                false,
                "the interval ({start}, {end}) has no points in path {path}, which has {len}"
            );
        }
        self.duration().map_or(Ok(()), |duration| duration.in_unit(unit).map(drop))
    }

    /// The first of the intervals, if these are any, that misses a path of `len` points.
    #[doc(hidden)]
    pub fn empty_interval(&self, len: usize) -> Option<(i64, i64)> {
        let Self::Intervals(intervals) = self else { return None };
        intervals.iter().copied().find(|&(start, end)| slice(start, end, len).is_empty())
    }
}

/// The points of each window of one series in turn.
pub(crate) struct Cuts<'a> {
    window: Option<&'a Window>,
    ends: Option<Ends>,
    len: usize,
    times: Option<Values<'a>>,
    unit: TimeUnit,
    /// If there are any, each has a row, and `ends` do not count.
    cutoffs: Option<Values<'a>>,
    row: usize,
    previous: Range<usize>,
}

impl<'a> Cuts<'a> {
    /// For a window that fits the series. In a list, its `ends` are those of the list.
    pub(crate) fn new(
        window: Option<&'a Window>,
        ends: Option<Ends>,
        len: usize,
        times: Option<Values<'a>>,
        unit: TimeUnit,
    ) -> Self {
        Self { window, ends, len, times, unit, cutoffs: None, row: 0, previous: 0..1 }
    }

    /// With these times, in order, as the ends of its windows, which may then have no points.
    pub(crate) fn ending_at(self, cutoffs: Option<Values<'a>>) -> Self {
        Self { cutoffs, previous: 0..usize::from(cutoffs.is_none()), ..self }
    }

    fn following_cutoff(&self, cutoffs: Values) -> Option<Range<usize>> {
        let (times, row, from) = (self.times, self.row, self.previous.start);
        let cutoff = (row < cutoffs.len()).then_some((Some(cutoffs), row))?;
        let is_later = |&point: &usize| time_until((times, point), cutoff) < 0.0;
        let end = (self.previous.end..self.len).find(is_later).unwrap_or(self.len);
        Some(match self.window.map(Window::eager) {
            Some(&Window::Rolling { points, .. }) => end.saturating_sub(points)..end,
            Some(&Window::Recent { duration, .. }) => {
                first_recent(times, from..end, cutoff, duration, self.unit)..end
            }
            _ => 0..end,
        })
    }

    fn following_chunk(&self, length: Length) -> Option<Range<usize>> {
        let first = self.previous.end - 1;
        let last = match length {
            Length::Points(steps) => first.saturating_add(steps),
            Length::Time(duration) => {
                let period = |point| period_of(self.times, point, duration, self.unit);
                let mut later = (first + 1..self.len).map(period).peekable();
                let current = later.peek().copied();
                first + later.take_while(|&period| Some(period) == current).count()
            }
        };
        (first + usize::from(self.row > 0) < self.len).then(|| first..last.min(self.len - 1) + 1)
    }
}

impl Iterator for Cuts<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let Self { len, row, times, unit, .. } = *self;
        self.previous = match (self.window, self.ends) {
            _ if let Some(cutoffs) = self.cutoffs => self.following_cutoff(cutoffs)?,
            (Some(window), Some(ends)) => {
                let last = Some(ends.last_point(row)).filter(|&last| last < len)?;
                window.start_of(last, times, unit, self.previous.start)..last + 1
            }
            (Some(&Window::Chunks(length)), _) => self.following_chunk(length)?,
            (Some(Window::Intervals(intervals)), _) => {
                intervals.get(row).map(|&(start, end)| slice(start, end, len))?
            }
            (Some(window), None) => {
                let (level, place) = (row < window.count(len)).then(|| dyadic(row))?;
                let boundary =
                    |place: usize| ((place as u128 * (len - 1) as u128) >> level) as usize;
                boundary(place)..boundary(place + 1) + 1
            }
            (None, _) => (row == 0).then_some(0..len)?,
        };
        self.row += 1;
        Some(self.previous.clone())
    }
}

fn slice(start: i64, end: i64, len: usize) -> Range<usize> {
    let clip = |at: i64| (if at < 0 { at + len as i64 } else { at }).clamp(0, len as i64) as usize;
    clip(start)..clip(end)
}

/// One of some times. Without any, it is its own position.
type Moment<'a> = (Option<Values<'a>>, usize);

#[inline]
fn value_of((times, at): Moment) -> f64 {
    times.map_or(at as f64, |times| times.get(at))
}

/// The time from one moment to another, whose sign is exact.
#[inline]
pub(crate) fn time_until(then: Moment, now: Moment) -> f64 {
    match (then, now) {
        ((Some(Values::I64(then)), from), (Some(Values::I64(now)), to)) => {
            now[to].since(then[from])
        }
        _ => value_of(now) - value_of(then) + (rounding_of(now) - rounding_of(then)),
    }
}

/// What [`value_of`] takes from a large integer.
#[inline]
fn rounding_of((times, at): Moment) -> f64 {
    let whole: i128 = match times {
        Some(Values::I64(times)) => times[at].into(),
        Some(Values::U64(times)) => times[at].into(),
        _ => return 0.0,
    };
    (whole - whole as f64 as i128) as f64
}

/// The time from one moment to a later one.
enum Lapse {
    Exact(u128),
    /// With how far its rounding may have moved it.
    Rounded(f64, f64),
}

impl Lapse {
    #[inline]
    fn new(earlier: Moment, later: Moment) -> Self {
        let (from, to) = (earlier.1, later.1);
        match (earlier.0, later.0) {
            (Some(Values::I64(then)), Some(Values::I64(now))) => {
                return Self::Exact(now[to].abs_diff(then[from]).into());
            }
            (Some(Values::U64(then)), Some(Values::U64(now))) => {
                return Self::Exact(now[to].abs_diff(then[from]).into());
            }
            _ => {}
        }
        let (then, now) = (value_of(earlier), value_of(later));
        // Whole numbers were not rounded, and a stream holds them as integers.
        if then.fract() == 0.0 && now.fract() == 0.0 && now - then < u128::MAX as f64 {
            return Self::Exact((now - then) as u128);
        }
        let half_ulp = |times, time: f64| match times {
            Some(Values::F32(_)) => {
                f64::from((time.abs() as f32).next_up() - time.abs() as f32) / 2.0
            }
            _ => (time.abs().next_up() - time.abs()) / 2.0,
        };
        Self::Rounded(now - then, half_ulp(earlier.0, then) + half_ulp(later.0, now))
    }
}

/// The first of some points that is less than `duration` before `now`, or else their end.
pub(crate) fn first_recent(
    times: Option<Values>,
    mut points: Range<usize>,
    now: Moment,
    duration: Duration,
    unit: TimeUnit,
) -> usize {
    let (length, ticks) =
        duration.in_unit(unit).expect("the duration was checked against the times");
    let is_recent = |&point: &usize| match Lapse::new((times, point), now) {
        Lapse::Exact(gap) => gap < ticks,
        Lapse::Rounded(gap, rounding) => gap == 0.0 || gap <= length - rounding.max(DRIFT * length),
    };
    points.find(is_recent).unwrap_or(points.end)
}

/// The `k` from 1 for which a point is at most `k` periods after the first point, and no fewer.
pub(crate) fn period_of(
    times: Option<Values>,
    point: usize,
    period: Duration,
    unit: TimeUnit,
) -> u128 {
    let (length, ticks) = period.in_unit(unit).expect("the duration was checked against the times");
    let (gap, rounding) = match Lapse::new((times, 0), (times, point)) {
        Lapse::Exact(gap) if ticks as f64 == length => return gap.div_ceil(ticks).max(1),
        Lapse::Exact(gap) => (gap as f64, 0.0),
        Lapse::Rounded(gap, rounding) => (gap, rounding),
    };
    // The length has its rounding too, which every period adds to.
    let slack = (rounding + 2.0 * f64::EPSILON * gap).max(DRIFT * length);
    let periods = ((gap - slack) / length).ceil();
    // Where periods are too many to count, each time has one of its own.
    if periods < i128::MAX as f64 {
        (periods as u128).max(1)
    } else {
        1 << 127 | u128::from(gap.to_bits())
    }
}
