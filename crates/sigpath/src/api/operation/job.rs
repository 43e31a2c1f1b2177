//! Runs an [`Operation`](super::Operation), or its transposed derivative, over rows.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::OperationKind;
use crate::base::{
    Execution, Lanes, MAX_WIDTH, Queue, Result, Row, Scratch, Values, Watch, Wide, cache,
    load_rows, prefetch, run_workers, with_values,
};
use crate::engine::{Readout, Terms, store};
use crate::math::{
    Logarithm, Shape, Support, ToTensor, concatenate, exponential, invert, pull_between,
    pull_concatenation,
};
use crate::spec::Output;

/// Longer rows are taken one at a time: a row in every lane would fall out of the cache.
const MAX_LANE_TERMS: usize = 4096;

/// From this many channels, the loops within one row fill vectors well enough.
const ROW_CHANNELS: usize = 6;

/// The most of the next rows that is fetched early. More would crowd the first cache.
const FETCHED_VALUES: usize = 512;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forward,
    /// To the cotangent of this input, from that of the result, which comes after the inputs.
    Backward(usize),
}

/// Rows that are `stride` apart, of which the last `len` values count. One row stands for all.
pub(super) struct Operand<'a> {
    pub values: Values<'a>,
    pub stride: usize,
    pub len: usize,
}

pub(super) struct OperationJob<'a> {
    pub kind: OperationKind,
    pub shape: Shape,
    pub direction: Direction,
    pub inputs: Vec<Operand<'a>>,
    /// As for an input, of the output.
    pub stride: usize,
    pub len: usize,
}

/// An operation with its tables.
enum OperationTables {
    Combine(Support),
    Inverse(Support),
    Logarithm(Arc<Readout>),
    Exponential(Support, Arc<ToTensor>, Option<Logarithm>),
}

/// Consecutive rows, and the room for their results.
type RowTask<'a> = (Range<usize>, Row<'a>);

impl OperationJob<'_> {
    pub(super) fn run(&self, rows: usize, mut out: Row, execution: &Execution) -> Result<()> {
        let (shape, watch, level) = (self.shape, &Watch::new(execution), execution.level);
        let support = Support::all_words(shape);
        let terms = support.len();
        let tables = &match self.kind {
            OperationKind::Combine => OperationTables::Combine(support),
            OperationKind::Inverse => OperationTables::Inverse(support),
            OperationKind::SignatureToLog(basis) => {
                // The rows may be strict sums, or averages of signatures.
                let terms =
                    Terms { output: Output::LogSignature(basis), ..Terms::signature(shape, true) };
                OperationTables::Logarithm(Readout::get(&terms, watch)?)
            }
            OperationKind::LogToSignature(basis) => OperationTables::Exponential(
                support,
                cache::get(&(shape, basis), || ToTensor::new(shape, basis, watch))?,
                matches!(self.direction, Direction::Backward(_))
                    .then(|| Logarithm::new(shape.depth)),
            ),
        };
        // A product does too little with each term to repay transposing it.
        let is_light = self.kind == OperationKind::Combine && shape.channels >= ROW_CHANNELS;
        let in_lanes = rows >= 4 && terms <= MAX_LANE_TERMS && !is_light;
        let per_task =
            if in_lanes { MAX_WIDTH * (256 / terms).max(1) } else { 4096_usize.div_ceil(terms) };
        let tasks = Queue::new((0..rows).step_by(per_task).map(move |first| {
            let count = per_task.min(rows - first);
            (first..first + count, out.split_off(count * self.stride))
        }));
        run_workers(watch, execution.threads, (rows * terms * shape.depth) as f64 / 2.0, &|watch| {
            let mut take = || tasks.take();
            dispatch!(level, simd => if in_lanes {
                self.work::<_, Wide<_, f64>>(simd, tables, terms, &mut take, watch)
            } else {
                self.work::<_, f64>(simd, tables, terms, &mut take, watch)
            })
        })
    }

    #[simd]
    fn work<'a, S: Simd, V: Lanes<S, Scalar = f64>>(
        &self,
        simd: S,
        tables: &OperationTables,
        terms: usize,
        take: &mut dyn FnMut() -> Option<RowTask<'a>>,
        watch: &Watch,
    ) -> Result<()> {
        let spare = match (tables, self.direction) {
            (OperationTables::Combine(_), Direction::Forward) => 0,
            (OperationTables::Combine(_), _) => terms,
            (OperationTables::Inverse(_), _) => 3 * terms,
            (OperationTables::Logarithm(readout), Direction::Forward) => readout.scratch_len(),
            (OperationTables::Logarithm(readout), _) => terms + readout.pull_scratch_len(),
            (OperationTables::Exponential(..), Direction::Forward) => 2 * terms,
            (OperationTables::Exponential(..), _) => 6 * terms,
        };
        let loaded: usize = self.inputs.iter().map(|input| input.len).sum();
        let mut buffer = Scratch::new(loaded + spare, V::zero(simd));
        while let Some((rows, mut out)) = take() {
            for first in rows.clone().step_by(V::WIDTH) {
                let (rows, mut start) = (first..rows.end.min(first + V::WIDTH), 0);
                for &Operand { values, stride, len } in &self.inputs {
                    // Spare lanes, and an input of one row, repeat the last row.
                    let last = (rows.end * stride).min(values.len());
                    let from = |lane: usize| ((first + lane + 1) * stride).min(last) - len;
                    with_values!(values, values => {
                        load_rows(simd, |lane| &values[from(lane)..], &mut buffer[start..][..len]);
                        // The next rows then arrive while these are worked on.
                        let ahead = (V::WIDTH * stride).min(FETCHED_VALUES);
                        (last..last + ahead).step_by(8).for_each(|at| prefetch(values, at));
                    });
                    start += len;
                }
                let (x, rest) = buffer.split_at_mut(self.inputs[0].len);
                let result = match self.direction {
                    Direction::Forward => tables.forward(simd, x, rest, watch)?,
                    Direction::Backward(index) => {
                        let (others, spare) = rest.split_at_mut(loaded - x.len());
                        tables.backward(simd, index, x, others, spare, watch)?
                    }
                };
                let mut targets: [Option<Row>; MAX_WIDTH] = Default::default();
                for target in &mut targets[..rows.len()] {
                    target.insert(out.split_off(self.stride)).split_off(self.stride - self.len);
                }
                store(simd, result, targets.iter_mut().map(Option::as_mut))?;
                watch.spend(terms)?;
            }
        }
        Ok(())
    }
}

