//! Chooses how the walk runs: the cheapest method that is accurate enough.
//!
//! A plan depends on the sizes of the batch and on the SIMD level, never on the values or the
//! number of threads. That is why neither changes a bit of the result.

use std::cell::Cell;
use std::cmp::Reverse;
use std::sync::Arc;

use fearless_simd::Level;

use super::accuracy::{fewest_parts, is_accurate, max_chunk};
use super::cost::{Cost, scalar_product};
use super::job::Job;
use super::readout::Readout;
use super::terms::Terms;
use crate::base::{CYCLES_PER_THREAD, Result, Watch, width};
use crate::math::Shape;
use crate::spec::Output;

/// The most memory for one signature in every lane. Beyond it, paths are taken one at a time.
const MAX_LANE_BYTES: f64 = 32e6;

/// The most memory for the signatures of the parts of split paths.
const MAX_PART_BYTES: f64 = 128e6;

/// The most increments in a chunk when words fill the lanes, since that walker holds them all.
const MAX_STAGED: usize = 1 << 19;

/// The numbers of parts that are tried for the longest path.
const PART_COUNTS: [usize; 14] = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 1024];

/// Shorter parts never repay their joins.
const MIN_PART_STEPS: usize = 24;

/// A job this short takes less time than looking for a better plan.
const PLANNING_CYCLES: f64 = 4e3;

/// What fills the SIMD lanes, and which words are walked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Paths, over every word that is needed.
    Paths,
    /// Paths, over the words whose first `reach` letters start a Lyndon word, completed by the
    /// shuffle identity. Where that would lose a term's digits, the walk walks it after all.
    PrunedPaths { reach: usize },
    /// The words of `stem` letters of one path.
    Words { stem: usize },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub method: Method,
    /// Whether the arithmetic is in float32.
    pub single: bool,
    /// The pieces that the walk takes at once.
    pub width: usize,
    /// The most steps in a piece, and whether some path is longer and so is split.
    pub piece: usize,
    pub splits: bool,
    /// The fewest parts for a path that is split, and the most steps in a chunk of a piece.
    pub fewest_parts: usize,
    pub max_chunk: usize,
    /// Estimates, for sharing out the work.
    pub groups: usize,
    pub cycles: f64,
}

/// All that decides the plan for an even batch of all words: the shape, the output, two flags,
/// and four sizes.
type Sizes = (Shape, Output, [bool; 2], [usize; 4]);

thread_local! {
    static LAST: Cell<Option<(Sizes, Plan)>> = const { Cell::new(None) };
}

impl Plan {
    /// Like [`Self::new`], but free for a loop of calls of one size, where planning would show.
    pub(super) fn remembered(job: &Job, level: Level) -> Self {
        let Some(steps) = job.batch.even_steps().filter(|_| job.terms.listed().is_none()) else {
            return Self::new(job, level);
        };
        let counts = [job.batch.len(), steps, job.columns.len, width::<f64>(level)];
        let sizes = (job.terms.shape, job.terms.output, [job.terms.strict, job.single], counts);
        let last = LAST.get().filter(|(last, _)| *last == sizes);
        let plan = last.map_or_else(|| Self::new(job, level), |(_, plan)| plan);
        LAST.set(Some((sizes, plan)));
        plan
    }

    pub(crate) fn new(job: &Job, level: Level) -> Self {
        Self::cheapest(job, level, |_| true)
    }

    /// The best plan with an `allowed` method.
    pub(super) fn cheapest(job: &Job, level: Level, allowed: fn(Method) -> bool) -> Self {
        let lengths = Lengths::new(job);
        let mut best: Option<(f64, Self)> = None;
        for single in [true, false] {
            let lanes = if single { width::<f32>(level) } else { width::<f64>(level) };
            for method in Self::methods(job, lanes)
                .filter(|&method| allowed(method) && is_accurate(job, method, single))
            {
                if best.is_some_and(|(_, plan)| plan.cycles < PLANNING_CYCLES) {
                    break;
                }
                let unsplit = Self::unsplit(job, method, single, lanes, lengths.longest);
                let candidate = unsplit.best_split(job, &Cost::new(job, method, lanes), &lengths);
                best = best.filter(|best| best.0 <= candidate.0).or(Some(candidate));
            }
        }
        best.expect("walking every word in float64 is always accurate").1
    }

    /// The methods worth trying, with those that suit the smallest jobs first.
    pub(crate) fn methods(job: &Job, lanes: usize) -> impl Iterator<Item = Method> {
        let (shape, all_words) = (job.terms.shape, job.terms.listed().is_none());
        // Stems should fill half the lanes. More than a few vectors of them only pay if that
        // brings the trie below them within the cache.
        let useful = move |&stem: &usize| {
            let fills_lanes = stem == shape.depth || 2 * shape.level_len(stem) >= lanes;
            fills_lanes
                && (shape.level_len(stem - 1) < 4 * lanes
                    || shape.level_len(shape.depth + 1 - stem) > 512)
        };
        let stems =
            (1..=if all_words && shape.channels > 1 { shape.depth } else { 0 }).filter(useful);
        // The shuffle identity does not hold for strict sums.
        let deepest =
            if all_words && !job.terms.strict && shape.channels > 1 { shape.depth } else { 0 };
        let reaches =
            (2..=deepest).filter(move |&reach| reach == deepest || (reach <= 5 && deepest > 5));
        let pruned = reaches.map(|reach| Method::PrunedPaths { reach });
        stems.map(|stem| Method::Words { stem }).chain([Method::Paths]).chain(pruned)
    }

