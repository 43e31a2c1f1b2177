//! One path per SIMD lane, with most terms solved from the shuffle identity wherever that is safe.
//!
//! A path's terms come one of three ways, which its own values alone decide:
//!
//! - Its [`Outline`] shows that the order of its moves makes some terms small. Every word is walked.
//! - Otherwise the terms are solved, and the few [suspects](super::suspects) are walked one by one.
//! - If there are many suspects, every word is walked after all.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Walker;
use super::completion::Completion;
use super::feed::Feed;
use super::outline::Outline;
use super::path_lanes::PathLanes;
use super::recurrence::{BLOCK, advance};
use super::suspects::{Suspects, Tolerance};
use super::workspace::Workspace;
use crate::base::{Float, LaneSet, Lanes, MAX_WIDTH, Result, Scratch, Watch, Wide};
use crate::engine::Span;
use crate::math::Word;

pub(crate) struct PrunedLanes<'a, S: Simd, T: Float> {
    /// The walker for every word.
    lanes: PathLanes<'a, S, T>,
    completion: &'a Completion,
    tolerance: Tolerance,
    outline: Outline<Wide<S, T>>,
    suspects: Suspects<Wide<S, T>>,
    /// The terms of the completion's trie.
    walked: Scratch<Wide<S, T>>,
    /// Whether the next paths are likely to need every word. The outline is drawn during the first
    /// walk, so this picks which comes first. That changes the time, and never a bit.
    expects_every_word: Option<bool>,
}

impl<'a, S: Simd, T: Float> PrunedLanes<'a, S, T> {
    #[inline(always)]
    pub(crate) fn new(
        simd: S,
        lanes: PathLanes<'a, S, T>,
        completion: &'a Completion,
        tolerance: Tolerance,
    ) -> Self {
        Self {
            tolerance,
            outline: Outline::new(simd, completion.shape.channels, completion.shape.depth),
            suspects: Suspects::new(simd, completion.shape),
            walked: Scratch::new(completion.trie.len(), Wide::zero(simd)),
            lanes,
            completion,
            expects_every_word: None,
        }
    }

    /// Whether most spans look unprunable, from one block of each phase.
    #[inline(always)]
    fn guess<'b>(&mut self, simd: S, spans: &[impl AsRef<Span<'b>>], steps: Range<usize>) -> bool {
        let (phases, feed) = (self.outline.phases(), &mut self.lanes.feed);
        self.outline.start(simd, phases * BLOCK);
        for phase in 0..phases {
            let start = steps.start + phase * steps.len() / phases;
            feed.load(simd, spans, start..steps.end.min(start + BLOCK));
            self.outline.follow(simd, feed, BLOCK);
        }
        self.outline.verdict(simd, self.tolerance).unprunable.is_most_of(spans.len())
    }

    /// Solves for `terms` and mends the suspects, in the lanes that are not `unprunable`. Returns
    /// those, and the lanes with too many suspects.
    #[inline(always)]
    fn solve<'b>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'b>>],
        steps: Range<usize>,
        mut unprunable: LaneSet,
        terms: &mut [Wide<S, T>],
        watch: &Watch,
    ) -> Result<LaneSet> {
        self.completion.apply(simd, &self.walked, terms, Some(&mut self.suspects));
        if self.suspects.found.is_empty() {
            return Ok(unprunable);
        }
        let shape = self.completion.shape;
        // A lone word takes a step in about depth² / 2 operations, and a lane's share of all words
        // in about terms / 8.
        let affordable = 1 + terms.len() / (4 * shape.depth * shape.depth);
        let (mut suspects, mut counts) = (Vec::new(), [0; MAX_WIDTH]);
        for &(position, lanes) in &self.suspects.found {
            for lane in lanes.within(spans.len()).without(unprunable).iter() {
                suspects.push((lane, position));
                counts[lane] += 1;
                if counts[lane] > affordable {
                    unprunable.insert(lane);
                }
            }
        }
        suspects.retain(|&(lane, _)| !unprunable.contains(lane));
        suspects.sort_unstable();
        for of_lane in suspects.chunk_by(|a, b| a.0 == b.0) {
            let span = *spans[of_lane[0].0].as_ref();
            let words: Vec<_> = of_lane.iter().map(|&(_, at)| shape.word_at(at)).collect();
            let feed = Feed::new(simd, self.lanes.feed.batch, shape.channels, WORD_BLOCKS);
            let steps = steps.start..steps.end.min(span.steps);
            let walked = walk_words(simd, feed, span, steps, &words, watch)?;
            for (&(lane, position), term) in of_lane.iter().zip(walked) {
                terms[position].lanes_mut()[lane] = term;
            }
        }
        Ok(unprunable)
    }
}

