//! The rows of event sequences that arrive a few events at a time.
//!
//! A window that only grows keeps the product of its events, or the counts of its prefixes. One that rolls keeps the events, and
//! its new rows are those of a batch of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::EventTransform;
use super::counting::{Counts, SavedCounts};
use super::input::Events;
use super::listing::Listing;
use super::prefixes::Prefixes;
use super::product::SparseRow;
use super::rows::AxisJob;
use super::runs::Multiplier;
use super::track::Track;
use crate::base::{Buffer, Error, Execution, Result, Values, require};
use crate::engine::Context;
use crate::input::{TimeUnit, Times};
use crate::math::Shape;
use crate::spec::Window;

/// What is remembered of one sequence. These fields are a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EventState {
    /// The first event, and then the latest ones, as far back as any window rolls.
    codes: Vec<usize>,
    weights: Vec<f64>,
    /// Their positions in the sequence, if it has no times.
    times: Buffer,
    unit: TimeUnit,
    /// One of these two has each window that does not roll, by its place in the list.
    products: BTreeMap<usize, RunningProduct>,
    #[serde(default)]
    counts: BTreeMap<usize, SavedCounts>,
}

#[derive(Clone, Serialize, Deserialize)]
struct RunningProduct {
    terms: Listing,
    /// See [`Track::time_scale`]. It is settled once some time has passed.
    time_scale: Option<f64>,
}

impl EventState {
    /// Whether it has had no events.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    fn push(&mut self, events: &Events, new: Range<usize>) {
        match events.times {
            Some(times) => self.times.extend(times.slice(new.clone())),
            None => {
                let next = self
                    .codes
                    .len()
                    .checked_sub(1)
                    .map_or(0.0, |last| self.times.values().get(last) + 1.0);
                let positions = Vec::from_iter((next as i64..).take(new.len()));
                self.times.extend(Values::I64(&positions));
            }
        }
        self.codes.extend_from_slice(&events.codes[new.clone()]);
        self.weights.extend(new.map(|event| events.weight(event)));
        self.unit = events.unit;
    }

    /// Lets go of the events after the first that no window needs.
    fn forget(&mut self, windows: &[EventTransform]) {
        let (last, times) = (self.codes.len() - 1, Some(self.times.values()));
        let rolling = windows.iter().filter_map(rolling_window);
        let starts = rolling.map(|window| window.start_of(last, times, self.unit, 0));
        let passed = 1..starts.fold(last, usize::min).max(1);
        self.codes.drain(passed.clone());
        self.weights.drain(passed.clone());
        self.times.remove(passed);
    }
}

fn rolling_window<'a>(one: &'a EventTransform) -> Option<&'a Window> {
    one.transform
        .window
        .as_ref()
        .filter(|window| !matches!(window, Window::Expanding | Window::Fading(_)))
}

/// Some rows of features.
#[derive(Default)]
pub struct EventRows {
    /// Each row's non-zero columns, in increasing order, and their values.
    pub rows: Vec<(Vec<usize>, Vec<f64>)>,
    /// See [`EventTransform::unfilled`].
    pub unfilled: Vec<(Range<usize>, Vec<usize>)>,
}

/// Gives the rows of a sparse transform whose windows end at every event.
pub struct EventStreams {
    windows: Vec<EventTransform<'static>>,
    /// Every letter, since a later event may have any.
    letters: Vec<usize>,
}

impl EventStreams {
    /// Fails if the transform's options do not fit together.
    pub fn new(transform: &EventTransform<'static>) -> Result<Self> {
        let windows = transform.each_window(false)?;
        let letters = Vec::from_iter(0..windows[0].terms()?.shape.channels);
        Ok(Self { windows, letters })
    }

    /// Adds each sequence to its state. It gives a row for each event, or with no window, for each
    /// sequence. After an error, the states are of no use.
    pub fn update(
        &self,
        states: &mut [&mut EventState],
        events: &Events,
        execution: &Execution,
    ) -> Result<EventRows> {
        states.iter_mut().zip(events.sequences()).for_each(|(state, new)| state.push(events, new));
        let rows = self.rows(states, &Vec::from_iter(events.lengths()), None, execution)?;
        states.iter_mut().for_each(|state| state.forget(&self.windows));
        Ok(rows)
    }

