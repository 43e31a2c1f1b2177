//! Reads augmentations, windows and words. The classes here are the `_native` of Python's.

use numpy::Element;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyString, PyTuple};
use sigpath::{Augmentation, Channel, Duration, GapRule, Length, Sample, TimeUnit, Words};

use crate::Object;
use crate::arrays::Plain;
use crate::call::{OrRaise, count, refuse_set};
use crate::words::word;

/// A number, or text such as `30d`.
fn duration(length: &Object) -> PyResult<Duration> {
    if let Ok(text) = length.extract::<&str>() {
        return text.parse().or_raise();
    }
    let number = length.extract().ok().filter(|_| !length.is_instance_of::<PyBool>());
    number.map(Duration::Number).ok_or_else(|| {
        PyTypeError::new_err(format!(
            "a length of time is a number, or text such as \"30d\", not {length}"
        ))
    })
}

fn length(name: &str, length: &Object, is_time: bool) -> PyResult<Length> {
    if is_time {
        duration(length).map(Length::Time)
    } else {
        count(name, length, 1).map(Length::Points)
    }
}

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Step(Augmentation);

#[pymethods]
impl Step {
    #[new]
    #[pyo3(signature = (name, channels=Vec::new(), *, point=None, unit=None))]
    fn new(
        name: &str,
        channels: Vec<Object>,
        point: Option<Vec<f64>>,
        unit: Option<&Object>,
    ) -> PyResult<Self> {
        let channel = |channel: &Object| {
            channel
                .extract()
                .map(Channel::Name)
                .or_else(|_| count("a channel's position", channel, 0).map(Channel::Position))
        };
        let channels = channels.iter().map(channel).collect::<PyResult<_>>()?;
        let step = match Augmentation::new(name, channels).or_raise()? {
            Augmentation::Time(_) => Augmentation::Time(unit.map(duration).transpose()?),
            Augmentation::Basepoint(channels, _) => Augmentation::Basepoint(channels, point),
            step => step,
        };
        step.check().or_raise().map(|()| Self(step))
    }
}

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Window(sigpath::Window);

#[pymethods]
impl Window {
    /// `length` is a number of points, unless it `is_time`.
    #[staticmethod]
    fn rolling(length: &Object, is_time: bool, step: &Object, full: bool) -> PyResult<Self> {
        let step = count("step", step, 1)?;
        let window = match self::length("a window's number of points", length, is_time)? {
            Length::Points(points) => sigpath::Window::Rolling { points, step },
            Length::Time(duration) => sigpath::Window::Recent { duration, step },
        };
        Self::checked(if full { sigpath::Window::Full(window.into()) } else { window })
    }

    #[staticmethod]
    fn fading(length: &Object, is_time: bool) -> PyResult<Self> {
        Self::checked(sigpath::Window::Fading(self::length("a half-life", length, is_time)?))
    }

    #[staticmethod]
    fn chunks(length: &Object, is_time: bool) -> PyResult<Self> {
        Self::checked(sigpath::Window::Chunks(self::length(
            "a chunk's number of steps",
            length,
            is_time,
        )?))
    }

    #[staticmethod]
    fn expanding() -> Self {
        Self(sigpath::Window::Expanding)
    }

    #[staticmethod]
    fn dyadic(levels: &Object) -> PyResult<Self> {
        Self::checked(sigpath::Window::Dyadic(count("levels", levels, 1)?))
    }

    #[staticmethod]
    fn intervals(intervals: Vec<(i64, i64)>) -> PyResult<Self> {
        Self::checked(sigpath::Window::Intervals(intervals))
    }

    /// The last point of each row, for a series with these times in ticks of `tick` nanoseconds.
    fn last_points(&self, times: &Object, tick: Option<u64>) -> PyResult<Vec<usize>> {
        fn of<E: Element + Sample>(
            window: &Window,
            times: &Object,
            unit: TimeUnit,
        ) -> Option<PyResult<Vec<usize>>> {
            let times = Plain::<E>::new(times.clone())?;
            Some(window.0.last_points(times.values().len(), Some(times.values()), unit).or_raise())
        }
        let unit = tick.map_or(TimeUnit::Number, TimeUnit::Nanoseconds);
        let found = [of::<f64>, of::<f32>, of::<i64>, of::<u64>]
            .iter()
            .find_map(|of| of(self, times, unit));
        found.unwrap_or_else(|| Err(PyTypeError::new_err("the times must be a plain array")))
    }
}

