//! The signature kernel `k(x, y) = ⟨S(x), S(y)⟩`, with no features listed.
//!
//! Over the times `s` and `t` of the two paths, it solves the Goursat problem
//! `∂²k/∂s∂t = ⟨ẋ(s), ẏ(t)⟩ k`, with `k = 1` where either is 0.

mod cell;
mod grid;
mod mmd;
mod order;
mod pairs;
mod products;
mod refine;
mod truncated;

use ndarray::Array2;

use cell::Scheme;
pub use mmd::MmdTest;
use pairs::Solver;
use refine::Refined;

use crate::base::{Error, Execution, Result, Watch, memory, require};
use crate::compute::Prepared;
use crate::engine::Context;
use crate::input::{Missing, Paths, is_finite, overflow};
use crate::math::Shape;
use crate::spec::Transform;

/// A kernel on points, in whose feature space they are then joined by straight lines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Static {
    /// The points as they are.
    #[default]
    Linear,
    /// `exp(−|a − b|² / (2σ²))`, for this σ.
    Rbf(f64),
}

/// The inner product of two paths' signatures, their leading 1 included.
///
/// ```
/// use sigpath::{Execution, Paths, SignatureKernel};
///
/// // For straight lines it is Σ ⟨a, b⟩ⁿ / (n!)², here with ⟨a, b⟩ = 2.
/// let (x, y) = (Paths::even(&[0.0, 1.0], 2, 1)?, Paths::even(&[0.0, 2.0], 2, 1)?);
/// let kernel = SignatureKernel::default();
/// assert!((kernel.gram(&x, Some(&y), &Execution::default())?[(0, 0)] - 4.25235).abs() < 1e-5);
/// assert_eq!(kernel.depth(2).gram(&x, Some(&y), &Execution::default())?[(0, 0)], 4.0);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SignatureKernel {
    depth: Option<usize>,
    lift: Static,
    tolerance: f64,
    normalize: bool,
}

impl Default for SignatureKernel {
    fn default() -> Self {
        Self { depth: None, lift: Static::Linear, tolerance: 1e-6, normalize: false }
    }
}

/// The paths of both sides in one list, and the pairs of them that a Gram matrix needs.
struct Problem<'a> {
    paths: Paths<'a, f64>,
    rows: usize,
    /// The first path of the columns. It is 0 if they are the rows again.
    first_column: usize,
    pairs: Vec<[usize; 2]>,
    /// The pairs that are entries. Any others are each path with itself, for normalising.
    entries: usize,
}

impl SignatureKernel {
    /// Truncates the signatures. The tolerance then bounds only the solver's rounding.
    pub fn depth(self, depth: impl Into<Option<usize>>) -> Self {
        Self { depth: depth.into(), ..self }
    }

    /// Lifts the points through a kernel first.
    pub fn lift(self, lift: Static) -> Self {
        Self { lift, ..self }
    }

    /// The error allowed in `k(x, y)`, as a share of `√(k(x, x) k(y, y))`. By default, 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Divides by `√(k(x, x) k(y, y))`.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// The kernel of each path of `x` with each of `y`, or without `y`, with each of `x`. That is
    /// exactly symmetric, and half the work. For augmented paths, see [`crate::Augmented::paths`].
    pub fn gram(
        &self,
        x: &Paths<f64>,
        y: Option<&Paths<f64>>,
        execution: &Execution,
    ) -> Result<Array2<f64>> {
        Context::enter(execution, |context| {
            let problem = self.problem(x, y, context)?;
            let values = self.values(&problem, context)?;
            let (entries, diagonal) = values.split_at(problem.entries);
            let mut gram =
                Array2::zeros((problem.rows, problem.paths.len() - problem.first_column));
            for (&[a, b], &value) in problem.pairs.iter().zip(entries) {
                let value = match self.normalize {
                    true if a == b => 1.0,
                    true => value / (diagonal[a].sqrt() * diagonal[b].sqrt()),
                    false => value,
                };
                gram[(a, b - problem.first_column)] = value;
                if y.is_none() {
                    gram[(b, a)] = value;
                }
            }
            Ok(gram)
        })
    }

    /// The gradient of `Σ cotangent · gram` by the values of `x` and then of `y`, laid end to end.
    pub fn vjp(
        &self,
        x: &Paths<f64>,
        y: Option<&Paths<f64>>,
        cotangent: &[f64],
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        Context::enter(execution, |context| {
            let problem = self.problem(x, y, context)?;
            let (rows, columns) = (problem.rows, problem.paths.len() - problem.first_column);
            require!(
                cotangent.len() == rows * columns,
                "the cotangent must be {rows} rows of {columns}"
            );
            let weight = |&[a, b]: &[usize; 2]| {
                let mirrored = if y.is_none() && a != b { cotangent[b * columns + a] } else { 0.0 };
                cotangent[a * columns + b - problem.first_column] + mirrored
            };
            let mut weights: Vec<_> = problem.pairs[..problem.entries].iter().map(weight).collect();
            weights.resize(problem.pairs.len(), 0.0);
            if self.normalize {
                let values = self.values(&problem, context)?;
                for (entry, &pair) in problem.pairs[..problem.entries].iter().enumerate() {
                    let diagonal = pair.map(|path| problem.entries + path);
                    weights[entry] /= values[diagonal[0]].sqrt() * values[diagonal[1]].sqrt();
                    diagonal.iter().for_each(|&at| {
                        weights[at] -= weights[entry] * (values[entry] / values[at]) / 2.0
                    });
                }
            }
            match self.way(&problem, context)? {
                Way::Listed(prepared) => {
                    truncated::gradient(&prepared, &problem, &weights, context)
                }
                Way::Solved(refined, scheme) => {
                    let solver = Solver { paths: &refined.paths()?, lift: self.lift, scheme };
                    Ok(refined.pull(solver.gradient(&problem.pairs, &weights, context)?))
                }
            }
        })
    }

