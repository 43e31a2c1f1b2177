//! Joins the sparse rows of a list of windows as they are made.

use std::collections::VecDeque;
use std::ops::Range;

use super::product::SparseRow;
use super::rows::AxisJob;
use super::runs::runs;
use crate::base::{Error, Result};
use crate::engine::Context;

/// The columns of all the windows together.
pub(super) fn column_count<'a>(
    mut windows: impl Iterator<Item = &'a AxisJob<'a>>,
) -> Result<usize> {
    let count = windows.try_fold(0_i64, |sum, one| sum.checked_add_unsigned(one.columns as u64));
    let too_many =
        || Error::Invalid("these windows have too many columns to number in 64 bits".into());
    count.map(|count| count as usize).ok_or_else(too_many)
}

/// Hands over each row, with the windows' columns side by side. The window with the longest runs
/// leads, and of each other one only a run of rows is held.
pub(super) fn for_each_row<E: From<Error>>(
    windows: &[AxisJob],
    context: Context,
    mut each: impl FnMut(&[usize], &[f64]) -> Result<(), E>,
) -> Result<(), E> {
    if let [only] = windows {
        return only.for_each_row(context, each);
    }
    column_count(windows.iter())?;
    let leader = (0..windows.len()).min_by_key(|&at| runs(&windows[at].cuts).count()).unwrap_or(0);
    let mut held = Vec::from_iter(windows.iter().map(HeldRun::new));
    let mut row = SparseRow::default();
    windows[leader].for_each_row(context, |columns, values| {
        row.clear();
        let mut first_column = 0;
        for (at, run) in held.iter_mut().enumerate() {
            let (columns, values) =
                if at == leader { (columns, values) } else { run.next_row(context)? };
            row.columns.extend(columns.iter().map(|column| first_column + column));
            row.values.extend_from_slice(values);
            first_column += windows[at].columns;
        }
        each(&row.columns, &row.values)
    })
}

/// The rows of one window's latest run.
struct HeldRun<'a> {
    job: &'a AxisJob<'a>,
    later_cuts: &'a [Range<usize>],
    /// The rows' entries end to end, and where each row that is yet to be read lies among them.
    entries: SparseRow,
    rows: VecDeque<Range<usize>>,
    scratch: SparseRow,
}

impl<'a> HeldRun<'a> {
    fn new(job: &'a AxisJob) -> Self {
        let (entries, rows, scratch) = Default::default();
        Self { job, later_cuts: &job.cuts, entries, rows, scratch }
    }

    fn next_row(&mut self, context: Context) -> Result<(&[usize], &[f64])> {
        let Self { job, later_cuts, entries, rows, scratch } = self;
        if rows.is_empty()
            && let Some(run) = runs(later_cuts).next()
        {
            *later_cuts = &later_cuts[run.len()..];
            entries.clear();
            job.list(run, scratch, context, &mut |SparseRow { columns, values }| {
                rows.push_back(entries.columns.len()..entries.columns.len() + columns.len());
                entries.columns.extend_from_slice(columns);
                entries.values.extend_from_slice(values);
                job.check_finite(values)
            })?;
        }
        let row = rows.pop_front().expect("the windows of a list have the same rows");
        Ok((&entries.columns[row.clone()], &entries.values[row]))
    }
}
