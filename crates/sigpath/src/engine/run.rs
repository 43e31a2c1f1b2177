//! Carries out a plan.

use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::batch::Span;
use super::context::Context;
use super::job::Job;
use super::pieces::{Dealer, Piece};
use super::plan::{Method, Plan};
use super::readout::Readout;
use super::store::{check_finite, store};
use super::terms::Terms;
use super::walk::{Completion, PathLanes, PrunedLanes, Tolerance, Trie, Walker, WordLanes};
use crate::base::sealed::{Float as _, Sample as _};
use crate::base::{Float, Lanes, Queue, Result, Row, Scratch, Watch, cache, run_workers};
use crate::math::{Support, concatenate};

/// The cycles in one task: many times the cost of taking it, and a small share of a job that is
/// worth a second thread.
const TASK_CYCLES: f64 = 20e3;

/// The tables of one walker.
enum Tables {
    Paths(Arc<Trie>, Option<Arc<Completion>>),
    Words(Arc<Trie>),
}

impl Job<'_> {
    /// Fills `out`, but for its constant terms. A result that is not finite gives
    /// [`Overflow`](crate::Error::Overflow), which the caller explains from the input.
    pub(crate) fn run(&self, out: Row, context: Context) -> Result<()> {
        self.run_with(&context.planner.plan(self, context.level), out, context)
    }

    pub(crate) fn run_with(&self, plan: &Plan, out: Row, context: Context) -> Result<()> {
        if plan.single {
            self.run_in::<f32>(plan, out, context)
        } else {
            self.run_in::<f64>(plan, out, context)
        }
    }

    fn run_in<T: Float>(&self, plan: &Plan, mut out: Row, context: Context) -> Result<()> {
        let Context { watch, threads, level, .. } = context;
        let (readout, shape) = (&*plan.readout(self.terms, watch)?, self.terms.shape);
        let tables = &match plan.method {
            Method::Paths => Tables::Paths(readout.trie()?, None),
            Method::PrunedPaths { reach } => {
                Tables::Paths(readout.trie()?, Some(readout.completion(reach, watch)?))
            }
            Method::Words { stem } => {
                let rest = shape.with_depth(shape.depth - stem);
                Tables::Words(cache::get(&rest, || {
                    Ok(Trie::of_support(&Support::all_words(rest)))
                })?)
            }
        };

        let part_len = readout.support.len();
        let counts =
            || (0..self.batch.len()).map(|path| plan.piece_count(self.batch.span(path).steps));
        let part_count = if plan.splits { counts().filter(|&count| count > 1).sum() } else { 0 };
        let mut parts = Scratch::new(part_count * part_len, T::ZERO);
        let groups_per_task =
            (TASK_CYCLES * plan.groups as f64 / plan.cycles).ceil().max(1.0) as usize;
        let tasks = Queue::new(Dealer {
            batch: self.batch,
            plan,
            pieces_per_task: groups_per_task * plan.width,
            out: out.reborrow(),
            columns: self.columns,
            parts: T::erase_row(&mut parts),
            part_len,
            next_path: 0,
            wave: Default::default(),
        });
        run_workers(watch, threads, plan.cycles, &|watch| {
            let worker = Worker { job: self, plan, readout, watch };
            dispatch!(level, simd => worker.start::<_, T>(simd, tables, &tasks))
        })?;
        drop(tasks);
        if parts.is_empty() {
            return Ok(());
        }

        let join_cycles = (parts.len() * shape.depth) as f64;
        let mut parts = &mut parts[..];
        let split_paths = Queue::new(counts().enumerate().filter_map(|(path, count)| {
            let row = self.columns.next_row(&mut out);
            Some((path, parts.split_off_mut(..(count > 1).then_some(count * part_len)?)?, row))
        }));
        run_workers(watch, threads, join_cycles, &|watch| {
            while let Some((path, parts, row)) = split_paths.take() {
                let chord = &|letter| self.batch.chord(path, letter);
                dispatch!(level, simd => join(simd, readout, parts, chord, row, watch))?;
            }
            Ok(())
        })
    }
}

/// One thread's share of a job.
struct Worker<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    readout: &'a Readout,
    watch: &'a Watch<'a>,
}

