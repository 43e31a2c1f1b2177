//! Tables in, features out.

use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use sigpath::Float;
use sigpath_table::{AnyRecipe, Channels, EventRecipe, Features, Narrow, Reading, Settings};

use crate::arrays::filled;
use crate::call::{OrRaise, count, detached, option};
use crate::words::word_list;
use crate::{Object, columns, options};

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Recipe(pub AnyRecipe);

#[pymethods]
impl Recipe {
    /// Without `channels`, it takes them all.
    #[staticmethod]
    #[pyo3(signature = (
        *, depth, channels, exclude, by, time, time_format, augment, window, basis, words, constant,
        strict, missing, reading
    ))]
    #[expect(clippy::too_many_arguments, reason = "mirrors the Python class")]
    fn features(
        depth: &Object,
        channels: Option<Vec<String>>,
        exclude: Vec<String>,
        by: Vec<String>,
        time: Vec<String>,
        time_format: Option<String>,
        augment: &Object,
        window: Option<&Object>,
        basis: Option<&Object>,
        words: Option<&Object>,
        constant: bool,
        strict: bool,
        missing: &Object,
        reading: ReadingArguments,
    ) -> PyResult<Self> {
        let (time, time_of_day) = time_columns(time)?;
        Self::checked(AnyRecipe::Features(sigpath_table::Recipe {
            depth: count("depth", depth, 1)?,
            channels: channels.map_or(Channels::All, Channels::Named),
            exclude,
            by,
            time,
            time_of_day,
            time_format,
            augment: options::augment(augment)?,
            window: window.map(options::window).transpose()?.flatten(),
            basis: basis.map(|basis| option("basis", basis)).transpose()?,
            words: words.map(word_list).transpose()?,
            constant,
            strict,
            missing: option("missing", missing)?,
            reading: reading.parse().or_raise()?,
        }))
    }

    #[staticmethod]
    #[pyo3(signature = (
        *, depth, event, by, time, time_format, weight, augment, window, strict, min_count, long,
        vocabulary, words, reading
    ))]
    #[expect(clippy::too_many_arguments, reason = "mirrors the Python class")]
    fn events(
        depth: &Object,
        event: String,
        by: Vec<String>,
        time: Vec<String>,
        time_format: Option<String>,
        weight: Option<String>,
        augment: &Object,
        window: Option<&Object>,
        strict: bool,
        min_count: &Object,
        long: bool,
        vocabulary: Option<Vec<String>>,
        words: Option<&Object>,
        reading: ReadingArguments,
    ) -> PyResult<Self> {
        let (time, time_of_day) = time_columns(time)?;
        Self::checked(AnyRecipe::Events(EventRecipe {
            depth: count("depth", depth, 1)?,
            event,
            by,
            time,
            time_of_day,
            time_format,
            weight,
            augment: options::augment(augment)?,
            window: window.map(options::window).transpose()?.flatten(),
            strict,
            min_count: count("min_count", min_count, 1)?,
            long,
            vocabulary,
            words: words.map(word_list).transpose()?,
            reading: reading.parse().or_raise()?,
        }))
    }

    #[staticmethod]
    fn from_json(json: &str) -> PyResult<Self> {
        AnyRecipe::from_json(json).map(Self).or_raise()
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn column_names(&self) -> Vec<&String> {
        self.0.column_names()
    }

    fn fit(&self, frame: &Object, threads: Option<&Object>) -> PyResult<Self> {
        let table = columns::table(frame, &self.0)?;
        let fitted = detached(frame.py(), threads, |execution| match &self.0 {
            AnyRecipe::Features(recipe) => recipe.fit(&table).map(AnyRecipe::Features),
            AnyRecipe::Events(recipe) => {
                Ok(AnyRecipe::Events(recipe.fit(&table, Settings::default(), execution)?.0))
            }
        });
        fitted.map(Self)
    }

    fn columns_in(&self, names: Vec<String>) -> PyResult<Vec<usize>> {
        columns::positions(names, &self.0)
    }

    fn census(&self) -> PyResult<Self> {
        Ok(Self(AnyRecipe::Events(self.of_events()?.census())))
    }

    fn keeping(&self, vocabulary: Vec<String>, columns: Vec<usize>) -> PyResult<Self> {
        let recipe = EventRecipe { vocabulary: Some(vocabulary), ..self.of_events()?.clone() };
        Self::checked(AnyRecipe::Events(recipe.keeping(columns).or_raise()?))
    }

    fn apply<'py>(&self, frame: &Object<'py>, threads: Option<&Object>) -> PyResult<Object<'py>> {
        let (py, table) = (frame.py(), columns::table(frame, &self.0)?);
        let features = detached(py, threads, |execution| {
            self.0.prepare(&table, Settings::default(), execution)
        })?;
        result(py, &features, threads)
    }
}

impl Recipe {
    fn of_events(&self) -> PyResult<&EventRecipe> {
        match &self.0 {
            AnyRecipe::Events(recipe) => Ok(recipe),
            AnyRecipe::Features(_) => Err(PyTypeError::new_err("this is not a recipe for events")),
        }
    }

    fn checked(recipe: AnyRecipe) -> PyResult<Self> {
        recipe.check().or_raise().map(|()| Self(recipe))
    }
}

/// A [`Reading`], with its dialect as JSON.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ReadingArguments {
    decimal: Option<String>,
    na: Vec<String>,
    ties: Option<String>,
    dialect: String,
}

impl ReadingArguments {
    fn parse(self) -> sigpath_table::Result<Reading> {
        Ok(Reading {
            decimal: self.decimal.as_deref().map(str::parse).transpose()?,
            na: self.na,
            ties: self.ties.as_deref().map(str::parse).transpose()?,
            dialect: self.dialect.parse()?,
        })
    }
}

fn time_columns(names: Vec<String>) -> PyResult<(Option<String>, Option<String>)> {
    if names.len() > 2 {
        return Err(PyValueError::new_err("time is one column, or a date and a time of day"));
    }
    let mut names = names.into_iter();
    Ok((names.next(), names.next()))
}

/// The keys' positions and names, the other columns' names, whether windows slide, the frame's row
/// for each row, and the values column by column. A long result has its words last, as positions in
/// a list of names and in one of columns.
pub(crate) fn result<'py>(
    py: Python<'py>,
    features: &Features,
    threads: Option<&Object>,
) -> PyResult<Object<'py>> {
    let (rows, values, words) = if features.is_long() {
        let all = detached(py, threads, |execution| features.entries(execution))?;
        (
            all.rows,
            all.values.into_pyarray(py).into_any(),
            Some((all.words.into_pyarray(py), all.names, all.columns.into_pyarray(py))),
        )
    } else {
        let wide = if features.is_single() { wide::<f32> } else { wide::<f64> };
        let (rows, values) = wide(py, features, threads)?;
        (rows, values, None)
    };
    let keys: Vec<_> = features.keys().collect();
    (keys, features.names(), features.is_sliding(), rows.into_pyarray(py), values, words)
        .into_bound_py_any(py)
}

fn wide<'py, T: Element + Float + Narrow>(
    py: Python<'py>,
    features: &Features,
    threads: Option<&Object>,
) -> PyResult<(Vec<usize>, Object<'py>)> {
    let ((count, columns), mut rows) = (features.shape().or_raise()?, Vec::new());
    let values = filled(py, &[columns, count], |out: &mut [T]| {
        rows = detached(py, threads, |execution| features.fill(out, execution))?;
        Ok(())
    })?;
    Ok((rows, values))
}
