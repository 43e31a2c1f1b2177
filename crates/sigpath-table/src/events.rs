//! Features of groups whose rows are events.

use sigpath::{EventTransform, Events, Execution, Missing, Stretch, Window};

use crate::columns::Column;
use crate::cutoffs::SomeCutoffs;
use crate::event_blocks::{BlockWriter, Form, RowShape};
use crate::features::{Naming, check_columns};
use crate::groups::Groups;
use crate::layout::ResultLayout;
use crate::read::{MissingCells, Numbers, ParsedRows};
use crate::recipe::{widths, without_null_rows};
use crate::tasks::{Emit, Featurizer};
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
        let counts_words = !self.long || self.searches() || settings.is_sparse;
        self.fitted(&groups, counts_words, execution)?.features(groups, keys, settings)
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
        let features = fitted.features(groups, keys, settings)?;
        Ok((fitted, features))
    }

    pub(crate) fn groups<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        if !settings.is_update {
            self.check()?;
        }
        let advice = "every event needs a weight";
        let missing =
            || MissingCells::new(&self.grouping.reading.na, Missing::Raise, || advice.into());
        let weight =
            |name: &String| Ok(Numbers { column: Column::find(source, name)?, missing: missing() });
        let weights = self.weight.iter().map(weight).collect::<Result<_>>()?;
        let event = Column::find_all(source, &self.event)?;
        if let Some(column) = event.iter().find(|column| column.data_type().is_temporal()) {
            // Its names would depend on the unit that the times are stored in.
            return Err(column.wrong_type("labels; cast it to text"));
        }
        self.grouping.find(&self.transform, source, event, weights, settings, execution)
    }

    fn features<'a>(
        &self,
        groups: Groups<'a>,
        keys: Vec<Column<'a>>,
        settings: Settings,
    ) -> Result<Features<'a>> {
        let mut featurizer = EventFeaturizer::new(self)?.for_table(self, &groups)?;
        if settings.is_sparse {
            featurizer.shape.form = Form::Sparse;
        }
        let naming = featurizer.naming(self)?;
        Features::of_table(groups, keys, Box::new(featurizer), naming)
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
    pub shape: RowShape,
    /// The windows in a list, or else 1.
    members: usize,
}

impl EventFeaturizer {
    pub(crate) fn new(recipe: &EventRecipe) -> Result<Self> {
        let (types, transform) = (recipe.types().len(), recipe.lettered_transform());
        let window = transform.window.as_ref();
        let (shortened, null_rows) = without_null_rows(&transform);
        let windows = window.and_then(Window::fixed_count).unwrap_or(1);
        Ok(Self {
            shape: RowShape {
                columns: recipe.word_count()?,
                windows,
                form: if recipe.long { Form::Long } else { Form::Wide },
            },
            members: window.map_or(1, |window| window.members().len()),
            layout: ResultLayout::of_events(window),
            depth: recipe.transform.depth,
            shortened: (null_rows > 0).then(|| EventTransform::of(shortened, types)),
            transform: EventTransform::of(transform, types),
            places: Vec::new(),
        })
    }

    /// Matches the types of a table to the recipe's.
    pub(crate) fn for_table(self, recipe: &EventRecipe, groups: &Groups) -> Result<Self> {
        let places = places(recipe.types(), groups);
        if groups.source.is_whole() {
            check_near_misses(recipe.types(), &places, groups)?;
        }
        Ok(Self { places, shortened: self.shortened.filter(|_| groups.cutoffs.is_none()), ..self })
    }

    pub(crate) fn naming(&self, recipe: &EventRecipe) -> Result<Naming> {
        let (vocabulary, columns) = (recipe.types(), self.shape.columns);
        Ok(match (self.shape.form, columns) {
            (Form::Long, 0) => Naming::Long(None),
            (Form::Long, _) => Naming::Long(Some(self.transform.word_names(vocabulary)?)),
            (Form::Sparse, 0) => Naming::Sparse(Vec::new()),
            (Form::Sparse, _) => Naming::Sparse(self.transform.feature_names(vocabulary)?),
            (Form::Wide, 0) => Naming::Wide(Vec::new(), Vec::new()),
            (Form::Wide, _) => {
                check_columns(columns, recipe.transform.window.as_ref())?;
                let names = self.transform.feature_names(vocabulary)?;
                let count = |one| EventTransform::of(one, vocabulary.len()).feature_count();
                let widths = widths(&recipe.lettered_transform(), names.len(), count)?;
                Naming::Wide(names, widths)
            }
        })
    }
}

