//! A table of cut-offs, each of which asks for a row of its group as of some time.

use std::ops::Range;

use foldhash::HashMap;
use sigpath::{TimeUnit, Times, Workers};

use crate::columns::Column;
use crate::error::refuse;
use crate::groups::Groups;
use crate::read::{IdKind, RowNumbers, RowParser, Stamp, Stamps, TimeKind, TimeReader};
use crate::tasks::spans;
use crate::{Grouping, Result, Settings, Source, Ties};

/// A table's cut-offs, group by group and in order of time.
pub(crate) struct Cutoffs<'a> {
    /// The `by` columns, and then those of the time.
    pub keys: Vec<Column<'a>>,
    rows: RowNumbers,
    stamps: Stamps,
    unit: TimeUnit,
    /// For each group that has a history, the places of its cut-offs.
    pub spans: Vec<Range<usize>>,
    /// Those of the other groups.
    strangers: Vec<Range<usize>>,
}

/// The cut-offs of some groups.
pub(crate) struct SomeCutoffs<'a> {
    pub times: Times<'a>,
    /// The row of each.
    pub keys: Vec<usize>,
}

/// What the rows of a history are like, so that cut-offs can be matched to them.
pub(crate) struct Likeness<'a> {
    pub id_kinds: &'a [IdKind],
    /// Nothing if there are no rows.
    pub time_kind: Option<TimeKind>,
    pub day_order: Option<&'a str>,
}

impl<'a> Cutoffs<'a> {
    /// Reads those of a table's groups.
    pub(crate) fn of_table(
        grouping: &Grouping,
        source: &'a dyn Source,
        table: &Groups,
        workers: &Workers,
    ) -> Result<Self> {
        let (ids, has_rows) = (table.ids(), !table.survey.sizes.is_empty());
        let likeness = Likeness {
            id_kinds: &table.id_kinds(),
            time_kind: table.parser.time.as_ref().filter(|_| has_rows).map(TimeReader::kind),
            day_order: table.parser.day_order,
        };
        let (mut cutoffs, own_ids) = Self::read(grouping, source, &likeness, workers)?;
        let mut spans: HashMap<_, _> = own_ids.into_iter().zip(cutoffs.spans).collect();
        cutoffs.spans = ids.iter().map(|id| spans.remove(id).unwrap_or_default()).collect();
        cutoffs.strangers = spans.into_values().collect();
        Ok(cutoffs)
    }

    /// The cut-offs with a span for each of their own groups, and the ids of those.
    pub(crate) fn read(
        grouping: &Grouping,
        source: &'a dyn Source,
        history: &Likeness,
        workers: &Workers,
    ) -> Result<(Self, Vec<String>)> {
        if grouping.time.is_none() {
            refuse!("cut-offs are times, so the table needs a {} column too", source.spell("time"));
        }
        Self::read_cells(grouping, source, history, workers)
            .map_err(|error| error.within(&source.spell("asof")))
    }

    fn read_cells(
        grouping: &Grouping,
        source: &'a dyn Source,
        history: &Likeness,
        workers: &Workers,
    ) -> Result<(Self, Vec<String>)> {
        let keys = grouping.key_columns(source)?;
        let (by, time) = keys.split_at(grouping.by.len());
        let in_format = |format| {
            let (time, decimal) = (TimeReader::of(time, format)?, grouping.reading.decimal);
            let parser =
                RowParser { time, decimal, ties: Some(Ties::Kept), ..RowParser::default() };
            Groups::new(source, by, parser, true, Settings::default(), workers)
        };
        // Labels are often made apart from their log, and then need not spell times as it does.
        let format = grouping.time_format.as_deref().or(history.day_order);
        let groups = in_format(format).or_else(|error| in_format(None).map_err(|_| error))?;
        let reader = groups.parser.time.as_ref().expect("the grouping has a time");
        if !source.is_whole() {
            reader.check_not_guessed()?;
        }
        let (points, own) = (groups.read_all()?, reader.kind());
        let kind = history.time_kind.filter(|_| !points.times.is_empty());
        if let Some(kind) = kind {
            IdKind::check_alike(by, history.id_kinds)?;
            if !own.goes_with(kind) {
                let (name, own, kind) = (&reader.column.name, own.describe(), kind.describe());
                refuse!("the cut-offs in {name:?} are {own}, but the times of the rows are {kind}");
            }
        }
        let (kind, rows) = (kind.or(history.time_kind).unwrap_or(own), points.rows);
        let too_far = |at| {
            reader
                .column
                .fault(rows.get(at), "this is too far from 1970 for the unit of the rows' times")
        };
        let stamps = reader.stamps(points.times).converted(own.unit, kind).map_err(too_far)?;
        let spans = spans(&groups.survey.sizes).collect();
        Ok((
            Self { keys, rows, stamps, unit: kind.unit, spans, strangers: Vec::new() },
            groups.ids(),
        ))
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.iter().chain(&self.strangers).map(Range::len).sum()
    }

    /// The rows of the groups that have no history.
    pub(crate) fn rows_of_strangers(&self) -> Vec<usize> {
        self.strangers.iter().cloned().flatten().map(|at| self.rows.get(at)).collect()
    }

    /// The places of each of their own groups in turn, with its number if it has a history.
    pub(crate) fn by_own_group(&self) -> impl Iterator<Item = (Option<usize>, Range<usize>)> {
        let known = (0..).map(Some).zip(&self.spans).filter(|(_, span)| !span.is_empty());
        let mut all = Vec::from_iter(known.chain(self.strangers.iter().map(|span| (None, span))));
        all.sort_unstable_by_key(|(_, span)| span.start);
        all.into_iter().map(|(group, span)| (group, span.clone()))
    }

    /// The cut-off at a place, and its row.
    pub(crate) fn get(&self, at: usize) -> (Stamp, usize) {
        (self.stamps.get(at), self.rows.get(at))
    }

    /// Those at some places, for each of some groups.
    pub(crate) fn at(&self, spans: &[Range<usize>]) -> Result<SomeCutoffs<'_>> {
        let keys = spans.iter().cloned().flatten().map(|at| self.rows.get(at)).collect();
        Ok(SomeCutoffs { times: self.stamps.times(spans.iter().cloned(), self.unit)?, keys })
    }

    /// Each group's last one, if it has any. Fitting sees nothing after it.
    pub(crate) fn last_spans(&self) -> Vec<Range<usize>> {
        self.spans.iter().map(|span| span.end - span.len().min(1)..span.end).collect()
    }
}
