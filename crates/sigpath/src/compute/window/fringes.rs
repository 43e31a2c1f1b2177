//! Finishes the windows of some runs, one run per SIMD lane: steps outwards from each core, adds
//! each window's head and tail, scales its time, and reads out its features.
//!
//! The windows of a run are numbered by *slot*. Going down the slots, the start moves back from the
//! core, and each slot's front is kept. Going up, the end moves on, and the running
//! `core ⊗ back` is multiplied by that slot's front, head and tail.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::runs::Run;
use crate::base::{Lanes, Result, Row, Scratch, Values, Watch, load_rows};
use crate::compute::{Prepared, Slab, Stencil};
use crate::engine::{LaneRows, Readout};
use crate::input::{Cut, Series};
use crate::math::{End, concatenate, dilate};

/// A run, the signature of its core, and the rows for its windows.
pub(super) struct RunTask<'a> {
    pub run: &'a Run,
    pub core: &'a [f64],
    pub rows: Row<'a>,
}

/// What all the runs of a slab share.
pub(super) struct Fringes<'a> {
    pub prepared: &'a Prepared,
    pub slab: &'a Slab<'a>,
    pub stencil: &'a Stencil,
    pub readout: &'a Readout,
    /// The fronts that a lane must hold.
    pub most_fronts: usize,
}

/// One lane's run. Past its last slot, it stays at that window.
struct Lane<'a> {
    series: &'a Series<'a>,
    cuts: &'a [Cut],
}

impl Lane<'_> {
    /// A window's first or last point.
    #[inline(always)]
    fn edge(&self, slot: usize, end: End) -> usize {
        let cut = &self.cuts[slot.min(self.cuts.len() - 1)];
        if end == End::Front { cut.points.start } else { cut.last() }
    }
}

/// Some steps for each slot, in lanes. A lane with fewer steps than another stands still.
struct LaneSteps<V> {
    increments: Vec<V>,
    /// Where each slot's increments start, and then the total.
    starts: Vec<usize>,
    /// The increments before they are transposed, one lane after another.
    rows: Vec<f64>,
}

impl<V: Copy> LaneSteps<V> {
    fn new() -> Self {
        Self { increments: Vec::new(), starts: Vec::new(), rows: Vec::new() }
    }

    #[inline(always)]
    fn of(&self, slot: usize) -> &[V] {
        &self.increments[self.starts[slot]..self.starts[slot + 1]]
    }

    /// Loads, for each slot, the steps by which one end moves from its window to the next.
    #[inline(always)]
    fn load_moves<S: Simd>(&mut self, simd: S, stencil: &Stencil, lanes: &[Lane], end: End)
    where
        V: Lanes<S, Scalar = f64>,
    {
        let (slots, per_point) = (lanes[0].cuts.len(), stencil.body.steps * stencil.letters);
        self.starts.clear();
        self.starts.resize(slots + 1, 0);
        for lane in lanes {
            let edge =
                |cut: &Cut| if end == End::Front { cut.points.start } else { cut.points.end };
            for (most, pair) in self.starts[1..].iter_mut().zip(lane.cuts.windows(2)) {
                *most = (*most).max(edge(&pair[1]) - edge(&pair[0]));
            }
        }
        for slot in 0..slots {
            self.starts[slot + 1] = self.starts[slot] + self.starts[slot + 1] * per_point;
        }
        self.transpose(simd, lanes, |lane, starts, row| {
            let (from, to) = (lane.edge(0, end), lane.edge(slots, end));
            let mut packed = (to - from) * per_point;
            stencil.unscaled(
                &stencil.body,
                lane.series,
                from,
                0..(to - from) * stencil.body.steps,
                &mut row[..packed],
            );
            if let Some(decay) = lane.series.decay {
                // The step to a window's last point has no age, and is usually its only new one.
                let moves = lane.cuts.windows(2).map(|pair| pair[0].last()..pair[1].points.end);
                for moved in moves.filter(|moved| moved.len() > 2) {
                    let steps = &mut row
                        [(moved.start - from) * per_point..(moved.end - 1 - from) * per_point];
                    stencil.fade(decay, moved, stencil.head.steps, steps);
                }
            }
            // The steps were written end to end, but a slot has room for the lane with the most.
            // Move them to their slots from the last, and pad each with steps of zero.
            for slot in (0..slots).rev() {
                if packed == starts[slot + 1] {
                    break;
                }
                let len = (lane.edge(slot + 1, end) - lane.edge(slot, end)) * per_point;
                packed -= len;
                row.copy_within(packed..packed + len, starts[slot]);
                row[starts[slot] + len..starts[slot + 1]].fill(0.0);
            }
        });
    }

