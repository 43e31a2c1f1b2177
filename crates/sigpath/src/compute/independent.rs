//! Finds the terms that no earlier ones determine, whatever the data.
//!
//! Each trial is a random series modulo a prime, augmented. With a row for each trial and a column
//! for each term, the wanted terms are the columns that raise the rank. Scaling one input channel
//! scales each term by a power, and a linear relation must survive that. So relations hold only
//! among words with as many letters from each input, and each such *grade* is eliminated apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::dispatch;

use super::augment::{Pipeline, Spacing};
use crate::base::{Result, require, simd_level};
use crate::engine::Terms;
use crate::math::{Echelon, TRIALS, Word, modular_terms};

/// Each trial computes every term, so more would take minutes.
const MAX_TERMS: f64 = 2e6;

/// The words of one grade, with their columns and their positions among all words.
#[derive(Default)]
struct Grade {
    words: Vec<(usize, usize)>,
    echelon: Echelon,
    /// The trials since its rank last grew.
    fruitless: usize,
}

/// The independent words among `all`, in order.
pub(super) fn independent_words(
    all: &Terms,
    pipeline: &Pipeline,
    spacing: Spacing,
) -> Result<Arc<[Word]>> {
    let shape = all.shape;
    let too_many = || {
        format!(
            "there are too many terms in {} to find the independent ones; use a lower depth",
            shape.describe()
        )
    };
    require!(shape.terms() <= MAX_TERMS, "{}", too_many());
    let words = Vec::from_iter(all.each_word()?.into_iter().flatten());
    let scalable = pipeline.scalable_sources();
    let mut grades = BTreeMap::<_, Grade>::new();
    for (column, word) in words.iter().enumerate() {
        let mut sources = Vec::from_iter(word.iter().filter_map(|&letter| scalable[letter]));
        sources.sort_unstable();
        grades.entry(sources).or_default().words.push((column, shape.position(word)));
    }
    require!(
        grades.values().all(|grade| grade.words.len() < Echelon::MAX_COLUMNS),
        "{}",
        too_many()
    );

    // A term of even times is a polynomial in the number of steps and its inverse, so a relation
    // must hold at this many lengths before it is believed. Shorter paths have relations of their own.
    let lengths = shape.depth + 2..3 * shape.depth + 6;
    let (mut next_length, mut random) = (lengths.clone().cycle(), fastrand::Rng::with_seed(0));
    let mut open =
        Vec::from_iter(grades.iter_mut().map(|(sources, grade)| (sources.is_empty(), grade)));
    while !open.is_empty() {
        let mut increments = Vec::new();
        for (trial, points) in (0..TRIALS).zip(&mut next_length) {
            let steps = pipeline.random_increments(points, spacing, &mut random)?;
            increments.resize(increments.len().max(steps.len()), [0.0; TRIALS]);
            increments.iter_mut().zip(steps).for_each(|(all, step)| all[trial] = step);
        }
        dispatch!(simd_level(), _ => {
            let terms = modular_terms(&increments, shape, all.strict, all.is_logarithm());
            for (has_constant, grade) in &mut open {
                // The constant comes first. It has no letters, so other grades get a column of zeros.
                let constant = [f64::from(*has_constant); TRIALS];
                let of_words = grade.words.iter().map(|&(_, position)| terms[position]);
                let grew = grade.echelon.extend(&mut Vec::from_iter([constant].into_iter().chain(of_words)));
                grade.fruitless = if grew { 0 } else { grade.fruitless + TRIALS };
            }
        });
        open.retain(|(has_constant, grade)| {
            let rank = grade.echelon.independent_columns().len();
            grade.fruitless < lengths.len() && rank < grade.words.len() + usize::from(*has_constant)
        });
    }
    let mut kept = vec![false; words.len()];
    for Grade { words, echelon, .. } in grades.values() {
        echelon
            .independent_columns()
            .filter(|&at| at > 0)
            .for_each(|at| kept[words[at - 1].0] = true);
    }
    require!(
        kept.contains(&true),
        "no term is independent: with these options, each is a constant"
    );
    Ok(words.into_iter().zip(kept).filter_map(|(word, kept)| kept.then_some(word)).collect())
}
