//! A recipe's features for many groups, as their rows arrive.

mod backup;
mod events;
mod paths;
mod saved;

use std::mem::{replace, take};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sigpath::{EventState, Execution, StreamState, Times, Workers};

use self::backup::{Backup, LatestUpdate};
use crate::columns::Column;
use crate::cutoffs::{Cutoffs, Likeness};
use crate::error::refuse;
use crate::features::{Naming, Origin};
use crate::groups::Groups;
use crate::preparation::Carry;
use crate::read::{IdKind, ParsedRows, RowParser, Stamp, TimeKind, split_labels};
use crate::survey::Survey;
use crate::tasks::{Emit, ResultBlock, collected, spans};
use crate::{AnyRecipe, Features, Narrow, Result, Settings, Source};

/// The rows of an update that one thread takes at a time, in whole groups.
const TASK_ROWS: usize = 256;

/// Gives the rows that a recipe would for everything so far, from a little state for each group.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Float64Array};
/// use sigpath::{Execution, Transform};
/// use sigpath_table::{AnyRecipe, Channels, Live, Recipe, Table};
///
/// let recipe = Recipe::new(Transform::signature(1), Channels::Named(vec!["x".into()]));
/// let (mut live, execution) = (Live::new(AnyRecipe::Features(recipe))?, &Execution::default());
/// let mut change = [0.0];
/// for x in [1.0, 3.0, 7.0] {
///     let x: ArrayRef = Arc::new(Float64Array::from(vec![x]));
///     let rows = Table::new(vec![("x".into(), vec![x])])?;
///     live.update(&rows, execution)?.fill(&mut change, execution)?;
///     live = Live::from_json(&live.to_json())?;
/// }
/// assert_eq!(change, [6.0]);
/// # Ok::<(), sigpath_table::Error>(())
/// ```
pub struct Live {
    recipe: AnyRecipe,
    updater: Box<dyn Updater>,
    naming: Arc<Naming>,
    memory: Memory,
    latest_update: LatestUpdate,
}

/// The names and meanings of these fields, and of the types in them, are the stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    kinds: Kinds,
    /// See [`Live::package`].
    package: String,
    /// By their ids, in order of first appearance.
    groups: IndexMap<String, History, foldhash::fast::RandomState>,
}

/// What holds all the rows so far.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Kinds {
    ids: Vec<IdKind>,
    time: Option<TimeKind>,
    /// Whether the features are.
    is_float32: bool,
}

impl Kinds {
    fn of(groups: &Groups) -> Self {
        let time = groups.parser.time.as_ref().map(|time| time.kind());
        Self { ids: groups.id_kinds(), time, is_float32: groups.parser.is_single() }
    }

    fn widen(&mut self, earlier: &Self) {
        self.ids.iter_mut().zip(&earlier.ids).for_each(|(id, earlier)| *id = earlier.joined(*id));
        self.is_float32 &= earlier.is_float32;
        if let Some((time, earlier)) = self.time.as_mut().zip(earlier.time) {
            time.is_float32 &= earlier.is_float32;
            time.is_zoned = time.is_zoned.or(earlier.is_zoned);
        }
    }
}

/// What is remembered of one group, which has the parts for either paths or events.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct History {
    /// The time of its last row.
    latest: Option<Stamp>,
    carry: Carry,
    #[serde(skip_serializing_if = "StreamState::is_empty")]
    path: StreamState,
    #[serde(skip_serializing_if = "EventState::is_empty")]
    events: EventState,
}

/// Takes rows into histories and reads features out of them: of paths, or of events.
trait Updater: Send + Sync {
    fn groups<'a>(
        &self,
        source: &'a dyn Source,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)>;

    /// What adds the points of some of an update's groups to their histories, and gives their rows.
    fn work<'a>(&'a self, groups: &'a Groups) -> Result<Work<'a>>;

    /// A row for each history, or for each of its cut-offs, with these keys.
    fn read(
        &self,
        histories: &[&History],
        cutoffs: Option<&Times>,
        keys: Vec<usize>,
        execution: &Execution,
        emit: Emit,
    ) -> Result<()>;

    /// The features of a group that has no rows.
    fn without_history(&self) -> f64;

    /// Fails unless a restored history fits the recipe.
    fn check(&self, history: &History) -> Result<()>;
}

/// Takes the points of groups of some sizes, and their histories.
type Work<'a> =
    Box<dyn Fn(ParsedRows, &[usize], &mut [History], &Execution, Emit) -> Result<()> + Sync + 'a>;

const UPDATE: Settings =
    Settings { checks_first: false, saves_memory: false, is_sparse: false, is_update: true };

