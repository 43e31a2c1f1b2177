//! Names for features: `S(x)`, `S(x>y)` for x and then y, `logS(x>(x>y))` for a bracket.

use std::collections::{HashMap, HashSet};

use super::augment::Pipeline;
use super::resolve::{resolve_pipeline, resolve_terms};
use crate::base::{Error, Result, Watch, memory};
use crate::engine::Terms;
use crate::input::{matching_names, some_of};
use crate::math::{Brackets, Word};
use crate::spec::{Gap, GapRule, Output, Transform, Window};

/// Making a name takes about as long as this many arithmetic operations.
const WORK_PER_NAME: usize = 512;

/// Names a transform's features, all at once or one at a time.
pub struct WordNames {
    /// The terms of each window of a list, with the prefix of their names.
    windows: Vec<(Terms, String)>,
    constant: bool,
    gaps: GapRule,
    letters: Vec<String>,
    /// The prefix of each of a fixed number of rows, or just an empty one.
    labels: Vec<String>,
}

impl WordNames {
    pub(crate) fn new(transform: &Transform, channels: &[impl AsRef<str>]) -> Result<Self> {
        let names = channels.iter().map(|name| name.as_ref().into()).collect();
        let named = &transform.clone().channel_names(names);
        let is_list = matches!(named.window, Some(Window::Several(_)));
        let of_window = |one: &Transform| {
            let prefix = one.window.as_ref().filter(|_| is_list).map(|window| window.label() + "_");
            Ok((resolve_terms(one, channels.len())?, prefix.unwrap_or_default()))
        };
        let windows = named.each_window()?.iter().map(of_window).collect::<Result<_>>()?;
        let rows = named.window.as_ref().and_then(Window::fixed_count).unwrap_or(1);
        memory::check(64.0 * rows as f64, || format!("the names of {rows} windows"))?;
        Ok(Self {
            windows,
            constant: transform.constant,
            gaps: transform.gaps(),
            letters: letter_names(&*resolve_pipeline(named, channels.len())?),
            labels: named.window.as_ref().and_then(Window::labels).unwrap_or(vec![String::new()]),
        })
    }

    /// The name of a signature's column in one of a fixed number of windows, or else in window 0.
    pub fn get(&self, window: usize, column: usize) -> Result<String> {
        let (index, word) = word_in(self.windows.iter().map(|(terms, _)| terms), column)?;
        let (terms, prefix) = &self.windows[index];
        let suffix = self.suffix(column % terms.len()?);
        Ok([&self.labels[window], prefix, "S(", &self.spell(&word), ")", &suffix].concat())
    }

    pub(crate) fn list(&self, watch: &Watch) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (terms, prefix) in &self.windows {
            let count = (terms.len()? as f64 + f64::from(self.constant)) * self.labels.len() as f64;
            let all = count * self.windows.len() as f64;
            memory::check(all * terms.shape.bytes_per_listed_word(), || format!("{all} names"))?;
            let spell = |word: Word| watch.spend(WORK_PER_NAME).map(|()| self.spell(&word));
            let bodies = match terms.each_word()? {
                Some(words) => words.map(spell).collect::<Result<_>>()?,
                None => self.spell_brackets(terms, watch)?,
            };
            let function = match terms.output {
                Output::Signature => "S",
                Output::LogSignature(_) => "logS",
                Output::LevyArea => "A",
            };
            names.reserve(count as usize);
            for label in &self.labels {
                let empty = self.constant.then(String::new);
                for (column, body) in empty.iter().chain(&bodies).enumerate() {
                    names.push(
                        [label, prefix, function, "(", body, ")", &self.suffix(column)].concat(),
                    );
                    watch.spend(WORK_PER_NAME)?;
                }
            }
        }
        // Only chosen words can repeat.
        Ok(if self.windows[0].0.chosen().is_some() { unique(names) } else { names })
    }

    /// A gap is part of a name only where the words may differ in it.
    fn suffix(&self, column: usize) -> String {
        let gap = self.gaps.of(column).filter(|_| matches!(self.gaps, GapRule::Each(_)));
        gap.map(|gap| format!("~{gap}")).unwrap_or_default()
    }

    fn spell(&self, word: &[usize]) -> String {
        Vec::from_iter(word.iter().map(|&letter| self.letters[letter].as_str())).join(">")
    }

    fn spell_brackets(&self, terms: &Terms, watch: &Watch) -> Result<Vec<String>> {
        let basis = terms.output.basis().unwrap_or_default();
        let (brackets, mut names) =
            (Brackets::new(terms.shape, basis, watch)?, self.letters.clone());
        for (left, right) in (0..brackets.len()).filter_map(|element| brackets.halves(element)) {
            let nested = |half: usize| {
                if half < self.letters.len() {
                    names[half].clone()
                } else {
                    format!("({})", names[half])
                }
            };
            names.push(format!("{}>{}", nested(left), nested(right)));
            watch.spend(WORK_PER_NAME)?;
        }
        Ok(names)
    }
}

