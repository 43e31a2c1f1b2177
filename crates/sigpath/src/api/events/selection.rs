//! Picks chosen words out of the words that occur.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::product::SparseRow;
use crate::base::{Cached, Result, cache, require};
use crate::engine::Terms;
use crate::math::{Shape, Word};

pub(super) struct ChosenColumns {
    /// Each chosen word's position among all words, in increasing order, with its column.
    words: Vec<(usize, usize)>,
    /// Where the words start whose positions, shifted right by `shift`, are each number.
    buckets: Vec<usize>,
    shift: u32,
    letters: Vec<usize>,
    /// The most times that one word is chosen.
    repeats: usize,
}

impl ChosenColumns {
    /// Nothing, unless the terms are of chosen words.
    pub(super) fn get(terms: &Terms) -> Result<Option<Arc<Self>>> {
        terms.chosen().map(|words| cache::get(terms, || Self::new(words, terms.shape))).transpose()
    }

    fn new(words: &[Word], shape: Shape) -> Result<Self> {
        require!(words.iter().all(|word| !word.is_empty()), "a word of events cannot be empty");
        let mut letters = BTreeSet::new();
        words.iter().for_each(|word| letters.extend(word));
        let mut words: Vec<_> = words.iter().map(|word| shape.position(word)).zip(0..).collect();
        words.sort_unstable();
        let repeats = words.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap_or(1);
        let last = words.last().map_or(0, |word| word.0);
        let shift = (last / words.len()).checked_ilog2().unwrap_or(0);
        let mut buckets = Vec::new();
        for (index, &(position, _)) in words.iter().enumerate() {
            buckets.resize((position >> shift) + 1, index);
        }
        buckets.push(words.len());
        Ok(Self { words, buckets, shift, letters: Vec::from_iter(letters), repeats })
    }

    pub(super) fn has_letter(&self, letter: usize) -> bool {
        self.letters.binary_search(&letter).is_ok()
    }

    /// The most entries that can be left of a row in which this many words occur.
    pub(super) fn most_entries(&self, words: f64) -> f64 {
        (words * self.repeats as f64).min(self.words.len() as f64)
    }

    /// Keeps the entries of chosen words, in their columns.
    pub(super) fn apply(&self, entries: &mut SparseRow) {
        let mut kept = Vec::with_capacity(entries.columns.len());
        for (&position, &value) in entries.columns.iter().zip(&entries.values) {
            let Some(&[start, end, ..]) = self.buckets.get(position >> self.shift..) else { break };
            let near = &self.words[start..end];
            let same = near[near.partition_point(|word| word.0 < position)..]
                .iter()
                .take_while(|word| word.0 == position);
            kept.extend(same.map(|&(_, column)| (column, value)));
        }
        kept.sort_unstable_by_key(|&(column, _)| column);
        entries.clear();
        entries.columns.extend(kept.iter().map(|&(column, _)| column));
        entries.values.extend(kept.iter().map(|&(_, value)| value));
    }
}

impl Cached for ChosenColumns {
    fn bytes(&self) -> usize {
        size_of_val(&*self.words) + size_of_val(&*self.buckets) + size_of_val(&*self.letters)
    }
}
