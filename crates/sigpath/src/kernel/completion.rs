//! Recovers every term from those at the prefixes of Lyndon words, about one word in `depth`.
//!
//! Any other word is a product of several Lyndon words. Split it between two of them, as `w = uv`.
//! The shuffle identity says
//!
//! ```text
//! S(u) S(v) = c · S(w) + (words of the same length that sort before w),
//! ```
//!
//! so the equations can be solved one after another. That amplifies rounding, more at each level.
//! For a deep signature the planner therefore sets a shorter *reach*: only the words that stray
//! from a Lyndon prefix within that many letters are solved for, each with a short `u`.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Trie;
use crate::Result;
use crate::algebra::Support;
use crate::number::TABLE_LEN;
use crate::number::sealed::Float as _;
use crate::runtime::Watch;
use crate::runtime::cache::Table;
use crate::simd::Lanes;
use crate::sparse::{Entry, merge};
use crate::words::{for_each_interleaving, lyndon};

/// The trie of Lyndon prefixes, and the way from its terms to all those of a support.
pub(crate) struct Completion {
    pub trie: Trie,
    /// The position in the support of each word of the trie.
    positions: Vec<u32>,
    /// Each equation is the positions of `u` and `v`, then `w` and the earlier words as [`pack`]ed
    /// terms. The table is read for every group of paths, so it is worth keeping small.
    equations: Vec<u32>,
    /// Consecutive equations of one length: that length, and how many there are.
    runs: Vec<(usize, usize)>,
    /// The runs below the top level.
    lower_runs: usize,
}

/// The low bits of a packed term, which hold its multiplicity.
const MULTIPLICITY_BITS: u32 = TABLE_LEN.ilog2();

fn pack((position, multiplicity): Entry) -> u32 {
    let fits = position.leading_zeros() >= MULTIPLICITY_BITS && multiplicity < TABLE_LEN as f64;
    assert!(fits, "the planner prunes only signatures that fit the cache, with short factors");
    position << MULTIPLICITY_BITS | multiplicity as u32
}

#[inline(always)]
fn unpack(term: u32) -> (usize, usize) {
    ((term >> MULTIPLICITY_BITS) as usize, term as usize % TABLE_LEN)
}

impl Completion {
    /// For a support that holds all words, except perhaps the non-Lyndon ones of its top level.
    pub(crate) fn new(support: &Support, reach: usize, watch: &Watch) -> Result<Self> {
        let shape = support.shape;
        let mut prefixes = lyndon::prefixes(shape, reach);
        if support.dense_depth < shape.depth {
            let lyndon = lyndon::ranks(shape).pop().unwrap_or_default();
            prefixes[shape.depth - 1].retain(|prefix| lyndon.binary_search(&prefix.rank).is_ok());
        }
        let (mut positions, mut lower_runs) = (Vec::new(), 0);
        let (mut equations, mut runs) = (Vec::new(), Vec::<(usize, usize)>::new());
        for (prefixes, level) in prefixes.iter().zip(1..) {
            let start = support.level(level).start;
            lower_runs = runs.len();
            if level > support.dense_depth {
                positions.extend(support.level(level).map(|position| position as u32));
                continue;
            }
            positions.extend(prefixes.iter().map(|prefix| (start + prefix.rank) as u32));
            // How many equations in a row must be solved to reach each word.
            let mut waits = vec![0_u32; shape.level_len(level)];
            let (mut unordered, mut order, mut product) = (Vec::new(), Vec::new(), Vec::new());
            let mut known = prefixes.iter().map(|prefix| prefix.rank).peekable();
            for rank in (0..waits.len()).filter(|rank| known.next_if_eq(rank).is_none()) {
                let word = shape.word(level, rank);
                let (first, last) =
                    (lyndon::first_factor(&word), lyndon::smallest_suffix(&word, 0));
                // The shorter a factor, the fewer its interleavings.
                let (u, v) = word.split_at(if reach == shape.depth && level - last < first {
                    last
                } else {
                    first
                });
                product.clear();
                for_each_interleaving(shape.channels, 0, u, v, &mut |rank| {
                    product.push(((start + rank) as u32, 1.0))
                });
                watch.spend(64 * product.len())?;
                merge(&mut product);
                let word = product.pop().expect("a word is in the shuffle of its parts");
                let earlier = product.iter().map(|&(word, _)| waits[word as usize - start]);
                waits[rank] = 1 + earlier.max().unwrap_or(0);
                order.push((waits[rank], 3 + product.len(), unordered.len()));
                unordered.extend([shape.position(u) as u32, shape.position(v) as u32, pack(word)]);
                unordered.extend(product.iter().copied().map(pack));
            }
            // Independent equations of one length run back to back, for the CPU to overlap them.
            order.sort_unstable();
            for (_, len, start) in order {
                equations.extend_from_slice(&unordered[start..][..len]);
                match runs[lower_runs..].last_mut() {
                    Some((run_len, count)) if *run_len == len => *count += 1,
                    _ => runs.push((len, 1)),
                }
            }
        }
        Ok(Self {
            trie: Trie::of_lyndon_prefixes(shape, &prefixes),
            positions,
            equations,
            runs,
            lower_runs,
        })
    }

