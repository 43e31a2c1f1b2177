//! From what a recipe says of ids, times and windows to the groups of a table.

use sigpath::{Augmentation, Duration, Execution, TimeUnit, Window, Workers};

use crate::columns::Column;
use crate::error::refuse;
use crate::groups::Groups;
use crate::job::Layout;
use crate::read::{Labels, Numbers, Reader, TimeReader};
use crate::{Reading, Result, Settings, Source};

/// What both kinds of recipe say about a table's groups and times.
pub(crate) struct Grouping<'r> {
    pub by: &'r [String],
    pub time: Option<&'r str>,
    pub time_of_day: Option<&'r str>,
    pub time_format: Option<&'r str>,
    pub reading: &'r Reading,
    pub window: Option<&'r Window>,
    pub augment: &'r [Augmentation],
}

impl<'r> Grouping<'r> {
    /// The `by` columns, and then those of the time.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &'r str> + use<'r> {
        self.by.iter().map(String::as_str).chain(self.time).chain(self.time_of_day)
    }

    /// The groups, and the columns that go in front of the features.
    pub(crate) fn find<'a>(
        &self,
        source: &'a dyn Source,
        event: Option<Column<'a>>,
        numbers: Vec<Numbers<'a>>,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        let mut keys = Column::find_all(source, &Vec::from_iter(self.keys().map(String::from)))?;
        let time = TimeReader::of(&keys[self.by.len()..], self.time_format)?;
        self.check_durations(source, time.as_ref())?;

        let keeps_times = matches!(self.window, Some(Window::Recent { .. }))
            || self.augment.iter().any(|step| matches!(step, Augmentation::Time(_)));
        if keeps_times && !source.is_whole() {
            time.iter().try_for_each(TimeReader::check_not_guessed)?;
        }
        let event = event.map(|column| (column, Labels::default()));
        let day_order = time.as_ref().and_then(TimeReader::day_order);
        let reader = Reader {
            time,
            event,
            numbers,
            day_order,
            decimal: self.reading.decimal,
            ties: self.reading.ties,
        };
        let groups = Groups::new(
            source,
            &keys[..self.by.len()],
            reader,
            keeps_times,
            settings,
            &Workers::new(execution),
        )?;
        if Layout::new(self.window).sliding.is_none() {
            keys.truncate(self.by.len());
        }
        if let Some(window) = self.window {
            for (&len, &row) in groups.survey.sizes.iter().zip(&groups.survey.first_rows) {
                if let Some((start, end)) = window.empty_interval(len) {
                    let place = source.locate(row);
                    refuse!(
                        "the interval ({start}, {end}) misses the {len} rows of the group at {place}"
                    );
                }
            }
        }
        Ok((groups, keys))
    }

    /// The transform would refuse these too, but could not name the options that mend them.
    fn check_durations(&self, source: &dyn Source, time: Option<&TimeReader>) -> Result<()> {
        let has_unit = |length: &Duration| matches!(length, Duration::Nanoseconds(_));
        let needs_dates = matches!(self.window, Some(Window::Recent { duration, .. }) if has_unit(duration))
            || self
                .augment
                .iter()
                .any(|step| matches!(step, Augmentation::Time(Some(unit)) if has_unit(unit)));
        match time {
            None if needs_dates => {
                refuse!(
                    "a length of time needs date-times; name their column with {}",
                    source.spell("time")
                )
            }
            Some(time) if needs_dates && time.unit == TimeUnit::Number => refuse!(
                "the times in {:?} are plain numbers, but a length of time has a unit; say what \
                 they count by setting {} to epoch-s, epoch-ms, epoch-us, epoch-ns or epoch-d",
                time.column.name,
                source.spell("time_format")
            ),
            _ => Ok(()),
        }
    }
}
