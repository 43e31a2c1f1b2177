//! Writes brackets of basis elements in the basis again, by Jacobi's identity:
//!
//! ```text
//! [i, [k, l]] = [[i, k], l] + [k, [i, l]]
//! ```

use std::collections::HashMap;

use super::brackets::Brackets;
use crate::base::{Result, Watch};
use crate::math::{Entry, Sparse, merge};

/// The brackets of pairs of elements, worked out as they are needed.
pub(super) struct Rewriter<'a> {
    basis: &'a Brackets,
    known: HashMap<(u32, u32), Vec<Entry>>,
    watch: &'a Watch<'a>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(basis: &'a Brackets, watch: &'a Watch<'a>) -> Self {
        let elements = (0..basis.len()).filter_map(|element| {
            let (left, right) = basis.halves(element)?;
            let (pair, sign) = basis.oriented(left as u32, right as u32);
            Some((pair, vec![(element as u32, sign)]))
        });
        Self { basis, known: elements.collect(), watch }
    }

    /// Each element of `other` as a combination of this basis.
    pub(super) fn basis(&mut self, other: &Brackets) -> Result<Sparse> {
        let mut rewritten = Sparse::new();
        for element in 0..other.len() {
            let combination = match other.halves(element) {
                Some((left, right)) => self.bracket(rewritten.get(left), rewritten.get(right))?,
                None => vec![(element as u32, 1.0)],
            };
            rewritten.push(combination);
        }
        Ok(rewritten)
    }

    /// The bracket of two combinations of elements.
    pub(super) fn bracket(&mut self, left: &[Entry], right: &[Entry]) -> Result<Vec<Entry>> {
        let mut sum = Vec::new();
        for &(i, a) in left {
            for &(j, b) in right.iter().filter(|&&(j, _)| j != i) {
                let (pair, sign) = self.basis.oriented(i, j);
                sum.extend(
                    self.pair(pair)?.iter().map(|&(element, c)| (element, sign * a * b * c)),
                );
            }
        }
        self.watch.spend(64 * sum.len())?;
        merge(&mut sum);
        Ok(sum)
    }

    fn pair(&mut self, (i, j): (u32, u32)) -> Result<&[Entry]> {
        if !self.known.contains_key(&(i, j)) {
            let (k, l) = self
                .basis
                .halves(j as usize)
                .expect("with a letter to split, the pair is in the basis");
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
