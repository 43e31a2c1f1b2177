//! Layer 6: a transform resolved for some channels, and its way from points to features and back.
//!
//! ```text
//! Transform -> Prepared;  Paths -> CheckedPaths -> slabs of windows -> engine jobs -> rows
//! ```

mod apply;
mod augment;
mod checked;
mod constants;
mod fading;
mod gradient;
mod independent;
mod names;
mod prepared;
mod resolve;
mod slab;
mod waiting;
mod window;

pub use augment::Augmented;
pub(crate) use augment::{Clock, Pipeline, Role, Stencil, Unroller, pull_differences};
pub(crate) use checked::CheckedPaths;
pub(crate) use constants::Constants;
pub use names::WordNames;
pub(crate) use names::word_in;
pub(crate) use prepared::Prepared;
pub(crate) use resolve::{resolve_pipeline, resolve_terms};
pub(crate) use slab::Slab;
pub(crate) use waiting::Ending;
pub(crate) use window::{Cores, WindowBatch, run_len};
