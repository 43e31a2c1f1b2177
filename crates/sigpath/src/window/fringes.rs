//! Finishes the windows of some runs, one run per SIMD lane: steps outwards from each core, adds
//! each window's head and tail, scales its time, and reads out its features.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::runs::Run;
use super::{Cut, Slab};
use crate::Result;
use crate::algebra::{End, LetterCounts, Stepper, concatenate};
use crate::augment::{Clock, Stencil};
use crate::engine::{Readout, store};
use crate::number::Row;
use crate::runtime::{Scratch, Watch};
use crate::simd::{Lanes, MAX_WIDTH, load_rows};

/// A run, the signature of its core, and the rows for its windows.
pub(super) struct Task<'a> {
    pub run: &'a Run,
    pub core: &'a [f64],
    pub rows: Row<'a>,
}

/// What all the runs of a slab share.
pub(super) struct Fringes<'a> {
    pub slab: &'a Slab<'a>,
    pub stencil: &'a Stencil,
    pub clocks: Vec<(Clock, LetterCounts)>,
    pub readout: &'a Readout,
    pub stepper: Stepper<'a>,
    pub longest_run: usize,
    pub out_len: usize,
    pub constant_len: usize,
}

/// Some steps for each lane, and where each lane's start.
struct Steps {
    letters: usize,
    /// The first step is all zeros, for lanes that have nothing to do.
    increments: Vec<f64>,
    starts: [usize; MAX_WIDTH],
}

impl Steps {
    fn new(letters: usize) -> Self {
        Self { letters, increments: Vec::new(), starts: [0; MAX_WIDTH] }
    }

    /// Room for a lane's steps. Lanes are filled in order, and the first forgets the old ones.
    fn room(&mut self, lane: usize, steps: usize) -> &mut [f64] {
        let start = if lane == 0 { self.letters } else { self.increments.len() };
        self.increments.resize(start + steps * self.letters, 0.0);
        self.starts[lane] = start;
        &mut self.increments[start..]
    }
}

/// One thread's working memory.
struct Stepping<'a, V> {
    stepper: Stepper<'a>,
    dx: &'a mut [V],
    scratch: &'a mut [V],
    watch: &'a Watch<'a>,
}

impl<V: Copy> Stepping<'_, V> {
    /// Joins `ranges[lane]` of each lane's steps to one end of `terms`.
    #[inline(always)]
    fn extend<S: Simd>(
        &mut self,
        simd: S,
        end: End,
        steps: &Steps,
        ranges: &[Range<usize>],
        terms: &mut [V],
    ) -> Result<()>
    where
        V: Lanes<S, Scalar = f64>,
    {
        for taken in 0..ranges.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
            let mut starts = [0; MAX_WIDTH];
            for ((start, range), first) in starts.iter_mut().zip(ranges).zip(steps.starts) {
                if taken < range.len() {
                    let step =
                        if end == End::Back { range.start + taken } else { range.end - 1 - taken };
                    *start = first + step * steps.letters;
                }
            }
            for (letter, dx) in self.dx.iter_mut().enumerate() {
                *dx = V::from_fn(
                    simd,
                    #[inline(always)]
                    |lane| steps.increments[starts[lane] + letter],
                );
            }
            self.stepper.extend(simd, end, self.dx, terms, self.scratch, self.watch)?;
        }
        Ok(())
    }
}

