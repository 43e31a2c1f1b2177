//! Layer 5: the terms of a batch of paths, and their gradients.
//!
//! A job is planned, dealt out in pieces, walked, joined and read out. The engine sees only
//! increments, and knows nothing of augmentations, windows or gaps.

mod accuracy;
mod batch;
mod context;
mod cost;
mod job;
mod pieces;
mod plan;
mod powers;
mod readout;
mod reverse;
mod run;
mod store;
mod terms;
mod walk;

pub(crate) use accuracy::{fewest_parts, is_accurate};
pub(crate) use batch::{Batch, Span};
pub(crate) use context::{Context, Planner, Unpruned};
pub(crate) use cost::scalar_product;
pub(crate) use job::{Columns, Job};
pub(crate) use plan::{Method, Plan};
pub(crate) use powers::Factorials;
pub(crate) use readout::Readout;
pub(crate) use reverse::{KnownCores, Pullback, ReversePlan, Sink};
pub(crate) use store::{LaneRows, store};
pub(crate) use terms::{Terms, WordSet};
pub(crate) use walk::{BLOCK, PrunedReverse, Trie, Tries};
