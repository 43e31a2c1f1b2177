//! The signatures of many overlapping stretches, for little more than one pass over their points.
//!
//! The series are cut at every stretch's ends, and the kernel computes the *atoms* between cuts.
//! A stretch is then a product of consecutive atoms. All that span the middle of a range of atoms
//! share two running products, outwards from that middle, and the two halves are treated alike.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Cut;
use crate::Result;
use crate::algebra::{Support, concatenate};
use crate::runtime::Watch;

pub(super) struct Cores {
    pub atoms: Vec<Cut>,
    /// Each stretch that has a step: its number, and its atoms.
    products: Vec<(usize, Range<usize>)>,
}

impl Cores {
    pub(super) fn new<'a>(stretches: impl Iterator<Item = &'a Cut> + Clone) -> Self {
        let ends = |cut: &Cut| [(cut.series, cut.points.start), (cut.series, cut.points.end - 1)];
        let moving = stretches.enumerate().filter(|(_, cut)| cut.points.len() > 1);
        let mut edges: Vec<_> =
            moving.clone().flat_map(|(_, cut)| ends(cut).into_iter().zip([1, -1])).collect();
        edges.sort_unstable();
        let (mut atoms, mut open) = (Vec::new(), 0_isize);
        for pair in edges.windows(2) {
            let (((series, first), change), ((_, last), _)) = (pair[0], pair[1]);
            open += change;
            if open > 0 && first < last {
                atoms.push(Cut { series, points: first..last + 1 });
            }
        }
        let atom_from =
            |edge| atoms.partition_point(|atom| (atom.series, atom.points.start) < edge);
        let products = moving
            .map(|(stretch, cut)| (stretch, atom_from(ends(cut)[0])..atom_from(ends(cut)[1])))
            .collect();
        Self { atoms, products }
    }

    /// About how many products [`Self::multiply`] takes.
    pub(super) fn product_count(&self) -> usize {
        let singly: usize = self.products.iter().map(|(_, atoms)| atoms.len() - 1).sum();
        singly.min(3 * self.atoms.len() + self.products.len())
    }

    /// Fills a row of `out` for each stretch, given a row of `atoms` for each atom.
    #[simd]
    pub(super) fn multiply<S: Simd>(
        &mut self,
        simd: S,
        support: &Support,
        atoms: &[f64],
        out: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        let len = support.len();
        let atom = |index: usize| &atoms[index * len..][..len];
        let (mut running, mut factor) = (vec![0.0; len], vec![0.0; len]);
        out.fill(0.0);
        let mut pending = vec![(0..self.atoms.len(), &mut self.products[..])];
        while let Some((range, products)) = pending.pop() {
            // Products before the middle atom, then those that hold it, then those after it.
            let middle = range.start + range.len() / 2;
            let side = |atoms: &Range<usize>| {
                u8::from(atoms.end > middle) + u8::from(atoms.start > middle)
            };
            products.sort_unstable_by_key(|(_, atoms)| (side(atoms), Reverse(atoms.start)));
            let (before, rest) =
                products.split_at_mut(products.partition_point(|(_, atoms)| side(atoms) == 0));
            let (holding, after) =
                rest.split_at_mut(rest.partition_point(|(_, atoms)| side(atoms) == 1));
            let halves = [(range.start..middle, before), (middle + 1..range.end, after)];
            pending.extend(halves.into_iter().filter(|(_, products)| !products.is_empty()));

            let mut reached = middle + 1;
            for (stretch, atoms) in &*holding {
                for index in (atoms.start..reached).rev() {
                    factor.copy_from_slice(atom(index));
                    if index < middle {
                        concatenate(simd, support, &mut factor, &running, watch)?;
                    }
                    std::mem::swap(&mut running, &mut factor);
                }
                reached = atoms.start;
                out[stretch * len..][..len].copy_from_slice(&running);
            }
            holding.sort_unstable_by_key(|(_, atoms)| atoms.end);
            reached = middle + 1;
            for (stretch, atoms) in holding.iter().filter(|(_, atoms)| atoms.end > middle + 1) {
                for index in reached..atoms.end {
                    if index > middle + 1 {
                        concatenate(simd, support, &mut running, atom(index), watch)?;
                    } else {
                        running.copy_from_slice(atom(index));
                    }
                }
                reached = atoms.end;
                concatenate(simd, support, &mut out[stretch * len..][..len], &running, watch)?;
            }
        }
        Ok(())
    }
}
