//! Bases of nested brackets, `[a, b] = ab − ba`, and their expansions into words.

use std::ops::Range;

use super::Basis;
use crate::base::{Result, Watch, memory};
use crate::math::{Entry, Shape, Sparse, lyndon, merge};

/// A basis of the free Lie algebra: the letters, then brackets of two earlier elements, by level.
pub(crate) struct Brackets {
    shape: Shape,
    /// The two halves of each element after the letters.
    halves: Vec<(u32, u32)>,
    /// Where each level starts, from level 1, and then the total.
    starts: Vec<usize>,
    /// Of two elements whose bracket is not in the basis, the one to split has the higher rank.
    split_ranks: Vec<u64>,
}

impl Brackets {
    /// The Hall basis, or for any other `basis` the Lyndon one.
    pub(crate) fn new(shape: Shape, basis: Basis, watch: &Watch) -> Result<Self> {
        if basis == Basis::Hall { Self::hall(shape, watch) } else { Self::lyndon(shape, watch) }
    }

    /// Each Lyndon word, split before its smallest proper suffix.
    fn lyndon(shape: Shape, watch: &Watch) -> Result<Self> {
        let ranks = lyndon::ranks(shape);
        let mut basis = Self::letters(shape);
        // The word to split is the one that sorts first. Padded with the first letter, words sort
        // as their ranks do, and no Lyndon word but that letter itself ends with it.
        let split_rank = |level, rank| !((rank * shape.level_len(shape.depth - level)) as u64);
        basis.split_ranks = (0..shape.channels).map(|letter| split_rank(1, letter)).collect();
        for level in 2..=shape.depth {
            for &rank in &ranks[level - 1] {
                let index = |half: &[usize]| {
                    let within = ranks[half.len() - 1].binary_search(&shape.rank(half));
                    (basis.starts[half.len() - 1] + within.expect("both halves are Lyndon words"))
                        as u32
                };
                let word = shape.word(level, rank);
                let (left, right) = word.split_at(lyndon::smallest_suffix(&word, 1));
                let halves = (index(left), index(right));
                basis.halves.push(halves);
                basis.split_ranks.push(split_rank(level, rank));
                watch.spend(256)?;
            }
            basis.starts.push(basis.len());
        }
        Ok(basis)
    }

    /// Every `[i, j]` with `i < j`, where `j` is a letter or is `[k, l]` with `k ≤ i`.
    fn hall(shape: Shape, watch: &Watch) -> Result<Self> {
        let mut basis = Self::letters(shape);
        for level in 2..=shape.depth {
            for left_level in 1..=level / 2 {
                for i in basis.level(left_level) {
                    // A level is sorted by its left halves, so the first that fails ends the run.
                    let allowed = |j: &usize| basis.halves(*j).is_none_or(|(k, _)| k <= i);
                    let candidates = basis.level(level - left_level).start.max(i + 1)
                        ..basis.level(level - left_level).end;
                    let pairs: Vec<_> =
                        candidates.take_while(allowed).map(|j| (i as u32, j as u32)).collect();
                    watch.spend(8 * pairs.len())?;
                    basis.halves.extend(pairs);
                }
            }
            basis.starts.push(basis.len());
        }
        basis.split_ranks = (0..basis.len() as u64).collect();
        Ok(basis)
    }

    fn letters(shape: Shape) -> Self {
        Self { shape, halves: Vec::new(), starts: vec![0, shape.channels], split_ranks: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.channels + self.halves.len()
    }

    pub(crate) fn level(&self, level: usize) -> Range<usize> {
        self.starts[level - 1]..self.starts[level]
    }

    /// An element's two halves, unless it is a letter.
    pub(crate) fn halves(&self, element: usize) -> Option<(usize, usize)> {
        let (left, right) = self.halves[element.checked_sub(self.shape.channels)?];
        Some((left as usize, right as usize))
    }

    /// Two elements with the one to split last, and the sign that this gives their bracket.
    pub(super) fn oriented(&self, i: u32, j: u32) -> ((u32, u32), f64) {
        if self.split_ranks[i as usize] < self.split_ranks[j as usize] {
            ((i, j), 1.0)
        } else {
            ((j, i), -1.0)
        }
    }

    /// Calls `visit(level, expansion)` for each element in turn. An expansion lists ranks within
    /// the level, unsorted and perhaps repeated.
    pub(super) fn expand(
        &self,
        watch: &Watch,
        mut visit: impl FnMut(usize, &mut Vec<Entry>),
    ) -> Result<()> {
        let shape = self.shape;
        let level_of = |element| self.starts.partition_point(|&start| start <= element);
        let (mut expansions, mut expansion) = (Sparse::new(), Vec::new());
        for element in 0..self.len() {
            expansion.clear();
            if let Some((left, right)) = self.halves(element) {
                let [left_len, right_len] =
                    [left, right].map(|half| shape.level_len(level_of(half)) as u32);
                for &(u, a) in expansions.get(left) {
                    for &(v, b) in expansions.get(right) {
                        expansion.extend([(u * right_len + v, a * b), (v * left_len + u, -a * b)]);
                    }
                }
            } else {
                expansion.push((element as u32, 1.0));
            }
            watch.spend(32 * expansion.len())?;
            let level = level_of(element);
            if level < shape.depth {
                merge(&mut expansion);
                expansions.push(expansion.iter().copied());
            }
            visit(level, &mut expansion);
        }
        Ok(())
    }

    /// Refuses a shape whose expansions may not fit: an element of level `k` has up to `2ᵏ⁻¹`
    /// words.
    pub(super) fn check_expansion(shape: Shape) -> Result<()> {
        let counts = shape.lyndon_counts().into_iter().zip(0..);
        let entries: f64 =
            counts.map(|(count, doublings)| count as f64 * 2_f64.powi(doublings)).sum();
        memory::check(entries * size_of::<Entry>() as f64, || {
            format!("the bracket tables for {}", shape.describe())
        })
    }
}
