//! The gradient of a slab's windows, by the same ways as their features.

use super::shared::pull_shared;
use super::sink::PointSink;
use crate::base::{Result, Row, Values, width};
use crate::compute::{Prepared, Slab, WindowBatch};
use crate::engine::{Columns, Context, Pullback, Readout, ReversePlan};
use crate::input::Paths;

impl Prepared {
    /// Adds to the gradient of each of the slab's series, given a cotangent row for each window.
    pub(super) fn pull(
        &self,
        slab: &Slab,
        rows: Values,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let Some(stencil) = self.pipeline.stencil() else {
            return match self.points_to_unroll(slab, context) {
                Some(points) => self.pull_unrolled(slab, &points, rows, gradients, context),
                None => self.pull_staged(slab, rows, gradients, context),
            };
        };
        if self.chords_suffice() && self.terms.shape.depth > 1 {
            return self.pull_chords(slab, rows, gradients, context);
        }
        let windows = WindowBatch::of_windows(slab, stencil);
        let job = self.job(&windows, &gradients[0]);
        let plan = ReversePlan::new(&job, &slab.cuts, width::<f64>(context.level));
        let mut plan = context.planner.reverse(plan);
        plan.grid.take_if(|_| !self.has_comparable_times(slab));
        let readout = Readout::lean(&self.terms, plan.grid.is_some(), context.watch)?;
        let pullback = Pullback::new(job, plan, &readout, rows);
        match plan.grid {
            Some(grid) => pull_shared(pullback, grid, &windows, gradients, context),
            None => pullback.run(&mut PointSink::new(&windows, gradients), context),
        }
    }

    /// With one channel: goes back to each window's total change, and from there to the series.
    fn pull_chords(
        &self,
        slab: &Slab,
        rows: Values,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let chords = self.chords(slab, context)?;
        let chords = Paths::even(&chords, 2, 1)?;
        let (job, mut bars) = (self.job(&chords, &Row::F64(&mut [])), vec![0.0; slab.cuts.len()]);
        let readout = Readout::lean(&self.terms, false, context.watch)?;
        Pullback::new(job, ReversePlan::new(&job, &[], 1), &readout, rows)
            .run(&mut bars, context)?;
        self.totals().pull(slab, Values::F64(&bars), gradients, context)
    }

    /// Goes back to the unrolled series, and from there to the series themselves.
    fn pull_unrolled(
        &self,
        slab: &Slab,
        points: &[usize],
        rows: Values,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let width = self.pipeline.unrolled().inputs;
        let mut bars: Vec<_> = points.iter().map(|points| vec![0.0; points * width]).collect();
        self.with_unrolled(slab, points, context, |unrolled, slab| {
            let mut bars: Vec<_> = bars.iter_mut().map(|bar| Row::F64(bar)).collect();
            unrolled.pull(slab, rows, &mut bars, context)
        })?;
        for ((series, bar), gradient) in slab.series.iter().zip(&bars).zip(gradients) {
            self.pipeline.pull_unrolled(series, bar, gradient.reborrow(), context.watch)?;
        }
        Ok(())
    }

    /// Goes back through the augmentations of each window stage by stage.
    fn pull_staged(
        &self,
        slab: &Slab,
        rows: Values,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let (plain, mut done) = (self.plain()?, 0);
        self.for_each_staged(slab, context, |paths| {
            let Columns { start, len, row_len } = self.columns;
            let starts = (done..done + paths.len()).map(|row| row * row_len + start);
            let places = starts.flat_map(|start| start..start + len);
            let cotangent = Vec::from_iter(places.map(|at| rows.get(at)));
            let mut bars = vec![0.0; paths.value_count()];
            plain.add_vjp(paths, &cotangent, &mut bars, context)?;
            let mut rest = &bars[..];
            for (cut, path) in slab.cuts[done..].iter().zip(paths.iter()) {
                let bar = Values::F64(rest.split_off(..path.len()).expect("each value has one"));
                let (series, gradient) =
                    (&slab.series[cut.series], gradients[cut.series].reborrow());
                self.pipeline.pull(series, cut.points.clone(), bar, gradient, context.watch)?;
            }
            done += paths.len();
            Ok(())
        })
    }
}
