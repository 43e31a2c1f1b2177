//! Operations on signatures.

use numpy::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use sigpath::{Float, Operation, OperationKind};

use crate::arrays::{Plain, filled};
use crate::call::{OrRaise, detached, shape};

type Object<'py> = Bound<'py, PyAny>;

/// Applies the operation called `name` to plain arrays of one float type. Each input has the
/// leading axes `batch_axes`, or is a single row.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "mirrors the Python functions")]
pub(crate) fn operate<'py>(
    name: &str,
    inputs: Vec<Object<'py>>,
    batch_axes: Vec<usize>,
    channels: &Object<'py>,
    depth: &Object,
    basis: &str,
    constant: bool,
    threads: Option<&Object>,
) -> PyResult<Object<'py>> {
    let (py, shape, basis) = (channels.py(), shape(channels, depth)?, basis.parse().or_raise()?);
    let kind = match name {
        "combine" => OperationKind::Combine,
        "inverse" => OperationKind::Inverse,
        "signature_to_log" => OperationKind::SignatureToLog(basis),
        "log_to_signature" => OperationKind::LogToSignature(basis),
        _ => return Err(PyValueError::new_err(format!("there is no operation {name:?}"))),
    };
    let operation = Operation::new(kind, shape).or_raise()?.constant(constant);
    (apply::<f64>(py, operation, &inputs, &batch_axes, threads))
        .or_else(|| apply::<f32>(py, operation, &inputs, &batch_axes, threads))
        .unwrap_or_else(|| {
            Err(PyTypeError::new_err("the inputs must be plain arrays of one float type"))
        })
}

fn apply<'py, T: Element + Float>(
    py: Python<'py>,
    operation: Operation,
    inputs: &[Object<'py>],
    batch_axes: &[usize],
    threads: Option<&Object>,
) -> Option<PyResult<Object<'py>>> {
    let arrays: Vec<_> = inputs.iter().cloned().map(Plain::<T>::new).collect::<Option<_>>()?;
    let values: Vec<_> = arrays.iter().map(Plain::values).collect();
    let run = || {
        for array in &arrays {
            operation.check_input_len(array.shape().last().copied().unwrap_or(0)).or_raise()?;
        }
        let shape =
            [batch_axes, &[operation.output_len::<T>(batch_axes.iter().product()).or_raise()?]]
                .concat();
        filled(py, &shape, |out| {
            detached(py, threads, |execution| operation.apply_into(&values, out, execution))
        })
    };
    Some(run())
}
