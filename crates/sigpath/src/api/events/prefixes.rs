//! The prefixes of some words, listed by the letter that they end in.
//!
//! An event adds to each prefix that ends in its type from the prefix before it, and touches no
//! other. So a few words cost what they share with the events, whatever the depth and the types.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::product::Rule;
use crate::base::{Cached, Result, cache, memory, require};
use crate::engine::Terms;
use crate::input::halved;
use crate::math::{Shape, Word};
use crate::spec::{Gap, GapRule};

/// Building and counting take about this much for each prefix.
const BYTES_PER_PREFIX: f64 = 200.0;

/// The numbers of idle events whose weights are tabulated.
const TABULATED: usize = 256;

/// Prefixes are numbered in order of first appearance in the words, from the empty one. Live state
/// stores those numbers.
pub(super) struct Prefixes {
    pub nodes: Vec<Node>,
    /// For each letter up to the last that is used.
    pub endings: Vec<Endings>,
    pub gaps: Vec<GapWeights>,
    /// The prefix that each column's word is.
    pub columns: Vec<u32>,
    /// The number of letters that are used.
    pub letters: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub level: usize,
    /// Its place in [`Prefixes::gaps`]. Words with different gaps share no prefix.
    pub gap: Option<u32>,
    /// If it repeats one letter, the prefix that is that letter alone.
    pub power_of: Option<u32>,
}

/// What an event of one type does. Longer prefixes come first, so that each reads the old values.
#[derive(Clone, Default)]
pub(super) struct Endings {
    pub plain: Vec<PlainUpdate>,
    pub gapped: Vec<GappedUpdate>,
}

/// `to += coefficient · weight^(power + 1) · from`, as in [`Rule`].
#[derive(Clone, Copy)]
pub(super) struct PlainUpdate {
    pub to: u32,
    pub from: u32,
    pub power: u32,
    pub coefficient: f64,
}

#[derive(Clone, Copy)]
pub(super) struct GappedUpdate {
    pub to: u32,
    pub from: u32,
    pub gap: u32,
}

pub(super) struct GapWeights {
    pub gap: Gap,
    /// For a gap in events, the weight of a match with each number of idle ones.
    pub table: Vec<f64>,
}

impl Prefixes {
    /// Those of the terms' words, which may be all that there are.
    pub(super) fn get(terms: &Terms, gaps: &GapRule) -> Result<Arc<Self>> {
        cache::get(&(terms.clone(), gaps.clone()), || {
            let Shape { channels, depth } = terms.shape;
            let count = terms.chosen().map_or(terms.shape.terms(), |words| words.len() as f64);
            memory::check(count * BYTES_PER_PREFIX, || {
                format!("weighing {count:.2e} words of {channels} types")
            })?;
            let words = terms.each_word()?.expect("events have no brackets");
            Self::new(words, gaps, &Rule::new(depth, terms.strict))
        })
    }

    fn new(words: impl Iterator<Item = Word>, gaps: &GapRule, rule: &Rule) -> Result<Self> {
        let nodes = vec![Node { level: 0, gap: None, power_of: None }];
        let (endings, columns) = Default::default();
        let mut this = Self { nodes, endings, gaps: Vec::new(), columns, letters: 0 };
        let (mut children, mut path) = (HashMap::new(), vec![0]);
        for (column, word) in words.enumerate() {
            require!(!word.is_empty(), "a word of events cannot be empty");
            let gap = gaps.of(column).filter(|_| word.len() > 1).map(|gap| this.place_of(gap));
            path.truncate(1);
            for (parent, &letter) in word.iter().enumerate() {
                let add = || this.add(&word[..=parent], &path, gap, rule);
                let node = *children.entry((path[parent], letter, gap)).or_insert_with(add);
                path.push(node);
            }
            this.columns.push(path[word.len()]);
        }
        let level = |node: u32| Reverse(this.nodes[node as usize].level);
        for Endings { plain, gapped } in &mut this.endings {
            plain.sort_by_key(|update| level(update.to));
            gapped.sort_by_key(|update| level(update.to));
        }
        this.letters = (0..this.endings.len()).filter(|&letter| this.updates(letter) > 0).count();
        Ok(this)
    }

    /// The work that an event of this type takes.
    #[inline]
    pub(super) fn updates(&self, letter: usize) -> usize {
        self.endings.get(letter).map_or(0, |endings| endings.plain.len() + endings.gapped.len())
    }

    /// Adds a prefix, given the numbers of all the shorter ones.
    fn add(&mut self, prefix: &[usize], shorter: &[u32], gap: Option<u32>, rule: &Rule) -> u32 {
        let (to, level, letter) = (self.nodes.len() as u32, prefix.len(), prefix[prefix.len() - 1]);
        let repeats = prefix.iter().rev().take_while(|&&other| other == letter).count();
        let power_of = shorter.get(1).copied().filter(|_| repeats == level);
        self.nodes.push(Node { level, gap, power_of });
        self.endings.resize(self.endings.len().max(letter + 1), Endings::default());
        let endings = &mut self.endings[letter];
        if let Some(gap) = gap {
            endings.gapped.push(GappedUpdate { to, from: shorter[level - 1], gap });
            return to;
        }
        let sources = shorter.iter().rev().take(repeats).zip(&rule.coefficients[level - 1]);
        for (power, (&from, &coefficient)) in (0..).zip(sources) {
            endings.plain.push(PlainUpdate { to, from, power, coefficient });
        }
        to
    }

    fn place_of(&mut self, gap: Gap) -> u32 {
        let place = self.gaps.iter().position(|known| known.gap == gap).unwrap_or_else(|| {
            let table = match gap {
                Gap::Events(gap) => (0..TABULATED).map(|idle| halved(idle as f64 / gap)).collect(),
                Gap::Time(_) => Vec::new(),
            };
            self.gaps.push(GapWeights { gap, table });
            self.gaps.len() - 1
        });
        place as u32
    }
}

impl Cached for Prefixes {
    fn bytes(&self) -> usize {
        64 * self.nodes.len() + size_of_val(&*self.endings)
    }
}
