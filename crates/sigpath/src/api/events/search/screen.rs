//! Scores very many words roughly, to find the few that are worth counting exactly.
//!
//! Every word of two letters is scored, since order can tell when no single type does. From there
//! only a beam of the best is extended.

use std::array::from_fn;
use std::collections::HashSet;

use fearless_simd::{Simd, dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;

use super::matching::{FLOOR, Lanes, Matcher, Sums};
use super::residuals::Residuals;
use super::sample::Sample;
use super::{PARTS, PatternSearch};
use crate::base::{Execution, Result, Watch, Workers};
use crate::input::halved;
use crate::math::{End, Word};
use crate::spec::{Gap, GapRule};

/// The gaps that `auto` picks from, loosest first.
const AUTO_GAPS: [Option<Gap>; 4] =
    [None, Some(Gap::Events(16.0)), Some(Gap::Events(4.0)), Some(Gap::Events(1.0))];

/// The most extensions of one word that are kept, so that a strong word does not crowd the beam.
const CHILDREN: usize = 16;
/// The same for close pairs, of which many are wanted.
const CLOSE_CHILDREN: usize = 64;
/// The least and the most words in the beam. Between them, it has those whose rows add up to
/// [`BEAM_EVENTS`], since a common word costs far more than a rare one.
const BEAM: (usize, usize) = (8, 128);
const BEAM_EVENTS: usize = 30_000_000;

#[derive(Clone)]
pub(super) struct Candidate {
    pub word: Word,
    pub gap: Option<Gap>,
    pub score: f64,
}

pub(super) struct Screen<'a> {
    sample: &'a Sample,
    residuals: &'a Residuals,
    depth: usize,
    /// The most extensions of one word that are kept.
    children: usize,
    /// Those of the lanes that are in use.
    gaps: Vec<Option<Gap>>,
    /// What each lane keeps of a match at an idle event.
    kept: Lanes,
}

/// The words that were screened.
#[derive(Clone, Default)]
pub(super) struct Screened {
    /// The best, first.
    pub candidates: Vec<Candidate>,
    /// How many features were scored, all of which had their chance to look good by luck.
    pub trials: usize,
    /// The total of their [`Residuals::excess`].
    pub excess: f64,
}

impl Screened {
    pub(super) fn extend(&mut self, other: Self) {
        self.candidates.extend(other.candidates);
        self.trials += other.trials;
        self.excess += other.excess;
        self.candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
}

impl<'a> Screen<'a> {
    pub(super) fn new(
        search: &PatternSearch,
        sample: &'a Sample,
        residuals: &'a Residuals,
    ) -> Self {
        let gaps = match &search.transform.gap {
            GapRule::Auto => AUTO_GAPS.into(),
            fixed => vec![fixed.of(0)],
        };
        Self {
            sample,
            residuals,
            depth: search.transform.depth,
            kept: kept_by(&gaps),
            gaps,
            children: CHILDREN,
        }
    }

    /// For words of up to two letters, with the tightest gap that is allowed.
    pub(super) fn of_close_pairs(mut self) -> Self {
        self.gaps.drain(..self.gaps.len() - 1);
        Self {
            depth: self.depth.min(2),
            kept: kept_by(&self.gaps),
            children: CLOSE_CHILDREN,
            ..self
        }
    }

    /// Every single type that is common enough.
    pub(super) fn types(&self, workers: &Workers) -> Result<Screened> {
        let mut found = self.extend(&[(Word::new(), End::Back)], usize::MAX, workers)?;
        found.candidates.iter_mut().for_each(|candidate| candidate.gap = None);
        Ok(found)
    }

    /// The best longer words, from those types.
    pub(super) fn words(&self, types: &[Candidate], workers: &Workers) -> Result<Screened> {
        let mut parents = Vec::from_iter(types.iter().map(|one| (one.word.clone(), End::Back)));
        let mut all = Screened::default();
        for _ in 2..=self.depth {
            let found = self.extend(&parents, self.children, workers)?;
            let mut events = 0;
            let is_affordable = |(place, candidate): &(usize, &Candidate)| {
                events += self.holders(&candidate.word).1;
                *place < BEAM.0 || events < BEAM_EVENTS
            };
            let beam = found.candidates.iter().enumerate().take(BEAM.1).take_while(is_affordable);
            parents = beam
                .flat_map(|(_, best)| [End::Back, End::Front].map(|side| (best.word.clone(), side)))
                .collect();
            all.extend(found);
        }
        Ok(all)
    }

