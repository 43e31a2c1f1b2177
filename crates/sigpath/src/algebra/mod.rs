//! The truncated tensor algebra: products, inverses, logarithms and exponentials.

mod logarithm;
mod operation;
mod pull;
mod rows;
mod series;
mod small;
mod step;
mod support;

pub(crate) use logarithm::{Logarithm, gauss_legendre_node};
pub use operation::{Operation, OperationKind};
pub(crate) use pull::pull_concatenation;
pub(crate) use series::concatenate;
pub(crate) use step::{End, LetterCounts, Stepper};
pub(crate) use support::Support;
