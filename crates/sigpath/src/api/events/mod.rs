//! Signatures of event sequences.
//!
//! An event of type `e` and weight `w` multiplies the signature by `exp(w·e)`. That changes only
//! the words that end in `e`, so it costs a factor of the alphabet less than a general step. Each
//! stretch of events is renumbered to the types that it contains, so the vocabulary costs nothing.

mod counting;
mod few;
mod general;
mod input;
mod join;
mod listing;
mod lists;
mod prefixes;
mod product;
mod rows;
mod runs;
mod search;
mod selection;
mod sparse;
mod stream;
mod tensor;
mod track;

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, ArrayView2};

pub use general::EventGradients;
use general::of_running_totals;
pub use input::Events;
use rows::AxisJob;
pub use search::{Outcomes, Pattern, PatternSearch};
pub use sparse::{SparseIndex, SparsePlan};
pub use stream::{EventRows, EventState, EventStreams};

use crate::base::{Error, Execution, Float, Result, check_rows, memory, require};
use crate::compute::{WordNames, resolve_terms, word_in};
use crate::engine::{Context, Terms};
use crate::math::Word;
use crate::spec::{Augmentation, Ends, GapRule, Transform, Window, Words};

/// A map from event sequences to rows of features.
///
/// The path starts at the origin, and each event is one step along its type's axis. A window of
/// `k` events holds `k` steps.
///
/// ```
/// use sigpath::{EventTransform, Events};
///
/// let events = Events::new(&[0, 1, 1], [3])?;
/// let counts = EventTransform::new(2, 2).strict(true);
/// assert_eq!(
///     counts.feature_names(&["a", "b"])?,
///     ["S(a)", "S(b)", "S(a>a)", "S(a>b)", "S(b>a)", "S(b>b)"]
/// );
/// assert_eq!(counts.apply(&events)?.row(0).to_vec(), [1.0, 2.0, 0.0, 2.0, 0.0, 1.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EventTransform<'a> {
    transform: Transform,
    types: usize,
    embedding: Option<ArrayView2<'a, f64>>,
    /// For one window of a list, where the list's rows end.
    list_ends: Option<Ends>,
}

impl<'a> EventTransform<'a> {
    /// For events with codes below `types`, each of which has an axis of its own.
    pub fn new(depth: usize, types: usize) -> Self {
        Self::of(Transform::signature(depth), types)
    }

    /// Like [`Self::new`], with the options of a transform.
    pub fn of(transform: Transform, types: usize) -> Self {
        Self { transform, types, embedding: None, list_ends: None }
    }

    /// Replaces the depth and every option by those of a transform.
    pub fn transform(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }

    /// For events that each step by their type's row of a matrix.
    pub fn embedded(depth: usize, embedding: ArrayView2<'a, f64>) -> Self {
        Self { embedding: Some(embedding), ..Self::new(depth, embedding.nrows()) }
    }

    /// Counts tuples of distinct events: the product of `1 + dx` in place of `exp(dx)`.
    pub fn strict(self, strict: bool) -> Self {
        Self { transform: self.transform.strict(strict), ..self }
    }

    /// Weighs each strict match by how close together its events are.
    pub fn gap(self, gap: impl Into<GapRule>) -> Self {
        Self { transform: self.transform.gap(gap), ..self }
    }

    /// Augments the path of running totals. Time passes between events, not during them.
    pub fn augment(self, augment: Vec<Augmentation>) -> Self {
        Self { transform: self.transform.augment(augment), ..self }
    }

    /// Gives a row for each window of events. Chunks, and dyadic windows of one level, share no event.
    pub fn window(self, window: impl Into<Option<Window>>) -> Self {
        Self { transform: self.transform.window(window), ..self }
    }

    /// Gives only the terms at these words, in this order.
    pub fn words(self, words: impl Into<Words>) -> Self {
        Self { transform: self.transform.words(words), ..self }
    }

    /// The number of features in a row.
    pub fn feature_count(&self) -> Result<usize> {
        self.as_paths()?.feature_count(self.channels())
    }

    /// A name for each feature, given the names of the types or of the embedding's columns.
    pub fn feature_names(&self, names: &[impl AsRef<str>]) -> Result<Vec<String>> {
        self.check_names(names.len())?;
        self.as_paths()?.feature_names(names)
    }

