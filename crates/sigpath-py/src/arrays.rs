//! Borrows NumPy arrays and makes new ones, without copies.
#![expect(unsafe_code, reason = "NumPy's memory is not Rust's")]

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::Buffer;
use numpy::npyffi::{PY_ARRAY_API, npy_intp};
use numpy::{Element, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// A plain, aligned, C-ordered array of `E`. The Python side converts anything else to one.
pub(crate) struct Plain<'py, E>(Bound<'py, PyArrayDyn<E>>);

impl<'py, E: Element> Plain<'py, E> {
    pub(crate) fn new(object: Bound<'py, PyAny>) -> Option<Self> {
        use numpy::PyUntypedArrayMethods;
        // Not a subclass, since a masked array keeps part of its meaning outside its values.
        object.cast_exact::<numpy::PyUntypedArray>().ok()?;
        let array = object.cast_into::<PyArrayDyn<E>>().ok()?;
        (array.is_c_contiguous() && array.is_aligned()).then_some(Self(array))
    }

    /// For an argument that the Python side has already converted.
    pub(crate) fn converted(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        Self::new(object.clone()).ok_or_else(|| PyTypeError::new_err("expected a plain array"))
    }

    pub(crate) fn shape(&self) -> &[usize] {
        numpy::PyUntypedArrayMethods::shape(&self.0)
    }

    pub(crate) fn values(&self) -> &[E] {
        // SAFETY: the array is kept alive by `self`, and nothing here writes to an input. As with
        // NumPy's own functions, callers must not write to it from another thread meanwhile. The
        // checked `readonly()` cannot see such writes either, and costs more than a short path.
        unsafe { self.0.as_slice() }.expect("checked to be contiguous and aligned")
    }
}

impl Plain<'_, u8> {
    /// The same memory, for Arrow.
    pub(crate) fn into_buffer(self) -> Buffer {
        let (start, len) = (NonNull::from(self.values()).cast(), self.values().len());
        let owner = Arc::new(AssertUnwindSafe(self.0.unbind()));
        // SAFETY: the owner keeps these bytes alive, and they are only read, as in `values`.
        unsafe { Buffer::from_custom_allocation(start, len, owner) }
    }
}

/// A new array of zeros, after `fill` has written to it.
pub(crate) fn filled<'py, T: Element + Copy>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: this is `numpy.zeros`. NumPy only reads the dimensions, which have the layout of
    // `npy_intp`, and takes over the reference to the dtype. Unlike `PyArray::zeros`, this reports
    // a failed allocation as `MemoryError` and not as a panic.
    let array = unsafe {
        let dims = shape.as_ptr().cast::<npy_intp>().cast_mut();
        let dtype = T::get_dtype(py).into_dtype_ptr();
        let array = PY_ARRAY_API.PyArray_Zeros(py, shape.len() as _, dims, dtype, 0);
        Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked::<PyArrayDyn<T>>()
    };
    // SAFETY: nothing else refers to the new array, and NumPy has initialised it.
    let values = unsafe { array.as_slice_mut() }?;
    prefer_huge_pages(values);
    fill(values)?;
    Ok(array.into_any())
}

/// Asks for huge pages, which XLA does not, nor older NumPy for zeros. Without them, touching a
/// large result for the first time takes longer than computing it.
pub(crate) fn prefer_huge_pages<T>(values: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (_start, bytes) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values));
    if bytes >= 2 * HUGE_PAGE {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies within `values`, and this advice changes none of them.
        unsafe {
            use rustix::mm::{Advice, madvise};
            let skipped = _start.align_offset(HUGE_PAGE);
            _ = madvise(_start.add(skipped).cast(), bytes - skipped, Advice::LinuxHugepage);
        }
    }
}

/// What fills a new array with `values`.
pub(crate) fn copy_of<T: Copy>(values: &[T]) -> impl FnOnce(&mut [T]) -> PyResult<()> {
    move |out| {
        out.copy_from_slice(values);
        Ok(())
    }
}
