//! The signatures of many overlapping cores, for little more than one pass over their points.
//!
//! ```text
//! core 0   ├───────────────┤
//! core 1        ├───────────────────┤
//! atoms    ├─a──┼────b─────┼───c────┤      core 0 = a ⊗ b,  core 1 = b ⊗ c
//! ```
//!
//! The series are divided at every core's ends, and the engine computes the *atoms* between. All the
//! cores that hold the middle atom share two running products, outwards from it. The cores wholly
//! before it, and those wholly after, are then treated in the same way.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::base::{Result, Row, Scratch, Watch, memory};
use crate::engine::{Context, Job};
use crate::input::{Cut, Series};
use crate::math::{Support, concatenate, fade, pull_concatenation};

/// A list of rows: one for each atom, one of zeros, and one for each product of two earlier rows.
pub(crate) struct Cores {
    pub atoms: Vec<Cut>,
    products: Vec<[usize; 2]>,
    /// If the steps fade: for each product, what is left of its first factor after its second.
    fades: Option<Vec<f64>>,
    /// The row of each core.
    rows: Vec<usize>,
}

impl Cores {
    /// No atom gets more than `longest` pairs of points.
    pub(crate) fn new<'a>(
        series: &[Series],
        cores: impl ExactSizeIterator<Item = &'a Cut> + Clone,
        longest: usize,
    ) -> Self {
        let ends = |cut: &Cut| [(cut.series, cut.points.start), (cut.series, cut.points.end - 1)];
        let moving = cores.clone().enumerate().filter(|(_, cut)| cut.points.len() > 1);
        // Sweeping the ends in order, an atom lies between two of them if some core is open.
        let mut edges: Vec<_> =
            moving.clone().flat_map(|(_, cut)| ends(cut).into_iter().zip([1, -1])).collect();
        edges.sort_unstable();
        let (mut atoms, mut open) = (Vec::new(), 0_isize);
        for pair in edges.windows(2) {
            let (((series, first), change), ((_, last), _)) = (pair[0], pair[1]);
            open += change;
            let parts = if open > 0 { (last - first).div_ceil(longest) } else { 0 };
            let edge = |part: usize| first + part * (last - first) / parts;
            atoms.extend(
                (0..parts).map(|part| Cut { series, points: edge(part)..edge(part + 1) + 1 }),
            );
        }
        let atom_from =
            |edge| atoms.partition_point(|atom| (atom.series, atom.points.start) < edge);
        let mut wanted: Vec<_> = moving
            .map(|(core, cut)| (core, atom_from(ends(cut)[0])..atom_from(ends(cut)[1])))
            .collect();
        let mut all =
            Self { rows: vec![atoms.len(); cores.len()], atoms, products: Vec::new(), fades: None };
        all.schedule(&mut wanted);
        all.fades = series[0].decay.map(|_| all.fades_in(series));
        all
    }

    /// Lists the products that give each core from its atoms.
    fn schedule(&mut self, wanted: &mut [(usize, Range<usize>)]) {
        let mut pending = vec![(0..self.atoms.len(), wanted)];
        while let Some((range, wanted)) = pending.pop() {
            // Cores before the middle atom, then those that hold it, then those after it.
            let middle = range.start + range.len() / 2;
            let side = |atoms: &Range<usize>| {
                u8::from(atoms.end > middle) + u8::from(atoms.start > middle)
            };
            wanted.sort_unstable_by_key(|(_, atoms)| (side(atoms), Reverse(atoms.start)));
            let (before, rest) =
                wanted.split_at_mut(wanted.partition_point(|(_, atoms)| side(atoms) == 0));
            let (holding, after) =
                rest.split_at_mut(rest.partition_point(|(_, atoms)| side(atoms) == 1));
            let halves = [(range.start..middle, before), (middle + 1..range.end, after)];
            pending.extend(halves.into_iter().filter(|(_, wanted)| !wanted.is_empty()));

            let (mut running, mut reached) = (middle, middle);
            for (core, atoms) in &*holding {
                running =
                    (atoms.start..reached).rfold(running, |later, atom| self.product(atom, later));
                (self.rows[*core], reached) = (running, atoms.start);
            }
            holding.sort_unstable_by_key(|(_, atoms)| atoms.end);
            (running, reached) = (middle + 1, middle + 2);
            for (core, atoms) in holding.iter().filter(|(_, atoms)| atoms.end > middle + 1) {
                running =
                    (reached..atoms.end).fold(running, |earlier, atom| self.product(earlier, atom));
                (self.rows[*core], reached) = (self.product(self.rows[*core], running), atoms.end);
            }
        }
    }

    fn fades_in(&self, series: &[Series]) -> Vec<f64> {
        let mut ends = Vec::from_iter(
            self.atoms.iter().map(|atom| (atom.series, atom.last())).chain([(0, 0)]),
        );
        let fade = |&[first, second]: &[usize; 2]| {
            let ((_, from), (index, to)) = (ends[first], ends[second]);
            ends.push((index, to));
            series[index].fade(from, to)
        };
        self.products.iter().map(fade).collect()
    }

    /// What the first factor of the product in this row is dilated by, if anything.
    fn fade_of(&self, row: usize) -> Option<f64> {
        Some(self.fades.as_ref()?[row - self.atoms.len() - 1])
    }

    fn product(&mut self, first: usize, second: usize) -> usize {
        self.products.push([first, second]);
        self.len() - 1
    }

    /// The number of rows.
    pub(crate) fn len(&self) -> usize {
        self.atoms.len() + 1 + self.products.len()
    }

    pub(super) fn product_count(&self) -> usize {
        self.products.len()
    }

    pub(crate) fn row_of(&self, core: usize) -> usize {
        self.rows[core]
    }

    /// Fails unless there is memory for rows of `len` terms.
    pub(crate) fn check_size(&self, len: usize) -> Result<()> {
        memory::check(8.0 * self.len() as f64 * len as f64, || {
            format!("{} partial signatures of {len} terms", self.len())
        })
    }

    /// Every row, given the job for the atoms.
    pub(crate) fn compute(
        &self,
        atoms: &Job,
        support: &Support,
        context: Context,
    ) -> Result<Scratch<f64>> {
        self.check_size(support.len())?;
        let mut rows = Scratch::new(self.len() * support.len(), 0.0);
        if !self.atoms.is_empty() {
            atoms.run(Row::F64(&mut rows[..self.atoms.len() * support.len()]), context)?;
        }
        dispatch!(context.level, simd => self.multiply(simd, support, &mut rows, context.watch))?;
        Ok(rows)
    }

    /// Fills in the rows after the atoms'.
    #[simd]
    fn multiply<S: Simd>(
        &self,
        simd: S,
        support: &Support,
        rows: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        let len = support.len();
        rows[self.atoms.len() * len..][..len].fill(0.0);
        for (row, &[first, second]) in (self.atoms.len() + 1..).zip(&self.products) {
            let (earlier, product) = rows[..(row + 1) * len].split_at_mut(row * len);
            product.copy_from_slice(&earlier[first * len..][..len]);
            if let Some(factor) = self.fade_of(row) {
                fade(simd, support, factor, product);
            }
            concatenate(simd, support, product, &earlier[second * len..][..len], watch)?;
        }
        Ok(())
    }

    /// Adds the cotangent of every product to its factors', and so in the end to the atoms'. The
    /// `rows` that were multiplied may lack their top level.
    #[simd]
    pub(crate) fn pull<S: Simd>(
        &self,
        simd: S,
        support: &Support,
        rows: &[f64],
        bars: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        let (len, row_len, mut second_bar) =
            (support.len(), rows.len() / self.len(), vec![0.0; support.len()]);
        let mut faded = vec![0.0; row_len];
        for (row, &[first, second]) in (self.atoms.len() + 1..self.len()).zip(&self.products).rev()
        {
            let (earlier, first_bar) = bars[..(row + 1) * len].split_at_mut(row * len);
            let (mut a, b) = (&rows[first * row_len..][..row_len], &rows[second * row_len..]);
            if let Some(factor) = self.fade_of(row) {
                faded.copy_from_slice(a);
                fade(simd, support, factor, &mut faded);
                a = &faded;
            }
            pull_concatenation(simd, support, a, b, first_bar, &mut second_bar, watch)?;
            if let Some(factor) = self.fade_of(row) {
                fade(simd, support, factor, first_bar);
            }
            for (factor, bar) in [(first, &*first_bar), (second, &second_bar)] {
                earlier[factor * len..].iter_mut().zip(bar).for_each(|(sum, term)| *sum += term);
            }
        }
        Ok(())
    }
}
