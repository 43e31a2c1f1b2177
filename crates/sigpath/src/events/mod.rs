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

pub use general::EventGradients;
pub use input::Events;
use ndarray::{Array2, ArrayView2};
pub use sparse::{SparseIndex, SparsePlan};

use crate::engine::Context;
use crate::error::require;
use crate::runtime::memory;
use crate::{
    Augmentation, Error, Execution, Float, Result, Shape, Transform, Window, Word, WordNames,
};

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
    pub fn words(self, words: impl Into<crate::Words>) -> Self {
        Self { transform: self.transform.words(words), ..self }
    }

    /// The number of features in a row.
    pub fn feature_count(&self) -> Result<usize> {
        self.transform.count_features(self.shape()?)
    }

    /// A name for each feature, given the names of the types or of the embedding's columns.
    pub fn feature_names(&self, names: &[impl AsRef<str>]) -> Result<Vec<String>> {
        self.check_names(names.len())?;
        self.transform.feature_names(names)
    }

    /// Names words one at a time, for when there are too many to list.
    pub fn word_names(&self, names: &[impl AsRef<str>]) -> Result<WordNames> {
        self.check_names(names.len())?;
        self.transform.word_names(names)
    }

    /// The word whose term is in a column, which must be below [`Self::feature_count`].
    pub fn word(&self, column: usize) -> Result<Word> {
        Ok(match &self.transform.terms().words {
            Some(words) => words[column].clone(),
            None => self.shape()?.word_at(column),
        })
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
        match fits {
            Err(Error::TooLarge { what, needed, limit, .. }) if self.is_sparse() => {
                let advice = "ask for a sparse result, which holds only the words that occur";
                Err(Error::TooLarge { what, needed, limit, advice })
            }
            fits => fits.map(|()| (rows, columns)),
        }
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
        let (rows, columns) = self.output_shape(events)?;
        require!(
            out.len() == rows * columns,
            "the output has room for {} values, not {rows} rows of {columns}",
            out.len()
        );
        Context::enter(execution, |context| {
            if self.is_sparse() {
                rows::Job::new(self, events)?.write_dense(out, context)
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
        let ((rows, columns), given) = (self.output_shape(events)?, cotangent.len());
        require!(
            given == rows * columns,
            "the cotangent has {given} values, not {rows} rows of {columns}"
        );
        Context::enter(execution, |context| general::pull(self, events, cotangent, context))
    }

    /// Counts the words that occur, so that room for a sparse result can be set aside.
    pub fn sparse<'b>(
        &self,
        events: &'b Events<'b>,
        execution: &Execution,
    ) -> Result<SparsePlan<'b>> {
        Context::enter(execution, |context| SparsePlan::new(rows::Job::new(self, events)?, context))
    }

    /// Hands over each row's non-zero columns, in increasing order, and their values. Only one row
    /// is held at a time, and only the calling thread is used.
    pub fn for_each_row<E: From<Error>>(
        &self,
        events: &Events,
        execution: &Execution,
        each: impl FnMut(&[usize], &[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        Context::enter(execution, |context| {
            rows::Job::new(self, events)?.for_each_row(context, each)
        })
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

    fn shape(&self) -> Result<Shape> {
        let Transform { output, constant, missing, .. } = self.transform;
        require!(
            (output, constant, missing) == Default::default(),
            "events take no basis, constant term or policy for missing values"
        );
        self.transform.shape(self.channels())
    }

    /// The events in each window of each sequence in turn.
    fn cuts(&self, events: &Events) -> Result<Vec<Range<usize>>> {
        events.check_codes(self.types)?;
        events.cut(self.transform.window.as_ref())
    }
}
