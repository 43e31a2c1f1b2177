//! The search for a velocity's coefficients, at unit size.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::storage::Owned;
use nalgebra::{DVector, Dyn};

use super::Matrix;
use super::integrals::Quadrature;
use super::scale::matches;
use crate::base::{Error, Result, Watch};

/// The weight of roughness against the terms' errors at each stage. Every start takes the first
/// stages, and only the most promising take the last.
const FIRST_STAGES: [f64; 2] = [2e-2, 2e-3];
const LAST_STAGES: [f64; 3] = [2e-4, 1e-5, 1e-8];
const STARTS: usize = 12;
const FINALISTS: usize = 3;

/// The most rounds of starts, each wilder than the last, while no curve has matched.
const ROUNDS: usize = 4;

/// A large problem gets fewer starts: about as many as this over the operations in one step.
const MAX_WORK: usize = 1 << 25;

/// How much more each higher coefficient counts as roughness. At 0 the smoothest curve would be the
/// shortest, which turns sharply.
const BEND: f64 = 0.2;

pub(super) struct Search<'a> {
    pub quadrature: &'a Quadrature,
    /// Each term times `k!`.
    pub target: &'a [f64],
    pub seed: u64,
}

impl Search<'_> {
    /// The coefficients of each channel, in a column.
    pub(super) fn run(&self, watch: &Watch) -> Result<Matrix> {
        let (degree, channels) = (self.quadrature.basis.ncols(), self.quadrature.shape.channels);
        let line =
            Matrix::from_fn(
                degree,
                channels,
                |k, channel| if k == 0 { self.target[channel] } else { 0.0 },
            );
        let mut best = Fit::new(self, line.clone(), watch);
        if degree == 1 || best.error() < 1e-12 {
            return Ok(line);
        }
        let mut random = fastrand::Rng::with_seed(self.seed);
        let affordable = (MAX_WORK / self.step_work()).max(1);
        for round in 1..=ROUNDS.min(affordable.div_ceil(STARTS)) {
            let mut shake = |k: usize| {
                if k == 0 { 0.0 } else { round as f64 * (2.0 * random.f64() - 1.0) / k as f64 }
            };
            let mut start = || {
                Fit::new(self, line.map_with_location(|k, _, x| x + shake(k)), watch)
                    .relax(&FIRST_STAGES)
            };
            let mut fits =
                (0..STARTS.min(affordable)).map(|_| start()).collect::<Result<Vec<_>>>()?;
            fits.sort_by(|a, b| a.objective.total_cmp(&b.objective));
            // Starts that met would otherwise take all of the places.
            fits.dedup_by(|later, earlier| later.objective < 1.02 * earlier.objective);
            for fit in fits.into_iter().take(FINALISTS) {
                let fit = fit.relax(&LAST_STAGES)?;
                best = if fit.rank() < best.rank() { fit } else { best };
            }
            if best.matches() {
                break;
            }
        }
        Ok(best.coefficients)
    }

    /// The operations in one step of the solver.
    fn step_work(&self) -> usize {
        let unknowns = self.quadrature.basis.ncols() * self.quadrature.shape.channels;
        (self.target.len() + unknowns) * unknowns * unknowns
    }
}

/// One curve, as a problem for the solver.
struct Fit<'a> {
    search: &'a Search<'a>,
    coefficients: Matrix,
    stiffness: f64,
    /// The errors and the roughness together, after the last stage.
    objective: f64,
    watch: &'a Watch<'a>,
    is_stopped: std::cell::Cell<bool>,
}

impl<'a> Fit<'a> {
    fn new(search: &'a Search, coefficients: Matrix, watch: &'a Watch) -> Self {
        Self {
            search,
            coefficients,
            stiffness: 0.0,
            objective: f64::INFINITY,
            watch,
            is_stopped: false.into(),
        }
    }

    /// Minimises at each stiffness in turn. A stage only leads to the next, so it need not finish.
    fn relax(mut self, stages: &[f64]) -> Result<Self> {
        let solver =
            LevenbergMarquardt::new().with_scale_diag(false).with_ftol(1e-3).with_patience(2);
        for &stiffness in stages {
            let (fit, report) = solver.minimize(Self { stiffness, ..self });
            self = Self { objective: report.objective_function, ..fit };
            if self.is_stopped.get() {
                return Err(Error::Interrupted);
            }
        }
        Ok(self)
    }

    fn velocity(&self) -> Matrix {
        &self.search.quadrature.basis * &self.coefficients
    }

    /// `k!` for each term.
    fn factorials(&self) -> impl Iterator<Item = f64> + use<> {
        let (shape, mut factorial) = (self.search.quadrature.shape, 1.0);
        (1..=shape.depth).flat_map(move |level| {
            factorial *= level as f64;
            std::iter::repeat_n(factorial, shape.level_len(level))
        })
    }

    fn terms(&self) -> Vec<f64> {
        let terms = self.search.quadrature.signature(&self.velocity());
        terms.iter().zip(self.factorials()).map(|(term, factorial)| term * factorial).collect()
    }

    fn matches(&self) -> bool {
        matches(&self.terms(), self.search.target).all(|matches| matches)
    }

    fn error(&self) -> f64 {
        (DVector::from(self.terms()) - DVector::from_column_slice(self.search.target)).norm()
    }

    /// How much each coefficient counts as roughness.
    fn roughness(&self) -> DVector<f64> {
        let degree = self.coefficients.nrows();
        DVector::from_fn(self.coefficients.len(), |at, _| {
            1.0_f64.hypot(BEND * (at % degree) as f64)
        })
    }

    /// Those that match come first, smoothest first, and then the others, nearest first.
    fn rank(&self) -> (bool, f64) {
        if self.matches() {
            (false, self.roughness().component_mul(&self.params()).norm())
        } else {
            (true, self.error())
        }
    }
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Fit<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, coefficients: &DVector<f64>) {
        self.coefficients.copy_from_slice(coefficients.as_slice());
    }

    fn params(&self) -> DVector<f64> {
        DVector::from_column_slice(self.coefficients.as_slice())
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let mut residuals = self.terms();
        residuals.iter_mut().zip(self.search.target).for_each(|(term, target)| *term -= target);
        residuals.extend(&(self.roughness().component_mul(&self.params()) * self.stiffness));
        Some(residuals.into())
    }

    fn jacobian(&self) -> Option<Matrix> {
        self.watch.spend(self.search.step_work()).map_err(|_| self.is_stopped.set(true)).ok()?;
        let (terms, unknowns) = (self.search.target.len(), self.coefficients.len());
        let mut jacobian =
            self.search.quadrature.jacobian(&self.velocity()).insert_rows(terms, unknowns, 0.0);
        for mut column in jacobian.column_iter_mut() {
            column
                .iter_mut()
                .zip(self.factorials())
                .for_each(|(slope, factorial)| *slope *= factorial);
        }
        jacobian.rows_mut(terms, unknowns).set_diagonal(&(self.roughness() * self.stiffness));
        Some(jacobian)
    }
}
