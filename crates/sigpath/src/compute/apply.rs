//! From paths to rows of features.

use std::collections::BTreeSet;

use super::augment::Pipeline;
use super::checked::CheckedPaths;
use super::constants::Constants;
use super::prepared::Prepared;
use super::slab::Slab;
use crate::base::sealed::Float as _;
use crate::base::{Error, Result, Row, Sample, memory};
use crate::engine::{Batch, Context, Terms, WordSet};
use crate::input::{Missing, Paths, Times, is_finite, overflow};
use crate::math::{Shape, Word};
use crate::spec::{Length, Window};

impl Prepared {
    /// The rows of each path.
    pub(crate) fn row_counts<E: Sample>(
        &self,
        paths: &Paths<E>,
    ) -> Result<impl Iterator<Item = usize>> {
        let unit = paths.time_unit();
        if let Some(chunks @ Window::Chunks(_)) = &self.window {
            chunks.check_fit(0, 1, unit)?;
        }
        Ok(paths.lengths().enumerate().map(move |(path, len)| match (&self.window, self.ends) {
            (_, Some(ends)) => ends.count(len),
            (Some(Window::Chunks(Length::Time(_))), _) => {
                self.cuts(&paths.series(path), unit).count()
            }
            (window, _) => window.as_ref().map_or(1, |window| window.count(len)),
        }))
    }

    /// The rows of the result, after checking that they fit in memory.
    pub(crate) fn row_count<E: Sample>(&self, paths: &Paths<E>) -> Result<usize> {
        let rows = match self.window {
            None => paths.len(),
            Some(_) => self.row_counts(paths)?.fold(0, usize::saturating_add),
        };
        let row_len = self.columns.row_len;
        let bytes = rows as f64 * row_len as f64 * size_of::<E::Float>() as f64;
        memory::check_result(bytes, || format!("{rows} rows of {row_len} features")).map(|()| rows)
    }

    /// Fills `out`, which has room for [`Self::row_count`] rows, for a transform of one window.
    pub(crate) fn apply<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        Self::apply_each(std::slice::from_ref(self), paths, None, out, context)
    }

    /// The same for the windows of [`Self::each`], and with any cut-offs, a row for each of those.
    pub(crate) fn apply_each<E: Sample>(
        windows: &[Self],
        paths: &Paths<E>,
        cutoffs: Option<&Times>,
        out: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        // The shortcuts below depend on nothing in which the windows of a list differ.
        let first = &windows[0];
        let has_gaps =
            !first.shows_every_value(paths) && first.missing.check(paths, context.watch)?;
        if !has_gaps && let Some((channels, terms)) = first.narrowed() {
            let values = paths.pick_channels(&channels);
            let paths = paths.with_values(&values, channels.len());
            let pipeline = Pipeline::get(&[], channels.len(), None)?;
            let narrow = |one: &Self| Self {
                pipeline: pipeline.clone(),
                terms: terms.clone(),
                ..one.clone()
            };
            return Self::apply_each(
                &Vec::from_iter(windows.iter().map(narrow)),
                &paths,
                cutoffs,
                out,
                context,
            );
        }
        let mut rows = E::Float::erase_row(out);
        let outcome = if !has_gaps && !paths.is_empty() && first.is_direct(paths) {
            first
                .job(paths, &rows)
                .run(rows.reborrow(), context)
                .map(|()| first.write_constant_terms(rows))
        } else {
            let (mut checked, mut constants) = (Vec::new(), Vec::new());
            for one in windows {
                let paths = CheckedPaths {
                    cutoffs,
                    ..CheckedPaths::with_gaps(paths, one, has_gaps, context.watch)?
                };
                constants.push(Constants::get(one, paths.is_timed, paths.window_len(), context)?);
                checked.push(paths);
            }
            let write = |slabs: &[Slab], mut rows: Row, context: Context| {
                for ((one, constants), slab) in windows.iter().zip(&constants).zip(slabs) {
                    one.compute_waiting(slab, rows.reborrow(), context)?;
                    constants.write(
                        one,
                        slab,
                        slab.waits.is_empty(),
                        rows.reborrow(),
                        context.watch,
                    )?;
                }
                Ok(())
            };
            CheckedPaths::for_each_slab(&checked, first.columns.row_len, rows, context, &write)
        };
        if let Err(Error::Overflow { float, .. }) = outcome {
            first.missing.check(paths, context.watch)?;
            return Err(overflow(float, paths.iter().flatten()));
        }
        outcome
    }

    pub(super) fn write_constant_terms(&self, mut rows: Row) {
        while self.constant && rows.len() > 0 {
            self.columns.next_row(&mut rows).set(0, self.constant_term());
        }
    }

    /// Where chosen words use few of many channels: those channels, and the same terms of them.
    fn narrowed(&self) -> Option<(Vec<usize>, Terms)> {
        let shape = self.terms.shape;
        let words =
            self.terms.listed().filter(|_| self.pipeline.is_identity() && shape.channels > 16)?;
        let used = Vec::from_iter(BTreeSet::from_iter(words.iter().flatten().copied().chain([0])));
        let renamed = |word: &Word| {
            word.iter().map(|letter| used.partition_point(|other| other < letter)).collect()
        };
        let words = WordSet::Listed(words.iter().map(renamed).collect());
        let terms = Terms { shape: Shape { channels: used.len(), ..shape }, words, ..self.terms };
        (4 * used.len() < shape.channels).then_some((used, terms))
    }

    /// Whether the engine can take paths without gaps as they stand.
    fn is_direct(&self, paths: &dyn Batch) -> bool {
        // The logarithm of a single step has zeros to be set.
        let are_lines = self.terms.is_logarithm() && paths.even_steps() == Some(1);
        self.pipeline.is_identity() && self.window.is_none() && !self.chords_suffice() && !are_lines
    }

    /// Whether any value that is not finite would both be an error and spoil the result. If so, the
    /// input need only be searched once the result has turned out bad.
    fn shows_every_value<E: Sample>(&self, paths: &Paths<E>) -> bool {
        self.missing == Missing::Raise
            && self.terms.words == WordSet::All
            && matches!(self.window, None | Some(Window::Dyadic(_)))
            && !self.chords_suffice()
            && paths.lone_points().all(is_finite)
            && (self.pipeline.is_identity() || self.pipeline.stencil().is_some())
    }
}
