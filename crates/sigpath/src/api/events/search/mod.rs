//! Searches event sequences for the few words that matter among very many.
//!
//! Without outcomes, they are the most [frequent]. With them, the search goes in rounds on a
//! [sample]. Each round [screens](screen) words against what the words so far leave unexplained,
//! and then [takes](selection) those that stand out from chance. The winners are [scored](evidence) on
//! every row.

mod evidence;
mod frequent;
mod matching;
mod outcomes;
mod residuals;
mod sample;
mod screen;
mod selection;

use std::ops::Range;

pub use outcomes::Outcomes;

use self::sample::Sample;
use self::selection::Selection;
use super::EventTransform;
use super::input::Events;
use super::product::SparseRow;
use super::rows::AxisJob;
use super::runs::runs;
use crate::base::{Execution, Result, Workers, require};
use crate::engine::Context;
use crate::math::Word;
use crate::spec::{Gap, GapRule, Transform, Window, Words};

/// The parts that a pass is cut into. It is fixed, so that the number of threads changes no sum.
const PARTS: usize = 64;

/// A word that a search found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pattern {
    /// Its event types, in order.
    pub word: Word,
    /// Its gap.
    pub gap: Option<Gap>,
    /// The number of sequences that it occurs in.
    pub support: usize,
    /// The correlation of `ln(1 + feature)` with the outcomes: with the ranks of numbers, or with
    /// being in the second of two classes. For more, it is the correlation ratio, with the sign of
    /// its `class`. Without outcomes it is zero.
    pub score: f64,
    /// Of more than two classes, the one in which the feature is furthest from its mean.
    pub class: Option<usize>,
}

/// Finds the words of a transform that are frequent, or that tell most about some outcomes.
///
/// ```
/// use sigpath::{Events, Execution, Outcomes, PatternSearch, Transform};
///
/// let (codes, classes) = ([3, 7, 7, 3].repeat(50), [1, 0].repeat(50));
/// let (events, execution) = (Events::new(&codes, [2; 100])?, Execution::default());
/// let search = PatternSearch::new(Transform::signature(2).strict(true), 10).max_words(5);
/// let found = search.telling(&events, Outcomes::Classes(&classes), &execution)?;
/// assert_eq!(found[0].word, [3, 7]);
/// assert!((found[0].score - 1.0).abs() < 1e-12);
///
/// let features = search.transform(&found).apply(&events)?;
/// assert_eq!((features[(0, 0)], features[(1, 0)]), (1.0, 0.0));
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PatternSearch {
    transform: Transform,
    types: usize,
    max_words: usize,
    min_count: usize,
    seed: u64,
}

impl PatternSearch {
    /// For events with codes below `types`. The transform has no augmentation.
    pub fn new(transform: Transform, types: usize) -> Self {
        Self { transform, types, max_words: usize::MAX, min_count: 1, seed: 0 }
    }

    /// Finds no more than this many.
    pub fn max_words(self, max_words: usize) -> Self {
        Self { max_words, ..self }
    }

    /// Finds only words that occur in this many sequences.
    pub fn min_count(self, min_count: usize) -> Self {
        Self { min_count, ..self }
    }

    /// Sets which rows are drawn, if there are too many events to search.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The words that occur in the most sequences, by the last of any cut-offs. Of those in equally
    /// many, the shorter come first. Weights other than zero, windows and gaps make no difference.
    pub fn frequent(&self, events: &Events, execution: &Execution) -> Result<Vec<Pattern>> {
        self.check(events)?;
        let whole = EventTransform::new(1, self.types);
        let (cuts, counts) = (events.cut(&whole)?, events.row_counts(&whole)?);
        let lasts = ranges(&counts).filter_map(|rows| cuts[rows].last().cloned());
        let found =
            frequent::search(self, events, &Vec::from_iter(lasts), &Workers::new(execution))?;
        let gap = self.transform.gap.of(0);
        let pattern = |(word, support)| Pattern { word, gap, support, ..Pattern::default() };
        Ok(found.into_iter().map(pattern).collect())
    }

    /// The words that tell most about the outcomes, strongest first. There is one outcome for each
    /// cut-off, or without any, for each sequence. If no word tells more than chance would have it,
    /// there is only the best single type. Of a list of windows, the first is searched.
    pub fn telling(
        &self,
        events: &Events,
        outcomes: Outcomes,
        execution: &Execution,
    ) -> Result<Vec<Pattern>> {
        self.check(events)?;
        let (rows, workers) = (Rows::new(self, events)?, &Workers::new(execution));
        let outcomes = outcomes.coded(rows.cuts.len())?;
        let sample = Sample::draw(self, &rows, &outcomes)?;
        let mut found = Selection::new(self, &sample, workers).run()?;
        drop(sample);
        evidence::weigh(self, &mut found, &rows, &outcomes, workers)?;
        found.retain(|pattern| pattern.support >= self.min_count);
        found.sort_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
        Ok(found)
    }