    /// Names words one at a time, for when there are too many to list.
    #[doc(hidden)]
    pub fn word_names(&self, names: &[impl AsRef<str>]) -> Result<WordNames> {
        self.check_names(names.len())?;
        WordNames::new(&*self.as_paths()?, names)
    }

    /// The word whose term is in a column.
    pub fn word(&self, column: usize) -> Result<Word> {
        Ok(self.words_at(&[column])?.remove(0))
    }

    /// The same for many columns.
    pub fn words_at(&self, columns: &[usize]) -> Result<Vec<Word>> {
        let terms = self.each_window(false)?.iter().map(Self::terms).collect::<Result<Vec<_>>>()?;
        columns.iter().map(|&column| Ok(word_in(terms.iter(), column)?.1)).collect()
    }

    /// The number of rows for each sequence.
    pub fn row_counts(&self, events: &Events) -> Result<Vec<usize>> {
        events.row_counts(&self.each_window(false)?[0])
    }

    /// For each row, the last event in its window, counted among those of all the sequences.
    #[doc(hidden)]
    pub fn last_events(&self, events: &Events) -> Result<Vec<usize>> {
        Ok(events
            .cut(&self.each_window(false)?[0])?
            .iter()
            .map(|cut| cut.end.saturating_sub(1))
            .collect())
    }

    /// For each window that waits until it is full: its columns, and the rows in which it is not.
    /// A dense result has NaN there, but [`Self::for_each_row`] gives the events so far.
    #[doc(hidden)]
    pub fn unfilled(&self, events: &Events) -> Result<Vec<(Range<usize>, Vec<usize>)>> {
        let (mut found, mut start) = (Vec::new(), 0);
        for one in self.each_window(events.times.is_some())? {
            let columns = start..start + one.feature_count()?;
            start = columns.end;
            if let Some(window @ Window::Full(_)) = &one.transform.window {
                found.push((
                    columns,
                    events.unfilled_rows(window, &events.cut(&one)?, &events.row_counts(&one)?),
                ));
            }
        }
        Ok(found)
    }

    /// Whether every step is along one axis, which is what sparse results need: there is no
    /// embedding, and no augmentation but time.
    pub fn is_sparse(&self) -> bool {
        self.embedding.is_none()
            && matches!(self.transform.augment[..], [] | [Augmentation::Time(_)])
    }

    /// The rows and columns of the dense result, after checking that it fits in memory.
    pub fn output_shape(&self, events: &Events) -> Result<(usize, usize)> {
        let windows = self.each_window(events.times.is_some())?;
        let rows = events.row_counts(&windows[0])?.into_iter().fold(0, usize::saturating_add);
        let columns = windows.iter().try_fold(0_usize, |sum, one| {
            one.feature_count().map(|count| sum.saturating_add(count))
        })?;
        let fits = memory::check_result(8.0 * rows as f64 * columns as f64, || {
            format!("{rows} rows of {columns} features")
        });
        let advice = "ask for a sparse result, which holds only the words that occur";
        fits.map(|()| (rows, columns))
            .map_err(|error| if self.is_sparse() { error.advising(advice) } else { error })
    }

    /// A row of features for each sequence, or for each window of each sequence in turn.
    pub fn apply(&self, events: &Events) -> Result<Array2<f64>> {
        let mut out = Array2::default(self.output_shape(events)?);
        let rows = out.as_slice_mut().expect("a new array is contiguous");
        self.apply_into(events, rows, &Execution::default())?;
        Ok(out)
    }

    /// Like [`Self::apply`], into rows of [`Self::output_shape`] that the caller owns.
    pub fn apply_into<T: Float>(
        &self,
        events: &Events,
        out: &mut [T],
        execution: &Execution,
    ) -> Result<()> {
        let (rows, row_len) = self.output_shape(events)?;
        check_rows("the output has room for", out.len(), (rows, row_len))?;
        let write = |one: &Self, out: &mut [T]| {
            Context::enter(execution, |context| match one.is_sparse() {
                true => AxisJob::new(one, events)?.write_dense(out, context),
                false => general::write(one, events, out, context),
            })
        };
        match &self.each_window(events.times.is_some())?[..] {
            [only] => write(only, out)?,
            windows => {
                let mut start = 0;
                for one in windows {
                    let len = one.feature_count()?;
                    let mut part = vec![T::ZERO; rows * len];
                    write(one, &mut part)?;
                    for (row, part) in out.chunks_exact_mut(row_len).zip(part.chunks_exact(len)) {
                        row[start..][..len].copy_from_slice(part);
                    }
                    start += len;
                }
            }
        }
        for (columns, rows) in self.unfilled(events)? {
            rows.iter()
                .for_each(|row| out[row * row_len..][columns.clone()].fill(T::from_f64(f64::NAN)));
        }
        Ok(())
    }