    /// The plan that splits no path.
    pub(crate) fn unsplit(
        job: &Job,
        method: Method,
        single: bool,
        lanes: usize,
        longest: usize,
    ) -> Self {
        let by_words = matches!(method, Method::Words { .. });
        Self {
            method,
            single,
            width: if by_words { 1 } else { lanes },
            piece: longest,
            splits: false,
            fewest_parts: fewest_parts(job, single),
            max_chunk: max_chunk(single).min(if by_words {
                (MAX_STAGED / job.terms.shape.channels).max(64)
            } else {
                usize::MAX
            }),
            groups: 1,
            cycles: 1.0,
        }
    }

    /// This plan with the longest path split into this many parts.
    pub(crate) fn split(self, parts: usize) -> Self {
        Self { piece: self.piece.div_ceil(parts), splits: self.piece > 1, ..self }
    }

    /// The number of pieces for a path of this many steps.
    #[inline]
    pub(super) fn piece_count(&self, steps: usize) -> usize {
        if steps <= self.piece { 1 } else { steps.div_ceil(self.piece).max(self.fewest_parts) }
    }

    /// The steps that the walk takes between products, on a piece of this many.
    #[inline]
    pub(super) fn chunk(&self, steps: usize) -> usize {
        if steps <= self.max_chunk {
            steps
        } else {
            steps.div_ceil(self.fewest_parts).min(self.max_chunk)
        }
    }

    /// The readout that this plan needs.
    pub(super) fn readout(&self, terms: &Terms, watch: &Watch) -> Result<Arc<Readout>> {
        match self.method {
            Method::Words { .. } => Readout::get(terms, watch),
            _ => Readout::lean(terms, self.splits || self.piece > self.max_chunk, watch),
        }
    }

    /// The best of this unsplit plan and its splits, with its score.
    fn best_split(self, job: &Job, cost: &Cost, lengths: &Lengths) -> (f64, Self) {
        let mut best = self.estimate(job, cost, lengths);
        for parts in PART_COUNTS.into_iter().filter(|&parts| parts >= self.fewest_parts) {
            if lengths.longest < parts * MIN_PART_STEPS {
                break;
            }
            let candidate = self.split(parts).estimate(job, cost, lengths);
            if candidate.0 < best.0 {
                best = candidate;
            } else if candidate.0 >= 1.5 * best.0 {
                break;
            }
        }
        best
    }

    /// The plan with its estimates, and its score: the time on one thread, plus some of the time
    /// on a few and on many, so that a large job is left in enough groups to share.
    fn estimate(self, job: &Job, cost: &Cost, lengths: &Lengths) -> (f64, Self) {
        let (whole, parts) = lengths.pieces(&self);
        let groups = (whole + parts).div_ceil(self.width);
        // Sorted groups of unequal pieces idle, in all, for about half the longest piece.
        let steps = (lengths.total + self.piece * (self.width - 1) / 2)
            .div_ceil(self.width)
            .max(self.piece);
        let mean_steps = if lengths.long.is_none() { self.piece } else { steps / groups };
        let group = cost.group(mean_steps, self.chunk(mean_steps));
        let joins = parts as f64 * scalar_product(job, cost.terms);
        let plan = Self { groups, cycles: groups as f64 * group + joins, ..self };

        let bytes = cost.terms * if self.single { 4.0 } else { 8.0 };
        let has_alternative = job.terms.listed().is_none() && self.width > 1;
        if parts as f64 * bytes > MAX_PART_BYTES
            || (has_alternative && self.width as f64 * bytes > MAX_LANE_BYTES)
        {
            return (f64::INFINITY, plan);
        }
        let longest_group = cost.group(self.piece, self.chunk(self.piece));
        let on = |threads: usize| {
            let shared = (groups.div_ceil(threads) as f64 * group).max(longest_group) + joins;
            (shared + CYCLES_PER_THREAD).min(plan.cycles)
        };
        (plan.cycles + 0.7 * on(2) + 0.3 * on(16), plan)
    }
}

/// The lengths of a batch's paths, in steps.
struct Lengths {
    paths: usize,
    total: usize,
    longest: usize,
    /// For a ragged batch, the longest few. They stand for the rest, to keep planning cheap.
    long: Option<Vec<usize>>,
}

impl Lengths {
    fn new(job: &Job) -> Self {
        const KEPT: usize = 32;
        let paths = job.batch.len();
        if let Some(steps) = job.batch.even_steps() {
            return Self { paths, total: paths * steps, longest: steps, long: None };
        }
        let mut long: Vec<_> = (0..paths).map(|path| job.batch.span(path).steps).collect();
        let total = long.iter().sum();
        let longest = long.iter().copied().max().unwrap_or(0);
        if paths > KEPT {
            long.select_nth_unstable_by_key(KEPT, |&steps| Reverse(steps));
            long.truncate(KEPT);
        }
        Self { paths, total, longest, long: Some(long) }
    }

    /// About how many whole paths and how many parts of paths a plan makes.
    fn pieces(&self, plan: &Plan) -> (usize, usize) {
        match &self.long {
            _ if !plan.splits => (self.paths, 0),
            None => (0, self.paths * plan.piece_count(self.longest)),
            Some(long)
                if long.len() < self.paths && long.iter().all(|&steps| steps > plan.piece) =>
            {
                (0, self.paths * plan.fewest_parts + self.total / plan.piece)
            }
            Some(long) => {
                let counts =
                    long.iter().map(|&steps| plan.piece_count(steps)).filter(|&count| count > 1);
                counts.fold((self.paths, 0), |(whole, parts), count| (whole - 1, parts + count))
            }
        }
    }
}
