//! Gradients of transforms.

use numpy::Element;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use sigpath::{Paths, Sample};

use crate::Object;
use crate::arrays::{Plain, copy_of, filled};
use crate::call::{OrRaise, detached};
use crate::paths::{Layout, Task};

/// The gradient of every path's values, laid end to end.
pub(crate) struct Vjp<'a, 'py> {
    pub transform: &'a sigpath::Transform,
    pub cotangent: &'a Object<'py>,
    /// Whether the cotangent is of the augmented points, and not of the features.
    pub of_points: bool,
    /// Whether a gradient that is not finite is an error.
    pub checked: bool,
    pub threads: Option<&'a Object<'py>>,
}

impl<'py> Task<'py> for Vjp<'_, '_> {
    fn run<E: Sample<Float: Element>>(
        &self,
        py: Python<'py>,
        paths: &Paths<E>,
        _: Layout,
    ) -> PyResult<Object<'py>> {
        let Self { transform, of_points, checked, .. } = *self;
        let cotangent = Plain::<E::Float>::converted(self.cotangent)?;
        let cotangent = cotangent.values();
        filled(py, &[paths.iter().map(<[_]>::len).sum()], |gradient: &mut [E::Float]| {
            detached(py, self.threads, |execution| {
                gradient.fill(Default::default());
                if of_points {
                    transform.add_augmented_vjp(paths, cotangent, gradient, execution)?;
                } else {
                    transform.add_vjp(paths, cotangent, gradient, execution)?;
                }
                if checked { sigpath::check_gradient(cotangent, gradient) } else { Ok(()) }
            })
        })
    }
}

/// The derivatives along a direction of the gradient and of the features, each laid end to end.
pub(crate) struct Second<'a, 'py> {
    pub transform: &'a sigpath::Transform,
    pub cotangent: &'a Object<'py>,
    pub direction: &'a Object<'py>,
    pub threads: Option<&'a Object<'py>>,
}

impl<'py> Task<'py> for Second<'_, '_> {
    fn run<E: Sample<Float: Element>>(
        &self,
        py: Python<'py>,
        paths: &Paths<E>,
        _: Layout,
    ) -> PyResult<Object<'py>> {
        let paths = paths.as_f64().ok_or_else(|| PyTypeError::new_err("expected float64 paths"))?;
        let tangent = self.transform.tangent(paths.channels()).or_raise()?;
        let (cotangent, direction) =
            (Plain::converted(self.cotangent)?, Plain::converted(self.direction)?);
        let (cotangent, direction) = (cotangent.values(), direction.values());
        let both = detached(py, self.threads, |execution| {
            Ok::<_, sigpath::Error>([
                tangent.hvp(&paths, direction, cotangent, execution)?,
                tangent.jvp(&paths, direction, execution)?,
            ])
        })?;
        let arrays = both.iter().map(|values| filled(py, &[values.len()], copy_of(values)));
        arrays.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
    }
}
