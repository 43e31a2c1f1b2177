//! Live features of groups whose rows are the points of paths.

use std::sync::{Mutex, PoisonError};

use sigpath::{Execution, Streams, Times};

use super::{History, UPDATE, Updater, Work};
use crate::columns::Column;
use crate::error::refuse;
use crate::features::Naming;
use crate::groups::Groups;
use crate::paths::PathFeaturizer;
use crate::tasks::{Emit, Featurizer};
use crate::{Recipe, Result, Source};

struct PathUpdater {
    recipe: Recipe,
    featurizer: PathFeaturizer,
    /// One for each thread that has been at work.
    idle: Mutex<Vec<Streams>>,
}

pub(super) fn updater(recipe: &Recipe) -> Result<(Box<dyn Updater>, Naming)> {
    if recipe.channels.named().is_empty() || recipe.needs_scales() {
        refuse!("live features need the channels and any scales fixed; fit the recipe first");
    }
    let (featurizer, naming) =
        PathFeaturizer::new(recipe, recipe.channels.named(), &Execution::default())?;
    let updater = PathUpdater { recipe: recipe.clone(), featurizer, idle: Mutex::default() };
    updater.with_streams(|_| Ok(()))?;
    Ok((Box::new(updater), naming))
}

impl PathUpdater {
    fn with_streams<T>(
        &self,
        work: impl FnOnce(&mut Streams) -> sigpath::Result<T>,
    ) -> sigpath::Result<T> {
        let (preparation, idle) = (&self.featurizer.preparation, || {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner)
        });
        let taken = idle().pop();
        let mut streams = taken
            .map_or_else(|| Streams::new(preparation.channels.len(), &preparation.transform), Ok)?;
        work(&mut streams).inspect(|_| idle().push(streams))
    }
}

impl Updater for PathUpdater {
    fn groups<'a>(
        &self,
        source: &'a dyn Source,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        self.recipe.groups(source, &self.featurizer.preparation, UPDATE, execution)
    }

    fn work<'a>(&'a self, groups: &'a Groups) -> Result<Work<'a>> {
        let featurizer = &self.featurizer;
        Ok(Box::new(move |mut points, sizes, histories, execution, emit| {
            let carries = histories.iter_mut().map(|history| &mut history.carry);
            featurizer.preparation.resume(groups, &mut points, sizes, carries)?;
            let keys = featurizer.layout().keys(groups, &points, sizes)?;
            let mut rows = Vec::with_capacity(keys.len() * featurizer.features);
            featurizer.with_paths(groups, &mut points, sizes, |paths| {
                let states = histories.iter_mut().map(|history| &mut history.path);
                self.with_streams(|streams| streams.update(states, paths, &mut rows, execution))
            })?;
            emit(featurizer.block_of_rows(keys, &rows))
        }))
    }

    fn read(
        &self,
        histories: &[&History],
        cutoffs: Option<&Times>,
        keys: Vec<usize>,
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        let (states, mut rows) = (histories.iter().map(|history| &history.path), Vec::new());
        self.with_streams(|streams| streams.read(states, cutoffs, &mut rows, execution))?;
        emit(self.featurizer.block_of_rows(keys, &rows))
    }

    fn without_history(&self) -> f64 {
        self.featurizer.without_history()
    }

    fn check(&self, history: &History) -> Result<()> {
        Ok(self.with_streams(|streams| streams.check(&history.path))?)
    }
}
