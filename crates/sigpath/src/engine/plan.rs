//! The one place where fast paths are chosen: the cheapest method that is accurate enough.
//!
//! A plan depends on the sizes of the batch and on the SIMD level, never on the values or the
//! number of threads. That is why neither changes a bit of the result.

use fearless_simd::Level;

use super::Job;
use super::accuracy::{chunk_steps, is_accurate};
use super::cost::{Cost, scalar_product};
use crate::simd::width;

/// The most memory for one signature in every lane. Beyond it, paths are taken one at a time.
const MAX_LANE_BYTES: f64 = 32e6;

/// The most memory for the signatures of the parts of cut paths.
const MAX_PART_BYTES: f64 = 128e6;

/// The numbers of parts that are tried for the longest path.
const PART_COUNTS: [usize; 15] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 1024];

/// Shorter parts never repay their joins.
const MIN_PART_STEPS: usize = 24;

/// What fills the SIMD lanes, and which words are walked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Paths, over every word that is needed.
    Paths,
    /// Paths, over the prefixes of Lyndon words, completed by the shuffle identity.
    PrunedPaths,
    /// The words of `stem` letters of one path.
    Words { stem: usize },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub method: Method,
    /// Whether the arithmetic is in float32.
    pub single: bool,
    /// The pieces that the kernel takes at once.
    pub width: usize,
    /// The most steps in a piece, and whether some path is longer and so is cut.
    pub piece: usize,
    pub cuts: bool,
    /// The most steps that the kernel takes between products.
    pub chunk: usize,
    /// See [`ReadoutKey::lean`](super::ReadoutKey::lean).
    pub lean: bool,
    /// Estimates, for sharing out the work.
    pub groups: usize,
    pub cycles: f64,
}

/// The lengths of a batch's paths, in steps.
struct Lengths {
    paths: usize,
    total: usize,
    longest: usize,
    /// For a ragged batch, the longest few.
    long: Option<Vec<usize>>,
}

impl Plan {
    pub(crate) fn new(job: &Job, level: Level) -> Self {
        let lengths = Lengths::new(job);
        let mut best: Option<(f64, Self)> = None;
        for single in [true, false] {
            let lanes = if single { width::<f32>(level) } else { width::<f64>(level) };
            for method in Self::methods(job).filter(|&method| is_accurate(job, method, single)) {
                let cost = Cost::new(job, method, lanes);
                let mut previous = f64::INFINITY;
                for parts in PART_COUNTS
                    .into_iter()
                    .take_while(|&parts| parts == 1 || lengths.longest >= parts * MIN_PART_STEPS)
                {
                    let mut plan = Self::with(job, method, single, lanes, lengths.longest, parts);
                    let score = plan.estimate(job, &cost, &lengths);
                    if best.is_none_or(|(best, _)| score < best) {
                        best = Some((score, plan));
                    }
                    if score > 1.5 * previous || score.is_infinite() {
                        break;
                    }
                    previous = previous.min(score);
                }
            }
        }
        best.expect("walking every word in float64 is always accurate").1
    }

    /// The methods that can compute the job at all.
    pub(crate) fn methods(job: &Job) -> impl Iterator<Item = Method> {
        let (shape, all_words) = (job.shape, job.terms.words.is_none());
        // The shuffle identity does not hold for strict sums.
        let pruned = (all_words && !job.strict && shape.depth > 1).then_some(Method::PrunedPaths);
        // Stems are worth trying from a few lanes' worth until the trie below them is trivial.
        let useful = move |&stem: &usize| {
            stem == 1
                || shape.level_len(stem - 1) < 64
                || shape.level_len(shape.depth + 1 - stem) > 512
        };
        let stems =
            (1..=if all_words && shape.channels > 1 { shape.depth } else { 0 }).filter(useful);
        stems.map(|stem| Method::Words { stem }).chain([Method::Paths]).chain(pruned)
    }

    /// The plan that cuts the longest path into this many parts.
    pub(crate) fn with(
        job: &Job,
        method: Method,
        single: bool,
        lanes: usize,
        longest: usize,
        parts: usize,
    ) -> Self {
        let (piece, chunk) = (longest.div_ceil(parts), chunk_steps(method, single));
        let by_words = matches!(method, Method::Words { .. });
        let lean = if job.terms.words.is_some() {
            longest <= piece.min(chunk)
        } else {
            job.terms.is_compact_logarithm() && !by_words
        };
        Self {
            method,
            single,
            width: if by_words { 1 } else { lanes },
            piece,
            cuts: piece < longest,
            chunk,
            lean,
            groups: 1,
            cycles: 1.0,
        }
    }

    /// Fills in the estimates, and returns a score: the time on one thread, plus some of the time
    /// on a few and on many, so that a large job is left in enough groups to share.
    fn estimate(&mut self, job: &Job, cost: &Cost, lengths: &Lengths) -> f64 {
        let (width, piece) = (self.width as f64, self.piece.max(1) as f64);
        let (whole, parts) = lengths.pieces(self.piece);
        let groups = ((whole + parts) / width).ceil();
        let mean_steps = match lengths.long {
            None => piece,
            // Sorted groups idle, in all, for about half the longest piece.
            Some(_) => {
                (lengths.total as f64 / width + piece * (1.0 - 1.0 / width) / 2.0).max(piece)
                    / groups
            }
        };
        let group = cost.group(mean_steps, self.chunk);
        let joins = parts * scalar_product(job, cost.terms);
        (self.groups, self.cycles) = (groups as usize, groups * group + joins);

        let bytes = cost.terms * if self.single { 4.0 } else { 8.0 };
        let has_alternative = job.terms.words.is_none() && self.width > 1;
        if parts * bytes > MAX_PART_BYTES || (has_alternative && width * bytes > MAX_LANE_BYTES) {
            return f64::INFINITY;
        }
        let longest_group = cost.group(piece, self.chunk);
        let shared = |threads: f64| ((groups / threads).ceil() * group).max(longest_group) + joins;
        let on = |threads: f64| if self.cycles < 3e5 { self.cycles } else { shared(threads) };
        self.cycles + 0.5 * (on(2.0) + on(16.0))
    }
}

impl Lengths {
    fn new(job: &Job) -> Self {
        let paths = job.batch.len();
        if let Some(steps) = job.batch.even_steps() {
            return Self { paths, total: paths * steps, longest: steps, long: None };
        }
        let mut long: Vec<_> = (0..paths).map(|path| job.batch.span(path).steps).collect();
        let (total, longest) = (long.iter().sum(), long.iter().copied().max().unwrap_or(0));
        // The longest few stand for the rest, so that planning stays cheap on a large batch.
        const KEPT: usize = 32;
        if paths > KEPT {
            long.select_nth_unstable_by_key(KEPT, |&steps| std::cmp::Reverse(steps));
            long.truncate(KEPT);
        }
        Self { paths, total, longest, long: Some(long) }
    }

    /// About how many whole paths and how many parts there are, with pieces of at most `piece` steps.
    fn pieces(&self, piece: usize) -> (f64, f64) {
        let paths = self.paths as f64;
        let count = |steps: usize| (steps as f64 / piece as f64).ceil();
        match &self.long {
            _ if piece >= self.longest => (paths, 0.0),
            None => (0.0, paths * count(self.longest)),
            Some(long) if long.len() < self.paths && long.iter().all(|&steps| steps > piece) => {
                (0.0, paths + self.total as f64 / piece as f64)
            }
            Some(long) => long
                .iter()
                .filter(|&&steps| steps > piece)
                .fold((paths, 0.0), |(whole, parts), &steps| (whole - 1.0, parts + count(steps))),
        }
    }
}
