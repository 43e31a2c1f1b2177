//! Paths in; features, their gradients or augmented points out.

use numpy::{Element, PyArrayDyn, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use sigpath::{Basis, EventTransform, Output, Paths, Sample};

use crate::arrays::{Plain, copy_of, filled, prefer_huge_pages};
use crate::call::{OrRaise, count, detached, option};
use crate::paths::{Batch, Timing, split, with_paths};
use crate::{Object, options};

/// The methods that take paths give `None` if those need converting first.
#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Transform {
    pub inner: sigpath::Transform,
}

#[pymethods]
impl Transform {
    /// Reads the keyword arguments of a Python function. Its name settles the kind of output and
    /// which options it takes; by default, every one for paths.
    #[new]
    #[pyo3(signature = (depth, options, function="Transform", /))]
    fn new(depth: &Object, options: &Bound<PyDict>, function: &str) -> PyResult<Self> {
        let mut inner = sigpath::Transform::signature(count("depth", depth, 1)?);
        inner.output = match function {
            "logsignature" | "logsignature_vjp" => Output::LogSignature(Basis::Lyndon),
            "levy_area" => Output::LevyArea,
            _ => Output::Signature,
        };
        let takes = |name: &str| match function {
            "signature" | "signature_vjp" | "Stream" => name != "basis" && name != "gap",
            "levy_area" => ["augment", "window", "missing"].contains(&name),
            "event_signature" => ["augment", "window", "words", "strict", "gap"].contains(&name),
            "EventRecipe" => true,
            _ => name != "gap",
        };
        for (name, value) in options {
            match Some(name.extract::<&str>()?).filter(|name| takes(name)) {
                Some("basis") if value.is_none() && inner.output == Output::Signature => {}
                Some("basis") => inner.output = Output::LogSignature(option("basis", &value)?),
                Some("augment") => inner.augment = options::augment(&value)?,
                Some("window") => inner.window = options::window(&value)?,
                Some("words") => inner.words = options::words(&value)?,
                Some("constant") => inner.constant = value.is_truthy()?,
                Some("strict") => inner.strict = value.is_truthy()?,
                Some("gap") => inner.gap = options::gap(&value)?,
                Some("missing") => inner.missing = option("missing", &value)?,
                _ => {
                    let message =
                        format!("{function}() got an unexpected keyword argument '{name}'");
                    return Err(PyTypeError::new_err(message));
                }
            }
        }
        Ok(Self { inner })
    }

    /// The same transform, of channels with these names or with none.
    fn named(&self, names: Option<Vec<String>>) -> Self {
        let mut inner = self.inner.clone();
        inner.names = names;
        Self { inner }
    }

    fn feature_count(&self, channels: usize) -> PyResult<usize> {
        self.inner.feature_count(channels).or_raise()
    }

    /// The same transform, of an input that has times or none.
    fn timed(&self, timed: bool) -> Self {
        Self { inner: self.inner.clone().timed(timed) }
    }

    /// Whether paths of different lengths have different numbers of rows.
    pub(crate) fn slides(&self) -> bool {
        self.inner.window.as_ref().is_some_and(|window| window.fixed_count().is_none())
    }

    /// The rows for a path of this many points, unless they are chunks of time.
    fn row_count(&self, points: usize) -> usize {
        self.inner.row_count(points)
    }

    /// The rows for each path.
    fn row_counts(&self, paths: &Object, times: Option<Timing>) -> PyResult<Option<Vec<usize>>> {
        with_paths!(paths, times, |paths, _| self.inner.row_counts(paths).or_raise())
    }

    fn event_feature_count(&self, channels: usize) -> PyResult<usize> {
        EventTransform::of(self.inner.clone(), channels).feature_count().or_raise()
    }

    fn augmented_len(&self, points: usize) -> usize {
        self.inner.augmented_len(points)
    }

    fn ignores_offsets(&self, channels: usize) -> PyResult<Vec<bool>> {
        self.inner.ignores_offsets(channels).or_raise()
    }

    /// Also whether each channel's logarithm must be taken beforehand.
    fn without_logarithms(&self, channels: usize) -> PyResult<(Self, Vec<bool>)> {
        let (inner, is_logged) = self.inner.without_logarithms(channels).or_raise()?;
        Ok((Self { inner }, is_logged))
    }

