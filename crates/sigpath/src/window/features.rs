//! The features of a slab's windows, by whichever way is cheapest.

use super::batch::Windows;
use super::shared::Shared;
use super::{Cut, Slab};
use crate::augment::{Clock, Pipeline};
use crate::engine::{Context, Job, Readout};
use crate::kernel::Batch;
use crate::number::Row;
use crate::series::Series;
use crate::{Paths, Result, Shape, Transform};

/// The values of augmented windows that are held at once, where no stencil can stand for them.
const STAGED_VALUES: usize = 1 << 20;

/// A transform with everything that it needs for a slab.
pub(crate) struct Features<'a> {
    pub transform: &'a Transform,
    pub pipeline: &'a Pipeline,
    pub clocks: &'a [Clock],
    pub shape: Shape,
    pub row_len: usize,
    pub terms: &'a crate::transform::Terms,
}

impl Features<'_> {
    /// Writes a row for each window, but for its constant term.
    pub(crate) fn compute(&self, slab: &Slab, mut out: Row, context: Context) -> Result<()> {
        if self.transform.chords_suffice(self.shape)
            && (self.pipeline.is_identity() || self.shape.depth > 1)
        {
            return self.of_chords(slab, out, context);
        }
        let Some(stencil) = self.pipeline.stencil() else {
            if let Some(points) = self.points_to_unroll(slab, context) {
                return self.with_unrolled(slab, &points, context, |features, slab| {
                    features.compute(slab, out, context)
                });
            }
            return self.for_each_staged(slab, context, |paths| {
                let rows = out.split_off(paths.len() * self.row_len);
                self.job(paths, &rows).run(rows, context)
            });
        };
        let windows = Windows::new(slab, &slab.cuts, stencil, Some(self.clocks));
        let alone = self.job(&windows, &out);
        let plan = context.planner.plan(&alone, context.level);
        if slab.cuts.len() > slab.series.len() && self.has_comparable_times(slab) {
            let readout = Readout::get(&alone.readout_key(false), context.watch)?;
            let shared = Shared::new(self, slab, stencil, &readout);
            if context.planner.shares(shared.cycles(&alone, context), plan.cycles) {
                return shared.compute(&alone, out, context);
            }
        }
        alone.run_with(&plan, out, context)
    }

    /// About how many terms a window's signature has.
    pub(crate) fn terms(&self) -> usize {
        if self.transform.terms().words.is_some() {
            self.row_len * self.shape.depth
        } else {
            self.shape.terms() as usize
        }
    }

    pub(crate) fn job<'a>(&'a self, batch: &'a dyn Batch, out: &Row) -> Job<'a> {
        self.transform.job(batch, self.terms, self.shape, self.row_len, out)
    }

    /// Whether every window lasts long enough for its powers of shared time not to underflow.
    pub(crate) fn has_comparable_times(&self, slab: &Slab) -> bool {
        let briefest = 0.5_f64.powi(Series::TIME_BITS / self.shape.depth as i32);
        let is_comparable = |cut: &Cut| {
            let series = &slab.series[cut.series];
            let elapsed = series.elapsed(cut.points.start, cut.last());
            elapsed == 0.0 || elapsed * series.time_scale >= briefest
        };
        self.clocks.is_empty() || slab.cuts.iter().all(is_comparable)
    }

    /// Replaces each window by one step from its start to its end.
    fn of_chords(&self, slab: &Slab, out: Row, context: Context) -> Result<()> {
        let letters = self.shape.channels;
        let mut chords = vec![0.0; 2 * letters * slab.cuts.len()];
        if self.pipeline.is_identity() {
            for (Cut { series, points }, chord) in slab
                .cuts
                .iter()
                .zip(chords.chunks_exact_mut(2 * letters))
                .filter(|(cut, _)| !cut.points.is_empty())
            {
                slab.series[*series]
                    .points(points.clone())
                    .differences((points.len() - 1) * letters, Row::F64(&mut chord[letters..]));
            }
        } else {
            // The place of the constant term stands for the start of the single channel.
            let totals = Features {
                transform: &Transform::signature(1).constant(true),
                shape: self.shape.with_depth(1),
                row_len: 2,
                terms: &Default::default(),
                ..*self
            };
            totals.compute(slab, Row::F64(&mut chords), context)?;
        }
        self.job(&Paths::even(&chords, 2, letters)?, &out).run(out, context)
    }

    /// Augments each window stage by stage, and hands them over some at a time.
    pub(crate) fn for_each_staged(
        &self,
        slab: &Slab,
        context: Context,
        mut each: impl FnMut(&Paths<f64>) -> Result<()>,
    ) -> Result<()> {
        let (mut staged, mut values) = (Vec::new(), 0);
        for (index, Cut { series, points }) in slab.cuts.iter().enumerate() {
            let mut path = self.pipeline.apply(
                &slab.series[*series],
                points.clone(),
                self.clocks,
                context.watch,
            )?;
            // One point gives the zeros that an empty window should have.
            path.resize(path.len().max(self.shape.channels), 0.0);
            values += path.len();
            staged.push(path);
            if values >= STAGED_VALUES || index + 1 == slab.cuts.len() {
                each(&Paths::ragged(staged.iter().map(Vec::as_slice), self.shape.channels)?)?;
                (staged, values) = (Vec::new(), 0);
            }
        }
        Ok(())
    }
}
