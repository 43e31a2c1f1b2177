//! Event sequences in, features out.

use numpy::ndarray::ArrayView2;
use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sigpath::{EventTransform, Events, Float, SparseIndex, SparsePlan, TimeUnit};

use crate::Object;
use crate::arrays::{Plain, filled};
use crate::call::{OrRaise, count, detached};
use crate::transform::Transform;

/// A row for each window of each sequence in turn, and if windows slide, the number of rows of each
/// sequence. A sparse result is the parts of a CSR array:
/// values, columns, row starts and shape. With a cotangent, the result is instead the gradients by
/// the weights and by the embedding.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "mirrors the Python function")]
pub(crate) fn event_signature<'py>(
    transform: &Transform,
    codes: &Object<'py>,
    lengths: &Object,
    weights: Option<&Object>,
    times: Option<(Object, Option<u64>)>,
    n_types: Option<&Object>,
    embedding: Option<&Object>,
    sparse: bool,
    single: bool,
    cotangent: Option<&Object>,
    threads: Option<&Object>,
) -> PyResult<Object<'py>> {
    let (py, slides, transform) = (codes.py(), transform.slides(), transform.inner.clone());
    let n_types = n_types.map(|types| count("n_types", types, 1)).transpose()?;
    let embedding = embedding.map(Plain::<f64>::converted).transpose()?;
    let matrix = embedding.as_ref().map(|matrix| (matrix.shape(), matrix.values()));
    let transform = match (n_types, matrix) {
        (Some(types), None) => EventTransform::of(transform, types),
        (_, Some((&[types, channels], values))) if n_types.is_none_or(|given| given == types) => {
            let matrix = ArrayView2::from_shape((types, channels), values).or_raise()?;
            EventTransform::embedded(transform.depth, matrix).transform(transform)
        }
        (_, Some((shape, _))) => {
            let message =
                format!("embedding must be (n_types, channels), but its shape is {shape:?}");
            return Err(PyValueError::new_err(message));
        }
        (None, None) => {
            let message =
                "give n_types or embedding, so that a column's meaning never depends on the data";
            return Err(PyValueError::new_err(message));
        }
    };

    let (codes, lengths) = (Plain::converted(codes)?, Plain::converted(lengths)?);
    let mut events = Events::new(codes.values(), lengths.values().iter().copied()).or_raise()?;
    let weights = weights.map(Plain::converted).transpose()?;
    if let Some(weights) = &weights {
        events = events.weights(weights.values()).or_raise()?;
    }
    let unit =
        times.as_ref().and_then(|times| times.1).map_or(TimeUnit::Number, TimeUnit::Nanoseconds);
    let times = times.map(|(times, _)| {
        (
            Plain::<i64>::new(times.clone()),
            Plain::<u64>::new(times.clone()),
            Plain::<f32>::new(times.clone()),
            Plain::<f64>::new(times),
        )
    });
    let events = match &times {
        Some((Some(times), ..)) => events.times(times.values(), unit),
        Some((_, Some(times), ..)) => events.times(times.values(), unit),
        Some((.., Some(times), _)) => events.times(times.values(), unit),
        Some((.., Some(times))) => events.times(times.values(), unit),
        _ => Ok(events),
    };
    let events = events.or_raise()?;
    if let Some(cotangent) = cotangent.map(Plain::converted).transpose()? {
        let cotangent = cotangent.values();
        let gradients =
            detached(py, threads, |execution| transform.vjp(&events, cotangent, execution))?;
        return (gradients.weights.into_pyarray(py), gradients.embedding.into_pyarray(py))
            .into_bound_py_any(py);
    }
    let rows = if single { rows::<f32> } else { rows::<f64> };
    let counts = slides.then(|| transform.row_counts(&events)).transpose().or_raise()?;
    (rows(py, &transform, &events, sparse && transform.is_sparse(), threads)?, counts)
        .into_bound_py_any(py)
}

pub(crate) fn rows<'py, T: Element + Float>(
    py: Python<'py>,
    transform: &EventTransform,
    events: &Events,
    sparse: bool,
    threads: Option<&Object>,
) -> PyResult<Object<'py>> {
    if !sparse {
        let (rows, columns) = transform.output_shape(events).or_raise()?;
        return filled(py, &[rows, columns], |out: &mut [T]| {
            detached(py, threads, |execution| transform.apply_into(events, out, execution))
        });
    }
    let plan = detached(py, threads, |execution| transform.sparse(events, execution))?;
    // SciPy wants one type for columns and for row starts.
    let is_narrow = i32::try_from(plan.capacity().max(plan.shape().0).max(plan.shape().1)).is_ok();
    if is_narrow {
        compressed::<T, i32>(py, &plan, threads)
    } else {
        compressed::<T, i64>(py, &plan, threads)
    }
}

fn compressed<'py, T: Element + Float, I: Element + SparseIndex>(
    py: Python<'py>,
    plan: &SparsePlan,
    threads: Option<&Object>,
) -> PyResult<Object<'py>> {
    let (capacity, mut columns, mut starts) = ([plan.capacity()], None, Vec::new());
    let values = filled(py, &capacity, |values: &mut [T]| {
        let write = |columns: &mut [I]| {
            starts = detached(py, threads, |execution| plan.write(columns, values, execution))?;
            Ok(())
        };
        columns = Some(filled(py, &capacity, write)?);
        Ok(())
    })?;
    let starts: Vec<_> = starts.into_iter().map(I::from_usize).collect();
    (values, columns, starts.into_pyarray(py), plan.shape()).into_bound_py_any(py)
}
