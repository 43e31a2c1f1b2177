//! How much of a step is left as it ages: `2^(−age / half-life)`.

use super::series::elapsed;
use crate::base::{Values, without_subnormal};

/// A half-life, with the times that it is measured in.
#[derive(Clone, Copy)]
pub(crate) struct Decay<'a> {
    /// Without them, age is counted in points.
    times: Option<Values<'a>>,
    half_life: f64,
    /// The latest age with its factor, since evenly spaced points repeat it.
    latest: (f64, f64),
}

impl<'a> Decay<'a> {
    pub(crate) fn new(times: Option<Values<'a>>, half_life: f64) -> Self {
        Self { times, half_life, latest: (0.0, 1.0) }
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
            self.latest = (age, without_subnormal((-age / self.half_life).exp2()));
        }
        self.latest.1
    }
}
