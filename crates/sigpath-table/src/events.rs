//! Features of groups whose rows are events.

use std::iter::{Enumerate, Peekable};
use std::ops::Range;
use std::vec;

use sigpath::{EventTransform, Events, Execution, Stretch, Window};

use crate::columns::Column;
use crate::features::{Naming, check_columns};
use crate::groups::Groups;
use crate::layout::ResultLayout;
use crate::read::{Gaps, Numbers, ParsedRows, Stamps};
use crate::recipe::{widths, without_null_rows};
use crate::tasks::{Emit, Featurizer, LARGE_TASK, ResultBlock};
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
            () if featurizer.columns == 0 => Naming::Wide(Vec::new(), Vec::new()),
            () if self.long => Naming::Long(Some(featurizer.transform.word_names(vocabulary)?)),
            () => {
                check_columns(featurizer.columns, self.transform.window.as_ref())?;
                let names = featurizer.transform.feature_names(vocabulary)?;
                let count = |one| EventTransform::of(one, vocabulary.len()).feature_count();
                let widths = widths(&self.lettered_transform(), names.len(), count)?;
                Naming::Wide(names, widths)
            }
        };
        Features::new(groups, keys, Box::new(featurizer), naming, false)
    }
}

pub(crate) struct EventFeaturizer {
    transform: EventTransform<'static>,
    /// The same less its null rows, if it can leave them out.
    shortened: Option<EventTransform<'static>>,
    /// For each type in the table, its place in the vocabulary.
    places: Vec<Option<usize>>,
    layout: ResultLayout,
    depth: usize,
    /// The features of one window or of a list, and how many of a fixed number make up one row.
    columns: usize,
    windows: usize,
    /// The windows in a list, or else 1.
    members: usize,
    is_weighted: bool,
    is_long: bool,
}

impl EventFeaturizer {
    pub(crate) fn new(recipe: &EventRecipe, groups: &Groups) -> Result<Self> {
        let (vocabulary, transform) = (recipe.types(), recipe.lettered_transform());
        let window = transform.window.as_ref();
        let (shortened, null_rows) = without_null_rows(&transform);
        let places = places(vocabulary, groups);
        if groups.source.is_whole() {
            check_near_misses(vocabulary, &places, groups)?;
        }
        Ok(Self {
            columns: recipe.word_count()?,
            windows: window.and_then(Window::fixed_count).unwrap_or(1),
            members: window.map_or(1, |window| window.members().len()),
            layout: ResultLayout::of_events(window),
            depth: recipe.transform.depth,
            is_weighted: recipe.weight.is_some(),
            is_long: recipe.long,
            shortened: (null_rows > 0).then(|| EventTransform::of(shortened, vocabulary.len())),
            transform: EventTransform::of(transform, vocabulary.len()),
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
        let words = words.saturating_mul(self.members);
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
        let mut writer = BlockWriter::new(self, self.layout.keys(groups, &points, sizes)?, emit);
        if self.columns > 0 {
            let mut windows = (0..self.windows).cycle();
            self.with_events(groups, &mut points, sizes, |events| {
                writer.leave_null(self.transform.unfilled(events)?);
                let transform = self.shortened.as_ref().unwrap_or(&self.transform);
                transform.for_each_row(events, execution, |columns, values| {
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
        let mut writer = BlockWriter::new(self, self.layout.keys(groups, &ends, sizes)?, emit);
        writer.write(0, &columns, &values)?;
        writer.finish()
    }
}

/// Gathers the entries of consecutive rows into blocks.
struct BlockWriter<'a> {
    featurizer: &'a EventFeaturizer,
    /// The number of each row still to come, and the table's row that it gets its keys from.
    keys: Enumerate<vec::IntoIter<usize>>,
    /// The columns of each window that may be null, and the rows still to come in which it is.
    unfilled: Vec<(Range<usize>, Peekable<vec::IntoIter<usize>>)>,
    rows: Vec<usize>,
    /// Each has its place in `rows`, its window and column, and its value.
    entries: Vec<(usize, (usize, usize), f64)>,
    /// Each has its place in `rows`, and its columns.
    nulls: Vec<(usize, Range<usize>)>,
    emit: Emit<'a>,
}

impl<'a> BlockWriter<'a> {
    fn new(featurizer: &'a EventFeaturizer, keys: Vec<usize>, emit: Emit<'a>) -> Self {
        let (unfilled, rows, entries, nulls) = Default::default();
        Self {
            featurizer,
            keys: keys.into_iter().enumerate(),
            unfilled,
            rows,
            entries,
            nulls,
            emit,
        }
    }

    fn leave_null(&mut self, unfilled: Vec<(Range<usize>, Vec<usize>)>) {
        let queue = |(columns, rows): (_, Vec<_>)| (columns, rows.into_iter().peekable());
        self.unfilled = unfilled.into_iter().map(queue).collect();
    }

    fn finish(mut self) -> Result<()> {
        while self.next_row()? {}
        self.flush()
    }

    fn write(&mut self, window: usize, columns: &[usize], values: &[f64]) -> Result<()> {
        if window == 0 {
            let skips_nulls = self.featurizer.shortened.is_some();
            while self.next_row()? && skips_nulls && !self.latest_nulls().is_empty() {}
        }
        let (row, nulls) = (self.rows.len() - 1, &self.nulls[self.latest_nulls()]);
        let is_full = |column: &usize| !nulls.iter().any(|(_, columns)| columns.contains(column));
        let full = columns.iter().zip(values).filter(|(column, _)| is_full(column));
        self.entries.extend(full.map(|(&column, &value)| (row, (window, column), value)));
        Ok(())
    }

    /// The places in `nulls` of those of the latest row.
    fn latest_nulls(&self) -> Range<usize> {
        let latest = self.nulls.iter().rev().take_while(|(row, _)| row + 1 == self.rows.len());
        self.nulls.len() - latest.count()..self.nulls.len()
    }

    /// Starts a row, if one is left.
    fn next_row(&mut self) -> Result<bool> {
        let EventFeaturizer { columns, windows, is_long, .. } = *self.featurizer;
        let cells = if is_long { 1 } else { columns * windows };
        if (4 * self.entries.len()).max(self.rows.len() * cells) > LARGE_TASK {
            self.flush()?;
        }
        let Some((number, key)) = self.keys.next() else { return Ok(false) };
        for (columns, rows) in &mut self.unfilled {
            self.nulls.extend(rows.next_if_eq(&number).map(|_| (self.rows.len(), columns.clone())));
        }
        self.rows.push(key);
        Ok(true)
    }

    fn flush(&mut self) -> Result<()> {
        let (EventFeaturizer { columns, windows, .. }, count) = (self.featurizer, self.rows.len());
        let mut block = ResultBlock::default();
        if self.featurizer.is_long {
            block.rows = self.entries.iter().map(|&(row, ..)| self.rows[row]).collect();
            (block.words, block.values) =
                self.entries.iter().map(|&(_, word, value)| (word, value)).unzip();
        } else {
            (block.rows, block.values) = (self.rows.clone(), vec![0.0; count * columns * windows]);
            for &(row, (window, column), value) in &self.entries {
                block.values[(window * columns + column) * count + row] = value;
            }
            for (row, columns) in &self.nulls {
                columns.clone().for_each(|column| block.values[column * count + row] = f64::NAN);
            }
        }
        self.rows.clear();
        self.entries.clear();
        self.nulls.clear();
        (self.emit)(block)
    }
}
