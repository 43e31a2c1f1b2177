//! Lyndon words and their prefixes.
//!
//! If `w` is a prefix of a Lyndon word and `p` is its period, then `w·a` is one too exactly when
//! `a ≥ w[|w| − p]`. An equal letter keeps the period; a greater one makes `w·a` itself Lyndon.
//! The only exceptions are the powers of the last letter, which no letter can exceed.

use std::cmp::Ordering;

use crate::math::Shape;

/// A prefix of a Lyndon word.
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    pub rank: usize,
    pub period: usize,
    /// The index of this word without its last letter, among the prefixes one level down.
    pub parent: usize,
}

/// The words whose first `reach` letters start a Lyndon word, by level from 1, each level sorted.
/// If `reach` is the depth, these are the prefixes of the Lyndon words that are no longer than it.
pub(crate) fn prefixes(shape: Shape, reach: usize) -> Vec<Vec<Prefix>> {
    let channels = shape.channels;
    let mut levels =
        vec![(0..channels).map(|rank| Prefix { rank, period: 1, parent: 0 }).collect::<Vec<_>>()];
    for level in 2..=shape.depth {
        let mut longer = Vec::new();
        for (parent, prefix) in levels[level - 2].iter().enumerate() {
            let repeat = prefix.rank / shape.level_len(prefix.period - 1) % channels;
            let is_last_power = prefix.rank + 1 == shape.level_len(level - 1);
            let repeat_leads_nowhere = reach == shape.depth && (level == reach || is_last_power);
            let first = if level > reach { 0 } else { repeat + usize::from(repeat_leads_nowhere) };
            for letter in first..channels {
                let period = if letter == repeat { prefix.period } else { level };
                longer.push(Prefix { rank: prefix.rank * channels + letter, period, parent });
            }
        }
        levels.push(longer);
    }
    levels
}

/// The ranks of the Lyndon words, by level from 1, each level sorted.
pub(crate) fn ranks(shape: Shape) -> Vec<Vec<usize>> {
    let lyndon = |(prefixes, level): (Vec<Prefix>, usize)| {
        prefixes.iter().filter(|prefix| prefix.period == level).map(|prefix| prefix.rank).collect()
    };
    prefixes(shape, shape.depth).into_iter().zip(1..).map(lyndon).collect()
}

/// The length of the longest Lyndon word that `word` starts with.
pub(crate) fn first_factor(word: &[usize]) -> usize {
    let mut period = 1;
    for (at, letter) in word.iter().enumerate().skip(1) {
        match letter.cmp(&word[at - period]) {
            Ordering::Less => break,
            Ordering::Equal => {}
            Ordering::Greater => period = at + 1,
        }
    }
    period
}

/// Where the smallest suffix from `from` on starts. From 0, that is 0 exactly for a Lyndon word.
pub(crate) fn smallest_suffix(word: &[usize], from: usize) -> usize {
    (from..word.len()).min_by_key(|&start| &word[start..]).unwrap_or(from)
}
