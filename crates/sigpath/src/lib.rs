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
//!   Its [`Augmentation`]s turn data into a path, and a [`Window`] gives a row per stretch of it.
//! - A [`Stream`] keeps the signature of a growing series up to date, and [`Piecewise`]
//!   transforms one that is too long to hold. Pieces computed apart are each a [`Stretch`].
//! - An [`EventTransform`] takes sequences of [`Events`], and can give sparse rows.
//! - [`Transform::vjp`] gives gradients, and a [`Tangent`] second derivatives.
//! - A [`Statistic`] such as the realised variance is a [`Functional`] of the signature.
//! - An [`Operation`] combines, inverts and converts signatures.
//! - A [`SignatureKernel`] compares paths, and samples of them, with no features listed.
//! - A [`Target`] finds a curve with a given signature.
//! - A [`Shape`] counts and lists the words that name the terms, and [`shuffle`] multiplies them.
//!
//! There is nothing to prepare. The SIMD instructions are picked at run time, and tables are built
//! on first use and kept.

#[cfg(doctest)]
#[doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("CARGO_PKG_README")))]
struct Readme;

mod algebra;
mod apply;
mod arrays;
mod augment;
mod basis;
mod buffer;
mod engine;
mod error;
mod events;
mod functional;
mod gradient;
mod gram;
mod kernel;
mod matching;
mod missing;
mod names;
mod number;
mod offsets;
mod output;
mod paths;
mod reconstruct;
mod runtime;
mod series;
mod shape;
mod simd;
mod sparse;
mod stream;
mod stretch;
#[cfg(test)]
mod tests;
mod time;
mod transform;
mod window;
mod words;

pub use algebra::{Operation, OperationKind};
pub use arrays::{levy_area, logsignature, signature};
pub use augment::{Augmentation, Augmented, Channel};
pub use basis::Basis;
pub use error::{Error, Place, Result};
pub use events::{EventGradients, EventTransform, Events, SparseIndex, SparsePlan};
pub use functional::{Functional, Statistic};
pub use gradient::{Tangent, check_gradient};
pub use gram::{MmdTest, SignatureKernel, Static};
pub use missing::{Missing, is_finite};
pub use names::{WordNames, channel_names};
pub use ndarray;
pub use number::{Float, Sample};
pub use output::{Output, Words};
pub use paths::Paths;
pub use reconstruct::{Bezier, Reconstruction, Target};
pub use runtime::{Execution, Workers, check_memory, check_result, with_subnormals};
pub use shape::{MAX_DEPTH, Shape};
pub use stream::{Piecewise, Stream};
pub use stretch::Stretch;
pub use time::{Duration, TimeUnit, Times};
pub use transform::Transform;
pub use window::Window;
pub use words::{Word, shuffle};
#[doc(hidden)]
pub use {
    matching::{folded, matching_names},
    offsets::exact_origin,
};
