//! Rows of features for events that each step along one axis, dense or sparse.

use std::borrow::Cow;
use std::ops::{Range, RangeFrom};
use std::sync::Arc;

use fearless_simd::dispatch;

use super::input::Events;
use super::listing::Listing;
use super::prefixes::Prefixes;
use super::product::{Product, Rule, SparseRow};
use super::runs::{Multiplier, runs, span};
use super::selection::ChosenColumns;
use super::tensor::Tensor;
use super::track::{EventReadout, Track};
use super::{EventTransform, listing};
use crate::base::{Error, Float, Queue, Result, Values, memory, require, run_workers};
use crate::compute::{Clock, Prepared};
use crate::engine::{Context, Factorials};
use crate::input::{Series, is_finite};
use crate::math::Shape;
use crate::spec::{GapRule, Transform};

/// Up to this size a tensor is always used, without counting the words that occur.
const SMALL_TENSOR_BYTES: f64 = 32e3;

/// Beyond this many chosen words, listing their prefixes seldom repays its time.
const MOST_WORDS_BY_PREFIXES: usize = 1 << 16;

/// A transform, checked against some events.
pub(super) struct AxisJob<'a> {
    pub events: &'a Events<'a>,
    /// The events of each row.
    pub cuts: Vec<Range<usize>>,
    /// If the rows are at cut-offs, the time from each one's last event to its cut-off.
    waits: Vec<f64>,
    pub shape: Shape,
    pub columns: usize,
    pub clock: Option<Clock>,
    /// The times that the clock reads, and the decay if the events fade. It has no values.
    pub timing: Series<'a>,
    pub strict: bool,
    pub rule: Rule,
    /// See [`EventReadout::factorials`].
    pub factorials: Option<Factorials>,
    pub gaps: GapRule,
    /// The two ways to chosen words: picked out of a product, or counted by their prefixes.
    pub selection: Option<Arc<ChosenColumns>>,
    pub prefixes: Option<Arc<Prefixes>>,
    /// Lists every word over the chosen words' letters, by its position.
    pub keeps_every_word: bool,
}

impl<'a> AxisJob<'a> {
    pub(super) fn new(transform: &EventTransform, events: &'a Events) -> Result<Self> {
        Self::with_cuts(transform, events, events.cut(transform)?)
    }

    /// With some of the transform's windows as its rows.
    pub(super) fn with_cuts(
        transform: &EventTransform,
        events: &'a Events,
        cuts: Vec<Range<usize>>,
    ) -> Result<Self> {
        require!(
            transform.is_sparse(),
            "a sparse result allows no embedding, and no augmentation but time"
        );
        let (terms, inner) = (transform.terms()?, &transform.transform);
        let (shape, gaps) = (terms.shape, inner.gaps());
        gaps.iter().try_for_each(|gap| gap.length(events.unit).map(drop))?;
        // A product knows a word by its position among all words, and weighs no gap.
        let is_numbered = shape.signature_length().is_ok_and(|len| i64::try_from(len).is_ok());
        let has_product = is_numbered && gaps.is_none();
        let has_prefixes = terms.chosen().is_some_and(|words| {
            inner.augment.is_empty() && (words.len() <= MOST_WORDS_BY_PREFIXES || !has_product)
        });
        if !(is_numbered || has_prefixes) {
            shape.signature_length()?;
            return Err(shape.too_many_terms(i64::BITS));
        }
        // Time does not depend on the channels, of which there may be millions.
        let one_type =
            Transform::signature(1).augment(inner.augment.clone()).window(inner.window.clone());
        let one_type = Prepared::new(&one_type, 1)?;
        let clock = one_type.clocks(events.unit)?.pop();
        let timing =
            one_type.fading(Series::new(Values::F64(&[]), 1, events.times), None, events.unit);
        events.check_codes(transform.types)?;
        Ok(Self {
            events,
            waits: if one_type.feels_waits() { events.waits(&cuts) } else { Vec::new() },
            cuts,
            shape,
            columns: terms.len()?,
            clock,
            timing,
            strict: inner.strict,
            rule: Rule::new(shape.depth, inner.strict),
            factorials: (!inner.strict
                && (clock.is_some() || events.is_weighted() || timing.decay.is_some()))
            .then(|| Factorials::new(shape.depth)),
            selection: if has_product { ChosenColumns::get(&terms)? } else { None },
            prefixes: has_prefixes.then(|| Prefixes::get(&terms, &gaps)).transpose()?,
            gaps,
            keeps_every_word: false,
        })
    }

