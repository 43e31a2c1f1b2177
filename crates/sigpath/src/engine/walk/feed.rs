//! Turns points, stored path by path, into the blocks of increments that the walk reads.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::recurrence::{BLOCK, Block};
use crate::base::sealed::{Float as _, Sample as _};
use crate::base::{Lanes, MAX_WIDTH, Scratch, gather, prefetch};
use crate::engine::{Batch, Span};

/// Room for the increments of some blocks, by block and then by channel.
pub(super) struct Feed<'b, S: Simd, V: Lanes<S>> {
    pub batch: &'b dyn Batch,
    pub increments: Scratch<Block<V>>,
    pub channels: usize,
    /// Where each value goes, taken step by step as a path stores them.
    places: Vec<u32>,
    /// One row per lane, for spans that cannot be read in place.
    converted: Vec<V::Scalar>,
}

impl<'b, S: Simd, V: Lanes<S>> Feed<'b, S, V> {
    #[inline(always)]
    pub(super) fn new(simd: S, batch: &'b dyn Batch, channels: usize, blocks: usize) -> Self {
        // One block to spare lets a vector wider than a block be read from the last channel.
        let increments = Scratch::new(blocks * channels + 1, [V::zero(simd); BLOCK]);
        let mut places = Vec::with_capacity(increments.len() * BLOCK);
        for step in 0..BLOCK {
            places.extend((0..channels).map(|channel| (step + channel * BLOCK) as u32));
        }
        for block in 1..blocks {
            places.extend_from_within(..channels * BLOCK);
            let start = block * channels * BLOCK;
            places[start..].iter_mut().for_each(|place| *place += start as u32);
        }
        Self { batch, increments, channels, places, converted: Vec::new() }
    }

    /// Loads `steps` of one span per lane, and zeros to the end of the last block.
    #[simd]
    pub(super) fn load<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
    ) {
        if steps.is_empty() {
            return;
        }
        let channels = self.channels;
        let len = steps.len() * channels;
        let blocks = &mut self.increments[..steps.len().div_ceil(BLOCK) * channels];
        if !steps.len().is_multiple_of(BLOCK) {
            blocks[steps.len() / BLOCK * channels..].fill([V::zero(simd); BLOCK]);
        }
        let (out, places) = (blocks.as_flattened_mut(), &self.places[..len]);

        // A lane without a span repeats the first, and its result is not used.
        let mut rows = [&[][..]; MAX_WIDTH];
        for (lane, row) in rows[..V::WIDTH].iter_mut().enumerate() {
            let span = spans.get(lane).unwrap_or(&spans[0]).as_ref();
            if let Some(points) = span.points.and_then(V::Scalar::restore)
                && span.steps >= steps.end
            {
                *row = &points[(span.first + steps.start) * channels..][..len + channels];
            }
        }
        if len >= V::WIDTH && rows[..V::WIDTH].iter().all(|row| !row.is_empty()) {
            return gather(
                simd,
                len,
                #[inline(always)]
                |lane, at| {
                    if V::WIDTH > 1 {
                        // With a stream per lane, the CPU's own prefetcher falls behind.
                        prefetch(rows[lane], at + len + channels);
                    }
                    V::load(simd, &rows[lane][at + channels..]) - V::load(simd, &rows[lane][at..])
                },
                #[inline(always)]
                |at, vectors| place(vectors, &places[at..][..V::WIDTH], out),
            );
        }

        let stride = len.max(V::WIDTH);
        self.converted.resize(self.converted.len().max(stride * V::WIDTH), V::Scalar::ZERO);
        for (lane, row) in self.converted.chunks_exact_mut(stride).take(V::WIDTH).enumerate() {
            let span = spans.get(lane).map(AsRef::as_ref);
            let count =
                span.map_or(0, |span| span.steps.saturating_sub(steps.start).min(steps.len()));
            let (moving, still) = row.split_at_mut(count * channels);
            if let Some(span) = span.filter(|_| count > 0) {
                let first = span.first + steps.start;
                self.batch.increments(
                    span.path,
                    first..first + count,
                    V::Scalar::erase_row(moving),
                );
            }
            still.fill(V::Scalar::ZERO);
        }
        gather(
            simd,
            stride,
            #[inline(always)]
            |lane, at| V::load(simd, &self.converted[lane * stride + at..]),
            #[inline(always)]
            |at, vectors| place(vectors, &places[at..], out),
        );
    }
}

#[inline(always)]
fn place<V: Copy>(vectors: &[V], places: &[u32], out: &mut [V]) {
    for (&vector, &place) in vectors.iter().zip(places) {
        out[place as usize] = vector;
    }
}
