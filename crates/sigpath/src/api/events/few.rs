//! Sequences over few types, which the engine takes faster, a sequence in each lane.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::rows::AxisJob;
use crate::base::{Error, Float, Result, Row, with_row};
use crate::engine::{Batch, Context, Job, Plan, Planner, Span, Terms, Unpruned};
use crate::math::Word;

/// Beyond this, a step along one axis is always cheaper than one along them all.
const MAX_TYPES: usize = 24;

/// The cost of finding the words that need rounding.
const CYCLES_PER_WORD: f64 = 100.0;

impl Batch for AxisJob<'_> {
    fn len(&self) -> usize {
        self.cuts.len()
    }

    fn even_steps(&self) -> Option<usize> {
        let steps = self.cuts.first()?.len();
        self.cuts.iter().all(|cut| cut.len() == steps).then_some(steps)
    }

    fn span(&self, path: usize) -> Span<'_> {
        Span { path, first: 0, steps: self.cuts[path].len(), points: None }
    }

    fn increments(&self, path: usize, steps: Range<usize>, out: Row) {
        let (codes, types) = (&self.events.codes[self.cuts[path].clone()], self.shape.channels);
        with_row!(out, out => one_hot(&codes[steps], types, out));
    }

    fn chord(&self, _: usize, _: usize) -> Option<f64> {
        None
    }
}

fn one_hot<T: Float>(codes: &[usize], types: usize, out: &mut [T]) {
    out.fill(T::ZERO);
    codes.iter().enumerate().for_each(|(step, code)| out[step * types + code] = T::ONE);
}

impl AxisJob<'_> {
    /// A plan of the engine, if it can take these events and looks cheaper.
    pub(super) fn cheaper_as_paths(&self, level: Level) -> Option<Plan> {
        // Only counts come out the same to the bit, and a dense row should equal a sparse one.
        let is_plain = self.clock.is_none()
            && self.timing.decay.is_none()
            && self.is_whole_product()
            && !self.events.is_weighted();
        let is_apart = self.cuts.windows(2).all(|pair| pair[0].end <= pair[1].start);
        let may = is_plain && is_apart && self.shape.channels <= MAX_TYPES && !self.cuts.is_empty();
        may.then(|| self.plan_as_paths(level))
            .filter(|plan| plan.cycles + CYCLES_PER_WORD * (self.columns as f64) < self.cycles())
    }

    /// Without pruning, counts stay whole numbers.
    fn plan_as_paths(&self, level: Level) -> Plan {
        Unpruned
            .plan(&Job::new(self, &Terms::signature(self.shape, self.strict), self.columns), level)
    }

    pub(super) fn write_as_paths<T: Float>(
        &self,
        plan: &Plan,
        out: &mut [T],
        context: Context,
    ) -> Result<()> {
        let terms = Terms::signature(self.shape, self.strict);
        match Job::new(self, &terms, self.columns).run_with(plan, T::erase_row(out), context) {
            Err(Error::Overflow { float, .. }) => return Err(self.events.overflow(float)),
            outcome => outcome?,
        }
        if self.strict { Ok(()) } else { dispatch!(context.level, _ => self.round_counts(out)) }
    }

    /// An estimate for steps along single axes, in the cycles of the engine's plans.
    fn cycles(&self) -> f64 {
        let (types, depth) = (self.shape.channels as f64, self.shape.depth as i32);
        let blocks = |level: i32| types.powi(level - 1) * (types / 8.0).ceil();
        let spreads = |level: i32| if self.strict { 1 } else { depth - level };
        let step: f64 =
            (0..depth).map(|from| f64::from(spreads(from)) * (10.0 + blocks(from))).sum();
        let events: usize = self.cuts.iter().map(Range::len).sum();
        events as f64 * step + self.cuts.len() as f64 * (1000.0 + 25.0 * blocks(depth))
    }

    /// Makes each term at level `k` a whole number of `1 / k!`, as steps along single axes do. Only a
    /// letter three times in a row brings in a factor that is not a power of two.
    #[inline(always)]
    fn round_counts<T: Float>(&self, out: &mut [T]) -> Result<()> {
        let is_rounded = |word: &Word| word.chunk_by(|a, b| a == b).any(|run| run.len() >= 3);
        let rounded = self.shape.words()?.enumerate().filter(|(_, word)| is_rounded(word));
        let columns: Vec<_> =
            rounded.map(|(at, word)| (at, self.rule.multiples[word.len()])).collect();
        for row in out.chunks_exact_mut(self.columns) {
            for &(at, multiple) in &columns {
                row[at] = T::from_f64((row[at].to_f64() * multiple).round_ties_even() / multiple);
                if !row[at].to_f64().is_finite() {
                    return Err(self.events.overflow(T::NAME));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{AxisJob, Context};
    use crate::{EventTransform, Events, Execution, Result};

    #[test]
    fn the_engine_and_single_axes_count_to_the_same_bits() -> Result<()> {
        let (lengths, mut random) = ([0, 1, 5, 700].repeat(20), fastrand::Rng::with_seed(0));
        let codes: Vec<_> = (0..lengths.iter().sum()).map(|_| random.usize(..3)).collect();
        let events = Events::new(&codes, lengths)?;
        for (strict, level) in
            crate::tests::levels().into_iter().flat_map(|at| [(false, at), (true, at)])
        {
            let (transform, execution) = (
                EventTransform::new(4, 3).strict(strict),
                Execution { level, ..Execution::default() },
            );
            let (job, mut rows) = (AxisJob::new(&transform, &events)?, vec![f64::NAN; 80 * 120]);
            Context::enter(&execution, |context| {
                job.write_as_paths(&job.plan_as_paths(level), &mut rows, context)
            })?;
            let mut rows = rows.chunks(120);
            transform.for_each_row(&events, &execution, |columns, values| -> Result<()> {
                let mut known = [0.0; 120];
                columns.iter().zip(values).for_each(|(&column, &value)| known[column] = value);
                assert_eq!(rows.next(), Some(&known[..]));
                Ok(())
            })?;
        }
        Ok(())
    }
}
