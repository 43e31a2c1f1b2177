//! Deals the groups out to threads, and hands their features over in order.
//!
//! Tasks are cut by the sizes of the groups alone, so that neither the source's batches nor the
//! number of threads changes a bit.

use std::ops::Range;

use sigpath::{Execution, Stretch, Workers};

use crate::Result;
use crate::cutoffs::SomeCutoffs;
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
#[derive(Clone, Default)]
pub(crate) struct ResultBlock {
    /// The table's row that each gets its keys from.
    pub rows: Vec<usize>,
    /// In a wide result, column by column, with NaN for null. Otherwise, one for each of `words`.
    pub values: Vec<f64>,
    /// Each entry's window and column, unless the result is wide.
    pub words: Vec<(usize, usize)>,
    /// In a sparse result, the entries in each row.
    pub lens: Vec<usize>,
}

pub(crate) type Emit<'a> = &'a mut dyn FnMut(ResultBlock) -> Result<()>;

/// The blocks that `work` emits.
pub(crate) fn collected(work: impl FnOnce(Emit) -> Result<()>) -> Result<Vec<ResultBlock>> {
    let mut blocks = Vec::new();
    work(&mut |block| {
        blocks.push(block);
        Ok(())
    })?;
    Ok(blocks)
}

/// Turns the points of groups into rows of features: as paths, or as events.
pub(crate) trait Featurizer: Send + Sync {
    fn layout(&self) -> &ResultLayout;

    /// About how many values a group of this size takes, in and for so many rows out.
    fn size(&self, len: usize, rows: usize) -> usize;

    /// Each feature at a cut-off of a group that has no rows.
    fn without_history(&self) -> f64;

    /// The features of groups of these sizes, at any cut-offs.
    fn compute(
        &self,
        groups: &Groups,
        points: ParsedRows,
        sizes: &[usize],
        cutoffs: Option<SomeCutoffs>,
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
        self.compute(groups, points, &[len], None, workers.alone()?, emit)
    }
}

/// Computes every group's rows, or with the `places` of each group's cut-offs, the rows at those.
pub(crate) fn run(
    featurizer: &dyn Featurizer,
    groups: &Groups,
    places: Option<&[Range<usize>]>,
    workers: &Workers,
    emit: Emit,
) -> Result<()> {
    let sizes = &groups.survey.sizes;
    let compute = |rows: UnreadRows, some: Range<usize>, execution: &Execution, emit: Emit| {
        let cutoffs =
            groups.cutoffs.as_ref().zip(places).map(|(all, places)| all.at(&places[some.clone()]));
        featurizer.compute(
            groups,
            rows.read(&groups.parser)?,
            &sizes[some],
            cutoffs.transpose()?,
            execution,
            emit,
        )
    };
    let compute_all = |wave: Vec<(UnreadRows, Range<usize>)>, emit: Emit| {
        let outcomes = workers.map(wave, |(rows, some), execution| {
            collected(|keep| compute(rows, some, execution, keep))
        })?;
        outcomes.into_iter().try_for_each(|blocks| blocks?.into_iter().try_for_each(&mut *emit))
    };
    let (mut cursor, mut wave, mut wave_size) = (groups.cursor()?, Vec::new(), 0);
    for (some, size) in tasks(featurizer, sizes, places) {
        let (is_large, len) = (size > 2 * LARGE_TASK, sizes[some.clone()].iter().sum());
        if is_large || wave_size + size > WAVE || wave.len() == 4 * workers.count() {
            compute_all(std::mem::take(&mut wave), emit)?;
            workers.report(some.start as f64 / sizes.len() as f64)?;
            wave_size = 0;
        }
        if !is_large {
            wave.push((cursor.take(len)?, some));
            wave_size += size;
        } else if places.is_some() {
            compute(cursor.take(len)?, some, workers.alone()?, emit)?;
        } else {
            featurizer.compute_large(groups, &mut cursor, len, workers, emit)?;
        }
    }
    compute_all(wave, emit)?;
    cursor.finish()
}

/// The rows of a wide result. Where they depend on the times, that takes a pass over the table.
pub(crate) fn count_rows(
    featurizer: &dyn Featurizer,
    groups: &Groups,
    workers: &Workers,
) -> Result<usize> {
    let (layout, sizes) = (featurizer.layout(), &groups.survey.sizes);
    match &groups.cutoffs {
        Some(cutoffs) => return Ok(cutoffs.len()),
        None if layout.depends_on_times() => {}
        None => return Ok(sizes.iter().map(|&len| layout.count(len)).sum()),
    }
    let (mut cursor, mut count) = (groups.cursor()?, 0);
    for (some, _) in tasks(featurizer, sizes, None) {
        workers.alone()?;
        let points = cursor.take(sizes[some.clone()].iter().sum())?.read(&groups.parser)?;
        count += layout.keys(groups, &points, &sizes[some])?.len();
    }
    Ok(count)
}

/// The groups in each task, and its size.
fn tasks(
    featurizer: &dyn Featurizer,
    sizes: &[usize],
    cutoffs: Option<&[Range<usize>]>,
) -> impl Iterator<Item = (Range<usize>, usize)> {
    let size = move |(group, &len): (usize, &usize)| {
        let rows =
            cutoffs.map_or_else(|| featurizer.layout().count(len), |places| places[group].len());
        (group, featurizer.size(len, rows))
    };
    let mut groups = sizes.iter().enumerate().map(size).peekable();
    std::iter::from_fn(move || {
        let ((first, mut total), mut count) = (groups.next()?, 1);
        loop {
            let limit = if count < GROUPS_PER_TASK { LARGE_TASK } else { SMALL_TASK };
            let Some((_, size)) = groups.next_if(|&(_, size)| total.saturating_add(size) <= limit)
            else {
                return Some((first..first + count, total));
            };
            (count, total) = (count + 1, total + size);
        }
    })
}

/// The points of each of some groups that are stored end to end.
pub(crate) fn spans(sizes: &[usize]) -> impl Iterator<Item = Range<usize>> {
    sizes.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end))
}
