//! The gradient of windows that overlap, or of the parts of a long path.
//!
//! A window's core runs between two multiples of a grid, so neighbours often have the same one, and
//! all cores are products of the same [atoms](Cores). The work is then:
//!
//! 1. compute the atoms and the cores;
//! 2. walk back through each window's front and back, adding up each core's cotangent;
//! 3. take those back through the products, to the atoms;
//! 4. walk back through each atom, once.
//!
//! The forward pass steps outwards from its cores instead. That is faster, but going back over it
//! would need the signature after every step to be kept.

use fearless_simd::dispatch;

use super::sink::PointSink;
use crate::base::{Result, Row, Scratch, Values};
use crate::compute::{Clock, Cores, WindowBatch};
use crate::engine::{Columns, Context, Job, KnownCores, Pullback, Readout, ReversePlan};
use crate::input::Cut;
use crate::math::LetterCounts;

pub(super) fn pull_shared(
    pullback: Pullback,
    grid: usize,
    windows: &WindowBatch,
    gradients: &mut [Row],
    context: Context,
) -> Result<()> {
    let (Pullback { job, plan, readout, .. }, WindowBatch { slab, stencil, .. }) =
        (pullback, *windows);
    let (distinct, core_of) = cores_on_grid(&slab.cuts, grid, plan.shortest_core);
    let cores = Cores::new(&slab.series, distinct.iter(), plan.longest_atom);
    let atoms = WindowBatch::of_bodies(slab, &cores.atoms, stencil);

    // No gradient depends on a term of the top level, so a full one is left out.
    let (support, len, lower_len) = (&readout.support, readout.support.len(), readout.lower_len());
    let mut lower = job.terms.of_support();
    lower.shape.depth -= usize::from(lower_len < len);
    let lower_support = &Readout::get(&lower, context.watch)?.support;
    cores.check_size(lower_len + len)?;
    let terms = cores.compute(&Job::new(&atoms, &lower, lower_len), lower_support, context)?;

    let rows = Vec::from_iter(core_of.iter().map(|&core| cores.row_of(core)));
    let of_path = |(window, cut): (usize, &Cut)| {
        let step = |point| stencil.head.steps + (point - cut.points.start) * stencil.body.steps;
        let (end, core) = (stencil.steps(cut.points.len()), &distinct[core_of[window]]);
        let steps = if core.points.is_empty() {
            end..end
        } else {
            step(core.points.start)..step(core.last())
        };
        (steps, &terms[rows[window] * lower_len..][..lower_len])
    };
    let time_factors = |clock: &Clock| {
        let factor =
            |cut: &Cut| clock.rescale(&slab.series[cut.series], cut.points.start, cut.last());
        (LetterCounts::new(support, clock.letter), slab.cuts.iter().map(factor).collect())
    };
    let fade_of_core = |(cut, &core): (&Cut, &usize)| {
        slab.series[cut.series].fade(distinct[core].last(), cut.last())
    };
    let known = KnownCores {
        of_path: slab.cuts.iter().enumerate().map(of_path).collect(),
        lower: lower_support,
        support,
        fades: slab.series[0]
            .decay
            .map(|_| slab.cuts.iter().zip(&core_of).map(fade_of_core).collect()),
        time_factors: slab.clocks.iter().map(time_factors).collect(),
    };
    let mut bars = Scratch::new(cores.len() * len, 0.0);
    bars.fill(0.0);
    let mut sink =
        PointSink { core_bars: &mut bars, core_rows: &rows, ..PointSink::new(windows, gradients) };
    Pullback { cores: Some(&known), ..pullback }.run(&mut sink, context)?;

    dispatch!(context.level, simd => cores.pull(simd, support, &terms, &mut bars, context.watch))?;
    let of_atoms = Pullback {
        job: Job { batch: &atoms, columns: Columns::all(len), ..job },
        // The powers of time in an atom may be far from the range of float32.
        plan: ReversePlan { single: plan.single && slab.clocks.is_empty(), ..plan },
        cotangents: Values::F64(&bars),
        reads_out: false,
        ..pullback
    };
    of_atoms.run(&mut PointSink::new(&atoms, gradients), context)
}

/// The distinct cores, and the place of each window's among them. The first is empty, and stands
/// for any that would span fewer than `shortest` steps.
fn cores_on_grid(cuts: &[Cut], grid: usize, shortest: usize) -> (Vec<Cut>, Vec<usize>) {
    let mut distinct = vec![Cut { series: 0, points: 0..0 }];
    let place = |cut: &Cut| {
        let (first, last) = (cut.points.start.next_multiple_of(grid), cut.last() / grid * grid);
        if last < first + shortest {
            return 0;
        }
        let core = Cut { series: cut.series, points: first..last + 1 };
        distinct.extend((distinct.last() != Some(&core)).then_some(core));
        distinct.len() - 1
    };
    let places = cuts.iter().map(place).collect();
    (distinct, places)
}
