//! A walker's vectors, in one buffer.

use fearless_simd::Simd;

use super::recurrence::{BLOCK, Block};
use crate::base::sealed::Float as _;
use crate::base::{Lanes, Scratch};

pub(super) struct Workspace<V: 'static> {
    blocks: Scratch<Block<V>>,
    depth: usize,
    rows: usize,
    terms: usize,
}

impl<V: Copy> Workspace<V> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, depth: usize, rows: usize, terms: usize) -> Self
    where
        V: Lanes<S>,
    {
        let mut blocks = Scratch::new(depth + rows + terms.div_ceil(BLOCK), [V::zero(simd); BLOCK]);
        for (row, &reciprocal) in blocks.iter_mut().zip(&V::Scalar::RECIPROCALS[1..=depth]) {
            *row = [V::splat(simd, reciprocal); BLOCK];
        }
        Self { blocks, depth, rows, terms }
    }

    /// The rows of the empty word, the room for other rows, and the room for terms.
    #[inline(always)]
    pub(super) fn split(&mut self) -> (&[Block<V>], &mut [Block<V>], &mut [V]) {
        let (root, rest) = self.blocks.split_at_mut(self.depth);
        let (rows, terms) = rest.split_at_mut(self.rows);
        (root, rows, &mut terms.as_flattened_mut()[..self.terms])
    }
}
