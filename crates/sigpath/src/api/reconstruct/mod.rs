//! A smooth curve with a given truncated signature.
//!
//! The curve's velocity is a polynomial, in the orthonormal Legendre basis. Levenberg-Marquardt fits
//! its coefficients to the terms, under a penalty on roughness that is relaxed in stages. The stiff
//! stages pick a short, calm curve, and the loose ones make it match.

mod bezier;
mod fit;
mod integrals;
mod scale;

use nalgebra::DMatrix;

use self::fit::Search;
use self::integrals::Quadrature;
use self::scale::Scale;

pub use bezier::Bezier;

use crate::api::{Operation, OperationKind};
use crate::base::{Execution, Result, require};
use crate::engine::Context;
use crate::input::is_finite;
use crate::math::{Basis, Shape};

/// Beyond this degree, control points grow so large that their rounding shows in the curve.
const MAX_DEGREE: usize = 36;

/// The largest problem, which takes the solver some minutes.
const MAX_TERMS: usize = 2000;

/// What to find a curve for.
///
/// ```
/// use sigpath::{Execution, Shape, Target};
///
/// let right_then_up = [1.0, 1.0, 0.5, 1.0, 0.0, 0.5];
/// let found = Target::new(&right_then_up, Shape::new(2, 2)?)?.reconstruct(&Execution::default())?;
/// assert!(found.matched.iter().all(|&matches| matches));
/// let middle = &found.curve.points(3)?[2..4];
/// assert!(middle[0] > middle[1]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Target {
    signature: Vec<f64>,
    shape: Shape,
    start: Vec<f64>,
    seed: u64,
}

/// A curve, and how its signature compares with the target.
#[derive(Clone, Debug, PartialEq)]
pub struct Reconstruction {
    /// The smoothest curve found that matches, or else the nearest.
    pub curve: Bezier,
    /// The signature that was asked for.
    pub target: Vec<f64>,
    /// The curve's own signature.
    pub signature: Vec<f64>,
    /// For each term, whether it is within 5% of its target, or within 0.1% of what a term of its
    /// level can be for a path of this size.
    pub matched: Vec<bool>,
}

impl Target {
    /// The terms of a signature, without its constant.
    pub fn new(signature: &[f64], shape: Shape) -> Result<Self> {
        Self::degree(shape)?;
        Operation::new(OperationKind::Inverse, shape)?.check_input_len(signature.len())?;
        require!(is_finite(signature), "the terms of a signature must be finite");
        Ok(Self { signature: signature.to_vec(), shape, start: vec![0.0; shape.channels], seed: 0 })
    }

    /// The coordinates of a log-signature.
    pub fn from_log(logarithm: &[f64], shape: Shape, basis: Basis) -> Result<Self> {
        Self::degree(shape)?;
        let exponential = Operation::new(OperationKind::LogToSignature(basis), shape)?;
        exponential.check_input_len(logarithm.len())?;
        Self::new(&exponential.apply(&[logarithm])?, shape)
    }

    /// Starts the curve here, in place of the origin. A signature does not say where its path is.
    pub fn start(self, start: &[f64]) -> Result<Self> {
        let channels = self.shape.channels;
        require!(
            start.len() == channels && is_finite(start),
            "start must be {channels} finite numbers"
        );
        Ok(Self { start: start.to_vec(), ..self })
    }

    /// Seeds the random curves that the search starts from.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The degree of the curve for a shape: half as many coefficients again as the signature has
    /// degrees of freedom. It fails if the shape is too large to solve for.
    pub fn degree(shape: Shape) -> Result<usize> {
        require!(
            shape.terms() <= MAX_TERMS as f64,
            "reconstruction takes at most {MAX_TERMS} terms, not {}",
            shape.describe()
        );
        let freedom = shape.logsignature_length()?;
        Ok(if freedom == shape.channels {
            1
        } else {
            (3 * freedom).div_ceil(2 * shape.channels).min(MAX_DEGREE)
        })
    }

    /// Searches for the curve. Numbers that are no path's signature give the nearest one.
    pub fn reconstruct(&self, execution: &Execution) -> Result<Reconstruction> {
        let (shape, degree) = (self.shape, Self::degree(self.shape)?);
        let scale = Scale::new(&self.signature, shape);
        let search = Search {
            quadrature: &Quadrature::new(shape, degree),
            target: &scale.shrink(&self.signature),
            seed: self.seed,
        };
        let mut coefficients = Context::enter(execution, |context| search.run(context.watch))?;
        for (mut column, size) in coefficients.column_iter_mut().zip(&scale.channels) {
            column *= *size;
        }
        let curve = Bezier::from_velocity(&coefficients, &self.start);
        let signature = curve.signature(shape.depth)?;
        require!(is_finite(&signature), "the curve's signature overflows; scale the terms down");
        let matched: Vec<_> = scale::matches(&scale.shrink(&signature), search.target).collect();
        if scale.may_be_noise && matched.contains(&false) {
            let zeros = Self { signature: vec![0.0; signature.len()], ..self.clone() };
            return Ok(Reconstruction {
                target: self.signature.clone(),
                ..zeros.reconstruct(execution)?
            });
        }
        Ok(Reconstruction { curve, target: self.signature.clone(), signature, matched })
    }
}

/// A row for each Legendre polynomial or each node, and a column for each channel or word.
type Matrix = DMatrix<f64>;