impl Live {
    /// For a recipe that leaves nothing to fit, and whose windows end at every row.
    pub fn new(recipe: AnyRecipe) -> Result<Self> {
        recipe.check()?;
        recipe
            .transform()
            .window
            .iter()
            .try_for_each(|window| window.check_ends_anywhere("live features"))?;
        let (updater, naming) = match &recipe {
            AnyRecipe::Features(recipe) => paths::updater(recipe)?,
            AnyRecipe::Events(recipe) => events::updater(recipe)?,
        };
        Ok(Self {
            recipe,
            updater,
            naming: naming.into(),
            memory: Memory::default(),
            latest_update: LatestUpdate::default(),
        })
    }

    /// What it computes.
    pub fn recipe(&self) -> &AnyRecipe {
        &self.recipe
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.memory.groups.len()
    }

    /// Whether it has no groups.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The kind of each `by` column, and each group's cells in them as text, in order of first
    /// appearance.
    pub fn ids(&self) -> (&[IdKind], Vec<Vec<String>>) {
        let Memory { kinds, groups, .. } = &self.memory;
        (&kinds.ids, groups.keys().map(|id| split_labels(id, kinds.ids.len())).collect())
    }

    /// The Python package whose tables it was last given, which is saved with the state.
    #[doc(hidden)]
    pub fn package(&mut self) -> &mut String {
        &mut self.memory.package
    }

