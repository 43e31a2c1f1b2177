//! Augmented windows, as a batch for the kernel.

use std::ops::Range;

use super::{Cut, Slab};
use crate::augment::{Clock, Stencil};
use crate::kernel::{Batch, Span};
use crate::number::{Row, with_row};

pub(crate) struct Windows<'a> {
    slab: &'a Slab<'a>,
    cuts: &'a [Cut],
    stencil: &'a Stencil,
    /// The time channels, or `None` for bodies alone with time unscaled.
    clocks: Option<&'a [Clock]>,
    is_even: bool,
}

impl<'a> Windows<'a> {
    pub(crate) fn new(
        slab: &'a Slab,
        cuts: &'a [Cut],
        stencil: &'a Stencil,
        clocks: Option<&'a [Clock]>,
    ) -> Self {
        Self {
            slab,
            cuts,
            stencil,
            clocks,
            is_even: cuts.iter().all(|cut| cut.points.len() == cuts[0].points.len()),
        }
    }
}

impl Batch for Windows<'_> {
    fn len(&self) -> usize {
        self.cuts.len()
    }

    fn even_steps(&self) -> Option<usize> {
        (self.is_even && !self.cuts.is_empty()).then(|| self.span(0).steps)
    }

    fn span(&self, path: usize) -> Span<'_> {
        let (Cut { series, points }, stencil) = (&self.cuts[path], self.stencil);
        let steps = if self.clocks.is_some() {
            stencil.steps(points.len())
        } else {
            (points.len() - 1) * stencil.body.steps
        };
        Span {
            path,
            first: 0,
            steps,
            points: stencil.is_identity.then(|| self.slab.series[*series].points(points.clone())),
        }
    }

    fn increments(&self, path: usize, steps: Range<usize>, out: Row) {
        let (Cut { series, points }, stencil) = (&self.cuts[path], self.stencil);
        let series = &self.slab.series[*series];
        with_row!(out, out => match self.clocks {
            Some(clocks) => stencil.window(series, points.clone(), clocks, steps, out),
            None => stencil.unscaled(&stencil.body, series, points.start, steps, out),
        });
    }

    fn chord(&self, path: usize, channel: usize) -> Option<f64> {
        let Cut { series, points } = &self.cuts[path];
        self.stencil.chord(&self.slab.series[*series], points.clone(), self.clocks?, channel)
    }
}
