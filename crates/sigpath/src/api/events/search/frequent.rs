//! The words that occur in the most sequences, by PrefixSpan (Pei and others, 2001).
//!
//! A word's *tails* are what follows its earliest match in each sequence that holds it. One pass
//! over them counts the sequences of that word followed by each type. No word is in more sequences
//! than its prefix, so the search stops at any that is too rare. Once `max_words` have been found,
//! the worst of them says what too rare is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::{Events, PARTS, PatternSearch};
use crate::base::{Execution, Result, Watch, Workers, memory};
use crate::math::Word;

/// The memory for a word that is found, with a front end's copy and its column.
const BYTES_PER_WORD: f64 = 200.0;

/// From this many sequences on, one in [`PILOT_STEP`] is searched first, to guess the least support.
const PILOT_FROM: usize = 8192;
const PILOT_STEP: usize = 32;

type Tails = Vec<Range<u32>>;

/// The best is the least, so that the order is total, and what is found depends on no timing.
type Ranked = (Reverse<usize>, usize, Word);

struct Miner<'a> {
    search: &'a PatternSearch,
    /// The events of the types that are frequent.
    codes: Vec<u32>,
    found: Mutex<BinaryHeap<Ranked>>,
    /// The [`merit`] below which no word can be kept.
    least: AtomicU64,
}

/// For each type, a number and the latest tail that it was seen in.
struct Tally {
    numbers: Vec<(u32, u32)>,
    seen: Vec<u32>,
}

/// What [`Ranked`] compares first, as one number of which more is better.
fn merit(support: usize, len: usize) -> u64 {
    (support as u64) << 32 | u64::from(u32::MAX - len as u32)
}

/// Each word with its support, best first.
pub(super) fn search(
    search: &PatternSearch,
    events: &Events,
    sequences: &[Range<usize>],
    workers: &Workers,
) -> Result<Vec<(Word, usize)>> {
    if search.max_words < usize::MAX && sequences.len() >= PILOT_FROM {
        let pilot = Vec::from_iter(sequences.iter().step_by(PILOT_STEP).cloned());
        let least = search.min_count.div_ceil(PILOT_STEP);
        let worst = mine(search, least, events, &pilot, workers)?.pop().map_or(0, |word| word.1);
        // Three standard deviations lower. If that is still too high, too few words are found.
        let guess = worst.saturating_sub(3 * worst.isqrt()) * PILOT_STEP;
        let found = mine(search, guess.max(search.min_count), events, sequences, workers)?;
        if found.len() == search.max_words || guess <= search.min_count {
            return Ok(found);
        }
    }
    mine(search, search.min_count, events, sequences, workers)
}

/// The best words among those in at least `least` sequences.
fn mine(
    search: &PatternSearch,
    least: usize,
    events: &Events,
    sequences: &[Range<usize>],
    workers: &Workers,
) -> Result<Vec<(Word, usize)>> {
    let (mut tally, mut is_frequent) = (Tally::new(search.types), vec![true; search.types]);
    let (codes, tails) = of_types(events, sequences, &is_frequent);
    is_frequent.fill(false);
    for (letter, support) in tally.supports(&codes, &tails) {
        is_frequent[letter] = support >= least;
    }
    drop(codes);
    let (codes, tails) = of_types(events, sequences, &is_frequent);
    let least = AtomicU64::new(merit(least, search.transform.depth));
    let miner = Miner { search, codes, found: Mutex::default(), least };
    let mut letters = miner.extend(&[], &tails, &mut tally)?.into_iter();
    let total = letters.len();
    // The commonest types come first, since they soonest show how common a word has to be.
    while letters.len() > 0 {
        workers.report(1.0 - letters.len() as f64 / total as f64)?;
        let some = Vec::from_iter(letters.by_ref().take(total.div_ceil(16).max(PARTS)));
        let tallies = Mutex::new(Vec::new());
        let work = |(letter, tails): (usize, Tails), execution: &Execution| {
            let idle = || tallies.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let mut tally = spare.unwrap_or_else(|| Tally::new(search.types));
            miner.descend(&mut vec![letter], &tails, &mut tally, &Watch::new(execution))?;
            idle().push(tally);
            Ok(())
        };
        workers.map(some, work)?.into_iter().collect::<Result<()>>()?;
    }
    let found = miner.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(found.into_sorted_vec().into_iter().map(|(support, _, word)| (word, support.0)).collect())
}

/// The steps of some types end to end, and those of each sequence.
fn of_types(events: &Events, sequences: &[Range<usize>], is_wanted: &[bool]) -> (Vec<u32>, Tails) {
    let (mut codes, mut tails) = (Vec::new(), Tails::new());
    for sequence in sequences {
        let (start, mut end) = (codes.len(), codes.len());
        codes.resize(start + sequence.len(), 0);
        // Every event is written and only some are kept, since a branch would often miss.
        for event in sequence.clone() {
            codes[end] = events.codes[event] as u32;
            end += usize::from(is_wanted[events.codes[event]] & (events.weight(event) != 0.0));
        }
        codes.truncate(end);
        tails.push(start as u32..end as u32);
    }
    (codes, tails)
}

