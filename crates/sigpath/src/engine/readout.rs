//! From a signature's terms to the features that were asked for.

use std::sync::Arc;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::powers::Powers;
use super::terms::{Terms, WordSet};
use super::walk::{Completion, Trie};
use crate::base::{Cached, Lanes, Result, Watch, cache};
use crate::math::{Basis, Dynkin, FromLyndon, Logarithm, Stepper, Support, Word, lyndon};
use crate::spec::Output;

/// The words to compute, and the way from their terms to the features.
pub(crate) struct Readout {
    /// The terms, and whether the support is [lean](Self::lean). Tables are cached under it.
    pub key: (Terms, bool),
    pub support: Support,
    pub powers: Powers,
    logarithm: Option<Logarithm>,
    /// The positions where the logarithm of any path is zero, and that are read out.
    vanishing: Vec<usize>,
    selection: Selection,
    change: Option<FromLyndon>,
}

enum Selection {
    All,
    /// Positions in the support, or `None` for the constant term.
    Chosen(Vec<Option<usize>>),
    /// The antisymmetric part of level 2.
    Areas,
    Projected(Dynkin),
}

impl Readout {
    /// With a support that any product can use.
    pub(crate) fn get(terms: &Terms, watch: &Watch) -> Result<Arc<Self>> {
        cache::get(&(terms.clone(), false), || Self::new(terms, false, watch))
    }

    /// Leaves out the words that no feature needs: those of the top level that are not Lyndon
    /// words, or of listed words, the subwords that only a product reads, unless it `multiplies`.
    pub(crate) fn lean(terms: &Terms, multiplies: bool, watch: &Watch) -> Result<Arc<Self>> {
        let is_lean = match terms.words {
            WordSet::Listed(_) => !multiplies && !terms.is_logarithm(),
            _ => terms.has_lyndon_top(),
        };
        cache::get(&(terms.clone(), is_lean), || Self::new(terms, is_lean, watch))
    }

    fn new(terms: &Terms, is_lean: bool, watch: &Watch) -> Result<Self> {
        let (shape, mut change) = (terms.shape, None);
        let support = match terms.listed() {
            Some(words) => Support::closure(shape.channels, words, !is_lean, watch)?,
            None if is_lean => Support::lyndon_on_top(shape, watch)?,
            None => Support::all_words(shape),
        };
        let selection = match (&terms.words, terms.output) {
            (WordSet::Picked(words) | WordSet::Listed(words), _) => {
                Selection::Chosen(words.iter().map(|word| support.position(word)).collect())
            }
            (_, Output::Signature | Output::LogSignature(Basis::Expanded)) => Selection::All,
            (_, Output::LevyArea) => Selection::Areas,
            (_, Output::LogSignature(basis)) if Dynkin::is_needed(basis, shape) => {
                Selection::Projected(Dynkin::new(shape, basis, watch)?)
            }
            (_, Output::LogSignature(basis)) => {
                change = FromLyndon::new(shape, basis, watch)?;
                Selection::Chosen(lyndon_positions(&support))
            }
        };
        let logarithm = terms.is_logarithm().then(|| Logarithm::new(shape.depth));
        let powers = Powers::new(&support, if terms.strict { 1 } else { shape.depth });
        let mut vanishing = Vec::new();
        if !terms.strict && terms.output == Output::LogSignature(Basis::Expanded) {
            // No bracket has a power, or a palindrome of even length, among its words.
            vanishing.extend_from_slice(powers.positions());
            vanishing.extend(even_palindromes(terms, &support));
        }
        let key = (terms.clone(), is_lean);
        Ok(Self { key, support, powers, logarithm, vanishing, selection, change })
    }

    /// The support, as the walk takes it.
    pub(super) fn trie(&self) -> Result<Arc<Trie>> {
        cache::get(&self.key, || Ok(Trie::of_support(&self.support)))
    }

    /// The way to the support from the words that a pruned walk of this `reach` takes.
    pub(super) fn completion(&self, reach: usize, watch: &Watch) -> Result<Arc<Completion>> {
        cache::get(&(self.key.clone(), reach), || Completion::new(&self.support, reach, watch))
    }

