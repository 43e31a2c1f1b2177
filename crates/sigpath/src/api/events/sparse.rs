//! Results in compressed sparse rows.

use super::EventTransform;
use super::input::Events;
use super::lists::column_count;
use super::product::SparseRow;
use super::rows::AxisJob;
use super::runs::runs;
use crate::base::{Execution, Float, Result, memory, require};
use crate::engine::Context;

/// An integer type for the positions in a sparse matrix.
pub trait SparseIndex: Copy + Send + TryFrom<usize> {
    /// A position that is known to fit.
    fn from_usize(position: usize) -> Self;
}

macro_rules! sparse_index {
    ($($type:ty),+) => {$(
        impl SparseIndex for $type {
            #[inline]
            fn from_usize(position: usize) -> Self {
                position as Self
            }
        }
    )+};
}
sparse_index!(i32, i64, usize);

/// A sparse result whose size is known, waiting for room that the caller owns.
///
/// ```
/// use sigpath::{EventTransform, Events, Execution};
///
/// let (events, execution) = (Events::new(&[7, 2], [2])?, Execution::default());
/// let plan = EventTransform::new(2, 10).strict(true).sparse(&events, &execution)?;
/// let (mut columns, mut values) = (vec![0; plan.capacity()], vec![0.0; plan.capacity()]);
/// let starts = plan.write::<f64, i32>(&mut columns, &mut values, &execution)?;
/// assert_eq!((starts, columns), (vec![0, 3], vec![2, 7, 10 + 72]));
/// # Ok::<(), sigpath::Error>(())
/// ```
pub struct SparsePlan<'a> {
    /// One for each window of a list.
    windows: Vec<WindowPlan<'a>>,
    row_len: usize,
}

impl<'a> SparsePlan<'a> {
    pub(super) fn new(
        windows: &[EventTransform],
        events: &'a Events,
        execution: &Execution,
    ) -> Result<Self> {
        let plan = |one| {
            Context::enter(execution, |context| {
                WindowPlan::new(AxisJob::new(one, events)?, context)
            })
        };
        let windows: Vec<_> = windows.iter().map(plan).collect::<Result<_>>()?;
        let row_len = column_count(windows.iter().map(|one| &one.job))?;
        Ok(Self { windows, row_len })
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.windows[0].job.cuts.len(), self.row_len)
    }

    /// At least the number of non-zero entries. It is exact for all the words of whole sequences,
    /// unless weights cancel.
    pub fn capacity(&self) -> usize {
        self.windows.iter().flat_map(|one| &one.rooms).sum()
    }

    /// Writes the entries row by row, to the front of slices of [`Self::capacity`]. Returns where
    /// each row starts, and where the last one ends.
    pub fn write<T: Float, I: SparseIndex>(
        &self,
        columns: &mut [I],
        values: &mut [T],
        execution: &Execution,
    ) -> Result<Vec<usize>> {
        let ((rows, row_len), capacity) = (self.shape(), self.capacity());
        require!(
            columns.len() == capacity && values.len() == capacity,
            "the columns and the values each need room for {capacity} entries"
        );
        require!(I::try_from(row_len).is_ok(), "{row_len} columns need a wider index");
        if let [only] = &self.windows[..] {
            return only.write(columns, values, execution);
        }
        let mut parts = Vec::new();
        for one in &self.windows {
            let room = one.rooms.iter().sum();
            let (mut columns, mut values) = (vec![0_usize; room], vec![T::ZERO; room]);
            parts.push((
                one.write(&mut columns, &mut values, execution)?,
                columns,
                values,
                one.job.columns,
            ));
        }
        let (mut starts, mut written) = (vec![0], 0);
        for row in 0..rows {
            let mut first_column = 0;
            for (part_starts, part_columns, part_values, len) in &parts {
                for at in part_starts[row]..part_starts[row + 1] {
                    (columns[written], values[written]) =
                        (I::from_usize(first_column + part_columns[at]), part_values[at]);
                    written += 1;
                }
                first_column += len;
            }
            starts.push(written);
        }
        Ok(starts)
    }
}

struct WindowPlan<'a> {
    job: AxisJob<'a>,
    /// The room that each run of windows gets.
    rooms: Vec<usize>,
}

impl<'a> WindowPlan<'a> {
    fn new(job: AxisJob<'a>, context: Context) -> Result<Self> {
        let mut rooms = vec![0.0; runs(&job.cuts).count()];
        job.share(runs(&job.cuts).zip(&mut rooms), context, |(run, room), entries, context| {
            job.most_entries(run, entries, context).map(|most| *room = most)
        })?;
        let total: f64 = rooms.iter().sum();
        memory::check(12.0 * total, || format!("up to {total:.2e} non-zero features"))?;
        Ok(Self { rooms: rooms.into_iter().map(|room| room as usize).collect(), job })
    }

    fn write<T: Float, I: SparseIndex>(
        &self,
        columns: &mut [I],
        values: &mut [T],
        execution: &Execution,
    ) -> Result<Vec<usize>> {
        let job = &self.job;
        let mut starts = vec![0; job.cuts.len() + 1];
        let mut rest = (&mut starts[1..], &mut *columns, &mut *values);
        let tasks = runs(&job.cuts).zip(&self.rooms).map_while(move |(run, &room)| {
            let counts = rest.0.split_off_mut(..run.len())?;
            Some((run, counts, rest.1.split_off_mut(..room)?, rest.2.split_off_mut(..room)?))
        });
        Context::enter(execution, |context| {
            job.share(tasks, context, |(run, counts, columns, values), entries, context| {
                let (mut row, mut used) = (0, 0);
                job.list(run, entries, context, &mut |entries: &SparseRow| {
                    // An overflow can spread to words that do not occur.
                    job.check_finite(&entries.values)?;
                    let room = used..used + entries.columns.len();
                    (counts[row], row, used) = (room.len(), row + 1, room.end);
                    let narrowed = columns[room.clone()].iter_mut().zip(&entries.columns);
                    narrowed.for_each(|(column, &wide)| *column = I::from_usize(wide));
                    let narrowed = values[room.clone()].iter_mut().zip(&entries.values);
                    narrowed.for_each(|(value, &wide)| *value = T::from_f64(wide));
                    job.check_finite(&values[room])
                })
            })
        })?;
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        // Closes the gaps after runs that did not fill their room.
        let (mut row, mut written) = (0, 0);
        for (run, room) in runs(&job.cuts).zip(&self.rooms) {
            let (start, end) = (starts[row], starts[row + run.len()]);
            if start != written {
                columns.copy_within(written..written + end - start, start);
                values.copy_within(written..written + end - start, start);
            }
            (row, written) = (row + run.len(), written + room);
        }
        Ok(starts)
    }
}
