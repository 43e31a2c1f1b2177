//! Fast, accurate path signatures.
//!
//! A path's signature is the list of its iterated integrals. Truncated at some depth, it turns a
//! sequence of any length into a fixed vector that captures the order of events.
//!
//! ```
//! use ndarray::array;
//!
//! let right_then_up = array![[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]];
//! let signature = sigpath::signature(right_then_up.view(), 2)?;
//! //                           S(x) S(y) S(x>x) S(x>y) S(y>x) S(y>y)
//! assert_eq!(signature, array![1.0, 1.0, 0.5, 1.0, 0.0, 0.5]);
//! # Ok::<(), sigpath::Error>(())
//! ```
//!
//! - [`signature`], [`logsignature`] and [`levy_area`] take and return arrays.
//! - A [`Transform`] has every option, takes ragged [`Paths`] too, and names its features.
//! - An [`Operation`] combines, inverts and converts signatures.
//! - A [`Shape`] counts and lists the words that name the terms, and [`shuffle`] multiplies them.
//!
//! There is nothing to prepare. The SIMD instructions are picked at run time, and tables are built
//! on first use and kept.

mod algebra;
mod arrays;
mod basis;
mod engine;
mod error;
mod kernel;
mod missing;
mod names;
mod number;
mod paths;
mod runtime;
mod shape;
mod simd;
mod sparse;
#[cfg(test)]
mod tests;
mod transform;
mod words;

pub use algebra::{Operation, OperationKind};
pub use arrays::{levy_area, logsignature, signature};
pub use basis::Basis;
pub use error::{Error, Place, Result};
pub use missing::Missing;
pub use names::channel_names;
pub use ndarray;
pub use number::{Float, Sample};
pub use paths::Paths;
pub use runtime::Execution;
pub use shape::{MAX_DEPTH, Shape};
pub use transform::Transform;
pub use words::{Word, shuffle};