    /// Takes single steps over the support.
    pub(crate) fn stepper(&self) -> Stepper<'_> {
        Stepper { support: &self.support, strict: self.key.0.strict }
    }

    /// Whether the features are the support's terms as they stand.
    pub(crate) fn is_identity(&self) -> bool {
        self.logarithm.is_none() && matches!(self.selection, Selection::All)
    }

    /// The room that [`Self::apply`] needs.
    pub(crate) fn scratch_len(&self) -> usize {
        let selected = match &self.selection {
            Selection::All => 0,
            Selection::Chosen(chosen) => chosen.len(),
            Selection::Areas => self.support.level(2).len(),
            Selection::Projected(dynkin) => dynkin.scratch_len(),
        };
        selected.max(self.logarithm.as_ref().map_or(0, |_| Logarithm::scratch_len(&self.support)))
    }

    /// The features, left in `terms` or in `scratch`. Both are overwritten. Callers first set level
    /// 1 from the paths' ends, by [`Powers::set_chord`].
    #[simd]
    pub(crate) fn apply<'a, S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        terms: &'a mut [V],
        scratch: &'a mut [V],
        watch: &Watch,
    ) -> Result<&'a [V]> {
        self.powers.write(simd, terms);
        if let Some(logarithm) = &self.logarithm {
            logarithm.apply(simd, &self.support, terms, scratch, watch)?;
            self.vanishing.iter().for_each(|&position| terms[position] = V::zero(simd));
        }
        match &self.selection {
            Selection::All => Ok(terms),
            Selection::Projected(dynkin) => dynkin.apply(simd, terms, scratch, watch),
            Selection::Chosen(chosen) => {
                let constant = V::constant(simd, if self.logarithm.is_some() { 0.0 } else { 1.0 });
                let features = &mut scratch[..chosen.len()];
                for (feature, position) in features.iter_mut().zip(chosen) {
                    *feature = position.map_or(constant, |position| terms[position]);
                }
                if let Some(change) = &self.change {
                    change.apply(simd, features, terms);
                }
                Ok(features)
            }
            Selection::Areas => {
                let (channels, level) =
                    (self.support.shape.channels, &terms[self.support.level(2)]);
                for (i, row) in scratch.chunks_exact_mut(channels).take(channels).enumerate() {
                    for (j, area) in row.iter_mut().enumerate() {
                        *area = (level[i * channels + j] - level[j * channels + i])
                            * V::constant(simd, 0.5);
                    }
                }
                Ok(&scratch[..level.len()])
            }
        }
    }
}

fn lyndon_positions(support: &Support) -> Vec<Option<usize>> {
    let mut positions = Vec::new();
    for (ranks, level) in lyndon::ranks(support.shape).iter().zip(1..) {
        let of_level = support.level(level);
        match support.listed(level) {
            Some(_) => positions.extend(of_level.map(Some)),
            None => positions.extend(ranks.iter().map(|rank| Some(of_level.start + rank))),
        }
    }
    positions
}

/// The positions of the words of even length that read the same backwards, among those read out.
fn even_palindromes(terms: &Terms, support: &Support) -> Vec<usize> {
    if let Some(words) = terms.chosen() {
        let is_one =
            |word: &&Word| word.len().is_multiple_of(2) && word.iter().eq(word.iter().rev());
        return words.iter().filter(is_one).filter_map(|word| support.position(word)).collect();
    }
    let shape = terms.shape;
    let of_halves = |half: usize| {
        let (start, len) = (shape.level_start(2 * half), shape.level_len(half));
        shape.reversed_ranks(half).enumerate().map(move |(rank, back)| start + rank * len + back)
    };
    (1..=shape.depth / 2).flat_map(of_halves).collect()
}

/// The same way backwards, from the cotangent of the features to that of the terms.
impl Readout {
    /// The terms that [`Self::pull`] and products' cotangents may read: those below the top level,
    /// if that is all the words there.
    pub(crate) fn lower_len(&self) -> usize {
        let Support { shape, dense_depth, .. } = self.support;
        if dense_depth > 0 && shape.depth > 1 {
            self.support.level(shape.depth).start
        } else {
            self.support.len()
        }
    }

    pub(crate) fn pull_scratch_len(&self) -> usize {
        self.scratch_len()
            .max(self.logarithm.as_ref().map_or(0, |_| 2 * Logarithm::scratch_len(&self.support)))
    }

    /// Where [`Self::pull`] takes the cotangent of the `len` features from.
    pub(crate) fn pull_input<'a, V>(
        &self,
        len: usize,
        bar: &'a mut [V],
        scratch: &'a mut [V],
    ) -> &'a mut [V] {
        if matches!(self.selection, Selection::All) { bar } else { &mut scratch[..len] }
    }

    /// Fills `bar` with the cotangent of `terms`.
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        terms: &[V],
        bar: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        match &self.selection {
            Selection::All => {}
            Selection::Projected(dynkin) => dynkin.pull(simd, bar, scratch, watch)?,
            Selection::Chosen(chosen) => {
                let features = &mut scratch[..chosen.len()];
                if let Some(change) = &self.change {
                    change.pull(simd, features, bar);
                }
                bar.fill(V::zero(simd));
                for (&feature, position) in features.iter().zip(chosen) {
                    position.inspect(|&position| bar[position] = bar[position] + feature);
                }
            }
            Selection::Areas => {
                let (channels, half) = (self.support.shape.channels, V::constant(simd, 0.5));
                bar[..channels].fill(V::zero(simd));
                for (at, term) in bar[channels..].iter_mut().enumerate() {
                    *term =
                        (scratch[at] - scratch[at % channels * channels + at / channels]) * half;
                }
            }
        }
        self.vanishing.iter().for_each(|&position| bar[position] = V::zero(simd));
        if let Some(logarithm) = &self.logarithm {
            logarithm.pull(simd, &self.support, terms, bar, scratch, watch)?;
        }
        self.powers.pull(simd, terms, bar);
        watch.spend(bar.len())
    }
}

impl Cached for Readout {
    fn bytes(&self) -> usize {
        let chosen = match &self.selection {
            Selection::All | Selection::Areas => 0,
            Selection::Chosen(chosen) => size_of_val(chosen.as_slice()),
            Selection::Projected(dynkin) => dynkin.bytes(),
        };
        let exact = self.powers.bytes() + size_of_val(self.vanishing.as_slice());
        self.support.bytes() + chosen + exact + self.change.as_ref().map_or(0, FromLyndon::bytes)
    }
}
