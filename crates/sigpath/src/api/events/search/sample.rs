//! The rows that are searched, each copied out as a sequence of its own.

use std::ops::Range;

use super::outcomes::CodedOutcomes;
use super::{EventTransform, Events, PatternSearch, Rows, ranges};
use crate::base::{Result, memory};
use crate::input::{TimeUnit, halved};
use crate::spec::{Gap, GapRule};

/// About the most events. A word in one row of a thousand is then still in dozens of the sample's,
/// for rows of a hundred events.
const SAMPLE_EVENTS: usize = 1 << 22;
/// The least rows, however long they are.
const LEAST_ROWS: usize = 1024;
/// What a row costs beside its events, in events.
const ROW_COST: usize = 8;
/// With more classes than this, each is a random corner of a cube of so many dimensions.
const MAX_RESPONSES: usize = 64;

/// An event, as the screen reads it.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub code: u32,
    pub weight: f32,
    /// Under a gap in time, what is left of a match from the event before to this one.
    pub kept: f32,
}

#[derive(Default)]
pub(super) struct Sample {
    pub steps: Vec<Step>,
    pub rows: Vec<Range<usize>>,
    /// For each type, the rows that hold it, and the number of their events.
    pub holders: Vec<(Vec<u32>, usize)>,
    /// The outcomes as numbers, row by row.
    pub responses: Vec<f32>,
    pub width: usize,
    /// The rows that a word must be in.
    pub min_count: usize,
    /// Its sequences over its rows. The cut-offs of one sequence are not independent evidence.
    pub independence: f64,
    codes: Vec<usize>,
    /// These are faded already, and brought to a mean size of 1.
    weights: Vec<f64>,
    /// From each row's first event, if the gap is in time.
    times: Vec<f64>,
    unit: TimeUnit,
}

impl Sample {
    pub(super) fn draw(
        search: &PatternSearch,
        all: &Rows,
        outcomes: &CodedOutcomes,
    ) -> Result<Self> {
        let random = &mut fastrand::Rng::with_seed(search.seed);
        let chosen = choose(&all.cuts, outcomes, random);
        let lengths = Vec::from_iter(chosen.iter().map(|&row| all.cuts[row].len()));
        let total: usize = lengths.iter().sum();
        memory::check(40.0 * total as f64, || format!("searching {total} events"))?;

        let sequences = Vec::from_iter(ranges(&all.counts));
        let sequence_of = |row: &usize| sequences.partition_point(|rows| rows.end <= *row);
        let distinct = chosen.chunk_by(|a, b| sequence_of(a) == sequence_of(b)).count();
        let share = chosen.len() as f64 / all.cuts.len() as f64;
        let (responses, width) = responses(&chosen, outcomes, random);
        let mut sample = Self {
            rows: ranges(&lengths).collect(),
            responses,
            width,
            min_count: ((search.min_count as f64 * share) as usize).max(1),
            independence: distinct as f64 / chosen.len() as f64,
            unit: all.events.unit,
            ..Self::default()
        };
        sample.copy(search, all, &chosen)?;
        sample.list_holders(search.types);
        Ok(sample)
    }

    /// The same rows, for counting words exactly.
    pub(super) fn events(&self) -> Result<Events<'_>> {
        let events =
            Events::new(&self.codes, self.rows.iter().map(Range::len))?.weights(&self.weights)?;
        if self.times.is_empty() { Ok(events) } else { events.times(&self.times, self.unit) }
    }

    fn copy(&mut self, search: &PatternSearch, all: &Rows, chosen: &[usize]) -> Result<()> {
        let job = all.job(EventTransform::new(1, search.types))?;
        let (events, timing) = (all.events, job.timing);
        let half_life = match search.transform.gap {
            GapRule::Fixed(gap @ Gap::Time(_)) => Some(gap.length(events.unit)?),
            _ => None,
        };
        let sizes =
            chosen.iter().flat_map(|&row| all.cuts[row].clone()).map(|at| events.weight(at).abs());
        let (count, sum) = sizes
            .filter(|&size| size > 0.0)
            .fold((0.0, 0.0), |(count, sum), size| (count + 1.0, sum + size));
        let scale = Some(count / sum).filter(|scale: &f64| scale.is_normal()).unwrap_or(1.0);
        for &row in chosen {
            let cut = all.cuts[row].clone();
            let waited = timing.decay.map_or(1.0, |decay| decay.after_waiting(job.wait(row)));
            for event in cut.clone() {
                let weight =
                    scale * events.weight(event) * timing.fade(event, cut.end - 1) * waited;
                let since = timing.elapsed(event.saturating_sub(1).max(cut.start), event);
                self.steps.push(Step {
                    code: events.codes[event] as u32,
                    weight: visible(weight),
                    kept: half_life.map_or(1.0, |half_life| visible(halved(since / half_life))),
                });
                self.codes.push(events.codes[event]);
                self.weights.push(weight);
                self.times.extend(half_life.map(|_| timing.elapsed(cut.start, event)));
            }
        }
        Ok(())
    }

    fn list_holders(&mut self, types: usize) {
        self.holders = vec![Default::default(); types];
        for (row, events) in (0..).zip(&self.rows) {
            for step in self.steps[events.clone()].iter().filter(|step| step.weight != 0.0) {
                let (rows, total) = &mut self.holders[step.code as usize];
                if rows.last() != Some(&row) {
                    rows.push(row);
                    *total += events.len();
                }
            }
        }
    }
}

/// In float32, less what is too small to tell anything, and would soon be subnormal and slow.
fn visible(value: f64) -> f32 {
    if value.abs() < 1e-8 { 0.0 } else { value as f32 }
}

/// Some rows, in order. The classes take turns, so that a rare one is kept whole.
fn choose(
    cuts: &[Range<usize>],
    outcomes: &CodedOutcomes,
    random: &mut fastrand::Rng,
) -> Vec<usize> {
    let (mut rows, mut drawn) = (Vec::from_iter(0..cuts.len()), vec![0; outcomes.columns]);
    random.shuffle(&mut rows);
    rows.sort_by_cached_key(|&row| {
        let count = &mut drawn[outcomes.rows[row].0];
        *count += 1;
        *count
    });
    // Each further response makes every event dearer.
    let budget = SAMPLE_EVENTS * 8 / (6 + outcomes.columns.clamp(2, MAX_RESPONSES));
    let mut events = 0;
    let fits = |&&row: &&usize| {
        events += cuts[row].len() + ROW_COST;
        events <= budget
    };
    rows.truncate(rows.iter().take_while(fits).count().max(LEAST_ROWS));
    rows.sort_unstable();
    rows
}

/// The outcomes of some rows as numbers, and how many each has.
fn responses(
    rows: &[usize],
    outcomes: &CodedOutcomes,
    random: &mut fastrand::Rng,
) -> (Vec<f32>, usize) {
    let width = if outcomes.columns == 2 { 1 } else { outcomes.columns.min(MAX_RESPONSES) };
    let corners =
        Vec::from_iter((0..outcomes.columns).map(|column| {
            if outcomes.columns > MAX_RESPONSES { random.u64(..) } else { 1 << column }
        }));
    let of_row = |&row: &usize| {
        let (column, amount) = outcomes.rows[row];
        let corner = corners[column];
        (0..width).map(move |bit| (corner >> bit & 1) as f32 * amount as f32)
    };
    (rows.iter().flat_map(of_row).collect(), width)
}
