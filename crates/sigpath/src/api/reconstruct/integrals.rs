//! The signature of a polynomial curve and its derivatives, exactly, from values at Gauss nodes.
//!
//! With `v` the velocity, and a change `δv` in its channel `a`:
//!
//! ```text
//! S(u·a; 0, t) = ∫₀ᵗ S(u; 0, s) vₐ(s) ds
//! δS(w)        = Σ ∫₀¹ S(u; 0, t) δv(t) S(u′; t, 1) dt      over the splits w = u·a·u′
//! ```

use super::Matrix;
use crate::math::{Shape, gauss_legendre_node};

/// Enough nodes for the curves of one degree at one depth.
pub(super) struct Quadrature {
    pub shape: Shape,
    pub nodes: Vec<f64>,
    weights: Matrix,
    /// The velocity's basis at each node.
    pub basis: Matrix,
    /// From values at the nodes to their integral up to each node, and from each on.
    up_to: Matrix,
    onwards: Matrix,
}

/// The orthonormal Legendre polynomials on (0, 1), at `t`.
fn legendre(t: f64) -> impl Iterator<Item = f64> {
    let (x, mut previous, mut value) = (2.0 * t - 1.0, 0.0, 1.0);
    (0..).map(f64::from).map(move |k| {
        (previous, value) = (value, ((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0));
        previous * (2.0 * k + 1.0).sqrt()
    })
}

impl Quadrature {
    pub(super) fn new(shape: Shape, degree: usize) -> Self {
        let count = (shape.depth - 1).max(1) * degree;
        let (nodes, weights): (Vec<_>, Vec<_>) =
            (0..count).map(|index| gauss_legendre_node(count, index)).unzip();
        let values = Matrix::from_row_iterator(
            count,
            count + 1,
            nodes.iter().flat_map(|&t| legendre(t).take(count + 1)),
        );
        let integrals = Matrix::from_fn(count, count, |node, k| {
            let plain = |k: usize| values[(node, k)] / (2.0 * k as f64 + 1.0).sqrt();
            if k == 0 {
                nodes[node]
            } else {
                (plain(k + 1) - plain(k - 1)) / (2.0 * (2.0 * k as f64 + 1.0).sqrt())
            }
        });
        let up_to =
            integrals * Matrix::from_fn(count, count, |k, node| values[(node, k)] * weights[node]);
        Self {
            shape,
            basis: values.columns(0, degree).into(),
            onwards: Matrix::from_fn(count, count, |node, other| {
                weights[other] - up_to[(node, other)]
            }),
            weights: Matrix::from_row_slice(1, count, &weights),
            nodes,
            up_to,
        }
    }

    /// The terms, given each channel's velocity at the nodes.
    pub(super) fn signature(&self, velocity: &Matrix) -> Vec<f64> {
        let weighted = velocity.map_with_location(|node, _, speed| speed * self.weights[node]);
        self.levels(velocity, true)
            .iter()
            .flat_map(|prefixes| Vec::from(weighted.tr_mul(prefixes).data))
            .collect()
    }

    /// The derivative of each term, in a row, by each coefficient of each channel in turn.
    pub(super) fn jacobian(&self, velocity: &Matrix) -> Matrix {
        let (Shape { channels, depth }, count) = (self.shape, self.nodes.len());
        let (prefixes, suffixes) = (self.levels(velocity, true), self.levels(velocity, false));
        let terms = self.shape.level_start(depth + 1);
        let mut sums = Matrix::zeros(count, terms * channels);
        for (before, after) in
            (0..depth).flat_map(|before| (0..depth - before).map(move |after| (before, after)))
        {
            let mut word = self.shape.level_start(before + 1 + after);
            for prefix in prefixes[before].as_slice().chunks_exact(count) {
                for letter in 0..channels {
                    for suffix in suffixes[after].as_slice().chunks_exact(count) {
                        let sum =
                            &mut sums.as_mut_slice()[(word * channels + letter) * count..][..count];
                        sum.iter_mut()
                            .zip(prefix.iter().zip(suffix))
                            .for_each(|(sum, (u, v))| *sum += u * v);
                        word += 1;
                    }
                }
            }
        }
        let weighted = self.basis.map_with_location(|node, _, value| value * self.weights[node]);
        Matrix::from_row_slice(
            terms,
            channels * self.basis.ncols(),
            (weighted.transpose() * sums).as_slice(),
        )
    }

    /// For each level from 0 to below the top, the terms up to each node, or else from it on.
    fn levels(&self, velocity: &Matrix, up_to: bool) -> Vec<Matrix> {
        let (channels, count) = (self.shape.channels, self.nodes.len());
        let mut levels = vec![Matrix::repeat(count, 1, 1.0)];
        for level in 1..self.shape.depth {
            let shorter = &levels[level - 1];
            let mut integrands = Matrix::zeros(count, shorter.ncols() * channels);
            for (word, mut integrand) in integrands.column_iter_mut().enumerate() {
                let (rest, letter) = if up_to {
                    (word / channels, word % channels)
                } else {
                    (word % shorter.ncols(), word / shorter.ncols())
                };
                integrand.cmpy(1.0, &shorter.column(rest), &velocity.column(letter), 0.0);
            }
            levels.push(if up_to { &self.up_to } else { &self.onwards } * integrands);
        }
        levels
    }
}
