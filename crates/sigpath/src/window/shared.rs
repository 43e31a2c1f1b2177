//! Computes overlapping windows from shared pieces: [`runs`](super::runs) of windows, the
//! [`cores`](super::cores) of the runs, and the [`fringes`](super::fringes) around each core.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::dispatch;

use super::batch::Windows;
use super::cores::Cores;
use super::fringes::{Fringes, Task};
use super::runs::{Run, runs};
use super::{Features, Slab};
use crate::Result;
use crate::algebra::Stepper;
use crate::augment::Stencil;
use crate::engine::{Context, Job, Readout, scalar_product};
use crate::number::Row;
use crate::runtime::{Queue, Scratch, run_workers};
use crate::simd::{Wide, width};
use crate::transform::Terms;

/// The terms that a run's fronts may hold in each lane. Longer runs need fewer cores, until their
/// fronts fall out of the cache.
const FRONT_TERMS: usize = 192 << 10;
const RUN_LENGTHS: Range<usize> = 8..32;

/// Larger signatures are finished one run at a time, to spare memory.
const MAX_LANE_TERMS: usize = 1 << 16;

/// A slab's windows, arranged to share their work. It is all done in float64.
pub(super) struct Shared<'a> {
    fringes: Fringes<'a>,
    runs: Vec<Run>,
    cores: Cores,
    /// The terms that atoms need: all of the support.
    terms: Terms,
}

impl<'a> Shared<'a> {
    pub(super) fn new(
        features: &'a Features,
        slab: &'a Slab,
        stencil: &'a Stencil,
        readout: &'a Readout,
    ) -> Self {
        let (support, transform) = (&readout.support, features.transform);
        let runs = runs(
            &slab.cuts,
            (FRONT_TERMS / support.len()).clamp(RUN_LENGTHS.start, RUN_LENGTHS.end),
        );
        let fringes = Fringes {
            slab,
            stencil,
            clocks: features.clocks,
            readout,
            stepper: Stepper { support, strict: transform.strict },
            longest_run: runs.iter().map(|run| run.cuts.len()).max().unwrap_or(0),
            out_len: features.row_len,
            constant_len: transform.constant.into(),
        };
        let terms = transform.terms().of_support();
        Self {
            fringes,
            cores: Cores::new(runs.iter().map(|run| &run.core), usize::MAX),
            runs,
            terms,
        }
    }

    fn atoms(&self) -> Windows<'_> {
        Windows::new(self.fringes.slab, &self.cores.atoms, self.fringes.stencil, None)
    }

    fn atoms_job<'b>(&'b self, atoms: &'b Windows, alone: &Job<'b>) -> Job<'b> {
        Job {
            batch: atoms,
            terms: &self.terms,
            single: false,
            out_len: self.len(),
            constant_len: 0,
            ..*alone
        }
    }

    /// The terms in a signature.
    fn len(&self) -> usize {
        self.fringes.stepper.support.len()
    }

    fn uses_lanes(&self) -> bool {
        self.runs.len() >= 3 && self.len() <= MAX_LANE_TERMS
    }

    fn fringe_cycles(&self, alone: &Job, context: Context) -> f64 {
        let Fringes { slab, stencil, longest_run, .. } = self.fringes;
        let moved = |run: &Run| {
            slab.cuts[run.cuts.end - 1].points.end
                - slab.cuts[run.cuts.start].points.start
                - run.core.points.len()
        };
        let steps = self.runs.iter().map(moved).sum::<usize>() * stencil.body.steps
            + slab.cuts.len() * (stencil.head.steps + stencil.tail.steps);
        let (len, depth) = (self.len() as f64, alone.shape.depth as f64);
        let step = 12.0 * stencil.letters as f64
            + 20.0 * depth
            + len * if alone.terms.words.is_some() { depth + 3.0 } else { 2.5 };
        let window =
            200.0 + len * (6.0 + depth) * if alone.terms.basis.is_some() { 1.5 } else { 1.0 };
        let total = steps as f64 * step
            + slab.cuts.len() as f64 * window
            + self.runs.len() as f64 * 4.0 * len;
        // Fronts that outgrow the cache take up to twice as long.
        let total = total * (1.0 + longest_run as f64 * len / FRONT_TERMS as f64 * 2.0).min(2.0);
        // Scalar loops are vectorised in part, and lanes idle while the longest run finishes.
        if self.uses_lanes() {
            total / width::<f64>(context.level) as f64 + longest_run as f64 * window / 2.0
        } else {
            total / 3.0
        }
    }

    pub(super) fn cycles(&self, alone: &Job, context: Context) -> f64 {
        let atoms = self.atoms();
        let kernel = if self.cores.atoms.is_empty() {
            0.0
        } else {
            context.planner.plan(&self.atoms_job(&atoms, alone), context.level).cycles
        };
        kernel
            + self.cores.product_count() as f64 * scalar_product(alone, self.len() as f64)
            + self.fringe_cycles(alone, context)
    }

    pub(super) fn compute(self, alone: &Job, mut out: Row, context: Context) -> Result<()> {
        let (Context { watch, threads, level, .. }, len) = (context, self.len());
        self.cores.check_size(len)?;
        let mut partial = Scratch::new(self.cores.len() * len, 0.0);
        let atom_rows = &mut partial[..self.cores.atoms.len() * len];
        if !atom_rows.is_empty() {
            self.atoms_job(&self.atoms(), alone).run(Row::F64(atom_rows), context)?;
        }
        let support = self.fringes.stepper.support;
        dispatch!(level, simd => self.cores.multiply(simd, support, &mut partial, watch))?;

        let mut tasks = Vec::with_capacity(self.runs.len());
        for (index, run) in self.runs.iter().enumerate() {
            tasks.push(Task {
                run,
                core: &partial[self.cores.row_of(index) * len..][..len],
                rows: out.split_off(run.cuts.len() * self.fringes.out_len),
            });
        }
        tasks.sort_by_key(|task| Reverse(task.run.cuts.len()));
        let tasks = Queue::new(tasks.into_iter());
        run_workers(watch, threads, self.fringe_cycles(alone, context), &|watch| {
            let mut take = |count| tasks.take_many(count);
            dispatch!(level, simd => if self.uses_lanes() {
                self.fringes.work::<_, Wide<_, f64>>(simd, &mut take, watch)
            } else {
                self.fringes.work::<_, f64>(simd, &mut take, watch)
            })
        })
    }
}
