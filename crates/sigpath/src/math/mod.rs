//! Layer 2: words, the tensor algebra over them, and bases of the free Lie algebra.

mod algebra;
mod basis;
mod modular;
mod shape;
mod sparse;
mod words;

pub(crate) use algebra::{
    End, LetterCounts, Logarithm, Stepper, Support, concatenate, dilate, exponential, fade,
    gauss_legendre_node, invert, pull_between, pull_concatenation,
};
pub use basis::Basis;
pub(crate) use basis::{Brackets, Dynkin, FromLyndon, ToTensor};
pub(crate) use modular::{
    Echelon, TRIALS, inverse, modular_terms, random_residue, reduce, residue_of, scrambled,
};
pub use shape::Shape;
pub(crate) use sparse::{Entry, Sparse, merge};
pub(crate) use words::{Prefix, for_each_interleaving, lyndon};
pub use words::{Word, shuffle, weighted_words};
