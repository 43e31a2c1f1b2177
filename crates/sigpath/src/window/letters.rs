//! Which letters each feature is made of.

use std::ops::Range;

use crate::basis::Brackets;
use crate::runtime::Watch;
use crate::transform::Terms;
use crate::{Basis, Shape, Transform};

/// For each feature, the `join` of `letter` over the letters of its word or bracket.
pub(super) fn fold_letters<T: Copy>(
    transform: &Transform,
    shape: Shape,
    empty: T,
    letter: impl Fn(usize) -> T,
    join: impl Fn(T, T) -> T,
) -> Vec<T> {
    let letters: Vec<T> = (0..shape.channels).map(letter).collect();
    let mut folds = letters.clone();
    let kept: Range<usize> = match &transform.terms() {
        Terms { words: Some(words), .. } => {
            folds = words
                .iter()
                .map(|word| word.iter().fold(empty, |fold, &letter| join(fold, letters[letter])))
                .collect();
            0..folds.len()
        }
        Terms { basis: None | Some(Basis::Expanded), areas, .. } => {
            for word in shape.channels..shape.terms() as usize {
                folds.push(join(folds[word / shape.channels - 1], letters[word % shape.channels]));
            }
            if *areas { shape.channels..folds.len() } else { 0..folds.len() }
        }
        Terms { basis: Some(basis), .. } => {
            let brackets =
                Brackets::new(shape, *basis, &Watch::default()).expect("nothing interrupts it");
            for (left, right) in (0..brackets.len()).filter_map(|element| brackets.halves(element))
            {
                folds.push(join(folds[left], folds[right]));
            }
            0..folds.len()
        }
    };
    transform.constant.then_some(empty).into_iter().chain(folds[kept].iter().copied()).collect()
}
