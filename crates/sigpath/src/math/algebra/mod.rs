//! The truncated tensor algebra: products, inverses, logarithms and exponentials.

mod logarithm;
mod pull;
mod series;
mod small;
mod step;
mod support;

pub(crate) use logarithm::{Logarithm, gauss_legendre_node};
pub(crate) use pull::{pull_between, pull_concatenation};
pub(crate) use series::{concatenate, exponential, invert};
pub(crate) use step::{End, LetterCounts, Stepper, dilate, fade};
pub(crate) use support::Support;