    /// The `most` best words with one more letter at a side of each parent.
    fn extend(&self, parents: &[(Word, End)], most: usize, workers: &Workers) -> Result<Screened> {
        let parts = parents.len().div_ceil(2).min(PARTS);
        let work = |part: usize, execution: &Execution| -> Result<Screened> {
            let (watch, mut found) = (&Watch::new(execution), Screened::default());
            let sums = &mut Sums::new(self.sample.holders.len(), self.residuals.width);
            for (word, side) in parents[part..].iter().step_by(parts) {
                dispatch!(execution.level, simd => self.sum(simd, word, *side, sums, watch))?;
                self.score(word, *side, most, sums, &mut found);
            }
            Ok(found)
        };
        let mut all = Screened::default();
        for part in workers.map((0..parts).collect(), work)? {
            all.extend(part?);
        }
        let mut known = HashSet::new();
        all.candidates.retain(|candidate| known.insert(candidate.word.clone()));
        Ok(all)
    }

    /// Those of a word's rarest letter.
    fn holders(&self, word: &[usize]) -> &(Vec<u32>, usize) {
        let each = word.iter().map(|&letter| &self.sample.holders[letter]);
        each.min_by_key(|holders| holders.1).expect("a word has a letter")
    }

    /// Adds each row that may hold a word to the sums of its extensions.
    #[simd]
    fn sum<S: Simd>(
        &self,
        simd: S,
        word: &[usize],
        side: End,
        sums: &mut Sums,
        watch: &Watch,
    ) -> Result<()> {
        let mut letters = Vec::from_iter(word.iter().map(|&letter| letter as u32));
        if side == End::Front {
            letters.reverse();
        }
        let every_row =
            Vec::from_iter(0..if word.is_empty() { self.sample.rows.len() as u32 } else { 0 });
        let (kept, none) = (f32x4::from_slice(simd, &self.kept), f32x4::splat(simd, FLOOR));
        for &row in if word.is_empty() { &every_row } else { &self.holders(word).0 } {
            let steps = &self.sample.steps[self.sample.rows[row as usize].clone()];
            // With arrays of a known length, the open sums stay in registers.
            let counted = match letters[..] {
                [] => Matcher { letters: &[], opens: &mut [], kept }.count(steps, side, sums),
                [a] => Matcher { letters: &[a], opens: &mut [none], kept }.count(steps, side, sums),
                [a, b] => Matcher { letters: &[a, b], opens: &mut [none; 2], kept }
                    .count(steps, side, sums),
                [a, b, c] => Matcher { letters: &[a, b, c], opens: &mut [none; 3], kept }
                    .count(steps, side, sums),
                _ => Matcher { letters: &letters, opens: &mut vec![none; letters.len()], kept }
                    .count(steps, side, sums),
            };
            sums.add_row(simd, counted, self.residuals.of(row as usize));
            watch.spend(16 * steps.len())?;
        }
        Ok(())
    }

    /// Adds the best extensions of a word to `found`, each with its best gap, and clears the sums.
    fn score(&self, word: &[usize], side: End, most: usize, sums: &mut Sums, found: &mut Screened) {
        let mut scored = Vec::new();
        sums.drain(|letter, support, moments| {
            if support < self.sample.min_count {
                return;
            }
            let score = |lane: usize| {
                let moment = |at: usize| f64::from(moments[at][lane]);
                let spread = moment(1) - moment(0).powi(2) / self.sample.rows.len() as f64;
                let squares = (2..moments.len()).map(|at| moment(at).powi(2)).sum();
                found.excess += self.residuals.excess(squares, spread);
                (self.residuals.score(squares, spread), lane)
            };
            let each = (0..self.gaps.len()).map(score).filter(|(score, _)| score.is_finite());
            let best = each.reduce(|best, next| if next.0 > best.0 { next } else { best });
            scored.extend(best.map(|(score, lane)| (score, letter, lane)));
        });
        found.trials += scored.len() * if word.is_empty() { 1 } else { self.gaps.len() };
        if scored.len() > most {
            scored.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        found.candidates.extend(scored.into_iter().take(most).map(|(score, letter, lane)| {
            let word = if side == End::Back {
                [word, &[letter]].concat()
            } else {
                [&[letter], word].concat()
            };
            Candidate { word, gap: self.gaps[lane], score }
        }));
    }
}

/// What each lane keeps of a match at an idle event.
fn kept_by(gaps: &[Option<Gap>]) -> Lanes {
    from_fn(|lane| match gaps.get(lane) {
        Some(&Some(Gap::Events(gap))) => (halved(1.0 / gap) as f32).max(1e-8),
        _ => 1.0,
    })
}