/// Does `work` on the points as events, whose types have these `places` in the vocabulary. It takes
/// their times and values, to save memory.
pub(crate) fn with_events<T>(
    groups: &Groups,
    places: &[Option<usize>],
    points: &mut ParsedRows,
    sizes: &[usize],
    work: impl FnOnce(Events) -> Result<T>,
) -> Result<T> {
    let (times, values) = (std::mem::take(&mut points.times), std::mem::take(&mut points.values));
    // An event of an unknown type makes no step, but keeps its place in windows and in time.
    let step = |point: &[f64]| match places[point[0] as usize] {
        Some(place) => (place, point.get(1).map_or(1.0, |&weight| weight)),
        None => (0, 0.0),
    };
    let (codes, weights): (Vec<_>, Vec<_>) =
        values.chunks_exact(groups.parser.width()).map(step).unzip();
    drop(values);
    let events = Events::new(&codes, sizes.iter().copied())?.weights(&weights)?;
    let stamps = groups.parser.time.as_ref().map(|time| (time.stamps(times), time.unit));
    work(stamps.iter().try_fold(events, |events, (stamps, unit)| stamps.of_events(events, *unit))?)
}

impl Featurizer for EventFeaturizer {
    fn layout(&self) -> &ResultLayout {
        &self.layout
    }

    fn size(&self, len: usize, rows: usize) -> usize {
        let RowShape { columns, windows, form } = self.shape;
        let words = (len.min(self.places.len()) + 1).saturating_pow(self.depth as u32);
        let words = words.saturating_mul(self.members);
        // An entry of a long result takes four values.
        let row = if form == Form::Wide { columns } else { columns.min(words).saturating_mul(4) };
        row.saturating_mul(windows).saturating_mul(rows).saturating_add(4 * len)
    }

    fn without_history(&self) -> f64 {
        0.0
    }

    fn compute(
        &self,
        groups: &Groups,
        mut points: ParsedRows,
        sizes: &[usize],
        cutoffs: Option<SomeCutoffs>,
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        let (cutoffs, keys) = cutoffs.map(|some| (some.times, some.keys)).unzip();
        let keys = keys.map_or_else(|| self.layout.keys(groups, &points, sizes), Ok)?;
        let mut writer = BlockWriter::new(self.shape, keys, emit);
        if self.shape.columns > 0 {
            let mut windows = (0..self.shape.windows).cycle();
            with_events(groups, &self.places, &mut points, sizes, |events| {
                let events = &cutoffs.into_iter().try_fold(events, Events::cutoffs)?;
                writer.leave_null(self.transform.unfilled(events)?, self.shortened.is_some());
                let transform = self.shortened.as_ref().unwrap_or(&self.transform);
                transform.for_each_row(events, execution, |columns, values| {
                    writer.write(windows.next().unwrap_or(0), columns, values)
                })
            })?;
        }
        writer.finish()
    }

    fn can_join(&self) -> Result<bool> {
        Ok(self.shape.columns > 0 && self.transform.can_join())
    }

    fn stretch(
        &self,
        groups: &Groups,
        piece: &mut ParsedRows,
        execution: &Execution,
    ) -> Result<Stretch> {
        with_events(groups, &self.places, piece, &groups.survey.sizes, |events| {
            Ok(self.transform.stretch(&events, execution)?)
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
        let (columns, values) = with_events(groups, &self.places, &mut ends, sizes, |ends| {
            Ok(self.transform.join(&ends, stretches, execution)?)
        })?;
        let mut writer =
            BlockWriter::new(self.shape, self.layout.keys(groups, &ends, sizes)?, emit);
        writer.write(0, &columns, &values)?;
        writer.finish()
    }
}
