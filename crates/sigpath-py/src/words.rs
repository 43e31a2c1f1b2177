//! Counting, listing and shuffling words.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use sigpath::{Basis, Word};

use crate::call::{OrRaise, count, shape};

pub(crate) fn word(letters: &Bound<PyAny>) -> PyResult<Word> {
    let not_a_word = |_| {
        PyTypeError::new_err(format!(
            "a word is a tuple of channel numbers, such as (0,) or (0, 1), not {letters}"
        ))
    };
    letters
        .try_iter()
        .map_err(not_a_word)?
        .map(|letter| count("a word's letter", &letter?, 0))
        .collect()
}

/// The number of coordinates in a basis.
#[pyfunction]
pub(crate) fn length(
    channels: &Bound<PyAny>,
    depth: &Bound<PyAny>,
    basis: &str,
) -> PyResult<usize> {
    basis.parse::<Basis>().or_raise()?.length(shape(channels, depth)?).or_raise()
}

#[pyfunction]
pub(crate) fn list_words<'py>(
    channels: &Bound<'py, PyAny>,
    depth: &Bound<PyAny>,
    lyndon: bool,
) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let (py, shape) = (channels.py(), shape(channels, depth)?);
    let tuple = |word| py.check_signals().and_then(|()| PyTuple::new(py, word));
    if lyndon {
        shape.lyndon_words().or_raise()?.map(tuple).collect()
    } else {
        shape.words().or_raise()?.map(tuple).collect()
    }
}

#[pyfunction]
pub(crate) fn weighted_words(
    py: Python<'_>,
    weights: Vec<f64>,
    limit: f64,
) -> PyResult<Vec<Bound<'_, PyTuple>>> {
    let words = sigpath::weighted_words(&weights, limit).or_raise()?;
    words.into_iter().map(|word| PyTuple::new(py, word)).collect()
}

#[pyfunction]
pub(crate) fn shuffle<'py>(
    left: &Bound<'py, PyAny>,
    right: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, product) = (left.py(), PyDict::new(left.py()));
    for (word, count) in sigpath::shuffle(&word(left)?, &word(right)?).or_raise()? {
        product.set_item(PyTuple::new(py, word)?, count)?;
    }
    Ok(product)
}
