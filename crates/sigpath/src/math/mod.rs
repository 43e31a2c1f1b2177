//! Layer 2: words, the tensor algebra over them, and bases of the free Lie algebra.

mod algebra;
mod basis;
mod shape;
mod sparse;
mod words;

pub(crate) use algebra::{
    End, LetterCounts, Logarithm, Stepper, Support, concatenate, exponential, gauss_legendre_node,
    invert, pull_between, pull_concatenation,
};
pub use basis::Basis;
pub(crate) use basis::{Brackets, Dynkin, FromLyndon, ToTensor};
pub use shape::Shape;
pub(crate) use sparse::{Entry, Sparse, merge};
pub(crate) use words::{Prefix, for_each_interleaving, lyndon};
pub use words::{Word, shuffle};
