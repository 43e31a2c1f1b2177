//! Turns points, stored path by path, into the blocks of increments that the kernel reads.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::walk::{BLOCK, Block};
use crate::Float;
use crate::number::sealed::{Float as _, Sample};
use crate::number::{Values, with_values};
use crate::runtime::Scratch;
use crate::simd::{Lanes, MAX_WIDTH, gather, prefetch};

/// Consecutive points of one path.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub points: Values<'a>,
    pub steps: usize,
}

impl<'a> AsRef<Span<'a>> for Span<'a> {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Room for the increments of some blocks, by block and then by channel.
pub(super) struct Feed<S: Simd, V: Lanes<S>> {
    pub increments: Scratch<Block<V>>,
    channels: usize,
    /// Where each value goes, taken step by step as a path stores them.
    places: Vec<u32>,
    /// One row per lane, for spans that cannot be read in place.
    converted: Vec<V::Scalar>,
}

impl<S: Simd, V: Lanes<S>> Feed<S, V> {
    #[inline(always)]
    pub(super) fn new(simd: S, channels: usize, blocks: usize) -> Self {
        // One block to spare lets a vector wider than a block be read from the last channel.
        let increments = Scratch::new(blocks * channels + 1, [V::zero(simd); BLOCK]);
        let mut places = Vec::with_capacity(increments.len() * BLOCK);
        for step in 0..blocks * BLOCK {
            let first = step / BLOCK * channels * BLOCK + step % BLOCK;
            places.extend((0..channels).map(|channel| (first + channel * BLOCK) as u32));
        }
        Self { increments, channels, places, converted: Vec::new() }
    }

    /// Loads `steps` of one span per lane, and zeros to the end of the last block.
    #[simd]
    pub(super) fn load<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
    ) {
        let channels = self.channels;
        let (from, len) = (steps.start * channels, steps.len() * channels);
        let blocks = &mut self.increments[..steps.len().div_ceil(BLOCK) * channels];
        if !steps.len().is_multiple_of(BLOCK) {
            blocks[steps.len() / BLOCK * channels..].fill([V::zero(simd); BLOCK]);
        }
        let (out, places) = (blocks.as_flattened_mut(), &self.places[..len]);

        // A lane without a span repeats the first, and its result is not used.
        let mut rows = [&[][..]; MAX_WIDTH];
        for (lane, row) in rows[..V::WIDTH].iter_mut().enumerate() {
            let points = V::Scalar::restore(spans.get(lane).unwrap_or(&spans[0]).as_ref().points);
            *row = points
                .and_then(|points| points.get(from..from + len + channels))
                .unwrap_or_default();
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
            let span = spans.get(lane).unwrap_or(&spans[0]).as_ref();
            let (moving, still) =
                row.split_at_mut((span.steps * channels).saturating_sub(from).min(len));
            with_values!(span.points, points => subtract(points.get(from..).unwrap_or_default(), channels, moving));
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
fn subtract<E: Sample, T: Float>(points: &[E], channels: usize, out: &mut [T]) {
    let later = points.get(channels..).unwrap_or_default();
    for ((increment, later), &earlier) in out.iter_mut().zip(later).zip(points) {
        *increment = T::from_f64(later.since(earlier));
    }
}

#[inline(always)]
fn place<V: Copy>(vectors: &[V], places: &[u32], out: &mut [V]) {
    for (&vector, &place) in vectors.iter().zip(places) {
        out[place as usize] = vector;
    }
}
