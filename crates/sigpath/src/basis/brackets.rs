//! Bases of nested brackets, `[a, b] = ab − ba`, and their expansions into words.

use std::collections::HashMap;
use std::ops::Range;

use crate::runtime::{Watch, memory};
use crate::sparse::{Entry, Sparse, merge};
use crate::words::lyndon;
use crate::{Basis, Result, Shape};

/// A basis of the free Lie algebra: the letters, then brackets of two earlier elements, by level.
pub(crate) struct Brackets {
    shape: Shape,
    /// The two halves of each element after the letters.
    halves: Vec<(u32, u32)>,
    /// Where each level starts, from level 1, and then the total.
    starts: Vec<usize>,
}

impl Brackets {
    /// The Hall basis, or for any other `basis` the Lyndon one.
    pub(crate) fn new(shape: Shape, basis: Basis) -> Self {
        if basis == Basis::Hall { Self::hall(shape) } else { Self::lyndon(shape) }
    }

    /// Each Lyndon word, split before its smallest proper suffix.
    pub(crate) fn lyndon(shape: Shape) -> Self {
        let ranks = lyndon::ranks(shape);
        let mut basis = Self::letters(shape);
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
            }
            basis.starts.push(basis.len());
        }
        basis
    }

    /// Every `[i, j]` with `i < j`, where `j` is a letter or is `[k, l]` with `k ≤ i`.
    pub(crate) fn hall(shape: Shape) -> Self {
        let mut basis = Self::letters(shape);
        for level in 2..=shape.depth {
            for left_level in 1..=level / 2 {
                for i in basis.level(left_level) {
                    // A level is sorted by its left halves, so the first that fails ends the run.
                    let allowed = |j: &usize| basis.halves(*j).is_none_or(|(k, _)| k <= i);
                    let candidates = basis.level(level - left_level).filter(|&j| j > i);
                    let pairs: Vec<_> =
                        candidates.take_while(allowed).map(|j| (i as u32, j as u32)).collect();
                    basis.halves.extend(pairs);
                }
            }
            basis.starts.push(basis.len());
        }
        basis
    }

    fn letters(shape: Shape) -> Self {
        Self { shape, halves: Vec::new(), starts: vec![0, shape.channels] }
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

    /// Refuses a shape whose expansions may not fit: an element of level `k` has up to `2ᵏ⁻¹` words.
    pub(super) fn check_expansion(shape: Shape) -> Result<()> {
        let counts = shape.lyndon_counts().into_iter().zip(0..);
        let entries: f64 =
            counts.map(|(count, doublings)| count as f64 * 2_f64.powi(doublings)).sum();
        memory::check(entries * size_of::<Entry>() as f64, || {
            format!("the bracket tables for {}", shape.describe())
        })
    }

    /// Each element of `other` as a combination of this Hall basis.
    pub(super) fn rewrite(&self, other: &Brackets, watch: &Watch) -> Result<Sparse> {
        let own = self.halves.iter().zip(self.shape.channels as u32..);
        let mut table = HallTable {
            basis: self,
            known: own.map(|(&halves, element)| (halves, vec![(element, 1.0)])).collect(),
            watch,
        };
        let mut rewritten = Sparse::new();
        for element in 0..other.len() {
            let combination = match other.halves(element) {
                Some((left, right)) => table.bracket(rewritten.get(left), rewritten.get(right))?,
                None => vec![(element as u32, 1.0)],
            };
            rewritten.push(combination);
        }
        Ok(rewritten)
    }
}

/// The brackets of pairs of Hall elements, worked out as they are needed.
struct HallTable<'a> {
    basis: &'a Brackets,
    known: HashMap<(u32, u32), Vec<Entry>>,
    watch: &'a Watch<'a>,
}

impl HallTable<'_> {
    fn bracket(&mut self, left: &[Entry], right: &[Entry]) -> Result<Vec<Entry>> {
        let mut sum = Vec::new();
        for &(i, a) in left {
            for &(j, b) in right.iter().filter(|&&(j, _)| j != i) {
                let scale = if i < j { a * b } else { -a * b };
                sum.extend(
                    self.pair(i.min(j), i.max(j))?.iter().map(|&(element, c)| (element, scale * c)),
                );
            }
        }
        self.watch.spend(64 * sum.len())?;
        merge(&mut sum);
        Ok(sum)
    }

    /// `[i, j]` for `i < j`. Outside the basis, Jacobi gives `[i, [k, l]] = [[i, k], l] + [k, [i, l]]`.
    fn pair(&mut self, i: u32, j: u32) -> Result<&[Entry]> {
        if !self.known.contains_key(&(i, j)) {
            let (k, l) = self.basis.halves(j as usize).expect("two letters make a basis element");
            let [outer, k, l] = [i, k as u32, l as u32].map(|element| [(element, 1.0)]);
            let (with_k, with_l) = (self.bracket(&outer, &k)?, self.bracket(&outer, &l)?);
            let mut sum = self.bracket(&with_k, &l)?;
            sum.extend(self.bracket(&k, &with_l)?);
            merge(&mut sum);
            self.known.insert((i, j), sum);
        }
        Ok(&self.known[&(i, j)])
    }
}
