//! The first pass over a table, which checks its cells and finds its groups.

use arrow_array::{ArrayRef, UInt32Array};

use sigpath::Workers;

use crate::columns::{Column, take_cells};
use crate::order::TimeOrder;
use crate::read::{JointLabels, RowParser};
use crate::text::Marks;
use crate::{Batch, Decimal, Result, Source};

/// The groups of a table, in order of first appearance.
#[derive(Default)]
pub(crate) struct Survey<'a> {
    /// The code of a group's id is its number.
    pub ids: JointLabels<'a>,
    pub sizes: Vec<usize>,
    pub first_rows: Vec<usize>,
    /// The `by` cells of the first rows.
    pub keys: Vec<Batch>,
    /// Each row's group, unless every group's rows are together and in order of time.
    pub scattered: Option<Vec<u32>>,
    pub order: TimeOrder,
    /// The time of the row last seen.
    latest_time: i64,
    rows: usize,
}

impl<'a> Survey<'a> {
    /// Also settles all that `parser` left open: its labels, its times and its decimal mark.
    pub(crate) fn take(
        source: &dyn Source,
        by: &[Column<'a>],
        parser: &mut RowParser,
        checks_all: bool,
        workers: &Workers,
    ) -> Result<Self> {
        loop {
            let mut marks = Marks::given(parser.decimal);
            let Some(survey) = Self::attempt(source, by, parser, checks_all, &mut marks, workers)?
            else {
                parser.time.iter_mut().for_each(|time| time.widen());
                continue;
            };
            let (decimal, was_given) = (marks.settle(source)?, parser.decimal.is_some());
            parser.decimal = decimal;
            let guessed_times =
                !was_given && parser.time.as_ref().is_some_and(|time| time.has_decimals());
            if !(guessed_times && decimal == Some(Decimal::Comma)) {
                return Ok(survey);
            }
        }
    }

    /// Gives up if the times need a wider type.
    fn attempt(
        source: &dyn Source,
        by: &[Column<'a>],
        parser: &mut RowParser,
        checks_all: bool,
        marks: &mut Marks,
        workers: &Workers,
    ) -> Result<Option<Self>> {
        let mut columns: Vec<_> = by.iter().map(|column| column.index).collect();
        columns.extend(parser.columns());
        let others = columns.len() - parser.numbers.len();
        columns.truncate(others);
        // Only text can show the decimal mark, so other numbers are checked when they are used.
        // But some column must be read, to count the rows.
        let checked: Vec<_> = (parser.numbers.iter().enumerate())
            .filter(|(at, numbers)| checks_all || numbers.column.is_text() || others + at == 0)
            .map(|(_, numbers)| numbers)
            .collect();
        columns.extend(checked.iter().map(|numbers| numbers.column.index));

        let mut survey = Self { ids: JointLabels::new(by.into()), ..Self::default() };
        let mut times = Vec::new();
        for batch in source.scan(&columns)? {
            workers.alone()?;
            let (batch, row) = (batch?, survey.rows);
            let mut arrays = batch.iter();
            let groups = survey.ids.add(&mut arrays, row)?;
            let previous = times.last().copied();
            times.clear();
            if let Some(time) = &parser.time {
                if !time.read(&mut arrays, row, marks, &mut times)? {
                    return Ok(None);
                }
                time.check_unit(&times, previous, row)?;
            }
            parser.event.add(&mut arrays, row)?;
            for (numbers, array) in checked.iter().zip(arrays) {
                numbers.read(array, row, marks)?;
            }
            times.resize(batch[0].len(), 0);
            let groups = groups.unwrap_or_else(|| vec![0; times.len()]);
            if parser.time.is_some() {
                survey.order.follow(&groups, &times, row, parser.ties);
            }
            survey.add(&groups, &times, &batch[..by.len()])?;
        }
        Ok(Some(survey))
    }

    fn add(&mut self, groups: &[u32], times: &[i64], keys: &[ArrayRef]) -> Result<()> {
        let (mut firsts, mut at) = (Vec::new(), 0);
        for run in runs(if self.scattered.is_none() { groups } else { &[] }) {
            let (group, times) = (run[0] as usize, &times[at..at + run.len()]);
            let is_new = group == self.sizes.len();
            let goes_on = group + 1 == self.sizes.len() && self.latest_time <= times[0];
            if !((is_new || goes_on) && times.is_sorted()) {
                self.scattered = Some(self.each_rows_group());
                break;
            }
            self.count(group, at, run.len(), &mut firsts);
            (self.latest_time, at) = (times[run.len() - 1], at + run.len());
        }
        self.scattered.iter_mut().for_each(|all| all.extend_from_slice(&groups[at..]));
        for (at, &group) in groups.iter().enumerate().skip(at) {
            self.count(group as usize, at, 1, &mut firsts);
        }
        self.rows += groups.len();
        if !firsts.is_empty() {
            let firsts = UInt32Array::from(firsts);
            self.keys
                .push(keys.iter().map(|array| take_cells(array, &firsts)).collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Each row's group, while the groups' rows are together.
    pub(crate) fn each_rows_group(&self) -> Vec<u32> {
        let rows = |(group, &size)| std::iter::repeat_n(group, size);
        (0..).zip(&self.sizes).flat_map(rows).collect()
    }

    /// Adds rows to a group's size. If it is new, their place `at` in the batch joins `firsts`.
    #[inline]
    fn count(&mut self, group: usize, at: usize, rows: usize, firsts: &mut Vec<u32>) {
        if group == self.sizes.len() {
            self.sizes.push(0);
            self.first_rows.push(self.rows + at);
            firsts.push(at as u32);
        }
        self.sizes[group] += rows;
    }
}

/// The runs of equal codes.
fn runs(mut codes: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let first = *codes.first()?;
        // Whole blocks are compared at once, which the compiler vectorises.
        let skipped =
            8 * codes.as_chunks().0.iter().take_while(|&&block| block == [first; 8]).count();
        codes.split_off(
            ..skipped + codes[skipped..].iter().take_while(|&&code| code == first).count(),
        )
    })
}
