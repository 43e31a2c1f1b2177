//! Runs the reverse kernel over a batch, with one path in each lane.

use std::cmp::Reverse as Descending;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::ReversePlan;
use crate::algebra::{LetterCounts, Support, concatenate, pull_concatenation};
use crate::engine::{Context, Job, Readout, ReadoutKey};
use crate::kernel::{BLOCK, Completion, PrunedReverse, Span, Trie, Tries};
use crate::number::{Values, with_values};
use crate::runtime::{InOrder, Queue, Scratch, Watch, cache, memory, run_workers};
use crate::simd::{Lanes, MAX_WIDTH, Wide, load_rows, scatter, width};
use crate::{Float, Result};

/// The most steps that float32 takes in one span.
const MAX_SINGLE_STEPS: usize = 4096;

/// The steps times words in one task: many times the cost of taking it.
const TASK_WORK: usize = 1 << 15;

/// Takes gradients in an order that does not depend on the threads.
pub(super) trait Sink: Send {
    /// The gradient of some steps' increments.
    fn increments(&mut self, path: usize, steps: Range<usize>, gradient: Values);

    /// The cotangent of a path's core.
    fn core(&mut self, _path: usize, _cotangent: Values) {}
}

/// The middles of the paths, whose signatures are known.
pub(super) struct Middles<'a> {
    /// For each path, the steps in its core, and the terms of those. With no core, the steps are
    /// none at the path's end, and the terms are zeros.
    pub cores: Vec<(Range<usize>, &'a [f64])>,
    /// The words that those terms are of.
    pub lower: &'a Support,
    /// For each time channel, its counts and each path's factor for it.
    pub clocks: Vec<(LetterCounts, Vec<f64>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Pullback<'a> {
    pub job: Job<'a>,
    pub plan: ReversePlan,
    pub key: &'a ReadoutKey,
    pub readout: &'a Readout,
    /// A row of `job.out_len` for each path.
    pub cotangents: Values<'a>,
    /// Whether those are of the features, and not of the support's terms.
    pub reads_out: bool,
    pub middles: Option<&'a Middles<'a>>,
}

impl Pullback<'_> {
    pub(super) fn run(&self, sink: &mut dyn Sink, context: Context) -> Result<()> {
        let (batch, support) = (self.job.batch, &self.readout.support);
        let mut order: Vec<_> = (0..batch.len()).collect();
        let mut longest = [batch.even_steps().unwrap_or(0), 0];
        let mut total = longest[0] * order.len();
        if self.middles.is_some() || batch.even_steps().is_none() {
            let steps: Vec<_> =
                order.iter().map(|&path| self.spans(path).map(|span| span.steps)).collect();
            order.sort_by_key(|&path| Descending(steps[path].map(|steps| steps.div_ceil(BLOCK))));
            longest = [0, 1].map(|side| steps.iter().map(|steps| steps[side]).max().unwrap_or(0));
            total = steps.as_flattened().iter().sum();
        }
        let mean = total / order.len().max(1) / (1 + usize::from(self.middles.is_some()));
        let reach = self.plan.reach.filter(|_| mean >= self.plan.pruned_from);
        let completion = reach
            .map(|reach| {
                cache::get(&(self.key.clone(), reach), || {
                    Completion::new(support, reach, context.watch)
                })
            })
            .transpose()?;
        let without_top = |trie: &Trie, reach: Option<usize>| {
            cache::get(&(self.key.clone(), reach), || Ok(trie.without_top()))
        };
        let whole = &*cache::get(self.key, || Ok(Trie::of_support(support)))?;
        let lower = &*without_top(whole, None)?;
        let pruned_lower =
            completion.as_ref().map(|pruned| without_top(&pruned.trie, reach)).transpose()?;
        let tries = Tries { whole, lower, completion: None };
        let pruned = completion
            .as_deref()
            .zip(pruned_lower.as_deref())
            .map(|(pruned, lower)| Tries { whole: &pruned.trie, lower, completion: Some(pruned) });

        let single = self.plan.single && self.middles.is_none() && longest[0] <= MAX_SINGLE_STEPS;
        let lanes = if single { width::<f32>(context.level) } else { width::<f64>(context.level) };
        let vector_bytes = 8 * width::<f64>(context.level);
        let budget = self.plan.checkpoint_bytes / vector_bytes;
        let checkpoints = |tries: &Tries| {
            (2 * tries.segment(self.job.shape.channels, longest[0], budget) + 3) * tries.lower.len()
        };
        let vectors =
            5 * support.len() + checkpoints(&tries) + pruned.as_ref().map_or(0, checkpoints);
        memory::check(vectors as f64 * vector_bytes as f64, || {
            format!("the gradient of {}", self.job.shape.describe())
        })?;

        let work =
            (mean + BLOCK) * (pruned.unwrap_or(tries).whole.len() + 4 * self.job.shape.channels);
        let tasks = Queue::new(order.chunks(lanes * TASK_WORK.div_ceil(work)).enumerate());
        let cycles = 3.0 * work as f64 * order.len().div_ceil(lanes) as f64;
        let (worker, level) =
            (Worker { pullback: self, tries: (tries, pruned), longest, budget }, context.level);
        if single {
            let done = InOrder::new(|part: Part<f32>| part.deliver(sink));
            run_workers(
                context.watch,
                context.threads,
                cycles,
                &|watch| dispatch!(level, simd => worker.work(simd, &|| tasks.take(), &|index, part| done.put(index, part), watch)),
            )
        } else {
            let done = InOrder::new(|part: Part<f64>| part.deliver(sink));
            run_workers(
                context.watch,
                context.threads,
                cycles,
                &|watch| dispatch!(level, simd => worker.work(simd, &|| tasks.take(), &|index, part| done.put(index, part), watch)),
            )
        }
    }

    /// A path's front and its back.
    fn spans(&self, path: usize) -> [Span<'_>; 2] {
        let span = self.job.batch.span(path);
        let core =
            self.middles.map_or(span.steps..span.steps, |middles| middles.cores[path].0.clone());
        [
            Span { steps: core.start, ..span },
            Span { first: core.end, steps: span.steps - core.end, ..span },
        ]
    }
}

