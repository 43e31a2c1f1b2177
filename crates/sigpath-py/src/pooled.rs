//! Series in, pooled local signatures out.

use pyo3::prelude::*;
use sigpath::PooledSignatures;

use crate::Object;
use crate::arrays::filled;
use crate::call::{OrRaise, count, detached};
use crate::paths::{Batch, Timing, with_paths};

/// The methods that take paths give `None` if those need converting first.
#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Pooled(PooledSignatures);

#[pymethods]
impl Pooled {
    #[staticmethod]
    fn fit(
        paths: &Object,
        times: Option<Timing>,
        features: &Object,
        seed: &Object,
    ) -> PyResult<Option<Self>> {
        let (features, seed) = (count("n_features", features, 1)?, count("random_state", seed, 0)?);
        with_paths!(paths, times, |paths, Batch { py, .. }| {
            detached(py, None, |execution| {
                PooledSignatures::fit(paths, features, seed as u64, execution)
            })
            .map(Self)
        })
    }

    /// For pickling.
    #[new]
    fn from_json(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).or_raise()
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        serde_json::to_string(&self.0).map(|json| (json,)).or_raise()
    }

    fn window_lengths(&self) -> Vec<usize> {
        self.0.window_lengths()
    }

    fn check(&self, paths: &Object, times: Option<Timing>) -> PyResult<()> {
        with_paths!(paths, times, |paths, _| self.0.check(paths).or_raise()).map(drop)
    }

    fn apply<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
        threads: Option<&Object>,
    ) -> PyResult<Option<Object<'py>>> {
        with_paths!(paths, times, |paths, Batch { py, .. }| {
            let (rows, columns) = self.0.output_shape(paths).or_raise()?;
            filled(py, &[rows, columns], |out| {
                detached(py, threads, |execution| self.0.apply_into(paths, out, execution))
            })
        })
    }
}
