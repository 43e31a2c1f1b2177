//! The terms that follow from a path's ends alone: `S(aᵏ) = (last − first)ᵏ / k!`.
//!
//! Summed step by step they would carry rounding, which differs from plan to plan. On closed paths
//! that rounding is all there is, and a scaler would blow it up into a feature.

use fearless_simd::{Level, Simd, dispatch};

use crate::base::Lanes;
use crate::base::sealed::Float as _;
use crate::math::Support;

/// Where a support has the powers of each letter.
pub(crate) struct Powers {
    /// For each word of level 1 in turn: its letter, and how many longer powers it has.
    letters: Vec<(usize, usize)>,
    /// The positions of those, by letter and then by length.
    positions: Vec<usize>,
    factorials: Factorials,
}

impl Powers {
    /// Those of up to `depth` letters.
    pub(super) fn new(support: &Support, depth: usize) -> Self {
        let (mut letters, mut positions) = (Vec::new(), Vec::new());
        for (first, (letter, _)) in support.level(1).zip(support.endings()) {
            let (start, mut position) = (positions.len(), first);
            positions.extend((2..=depth).map_while(|level| {
                position = support.child(level, position, letter)?;
                Some(position)
            }));
            letters.push((letter, positions.len() - start));
        }
        Self { letters, positions, factorials: Factorials::new(depth) }
    }

    /// The positions of the powers beyond level 1.
    pub(super) fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// Sets level 1 of the path in one lane to `chord(letter)`, where that is known.
    #[inline(always)]
    pub(crate) fn set_chord<S: Simd, V: Lanes<S>>(
        &self,
        _: S,
        terms: &mut [V],
        lane: usize,
        chord: impl Fn(usize) -> Option<f64>,
    ) {
        for (term, &(letter, _)) in terms.iter_mut().zip(&self.letters) {
            if let Some(change) = chord(letter) {
                // Adding zero turns −0 into 0.
                term.lanes_mut()[lane] = V::Scalar::from_f64(change + 0.0);
            }
        }
    }

    /// Sets the powers from level 1.
    #[inline(always)]
    pub(super) fn write<S: Simd, V: Lanes<S>>(&self, simd: S, terms: &mut [V]) {
        for (first, powers) in self.of_each_letter() {
            let (change, mut power) = (terms[first], terms[first]);
            for (&position, level) in powers.iter().zip(2..) {
                terms[position] = self.factorials.raise(simd, &mut power, change, level);
            }
        }
    }

    /// The transpose of [`Self::write`]: moves the cotangents of the powers to level 1.
    #[inline(always)]
    pub(super) fn pull<S: Simd, V: Lanes<S>>(&self, simd: S, terms: &[V], bar: &mut [V]) {
        for (first, powers) in self.of_each_letter() {
            // The derivative of each power is the one before it.
            let mut slope = terms[first];
            for (&position, level) in powers.iter().zip(2..) {
                let weight = std::mem::replace(&mut bar[position], V::zero(simd));
                bar[first] = weight.mul_add(slope, bar[first]);
                slope = slope * terms[first] * V::splat(simd, V::Scalar::RECIPROCALS[level]);
            }
        }
    }

    /// Each position of level 1, with those of its longer powers.
    #[inline(always)]
    fn of_each_letter(&self) -> impl Iterator<Item = (usize, &[usize])> {
        let mut rest = &self.positions[..];
        let next = move |&(_, count): &(usize, usize)| rest.split_off(..count).unwrap_or_default();
        self.letters.iter().map(next).enumerate()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.letters.as_slice()) + size_of_val(self.positions.as_slice())
    }
}

/// Gives `xᵏ / k!` with the bits of that very division, even where `xᵏ` or `k!` would overflow.
///
/// Both are scaled by the power of two that brings `k!` into (½, 1].
pub(crate) struct Factorials(Vec<(f64, f64)>);

impl Factorials {
    pub(crate) fn new(depth: usize) -> Self {
        let mut scaled = 1.0;
        let next = |level: usize| {
            let mut halving = 1.0;
            scaled *= level as f64;
            while scaled > 1.0 {
                (scaled, halving) = (scaled / 2.0, halving / 2.0);
            }
            (halving, scaled)
        };
        Self((2..=depth).map(next).collect())
    }

    /// The term at a `level` from 1.
    pub(crate) fn term(&self, x: f64, level: usize) -> f64 {
        let mut power = x;
        dispatch!(Level::baseline(), simd => {
            (2..=level).fold(x, |_, level| self.raise(simd, &mut power, x, level))
        })
    }

    /// Brings `power`, which starts as `x` at level 1, up to `level`, and returns the term there.
    #[inline(always)]
    fn raise<S: Simd, V: Lanes<S>>(&self, simd: S, power: &mut V, x: V, level: usize) -> V {
        let (halving, factorial) = self.0[level - 2];
        *power = *power * (x * V::constant(simd, halving));
        *power / V::constant(simd, factorial) + V::zero(simd)
    }
}
