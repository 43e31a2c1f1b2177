//! Names for features: `S(x)`, `S(x>y)` for x and then y, `logS(x>(x>y))` for a bracket.

use std::collections::HashSet;

use crate::basis::Brackets;
use crate::transform::Terms;
use crate::{Basis, Result, Transform, Word};

/// The names `x0`, `x1`, … for channels that have none.
pub fn channel_names(channels: usize) -> Result<Vec<String>> {
    crate::runtime::memory::check(channels as f64 * 64.0, || {
        format!("the names of {channels} channels")
    })?;
    Ok((0..channels).map(|channel| format!("x{channel}")).collect())
}

impl Transform {
    /// A name for each feature, given the channels' names.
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
        let shape = self.shape(channels.len())?;
        let letters = unique(channels.iter().map(|name| harmless(name.as_ref())).collect());
        let spell = |words: &[Word]| -> Vec<String> {
            words
                .iter()
                .map(|word| {
                    word.iter()
                        .map(|&letter| letters[letter].as_str())
                        .collect::<Vec<_>>()
                        .join(">")
                })
                .collect()
        };
        let bodies = match &self.terms {
            Terms { words: Some(words), .. } => spell(words),
            Terms { areas: true, .. } => spell(&shape.words()?[shape.channels..]),
            Terms { basis: None | Some(Basis::Expanded), .. } => spell(&shape.words()?),
            Terms { basis: Some(Basis::Lyndon), .. } => spell(&shape.lyndon_words()?),
            Terms { basis: Some(basis), .. } => {
                shape.check_size(shape.bytes_per_listed_word() / shape.depth as f64)?;
                spell_brackets(&Brackets::new(shape, *basis), &letters)
            }
        };
        let function = match self.terms {
            Terms { areas: true, .. } => "A",
            Terms { basis: Some(_), .. } => "logS",
            _ => "S",
        };
        let constant = self.constant.then(String::new);
        Ok(constant.into_iter().chain(bodies).map(|body| format!("{function}({body})")).collect())
    }
}

fn spell_brackets(brackets: &Brackets, letters: &[String]) -> Vec<String> {
    let mut names = letters.to_vec();
    for element in letters.len()..brackets.len() {
        let nested = |half: usize| {
            if half < letters.len() { names[half].clone() } else { format!("({})", names[half]) }
        };
        let name = brackets
            .halves(element)
            .map(|(left, right)| format!("{}>{}", nested(left), nested(right)));
        names.extend(name);
    }
    names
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
