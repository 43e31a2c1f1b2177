//! The [`walk`](super::walk) in reverse: from the cotangent of the terms after a block of steps, to
//! that of the terms before it and of its increments.
//!
//! A word makes its rows again from its term at the block's start, so no step is ever undone. Its
//! children add to the cotangents `R̄` of those rows, and it then passes them on:
//!
//! ```text
//! Z(j) = R̄(w, j) / j       R̄(p, j + 1) += Z(j) · dx[a]      dx̄[a] += Z(j) · R(p, j + 1)
//!                          R̄(p, 1)     += S̄(w) · dx[a]      dx̄[a] += S̄(w) · R(p, 1)
//! S̄(w) += Σ Z(j)
//! ```
//!
//! A leaf has no rows, so its term is never needed and its cotangent never changes.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::recurrence::{BLOCK, Block, advance, twig_row};
use super::trie::Node;
use crate::base::sealed::Float as _;
use crate::base::{Lanes, registers};

/// The rows and their cotangents that are alive at once in a trie of this depth.
pub(super) fn spare_rows(depth: usize) -> usize {
    depth * depth
}

/// One block of steps.
pub(super) struct Pull<'a, V> {
    pub nodes: &'a [Node],
    /// The terms before the block, of every word that has children.
    pub terms: &'a [V],
    pub cotangents: &'a mut [V],
    pub increments: &'a [Block<V>],
    /// Added to.
    pub gradients: &'a mut [Block<V>],
}

