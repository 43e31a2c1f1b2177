//! Tables in, features out.

use std::collections::BTreeMap;

use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use sigpath::{Duration, Events, Execution, Float};
use sigpath_cli::Bars;
use sigpath_table::{
    AnyRecipe, Channels, EventRecipe, Evidence, Features, Grouping, Moments, NamedPattern, Narrow,
    Reach, Reading, Settings,
};

use crate::arrays::{Plain, filled};
use crate::call::{OrRaise, count, detached, option};
use crate::transform::Transform;
use crate::{Object, columns, events};

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Recipe(pub AnyRecipe);

#[pymethods]
impl Recipe {
    /// Without `channels`, it takes them all.
    #[staticmethod]
    fn features(
        transform: &Transform,
        grouping: GroupingArguments,
        channels: Option<Vec<String>>,
        exclude: Vec<String>,
        missing_by_column: BTreeMap<String, Object>,
        scale: Option<&str>,
        scales: Option<Vec<[f64; 2]>>,
    ) -> PyResult<Self> {
        let policy = |(name, policy)| Ok((name, option("missing", &policy)?));
        Self::checked(AnyRecipe::Features(sigpath_table::Recipe {
            missing_by_column: missing_by_column
                .into_iter()
                .map(policy)
                .collect::<PyResult<_>>()?,
            scale: scale.map(str::parse).transpose().or_raise()?,
            scales,
            channels: channels.map_or(Channels::All, Channels::Named),
            exclude,
            transform: transform.inner.clone(),
            grouping: grouping.parse().or_raise()?,
        }))
    }

    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "mirrors the Python class")]
    fn events(
        transform: &Transform,
        grouping: GroupingArguments,
        event: Vec<String>,
        weight: Option<String>,
        min_count: &Object,
        max_words: Option<&Object>,
        seed: &Object,
        evidence: Option<EvidenceArguments>,
        long: bool,
        vocabulary: Option<Vec<String>>,
    ) -> PyResult<Self> {
        Self::checked(AnyRecipe::Events(EventRecipe {
            event,
            weight,
            min_count: count("min_count", min_count, 1)?,
            max_words: max_words.map(|most| count("max_words", most, 1)).transpose()?,
            seed: count("seed", seed, 0)? as u64,
            evidence: evidence.map(|EvidenceArguments { supports, scores, classes }| Evidence {
                supports,
                scores,
                classes,
            }),
            long,
            vocabulary,
            transform: transform.inner.clone(),
            grouping: grouping.parse().or_raise()?,
        }))
    }

    #[new]
    fn from_json(json: &str) -> PyResult<Self> {
        AnyRecipe::from_json(json).map(Self).or_raise()
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    fn column_names(&self) -> Vec<&String> {
        self.0.column_names()
    }

    fn by(&self) -> &[String] {
        &self.0.grouping().by
    }

    /// The `by` columns, and then those of the time.
    fn key_names(&self) -> Vec<&String> {
        self.0.grouping().keys().collect()
    }

    /// `target` is the name of a column of the `labels`, which without it are cut-offs.
    #[pyo3(signature = (frame, labels, threads, target=None))]
    fn fit(
        &self,
        frame: &Object,
        labels: Option<&Object>,
        threads: Option<&Object>,
        target: Option<String>,
    ) -> PyResult<Self> {
        let table = match labels.zip(target) {
            Some((labels, target)) => columns::table(frame, None, &self.0)?
                .labelled(columns::labels(labels, &target, &self.0)?, target),
            None => columns::table(frame, labels, &self.0)?,
        };
        let fit = |execution: &Execution| self.0.fit(&table, execution);
        detached(frame.py(), threads, |execution| Bars::default().fit(execution, fit)).map(Self)
    }

    /// For each: its name, events, gap, support, score, sign and class.
    fn patterns<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let row = |one: NamedPattern<'_>| {
            let gap = one.gap.map(|gap| gap.to_string());
            (one.name, one.events, gap, one.support, one.score, one.sign, one.class)
                .into_bound_py_any(py)
        };
        let patterns = self.of_events()?.patterns().or_raise()?;
        patterns.into_iter().map(row).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
    }

    /// With any channels named, for a table of these columns.
    fn with_channels(&self, names: Vec<String>) -> PyResult<Self> {
        Ok(Self(match &self.0 {
            AnyRecipe::Features(recipe) => {
                AnyRecipe::Features(recipe.with_channels(&columns::headings(names)?).or_raise()?)
            }
            events => events.clone(),
        }))
    }

    /// With the scales that each part of a table gave the moments for.
    fn with_scales(&self, parts: Vec<Vec<Moments>>) -> PyResult<Self> {
        Ok(Self(AnyRecipe::Features(self.of_paths()?.with_scales(&parts).or_raise()?)))
    }

    fn keys_in(&self, names: Vec<String>) -> Vec<usize> {
        columns::key_positions(&names, &self.0)
    }

    fn columns_in(&self, names: Vec<String>) -> PyResult<Vec<usize>> {
        columns::positions(names, &self.0)
    }

    /// The fields of Python's `spark._pieces.Reach`, in order.
    fn reach<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let length = |duration| match duration {
            Duration::Number(number) => number.into_bound_py_any(py),
            with_unit => with_unit.to_string().into_bound_py_any(py),
        };
        let fields = |Reach { rows, durations, bridges_gaps, step }| {
            let durations = durations.into_iter().map(length).collect::<PyResult<Vec<_>>>()?;
            (rows, durations, bridges_gaps, step).into_bound_py_any(py)
        };
        self.0.reach().or_raise()?.map(fields).transpose()
    }

    fn census(&self) -> PyResult<Self> {
        Ok(Self(AnyRecipe::Events(self.of_events()?.census())))
    }

    fn keeping(&self, vocabulary: Vec<String>, columns: Vec<(usize, usize)>) -> PyResult<Self> {
        let recipe = EventRecipe { vocabulary: Some(vocabulary), ..self.of_events()?.clone() };
        Self::checked(AnyRecipe::Events(recipe.keeping(columns).or_raise()?))
    }

    fn without_unused_types(&self) -> PyResult<Self> {
        Ok(Self(AnyRecipe::Events(self.of_events()?.clone().without_unused_types())))
    }

    fn vocabulary(&self) -> PyResult<&[String]> {
        Ok(self.of_events()?.types())
    }

    fn word_count(&self) -> PyResult<usize> {
        self.of_events()?.word_count().or_raise()
    }

    fn word_names(&self) -> PyResult<Vec<String>> {
        let recipe = self.of_events()?;
        recipe.event_transform().feature_names(recipe.types()).or_raise()
    }

    /// The parts of a CSR array, for sequences that are coded by their places in the vocabulary. An
    /// event with any other code makes no step, but is idle in a match.
    fn sparse<'py>(
        &self,
        codes: &Object<'py>,
        lengths: &Object,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (py, recipe) = (codes.py(), self.of_events()?);
        let (codes, lengths) = (Plain::<usize>::converted(codes)?, Plain::converted(lengths)?);
        let step = |&code: &usize| if code < recipe.types().len() { (code, 1.0) } else { (0, 0.0) };
        let (codes, weights): (Vec<_>, Vec<_>) = codes.values().iter().map(step).unzip();
        let events = Events::new(&codes, lengths.values().iter().copied()).or_raise()?;
        events::rows::<f64>(
            py,
            &recipe.event_transform(),
            &events.weights(&weights).or_raise()?,
            true,
            threads,
        )
    }

    /// The keys and names as `apply` gives them, each row's number of entries, and those entries'
    /// columns.
    fn apply_sparse<'py>(
        &self,
        frame: &Object<'py>,
        cutoffs: Option<&Object>,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (py, table) = (frame.py(), columns::table(frame, cutoffs, &self.0)?);
        let (features, all) = detached(py, threads, |execution| {
            let settings = Settings { is_sparse: true, ..Settings::default() };
            let features = self.0.prepare(&table, settings, execution)?;
            features.sparse(execution).map(|all| (features, all))
        })?;
        let result =
            with_keys(py, &features, all.rows, all.values.into_pyarray(py).into_any(), None)?;
        (result, all.lens.into_pyarray(py), all.columns.into_pyarray(py)).into_bound_py_any(py)
    }

    fn apply<'py>(
        &self,
        frame: &Object<'py>,
        cutoffs: Option<&Object>,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (py, table) = (frame.py(), columns::table(frame, cutoffs, &self.0)?);
        let features = detached(py, threads, |execution| {
            self.0.prepare(&table, Settings::default(), execution)
        })?;
        result(py, &features, threads)
    }
}

