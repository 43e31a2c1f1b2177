//! The gradient of a slab's windows.

use std::ops::Range;

use fearless_simd::dispatch;

use super::ReversePlan;
use super::job::{Middles, Pullback, Sink};
use crate::algebra::{LetterCounts, Support};
use crate::augment::{Stencil, pull_differences};
use crate::engine::{Context, Job, Readout, ReadoutKey};
use crate::number::{Row, Values, with_values};
use crate::runtime::Scratch;
use crate::simd::width;
use crate::window::{Cores, Cut, Features, Slab, Windows};
use crate::{Paths, Result, Transform};

impl Features<'_> {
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
        if self.transform.chords_suffice(self.shape) && self.shape.depth > 1 {
            return self.pull_chords(slab, rows, gradients, context);
        }
        let windows = Windows::new(slab, &slab.cuts, stencil, Some(self.clocks));
        let job = self.job(&windows, &gradients[0]);
        let mut plan =
            ReversePlan::new(&job, &slab.cuts, self.terms(), width::<f64>(context.level));
        plan = context.planner.reverse(plan);
        plan.grid.take_if(|_| !self.has_comparable_times(slab));
        let key = &self.reverse_key(&job, plan.grid.is_some());
        let readout = &*Readout::get(key, context.watch)?;
        let pullback =
            Pullback { job, plan, key, readout, cotangents: rows, reads_out: true, middles: None };
        match plan.grid {
            Some(grid) => self.pull_shared(pullback, grid, slab, stencil, gradients, context),
            None => pullback.run(&mut Points::new(slab, &slab.cuts, stencil, gradients), context),
        }
    }

    fn reverse_key(&self, job: &Job, multiplies: bool) -> ReadoutKey {
        job.readout_key(if job.terms.words.is_some() { !multiplies } else { job.has_lyndon_top() })
    }

    fn pull_shared(
        &self,
        windows: Pullback,
        grid: usize,
        slab: &Slab,
        stencil: &Stencil,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let (Pullback { job, plan, readout, .. }, Context { watch, level, .. }) =
            (windows, context);
        // Neighbours often have the same core, and the first stands for those that have none.
        let (mut stretches, mut core_of) = (vec![Cut { series: 0, points: 0..0 }], Vec::new());
        for cut in &slab.cuts {
            let (first, last) = (cut.points.start.next_multiple_of(grid), cut.last() / grid * grid);
            let (core, has_core) = (
                Cut { series: cut.series, points: first..last + 1 },
                first + plan.shortest_core <= last,
            );
            stretches.extend((has_core && stretches.last() != Some(&core)).then_some(core));
            core_of.push(if has_core { stretches.len() - 1 } else { 0 });
        }
        let cores = Cores::new(stretches.iter(), plan.longest_atom);
        let (support, lower_len) = (&readout.support, readout.lower_len());
        let without_top = (lower_len < support.len())
            .then(|| Support::all_words(job.shape.with_depth(job.shape.depth - 1)));
        let (lower, len) = (without_top.as_ref().unwrap_or(support), support.len());

        cores.check_size(lower_len + len)?;
        let mut terms = Scratch::new(cores.len() * lower_len, 0.0);
        let atoms = Windows::new(slab, &cores.atoms, stencil, None);
        let of_support = job.terms.of_support();
        let shape = if without_top.is_some() { lower.shape } else { job.shape };
        let forward = Job {
            batch: &atoms,
            shape,
            terms: &of_support,
            single: false,
            out_len: lower_len,
            constant_len: 0,
            ..job
        };
        if !cores.atoms.is_empty() {
            forward.run(Row::F64(&mut terms[..cores.atoms.len() * lower_len]), context)?;
        }
        dispatch!(level, simd => cores.multiply(simd, lower, &mut terms, watch))?;

        let middle = |(cut, &stretch): (&Cut, &usize)| {
            let step =
                |point: usize| stencil.head.steps + (point - cut.points.start) * stencil.body.steps;
            let (end, core) = (stencil.steps(cut.points.len()), &stretches[stretch]);
            let steps =
                if stretch == 0 { end..end } else { step(core.points.start)..step(core.last()) };
            (steps, &terms[cores.row_of(stretch) * lower_len..][..lower_len])
        };
        let clock = |clock: &crate::augment::Clock| {
            let factor =
                |cut: &Cut| clock.rescale(&slab.series[cut.series], cut.points.start, cut.last());
            (LetterCounts::new(support, clock.letter), slab.cuts.iter().map(factor).collect())
        };
        let middles = Middles {
            cores: slab.cuts.iter().zip(&core_of).map(middle).collect(),
            lower,
            clocks: self.clocks.iter().map(clock).collect(),
        };
        let mut bars = Scratch::new(cores.len() * len, 0.0);
        bars.fill(0.0);
        let rows: Vec<_> = core_of.iter().map(|&stretch| cores.row_of(stretch)).collect();
        let mut sink = Points {
            cores: &mut bars,
            core_of: &rows,
            ..Points::new(slab, &slab.cuts, stencil, gradients)
        };
        Pullback { middles: Some(&middles), ..windows }.run(&mut sink, context)?;

        dispatch!(level, simd => cores.pull(simd, support, &terms, &mut bars, watch))?;
        let atoms = Pullback {
            job: Job { batch: &atoms, out_len: len, constant_len: 0, ..job },
            // The powers of time in an atom may be far from the range of float32.
            plan: ReversePlan { single: plan.single && self.clocks.is_empty(), ..plan },
            cotangents: Values::F64(&bars),
            reads_out: false,
            ..windows
        };
        atoms.run(
            &mut Points { is_whole: false, ..Points::new(slab, &cores.atoms, stencil, gradients) },
            context,
        )
    }

    /// With one channel only each window's total counts, and stepping would cancel digits.
    fn pull_chords(
        &self,
        slab: &Slab,
        rows: Values,
        gradients: &mut [Row],
        context: Context,
    ) -> Result<()> {
        let totals = Features {
            transform: &Transform::signature(1),
            shape: self.shape.with_depth(1),
            row_len: 1,
            terms: &Default::default(),
            ..*self
        };
        let mut bars = vec![0.0; slab.cuts.len()];
        totals.compute(slab, Row::F64(&mut bars), context)?;
        let chords: Vec<_> = bars.iter().flat_map(|&total| [0.0, total]).collect();
        let chords = Paths::even(&chords, 2, 1)?;
        let job = self.job(&chords, &Row::F64(&mut []));
        let (plan, key) =
            (ReversePlan::new(&job, &[], self.terms(), 1), &self.reverse_key(&job, false));
        let readout = &*Readout::get(key, context.watch)?;
        Pullback { job, plan, key, readout, cotangents: rows, reads_out: true, middles: None }
            .run(&mut bars, context)?;
        totals.pull(slab, Values::F64(&bars), gradients, context)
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
        self.with_unrolled(slab, points, context, |features, slab| {
            let mut bars: Vec<_> = bars.iter_mut().map(|bar| Row::F64(bar)).collect();
            features.pull(slab, rows, &mut bars, context)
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
        let (plain, mut done) = (self.transform.plain(), 0);
        self.for_each_staged(slab, context, |paths| {
            let own = rows.slice(done * self.row_len..(done + paths.len()) * self.row_len);
            let own: Vec<_> = (0..own.len()).map(|at| own.get(at)).collect();
            let mut bars = vec![0.0; paths.iter().map(<[_]>::len).sum()];
            plain.add_vjp_in(paths, &own, &mut bars, context)?;
            let mut rest = &bars[..];
            for (Cut { series, points }, path) in slab.cuts[done..].iter().zip(paths.iter()) {
                let bar =
                    Values::F64(rest.split_off(..path.len()).expect("each value has a gradient"));
                self.pipeline.pull(
                    &slab.series[*series],
                    points.clone(),
                    bar,
                    gradients[*series].reborrow(),
                    context.watch,
                )?;
            }
            done += paths.len();
            Ok(())
        })
    }
}

/// Adds the gradients of increments to those of the points that they come from.
struct Points<'a, 'b> {
    slab: &'a Slab<'a>,
    cuts: &'a [Cut],
    stencil: &'a Stencil,
    /// Whether the cuts are windows, with a head and a tail, and not atoms.
    is_whole: bool,
    gradients: &'a mut [Row<'b>],
    /// The cotangents of cores, and the row of each cut's.
    cores: &'a mut [f64],
    core_of: &'a [usize],
}

