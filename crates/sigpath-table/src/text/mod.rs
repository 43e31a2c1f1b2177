//! What text means as a number or a time. This is all of the policy, and knows nothing of Arrow.

mod dates;
mod marks;
mod numbers;

pub(crate) use dates::Spelling;
pub(crate) use marks::Marks;
pub use numbers::{Decimal, is_number};
