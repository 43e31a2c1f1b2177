//! Live streams.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyTuple};
use sigpath::{Execution, Paths, Sample, TimeUnit, Times};

use crate::Object;
use crate::arrays::{Plain, copy_of, filled};
use crate::call::{OrRaise, count, detached, option};
use crate::transform::Transform;

/// The lock is only ever taken without the GIL, so a thread that waits for it blocks no other.
#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Stream {
    inner: Mutex<sigpath::Stream>,
    channels: usize,
}

/// Points or times copied out of Python, so that they can be read without the GIL.
enum Samples {
    F64(Vec<f64>),
    F32(Vec<f32>),
    I64(Vec<i64>),
    U64(Vec<u64>),
}

impl Samples {
    /// From a number, a flat list or tuple of them, or a plain array of at most two axes. With two,
    /// the length of the second comes too.
    fn new(object: &Object) -> Option<(Self, Option<usize>)> {
        fn array<E: numpy::Element + Copy>(
            object: &Object,
            wrap: fn(Vec<E>) -> Samples,
        ) -> Option<(Samples, Option<usize>)> {
            let array = Plain::<E>::new(object.clone()).filter(|array| array.shape().len() <= 2)?;
            Some((wrap(array.values().to_vec()), array.shape().get(1).copied()))
        }
        let is_number =
            |item: &Object| item.is_instance_of::<PyFloat>() || item.is_instance_of::<PyInt>();
        let items = match (object.cast_exact::<PyList>(), object.cast_exact::<PyTuple>()) {
            (Ok(list), _) => list.iter().collect(),
            (_, Ok(tuple)) => tuple.iter().collect(),
            _ if is_number(object) => vec![object.clone()],
            _ => {
                return array(object, Self::F64)
                    .or_else(|| array(object, Self::F32))
                    .or_else(|| array(object, Self::I64))
                    .or_else(|| array(object, Self::U64));
            }
        };
        let numbers = if items.iter().all(|item| item.is_instance_of::<PyInt>()) {
            Self::I64(items.iter().map(|item| item.extract().ok()).collect::<Option<_>>()?)
        } else {
            Self::F64(
                items
                    .iter()
                    .map(|item| is_number(item).then(|| item.extract().ok())?)
                    .collect::<Option<_>>()?,
            )
        };
        Some((numbers, None))
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(channels: &Object, transform: &Transform) -> PyResult<Self> {
        sigpath::Stream::new(count("channels", channels, 1)?, &transform.inner)
            .or_raise()
            .map(Self::wrap)
    }

    #[staticmethod]
    fn from_bytes(state: &[u8]) -> PyResult<Self> {
        sigpath::Stream::from_bytes(state).or_raise().map(Self::wrap)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.with(py, None, |stream, _| Ok(stream.to_bytes()))?))
    }

    fn names(&self, py: Python) -> PyResult<Option<Vec<String>>> {
        self.with(py, None, |stream, _| Ok(stream.transform().names.clone()))
    }

    fn len(&self, py: Python) -> PyResult<u64> {
        self.with(py, None, |stream, _| Ok(stream.len()))
    }

    /// Pushes the points, or returns false if they or the times need converting first. `tick` is
    /// the nanoseconds in one unit of date-times.
    #[pyo3(signature = (points, times, tick, /))]
    fn push(&self, points: &Object, times: Option<&Object>, tick: Option<i64>) -> PyResult<bool> {
        let (Some((values, width)), Some(mut times)) = (
            Samples::new(points),
            times.map_or(Some(None), |times| Samples::new(times).map(|(times, _)| Some(times))),
        ) else {
            return Ok(false);
        };
        // Every push is put in nanoseconds, so that pushes need not agree on a unit.
        if let (Some(Samples::I64(times)), Some(tick)) = (&mut times, tick) {
            for time in times {
                let too_far = "a stream's date-times must lie between the years 1678 and 2261";
                *time = time.checked_mul(tick).ok_or_else(|| PyValueError::new_err(too_far))?;
            }
        }
        let unit = tick.map_or(TimeUnit::Number, |_| TimeUnit::Nanoseconds(1));
        let times = times.as_ref().map(|times| match times {
            Samples::F64(times) => Times::new([&times[..]], unit),
            Samples::F32(times) => Times::new([&times[..]], unit),
            Samples::I64(times) => Times::new([&times[..]], unit),
            Samples::U64(times) => Times::new([&times[..]], unit),
        });
        let times = times.transpose().or_raise()?;
        match &values {
            Samples::F64(values) => self.push_values(points.py(), values, width, times)?,
            Samples::F32(values) => self.push_values(points.py(), values, width, times)?,
            Samples::I64(values) => self.push_values(points.py(), values, width, times)?,
            Samples::U64(values) => self.push_values(points.py(), values, width, times)?,
        }
        Ok(true)
    }

    #[pyo3(signature = (basis, threads, /))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        basis: Option<&Object>,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let basis = basis.map(|basis| option("basis", basis)).transpose()?;
        let terms = self.with(py, threads, |stream, execution| match basis {
            Some(basis) => stream.logsignature(basis, execution),
            None => stream.signature(execution),
        })?;
        filled(py, &[terms.len()], copy_of(&terms))
    }
}

impl Stream {
    fn wrap(stream: sigpath::Stream) -> Self {
        Self { channels: stream.channels(), inner: Mutex::new(stream) }
    }

    fn with<T: Send>(
        &self,
        py: Python,
        threads: Option<&Object>,
        work: impl FnOnce(&mut sigpath::Stream, &Execution) -> sigpath::Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, threads, |execution| {
            work(&mut self.inner.lock().unwrap_or_else(PoisonError::into_inner), execution)
        })
    }

    /// Flat values are one point, or for a stream of one channel, any number of points.
    fn push_values<E: Sample>(
        &self,
        py: Python,
        values: &[E],
        width: Option<usize>,
        times: Option<Times>,
    ) -> PyResult<()> {
        let channels = width.unwrap_or(if self.channels == 1 { 1 } else { values.len() });
        if values.is_empty() && width.is_none_or(|width| width == self.channels) {
            return Ok(());
        }
        let points = Paths::even(values, values.len() / channels.max(1), channels);
        let points = points.and_then(|points| times.into_iter().try_fold(points, Paths::times));
        let points = points.or_raise()?;
        self.with(py, None, |stream, execution| stream.push(&points, execution))
    }
}
