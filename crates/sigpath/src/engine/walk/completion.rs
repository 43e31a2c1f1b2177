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
//!
//! A solved term that is far smaller than its anagrams loses its digits, so the walks that use
//! this check each path first: see [`PrunedLanes`](super::PrunedLanes).

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::suspects::{Suspects, Test};
use super::trie::Trie;
use crate::base::sealed::Float as _;
use crate::base::{Cached, LaneSet, Lanes, Result, TABLE_LEN, Watch};
use crate::math::{Entry, Shape, Support, for_each_interleaving, lyndon, merge};

/// The trie of Lyndon prefixes, and the way from its terms to all those of a support.
pub(crate) struct Completion {
    pub trie: Trie,
    /// The levels that have solved words.
    pub(super) shape: Shape,
    /// The position in the support of each word of the trie.
    positions: Vec<u32>,
    /// Each equation is the positions of `u` and `v`, then `w` and the earlier words as [`pack`]ed
    /// terms. The table is read for every group of paths, so it is worth keeping small.
    equations: Vec<u32>,
    groups: Vec<EquationGroup>,
    /// The groups below the top level.
    lower_groups: usize,
}

/// Consecutive equations of one level that are alike.
#[derive(Clone, Copy)]
struct EquationGroup {
    form: EquationForm,
    count: usize,
    /// `1 / k!` for the level.
    per_order: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EquationForm {
    len: usize,
    /// Whether every multiplicity is 1.
    is_plain: bool,
    /// Whether the word is one letter repeated. Its term is then a product, and needs no check.
    is_power: bool,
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
        let (mut positions, mut lower_groups) = (Vec::new(), 0);
        let (mut equations, mut groups) = (Vec::new(), Vec::<EquationGroup>::new());
        for (prefixes, level) in prefixes.iter().zip(1..) {
            let start = support.level(level).start;
            lower_groups = groups.len();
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
                let is_power = word.iter().all(|&letter| letter == word[0]);
                let is_plain = product.iter().all(|&(_, multiplicity)| multiplicity == 1.0);
                let word = product.pop().expect("a word is in the shuffle of its parts");
                let earlier = product.iter().map(|&(word, _)| waits[word as usize - start]);
                waits[rank] = 1 + earlier.max().unwrap_or(0);
                order.push((
                    waits[rank],
                    EquationForm { len: 3 + product.len(), is_plain, is_power },
                    unordered.len(),
                ));
                unordered.extend([shape.position(u) as u32, shape.position(v) as u32, pack(word)]);
                unordered.extend(product.iter().copied().map(pack));
            }
            // Independent equations of one form run back to back, for the CPU to overlap them.
            order.sort_unstable();
            let per_order = (1..=level).fold(1.0, |share, k| share / k as f64);
            for (_, form, start) in order {
                equations.extend_from_slice(&unordered[start..][..form.len]);
                match groups[lower_groups..].last_mut() {
                    Some(group) if group.form == form => group.count += 1,
                    _ => groups.push(EquationGroup { form, count: 1, per_order }),
                }
            }
        }
        Ok(Self {
            trie: Trie::of_lyndon_prefixes(shape, &prefixes),
            shape: shape.with_depth(support.dense_depth),
            positions,
            equations,
            groups,
            lower_groups,
        })
    }

    /// Fills `terms` from the terms of the trie, or both but for their top level, and looks for any
    /// `suspects`.
    #[simd]
    pub(super) fn apply<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        known: &[V],
        terms: &mut [V],
        mut suspects: Option<&mut Suspects<V>>,
    ) {
        for (&position, &term) in self.positions.iter().zip(known) {
            terms[position as usize] = term;
        }
        let mut equations = &self.equations[..];
        let groups =
            if known.len() < self.trie.len() { self.lower_groups } else { self.groups.len() };
        for &EquationGroup { form, count, per_order } in &self.groups[..groups] {
            let mut group = equations.split_off(..form.len * count).unwrap_or_default();
            let Some(suspects) = suspects.as_deref_mut().filter(|_| !form.is_power) else {
                solve_group(simd, &mut group, form, terms, None);
                continue;
            };
            let (test, found) = suspects.test(simd, per_order);
            while let Some(suspect) = solve_group(simd, &mut group, form, terms, Some(test)) {
                found.push(suspect);
            }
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
        for &EquationGroup { form: EquationForm { len, .. }, count, .. } in self.groups.iter().rev()
        {
            let group;
            (equations, group) = equations.split_at(equations.len() - len * count);
            for equation in group.rchunks_exact(len) {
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

/// [`solve`], with the commonest forms as constants, which unrolls their sums.
#[inline(always)]
fn solve_group<S: Simd, V: Lanes<S>>(
    simd: S,
    group: &mut &[u32],
    form: EquationForm,
    terms: &mut [V],
    test: Option<Test<V>>,
) -> Option<(usize, LaneSet)> {
    macro_rules! lengths {
        ($($len:literal)*) => {
            match (form.len, form.is_plain) {
                $(($len, true) => solve::<S, V, true>(simd, group, $len, terms, test),
                ($len, false) => solve::<S, V, false>(simd, group, $len, terms, test),)*
                (len, true) => solve::<S, V, true>(simd, group, len, terms, test),
                (len, false) => solve::<S, V, false>(simd, group, len, terms, test),
            }
        };
    }
    lengths!(4 5 6 7 8)
}

/// Takes equations of `len` numbers off `group` and solves them, until `test` finds a suspect.
#[inline(always)]
fn solve<S: Simd, V: Lanes<S>, const IS_PLAIN: bool>(
    simd: S,
    group: &mut &[u32],
    len: usize,
    terms: &mut [V],
    test: Option<Test<V>>,
) -> Option<(usize, LaneSet)> {
    while let Some(equation) = group.split_off(..len) {
        let (u, v) = (equation[0] as usize, equation[1] as usize);
        // Adding zero turns −0 into 0.
        let product = terms[u].mul_add(terms[v], V::zero(simd));
        // Two short chains overlap better than one long one.
        let (mut term, mut other) = (product, V::zero(simd));
        for (word, multiplicity) in equation[3..].iter().map(|&earlier| unpack(earlier)) {
            let multiple = V::splat(simd, V::Scalar::INTEGERS[multiplicity]);
            (term, other) =
                (other, term - if IS_PLAIN { terms[word] } else { terms[word] * multiple });
        }
        term = term + other;
        let (word, multiplicity) = unpack(equation[2]);
        if !IS_PLAIN {
            term = term * V::splat(simd, V::Scalar::RECIPROCALS[multiplicity]);
        }
        terms[word] = term;
        if let Some(test) = test {
            let lanes = test.lanes([u, v], product, term);
            if !lanes.is_empty() {
                return Some((word, lanes));
            }
        }
    }
    None
}

impl Cached for Completion {
    fn bytes(&self) -> usize {
        self.trie.bytes()
            + size_of_val(self.equations.as_slice())
            + size_of_val(self.groups.as_slice())
    }
}
