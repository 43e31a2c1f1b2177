//! Multiplies a signature by that of one step, `exp(dx)` or `1 + dx`, on either side.
//!
//! The kernel is faster over many steps. This is for when the signature is wanted after each.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Support, concatenate};
use crate::Result;
use crate::number::sealed::Float as _;
use crate::runtime::Watch;
use crate::simd::Lanes;

/// Which end of the path a step joins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Front,
    Back,
}

/// Extends signatures over one support.
#[derive(Clone, Copy)]
pub(crate) struct Stepper<'a> {
    pub support: &'a Support,
    pub strict: bool,
}

impl Stepper<'_> {
    /// The room that [`Self::extend`] needs.
    pub(crate) fn scratch_len(self) -> usize {
        let Support { shape, dense_depth, .. } = *self.support;
        if dense_depth < shape.depth {
            self.support.len()
        } else {
            2 * shape.level_len(shape.depth - 1)
        }
    }

    #[simd]
    pub(crate) fn extend<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        end: End,
        dx: &[V],
        terms: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let support = self.support;
        if support.dense_depth < support.shape.depth {
            return self.extend_listed(simd, end, dx, terms, &mut scratch[..support.len()], watch);
        }
        // Horner's rule, from the top level down so that each reads the lower ones unchanged.
        let (mut row, mut next) = scratch.split_at_mut(scratch.len() / 2);
        for level in (1..=support.shape.depth).rev() {
            let (lower, out) =
                terms[..support.level(level).end].split_at_mut(support.level(level).start);
            let reciprocal = |j: usize| V::splat(simd, V::Scalar::RECIPROCALS[j]);
            if self.strict && level > 1 {
                outer(end, &lower[support.level(level - 1)], dx, out, |_, term, product| {
                    term + product
                });
                continue;
            }
            let mut len = 1;
            row[0] = if self.strict { reciprocal(1) } else { reciprocal(level) };
            for k in 1..level {
                let (below, scale) = (&lower[support.level(k)], reciprocal(level - k));
                outer(end, &row[..len], dx, &mut next[..below.len()], |at, _, product| {
                    (below[at] + product) * scale
                });
                (row, next, len) = (next, row, below.len());
            }
            outer(end, &row[..len], dx, out, |_, term, product| term + product);
        }
        watch.spend(2 * terms.len())
    }

    /// For chosen words, writes the step's own signature and multiplies by it.
    #[inline(always)]
    fn extend_listed<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        end: End,
        dx: &[V],
        terms: &mut [V],
        step: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let support = self.support;
        for level in 1..=support.shape.depth {
            let scale = V::constant(simd, if self.strict { 0.0 } else { 1.0 / level as f64 });
            let endings = support.listed(level).into_iter().flat_map(|listed| &listed.endings);
            for (position, &(letter, rest)) in support.level(level).zip(endings) {
                let dx = dx[letter as usize];
                step[position] = if level == 1 { dx } else { step[rest as usize] * dx * scale };
            }
        }
        if end == End::Back {
            return concatenate(simd, support, terms, step, watch);
        }
        concatenate(simd, support, step, terms, watch)?;
        terms.copy_from_slice(step);
        Ok(())
    }
}

/// Sets each place of `out` to `update(index, its value, the entry of row ⊗ dx or dx ⊗ row)`.
#[inline(always)]
fn outer<V: Copy + std::ops::Mul<Output = V>>(
    end: End,
    row: &[V],
    dx: &[V],
    out: &mut [V],
    update: impl Fn(usize, V, V) -> V,
) {
    let (left, right) = if end == End::Back { (row, dx) } else { (dx, row) };
    for (i, &left) in left.iter().enumerate() {
        let start = i * right.len();
        for (j, (place, &right)) in out[start..][..right.len()].iter_mut().zip(right).enumerate() {
            *place = update(start + j, *place, left * right);
        }
    }
}

/// How often one letter occurs in each word of a support.
#[derive(Clone)]
pub(crate) struct LetterCounts {
    counts: Vec<u8>,
    depth: usize,
}

impl LetterCounts {
    pub(crate) fn new(support: &Support, letter: usize) -> Self {
        let mut counts: Vec<u8> = Vec::with_capacity(support.len());
        for (last, rest) in support.endings() {
            counts.push(rest.map_or(0, |rest| counts[rest]) + u8::from(last == letter));
        }
        Self { counts, depth: support.shape.depth }
    }

    /// Gives the signature of the path with that channel multiplied by `factor`. `powers` has room
    /// for one more value than the depth.
    #[inline(always)]
    pub(crate) fn scale<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        factor: V,
        terms: &mut [V],
        powers: &mut [V],
    ) {
        powers[0] = V::constant(simd, 1.0);
        for count in 1..=self.depth {
            powers[count] = powers[count - 1] * factor;
        }
        for (term, &count) in terms.iter_mut().zip(&self.counts) {
            *term = *term * powers[usize::from(count)];
        }
    }
}
