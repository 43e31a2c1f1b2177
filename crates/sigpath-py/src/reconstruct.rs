//! From a signature to a curve.

use pyo3::prelude::*;
use sigpath::{Bezier, Target};

use crate::Object;
use crate::arrays::{copy_of, filled};
use crate::call::{OrRaise, count, detached, option, shape};

/// The control points end to end, the target, the curve's signature, and which terms match.
type Reconstruction = (Vec<f64>, Vec<f64>, Vec<f64>, Vec<bool>);

#[pyfunction]
pub(crate) fn reconstruct(
    terms: Vec<f64>,
    channels: &Object,
    depth: &Object,
    basis: Option<&Object>,
    start: Option<Vec<f64>>,
    seed: &Object,
) -> PyResult<Reconstruction> {
    let target = match basis {
        Some(basis) => Target::from_log(&terms, shape(channels, depth)?, option("basis", basis)?),
        None => Target::new(&terms, shape(channels, depth)?),
    };
    let target = start.iter().fold(target, |target, start| target?.start(start)).or_raise()?;
    let target = target.seed(count("seed", seed, 0)? as u64);
    let found = detached(seed.py(), None, |execution| target.reconstruct(execution))?;
    Ok((found.curve.control_points(), found.target, found.signature, found.matched))
}

/// Points at even times on the curve with these control points, end to end.
#[pyfunction]
pub(crate) fn curve_points<'py>(
    control_points: Vec<f64>,
    channels: usize,
    n: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (curve, points) = (Bezier::new(&control_points, channels).or_raise()?, count("n", n, 2)?);
    let values = detached(n.py(), None, |_| curve.points(points))?;
    filled(n.py(), &[points, channels], copy_of(&values))
}
