//! The algebra applied to rows of signatures that were already computed.

use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Support;
use super::series::{concatenate, exponential, invert};
use crate::basis::ToTensor;
use crate::engine::{Readout, ReadoutKey, store};
use crate::error::require;
use crate::missing::{is_finite, overflow};
use crate::number::sealed::Sample;
use crate::number::{Row, Values, with_values};
use crate::runtime::{Queue, Scratch, Watch, cache, memory, run_workers};
use crate::simd::{Lanes, MAX_WIDTH, Wide, load_rows};
use crate::transform::Terms;
use crate::{Basis, Error, Execution, Float, Result, Shape};

/// Longer rows are taken one at a time: a row in every lane would fall out of the cache.
const MAX_LANE_TERMS: usize = 4096;

/// What an [`Operation`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    /// Chen's identity: from the signatures of two paths, that of one followed by the other.
    Combine,
    /// The inverse under `Combine`: the signature of the path run backwards.
    Inverse,
    /// From a signature to its logarithm.
    SignatureToLog(Basis),
    /// From a log-signature back to the signature.
    LogToSignature(Basis),
}

/// An operation on rows of signatures or log-signatures. It computes in float64 whatever their
/// type.
///
/// ```
/// use sigpath::{Operation, OperationKind, Shape};
///
/// let right = [1.0, 0.0, 0.5, 0.0, 0.0, 0.0];
/// let up = [0.0, 1.0, 0.0, 0.0, 0.0, 0.5];
/// let combine = Operation::new(OperationKind::Combine, Shape::new(2, 2)?)?;
/// assert_eq!(combine.apply(&[&right, &up])?, [1.0, 1.0, 0.5, 1.0, 0.0, 0.5]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    kind: OperationKind,
    shape: Shape,
    /// The lengths of an input and an output row, without constant terms.
    lens: [usize; 2],
    constant: bool,
}

/// An operation with its tables.
enum Prepared {
    Combine(Support),
    Inverse(Support),
    Logarithm(Arc<Readout>),
    Exponential(Support, Arc<ToTensor>),
}

impl Operation {
    /// Fails if signatures of this shape do not fit in memory.
    pub fn new(kind: OperationKind, shape: Shape) -> Result<Self> {
        shape.check_size(32.0)?;
        let terms = shape.signature_length()?;
        let lens = match kind {
            OperationKind::Combine | OperationKind::Inverse => [terms, terms],
            OperationKind::SignatureToLog(basis) => [terms, basis.length(shape)?],
            OperationKind::LogToSignature(basis) => [basis.length(shape)?, terms],
        };
        Ok(Self { kind, shape, lens, constant: false })
    }

    /// Says that signatures, in and out, start with their constant 1. Log-signatures never do.
    pub fn constant(self, constant: bool) -> Self {
        Self { constant, ..self }
    }

    /// The length of an input row.
    pub fn input_len(&self) -> usize {
        self.lens[0]
            + usize::from(self.constant && !matches!(self.kind, OperationKind::LogToSignature(_)))
    }

    /// Fails unless `len` is the length of an input row, for callers whose rows have a shape.
    pub fn check_input_len(&self, len: usize) -> Result<()> {
        let (expected, Shape { channels, depth }) = (self.input_len(), self.shape);
        let hint = if len == expected + 1 && !self.constant {
            "; if they start with the constant 1, set constant"
        } else {
            ""
        };
        require!(
            len == expected,
            "rows have {len} terms, but {channels} channels at depth {depth} give {expected}{hint}"
        );
        Ok(())
    }

    /// The length of an output row, after checking that `rows` of them fit in memory.
    pub fn output_len<T: Float>(&self, rows: usize) -> Result<usize> {
        let len = self.lens[1]
            + usize::from(self.constant && !matches!(self.kind, OperationKind::SignatureToLog(_)));
        memory::check(rows as f64 * (len * size_of::<T>()) as f64, || {
            format!("{rows} rows of {len} terms")
        })?;
        Ok(len)
    }

