//! The engine's view of its input: the increments of some paths.

use std::ops::Range;

use crate::base::{Row, Sample, Values};
use crate::input::Paths;

/// The paths that a job runs on: inputs as they stand, or augmented windows of them.
pub(crate) trait Batch: Sync {
    fn len(&self) -> usize;
    /// The number of steps, if every path has the same.
    fn even_steps(&self) -> Option<usize>;
    /// All of one path.
    fn span(&self, path: usize) -> Span<'_>;
    /// Writes the increments of some of a path's steps, one step after another.
    fn increments(&self, path: usize, steps: Range<usize>, out: Row);
    /// A channel's last value less its first, unless only the sum of its increments tells that.
    fn chord(&self, path: usize, channel: usize) -> Option<f64>;
}

/// Consecutive steps of one path.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub path: usize,
    pub first: usize,
    pub steps: usize,
    /// The whole path's points, if its increments are just their differences.
    pub points: Option<Values<'a>>,
}

impl<'a> AsRef<Span<'a>> for Span<'a> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<E: Sample> Batch for Paths<'_, E> {
    fn len(&self) -> usize {
        self.len()
    }

    fn even_steps(&self) -> Option<usize> {
        self.even_points().map(|points| points - 1)
    }

    fn span(&self, path: usize) -> Span<'_> {
        let (values, points) = self.get(path);
        Span { path, first: 0, steps: points - 1, points: Some(E::erase(values)) }
    }

    fn increments(&self, path: usize, steps: Range<usize>, out: Row) {
        E::erase(&self.get(path).0[steps.start * self.channels()..])
            .differences(self.channels(), out);
    }

    fn chord(&self, path: usize, channel: usize) -> Option<f64> {
        let values = self.get(path).0;
        Some(values[values.len() - self.channels() + channel].since(values[channel]))
    }
}
