//! The walk: advances the terms of a trie's words over some steps of a path.
//!
//! A step `dx` multiplies the signature by `exp(dx)`. Horner's rule does that with one
//! multiply-add per word `w = p·a` and per level `j` that remains below it:
//!
//! ```text
//! R(w, j) = (S(w) + R(p, j + 1) · dx[a]) / j     R(empty, j) = 1 / j
//! S(w)   +=         R(p, 1)     · dx[a]
//! ```
//!
//! A strict step multiplies by `1 + dx`, and then `R(w, 1) = S(w)` is the only row.
//!
//! The walk is depth first, and a word hands its rows `R` to its children for a whole [`Block`]
//! of steps at once. The last three levels, which hold most of the work, keep their rows in
//! registers. Blocking over time, not over words, means that an irregular trie runs as fast as a
//! full one.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::tile::Tile;
use super::trie::{Node, Trie};
use crate::base::sealed::Float as _;
use crate::base::{Float, Lanes, Wide, registers};

/// The steps in a block. Three rows of this many vectors fit in 32 registers.
pub(crate) const BLOCK: usize = 8;

/// One value at each step of a block.
pub(crate) type Block<V> = [V; BLOCK];

/// An increment: one per lane, or one scalar that all lanes share.
pub(crate) trait Increment<S: Simd, V>: Copy {
    fn spread(self, simd: S) -> V;
}

impl<S: Simd, V: Lanes<S>> Increment<S, V> for V {
    #[inline(always)]
    fn spread(self, _: S) -> Self {
        self
    }
}

impl<S: Simd, T: Float> Increment<S, Wide<S, T>> for T {
    #[inline(always)]
    fn spread(self, simd: S) -> Wide<S, T> {
        Wide::splat(simd, self)
    }
}

/// Consecutive blocks, each with `stride` entries: a block's increments by channel, or a word's
/// rows by level. A stride of 0 repeats the same entries for every block.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<'a, V> {
    pub entries: &'a [Block<V>],
    pub stride: usize,
}

impl<'a, V> Blocks<'a, V> {
    #[inline(always)]
    pub(super) fn get(self, block: usize) -> &'a [Block<V>] {
        &self.entries[block * self.stride..]
    }
}

/// The rows that are alive at once, per block, below a word that is `height` above the leaves.
pub(crate) fn rows_below(height: usize) -> usize {
    (3..height).sum()
}

/// One pass of a trie over `blocks` blocks of increments.
pub(crate) struct Walk<'a, X> {
    pub trie: &'a Trie,
    pub increments: Blocks<'a, X>,
    pub blocks: usize,
    pub strict: bool,
}

impl<X> Walk<'_, X> {
    /// Advances every word's term. `parent` holds the rows of the word that the trie hangs from,
    /// and `spare` has room for [`rows_below`] it.
    #[inline(always)]
    pub(crate) fn run<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        parent: Blocks<V>,
        spare: &mut [Block<V>],
        terms: &mut [V],
    ) where
        X: Increment<S, V>,
    {
        let terms = Cell::from_mut(terms).as_slice_of_cells();
        let (nodes, roots) = (&self.trie.nodes[..], 0..self.trie.roots);
        if roots.is_empty() {
            return;
        }
        if self.strict {
            self.siblings::<S, V, true>(simd, nodes, roots, parent, spare, terms);
        } else {
            self.siblings::<S, V, false>(simd, nodes, roots, parent, spare, terms);
        }
    }

    #[simd]
    fn siblings<S: Simd, V: Lanes<S>, const STRICT: bool>(
        &self,
        simd: S,
        nodes: &[Node],
        words: Range<usize>,
        parent: Blocks<V>,
        spare: &mut [Block<V>],
        terms: &[Cell<V>],
    ) where
        X: Increment<S, V>,
    {
        let (all, blocks, increments) =
            (Words { nodes, terms: &terms[..nodes.len()] }, self.blocks, self.increments);
        let tile = Tile { parent, increments, blocks, terms };
        let each_block = (0..blocks).map(|block| (parent.get(block), increments.get(block)));
        // In a trie of one or two levels, the words of one letter are leaves or twigs.
        if self.trie.depth <= 2 {
            for (parent, increments) in each_block {
                if self.trie.depth == 1 {
                    leaves(simd, all, words.clone(), &{ parent[0] }, increments);
                } else {
                    let rows = [&parent[0], &parent[usize::from(!STRICT)]];
                    twigs::<S, V, X, STRICT>(simd, all, words.clone(), rows, increments);
                }
            }
            return;
        }
        for (node, term) in all.get(words) {
            let (letter, each_block) = (node.last_letter as usize, each_block.clone());
            match node.height as usize {
                2 if !STRICT && node.is_tiled && tile.try_run(simd, nodes, node, term) => {}
                ..=2 => {
                    for (parent, increments) in each_block {
                        bough::<S, V, X, STRICT>(simd, all, node, term, parent, increments);
                    }
                }
                height => {
                    let stride = if STRICT { 1 } else { height };
                    let (rows, spare) = spare.split_at_mut(blocks * stride);
                    for (block, (parent, increments)) in each_block.enumerate() {
                        let rows = &mut rows[block * stride..][..stride];
                        advance::<S, V, X, STRICT>(simd, parent, &increments[letter], term, rows);
                    }
                    let rows = Blocks { entries: rows, stride };
                    self.siblings::<S, V, STRICT>(simd, nodes, node.children(), rows, spare, terms);
                }
            }
        }
    }
}

/// A trie's words with their terms. Cells let a word be held while those below it change.
#[derive(Clone, Copy)]
struct Words<'a, V> {
    nodes: &'a [Node],
    terms: &'a [Cell<V>],
}

