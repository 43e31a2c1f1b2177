//! Augmented windows, as a batch for the engine.

use std::ops::Range;

use crate::base::{Row, with_row};
use crate::compute::{Slab, Stencil};
use crate::engine::{Batch, Span};
use crate::input::Cut;

#[derive(Clone, Copy)]
pub(crate) struct WindowBatch<'a> {
    pub slab: &'a Slab<'a>,
    pub cuts: &'a [Cut],
    pub stencil: &'a Stencil,
    /// Whether a path has its head and tail, and time in the unit of its window.
    pub is_whole: bool,
    is_even: bool,
}

impl<'a> WindowBatch<'a> {
    pub(crate) fn of_windows(slab: &'a Slab, stencil: &'a Stencil) -> Self {
        Self { is_whole: true, ..Self::of_bodies(slab, &slab.cuts, stencil) }
    }

    /// Just the steps between the points of each cut, which is the part that windows can share.
    pub(crate) fn of_bodies(slab: &'a Slab, cuts: &'a [Cut], stencil: &'a Stencil) -> Self {
        let is_even = cuts.iter().all(|cut| cut.points.len() == cuts[0].points.len());
        Self { slab, cuts, stencil, is_whole: false, is_even }
    }

    /// The number in its window of a path's first step.
    pub(crate) fn first_step(&self) -> usize {
        if self.is_whole { 0 } else { self.stencil.head.steps }
    }
}

impl Batch for WindowBatch<'_> {
    fn len(&self) -> usize {
        self.cuts.len()
    }

    fn even_steps(&self) -> Option<usize> {
        (self.is_even && !self.cuts.is_empty()).then(|| self.span(0).steps)
    }

    fn span(&self, path: usize) -> Span<'_> {
        let (Cut { series, points }, stencil) = (&self.cuts[path], self.stencil);
        let steps = if self.is_whole {
            stencil.steps(points.len())
        } else {
            (points.len() - 1) * stencil.body.steps
        };
        let series = &self.slab.series[*series];
        let is_plain = stencil.is_identity && series.decay.is_none();
        Span { path, first: 0, steps, points: is_plain.then(|| series.points(points.clone())) }
    }

    fn increments(&self, path: usize, steps: Range<usize>, out: Row) {
        let (Cut { series, points }, stencil) = (&self.cuts[path], self.stencil);
        let series = &self.slab.series[*series];
        let first = self.first_step() + steps.start;
        with_row!(out, out => {
            match self.is_whole {
                true => stencil.window(series, points.clone(), self.slab.clocks, steps, out),
                false => stencil.unscaled(&stencil.body, series, points.start, steps, out),
            }
            series.decay.inspect(|&decay| stencil.fade(decay, points.clone(), first, out));
        });
    }

    fn chord(&self, path: usize, channel: usize) -> Option<f64> {
        let Cut { series, points } = &self.cuts[path];
        let clocks = self.is_whole.then_some(self.slab.clocks)?;
        self.stencil.chord(&self.slab.series[*series], points.clone(), clocks, channel)
    }
}
