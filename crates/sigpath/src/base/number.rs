//! The number types that go in and come out.
//!
//! The public functions are generic over these, but the engine sees only the two enums below, so
//! it is compiled once, in this crate, and not again in every caller.

use std::ops::Range;

use fearless_simd::SimdFloatElement;
use sealed::Sample as _;

/// A type that paths can hold: `f32`, `f64`, `i64` or `u64`.
///
/// Integers are subtracted before they are converted, so large ones keep exact increments.
pub trait Sample: sealed::Sample {
    /// The type of the features: `f32` for `f32`, and `f64` for the others.
    type Float: Float;
}

/// A type that features can have: `f32` or `f64`.
pub trait Float: Sample<Float = Self> + sealed::Float {}

pub(crate) use sealed::{Row, Values};

/// The length of the tables of small integers and their reciprocals.
pub(crate) const TABLE_LEN: usize = 1024;

pub(crate) mod sealed {
    use super::{SimdFloatElement, TABLE_LEN};

    /// Samples of any type.
    #[derive(Clone, Copy, Debug)]
    pub enum Values<'a> {
        F32(&'a [f32]),
        F64(&'a [f64]),
        I64(&'a [i64]),
        U64(&'a [u64]),
    }

    /// Room for floats of either type.
    #[derive(Debug)]
    pub enum Row<'a> {
        F32(&'a mut [f32]),
        F64(&'a mut [f64]),
    }

    pub trait Sample: Copy + Default + Send + Sync + 'static {
        fn erase(values: &[Self]) -> Values<'_>;
        fn restore(values: Values<'_>) -> Option<&[Self]>;
        fn to_f64(self) -> f64;
        /// `self - earlier`, rounded once.
        fn since(self, earlier: Self) -> f64;
    }

    pub trait Float: SimdFloatElement + 'static {
        const ZERO: Self;
        const ONE: Self;
        const EPSILON: f64;
        const NAME: &'static str;
        /// `i` and `1 / i` at index `i`, so that hot loops neither convert nor divide.
        const INTEGERS: &'static [Self; TABLE_LEN];
        const RECIPROCALS: &'static [Self; TABLE_LEN];
        fn from_f64(value: f64) -> Self;
        fn magnitude(self) -> Self;
        fn erase_row(row: &mut [Self]) -> Row<'_>;
        fn restore_row<'a>(row: &'a mut Row<'_>) -> Option<&'a mut [Self]>;
    }
}

macro_rules! sample {
    ($type:ty, $variant:ident, $float:ty, $since:expr) => {
        impl Sample for $type {
            type Float = $float;
        }

        impl sealed::Sample for $type {
            #[inline]
            fn erase(values: &[Self]) -> Values<'_> {
                Values::$variant(values)
            }
            #[inline]
            fn restore(values: Values<'_>) -> Option<&[Self]> {
                if let Values::$variant(values) = values { Some(values) } else { None }
            }
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline]
            fn since(self, earlier: Self) -> f64 {
                $since(self, earlier)
            }
        }
    };
}

sample!(f32, F32, f32, |a, b| f64::from(a) - f64::from(b));
sample!(f64, F64, f64, |a, b| a - b);
sample!(i64, I64, f64, |a, b| signed(a < b, i64::abs_diff(a, b)));
sample!(u64, U64, f64, |a, b| signed(a < b, u64::abs_diff(a, b)));

#[inline]
fn signed(negative: bool, magnitude: u64) -> f64 {
    if negative { -(magnitude as f64) } else { magnitude as f64 }
}

macro_rules! table {
    ($index:ident => $value:expr) => {{
        let (mut table, mut $index) = ([0.0; TABLE_LEN], 1);
        while $index < table.len() {
            table[$index] = $value;
            $index += 1;
        }
        table
    }};
}

macro_rules! float {
    ($type:ty, $variant:ident, $name:literal) => {
        impl Float for $type {}

        impl sealed::Float for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const EPSILON: f64 = <$type>::EPSILON as f64;
            const NAME: &'static str = $name;
            const INTEGERS: &'static [Self; TABLE_LEN] = &table!(i => i as $type);
            const RECIPROCALS: &'static [Self; TABLE_LEN] = &table!(i => 1.0 / i as $type);
            #[inline]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline]
            fn erase_row(row: &mut [Self]) -> Row<'_> {
                Row::$variant(row)
            }
            #[inline]
            fn restore_row<'a>(row: &'a mut Row<'_>) -> Option<&'a mut [Self]> {
                if let Row::$variant(row) = row { Some(row) } else { None }
            }
        }
    };
}

float!(f32, F32, "float32");
float!(f64, F64, "float64");

/// Evaluates `$body` with `$slice` bound to the typed slice inside a [`Values`].
macro_rules! with_values {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::base::Values::F32($slice) => $body,
            $crate::base::Values::F64($slice) => $body,
            $crate::base::Values::I64($slice) => $body,
            $crate::base::Values::U64($slice) => $body,
        }
    };
}
pub(crate) use with_values;

/// Evaluates `$body` with `$slice` bound to the typed slice inside a [`Row`].
macro_rules! with_row {
    ($row:expr, $slice:ident => $body:expr) => {
        match $row {
            $crate::base::Row::F32($slice) => $body,
            $crate::base::Row::F64($slice) => $body,
        }
    };
}
pub(crate) use with_row;

/// A fading number would otherwise stay subnormal for good, since a factor near 1 cannot round the
/// smallest one down, and on many CPUs such numbers are a hundred times slower.
#[inline]
pub(crate) fn without_subnormal(value: f64) -> f64 {
    if value.abs() < f64::MIN_POSITIVE { 0.0 } else { value }
}

impl<'a> Values<'a> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        with_values!(self, values => values.len())
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> f64 {
        with_values!(self, values => values[index].to_f64())
    }

    /// The value at `later` less the one at `earlier`, rounded once.
    #[inline]
    pub(crate) fn change(self, earlier: usize, later: usize) -> f64 {
        with_values!(self, values => values[later].since(values[earlier]))
    }

    #[inline]
    pub(crate) fn slice(self, range: Range<usize>) -> Values<'a> {
        with_values!(self, values => sealed::Sample::erase(&values[range]))
    }

    /// Fills `out` with the differences between values `lag` apart.
    #[inline]
    pub(crate) fn differences(self, lag: usize, out: Row) {
        with_values!(self, values => with_row!(out, out => {
            for ((change, later), &earlier) in out.iter_mut().zip(&values[lag..]).zip(values) {
                *change = sealed::Float::from_f64(later.since(earlier));
            }
        }));
    }
}

impl<'a> Row<'a> {
    pub(crate) fn len(&self) -> usize {
        with_row!(self, row => row.len())
    }

    /// Sets one place, rounding to the row's type.
    #[inline]
    pub(crate) fn set(&mut self, index: usize, value: f64) {
        with_row!(self, row => row[index] = sealed::Float::from_f64(value));
    }

    pub(crate) fn reborrow(&mut self) -> Row<'_> {
        match self {
            Row::F32(row) => Row::F32(row),
            Row::F64(row) => Row::F64(row),
        }
    }

    /// Removes the first `len` places and returns them.
    #[inline]
    pub(crate) fn split_off(&mut self, len: usize) -> Row<'a> {
        const ROOM: &str = "the output was checked to hold every row";
        match self {
            Row::F32(row) => Row::F32(row.split_off_mut(..len).expect(ROOM)),
            Row::F64(row) => Row::F64(row.split_off_mut(..len).expect(ROOM)),
        }
    }
}
