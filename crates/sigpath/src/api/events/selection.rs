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
        Ok(Self { words, letters: Vec::from_iter(letters), repeats })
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
        let (mut rest, mut kept) = (&self.words[..], Vec::with_capacity(entries.columns.len()));
        for (&position, &value) in entries.columns.iter().zip(&entries.values) {
            // Both lists increase, so the next word is usually near.
            let mut reach = 1;
            while rest.get(reach).is_some_and(|word| word.0 < position) {
                reach *= 2;
            }
            rest = &rest[rest[..reach.min(rest.len())].partition_point(|word| word.0 < position)..];
            let same = rest.iter().take_while(|word| word.0 == position);
            kept.extend(same.map(|&(_, column)| (column, value)));
        }
        kept.sort_unstable_by_key(|&(column, _)| column);
        (entries.columns, entries.values) = kept.into_iter().unzip();
    }
}

impl Cached for ChosenColumns {
    fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice()) + size_of_val(self.letters.as_slice())
    }
}
