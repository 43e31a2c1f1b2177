//! From paths to rows of features.

use std::collections::BTreeSet;

use super::checked::CheckedPaths;
use super::constants::Constants;
use super::prepared::Prepared;
use crate::base::sealed::Float as _;
use crate::base::{Error, Result, Sample, memory};
use crate::engine::{Batch, Context, Terms, WordSet};
use crate::input::{Missing, Paths, is_finite, overflow};
use crate::math::{Shape, Word};
use crate::spec::Window;

impl Prepared {
    /// The rows of the result, after checking that they fit in memory.
    pub(crate) fn row_count<E: Sample>(&self, paths: &Paths<E>) -> Result<usize> {
        let rows = match &self.window {
            None => paths.len(),
            Some(window) => {
                paths.lengths().map(|points| window.count(points)).fold(0, usize::saturating_add)
            }
        };
        let bytes = rows as f64 * self.row_len as f64 * size_of::<E::Float>() as f64;
        memory::check_result(bytes, || format!("{rows} rows of {} features", self.row_len))?;
        Ok(rows)
    }

    /// Fills `out`, which has room for [`Self::row_count`] rows.
    pub(crate) fn apply<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        let has_gaps =
            !self.shows_every_value(paths) && self.missing.check(paths, context.watch)?;
        if !has_gaps && let Some((channels, narrowed)) = self.narrowed() {
            let values = paths.pick_channels(&channels);
            let paths = paths.with_values(&values, channels.len());
            return self.of_plain_terms(narrowed).and_then(|plain| {
                Self { window: self.window.clone(), ..plain }.apply(&paths, out, context)
            });
        }
        let rows = E::Float::erase_row(out);
        let outcome = if !has_gaps && !paths.is_empty() && self.is_direct(paths) {
            self.job(paths, &rows).run(rows, context)
        } else {
            let checked = CheckedPaths::with_gaps(paths, self, has_gaps, context.watch)?;
            let constants = Constants::get(self, checked.is_timed, checked.window_len(), context)?;
            checked.for_each_slab(self.row_len, rows, context, &|slab, mut rows, context| {
                self.compute(slab, rows.reborrow(), context)?;
                constants.write(self, slab, true, rows, context.watch)
            })
        };
        if let Err(Error::Overflow { float, .. }) = outcome {
            self.missing.check(paths, context.watch)?;
            return Err(overflow(float, paths.iter().flatten()));
        }
        if self.constant {
            let constant = E::Float::from_f64(self.constant_term());
            out.iter_mut().step_by(self.row_len).for_each(|term| *term = constant);
        }
        outcome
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
