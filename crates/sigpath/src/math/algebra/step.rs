//! Multiplies a signature by that of one step, `exp(dx)` or `1 + dx`, on either side.
//!
//! The walk is faster over many steps. This is for when the signature is wanted after each.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::series::concatenate;
use super::small::{for_levels_down, with_constant_shape};
use super::support::Support;
use crate::base::sealed::Float as _;
use crate::base::{Lanes, Result, Watch, without_subnormal};
use crate::math::Shape;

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
    /// The room that [`Self::extend`] and [`LetterCounts::scale`] need.
    pub(crate) fn scratch_len(self) -> usize {
        let Support { shape, dense_depth, .. } = *self.support;
        let rows = if dense_depth < shape.depth {
            self.support.len()
        } else {
            2 * shape.level_len(shape.depth - 1)
        };
        rows.max(shape.depth + 1)
    }

    /// Joins some steps, given by their increments one after another, to one end of `terms`.
    #[inline(always)]
    pub(crate) fn extend<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        end: End,
        increments: &[V],
        terms: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let (letters, mut rest) = (self.support.shape.channels, increments);
        while let Some(dx) = if end == End::Back {
            rest.split_off(..letters)
        } else {
            rest.len().checked_sub(letters).and_then(|last| rest.split_off(last..))
        } {
            match end {
                End::Front => self.step::<S, V, true>(simd, dx, terms, scratch, watch)?,
                End::Back => self.step::<S, V, false>(simd, dx, terms, scratch, watch)?,
            }
        }
        Ok(())
    }

    #[simd]
    fn step<S: Simd, V: Lanes<S>, const FRONT: bool>(
        self,
        simd: S,
        dx: &[V],
        terms: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let (support, end) = (self.support, if FRONT { End::Front } else { End::Back });
        if support.dense_depth < support.shape.depth {
            return self.extend_listed(simd, end, dx, terms, &mut scratch[..support.len()], watch);
        }
        let shape = support.shape;
        with_constant_shape!(shape => {
            let dx = &dx[..shape.channels];
            // From the top level down, so that each reads the lower ones unchanged.
            for_levels_down!(level from shape.depth => {
                self.horner(simd, shape, level, end, dx, terms, scratch);
            });
            for (term, &dx) in terms[..dx.len()].iter_mut().zip(dx) {
                *term = *term + dx;
            }
        });
        watch.spend(2 * terms.len())
    }

    /// Updates one level by Horner's rule.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "the shape must stay a constant")]
    fn horner<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        shape: Shape,
        level: usize,
        end: End,
        dx: &[V],
        terms: &mut [V],
        scratch: &mut [V],
    ) {
        let (lower, out) = terms[..shape.level(level).end].split_at_mut(shape.level(level).start);
        let reciprocal = |j: usize| V::splat(simd, V::Scalar::RECIPROCALS[j]);
        let last = &lower[shape.level(level - 1)];
        let (mut row, mut next) = scratch[..2 * last.len()].split_at_mut(last.len());
        if !self.strict {
            // The first row is spelled out, so that a small shape is left with no loop to unroll.
            let (outermost, scale) = (reciprocal(level), reciprocal(level - 1));
            for ((row, &below), &dx) in row.iter_mut().zip(&lower[shape.level(1)]).zip(dx) {
                *row = dx.mul_add(outermost, below) * scale;
            }
            for k in 2..level {
                let (below, scale) = (&lower[shape.level(k)], reciprocal(level - k));
                outer(
                    end,
                    &row[..shape.level_len(k - 1)],
                    dx,
                    #[inline(always)]
                    |at, a, b| next[at] = a.mul_add(b, below[at]) * scale,
                );
                (row, next) = (next, row);
            }
        }
        outer(
            end,
            if self.strict { last } else { row },
            dx,
            #[inline(always)]
            |at, a, b| out[at] = a.mul_add(b, out[at]),
        );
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

/// Visits each entry of `row ⊗ dx`, or at the front `dx ⊗ row`, as its index and its two factors.
#[inline(always)]
fn outer<V: Copy>(end: End, row: &[V], dx: &[V], mut visit: impl FnMut(usize, V, V)) {
    if end == End::Back {
        for (i, &a) in row.iter().enumerate() {
            for (j, &b) in dx.iter().enumerate() {
                visit(i * dx.len() + j, a, b);
            }
        }
    } else {
        for (j, &b) in dx.iter().enumerate() {
            for (i, &a) in row.iter().enumerate() {
                visit(j * row.len() + i, a, b);
            }
        }
    }
}

/// Gives the signature of the path with every step multiplied by `factor`. `terms` may lack the top
/// level. Each term is only multiplied by a number, so this serves for their cotangents too.
#[inline(always)]
pub(crate) fn dilate<S: Simd, V: Lanes<S>>(
    _: S,
    support: &Support,
    factor: V,
    mut terms: &mut [V],
) {
    let mut power = factor;
    for level in 1..=support.shape.depth {
        let Some(terms) = terms.split_off_mut(..support.level(level).len()) else { break };
        terms.iter_mut().for_each(|term| *term = *term * power);
        power = power * factor;
    }
}

/// The same for a signature that will go on fading.
#[inline(always)]
pub(crate) fn fade<S: Simd>(simd: S, support: &Support, factor: f64, terms: &mut [f64]) {
    dilate(simd, support, factor, terms);
    terms.iter_mut().for_each(|term| *term = without_subnormal(*term));
}

/// How often one letter occurs in each word of a support.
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
