//! The features of a slab's windows, by whichever way is cheapest.
//!
//! A window is either walked alone, or put together from pieces that it shares with its neighbours
//! by Chen's identity. No signature is ever inverted and no step undone, so nothing outside a
//! window can touch its row.

mod batch;
mod cores;
mod fringes;
mod runs;
mod shared;
mod unrolled;

pub(crate) use batch::WindowBatch;
pub(crate) use cores::Cores;
pub(crate) use runs::run_len;
use shared::SharedWindows;

use crate::base::{Result, Row};
use crate::compute::{Prepared, Slab};
use crate::engine::{Context, Readout};
use crate::input::{Cut, Paths, Series};

/// The values of augmented windows that are held at once, where no stencil can stand for them.
const STAGED_VALUES: usize = 1 << 20;

impl Prepared {
    /// Writes a row for each window, but for its constant term.
    pub(crate) fn compute(&self, slab: &Slab, mut out: Row, context: Context) -> Result<()> {
        let shape = self.terms.shape;
        if self.chords_suffice() && (self.has_plain_chords() || shape.depth > 1) {
            let chords = self.chords(slab, context)?;
            return self.job(&Paths::even(&chords, 2, shape.channels)?, &out).run(out, context);
        }
        let Some(stencil) = self.pipeline.stencil() else {
            if let Some(points) = self.points_to_unroll(slab, context) {
                return self.with_unrolled(slab, &points, context, |unrolled, slab| {
                    unrolled.compute(slab, out, context)
                });
            }
            return self.for_each_staged(slab, context, |paths| {
                let rows = out.split_off(paths.len() * self.columns.row_len);
                self.job(paths, &rows).run(rows, context)
            });
        };
        let windows = WindowBatch::of_windows(slab, stencil);
        let alone = self.job(&windows, &out);
        let plan = context.planner.plan(&alone, context.level);
        if slab.cuts.len() > slab.series.len() && self.has_comparable_times(slab) {
            let readout = Readout::get(&self.terms, context.watch)?;
            let shared = SharedWindows::new(self, slab, stencil, &readout);
            if context.planner.shares(shared.cycles(context), plan.cycles) {
                return shared.compute(out, context);
            }
        }
        alone.run_with(&plan, out, context)
    }

    /// Shared pieces count time in one unit for a whole series. This says whether every window
    /// lasts long enough for the powers of its time not to underflow in that unit.
    pub(super) fn has_comparable_times(&self, slab: &Slab) -> bool {
        let briefest = 0.5_f64.powi(Series::TIME_BITS / self.terms.shape.depth as i32);
        let is_comparable = |cut: &Cut| {
            let series = &slab.series[cut.series];
            let elapsed = series.elapsed(cut.points.start, cut.last());
            elapsed == 0.0 || elapsed * series.time_scale >= briefest
        };
        slab.clocks.is_empty() || slab.cuts.iter().all(is_comparable)
    }

    /// For each window, a path of two points: the origin, and the window's total change.
    pub(super) fn chords(&self, slab: &Slab, context: Context) -> Result<Vec<f64>> {
        let letters = self.terms.shape.channels;
        let mut totals = vec![0.0; letters * slab.cuts.len()];
        if self.has_plain_chords() {
            for (Cut { series, points }, total) in slab.cuts.iter().zip(totals.chunks_mut(letters))
            {
                if let Some(steps) = points.len().checked_sub(1) {
                    slab.series[*series]
                        .points(points.clone())
                        .differences(steps * letters, Row::F64(total));
                }
            }
        } else {
            self.totals().compute(slab, Row::F64(&mut totals), context)?;
        }
        let mut chords = vec![0.0; 2 * totals.len()];
        for (chord, total) in chords.chunks_exact_mut(2 * letters).zip(totals.chunks_exact(letters))
        {
            chord[letters..].copy_from_slice(total);
        }
        Ok(chords)
    }

    /// Augments each window stage by stage, and hands them over some at a time.
    pub(super) fn for_each_staged(
        &self,
        slab: &Slab,
        context: Context,
        mut each: impl FnMut(&Paths<f64>) -> Result<()>,
    ) -> Result<()> {
        let (letters, mut staged, mut values) = (self.terms.shape.channels, Vec::new(), 0);
        for (index, cut) in slab.cuts.iter().enumerate() {
            let (series, points) = (&slab.series[cut.series], cut.points.clone());
            let mut path = self.pipeline.apply(series, points, slab.clocks, context.watch)?;
            // One point gives the zeros that an empty window should have.
            path.resize(path.len().max(letters), 0.0);
            values += path.len();
            staged.push(path);
            if values >= STAGED_VALUES || index + 1 == slab.cuts.len() {
                each(&Paths::ragged(staged.iter().map(Vec::as_slice), letters)?)?;
                (staged, values) = (Vec::new(), 0);
            }
        }
        Ok(())
    }
}
