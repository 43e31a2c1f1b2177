//! Finds the solved terms that may have lost their digits.
//!
//! A term solved from `S(u) S(v) = S(w) + …` has an error in proportion to the scale of its
//! equation: that product or, where the terms have cancelled along the path, the product of the
//! letters' ranges over `k!`. A term far below that scale is *suspect*.

use fearless_simd::Simd;

use super::outline::Verdict;
use crate::base::{LaneSet, Lanes, Scratch};
use crate::math::Shape;

/// How much of their precision the solved terms must keep, as shares of their scale.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    /// The least [balance](super::outline) of a path that is pruned at all.
    pub(super) balance: f64,
    /// A smaller term is suspect.
    term: f64,
    /// The same in a [`WELL_BALANCED`] path. There a term is small only by chance, in a column of
    /// larger ones, or because it cancels in any method. It is enough to find those near the
    /// rounding itself, which may be exact zeros.
    balanced_term: f64,
}

/// A path of at least this balance has no term that the order of its moves makes small.
const WELL_BALANCED: f64 = 1.0 / 64.0;

impl Tolerance {
    /// Leaves a float64 result 8 digits and a float32 one 3, by whether the result and the
    /// arithmetic are in float32. Larger shares would walk more of a random walk's words again.
    pub(crate) fn new(single_result: bool, single_arithmetic: bool) -> Self {
        let (balance, term, balanced_term) = match (single_result, single_arithmetic) {
            (_, true) => (2e-3, 2e-3, 2e-5),
            (true, false) => (1e-7, 1e-7, 1e-8),
            (false, false) => (1e-5, 1e-4, 1e-5),
        };
        Self { balance, term, balanced_term }
    }
}

/// Checks the solved terms of one path in each lane.
pub(super) struct Suspects<V: 'static> {
    /// For each word below the top level, the product of its letters' ranges.
    ranges: Scratch<V>,
    share: V,
    /// The position of each suspect, with the lanes in which it is one.
    pub found: Vec<(usize, LaneSet)>,
}

impl<V: Copy> Suspects<V> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, shape: Shape) -> Self
    where
        V: Lanes<S>,
    {
        let len = shape.level_start(shape.depth).max(shape.channels);
        Self { ranges: Scratch::new(len, V::zero(simd)), share: V::zero(simd), found: Vec::new() }
    }

    /// Starts on new paths.
    #[inline(always)]
    pub(super) fn start<S: Simd>(&mut self, simd: S, verdict: &Verdict<V>, tolerance: Tolerance)
    where
        V: Lanes<S>,
    {
        self.found.clear();
        self.share = verdict.balance.at_most(
            V::constant(simd, WELL_BALANCED),
            V::constant(simd, tolerance.term),
            V::constant(simd, tolerance.balanced_term),
        );
        let (channels, products) = (verdict.ranges.len(), &mut *self.ranges);
        products[..channels].copy_from_slice(verdict.ranges);
        for parent in 0..products.len() / channels - 1 {
            let product = products[parent];
            let children = products[(parent + 1) * channels..].iter_mut();
            children.zip(verdict.ranges).for_each(|(child, &range)| *child = product * range);
        }
    }

    /// The test for the words of a level, where `per_order` is `1 / k!`, and the list to add to.
    #[inline(always)]
    pub(super) fn test<S: Simd>(
        &mut self,
        simd: S,
        per_order: f64,
    ) -> (Test<'_, V>, &mut Vec<(usize, LaneSet)>)
    where
        V: Lanes<S>,
    {
        let of_ranges = self.share * V::constant(simd, per_order);
        (Test { ranges: &self.ranges, of_product: self.share, of_ranges }, &mut self.found)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Test<'a, V> {
    ranges: &'a [V],
    of_product: V,
    of_ranges: V,
}

impl<V: Copy> Test<'_, V> {
    /// The lanes in which a `term` is suspect, if it was solved from the `product` of those at `u`
    /// and `v`.
    #[inline(always)]
    pub(super) fn lanes<S: Simd>(self, [u, v]: [usize; 2], product: V, term: V) -> LaneSet
    where
        V: Lanes<S>,
    {
        let by_ranges = self.ranges[u] * self.ranges[v] * self.of_ranges;
        term.abs().below(by_ranges.max(product.abs() * self.of_product))
    }
}
