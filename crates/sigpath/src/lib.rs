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
//! - An [`EventTransform`] takes sequences of [`Events`], and can give sparse rows. A
//!   [`PatternSearch`] finds the words of it that matter.
//! - [`PooledSignatures`] make a fixed vector for a classifier from many short windows.
//! - [`Transform::vjp`] gives gradients, and a [`Tangent`] second derivatives.
//! - A [`Statistic`] such as the realised variance is a [`Functional`] of the signature.
//! - An [`Operation`] combines, inverts and converts signatures.
//! - A [`SignatureKernel`] compares paths, and samples of them, with no features listed.
//! - A [`Target`] finds a curve with a given signature.
//! - A [`Shape`] counts and lists the words that name the terms, and [`shuffle`] multiplies them.
//!
//! There is nothing to prepare. The SIMD instructions are picked at run time, and tables are built
//! on first use and kept. Without the default features, `threads` and `memory-probe`, the crate
//! builds for WebAssembly.

#[cfg(doctest)]
#[doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("CARGO_PKG_README")))]
struct Readme;

// The layers, lowest first. Each imports only from those before it.
mod base;

mod math;

mod input;

mod spec;

mod engine;

mod compute;

mod api;

#[cfg(test)]
mod tests;

pub use api::{
    Bezier, EventGradients, EventTransform, Events, Functional, MmdTest, Operation, OperationKind,
    Outcomes, Pattern, PatternSearch, Piecewise, PooledSignatures, Reconstruction, SignatureKernel,
    SparseIndex, SparsePlan, Static, Statistic, Stream, Stretch, Tangent, Target, levy_area,
    logsignature, signature,
};
pub use base::{Error, Execution, Float, MAX_DEPTH, Place, Result, Sample};
pub use compute::Augmented;
pub use input::{Duration, Missing, Paths, TimeUnit, Times};
pub use math::{Basis, Shape, Word, shuffle, weighted_words};
pub use ndarray;
pub use spec::{Augmentation, Channel, Gap, GapRule, Length, Output, Transform, Window, Words};
// For the other sigpath crates. These may change in any release.
#[doc(hidden)]
pub use {
    api::{EventRows, EventState, EventStreams, StreamState, Streams, check_gradient},
    base::{
        Workers,
        memory::{check as check_memory, check_result},
        with_subnormals,
    },
    compute::WordNames,
    input::{channel_names, exact_origin, folded, is_finite, matching_names},
    spec::Ends,
};
