//! A recipe's live features.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use sigpath_table::Table;

use crate::call::{OrRaise, detached};
use crate::recipe::{Recipe, result};
use crate::{Object, columns};

#[pyclass(module = "sigpath._core")]
pub(crate) struct Live {
    inner: sigpath_table::Live,
    /// Those of a wide result's features, which every row from a dict needs.
    names: PyOnceLock<Vec<Py<PyString>>>,
}

impl From<sigpath_table::Live> for Live {
    fn from(inner: sigpath_table::Live) -> Self {
        Self { inner, names: PyOnceLock::new() }
    }
}

#[pymethods]
impl Live {
    #[new]
    fn new(recipe: &Recipe) -> PyResult<Self> {
        sigpath_table::Live::new(recipe.0.clone()).map(Self::from).or_raise()
    }

    #[staticmethod]
    fn from_json(py: Python, json: &str) -> PyResult<Self> {
        detached(py, None, |_| sigpath_table::Live::from_json(json)).map(Self::from)
    }

    fn to_json(&self, py: Python) -> String {
        py.detach(|| self.inner.to_json())
    }

    fn recipe(&self) -> Recipe {
        Recipe(self.inner.recipe().clone())
    }

    fn __len__(&self) -> usize {
        self.inner.len()
    }

    #[getter]
    fn get_package(&mut self) -> String {
        self.inner.package().clone()
    }

    #[setter]
    fn set_package(&mut self, package: String) {
        *self.inner.package() = package;
    }

    fn commit(&mut self) {
        self.inner.commit();
    }

    fn roll_back(&mut self) {
        self.inner.roll_back();
    }

    /// The kind of each `by` column, and each group's cells as text.
    fn ids(&self) -> (Vec<String>, Vec<Vec<String>>) {
        let (kinds, ids) = self.inner.ids();
        (kinds.iter().map(|kind| format!("{kind:?}")).collect(), ids)
    }

    fn update<'py>(
        &mut self,
        frame: &Object<'py>,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let table = columns::table(frame, None, self.inner.recipe())?;
        let features =
            detached(frame.py(), threads, |execution| self.inner.update(&table, execution))?;
        result(frame.py(), &features, threads)
    }

    /// Adds one row, and gives its keys and features. `convert` turns a value that is no Python
    /// number or text into a column.
    fn update_row<'py>(
        &mut self,
        row: &Bound<'py, PyDict>,
        convert: &Object,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, result) = (row.py(), PyDict::new(row.py()));
        let (table, cells): (Table, _) = columns::row(row, self.inner.recipe(), convert)?;
        let (features, values, words) = detached(py, None, |execution| {
            let features = self.inner.update(&table, execution)?;
            if features.is_long() {
                let entries = features.entries(execution)?;
                return Ok((features, entries.values, entries.names));
            }
            let mut values = vec![0.0; features.shape(execution)?.1];
            features.fill(&mut values, execution).map(|_| (features, values, Vec::new()))
        })?;
        features.keys().try_for_each(|(at, name)| result.set_item(name, &cells[at]))?;
        if features.is_long() {
            words.iter().zip(values).try_for_each(|(word, value)| result.set_item(word, value))?;
        } else {
            let intern = |name| PyString::intern(py, name).unbind();
            let names =
                self.names.get_or_init(py, || features.names().into_iter().map(intern).collect());
            names.iter().zip(values).try_for_each(|(name, value)| result.set_item(name, value))?;
        }
        Ok(result)
    }

    /// With `cutoffs`, a row for each of those, and otherwise one with no keys for each group.
    fn read<'py>(
        &self,
        py: Python<'py>,
        cutoffs: Option<&Object>,
        threads: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let cutoffs = cutoffs.map(|frame| columns::keys(frame, self.inner.recipe())).transpose()?;
        let features = detached(py, threads, |execution| match &cutoffs {
            Some(cutoffs) => self.inner.as_of(cutoffs, execution),
            None => self.inner.current(execution),
        })?;
        result(py, &features, threads)
    }

    fn forget(&mut self, frame: &Object) -> PyResult<usize> {
        let ids = columns::keys(frame, self.inner.recipe())?;
        detached(frame.py(), None, |execution| self.inner.forget(&ids, execution))
    }
}
