//! How evenly the channels of a path move over time, which tells whether it may be pruned.
//!
//! A term that is solved from the shuffle identity is only as accurate as the largest word with the
//! same letters. That loses a term such as `S(y>x)` when x mostly moves before y. To rule it out,
//! cut the path into `m` consecutive *phases*. A word of `m` letters can take one letter from each,
//! so relative to its anagrams it is at least about as large as the path's *balance*,
//!
//! ```text
//! m! · Π over the phases, of the least (range in the phase / whole range) of any channel.
//! ```
//!
//! That is near 0.1 for a random walk, and 0 if some channel that moves rests for a whole phase.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::feed::Feed;
use super::recurrence::{BLOCK, Block};
use super::suspects::Tolerance;
use crate::base::sealed::Float as _;
use crate::base::{LaneSet, Lanes, Scratch};
use crate::engine::Span;

/// The ranges of each channel in each phase, for one path in each lane.
pub(super) struct Outline<V: 'static> {
    channels: usize,
    phases: usize,
    /// For each channel, its position and its whole range. Then for each phase, each channel's
    /// lowest and highest position.
    values: Scratch<V>,
    /// The steps that the phases share out. Any later ones belong to the last phase.
    shared_steps: usize,
    /// The current phase, the step at which it ends, and the steps seen so far.
    phase: usize,
    phase_end: usize,
    seen: usize,
}

/// What an outline says of the path in each lane.
pub(super) struct Verdict<'a, V> {
    /// Each channel's whole range.
    pub ranges: &'a [V],
    pub balance: V,
    /// The lanes in which every word must be walked.
    pub unprunable: LaneSet,
}

