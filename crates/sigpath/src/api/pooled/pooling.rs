//! Counts the kinds of windows at one scale, as their terms are made.
//!
//! A lane holds a window. The answers of 64 windows to a test are the bits of one word, so a fern
//! sorts them all with a few conjunctions and counts of bits.

use std::ops::Range;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::windows::{Cells, Windows};
use crate::base::{Result, Watch};

/// The windows that are tested together, in vectors of [`LANES`].
const GROUP: usize = 64;
const LANES: usize = 16;
/// The windows whose cells are held at once.
const BLOCK: usize = 16 * GROUP;
/// The kinds of windows that a fern tells apart.
pub(super) const KINDS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scale {
    pub windows: Windows,
    /// Those that any functional reads.
    pub channels: Vec<usize>,
    pub functionals: Vec<RandomFunctional>,
    /// Tests are numbered functional by functional.
    pub ferns: Vec<[usize; 3]>,
    /// The last fern may have only some of its kinds.
    pub features: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RandomFunctional {
    /// Places in [`Scale::channels`].
    pub channels: Vec<usize>,
    /// For each of those, one for each term.
    pub weights: Vec<f32>,
    /// Each makes a test.
    pub thresholds: [f32; 2],
}

/// One number for each window of a group, in whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Group([f32; GROUP]);

#[derive(Default)]
pub(super) struct Workspace {
    means: Vec<f64>,
    /// For each of the scale's channels.
    cells: Vec<Cells>,
    terms: Vec<Group>,
    /// For each test, the windows of the group that pass, and how many have passed in all.
    passes: Vec<u64>,
    passed: Vec<u32>,
    /// For each fern of tests `a`, `b`, `c`, how many windows have passed `ab`, `ac`, `bc` and `abc`.
    together: Vec<[u32; 4]>,
    kinds: Vec<[u32; KINDS]>,
}

impl Scale {
    #[simd]
    pub(super) fn pool<S: Simd>(
        &self,
        simd: S,
        grid: &Grid,
        work: &mut Workspace,
        out: &mut [f32],
        watch: &Watch,
    ) -> Result<()> {
        let (count, terms) = (self.windows.count(grid), self.windows.terms());
        work.reset(self);
        for first in (0..count).step_by(BLOCK) {
            let len = BLOCK.min(count - first);
            for (&channel, cells) in self.channels.iter().zip(&mut work.cells) {
                self.windows.cut(
                    grid,
                    channel,
                    (first, len.next_multiple_of(LANES)),
                    &mut work.means,
                    cells,
                );
            }
            for start in (0..len).step_by(GROUP) {
                // A short series would spend much of its time on vectors with no window in them.
                let group = start..len.min(start + GROUP);
                match group.len().div_ceil(LANES) {
                    1 => self.test::<S, 1>(simd, group, work),
                    2 => self.test::<S, 2>(simd, group, work),
                    3 => self.test::<S, 3>(simd, group, work),
                    _ => self.test::<S, 4>(simd, group, work),
                }
                work.count(&self.ferns);
            }
            watch.spend(len * terms * self.functionals.len() / 8)?;
        }
        work.write(&self.ferns, count as u32, out);
        Ok(())
    }

    /// Those of one channel, for the group of windows from `start`.
    #[inline(always)]
    fn terms<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        cells: &Cells,
        start: usize,
        terms: &mut [Group],
    ) {
        let Windows { cell_strides, cells: count, ref taps, .. } = self.windows;
        for (term, taps) in terms.iter_mut().zip(taps.chunks_exact(count - 1)) {
            let mut sums = Sums::<S, VECTORS>::zero(simd);
            for (step, &tap) in taps.iter().enumerate() {
                sums.add(tap, &cells.steps[start + step * cell_strides..]);
            }
            sums.store(term);
        }
        let mut middle = Sums::<S, VECTORS>::zero(simd);
        for cell in self.windows.middles() {
            middle.add(0.5, &cells.means[start + cell..]);
        }
        middle.store(&mut terms[terms.len() - 1]);
    }

    /// Sets the windows of a group that pass each test.
    #[inline(always)]
    fn test<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        group: Range<usize>,
        work: &mut Workspace,
    ) {
        let (Workspace { cells, terms, passes, .. }, len) = (work, self.windows.terms());
        for (cells, terms) in cells.iter().zip(terms.chunks_exact_mut(len)) {
            self.terms::<S, VECTORS>(simd, cells, group.start, terms);
        }
        let present = u64::MAX >> (GROUP - group.len());
        for (functional, passes) in self.functionals.iter().zip(passes.as_chunks_mut::<2>().0) {
            let mut sums = Sums::<S, VECTORS>::zero(simd);
            for (place, &channel) in functional.channels.iter().enumerate() {
                for (term, &weight) in terms[channel * len..][..len]
                    .iter()
                    .zip(&functional.weights[place * len..][..len])
                {
                    sums.add(weight, &term.0);
                }
            }
            let [low, high] = functional.thresholds;
            *passes = [sums.above(low) & present, sums.above(high) & present];
        }
    }
}

