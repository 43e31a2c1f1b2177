//! Runs a transform over a batch: plan, deal out pieces, walk, join, read out.

mod accuracy;
mod cost;
mod job;
mod pieces;
mod plan;
mod powers;
mod readout;
mod run;
mod store;

pub(crate) use accuracy::{fewest_parts, is_accurate};
pub(crate) use cost::scalar_product;
pub(crate) use job::{Context, Job, Planner, Unpruned};
pub(crate) use plan::{Method, Plan};
pub(crate) use powers::Factorials;
pub(crate) use readout::{Readout, ReadoutKey};
pub(crate) use store::{LaneRows, store};