    /// A row for each of a state's cut-offs, which are not before its last event, or without any, its
    /// latest row.
    pub fn read<'a>(
        &self,
        states: impl Iterator<Item = &'a EventState>,
        cutoffs: Option<&Times>,
        execution: &Execution,
    ) -> Result<EventRows> {
        let mut copies = Vec::from_iter(states.cloned());
        let none_new = vec![0; copies.len()];
        self.rows(&mut Vec::from_iter(&mut copies), &none_new, cutoffs, execution)
    }

    /// Fails unless a restored state has had events, and fits this transform.
    pub fn check(&self, state: &EventState) -> Result<()> {
        let EventState { codes, weights, times, unit, products, counts } = state;
        let events = Events::new(codes, [codes.len()])?.weights(weights)?;
        let events = events.erased_times(times.values(), *unit)?;
        let job = AxisJob::with_cuts(&self.windows[0], &events, Vec::new())?;
        let fits = |product: &RunningProduct| {
            product.terms.fits(job.shape) && product.time_scale.is_none_or(f64::is_normal)
        };
        let growing =
            (0..self.windows.len()).filter(|&at| rolling_window(&self.windows[at]).is_none());
        let is_whole = match prefixes_of(&job)? {
            Some(prefixes) => {
                let is_known =
                    |&(node, ..): &(usize, f64, f64)| (1..prefixes.nodes.len()).contains(&node);
                growing.eq(counts.keys().copied()) && counts.values().flatten().all(is_known)
            }
            None => growing.eq(products.keys().copied()) && products.values().all(fits),
        };
        require!(is_whole && !state.is_empty(), "its parts do not fit together");
        Ok(())
    }

    /// The rows of states whose products lack their last few events, which are `new`.
    fn rows(
        &self,
        states: &mut [&mut EventState],
        new: &[usize],
        cutoffs: Option<&Times>,
        execution: &Execution,
    ) -> Result<EventRows> {
        let mut all = EventState::default();
        for state in states.iter() {
            all.codes.extend_from_slice(&state.codes);
            all.weights.extend_from_slice(&state.weights);
            all.times.extend(state.times.values());
            all.unit = state.unit;
        }
        let mut events = Events::new(&all.codes, states.iter().map(|state| state.codes.len()))?
            .weights(&all.weights)?
            .erased_times(all.times.values(), all.unit)?;
        events.cutoffs = cutoffs.cloned();
        let (mut result, mut first_column) = (EventRows::default(), 0);
        for (index, one) in self.windows.iter().enumerate() {
            let (mut job, mut counts) = (AxisJob::new(one, &events)?, events.row_counts(one)?);
            if cutoffs.is_none() {
                job.cuts = keep_last(&job.cuts, &mut counts, new);
            }
            result.rows.resize_with(job.cuts.len(), Default::default);
            let mut rows = result.rows.iter_mut();
            let mut append = |columns: &[usize], values: &[f64]| {
                let row = rows.next().expect("the windows of a list have the same rows");
                row.0.extend(columns.iter().map(|column| first_column + column));
                row.1.extend_from_slice(values);
                Ok::<(), Error>(())
            };
            Context::enter(execution, |context| match rolling_window(one) {
                Some(_) => job.for_each_row(context, &mut append),
                None => self.grow(&job, index, states, (new, &counts), context, &mut append),
            })?;
            if let Some(window @ Window::Full(_)) = &one.transform.window {
                let rows = events.unfilled_rows(window, &job.cuts, &counts);
                result.unfilled.push((first_column..first_column + job.columns, rows));
            }
            first_column += job.columns;
        }
        Ok(result)
    }

    /// Multiplies the new events into the products of one window, and hands over its rows, of which
    /// each state has so many.
    fn grow(
        &self,
        job: &AxisJob,
        window: usize,
        states: &mut [&mut EventState],
        (new, counts): (&[usize], &[usize]),
        context: Context,
        mut each: impl FnMut(&[usize], &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, entries) = (0..job.cuts.len(), &mut SparseRow::default());
        let prefixes = prefixes_of(job)?;
        for (index, (state, sequence)) in states.iter_mut().zip(job.events.sequences()).enumerate()
        {
            let mut held = sequence.start..sequence.end - new[index];
            if let Some(prefixes) = &prefixes {
                let (mut running, saved) =
                    (Counts::new(job, prefixes)?, state.counts.entry(window).or_default());
                running.restore(saved, held);
                for row in rows.by_ref().take(counts[index]) {
                    running.count(
                        job.cuts[row].clone(),
                        |event| job.events.codes[event],
                        context.watch,
                    )?;
                    running.list(row, entries);
                    job.check_finite(&entries.values)?;
                    each(&entries.columns, &entries.values)?;
                }
                *saved = running.save()?;
                continue;
            }
            let RunningProduct { terms, time_scale } =
                state.products.entry(window).or_insert_with(|| RunningProduct::new(job.shape));
            let mut track = Track::over(job, sequence.clone(), &self.letters);
            if job.events.elapsed(sequence.clone()) > 0.0 {
                *time_scale = time_scale.or(track.time_scale);
                track.time_scale = track.time_scale.and(*time_scale);
            }
            let multiplier = Multiplier { track: &track, rule: &job.rule, context };
            for row in rows.by_ref().take(counts[index]) {
                multiplier.grow(terms, &held, &job.cuts[row])?;
                held = job.cuts[row].clone();
                job.list_row(&multiplier, row, terms, entries)?;
                job.check_finite(&entries.values)?;
                each(&entries.columns, &entries.values)?;
            }
            // A term that no word reads may have overflowed, and could then not be saved.
            terms
                .levels
                .iter()
                .flat_map(|level| level.values())
                .try_for_each(|&term| job.check_finite(&[term]))?;
        }
        Ok(())
    }
}

/// What a growing window counts, unless it keeps a product.
fn prefixes_of(job: &AxisJob) -> Result<Option<Arc<Prefixes>>> {
    let weighs_all = job.prefixes.is_none() && !job.gaps.is_none();
    if weighs_all {
        job.all_prefixes(job.shape.channels).map(Some)
    } else {
        Ok(job.prefixes.clone())
    }
}

impl RunningProduct {
    fn new(shape: Shape) -> Self {
        Self { terms: Listing::new(shape.channels, shape.depth), time_scale: None }
    }
}

/// Of each sequence's cuts, those that end at its `new` events, or else its last. `counts` has how many
/// each has, before and after.
fn keep_last(mut cuts: &[Range<usize>], counts: &mut [usize], new: &[usize]) -> Vec<Range<usize>> {
    let mut kept = Vec::new();
    for (count, &new) in counts.iter_mut().zip(new) {
        let own = cuts.split_off(..*count).expect("the counts add up to the cuts");
        *count = new.clamp(1, own.len());
        kept.extend_from_slice(&own[own.len() - *count..]);
    }
    kept
}
