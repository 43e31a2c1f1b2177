//! Values that are one number or a vector of them, and the moves between rows and vectors.

mod lanes;
mod transpose;

pub(crate) use lanes::{Lanes, MAX_WIDTH, Wide, all_within, prefetch, registers, width};
pub(crate) use transpose::{gather, load_rows, scatter};