impl Worker<'_> {
    #[simd]
    fn start<S: Simd, T: Float>(
        &self,
        simd: S,
        tables: &Tables,
        tasks: &Queue<Dealer>,
    ) -> Result<()> {
        let Job { batch, terms: &Terms { shape, strict, .. }, .. } = *self.job;
        let steps = self.plan.max_chunk.min(self.plan.piece);
        match tables {
            Tables::Words(trie) => {
                let walker = WordLanes::<S, T>::new(simd, batch, shape, trie, strict, steps);
                self.work(simd, walker, tasks)
            }
            Tables::Paths(trie, completion) => {
                let walker =
                    PathLanes::<S, T>::new(simd, batch, trie, shape.channels, strict, steps);
                match completion {
                    Some(completion) => {
                        let tolerance = Tolerance::new(self.job.single, self.plan.single);
                        self.work(
                            simd,
                            PrunedLanes::new(simd, walker, completion, tolerance),
                            tasks,
                        )
                    }
                    None => self.work(simd, walker, tasks),
                }
            }
        }
    }

    #[inline(always)]
    fn work<S: Simd, K: Walker<S>>(
        &self,
        simd: S,
        mut walker: K,
        tasks: &Queue<Dealer>,
    ) -> Result<()> {
        let (readout, zero) = (self.readout, K::Term::zero(simd));
        let len = readout.support.len();
        let chunk_len = if self.plan.piece > self.plan.max_chunk { len } else { 0 };
        let mut scratch = Scratch::new(readout.scratch_len().max(chunk_len), zero);
        let mut terms = None;
        while let Some(mut task) = tasks.take() {
            for group in task.chunks_mut(K::Term::WIDTH) {
                if let [Piece { span, row, is_whole }] = group
                    && (!*is_whole || readout.is_identity())
                    && let Some(row) = <K::Term as Lanes<S>>::Scalar::restore_row(row)
                    && let Some(terms) = K::Term::in_place(row)
                {
                    self.signature(simd, &mut walker, &[*span], terms, &mut scratch)?;
                    if *is_whole {
                        self.set_chord(simd, span, 0, terms);
                        readout.apply(simd, terms, &mut scratch, self.watch)?;
                    }
                    check_finite(simd, terms, self.job.single)?;
                    continue;
                }
                let terms = &mut **terms.get_or_insert_with(|| Scratch::new(len, zero));
                self.signature(simd, &mut walker, group, terms, &mut scratch)?;
                if self.plan.splits {
                    store(
                        simd,
                        terms,
                        group.iter_mut().map(|piece| (!piece.is_whole).then_some(&mut piece.row)),
                    )?;
                }
                if !self.plan.splits || group.iter().any(|piece| piece.is_whole) {
                    for (lane, piece) in
                        group.iter().enumerate().filter(|(_, piece)| piece.is_whole)
                    {
                        self.set_chord(simd, &piece.span, lane, terms);
                    }
                    let features = readout.apply(simd, terms, &mut scratch, self.watch)?;
                    store(
                        simd,
                        features,
                        group.iter_mut().map(|piece| piece.is_whole.then_some(&mut piece.row)),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Sets level 1 of a whole path from its ends, without asking the batch if they are at hand.
    #[inline(always)]
    fn set_chord<S: Simd, V: Lanes<S>>(&self, simd: S, span: &Span, lane: usize, terms: &mut [V]) {
        let (powers, last) = (&self.readout.powers, span.steps * self.job.terms.shape.channels);
        match span.points.and_then(V::Scalar::restore).filter(|_| last > 0) {
            Some(points) => {
                powers.set_chord(simd, terms, lane, |at| Some(points[last + at].since(points[at])))
            }
            None => powers
                .set_chord(simd, terms, lane, |letter| self.job.batch.chord(span.path, letter)),
        }
    }

    /// The signatures of spans that are sorted longest first. Taken a chunk at a time, rounding
    /// builds up within a chunk and across chunks, but never over the whole length.
    #[inline(always)]
    fn signature<'a, S: Simd, K: Walker<S>>(
        &self,
        simd: S,
        walker: &mut K,
        spans: &[impl AsRef<Span<'a>>],
        terms: &mut [K::Term],
        scratch: &mut [K::Term],
    ) -> Result<()> {
        let steps = spans[0].as_ref().steps;
        let chunk = self.plan.chunk(steps);
        walker.signature(simd, spans, 0..chunk, terms, self.watch)?;
        let mut start = chunk;
        while start < steps {
            let next = &mut scratch[..terms.len()];
            walker.signature(simd, spans, start..steps.min(start + chunk), next, self.watch)?;
            concatenate(simd, &self.readout.support, terms, next, self.watch)?;
            start += chunk;
        }
        Ok(())
    }
}

/// Writes the features of a path from the signatures of its consecutive parts.
#[simd]
fn join<S: Simd, T: Float>(
    simd: S,
    readout: &Readout,
    parts: &mut [T],
    chord: &dyn Fn(usize) -> Option<f64>,
    mut row: Row,
    watch: &Watch,
) -> Result<()> {
    let (terms, later) = parts.split_at_mut(readout.support.len());
    for part in later.chunks_exact(terms.len()) {
        concatenate(simd, &readout.support, terms, part, watch)?;
    }
    let mut scratch = vec![T::ZERO; readout.scratch_len()];
    readout.powers.set_chord(simd, terms, 0, chord);
    store(simd, readout.apply(simd, terms, &mut scratch, watch)?, [Some(&mut row)].into_iter())
}