    /// Adds rows, and gives their features, or with no window, those of each group that they touch.
    /// No row may be earlier than the last of its group. After an error, nothing has changed.
    pub fn update<'a>(
        &mut self,
        source: &'a dyn Source,
        execution: &Execution,
    ) -> Result<Features<'a>> {
        let (groups, keys) = self.updater.groups(source, execution)?;
        self.check_kinds(&groups)?;
        let is_sliding = self.recipe.transform().window.is_some();
        let mut features =
            Features::new(Origin::Live(Vec::new()), keys, self.naming.clone(), is_sliding)?;
        features.is_single = groups.parser.is_single();
        features.check_size(if is_sliding { groups.rows() } else { groups.survey.sizes.len() })?;

        let (ids, known) = (groups.ids(), &mut self.memory.groups);
        let (mut latest, count) = (take(&mut self.latest_update), known.len());
        let places = Vec::from_iter(ids.into_iter().map(|id| {
            let entry = known.entry(id);
            let place = entry.index();
            entry.or_default();
            place
        }));
        let mut histories = Vec::from_iter(places.iter().map(|&place| take(&mut known[place])));
        let mut kinds = Kinds::of(&groups);
        if count > 0 {
            kinds.widen(&self.memory.kinds);
        }
        let kinds = if places.is_empty() { self.memory.kinds.clone() } else { kinds };
        latest.begin(places, count, replace(&mut self.memory.kinds, kinds));
        let blocks = self.compute(&groups, &mut histories, &mut latest.backups, execution);
        for (&place, history) in latest.places.iter().zip(histories) {
            self.memory.groups[place] = history;
        }
        self.latest_update = latest;
        features.origin = Origin::Live(blocks.inspect_err(|_| self.roll_back())?);
        Ok(features)
    }

    /// Each group's latest row, in the order of [`Self::ids`]. It has no key columns.
    pub fn current(&self, execution: &Execution) -> Result<Features<'static>> {
        let histories = Vec::from_iter(self.memory.groups.values());
        self.read(Vec::new(), histories.len(), |emit| {
            self.updater.read(&histories, None, (0..histories.len()).collect(), execution, emit)
        })
    }

    /// A row for each of a table's cut-offs, none of which may be earlier than the last row of its
    /// group. See [`Source::cutoffs`].
    pub fn as_of<'a>(&self, source: &'a dyn Source, execution: &Execution) -> Result<Features<'a>> {
        let Memory { kinds: Kinds { ids: id_kinds, time: time_kind, .. }, groups, .. } =
            &self.memory;
        let likeness = Likeness {
            id_kinds,
            time_kind: time_kind.filter(|_| !self.is_empty()),
            day_order: None,
        };
        let (cutoffs, ids) =
            Cutoffs::read(self.recipe.grouping(), source, &likeness, &Workers::new(execution))?;
        let (mut histories, mut spans, mut strangers) = (Vec::new(), Vec::new(), Vec::new());
        for (id, span) in ids.iter().zip(cutoffs.spans.iter().cloned()) {
            let Some(history) = groups.get(id) else {
                strangers.extend(span.map(|at| cutoffs.get(at).1));
                continue;
            };
            let (earliest, row) = cutoffs.get(span.start);
            if history.latest.is_some_and(|latest| earliest.is_before(latest)) {
                let problem = "the cut-off is earlier than the last row of its group, which cannot be taken back";
                return Err(cutoffs.keys[id_kinds.len()].fault(row, problem));
            }
            histories.push(history);
            spans.push(span);
        }
        self.read(cutoffs.keys.clone(), cutoffs.len(), |emit| {
            if !histories.is_empty() {
                let known = cutoffs.at(&spans)?;
                self.updater.read(&histories, Some(&known.times), known.keys, execution, emit)?;
            }
            self.naming.fill_rows(&strangers, self.updater.without_history(), emit)
        })
    }

    /// Drops the groups that a table's `by` columns name, and returns how many of them it had.
    pub fn forget(&mut self, source: &dyn Source, execution: &Execution) -> Result<usize> {
        let by = Column::find_all(source, &self.recipe.grouping().by)?;
        if by.is_empty() {
            refuse!("the recipe has no groups to forget; start a new stream");
        }
        let survey =
            Survey::take(source, &by, &mut RowParser::default(), false, &Workers::new(execution))?;
        let (ids, before) = (foldhash::HashSet::from_iter(survey.ids.ids()), self.len());
        if !ids.is_empty() {
            IdKind::check_alike(&by, &self.memory.kinds.ids)?;
        }
        self.memory.groups.retain(|id, _| !ids.contains(id));
        self.latest_update = LatestUpdate::default();
        Ok(before - self.len())
    }

    fn read<'a>(
        &self,
        keys: Vec<Column<'a>>,
        rows: usize,
        read: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<Features<'a>> {
        let mut features =
            Features::new(Origin::Live(Vec::new()), keys, self.naming.clone(), true)?;
        features.is_single = self.memory.kinds.is_float32;
        features.check_size(rows)?;
        features.origin = Origin::Live(collected(read)?);
        Ok(features)
    }

    /// Fails unless an update's ids and times can be compared with those that came before.
    fn check_kinds(&self, groups: &Groups) -> Result<()> {
        if self.is_empty() || groups.rows() == 0 {
            return Ok(());
        }
        if let Some((time, before)) = groups.parser.time.as_ref().zip(self.memory.kinds.time)
            && !(time.unit == before.unit && time.kind().goes_with(before))
        {
            let (name, now, before) =
                (&time.column.name, time.kind().describe(), before.describe());
            refuse!("the times in {name:?} are {now}, but those so far were {before}");
        }
        IdKind::check_alike(&groups.survey.ids.columns, &self.memory.kinds.ids)
    }

    /// The rows of an update, whose groups have these histories. Each is backed up before it changes.
    fn compute(
        &self,
        groups: &Groups,
        mut histories: &mut [History],
        mut backups: &mut [Backup],
        execution: &Execution,
    ) -> Result<Vec<ResultBlock>> {
        let (mut cursor, mut rest, mut tasks) =
            (groups.cursor()?, &groups.survey.sizes[..], Vec::new());
        while !rest.is_empty() {
            let some = ..spans(rest).take_while(|span| span.start < TASK_ROWS).count();
            let parts = rest
                .split_off(some)
                .zip(histories.split_off_mut(some).zip(backups.split_off_mut(some)));
            let (sizes, remembered) = parts.expect("each group has a history and a backup");
            tasks.push((cursor.take(sizes.iter().sum())?, sizes, remembered));
        }
        cursor.finish()?;
        let work = self.updater.work(groups)?;
        let outcomes = Workers::new(execution).map(
            tasks,
            |(rows, sizes, (histories, backups)), execution| {
                let points = rows.read(&groups.parser)?;
                backups
                    .iter_mut()
                    .zip(&*histories)
                    .for_each(|(backup, history)| backup.copy_from(history));
                follow_times(&groups.parser, &points, sizes, histories)?;
                let blocks = collected(|emit| work(points, sizes, histories, execution, emit))?;
                // Rounding a feature may fail too, and that must come before the rows count as added.
                for block in blocks.iter().filter(|_| groups.parser.is_single()) {
                    f32::narrow(&block.values, &mut vec![0.0; block.values.len()])?;
                }
                Ok(blocks)
            },
        )?;
        Ok(outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// Notes each group's latest time, and fails at a row that is earlier than the one noted before.
fn follow_times(
    parser: &RowParser,
    points: &ParsedRows,
    sizes: &[usize],
    histories: &mut [History],
) -> Result<()> {
    let Some(time) = &parser.time else { return Ok(()) };
    let stamps = time.stamps(points.times.clone());
    for (span, history) in spans(sizes).zip(histories) {
        let before = history.latest.replace(stamps.get(span.end - 1));
        if before.is_some_and(|before| stamps.get(span.start).is_before(before)) {
            let problem =
                "the time is earlier than that of the last row of its group, so no row was added";
            return Err(time.column.fault(points.rows.get(span.start), problem));
        }
    }
    Ok(())
}