impl<V: Copy> Pull<'_, V> {
    /// `parent` holds the rows of the words' parent, and `bars` their cotangents.
    #[simd]
    pub(super) fn siblings<S: Simd, const STRICT: bool>(
        &mut self,
        simd: S,
        mut words: Range<usize>,
        parent: &[Block<V>],
        bars: &mut [Block<V>],
        spare: &mut [Block<V>],
    ) where
        V: Lanes<S>,
    {
        let (nodes, zeros) = (self.nodes, [V::zero(simd); BLOCK]);
        while let Some(word) = words.next() {
            let node = &nodes[word];
            match usize::from(node.height) {
                0 => self.retreat::<S, STRICT>(simd, word, parent, bars, &[]),
                1 if registers::<V>() >= 32
                    && node.shares_leaves
                    && !words.is_empty()
                    && nodes[word + 1].height == 1 =>
                {
                    words.next();
                    self.two_twigs::<S, STRICT>(simd, word, parent, bars);
                }
                1 => {
                    let row = self.twig_row::<S, STRICT>(simd, word, parent);
                    let word_bars = self.leaves(simd, node.children(), &row, zeros);
                    self.retreat::<S, STRICT>(simd, word, parent, bars, &[word_bars]);
                }
                2 if !STRICT => self.branch::<S, STRICT>(simd, word, 2, parent, bars, spare),
                height => {
                    let count = if STRICT { 1 } else { height };
                    self.branch::<S, STRICT>(simd, word, count, parent, bars, spare);
                }
            }
        }
    }

    /// A word with `count` rows, and everything below it.
    #[inline(always)]
    fn branch<S: Simd, const STRICT: bool>(
        &mut self,
        simd: S,
        word: usize,
        count: usize,
        parent: &[Block<V>],
        bars: &mut [Block<V>],
        spare: &mut [Block<V>],
    ) where
        V: Lanes<S>,
    {
        let (node, (word_bars, spare)) = (&self.nodes[word], spare.split_at_mut(2 * count));
        let (dx, (rows, word_bars)) =
            (&self.increments[node.last_letter as usize], word_bars.split_at_mut(count));
        advance::<S, V, V, STRICT>(simd, parent, dx, &Cell::new(self.terms[word]), rows);
        word_bars.fill([V::zero(simd); BLOCK]);
        self.siblings::<S, STRICT>(simd, node.children(), rows, word_bars, spare);
        self.retreat::<S, STRICT>(simd, word, parent, bars, word_bars);
    }

    #[inline(always)]
    fn twig_row<S: Simd, const STRICT: bool>(
        &self,
        simd: S,
        word: usize,
        parent: &[Block<V>],
    ) -> Block<V>
    where
        V: Lanes<S>,
    {
        let (rows, dx) = (
            [&parent[0], &parent[usize::from(!STRICT)]],
            &self.increments[self.nodes[word].last_letter as usize],
        );
        twig_row::<S, V, V, STRICT>(simd, rows, dx, &Cell::new(self.terms[word]))
    }

    /// Two twigs at once read and write each leaf's gradient half as often.
    #[inline(always)]
    fn two_twigs<S: Simd, const STRICT: bool>(
        &mut self,
        simd: S,
        word: usize,
        parent: &[Block<V>],
        bars: &mut [Block<V>],
    ) where
        V: Lanes<S>,
    {
        let (mut one, mut other) = (self.nodes[word].children(), self.nodes[word + 1].children());
        let shared = one.len().min(other.len());
        (one.end, other.end) = (one.end - shared, other.end - shared);
        let rows = [
            self.twig_row::<S, STRICT>(simd, word, parent),
            self.twig_row::<S, STRICT>(simd, word + 1, parent),
        ];
        let pairs = self.cotangents[one.end..][..shared]
            .iter()
            .zip(&self.cotangents[other.end..][..shared]);
        let leaves = self.nodes[one.end..][..shared].iter().zip(pairs);
        // Two passes, since the rows and their cotangents together would not fit in registers.
        for (node, (&first, &second)) in leaves.clone() {
            let gradient = &mut self.gradients[node.last_letter as usize];
            for t in 0..BLOCK {
                gradient[t] = second.mul_add(rows[1][t], first.mul_add(rows[0][t], gradient[t]));
            }
        }
        let mut word_bars = [[V::zero(simd); BLOCK]; 2];
        for (node, (&first, &second)) in leaves {
            let dx = &self.increments[node.last_letter as usize];
            for t in 0..BLOCK {
                (word_bars[0][t], word_bars[1][t]) =
                    (first.mul_add(dx[t], word_bars[0][t]), second.mul_add(dx[t], word_bars[1][t]));
            }
        }
        let first = self.leaves(simd, one, &rows[0], word_bars[0]);
        self.retreat::<S, STRICT>(simd, word, parent, bars, &[first]);
        let second = self.leaves(simd, other, &rows[1], word_bars[1]);
        self.retreat::<S, STRICT>(simd, word + 1, parent, bars, &[second]);
    }

    /// Returns `bar` with what some leaves add to the cotangent of their parent's `row`.
    #[inline(always)]
    fn leaves<S: Simd>(
        &mut self,
        _: S,
        words: Range<usize>,
        row: &Block<V>,
        mut bar: Block<V>,
    ) -> Block<V>
    where
        V: Lanes<S>,
    {
        for (node, &cotangent) in self.nodes[words.clone()].iter().zip(&self.cotangents[words]) {
            let letter = node.last_letter as usize;
            let (dx, gradient) = (&self.increments[letter], &mut self.gradients[letter]);
            for t in 0..BLOCK {
                bar[t] = cotangent.mul_add(dx[t], bar[t]);
                gradient[t] = cotangent.mul_add(row[t], gradient[t]);
            }
        }
        bar
    }

    /// Passes on the cotangents `own` of one word's rows.
    #[inline(always)]
    fn retreat<S: Simd, const STRICT: bool>(
        &mut self,
        simd: S,
        word: usize,
        parent: &[Block<V>],
        bars: &mut [Block<V>],
        word_bars: &[Block<V>],
    ) where
        V: Lanes<S>,
    {
        let letter = self.nodes[word].last_letter as usize;
        let (dx, mut gradient) = (self.increments[letter], self.gradients[letter]);
        let mut sum = word_bars.first().copied().unwrap_or([V::zero(simd); BLOCK]);
        for j in 1..=if STRICT { 0 } else { word_bars.len() } {
            let (row, bar, scale) =
                (&parent[j], &mut bars[j], V::splat(simd, V::Scalar::RECIPROCALS[j]));
            for t in 0..BLOCK {
                let scaled = if j == 1 { word_bars[0][t] } else { word_bars[j - 1][t] * scale };
                sum[t] = if j == 1 { scaled } else { sum[t] + scaled };
                bar[t] = scaled.mul_add(dx[t], bar[t]);
                gradient[t] = scaled.mul_add(row[t], gradient[t]);
            }
        }
        let (mut after, row, bar) = (self.cotangents[word], &parent[0], &mut bars[0]);
        for t in (0..BLOCK).rev() {
            bar[t] = after.mul_add(dx[t], bar[t]);
            gradient[t] = after.mul_add(row[t], gradient[t]);
            after = after + sum[t];
        }
        (self.cotangents[word], self.gradients[letter]) = (after, gradient);
    }
}
