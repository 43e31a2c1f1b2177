//! Counts the matches of some [`Prefixes`], event by event.
//!
//! A prefix with a gap keeps two sums over its matches. Its *total* weighs each by its own idle.
//! Its *open* sum also weighs it by the idle since, which is what a longer match will inherit:
//!
//! ```text
//! new = weight · open(parent);   total += new;   open += new
//! ```
//!
//! Open sums are not decayed at every event, but only when they are read.

use std::ops::Range;
use std::sync::Arc;

use super::prefixes::{GappedUpdate, PlainUpdate, Prefixes};
use super::product::SparseRow;
use super::rows::AxisJob;
use super::runs::span;
use super::track::Track;
use crate::base::{Error, Result, Watch, without_subnormal};
use crate::engine::Terms;
use crate::input::halved;
use crate::math::Shape;
use crate::spec::{Gap, GapRule};

/// What setting up and reading a tensor costs beside its terms, in updates of a prefix.
const TENSOR_OVERHEAD: f64 = 500.0;

/// The prefixes that are not zero, each with its total and its open sum. It is a stored format.
pub(super) type SavedCounts = Vec<(usize, f64, f64)>;

pub(super) struct Counts<'a> {
    job: &'a AxisJob<'a>,
    prefixes: &'a Prefixes,
    /// The length of each gap, in events or in the unit of the times.
    half_lives: Vec<f64>,
    /// The events that have been counted.
    held: Range<usize>,
    /// Those of level `k` are kept times [`super::product::Rule::multiples`].
    totals: Vec<f64>,
    /// Each with the event as of which it is. Empty if no word has a gap.
    opens: Vec<(f64, usize)>,
    /// An event's weight, its square and so on.
    powers: Vec<f64>,
}

impl<'a> Counts<'a> {
    pub(super) fn new(job: &'a AxisJob, prefixes: &'a Prefixes) -> Result<Self> {
        let half_lives = prefixes.gaps.iter().map(|weights| weights.gap.length(job.events.unit));
        let (mut totals, count) = (vec![0.0; prefixes.nodes.len()], prefixes.nodes.len());
        totals[0] = 1.0;
        Ok(Self {
            job,
            prefixes,
            half_lives: half_lives.collect::<Result<_>>()?,
            held: 0..0,
            totals,
            opens: vec![(0.0, 0); if prefixes.gaps.is_empty() { 0 } else { count }],
            powers: vec![0.0; if job.strict { 1 } else { job.shape.depth }],
        })
    }

    /// Takes up the counts of the events `held`.
    pub(super) fn restore(&mut self, saved: &SavedCounts, held: Range<usize>) {
        for &(node, total, open) in saved {
            self.totals[node] = total;
            self.opens.get_mut(node).into_iter().for_each(|sum| *sum = (open, held.end - 1));
        }
        self.held = held;
    }

    pub(super) fn save(&self) -> Result<SavedCounts> {
        self.job.check_finite(&self.totals)?;
        let open = |node: usize| {
            let Some(gap) = self.prefixes.nodes[node].gap else { return 0.0 };
            let (open, since) = self.opens[node];
            if open == 0.0 { 0.0 } else { open * self.decay(gap, since, self.held.end - 1, 0) }
        };
        let all = (1..self.totals.len()).map(|node| (node, self.totals[node], open(node)));
        Ok(all.filter(|&(_, total, open)| total != 0.0 || open != 0.0).collect())
    }

    /// Counts the events of a window, going on from those held if it starts where they do. `letter`
    /// gives an event's.
    pub(super) fn count(
        &mut self,
        window: Range<usize>,
        letter: impl Fn(usize) -> usize,
        watch: &Watch,
    ) -> Result<()> {
        let AxisJob { events, timing, .. } = self.job;
        if self.held.is_empty() {
            self.held = window.start..window.start;
        } else if self.held.start != window.start || window.is_empty() {
            self.totals[1..].fill(0.0);
            self.opens.fill((0.0, 0));
            self.held = window.start..window.start;
        } else if timing.decay.is_some() {
            self.fade(timing.fade(self.held.end - 1, window.end - 1));
        }
        for event in self.held.end..window.end {
            let (letter, weight) = (letter(event), events.weight(event));
            let updates = self.prefixes.updates(letter);
            if updates > 0 && weight != 0.0 {
                self.step(event, letter, weight * timing.fade(event, window.end - 1));
                watch.spend(4 * updates)?;
            }
        }
        self.held = window;
        watch.spend(self.totals.len() + self.held.len())
    }

    /// Sets `entries` to the words that are not zero, after any wait for the row's cut-off.
    pub(super) fn list(&self, row: usize, SparseRow { columns, values }: &mut SparseRow) {
        let (job, words, mut kept) = (self.job, &self.prefixes.columns, 0);
        let waited = job.timing.decay.map_or(1.0, |decay| decay.after_waiting(job.wait(row)));
        columns.resize(words.len(), 0);
        values.resize(words.len(), 0.0);
        for (column, &word) in words.iter().enumerate() {
            let total = self.totals[word as usize];
            let value = if job.strict && waited == 1.0 { total } else { self.term(word, waited) };
            // Every term is written and only some are kept, since a branch would often miss.
            (columns[kept], values[kept]) = (column, value);
            kept += usize::from(value != 0.0);
        }
        columns.truncate(kept);
        values.truncate(kept);
    }

