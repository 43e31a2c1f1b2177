//! The inner products of steps, in the space of the points or in that of a static kernel.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Static;
use super::grid::V;
use crate::simd::Lanes;

const CHANNEL_BLOCK: usize = 4;

/// The inner products of one step of `x` with every step of `y`.
pub(super) struct Products<'a, S: Simd> {
    /// As a [`Grid`](super::grid::Grid) holds them.
    values: &'a [Vec<V<S>>; 2],
    channels: usize,
    lift: Static,
    products: Vec<V<S>>,
    /// With a lift: the kernel of two points of `x` with every point of `y`, and which they are.
    lifted: [(usize, Vec<V<S>>); 2],
}

impl<'a, S: Simd> Products<'a, S> {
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
                kernels.push(V::from_fn(simd, |lane| (square.lanes()[lane] * scale).exp()));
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
