//! A batch of event sequences, borrowed from the caller.

use std::ops::Range;

use crate::base::{Error, Result, Sample, Values, memory, require};
use crate::input::{TimeUnit, Times, overflow};
use crate::spec::Window;

/// Sequences of events, stored end to end. A sequence may be empty.
#[derive(Clone, Debug)]
pub struct Events<'a> {
    pub(super) codes: &'a [usize],
    /// Where each sequence starts, and where the last one ends.
    bounds: Vec<usize>,
    weights: Option<&'a [f64]>,
    pub(super) times: Option<Values<'a>>,
    pub(super) unit: TimeUnit,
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
        Ok(Self { codes, bounds, weights: None, times: None, unit: TimeUnit::Number })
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

    /// The events in each window of each sequence in turn.
    pub(super) fn cut(&self, window: Option<&Window>) -> Result<Vec<Range<usize>>> {
        let Some(window) = window else { return Ok(self.sequences().collect()) };
        let count: usize = self.lengths().map(|len| window.count(len)).sum();
        memory::check(count as f64 * 32.0, || format!("{count} windows"))?;
        // Dyadic windows cut the path, which has one more point than it has steps.
        let extra = usize::from(matches!(window, Window::Dyadic(_)));
        let mut cuts = Vec::with_capacity(count);
        for (index, sequence) in self.sequences().enumerate() {
            window.check_fit(index, sequence.len(), self.unit)?;
            let times = self.times.map(|times| times.slice(sequence.clone()));
            let mut from = 0;
            for index in 0..window.count(sequence.len()) {
                let cut = window.cut(index, sequence.len() + extra, times, self.unit, from);
                from = cut.start;
                cuts.push(sequence.start + cut.start..sequence.start + cut.end - extra);
            }
        }
        Ok(cuts)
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
