//! The words that a series stores.
//!
//! A product's term at `w` reads its factors at every split `w = uv`, so any set of words that is
//! closed under taking subwords carries the whole algebra. Three such sets are used: all words;
//! all shorter words with only the Lyndon words of the top level, which is all that a compact
//! log-signature needs; and the subwords of words that the user chose.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::base::{Result, Watch, memory};
use crate::math::{Shape, Word, lyndon};

/// A set of non-empty words, each at a fixed position: by length, then in lexicographic order.
pub(crate) struct Support {
    pub shape: Shape,
    /// Levels up to this one hold every word. The ones above hold the words in `listed`.
    pub dense_depth: usize,
    /// Where each level starts, from level 1, and then the total.
    starts: Vec<usize>,
    listed: Vec<ListedLevel>,
}

/// Some of the words of one length.
#[derive(Default)]
pub(crate) struct ListedLevel {
    /// Each word's last letter, and the position of the rest of it (0 for a single letter).
    pub endings: Vec<(u32, u32)>,
    /// For each word in turn, the positions of `u` and `v` in all of its splits `uv`.
    pub splits: Vec<[u32; 2]>,
}

impl Support {
    pub(crate) fn all_words(shape: Shape) -> Self {
        Self::new(shape, Vec::new())
    }

    /// Every word below the top level, and the Lyndon words at it.
    pub(crate) fn lyndon_on_top(shape: Shape, watch: &Watch) -> Result<Self> {
        let mut top = ListedLevel::default();
        for rank in lyndon::ranks(shape).pop().unwrap_or_default() {
            top.push(&shape.word(shape.depth, rank), true, |word| shape.position(word));
            watch.spend(64 * shape.depth)?;
        }
        Ok(Self::new(shape, vec![top]))
    }

    /// The subwords of `words`.
    ///
    /// Without `multiplied` it holds only their prefixes, which is enough for the walk and
    /// cheaper, but not for products.
    pub(crate) fn closure(
        channels: usize,
        words: &[Word],
        multiplied: bool,
        watch: &Watch,
    ) -> Result<Self> {
        let depth = words.iter().map(Vec::len).max().unwrap_or(0).max(1);
        let mut levels = vec![BTreeSet::<&[usize]>::new(); depth + 1];
        for word in words {
            levels[word.len()].insert(word);
        }
        if words.iter().all(Vec::is_empty) {
            // The engine needs some term to compute.
            levels[1].insert(&[0]);
        }
        let mut bytes = 0.0;
        for level in (2..=depth).rev() {
            let (shorter, longer) = levels.split_at_mut(level);
            bytes += (longer[0].len() * (64 + 8 * level)) as f64;
            memory::check(bytes, || format!("the subwords of {} chosen words", words.len()))?;
            for word in &longer[0] {
                shorter[level - 1].insert(&word[..level - 1]);
                shorter[level - 1].extend(multiplied.then(|| &word[1..]));
                watch.spend(256)?;
            }
        }
        let positions: BTreeMap<&[usize], usize> =
            levels[1..].iter().flatten().copied().zip(0..).collect();
        let mut listed = Vec::new();
        for words in &levels[1..] {
            let mut level = ListedLevel::default();
            for word in words {
                level.push(word, multiplied, |word| positions[word]);
                watch.spend(256 * word.len())?;
            }
            listed.push(level);
        }
        Ok(Self::new(Shape { channels, depth }, listed))
    }

    fn new(shape: Shape, listed: Vec<ListedLevel>) -> Self {
        let dense_depth = shape.depth - listed.len();
        let mut starts: Vec<_> =
            (1..=dense_depth + 1).map(|level| shape.level_start(level)).collect();
        for level in &listed {
            starts.push(starts[starts.len() - 1] + level.endings.len());
        }
        Self { shape, dense_depth, starts, listed }
    }

    pub(crate) fn len(&self) -> usize {
        self.starts[self.shape.depth]
    }

    /// The positions of the words of one length.
    #[inline]
    pub(crate) fn level(&self, level: usize) -> Range<usize> {
        self.starts[level - 1]..self.starts[level]
    }

    /// A level's words, unless it holds them all.
    #[inline]
    pub(crate) fn listed(&self, level: usize) -> Option<&ListedLevel> {
        level.checked_sub(self.dense_depth + 1).map(|index| &self.listed[index])
    }

    /// The position of the word of this `level` that adds `letter` to the one at `parent`.
    pub(crate) fn child(&self, level: usize, parent: usize, letter: usize) -> Option<usize> {
        let Some(listed) = self.listed(level) else {
            return Some((parent + 1) * self.shape.channels + letter);
        };
        let order = |&(letter, parent): &(u32, u32)| (parent as usize, letter as usize);
        let index = listed.endings.binary_search_by_key(&(parent, letter), order).ok()?;
        Some(self.level(level).start + index)
    }

    /// The position of a word, unless it is empty or not here.
    pub(crate) fn position(&self, word: &[usize]) -> Option<usize> {
        let (dense, listed) = word.split_at(word.len().min(self.dense_depth));
        let start = (!dense.is_empty()).then(|| self.shape.position(dense));
        let longer = |parent: Option<usize>, (level, &letter)| {
            self.child(level, parent.unwrap_or(0), letter).map(Some)
        };
        (dense.len() + 1..).zip(listed).try_fold(start, longer)?
    }

    /// Each word's last letter and, unless that is all of it, the position of the rest.
    pub(crate) fn endings(&self) -> impl Iterator<Item = (usize, Option<usize>)> {
        let channels = self.shape.channels;
        let dense = (0..self.starts[self.dense_depth])
            .map(move |word| (word % channels, (word / channels).checked_sub(1)));
        let listed = self.listed.iter().zip(self.dense_depth + 1..).flat_map(|(listed, level)| {
            listed
                .endings
                .iter()
                .map(move |&(letter, rest)| (letter as usize, (level > 1).then_some(rest as usize)))
        });
        dense.chain(listed)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.listed.iter().map(|level| 8 * (level.endings.len() + level.splits.len())).sum()
    }
}

impl ListedLevel {
    fn push(&mut self, word: &[usize], with_splits: bool, position: impl Fn(&[usize]) -> usize) {
        let (&last, rest) = word.split_last().expect("listed words are not empty");
        self.endings.push((last as u32, if rest.is_empty() { 0 } else { position(rest) as u32 }));
        if with_splits {
            let split = |at| [position(&word[..at]) as u32, position(&word[at..]) as u32];
            self.splits.extend((1..word.len()).map(split));
        }
    }
}
