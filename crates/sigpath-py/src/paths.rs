//! Borrows paths and their times, and gives results back in the shape that the paths came in.

use numpy::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice};
use sigpath::{Float, Paths, Sample, TimeUnit, Times};

use crate::Object;
use crate::arrays::{Plain, filled};
use crate::call::OrRaise;

/// Plain arrays of one type whose last axis is time, and their tick in nanoseconds if they are
/// date-times.
pub(crate) type Timing<'py> = (Vec<Object<'py>>, Option<u64>);

/// How the paths came.
#[derive(Clone, Copy)]
pub(crate) enum Layout<'a> {
    Array { batch_axes: &'a [usize], points: usize },
    List,
}

/// Something to do with paths of any sample type.
pub(crate) trait Task<'py> {
    fn run<E: Sample<Float: Element>>(
        &self,
        py: Python<'py>,
        paths: &Paths<E>,
        layout: Layout,
    ) -> PyResult<Object<'py>>;
}

/// The task's result, or `None` unless `paths` is a plain array or a list of 2-D ones of one type.
pub(crate) fn with_paths<'py>(
    paths: &Object<'py>,
    timing: Option<&Timing<'py>>,
    task: &impl Task<'py>,
) -> PyResult<Option<Object<'py>>> {
    let run = |times: Option<Times>| {
        (typed::<f64>(paths, &times, task))
            .or_else(|| typed::<f32>(paths, &times, task))
            .or_else(|| typed::<i64>(paths, &times, task))
            .or_else(|| typed::<u64>(paths, &times, task))
            .transpose()
    };
    let Some(timing) = timing else { return run(None) };
    (with_times::<f64, _>(timing, run))
        .or_else(|| with_times::<f32, _>(timing, run))
        .or_else(|| with_times::<i64, _>(timing, run))
        .or_else(|| with_times::<u64, _>(timing, run))
        .unwrap_or_else(|| Err(PyTypeError::new_err("the times must be plain arrays of one type")))
}

fn with_times<E: Element + Sample, R>(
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

fn typed<'py, E: Element + Sample<Float: Element>>(
    paths: &Object<'py>,
    times: &Option<Times>,
    task: &impl Task<'py>,
) -> Option<PyResult<Object<'py>>> {
    let run = |made: sigpath::Result<Paths<E>>, layout: Layout| {
        let timed = made.and_then(|made| {
            if let Some(times) = times { made.times(times.clone()) } else { Ok(made) }
        });
        Some(timed.or_raise().and_then(|timed| task.run(paths.py(), &timed, layout)))
    };
    let Ok(list) = paths.cast_exact::<PyList>() else {
        let array = Plain::<E>::new(paths.clone())?;
        let (batch_axes, last_axes) = array.shape().split_at(array.shape().len().saturating_sub(2));
        let layout = Layout::Array { batch_axes, points: last_axes.first().copied().unwrap_or(0) };
        return run(Paths::from_shape(array.values(), array.shape()), layout);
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
    run(Paths::ragged(arrays.iter().map(Plain::values), channels), Layout::List)
}

/// How many rows a result has for each path.
pub(crate) enum Rows<'a> {
    /// One, with no axis for it.
    One,
    Fixed(usize),
    /// A number that depends on the path's points.
    ByLength(&'a dyn Fn(usize) -> usize),
}

impl Rows<'_> {
    /// Calls `then` with the rows that a window gives.
    pub(crate) fn of_window<R>(
        window: Option<&sigpath::Window>,
        then: impl FnOnce(Rows) -> R,
    ) -> R {
        let Some(window) = window else { return then(Rows::One) };
        then(
            window
                .fixed_count()
                .map_or(Rows::ByLength(&|points| window.count(points)), Rows::Fixed),
        )
    }

    /// One array, or for a list whose paths may differ in their rows, a list of views of one.
    pub(crate) fn result<'py, E: Sample, T: Element + Float>(
        self,
        py: Python<'py>,
        paths: &Paths<E>,
        layout: Layout,
        row_shape: &[usize],
        fill: impl FnOnce(&mut [T]) -> PyResult<()>,
    ) -> PyResult<Object<'py>> {
        let count = [paths.len()];
        let (batch_axes, points) = match layout {
            Layout::Array { batch_axes, points } => (batch_axes, Some(points)),
            Layout::List => (&count[..], None),
        };
        let rows = match (self, points) {
            (Self::One, _) => None,
            (Self::Fixed(rows), _) => Some(rows),
            (Self::ByLength(rows), Some(points)) => Some(rows(points)),
            (Self::ByLength(rows), None) => {
                return split(py, paths.lengths().map(rows), row_shape, fill);
            }
        };
        filled(py, &[batch_axes, rows.as_slice(), row_shape].concat(), fill)
    }
}

/// A list of views of one new array, with these numbers of rows.
pub(crate) fn split<'py, T: Element + Float>(
    py: Python<'py>,
    counts: impl Iterator<Item = usize>,
    row_shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Object<'py>> {
    let counts: Vec<_> = counts.collect();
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
    struct Nothing;
    impl<'py> Task<'py> for Nothing {
        fn run<E: Sample>(
            &self,
            py: Python<'py>,
            _: &Paths<E>,
            _: Layout,
        ) -> PyResult<Object<'py>> {
            Ok(py.None().into_bound(py))
        }
    }
    Ok(with_paths(paths, None, &Nothing)?.is_some())
}
