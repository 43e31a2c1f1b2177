//! The kernel: advances the terms of a trie's words over some steps of a path.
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

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Trie;
use crate::Float;
use crate::simd::{Lanes, Wide};

/// The steps in a block. Three rows of this many vectors fit in 32 registers.
pub(crate) const BLOCK: usize = 8;

/// One value at each step of a block.
pub(crate) type Block<V> = [V; BLOCK];

/// An increment: one per lane, or one scalar that all lanes share.
pub(crate) trait Increment<S: Simd, V>: Copy {
    fn spread(self, simd: S) -> V;
}

impl<S: Simd, T: Float> Increment<S, Wide<S, T>> for Wide<S, T> {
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
    fn get(self, block: usize) -> &'a [Block<V>] {
        &self.entries[block * self.stride..]
    }
}

/// The rows of the empty word.
pub(crate) fn root_rows<S: Simd, V: Lanes<S>>(simd: S, depth: usize) -> Vec<Block<V>> {
    (1..=depth).map(|j| [V::constant(simd, 1.0 / j as f64); BLOCK]).collect()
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
        if self.strict {
            self.siblings::<S, V, true>(simd, self.trie.roots(), parent, spare, terms);
        } else {
            self.siblings::<S, V, false>(simd, self.trie.roots(), parent, spare, terms);
        }
    }

    #[simd]
    fn siblings<S: Simd, V: Lanes<S>, const STRICT: bool>(
        &self,
        simd: S,
        words: Range<usize>,
        parent: Blocks<V>,
        spare: &mut [Block<V>],
        terms: &mut [V],
    ) where
        X: Increment<S, V>,
    {
        let trie = self.trie;
        for word in words {
            let (letter, height) = (trie.letters[word] as usize, usize::from(trie.heights[word]));
            if height <= 2 {
                for block in 0..self.blocks {
                    let (increments, parent) = (self.increments.get(block), parent.get(block));
                    let second = &parent[usize::from(!STRICT && height > 0)];
                    match height {
                        0 => leaf(simd, &parent[0], &increments[letter], &mut terms[word]),
                        1 => twig::<S, V, X, STRICT>(
                            simd,
                            trie,
                            word,
                            [&parent[0], second],
                            increments,
                            terms,
                        ),
                        _ => bough::<S, V, X, STRICT>(simd, trie, word, parent, increments, terms),
                    }
                }
            } else {
                let stride = if STRICT { 1 } else { height };
                let (rows, spare) = spare.split_at_mut(self.blocks * stride);
                for (block, rows) in rows.chunks_exact_mut(stride).enumerate() {
                    advance::<S, V, X, STRICT>(
                        simd,
                        parent.get(block),
                        &self.increments.get(block)[letter],
                        &mut terms[word],
                        rows,
                    );
                }
                self.siblings::<S, V, STRICT>(
                    simd,
                    trie.children(word),
                    Blocks { entries: rows, stride },
                    spare,
                    terms,
                );
            }
        }
    }
}

/// Advances one word's term over a block, and fills in its `rows`.
#[inline(always)]
pub(crate) fn advance<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    parent: &[Block<V>],
    dx: &Block<X>,
    term: &mut V,
    rows: &mut [Block<V>],
) {
    let before = accumulate(simd, &parent[0], dx, term);
    if STRICT {
        rows.iter_mut().take(1).for_each(|row| *row = before);
        return;
    }
    let parent = &parent[..=rows.len()];
    for (j, row) in (1..).zip(rows) {
        *row = horner_row(simd, &before, &parent[j], dx, Some(RECIPROCALS[j]));
    }
}

/// `1 / j`, so that the walk never divides.
static RECIPROCALS: [f64; crate::MAX_DEPTH + 1] = {
    let mut table = [0.0; crate::MAX_DEPTH + 1];
    let mut j = 1;
    while j < table.len() {
        table[j] = 1.0 / j as f64;
        j += 1;
    }
    table
};

/// A word two levels above the leaves, with everything below it.
#[inline(always)]
fn bough<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    trie: &Trie,
    word: usize,
    parent: &[Block<V>],
    increments: &[Block<X>],
    terms: &mut [V],
) {
    let dx = &increments[trie.letters[word] as usize];
    let before = accumulate(simd, &parent[0], dx, &mut terms[word]);
    let (first, second) = if STRICT {
        (before, before)
    } else {
        (
            horner_row(simd, &before, &parent[1], dx, None),
            horner_row(simd, &before, &parent[2], dx, Some(0.5)),
        )
    };
    for child in trie.children(word) {
        twig::<S, V, X, STRICT>(simd, trie, child, [&first, &second], increments, terms);
    }
}

/// A word whose children, if any, are leaves.
#[inline(always)]
fn twig<S: Simd, V: Lanes<S>, X: Increment<S, V>, const STRICT: bool>(
    simd: S,
    trie: &Trie,
    word: usize,
    parent: [&Block<V>; 2],
    increments: &[Block<X>],
    terms: &mut [V],
) {
    let dx = &increments[trie.letters[word] as usize];
    let before = accumulate(simd, parent[0], dx, &mut terms[word]);
    let row = if STRICT { before } else { horner_row(simd, &before, parent[1], dx, None) };
    let leaves = trie.children(word);
    for (&letter, term) in trie.letters[leaves.clone()].iter().zip(&mut terms[leaves]) {
        leaf(simd, &row, &increments[letter as usize], term);
    }
}

#[inline(always)]
fn leaf<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    parent: &Block<V>,
    dx: &Block<X>,
    term: &mut V,
) {
    // Two short chains overlap better than one long one.
    let (mut even, mut odd) = (parent[0] * dx[0].spread(simd), parent[1] * dx[1].spread(simd));
    for t in 1..BLOCK / 2 {
        even = parent[2 * t].mul_add(dx[2 * t].spread(simd), even);
        odd = parent[2 * t + 1].mul_add(dx[2 * t + 1].spread(simd), odd);
    }
    *term = *term + (even + odd);
}

/// Adds `parent · dx` to `term` step by step, and returns its value before each step.
#[inline(always)]
fn accumulate<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    parent: &Block<V>,
    dx: &Block<X>,
    term: &mut V,
) -> Block<V> {
    let mut sum = *term;
    let mut before = [sum; BLOCK];
    for t in 0..BLOCK {
        before[t] = sum;
        sum = parent[t].mul_add(dx[t].spread(simd), sum);
    }
    *term = sum;
    before
}

/// `(before + parent · dx) · scale` at each step.
#[inline(always)]
fn horner_row<S: Simd, V: Lanes<S>, X: Increment<S, V>>(
    simd: S,
    before: &Block<V>,
    parent: &Block<V>,
    dx: &Block<X>,
    scale: Option<f64>,
) -> Block<V> {
    let mut row = *before;
    for t in 0..BLOCK {
        row[t] = parent[t].mul_add(dx[t].spread(simd), before[t]);
        if let Some(scale) = scale {
            row[t] = row[t] * V::constant(simd, scale);
        }
    }
    row
}
