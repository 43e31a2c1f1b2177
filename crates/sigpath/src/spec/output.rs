//! Which numbers are read out of a signature.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::math::{Basis, Word};

/// The kind of features. It is stored as its basis, which a signature lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "the basis must be null or the name of one")]
#[non_exhaustive]
pub enum Output {
    /// The signed areas `(S(i, j) − S(j, i)) / 2`, as a flattened `channels × channels` matrix.
    LevyArea,
    /// The iterated integrals.
    #[default]
    #[serde(untagged)]
    Signature,
    /// The coordinates of their logarithm in a basis.
    #[serde(untagged)]
    LogSignature(Basis),
}

impl Output {
    /// The basis, if this is a log-signature.
    pub fn basis(self) -> Option<Basis> {
        if let Self::LogSignature(basis) = self { Some(basis) } else { None }
    }
}

impl From<Option<Basis>> for Output {
    fn from(basis: Option<Basis>) -> Self {
        basis.map_or(Self::Signature, Self::LogSignature)
    }
}

/// The words whose terms are wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "snake_case",
    expecting = "the words must be null, \"independent\", lists of letters, or feature names"
)]
#[non_exhaustive]
pub enum Words {
    /// Those whose terms are not, for any data, a constant plus a linear combination of the terms
    /// kept before them. More are kept for an input that is [timed](crate::Transform::timed()).
    Independent,
    /// Every word up to the depth, or for a log-signature, its whole basis.
    #[default]
    #[serde(untagged)]
    All,
    /// These, in this order. A letter is a channel of the augmented path, from 0.
    #[serde(untagged)]
    Chosen(Arc<[Word]>),
    /// Those of the features with these names, such as `S(t>x.lead)`, in this order.
    #[serde(untagged)]
    Named(Arc<[String]>),
}

impl<T: Into<Arc<[Word]>>> From<T> for Words {
    fn from(words: T) -> Self {
        Self::Chosen(words.into())
    }
}
