//! The maximum mean discrepancy between two samples of paths, and a test of it.

use ndarray::Array2;

use super::SignatureKernel;
use crate::base::{Execution, Result, Watch, memory, require};
use crate::input::Paths;

/// The result of a permutation test that two samples come from one distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MmdTest {
    /// The unbiased squared MMD.
    pub statistic: f64,
    /// The share of the relabellings, the given one among them, with a statistic at least as large.
    pub pvalue: f64,
}

impl SignatureKernel {
    /// The unbiased estimate of the squared MMD, which can be negative.
    pub fn mmd(&self, x: &Paths<f64>, y: &Paths<f64>, execution: &Execution) -> Result<f64> {
        self.mmd_test(x, y, 0, 0, execution).map(|test| test.statistic)
    }

    /// The gradient of [`Self::mmd`] by the values of `x` and then of `y`, laid end to end.
    pub fn mmd_gradient(
        &self,
        x: &Paths<f64>,
        y: &Paths<f64>,
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let (pooled, weights) = (pool(x, y)?, weights(x.len(), y.len()));
        let weight = |a: usize, b: usize| {
            if a == b {
                0.0
            } else {
                weights[usize::from(a >= x.len()) + usize::from(b >= x.len())]
            }
        };
        let count = pooled.len();
        memory::check(48.0 * count as f64 * count as f64, || format!("the MMD of {count} paths"))?;
        let cotangent: Vec<_> =
            (0..count * count).map(|at| weight(at / count, at % count)).collect();
        self.vjp(&pooled, None, &cotangent, execution)
    }

    /// Compares [`Self::mmd`] with that of this many random relabellings of the paths.
    pub fn mmd_test(
        &self,
        x: &Paths<f64>,
        y: &Paths<f64>,
        permutations: usize,
        seed: u64,
        execution: &Execution,
    ) -> Result<MmdTest> {
        let (mut gram, watch) = (self.gram(&pool(x, y)?, None, execution)?, Watch::new(execution));
        gram.diag_mut().fill(0.0);
        let (totals, weights) = (gram.sum_axis(ndarray::Axis(1)), weights(x.len(), y.len()));
        let (total, mut order) = (totals.sum(), Vec::from_iter(0..gram.nrows()));
        let statistic_of = |first: &[usize]| {
            let (within, touching) =
                (sum_within(&gram, first), first.iter().map(|&path| totals[path]).sum::<f64>());
            weights[0] * within
                + 2.0 * weights[1] * (touching - within)
                + weights[2] * (total - 2.0 * touching + within)
        };
        let statistic = statistic_of(&order[..x.len()]);
        // A tie must count, though its sums were rounded in another order.
        let rounding = 16.0
            * f64::EPSILON
            * weights[0].max(weights[2])
            * gram.iter().map(|value| value.abs()).sum::<f64>();
        let (mut random, mut larger) = (fastrand::Rng::with_seed(seed), 1);
        for _ in 0..permutations {
            random.shuffle(&mut order);
            larger += usize::from(statistic_of(&order[..x.len()]) >= statistic - rounding);
            watch.spend(x.len() * x.len() + order.len())?;
        }
        Ok(MmdTest { statistic, pvalue: larger as f64 / (permutations as f64 + 1.0) })
    }
}

fn pool<'a>(x: &Paths<'a, f64>, y: &Paths<'a, f64>) -> Result<Paths<'a, f64>> {
    require!(
        x.len() >= 2 && y.len() >= 2,
        "an MMD needs 2 or more paths on each side, not {} and {}",
        x.len(),
        y.len()
    );
    super::check_sides(x, Some(y), &Watch::default())?;
    Paths::ragged(x.iter().chain(y.iter()), x.channels())
}

/// The weight of the kernel of two different paths, by how many of them are in the second sample.
fn weights(first: usize, second: usize) -> [f64; 3] {
    let (n, m) = (first as f64, second as f64);
    [1.0 / (n * (n - 1.0)), -1.0 / (n * m), 1.0 / (m * (m - 1.0))]
}

fn sum_within(gram: &Array2<f64>, paths: &[usize]) -> f64 {
    paths.iter().map(|&a| paths.iter().map(|&b| gram[(a, b)]).sum::<f64>()).sum()
}
