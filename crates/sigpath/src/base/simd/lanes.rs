//! One arithmetic for scalars and SIMD vectors, so that each formula is written once.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::lane_set::LaneSet;
use crate::base::Float;
use crate::base::sealed::Float as _;

/// The most lanes in a vector: 512 bits of `f32`.
pub(crate) const MAX_WIDTH: usize = 16;

/// `WIDTH` independent numbers, operated on together.
pub(crate) trait Lanes<S: Simd>:
    Copy + 'static + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Scalar: Float;
    const WIDTH: usize;

    fn splat(simd: S, value: Self::Scalar) -> Self;
    /// The first `WIDTH` of `values`.
    fn load(simd: S, values: &[Self::Scalar]) -> Self;
    fn lanes(&self) -> &[Self::Scalar];
    fn lanes_mut(&mut self) -> &mut [Self::Scalar];
    /// A row as values of this type, if that takes no transposing.
    fn in_place(row: &mut [Self::Scalar]) -> Option<&mut [Self]>;
    /// `self * factor + term`, fused where the CPU can.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    /// With a NaN, these give either operand.
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// The lanes where `self < bound`.
    fn below(self, bound: Self) -> LaneSet;
    /// `below` in the lanes where `self <= bound`, and `above` in the others, NaN included.
    fn at_most(self, bound: Self, below: Self, above: Self) -> Self;
    /// Whether `self <= bound` in every lane.
    fn all_at_most(self, bound: Self) -> bool;
    /// Lanes taken alternately from `self` and `other`.
    fn interleave(self, other: Self) -> (Self, Self);

    #[inline(always)]
    fn from_fn(simd: S, lane: impl Fn(usize) -> Self::Scalar) -> Self {
        let mut values = [Self::Scalar::ZERO; MAX_WIDTH];
        for (index, value) in values[..Self::WIDTH].iter_mut().enumerate() {
            *value = lane(index);
        }
        Self::load(simd, &values)
    }

    #[inline(always)]
    fn constant(simd: S, value: f64) -> Self {
        Self::splat(simd, Self::Scalar::from_f64(value))
    }

    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self::splat(simd, Self::Scalar::ZERO)
    }
}

impl<S: Simd, T: Float> Lanes<S> for T {
    type Scalar = T;
    const WIDTH: usize = 1;

    #[inline(always)]
    fn splat(_: S, value: T) -> Self {
        value
    }
    #[inline(always)]
    fn load(_: S, values: &[T]) -> Self {
        values[0]
    }
    #[inline(always)]
    fn lanes(&self) -> &[T] {
        std::slice::from_ref(self)
    }
    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }
    #[inline(always)]
    fn in_place(row: &mut [T]) -> Option<&mut [Self]> {
        Some(row)
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        // Not `f64::mul_add`, which is a slow library call on a CPU without FMA.
        self * factor + term
    }
    #[inline(always)]
    fn abs(self) -> Self {
        self.magnitude()
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn below(self, bound: Self) -> LaneSet {
        LaneSet((self < bound).into())
    }
    #[inline(always)]
    fn at_most(self, bound: Self, below: Self, above: Self) -> Self {
        if self <= bound { below } else { above }
    }
    #[inline(always)]
    fn all_at_most(self, bound: Self) -> bool {
        self <= bound
    }
    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        (self, other)
    }
}

/// The CPU's widest vector of `T`.
#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd, T: Float>(T::Native<S>);

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl<S: Simd, T: Float> $trait for Wide<S, T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    };
}
operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);
operator!(Div, div);

impl<S: Simd, T: Float> Lanes<S> for Wide<S, T> {
    type Scalar = T;
    const WIDTH: usize = T::Native::<S>::LEN;

    #[inline(always)]
    fn splat(simd: S, value: T) -> Self {
        Self(SimdBase::splat(simd, value))
    }
    #[inline(always)]
    fn load(simd: S, values: &[T]) -> Self {
        Self(SimdBase::from_slice(simd, &values[..Self::WIDTH]))
    }
    #[inline(always)]
    fn lanes(&self) -> &[T] {
        self.0.as_slice()
    }
    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [T] {
        self.0.as_mut_slice()
    }
    #[inline(always)]
    fn in_place(_: &mut [T]) -> Option<&mut [Self]> {
        None
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }
    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
    #[inline(always)]
    fn below(self, bound: Self) -> LaneSet {
        LaneSet(self.0.simd_lt(bound.0).to_bitmask())
    }
    #[inline(always)]
    fn at_most(self, bound: Self, below: Self, above: Self) -> Self {
        Self(self.0.simd_le(bound.0).select(below.0, above.0))
    }
    #[inline(always)]
    fn all_at_most(self, bound: Self) -> bool {
        self.0.simd_le(bound.0).all_true()
    }
    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        let (low, high) = self.0.interleave(other.0);
        (Self(low), Self(high))
    }
}

/// The number of `T` in a vector at this SIMD level.
pub(crate) fn width<T: Float>(level: Level) -> usize {
    fn of<S: Simd, T: Float>(_: S) -> usize {
        Wide::<S, T>::WIDTH
    }
    dispatch!(level, simd => of::<_, T>(simd))
}

/// Whether no value is NaN or above `bound` in magnitude.
#[simd]
pub(crate) fn all_within<S: Simd, V: Lanes<S>>(simd: S, values: &[V], bound: f64) -> bool {
    let bound = V::constant(simd, bound);
    if V::WIDTH > 1 {
        // Sums are quicker than comparisons, and nearly always settle it.
        let (fours, rest) = values.as_chunks::<4>();
        let mut sums = [V::zero(simd); 4];
        for four in fours {
            for (sum, value) in sums.iter_mut().zip(four) {
                *sum = *sum + value.abs();
            }
        }
        let mut total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        for value in rest {
            total = total + value.abs();
        }
        if total.all_at_most(bound) {
            return true;
        }
    }
    // No early exit, so that the compiler vectorises a scan of scalars.
    values.iter().fold(true, |all, value| all & value.abs().all_at_most(bound))
}

/// The vector registers of the CPU that has vectors like `V`.
pub(crate) const fn registers<V>() -> usize {
    if size_of::<V>() == 64 || cfg!(target_arch = "aarch64") { 32 } else { 16 }
}

/// Asks for `values[index]` to be brought near, if there is such a value.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "stable Rust has no portable prefetch")]
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
