//! The gradient of one span in each SIMD lane, through the shuffle identity wherever that is safe.
//!
//! A term that is small by chance has a gradient of the usual size, so there are no suspects to
//! mend here. The span's [`Outline`] alone decides whether every word is walked.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::outline::Outline;
use super::reverse::{Reverse, Tries};
use super::suspects::Tolerance;
use crate::base::{Float, LaneSet, Lanes, MAX_WIDTH, Result, Scratch, Watch, Wide};
use crate::engine::{Batch, Span};

/// The walker for the words that the identity needs, with what says where it is safe.
type Pruned<'a, S, T> = (Reverse<'a, S, T>, Outline<Wide<S, T>>);

pub(crate) struct PrunedReverse<'a, S: Simd, T: Float> {
    pruned: Option<Pruned<'a, S, T>>,
    /// The walker for every word, which is made when some span first needs it.
    whole: Option<Reverse<'a, S, T>>,
    make_whole: Box<dyn Fn() -> Reverse<'a, S, T> + 'a>,
    /// The lanes that it takes, of the current spans.
    unprunable: LaneSet,
}

impl<'a, S: Simd, T: Float> PrunedReverse<'a, S, T> {
    /// A walker for spans of at most `steps` steps, with about `budget` vectors for checkpoints.
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        batch: &'a dyn Batch,
        (whole, pruned): (Tries<'a>, Option<Tries<'a>>),
        channels: usize,
        strict: bool,
        steps: usize,
        budget: usize,
    ) -> Self {
        let walker = move |tries: Tries<'a>| {
            let segment = tries.segment(channels, steps, budget);
            Reverse::new(simd, batch, tries, channels, strict, steps, segment)
        };
        let outlined = |tries: Tries<'a>| {
            Some((walker(tries), Outline::new(simd, channels, tries.completion?.shape.depth)))
        };
        Self {
            pruned: pruned.and_then(outlined),
            whole: None,
            make_whole: Box::new(move || walker(whole)),
            unprunable: LaneSet::ALL,
        }
    }

    /// See [`Reverse::forward`].
    #[simd]
    pub(crate) fn forward(
        &mut self,
        simd: S,
        spans: &[Span],
        terms: &mut [Wide<S, T>],
        watch: &Watch,
    ) -> Result<()> {
        self.unprunable = LaneSet::ALL.within(spans.len());
        if let Some((pruned, outline)) = &mut self.pruned
            && let Some(shared_steps) = outline.shared_steps(spans, &(0..usize::MAX))
        {
            let is_single = T::EPSILON > f64::EPSILON;
            let tolerance = Tolerance::new(is_single, is_single);
            outline.start(simd, shared_steps);
            pruned.draw(simd, spans, outline, watch)?;
            self.unprunable = outline.verdict(simd, tolerance).unprunable.within(spans.len());
            if self.unprunable.len() < spans.len() {
                pruned.forward(simd, spans, terms, watch)?;
            }
        }
        if self.unprunable.is_empty() {
            return Ok(());
        }
        let whole = self.whole.get_or_insert_with(&self.make_whole);
        if self.unprunable.len() == spans.len() {
            return whole.forward(simd, spans, terms, watch);
        }
        let mut walked = copy_of(simd, terms);
        whole.forward(simd, spans, &mut walked, watch)?;
        self.unprunable.copy(simd, &walked, terms);
        Ok(())
    }

    /// See [`Reverse::backward`].
    #[simd]
    pub(crate) fn backward(
        &mut self,
        simd: S,
        spans: &[Span],
        terms: &[Wide<S, T>],
        cotangents: &mut [Wide<S, T>],
        rows: &mut [&mut [T]; MAX_WIDTH],
        watch: &Watch,
    ) -> Result<()> {
        let prunable = LaneSet::ALL.within(spans.len()).without(self.unprunable);
        if let Some(whole) = self.whole.as_mut().filter(|_| !self.unprunable.is_empty()) {
            let mut kept = (!prunable.is_empty()).then(|| copy_of(simd, cotangents));
            let cotangents = kept.as_deref_mut().unwrap_or(&mut *cotangents);
            whole.backward(simd, spans, terms, cotangents, (rows, self.unprunable), watch)?;
        }
        match &mut self.pruned {
            Some((pruned, _)) if !prunable.is_empty() => {
                pruned.backward(simd, spans, terms, cotangents, (rows, prunable), watch)
            }
            _ => Ok(()),
        }
    }
}

#[inline(always)]
fn copy_of<S: Simd, V: Lanes<S>>(simd: S, values: &[V]) -> Scratch<V> {
    let mut copy = Scratch::new(values.len(), V::zero(simd));
    copy.copy_from_slice(values);
    copy
}
