//! Features of groups whose rows are events.

use sigpath::{EventTransform, Events, Execution, Stretch};

use crate::columns::Column;
use crate::features::{Naming, check_columns};
use crate::groups::Groups;
use crate::read::{Gaps, Numbers, ParsedRows, Stamps};
use crate::tasks::{Emit, Featurizer, LARGE_TASK, ResultBlock, ResultLayout, ResultRow};
use crate::vocabulary::{check_near_misses, places};
use crate::{EventRecipe, Features, Result, Settings, Source};

impl EventRecipe {
    /// Checks a table, finds its groups, and settles which words become columns.
    pub fn prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<Features<'a>> {
        let (groups, keys) = self.groups(source, settings, execution)?;
        // A long result has no columns to settle, and so needs no pass to count the words.
        let counts_words = !self.long || self.min_count > 1;
        self.fitted(&groups, counts_words, execution)?.features(groups, keys)
    }

    /// This recipe with its vocabulary and words fixed by a table.
    pub fn fit(&self, source: &dyn Source, execution: &Execution) -> Result<Self> {
        Ok(self.fit_and_prepare(source, Settings::default(), execution)?.0)
    }

    /// [`Self::fit`], and that table's features.
    pub fn fit_and_prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Self, Features<'a>)> {
        let (groups, keys) = self.groups(source, settings, execution)?;
        let mut fitted = self.fitted(&groups, true, execution)?;
        fitted.grouping.learn_from(&groups.parser);
        let features = fitted.features(groups, keys)?;
        Ok((fitted, features))
    }

    fn groups<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        self.check()?;
        let advice = "every event needs a weight";
        let gaps = || Gaps::new(&self.grouping.reading.na, Some(advice.into()));
        let weight =
            |name: &String| Ok(Numbers { column: Column::find(source, name)?, gaps: gaps() });
        let weights = self.weight.iter().map(weight).collect::<Result<_>>()?;
        let event = Column::find(source, &self.event)?;
        if event.data_type().is_temporal() {
            // Its names would depend on the unit that the times are stored in.
            return Err(event.wrong_type("labels; cast it to text"));
        }
        self.grouping.find(&self.transform, source, Some(event), weights, settings, execution)
    }

    fn features<'a>(&self, groups: Groups<'a>, keys: Vec<Column<'a>>) -> Result<Features<'a>> {
        let (featurizer, vocabulary) = (EventFeaturizer::new(self, &groups)?, self.types());
        let naming = match () {
            () if featurizer.columns == 0 && self.long => Naming::Long(None),
            () if featurizer.columns == 0 => Naming::Wide(Vec::new()),
            () if self.long => Naming::Long(Some(featurizer.transform.word_names(vocabulary)?)),
            () => {
                check_columns(featurizer.columns, self.transform.window.as_ref())?;
                Naming::Wide(featurizer.transform.feature_names(vocabulary)?)
            }
        };
        Features::new(groups, keys, Box::new(featurizer), naming, false)
    }
}

pub(crate) struct EventFeaturizer {
    transform: EventTransform<'static>,
    /// For each type in the table, its place in the vocabulary.
    places: Vec<Option<usize>>,
    layout: ResultLayout,
    depth: usize,
    /// The features of one window, and the windows in one row.
    columns: usize,
    windows: usize,
    is_weighted: bool,
    is_long: bool,
}

impl EventFeaturizer {
    pub(crate) fn new(recipe: &EventRecipe, groups: &Groups) -> Result<Self> {
        let (vocabulary, window) = (recipe.types(), recipe.transform.window.as_ref());
        let places = places(vocabulary, groups);
        if groups.source.is_whole() {
            check_near_misses(vocabulary, &places, groups)?;
        }
        Ok(Self {
            columns: recipe.word_count()?,
            windows: window.and_then(|window| window.fixed_count()).unwrap_or(1),
            layout: ResultLayout::new(window),
            depth: recipe.transform.depth,
            is_weighted: recipe.weight.is_some(),
            is_long: recipe.long,
            transform: recipe.event_transform(),
            places,
        })
    }

    /// Does `work` on the points as events. It takes their times and values, to save memory.
    fn with_events<T>(
        &self,
        groups: &Groups,
        points: &mut ParsedRows,
        sizes: &[usize],
        work: impl FnOnce(&Events) -> Result<T>,
    ) -> Result<T> {
        let (times, values) =
            (std::mem::take(&mut points.times), std::mem::take(&mut points.values));
        // An event of an unknown type makes no step, but keeps its place in windows and in time.
        let step = |point: &[f64]| match self.places[point[0] as usize] {
            Some(place) => (place, if self.is_weighted { point[1] } else { 1.0 }),
            None => (0, 0.0),
        };
        let (codes, weights): (Vec<_>, Vec<_>) =
            values.chunks_exact(groups.parser.width()).map(step).unzip();
        drop(values);
        let events = Events::new(&codes, sizes.iter().copied())?.weights(&weights)?;
        let stamps = groups.parser.time.as_ref().map(|time| (time.stamps(times), time.unit));
        let events = match &stamps {
            Some((Stamps::Whole(times), unit)) => events.times(times, *unit)?,
            Some((Stamps::Real(times), unit)) => events.times(times, *unit)?,
            Some((Stamps::Single(times), unit)) => events.times(times, *unit)?,
            None => events,
        };
        work(&events)
    }
}

