//! A batch of event sequences, borrowed from the caller.

use std::iter::repeat_n;
use std::ops::Range;

use super::EventTransform;
use crate::base::{Error, Result, Sample, Values, memory, require, with_values};
use crate::input::{TimeUnit, Times, overflow};
use crate::spec::{Cuts, Length, Window, time_until};

/// Sequences of events, stored end to end. A sequence may be empty.
#[derive(Clone, Debug)]
pub struct Events<'a> {
    pub(super) codes: &'a [usize],
    /// Where each sequence starts, and where the last one ends.
    bounds: Vec<usize>,
    weights: Option<&'a [f64]>,
    pub(super) times: Option<Values<'a>>,
    pub(super) unit: TimeUnit,
    pub(super) cutoffs: Option<Times<'a>>,
}

impl<'a> Events<'a> {
    /// Each event's type as a number from 0, and the number of events in each sequence.
    pub fn new(codes: &'a [usize], lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let (mut bounds, mut total) = (vec![0], 0_usize);
        for len in lengths {
            total = total.saturating_add(len);
            bounds.push(total);
        }
        require!(total == codes.len(), "the lengths add up to {total}, not {}", codes.len());
        Ok(Self {
            codes,
            bounds,
            weights: None,
            times: None,
            unit: TimeUnit::Number,
            cutoffs: None,
        })
    }

