//! Deals the groups out to threads, and hands their features over in order.
//!
//! Tasks are cut by the sizes of the groups alone, so that neither the source's batches nor the
//! number of threads changes a bit.

use std::ops::Range;

use sigpath::{Execution, Stretch, Workers};

use crate::Result;
use crate::groups::{Cursor, Groups, UnreadRows};
use crate::layout::ResultLayout;
use crate::read::ParsedRows;

/// A task's usual size, in values read and written: small enough for the caches.
const SMALL_TASK: usize = 1 << 17;
/// A task may grow to [`LARGE_TASK`] to hold this many groups, which fill the SIMD lanes.
const GROUPS_PER_TASK: usize = 32;
/// A group of over twice this size gets every thread to itself.
pub(crate) const LARGE_TASK: usize = 1 << 20;
/// The most values in the tasks that run together.
const WAVE: usize = 1 << 22;

/// Some rows of the result.
#[derive(Default)]
pub(crate) struct ResultBlock {
    /// The table's row that each gets its keys from.
    pub rows: Vec<usize>,
    /// Column by column, with NaN for null.
    pub values: Vec<f64>,
    /// In a long result, each row's window and column.
    pub words: Vec<(usize, usize)>,
}

pub(crate) type Emit<'a> = &'a mut dyn FnMut(ResultBlock) -> Result<()>;

/// Turns the points of groups into rows of features: as paths, or as events.
pub(crate) trait Featurizer: Send + Sync {
    fn layout(&self) -> &ResultLayout;

    /// About how many values a group of this size takes, in and out.
    fn size(&self, len: usize) -> usize;

    /// The features of groups of these sizes.
    fn compute(
        &self,
        groups: &Groups,
        points: ParsedRows,
        sizes: &[usize],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()>;

    /// Whether a group's features follow from the signatures of its pieces.
    fn can_join(&self) -> Result<bool>;

    /// The signature of one piece of a group.
    fn stretch(
        &self,
        groups: &Groups,
        piece: &mut ParsedRows,
        execution: &Execution,
    ) -> Result<Stretch>;

    /// The features of one group, from its stretches and their end points.
    fn join(
        &self,
        groups: &Groups,
        ends: ParsedRows,
        stretches: &[Stretch],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()>;

    /// The features of the next group, which is large.
    fn compute_large(
        &self,
        groups: &Groups,
        cursor: &mut Cursor,
        len: usize,
        workers: &Workers,
        emit: Emit,
    ) -> Result<()> {
        let points = cursor.take(len)?.read(&groups.parser)?;
        self.compute(groups, points, &[len], workers.alone()?, emit)
    }
}

pub(crate) fn run(
    featurizer: &dyn Featurizer,
    groups: &Groups,
    workers: &Workers,
    emit: Emit,
) -> Result<()> {
    let compute = |wave: Vec<(UnreadRows, &[usize])>, emit: Emit| {
        let outcomes = workers.map(wave, |(rows, sizes), execution| -> Result<_> {
            let mut blocks = Vec::new();
            let keep = &mut |block| {
                blocks.push(block);
                Ok(())
            };
            featurizer.compute(groups, rows.read(&groups.parser)?, sizes, execution, keep)?;
            Ok(blocks)
        })?;
        outcomes.into_iter().try_for_each(|blocks| blocks?.into_iter().try_for_each(&mut *emit))
    };
    let (mut cursor, mut rest) = (groups.cursor()?, &groups.survey.sizes[..]);
    let (mut wave, mut wave_size) = (Vec::new(), 0);
    while !rest.is_empty() {
        let (count, size) = next_task(featurizer, rest);
        let (sizes, later) = rest.split_at(count);
        let is_large = size > 2 * LARGE_TASK;
        if is_large || wave_size + size > WAVE || wave.len() == 4 * workers.count() {
            compute(std::mem::take(&mut wave), emit)?;
            wave_size = 0;
        }
        if is_large {
            featurizer.compute_large(groups, &mut cursor, sizes[0], workers, emit)?;
        } else {
            wave.push((cursor.take(sizes.iter().sum())?, sizes));
            wave_size += size;
        }
        rest = later;
    }
    compute(wave, emit)?;
    cursor.finish()
}

/// The rows of a wide result. Where they depend on the times, that takes a pass over the table.
pub(crate) fn count_rows(
    featurizer: &dyn Featurizer,
    groups: &Groups,
    workers: &Workers,
) -> Result<usize> {
    let (layout, mut rest) = (featurizer.layout(), &groups.survey.sizes[..]);
    if !layout.depends_on_times() {
        return Ok(rest.iter().map(|&len| layout.count(len)).sum());
    }
    let (mut cursor, mut count) = (groups.cursor()?, 0);
    while !rest.is_empty() {
        workers.alone()?;
        let (sizes, later) = rest.split_at(next_task(featurizer, rest).0);
        let points = cursor.take(sizes.iter().sum())?.read(&groups.parser)?;
        count += layout.keys(groups, &points, sizes)?.len();
        rest = later;
    }
    Ok(count)
}

/// The number of groups in the next task, and its size.
fn next_task(featurizer: &dyn Featurizer, sizes: &[usize]) -> (usize, usize) {
    let (mut count, mut total) = (1, featurizer.size(sizes[0]));
    for size in sizes[1..].iter().map(|&len| featurizer.size(len)) {
        let limit = if count < GROUPS_PER_TASK { LARGE_TASK } else { SMALL_TASK };
        if total.saturating_add(size) > limit {
            break;
        }
        (count, total) = (count + 1, total + size);
    }
    (count, total)
}

/// The points of each of some groups that are stored end to end.
pub(crate) fn spans(sizes: &[usize]) -> impl Iterator<Item = Range<usize>> {
    sizes.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end))
}
