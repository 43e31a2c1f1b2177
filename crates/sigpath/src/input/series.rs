//! One path's observations, whatever their type.

use std::ops::Range;

use super::decay::Decay;
use crate::base::Values;

/// Points with their times.
#[derive(Clone, Copy)]
pub(crate) struct Series<'a> {
    /// Point by point.
    pub values: Values<'a>,
    pub channels: usize,
    /// Without them, a point's time is its position.
    pub times: Option<Values<'a>>,
    /// For each channel, the first point with a real value, unless that is always the first.
    pub known_from: &'a [u64],
    /// A power of two that brings times near 1 in the work that windows share. It changes no bit
    /// of a result, but keeps the powers of time within range.
    pub time_scale: f64,
    /// Present if its steps fade.
    pub decay: Option<Decay<'a>>,
}

impl<'a> Series<'a> {
    /// The bits of float64's exponent that powers of scaled time may use up.
    pub(crate) const TIME_BITS: i32 = 500;

    pub(crate) fn new(values: Values<'a>, channels: usize, times: Option<Values<'a>>) -> Self {
        Self { values, channels, times, known_from: &[], time_scale: 1.0, decay: None }
    }

    /// The scale for a stretch of this much time.
    pub(crate) fn time_scale_for(elapsed: f64) -> f64 {
        if elapsed.is_normal() { 0.5_f64.powi(elapsed.log2() as i32) } else { 1.0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.channels
    }

    /// The values of some points.
    #[inline]
    pub(crate) fn points(&self, points: Range<usize>) -> Values<'a> {
        self.values.slice(points.start * self.channels..points.end * self.channels)
    }

    /// Some consecutive points, with their times.
    pub(crate) fn slice(&self, points: Range<usize>) -> Self {
        let times = self.times.map(|times| times.slice(points.clone()));
        Self::new(self.points(points), self.channels, times)
    }

    /// The time from one point to another.
    #[inline]
    pub(crate) fn elapsed(&self, from: usize, to: usize) -> f64 {
        elapsed(self.times, from, to)
    }

    /// The same, but if the steps fade, no more than passes in a half-life on average.
    pub(crate) fn remembered(&self, from: usize, to: usize) -> f64 {
        self.elapsed(from, to) / self.decay.map_or(1.0, |decay| decay.half_lives(from, to).max(1.0))
    }

    /// What is left at one point of a step that led to an earlier one.
    #[inline]
    pub(crate) fn fade(&self, from: usize, to: usize) -> f64 {
        self.decay.map_or(1.0, |mut decay| decay.factor(from, to))
    }

    /// Whether the same time passes between each of some points and the next.
    pub(crate) fn is_evenly_timed(&self, points: Range<usize>) -> bool {
        let mut gaps = points.skip(1).map(|point| self.elapsed(point - 1, point));
        gaps.next().is_none_or(|first| gaps.all(|gap| gap == first))
    }

    /// Whether a channel has no real value before the point `end`.
    pub(crate) fn is_unknown(&self, channel: usize, end: usize) -> bool {
        self.known_from.get(channel).is_some_and(|&first| first >= end as u64)
    }
}

/// The time from one point to another, which without times is the steps between them.
#[inline]
pub(crate) fn elapsed(times: Option<Values>, from: usize, to: usize) -> f64 {
    // An empty window may lie past the last point.
    times.filter(|_| from != to).map_or((to - from) as f64, |times| times.change(from, to))
}

/// Consecutive points of one of several series, such as a window's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cut {
    pub series: usize,
    pub points: Range<usize>,
}

impl Cut {
    /// The last point. For an empty window it is the same as the first.
    #[inline(always)]
    pub(crate) fn last(&self) -> usize {
        self.points.end.saturating_sub(1).max(self.points.start)
    }
}
