//! The rows that one worker of a cluster holds.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use sigpath_table::{AnyRecipe, Features, Settings, Source};

use crate::call::{OrRaise, detached};
use crate::recipe::{Recipe, result};
use crate::{Object, columns};

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Shard {
    rows: sigpath_table::Shard,
    recipe: AnyRecipe,
}

#[pymethods]
impl Shard {
    #[new]
    fn new(recipe: &Recipe, frame: &Object) -> PyResult<Self> {
        let recipe = recipe.0.clone();
        let rows =
            sigpath_table::Shard::new(columns::table(frame, &recipe)?, &recipe).or_raise()?;
        Ok(Self { rows, recipe })
    }

    fn locate(&self, row: usize) -> String {
        self.rows.locate(row)
    }

    fn moments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        Ok(detached(py, None, |_| self.rows.moments())?.into_pyarray(py))
    }

    fn can_join(&self, py: Python) -> PyResult<bool> {
        self.features(py, None)?.can_join().or_raise()
    }

    fn kept_rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let features = self.features(py, None)?;
        Ok(detached(py, None, |_| features.kept_rows())?.into_pyarray(py))
    }

    fn stretch(&self, threads: &Object) -> PyResult<([usize; 2], String)> {
        let features = self.features(threads.py(), Some(threads))?;
        detached(threads.py(), Some(threads), |execution| features.stretch(execution))
    }

    /// As `Recipe.apply`. With `stretches`, the rows are the ends of one group's pieces.
    fn apply<'py>(
        &self,
        stretches: Option<Vec<String>>,
        threads: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let mut features = self.features(threads.py(), Some(threads))?;
        if let Some(stretches) = stretches {
            features = features.joining(&stretches).or_raise()?;
        }
        result(threads.py(), &features, Some(threads))
    }
}

impl Shard {
    fn features(&self, py: Python, threads: Option<&Object>) -> PyResult<Features<'_>> {
        detached(py, threads, |execution| {
            self.recipe.prepare(&self.rows, Settings::default(), execution)
        })
    }
}
