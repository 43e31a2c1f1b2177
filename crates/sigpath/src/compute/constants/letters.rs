//! Which letters each feature is made of.

use crate::base::Watch;
use crate::compute::Prepared;
use crate::engine::Terms;
use crate::math::{Basis, Brackets, Word};
use crate::spec::Output;

impl Prepared {
    /// For each feature, the `join` of `letter` over the letters of its word or bracket.
    pub(super) fn fold_letters<T: Copy>(
        &self,
        empty: T,
        letter: impl Fn(usize) -> T,
        join: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let Terms { shape, output, .. } = self.terms;
        let mut folds = Vec::from_iter((0..shape.channels).map(letter));
        match (self.terms.chosen(), output.basis()) {
            (Some(words), _) => {
                let fold = |word: &Word| word.iter().fold(empty, |fold, &at| join(fold, folds[at]));
                folds = words.iter().map(fold).collect();
            }
            (_, None | Some(Basis::Expanded)) => {
                for word in shape.channels..shape.terms() as usize {
                    folds
                        .push(join(folds[word / shape.channels - 1], folds[word % shape.channels]));
                }
            }
            (_, Some(basis)) => {
                let brackets =
                    Brackets::new(shape, basis, &Watch::default()).expect("nothing interrupts it");
                for (left, right) in (0..brackets.len()).filter_map(|at| brackets.halves(at)) {
                    folds.push(join(folds[left], folds[right]));
                }
            }
        }
        let skipped = if output == Output::LevyArea { shape.channels } else { 0 };
        self.constant.then_some(empty).into_iter().chain(folds.into_iter().skip(skipped)).collect()
    }
}