impl<'a, 'b> Points<'a, 'b> {
    fn new(
        slab: &'a Slab,
        cuts: &'a [Cut],
        stencil: &'a Stencil,
        gradients: &'a mut [Row<'b>],
    ) -> Self {
        Self { slab, cuts, stencil, is_whole: true, gradients, cores: &mut [], core_of: &[] }
    }
}

impl Sink for Points<'_, '_> {
    fn increments(&mut self, path: usize, steps: Range<usize>, gradient: Values) {
        let (Cut { series, points }, stencil) = (&self.cuts[path], self.stencil);
        if stencil.is_identity {
            let (channels, own) = (stencil.letters, &mut self.gradients[*series]);
            return pull_differences(
                gradient,
                channels,
                own,
                (points.start + steps.start) * channels,
            );
        }
        let skipped = if self.is_whole { 0 } else { stencil.head.steps };
        let steps = steps.start + skipped..steps.end + skipped;
        stencil.pull(
            &self.slab.series[*series],
            points.clone(),
            steps,
            gradient,
            self.gradients[*series].reborrow(),
        );
    }

    fn core(&mut self, path: usize, cotangent: Values) {
        let sums = &mut self.cores[self.core_of[path] * cotangent.len()..];
        with_values!(cotangent, terms => {
            sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += crate::number::sealed::Sample::to_f64(term));
        });
    }
}

/// For paths of one step in one channel.
impl Sink for Vec<f64> {
    fn increments(&mut self, path: usize, _: Range<usize>, gradient: Values) {
        self[path] = gradient.get(0);
    }
}
