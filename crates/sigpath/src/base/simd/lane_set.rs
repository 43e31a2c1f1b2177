//! Some of the lanes of a vector.

use fearless_simd::Simd;

use super::lanes::Lanes;
use crate::base::sealed::Float as _;

/// A bit for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneSet(pub(super) u64);

impl LaneSet {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(u64::MAX);

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    pub(crate) fn insert(&mut self, lane: usize) {
        self.0 |= 1 << lane;
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |&lane| self.contains(lane))
    }

    /// Those among the first `lanes`.
    pub(crate) fn within(self, lanes: usize) -> Self {
        Self(self.0 & ((1 << lanes) - 1))
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it holds more than half of the first `lanes`.
    pub(crate) fn is_most_of(self, lanes: usize) -> bool {
        2 * self.within(lanes).len() > lanes
    }

    /// Copies these lanes of each vector, and leaves the others.
    #[inline(always)]
    pub(crate) fn copy<S: Simd, V: Lanes<S>>(self, simd: S, from: &[V], to: &mut [V]) {
        let is_copied =
            V::from_fn(simd, |lane| V::Scalar::INTEGERS[usize::from(self.contains(lane))]);
        for (to, &from) in to.iter_mut().zip(from) {
            *to = is_copied.at_most(V::zero(simd), *to, from);
        }
    }
}