    /// Whether its columns are all the terms of a product.
    pub(super) fn is_whole_product(&self) -> bool {
        self.selection.is_none() && self.prefixes.is_none() && self.gaps.is_none()
    }

    /// The time from a row's last event to any cut-off.
    pub(super) fn wait(&self, row: usize) -> f64 {
        self.waits.get(row).copied().unwrap_or(0.0)
    }

    /// Whether a letter is in any word of the result.
    #[inline]
    pub(super) fn wants(&self, letter: usize) -> bool {
        self.selection.as_ref().is_none_or(|selection| selection.has_letter(letter))
    }

    /// Does `work` on every task, on as many threads as the job repays.
    pub(super) fn share<T>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        context: Context,
        work: impl Fn(T, &mut SparseRow, Context) -> Result<()> + Sync,
    ) -> Result<()> {
        let (events, rows) = (self.events.codes.len() as f64, self.cuts.len() as f64);
        let letters = (self.shape.channels as f64).min(events / self.events.lengths().len() as f64);
        let cycles = (events + rows * letters) * (30.0 + letters.powi(self.shape.depth as i32 - 1));
        let (queue, Context { threads, level, planner, .. }) = (Queue::new(tasks), context);
        // Enough at a time that short sequences do not queue for the lock.
        let handful = (self.events.lengths().len() / 256).clamp(1, 64);
        run_workers(context.watch, threads, cycles, &|watch| {
            let (context, mut entries) =
                (Context { watch, threads, level, planner }, SparseRow::default());
            loop {
                let tasks = queue.take_many(handful);
                if tasks.is_empty() {
                    return Ok(());
                }
                tasks.into_iter().try_for_each(|task| work(task, &mut entries, context))?;
            }
        })
    }

    pub(super) fn write_dense<T: Float>(&self, mut out: &mut [T], context: Context) -> Result<()> {
        if let Some(plan) = self.cheaper_as_paths(context.level) {
            return self.write_as_paths(&plan, out, context);
        }
        let tasks = runs(&self.cuts).map(move |run| {
            (run, out.split_off_mut(..run.len() * self.columns).expect("each window has a row"))
        });
        self.share(tasks, context, |(run, rows), entries, context| {
            let mut rows = rows.chunks_exact_mut(self.columns);
            let mut write = |fill: &dyn Fn(&mut [T])| {
                let row = rows.next().expect("each window has a row");
                fill(row);
                self.check_finite(row).and_then(|()| context.watch.spend(row.len()))
            };
            if !self.is_whole_product() {
                return self.list(run, entries, context, &mut |SparseRow { columns, values }| {
                    write(&|row| {
                        row.fill(T::ZERO);
                        columns.iter().zip(values).for_each(|(&at, &v)| row[at] = T::from_f64(v));
                    })
                });
            }
            let track = &Track::new(self, span(run));
            let multiplier = Multiplier { track, rule: &self.rule, context };
            let mut rows = self.rows_of(run);
            multiplier.for_each(run, self.tensor(track)?, &mut |tensor| {
                let (tensor, readout) = self.finish(&multiplier, rows.next().unwrap_or(0), tensor);
                write(&|row| dispatch!(context.level, _ => tensor.write(&readout, row)))
            })
        })
    }

    pub(super) fn for_each_row<E: From<Error>>(
        &self,
        context: Context,
        mut each: impl FnMut(&[usize], &[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let entries = &mut SparseRow::default();
        runs(&self.cuts).try_for_each(|run| {
            self.list(run, entries, context, &mut |SparseRow { columns, values }| {
                self.check_finite(values)?;
                each(columns, values)
            })
        })
    }

    /// At least as many as the non-zero terms in all the windows of a run.
    pub(super) fn most_entries(
        &self,
        run: &[Range<usize>],
        entries: &mut SparseRow,
        context: Context,
    ) -> Result<f64> {
        if self.prefixes.is_some() && self.counts_prefixes(run) {
            let mut count = 0;
            self.list_prefixes(run, entries, context.watch, &mut |row| {
                count += row.columns.len();
                Ok::<(), Error>(())
            })?;
            return Ok(count as f64);
        }
        let counts = Track::new(self, span(run)).count_words(self.shape.depth, self.strict);
        let words: f64 = counts[1..].iter().sum();
        let most = self.selection.as_ref().map_or(words, |selection| selection.most_entries(words));
        context.watch.spend(64 * run[0].len()).map(|()| most * run.len() as f64)
    }

    /// Hands over the non-zero terms of each window of a run, using `entries` as room.
    pub(super) fn list<E: From<Error>>(
        &self,
        run: &[Range<usize>],
        entries: &mut SparseRow,
        context: Context,
        each: &mut dyn FnMut(&SparseRow) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.counts_prefixes(run) {
            return self.list_prefixes(run, entries, context.watch, each);
        }
        let (track, depth) = (&Track::new(self, span(run)), self.shape.depth);
        let multiplier = Multiplier { track, rule: &self.rule, context };
        let bytes = Tensor::bytes(track.letters.len(), depth);
        if bytes > SMALL_TENSOR_BYTES {
            let counts = track.count_words(depth, self.strict);
            let words: f64 = counts.iter().sum();
            if words * (listing::COST_PER_TERM as f64) < bytes / 8.0 {
                Listing::check_size(words)?;
                let empty = Listing::new(track.letters.len(), depth);
                return self.list_with(&multiplier, run, empty, entries, each);
            }
        }
        self.list_with(&multiplier, run, self.tensor(track)?, entries, each)
    }

    fn list_with<E: From<Error>>(
        &self,
        multiplier: &Multiplier,
        run: &[Range<usize>],
        empty: impl Product,
        entries: &mut SparseRow,
        each: &mut dyn FnMut(&SparseRow) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut rows = self.rows_of(run);
        multiplier.for_each(run, empty, &mut |product| {
            self.list_row(multiplier, rows.next().unwrap_or(0), product, entries)?;
            each(entries)
        })
    }

    /// Sets `entries` to the non-zero terms of a row, given the product of its events.
    pub(super) fn list_row(
        &self,
        multiplier: &Multiplier,
        row: usize,
        product: &impl Product,
        entries: &mut SparseRow,
    ) -> Result<()> {
        let ((product, readout), context) =
            (self.finish(multiplier, row, product), multiplier.context);
        entries.clear();
        dispatch!(context.level, _ => product.list(&readout, entries));
        context.watch.spend(16 * entries.columns.len())?;
        if let Some(selection) = self.selection.as_ref().filter(|_| !self.keeps_every_word) {
            selection.apply(entries);
        }
        Ok(())
    }

    /// The rows of a run, which is a slice of the cuts.
    pub(super) fn rows_of(&self, run: &[Range<usize>]) -> RangeFrom<usize> {
        self.cuts.element_offset(&run[0]).expect("a run is among the cuts")..
    }

    /// A row's product once it has waited for any cut-off, and how to read it.
    fn finish<'b, P: Product>(
        &'b self,
        multiplier: &Multiplier<'b>,
        row: usize,
        product: &'b P,
    ) -> (Cow<'b, P>, EventReadout<'b>) {
        let (mut product, wait) = (Cow::Borrowed(product), self.wait(row));
        if wait > 0.0 {
            multiplier.wait(product.to_mut(), wait);
        }
        (product, self.readout(multiplier.track, self.cuts[row].clone(), wait))
    }

    pub(super) fn check_finite<T: Float>(&self, values: &[T]) -> Result<()> {
        if is_finite(values) { Ok(()) } else { Err(self.events.overflow(T::NAME)) }
    }

    fn tensor(&self, track: &Track) -> Result<Tensor> {
        let (letters, depth) = (track.letters.len(), self.shape.depth);
        memory::check(Tensor::bytes(letters, depth), || {
            format!("one sequence of {letters} types at depth {depth}")
        })?;
        Ok(Tensor::new(letters, depth))
    }

    fn readout<'b>(&'b self, track: &'b Track, cut: Range<usize>, wait: f64) -> EventReadout<'b> {
        // Time that fades is multiplied in its own unit, and its total is a sum like any other.
        let clock = self.clock.filter(|_| self.timing.decay.is_none());
        let elapsed = clock.map_or(0.0, |_| self.events.elapsed(cut) + wait);
        let unit = clock.map(|clock| clock.unit.unwrap_or(elapsed));
        let scaled_unit = unit.zip(track.time_scale).map(|(unit, scale)| unit * scale);
        EventReadout {
            shape: self.shape,
            letters: &track.letters,
            multiples: &self.rule.multiples,
            // Where no time passes, its terms are zero already.
            first_factor: scaled_unit.filter(|&unit| unit > 0.0).map_or(1.0, f64::recip),
            time: clock.map(|clock| elapsed / clock.divisor(elapsed)),
            factorials: self.factorials.as_ref(),
        }
    }
}