    /// The gradients of `Σ cotangent · features`, for a `cotangent` of [`Self::output_shape`]. They
    /// cost what those of a general path do.
    pub fn vjp(
        &self,
        events: &Events,
        cotangent: &[f64],
        execution: &Execution,
    ) -> Result<EventGradients> {
        let (rows, row_len) = self.output_shape(events)?;
        require!(events.cutoffs.is_none(), "rows at cut-offs have no gradients");
        check_rows("the cotangent has", cotangent.len(), (rows, row_len))?;
        let mut gradients = EventGradients {
            weights: vec![0.0; events.codes.len()],
            embedding: vec![0.0; self.embedding.map_or(0, |matrix| matrix.len())],
        };
        let mut start = 0;
        for one in self.each_window(events.times.is_some())? {
            let len = one.feature_count()?;
            let part = Vec::from_iter(
                cotangent.chunks_exact(row_len).flat_map(|row| &row[start..][..len]).copied(),
            );
            Context::enter(execution, |context| {
                general::pull(&one, events, &part, &mut gradients, context)
            })?;
            start += len;
        }
        Ok(gradients)
    }

    /// Counts the words that occur, so that room for a sparse result can be set aside.
    pub fn sparse<'b>(
        &self,
        events: &'b Events<'b>,
        execution: &Execution,
    ) -> Result<SparsePlan<'b>> {
        let mut windows = self.transform.window.iter().flat_map(Window::members);
        require!(
            !windows.any(|window| matches!(window, Window::Full(_))),
            "a sparse result has no NaN for a window that is not yet full; ask for a dense one"
        );
        SparsePlan::new(&self.each_window(events.times.is_some())?, events, execution)
    }

    /// Hands over each row's non-zero columns, in increasing order, and their values, on the calling
    /// thread. One row is held at a time, and for a list, some rows of all its windows but one.
    pub fn for_each_row<E: From<Error>>(
        &self,
        events: &Events,
        execution: &Execution,
        each: impl FnMut(&[usize], &[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let windows = self.each_window(events.times.is_some())?;
        let jobs =
            windows.iter().map(|one| AxisJob::new(one, events)).collect::<Result<Vec<_>>>()?;
        Context::enter(execution, |context| lists::for_each_row(&jobs, context, each))
    }

    /// One for each window of a list, for events that may turn out to have times.
    fn each_window(&self, has_times: bool) -> Result<Vec<Self>> {
        let (transform, list_ends) = (self.transform.for_input(has_times), self.ends());
        let with = |one: &Transform| Self { transform: one.clone(), list_ends, ..*self };
        Ok(transform.each_window()?.iter().map(with).collect())
    }

    fn ends(&self) -> Option<Ends> {
        self.list_ends.or_else(|| self.transform.ends())
    }

    fn check_names(&self, count: usize) -> Result<()> {
        require!(
            count == self.channels(),
            "there are {count} names for {} channels",
            self.channels()
        );
        Ok(())
    }

    /// The channels of the path before it is augmented.
    fn channels(&self) -> usize {
        self.embedding.map_or(self.types, |embedding| embedding.ncols())
    }

    /// The terms of its one window.
    fn terms(&self) -> Result<Terms> {
        resolve_terms(&*self.as_paths()?, self.channels())
    }

    /// A transform of paths that has the same columns.
    fn as_paths(&self) -> Result<Cow<'_, Transform>> {
        let Transform { output, constant, missing, ref words, ref augment, .. } = self.transform;
        require!(
            (output, constant, missing) == Default::default(),
            "events take no basis, constant term or policy for missing values"
        );
        self.transform.check_gap()?;
        require!(
            self.transform.gap != GapRule::Auto,
            "the gap \"auto\" is picked by a search; fit with max_words first, or give a number"
        );
        // Which words are independent is the one thing that depends on how the path is made.
        let is_plain = *words != Words::Independent || augment.is_empty();
        Ok(if is_plain {
            Cow::Borrowed(&self.transform)
        } else {
            Cow::Owned(of_running_totals(&self.transform))
        })
    }
}