    /// Fills `terms` from the terms of the trie, or both but for their top level.
    #[simd]
    pub(crate) fn apply<S: Simd, V: Lanes<S>>(&self, simd: S, known: &[V], terms: &mut [V]) {
        for (&position, &term) in self.positions.iter().zip(known) {
            terms[position as usize] = term;
        }
        let mut equations = &self.equations[..];
        let runs = if known.len() < self.trie.len() { self.lower_runs } else { self.runs.len() };
        for &(len, count) in &self.runs[..runs] {
            // A constant length unrolls the sum.
            equations = match len {
                3 => solve(simd, equations, 3, count, terms),
                4 => solve(simd, equations, 4, count, terms),
                5 => solve(simd, equations, 5, count, terms),
                6 => solve(simd, equations, 6, count, terms),
                7 => solve(simd, equations, 7, count, terms),
                _ => solve(simd, equations, len, count, terms),
            };
        }
    }

    /// The transpose of [`Self::apply`]: writes the cotangents of the trie's terms from `bars`,
    /// those of all the terms, which it overwrites. The top level of `terms` is not read.
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        terms: &[V],
        bars: &mut [V],
        known: &mut [V],
    ) {
        let mut equations = &self.equations[..];
        for &(len, count) in self.runs.iter().rev() {
            let run;
            (equations, run) = equations.split_at(equations.len() - len * count);
            for equation in run.rchunks_exact(len) {
                let ((word, multiplicity), u, v) =
                    (unpack(equation[2]), equation[0] as usize, equation[1] as usize);
                let bar = bars[word] * V::splat(simd, V::Scalar::RECIPROCALS[multiplicity]);
                bars[u] = bar.mul_add(terms[v], bars[u]);
                bars[v] = bar.mul_add(terms[u], bars[v]);
                for (word, multiplicity) in equation[3..].iter().map(|&earlier| unpack(earlier)) {
                    bars[word] =
                        bars[word] - bar * V::splat(simd, V::Scalar::INTEGERS[multiplicity]);
                }
            }
        }
        for (known, &position) in known.iter_mut().zip(&self.positions) {
            *known = bars[position as usize];
        }
    }
}

/// Solves the first `count` equations, each of `len` numbers, and returns the rest.
#[inline(always)]
fn solve<'a, S: Simd, V: Lanes<S>>(
    simd: S,
    mut equations: &'a [u32],
    len: usize,
    count: usize,
    terms: &mut [V],
) -> &'a [u32] {
    let zero = V::zero(simd);
    let noise = V::constant(simd, noise_level(V::Scalar::EPSILON));
    for _ in 0..count {
        let equation;
        (equation, equations) = equations.split_at(len);
        let product = terms[equation[0] as usize] * terms[equation[1] as usize];
        let (mut rest, mut size) = (product, product.abs());
        for &earlier in &equation[3..] {
            let (word, multiplicity) = unpack(earlier);
            let term = terms[word] * V::splat(simd, V::Scalar::INTEGERS[multiplicity]);
            (rest, size) = (rest - term, size + term.abs());
        }
        let (word, multiplicity) = unpack(equation[2]);
        let term = rest * V::splat(simd, V::Scalar::RECIPROCALS[multiplicity]);
        // What should be zero must not come out as noise that a scaler would blow up into a
        // feature. Multiplying by zero, unlike storing it, lets an overflow through.
        terms[word] = rest.abs().at_most(noise * size, size * zero, term);
    }
    equations
}

/// The share of an equation's size below which its result is taken for rounding noise. Flushing
/// is itself an error of up to this share, and float32 has less room for that.
fn noise_level(epsilon: f64) -> f64 {
    epsilon * if epsilon > f64::EPSILON { 2.0 } else { 16.0 }
}

impl Table for Completion {
    fn bytes(&self) -> usize {
        self.trie.bytes()
            + size_of_val(self.equations.as_slice())
            + size_of_val(self.runs.as_slice())
    }
}
