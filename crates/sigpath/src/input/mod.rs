//! Layer 3: the caller's data, with its times and its gaps.

mod channels;
mod decay;
mod missing;
mod offsets;
mod paths;
mod series;
mod time;

pub(crate) use channels::some_of;
pub use channels::{channel_names, folded, matching_names};
pub(crate) use decay::{Decay, halved};
pub use missing::{Missing, is_finite};
pub(crate) use missing::{PLACEHOLDER, Repair, overflow, without_gaps};
pub use offsets::exact_origin;
pub use paths::Paths;
pub(crate) use series::{Cut, Series};
pub use time::{Duration, TimeUnit, Times};
