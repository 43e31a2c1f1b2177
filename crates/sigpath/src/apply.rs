//! Applies a [`Transform`] to paths.

use std::collections::BTreeSet;

use ndarray::Array2;

use crate::engine::{Context, Job};
use crate::error::require;
use crate::kernel::Batch;
use crate::missing::{is_finite, overflow};
use crate::number::Row;
use crate::number::sealed::Float as _;
use crate::runtime::memory;
use crate::window::{Constants, Features, Input};
use crate::{Error, Execution, Missing, Paths, Result, Sample, Shape, Transform, Window, Word};

impl Transform {
    /// The rows and columns of the result, after checking that it and the work fit in memory.
    pub fn output_shape<E: Sample>(&self, paths: &Paths<E>) -> Result<(usize, usize)> {
        let is_wide = |points: usize| paths.channels() > 16 * points;
        self.sizes(paths).map(|(_, rows, row_len)| (rows, row_len)).map_err(|error| match error {
            Error::TooLarge { what, needed, limit, .. }
                if paths.lengths().next().is_some_and(is_wide) =>
            {
                let advice = "paths are (points, channels), and these have far more channels than \
                              points: transpose them?";
                Error::TooLarge { what, needed, limit, advice }
            }
            error => error,
        })
    }

    fn sizes<E: Sample>(&self, paths: &Paths<E>) -> Result<(Shape, usize, usize)> {
        let (shape, size) = (self.shape(paths.channels())?, size_of::<E::Float>() as f64);
        if self.terms().words.is_none() {
            // Beside one signature, a logarithm needs its tables and scratch.
            shape.check_size(if self.terms().basis.is_some() { 32.0 } else { size })?;
        }
        // The kernel holds a block of every channel's increments, in every lane.
        memory::check(shape.channels as f64 * 1e3, || {
            format!("working on {} channels", shape.channels)
        })?;
        let row_len = self.count_features(shape)?;
        let rows = match self.fixed_row_count() {
            Some(count) => paths.len().saturating_mul(count),
            None => paths.lengths().map(|points| self.row_count(points)).sum(),
        };
        memory::check_result(rows as f64 * row_len as f64 * size, || {
            format!("{rows} rows of {row_len} features")
        })?;
        Ok((shape, rows, row_len))
    }

    /// A row of features for each path, or for each window of each path in turn. It uses every
    /// core that is worth using.
    pub fn apply<E: Sample>(&self, paths: &Paths<E>) -> Result<Array2<E::Float>> {
        let mut out = Array2::default(self.output_shape(paths)?);
        let rows = out.as_slice_mut().expect("a new array is contiguous");
        self.apply_into(paths, rows, &Execution::default())?;
        Ok(out)
    }

    /// Like [`Self::apply`], into rows of [`Self::output_shape`] that the caller owns. Nothing is
    /// read from `out`.
    pub fn apply_into<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        Context::enter(execution, |context| self.apply_in(paths, out, context))
    }

    pub(crate) fn apply_in<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        let (shape, rows, row_len) = self.sizes(paths)?;
        require!(
            out.len() == rows * row_len,
            "the output has room for {} values, not {rows} rows of {row_len}",
            out.len()
        );
        let has_gaps =
            !self.shows_every_value(paths, shape)? && self.missing.check(paths, context.watch)?;
        if !has_gaps && let Some((narrowed, channels)) = self.narrowed(paths.channels()) {
            return narrowed.apply_in(
                &paths.with_values(&paths.pick_channels(&channels), channels.len()),
                out,
                context,
            );
        }
        let row = E::Float::erase_row(out);
        let outcome = if !has_gaps && !paths.is_empty() && self.is_direct(paths, shape) {
            self.job(paths, &self.terms(), shape, row_len, &row).run(row, context)
        } else {
            let pipeline = &*self.pipeline(paths.channels())?;
            let input = &Input::new(
                paths,
                self.window.as_ref(),
                has_gaps.then_some(self.missing),
                pipeline,
                context.watch,
            )?;
            let features = Features {
                terms: &self.terms(),
                transform: self,
                pipeline,
                clocks: &input.clocks,
                shape,
                row_len,
            };
            let constants = Constants::get(&features, input.is_timed, input.window_len(), context)?;
            input.for_each_slab(
                features.terms(),
                row_len,
                row,
                context,
                &|slab, mut rows, context| {
                    features.compute(slab, rows.reborrow(), context)?;
                    constants.write(&features, slab, true, rows, context.watch)
                },
            )
        };
        if let Err(Error::Overflow { float, .. }) = outcome {
            self.missing.check(paths, context.watch)?;
            return Err(overflow(float, paths.iter().flatten()));
        }
        if self.constant {
            let constant = E::Float::from_f64(self.constant_term());
            out.iter_mut().step_by(row_len).for_each(|term| *term = constant);
        }
        outcome
    }

    /// Where chosen words use few of many channels: those channels, and the same transform of them.
    fn narrowed(&self, channels: usize) -> Option<(Self, Vec<usize>)> {
        let words = self.terms().words.filter(|_| self.augment.is_empty() && channels > 16)?;
        let used = Vec::from_iter(BTreeSet::from_iter(words.iter().flatten().copied().chain([0])));
        let renamed = |word: &Word| {
            word.iter().map(|letter| used.partition_point(|other| other < letter)).collect()
        };
        let words: Vec<Word> = words.iter().map(renamed).collect();
        (4 * used.len() < channels)
            .then(|| (Self { names: None, ..self.clone() }.words(words), used))
    }

    /// Whether the kernel can take paths without gaps as they stand.
    fn is_direct(&self, paths: &dyn Batch, shape: Shape) -> bool {
        // The logarithm of a single step has zeros to be set.
        let are_lines = self.terms().basis.is_some() && paths.even_steps() == Some(1);
        self.augment.is_empty()
            && self.window.is_none()
            && !self.chords_suffice(shape)
            && !are_lines
    }

    /// Whether any value that is not finite would both be an error and spoil the result. If so, the
    /// input need only be searched once the result has turned out bad.
    fn shows_every_value<E: Sample>(&self, paths: &Paths<E>, shape: Shape) -> Result<bool> {
        Ok(self.missing == Missing::Raise
            && self.terms().words.is_none()
            && matches!(self.window, None | Some(Window::Dyadic(_)))
            && !self.chords_suffice(shape)
            && paths.lone_points().all(is_finite)
            && (self.augment.is_empty() || self.pipeline(paths.channels())?.stencil().is_some()))
    }

    /// With one channel or one level only the chord counts, and stepping would cancel digits.
    pub(crate) fn chords_suffice(&self, shape: Shape) -> bool {
        shape.depth == 1 || (shape.channels == 1 && !self.strict)
    }

    pub(crate) fn constant_term(&self) -> f64 {
        if self.terms().basis.is_some() { 0.0 } else { 1.0 }
    }

    pub(crate) fn job<'a>(
        &'a self,
        batch: &'a dyn Batch,
        terms: &'a crate::transform::Terms,
        shape: Shape,
        out_len: usize,
        out: &Row,
    ) -> Job<'a> {
        let single = matches!(out, Row::F32(_));
        Job {
            batch,
            shape,
            terms,
            strict: self.strict,
            single,
            out_len,
            constant_len: self.constant.into(),
        }
    }
}