    /// The result's rows, end to end. `Combine` takes two inputs and the others one. Each input
    /// holds its rows end to end, and an input of one row goes with every row of the other.
    pub fn apply<T: Float>(&self, inputs: &[&[T]]) -> Result<Vec<T>> {
        let rows = self.row_count(inputs)?;
        let mut out = vec![T::ZERO; rows * self.output_len::<T>(rows)?];
        self.apply_into(inputs, &mut out, &Execution::default())?;
        Ok(out)
    }

    /// Like [`Self::apply`], into rows that the caller owns. Nothing is read from `out`.
    pub fn apply_into<T: Float>(
        &self,
        inputs: &[&[T]],
        out: &mut [T],
        execution: &Execution,
    ) -> Result<()> {
        let rows = self.row_count(inputs)?;
        let (in_len, out_len) = (self.input_len(), self.output_len::<T>(rows)?);
        require!(
            out.len() == rows * out_len,
            "the output has room for {} values, not {rows} rows of {out_len}",
            out.len()
        );
        if in_len > self.lens[0] {
            let mut constants = inputs.iter().flat_map(|input| input.iter().step_by(in_len));
            require!(
                constants.all(|&constant| constant == T::ONE),
                "with constant set, every signature must start with 1"
            );
        }
        if out_len > self.lens[1] {
            out.iter_mut().step_by(out_len).for_each(|constant| *constant = T::ONE);
        }
        let erased: Vec<_> = inputs.iter().map(|input| T::erase(input)).collect();
        let outcome = self.run(&erased, rows, T::erase_row(out), out_len, execution);
        // A compact logarithm skips some terms, so its result does not show them all.
        let hides_terms = matches!(self.kind, OperationKind::SignatureToLog(_));
        let float = match outcome {
            Err(Error::Overflow { float, .. }) => float,
            Ok(()) if hides_terms && !is_finite(inputs[0]) => T::NAME,
            outcome => return outcome,
        };
        for input in inputs {
            let bad = input.iter().enumerate().find(|(_, value)| !value.to_f64().is_finite());
            if let Some((at, value)) = bad {
                return Err(Error::Invalid(format!(
                    "row {}, term {} is {value}; terms must be finite",
                    at / in_len,
                    at % in_len
                )));
            }
        }
        Err(overflow(float, inputs.iter().copied().flatten()))
    }

    fn row_count<T>(&self, inputs: &[&[T]]) -> Result<usize> {
        let (expected, len) =
            (1 + usize::from(self.kind == OperationKind::Combine), self.input_len());
        require!(
            inputs.len() == expected,
            "{:?} takes {expected} inputs, not {}",
            self.kind,
            inputs.len()
        );
        let rows =
            inputs.iter().map(|input| input.len() / len).find(|&rows| rows != 1).unwrap_or(1);
        for input in inputs {
            require!(
                [len, rows * len].contains(&input.len()),
                "{} values are not 1 or {rows} rows of {len} terms",
                input.len()
            );
        }
        Ok(rows)
    }

    fn run(
        &self,
        inputs: &[Values],
        rows: usize,
        mut out: Row,
        out_len: usize,
        execution: &Execution,
    ) -> Result<()> {
        let (shape, watch, level) = (self.shape, &Watch::new(execution), execution.level);
        let support = Support::all_words(shape);
        let terms = support.len();
        let prepared = &match self.kind {
            OperationKind::Combine => Prepared::Combine(support),
            OperationKind::Inverse => Prepared::Inverse(support),
            OperationKind::SignatureToLog(basis) => {
                let terms = Terms { basis: Some(basis), ..Terms::default() };
                Prepared::Logarithm(Readout::get(&ReadoutKey { shape, terms, lean: false }, watch)?)
            }
            OperationKind::LogToSignature(basis) => Prepared::Exponential(
                support,
                cache::get(&(shape, basis), || ToTensor::new(shape, basis, watch))?,
            ),
        };
        let in_lanes = rows >= 4 && terms <= MAX_LANE_TERMS;
        let per_task = if in_lanes { MAX_WIDTH * (256 / terms).max(1) } else { 1 };
        let tasks = Queue::new((0..rows).step_by(per_task).map(move |first| {
            let count = per_task.min(rows - first);
            (first..first + count, out.split_off(count * out_len))
        }));
        run_workers(watch, execution.threads, (rows * terms * shape.depth) as f64 / 2.0, &|watch| {
            let mut take = || tasks.take();
            let worker = Worker { operation: self, prepared, inputs, out_len, watch };
            dispatch!(level, simd => if in_lanes {
                worker.work::<_, Wide<_, f64>>(simd, &mut take)
            } else {
                worker.work::<_, f64>(simd, &mut take)
            })
        })
    }
}

