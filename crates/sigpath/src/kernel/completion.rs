//! Recovers every term from those at the prefixes of Lyndon words, about one word in `depth`.
//!
//! Split any other word as `w = uv`, where `v` is its smallest suffix. The shuffle identity says
//!
//! ```text
//! S(u) S(v) = c · S(w) + (words of the same length that sort before w),
//! ```
//!
//! so the equations can be solved one after another. Each subtraction amplifies rounding, and the
//! planner decides up to which depth that is affordable.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Trie;
use crate::Result;
use crate::algebra::Support;
use crate::number::sealed::Float as _;
use crate::runtime::Watch;
use crate::runtime::cache::Table;
use crate::simd::Lanes;
use crate::sparse::{Sparse, merge};
use crate::words::{for_each_interleaving, lyndon};

/// The trie of Lyndon prefixes, and the way from its terms to all those of a support.
pub(crate) struct Completion {
    pub trie: Trie,
    /// The position in the support of each word of the trie.
    positions: Vec<u32>,
    equations: Vec<Equation>,
    /// The earlier words in each equation.
    earlier: Sparse,
}

#[derive(Clone, Copy)]
struct Equation {
    word: u32,
    factors: [u32; 2],
    /// `1 / c`.
    scale: f64,
}

impl Completion {
    /// For a support that holds all words, except perhaps the non-Lyndon ones of its top level.
    pub(crate) fn new(support: &Support, watch: &Watch) -> Result<Self> {
        let shape = support.shape;
        let prefixes = lyndon::prefixes(shape);
        let mut positions = Vec::new();
        let (mut equations, mut earlier) = (Vec::new(), Sparse::new());
        for (prefixes, level) in prefixes.iter().zip(1..) {
            let start = support.level(level).start;
            if level > support.dense_depth {
                positions.extend(support.level(level).map(|position| position as u32));
                continue;
            }
            positions.extend(prefixes.iter().map(|prefix| (start + prefix.rank) as u32));
            // How many equations in a row must be solved to reach each word.
            let mut waits = vec![0_u32; shape.level_len(level)];
            let (mut pending, mut pending_earlier, mut product) =
                (Vec::new(), Sparse::new(), Vec::new());
            let mut known = prefixes.iter().map(|prefix| prefix.rank).peekable();
            for rank in (0..waits.len()).filter(|rank| known.next_if_eq(rank).is_none()) {
                let word = shape.word(level, rank);
                let (u, v) = word.split_at(lyndon::smallest_suffix(&word, 0));
                product.clear();
                for_each_interleaving(shape.channels, 0, u, v, &mut |rank| {
                    product.push(((start + rank) as u32, 1.0))
                });
                watch.spend(64 * product.len())?;
                merge(&mut product);
                let (word, multiplicity) =
                    product.pop().expect("a word is in the shuffle of its parts");
                waits[rank] = 1 + product
                    .iter()
                    .map(|&(word, _)| waits[word as usize - start])
                    .max()
                    .unwrap_or(0);
                let factors = [u, v].map(|factor| shape.position(factor) as u32);
                pending.push((
                    (waits[rank], product.len(), pending.len()),
                    Equation { word, factors, scale: 1.0 / multiplicity },
                ));
                pending_earlier.push(product.iter().copied());
            }
            // Independent equations of equal length run back to back, which the CPU can overlap and predict.
            pending.sort_unstable_by_key(|&(order, _)| order);
            for ((_, _, index), equation) in pending {
                equations.push(equation);
                earlier.push(pending_earlier.get(index).iter().copied());
            }
        }
        Ok(Self { trie: Trie::of_lyndon_prefixes(shape, &prefixes), positions, equations, earlier })
    }

    /// Fills `terms` from the terms of the trie.
    #[simd]
    pub(crate) fn apply<S: Simd, V: Lanes<S>>(&self, simd: S, known: &[V], terms: &mut [V]) {
        for (&position, &term) in self.positions.iter().zip(known) {
            terms[position as usize] = term;
        }
        let zero = V::zero(simd);
        let noise = V::constant(simd, noise_level(V::Scalar::EPSILON));
        for (equation, earlier) in self.equations.iter().zip(self.earlier.iter()) {
            let [u, v] = equation.factors;
            let product = terms[u as usize] * terms[v as usize];
            let (mut sum, mut size) = (zero, product.abs());
            for &(word, multiplicity) in earlier {
                let term = terms[word as usize] * V::constant(simd, multiplicity);
                (sum, size) = (sum + term, size + term.abs());
            }
            // What should be zero must not come out as noise that a scaler would blow up into a
            // feature. Multiplying by zero, unlike storing it, lets an overflow through.
            let rest = product - sum;
            let term = rest * V::constant(simd, equation.scale);
            terms[equation.word as usize] = rest.abs().at_most(noise * size, size * zero, term);
        }
    }
}

/// The share of an equation's size below which its result is taken for rounding noise. Flushing
/// is itself an error of up to this share, and float32 has less room for that.
fn noise_level(epsilon: f64) -> f64 {
    epsilon * if epsilon > f64::EPSILON { 2.0 } else { 16.0 }
}

impl Table for Completion {
    fn bytes(&self) -> usize {
        self.trie.bytes() + size_of_val(self.equations.as_slice()) + self.earlier.bytes()
    }
}