/// What one task found.
struct Part<T: 'static> {
    values: Scratch<T>,
    /// A path, its steps or `None` for its core, and the place of their values.
    rows: Vec<(usize, Option<Range<usize>>, Range<usize>)>,
    used: usize,
}

impl<T: Float> Part<T> {
    /// Room for a row of `stride` for each of some paths, of which `len` is kept.
    #[inline(always)]
    fn rows(
        &mut self,
        stride: usize,
        kept: impl ExactSizeIterator<Item = (usize, Option<Range<usize>>, usize)>,
    ) -> [&mut [T]; MAX_WIDTH] {
        let (start, count) = (self.used, kept.len());
        for (path, steps, len) in kept {
            self.rows.extend((len > 0).then_some((path, steps, self.used..self.used + len)));
            self.used += stride;
        }
        let mut rest = &mut self.values[start..][..count * stride];
        let mut rows: [&mut [T]; MAX_WIDTH] = Default::default();
        rows[..count]
            .iter_mut()
            .for_each(|row| *row = rest.split_off_mut(..stride).unwrap_or_default());
        rows
    }

    fn deliver(self, sink: &mut dyn Sink) {
        for (path, steps, place) in self.rows {
            match steps {
                Some(steps) => sink.increments(path, steps, T::erase(&self.values[place])),
                None => sink.core(path, T::erase(&self.values[place])),
            }
        }
    }
}

struct Worker<'a> {
    pullback: &'a Pullback<'a>,
    /// Those of every word, and any pruned ones.
    tries: (Tries<'a>, Option<Tries<'a>>),
    /// The most steps in a front and in a back.
    longest: [usize; 2],
    /// The vectors for a kernel's checkpoints.
    budget: usize,
}

