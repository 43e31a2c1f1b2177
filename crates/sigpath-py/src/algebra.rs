//! Operations on signatures.

use numpy::Element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sigpath::{Float, OperationKind};

use crate::Object;
use crate::arrays::{Plain, filled};
use crate::call::{OrRaise, detached, option, shape};

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Operation(sigpath::Operation);

#[pymethods]
impl Operation {
    #[new]
    fn new(
        name: &str,
        channels: &Object,
        depth: &Object,
        basis: &Object,
        constant: &Object,
    ) -> PyResult<Self> {
        let kind = match name {
            "combine" => OperationKind::Combine,
            "inverse" => OperationKind::Inverse,
            "signature_to_log" => OperationKind::SignatureToLog(option("basis", basis)?),
            "log_to_signature" => OperationKind::LogToSignature(option("basis", basis)?),
            _ => return Err(PyValueError::new_err(format!("there is no operation {name:?}"))),
        };
        let operation = sigpath::Operation::new(kind, shape(channels, depth)?).or_raise()?;
        Ok(Self(operation.constant(constant.is_truthy()?)))
    }

    /// Fails unless this many rows of float64 fit in memory.
    fn check_size(&self, rows: usize) -> PyResult<()> {
        self.0.output_len::<f64>(rows).or_raise().map(drop)
    }

    /// The length of an output row, after checking that of an input row.
    fn output_len(&self, input_len: usize) -> PyResult<usize> {
        self.0.check_input_len(input_len).and_then(|()| self.0.output_len::<f64>(1)).or_raise()
    }

    /// The gradient by one of the inputs, which have the same shape.
    fn vjp<'py>(
        &self,
        inputs: Vec<Object<'py>>,
        cotangent: &Object<'py>,
        index: usize,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let is_single = Plain::<f32>::new(cotangent.clone()).is_some();
        let vjp = if is_single { Self::vjp_as::<f32> } else { Self::vjp_as::<f64> };
        vjp(self, &inputs, cotangent, index, threads)
    }

    /// The result, or `None` unless the inputs are plain arrays of one float type, each with the
    /// same leading axes or with none.
    #[pyo3(signature = (inputs, threads, /))]
    fn apply<'py>(
        &self,
        py: Python<'py>,
        inputs: Vec<Object<'py>>,
        threads: Option<&Object>,
    ) -> PyResult<Option<Object<'py>>> {
        let double = self.apply_as::<f64>(py, &inputs, threads);
        double.or_else(|| self.apply_as::<f32>(py, &inputs, threads)).transpose()
    }
}

impl Operation {
    fn vjp_as<'py, T: Element + Float + From<f32>>(
        &self,
        inputs: &[Object<'py>],
        cotangent: &Object<'py>,
        index: usize,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (py, cotangent) = (cotangent.py(), Plain::<T>::converted(cotangent)?);
        let arrays = inputs.iter().map(Plain::<T>::converted).collect::<PyResult<Vec<_>>>()?;
        let (values, cotangent) =
            (Vec::from_iter(arrays.iter().map(Plain::values)), cotangent.values());
        filled(py, arrays[index].shape(), |out| {
            detached(py, threads, |execution| {
                match self.0.vjp_into(&values, cotangent, index, out, execution) {
                    // Mixed-precision training expects NaN here, and then lowers its loss scale.
                    Err(sigpath::Error::Overflow { .. }) => {
                        out.fill(f32::NAN.into());
                        Ok(())
                    }
                    outcome => outcome,
                }
            })
        })
    }

    fn apply_as<'py, T: Element + Float>(
        &self,
        py: Python<'py>,
        inputs: &[Object<'py>],
        threads: Option<&Object>,
    ) -> Option<PyResult<Object<'py>>> {
        let arrays: Vec<_> = inputs.iter().cloned().map(Plain::<T>::new).collect::<Option<_>>()?;
        let axes = arrays.iter().map(|array| Some(array.shape().split_last()?.1));
        let batch_axes = axes.clone().max_by_key(|axes| axes.map(<[_]>::len))??;
        axes.clone().all(|axes| axes == Some(batch_axes) || axes == Some(&[])).then_some(())?;
        let (operation, values) = (self.0, arrays.iter().map(Plain::values).collect::<Vec<_>>());
        let run = || {
            for array in &arrays {
                operation.check_input_len(array.shape().last().copied().unwrap_or(0)).or_raise()?;
            }
            let row_len = operation.output_len::<T>(batch_axes.iter().product()).or_raise()?;
            filled(py, &[batch_axes, &[row_len]].concat(), |out| {
                detached(py, threads, |execution| operation.apply_into(&values, out, execution))
            })
        };
        Some(run())
    }
}
