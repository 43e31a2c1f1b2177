//! A signature that grows by one step along one axis at a time.
//!
//! Level `k` is kept times `k!`. A step of size `w` along `e` then adds `C(k, j)·wʲ` times each
//! term of level `k − j` to that word with `j` more `e`s, and counts stay exact integers. Strict
//! sums have only `j = 1`, and are kept as they are.

use fearless_simd::Simd;

use super::track::EventReadout;
use crate::math::End;

/// One row's non-zero terms, by increasing column.
#[derive(Default)]
pub(super) struct SparseRow {
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
}

impl SparseRow {
    pub(super) fn clear(&mut self) {
        self.columns.clear();
        self.values.clear();
    }
}

/// A way to store the terms. All give the same bits.
pub(super) trait Product: Clone {
    /// Adds `factor` times each term of the level `from` to the word of the level `to` that has
    /// `letter` repeated at one side.
    fn spread<S: Simd>(&mut self, simd: S, spread: Spread);

    /// Scales every step so far by `factor`.
    fn fade(&mut self, factor: f64);

    /// Appends the terms that are not zero.
    fn list(&self, readout: &EventReadout, entries: &mut SparseRow);

    /// About how many operations a step takes.
    fn step_cost(&self) -> usize;
}

/// The arguments of [`Product::spread`].
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub from: usize,
    pub to: usize,
    pub letter: usize,
    pub side: End,
    pub factor: f64,
}

/// The coefficients of a step, and what each level is kept multiplied by.
pub(super) struct Rule {
    /// For each level `k` from 1, the coefficient of `wʲ` for `j` from 1.
    pub coefficients: Vec<Vec<f64>>,
    /// For each level from 0.
    pub multiples: Vec<f64>,
}

impl Rule {
    pub(super) fn new(depth: usize, strict: bool) -> Self {
        let mut rule = Self { coefficients: Vec::new(), multiples: vec![1.0] };
        let mut binomials = vec![1.0];
        for level in 1..=depth {
            binomials.push(0.0);
            (1..=level).rev().for_each(|j| binomials[j] += binomials[j - 1]);
            rule.coefficients.push(if strict { vec![1.0] } else { binomials[1..].to_vec() });
            rule.multiples
                .push(rule.multiples[level - 1] * if strict { 1.0 } else { level as f64 });
        }
        rule
    }

    /// The terms of one step at its letter, that letter twice, and so on.
    pub(super) fn terms_of_step(&self, size: f64) -> impl Iterator<Item = f64> {
        let powers = self.coefficients.last().map_or(0, Vec::len);
        (1..=powers).map(move |level| size.powi(level as i32) / self.multiples[level])
    }

    #[inline(always)]
    pub(super) fn step<S: Simd>(
        &self,
        simd: S,
        product: &mut impl Product,
        side: End,
        (letter, size): (usize, f64),
    ) {
        // From the top down, so that each level reads the old values of those below.
        for (below, coefficients) in self.coefficients.iter().enumerate().rev() {
            let mut power = 1.0;
            for (extra, coefficient) in coefficients.iter().enumerate() {
                power *= size;
                let (from, to, factor) = (below - extra, below + 1, coefficient * power);
                product.spread(simd, Spread { from, to, letter, side, factor });
            }
        }
    }
}
