//! Sets up a backward pass over a batch, and shares it among threads.

use std::cmp::Reverse as Descending;
use std::ops::Range;

use fearless_simd::dispatch;

use super::cores::KnownCores;
use super::plan::ReversePlan;
use super::worker::{ReverseWorker, TaskGradients};
use crate::base::{Float, InOrder, Queue, Result, Values, cache, memory, run_workers, width};
use crate::engine::{BLOCK, Context, Job, Readout, Span, Trie, Tries};

/// The most steps that float32 takes in one span.
const MAX_SINGLE_STEPS: usize = 4096;

/// The steps times words in one task: many times the cost of taking it.
const TASK_WORK: usize = 1 << 15;

/// Takes gradients in an order that does not depend on the threads.
pub(crate) trait Sink: Send {
    /// The gradient of some steps' increments.
    fn increments(&mut self, path: usize, steps: Range<usize>, gradient: Values);

    /// The cotangent of a path's core.
    fn core(&mut self, _path: usize, _cotangent: Values) {}
}

/// A job run backwards.
#[derive(Clone, Copy)]
pub(crate) struct Pullback<'a> {
    pub job: Job<'a>,
    pub plan: ReversePlan,
    pub readout: &'a Readout,
    /// A row for each path, laid out as the job says.
    pub cotangents: Values<'a>,
    /// Whether those are of the features, and not of the support's terms.
    pub reads_out: bool,
    pub cores: Option<&'a KnownCores<'a>>,
}

impl<'a> Pullback<'a> {
    /// From the cotangents of the features, with no cores.
    pub(crate) fn new(
        job: Job<'a>,
        plan: ReversePlan,
        readout: &'a Readout,
        cotangents: Values<'a>,
    ) -> Self {
        Self { job, plan, readout, cotangents, reads_out: true, cores: None }
    }

    pub(crate) fn run(&self, sink: &mut dyn Sink, context: Context) -> Result<()> {
        let (Readout { key, support, .. }, shape) = (self.readout, self.job.terms.shape);
        let (order, longest, mean) = self.longest_first();
        let reach = self.plan.reach.filter(|_| mean >= self.plan.pruned_from);
        let without_top =
            |trie: &Trie, reach| cache::get(&(key.clone(), reach), || Ok(trie.without_top()));
        let whole = &*self.readout.trie()?;
        let tries = Tries { whole, lower: &*without_top(whole, None)?, completion: None };
        let pruning = reach.map(|reach| {
            let completion = self.readout.completion(reach, context.watch)?;
            without_top(&completion.trie, Some(reach)).map(|lower| (completion, lower))
        });
        let pruning = pruning.transpose()?;
        let pruned = pruning.as_ref().map(|(completion, lower)| Tries {
            whole: &completion.trie,
            lower,
            completion: Some(completion),
        });

        let vector_bytes = 8 * width::<f64>(context.level);
        let budget = self.plan.checkpoint_bytes / vector_bytes;
        let checkpoints = |tries: Tries| {
            (2 * tries.segment(shape.channels, longest[0], budget) + 3) * tries.lower.len()
        };
        let vectors = 5 * support.len() + checkpoints(tries) + pruned.map_or(0, checkpoints);
        memory::check(vectors as f64 * vector_bytes as f64, || {
            format!("the gradient of {}", shape.describe())
        })?;

        let worker = ReverseWorker { pullback: self, tries: (tries, pruned), longest, budget };
        let work = (mean + BLOCK) * (pruned.unwrap_or(tries).whole.len() + 4 * shape.channels);
        let single = self.plan.single && self.cores.is_none() && longest[0] <= MAX_SINGLE_STEPS;
        let share = if single { share::<f32> } else { share::<f64> };
        share(&worker, &order, work, sink, context)
    }

    /// The paths in the order that fills lanes best, the most steps in a front and in a back, and
    /// the mean steps in either.
    fn longest_first(&self) -> (Vec<usize>, [usize; 2], usize) {
        let mut order = Vec::from_iter(0..self.job.batch.len());
        if let (Some(steps), None) = (self.job.batch.even_steps(), self.cores) {
            return (order, [steps, 0], steps);
        }
        let steps =
            Vec::from_iter(order.iter().map(|&path| self.spans(path).map(|span| span.steps)));
        order.sort_by_key(|&path| Descending(steps[path].map(|steps| steps.div_ceil(BLOCK))));
        let longest = [0, 1].map(|side| steps.iter().map(|steps| steps[side]).max().unwrap_or(0));
        let spans = steps.len().max(1) * (1 + usize::from(self.cores.is_some()));
        (order, longest, steps.as_flattened().iter().sum::<usize>() / spans)
    }

    /// A path's front and its back.
    pub(super) fn spans(&self, path: usize) -> [Span<'_>; 2] {
        let span = self.job.batch.span(path);
        let core = self.cores.map_or(span.steps..span.steps, |cores| cores.of_path[path].0.clone());
        [
            Span { steps: core.start, ..span },
            Span { first: core.end, steps: span.steps - core.end, ..span },
        ]
    }
}

/// Deals the paths out in tasks. A group of lanes takes `work` steps times words.
fn share<T: Float>(
    worker: &ReverseWorker,
    order: &[usize],
    work: usize,
    sink: &mut dyn Sink,
    Context { watch, threads, level, .. }: Context,
) -> Result<()> {
    let lanes = width::<T>(level);
    let tasks = Queue::new(order.chunks(lanes * TASK_WORK.div_ceil(work)).enumerate());
    let done = InOrder::new(|gradients: TaskGradients<T>| gradients.deliver(sink));
    let (take, put) = (&|| tasks.take(), &|index, gradients| done.put(index, gradients));
    let cycles = 3.0 * work as f64 * order.len().div_ceil(lanes) as f64;
    run_workers(
        watch,
        threads,
        cycles,
        &|watch| dispatch!(level, simd => worker.work(simd, take, put, watch)),
    )
}
