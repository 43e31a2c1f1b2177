//! The rows of a table, group by group and in order of time.
//!
//! A table that is already in that order is read as it is needed. Any other is first copied.

use std::ops::Range;

use arrow_array::Array;
use sigpath::Workers;

use crate::columns::Column;
use crate::cutoffs::Cutoffs;
use crate::read::{IdKind, ParsedRows, RowParser};
use crate::records::Records;
use crate::survey::Survey;
use crate::{Batch, Error, Result, Scan, Settings, Source};

pub(crate) struct Groups<'a> {
    pub source: &'a dyn Source,
    pub parser: RowParser<'a>,
    pub survey: Survey<'a>,
    pub cutoffs: Option<Cutoffs<'a>>,
    records: Option<Records>,
}

impl<'a> Groups<'a> {
    /// Without `keeps_times`, the times only order the rows and are not read again.
    pub(crate) fn new(
        source: &'a dyn Source,
        by: &[Column<'a>],
        mut parser: RowParser<'a>,
        keeps_times: bool,
        settings: Settings,
        workers: &Workers,
    ) -> Result<Self> {
        let mut survey = Survey::take(source, by, &mut parser, settings.checks_first, workers)?;
        let is_reversed = survey.order.reverses_ties(
            parser.ties,
            source,
            parser.time.as_ref().map(|time| &time.column),
        )?;
        let scattered =
            survey.scattered.take().or_else(|| is_reversed.then(|| survey.each_rows_group()));
        let mut groups = Self { source, parser, survey, cutoffs: None, records: None };
        if let Some(scattered) = scattered {
            let Self { parser, survey, .. } = &groups;
            let (rows, sizes) = (groups.cursor()?, &survey.sizes);
            let records = Records::gather(parser, rows, &scattered, sizes, is_reversed, workers)?;
            groups.records = Some(records);
        }
        groups.parser.time.take_if(|_| !keeps_times);
        Ok(groups)
    }

    /// Whether the groups' rows are in the order of the table.
    pub(crate) fn is_in_order(&self) -> bool {
        self.records.is_none()
    }

    pub(crate) fn rows(&self) -> usize {
        self.survey.sizes.iter().sum()
    }

    /// Each group's cells in the `by` columns, as one text.
    pub(crate) fn ids(&self) -> Vec<String> {
        let mut ids = self.survey.ids.ids();
        ids.resize(self.survey.sizes.len(), String::new());
        ids
    }

    pub(crate) fn id_kinds(&self) -> Vec<IdKind> {
        self.survey.ids.columns.iter().map(IdKind::of).collect()
    }

    /// Every group's points at once.
    pub(crate) fn read_all(&self) -> Result<ParsedRows> {
        self.cursor()?.take(self.rows())?.read(&self.parser)
    }

    pub(crate) fn cursor(&self) -> Result<Cursor<'_>> {
        Ok(match &self.records {
            Some(records) => Cursor::Records(records, 0),
            None => Cursor::Scan(Slicer::new(self.source.scan(&self.parser.columns())?)),
        })
    }
}

/// Some points that have yet to be read, which any thread can do.
pub(crate) enum UnreadRows<'a> {
    /// With the number of their first row.
    Batches(Vec<Batch>, usize),
    Records(&'a Records, Range<usize>),
}

impl UnreadRows<'_> {
    pub(crate) fn read(self, parser: &RowParser) -> Result<ParsedRows> {
        match self {
            Self::Batches(batches, first_row) => parser.read(&batches, first_row),
            Self::Records(records, places) => Ok(records.read(places)),
        }
    }
}

/// A position among the points of all the groups.
pub(crate) enum Cursor<'a> {
    Scan(Slicer<'a>),
    Records(&'a Records, usize),
}

impl<'a> Cursor<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Result<UnreadRows<'a>> {
        match self {
            Self::Records(records, place) => {
                *place += count;
                Ok(UnreadRows::Records(records, *place - count..*place))
            }
            Self::Scan(slicer) => {
                let (first_row, mut batches) = (slicer.row, Vec::new());
                while slicer.row < first_row + count {
                    batches.push(slicer.take_some(first_row + count - slicer.row)?);
                }
                Ok(UnreadRows::Batches(batches, first_row))
            }
        }
    }

    /// Fails if there are more rows than the survey found.
    pub(crate) fn finish(self) -> Result<()> {
        let Self::Scan(mut slicer) = self else { return Ok(()) };
        if slicer.take_some(1).is_ok() { Err(Error::changed()) } else { Ok(()) }
    }
}

/// Cuts a scan at any rows.
pub(crate) struct Slicer<'a> {
    scan: Scan<'a>,
    rest: Batch,
    /// The number of rows taken so far.
    pub row: usize,
}

impl<'a> Slicer<'a> {
    pub(crate) fn new(scan: Scan<'a>) -> Self {
        Self { scan, rest: Vec::new(), row: 0 }
    }

    /// At least one row, and at most `count`.
    pub(crate) fn take_some(&mut self, count: usize) -> Result<Batch> {
        while self.rest.first().is_none_or(|array| array.is_empty()) {
            self.rest = self.scan.next().ok_or_else(Error::changed)??;
        }
        let (held, taken) = (self.rest[0].len(), count.min(self.rest[0].len()));
        let batch = self.rest.iter().map(|array| array.slice(0, taken)).collect();
        self.rest.iter_mut().for_each(|array| *array = array.slice(taken, held - taken));
        self.row += taken;
        Ok(batch)
    }
}
