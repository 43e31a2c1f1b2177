//! A faster walk for the commonest kind of *bough*, a word two levels above the leaves.
//!
//! When its children have consecutive letters, and share one run of consecutive letters for their
//! own children, the terms below it form a rectangle. If that fits in registers it can stay there
//! for a whole pass, where the general walk loads and stores each term once per block.

use std::cell::Cell;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::recurrence::{BLOCK, Blocks, Increment};
use super::trie::Node;
use crate::base::{Lanes, registers};

/// The most leaves per twig in a tile. With more, the general walk is as fast.
const MAX_LEAVES: usize = 4;

/// The rectangle below a bough. Its first twig may lack some leading leaves, as happens among
/// Lyndon words; those are computed and not stored.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    twigs: usize,
    leaves: usize,
    /// The first twig's number and letter.
    twig: usize,
    twig_letter: usize,
    /// The number that the first twig's first leaf has or would have, and its letter.
    leaf: usize,
    leaf_letter: usize,
    /// The leaves that the first twig lacks.
    lacking: usize,
}

impl Rectangle {
    /// The rectangle below a bough for which [`Self::is_below`] holds.
    #[inline(always)]
    fn below(nodes: &[Node], bough: &Node) -> Self {
        let twigs = &nodes[bough.children()];
        let (first, last) = (&twigs[0], twigs[twigs.len() - 1].children());
        Self {
            twigs: twigs.len(),
            leaves: last.len(),
            twig: bough.children().start,
            twig_letter: first.last_letter as usize,
            leaf: last.end - twigs.len() * last.len(),
            leaf_letter: nodes[last.start].last_letter as usize,
            lacking: last.len() - first.children().len(),
        }
    }

    pub(super) fn is_below(nodes: &[Node], bough: &Node) -> bool {
        let letters = |node: &Node| nodes[node.children()].iter().map(|child| child.last_letter);
        let is_run =
            |node: &Node| letters(node).zip(letters(node).skip(1)).all(|(a, b)| a + 1 == b);
        let ([first, .., last] | [first @ last]) = &nodes[bough.children()] else { return false };
        let ends_like_last =
            |twig: &Node| letters(twig).rev().eq(letters(last).rev().take(twig.children().len()));
        bough.height == 2
            && (1..=MAX_LEAVES).contains(&last.children().len())
            && last.children().end >= bough.children().len() * last.children().len()
            && is_run(bough)
            && is_run(last)
            && ends_like_last(first)
            && nodes[bough.children()][1..].iter().all(|twig| letters(twig).eq(letters(last)))
    }
}

/// One pass over one bough.
pub(super) struct Tile<'a, V, X> {
    pub parent: Blocks<'a, V>,
    pub increments: Blocks<'a, X>,
    pub blocks: usize,
    pub terms: &'a [Cell<V>],
}

/// The most twigs whose terms fit in registers beside the operands, by leaves per twig.
const fn max_twigs(registers: usize, leaves: usize) -> usize {
    match (registers, leaves) {
        (32, _) | (_, 1) => 4,
        (_, 2) => 2,
        _ => 0,
    }
}

impl<V: Copy, X> Tile<'_, V, X> {
    /// Advances a bough that has a rectangle below it, unless this CPU has too few registers.
    #[inline(always)]
    pub(super) fn try_run<S: Simd>(
        &self,
        simd: S,
        nodes: &[Node],
        bough: &Node,
        term: &Cell<V>,
    ) -> bool
    where
        V: Lanes<S>,
        X: Increment<S, V>,
    {
        let mut rest = Rectangle::below(nodes, bough);
        let (letter, before) = (bough.last_letter as usize, term.get());
        let most = max_twigs(registers::<V>(), rest.leaves);
        while most > 0 && rest.twigs > 0 {
            // Each slice of a tall rectangle repeats the bough's own steps.
            term.set(before);
            let twigs =
                if rest.twigs <= most { rest.twigs } else { most.min(rest.twigs.div_ceil(2)) };
            macro_rules! sizes {
                ($($twigs:literal: $($leaves:literal)*;)*) => {
                    match (twigs, rest.leaves) {
                        $($(($twigs, $leaves)
                            if const { $twigs <= max_twigs(registers::<V>(), $leaves) } =>
                        {
                            self.run::<S, $twigs, $leaves>(simd, &rest, letter, term);
                        })*)*
                        _ => unreachable!("max_twigs allows only these sizes"),
                    }
                };
            }
            sizes! { 1: 1 2 3 4; 2: 1 2 3 4; 3: 1 2 3 4; 4: 1 2 3 4; }
            rest.twigs -= twigs;
            rest.twig += twigs;
            rest.twig_letter += twigs;
            rest.leaf += twigs * rest.leaves;
            rest.lacking = 0;
        }
        most > 0
    }

    #[simd]
    #[inline(never)]
    fn run<S: Simd, const TWIGS: usize, const LEAVES: usize>(
        &self,
        simd: S,
        at: &Rectangle,
        letter: usize,
        term: &Cell<V>,
    ) where
        V: Lanes<S>,
        X: Increment<S, V>,
    {
        let twig_terms = &self.terms[at.twig..][..TWIGS];
        let leaf_terms = &self.terms[at.leaf..][..TWIGS * LEAVES];
        // These hold the change over this pass. See `accumulate` for why.
        let zero = V::zero(simd);
        let (mut bough, mut twigs, mut leaves) = (zero, [zero; TWIGS], [[zero; LEAVES]; TWIGS]);
        let half = V::constant(simd, 0.5);
        for block in 0..self.blocks {
            let (parent, increments) = (&self.parent.get(block)[..3], self.increments.get(block));
            let (twig_dx, leaf_dx) =
                (&increments[at.twig_letter..][..TWIGS], &increments[at.leaf_letter..][..LEAVES]);
            for t in 0..BLOCK {
                let (dx, before) = (increments[letter][t].spread(simd), term.get() + bough);
                let (first, second) =
                    (parent[1][t].mul_add(dx, before), parent[2][t].mul_add(dx, before) * half);
                bough = parent[0][t].mul_add(dx, bough);
                for i in 0..TWIGS {
                    let dx = twig_dx[i][t].spread(simd);
                    let row = second.mul_add(dx, twig_terms[i].get() + twigs[i]);
                    twigs[i] = first.mul_add(dx, twigs[i]);
                    for j in 0..LEAVES {
                        leaves[i][j] = row.mul_add(leaf_dx[j][t].spread(simd), leaves[i][j]);
                    }
                }
            }
        }
        let add = |term: &Cell<V>, change| term.set(term.get() + change);
        add(term, bough);
        for i in 0..TWIGS {
            add(&twig_terms[i], twigs[i]);
            for j in 0..LEAVES {
                if i > 0 || j >= at.lacking {
                    add(&leaf_terms[i * LEAVES + j], leaves[i][j]);
                }
            }
        }
    }
}
