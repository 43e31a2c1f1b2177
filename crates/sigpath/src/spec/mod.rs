//! Layer 4: what to compute, as plain data. The names here are those of the stored formats.

mod augmentation;
mod cuts;
mod gap;
mod output;
mod transform;
mod window;

pub(crate) use augmentation::points_after;
pub use augmentation::{Augmentation, Channel};
pub use cuts::Ends;
pub(crate) use cuts::{Cuts, first_recent, period_of, time_until};
pub use gap::{Gap, GapRule};
pub use output::{Output, Words};
pub use transform::Transform;
pub use window::{Length, Window};
