//! Numbers that count from 1970.

use super::time_form::DAY;

/// The formats that give numbers a unit, each with its nanoseconds.
pub(super) const EPOCHS: [(&str, u64); 5] = [
    ("epoch-d", DAY),
    ("epoch-s", 1_000_000_000),
    ("epoch-ms", 1_000_000),
    ("epoch-us", 1_000),
    ("epoch-ns", 1),
];

const YEAR: f64 = 365.25 * DAY as f64;

/// Whether a count of `tick` nanoseconds looks to be in another unit, given the count above it.
#[inline]
pub(super) fn has_other_unit(count: f64, previous: Option<f64>, tick: u64) -> bool {
    let years = |count: f64| count * (tick as f64 / YEAR);
    // In too coarse a unit, a recent date lands in 1970, and moves back beside its neighbour.
    let is_shrunk = |small: f64, large: f64| {
        (10.0..200.0).contains(&large)
            && [1e3, 1e6, 1e9].iter().any(|by| (small * by - large).abs() < 5.0)
    };
    let (now, before) = (years(count), previous.map(years));
    // Nearly every row is near the one above it, and so costs one comparison.
    let has_leapt = |before: &f64| (now - before).abs() > 5.0;
    // The year 9999, which often stands for "never", is the last that makes sense.
    now.abs() > 8031.0
        || (before.filter(has_leapt))
            .is_some_and(|before| is_shrunk(now, before) || is_shrunk(before, now))
}
