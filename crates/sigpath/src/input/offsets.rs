//! Keeps the increments of integers that are too large for float64.

/// What to subtract from a channel of large integers, given as their nearest floats, before they
/// are rounded: its first value that is not NaN, unless that would enlarge another and so round it.
pub fn exact_origin(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut known = values.into_iter().filter(|value| !value.is_nan());
    let first = known.next()?;
    known.all(|value| (value - first).abs() <= value.abs()).then_some(first)
}
