//! How data becomes a path.
//!
//! Each rule is written once, in [`rules`], as a map of points. Run on numbers, it gives the
//! augmented points. Run on symbols, it gives a [`Stencil`], from which every fast path takes its
//! increments, or the points themselves.

mod compile;
mod pipeline;
mod points;
mod pull;
mod rules;
mod staged;
mod stencil;
mod trials;
mod unrolled;

pub(crate) use pipeline::{Pipeline, Role};
pub use points::Augmented;
pub(crate) use pull::pull_differences;
pub(crate) use stencil::{Clock, Stencil};
pub(crate) use trials::Spacing;
pub(crate) use unrolled::Unroller;
