//! The engine backwards: from the cotangent of each path's features to that of its increments.
//!
//! ```text
//! path   ├───────┼──────────────────┼──────┤
//!          front         core         back
//! ```
//!
//! The caller may already know the signature of a *core*, which several paths then share. Only the
//! front and the back are walked, and the core's cotangent is handed back. A path with no core is
//! all front.

mod cores;
mod plan;
mod pullback;
mod worker;

pub(crate) use cores::KnownCores;
pub(crate) use plan::ReversePlan;
pub(crate) use pullback::{Pullback, Sink};