    fn problem<'a>(
        &self,
        x: &Paths<'a, f64>,
        y: Option<&Paths<'a, f64>>,
        context: Context,
    ) -> Result<Problem<'a>> {
        let (channels, tolerance) = (x.channels(), self.tolerance);
        require!(
            tolerance > 0.0 && tolerance < 1.0,
            "tolerance must be between 0 and 1, not {tolerance}"
        );
        if let Static::Rbf(sigma) = self.lift {
            require!(
                sigma > 0.0 && (sigma * sigma).is_normal(),
                "sigma must be positive and finite, not {sigma}"
            );
        }
        Shape::new(channels, self.depth.unwrap_or(1))?;
        check_sides(x, y, context.watch)?;
        let paths = Paths::ragged(x.iter().chain(y.into_iter().flat_map(Paths::iter)), channels)?;
        let (rows, all, first_column) = (x.len(), paths.len(), y.map_or(0, |_| x.len()));
        let columns = all - first_column;
        memory::check(48.0 * rows as f64 * columns as f64, || {
            format!("a Gram matrix of {rows} by {columns}")
        })?;
        let mut pairs: Vec<_> =
            (0..rows).flat_map(|a| (a.max(first_column)..all).map(move |b| [a, b])).collect();
        let entries = pairs.len();
        pairs.extend((0..if self.normalize { all } else { 0 }).map(|path| [path; 2]));
        Ok(Problem { paths, rows, first_column, pairs, entries })
    }

    /// The kernel of each pair.
    fn values(&self, problem: &Problem, context: Context) -> Result<Vec<f64>> {
        let values = match self.way(problem, context)? {
            Way::Listed(prepared) => truncated::values(&prepared, problem, context)?,
            Way::Solved(refined, scheme) => {
                Solver { paths: &refined.paths()?, lift: self.lift, scheme }
                    .values(&problem.pairs, context)?
            }
        };
        if is_finite(&values) {
            Ok(values)
        } else {
            Err(overflow("float64", problem.paths.iter().flatten()))
        }
    }

    /// What an error in each pair's kernel can become. Normalising adds that of the divisor.
    fn in_result(&self, error: f64) -> f64 {
        if self.normalize { 2.0 * error } else { error }
    }

    fn way<'a>(&self, problem: &'a Problem, context: Context) -> Result<Way<'a>> {
        let Problem { paths, first_column, .. } = problem;
        let Some(depth) = self.depth else {
            let refined = Refined::new(paths, self.lift)?;
            let order = order::choose(&refined.paths()?, *first_column, self, context)?;
            return Ok(Way::Solved(refined, Scheme::Whole(order)));
        };
        let shape = Shape::new(paths.channels(), depth)?;
        let listed = (self.lift == Static::Linear && truncated::fits(shape, problem))
            .then(|| Prepared::new(&Transform::signature(depth).constant(true), shape.channels))
            .transpose()?
            .map(Way::Listed);
        let solved = || {
            require!(
                depth <= cell::MAX_ORDER,
                "with a static kernel or this many channels, depth is at most {}",
                cell::MAX_ORDER
            );
            order::check_graded(paths, *first_column, self, depth, context)?;
            Ok(Way::Solved(Refined::as_given(paths), Scheme::Graded(depth)))
        };
        match listed {
            Some(listed) if truncated::is_cheaper(shape, problem) => Ok(listed),
            // Where terms cancel, listing them loses half the digits that the solver does.
            Some(listed) => solved()
                .or_else(|error| if error == Error::Interrupted { Err(error) } else { Ok(listed) }),
            None => solved(),
        }
    }
}

enum Way<'a> {
    /// From the terms of this signature.
    Listed(Prepared),
    Solved(Refined<'a>, Scheme),
}

fn check_sides(x: &Paths<f64>, y: Option<&Paths<f64>>, watch: &Watch) -> Result<()> {
    let channels = x.channels();
    for (name, side) in [("x", x)].into_iter().chain(y.map(|y| ("y", y))) {
        require!(
            side.channels() == channels,
            "x has {channels} channels, but y has {}",
            side.channels()
        );
        Missing::Raise.check(side, watch).map_err(|error| match error {
            Error::Interrupted => error,
            _ => Error::Invalid(format!("in {name}, {error}")),
        })?;
    }
    Ok(())
}