    /// Loads the head or the tail of the windows in the first `slots` slots.
    #[inline(always)]
    fn load_ends<S: Simd>(
        &mut self,
        simd: S,
        stencil: &Stencil,
        lanes: &[Lane],
        slots: usize,
        end: End,
    ) where
        V: Lanes<S, Scalar = f64>,
    {
        let part = if end == End::Front { &stencil.head } else { &stencil.tail };
        let len = part.steps * stencil.letters;
        self.starts.clear();
        self.starts.extend((0..=slots).map(|slot| slot * len));
        self.transpose(simd, lanes, |lane, _, row| {
            for (slot, out) in row.chunks_exact_mut(len).enumerate() {
                let Some(cut) = lane.cuts.get(slot).filter(|cut| !cut.points.is_empty()) else {
                    out.fill(0.0);
                    continue;
                };
                stencil.unscaled(part, lane.series, lane.edge(slot, end), 0..part.steps, out);
                if let (End::Front, Some(decay)) = (end, lane.series.decay) {
                    stencil.fade(decay, cut.points.clone(), 0, out);
                }
            }
        });
    }

    /// Has `write` fill each lane's row, given the slots' starts, and moves the rows into lanes.
    #[inline(always)]
    fn transpose<S: Simd>(
        &mut self,
        simd: S,
        lanes: &[Lane],
        write: impl Fn(&Lane, &[usize], &mut [f64]),
    ) where
        V: Lanes<S, Scalar = f64>,
    {
        let len = self.starts[self.starts.len() - 1];
        if len == 0 {
            return;
        }
        self.rows.resize(lanes.len() * len, 0.0);
        self.increments.resize(len, V::zero(simd));
        for (lane, row) in lanes.iter().zip(self.rows.chunks_exact_mut(len)) {
            write(lane, &self.starts, row);
        }
        load_rows(simd, |lane| &self.rows[lane.min(lanes.len() - 1) * len..], &mut self.increments);
    }
}

