//! Coordinates on the free Lie algebra, where log-signatures live.

mod brackets;
mod change;
mod dynkin;
mod rewrite;

use std::str::FromStr;

pub(crate) use brackets::Brackets;
pub(crate) use change::{FromLyndon, ToTensor};
pub(crate) use dynkin::Dynkin;

use crate::base::{Error, Result, choose};
use crate::math::Shape;

/// How a log-signature is written down. The three compact bases agree up to depth 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// The tensor logarithm's entries at Lyndon words, as in signatory and pySigLib.
    #[default]
    Lyndon,
    /// The coefficients of the standard bracketings of the Lyndon words, as in iisignature.
    Brackets,
    /// The coefficients of the classical Hall basis, as in esig and RoughPy.
    Hall,
    /// The whole tensor logarithm, one entry per word.
    Expanded,
}

impl Basis {
    /// The number of coordinates in this basis.
    pub fn length(self, shape: Shape) -> Result<usize> {
        if self == Self::Expanded { shape.signature_length() } else { shape.logsignature_length() }
    }
}

impl FromStr for Basis {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let choices = [
            ("lyndon", Self::Lyndon),
            ("brackets", Self::Brackets),
            ("hall", Self::Hall),
            ("expanded", Self::Expanded),
        ];
        choose("basis", name, &choices)
    }
}
