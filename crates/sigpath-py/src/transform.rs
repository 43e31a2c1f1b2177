//! Paths in, features out.

use numpy::Element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use sigpath::{Paths, Sample};

use crate::arrays::{Plain, filled};
use crate::call::{OrRaise, count, detached};
use crate::words::word;

type Object<'py> = Bound<'py, PyAny>;

/// `sigpath::Transform`.
#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Transform(sigpath::Transform);

#[pymethods]
impl Transform {
    #[new]
    #[pyo3(signature = (depth, basis, words, constant, strict, missing, /))]
    fn new(
        depth: &Object,
        basis: Option<&str>,
        words: Option<&Object>,
        constant: bool,
        strict: bool,
        missing: &str,
    ) -> PyResult<Self> {
        let depth = count("depth", depth, 1)?;
        let mut transform = match basis {
            Some(basis) => sigpath::Transform::logsignature(depth, basis.parse().or_raise()?),
            None => sigpath::Transform::signature(depth),
        };
        if let Some(words) = words {
            transform = transform.words(
                words.try_iter()?.map(|letters| word(&letters?)).collect::<PyResult<Vec<_>>>()?,
            );
        }
        Ok(Self(transform.constant(constant).strict(strict).missing(missing.parse().or_raise()?)))
    }

    #[staticmethod]
    fn levy_area(missing: &str) -> PyResult<Self> {
        Ok(Self(sigpath::Transform::levy_area().missing(missing.parse().or_raise()?)))
    }

    /// The features, or `None` unless `paths` is a plain array or a list of 2-D ones of one type.
    #[pyo3(signature = (paths, threads, /))]
    fn apply<'py>(
        &self,
        paths: &Object<'py>,
        threads: Option<&Object>,
    ) -> PyResult<Option<Object<'py>>> {
        (self.apply_to::<f64>(paths, threads))
            .or_else(|| self.apply_to::<f32>(paths, threads))
            .or_else(|| self.apply_to::<i64>(paths, threads))
            .or_else(|| self.apply_to::<u64>(paths, threads))
            .transpose()
    }

    /// `channels` is a count or a list of names.
    fn feature_names(&self, channels: &Object) -> PyResult<Vec<String>> {
        let names = match channels.cast::<PyList>() {
            Ok(names) => names.extract()?,
            Err(_) => sigpath::channel_names(count("channels", channels, 1)?).or_raise()?,
        };
        self.0.feature_names(&names).or_raise()
    }
}

impl Transform {
    fn apply_to<'py, E>(
        &self,
        paths: &Object<'py>,
        threads: Option<&Object>,
    ) -> Option<PyResult<Object<'py>>>
    where
        E: Element + Sample<Float: Element>,
    {
        let py = paths.py();
        let Ok(list) = paths.cast_exact::<PyList>() else {
            let array = Plain::<E>::new(paths.clone())?;
            let batch_axes = &array.shape()[..array.shape().len().saturating_sub(2)];
            let paths = Paths::from_shape(array.values(), array.shape()).or_raise();
            return Some(paths.and_then(|paths| self.features(py, &paths, batch_axes, threads)));
        };
        let mut arrays = Vec::with_capacity(list.len());
        for item in list {
            arrays.push(Plain::<E>::new(item).filter(|array| array.shape().len() == 2)?);
        }
        let channels = arrays.first()?.shape()[1];
        if let Some(odd) = arrays.iter().position(|array| array.shape()[1] != channels) {
            let message = format!(
                "path {odd} has {} channels, but path 0 has {channels}; each path is (points, channels)",
                arrays[odd].shape()[1]
            );
            return Some(Err(PyValueError::new_err(message)));
        }
        let paths = Paths::ragged(arrays.iter().map(Plain::values), channels).or_raise();
        Some(paths.and_then(|paths| self.features(py, &paths, &[arrays.len()], threads)))
    }

    fn features<'py, E>(
        &self,
        py: Python<'py>,
        paths: &Paths<E>,
        batch_axes: &[usize],
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>>
    where
        E: Sample<Float: Element>,
    {
        let shape = [batch_axes, &[self.0.row_len(paths).or_raise()?]].concat();
        filled(py, &shape, |out| {
            detached(py, threads, |execution| self.0.apply_into(paths, out, execution))
        })
    }
}