impl Fringes<'_> {
    /// Sets level 1 of the window in one lane from its ends.
    #[inline(always)]
    fn set_chord<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        series: &Series,
        cut: &Cut,
        lane: usize,
        terms: &mut [V],
    ) {
        let (powers, points) = (&self.readout.powers, &cut.points);
        match series.values {
            // The commonest case is spelled out, since a small row takes only nanoseconds.
            Values::F64(values) if self.stencil.is_identity && !points.is_empty() => {
                let (first, last) = (points.start * series.channels, cut.last() * series.channels);
                powers.set_chord(simd, terms, lane, |at| {
                    Some(values[last + at] - values[first + at])
                });
            }
            _ => powers.set_chord(
                simd,
                terms,
                lane,
                #[inline(always)]
                |letter| self.stencil.chord(series, points.clone(), self.slab.clocks, letter),
            ),
        }
    }

    /// Finishes groups of up to one run per lane, longest first, until `take` gives no more.
    #[simd]
    pub(super) fn work<'a, S: Simd, V: Lanes<S, Scalar = f64>>(
        &self,
        simd: S,
        take: &mut dyn FnMut(usize) -> Vec<RunTask<'a>>,
        watch: &Watch,
    ) -> Result<()> {
        let (stencil, stepper) = (self.stencil, self.readout.stepper());
        let (support, zero) = (stepper.support, V::zero(simd));
        let (len, spare) = (support.len(), stepper.scratch_len().max(self.readout.scratch_len()));
        let mut memory = Scratch::new((self.most_fronts + 1) * len + spare, zero);
        let (fronts, rest) = memory.split_at_mut(self.most_fronts * len);
        let (running, scratch) = rest.split_at_mut(len);
        let (mut moves, mut heads, mut tails) =
            (LaneSteps::new(), LaneSteps::new(), LaneSteps::new());
        // Then a window that has no front is the running product as it stands.
        let is_finished = stencil.tail.steps == 0
            && self.slab.clocks.is_empty()
            && !self.prepared.terms.is_logarithm();
        let counts = self.prepared.pipeline.time_counts(support);

        loop {
            let mut tasks = take(V::WIDTH);
            let lane = |task: &RunTask| {
                let cuts = &self.slab.cuts[task.run.cuts.clone()];
                Lane { series: &self.slab.series[cuts[0].series], cuts }
            };
            let lanes: Vec<_> = tasks.iter().map(lane).collect();
            let Some(slots) = lanes.first().map(|lane| lane.cuts.len()) else { return Ok(()) };

            // Where every window starts alike, as expanding ones do, no product is needed.
            let fronts_move =
                lanes.iter().any(|lane| lane.edge(0, End::Front) < lane.edge(slots, End::Front));
            heads.load_ends(simd, stencil, &lanes, if fronts_move { slots } else { 1 }, End::Front);
            if fronts_move {
                moves.load_moves(simd, stencil, &lanes, End::Front);
                fronts[(slots - 1) * len..][..len].fill(zero);
                for slot in (0..slots - 1).rev() {
                    let (front, next) = fronts[slot * len..][..2 * len].split_at_mut(len);
                    stepper.prepend(simd, moves.of(slot), next, front, scratch, watch)?;
                }
            }
            load_rows(simd, |lane| tasks[lane.min(tasks.len() - 1)].core, running);
            if !fronts_move {
                stepper.extend(simd, End::Front, heads.of(0), running, scratch, watch)?;
            }

            moves.load_moves(simd, stencil, &lanes, End::Back);
            tails.load_ends(simd, stencil, &lanes, slots, End::Back);
            let mut decays = Vec::from_iter(lanes.iter().filter_map(|lane| lane.series.decay));
            let mut rows = LaneRows::new(tasks.iter_mut().map(|task| Some(&mut task.rows)));
            rows.skip(V::WIDTH, self.prepared.term_columns().start);
            for slot in 0..slots {
                let terms = if fronts_move {
                    let terms = &mut fronts[slot * len..][..len];
                    concatenate(simd, support, terms, running, watch)?;
                    stepper.extend(simd, End::Front, heads.of(slot), terms, scratch, watch)?;
                    terms
                } else if is_finished {
                    &mut *running
                } else {
                    fronts[..len].copy_from_slice(running);
                    &mut fronts[..len]
                };
                stepper.extend(simd, End::Back, tails.of(slot), terms, scratch, watch)?;
                for (clock, counts) in self.slab.clocks.iter().zip(&counts) {
                    let scale = |lane: usize| {
                        let lane = &lanes[lane.min(lanes.len() - 1)];
                        clock.rescale(
                            lane.series,
                            lane.edge(slot, End::Front),
                            lane.edge(slot, End::Back),
                        )
                    };
                    counts.scale(simd, V::from_fn(simd, scale), terms, scratch);
                }
                // The ends of a window say nothing of steps that fade.
                for (index, lane) in lanes.iter().enumerate().filter(|_| decays.is_empty()) {
                    if let Some(cut) = lane.cuts.get(slot) {
                        self.set_chord(simd, lane.series, cut, index, terms);
                    }
                }
                rows.write(simd, self.readout.apply(simd, terms, scratch, watch)?)?;
                rows.skip(V::WIDTH, self.prepared.columns.row_len);
                if !decays.is_empty() {
                    let mut factor = zero;
                    for ((factor, decay), lane) in
                        factor.lanes_mut().iter_mut().zip(&mut decays).zip(&lanes)
                    {
                        *factor = decay
                            .factor(lane.edge(slot, End::Back), lane.edge(slot + 1, End::Back));
                    }
                    dilate(simd, support, factor, running);
                }
                stepper.extend(simd, End::Back, moves.of(slot), running, scratch, watch)?;
            }
        }
    }
}