impl OperationTables {
    /// `rest` has any second input, and then room to spare.
    #[inline(always)]
    fn forward<'a, S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        x: &'a mut [V],
        rest: &'a mut [V],
        watch: &Watch,
    ) -> Result<&'a [V]> {
        match self {
            Self::Combine(support) => concatenate(simd, support, x, rest, watch).map(|()| &*x),
            Self::Logarithm(readout) => readout.apply(simd, x, rest, watch),
            Self::Inverse(support) => {
                let (inverse, scratch) = rest.split_at_mut(support.len());
                invert(simd, support, x, inverse, scratch, watch).map(|()| &*inverse)
            }
            Self::Exponential(support, to_tensor, _) => {
                let (tensor, signature) = rest.split_at_mut(support.len());
                to_tensor.apply(simd, x, tensor);
                exponential(simd, support, tensor, signature, watch).map(|()| &*signature)
            }
        }
    }

    /// `others` has any second input, and then the result's cotangent.
    #[inline(always)]
    fn backward<'a, S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        index: usize,
        x: &'a mut [V],
        others: &'a mut [V],
        spare: &'a mut [V],
        watch: &Watch,
    ) -> Result<&'a [V]> {
        match self {
            Self::Combine(support) => {
                let (second, bar) = others.split_at_mut(x.len());
                pull_concatenation(simd, support, x, second, bar, spare, watch)?;
                Ok(if index == 0 { bar } else { spare })
            }
            Self::Logarithm(readout) => {
                let (bar, scratch) = spare.split_at_mut(x.len());
                readout.pull_input(others.len(), bar, scratch).copy_from_slice(others);
                readout.pull(simd, x, bar, scratch, watch).map(|()| &*bar)
            }
            // The derivative of `y = x⁻¹` is `−y · dx · y`.
            Self::Inverse(support) => {
                let (inverse, scratch) = spare.split_at_mut(x.len());
                invert(simd, support, x, inverse, scratch, watch)?;
                others.iter_mut().for_each(|bar| *bar = V::zero(simd) - *bar);
                pull_between(
                    simd,
                    support,
                    [inverse, inverse],
                    others,
                    &mut scratch[..x.len()],
                    watch,
                )
                .map(|()| &*others)
            }
            Self::Exponential(support, to_tensor, nodes) => {
                let (tensor, scratch) = spare.split_at_mut(support.len());
                to_tensor.apply(simd, x, tensor);
                let nodes = nodes.as_ref().expect("they are made for this direction");
                nodes.pull_exponential(simd, support, tensor, others, scratch, watch)?;
                to_tensor.pull(simd, others, x);
                Ok(x)
            }
        }
    }
}