impl Miner<'_> {
    /// Whether a word of this support and length could be among the best.
    fn may_keep(&self, support: usize, len: usize) -> bool {
        merit(support, len) >= self.least.load(Relaxed)
    }

    fn descend(
        &self,
        word: &mut Word,
        tails: &Tails,
        tally: &mut Tally,
        watch: &Watch,
    ) -> Result<()> {
        if !self.may_keep(tails.len(), word.len() + 1) {
            return Ok(());
        }
        watch.spend(4 * tails.iter().map(|tail| tail.len() + 1).sum::<usize>())?;
        for (letter, tails) in self.extend(word, tails, tally)? {
            word.push(letter);
            self.descend(word, &tails, tally, watch)?;
            word.pop();
        }
        Ok(())
    }

    /// Keeps the frequent words that are one letter longer. It gives the letters and the tails of
    /// those that may grow further, commonest first.
    fn extend(
        &self,
        word: &[usize],
        tails: &Tails,
        tally: &mut Tally,
    ) -> Result<Vec<(usize, Tails)>> {
        let mut longer = tally.supports(&self.codes, tails);
        longer.retain(|&(_, support)| self.may_keep(support, word.len() + 1));
        longer.sort_unstable_by_key(|&(letter, support)| (Reverse(support), letter));
        self.keep(word, &longer)?;
        if word.len() + 1 == self.search.transform.depth {
            return Ok(Vec::new());
        }
        longer.retain(|&(_, support)| self.may_keep(support, word.len() + 2));
        // Unless sums are strict, an event can also follow itself.
        Ok(tally.tails(&self.codes, tails, &longer, u32::from(self.search.transform.strict)))
    }

    fn keep(&self, word: &[usize], longer: &[(usize, usize)]) -> Result<()> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        for &(letter, support) in longer.iter().take(self.search.max_words) {
            if !self.may_keep(support, word.len() + 1) {
                break;
            }
            found.push((Reverse(support), word.len() + 1, [word, &[letter]].concat()));
            if found.len() > self.search.max_words {
                found.pop();
            }
            if let Some(&(support, len, _)) =
                found.peek().filter(|_| found.len() == self.search.max_words)
            {
                self.least.store(merit(support.0, len), Relaxed);
            }
        }
        let count = found.len();
        // Asking the system takes long, so it is done at each doubling.
        let is_due = count.checked_ilog2() != count.saturating_sub(longer.len()).checked_ilog2();
        let bytes = if is_due { 2.0 * count as f64 * BYTES_PER_WORD } else { 0.0 };
        memory::check(bytes, || format!("the columns of {count} or more words"))
            .map_err(|error| error.advising("set max_words, or raise min_count"))
    }
}

impl Tally {
    fn new(types: usize) -> Self {
        Self { numbers: vec![(0, 0); types], seen: Vec::new() }
    }

    /// The types that are in some of the tails, each with their number.
    fn supports(&mut self, codes: &[u32], tails: &Tails) -> Vec<(usize, usize)> {
        for (number, tail) in (1..).zip(tails) {
            for &code in &codes[tail.start as usize..tail.end as usize] {
                let (support, latest) = &mut self.numbers[code as usize];
                if *support == 0 {
                    self.seen.push(code);
                }
                *support += u32::from(std::mem::replace(latest, number) != number);
            }
        }
        let take = |code: u32| {
            (code as usize, std::mem::take(&mut self.numbers[code as usize]).0 as usize)
        };
        self.seen.drain(..).map(take).collect()
    }

    /// The tails after each of some letters with their supports. They start `skip` after the letter.
    fn tails(
        &mut self,
        codes: &[u32],
        tails: &Tails,
        letters: &[(usize, usize)],
        skip: u32,
    ) -> Vec<(usize, Tails)> {
        let mut after = Vec::with_capacity(letters.len());
        for &(letter, support) in letters {
            after.push((letter, Tails::with_capacity(support)));
            self.numbers[letter].0 = after.len() as u32;
        }
        for (number, tail) in (1..).zip(tails).filter(|_| !letters.is_empty()) {
            for event in tail.clone() {
                let (place, latest) = &mut self.numbers[codes[event as usize] as usize];
                if *place > 0 && std::mem::replace(latest, number) != number {
                    after[*place as usize - 1].1.push(event + skip..tail.end);
                }
            }
        }
        letters.iter().for_each(|&(letter, _)| self.numbers[letter] = (0, 0));
        after
    }
}
