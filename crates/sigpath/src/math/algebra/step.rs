//! Multiplies a signature by that of one step, `exp(dx)` or `1 + dx`, on either side.
//!
//! The walk is faster over many steps. This is for when the signature is wanted after each.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::series::concatenate;
use super::small::{SMALL_TERMS, for_levels_down, with_constant_channels, with_constant_shape};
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
                End::Front => {
                    self.step::<S, V, true, false>(simd, dx, (&[], terms), scratch, watch)?
                }
                End::Back => {
                    self.step::<S, V, false, false>(simd, dx, (&[], terms), scratch, watch)?
                }
            }
        }
        Ok(())
    }

    /// Writes `source` with some steps joined to its front, for less than a copy and then the steps.
    #[inline(always)]
    pub(crate) fn prepend<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        increments: &[V],
        source: &[V],
        terms: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let Support { shape, dense_depth, .. } = *self.support;
        let last =
            increments.len().checked_sub(shape.channels).filter(|_| dense_depth == shape.depth);
        match last {
            Some(last) => self.step::<S, V, true, true>(
                simd,
                &increments[last..],
                (source, terms),
                scratch,
                watch,
            )?,
            None => terms.copy_from_slice(source),
        }
        self.extend(
            simd,
            End::Front,
            &increments[..last.unwrap_or(increments.len())],
            terms,
            scratch,
            watch,
        )
    }

    /// Takes one step from `terms`, or if it `COPIES`, from `source`.
    #[simd]
    fn step<S: Simd, V: Lanes<S>, const FRONT: bool, const COPIES: bool>(
        self,
        simd: S,
        dx: &[V],
        (source, terms): (&[V], &mut [V]),
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let (support, end) = (self.support, if FRONT { End::Front } else { End::Back });
        if !COPIES && support.dense_depth < support.shape.depth {
            return self.extend_listed(simd, end, dx, terms, &mut scratch[..support.len()], watch);
        }
        let (shape, source) = (support.shape, COPIES.then_some(source));
        // From the top level down, so that each reads the lower ones unchanged.
        if support.len() <= SMALL_TERMS {
            with_constant_shape!(shape => {
                for_levels_down!(level from shape.depth => {
                    self.horner(simd, shape, level, (end, dx), (source, terms), scratch);
                });
            });
        } else {
            with_constant_channels!(shape => for level in (2..shape.depth + 1).rev() {
                self.horner(simd, shape, level, (end, dx), (source, terms), scratch);
            });
        }
        for (at, (term, &dx)) in terms[..dx.len()].iter_mut().zip(dx).enumerate() {
            *term = source.map_or(*term, |source| source[at]) + dx;
        }
        watch.spend(2 * terms.len())
    }

    /// Updates one level by Horner's rule.
    #[inline(always)]
    fn horner<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        shape: Shape,
        level: usize,
        (end, dx): (End, &[V]),
        (source, terms): (Option<&[V]>, &mut [V]),
        scratch: &mut [V],
    ) {
        let (dx, at_level) = (&dx[..shape.channels], shape.level(level));
        let (lower, out) = terms[..at_level.end].split_at_mut(at_level.start);
        let lower = source.unwrap_or(lower);
        let reciprocal = |j: usize| V::splat(simd, V::Scalar::RECIPROCALS[j]);
        let last = &lower[shape.level(level - 1)];
        let (mut row, mut next) = scratch[..2 * last.len()].split_at_mut(last.len());
        if !self.strict {
            // The first row is spelled out, so that a small shape is left with no loop to unroll.
            let (outermost, scale) = (reciprocal(level), reciprocal(level - 1));
            for ((row, &below), &dx) in row.iter_mut().zip(&lower[shape.level(1)]).zip(dx) {
                *row = dx.mul_add(outermost, below) * scale;
            }
            let (mut start, mut len) = (dx.len(), dx.len());
            for k in 2..level {
                let below = Some(&lower[start..][..len * dx.len()]);
                add_outer(end, &row[..len], dx, below, Some(reciprocal(level - k)), next);
                (row, next, start, len) = (next, row, start + len * dx.len(), len * dx.len());
            }
        }
        let old = source.map(|source| &source[at_level]);
        add_outer(end, if self.strict { last } else { row }, dx, old, None, out);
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

/// Sets `out` to `(base + row ⊗ dx) · scale`, or at the front the same with `dx ⊗ row`. Without a
/// `base`, it adds to what `out` has.
#[inline(always)]
fn add_outer<S: Simd, V: Lanes<S>>(
    end: End,
    row: &[V],
    dx: &[V],
    base: Option<&[V]>,
    scale: Option<V>,
    out: &mut [V],
) {
    let (factors, line) = if end == End::Back { (row, dx) } else { (dx, row) };
    let len = factors.len() * line.len();
    let (mut out, mut base) = (&mut out[..len], base.map(|base| &base[..len]));
    for &factor in factors {
        let terms = out.split_off_mut(..line.len()).expect("there is a line for each factor");
        let base = base.as_mut().map(|base| base.split_off(..line.len()).expect("it is as long"));
        for (at, (term, &other)) in terms.iter_mut().zip(line).enumerate() {
            let sum = factor.mul_add(other, base.map_or(*term, |base| base[at]));
            *term = scale.map_or(sum, |scale| sum * scale);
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
