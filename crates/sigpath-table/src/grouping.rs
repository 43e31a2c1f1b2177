//! From what a recipe says of ids, times and windows to the groups of a table.

use serde::{Deserialize, Serialize};
use sigpath::{
    Augmentation, Duration, Execution, Gap, TimeUnit, Transform, Window, Workers, matching_names,
};

use crate::columns::Column;
use crate::cutoffs::Cutoffs;
use crate::error::refuse;
use crate::groups::Groups;
use crate::layout::ResultLayout;
use crate::read::{JointLabels, Numbers, RowParser, TimeReader};
use crate::{Reading, Result, Settings, Source};

/// How the rows of a table make up ordered groups. By default they are one, in the table's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grouping {
    /// The columns that tell the groups apart.
    pub by: Vec<String>,
    /// The column that orders each group and gives its times.
    pub time: Option<String>,
    /// The column of each row's time of day, where `time` holds only its date.
    pub time_of_day: Option<String>,
    /// A `strftime` pattern for times that are text, or `epoch-s`, `epoch-ms`, `epoch-us`,
    /// `epoch-ns` or `epoch-d` for what numbers count.
    pub time_format: Option<String>,
    /// How the cells are read.
    pub reading: Reading,
}

impl Grouping {
    /// `time` names no column, one, or those of a date and a time of day.
    pub fn new(by: Vec<String>, time: &[String]) -> Result<Self> {
        if time.len() > 2 {
            refuse!("time is one column, or a date and a time of day");
        }
        let (time, time_of_day) = (time.first().cloned(), time.get(1).cloned());
        Ok(Self { by, time, time_of_day, ..Self::default() })
    }

    pub(crate) fn time_columns(&self) -> impl Iterator<Item = &String> {
        self.time.iter().chain(&self.time_of_day)
    }

    /// The `by` columns, and then those of the time.
    #[doc(hidden)]
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.by.iter().chain(self.time_columns())
    }

    /// Those columns of a table.
    pub(crate) fn key_columns<'a>(&self, source: &'a dyn Source) -> Result<Vec<Column<'a>>> {
        let mut columns = Column::find_all(source, self.keys())?;
        let keys = Some(columns.iter().map(|column| column.index).collect());
        columns.iter_mut().for_each(|column| column.keys.clone_from(&keys));
        Ok(columns)
    }

    /// Keeps what a table's cells showed, since those of a later table may not show it.
    pub(crate) fn learn_from(&mut self, parser: &RowParser) {
        self.reading.decimal = parser.decimal;
        self.time_format = self.time_format.take().or(parser.day_order.map(String::from));
    }

    /// A source's labels if they have times, or else its own cut-offs.
    fn cutoffs_of<'a>(&self, source: &'a dyn Source) -> Option<&'a dyn Source> {
        let Some((labels, _)) = source.target() else { return source.cutoffs() };
        let has = |time: &String| !matching_names(labels.names(), time).is_empty();
        self.time.iter().any(has).then_some(labels)
    }

    /// The groups, and the columns that go in front of the features.
    pub(crate) fn find<'a>(
        &self,
        transform: &Transform,
        source: &'a dyn Source,
        mut event: Vec<Column<'a>>,
        mut numbers: Vec<Numbers<'a>>,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        let mut keys = self.key_columns(source)?;
        for column in event.iter_mut().chain(numbers.iter_mut().map(|numbers| &mut numbers.column))
        {
            column.keys = keys.first().and_then(|key| key.keys.clone());
        }
        let time = TimeReader::of(&keys[self.by.len()..], self.time_format.as_deref())?;
        check_durations(transform, source, time.as_ref())?;

        let (window, cutoffs) =
            (transform.window.as_ref(), self.cutoffs_of(source).filter(|_| !settings.is_update));
        window
            .filter(|_| cutoffs.is_some())
            .map_or(Ok(()), |window| window.check_ends_anywhere("cut-offs"))?;
        let keeps_times = cutoffs.is_some()
            || settings.is_update
            || durations(transform).next().is_some()
            || transform.augment.iter().any(|step| matches!(step, Augmentation::Time(_)));
        if keeps_times && !source.is_whole() {
            time.iter().try_for_each(TimeReader::check_not_guessed)?;
        }
        let event = JointLabels::new(event);
        let day_order = time.as_ref().and_then(TimeReader::day_order);
        let Reading { decimal, ties, .. } = self.reading;
        let parser = RowParser { time, event, numbers, day_order, decimal, ties };
        let (by, workers) = (&keys[..self.by.len()], &Workers::new(execution));
        let mut groups = Groups::new(source, by, parser, keeps_times, settings, workers)?;
        if let Some(cutoffs) = cutoffs {
            let cutoffs = Cutoffs::of_table(self, cutoffs, &groups, workers)?;
            keys.clone_from(&groups.cutoffs.insert(cutoffs).keys);
        } else if !ResultLayout::of_paths(window).slides() {
            keys.truncate(self.by.len());
        }
        if let Some(window) = window {
            for (&len, &row) in groups.survey.sizes.iter().zip(&groups.survey.first_rows) {
                if let Some((start, end)) = window.empty_interval(len) {
                    let context = keys.first().map(|key| key.context(row)).unwrap_or_default();
                    let place = source.locate(row);
                    refuse!(
                        "the interval ({start}, {end}) misses the {len} rows of the group at {place}{context}"
                    );
                }
            }
        }
        Ok((groups, keys))
    }
}

/// The lengths of time in its windows and its gaps.
fn durations(transform: &Transform) -> impl Iterator<Item = Duration> {
    let of_gap = |gap| if let Gap::Time(duration) = gap { Some(duration) } else { None };
    let of_gaps = Vec::from_iter(transform.gaps().iter().filter_map(of_gap));
    transform.window.iter().flat_map(Window::members).filter_map(Window::duration).chain(of_gaps)
}

/// The transform would refuse these too, but could not name the options that mend them.
fn check_durations(
    transform: &Transform,
    source: &dyn Source,
    time: Option<&TimeReader>,
) -> Result<()> {
    let has_unit = |length: &Duration| matches!(length, Duration::Nanoseconds(_));
    let is_dated = |step: &_| matches!(step, Augmentation::Time(Some(unit)) if has_unit(unit));
    let needs_dates = transform.augment.iter().any(is_dated)
        || durations(transform).any(|length| has_unit(&length));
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