impl<S: Simd, T: Float> Walker<S> for PrunedLanes<'_, S, T> {
    type Term = Wide<S, T>;

    #[simd]
    fn signature<'a>(
        &mut self,
        simd: S,
        spans: &[impl AsRef<Span<'a>>],
        steps: Range<usize>,
        terms: &mut [Self::Term],
        watch: &Watch,
    ) -> Result<()> {
        let Some(shared_steps) = self.outline.shared_steps(spans, &steps) else {
            return self.lanes.signature(simd, spans, steps, terms, watch);
        };
        let every_word_first = match self.expects_every_word {
            Some(expected) => expected,
            None => self.guess(simd, spans, steps.clone()),
        };
        let pruned = &self.completion.trie;
        let (trie, out) = match every_word_first {
            true => (self.lanes.trie, &mut *terms),
            false => (pruned, &mut *self.walked),
        };
        self.outline.start(simd, shared_steps);
        self.lanes.walk(simd, trie, spans, steps.clone(), out, Some(&mut self.outline), watch)?;
        let verdict = self.outline.verdict(simd, self.tolerance);
        let unprunable = verdict.unprunable.within(spans.len());
        self.expects_every_word = Some(unprunable.is_most_of(spans.len()));
        if unprunable.len() == spans.len() {
            return match every_word_first {
                true => Ok(()),
                false => self.lanes.signature(simd, spans, steps, terms, watch),
            };
        }

        self.suspects.start(simd, &verdict, self.tolerance);
        let mut whole = Scratch::new(if every_word_first { terms.len() } else { 0 }, terms[0]);
        if every_word_first {
            whole.copy_from_slice(terms);
            self.lanes.walk(simd, pruned, spans, steps.clone(), &mut self.walked, None, watch)?;
        }
        let unprunable = self.solve(simd, spans, steps.clone(), unprunable, terms, watch)?;
        if !unprunable.is_empty() {
            if !every_word_first {
                whole = Scratch::new(terms.len(), terms[0]);
                self.lanes.signature(simd, spans, steps, &mut whole, watch)?;
            }
            unprunable.copy(simd, &whole, terms);
        }
        watch.spend(8 * terms.len())
    }
}

/// The blocks that [`walk_words`] loads at a time.
const WORD_BLOCKS: usize = 4;

/// The terms of one span at some words. Each is walked on its own, by Horner's rule.
#[simd]
fn walk_words<S: Simd, T: Float>(
    simd: S,
    mut feed: Feed<S, T>,
    span: Span,
    steps: Range<usize>,
    words: &[Word],
    watch: &Watch,
) -> Result<Vec<T>> {
    let depth = words.iter().map(Vec::len).max().unwrap_or(0);
    let mut workspace = Workspace::<T>::new(simd, depth, 2 * depth, words.len() * depth);
    let (root, rows, prefixes) = workspace.split();
    prefixes.fill(T::ZERO);
    for start in steps.clone().step_by(WORD_BLOCKS * BLOCK) {
        let pass = start..steps.end.min(start + WORD_BLOCKS * BLOCK);
        feed.load(simd, &[span], pass.clone());
        for block in 0..pass.len().div_ceil(BLOCK) {
            let increments = &feed.increments[block * feed.channels..];
            for (word, prefixes) in words.iter().zip(prefixes.chunks_exact_mut(depth)) {
                let (mut parent, mut child) = rows.split_at_mut(depth);
                parent.copy_from_slice(root);
                for ((&letter, term), left) in word.iter().zip(prefixes).zip((0..word.len()).rev())
                {
                    let (dx, term) = (&increments[letter], Cell::from_mut(term));
                    advance::<S, T, T, false>(simd, parent, dx, term, &mut child[..left]);
                    (parent, child) = (child, parent);
                }
            }
        }
        watch.spend(pass.len() * words.len() * depth * depth)?;
    }
    let last = |(word, prefixes): (&Word, &[T])| prefixes[word.len() - 1];
    Ok(words.iter().zip(prefixes.chunks_exact(depth)).map(last).collect())
}
