//! Takes words one at a time, each for what it explains of the outcomes that the others do not.

use std::collections::HashSet;
use std::f64::consts::LN_2;
use std::mem::take;

use super::residuals::{Column, Residuals};
use super::sample::Sample;
use super::screen::{Candidate, Screen, Screened};
use super::{AxisJob, EventTransform, Pattern, PatternSearch, damped, fold_rows};
use crate::base::{Result, Workers};
use crate::math::Word;
use crate::spec::{GapRule, Transform};

/// The most times that words are screened. A later round finds those that stronger ones had hidden.
const ROUNDS: usize = 3;
/// The candidates that are counted exactly, for each word that there is room for, and beside those.
const POOL: (usize, usize) = (3, 32);
/// A beam grows lucky words into luckier ones. So one of three or more letters is beyond doubt only
/// at this many times the score of luck.
const SURE: f64 = 1.5;
/// If no word is, weak ones must tell more about the outcomes than about any of this many shuffles of
/// them. Only a small sample needs that second chance, and only there is it cheap.
const SHUFFLES: usize = 100;
const MOST_SHUFFLED_EVENTS: usize = 100_000;

pub(super) struct Selection<'a, 'w> {
    search: &'a PatternSearch,
    sample: &'a Sample,
    workers: &'a Workers<'w>,
    residuals: Residuals,
    taken: Vec<Pattern>,
    words: HashSet<Word>,
    /// Whether any word that was taken is beyond doubt.
    is_sure: bool,
}

impl<'a, 'w> Selection<'a, 'w> {
    pub(super) fn new(
        search: &'a PatternSearch,
        sample: &'a Sample,
        workers: &'a Workers<'w>,
    ) -> Self {
        let (taken, words) = Default::default();
        Self {
            search,
            sample,
            workers,
            residuals: Residuals::new(sample),
            taken,
            words,
            is_sure: false,
        }
    }

    pub(super) fn run(mut self) -> Result<Vec<Pattern>> {
        let report = |passes: usize| self.workers.report(passes as f64 / (ROUNDS + 2) as f64);
        let types = Screen::new(self.search, self.sample, &self.residuals).types(self.workers)?;
        for round in 0..ROUNDS {
            report(round)?;
            let screen = Screen::new(self.search, self.sample, &self.residuals);
            let (mut found, room) = (screen.words(&types.candidates, self.workers)?, self.room());
            found.extend(types.clone());
            self.take_strong(found, room.div_ceil(ROUNDS - round))?;
            if [room, 0].contains(&self.room()) {
                break;
            }
            self.residuals.centre();
        }
        report(ROUNDS)?;
        self.take_weak()?;
        if self.taken.is_empty() {
            // A model needs some column.
            types.candidates.iter().take(1).for_each(|best| self.take(best));
        }
        report(ROUNDS + 1).map(|()| self.taken)
    }

    fn room(&self) -> usize {
        self.search.max_words - self.taken.len()
    }

    fn take(&mut self, Candidate { word, gap, .. }: &Candidate) {
        if self.room() > 0 && self.words.insert(word.clone()) {
            self.taken.push(Pattern { word: word.clone(), gap: *gap, ..Pattern::default() });
        }
    }

    /// Takes up to `most` words, while they score more than the best of so many would by luck.
    fn take_strong(
        &mut self,
        Screened { mut candidates, trials, .. }: Screened,
        most: usize,
    ) -> Result<()> {
        let least = self.residuals.lucky_score(trials);
        candidates
            .retain(|candidate| candidate.score > least && !self.words.contains(&candidate.word));
        candidates.truncate(most.saturating_mul(POOL.0).saturating_add(POOL.1));
        let (columns, full) = (self.columns(&candidates)?, self.room() - most);
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1));
        let mut queue =
            Vec::from_iter(columns.iter().map(|column| self.residuals.score_of(column)).zip(0..));
        queue.sort_by(order);
        // A score seldom rises as words are taken, so only the best one is brought up to date.
        while let Some((_, place)) = queue.pop().filter(|_| self.room() > full) {
            self.workers.alone()?;
            let fresh = (self.residuals.score_of(&columns[place]), place);
            if queue.last().is_some_and(|next| order(&fresh, next).is_lt()) {
                queue.insert(queue.partition_point(|other| order(other, &fresh).is_lt()), fresh);
            } else if fresh.0 > least {
                self.residuals.explain(&columns[place]);
                self.take(&candidates[place]);
                self.is_sure |= candidates[place].word.len() <= 2 || fresh.0 > SURE * least;
            }
        }
        Ok(())
    }

    /// Gives the room that is left to single types and close pairs, if as a whole they tell more than
    /// chance would have it. Each is too weak to stand out, but a model gains from many.
    fn take_weak(&mut self) -> Result<()> {
        let Sample { steps, independence, .. } = self.sample;
        let may_shuffle = steps.len() <= MOST_SHUFFLED_EVENTS && *independence == 1.0;
        if self.room() == 0 || !(self.is_sure || may_shuffle) {
            return Ok(());
        }
        let mut outcomes = Residuals::new(self.sample);
        outcomes.ranks_weak = true;
        let found = self.close_pairs(&outcomes)?;
        if found.excess <= 0.0 {
            return Ok(());
        }
        let random = &mut fastrand::Rng::with_seed(self.search.seed);
        for _ in 0..if self.is_sure { 0 } else { SHUFFLES } {
            outcomes.shuffle(random);
            if self.close_pairs(&outcomes)?.excess >= found.excess {
                return Ok(());
            }
        }
        found.candidates.iter().for_each(|candidate| self.take(candidate));
        Ok(())
    }

    fn close_pairs(&self, outcomes: &Residuals) -> Result<Screened> {
        let screen = Screen::new(self.search, self.sample, outcomes).of_close_pairs();
        let mut found = screen.types(self.workers)?;
        found.extend(screen.words(&found.candidates, self.workers)?);
        Ok(found)
    }

    fn columns(&self, candidates: &[Candidate]) -> Result<Vec<Column>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let Transform { depth, strict, .. } = self.search.transform;
        let words = Vec::from_iter(candidates.iter().map(|candidate| candidate.word.clone()));
        let gaps = GapRule::Each(candidates.iter().map(|candidate| candidate.gap).collect());
        let transform = Transform::signature(depth).strict(strict).words(words).gap(gaps);
        let (events, rows) = (self.sample.events()?, self.sample.rows.len());
        let job = AxisJob::new(&EventTransform::of(transform, self.search.types), &events)?;
        let start = || vec![Vec::new(); candidates.len()];
        let mut parts =
            fold_rows(&job, &vec![1; rows], self.workers, start, |columns, _, row, features| {
                for (&column, &value) in features.columns.iter().zip(&features.values) {
                    // In bits, as the screen has them.
                    columns[column].push((row as u32, (damped(value) / LN_2) as f32));
                }
            })?;
        let entries = |place: usize| {
            Vec::from_iter(parts.iter_mut().map(|part| take(&mut part[place]))).concat()
        };
        Ok((0..candidates.len()).map(entries).map(|entries| Column::new(entries, rows)).collect())
    }
}
