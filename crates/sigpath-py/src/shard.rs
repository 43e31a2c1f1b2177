//! The rows that one worker of a cluster holds.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use sigpath_table::{Features, Moments, Settings, Source};

use crate::call::{OrRaise, detached};
use crate::recipe::{Recipe, result};
use crate::{Object, columns};

#[pyclass(frozen, module = "sigpath._core")]
pub(crate) struct Shard {
    rows: sigpath_table::Shard,
    recipe: Recipe,
}

#[pymethods]
impl Shard {
    #[new]
    #[pyo3(signature = (recipe, frame, cutoffs = None))]
    fn new(recipe: &Recipe, frame: &Object, cutoffs: Option<&Object>) -> PyResult<Self> {
        let recipe = Recipe(recipe.0.clone());
        let rows = sigpath_table::Shard::new(columns::table(frame, cutoffs, &recipe.0)?, &recipe.0)
            .or_raise()?;
        Ok(Self { rows, recipe })
    }

    fn locate(&self, row: usize) -> String {
        self.rows.locate(row)
    }

    fn moments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        Ok(detached(py, None, |_| self.rows.moments())?.into_pyarray(py))
    }

    /// For `Recipe.with_scales`.
    fn channel_moments(&self, threads: &Object) -> PyResult<Vec<Moments>> {
        let recipe = self.recipe.of_paths()?;
        detached(threads.py(), Some(threads), |execution| recipe.moments(&self.rows, execution))
    }

    /// As `apply`, with only the last cut-off of each group.
    fn apply_at_last<'py>(&self, threads: &Object<'py>) -> PyResult<Object<'py>> {
        let features = self.features(threads.py(), Some(threads))?.at_last_cutoffs();
        result(threads.py(), &features, Some(threads))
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
            self.recipe.0.prepare(&self.rows, Settings::default(), execution)
        })
    }
}