impl<V: Copy> Outline<V> {
    /// For words of up to `phases` letters.
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, channels: usize, phases: usize) -> Self
    where
        V: Lanes<S>,
    {
        let values = Scratch::new(2 * channels * (1 + phases), V::zero(simd));
        Self { channels, phases, values, shared_steps: 0, phase: 0, phase_end: 0, seen: 0 }
    }

    pub(super) fn phases(&self) -> usize {
        self.phases
    }

    /// The fewest of `steps` that any span takes, if that is enough to give each phase one.
    #[inline(always)]
    pub(super) fn shared_steps<'a>(
        &self,
        spans: &[impl AsRef<Span<'a>>],
        steps: &Range<usize>,
    ) -> Option<usize> {
        let taken = spans.iter().map(|span| span.as_ref().steps.min(steps.end));
        let fewest = taken.filter(|&end| end > steps.start).min()? - steps.start;
        (fewest >= self.phases).then_some(fewest)
    }

    /// Starts on new paths, and shares out their first `steps` among the phases.
    #[inline(always)]
    pub(super) fn start<S: Simd>(&mut self, simd: S, steps: usize)
    where
        V: Lanes<S>,
    {
        self.values[..4 * self.channels].fill(V::zero(simd));
        (self.shared_steps, self.phase, self.seen) = (steps, 0, 0);
        self.phase_end = self.end_of_phase();
    }

    /// Phases end with a block where they can, since whole blocks are the quickest to follow.
    #[inline(always)]
    fn end_of_phase(&self) -> usize {
        let unit = if self.shared_steps >= BLOCK * self.phases { BLOCK } else { 1 };
        match self.phase + 1 {
            next if next == self.phases => usize::MAX,
            next => next * (self.shared_steps / unit) / self.phases * unit,
        }
    }

    /// Follows the paths over the next `steps`, which `feed` has just loaded.
    #[simd]
    pub(super) fn follow<S: Simd>(&mut self, _simd: S, feed: &Feed<S, V>, steps: usize)
    where
        V: Lanes<S>,
    {
        let (mut step, end) = (0, steps.next_multiple_of(BLOCK));
        while step < end {
            if self.seen == self.phase_end {
                self.next_phase();
            }
            let count = (self.phase_end - self.seen).min(end - step);
            self.widen(&feed.increments, step..step + count);
            (step, self.seen) = (step + count, self.seen + count);
        }
    }

    /// The positions, the whole ranges, and the lowest and highest positions of each phase so far.
    #[inline(always)]
    fn split(&mut self) -> (&mut [V], &mut [V], &mut [[V; 2]]) {
        let (positions, rest) = self.values.split_at_mut(self.channels);
        let (ranges, rest) = rest.split_at_mut(self.channels);
        (positions, ranges, &mut rest.as_chunks_mut().0[..(self.phase + 1) * self.channels])
    }

    #[inline(always)]
    fn next_phase(&mut self) {
        self.phase += 1;
        self.phase_end = self.end_of_phase();
        let (positions, _, extremes) = self.split();
        let current = extremes.len() - positions.len();
        for (extremes, &position) in extremes[current..].iter_mut().zip(&*positions) {
            *extremes = [position; 2];
        }
    }

    /// Follows some steps within one phase. `increments` are by block and then by channel.
    #[inline(always)]
    fn widen<S: Simd>(&mut self, increments: &[Block<V>], steps: Range<usize>)
    where
        V: Lanes<S>,
    {
        let (positions, _, extremes) = self.split();
        let (channels, current) = (positions.len(), extremes.len() - positions.len());
        let is_whole = steps.start.is_multiple_of(BLOCK) && steps.end.is_multiple_of(BLOCK);
        for (channel, (position, extremes)) in
            positions.iter_mut().zip(&mut extremes[current..]).enumerate()
        {
            let mut track = (*position, *extremes);
            if is_whole {
                for block in steps.start / BLOCK..steps.end / BLOCK {
                    track = moved_on(track, &increments[block * channels + channel]);
                }
            } else {
                for step in steps.clone() {
                    let block = &increments[step / BLOCK * channels + channel];
                    track = moved_on(track, &[block[step % BLOCK]]);
                }
            }
            (*position, *extremes) = track;
        }
    }

    /// Judges the paths, once all of their steps have been followed.
    #[simd]
    pub(super) fn verdict<S: Simd>(&mut self, simd: S, tolerance: Tolerance) -> Verdict<'_, V>
    where
        V: Lanes<S>,
    {
        let (zero, one) = (V::zero(simd), V::constant(simd, 1.0));
        let (positions, ranges, extremes) = self.split();
        let (mut displacement, mut largest_range) = (zero, zero);
        for (channel, range) in ranges.iter_mut().enumerate() {
            let (mut lowest, mut highest) = (zero, zero);
            for &[low, high] in extremes[channel..].iter().step_by(positions.len()) {
                (lowest, highest) = (lowest.min(low), highest.max(high));
            }
            *range = highest - lowest;
            let share = range.at_most(zero, zero, positions[channel].abs() / *range);
            (displacement, largest_range) = (displacement.max(share), largest_range.max(*range));
        }
        let mut balance = one;
        for (extremes, phase) in extremes.chunks_exact(ranges.len()).zip(1..) {
            let mut least = one;
            for (&[low, high], &range) in extremes.iter().zip(&*ranges) {
                // A channel that never moves is in no term that is not zero.
                least = least.min(range.at_most(zero, one, (high - low) / range));
            }
            balance = balance * least * V::splat(simd, V::Scalar::INTEGERS[phase]);
        }
        // A path that ends where it began may retrace itself, and then every term cancels.
        let displacement = largest_range.at_most(zero, one, displacement);
        let least = V::constant(simd, tolerance.balance);
        Verdict { ranges, balance, unprunable: balance.min(displacement).below(least) }
    }
}

/// A position, with the lowest and highest so far, after some more steps. Those are measured from
/// their own start, so that they need not wait for the steps before.
#[inline(always)]
fn moved_on<S: Simd, V: Lanes<S>>((at, [low, high]): (V, [V; 2]), steps: &[V]) -> (V, [V; 2]) {
    let (mut moved, mut least, mut most) = (steps[0], steps[0], steps[0]);
    for &dx in &steps[1..] {
        moved = moved + dx;
        (least, most) = (least.min(moved), most.max(moved));
    }
    (at + moved, [low.min(at + least), high.max(at + most)])
}
