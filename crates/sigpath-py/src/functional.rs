//! Functionals and statistics.

use numpy::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use sigpath::Float;

use crate::Object;
use crate::arrays::{Plain, copy_of, filled};
use crate::call::{OrRaise, count, detached};
use crate::paths::{Timing, with_paths};
use crate::transform::Transform;
use crate::words::word;

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Functional(sigpath::Functional);

#[pymethods]
impl Functional {
    #[new]
    fn new(terms: Vec<(Object, f64)>) -> PyResult<Self> {
        let terms = terms.iter().map(|(letters, coefficient)| Ok((word(letters)?, *coefficient)));
        Ok(Self(sigpath::Functional::new(terms.collect::<PyResult<Vec<_>>>()?)))
    }

    fn terms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let terms = PyDict::new(py);
        for (word, coefficient) in self.0.terms() {
            terms.set_item(PyTuple::new(py, word)?, coefficient)?;
        }
        Ok(terms)
    }

    fn depth(&self) -> usize {
        self.0.depth()
    }

    fn add(&self, other: &Self) -> Self {
        Self(self.0.clone() + other.0.clone())
    }

    fn shuffle(&self, other: &Self) -> PyResult<Self> {
        self.0.shuffle(&other.0).or_raise().map(Self)
    }

    /// The values on a plain float array of signatures.
    fn evaluate<'py>(&self, signatures: &Object<'py>, channels: &Object) -> PyResult<Object<'py>> {
        let channels = count("channels", channels, 1)?;
        (self.evaluate_as::<f64>(signatures, channels))
            .or_else(|| self.evaluate_as::<f32>(signatures, channels))
            .unwrap_or_else(|| {
                Err(PyTypeError::new_err("the signatures must be a plain float array"))
            })
    }
}

impl Functional {
    fn evaluate_as<'py, T: Element + Float>(
        &self,
        signatures: &Object<'py>,
        channels: usize,
    ) -> Option<PyResult<Object<'py>>> {
        let array = Plain::<T>::new(signatures.clone())?;
        let (&row_len, axes) = array.shape().split_last()?;
        let values = self.0.evaluate(array.values(), row_len, channels).or_raise();
        Some(values.and_then(|values| filled(signatures.py(), axes, copy_of(&values))))
    }
}

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Statistic(sigpath::Statistic);

#[pymethods]
impl Statistic {
    #[new]
    fn new(name: &str, arguments: Vec<Object>) -> PyResult<Self> {
        use sigpath::Statistic::*;
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| count("a channel or ddof", argument, 0))
            .collect::<PyResult<_>>()?;
        Ok(Self(match (name, &arguments[..]) {
            ("endpoint", &[channel]) => Endpoint(channel),
            ("window_average", &[channel]) => WindowAverage(channel),
            ("realised_variance", &[channel]) => RealisedVariance(channel),
            ("realised_covariance", &[i, j]) => RealisedCovariance(i, j),
            ("mean", &[channel]) => Mean(channel),
            ("variance", &[channel, ddof]) => Variance(channel, ddof),
            ("realised_beta", &[asset, market]) => RealisedBeta(asset, market),
            ("realised_correlation", &[i, j]) => RealisedCorrelation(i, j),
            _ => {
                return Err(PyValueError::new_err(format!(
                    "there is no statistic {name}{arguments:?}"
                )));
            }
        }))
    }

    fn channels(&self) -> Vec<usize> {
        self.0.channels()
    }

    fn augment(&self) -> Vec<&str> {
        self.0.augment().to_vec()
    }

    fn depth(&self) -> usize {
        self.0.depth()
    }

    fn functional(&self, points: &Object) -> PyResult<Functional> {
        self.0.functional(count("n", points, 0)?).or_raise().map(Functional)
    }

    /// The values, or `None` if the paths need converting first.
    fn apply<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
        options: &Transform,
        threads: Option<&Object>,
    ) -> PyResult<Option<Object<'py>>> {
        let (window, missing) = (options.inner.window.as_ref(), options.inner.missing);
        with_paths!(paths, times, |paths, batch| {
            let values = detached(batch.py, threads, |execution| {
                self.0.apply(paths, window, missing, execution)
            })?;
            batch.by_window(paths, &options.inner, &[], copy_of(&values))
        })
    }
}
