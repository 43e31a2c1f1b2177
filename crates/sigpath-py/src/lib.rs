//! `sigpath._core`: converts arguments and errors between Python and the `sigpath` crate.

mod algebra;
mod arrays;
mod call;
mod functional;
mod options;
mod paths;
mod stream;
mod transform;
mod words;

type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        algebra::Operation,
        functional::{Functional, Statistic},
        options::{Step, Window},
        stream::Stream,
        transform::{Transform, levy_area, transform},
        words::{length, list_words, shuffle},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
