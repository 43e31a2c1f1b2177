//! `sigpath._core`: converts arguments and errors between Python and the Rust crates.

mod algebra;
mod arrays;
mod call;
mod columns;
mod events;
mod functional;
mod gram;
mod live;
mod options;
mod paths;
mod pooled;
mod recipe;
mod reconstruct;
mod shard;
mod stream;
mod transform;
mod words;

type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

/// Runs the command line, and returns its exit status.
#[pyo3::pyfunction]
fn command(py: pyo3::Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| sigpath_cli::run(arguments))
}

/// Calls a function on a thread that may flush to zero, as if it did not.
#[pyo3::pyfunction]
fn with_subnormals<'py>(function: &Object<'py>) -> pyo3::PyResult<Object<'py>> {
    sigpath::with_subnormals(|| pyo3::types::PyAnyMethods::call0(function))
}

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        algebra::Operation,
        columns::{find_column, has_decimal_comma, join_levels, matching_names},
        command,
        events::event_signature,
        functional::{Functional, Statistic},
        gram::Kernel,
        live::Live,
        options::{Step, Window},
        paths::{are_plain, exact_origin},
        pooled::Pooled,
        recipe::Recipe,
        reconstruct::{curve_points, reconstruct},
        shard::Shard,
        stream::Stream,
        transform::Transform,
        with_subnormals,
        words::{length, list_words, shuffle, weighted_words},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
