//! Writes results from lanes to rows, once they are known to be finite.

use fearless_simd::Simd;

use crate::base::sealed::Float as _;
use crate::base::{Error, Lanes, MAX_WIDTH, Result, Row, all_within, scatter};

/// A row for each lane, all of one type. Lanes without one are not written.
pub(crate) enum LaneRows<'a> {
    F32([&'a mut [f32]; MAX_WIDTH]),
    F64([&'a mut [f64]; MAX_WIDTH]),
}

impl<'a> LaneRows<'a> {
    #[inline(always)]
    pub(crate) fn new<'b: 'a>(rows: impl Iterator<Item = Option<&'a mut Row<'b>>>) -> Self {
        let mut lanes = Self::F64(Default::default());
        for (lane, row) in rows.enumerate() {
            if let (Some(Row::F32(_)), Self::F64(_)) = (&row, &lanes) {
                lanes = Self::F32(Default::default());
            }
            match (row, &mut lanes) {
                (Some(Row::F32(row)), Self::F32(lanes)) => lanes[lane] = row,
                (Some(Row::F64(row)), Self::F64(lanes)) => lanes[lane] = row,
                _ => {}
            }
        }
        lanes
    }

    /// Writes each lane of `values` to the start of its row.
    #[inline(always)]
    pub(crate) fn write<S: Simd, V: Lanes<S>>(&mut self, simd: S, values: &[V]) -> Result<()> {
        check_finite(simd, values, matches!(self, Self::F32(_)))?;
        match self {
            Self::F32(rows) => scatter(simd, values, rows),
            Self::F64(rows) => scatter(simd, values, rows),
        }
        Ok(())
    }

    /// Moves the start of each of the first rows on, as far as its end.
    #[inline(always)]
    pub(crate) fn skip(&mut self, lanes: usize, places: usize) {
        match self {
            Self::F32(rows) => rows[..lanes]
                .iter_mut()
                .for_each(|row| _ = row.split_off_mut(..places.min(row.len()))),
            Self::F64(rows) => rows[..lanes]
                .iter_mut()
                .for_each(|row| _ = row.split_off_mut(..places.min(row.len()))),
        }
    }
}

/// Writes each lane of `values` to its row, if it has one.
#[inline(always)]
pub(crate) fn store<'a, 'b: 'a, S: Simd, V: Lanes<S>>(
    simd: S,
    values: &[V],
    rows: impl Iterator<Item = Option<&'a mut Row<'b>>>,
) -> Result<()> {
    LaneRows::new(rows).write(simd, values)
}

/// Fails with an overflow, for the caller to explain from the input, unless the values fit.
#[inline(always)]
pub(super) fn check_finite<S: Simd, V: Lanes<S>>(
    simd: S,
    values: &[V],
    single: bool,
) -> Result<()> {
    let (float, largest) =
        if single { (f32::NAME, f32::MAX.into()) } else { (f64::NAME, f64::MAX) };
    if all_within(simd, values, largest) {
        Ok(())
    } else {
        Err(Error::Overflow { float, largest: f64::NAN })
    }
}
