//! The words that occur in the most sequences, by PrefixSpan (Pei and others, 2001).
//!
//! A word's *tails* are what follows its earliest match in each sequence that holds it. One pass
//! over them counts the sequences of that word followed by each type. No word is in more sequences
//! than its prefix, so the search stops at any that is too rare. Once `max_words` have been found,
//! the rarest of them says what too rare is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::{Events, PARTS, PatternSearch};
use crate::base::{Execution, Result, Watch, Workers, memory};
use crate::math::Word;

/// The memory for a word that is found, with a front end's copy and its column.
const BYTES_PER_WORD: f64 = 200.0;

type Tails = Vec<Range<u32>>;

/// The best is the least, so that the order is total, and what is found depends on no timing.
type Ranked = (Reverse<usize>, usize, Word);

struct Miner<'a> {
    search: &'a PatternSearch,
    /// The events of the types that are frequent.
    codes: Vec<u32>,
    found: Mutex<BinaryHeap<Ranked>>,
    /// The support below which no word can be kept.
    least: AtomicUsize,
}

/// For each type, a number and the latest tail that it was seen in.
struct Tally {
    numbers: Vec<(u32, u32)>,
    seen: Vec<u32>,
}

/// Each word with its support, best first.
pub(super) fn search(
    search: &PatternSearch,
    events: &Events,
    sequences: Vec<Range<usize>>,
    workers: &Workers,
) -> Result<Vec<(Word, usize)>> {
    let (mut codes, mut tails) = (Vec::new(), Tails::new());
    for sequence in sequences {
        let start = codes.len() as u32;
        let steps = sequence.filter(|&event| events.weight(event) != 0.0);
        codes.extend(steps.map(|event| events.codes[event] as u32));
        tails.push(start..codes.len() as u32);
    }
    let least = AtomicUsize::new(search.min_count);
    let miner = Miner { search, codes, found: Mutex::default(), least };
    let mut letters = miner.extend(&[], &tails, &mut Tally::new(search.types))?.into_iter();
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

impl Miner<'_> {
    fn descend(
        &self,
        word: &mut Word,
        tails: &Tails,
        tally: &mut Tally,
        watch: &Watch,
    ) -> Result<()> {
        if tails.len() < self.least.load(Relaxed) {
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
        let mut longer = tally.supports(&self.codes, tails, self.least.load(Relaxed));
        longer.sort_unstable_by_key(|&(letter, support)| (Reverse(support), letter));
        self.keep(word, &longer)?;
        if word.len() + 1 == self.search.transform.depth {
            return Ok(Vec::new());
        }
        let least = self.least.load(Relaxed);
        longer.retain(|&(_, support)| support >= least);
        // Unless sums are strict, an event can also follow itself.
        Ok(tally.tails(&self.codes, tails, &longer, u32::from(self.search.transform.strict)))
    }

    fn keep(&self, word: &[usize], longer: &[(usize, usize)]) -> Result<()> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        for &(letter, support) in longer.iter().take(self.search.max_words) {
            if support < self.least.load(Relaxed) {
                break;
            }
            found.push((Reverse(support), word.len(), [word, &[letter]].concat()));
            if found.len() > self.search.max_words {
                found.pop();
            }
            if let Some((support, ..)) =
                found.peek().filter(|_| found.len() == self.search.max_words)
            {
                self.least.store(support.0, Relaxed);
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

    /// The types that are in at least `least` of the tails, each with that number.
    fn supports(&mut self, codes: &[u32], tails: &Tails, least: usize) -> Vec<(usize, usize)> {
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
        self.seen.drain(..).map(take).filter(|&(_, support)| support >= least).collect()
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