/// A sum for each window of a group.
struct Sums<S: Simd, const VECTORS: usize>([f32x16<S>; VECTORS]);

impl<S: Simd, const VECTORS: usize> Sums<S, VECTORS> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self([f32x16::splat(simd, 0.0); VECTORS])
    }

    #[inline(always)]
    fn add(&mut self, factor: f32, values: &[f32]) {
        let (simd, values) = (self.0[0].simd, &values[..VECTORS * LANES]);
        for (part, sum) in self.0.iter_mut().enumerate() {
            *sum = f32x16::from_slice(simd, &values[part * LANES..][..LANES])
                .mul_add(f32x16::splat(simd, factor), *sum);
        }
    }

    #[inline(always)]
    fn store(&self, group: &mut Group) {
        for (part, sum) in self.0.iter().enumerate() {
            sum.store_slice(&mut group.0[part * LANES..][..LANES]);
        }
    }

    /// A bit for each window.
    #[inline(always)]
    fn above(&self, threshold: f32) -> u64 {
        let mut bits = 0;
        for (part, sum) in self.0.iter().enumerate() {
            bits |= sum.simd_gt(f32x16::splat(sum.simd, threshold)).to_bitmask() << (part * LANES);
        }
        bits
    }
}

impl Workspace {
    fn reset(&mut self, scale: &Scale) {
        self.cells.resize_with(self.cells.len().max(scale.channels.len()), Cells::default);
        self.terms.resize(scale.channels.len() * scale.windows.terms(), Group([0.0; GROUP]));
        self.passes.resize(2 * scale.functionals.len(), 0);
        self.passed.clear();
        self.passed.resize(self.passes.len(), 0);
        self.together.clear();
        self.together.resize(scale.ferns.len(), [0; 4]);
    }

    #[inline(always)]
    fn count(&mut self, ferns: &[[usize; 3]]) {
        let passes = &self.passes[..];
        for (passed, passes) in self.passed.iter_mut().zip(passes) {
            *passed += passes.count_ones();
        }
        for (together, &[a, b, c]) in self.together.iter_mut().zip(ferns) {
            let (a, b, c) = (passes[a], passes[b], passes[c]);
            for (count, windows) in together.iter_mut().zip([a & b, a & c, b & c, a & b & c]) {
                *count += windows.count_ones();
            }
        }
    }

    /// The kinds are in binary order of the answers to `a`, `b` and `c`, by inclusion and exclusion.
    #[inline(always)]
    fn write(&mut self, ferns: &[[usize; 3]], windows: u32, out: &mut [f32]) {
        self.kinds.resize(ferns.len(), [0; KINDS]);
        for ((&[a, b, c], &[ab, ac, bc, abc]), kinds) in
            ferns.iter().zip(&self.together).zip(&mut self.kinds)
        {
            let (a, b, c) = (self.passed[a], self.passed[b], self.passed[c]);
            let (only_bc, only_ac, only_ab) = (bc - abc, ac - abc, ab - abc);
            let (only_c, only_b) = (c - ac - only_bc, b - ab - only_bc);
            let none = windows - a - only_b - only_c - only_bc;
            *kinds = [none, only_c, only_b, only_bc, a - ab - only_ac, only_ac, only_ab, abc];
        }
        for (out, &count) in out.iter_mut().zip(self.kinds.as_flattened()) {
            *out = (count as f32 / windows as f32).sqrt();
        }
    }
}