impl Fringes<'_> {
    /// Finishes groups of up to one run per lane, longest first, until `take` gives no more.
    #[simd]
    pub(super) fn work<'a, S: Simd, V: Lanes<S, Scalar = f64>>(
        &self,
        simd: S,
        take: &mut dyn FnMut(usize) -> Vec<Task<'a>>,
        watch: &Watch,
    ) -> Result<()> {
        let (stencil, support) = (self.stencil, self.stepper.support);
        let (len, zero) = (support.len(), V::zero(simd));
        let spare =
            self.stepper.scratch_len().max(self.readout.scratch_len()).max(support.shape.depth + 1);
        let mut memory = Scratch::new((self.longest_run + 2) * len + stencil.letters + spare, zero);
        let (fronts, rest) = memory.split_at_mut(self.longest_run * len);
        let (running, rest) = rest.split_at_mut(len);
        let (factor, rest) = rest.split_at_mut(len);
        let (dx, scratch) = rest.split_at_mut(stencil.letters);
        let mut stepping = Stepping { stepper: self.stepper, dx, scratch, watch };
        let (mut body, mut ends) = (Steps::new(stencil.letters), Steps::new(stencil.letters));
        let mut ranges = [const { 0..0 }; MAX_WIDTH];

        loop {
            let mut tasks = take(V::WIDTH);
            let Some(slots) = tasks.first().map(|task| task.run.cuts.len()) else { return Ok(()) };
            let lanes: Vec<&[Cut]> =
                tasks.iter().map(|task| &self.slab.cuts[task.run.cuts.clone()]).collect();
            let ranges = &mut ranges[..lanes.len()];
            // A lane whose run is over stays at its last window.
            let points =
                |lane: usize, slot: usize| &lanes[lane][slot.min(lanes[lane].len() - 1)].points;
            let series = |lane: usize| &self.slab.series[lanes[lane][0].series];
            let per_point = stencil.body.steps;
            // Loads each lane's body from its first window's start or end to its last window's.
            let load_body = |body: &mut Steps, edge: fn(&Range<usize>) -> usize| {
                for lane in 0..lanes.len() {
                    let (from, to) = (edge(points(lane, 0)), edge(points(lane, slots)));
                    let count = (to - from) * per_point;
                    stencil.unscaled(
                        &stencil.body,
                        series(lane),
                        from,
                        0..count,
                        body.room(lane, count),
                    );
                }
            };
            let between =
                |ranges: &mut [Range<usize>], slot: usize, edge: fn(&Range<usize>) -> usize| {
                    for (lane, range) in ranges.iter_mut().enumerate() {
                        let step =
                            |slot| (edge(points(lane, slot)) - edge(points(lane, 0))) * per_point;
                        *range = step(slot)..step(slot + 1);
                    }
                };
            let load_end =
                |ends: &mut Steps, ranges: &mut [Range<usize>], slot: usize, end: End| {
                    let part = if end == End::Front { &stencil.head } else { &stencil.tail };
                    for (lane, range) in ranges.iter_mut().enumerate() {
                        let points = points(lane, slot);
                        *range = 0..if points.is_empty() { 0 } else { part.steps };
                        let point = if end == End::Front { first(points) } else { last(points) };
                        stencil.unscaled(
                            part,
                            series(lane),
                            point,
                            range.clone(),
                            ends.room(lane, range.len()),
                        );
                    }
                };

            let fronts_move =
                (0..lanes.len()).any(|lane| points(lane, 0).start < points(lane, slots).start);
            if fronts_move {
                load_body(&mut body, first);
                running.fill(zero);
                for (slot, front) in fronts.chunks_exact_mut(len).take(slots).enumerate().rev() {
                    between(ranges, slot, first);
                    stepping.extend(simd, End::Front, &body, ranges, running)?;
                    front.copy_from_slice(running);
                    if stencil.head.steps > 0 {
                        load_end(&mut ends, ranges, slot, End::Front);
                        stepping.extend(simd, End::Front, &ends, ranges, front)?;
                    }
                }
            }
            load_rows(
                simd,
                #[inline(always)]
                |lane| tasks[lane.min(tasks.len() - 1)].core,
                running,
            );
            if !fronts_move {
                load_end(&mut ends, ranges, 0, End::Front);
                stepping.extend(simd, End::Front, &ends, ranges, running)?;
            }

            load_body(&mut body, last);
            for slot in 0..slots {
                factor.copy_from_slice(running);
                let terms = if fronts_move {
                    let front = &mut fronts[slot * len..][..len];
                    concatenate(simd, support, front, factor, watch)?;
                    front
                } else {
                    &mut *factor
                };
                if stencil.tail.steps > 0 {
                    load_end(&mut ends, ranges, slot, End::Back);
                    stepping.extend(simd, End::Back, &ends, ranges, terms)?;
                }
                for (clock, counts) in &self.clocks {
                    let divisor = |lane: usize| {
                        clock.divisor(
                            series(lane)
                                .elapsed(first(points(lane, slot)), last(points(lane, slot))),
                        )
                    };
                    counts.scale(
                        simd,
                        V::from_fn(simd, |lane| 1.0 / divisor(lane.min(lanes.len() - 1))),
                        terms,
                        stepping.scratch,
                    );
                }
                let features = self.readout.apply(simd, terms, stepping.scratch, watch)?;
                let mut rows: [Option<Row>; MAX_WIDTH] = Default::default();
                for (row, task) in
                    rows.iter_mut().zip(&mut tasks).filter(|(_, task)| slot < task.run.cuts.len())
                {
                    row.insert(task.rows.split_off(self.out_len)).split_off(self.constant_len);
                }
                store(simd, features, rows[..V::WIDTH].iter_mut().map(Option::as_mut))?;
                between(ranges, slot, last);
                stepping.extend(simd, End::Back, &body, ranges, running)?;
            }
        }
    }
}

fn first(points: &Range<usize>) -> usize {
    points.start
}

/// The last point. For an empty window it is the same as [`first`].
fn last(points: &Range<usize>) -> usize {
    points.end.saturating_sub(1).max(points.start)
}
