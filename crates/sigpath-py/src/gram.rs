//! Signature kernels and two-sample tests.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use sigpath::{Execution, Paths, SignatureKernel, Static};

use crate::Object;
use crate::arrays::Plain;
use crate::call::{OrRaise, count, detached};

/// Paths laid end to end in an array `(points, channels)`, and the points in each.
type Side<'py> = (Object<'py>, Vec<usize>);

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Kernel {
    inner: SignatureKernel,
    threads: Option<Py<PyAny>>,
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(
        depth: Option<&Object>,
        sigma: Option<f64>,
        tolerance: f64,
        normalize: bool,
        threads: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let inner = SignatureKernel::default()
            .depth(depth.map(|depth| count("depth", depth, 1)).transpose()?)
            .lift(sigma.map_or(Static::Linear, Static::Rbf))
            .tolerance(tolerance)
            .normalize(normalize);
        Ok(Self { inner, threads })
    }

    /// The Gram matrix of one or two sides, or with its cotangent, their gradients end to end.
    fn gram<'py>(
        &self,
        py: Python<'py>,
        sides: Vec<Side>,
        cotangent: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (kernel, cotangent) = (self.inner, cotangent.map(Plain::converted).transpose()?);
        let cotangent = cotangent.as_ref().map(Plain::values);
        let values = self.run(py, &sides, |paths, execution| match cotangent {
            Some(cotangent) => kernel.vjp(&paths[0], paths.get(1), cotangent, execution),
            None => {
                Ok(kernel.gram(&paths[0], paths.get(1), execution)?.into_raw_vec_and_offset().0)
            }
        })?;
        Ok(values.into_pyarray(py).into_any())
    }

    /// The statistic and the p-value.
    fn mmd_test(
        &self,
        py: Python,
        sides: [Side; 2],
        permutations: &Object,
        seed: &Object,
    ) -> PyResult<(f64, f64)> {
        let (kernel, permutations, seed) =
            (self.inner, count("permutations", permutations, 0)?, count("seed", seed, 0)? as u64);
        let test = self.run(py, &sides, |paths, execution| {
            kernel.mmd_test(&paths[0], &paths[1], permutations, seed, execution)
        })?;
        Ok((test.statistic, test.pvalue))
    }

    fn mmd_gradient<'py>(&self, py: Python<'py>, sides: [Side; 2]) -> PyResult<Object<'py>> {
        let kernel = self.inner;
        let values = self.run(py, &sides, |paths, execution| {
            kernel.mmd_gradient(&paths[0], &paths[1], execution)
        })?;
        Ok(values.into_pyarray(py).into_any())
    }
}

impl Kernel {
    fn run<T: Send>(
        &self,
        py: Python,
        sides: &[Side],
        work: impl FnOnce(&[Paths<f64>], &Execution) -> sigpath::Result<T> + Send,
    ) -> PyResult<T> {
        let arrays = sides
            .iter()
            .map(|(values, _)| Plain::<f64>::converted(values))
            .collect::<PyResult<Vec<_>>>()?;
        let mut paths = Vec::new();
        for (array, (_, lengths)) in arrays.iter().zip(sides) {
            let (mut rest, channels) = (array.values(), array.shape()[1]);
            let each = lengths.iter().map_while(|points| rest.split_off(..points * channels));
            paths.push(Paths::ragged(each, channels).or_raise()?);
        }
        detached(py, self.threads.as_ref().map(|threads| threads.bind(py)), |execution| {
            work(&paths, execution)
        })
    }
}
