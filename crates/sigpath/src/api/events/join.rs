//! Chen's product of the sparse signatures of a sequence's pieces.

use std::collections::HashSet;

use super::EventTransform;
use super::input::Events;
use super::listing::Listing;
use super::product::{Product, Rule, SparseRow};
use super::rows::AxisJob;
use super::track::EventReadout;
use crate::api::Stretch;
use crate::base::{Error, Execution, Result, require};
use crate::engine::{Context, Terms};
use crate::math::Shape;

impl EventTransform<'_> {
    /// Whether a sequence can be computed in pieces: it is sparse, and has no window or gap. A piece
    /// needs every word over the letters of any chosen words, so those must not be far more.
    pub fn can_join(&self) -> bool {
        let is_worth_it = |terms: Terms| {
            terms.chosen().is_none_or(|words| {
                let channels = HashSet::<&usize>::from_iter(words.iter().flatten()).len();
                let all = Shape { channels, ..terms.shape }.terms();
                all <= (16.0 * words.len() as f64).max(1e5) && terms.shape.terms() < i64::MAX as f64
            })
        };
        self.is_sparse()
            && self.transform.window.is_none()
            && self.transform.gaps().is_none()
            && self.terms().map_or(true, is_worth_it)
    }

    /// What [`Self::join`] needs to know of one piece of a sequence.
    pub fn stretch(&self, piece: &Events, execution: &Execution) -> Result<Stretch> {
        let (mut job, len) = (self.joining_job(piece)?, piece.codes.len());
        // A word of the whole is made of words of the pieces that need not have been chosen.
        (job.keeps_every_word, job.prefixes) = (true, None);
        job.clock.iter_mut().for_each(|clock| clock.unit = None);
        let mut stretch = Stretch {
            ends: Some([0, len - 1]),
            span: 1.0,
            positions: Vec::new(),
            terms: Vec::new(),
        };
        Context::enter(execution, |context| {
            job.for_each_row(context, |positions, terms| -> Result<()> {
                (stretch.positions, stretch.terms) = (positions.to_vec(), terms.to_vec());
                Ok(())
            })
        })?;
        Ok(stretch)
    }

    /// A whole sequence's non-zero columns and their values, from its stretches in order, and from
    /// one sequence of each stretch's two [`Stretch::ends`].
    pub fn join(
        &self,
        ends: &Events,
        stretches: &[Stretch],
        execution: &Execution,
    ) -> Result<(Vec<usize>, Vec<f64>)> {
        let (job, len) = (self.joining_job(ends)?, ends.codes.len());
        require!(len == 2 * stretches.len(), "each stretch needs its two end events");
        let (shape, unit) = (job.shape, job.clock.map(|clock| clock.divisor(ends.elapsed(0..len))));
        let mut whole = Listing::new(shape.channels, shape.depth);
        Context::enter(execution, |context| {
            for (stretch, first) in stretches.iter().zip((0_usize..).step_by(2)) {
                if let Some((unit, before)) = unit.zip(first.checked_sub(1)) {
                    let wait = wait(ends.elapsed(before..first + 1) / unit, shape, &job.rule);
                    whole.multiply(&wait, context.watch)?;
                }
                let factor = unit.map(|unit| ends.elapsed(first..first + 2) / unit / stretch.span);
                whole.multiply(&listing(stretch, factor, shape)?, context.watch)?;
            }
            Ok::<(), Error>(())
        })?;
        let (letters, multiples) =
            (&Vec::from_iter(0..shape.channels), &vec![1.0; shape.depth + 1]);
        let readout = EventReadout {
            shape,
            letters,
            multiples,
            first_factor: 1.0,
            time: unit.map(|unit| ends.elapsed(0..len) / unit),
            factorials: job.factorials.as_ref(),
        };
        let mut entries = SparseRow::default();
        whole.list(&readout, &mut entries);
        job.selection.iter().for_each(|selection| selection.apply(&mut entries));
        job.check_finite(&entries.values)?;
        Ok((entries.columns, entries.values))
    }

    fn joining_job<'a>(&self, events: &'a Events) -> Result<AxisJob<'a>> {
        require!(self.can_join(), "these features cannot be joined from pieces");
        let is_one = events.lengths().len() == 1 && !events.codes.is_empty();
        require!(is_one, "a piece is one sequence of one or more events");
        let job = AxisJob::new(&self.each_window(events.times.is_some())?[0], events)?;
        require!(job.clock.is_none() || events.times.is_some(), "the pieces need times");
        Ok(job)
    }
}

/// A step of this size in time, which is the first letter.
fn wait(size: f64, shape: Shape, rule: &Rule) -> Listing {
    let mut listing = Listing::new(shape.channels, shape.depth);
    for (level, term) in (1..).zip(rule.terms_of_step(size)) {
        listing.levels[level].insert(0, term);
    }
    listing
}

/// A stretch's terms, with any `time_factor` for each use of the first letter.
fn listing(stretch: &Stretch, time_factor: Option<f64>, shape: Shape) -> Result<Listing> {
    let mut listing = Listing::new(shape.channels, shape.depth);
    require!(stretch.positions.len() == stretch.terms.len(), "a stretch is not of events");
    for (&position, term) in stretch.positions.iter().zip(&stretch.terms) {
        require!((position as f64) < shape.terms(), "a stretch is of another transform");
        let word = shape.word_at(position);
        let uses = word.iter().filter(|&&letter| letter == 0).count();
        let factor = time_factor.map_or(1.0, |factor| factor.powi(uses as i32));
        listing.levels[word.len()].insert(shape.rank(&word), term * factor);
    }
    Ok(listing)
}