    /// `channels` is a count or a list of names.
    fn feature_names<'py>(&self, channels: &Object<'py>) -> PyResult<Bound<'py, PyList>> {
        let (py, list) = (channels.py(), PyList::empty(channels.py()));
        let channels = match channels.cast::<PyList>() {
            Ok(names) => names.extract()?,
            Err(_) => sigpath::channel_names(count("channels", channels, 1)?).or_raise()?,
        };
        for name in
            detached(py, None, |execution| self.inner.feature_names_with(&channels, execution))?
        {
            py.check_signals().and_then(|()| list.append(name))?;
        }
        Ok(list)
    }

    /// The features. `allocate` makes the array for them, once the input is known to be valid.
    #[pyo3(signature = (paths, times, threads, allocate=None, /))]
    fn apply<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
        threads: Option<&Object>,
        allocate: Option<&Object<'py>>,
    ) -> PyResult<Option<Object<'py>>> {
        with_paths!(paths, times, |paths, batch| self.features(paths, batch, threads, allocate))
    }

    /// The augmented points.
    fn points<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
    ) -> PyResult<Option<Object<'py>>> {
        with_paths!(paths, times, |paths, batch| {
            let (lengths, channels) = self.inner.augmented_shape(paths).or_raise()?;
            let fill = |out: &mut [_]| {
                detached(batch.py, None, |execution| {
                    self.inner.augmented_into(paths, out, execution)
                })
            };
            let augmented_len = |points| self.inner.augmented_len(points);
            let kept_all = paths.lengths().map(augmented_len).eq(lengths.iter().copied());
            match (batch.axes, &lengths[..]) {
                _ if kept_all => batch.by_length(paths, augmented_len, &[channels], fill),
                ([], &[points]) => filled(batch.py, &[points, channels], fill),
                _ => split(batch.py, lengths, &[channels], fill),
            }
        })
    }

    /// The gradient of every path's values, laid end to end. With `of_points`, the cotangent is
    /// of the augmented points. With `checked`, a gradient that is not finite is an error.
    #[pyo3(signature = (paths, times, cotangent, threads, *, of_points=false, checked=false))]
    fn vjp<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
        cotangent: &Object,
        threads: Option<&Object>,
        of_points: bool,
        checked: bool,
    ) -> PyResult<Option<Object<'py>>> {
        with_paths!(paths, times, |paths, batch| {
            let cotangent = Plain::converted(cotangent)?;
            let cotangent = cotangent.values();
            filled(batch.py, &[paths.iter().map(<[_]>::len).sum()], |gradient| {
                detached(batch.py, threads, |execution| {
                    if of_points {
                        self.inner.add_augmented_vjp(paths, cotangent, gradient, execution)?;
                    } else {
                        self.inner.add_vjp(paths, cotangent, gradient, execution)?;
                    }
                    if checked { sigpath::check_gradient(cotangent, gradient) } else { Ok(()) }
                })
            })
        })
    }

    /// The derivatives along a direction of the gradient and of the features, each laid end to end.
    fn second<'py>(
        &self,
        paths: &Object<'py>,
        times: Option<Timing>,
        cotangent: &Object,
        direction: &Object,
        threads: Option<&Object>,
    ) -> PyResult<Option<[Object<'py>; 2]>> {
        let (cotangent, direction) = (Plain::converted(cotangent)?, Plain::converted(direction)?);
        let (cotangent, direction) = (cotangent.values(), direction.values());
        with_paths!(paths, times, |paths, Batch { py, .. }| {
            let paths = paths.as_f64().ok_or_else(|| PyTypeError::new_err("expected float64"))?;
            let tangent = self.inner.tangent(paths.channels()).or_raise()?;
            let hvp = detached(py, threads, |execution| {
                tangent.hvp(&paths, direction, cotangent, execution)
            })?;
            let jvp = detached(py, threads, |execution| tangent.jvp(&paths, direction, execution))?;
            Ok([filled(py, &[hvp.len()], copy_of(&hvp))?, filled(py, &[jvp.len()], copy_of(&jvp))?])
        })
    }
}

impl Transform {
    fn features<'py, E: Sample<Float: Element>>(
        &self,
        paths: &Paths<E>,
        batch: Batch<'_, 'py>,
        threads: Option<&Object>,
        allocate: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let (_, terms) = self.inner.output_shape(paths).or_raise()?;
        let fill = |out: &mut [E::Float]| {
            detached(batch.py, threads, |execution| self.inner.apply_into(paths, out, execution))
        };
        if let Some(result) = allocate.map(|allocate| allocate.call0()).transpose()?
            && let Ok(array) = result.cast::<PyArrayDyn<E::Float>>()
        {
            let mut array = array.try_readwrite()?;
            prefer_huge_pages(array.as_slice_mut()?);
            fill(array.as_slice_mut()?)?;
            return Ok(result);
        }
        let is_square = self.inner.output == Output::LevyArea;
        let row_shape: &[usize] = if is_square { &[terms.isqrt(); 2] } else { &[terms] };
        batch.by_window(paths, &self.inner, row_shape, fill)
    }
}
