//! How much of a step is left as it ages: `2^(−age / half-life)`.

use super::series::elapsed;
use crate::base::{Values, without_subnormal};

/// What is left of 1 after so many half-lives.
#[inline]
pub(crate) fn halved(half_lives: f64) -> f64 {
    without_subnormal((-half_lives).exp2())
}

/// A half-life, with the times that it is measured in.
#[derive(Clone, Copy)]
pub(crate) struct Decay<'a> {
    /// Without them, a point's time is its position.
    times: Option<Values<'a>>,
    half_life: f64,
    counts_points: bool,
    /// The latest age with its factor, since evenly spaced points repeat it.
    latest: (f64, f64),
}

impl<'a> Decay<'a> {
    pub(crate) fn new(times: Option<Values<'a>>, half_life: f64, counts_points: bool) -> Self {
        Self { times, half_life, counts_points, latest: (0.0, 1.0) }
    }

    /// The half-lives from one point to a later one.
    #[inline]
    pub(crate) fn half_lives(&self, from: usize, to: usize) -> f64 {
        elapsed(self.times, from, to) / self.half_life
    }

    /// What is left at `to` of a step that led to `from`.
    #[inline]
    pub(crate) fn factor(&mut self, from: usize, to: usize) -> f64 {
        let age = elapsed(self.times, from, to);
        if age != self.latest.0 {
            self.latest = (age, self.after(age));
        }
        self.latest.1
    }

    /// What is left of a step at this age.
    #[inline]
    fn after(&self, age: f64) -> f64 {
        halved(age / self.half_life)
    }

    /// The same for a wait, in which no point comes: it ages nothing if the half-life is in points.
    #[inline]
    pub(crate) fn after_waiting(&self, wait: f64) -> f64 {
        if self.counts_points { 1.0 } else { self.after(wait) }
    }
}