impl Featurizer for EventFeaturizer {
    fn layout(&self) -> &ResultLayout {
        &self.layout
    }

    fn size(&self, len: usize) -> usize {
        let words = (len.min(self.places.len()) + 1).saturating_pow(self.depth as u32);
        // An entry of a long result takes four values.
        let row =
            if self.is_long { self.columns.min(words).saturating_mul(4) } else { self.columns };
        row.saturating_mul(self.windows)
            .saturating_mul(self.layout.count(len))
            .saturating_add(4 * len)
    }

    fn compute(
        &self,
        groups: &Groups,
        mut points: ParsedRows,
        sizes: &[usize],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        let rows = std::mem::take(&mut points.rows);
        let mut writer = BlockWriter::new(self, self.layout.of_groups(sizes, &rows), emit);
        if self.columns > 0 {
            let mut windows = (0..self.windows).cycle();
            self.with_events(groups, &mut points, sizes, |events| {
                self.transform.for_each_row(events, execution, |columns, values| {
                    writer.write(windows.next().unwrap_or(0), columns, values)
                })
            })?;
        }
        writer.finish()
    }

    fn can_join(&self) -> Result<bool> {
        Ok(self.columns > 0 && self.transform.can_join())
    }

    fn stretch(
        &self,
        groups: &Groups,
        piece: &mut ParsedRows,
        execution: &Execution,
    ) -> Result<Stretch> {
        self.with_events(groups, piece, &groups.survey.sizes, |events| {
            Ok(self.transform.stretch(events, execution)?)
        })
    }

    fn join(
        &self,
        groups: &Groups,
        mut ends: ParsedRows,
        stretches: &[Stretch],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        let sizes = &groups.survey.sizes;
        let (columns, values) = self.with_events(groups, &mut ends, sizes, |ends| {
            Ok(self.transform.join(ends, stretches, execution)?)
        })?;
        let mut writer = BlockWriter::new(self, self.layout.of_groups(sizes, &ends.rows), emit);
        writer.write(0, &columns, &values)?;
        writer.finish()
    }
}

/// Gathers the entries of consecutive rows into blocks.
struct BlockWriter<'a, I> {
    featurizer: &'a EventFeaturizer,
    /// The rows still to come.
    result_rows: I,
    rows: Vec<ResultRow>,
    /// Each has its place in `rows`, its window and column, and its value.
    entries: Vec<(usize, (usize, usize), f64)>,
    emit: Emit<'a>,
}

impl<'a, I: Iterator<Item = ResultRow>> BlockWriter<'a, I> {
    fn new(featurizer: &'a EventFeaturizer, result_rows: I, emit: Emit<'a>) -> Self {
        Self { featurizer, result_rows, rows: Vec::new(), entries: Vec::new(), emit }
    }

    fn finish(mut self) -> Result<()> {
        while self.next_row()?.is_some() {}
        self.flush()
    }

    fn write(&mut self, window: usize, columns: &[usize], values: &[f64]) -> Result<()> {
        while window == 0 && self.next_row()? == Some(true) {}
        let row = self.rows.len() - 1;
        self.entries.extend(
            columns.iter().zip(values).map(|(&column, &value)| (row, (window, column), value)),
        );
        Ok(())
    }

    /// Starts a row, and says whether it is null.
    fn next_row(&mut self) -> Result<Option<bool>> {
        let cells = if self.featurizer.is_long {
            1
        } else {
            self.featurizer.columns * self.featurizer.windows
        };
        if (4 * self.entries.len()).max(self.rows.len() * cells) > LARGE_TASK {
            self.flush()?;
        }
        let row = self.result_rows.next();
        self.rows.extend(row);
        Ok(row.map(|row| row.is_null))
    }

    fn flush(&mut self) -> Result<()> {
        let (EventFeaturizer { columns, windows, .. }, count) = (self.featurizer, self.rows.len());
        let mut block = ResultBlock::default();
        if self.featurizer.is_long {
            block.rows = self.entries.iter().map(|&(row, ..)| self.rows[row].key).collect();
            (block.words, block.values) =
                self.entries.iter().map(|&(_, word, value)| (word, value)).unzip();
        } else {
            let blank = |row: &ResultRow| if row.is_null { f64::NAN } else { 0.0 };
            block.rows = self.rows.iter().map(|row| row.key).collect();
            block.values = Vec::from_iter(self.rows.iter().map(blank)).repeat(columns * windows);
            for &(row, (window, column), value) in &self.entries {
                block.values[(window * columns + column) * count + row] = value;
            }
        }
        self.rows.clear();
        self.entries.clear();
        (self.emit)(block)
    }
}
