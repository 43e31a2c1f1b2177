//! Deals pairs of paths out to lanes and threads.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Static;
use super::cell::{Cell, Graded, ORDERS, Scheme, Whole};
use super::grid::Grid;
use crate::base::{InOrder, Lanes, Queue, Result, Watch, run_workers, width};
use crate::engine::Context;
use crate::input::Paths;

/// The fewest columns that repay a strip.
const STRIP_COLUMNS: usize = 8;

pub(super) struct Solver<'a> {
    pub paths: &'a Paths<'a, f64>,
    pub lift: Static,
    pub scheme: Scheme,
}

/// What is wanted of each pair.
#[derive(Clone, Copy)]
enum Goal<'a> {
    Value,
    /// For a path with itself, the kernel of each of its prefixes.
    Diagonal,
    /// With each pair's weight.
    Gradient(&'a [f64]),
}

/// A pair's gradients by its two paths, or else what was wanted in the first place.
type PairResult = [Vec<f64>; 2];

impl Solver<'_> {
    pub(super) fn values(&self, pairs: &[[usize; 2]], context: Context) -> Result<Vec<f64>> {
        let mut values = vec![0.0; pairs.len()];
        self.run(pairs, Goal::Value, context, &mut |pair, [value, _]| values[pair] = value[0])?;
        Ok(values)
    }

    /// For each path, the kernel with itself of its first 0, 1, 2, … steps.
    pub(super) fn diagonals(&self, context: Context) -> Result<Vec<Vec<f64>>> {
        let pairs: Vec<_> = (0..self.paths.len()).map(|path| [path; 2]).collect();
        let mut diagonals = vec![Vec::new(); pairs.len()];
        self.run(&pairs, Goal::Diagonal, context, &mut |path, [mut diagonal, _]| {
            diagonal.truncate(self.paths.get(path).1);
            diagonals[path] = diagonal;
        })?;
        Ok(diagonals)
    }

    /// The gradient of the pairs' weighted kernels, for each path.
    pub(super) fn gradient(
        &self,
        pairs: &[[usize; 2]],
        weights: &[f64],
        context: Context,
    ) -> Result<Vec<Vec<f64>>> {
        let mut sums: Vec<_> = self.paths.iter().map(|values| vec![0.0; values.len()]).collect();
        self.run(pairs, Goal::Gradient(weights), context, &mut |pair, gradients| {
            for (path, gradient) in pairs[pair].into_iter().zip(gradients) {
                sums[path].iter_mut().zip(gradient).for_each(|(sum, entry)| *sum += entry);
            }
        })?;
        Ok(sums)
    }

    /// Delivers each pair's outcome with its number, in an order that the threads do not change.
    fn run(
        &self,
        pairs: &[[usize; 2]],
        goal: Goal,
        context: Context,
        deliver: &mut (dyn FnMut(usize, PairResult) + Send),
    ) -> Result<()> {
        let (lanes, lengths) = (width::<f64>(context.level), |&pair: &usize| {
            pairs[pair].map(|path| self.paths.get(path).1)
        });
        let mut order: Vec<_> = (0..pairs.len()).collect();
        // Pairs of about one size share a group, whose lanes all run for as long as the largest.
        let classes: Vec<_> =
            self.paths.lengths().map(|len| (len as f64).log(1.2) as usize).collect();
        order.sort_by_key(|pair| std::cmp::Reverse([classes[pairs[*pair][0]], lengths(pair)[1]]));
        let cells: f64 =
            order.iter().map(lengths).map(|[rows, columns]| (rows * columns) as f64).sum();
        let done = InOrder::new(|(group, outcomes): (&[usize], Vec<PairResult>)| {
            group.iter().zip(outcomes).for_each(|(&pair, outcome)| deliver(pair, outcome));
        });
        let (tasks, level) = (Queue::new(order.chunks(lanes).enumerate()), context.level);
        run_workers(context.watch, context.threads, 4.0 * cells, &|watch| {
            while let Some((index, group)) = tasks.take() {
                let members: Vec<_> = group.iter().map(|&pair| pairs[pair]).collect();
                let columns = group.iter().map(|pair| lengths(pair)[1]).max().unwrap_or(0);
                let mut strips =
                    1 << (lanes / members.len()).min(columns.div_ceil(STRIP_COLUMNS)).ilog2();
                let weights: Vec<_>;
                let goal = match goal {
                    Goal::Gradient(all) => {
                        weights = group.iter().map(|&pair| all[pair]).collect();
                        Goal::Gradient(&weights)
                    }
                    Goal::Diagonal => {
                        strips = 1;
                        goal
                    }
                    Goal::Value => goal,
                };
                done.put(
                    index,
                    (
                        group,
                        dispatch!(level, simd => self.group(simd, &members, strips, goal, watch))?,
                    ),
                );
            }
            Ok(())
        })
    }

    #[simd]
    fn group<S: Simd>(
        &self,
        simd: S,
        pairs: &[[usize; 2]],
        strips: usize,
        goal: Goal,
        watch: &Watch,
    ) -> Result<Vec<PairResult>> {
        let grid = &Grid::new(simd, self.paths, pairs, strips, self.lift);
        macro_rules! orders {
            ($($order:literal)+) => {{
                const _: () = assert!(matches!(ORDERS, [$($order),+]));
                match self.scheme {
                    $(Scheme::Whole($order) => reach(simd, Whole::<{ $order + 1 }>, grid, goal, watch),)+
                    Scheme::Whole(_) => unreachable!("an order is one of ORDERS"),
                    Scheme::Graded(depth) => reach(simd, Graded(depth), grid, goal, watch),
                }
            }};
        }
        orders!(2 3 4 5 6 7 8 10 17)
    }
}

#[simd]
fn reach<S: Simd, C: Cell>(
    simd: S,
    cell: C,
    grid: &Grid<S>,
    goal: Goal,
    watch: &Watch,
) -> Result<Vec<PairResult>> {
    if let Goal::Gradient(weights) = goal {
        return grid.gradient(simd, cell, weights, watch);
    }
    let mut diagonal = vec![Lanes::constant(simd, 1.0)];
    let last = grid.solve(
        simd,
        cell,
        watch,
        #[inline(always)]
        |row, front| {
            if matches!(goal, Goal::Diagonal) {
                diagonal.push(cell.end(simd, &front[row * cell.len()..]));
            }
        },
    )?;
    let wanted = if matches!(goal, Goal::Diagonal) { diagonal } else { vec![last] };
    Ok(grid
        .last_lanes()
        .map(|lane| [wanted.iter().map(|values| values.lanes()[lane]).collect(), Vec::new()])
        .collect())
}
