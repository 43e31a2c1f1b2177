//! Signatures of event sequences.
//!
//! An event of type `e` and weight `w` multiplies the signature by `exp(w·e)`. That changes only
//! the words that end in `e`, so it costs a factor of the alphabet less than a general step. Each
//! stretch of events is renumbered to the types that it contains, so the vocabulary costs nothing.

mod few;
mod general;
mod input;
mod join;
mod listing;
mod product;
mod rows;
mod runs;
mod selection;
mod sparse;
mod tensor;
mod track;

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

pub use general::EventGradients;
pub use input::Events;
use rows::AxisJob;
pub use sparse::{SparseIndex, SparsePlan};

use crate::base::{Error, Execution, Float, Result, check_rows, memory, require};
use crate::compute::{WordNames, resolve_terms};
use crate::engine::{Context, Terms};
use crate::math::Word;
use crate::spec::{Augmentation, Transform, Window, Words};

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
}

impl<'a> EventTransform<'a> {
    /// For events with codes below `types`, each of which has an axis of its own.
    pub fn new(depth: usize, types: usize) -> Self {
        Self::of(Transform::signature(depth), types)
    }

    /// Like [`Self::new`], with the options of a transform.
    pub fn of(transform: Transform, types: usize) -> Self {
        Self { transform, types, embedding: None }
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

    /// Augments the path of running totals. Time passes between events, not during them.
    pub fn augment(self, augment: Vec<Augmentation>) -> Self {
        Self { transform: self.transform.augment(augment), ..self }
    }

    /// Gives a row for each window of events. Dyadic windows of one level share no event.
    pub fn window(self, window: impl Into<Option<Window>>) -> Self {
        Self { transform: self.transform.window(window), ..self }
    }

    /// Gives only the terms at these words, in this order.
    pub fn words(self, words: impl Into<Words>) -> Self {
        Self { transform: self.transform.words(words), ..self }
    }

    /// The number of features in a row.
    pub fn feature_count(&self) -> Result<usize> {
        self.terms()?.len()
    }

    /// A name for each feature, given the names of the types or of the embedding's columns.
    pub fn feature_names(&self, names: &[impl AsRef<str>]) -> Result<Vec<String>> {
        self.check_names(names.len())?;
        self.transform.feature_names(names)
    }

    /// Names words one at a time, for when there are too many to list.
    #[doc(hidden)]
    pub fn word_names(&self, names: &[impl AsRef<str>]) -> Result<WordNames> {
        self.check_names(names.len())?;
        WordNames::new(&self.transform, names)
    }

    /// The word whose term is in a column.
    pub fn word(&self, column: usize) -> Result<Word> {
        let terms = self.terms()?;
        let columns = terms.len()?;
        require!(column < columns, "there is no column {column} among {columns}");
        Ok(terms.word(column))
    }

    /// Whether every step is along one axis, which is what sparse results need: there is no
    /// embedding, and no augmentation but time.
    pub fn is_sparse(&self) -> bool {
        self.embedding.is_none()
            && matches!(self.transform.augment[..], [] | [Augmentation::Time(_)])
    }

    /// The rows and columns of the dense result, after checking that it fits in memory.
    pub fn output_shape(&self, events: &Events) -> Result<(usize, usize)> {
        let rows = events.lengths().map(|len| self.transform.row_count(len)).sum();
        let columns = self.feature_count()?;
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
        check_rows("the output", out.len(), self.output_shape(events)?)?;
        Context::enter(execution, |context| {
            if self.is_sparse() {
                AxisJob::new(self, events)?.write_dense(out, context)
            } else {
                general::write(self, events, out, context)
            }
        })
    }

    /// The gradients of `Σ cotangent · features`, for a `cotangent` of [`Self::output_shape`]. They
    /// cost what those of a general path do.
    pub fn vjp(
        &self,
        events: &Events,
        cotangent: &[f64],
        execution: &Execution,
    ) -> Result<EventGradients> {
        check_rows("the cotangent", cotangent.len(), self.output_shape(events)?)?;
        Context::enter(execution, |context| general::pull(self, events, cotangent, context))
    }

    /// Counts the words that occur, so that room for a sparse result can be set aside.
    pub fn sparse<'b>(
        &self,
        events: &'b Events<'b>,
        execution: &Execution,
    ) -> Result<SparsePlan<'b>> {
        Context::enter(execution, |context| SparsePlan::new(AxisJob::new(self, events)?, context))
    }

    /// Hands over each row's non-zero columns, in increasing order, and their values. Only one row
    /// is held at a time, and only the calling thread is used.
    pub fn for_each_row<E: From<Error>>(
        &self,
        events: &Events,
        execution: &Execution,
        each: impl FnMut(&[usize], &[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        Context::enter(execution, |context| AxisJob::new(self, events)?.for_each_row(context, each))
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

    fn terms(&self) -> Result<Terms> {
        let Transform { output, constant, missing, .. } = self.transform;
        require!(
            (output, constant, missing) == Default::default(),
            "events take no basis, constant term or policy for missing values"
        );
        resolve_terms(&self.transform, self.channels())
    }

    /// The events in each window of each sequence in turn.
    fn cuts(&self, events: &Events) -> Result<Vec<Range<usize>>> {
        events.check_codes(self.types)?;
        events.cut(self.transform.window.as_ref())
    }
}
