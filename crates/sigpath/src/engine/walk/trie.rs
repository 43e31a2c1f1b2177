//! A prefix-closed set of words, as the tree that the walk walks.

use std::ops::Range;

use super::tile::Rectangle;
use crate::base::Cached;
use crate::math::{Prefix, Shape, Support};

/// With fewer leaves in common, taking two twigs at once costs more than it saves.
const MIN_SHARED_LEAVES: u32 = 4;

/// Words numbered by level and then lexicographically, so that siblings are consecutive.
pub(crate) struct Trie {
    pub nodes: Vec<Node>,
    /// The number of words of one letter, which come first.
    pub roots: usize,
    /// The length of the longest word.
    pub depth: usize,
}

/// One word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    pub last_letter: u32,
    /// How many letters the longest word below this one adds to it.
    pub height: u8,
    /// Whether the words below this one form a [`Rectangle`].
    pub is_tiled: bool,
    /// Whether this word and the next have many children, and those of one end with those of the
    /// other.
    pub shares_leaves: bool,
    first_child: u32,
    child_count: u32,
}

impl Node {
    #[inline(always)]
    pub(crate) fn children(&self) -> Range<usize> {
        self.first_child as usize..self.first_child as usize + self.child_count as usize
    }
}

impl Trie {
    /// The words of a support, at the same positions.
    pub(crate) fn of_support(support: &Support) -> Self {
        Self::new(support.shape.depth, support.endings())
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

    /// The words below the top level, at the same positions, unless there is only one level.
    pub(crate) fn without_top(&self) -> Self {
        let depth = (self.depth - 1).max(1);
        let mut words: Vec<_> = (0..self.roots).map(|word| (word, None)).collect();
        let mut level = 0..self.roots;
        for _ in 1..depth {
            let children =
                |parent: usize| self.nodes[parent].children().map(move |word| (word, Some(parent)));
            words.extend(level.clone().flat_map(children));
            level = level.end..words.len();
        }
        Self::new(
            depth,
            words.into_iter().map(|(word, parent)| (self.nodes[word].last_letter as usize, parent)),
        )
    }

    /// From each word's last letter and its parent, in order.
    fn new(depth: usize, words: impl Iterator<Item = (usize, Option<usize>)>) -> Self {
        let (mut nodes, mut roots) = (Vec::<Node>::new(), 0);
        for (letter, parent) in words {
            let word = nodes.len() as u32;
            match parent.map(|parent| &mut nodes[parent]) {
                Some(parent) => {
                    parent.first_child = word - parent.child_count;
                    parent.child_count += 1;
                }
                None => roots += 1,
            }
            nodes.push(Node { last_letter: letter as u32, ..Node::default() });
        }
        for word in (0..nodes.len()).rev() {
            let heights = nodes[nodes[word].children()].iter().map(|child| child.height + 1);
            nodes[word].height = heights.max().unwrap_or(0);
            nodes[word].is_tiled = Rectangle::is_below(&nodes, &nodes[word]);
            let letters =
                |node: &Node| nodes[node.children()].iter().rev().map(|child| child.last_letter);
            nodes[word].shares_leaves = nodes.get(word + 1).is_some_and(|next| {
                nodes[word].child_count.min(next.child_count) >= MIN_SHARED_LEAVES
                    && letters(&nodes[word]).zip(letters(next)).all(|(a, b)| a == b)
            });
        }
        Self { nodes, roots, depth }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }
}

impl Cached for Trie {
    fn bytes(&self) -> usize {
        size_of_val(self.nodes.as_slice())
    }
}
