//! The tensor logarithm, as an integral:
//!
//! ```text
//! log(1 + x) = x − x × ∫₀¹ s · x / (1 + s·x) ds
//! ```
//!
//! Truncated at depth `m`, the integrand is a polynomial of degree below `m` in `s`, so
//! Gauss-Legendre quadrature on `⌈m/2⌉` nodes is exact. The usual power series costs about the
//! same, but on a path with drift its terms outgrow their sum by a factor near `m! / (ln 2)ᵐ`.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::pull::{Factor, pull_between, pull_cross_terms};
use super::series::{add_cross_terms, divide, exponential};
use super::support::Support;
use crate::base::{Lanes, Result, Watch};

/// The quadrature rule for one depth.
pub(crate) struct Logarithm {
    /// Nodes in (0, 1), each with its weight.
    nodes: Vec<(f64, f64)>,
}

impl Logarithm {
    pub(crate) fn new(depth: usize) -> Self {
        let count = depth.div_ceil(2);
        Self { nodes: (0..count).map(|index| gauss_legendre_node(count, index)).collect() }
    }

    /// The room that [`Self::apply`] needs.
    pub(crate) fn scratch_len(support: &Support) -> usize {
        2 * support.level(support.shape.depth).start
    }

    /// Replaces a signature with its logarithm.
    #[simd]
    pub(crate) fn apply<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        support: &Support,
        x: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let depth = support.shape.depth;
        if depth == 1 {
            return Ok(());
        }
        let (integral, quotient) = scratch.split_at_mut(support.level(depth).start);
        self.integrate(simd, support, x, integral, quotient, watch)?;
        for level in (2..=depth).rev() {
            let terms = support.level(level);
            let (lower, out) = x[..terms.end].split_at_mut(terms.start);
            add_cross_terms(simd, support, level, -1.0, lower, integral, out, watch)?;
        }
        Ok(())
    }

    /// Turns `bar`, the cotangent of the logarithm of `x`, into that of `x`, whose top level is not
    /// read. It needs twice the scratch of [`Self::apply`].
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        support: &Support,
        x: &[V],
        bar: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let (depth, len) = (support.shape.depth, support.level(support.shape.depth).start);
        if depth == 1 {
            return Ok(());
        }
        let (values, bars) = scratch[..4 * len].split_at_mut(2 * len);
        let ((integral, quotient), (integral_bar, quotient_bar)) =
            (values.split_at_mut(len), bars.split_at_mut(len));
        self.integrate(simd, support, x, integral, quotient, watch)?;
        integral_bar.fill(V::zero(simd));
        for level in 2..=depth {
            let (lower, at_level) =
                bar[..support.level(level).end].split_at_mut(support.level(level).start);
            pull_cross_terms(
                simd,
                support,
                level,
                -1.0,
                Factor(x, lower),
                Factor(integral, integral_bar),
                at_level,
                watch,
            )?;
        }
        for &(s, weight) in &self.nodes {
            divide(simd, support, depth - 1, s, x, quotient, watch)?;
            for (term, &sum) in quotient_bar.iter_mut().zip(&*integral_bar) {
                *term = sum * V::constant(simd, weight * s);
            }
            for level in (1..depth).rev() {
                let terms = support.level(level);
                let (lower, at_level) = quotient_bar[..terms.end].split_at_mut(terms.start);
                bar[terms].iter_mut().zip(&*at_level).for_each(|(sum, &term)| *sum = *sum + term);
                pull_cross_terms(
                    simd,
                    support,
                    level,
                    -s,
                    Factor(x, bar),
                    Factor(quotient, lower),
                    at_level,
                    watch,
                )?;
            }
        }
        Ok(())
    }

    /// Turns `bar`, the cotangent of `exp(x)`, into that of `x`. The derivative is
    /// `∫₀¹ exp(s·x) · dx · exp((1 − s)·x) ds`, which the same nodes give exactly. `scratch` has
    /// room for five series.
    #[simd]
    pub(crate) fn pull_exponential<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        support: &Support,
        x: &[V],
        bar: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let mut rest = scratch;
        let [sum, before, after, node_bar, spare] =
            [x.len(); 5].map(|len| rest.split_off_mut(..len).expect("there is room"));
        sum.fill(V::zero(simd));
        for &(s, weight) in &self.nodes {
            for (share, out) in [(s, &mut *before), (1.0 - s, &mut *after)] {
                spare
                    .iter_mut()
                    .zip(x)
                    .for_each(|(scaled, &term)| *scaled = term * V::constant(simd, share));
                exponential(simd, support, spare, out, watch)?;
            }
            node_bar.copy_from_slice(bar);
            pull_between(simd, support, [before, after], node_bar, spare, watch)?;
            sum.iter_mut()
                .zip(&*node_bar)
                .for_each(|(sum, term)| *sum = term.mul_add(V::constant(simd, weight), *sum));
        }
        bar.copy_from_slice(sum);
        Ok(())
    }

    /// Writes the integral, below the top level.
    #[inline(always)]
    fn integrate<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        support: &Support,
        x: &[V],
        integral: &mut [V],
        quotient: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        integral.fill(V::zero(simd));
        for &(s, weight) in &self.nodes {
            divide(simd, support, support.shape.depth - 1, s, x, quotient, watch)?;
            for (sum, &term) in integral.iter_mut().zip(&*quotient) {
                *sum = term.mul_add(V::constant(simd, weight * s), *sum);
            }
        }
        // Level 1 is x/2. Saying so keeps the areas free of the rounding in the weights.
        for (sum, &term) in integral.iter_mut().zip(&x[support.level(1)]) {
            *sum = term * V::constant(simd, 0.5);
        }
        Ok(())
    }
}

/// A root of the Legendre polynomial of degree `count`, moved to (0, 1), and its weight.
pub(crate) fn gauss_legendre_node(count: usize, index: usize) -> (f64, f64) {
    let n = count as f64;
    let value_and_slope = |x: f64| {
        let (mut previous, mut value) = (1.0, x);
        for k in (1..count).map(|k| k as f64) {
            (previous, value) = (value, ((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0));
        }
        (value, n * (previous - x * value) / ((1.0 - x) * (1.0 + x)))
    };
    // Newton's method doubles the digits of this estimate each round.
    let mut root = (std::f64::consts::PI * (index as f64 + 0.75) / (n + 0.5)).cos();
    for _ in 0..8 {
        let (value, slope) = value_and_slope(root);
        root -= value / slope;
    }
    let (_, slope) = value_and_slope(root);
    ((1.0 + root) / 2.0, 1.0 / ((1.0 - root) * (1.0 + root) * slope * slope))
}
