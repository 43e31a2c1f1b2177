//! Which terms of a path the engine computes.

use std::sync::Arc;

use crate::base::{Cached, Result};
use crate::math::{Basis, Dynkin, Shape, Word};
use crate::spec::Output;

/// A transform's depth, output and words, checked against the channels of the augmented path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terms {
    /// Its depth is that of the longest word.
    pub shape: Shape,
    pub output: Output,
    pub words: WordSet,
    /// Strict sums do not obey the shuffle identity, as iterated integrals do.
    pub strict: bool,
}

/// The words that are read out, and how many more are computed on the way.
#[derive(Clone, Debug)]
pub(crate) enum WordSet {
    All,
    /// So many words that the fastest way is to compute them all, and pick these.
    Picked(Arc<[Word]>),
    /// A few words, computed from their subwords alone.
    Listed(Arc<[Word]>),
    /// All the subwords of these, which a later product will read.
    Subwords(Arc<[Word]>),
}

/// The cache compares its keys at every call, so a list is known by its address where it can be.
impl PartialEq for WordSet {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, Self::All) => true,
            (Self::Picked(words), Self::Picked(others))
            | (Self::Listed(words), Self::Listed(others))
            | (Self::Subwords(words), Self::Subwords(others)) => {
                Arc::ptr_eq(words, others) || words == others
            }
            _ => false,
        }
    }
}

impl Terms {
    pub(crate) fn signature(shape: Shape, strict: bool) -> Self {
        Self { shape, output: Output::Signature, words: WordSet::All, strict }
    }

    /// The signature's terms that these are read from, for a piece that will be joined to others.
    pub(crate) fn of_support(&self) -> Self {
        let words = self.listed().cloned().map_or(WordSet::All, WordSet::Subwords);
        Self { words, ..Self::signature(self.shape, self.strict) }
    }

    /// The words that were asked for, unless all were.
    pub(crate) fn chosen(&self) -> Option<&Arc<[Word]>> {
        if let WordSet::Picked(words) = &self.words { Some(words) } else { self.listed() }
    }

    /// The words to whose subwords the work is confined, if it is.
    pub(crate) fn listed(&self) -> Option<&Arc<[Word]>> {
        match &self.words {
            WordSet::All | WordSet::Picked(_) => None,
            WordSet::Listed(words) | WordSet::Subwords(words) => Some(words),
        }
    }

    pub(crate) fn is_logarithm(&self) -> bool {
        self.output.basis().is_some()
    }

    /// Whether the features need no word of the top level but the Lyndon ones.
    pub(crate) fn has_lyndon_top(&self) -> bool {
        let suffices = |basis| basis != Basis::Expanded && !Dynkin::is_needed(basis, self.shape);
        self.listed().is_none() && self.output.basis().is_some_and(suffices)
    }

    /// The number of features.
    pub(crate) fn len(&self) -> Result<usize> {
        match (self.chosen(), self.output) {
            (Some(words), _) => Ok(words.len()),
            (None, Output::Signature) => self.shape.signature_length(),
            (None, Output::LogSignature(basis)) => basis.length(self.shape),
            (None, Output::LevyArea) => Ok(self.shape.signature_length()? - self.shape.channels),
        }
    }

    /// About how many terms are computed for them.
    pub(crate) fn support_len(&self) -> usize {
        self.listed().map_or(self.shape.terms() as usize, |words| words.len() * self.shape.depth)
    }

    /// The word in one of a signature's columns.
    pub(crate) fn word(&self, column: usize) -> Word {
        self.chosen().map_or_else(|| self.shape.word_at(column), |words| words[column].clone())
    }

    /// The word of each feature, unless they are brackets.
    pub(crate) fn each_word(&self) -> Result<Option<Box<dyn Iterator<Item = Word> + '_>>> {
        let shape = self.shape;
        Ok(Some(match (self.chosen(), self.output) {
            (Some(words), _) => Box::new(words.iter().cloned()),
            (_, Output::LogSignature(Basis::Brackets | Basis::Hall)) => return Ok(None),
            (_, Output::LogSignature(Basis::Lyndon)) => Box::new(shape.lyndon_words()?),
            (_, Output::LevyArea) => Box::new(shape.words()?.skip(shape.channels)),
            _ => Box::new(shape.words()?),
        }))
    }
}

impl Cached for Terms {
    fn bytes(&self) -> usize {
        self.chosen().map_or(0, |words| words.len() * (40 + 8 * self.shape.depth))
    }
}
