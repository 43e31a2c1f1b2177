//! A prefix-closed set of words, as the tree that the kernel walks.

use std::ops::Range;

use crate::Shape;
use crate::algebra::Support;
use crate::runtime::cache::Table;
use crate::words::lyndon::Prefix;

/// Words numbered by level and then lexicographically, so that siblings are consecutive.
pub(crate) struct Trie {
    /// Each word's last letter.
    pub letters: Vec<u32>,
    /// How many letters the longest word below each word adds to it.
    pub heights: Vec<u8>,
    /// Where each word's children start, and then the total.
    first_children: Vec<u32>,
    /// The length of the longest word.
    pub depth: usize,
}

impl Trie {
    /// The words of a support, at the same positions.
    pub(crate) fn of_support(support: &Support) -> Self {
        let Shape { channels, depth } = support.shape;
        let dense = (0..support.shape.level_start(support.dense_depth + 1))
            .map(|word| (word % channels, (word / channels).checked_sub(1)));
        let listed = (1..=depth)
            .filter_map(|level| Some((level, support.listed(level)?)))
            .flat_map(|(level, listed)| {
                listed.endings.iter().map(move |&(letter, rest)| {
                    (letter as usize, (level > 1).then_some(rest as usize))
                })
            });
        Self::new(depth, dense.chain(listed))
    }

    /// The prefixes of the Lyndon words.
    pub(crate) fn of_lyndon_prefixes(shape: Shape, levels: &[Vec<Prefix>]) -> Self {
        let mut words = Vec::new();
        let mut parents_start = None;
        for level in levels {
            let start = words.len();
            words.extend(level.iter().map(|prefix| {
                (prefix.rank % shape.channels, parents_start.map(|start| start + prefix.parent))
            }));
            parents_start = Some(start);
        }
        Self::new(shape.depth, words.into_iter())
    }

    /// From each word's last letter and its parent, in order.
    fn new(depth: usize, words: impl Iterator<Item = (usize, Option<usize>)>) -> Self {
        let (mut letters, mut first_children) = (Vec::new(), Vec::new());
        for (letter, parent) in words {
            first_children.resize(parent.map_or(0, |parent| parent + 1), letters.len() as u32);
            letters.push(letter as u32);
        }
        first_children.resize(letters.len() + 1, letters.len() as u32);
        let mut trie = Self { heights: vec![0; letters.len()], letters, first_children, depth };
        for word in (0..trie.len()).rev() {
            trie.heights[word] =
                trie.heights[trie.children(word)].iter().max().map_or(0, |tallest| tallest + 1);
        }
        trie
    }

    pub(crate) fn len(&self) -> usize {
        self.letters.len()
    }

    /// The words of one letter.
    pub(crate) fn roots(&self) -> Range<usize> {
        0..self.first_children[0] as usize
    }

    #[inline(always)]
    pub(crate) fn children(&self, word: usize) -> Range<usize> {
        self.first_children[word] as usize..self.first_children[word + 1] as usize
    }
}

impl Table for Trie {
    fn bytes(&self) -> usize {
        9 * self.len()
    }
}
