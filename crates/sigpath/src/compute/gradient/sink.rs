//! Where the engine's gradients go.

use std::ops::Range;

use crate::base::sealed::Sample as _;
use crate::base::{Row, Values, with_values};
use crate::compute::{WindowBatch, pull_differences};
use crate::engine::Sink;

/// Adds the gradients of increments to those of the points that they come from.
pub(super) struct PointSink<'a, 'b> {
    pub batch: &'a WindowBatch<'a>,
    /// For each of the slab's series.
    pub gradients: &'a mut [Row<'b>],
    /// The cotangents of the cores, and the row of each window's among them.
    pub core_bars: &'a mut [f64],
    pub core_rows: &'a [usize],
}

impl<'a, 'b> PointSink<'a, 'b> {
    pub(super) fn new(batch: &'a WindowBatch, gradients: &'a mut [Row<'b>]) -> Self {
        Self { batch, gradients, core_bars: &mut [], core_rows: &[] }
    }
}

impl Sink for PointSink<'_, '_> {
    fn increments(&mut self, path: usize, steps: Range<usize>, bar: Values) {
        let (WindowBatch { slab, cuts, stencil, .. }, skipped) =
            (*self.batch, self.batch.first_step());
        let (cut, steps) = (&cuts[path], steps.start + skipped..steps.end + skipped);
        let (series, gradient) = (&slab.series[cut.series], &mut self.gradients[cut.series]);
        let faded = series.decay.map(|decay| {
            let mut faded = Vec::from_iter((0..bar.len()).map(|at| bar.get(at)));
            stencil.fade(decay, cut.points.clone(), steps.start, &mut faded);
            faded
        });
        let bar = faded.as_deref().map_or(bar, Values::F64);
        if stencil.is_identity {
            let start = (cut.points.start + steps.start) * stencil.letters;
            return pull_differences(bar, stencil.letters, gradient, start);
        }
        stencil.pull(series, cut.points.clone(), steps, bar, gradient.reborrow());
    }

    fn core(&mut self, path: usize, cotangent: Values) {
        let sums = &mut self.core_bars[self.core_rows[path] * cotangent.len()..];
        with_values!(cotangent, terms => {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term.to_f64());
        });
    }
}

/// For paths of one step in one channel.
impl Sink for Vec<f64> {
    fn increments(&mut self, path: usize, _: Range<usize>, gradient: Values) {
        self[path] = gradient.get(0);
    }
}
