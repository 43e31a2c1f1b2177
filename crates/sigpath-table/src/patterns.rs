//! What a search found, as a recipe keeps it and as a table shows it.

use serde::{Deserialize, Serialize};
use sigpath::{EventTransform, Gap, Pattern, Words};

use crate::error::refuse;
use crate::{EventRecipe, Result};

/// Why a recipe has its words. Each list has an entry for each word, or is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// See [`Pattern::support`].
    pub supports: Vec<usize>,
    /// With a target. See [`Pattern::score`].
    pub scores: Vec<f64>,
    /// With a target of more than two classes. See [`Pattern::class`].
    pub classes: Vec<Option<String>>,
}

impl Evidence {
    pub(crate) fn of_frequent(found: &[Pattern]) -> Self {
        Self { supports: found.iter().map(|pattern| pattern.support).collect(), ..Self::default() }
    }

    pub(crate) fn of_telling(found: &[Pattern], classes: &[String]) -> Self {
        let class = |pattern: &Pattern| pattern.class.map(|class| classes[class].clone());
        Self {
            scores: found.iter().map(|pattern| pattern.score).collect(),
            classes: found.iter().filter(|_| classes.len() > 2).map(class).collect(),
            ..Self::of_frequent(found)
        }
    }
}

/// One of a recipe's [patterns](EventRecipe::patterns).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedPattern<'a> {
    /// That of its feature, without the prefix of any window.
    pub name: String,
    /// Its types, in order.
    pub events: Vec<&'a str>,
    /// Its gap.
    pub gap: Option<Gap>,
    /// The number of groups that it occurs in.
    pub support: usize,
    /// The size of [`Pattern::score`], or without a target, its support.
    pub score: f64,
    /// 1 or −1 as it goes with the target or against it, and 0 without one.
    pub sign: i8,
    /// Of more than two classes, the one that its sign is about.
    pub class: Option<&'a str>,
}

impl EventRecipe {
    /// The words that a search found, best first.
    pub fn patterns(&self) -> Result<Vec<NamedPattern<'_>>> {
        let (words, Evidence { supports, scores, classes }) = match (
            &self.transform.words,
            &self.evidence,
        ) {
            (Words::Chosen(words), Some(evidence)) if evidence.supports.len() == words.len() => {
                (words, evidence)
            }
            _ => refuse!(
                "this recipe has no patterns; fit one that has max_words, or a min_count above 1"
            ),
        };
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let transform = EventTransform::of(self.transform.clone().window(None), self.types().len());
        let (names, clocks) =
            (transform.feature_names(self.types())?, self.transform.augment.len());
        let event = |letter: &usize| letter.checked_sub(clocks).map_or("t", |at| &self.types()[at]);
        let pattern = |(column, name): (usize, String)| NamedPattern {
            name,
            events: words[column].iter().map(event).collect(),
            gap: self.transform.gap.of(column).filter(|_| words[column].len() > 1),
            support: supports[column],
            score: scores.get(column).map_or(supports[column] as f64, |score| score.abs()),
            sign: scores.get(column).map_or(0, |score| score.signum() as i8),
            class: classes.get(column).and_then(Option::as_deref),
        };
        let mut patterns = Vec::from_iter(names.into_iter().enumerate().map(pattern));
        patterns.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(patterns)
    }
}
