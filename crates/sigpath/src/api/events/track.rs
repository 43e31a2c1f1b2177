//! A stretch of events, renumbered to the letters that it contains.

use std::borrow::Cow;
use std::ops::Range;

use super::input::Events;
use super::rows::AxisJob;
use crate::engine::Factorials;
use crate::input::Series;
use crate::math::{End, Shape};

/// Marks an event that changes no wanted term.
const IGNORED: usize = usize::MAX;

pub(super) struct Track<'a> {
    events: &'a Events<'a>,
    pub timing: Series<'a>,
    pub span: Range<usize>,
    /// The letters that occur, in increasing order. Time, if there is any, is the first.
    pub letters: Cow<'a, [usize]>,
    /// For each event, its place in `letters`.
    places: Vec<usize>,
    /// What keeps the powers of time within range, if time is a letter.
    pub time_scale: Option<f64>,
}

impl<'a> Track<'a> {
    /// Over all the `letters` that there are, so that each is its own place.
    pub(super) fn over(job: &AxisJob<'a>, span: Range<usize>, letters: &'a [usize]) -> Self {
        let (events, clocks) = (job.events, usize::from(job.clock.is_some()));
        let letter = |event: usize| {
            let letter = events.codes[event] + clocks;
            if events.weight(event) != 0.0 && job.wants(letter) { letter } else { IGNORED }
        };
        let time_scale = job.clock.map(|clock| match job.timing.decay.and(clock.unit) {
            Some(unit) => unit.recip(),
            None => Series::time_scale_for(events.elapsed(span.clone())),
        });
        let (timing, places) = (job.timing, span.clone().map(letter).collect());
        Self { events, timing, span, letters: letters.into(), places, time_scale }
    }

    pub(super) fn new(job: &AxisJob<'a>, span: Range<usize>) -> Self {
        let mut track = Self::over(job, span, &[]);
        let (places, letters) = (&mut track.places, track.letters.to_mut());
        letters.extend(job.clock.map(|_| 0));
        let present = |place: &&mut usize| **place != IGNORED;
        // A table over the vocabulary is faster than sorting, but only if the events outnumber it.
        if job.shape.channels <= 8 * places.len() {
            let mut table = vec![IGNORED; job.shape.channels];
            places.iter_mut().filter(present).for_each(|letter| table[*letter] = 0);
            for (letter, place) in table.iter_mut().enumerate().filter(|(_, place)| **place == 0) {
                *place = letters.len();
                letters.push(letter);
            }
            places.iter_mut().filter(present).for_each(|letter| *letter = table[*letter]);
        } else {
            let mut sorted: Vec<_> = places.iter_mut().filter(present).collect();
            sorted.sort_unstable_by_key(|letter| **letter);
            for letter in sorted {
                if letters.last() != Some(letter) {
                    letters.push(*letter);
                }
                *letter = letters.len() - 1;
            }
        }
        track
    }

    /// That of an event's letter among [`Self::letters`], or one beyond them if it is ignored.
    #[inline(always)]
    pub(super) fn place(&self, event: usize) -> usize {
        self.places[event - self.span.start]
    }

    /// The steps, each a letter's place and a size, that add an event to one side of some others.
    #[inline(always)]
    pub(super) fn steps(
        &self,
        event: usize,
        side: End,
        is_alone: bool,
    ) -> [Option<(usize, f64)>; 2] {
        let wait = self.time_scale.filter(|_| !is_alone).map(|scale| {
            let earlier = if side == End::Front { event } else { event - 1 };
            (0, scale * self.timing.elapsed(earlier, earlier + 1))
        });
        let place = self.place(event);
        [
            wait.filter(|&(_, size)| size != 0.0),
            (place != IGNORED).then(|| (place, self.events.weight(event))),
        ]
    }

    /// For each level from 0, how many words occur. No window of the track has more.
    pub(super) fn count_words(&self, depth: usize, strict: bool) -> Vec<f64> {
        let mut counts = vec![0.0; depth + 1];
        counts[0] = 1.0;
        // After a step, the words that end in its letter are the shorter words with it appended.
        let mut ending = vec![0.0; self.letters.len() * depth];
        let steps =
            self.span.clone().map(|event| self.steps(event, End::Back, event == self.span.start));
        let wait = self.time_scale.filter(|_| self.events.cutoffs.is_some()).map(|size| (0, size));
        for steps in steps.chain([[wait, None]]) {
            for (place, _) in steps.into_iter().flatten() {
                for turn in 0..depth {
                    // Unless sums are strict, a step can also follow itself.
                    let shorter = if strict { depth - 1 - turn } else { turn };
                    let old =
                        std::mem::replace(&mut ending[place * depth + shorter], counts[shorter]);
                    counts[shorter + 1] += counts[shorter] - old;
                }
            }
        }
        counts
    }
}

/// How to turn a product's terms into a row's.
pub(super) struct EventReadout<'a> {
    /// Of the words over the whole vocabulary.
    pub shape: Shape,
    pub letters: &'a [usize],
    /// What each level was kept multiplied by.
    pub multiples: &'a [f64],
    /// The factor for each use of the first letter, which brings time to its unit.
    pub first_factor: f64,
    /// If the first letter is time, how far it moves.
    pub time: Option<f64>,
    /// Present if the powers of each letter are to come from level 1. Counts are exact as they are.
    pub factorials: Option<&'a Factorials>,
}

impl EventReadout<'_> {
    /// Whether [`Self::power`] changes any term.
    #[inline(always)]
    pub(super) fn has_powers(&self) -> bool {
        self.time.is_some() || self.factorials.is_some()
    }

    /// The term of the letter at this place repeated `level` times, unless that is to be read like
    /// any other. `summed` is the product's term for the letter alone.
    #[inline(always)]
    pub(super) fn power(&self, place: usize, level: usize, summed: f64) -> Option<f64> {
        let change = self.time.filter(|_| place == 0).unwrap_or(summed);
        if level == 1 { Some(change) } else { Some(self.factorials?.term(change, level)) }
    }

    /// The rank and the factor of a word, after the letter at this place is appended to it.
    #[inline(always)]
    pub(super) fn append(&self, (rank, factor): (usize, f64), place: usize) -> (usize, f64) {
        let of_letter = if place == 0 { self.first_factor } else { 1.0 };
        (rank * self.shape.channels + self.letters[place], factor * of_letter)
    }
}
