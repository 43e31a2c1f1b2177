//! Linear functions of the signature, and the familiar statistics that are such functions.

mod statistic;

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

pub use statistic::Statistic;

use crate::base::{Float, MAX_DEPTH, Result, require};
use crate::math::{Shape, Word, shuffle};

/// A linear combination of words. The empty word stands for the constant 1.
///
/// ```
/// use sigpath::Functional;
///
/// let area = Functional::new([(vec![0, 1], 0.5), (vec![1, 0], -0.5)]);
/// assert_eq!(area.evaluate(&[1.0, 4.0, 0.5, 7.5, -3.5, 8.0], 6, 2)?, [5.5]);
///
/// let x = Functional::new([(vec![0], 1.0)]);
/// assert_eq!(x.shuffle(&x)?, Functional::new([(vec![0, 0], 2.0)]));
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Functional(BTreeMap<Word, f64>);

impl Functional {
    /// Adds up the coefficients of repeated words, and drops the zeros.
    pub fn new(terms: impl IntoIterator<Item = (Word, f64)>) -> Self {
        let mut sum = BTreeMap::new();
        for (word, coefficient) in terms {
            *sum.entry(word).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0.0);
        Self(sum)
    }

    /// Each word's coefficient.
    pub fn terms(&self) -> &BTreeMap<Word, f64> {
        &self.0
    }

    /// The length of the longest word.
    pub fn depth(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// The shuffle product. Its value on a path is the product of the two values.
    pub fn shuffle(&self, other: &Self) -> Result<Self> {
        let mut terms = Vec::new();
        for (u, a) in &self.0 {
            for (v, b) in &other.0 {
                terms.extend(
                    shuffle(u, v)?.into_iter().map(|(word, count)| (word, a * b * count as f64)),
                );
                require!(
                    terms.len() <= 1_000_000,
                    "the shuffle product has more than a million terms"
                );
            }
        }
        Ok(Self::new(terms))
    }

    /// The value on each row of `row_len` terms. The rows are signatures over `channels` channels,
    /// of any sufficient depth, and start with their constant 1 if their length says so.
    pub fn evaluate<T: Float>(
        &self,
        signatures: &[T],
        row_len: usize,
        channels: usize,
    ) -> Result<Vec<T>> {
        let shape = Shape::new(channels, 1)?;
        let lengths = (1..=MAX_DEPTH)
            .map_while(|depth| Some((depth, shape.with_depth(depth).signature_length().ok()?)));
        let (depth, len) =
            lengths.take_while(|&(_, len)| len <= row_len).last().unwrap_or_default();
        require!(
            depth > 0 && row_len - len <= 1,
            "{row_len} terms are not a signature over {channels} channels"
        );
        require!(
            signatures.len().is_multiple_of(row_len),
            "{} values are not whole rows of {row_len}",
            signatures.len()
        );
        require!(
            self.depth() <= depth,
            "the functional needs depth {}, but the signature has depth {depth}",
            self.depth()
        );
        let mut terms = Vec::new();
        for (word, &coefficient) in &self.0 {
            require!(
                word.iter().all(|&letter| letter < channels),
                "the word {word:?} has a letter outside the {channels} channels"
            );
            terms.push((
                (!word.is_empty()).then(|| row_len - len + shape.position(word)),
                coefficient,
            ));
        }
        let value = |row: &[T]| {
            terms.iter().fold(0.0, |sum, &(at, c)| sum + c * at.map_or(1.0, |at| row[at].to_f64()))
        };
        Ok(signatures.chunks_exact(row_len).map(|row| T::from_f64(value(row))).collect())
    }
}

impl Add for Functional {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.0.into_iter().chain(other.0))
    }
}

impl Mul<f64> for Functional {
    type Output = Self;

    fn mul(self, scale: f64) -> Self {
        Self::new(self.0.into_iter().map(|(word, coefficient)| (word, scale * coefficient)))
    }
}
