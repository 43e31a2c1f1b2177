//! Names for features: `S(x)`, `S(x>y)` for x and then y, `logS(x>(x>y))` for a bracket.

use std::collections::{HashMap, HashSet};

use super::augment::Pipeline;
use super::resolve::{resolve_pipeline, resolve_terms};
use crate::base::{Error, Result, Watch, memory};
use crate::engine::Terms;
use crate::input::{matching_names, some_of};
use crate::math::{Brackets, Word};
use crate::spec::{Output, Transform, Window};

/// Making a name takes about as long as this many arithmetic operations.
const WORK_PER_NAME: usize = 512;

/// Names a transform's features, all at once or one at a time.
pub struct WordNames {
    terms: Terms,
    constant: bool,
    letters: Vec<String>,
    /// The prefix of each of a fixed number of windows, or just an empty one.
    labels: Vec<String>,
}

impl WordNames {
    pub(crate) fn new(transform: &Transform, channels: &[impl AsRef<str>]) -> Result<Self> {
        let names = channels.iter().map(|name| name.as_ref().into()).collect();
        let named = &transform.clone().channel_names(names);
        let terms = resolve_terms(named, channels.len())?;
        let windows = named.window.as_ref().and_then(Window::fixed_count).unwrap_or(1);
        memory::check(64.0 * windows as f64, || format!("the names of {windows} windows"))?;
        Ok(Self {
            terms,
            constant: transform.constant,
            letters: letter_names(&*resolve_pipeline(named, channels.len())?),
            labels: named.window.as_ref().and_then(Window::labels).unwrap_or(vec![String::new()]),
        })
    }

    /// The name of a signature's column in one of a fixed number of windows, or else in window 0.
    pub fn get(&self, window: usize, column: usize) -> String {
        [&self.labels[window], "S(", &self.spell(&self.terms.word(column)), ")"].concat()
    }

    pub(crate) fn list(&self, watch: &Watch) -> Result<Vec<String>> {
        let Terms { shape, output, .. } = self.terms;
        let count =
            (self.terms.len()? as f64 + f64::from(self.constant)) * self.labels.len() as f64;
        memory::check(count * shape.bytes_per_listed_word(), || format!("{count} names"))?;
        let spell = |word: Word| watch.spend(WORK_PER_NAME).map(|()| self.spell(&word));
        let bodies = match self.terms.each_word()? {
            Some(words) => words.map(spell).collect::<Result<_>>()?,
            None => self.spell_brackets(watch)?,
        };
        let function = match output {
            Output::Signature => "S",
            Output::LogSignature(_) => "logS",
            Output::LevyArea => "A",
        };
        let mut names = Vec::with_capacity(count as usize);
        for label in &self.labels {
            for body in self.constant.then_some(&String::new()).into_iter().chain(&bodies) {
                names.push([label, function, "(", body, ")"].concat());
                watch.spend(WORK_PER_NAME)?;
            }
        }
        // Only chosen words can repeat.
        Ok(if self.terms.chosen().is_some() { unique(names) } else { names })
    }

    fn spell(&self, word: &[usize]) -> String {
        Vec::from_iter(word.iter().map(|&letter| self.letters[letter].as_str())).join(">")
    }

    fn spell_brackets(&self, watch: &Watch) -> Result<Vec<String>> {
        let basis = self.terms.output.basis().unwrap_or_default();
        let (brackets, mut names) =
            (Brackets::new(self.terms.shape, basis, watch)?, self.letters.clone());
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

/// The word of each feature with one of these names. `x>y` will do for `S(x>y)`.
pub(super) fn words_named(names: &[String], pipeline: &Pipeline) -> Result<Vec<Word>> {
    let letters = letter_names(pipeline);
    let exact: HashMap<_, _> = letters.iter().map(String::as_str).zip(0..).collect();
    let word = |name: &String| {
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