/// Consecutive rows, and the room for their results.
type Task<'a> = (std::ops::Range<usize>, Row<'a>);

struct Worker<'a> {
    operation: &'a Operation,
    prepared: &'a Prepared,
    inputs: &'a [Values<'a>],
    out_len: usize,
    watch: &'a Watch<'a>,
}

impl Worker<'_> {
    #[simd]
    fn work<'a, S: Simd, V: Lanes<S, Scalar = f64>>(
        &self,
        simd: S,
        take: &mut dyn FnMut() -> Option<Task<'a>>,
    ) -> Result<()> {
        let (&[in_len, out_len], watch) = (&self.operation.lens, self.watch);
        let terms = in_len.max(out_len);
        let spare = match self.prepared {
            Prepared::Combine(_) => terms,
            Prepared::Inverse(_) => 3 * terms,
            Prepared::Logarithm(readout) => readout.scratch_len(),
            Prepared::Exponential(..) => 2 * terms,
        };
        let mut buffer = Scratch::new(in_len + spare, V::zero(simd));
        while let Some((rows, mut out)) = take() {
            for first in rows.clone().step_by(V::WIDTH) {
                let rows = first..rows.end.min(first + V::WIDTH);
                for (&input, columns) in self.inputs.iter().zip(buffer.chunks_exact_mut(in_len)) {
                    let stride = self.operation.input_len();
                    with_values!(input, input => load(simd, input, stride, rows.clone(), columns));
                }
                let (x, spare) = buffer.split_at_mut(in_len);
                let result = match self.prepared {
                    Prepared::Combine(support) => {
                        concatenate(simd, support, x, spare, watch).map(|()| &*x)?
                    }
                    Prepared::Logarithm(readout) => readout.apply(simd, x, spare, watch)?,
                    Prepared::Inverse(support) => {
                        let (inverse, scratch) = spare.split_at_mut(terms);
                        invert(simd, support, x, inverse, scratch, watch).map(|()| &*inverse)?
                    }
                    Prepared::Exponential(support, to_tensor) => {
                        let (tensor, signature) = spare.split_at_mut(terms);
                        to_tensor.apply(simd, x, tensor);
                        exponential(simd, support, tensor, signature, watch)
                            .map(|()| &*signature)?
                    }
                };
                let mut targets: [Option<Row>; MAX_WIDTH] = Default::default();
                for target in &mut targets[..rows.len()] {
                    target.insert(out.split_off(self.out_len)).split_off(self.out_len - out_len);
                }
                store(simd, result, targets.iter_mut().map(Option::as_mut))?;
                watch.spend(terms)?;
            }
        }
        Ok(())
    }
}

/// Reads the last `columns.len()` values of each of `rows` into a lane. Spare lanes, and an input
/// of one row, repeat the last row.
#[inline(always)]
fn load<S: Simd, V: Lanes<S, Scalar = f64>, E: Sample>(
    simd: S,
    input: &[E],
    stride: usize,
    rows: std::ops::Range<usize>,
    columns: &mut [V],
) {
    let (len, last) = (columns.len(), (rows.end * stride).min(input.len()));
    let row = |lane: usize| &input[((rows.start + lane + 1) * stride).min(last) - len..][..len];
    load_rows(simd, row, columns);
}
