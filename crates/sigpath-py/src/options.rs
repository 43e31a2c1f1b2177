//! Reads augmentations, windows and words. The classes here are the `_native` of Python's.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString, PyTuple};
use sigpath::{Augmentation, Channel, Duration, Words};

use crate::Object;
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
    #[staticmethod]
    fn rolling(points: &Object, step: &Object) -> PyResult<Self> {
        Self::checked(sigpath::Window::Rolling {
            points: count("a window's number of points", points, 1)?,
            step: count("step", step, 1)?,
        })
    }

    #[staticmethod]
    fn recent(length: &Object, step: &Object) -> PyResult<Self> {
        Self::checked(sigpath::Window::Recent {
            duration: duration(length)?,
            step: count("step", step, 1)?,
        })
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

    fn fixed_count(&self) -> Option<usize> {
        self.0.fixed_count()
    }

    fn count(&self, len: usize) -> usize {
        self.0.count(len)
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

pub(crate) fn window(window: &Object) -> PyResult<Option<sigpath::Window>> {
    if window.is_none() {
        return Ok(None);
    }
    let native =
        window.getattr_opt("_native")?.and_then(|native| native.cast_into::<Window>().ok());
    let message = || {
        format!(
            "a window is one of sp.Rolling(21), sp.Expanding(), sp.Dyadic(3) and \
             sp.Intervals(...), not {window}"
        )
    };
    native.map(|native| Some(native.get().0.clone())).ok_or_else(|| PyTypeError::new_err(message()))
}

/// A list of tuples of letters, or of features' names.
pub(crate) fn words(words: &Object) -> PyResult<Words> {
    if words.is_none() {
        return Ok(Words::All);
    }
    refuse_set(words, "words")?;
    let items = words.try_iter().ok().filter(|_| !words.is_instance_of::<PyString>());
    let not_a_list = || PyTypeError::new_err(format!("words must be a list of words, not {words}"));
    let items = items.ok_or_else(not_a_list)?.collect::<PyResult<Vec<_>>>()?;
    if !items.is_empty() && items.iter().all(|item| item.is_instance_of::<PyString>()) {
        return items.iter().map(|name| name.extract()).collect::<PyResult<_>>().map(Words::Named);
    }
    items.iter().map(word).collect::<PyResult<_>>().map(Words::Chosen)
}