/// Which of some windows side by side has a column, and its word there.
pub(crate) fn word_in<'a>(
    windows: impl Iterator<Item = &'a Terms>,
    column: usize,
) -> Result<(usize, Word)> {
    let mut start = 0;
    for (index, terms) in windows.enumerate() {
        if column - start < terms.len()? {
            return Ok((index, terms.word(column - start)));
        }
        start += terms.len()?;
    }
    Err(Error::Invalid(format!("there is no column {column} among {start}")))
}

/// The word of each feature with one of these names. `x>y` will do for `S(x>y)`.
pub(super) fn words_named(names: &[String], pipeline: &Pipeline) -> Result<Vec<Word>> {
    let letters = letter_names(pipeline);
    let exact: HashMap<_, _> = letters.iter().map(String::as_str).zip(0..).collect();
    let word = |name: &String| {
        let name = Gap::split_name(name).0;
        let inner = ["S(", "logS("].iter().find_map(|start| name.trim().strip_prefix(start));
        let body = inner.and_then(|inner| inner.strip_suffix(')')).unwrap_or(name);
        let letter = |letter: &str| match exact.get(letter) {
            Some(&exact) => Ok(exact),
            None if let [only] = matching_names(&letters, letter)[..] => Ok(only),
            None => Err(Error::Invalid(format!(
                "the word {name:?} has no channel {letter:?}; write one like \"S({0}>{0})\", \
                 from the channels {1}",
                letters[0],
                some_of(&letters)
            ))),
        };
        if body.is_empty() && inner.is_some() {
            Ok(Word::new())
        } else {
            body.split('>').map(letter).collect()
        }
    };
    names.iter().map(word).collect()
}

fn letter_names(pipeline: &Pipeline) -> Vec<String> {
    unique(pipeline.names.iter().map(|name| harmless(name)).collect())
}

/// A name without what LightGBM or XGBoost reject, or what would make a word ambiguous.
fn harmless(name: &str) -> String {
    let open = name.chars().try_fold(0_usize, |open, c| match c {
        '(' => Some(open + 1),
        ')' => open.checked_sub(1),
        _ => Some(open),
    });
    let rejected = |c: char| {
        c.is_control() || ",[]{}<>\":".contains(c) || (open != Some(0) && "()".contains(c))
    };
    if name.is_empty() { "_".into() } else { name.replace(rejected, "_") }
}

/// Numbers the repeats, without taking a name that is already in use.
fn unique(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut repeats = HashMap::new();
    let number = |name: String| {
        let count = repeats.entry(name.clone()).or_insert(0_usize);
        loop {
            *count += 1;
            let numbered = format!("{name}_{count}");
            if *count == 1 || taken.insert(numbered.clone()) {
                return if *count == 1 { name } else { numbered };
            }
        }
    };
    names.into_iter().map(number).collect()
}