impl Recipe {
    pub(crate) fn of_paths(&self) -> PyResult<&sigpath_table::Recipe> {
        match &self.0 {
            AnyRecipe::Features(recipe) => Ok(recipe),
            AnyRecipe::Events(_) => Err(PyTypeError::new_err("this is not a recipe for paths")),
        }
    }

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

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct EvidenceArguments {
    supports: Vec<usize>,
    scores: Vec<f64>,
    classes: Vec<Option<String>>,
}

/// A [`Grouping`], with its dialect as JSON.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct GroupingArguments {
    by: Vec<String>,
    time: Vec<String>,
    time_format: Option<String>,
    decimal: Option<String>,
    na: Vec<String>,
    ties: Option<String>,
    dialect: String,
}

impl GroupingArguments {
    fn parse(self) -> sigpath_table::Result<Grouping> {
        let reading = Reading {
            decimal: self.decimal.as_deref().map(str::parse).transpose()?,
            na: self.na,
            ties: self.ties.as_deref().map(str::parse).transpose()?,
            dialect: self.dialect.parse()?,
        };
        Ok(Grouping {
            time_format: self.time_format,
            reading,
            ..Grouping::new(self.by, &self.time)?
        })
    }
}

/// The fields of Python's `_frames.Result`, in order.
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
            Some(
                (all.words.into_pyarray(py), all.names, all.columns.into_pyarray(py))
                    .into_bound_py_any(py)?,
            ),
        )
    } else {
        let wide = if features.is_single() { wide::<f32> } else { wide::<f64> };
        let (rows, values) = wide(py, features, threads)?;
        (rows, values, None)
    };
    with_keys(py, features, rows, values, words)
}

fn with_keys<'py>(
    py: Python<'py>,
    features: &Features,
    rows: Vec<usize>,
    values: Object<'py>,
    words: Option<Object<'py>>,
) -> PyResult<Object<'py>> {
    let keys: Vec<_> = features.keys().collect();
    let (names, widths) = (features.names(), features.widths());
    (keys, names, widths, features.is_sliding(), rows.into_pyarray(py), values, words)
        .into_bound_py_any(py)
}

fn wide<'py, T: Element + Float + Narrow>(
    py: Python<'py>,
    features: &Features,
    threads: Option<&Object>,
) -> PyResult<(Vec<usize>, Object<'py>)> {
    let (count, columns) = detached(py, threads, |execution| features.shape(execution))?;
    let mut rows = Vec::new();
    let values = filled(py, &[columns, count], |out: &mut [T]| {
        rows = detached(py, threads, |execution| features.fill(out, execution))?;
        Ok(())
    })?;
    Ok((rows, values))
}