impl<'a, V> Words<'a, V> {
    #[inline(always)]
    fn get(self, words: Range<usize>) -> impl Iterator<Item = (&'a Node, &'a Cell<V>)> {
        self.nodes[words.clone()].iter().zip(&self.terms[words])
    }
}

/// Advances one word's term over a block, and fills in its `rows`.
#[inline(always)]
pub(crate) fn advance<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    parent: &[Block<V>],
    dx: &Block<X>,
    term: &Cell<V>,
    rows: &mut [Block<V>],
) {
    let before = accumulate(simd, &parent[0], dx, term);
    if STRICT {
        rows.iter_mut().take(1).for_each(|row| *row = before);
        return;
    }
    let parent = &parent[..=rows.len()];
    for (j, row) in (1..).zip(rows) {
        *row = horner_row(
            simd,
            &before,
            &parent[j],
            dx,
            Some(V::splat(simd, V::Scalar::RECIPROCALS[j])),
        );
    }
}

/// A word at most two levels above the leaves, with everything below it.
#[inline(always)]
fn bough<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    all: Words<V>,
    node: &Node,
    term: &Cell<V>,
    parent: &[Block<V>],
    increments: &[Block<X>],
) {
    let dx = &increments[node.last_letter as usize];
    let before = accumulate(simd, &parent[0], dx, term);
    if node.height == 0 {
        return;
    }
    let (first, second) = if STRICT {
        (before, before)
    } else {
        // Just above leaves, the second row is not used, and the parent may have none for it.
        let third = &parent[usize::from(node.height)];
        (
            horner_row(simd, &before, &parent[1], dx, None),
            horner_row(simd, &before, third, dx, Some(V::constant(simd, 0.5))),
        )
    };
    twigs::<S, V, X, STRICT>(simd, all, node.children(), [&first, &second], increments);
}

/// Siblings whose children, if any, are leaves.
#[inline(always)]
fn twigs<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    all: Words<V>,
    words: Range<usize>,
    parent: [&Block<V>; 2],
    increments: &[Block<X>],
) {
    let dx = |node: &Node| &increments[node.last_letter as usize];
    let mut words = all.get(words);
    while let Some((node, term)) = words.next() {
        let row = twig_row::<S, V, X, STRICT>(simd, parent, dx(node), term);
        let mut children = node.children();
        // Two twigs at once load each leaf's increments half as often.
        if registers::<V>() >= 32
            && node.shares_leaves
            && let Some((next, term)) = words.next()
        {
            let next_row = twig_row::<S, V, X, STRICT>(simd, parent, dx(next), term);
            let mut next_children = next.children();
            let shared = children.len().min(next_children.len());
            (children.end, next_children.end) = (children.end - shared, next_children.end - shared);
            for ((node, term), next_term) in all
                .get(children.end..children.end + shared)
                .zip(&all.terms[next_children.end..][..shared])
            {
                let dx = *dx(node);
                leaf(simd, &row, &dx, term);
                leaf(simd, &next_row, &dx, next_term);
            }
            leaves(simd, all, next_children, &next_row, increments);
        }
        leaves(simd, all, children, &row, increments);
    }
}

#[inline(always)]
fn leaves<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    all: Words<V>,
    words: Range<usize>,
    parent: &Block<V>,
    increments: &[Block<X>],
) {
    for (node, term) in all.get(words) {
        leaf(simd, parent, &increments[node.last_letter as usize], term);
    }
}

/// Advances a twig's term, and returns the row for its leaves.
#[inline(always)]
pub(super) fn twig_row<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    parent: [&Block<V>; 2],
    dx: &Block<X>,
    term: &Cell<V>,
) -> Block<V> {
    let before = accumulate(simd, parent[0], dx, term);
    if STRICT { before } else { horner_row(simd, &before, parent[1], dx, None) }
}

#[inline(always)]
fn leaf<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    parent: &Block<V>,
    dx: &Block<X>,
    term: &Cell<V>,
) {
    // Two short chains overlap better than one long one.
    let (mut even, mut odd) = (parent[0] * dx[0].spread(simd), parent[1] * dx[1].spread(simd));
    for t in 1..BLOCK / 2 {
        even = parent[2 * t].mul_add(dx[2 * t].spread(simd), even);
        odd = parent[2 * t + 1].mul_add(dx[2 * t + 1].spread(simd), odd);
    }
    term.set(term.get() + (even + odd));
}

/// Adds `parent · dx` to `term` step by step, and returns its value before each step.
///
/// The change is summed apart, so that the term is rounded once per block and not once per step.
#[inline(always)]
fn accumulate<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    parent: &Block<V>,
    dx: &Block<X>,
    term: &Cell<V>,
) -> Block<V> {
    let start = term.get();
    let mut before = [start; BLOCK];
    let mut change = parent[0] * dx[0].spread(simd);
    for t in 1..BLOCK {
        before[t] = start + change;
        // Not fused: the chain then waits on additions alone, which are twice as quick.
        change = change + parent[t] * dx[t].spread(simd);
    }
    term.set(start + change);
    before
}

/// `(before + parent · dx) · scale` at each step.
#[inline(always)]
fn horner_row<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    before: &Block<V>,
    parent: &Block<V>,
    dx: &Block<X>,
    scale: Option<V>,
) -> Block<V> {
    let mut row = *before;
    for t in 0..BLOCK {
        row[t] = parent[t].mul_add(dx[t].spread(simd), before[t]);
        if let Some(scale) = scale {
            row[t] = row[t] * scale;
        }
    }
    row
}
