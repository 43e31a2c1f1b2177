//! Checks a transform's options against each other and against the input's channels.

use std::collections::HashSet;
use std::sync::Arc;

use super::augment::{Pipeline, Spacing};
use super::independent::independent_words;
use super::names::words_named;
use crate::base::{Result, cache, require};
use crate::engine::{Terms, WordSet};
use crate::math::{Basis, Shape, Word, lyndon};
use crate::spec::{Augmentation, Length, Output, Transform, Window, Words};

/// The augmentations of a transform, followed through an input of this many channels.
pub(crate) fn resolve_pipeline(transform: &Transform, channels: usize) -> Result<Arc<Pipeline>> {
    Pipeline::get(&transform.augment, channels, transform.names.as_deref())
}

/// The terms that a transform of one window asks of the augmented path.
pub(crate) fn resolve_terms(transform: &Transform, channels: usize) -> Result<Terms> {
    let Transform { depth, output, constant, strict, .. } = *transform;
    transform.window.as_ref().map_or(Ok(()), Window::check)?;
    // Events may have millions of types, which a pipeline would name one by one.
    let pipeline = || resolve_pipeline(transform, channels);
    let letters = if transform.augment.is_empty() { channels } else { pipeline()?.roles.len() };
    let terms = Terms { output, ..Terms::signature(Shape::new(letters, depth)?, strict) };

    let is_compact = output.basis().is_some_and(|basis| basis != Basis::Expanded);
    let is_chosen = transform.words != Words::All;
    require!(
        !(is_compact && strict),
        "the logarithm of strict sums has no compact basis; use the basis \"expanded\""
    );
    require!(
        !(is_compact && constant),
        "a compact basis has no constant term; use the basis \"expanded\""
    );
    require!(
        !(output == Output::LevyArea && (constant || is_chosen)),
        "Lévy areas take neither chosen words nor a constant term"
    );
    require!(
        !(is_chosen && matches!(output.basis(), Some(Basis::Brackets | Basis::Hall))),
        "brackets are not words; to choose words, use the basis \"lyndon\" or \"expanded\""
    );
    let half_life =
        if let Some(Window::Fading(length)) = transform.window { Some(length) } else { None };
    half_life.map_or(Ok(()), |half_life| check_fading(&transform.augment, half_life))?;
    match &transform.words {
        // No linear relation holds among the terms of every path, or among its Lyndon terms.
        Words::Independent
            if transform.augment.is_empty() && output.basis() != Some(Basis::Expanded) =>
        {
            Ok(terms)
        }
        Words::Independent => {
            let key = (terms, pipeline()?, Spacing::of(transform, half_life));
            let (all, pipeline, spacing) = &key;
            let build = || choosing(all.clone(), independent_words(all, pipeline, *spacing)?);
            cache::get(&key, build).map(|terms| Terms::clone(&terms))
        }
        Words::All => Ok(terms),
        // Remembered, since a million words take longer to check than a row takes to compute.
        Words::Chosen(words) => {
            let key = Terms { words: WordSet::Listed(words.clone()), ..terms };
            cache::get(&key, || choosing(terms, words.clone())).map(|terms| Terms::clone(&terms))
        }
        Words::Named(names) => choosing(terms, words_named(names, &*pipeline()?)?.into()),
    }
}

fn check_fading(augment: &[Augmentation], half_life: Length) -> Result<()> {
    let has = |is_it: fn(&Augmentation) -> bool| augment.iter().any(is_it);
    require!(
        !has(|step| matches!(step, Augmentation::Basepoint(..))),
        "a basepoint would fade away; to keep the level in a fading window, use invisibility_reset"
    );
    require!(
        !(matches!(half_life, Length::Points(_))
            && has(|step| matches!(step, Augmentation::Time(None)))
            && has(|step| matches!(step, Augmentation::Time(Some(_))))),
        "with a half-life in points, time with no unit counts points; use count beside a time with a unit"
    );
    Ok(())
}

/// Only some of `all` the terms.
fn choosing(all: Terms, words: Arc<[Word]>) -> Result<Terms> {
    let Shape { channels, depth } = all.shape;
    let is_lyndon = all.output == Output::LogSignature(Basis::Lyndon);
    require!(
        !words.is_empty(),
        "words is empty; list at least one word, or leave it out to get them all"
    );
    for word in words.iter() {
        require!(
            word.len() <= depth,
            "the word {word:?} has {} letters, more than the depth of {depth}",
            word.len()
        );
        require!(
            word.iter().all(|&letter| letter < channels),
            "the word {word:?} has a letter outside 0..={}; letters count channels from 0",
            channels - 1
        );
        require!(
            !is_lyndon || (!word.is_empty() && lyndon::smallest_suffix(word, 0) == 0),
            "{word:?} is not a Lyndon word; use the basis \"expanded\" for any word"
        );
    }
    let shape = all.shape.with_depth(words.iter().map(Vec::len).fold(1, usize::max));
    // The whole signature walks about one word in `depth`, and its products need no tables. A
    // channel that no word uses is still kept out of it, since its terms might overflow.
    let per_feature = if is_lyndon { shape.depth * shape.depth } else { shape.depth };
    let is_dense = (words.len() * per_feature) as f64 >= shape.terms()
        && HashSet::<&usize>::from_iter(words.iter().flatten()).len() == channels;
    let words = if is_dense { WordSet::Picked(words) } else { WordSet::Listed(words) };
    Ok(Terms { shape, words, ..all })
}