/// The next paths to take, with the number of their task.
type Take<'a> = &'a dyn Fn() -> Option<(usize, &'a [usize])>;

impl Worker<'_> {
    #[simd]
    fn work<S: Simd, T: Float>(
        &self,
        simd: S,
        take: Take,
        put: &dyn Fn(usize, Part<T>),
        watch: &Watch,
    ) -> Result<()> {
        let Pullback { job, readout, middles, .. } = *self.pullback;
        let (support, channels, zero) =
            (&readout.support, job.shape.channels, Wide::<S, T>::zero(simd));
        let (len, lanes) = (support.len(), Wide::<S, T>::WIDTH);
        let kernel = |side: usize| {
            PrunedReverse::<S, T>::new(
                simd,
                job.batch,
                self.tries,
                channels,
                job.strict,
                self.longest[side],
                self.budget,
            )
        };
        let (mut front_kernel, mut back_kernel) = (kernel(0), middles.map(|_| kernel(1)));
        let lower_len = readout.lower_len();
        let (part_len, core_len) = middles.map_or((0, 0), |_| (lower_len, len));
        let mut buffer = Scratch::new(
            lower_len
                + 4 * part_len
                + len
                + 2 * core_len
                + readout.pull_scratch_len().max(job.shape.depth + 1),
            zero,
        );
        // Terms of the top level that no kernel writes may be multiplied, though never used.
        buffer[..lower_len + 4 * part_len].fill(zero);
        let mut rest = &mut buffer[..];
        let [front, core, back, joined, whole, bar, core_bar, back_bar] =
            [lower_len, part_len, part_len, part_len, part_len, len, core_len, core_len]
                .map(|len| rest.split_off_mut(..len).expect("it was made to fit"));
        let scratch = rest;
        let (mut fronts, mut backs) = (Vec::new(), Vec::new());

        while let Some((index, paths)) = take() {
            let stride = |spans: &[Span]| {
                spans.iter().map(|span| span.steps).max().unwrap_or(0).next_multiple_of(BLOCK)
                    * channels
            };
            fronts.clear();
            backs.clear();
            for [front, back] in paths.iter().map(|&path| self.pullback.spans(path)) {
                fronts.push(front);
                backs.extend(middles.map(|_| back));
            }
            let room = paths.len() * (stride(&fronts) + stride(&backs) + core_len);
            let mut part = Part {
                values: Scratch::new(room, T::ZERO),
                rows: Vec::with_capacity(paths.len()),
                used: 0,
            };
            for (group, paths) in paths.chunks(lanes).enumerate() {
                let (own, path) = (group * lanes..group * lanes + paths.len(), |lane: usize| {
                    paths[lane.min(paths.len() - 1)]
                });
                let kept = |span: &Span| {
                    (span.path, Some(span.first..span.first + span.steps), span.steps * channels)
                };
                let fronts = &fronts[own.clone()];
                front_kernel.forward(simd, fronts, front, watch)?;
                if let Some((middles, back_kernel)) = middles.zip(back_kernel.as_mut()) {
                    let backs = &backs[own];
                    back_kernel.forward(simd, backs, back, watch)?;
                    load_rows(simd, |lane| middles.cores[path(lane)].1, core);
                    middles.scale(simd, path, core, scratch);
                    joined.copy_from_slice(front);
                    concatenate(simd, middles.lower, joined, core, watch)?;
                    whole.copy_from_slice(joined);
                    concatenate(simd, middles.lower, whole, back, watch)?;

                    self.cotangent(simd, path, whole, bar, scratch, watch)?;
                    if self.longest[1] > 0 {
                        pull_concatenation(simd, support, joined, back, bar, back_bar, watch)?;
                    }
                    if self.longest[0] > 0 {
                        pull_concatenation(simd, support, front, core, bar, core_bar, watch)?;
                    } else {
                        core_bar.copy_from_slice(bar);
                    }
                    middles.scale(simd, path, core_bar, scratch);
                    scatter(
                        simd,
                        core_bar,
                        &mut part.rows(len, paths.iter().map(|&path| (path, None, len))),
                    );
                    let rows = &mut part.rows(stride(backs), backs.iter().map(kept));
                    back_kernel.backward(simd, backs, back, back_bar, rows, watch)?;
                } else {
                    self.cotangent(simd, path, front, bar, scratch, watch)?;
                }
                let rows = &mut part.rows(stride(fronts), fronts.iter().map(kept));
                front_kernel.backward(simd, fronts, front, bar, rows, watch)?;
            }
            put(index, part);
        }
        Ok(())
    }

    /// Writes the cotangent of the support's `terms` for the path in each lane.
    #[inline(always)]
    fn cotangent<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        path: impl Fn(usize) -> usize,
        terms: &mut [V],
        bar: &mut [V],
        scratch: &mut [V],
        watch: &Watch,
    ) -> Result<()> {
        let Pullback { job, readout, cotangents, reads_out, .. } = *self.pullback;
        let features = if reads_out {
            readout.pull_input(job.out_len - job.constant_len, bar, scratch)
        } else {
            &mut *bar
        };
        with_values!(cotangents, rows => load_rows(simd, |lane| &rows[path(lane) * job.out_len + job.constant_len..], features));
        if reads_out {
            for lane in 0..V::WIDTH {
                readout.powers.set_chord(simd, terms, lane, |at| job.batch.chord(path(lane), at));
            }
            readout.pull(simd, terms, bar, scratch, watch)
        } else {
            watch.spend(bar.len())
        }
    }
}

impl Middles<'_> {
    /// Brings the time in cores to that of their windows, which is its own transpose.
    #[inline(always)]
    fn scale<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        path: impl Fn(usize) -> usize,
        terms: &mut [V],
        powers: &mut [V],
    ) {
        for (counts, factors) in &self.clocks {
            let factor = V::from_fn(simd, |lane| {
                crate::number::sealed::Float::from_f64(factors[path(lane)])
            });
            counts.scale(simd, factor, terms, powers);
        }
    }
}