impl Window {
    fn checked(window: sigpath::Window) -> PyResult<Self> {
        window.check().or_raise().map(|()| Self(window))
    }
}

/// The steps in a list, or the one step that stands in its place.
pub(crate) fn augment(steps: &Object) -> PyResult<Vec<Augmentation>> {
    let step = |step: &Object| {
        if let Ok(text) = step.extract::<&str>() {
            return text.parse().or_raise();
        }
        let native =
            step.getattr_opt("_native")?.and_then(|native| native.cast_into::<Step>().ok());
        let message = || {
            format!(
                "an augmentation is a name such as \"time\", or a step such as sp.LeadLag(), not \
                 {step}"
            )
        };
        native.map(|native| native.get().0.clone()).ok_or_else(|| PyTypeError::new_err(message()))
    };
    if steps.is_none() || steps.cast_exact::<PyTuple>().is_ok_and(|steps| steps.is_empty()) {
        return Ok(Vec::new());
    }
    refuse_set(steps, "augmentations")?;
    match steps.try_iter() {
        Ok(items) if !steps.is_instance_of::<PyString>() => {
            items.map(|item| step(&item?)).collect()
        }
        _ => Ok(vec![step(steps)?]),
    }
}

/// None, a window or a list of them.
pub(crate) fn window(window: &Object) -> PyResult<Option<sigpath::Window>> {
    let one = |window: &Object| {
        let native =
            window.getattr_opt("_native")?.and_then(|native| native.cast_into::<Window>().ok());
        native.map(|native| native.get().0.clone()).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "a window is one of sp.Rolling(21), sp.Expanding(), sp.Fading(21), sp.Chunks(8), \
                 sp.Dyadic(3) and sp.Intervals(...), or a list of the first three, not {window}"
            ))
        })
    };
    if window.is_instance_of::<PyList>() || window.is_instance_of::<PyTuple>() {
        let windows = window.try_iter()?.map(|window| one(&window?)).collect::<PyResult<_>>()?;
        return Window::checked(sigpath::Window::Several(windows)).map(|list| Some(list.0));
    }
    (!window.is_none()).then(|| one(window)).transpose()
}

/// None, the text of a [`GapRule`], or a list with a gap's text or None for each word.
pub(crate) fn gap(gap: &Object) -> PyResult<GapRule> {
    if let Ok(text) = gap.extract::<Option<&str>>() {
        return text.map_or(Ok(GapRule::None), str::parse).or_raise();
    }
    let each = gap.extract::<Vec<Option<String>>>()?.into_iter();
    each.map(|gap| gap.map(|gap| gap.parse()).transpose())
        .collect::<Result<_, _>>()
        .map(GapRule::Each)
        .or_raise()
}

/// None, `independent`, or a list of tuples of letters or of features' names.
pub(crate) fn words(words: &Object) -> PyResult<Words> {
    if words.is_none() {
        return Ok(Words::All);
    }
    if words.extract::<&str>().is_ok_and(|text| text == "independent") {
        return Ok(Words::Independent);
    }
    refuse_set(words, "words")?;
    let items = words.try_iter().ok().filter(|_| !words.is_instance_of::<PyString>());
    let not_a_list = || {
        PyTypeError::new_err(format!(
            "words must be a list of words or \"independent\", not {words}"
        ))
    };
    let items = items.ok_or_else(not_a_list)?.collect::<PyResult<Vec<_>>>()?;
    if !items.is_empty() && items.iter().all(|item| item.is_instance_of::<PyString>()) {
        return items.iter().map(|name| name.extract()).collect::<PyResult<_>>().map(Words::Named);
    }
    items.iter().map(word).collect::<PyResult<_>>().map(Words::Chosen)
}