    /// The transform that gives a column for each of one or more patterns.
    pub fn transform(&self, patterns: &[Pattern]) -> EventTransform<'static> {
        EventTransform::of(self.transform.clone().patterns(patterns), self.types)
    }

    fn check(&self, events: &Events) -> Result<()> {
        let Transform { augment, words, gap, .. } = &self.transform;
        require!(augment.is_empty(), "patterns are of events alone, and take no augmentation");
        require!(
            matches!(words, Words::All | Words::Independent) && !matches!(gap, GapRule::Each(_)),
            "the words are chosen already, so there are none to search for"
        );
        require!(self.max_words > 0 && self.min_count > 0, "max_words and min_count start from 1");
        require!(
            u32::try_from(events.codes.len().max(self.types)).is_ok(),
            "a search takes fewer than 2^32 events"
        );
        let one_type = Transform { gap: GapRule::None, ..self.transform.clone() };
        EventTransform::of(one_type, 1).feature_count()?;
        self.transform.check_gap()?;
        events.check_codes(self.types)
    }
}

impl Transform {
    /// Computes only these patterns, and if it left the gaps to the search, with theirs.
    pub fn patterns(self, patterns: &[Pattern]) -> Self {
        let gap = match self.gap.clone() {
            GapRule::Auto => GapRule::Each(patterns.iter().map(|pattern| pattern.gap).collect()),
            fixed => fixed,
        };
        self.words(Vec::from_iter(patterns.iter().map(|pattern| pattern.word.clone()))).gap(gap)
    }
}

/// The stretches of events that have outcomes.
struct Rows<'a> {
    events: &'a Events<'a>,
    /// The one that is searched.
    window: Option<Window>,
    cuts: Vec<Range<usize>>,
    /// How many of them each sequence has.
    counts: Vec<usize>,
}

impl<'a> Rows<'a> {
    fn new(search: &PatternSearch, events: &'a Events) -> Result<Self> {
        let first = search.transform.window.as_ref().map(|window| window.members()[0].eager());
        let window = first.filter(|window| events.cutoffs.is_some() || window.ends().is_some());
        if events.cutoffs.is_some() {
            let transform = &EventTransform::new(1, search.types).window(window.cloned());
            let (cuts, counts) = (events.cut(transform)?, events.row_counts(transform)?);
            return Ok(Self { events, window: window.cloned(), cuts, counts });
        }
        window.map_or(Ok(()), |window| window.check_fit(0, 1, events.unit))?;
        let latest = |sequence: Range<usize>| {
            let times = events.times.map(|times| times.slice(sequence.clone()));
            let last = window.zip(sequence.len().checked_sub(1));
            let start =
                last.map_or(0, |(window, last)| window.start_of(last, times, events.unit, 0));
            sequence.start + start..sequence.end
        };
        let cuts = Vec::from_iter(events.sequences().map(latest));
        Ok(Self { events, window: window.cloned(), counts: vec![1; cuts.len()], cuts })
    }

    /// The job that gives a transform's features in these rows.
    fn job(&self, transform: EventTransform) -> Result<AxisJob<'a>> {
        AxisJob::with_cuts(&transform.window(self.window.clone()), self.events, self.cuts.clone())
    }
}

/// Consecutive ranges of these lengths.
fn ranges(lengths: &[usize]) -> impl Iterator<Item = Range<usize>> {
    lengths.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end))
}

/// Folds the rows of a job, a part at a time, where its sequences have so many rows each. `add` is
/// given a row's sequence, its number and its features.
fn fold_rows<T: Send>(
    job: &AxisJob,
    counts: &[usize],
    workers: &Workers,
    start: impl Fn() -> T + Sync,
    add: impl Fn(&mut T, usize, usize, &SparseRow) + Sync,
) -> Result<Vec<T>> {
    let sequences = Vec::from_iter(ranges(counts).enumerate());
    let parts = sequences.chunks(sequences.len().div_ceil(PARTS).max(256));
    let fold = |part: &[(usize, Range<usize>)], context: Context| {
        let (mut folded, entries) = (start(), &mut SparseRow::default());
        for (sequence, rows) in part {
            let mut numbers = rows.clone();
            runs(&job.cuts[rows.clone()]).try_for_each(|run| {
                job.list(run, entries, context, &mut |features| {
                    add(&mut folded, *sequence, numbers.next().unwrap_or(0), features);
                    job.check_finite(&features.values)
                })
            })?;
        }
        Ok(folded)
    };
    let work =
        |part, execution: &Execution| Context::enter(execution, |context| fold(part, context));
    workers.map(parts.collect(), work)?.into_iter().collect()
}

/// What is scored in place of a feature, whose tail is long: `ln(1 + value)`, with its sign.
#[inline]
fn damped(value: f64) -> f64 {
    value.abs().ln_1p().copysign(value)
}
