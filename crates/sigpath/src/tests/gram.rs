//! The Gram solver at every SIMD level, against inner products of the oracle's signatures.

use nalgebra::DMatrix;

use super::{levels, oracle, random_walk};
use crate::{Execution, Paths, Shape, SignatureKernel, Static};

/// The step of the reference's differences. Their error is about its fourth power, and the
/// reference's rounding over it.
const STEP: f64 = 1e-3;
const GRADIENT_BOUND: f64 = 1e-8;

/// Paths of unequal lengths, of which the first `rows` are one side.
#[derive(Clone)]
struct Sides {
    paths: Vec<Vec<f64>>,
    rows: usize,
    channels: usize,
}

impl Sides {
    /// There are 9 pairs, so that the widest vector is filled and some pairs are left over.
    fn new(lengths: [usize; 6], channels: usize, size: f64) -> Self {
        let walk = |(seed, points)| {
            random_walk(seed, points, channels, 0.2).iter().map(|value| value * size).collect()
        };
        Self { paths: (1..).zip(lengths).map(walk).collect(), rows: 3, channels }
    }

    fn split(&self) -> [&[Vec<f64>]; 2] {
        self.paths.split_at(self.rows).into()
    }

    /// The kernel of each pair, row by row.
    fn reference(&self, lift: Static, depth: usize) -> Vec<f64> {
        let [x, y] = self.split();
        let kernel = |x: &[f64], y: &[f64]| match lift {
            Static::Linear => inner_product(x, y, self.channels, depth),
            Static::Rbf(sigma) => {
                let (lifted, channels) = lifted(&[x, y].concat(), self.channels, sigma);
                let (x, y) = lifted.split_at(x.len() / self.channels * channels);
                inner_product(x, y, channels, depth)
            }
        };
        x.iter().flat_map(|x| y.iter().map(move |y| kernel(x, y))).collect()
    }

    /// The gradient of `Σ weights · reference`, by central differences of the fourth order.
    fn reference_gradient(&self, lift: Static, depth: usize, weights: &[f64]) -> Vec<f64> {
        let slope = |path: usize, at: usize| {
            let moved = |steps: f64| {
                let mut sides = self.clone();
                sides.paths[path][at] += steps * STEP;
                dot(&sides.reference(lift, depth), weights)
            };
            (8.0 * (moved(1.0) - moved(-1.0)) - (moved(2.0) - moved(-2.0))) / (12.0 * STEP)
        };
        let lengths = self.paths.iter().map(Vec::len).enumerate();
        lengths.flat_map(|(path, len)| (0..len).map(move |at| slope(path, at))).collect()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn inner_product(x: &[f64], y: &[f64], channels: usize, depth: usize) -> f64 {
    let terms = |path| oracle::signature(path, Shape { channels, depth }, false, |_| {}).concat();
    dot(&terms(x), &terms(y))
}

/// Points whose inner products are the RBF kernel's, and their channels: a Cholesky factor's rows.
fn lifted(values: &[f64], channels: usize, sigma: f64) -> (Vec<f64>, usize) {
    let points: Vec<_> = values.chunks(channels).collect();
    let gram = DMatrix::from_fn(points.len(), points.len(), |a, b| {
        let square: f64 = points[a].iter().zip(points[b]).map(|(a, b)| (a - b).powi(2)).sum();
        (-square / (2.0 * sigma * sigma)).exp()
    });
    (gram.cholesky().unwrap().l().transpose().as_slice().to_vec(), points.len())
}

/// Fails unless values and gradients are the reference's, which stops at `reference_depth`.
fn check(sides: &Sides, lift: Static, depth: Option<usize>, reference_depth: usize) {
    let kernel = SignatureKernel::default().lift(lift).depth(depth).tolerance(1e-12);
    let values = sides.reference(lift, reference_depth);
    let weights: Vec<_> = (0..values.len()).map(|pair| (pair as f64).cos()).collect();
    let gradient = sides.reference_gradient(lift, reference_depth, &weights);
    let [x, y] = sides
        .split()
        .map(|side| Paths::ragged(side.iter().map(Vec::as_slice), sides.channels).unwrap());
    for level in levels() {
        let execution = Execution { level, ..Execution::default() };
        let label = format!("{kernel:?} at {level:?}");
        let gram = kernel.gram(&x, Some(&y), &execution).unwrap();
        assert_near(gram.as_slice().unwrap(), &values, 1e-11, &label);
        let actual = kernel.vjp(&x, Some(&y), &weights, &execution).unwrap();
        assert_near(&actual, &gradient, GRADIENT_BOUND, &label);
    }
}

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], bound: f64, label: &str) {
    let scale = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    super::assert_close(actual, expected, &vec![0; expected.len()], &[scale], bound, label);
}

// In the untruncated cases, paths are short enough that the levels which the reference lacks, each
// at most (lengthⁿ / n!)², are far below the bounds.

#[test]
fn the_linear_kernel_is_the_inner_product_of_signatures() {
    check(&Sides::new([2, 7, 4, 1, 9, 3], 2, 0.6), Static::Linear, None, 11);
}

#[test]
fn splitting_long_steps_changes_neither_the_kernel_nor_its_gradient() {
    check(&Sides::new([2, 3, 4, 2, 5, 3], 1, 5.0), Static::Linear, None, 40);
}

#[test]
fn the_rbf_kernel_is_that_of_the_lifted_points() {
    check(&Sides::new([2, 1, 2, 3, 2, 2], 2, 0.4), Static::Rbf(1.0), None, 7);
}

#[test]
fn a_truncated_kernel_is_the_inner_product_up_to_its_depth() {
    // With 2 channels the terms are listed. With 30, or with a lift, the solver is used.
    check(&Sides::new([2, 7, 4, 1, 9, 3], 2, 1.5), Static::Linear, Some(4), 4);
    check(&Sides::new([2, 3, 2, 1, 3, 2], 30, 0.5), Static::Linear, Some(2), 2);
    check(&Sides::new([2, 5, 4, 1, 4, 3], 2, 1.5), Static::Rbf(0.7), Some(3), 3);
}

#[test]
fn each_tolerance_holds_at_the_order_that_it_picks() {
    let sides = Sides::new([2, 70, 40, 1, 90, 30], 1, 1.0);
    let values = sides.reference(Static::Linear, 40);
    let [x, y] =
        sides.split().map(|side| Paths::ragged(side.iter().map(Vec::as_slice), 1).unwrap());
    let norm = |path: &Vec<f64>| inner_product(path, path, 1, 40).sqrt();
    let [rows, columns] = sides.split().map(|side| Vec::from_iter(side.iter().map(norm)));
    for (level, digits) in levels().into_iter().flat_map(|l| (1..=12).map(move |d| (l, d))) {
        let tolerance = 0.1_f64.powi(digits);
        let execution = Execution { level, ..Execution::default() };
        let gram = SignatureKernel::default().tolerance(tolerance).gram(&x, Some(&y), &execution);
        for (((a, b), actual), expected) in gram.unwrap().indexed_iter().zip(&values) {
            let error = (actual - expected).abs() / (rows[a] * columns[b]);
            assert!(error <= tolerance, "{error:e} at a tolerance of {tolerance:e} and {level:?}");
        }
    }
}
