//! Which event types and words of a table become columns.

use foldhash::HashMap;
use sigpath::{Execution, Workers};

use crate::columns::{folded, quoted};
use crate::error::refuse;
use crate::events::EventJob;
use crate::groups::Groups;
use crate::job;
use crate::{EventRecipe, Result};

impl EventRecipe {
    pub(crate) fn fitted(
        &self,
        groups: &Groups,
        counts_words: bool,
        execution: &Execution,
    ) -> Result<Self> {
        if self.vocabulary.is_some() {
            return Ok(self.clone());
        }
        let mut vocabulary = labels(groups);
        // Numbers are in their own order, whether or not the source holds them as text.
        vocabulary.sort_by_cached_key(|name| (name.parse::<i128>().map_err(drop), name.clone()));
        let mut fitted = Self { vocabulary: Some(vocabulary), ..self.clone() };
        if counts_words {
            fitted = fitted.keeping(fitted.common_columns(groups, execution)?)?;
        }
        Ok(fitted)
    }

    /// The recipe whose long result has a row for each word that occurs in each group.
    pub fn census(&self) -> Self {
        // Without weights nothing cancels, and a window has no word that its whole group lacks.
        Self { weight: None, window: None, long: true, min_count: 1, ..self.clone() }
    }

    /// This recipe with only the words at some columns of the whole vocabulary's.
    pub fn keeping(&self, mut columns: Vec<usize>) -> Result<Self> {
        let transform = self.transform(self.vocabulary.as_ref().map_or(0, Vec::len));
        columns.sort_unstable();
        let words = columns.into_iter().map(|column| transform.word(column));
        Ok(Self { words: Some(words.collect::<Result<_, _>>()?), ..self.clone() })
    }

    /// The columns of the words that occur in at least `min_count` groups.
    fn common_columns(&self, groups: &Groups, execution: &Execution) -> Result<Vec<usize>> {
        let (job, mut counts) =
            (EventJob::new(&self.census(), groups)?, HashMap::<usize, usize>::default());
        job::run(&job, groups, &Workers::new(execution), &mut |block| {
            block.words.iter().for_each(|&(_, column)| *counts.entry(column).or_default() += 1);
            Ok(sigpath::check_memory(counts.len() as f64 * 200.0, || {
                format!("the columns of {} or more words", counts.len())
            })?)
        })?;
        counts.retain(|_, count| *count >= self.min_count);
        Ok(counts.into_keys().collect())
    }
}

/// The event types in a table, by their codes.
fn labels(groups: &Groups) -> Vec<String> {
    groups.reader.event.iter().flat_map(|(column, labels)| labels.names(column)).collect()
}

/// One spelling for a label that tools write in several ways, such as `1.0` and `True`.
fn respelled(name: &str) -> &str {
    let whole = name.strip_suffix(".0").filter(|whole| whole.parse::<i128>().is_ok());
    whole
        .or(["true", "false"].into_iter().find(|truth| truth.eq_ignore_ascii_case(name)))
        .unwrap_or(name)
}

/// For each type in a table, its place in the vocabulary.
pub(crate) fn places(vocabulary: &[String], groups: &Groups) -> Vec<Option<usize>> {
    // An exact spelling comes last, and so wins.
    let spellings = vocabulary.iter().map(|name| respelled(name)).zip(0..);
    let known: HashMap<_, _> =
        spellings.chain(vocabulary.iter().map(String::as_str).zip(0..)).collect();
    // Python and Arrow spell floats such as 1e-05 differently.
    let is_float = groups.reader.event.iter().any(|(column, _)| column.data_type().is_floating());
    let bits = |name: &str| name.parse().ok().filter(|_| is_float).map(f64::to_bits);
    let floats: HashMap<_, _> =
        vocabulary.iter().zip(0..).filter_map(|(name, at)| Some((bits(name)?, at))).collect();
    let place = |name: &String| {
        let spelled = known.get(name.as_str()).or(known.get(respelled(name)));
        spelled.or_else(|| floats.get(&bits(name)?)).copied()
    };
    labels(groups).iter().map(place).collect()
}

/// Fails if a table lacks a type of the vocabulary, but has it in other letter case or with spaces.
/// `places` is what [`places`] gave.
pub(crate) fn check_near_misses(
    vocabulary: &[String],
    places: &[Option<usize>],
    groups: &Groups,
) -> Result<()> {
    if !places.contains(&None) {
        return Ok(());
    }
    let mut absent: Vec<_> = vocabulary.iter().map(Some).collect();
    places.iter().flatten().for_each(|&place| absent[place] = None);
    let absent: HashMap<_, _> =
        absent.into_iter().flatten().map(|name| (folded(name), name)).collect();
    for (label, _) in labels(groups).iter().zip(places).filter(|(_, place)| place.is_none()) {
        if let Some(known) = absent.get(&folded(label)) {
            refuse!(
                "the table has the event type {}, but the vocabulary has {}; spell them alike, or \
                 remove those rows",
                quoted(label),
                quoted(known)
            );
        }
    }
    Ok(())
}