    fn term(&self, word: u32, waited: f64) -> f64 {
        let node = self.prefixes.nodes[word as usize];
        match self.job.factorials.as_ref().zip(node.power_of) {
            Some((factorials, letter)) => {
                factorials.term(self.totals[letter as usize] * waited, node.level)
            }
            None => {
                let faded = self.totals[word as usize] * waited.powi(node.level as i32);
                without_subnormal(faded) / self.job.rule.multiples[node.level]
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, event: usize, letter: usize, weight: f64) {
        let (endings, mut power) = (&self.prefixes.endings[letter], 1.0);
        for place in &mut self.powers {
            power *= weight;
            *place = power;
        }
        for &PlainUpdate { to, from, power, coefficient } in &endings.plain {
            let factor = coefficient * self.powers[power as usize];
            self.totals[to as usize] += factor * self.totals[from as usize];
        }
        for &GappedUpdate { to, from, gap } in &endings.gapped {
            let (parent, since) = self.opens[from as usize];
            let new = match from {
                0 => weight,
                _ if parent == 0.0 => continue,
                // The event that extends a match is not idle in it.
                _ => weight * parent * self.decay(gap, since, event, 1),
            };
            let (open, since) = self.opens[to as usize];
            let kept = if open == 0.0 { 0.0 } else { open * self.decay(gap, since, event, 0) };
            self.opens[to as usize] = (kept + new, event);
            self.totals[to as usize] += new;
        }
    }

    /// What is left of an open sum from one event to a later one, of which the last `busy` are not idle.
    #[inline(always)]
    fn decay(&self, gap: u32, from: usize, to: usize, busy: usize) -> f64 {
        let (weights, idle) = (&self.prefixes.gaps[gap as usize], to - from - busy);
        weights.table.get(idle).copied().unwrap_or_else(|| {
            let idle = match weights.gap {
                Gap::Events(_) => idle as f64,
                Gap::Time(_) => self.job.timing.elapsed(from, to),
            };
            halved(idle / self.half_lives[gap as usize])
        })
    }

    fn fade(&mut self, factor: f64) {
        let powers = Vec::from_iter((0..=self.job.shape.depth).map(|k| factor.powi(k as i32)));
        let opens = self.opens.iter_mut().map(|(open, _)| open).zip(&self.prefixes.nodes);
        for (sum, node) in self.totals.iter_mut().zip(&self.prefixes.nodes).chain(opens) {
            *sum = without_subnormal(*sum * powers[node.level]);
        }
    }
}

impl AxisJob<'_> {
    /// Whether a run is counted by prefixes: there is no other way, or a tensor looks dearer.
    pub(super) fn counts_prefixes(&self, run: &[Range<usize>]) -> bool {
        let Some(prefixes) = self.prefixes.as_ref().filter(|_| self.selection.is_some()) else {
            return self.prefixes.is_some() || !self.gaps.is_none();
        };
        let (events, rows) = (&self.events.codes[span(run)], run.len() as f64);
        let (updates, steps) = events.iter().fold((0, 0), |(updates, steps), &code| {
            (updates + prefixes.updates(code), steps + usize::from(prefixes.updates(code) > 0))
        });
        // A window that starts later than the last is counted afresh.
        let afresh = run.chunk_by(|a, b| a.start == b.start).map(|same| same[same.len() - 1].len());
        let passes = afresh.sum::<usize>() as f64 / events.len().max(1) as f64;
        let (letters, depth) = (prefixes.letters.min(steps) as f64, self.shape.depth as i32);
        let by_prefixes =
            passes * (updates + events.len()) as f64 + rows * prefixes.nodes.len() as f64;
        by_prefixes
            < rows * (TENSOR_OVERHEAD + letters.powi(depth))
                + steps as f64 * letters.powi(depth - 1) / 4.0
    }

    /// As [`Self::list`], by prefixes.
    pub(super) fn list_prefixes<E: From<Error>>(
        &self,
        run: &[Range<usize>],
        entries: &mut SparseRow,
        watch: &Watch,
        each: &mut dyn FnMut(&SparseRow) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut rows = self.rows_of(run).zip(run.iter().cloned());
        if let Some(prefixes) = &self.prefixes {
            let mut counts = Counts::new(self, prefixes)?;
            return rows.try_for_each(|(row, window)| {
                counts.count(window, |event| self.events.codes[event], watch)?;
                counts.list(row, entries);
                each(entries)
            });
        }
        // All the words over the run's own letters, which are then found among those over all.
        let track = Track::new(self, span(run));
        let letters = track.letters.len().max(1);
        let prefixes = self.all_prefixes(letters)?;
        let (mut counts, mut columns) = (Counts::new(self, &prefixes)?, Vec::new());
        for word in 0..if track.letters.is_empty() { 0 } else { prefixes.columns.len() } {
            let parent = (word / letters).checked_sub(1).map_or(0, |parent| columns[parent] + 1);
            columns.push(parent * self.shape.channels + track.letters[word % letters]);
        }
        rows.try_for_each(|(row, window)| {
            counts.count(window, |event| track.place(event), watch)?;
            counts.list(row, entries);
            entries.columns.iter_mut().for_each(|column| *column = columns[*column]);
            each(entries)
        })
    }

    /// Those of every word over so many letters, with the one gap that they all have.
    pub(super) fn all_prefixes(&self, letters: usize) -> Result<Arc<Prefixes>> {
        debug_assert!(matches!(self.gaps, GapRule::Fixed(_)));
        let shape = Shape { channels: letters, ..self.shape };
        Prefixes::get(&Terms::signature(shape, self.strict), &self.gaps)
    }
}
