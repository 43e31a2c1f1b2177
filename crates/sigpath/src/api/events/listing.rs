//! Only the terms that occur, for deep words over many types, where nearly all do not.

use std::collections::BTreeMap;

use fearless_simd::Simd;

use super::product::{Product, SparseRow, Spread};
use super::track::EventReadout;
use crate::base::{Result, Watch, memory, without_subnormal};
use crate::math::{End, Shape};

/// Finding a term takes about as long as this many of a tensor's operations.
pub(super) const COST_PER_TERM: usize = 256;

/// The memory for one term.
const BYTES_PER_TERM: f64 = 32.0;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Listing {
    letters: usize,
    /// For each level from 0, its terms by rank.
    pub levels: Vec<BTreeMap<usize, f64>>,
}

impl Listing {
    /// The signature of no steps.
    pub(super) fn new(letters: usize, depth: usize) -> Self {
        let mut levels = vec![BTreeMap::new(); depth + 1];
        levels[0].insert(0, 1.0);
        Self { letters, levels }
    }

    /// Whether a restored one has only words of this shape.
    pub(super) fn fits(&self, shape: Shape) -> bool {
        let is_within = |(level, terms): (usize, &BTreeMap<usize, f64>)| {
            terms.keys().all(|&rank| rank < shape.channels.pow(level as u32))
        };
        (self.letters, self.levels.len()) == (shape.channels, shape.depth + 1)
            && self.levels.iter().enumerate().all(is_within)
    }

    /// Fails unless this many terms fit in memory.
    pub(super) fn check_size(words: f64) -> Result<()> {
        memory::check(words * BYTES_PER_TERM, || {
            format!("the {words:.2e} words that occur in one sequence")
        })
    }

    /// Chen's product with the signature of what comes next.
    pub(super) fn multiply(&mut self, later: &Self, watch: &Watch) -> Result<()> {
        // From the top down, so that each level reads the old values of those below.
        for level in (1..self.levels.len()).rev() {
            let (below, above) = self.levels.split_at_mut(level);
            for (prefixes, length) in below.iter().zip((1..=level).rev()) {
                let (suffixes, shift) = (&later.levels[length], self.letters.pow(length as u32));
                Self::check_size((above[0].len() + prefixes.len() * suffixes.len()) as f64)?;
                for (prefix, a) in prefixes {
                    watch.spend(suffixes.len() * COST_PER_TERM)?;
                    for (suffix, b) in suffixes {
                        *above[0].entry(prefix * shift + suffix).or_default() += a * b;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Product for Listing {
    fn spread<S: Simd>(&mut self, _: S, Spread { from, to, letter, side, factor }: Spread) {
        let (below, above) = self.levels.split_at_mut(to);
        let repeated = (from..to).fold(0, |rank, _| rank * self.letters + letter);
        let (scale, shift) = match side {
            End::Front => (1, repeated * self.letters.pow(from as u32)),
            End::Back => (self.letters.pow((to - from) as u32), repeated),
        };
        for (rank, term) in &below[from] {
            *above[0].entry(rank * scale + shift).or_default() += factor * term;
        }
    }

    fn fade(&mut self, factor: f64) {
        let mut power = 1.0;
        for terms in &mut self.levels[1..] {
            power *= factor;
            terms.values_mut().for_each(|term| *term = without_subnormal(*term * power));
        }
    }

    fn list(&self, readout: &EventReadout, entries: &mut SparseRow) {
        let local = Shape { channels: self.letters, ..readout.shape };
        for (level, terms) in self.levels.iter().enumerate().skip(1) {
            for (&rank, term) in terms {
                let word = local.word(level, rank);
                let (rank, factor) =
                    word.iter().fold((0, 1.0), |prefix, &at| readout.append(prefix, at));
                let value = word
                    .iter()
                    .all(|&place| place == word[0])
                    .then(|| {
                        readout.power(word[0], level, *self.levels[1].get(&word[0]).unwrap_or(&0.0))
                    })
                    .flatten()
                    .unwrap_or(term / readout.multiples[level] * factor);
                if value != 0.0 {
                    entries.columns.push(readout.shape.level_start(level) + rank);
                    entries.values.push(value);
                }
            }
        }
    }

    fn step_cost(&self) -> usize {
        self.levels[self.levels.len() - 2].len() * COST_PER_TERM
    }
}
