//! Live features of groups whose rows are events.

use sigpath::{EventRows, EventStreams, Execution, Times};

use super::{History, UPDATE, Updater, Work};
use crate::columns::Column;
use crate::error::refuse;
use crate::event_blocks::BlockWriter;
use crate::events::{EventFeaturizer, with_events};
use crate::features::Naming;
use crate::groups::Groups;
use crate::tasks::{Emit, Featurizer};
use crate::vocabulary::places;
use crate::{EventRecipe, Result, Source};

struct EventUpdater {
    recipe: EventRecipe,
    featurizer: EventFeaturizer,
    streams: EventStreams,
}

pub(super) fn updater(recipe: &EventRecipe) -> Result<(Box<dyn Updater>, Naming)> {
    if recipe.vocabulary.is_none() {
        refuse!("live features need their words fixed; fit the recipe first, or give a vocabulary");
    }
    if recipe.word_count()? == 0 {
        refuse!("the recipe has no words; fit it to more events");
    }
    let (featurizer, streams) =
        (EventFeaturizer::new(recipe)?, EventStreams::new(&recipe.event_transform())?);
    let naming = featurizer.naming(recipe)?;
    Ok((Box::new(EventUpdater { recipe: recipe.clone(), featurizer, streams }), naming))
}

impl EventUpdater {
    fn write(
        &self,
        EventRows { rows, unfilled }: EventRows,
        keys: Vec<usize>,
        emit: Emit,
    ) -> Result<()> {
        let mut writer = BlockWriter::new(self.featurizer.shape, keys, emit);
        writer.leave_null(unfilled, false);
        rows.iter().try_for_each(|(columns, values)| writer.write(0, columns, values))?;
        writer.finish()
    }
}

impl Updater for EventUpdater {
    fn groups<'a>(
        &self,
        source: &'a dyn Source,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        self.recipe.groups(source, UPDATE, execution)
    }

    fn work<'a>(&'a self, groups: &'a Groups) -> Result<Work<'a>> {
        let places = places(self.recipe.types(), groups);
        Ok(Box::new(move |mut points, sizes, histories, execution, emit| {
            let keys = self.featurizer.layout().keys(groups, &points, sizes)?;
            let mut states =
                Vec::from_iter(histories.iter_mut().map(|history| &mut history.events));
            let rows = with_events(groups, &places, &mut points, sizes, |events| {
                Ok(self.streams.update(&mut states, &events, execution)?)
            })?;
            self.write(rows, keys, emit)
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
        let states = histories.iter().map(|history| &history.events);
        self.write(self.streams.read(states, cutoffs, execution)?, keys, emit)
    }

    fn without_history(&self) -> f64 {
        self.featurizer.without_history()
    }

    fn check(&self, history: &History) -> Result<()> {
        Ok(self.streams.check(&history.events)?)
    }
}
