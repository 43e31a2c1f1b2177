//! Estimates of time, in cycles of a core that starts two vector multiply-adds per cycle.
//!
//! Only the ratios matter: they choose among methods that are all correct.

use super::job::Job;
use super::plan::Method;
use super::walk::BLOCK;
use crate::math::Word;

/// Vectors that stay in the second-level cache from one pass to the next.
const CACHED_VECTORS: f64 = 12e3;

/// Channels whose block of increments, one vector per step, fits the first-level cache.
const CACHED_CHANNELS: f64 = 64.0;

/// What a walker spends on one group of as many pieces as it takes at once.
pub(super) struct Cost {
    pub step: f64,
    /// To finish a signature, whatever the number of steps.
    pub chunk: f64,
    /// To multiply two signatures.
    pub product: f64,
    /// To read out and store the features.
    pub output: f64,
    /// The numbers in one signature.
    pub terms: f64,
}

/// One step of a word that is `height` levels above the leaves. Rows of the last three levels
/// stay in registers; the others are stored.
fn step_of_word(height: usize) -> f64 {
    match height {
        0 => 0.7,
        1 => 1.5,
        2 => 3.5,
        _ => 2.0 * (height + 1) as f64,
    }
}

/// One step of a trie with this many words at each level from 1.
fn step_of_trie(depth: usize, words: impl Fn(usize) -> f64) -> f64 {
    (1..=depth).map(|level| words(level) * step_of_word(depth - level)).sum()
}

/// Quicker than `powi` for small exponents, and planning is part of every call.
fn power(base: f64, exponent: usize) -> f64 {
    (0..exponent).fold(1.0, |power, _| power * base)
}

/// The factor by which scattered access slows down once `vectors` outgrow the cache.
fn spill(vectors: f64) -> f64 {
    (vectors / CACHED_VECTORS).sqrt().clamp(1.0, 6.0)
}

/// A product of two series of scalars, which the compiler vectorises in part.
pub(crate) fn scalar_product(job: &Job, terms: f64) -> f64 {
    let per_term = if job.terms.listed().is_some() {
        job.terms.shape.depth as f64
    } else {
        1.0 + 0.25 * job.terms.shape.depth as f64
    };
    40.0 * job.terms.shape.depth as f64 + per_term * terms
}

impl Cost {
    /// The cost of a method whose vectors hold `width` numbers.
    pub(super) fn new(job: &Job, method: Method, width: usize) -> Self {
        match (method, job.terms.listed()) {
            (Method::Words { stem }, _) => Self::of_word_lanes(job, stem, width as f64),
            (_, Some(words)) => Self::of_chosen_words(job, words, width as f64),
            (Method::PrunedPaths { reach }, _) => Self::of_path_lanes(job, reach, width as f64),
            (Method::Paths, _) => Self::of_path_lanes(job, 1, width as f64),
        }
    }

    fn of_word_lanes(job: &Job, stem: usize, width: f64) -> Self {
        let (shape, channels) = (job.terms.shape, job.terms.shape.channels as f64);
        let rest = shape.with_depth(shape.depth - stem);
        let groups = shape.level_len(stem).div_ceil(width as usize) as f64;
        let stem_step: f64 =
            (1..=stem).map(|level| 4.0 + width / 4.0 + 2.0 * (shape.depth - level) as f64).sum();
        let trie_step =
            step_of_trie(rest.depth, |level| power(channels, level)) * spill(rest.terms()).sqrt();
        let product = scalar_product(job, shape.terms());
        let transposing = if channels >= width {
            3.0
        } else {
            3.0 + width * (width / channels).min(rest.terms()) / rest.terms().max(1.0)
        };
        Self {
            step: 1.5 * channels + groups * (stem_step + trie_step),
            chunk: groups
                * (width * (8.0 * stem as f64 + 4.0 * rest.depth as f64)
                    + transposing * rest.terms()),
            product,
            output: 100.0
                + 0.2 * shape.terms()
                + job.terms.output.basis().map_or(0.0, |_| product * logarithm_products(job)),
            terms: shape.terms(),
        }
    }

    fn of_path_lanes(job: &Job, reach: usize, width: f64) -> Self {
        let (depth, channels) = (job.terms.shape.depth, job.terms.shape.channels as f64);
        let all = |level: usize| power(channels, level);
        let lyndon = |level: usize| {
            if level == 1 { channels } else { (all(level) - all(level / 2)) / level as f64 }
        };
        let stored = |level| {
            if level == depth && job.terms.has_lyndon_top() { lyndon(level) } else { all(level) }
        };
        let walked = |level| match level {
            _ if level == depth && (reach == depth || job.terms.has_lyndon_top()) => lyndon(level),
            _ => (1..=level.min(reach)).map(lyndon).sum::<f64>() * all(level.saturating_sub(reach)),
        };
        let terms: f64 = (1..=depth).map(stored).sum();
        let equation =
            |level: usize| 6.0 + 2.0 * level as f64 * power(1.2, level.min(reach + 2) - 1);
        let completion: f64 =
            (1..=depth).map(|level| (stored(level) - walked(level)) * equation(level)).sum();
        let outline = if reach > 1 { channels * 1.5 } else { 0.0 };
        let crowding = if channels > CACHED_CHANNELS { 1.3 } else { 1.0 };
        let streaming = spill((1..=depth).map(walked).sum::<f64>()).sqrt();
        let product = terms * (1.0 + depth as f64) * spill(2.0 * terms);
        let readout = job.terms.output.basis().map_or(0.0, |_| product * logarithm_products(job));
        Self {
            step: feed(channels, width)
                + outline
                + crowding * streaming * step_of_trie(depth, walked),
            chunk: (1.5 * terms + completion) * spill(terms),
            product,
            output: 50.0 * width + readout + 5.0 * job.columns.len as f64 * spill(terms),
            terms,
        }
    }

    /// An upper estimate, as if no two words had a subword in common.
    fn of_chosen_words(job: &Job, words: &[Word], width: f64) -> Self {
        let subwords =
            words.iter().map(|word| (word.len() * (word.len() + 1) / 2) as f64).sum::<f64>();
        let terms = subwords.min(job.terms.shape.terms());
        Self {
            step: feed(job.terms.shape.channels as f64, width) + 1.5 * terms,
            chunk: terms,
            product: terms * job.terms.shape.depth as f64,
            output: 50.0 * width + 3.0 * job.columns.len as f64,
            terms,
        }
    }

    /// The cost of a group whose longest piece has this many steps.
    pub(super) fn group(&self, steps: usize, chunk: usize) -> f64 {
        let joins = if steps > chunk { (steps / chunk) as f64 } else { 0.0 };
        let walk = steps.next_multiple_of(BLOCK) as f64 * self.step;
        walk + self.chunk + joins * (self.chunk + self.product) + self.output
    }
}

/// Reading and transposing one step of every lane.
fn feed(channels: f64, width: f64) -> f64 {
    2.0 + channels * (4.5 + width / 8.0)
}

/// A logarithm's cost in products: one at full depth, and one a level lower per quadrature node.
fn logarithm_products(job: &Job) -> f64 {
    1.0 + job.terms.shape.depth.div_ceil(2) as f64 / job.terms.shape.channels as f64
}
