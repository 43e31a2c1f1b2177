//! The algebra applied to rows of signatures that were already computed.

mod job;

use job::{Direction, Operand, OperationJob};

use crate::base::{Error, Execution, Float, Result, check_rows, memory, require};
use crate::input::{is_finite, overflow};
use crate::math::{Basis, Shape};

/// What an [`Operation`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    #[doc(hidden)]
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
        memory::check_result(rows as f64 * (len * size_of::<T>()) as f64, || {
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
        check_rows("the output", out.len(), (rows, out_len))?;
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
        let job = self.job(Direction::Forward, inputs, [out_len, self.lens[1]]);
        let outcome = job.run(rows, T::erase_row(out), execution);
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

    /// Writes the gradient of `Σ cotangent · result` by the input at `index`, with a row for each
    /// of the result's. It fails with [`Error::Overflow`] if that is not finite.
    pub fn vjp_into<T: Float>(
        &self,
        inputs: &[&[T]],
        cotangent: &[T],
        index: usize,
        out: &mut [T],
        execution: &Execution,
    ) -> Result<()> {
        let rows = self.row_count(inputs)?;
        let (in_len, out_len) = (self.input_len(), self.output_len::<T>(rows)?);
        require!(
            index < inputs.len() && cotangent.len() == rows * out_len && out.len() == rows * in_len,
            "this needs an input's index, a cotangent of {rows} rows of {out_len}, and room for as \
             many of {in_len}"
        );
        // A constant term is no variable.
        out.iter_mut().step_by(in_len).for_each(|first| *first = T::ZERO);
        let mut job = self.job(Direction::Backward(index), inputs, [in_len, self.lens[0]]);
        job.inputs.push(Operand {
            values: T::erase(cotangent),
            stride: out_len,
            len: self.lens[1],
        });
        job.run(rows, T::erase_row(out), execution).map_err(|error| match error {
            Error::Overflow { float, .. } => {
                overflow(float, inputs.iter().copied().flatten().chain(cotangent))
            }
            error => error,
        })
    }

    fn job<'a, T: Float>(
        &self,
        direction: Direction,
        inputs: &[&'a [T]],
        [stride, len]: [usize; 2],
    ) -> OperationJob<'a> {
        let input = |values: &&'a [T]| Operand {
            values: T::erase(values),
            stride: self.input_len(),
            len: self.lens[0],
        };
        OperationJob {
            kind: self.kind,
            shape: self.shape,
            direction,
            inputs: inputs.iter().map(input).collect(),
            stride,
            len,
        }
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
}
