//! One thread's share of a backward pass, with one path in each lane.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::cores::CoreJoin;
use super::pullback::{Pullback, Sink};
use crate::base::{Float, Lanes, MAX_WIDTH, Result, Scratch, Watch, Wide, load_rows, with_values};
use crate::engine::{BLOCK, PrunedReverse, Span, Terms, Tries};

pub(super) struct ReverseWorker<'a> {
    pub pullback: &'a Pullback<'a>,
    /// Those of every word, and any pruned ones.
    pub tries: (Tries<'a>, Option<Tries<'a>>),
    /// The most steps in a front and in a back.
    pub longest: [usize; 2],
    /// The vectors for a walker's checkpoints.
    pub budget: usize,
}

/// The next paths to take, with the number of their task.
type Take<'a> = &'a dyn Fn() -> Option<(usize, &'a [usize])>;

impl ReverseWorker<'_> {
    /// For each group of lanes: goes forward to the terms, turns the features' cotangent into
    /// theirs, and goes back to the increments.
    #[simd]
    pub(super) fn work<S: Simd, T: Float>(
        &self,
        simd: S,
        take: Take,
        put: &dyn Fn(usize, TaskGradients<T>),
        watch: &Watch,
    ) -> Result<()> {
        let Pullback { job, readout, cores, .. } = *self.pullback;
        let (&Terms { shape, strict, .. }, zero) = (job.terms, Wide::<S, T>::zero(simd));
        let walker = |steps| {
            PrunedReverse::new(
                simd,
                job.batch,
                self.tries,
                shape.channels,
                strict,
                steps,
                self.budget,
            )
        };
        let mut front_walker = walker(self.longest[0]);
        let mut join = cores.map(|cores| CoreJoin::new(simd, cores, readout, self.longest, walker));
        let (len, lower_len) = (readout.support.len(), readout.lower_len());
        let spare = readout.pull_scratch_len().max(shape.depth + 1);
        let mut buffer = Scratch::new(lower_len + len + spare, zero);
        let (front, rest) = buffer.split_at_mut(lower_len);
        let (bar, scratch) = rest.split_at_mut(len);
        // Walks leave the top level alone, and a product must not meet stale values there.
        front.fill(zero);

        while let Some((index, paths)) = take() {
            let (fronts, backs): (Vec<_>, Vec<_>) =
                paths.iter().map(|&path| self.pullback.spans(path).into()).unzip();
            let mut gradients =
                TaskGradients::new([&fronts, &backs], shape.channels, cores.map_or(0, |_| len));
            let lanes = Wide::<S, T>::WIDTH;
            for (fronts, backs) in fronts.chunks(lanes).zip(backs.chunks(lanes)) {
                front_walker.forward(simd, fronts, front, watch)?;
                let terms = match &mut join {
                    Some(join) => join.forward(simd, front, backs, scratch, watch)?,
                    None => &mut *front,
                };
                self.cotangent(simd, fronts, terms, bar, scratch, watch)?;
                if let Some(join) = &mut join {
                    join.backward(simd, front, bar, backs, &mut gradients, scratch, watch)?;
                }
                front_walker.backward(
                    simd,
                    fronts,
                    front,
                    bar,
                    &mut gradients.of_spans(fronts),
                    watch,
                )?;
            }
            put(index, gradients);
        }
        Ok(())
    }

    /// Writes the cotangent of the support's `terms` for the path in each lane.
    #[inline(always)]
    fn cotangent<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        spans: &[Span],
        terms: &mut [V],
        bar: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let Pullback { job, readout, cotangents, reads_out, .. } = *self.pullback;
        let features =
            if reads_out { readout.pull_input(job.columns.len, bar, scratch) } else { &mut *bar };
        let start = |lane| path_in(spans, lane) * job.columns.row_len + job.columns.start;
        with_values!(cotangents, rows => load_rows(simd, |lane| &rows[start(lane)..], features));
        if !reads_out {
            return watch.spend(bar.len());
        }
        for lane in 0..V::WIDTH {
            let path = path_in(spans, lane);
            readout.powers.set_chord(simd, terms, lane, |letter| job.batch.chord(path, letter));
        }
        readout.pull(simd, terms, bar, scratch, watch)
    }
}

/// Spare lanes repeat the last path.
#[inline(always)]
pub(super) fn path_in(spans: &[Span], lane: usize) -> usize {
    spans[lane.min(spans.len() - 1)].path
}

/// What one task found, held until the tasks before it are delivered.
pub(super) struct TaskGradients<T: 'static> {
    values: Scratch<T>,
    /// A path, its steps or `None` for its core, and the place of their values.
    rows: Vec<(usize, Option<Range<usize>>, Range<usize>)>,
    used: usize,
    channels: usize,
}

impl<T: Float> TaskGradients<T> {
    fn new([fronts, backs]: [&[Span]; 2], channels: usize, core_len: usize) -> Self {
        let per_path = (padded_steps(fronts) + padded_steps(backs)) * channels + core_len;
        let values = Scratch::new(fronts.len() * per_path, T::ZERO);
        Self { values, rows: Vec::with_capacity(fronts.len()), used: 0, channels }
    }

    /// A row for the gradient of each span's increments.
    #[inline(always)]
    pub(super) fn of_spans(&mut self, spans: &[Span]) -> [&mut [T]; MAX_WIDTH] {
        let channels = self.channels;
        let kept = |span: &Span| (Some(span.first..span.first + span.steps), span.steps * channels);
        self.take_rows(spans, padded_steps(spans) * channels, kept)
    }

    /// A row for the cotangent of the core of each span's path.
    #[inline(always)]
    pub(super) fn of_cores(&mut self, spans: &[Span], len: usize) -> [&mut [T]; MAX_WIDTH] {
        self.take_rows(spans, len, |_| (None, len))
    }

    /// Rows of `stride` values. `kept` says which steps a row is for, and how many of its values count.
    #[inline(always)]
    fn take_rows(
        &mut self,
        spans: &[Span],
        stride: usize,
        kept: impl Fn(&Span) -> (Option<Range<usize>>, usize),
    ) -> [&mut [T]; MAX_WIDTH] {
        let mut rows: [&mut [T]; MAX_WIDTH] = Default::default();
        let mut rest = &mut self.values[self.used..];
        for (span, row) in spans.iter().zip(&mut rows) {
            let (steps, len) = kept(span);
            self.rows.extend((len > 0).then_some((span.path, steps, self.used..self.used + len)));
            self.used += stride;
            *row = rest.split_off_mut(..stride).expect("the task's room was counted");
        }
        rows
    }

    pub(super) fn deliver(self, sink: &mut dyn Sink) {
        for (path, steps, place) in self.rows {
            match steps {
                Some(steps) => sink.increments(path, steps, T::erase(&self.values[place])),
                None => sink.core(path, T::erase(&self.values[place])),
            }
        }
    }
}

/// A walk writes whole blocks, as far as the longest span goes.
fn padded_steps(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.steps).max().unwrap_or(0).next_multiple_of(BLOCK)
}
