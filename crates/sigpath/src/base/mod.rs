//! Layer 1: errors, number types, vectors, and what a computation asks of its process.

mod buffer;
mod error;
mod number;
mod runtime;
mod simd;

pub(crate) use buffer::Buffer;
pub use error::{Error, MAX_DEPTH, Place, Result};
pub(crate) use error::{check_rows, choose, require};
pub use number::{Float, Sample};
pub(crate) use number::{Row, TABLE_LEN, Values, sealed, with_row, with_values, without_subnormal};
pub(crate) use runtime::{
    CYCLES_PER_THREAD, Cached, InOrder, Queue, Scratch, Watch, cache, memory, run_workers,
    thread_count,
};
pub use runtime::{Execution, Workers, with_subnormals};
pub(crate) use simd::{
    LaneSet, Lanes, MAX_WIDTH, Wide, all_within, gather, load_rows, prefetch, registers, scatter,
    simd_level, width,
};
