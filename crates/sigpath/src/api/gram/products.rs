//! The inner products of steps, in the space of the points or in that of a static kernel.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Static;
use super::cell::RECIPROCAL_FACTORIALS;
use super::grid::V;
use crate::base::Lanes;

const CHANNEL_BLOCK: usize = 4;

/// The inner products of one step of `x` with every step of `y`.
pub(super) struct StepProducts<'a, S: Simd> {
    /// As a [`Grid`](super::grid::Grid) holds them.
    values: &'a [Vec<V<S>>; 2],
    channels: usize,
    lift: Static,
    products: Vec<V<S>>,
    /// With a lift: the kernel of two points of `x` with every point of `y`, and which they are.
    lifted: [(usize, Vec<V<S>>); 2],
}

impl<'a, S: Simd> StepProducts<'a, S> {
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        values: &'a [Vec<V<S>>; 2],
        columns: usize,
        channels: usize,
        lift: Static,
    ) -> Self {
        let (products, none) = (vec![V::zero(simd); columns], || (usize::MAX, Vec::new()));
        Self { values, channels, lift, products, lifted: [none(), none()] }
    }

    #[simd]
    pub(super) fn row(&mut self, simd: S, row: usize) -> &[V<S>] {
        let (channels, [xs, ys]) = (self.channels, self.values);
        if let Static::Rbf(sigma) = self.lift {
            self.lift_points(simd, sigma, row);
            let (before, after) = (&self.lifted[row % 2].1, &self.lifted[(row + 1) % 2].1);
            for (column, product) in self.products.iter_mut().enumerate() {
                *product =
                    (after[column + 1] - after[column]) - (before[column + 1] - before[column]);
            }
            return &self.products;
        }
        // A few channels at a time, with those of `x` in registers.
        for first in (0..channels).step_by(CHANNEL_BLOCK) {
            let x = &xs[row * channels..][first..channels];
            for (column, product) in self.products.iter_mut().enumerate() {
                let mut sum = if first == 0 { V::zero(simd) } else { *product };
                let y = &ys[column * channels + first..];
                match x.first_chunk::<CHANNEL_BLOCK>().zip(y.first_chunk::<CHANNEL_BLOCK>()) {
                    Some((x, y)) => {
                        (0..CHANNEL_BLOCK).for_each(|at| sum = x[at].mul_add(y[at], sum))
                    }
                    None => x.iter().zip(y).for_each(|(x, &y)| sum = x.mul_add(y, sum)),
                }
                *product = sum;
            }
        }
        &self.products
    }

    /// Makes sure of the kernels of both ends of a step of `x`.
    #[inline(always)]
    fn lift_points(&mut self, simd: S, sigma: f64, row: usize) {
        let (channels, [xs, ys], scale) = (self.channels, self.values, -0.5 / (sigma * sigma));
        for point in [row, row + 1] {
            let (held, kernels) = &mut self.lifted[point % 2];
            if std::mem::replace(held, point) == point {
                continue;
            }
            kernels.clear();
            for y in ys.chunks_exact(channels) {
                let mut square = V::zero(simd);
                for (&x, &y) in xs[point * channels..].iter().zip(y) {
                    square = (x - y).mul_add(x - y, square);
                }
                kernels.push(square * V::constant(simd, scale));
            }
            // In a loop of its own, so that several of its long chains overlap.
            for kernel in kernels {
                *kernel = decay(simd, *kernel);
            }
        }
    }

    /// The transpose of [`Self::row`]: adds to the gradients of both sides' values.
    #[simd]
    pub(super) fn pull(
        &mut self,
        simd: S,
        row: usize,
        slopes: &[V<S>],
        [x_sums, y_sums]: &mut [Vec<V<S>>; 2],
    ) {
        let (channels, [xs, ys], zero) = (self.channels, self.values, V::zero(simd));
        let Static::Rbf(sigma) = self.lift else {
            for channel in 0..channels {
                let (x, mut sum) = (xs[row * channels + channel], zero);
                for (column, &slope) in slopes.iter().enumerate() {
                    let at = column * channels + channel;
                    (sum, y_sums[at]) = (slope * ys[at] + sum, slope.mul_add(x, y_sums[at]));
                }
                x_sums[row * channels + channel] = sum;
            }
            return;
        };
        self.lift_points(simd, sigma, row);
        for (point, sign) in [(row, -1.0), (row + 1, 1.0)] {
            for (column, &kernel) in self.lifted[point % 2].1.iter().enumerate() {
                let slope = |column: usize| slopes.get(column).copied().unwrap_or(zero);
                let bar = (slope(column.wrapping_sub(1)) - slope(column))
                    * kernel
                    * V::constant(simd, sign / (sigma * sigma));
                for (x, y) in (0..channels)
                    .map(|channel| (point * channels + channel, column * channels + channel))
                {
                    let pull = bar * (ys[y] - xs[x]);
                    (x_sums[x], y_sums[y]) = (x_sums[x] + pull, y_sums[y] - pull);
                }
            }
        }
    }
}

/// `exp(x)` for `x ≤ 0`, within two roundings, as `2ⁿ exp(r)` with `|r| ≤ ½ ln 2`. Where that would
/// be subnormal it is zero. The standard library's takes one lane at a time.
#[inline(always)]
fn decay<S: Simd>(simd: S, x: V<S>) -> V<S> {
    /// Adding this rounds to a whole number, and leaves its exponent field in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
    /// `ln 2` in two parts, of which the first has so few digits that `n` times it is exact.
    const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];
    let rounded =
        x.mul_add(V::constant(simd, std::f64::consts::LOG2_E), V::constant(simd, ROUNDER));
    let n = rounded - V::constant(simd, ROUNDER);
    let r = n.mul_add(V::constant(simd, -LN_2[1]), n.mul_add(V::constant(simd, -LN_2[0]), x));
    let mut series = V::zero(simd);
    for &coefficient in RECIPROCAL_FACTORIALS[..14].iter().rev() {
        series = series.mul_add(r, V::constant(simd, coefficient));
    }
    let power = V::from_fn(simd, |lane| f64::from_bits(rounded.lanes()[lane].to_bits() << 52));
    x.at_most(V::constant(simd, -708.0), V::zero(simd), series * power)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn decay_is_the_exponential_to_two_roundings() {
        let edges = [0.0, -1e-300, -707.9, -709.0, -1e300, f64::NEG_INFINITY];
        for x in (0..20_000).map(|at| -(f64::from(at) / 800.0).powi(2)).chain(edges) {
            for level in crate::tests::levels() {
                let found = dispatch!(level, simd => decay(simd, V::constant(simd, x)).lanes()[0]);
                assert!((found - x.exp()).abs() <= 2.0 * f64::EPSILON * x.exp() + 1e-307, "at {x}");
            }
        }
    }
}
