//! Windows that all start at the first point, under augmentations that have no stencil. They run on
//! the [unrolled](crate::compute::Pipeline::unroll) series, in linear time.

use crate::base::{Result, Values};
use crate::compute::{Prepared, Slab};
use crate::engine::Context;
use crate::input::Series;

/// Unrolling a point takes about as long as augmenting this many in a window.
const UNROLLING_COST: f64 = 24.0;

impl Prepared {
    /// How many points of each series to unroll, if the windows allow it and it pays.
    pub(crate) fn points_to_unroll(&self, slab: &Slab, context: Context) -> Option<Vec<usize>> {
        let (mut points, mut total) = (vec![0; slab.series.len()], 0.0);
        for cut in &slab.cuts {
            if cut.points.start > 0 {
                return None;
            }
            points[cut.series] = points[cut.series].max(cut.points.end);
            total += cut.points.len() as f64;
        }
        let unrolling = UNROLLING_COST * points.iter().sum::<usize>() as f64;
        let pays = slab.cuts.len() > slab.series.len() && context.planner.shares(unrolling, total);
        // Staged windows do not fade.
        (pays || self.half_life().is_some()).then_some(points)
    }

    /// Calls `work` with the same features and windows of the unrolled series.
    pub(crate) fn with_unrolled(
        &self,
        slab: &Slab,
        points: &[usize],
        context: Context,
        work: impl FnOnce(&Self, &Slab) -> Result<()>,
    ) -> Result<()> {
        let pipeline = self.pipeline.unrolled();
        let unroll = |(series, &points): (&Series, _)| {
            self.pipeline.unroll(series, points, |at| series.values.get(at), context.watch)
        };
        let values: Vec<_> = slab.series.iter().zip(points).map(unroll).collect::<Result<_>>()?;
        let series = slab.series.iter().zip(&values).map(|(series, values)| Series {
            values: Values::F64(values),
            channels: pipeline.inputs,
            known_from: &[],
            ..*series
        });
        let slab = Slab {
            series: series.collect(),
            cuts: slab.cuts.clone(),
            dilations: Vec::new(),
            waits: slab.waits.clone(),
            ..*slab
        };
        work(&Self { pipeline: pipeline.clone(), ..self.clone() }, &slab)
    }
}
