//! `sigpath._core`: converts arguments and errors between Python and the `sigpath` crate.

mod algebra;
mod arrays;
mod call;
mod transform;
mod words;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        algebra::operate,
        transform::Transform,
        words::{length, list_words, shuffle},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
