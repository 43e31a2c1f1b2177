//! Computes overlapping windows from shared pieces: [`runs`](super::runs) of windows, the
//! [`cores`](super::cores) of the runs, and the [`fringes`](super::fringes) around each core.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::dispatch;

use super::batch::WindowBatch;
use super::cores::Cores;
use super::fringes::{Fringes, RunTask};
use super::runs::{Run, runs};
use crate::base::{Queue, Result, Row, Wide, run_workers, width};
use crate::compute::{Prepared, Slab, Stencil};
use crate::engine::{Context, Job, Readout, Terms, scalar_product};

/// The terms that a run's fronts may hold in each lane. Longer runs need fewer cores, until their
/// fronts fall out of the cache.
const FRONT_TERMS: usize = 192 << 10;
const RUN_LENGTHS: Range<usize> = 8..32;

/// Windows with no fronts can have much longer runs, as long as there are this many to share out.
const LONGEST_GROWING_RUN: usize = 512;
const GROWING_RUNS: usize = 64;

/// Larger signatures are finished one run at a time, to spare memory.
const MAX_LANE_TERMS: usize = 1 << 16;

/// A slab's windows, arranged to share their work. It is all done in float64.
pub(super) struct SharedWindows<'a> {
    fringes: Fringes<'a>,
    runs: Vec<Run>,
    longest_run: usize,
    cores: Cores,
    /// What atoms are computed to: all of the support.
    terms: Terms,
}

impl<'a> SharedWindows<'a> {
    pub(super) fn new(
        prepared: &'a Prepared,
        slab: &'a Slab,
        stencil: &'a Stencil,
        readout: &'a Readout,
    ) -> Self {
        let only_grows = prepared.ends.is_some() && !prepared.rolls();
        let longest = match only_grows {
            true => (slab.cuts.len() / GROWING_RUNS).clamp(RUN_LENGTHS.end, LONGEST_GROWING_RUN),
            false => {
                (FRONT_TERMS / readout.support.len()).clamp(RUN_LENGTHS.start, RUN_LENGTHS.end)
            }
        };
        let runs = runs(&slab.cuts, longest);
        let longest_run = runs.iter().map(|run| run.cuts.len()).max().unwrap_or(0);
        let most_fronts = if only_grows { 1 } else { longest_run };
        Self {
            fringes: Fringes { prepared, slab, stencil, readout, most_fronts },
            longest_run,
            cores: Cores::new(&slab.series, runs.iter().map(|run| &run.core), usize::MAX),
            runs,
            terms: prepared.terms.of_support(),
        }
    }

    fn atoms(&self) -> WindowBatch<'_> {
        WindowBatch::of_bodies(self.fringes.slab, &self.cores.atoms, self.fringes.stencil)
    }

    /// The terms in a signature.
    fn len(&self) -> usize {
        self.fringes.readout.support.len()
    }

    fn uses_lanes(&self) -> bool {
        self.runs.len() >= 3 && self.len() <= MAX_LANE_TERMS
    }

    fn fringe_cycles(&self, context: Context) -> f64 {
        let Fringes { prepared: Prepared { terms, .. }, slab, stencil, most_fronts, .. } =
            self.fringes;
        let moved = |run: &Run| {
            slab.cuts[run.cuts.end - 1].points.end
                - slab.cuts[run.cuts.start].points.start
                - run.core.points.len()
        };
        let steps = self.runs.iter().map(moved).sum::<usize>() * stencil.body.steps
            + slab.cuts.len() * (stencil.head.steps + stencil.tail.steps);
        let (len, depth) = (self.len() as f64, terms.shape.depth as f64);
        let step = 12.0 * stencil.letters as f64
            + 20.0 * depth
            + len * if terms.listed().is_some() { depth + 3.0 } else { 2.5 };
        let window =
            200.0 + len * (3.0 + 0.75 * depth) * if terms.is_logarithm() { 2.0 } else { 1.0 };
        let total = steps as f64 * step
            + slab.cuts.len() as f64 * window
            + self.runs.len() as f64 * 4.0 * len;
        // Fronts that outgrow the cache take up to twice as long.
        let total = total * (1.0 + most_fronts as f64 * len / FRONT_TERMS as f64 * 2.0).min(2.0);
        // Scalar loops are vectorised in part, and lanes idle while the longest run finishes.
        if self.uses_lanes() {
            total / width::<f64>(context.level) as f64 + self.longest_run as f64 * window / 2.0
        } else {
            total / 3.0
        }
    }

    pub(super) fn cycles(&self, context: Context) -> f64 {
        let atoms = self.atoms();
        let job = Job::new(&atoms, &self.terms, self.len());
        let walk = if self.cores.atoms.is_empty() {
            0.0
        } else {
            context.planner.plan(&job, context.level).cycles
        };
        let products = self.cores.product_count() as f64 * scalar_product(&job, self.len() as f64);
        walk + products + self.fringe_cycles(context)
    }

    pub(super) fn compute(self, mut out: Row, context: Context) -> Result<()> {
        let (Context { watch, threads, level, .. }, len) = (context, self.len());
        let support = &self.fringes.readout.support;
        let partial =
            self.cores.compute(&Job::new(&self.atoms(), &self.terms, len), support, context)?;
        let mut tasks = Vec::with_capacity(self.runs.len());
        for (index, run) in self.runs.iter().enumerate() {
            tasks.push(RunTask {
                run,
                core: &partial[self.cores.row_of(index) * len..][..len],
                rows: out.split_off(run.cuts.len() * self.fringes.prepared.columns.row_len),
            });
        }
        tasks.sort_by_key(|task| Reverse(task.run.cuts.len()));
        let tasks = Queue::new(tasks.into_iter());
        run_workers(watch, threads, self.fringe_cycles(context), &|watch| {
            let mut take = |count| tasks.take_many(count);
            dispatch!(level, simd => if self.uses_lanes() {
                self.fringes.work::<_, Wide<_, f64>>(simd, &mut take, watch)
            } else {
                self.fringes.work::<_, f64>(simd, &mut take, watch)
            })
        })
    }
}
