//! A truncated kernel from the signatures themselves, where they have few terms.

use nalgebra::DMatrix;

use super::Problem;
use crate::base::Result;
use crate::compute::Prepared;
use crate::engine::Context;
use crate::math::Shape;

/// The most terms of all the signatures together.
const MAX_TERMS: f64 = 1e8;

/// The rows of the Gram matrix between looks at the interrupt.
const BAND: usize = 64;

pub(super) fn fits(shape: Shape, problem: &Problem) -> bool {
    problem.paths.len() as f64 * shape.terms() <= MAX_TERMS
}

/// Whether that takes fewer operations than the solver.
pub(super) fn is_cheaper(shape: Shape, problem: &Problem) -> bool {
    let (paths, pairs) = (problem.paths.len() as f64, problem.pairs.len() as f64);
    let points = problem.paths.lengths().sum::<usize>() as f64 / paths.max(1.0);
    let cell = (shape.depth + 1).pow(3) + shape.channels;
    shape.terms() * (paths * points + pairs) < pairs * points * points * cell as f64
}

/// With a column for each path.
fn signatures(prepared: &Prepared, problem: &Problem, context: Context) -> Result<DMatrix<f64>> {
    let (paths, terms) = (prepared.row_count(&problem.paths)?, prepared.columns.len);
    let mut signatures = DMatrix::zeros(terms, paths);
    prepared.apply(&problem.paths, signatures.as_mut_slice(), context).map(|()| signatures)
}

pub(super) fn values(prepared: &Prepared, problem: &Problem, context: Context) -> Result<Vec<f64>> {
    let (signatures, mut values) =
        (signatures(prepared, problem, context)?, Vec::with_capacity(problem.pairs.len()));
    let (entries, diagonal) = problem.pairs.split_at(problem.entries);
    for band in entries.chunk_by(|a, b| a[0] / BAND == b[0] / BAND) {
        let ([first_row, first_column], last_row) = (band[0], band[band.len() - 1][0]);
        let products = signatures.columns_range(first_row..last_row + 1).transpose()
            * signatures.columns_range(first_column..);
        values.extend(band.iter().map(|[a, b]| products[(a - first_row, b - first_column)]));
        context.watch.spend(band.len() * signatures.nrows())?;
    }
    values.extend(diagonal.iter().map(|&[path, _]| signatures.column(path).norm_squared()));
    Ok(values)
}

pub(super) fn gradient(
    prepared: &Prepared,
    problem: &Problem,
    weights: &[f64],
    context: Context,
) -> Result<Vec<f64>> {
    let signatures = signatures(prepared, problem, context)?;
    let mut bars = DMatrix::zeros(signatures.nrows(), signatures.ncols());
    for (&[a, b], &weight) in problem.pairs.iter().zip(weights) {
        bars.column_mut(a).axpy(weight, &signatures.column(b), 1.0);
        bars.column_mut(b).axpy(weight, &signatures.column(a), 1.0);
        context.watch.spend(2 * signatures.nrows())?;
    }
    let mut gradient = vec![0.0; problem.paths.value_count()];
    prepared.add_vjp(&problem.paths, bars.as_slice(), &mut gradient, context).map(|()| gradient)
}
