//! The simple layer: arrays in, arrays out.

use ndarray::{Array, ArrayView, Dimension, RemoveAxis};

use crate::base::{Result, Sample, require};
use crate::input::Paths;
use crate::math::Basis;
use crate::spec::Transform;

/// The signature of each path in an array of shape `(..., points, channels)`, as `(..., terms)`.
///
/// ```
/// use ndarray::array;
///
/// let path = array![[0.0, 0.0], [3.0, 1.0], [1.0, 4.0]];
/// assert_eq!(sigpath::signature(path.view(), 2)?, array![1.0, 4.0, 0.5, 7.5, -3.5, 8.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn signature<E: Sample, D: RemoveAxis>(
    paths: ArrayView<E, D>,
    depth: usize,
) -> Result<Array<E::Float, D::Smaller>> {
    apply(&Transform::signature(depth), paths, |features, _| vec![features])
}

/// The log-signature of each path in an array of shape `(..., points, channels)`, as
/// `(..., terms)`.
///
/// ```
/// use ndarray::array;
/// use sigpath::Basis;
///
/// let path = array![[0.0, 0.0], [3.0, 1.0], [1.0, 4.0]];
/// assert_eq!(sigpath::logsignature(path.view(), 2, Basis::Hall)?, array![1.0, 4.0, 5.5]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn logsignature<E: Sample, D: RemoveAxis>(
    paths: ArrayView<E, D>,
    depth: usize,
    basis: Basis,
) -> Result<Array<E::Float, D::Smaller>> {
    apply(&Transform::logsignature(depth, basis), paths, |features, _| vec![features])
}

/// The signed area between each path and its chord in every pair of channels, as
/// `(..., channels, channels)`. Anticlockwise is positive.
///
/// ```
/// use ndarray::array;
///
/// let right_then_up = array![[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]];
/// assert_eq!(sigpath::levy_area(right_then_up.view())?, array![[0.0, 0.5], [-0.5, 0.0]]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn levy_area<E: Sample, D: Dimension>(paths: ArrayView<E, D>) -> Result<Array<E::Float, D>> {
    apply(&Transform::levy_area(), paths, |_, channels| vec![channels; 2])
}

/// `last_axes(features, channels)` is the shape of one path's result.
fn apply<E: Sample, D: Dimension, R: Dimension>(
    transform: &Transform,
    paths: ArrayView<E, D>,
    last_axes: fn(usize, usize) -> Vec<usize>,
) -> Result<Array<E::Float, R>> {
    let ndim = paths.ndim();
    require!(
        ndim >= 2,
        "paths need the axes (..., points, channels), but the shape is {:?}",
        paths.shape()
    );
    let rows = transform.apply(&Paths::from_view(paths.as_standard_layout().view())?)?;
    let shape =
        [&paths.shape()[..ndim - 2], &last_axes(rows.ncols(), paths.shape()[ndim - 1])].concat();
    Ok(rows
        .into_shape_with_order(shape)
        .and_then(Array::into_dimensionality)
        .expect("there is one row per path"))
}
