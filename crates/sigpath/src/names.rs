//! Names for features: `S(x)`, `S(x>y)` for x and then y, `logS(x>(x>y))` for a bracket.

use std::collections::HashSet;
use std::sync::Arc;

use crate::basis::Brackets;
use crate::runtime::{Watch, memory};
use crate::transform::Terms;
use crate::{Basis, Execution, Result, Shape, Transform, Window, Word};

/// Making a name takes about as long as this many arithmetic operations.
const WORK_PER_NAME: usize = 512;

/// The names `x0`, `x1`, … for channels that have none.
pub fn channel_names(channels: usize) -> Result<Vec<String>> {
    memory::check(channels as f64 * 64.0, || format!("the names of {channels} channels"))?;
    Ok((0..channels).map(|channel| format!("x{channel}")).collect())
}

impl Transform {
    /// A name for each feature, given the names of the input's channels. With dyadic windows or
    /// intervals, they cover all of a path's rows: `w1.0_S(x)` is in the first window of level 1.
    ///
    /// Characters that LightGBM or XGBoost reject, or that would make a name ambiguous, become
    /// `_`. Channels that then share a name are numbered.
    ///
    /// ```
    /// let names = sigpath::Transform::signature(1).feature_names(&["bid [€]", "ask", "ask"])?;
    /// assert_eq!(names, ["S(bid _€_)", "S(ask)", "S(ask_2)"]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn feature_names(&self, channels: &[impl AsRef<str>]) -> Result<Vec<String>> {
        self.feature_names_with(channels, &Execution::default())
    }

    /// Like [`Self::feature_names`], with a way to interrupt a long list.
    pub fn feature_names_with(
        &self,
        channels: &[impl AsRef<str>],
        execution: &Execution,
    ) -> Result<Vec<String>> {
        let named = self.with_names(channels);
        let (shape, watch) = (named.shape(channels.len())?, &Watch::new(execution));
        let count = self.count_features(shape)? as f64 * self.fixed_row_count().unwrap_or(1) as f64;
        memory::check(count * shape.bytes_per_listed_word(), || format!("{count} names"))?;
        let WordNames { letters, labels, .. } = self.word_names(channels)?;
        let spell = |words: &mut dyn Iterator<Item = Word>| -> Result<Vec<String>> {
            words.map(|word| watch.spend(WORK_PER_NAME).map(|()| join(&word, &letters))).collect()
        };
        let (function, bodies) = match &self.terms() {
            Terms { areas: true, .. } => ("A", spell(&mut shape.words()?.skip(shape.channels))?),
            Terms { words, basis, .. } => (
                if basis.is_some() { "logS" } else { "S" },
                match (words, basis) {
                    (Some(words), _) => spell(&mut words.iter().cloned())?,
                    (_, None | Some(Basis::Expanded)) => spell(&mut shape.words()?)?,
                    (_, Some(Basis::Lyndon)) => spell(&mut shape.lyndon_words()?)?,
                    (_, Some(basis)) => {
                        spell_brackets(&Brackets::new(shape, *basis, watch)?, &letters, watch)?
                    }
                },
            ),
        };
        let mut names = Vec::with_capacity(count as usize);
        for label in labels {
            for body in
                self.constant.then_some("").into_iter().chain(bodies.iter().map(String::as_str))
            {
                names.push([&label, function, "(", body, ")"].concat());
                watch.spend(WORK_PER_NAME)?;
            }
        }
        // Only chosen words can repeat.
        Ok(if self.terms().words.is_some() { unique(names) } else { names })
    }

    pub(crate) fn word_names(&self, channels: &[impl AsRef<str>]) -> Result<WordNames> {
        let named = self.with_names(channels);
        let names = &named.pipeline(channels.len())?.names;
        let labels = self.window.as_ref().and_then(Window::labels);
        Ok(WordNames {
            shape: named.shape(channels.len())?,
            words: self.terms().words.clone(),
            letters: unique(names.iter().map(|name| harmless(name)).collect()),
            labels: labels.unwrap_or_else(|| vec![String::new()]),
        })
    }

    fn with_names(&self, channels: &[impl AsRef<str>]) -> Self {
        self.clone().channel_names(channels.iter().map(|name| name.as_ref().into()).collect())
    }
}

/// Names a signature's terms one at a time.
pub struct WordNames {
    shape: Shape,
    words: Option<Arc<[Word]>>,
    letters: Vec<String>,
    labels: Vec<String>,
}

impl WordNames {
    /// The name of a column in one of a fixed number of windows, or with any others, in window 0.
    pub fn get(&self, window: usize, column: usize) -> String {
        let body = match &self.words {
            Some(words) => join(&words[column], &self.letters),
            None => join(&self.shape.word_at(column), &self.letters),
        };
        [&self.labels[window], "S(", &body, ")"].concat()
    }
}

fn join(word: &[usize], letters: &[String]) -> String {
    word.iter().map(|&letter| letters[letter].as_str()).collect::<Vec<_>>().join(">")
}

fn spell_brackets(brackets: &Brackets, letters: &[String], watch: &Watch) -> Result<Vec<String>> {
    let mut names = letters.to_vec();
    for (left, right) in (0..brackets.len()).filter_map(|element| brackets.halves(element)) {
        let nested = |half: usize| {
            if half < letters.len() { names[half].clone() } else { format!("({})", names[half]) }
        };
        names.push(format!("{}>{}", nested(left), nested(right)));
        watch.spend(WORK_PER_NAME)?;
    }
    Ok(names)
}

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
    let mut repeats = std::collections::HashMap::new();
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
