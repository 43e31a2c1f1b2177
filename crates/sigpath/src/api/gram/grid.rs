//! The grid of cells of one pair of paths in each SIMD lane, a row at a time.
//!
//! With too few pairs, each gets several lanes. Those take strips of its columns, each a row behind
//! the one before, and hand their edges on. Outside its path a lane repeats the nearest point, and a
//! cell of a step of no length changes nothing.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Static;
use super::cell::{Cell, RECIPROCAL_FACTORIALS, RhoPowers};
use super::products::StepProducts;
use crate::base::{Lanes, MAX_WIDTH, Result, Scratch, Watch, Wide, load_rows, memory};
use crate::input::Paths;

/// The vectors of edges that the backward pass keeps, if that is over a `√rows`-th of them.
const KEPT_VECTORS: usize = 1 << 13;

pub(super) type V<S> = Wide<S, f64>;

pub(super) struct Grid<'a, S: Simd> {
    paths: &'a Paths<'a, f64>,
    pairs: &'a [[usize; 2]],
    strips: usize,
    lift: Static,
    rows: usize,
    columns: usize,
    /// For `x` and for `y`: the lanes' points, or with no lift, their steps.
    values: [Vec<V<S>>; 2],
}

impl<'a, S: Simd> Grid<'a, S> {
    /// For at most a lane's worth of pairs.
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        paths: &'a Paths<f64>,
        pairs: &'a [[usize; 2]],
        strips: usize,
        lift: Static,
    ) -> Self {
        let steps =
            |side: usize| pairs.iter().map(|pair| paths.get(pair[side]).1 - 1).max().unwrap_or(0);
        let (rows, columns) = (steps(0) + strips - 1, steps(1).div_ceil(strips).max(1));
        let mut grid =
            Self { paths, pairs, strips, lift, rows, columns, values: Default::default() };
        let (channels, used) = (paths.channels(), pairs.len() * strips);
        let mut padded = Vec::new();
        for (side, points) in [rows + 1, columns + 1].into_iter().enumerate() {
            let (len, values_of) =
                (points * channels, |lane: usize| paths.get(pairs[lane][side]).0);
            let is_whole = strips == 1 && (0..used).all(|lane| values_of(lane).len() == len);
            if !is_whole {
                padded.resize(used * len, 0.0);
                grid.for_each_point(side, |lane, at, path, from| {
                    padded[lane * len + at..][..channels]
                        .copy_from_slice(&paths.get(path).0[from..][..channels]);
                });
            }
            let mut lanes = [&[][..]; MAX_WIDTH];
            for (lane, row) in lanes[..V::<S>::WIDTH].iter_mut().enumerate() {
                let lane = lane.min(used - 1);
                *row = if is_whole { values_of(lane) } else { &padded[lane * len..] };
            }
            let values = &mut grid.values[side];
            values.resize(len, V::zero(simd));
            load_rows(simd, |lane| lanes[lane], values);
            if lift == Static::Linear {
                (channels..len)
                    .for_each(|at| values[at - channels] = values[at] - values[at - channels]);
                values.truncate(len - channels);
            }
        }
        grid
    }

    /// Visits the starts of one side's points: a lane, a place in it, a path, and the place there.
    #[inline(always)]
    fn for_each_point(&self, side: usize, mut visit: impl FnMut(usize, usize, usize, usize)) {
        let channels = self.paths.channels();
        for lane in 0..self.pairs.len() * self.strips {
            let (path, strip) = (self.pairs[lane / self.strips][side], lane % self.strips);
            let last = self.paths.get(path).1 - 1;
            for point in 0..[self.rows, self.columns][side] + 1 {
                let in_path = if side == 0 {
                    point.saturating_sub(strip)
                } else {
                    point + strip * self.columns
                }
                .min(last);
                visit(lane, point * channels, path, in_path * channels);
            }
        }
    }

    /// Each pair's kernel, in the last of its lanes. `each_row` gets the edges above every row.
    #[inline(always)]
    pub(super) fn solve<C: Cell>(
        &self,
        simd: S,
        cell: C,
        watch: &Watch,
        mut each_row: impl FnMut(usize, &[V<S>]),
    ) -> Result<V<S>> {
        let (mut front, mut products) = (
            self.start(simd, cell),
            StepProducts::new(simd, &self.values, self.columns, self.paths.channels(), self.lift),
        );
        for row in 0..self.rows {
            self.sweep::<C, false>(simd, cell, products.row(simd, row), &mut front, &mut []);
            each_row(row, &front);
            watch.spend(self.columns * cell.len() * cell.order())?;
        }
        Ok(cell.end(simd, &front[(self.columns - 1) * cell.len()..]))
    }

    /// The last lane of each pair.
    pub(super) fn last_lanes(&self) -> impl Iterator<Item = usize> {
        (1..=self.pairs.len()).map(|count| count * self.strips - 1)
    }

    /// An edge for each column, and then the one that the last row ended with.
    #[inline(always)]
    fn start<C: Cell>(&self, simd: S, cell: C) -> Vec<V<S>> {
        let mut front = vec![V::zero(simd); (self.columns + 1) * cell.len()];
        front.iter_mut().step_by(cell.len()).for_each(|value| *value = V::constant(simd, 1.0));
        front
    }

    /// Moves the front on by a row. If `KEEPS`, both edges that each cell starts from go to `kept`.
    #[simd]
    #[inline(never)]
    fn sweep<C: Cell, const KEEPS: bool>(
        &self,
        simd: S,
        cell: C,
        products: &[V<S>],
        front: &mut [V<S>],
        kept: &mut [V<S>],
    ) {
        let (len, zeros) = (cell.len(), cell.edge(V::zero(simd)));
        let (edges, carry) = front.split_at_mut(self.columns * len);
        let [mut side, mut next_side, mut top] = [zeros.clone(), zeros.clone(), zeros];
        for (at, carried) in carry[..len].iter().enumerate() {
            let handed = |lane: usize| {
                if lane.is_multiple_of(self.strips) {
                    f64::from(at == 0)
                } else {
                    carried.lanes()[lane - 1]
                }
            };
            side.as_mut()[at] = V::from_fn(simd, handed);
        }
        for (column, (edge, &rho)) in edges.chunks_exact_mut(len).zip(products).enumerate() {
            let powers = RhoPowers::new(simd, rho, cell.order());
            // Both edges hold the corner's value. If each kept its own, the rounding between the
            // two would grow, since no solution of the problem has two.
            side.as_mut()[..cell.levels()].copy_from_slice(&edge[..cell.levels()]);
            if KEEPS {
                let (first, second) = kept[2 * column * len..][..2 * len].split_at_mut(len);
                first.copy_from_slice(edge);
                second.copy_from_slice(side.as_ref());
            }
            cell.cross(simd, &powers, edge, side.as_ref(), top.as_mut());
            cell.cross(simd, &powers, side.as_ref(), edge, next_side.as_mut());
            edge.copy_from_slice(top.as_ref());
            side.as_mut().copy_from_slice(next_side.as_ref());
        }
        carry.copy_from_slice(side.as_ref());
    }

    /// The transpose of [`Self::sweep`], which writes the cotangents of the products.
    #[simd]
    #[inline(never)]
    fn pull_sweep<C: Cell>(
        &self,
        simd: S,
        cell: C,
        products: &[V<S>],
        kept: &[V<S>],
        front: &mut [V<S>],
        slopes: &mut [V<S>],
    ) {
        let (len, zeros) = (cell.len(), cell.edge(V::zero(simd)));
        let (bars, carry) = front.split_at_mut(self.columns * len);
        let [mut side_bar, mut new_side, mut new_edge] = [zeros.clone(), zeros.clone(), zeros];
        side_bar.as_mut().copy_from_slice(carry);
        let cells = bars
            .chunks_exact_mut(len)
            .zip(kept.chunks_exact(2 * len))
            .zip(products.iter().zip(slopes));
        for ((bar, kept), (&rho, slope)) in cells.rev() {
            let (powers, (edge, side)) =
                (RhoPowers::new(simd, rho, cell.order()), kept.split_at(len));
            new_edge.as_mut().fill(V::zero(simd));
            new_side.as_mut().fill(V::zero(simd));
            *slope =
                cell.pull(simd, &powers, [edge, side], bar, [new_edge.as_mut(), new_side.as_mut()])
                    + cell.pull(
                        simd,
                        &powers,
                        [side, edge],
                        side_bar.as_ref(),
                        [new_side.as_mut(), new_edge.as_mut()],
                    );
            for (corner, copy) in
                new_edge.as_mut().iter_mut().zip(&mut new_side.as_mut()[..cell.levels()])
            {
                *corner = *corner + std::mem::replace(copy, V::zero(simd));
            }
            bar.copy_from_slice(new_edge.as_ref());
            side_bar.as_mut().copy_from_slice(new_side.as_ref());
        }
        for (carried, bar) in carry.iter_mut().zip(side_bar.as_ref()) {
            *carried = V::from_fn(simd, |lane| {
                if (lane + 1).is_multiple_of(self.strips) { 0.0 } else { bar.lanes()[lane + 1] }
            });
        }
    }

    /// The gradient of the pairs' weighted kernels by each pair's two paths, in turn.
    #[inline(always)]
    pub(super) fn gradient<C: Cell>(
        &self,
        simd: S,
        cell: C,
        weights: &[f64],
        watch: &Watch,
    ) -> Result<Vec<[Vec<f64>; 2]>> {
        let (len, zero, work) =
            (cell.len(), V::zero(simd), self.columns * cell.len() * cell.order());
        let row_len = 2 * self.columns * len;
        let segment = (KEPT_VECTORS / row_len).max(self.rows.isqrt()).max(1);
        let vectors = (segment + self.rows / segment + 2) as f64 * row_len as f64;
        memory::check(vectors * size_of::<V<S>>() as f64, || {
            format!("the gradient of {} by {} steps", self.rows, self.columns * self.strips)
        })?;
        let segments: Vec<Range<usize>> = (0..self.rows)
            .step_by(segment)
            .map(|start| start..self.rows.min(start + segment))
            .collect();
        let (mut front, mut products) = (
            self.start(simd, cell),
            StepProducts::new(simd, &self.values, self.columns, self.paths.channels(), self.lift),
        );
        let mut starts = Scratch::new(segments.len() * front.len(), zero);
        for (rows, start) in segments.iter().zip(starts.chunks_exact_mut(front.len())) {
            start.copy_from_slice(&front);
            for row in rows.clone().take_while(|_| rows.end < self.rows) {
                self.sweep::<C, false>(simd, cell, products.row(simd, row), &mut front, &mut []);
                watch.spend(work)?;
            }
        }

        let is_last = |lane: usize| (lane + 1).is_multiple_of(self.strips);
        let weight = V::from_fn(simd, |lane| {
            weights.get(lane / self.strips).filter(|_| is_last(lane)).map_or(0.0, |&weight| weight)
        });
        let mut bars = vec![zero; front.len()];
        for (at, bar) in bars[(self.columns - 1) * len..][..len].iter_mut().enumerate() {
            *bar = weight * V::constant(simd, RECIPROCAL_FACTORIALS[at / cell.levels()]);
        }
        let (mut kept, mut rhos) =
            (Scratch::new(segment * row_len, zero), Scratch::new(segment * self.columns, zero));
        let (mut slopes, mut sums) = (
            vec![zero; self.columns],
            self.values.each_ref().map(|values| vec![zero; values.len()]),
        );
        for (rows, start) in segments.into_iter().zip(starts.chunks_exact_mut(front.len())).rev() {
            for ((row, kept), rhos) in rows
                .clone()
                .zip(kept.chunks_exact_mut(row_len))
                .zip(rhos.chunks_exact_mut(self.columns))
            {
                rhos.copy_from_slice(products.row(simd, row));
                self.sweep::<C, true>(simd, cell, rhos, start, kept);
            }
            for ((row, kept), rhos) in
                rows.zip(kept.chunks_exact(row_len)).zip(rhos.chunks_exact(self.columns)).rev()
            {
                self.pull_sweep(simd, cell, rhos, kept, &mut bars, &mut slopes);
                products.pull(simd, row, &slopes, &mut sums);
                watch.spend(3 * work)?;
            }
        }
        Ok(self.by_path(&sums))
    }

    /// From the gradients of [`Self::values`].
    fn by_path(&self, sums: &[Vec<V<S>>; 2]) -> Vec<[Vec<f64>; 2]> {
        let zeros = |pair: &[usize; 2]| pair.map(|path| vec![0.0; self.paths.get(path).0.len()]);
        let (mut gradients, channels): (Vec<_>, _) =
            (self.pairs.iter().map(zeros).collect(), self.paths.channels());
        for (side, sums) in sums.iter().enumerate() {
            self.for_each_point(side, |lane, first, _, from| {
                let get = |at: Option<usize>| {
                    at.and_then(|at| sums.get(at)).map_or(0.0, |sum| sum.lanes()[lane])
                };
                let point = &mut gradients[lane / self.strips][side][from..][..channels];
                for (sum, at) in point.iter_mut().zip(first..) {
                    *sum += match self.lift {
                        Static::Linear => get(at.checked_sub(channels)) - get(Some(at)),
                        Static::Rbf(_) => get(Some(at)),
                    };
                }
            });
        }
        gradients
    }
}
