//! Counts the kinds of windows at one scale, as their terms are made.
//!
//! A lane holds a window. The answers of 64 windows to a test are the bits of one word, so a fern
//! sorts them all with a few conjunctions and counts of bits.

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
    passed: Vec<u64>,
    /// For each fern of tests `a`, `b`, `c`, how many windows have passed `ab`, `ac`, `bc` and `abc`.
    together: Vec<[u64; 4]>,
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
                    (first, len.next_multiple_of(GROUP)),
                    &mut work.means,
                    cells,
                );
            }
            for start in (0..len).step_by(GROUP) {
                for (cells, terms) in work.cells.iter().zip(work.terms.chunks_exact_mut(terms)) {
                    self.terms(simd, cells, start, terms);
                }
                self.test(
                    simd,
                    &work.terms,
                    u64::MAX >> (GROUP - GROUP.min(len - start)),
                    &mut work.passes,
                );
                work.count(&self.ferns);
            }
            watch.spend(len * terms * self.functionals.len() / 8)?;
        }
        work.write(&self.ferns, count as u64, out);
        Ok(())
    }

    /// Those of one channel, for the group of windows from `start`.
    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, cells: &Cells, start: usize, terms: &mut [Group]) {
        let Windows { cell_strides, cells: count, ref taps, .. } = self.windows;
        for (term, taps) in terms.iter_mut().zip(taps.chunks_exact(count - 1)) {
            let mut sums = Sums::zero(simd);
            for (step, &tap) in taps.iter().enumerate() {
                sums.add(tap, &cells.steps[start + step * cell_strides..]);
            }
            sums.store(term);
        }
        let mut middle = Sums::zero(simd);
        for cell in self.windows.middles() {
            middle.add(0.5, &cells.means[start + cell..]);
        }
        middle.store(&mut terms[terms.len() - 1]);
    }

    /// Sets the windows that pass each test, among those that are `present`.
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, terms: &[Group], present: u64, passes: &mut [u64]) {
        let len = self.windows.terms();
        for (functional, passes) in self.functionals.iter().zip(passes.as_chunks_mut::<2>().0) {
            let mut sums = Sums::zero(simd);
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
struct Sums<S: Simd>([f32x16<S>; GROUP / LANES]);

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self([f32x16::splat(simd, 0.0); GROUP / LANES])
    }

    #[inline(always)]
    fn add(&mut self, factor: f32, values: &[f32]) {
        let (simd, values) = (self.0[0].simd, &values[..GROUP]);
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
            *passed += u64::from(passes.count_ones());
        }
        for (together, &[a, b, c]) in self.together.iter_mut().zip(ferns) {
            let (a, b, c) = (passes[a], passes[b], passes[c]);
            for (count, windows) in together.iter_mut().zip([a & b, a & c, b & c, a & b & c]) {
                *count += u64::from(windows.count_ones());
            }
        }
    }

    /// The kinds are in binary order of the answers to `a`, `b` and `c`, by inclusion and exclusion.
    #[inline(always)]
    fn write(&self, ferns: &[[usize; 3]], windows: u64, out: &mut [f32]) {
        for ((&[a, b, c], &[ab, ac, bc, abc]), out) in
            ferns.iter().zip(&self.together).zip(out.chunks_mut(KINDS))
        {
            let (a, b, c) = (self.passed[a], self.passed[b], self.passed[c]);
            let none = windows + ab + ac + bc - a - b - c - abc;
            let kinds = [
                none,
                c + abc - ac - bc,
                b + abc - ab - bc,
                bc - abc,
                a + abc - ab - ac,
                ac - abc,
                ab - abc,
                abc,
            ];
            for (out, count) in out.iter_mut().zip(kinds) {
                *out = count.cast_signed() as f32;
            }
        }
        for out in out {
            *out = (*out / windows as f32).sqrt();
        }
    }
}
