//! Runs a transform over a batch: plan, deal out pieces, walk, join, read out.

mod accuracy;
mod cost;
mod job;
mod pieces;
mod plan;
mod readout;
mod run;
mod store;

pub(crate) use cost::scalar_product;
pub(crate) use job::{Context, Job, Unpruned};
pub(crate) use plan::Plan;
pub(crate) use readout::{Readout, ReadoutKey};
pub(crate) use store::{LaneRows, store};
#[cfg(test)]
pub(crate) use {accuracy::is_accurate, job::Planner, plan::Method};
