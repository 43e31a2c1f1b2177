//! Counts every extension of one word at once, in float32.
//!
//! One pass over a row gives the counts of the word followed by each type, and a pass backwards
//! gives each type followed by the word. The lanes of a vector hold four gaps. No multiplication is
//! fused with an addition, so every CPU finds the same words.

use fearless_simd::{Simd, f32x4, i32x4, prelude::*};

use super::sample::Step;
use crate::math::End;

pub(super) type Lanes = [f32; 4];

/// Keeps a sum that decays from becoming subnormal, and so slow. It is lost beside any real count.
pub(super) const FLOOR: f32 = 1e-20;

/// The matches of a word's prefixes in the steps so far.
pub(super) struct Matcher<'a, S: Simd> {
    /// In the order in which they are read.
    pub letters: &'a [u32],
    /// For each prefix, its matches, each weighed by the idle since it began.
    pub opens: &'a mut [f32x4<S>],
    /// What each lane keeps of a match at an idle event.
    pub kept: f32x4<S>,
}

/// For each type, sums for the word that it extends.
pub(super) struct Sums {
    /// In the current row.
    counts: Vec<Lanes>,
    /// Over the rows: of the damped counts, their squares, and their products with each residual.
    moments: Vec<Lanes>,
    supports: Vec<u32>,
    /// The types whose support is not zero.
    seen: Vec<u32>,
}

impl<S: Simd> Matcher<'_, S> {
    /// Reads a row towards a side, and gives the steps beyond its first match, which have counts.
    #[inline(always)]
    pub(super) fn count<'s>(mut self, steps: &'s [Step], side: End, sums: &mut Sums) -> &'s [Step] {
        let Some((start, matched)) = self.first_match(steps, side) else { return &[] };
        if side == End::Back {
            for step in &steps[start..matched] {
                self.advance(step, step.kept);
            }
            for step in &steps[matched..] {
                self.extend(step, step.kept, sums);
                self.advance(step, step.kept);
            }
            return &steps[matched..];
        }
        // Backwards, the time to a step is what the step after it has.
        let (end, matched, mut waited) = (steps.len() - start, steps.len() - matched, 1.0);
        for step in steps[matched..end].iter().rev() {
            self.advance(step, std::mem::replace(&mut waited, step.kept));
        }
        for step in steps[..matched].iter().rev() {
            self.extend(step, waited, sums);
            self.advance(step, std::mem::replace(&mut waited, step.kept));
        }
        &steps[..matched]
    }

    /// How many steps are read before the earliest match, and how many up to its end.
    #[inline(always)]
    fn first_match(&self, steps: &[Step], side: End) -> Option<(usize, usize)> {
        let (mut start, mut read) = (None, 0);
        for &letter in self.letters {
            let is_it = |step: &Step| step.code == letter && step.weight != 0.0;
            read += match side {
                End::Back => steps[read..].iter().position(is_it),
                End::Front => steps[..steps.len() - read].iter().rev().position(is_it),
            }?;
            start.get_or_insert(read);
            read += 1;
        }
        Some((start.unwrap_or(0), read))
    }

    /// The matches of the prefix of this length, of which a wait has left a share.
    #[inline(always)]
    fn open(&self, length: usize, waited: f32) -> f32x4<S> {
        if length == 0 {
            f32x4::splat(self.kept.simd, 1.0)
        } else {
            self.opens[length - 1] * waited
        }
    }

    #[inline(always)]
    fn extend(&self, step: &Step, waited: f32, sums: &mut Sums) {
        let new = self.open(self.letters.len(), waited) * step.weight;
        add(&mut sums.counts[step.code as usize], new);
    }

    #[inline(always)]
    fn advance(&mut self, step: &Step, waited: f32) {
        for last in (0..self.letters.len()).rev() {
            // A branch here would often miss.
            let mask = u32::from(step.code == self.letters[last]).wrapping_neg();
            let new =
                self.open(last, waited) * f32::from_bits(step.weight.to_bits() & mask) + FLOOR;
            self.opens[last] = self.opens[last] * (self.kept * waited) + new;
        }
    }
}

impl Sums {
    pub(super) fn new(types: usize, residuals: usize) -> Self {
        let (counts, moments) = (vec![[0.0; 4]; types], vec![[0.0; 4]; types * (2 + residuals)]);
        Self { counts, moments, supports: vec![0; types], seen: Vec::new() }
    }

    /// Moves the counts of the types in some steps into the moments. A type that comes again then
    /// has none, and adds nothing, which is cheaper than to test for it.
    #[inline(always)]
    pub(super) fn add_row<S: Simd>(&mut self, simd: S, steps: &[Step], residuals: &[f32]) {
        let stride = 2 + residuals.len();
        let (counts, moments, supports) =
            (&mut self.counts[..], &mut self.moments[..], &mut self.supports[..]);
        for step in steps {
            let code = step.code as usize;
            let count = std::mem::replace(&mut counts[code], [0.0; 4]);
            let occurs = u32::from(count[0] != 0.0);
            if supports[code] < occurs {
                self.seen.push(step.code);
            }
            supports[code] += occurs;
            let damped = rough_log2_1p(f32x4::from_slice(simd, &count));
            let (own, products) = moments[code * stride..][..stride].split_at_mut(2);
            add(&mut own[0], damped);
            add(&mut own[1], damped * damped);
            match (products, residuals) {
                ([only], &[residual]) => add(only, damped * residual),
                (products, _) => {
                    for (sum, &residual) in products.iter_mut().zip(residuals) {
                        add(sum, damped * residual);
                    }
                }
            }
        }
    }

    /// Hands over each type that was seen, with its support and its moments, and clears them.
    pub(super) fn drain(&mut self, mut each: impl FnMut(usize, usize, &[Lanes])) {
        let stride = self.moments.len() / self.counts.len().max(1);
        for letter in self.seen.drain(..).map(|code| code as usize) {
            let moments = &mut self.moments[letter * stride..][..stride];
            each(letter, std::mem::take(&mut self.supports[letter]) as usize, moments);
            moments.fill([0.0; 4]);
        }
    }
}

#[inline(always)]
fn add<S: Simd>(sum: &mut Lanes, new: f32x4<S>) {
    (f32x4::from_slice(new.simd, sum) + new).store_slice(sum);
}

/// `log₂(1 + |value|)` with its sign, exact at powers of two and straight between them. A float's
/// bits are that already.
#[inline(always)]
fn rough_log2_1p<S: Simd>(value: f32x4<S>) -> f32x4<S> {
    let bits = (value.abs() + 1.0).bitcast::<i32x4<S>>() - 1.0_f32.to_bits().cast_signed();
    (bits.to_float::<f32x4<S>>() * f32::EPSILON).copysign(value)
}
