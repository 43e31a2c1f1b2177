//! Runs a transform over a batch: plan, deal out pieces, walk, join, read out.

mod accuracy;
mod cost;
mod pieces;
mod plan;
mod readout;
mod run;

pub(crate) use pieces::Batch;
pub(crate) use plan::Plan;
pub(crate) use readout::{Readout, ReadoutKey};
pub(crate) use run::{Job, store};
#[cfg(test)]
pub(crate) use {accuracy::is_accurate, plan::Method};
