//! Bracket coefficients from the whole tensor logarithm, by Dynkin's formula: at level `n`,
//!
//! ```text
//! x = (1/n) Σ x(w) · [w₁, [w₂, … wₙ]]   over all words w.
//! ```
//!
//! Substitution from the Lyndon words alone is cheaper, but its rounding grows much faster with
//! depth: 20 times more at depth 8, and 10,000 times more at depth 12.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Basis;
use super::brackets::Brackets;
use super::change::{combine, dots};
use super::rewrite::Rewriter;
use crate::base::{Lanes, Result, Watch};
use crate::math::{Shape, Sparse};

pub(crate) struct Dynkin {
    shape: Shape,
    /// The number of basis elements at each level from 1.
    counts: Vec<usize>,
    /// For each level from 1: `[a, e]` for every letter `a` and element `e`, within the next level.
    brackets: Vec<Sparse>,
}

impl Dynkin {
    /// Whether this is the way to reach `basis` at this shape.
    pub(crate) fn is_needed(basis: Basis, shape: Shape) -> bool {
        matches!(basis, Basis::Brackets | Basis::Hall) && shape.depth >= 8 && shape.channels > 1
    }

    pub(crate) fn new(shape: Shape, basis: Basis, watch: &Watch) -> Result<Self> {
        // A rewritten bracket has more terms at each level.
        shape.check_size(8.0 * 1.5_f64.powi(shape.depth as i32))?;
        let basis = Brackets::new(shape, basis, watch)?;
        let mut rewriter = Rewriter::new(&basis, watch);
        let mut brackets = Vec::new();
        for level in 1..shape.depth {
            let (mut table, start) = (Sparse::new(), basis.level(level + 1).start as u32);
            for letter in basis.level(1) {
                for element in basis.level(level) {
                    let bracket =
                        rewriter.bracket(&[(letter as u32, 1.0)], &[(element as u32, 1.0)])?;
                    table
                        .push(bracket.into_iter().map(|(element, count)| (element - start, count)));
                }
            }
            brackets.push(table);
        }
        Ok(Self { shape, counts: shape.lyndon_counts(), brackets })
    }

    /// The room that [`Self::apply`] needs.
    pub(crate) fn scratch_len(&self) -> usize {
        self.counts.iter().sum::<usize>() + self.shape.level_len(self.shape.depth)
    }

    /// The coefficients, at the start of `scratch`. `tensor` is overwritten.
    #[simd]
    pub(crate) fn apply<'a, S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        tensor: &mut [V],
        scratch: &'a mut [V],
        watch: &Watch,
    ) -> Result<&'a [V]> {
        let (shape, counts) = (self.shape, &self.counts);
        let (coefficients, spare) = scratch.split_at_mut(counts.iter().sum());
        let mut places = coefficients.iter_mut();
        for level in 1..=shape.depth {
            // Horner's rule from the right: `inner` has a Lie element of level `k` for each prefix.
            let (mut inner, mut outer) = (&mut tensor[shape.level(level)], &mut *spare);
            for k in 1..level {
                let pairs = inner
                    .chunks_exact(shape.channels * counts[k - 1])
                    .zip(outer.chunks_exact_mut(counts[k]));
                for (inner, outer) in pairs.take(shape.level_len(level - k - 1)) {
                    combine(simd, inner, &self.brackets[k - 1], outer);
                    watch.spend(8 * inner.len())?;
                }
                std::mem::swap(&mut inner, &mut outer);
            }
            for (&sum, place) in inner[..counts[level - 1]].iter().zip(&mut places) {
                *place = sum * V::constant(simd, 1.0 / level as f64);
            }
        }
        Ok(coefficients)
    }

    /// The transpose of [`Self::apply`]: fills `tensor` from the start of `scratch`.
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        tensor: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let (shape, counts) = (self.shape, &self.counts);
        let (coefficients, spare) = scratch.split_at_mut(counts.iter().sum());
        let mut bars = coefficients.iter();
        for level in 1..=shape.depth {
            let (mut outer, mut inner) = (&mut tensor[shape.level(level)], &mut *spare);
            // They swap once for each level below, and the last must land in `tensor`.
            if level % 2 == 0 {
                std::mem::swap(&mut inner, &mut outer);
            }
            for (sum, &bar) in outer[..counts[level - 1]].iter_mut().zip(&mut bars) {
                *sum = bar * V::constant(simd, 1.0 / level as f64);
            }
            for k in (1..level).rev() {
                let pairs = inner
                    .chunks_exact_mut(shape.channels * counts[k - 1])
                    .zip(outer.chunks_exact(counts[k]));
                for (inner, outer) in pairs.take(shape.level_len(level - k - 1)) {
                    dots(simd, outer, &self.brackets[k - 1], inner);
                    watch.spend(8 * inner.len())?;
                }
                std::mem::swap(&mut inner, &mut outer);
            }
        }
        Ok(())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.brackets.iter().map(Sparse::bytes).sum()
    }
}