    /// Gives each event a size, in place of 1.
    pub fn weights(self, weights: &'a [f64]) -> Result<Self> {
        self.check_count(weights.len(), "weights")?;
        if let Some(event) = weights.iter().position(|weight| !weight.is_finite()) {
            let place = self.place(event);
            return Err(Error::Invalid(format!("the weight of {place} is missing or infinite")));
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Gives each event a time, in place of its position. Within a sequence, they never go back.
    pub fn times<E: Sample>(self, times: &'a [E], unit: TimeUnit) -> Result<Self> {
        self.check_count(times.len(), "times")?;
        Times::new(self.sequences().map(|sequence| &times[sequence]), unit)?;
        Ok(Self { times: Some(E::erase(times)), unit, ..self })
    }

    pub(super) fn erased_times(self, times: Values<'a>, unit: TimeUnit) -> Result<Self> {
        with_values!(times, times => self.times(times, unit))
    }

    /// Asks for a row at each of each sequence's `cutoffs`, from its events at or before that time.
    /// Its window ends there, and fading and time run on to it. The events must have times already,
    /// and the transform must be [sparse](EventTransform::is_sparse).
    pub fn cutoffs(self, cutoffs: Times<'a>) -> Result<Self> {
        cutoffs.check_as_cutoffs(self.lengths().len(), self.times.map(|_| self.unit))?;
        Ok(Self { cutoffs: Some(cutoffs), ..self })
    }

    /// The number of events in each sequence.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.sequences().map(|sequence| sequence.len())
    }

    pub(super) fn sequences(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    #[inline(always)]
    pub(super) fn weight(&self, event: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[event])
    }

    /// The time from the first of some events of one sequence to the last.
    #[inline(always)]
    pub(super) fn elapsed(&self, events: Range<usize>) -> f64 {
        match self.times {
            _ if events.is_empty() => 0.0,
            Some(times) => times.change(events.start, events.end - 1),
            None => (events.len() - 1) as f64,
        }
    }

    /// The error for a result that is not finite.
    pub(super) fn overflow(&self, float: &'static str) -> Error {
        overflow(float, self.weights.unwrap_or(&[1.0]).iter())
    }

    pub(super) fn check_codes(&self, types: usize) -> Result<()> {
        let Some(event) = self.codes.iter().position(|&code| code >= types) else { return Ok(()) };
        Err(Error::Invalid(format!(
            "{} has the code {}, but the codes of {types} types run from 0 to {}",
            self.place(event),
            // A caller's negative code has wrapped around.
            self.codes[event].cast_signed(),
            types.saturating_sub(1)
        )))
    }

    /// The events in each window of each sequence in turn, for a transform of one window.
    pub(super) fn cut(&self, transform: &EventTransform) -> Result<Vec<Range<usize>>> {
        let count: usize = self.row_counts(transform)?.iter().sum();
        memory::check(count as f64 * 32.0, || format!("{count} windows"))?;
        let mut cuts = Vec::with_capacity(count);
        (0..self.lengths().len()).for_each(|index| cuts.extend(self.windows_of(index, transform)));
        Ok(cuts)
    }

    /// For each of the `cuts` at cut-offs, the time since its last event.
    pub(super) fn waits(&self, cuts: &[Range<usize>]) -> Vec<f64> {
        let Some(cutoffs) = &self.cutoffs else { return Vec::new() };
        let each = (0..self.lengths().len()).map(|index| cutoffs.of(index));
        let moments = each.flat_map(|times| (0..times.len()).map(move |at| (Some(times), at)));
        let wait = |(cut, cutoff): (&Range<usize>, _)| {
            cut.clone().last().map_or(0.0, |last| time_until((self.times, last), cutoff))
        };
        cuts.iter().zip(moments).map(wait).collect()
    }

    /// The rows of each sequence, after checking that the window fits it.
    pub(super) fn row_counts(&self, transform: &EventTransform) -> Result<Vec<usize>> {
        let (window, sequences) = (&transform.transform.window, 0..self.lengths().len());
        if let Some(cutoffs) = &self.cutoffs {
            require!(
                transform.is_sparse(),
                "cut-offs allow no embedding, and no augmentation but time"
            );
            if let Some(window) = window {
                window.check()?;
                window.check_ends_anywhere("cut-offs").and(window.check_fit(0, 1, self.unit))?;
            }
            return Ok(sequences.map(|index| cutoffs.of(index).len()).collect());
        }
        let Some(window) = window else { return Ok(vec![1; sequences.len()]) };
        let (ends, fixed) = (window.check().map(|()| transform.ends())?, window.fixed_count());
        let count = |(index, sequence): (usize, Range<usize>)| {
            window.check_fit(index, sequence.len(), self.unit)?;
            let known = ends.map(|ends| ends.count(sequence.len())).or(fixed);
            Ok(known.unwrap_or_else(|| self.windows_of(index, transform).count()))
        };
        self.sequences().enumerate().map(count).collect()
    }

    fn windows_of<'b>(
        &'b self,
        index: usize,
        transform: &'b EventTransform,
    ) -> impl Iterator<Item = Range<usize>> {
        let sequence = self.bounds[index]..self.bounds[index + 1];
        let (window, len) = (transform.transform.window.as_ref(), sequence.len());
        // Where windows of a path share a point, those of events must share nothing. Either the
        // path is cut, which has a point before the first event, or the shared event is left out.
        let (extra, is_timed) = match window {
            Some(Window::Dyadic(_)) => (1, false),
            Some(Window::Chunks(Length::Points(_))) => (len.min(1), false),
            other => (0, matches!(other, Some(Window::Chunks(_)))),
        };
        let times = self.times.map(|times| times.slice(sequence.clone()));
        let cuts = Cuts::new(window, transform.ends(), len + extra, times, self.unit)
            .ending_at(self.cutoffs.as_ref().map(|cutoffs| cutoffs.of(index)));
        cuts.enumerate().map(move |(row, cut)| {
            sequence.start + cut.start + usize::from(is_timed && row > 0)
                ..sequence.start + cut.end - extra
        })
    }

    /// The places of the windows that are not yet full among some `cuts`, of which each sequence has
    /// so many. A cut-off before any event has counted none, whatever its window.
    pub(super) fn unfilled_rows(
        &self,
        window: &Window,
        cuts: &[Range<usize>],
        counts: &[usize],
    ) -> Vec<usize> {
        let firsts =
            self.bounds.iter().zip(counts).flat_map(|(&first, &count)| repeat_n(first, count));
        let is_unfilled = |(cut, first): (&Range<usize>, usize)| {
            cut.end > first && window.is_unfilled(&(cut.start - first..cut.end - first))
        };
        let verdicts = cuts.iter().zip(firsts).map(is_unfilled).enumerate();
        verdicts.filter_map(|(row, is_unfilled)| is_unfilled.then_some(row)).collect()
    }

    fn check_count(&self, count: usize, what: &str) -> Result<()> {
        let events = self.codes.len();
        require!(count == events, "there are {count} {what} for {events} events");
        Ok(())
    }

    fn place(&self, event: usize) -> String {
        let sequence = self.bounds.partition_point(|&start| start <= event) - 1;
        format!("sequence {sequence}, event {}", event - self.bounds[sequence])
    }
}
