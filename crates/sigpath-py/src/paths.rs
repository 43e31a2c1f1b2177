//! Borrows paths and their times, and gives results back in the shape that the paths came in.

use numpy::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice};
use sigpath::{Float, Paths, Sample, TimeUnit, Times, Transform, Window};

use crate::Object;
use crate::arrays::{Plain, filled};
use crate::call::OrRaise;

/// Plain arrays of one type whose last axis is time, and their tick in nanoseconds if they are
/// date-times.
pub(crate) type Timing<'py> = (Vec<Object<'py>>, Option<u64>);

/// Gives the result of a closure of [`Paths`] and their [`Batch`], or `None` unless the object is a
/// plain array or a list of 2-D ones of one type. A macro, since a closure cannot be generic.
macro_rules! with_paths {
    ($object:expr, $timing:expr, $work:expr) => {
        $crate::paths::with_times($timing, |times| {
            use $crate::paths::paths_of;
            (paths_of::<f64, _>($object, &times, $work))
                .or_else(|| paths_of::<f32, _>($object, &times, $work))
                .or_else(|| paths_of::<i64, _>($object, &times, $work))
                .or_else(|| paths_of::<u64, _>($object, &times, $work))
                .transpose()
        })
    };
}
pub(crate) use with_paths;

pub(crate) fn with_times<R>(
    timing: Option<Timing>,
    run: impl Fn(Option<Times>) -> PyResult<R>,
) -> PyResult<R> {
    let Some(timing) = &timing else { return run(None) };
    (times_of::<f64, _>(timing, &run))
        .or_else(|| times_of::<f32, _>(timing, &run))
        .or_else(|| times_of::<i64, _>(timing, &run))
        .or_else(|| times_of::<u64, _>(timing, &run))
        .unwrap_or_else(|| Err(PyTypeError::new_err("the times must be plain arrays of one type")))
}

fn times_of<E: Element + Sample, R>(
    (arrays, tick): &Timing,
    run: impl Fn(Option<Times>) -> PyResult<R>,
) -> Option<PyResult<R>> {
    let arrays: Vec<_> = arrays.iter().cloned().map(Plain::<E>::new).collect::<Option<_>>()?;
    let rows = arrays
        .iter()
        .flat_map(|array| array.values().chunks(array.shape().last().map_or(1, |&len| len.max(1))));
    let times = Times::new(rows, tick.map_or(TimeUnit::Number, TimeUnit::Nanoseconds));
    Some(times.or_raise().and_then(|times| run(Some(times))))
}

pub(crate) fn paths_of<'py, E: Element + Sample, R>(
    object: &Object<'py>,
    times: &Option<Times>,
    work: impl FnOnce(&Paths<E>, Batch<'_, 'py>) -> PyResult<R>,
) -> Option<PyResult<R>> {
    let run = |paths: sigpath::Result<Paths<E>>, axes: &[usize], points| {
        let paths = paths.and_then(|paths| times.iter().cloned().try_fold(paths, Paths::times));
        let batch = Batch { py: object.py(), axes, points };
        Some(paths.or_raise().and_then(|paths| work(&paths, batch)))
    };
    let Ok(list) = object.cast_exact::<PyList>() else {
        let array = Plain::<E>::new(object.clone())?;
        let (axes, last_axes) = array.shape().split_at(array.shape().len().saturating_sub(2));
        let points = last_axes.first().copied().unwrap_or(0);
        return run(Paths::from_shape(array.values(), array.shape()), axes, Some(points));
    };
    let mut arrays = Vec::with_capacity(list.len());
    for item in list {
        arrays.push(Plain::<E>::new(item).filter(|array| array.shape().len() == 2)?);
    }
    let channels = arrays.first()?.shape()[1];
    if let Some(odd) = arrays.iter().position(|array| array.shape()[1] != channels) {
        let found = arrays[odd].shape()[1];
        let message = format!(
            "path {odd} has {found} channels, but path 0 has {channels}; each path is (points, \
             channels)"
        );
        return Some(Err(PyValueError::new_err(message)));
    }
    run(Paths::ragged(arrays.iter().map(Plain::values), channels), &[arrays.len()], None)
}

/// The shape that paths came in.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a, 'py> {
    pub py: Python<'py>,
    /// The leading axes of an array, or the length of a list.
    pub axes: &'a [usize],
    /// The points in each path of an array.
    points: Option<usize>,
}

impl<'py> Batch<'_, 'py> {
    /// A result with a row for each window of each path. Without a window, it has no axis for them.
    pub(crate) fn by_window<E: Sample, T: Element + Float>(
        self,
        paths: &Paths<E>,
        transform: &Transform,
        row_shape: &[usize],
        fill: impl FnOnce(&mut [T]) -> PyResult<()>,
    ) -> PyResult<Object<'py>> {
        let rows = match &transform.window {
            // Chunks of time may differ in number among paths of one length.
            Some(Window::Chunks(_)) if !paths.is_empty() => match transform
                .row_counts(paths)
                .or_raise()?
            {
                counts if self.points.is_some() && counts.iter().all(|&rows| rows == counts[0]) => {
                    Some(counts[0])
                }
                counts => return split(self.py, counts, row_shape, fill),
            },
            Some(window) if window.fixed_count().is_none() => {
                return self.by_length(paths, |len| window.count(len), row_shape, fill);
            }
            window => window.as_ref().and_then(Window::fixed_count),
        };
        filled(self.py, &[self.axes, rows.as_slice(), row_shape].concat(), fill)
    }

    /// A result whose rows depend on each path's length: an array for an array, a list for a list.
    pub(crate) fn by_length<E: Sample, T: Element + Float>(
        self,
        paths: &Paths<E>,
        rows: impl Fn(usize) -> usize,
        row_shape: &[usize],
        fill: impl FnOnce(&mut [T]) -> PyResult<()>,
    ) -> PyResult<Object<'py>> {
        match self.points {
            Some(len) => filled(self.py, &[self.axes, &[rows(len)], row_shape].concat(), fill),
            None => split(self.py, paths.lengths().map(rows).collect(), row_shape, fill),
        }
    }
}

/// A list of views of one new array, with these numbers of rows.
pub(crate) fn split<'py, T: Element + Float>(
    py: Python<'py>,
    counts: Vec<usize>,
    row_shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Object<'py>> {
    let all = filled(py, &[&[counts.iter().sum()], row_shape].concat(), fill)?;
    let (views, mut start) = (PyList::empty(py), 0);
    for count in counts {
        views.append(all.get_item(PySlice::new(py, start, start + count as isize, 1))?)?;
        start += count as isize;
    }
    Ok(views.into_any())
}

/// Whether the paths need no converting.
#[pyfunction]
pub(crate) fn are_plain(paths: &Object) -> PyResult<bool> {
    Ok(with_paths!(paths, None, |_, _| Ok(()))?.is_some())
}

/// What to subtract from a channel of large integers, given as floats, if anything.
#[pyfunction]
pub(crate) fn exact_origin(values: &Object) -> PyResult<Option<f64>> {
    Ok(sigpath::exact_origin(Plain::converted(values)?.values().iter().copied()))
}
