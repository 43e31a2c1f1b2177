//! Words over the channels, which name the terms of a signature.
//!
//! Words are ordered by length, then lexicographically. Within its level, a word's *rank* is the
//! number that its letters spell in base `channels`.

pub(crate) mod lyndon;
mod shuffle;
mod weighted;

pub(crate) use lyndon::Prefix;
pub(crate) use shuffle::for_each_interleaving;
pub use shuffle::shuffle;
pub use weighted::weighted_words;

use crate::base::Result;
use crate::math::Shape;

/// A sequence of channels, counted from 0. `[0, 1]` names the integral of `dx₀` and then `dx₁`.
pub type Word = Vec<usize>;

impl Shape {
    /// Every non-empty word, in the order of a signature's terms.
    ///
    /// ```
    /// let words = Vec::from_iter(sigpath::Shape::new(2, 2)?.words()?);
    /// assert_eq!(words, [vec![0], vec![1], vec![0, 0], vec![0, 1], vec![1, 0], vec![1, 1]]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn words(self) -> Result<impl Iterator<Item = Word>> {
        self.check_size(self.bytes_per_listed_word())?;
        let level = move |level| (0..self.level_len(level)).map(move |rank| self.word(level, rank));
        Ok((1..=self.depth).flat_map(level))
    }

    /// The words that sort strictly before all of their rotations, in the order of a
    /// log-signature's terms.
    ///
    /// ```
    /// let words = Vec::from_iter(sigpath::Shape::new(2, 3)?.lyndon_words()?);
    /// assert_eq!(words, [vec![0], vec![1], vec![0, 1], vec![0, 0, 1], vec![0, 1, 1]]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn lyndon_words(self) -> Result<impl Iterator<Item = Word>> {
        self.check_size(self.bytes_per_listed_word() / self.depth as f64)?;
        let level = move |(ranks, level): (Vec<usize>, usize)| {
            ranks.into_iter().map(move |rank| self.word(level, rank))
        };
        Ok(lyndon::ranks(self).into_iter().zip(1..).flat_map(level))
    }

    /// The word of this length and rank.
    pub(crate) fn word(self, level: usize, mut rank: usize) -> Word {
        let mut word = vec![0; level];
        for letter in word.iter_mut().rev() {
            (rank, *letter) = (rank / self.channels, rank % self.channels);
        }
        word
    }

    pub(crate) fn rank<'a>(self, letters: impl IntoIterator<Item = &'a usize>) -> usize {
        letters.into_iter().fold(0, |rank, letter| rank * self.channels + letter)
    }

    /// For each word of a level in turn, the rank of that word read backwards.
    pub(crate) fn reversed_ranks(self, level: usize) -> impl Iterator<Item = usize> {
        let len = self.level_len(level);
        let first_letter = len / self.channels;
        // Counts upward with the carry running from the first letter to the last.
        std::iter::successors(Some(0), move |&(mut rank)| {
            let mut unit = first_letter;
            while unit > 0 && rank + unit >= unit * self.channels {
                rank -= unit * (self.channels - 1);
                unit = if unit == 1 { 0 } else { unit / self.channels };
            }
            Some(rank + unit)
        })
        .take(len)
    }

    /// Where a non-empty word stands among all words.
    pub(crate) fn position(self, word: &[usize]) -> usize {
        self.level_start(word.len()) + self.rank(word)
    }

    /// The word at this position among all non-empty words.
    pub(crate) fn word_at(self, position: usize) -> Word {
        let level = (1..self.depth).take_while(|&level| self.level(level).end <= position).count();
        self.word(level + 1, position - self.level_start(level + 1))
    }

    /// The memory for a word or its name in a list, with room for a front end's copy.
    pub(crate) fn bytes_per_listed_word(self) -> f64 {
        96.0 + 16.0 * self.depth as f64
    }
}
