//! Which event types and words of a table become columns.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sigpath::{EventTransform, Execution, GapRule, Transform, Words, Workers, folded};

use crate::columns::quoted;
use crate::cutoffs::Cutoffs;
use crate::error::refuse;
use crate::events::EventFeaturizer;
use crate::groups::Groups;
use crate::recipe::{check_options, for_table};
use crate::tasks;
use crate::{EventRecipe, Evidence, Result};

impl EventRecipe {
    /// Fails if the options do not fit together.
    pub(crate) fn check(&self) -> Result<()> {
        check_options(&self.transform, &self.grouping)?;
        if self.event.is_empty() {
            refuse!("event names no column");
        }
        self.transform.check_gap()?;
        let plain = self.transform.clone().words(Words::All).gap(GapRule::None);
        let over_one_type = EventTransform::of(plain, 1);
        over_one_type.feature_count()?;
        if !over_one_type.is_sparse() {
            refuse!("events in a table take no augmentation but time");
        }
        if self.max_words.is_some() && !self.transform.augment.is_empty() {
            refuse!("max_words searches words of events alone, so it takes no augmentation");
        }
        if self.transform.gap == GapRule::Auto
            && (self.max_words.is_none() || self.vocabulary.is_some())
        {
            refuse!(
                "the gap \"auto\" is picked by a search, so it needs max_words and no vocabulary"
            );
        }
        match (&self.vocabulary, &self.transform.words) {
            (_, Words::Named(_)) | (Some(_), Words::All | Words::Independent)
                if self.max_words.is_some() =>
            {
                refuse!("a vocabulary or named words settle the columns, so they take no max_words")
            }
            (None, Words::Chosen(_)) => {
                refuse!("words need a vocabulary to number their letters by; or give their names")
            }
            (_, Words::Named(_)) if self.min_count > 1 => {
                refuse!("words that are named all get columns, so they take no minimum count")
            }
            (Some(_), Words::All | Words::Independent) if self.min_count > 1 => {
                refuse!("a vocabulary gives every word over it, so it takes no minimum count")
            }
            (Some(types), Words::All | Words::Independent) if types.is_empty() => {
                refuse!("the vocabulary is empty")
            }
            _ => {}
        }
        let mut seen = HashSet::default();
        match self.types().iter().find(|name| !seen.insert(*name)) {
            Some(name) => refuse!("the vocabulary has {name:?} twice"),
            None => Ok(()),
        }
    }

    /// The vocabulary, which is empty until one is given or fitted.
    #[doc(hidden)]
    pub fn types(&self) -> &[String] {
        self.vocabulary.as_deref().unwrap_or_default()
    }

    /// Its transform, for events that are coded by their places in the vocabulary.
    pub fn event_transform(&self) -> EventTransform<'static> {
        EventTransform::of(self.lettered_transform(), self.types().len())
    }

    /// Its transform as it is run on a table, with the vocabulary for the names of its letters.
    pub(crate) fn lettered_transform(&self) -> Transform {
        let mut transform = for_table(&self.transform, &self.grouping);
        // Only words that are named need the names, of which there may be millions.
        transform.names = matches!(transform.words, Words::Named(_)).then(|| self.types().into());
        transform
    }

    /// The features of one window or of a list. A recipe that was fitted to few events may have none.
    #[doc(hidden)]
    pub fn word_count(&self) -> Result<usize> {
        let has_none = matches!(&self.transform.words, Words::Chosen(words) if words.is_empty());
        if has_none || self.types().is_empty() {
            return Ok(0);
        }
        Ok(self.event_transform().feature_count()?)
    }

    /// This recipe with a table's types as its vocabulary, unless it has one. With `counts_words`,
    /// and unless it names its words, it keeps only those that are common in the table.
    pub(crate) fn fitted(
        &self,
        groups: &Groups,
        counts_words: bool,
        execution: &Execution,
    ) -> Result<Self> {
        if groups.source.target().is_some()
            && (self.max_words.is_none() || self.vocabulary.is_some())
        {
            let max_words = groups.source.spell("max_words");
            refuse!(
                "a target guides the search for words, so it needs {max_words}, in a recipe that is not yet fitted"
            );
        }
        if self.vocabulary.is_some() {
            return Ok(self.clone());
        }
        let mut vocabulary = labels(groups);
        // Whole numbers are sorted by value, whether or not the source holds them as text.
        vocabulary.sort_by_cached_key(|name| (name.parse::<i128>().map_err(drop), name.clone()));
        let fitted = Self { vocabulary: Some(vocabulary), ..self.clone() };
        if !counts_words || !matches!(self.transform.words, Words::All | Words::Independent) {
            return Ok(fitted);
        }
        if groups.source.target().is_some() && fitted.types().is_empty() {
            refuse!("the log has no events to search");
        }
        // The search holds the whole log, which repays it only where it can prune.
        let fitted =
            if self.searches() && self.transform.augment.is_empty() && !fitted.types().is_empty() {
                fitted.searched(groups, execution)?
            } else {
                fitted.keeping(fitted.common_columns(groups, execution)?)?
            };
        Ok(if groups.cutoffs.is_some() || self.max_words.is_some() {
            fitted.without_unused_types()
        } else {
            fitted
        })
    }

    /// Whether fitting keeps only some of the words that occur.
    pub(crate) fn searches(&self) -> bool {
        self.max_words.is_some() || self.min_count > 1
    }

    /// This recipe with only the types in its chosen words, and so none that came after a cut-off.
    #[doc(hidden)]
    pub fn without_unused_types(self) -> Self {
        let Words::Chosen(words) = &self.transform.words else { return self };
        let clocks = self.transform.augment.len();
        let used =
            Vec::from_iter(BTreeSet::from_iter((0..clocks).chain(words.iter().flatten().copied())));
        let renumber = |letter: &usize| used.partition_point(|other| other < letter);
        let words = Vec::from_iter(words.iter().map(|word| word.iter().map(renumber).collect()));
        let types = used[clocks..].iter().map(|letter| self.types()[letter - clocks].clone());
        Self {
            vocabulary: Some(types.collect()),
            transform: self.transform.clone().words(words),
            ..self
        }
    }

    /// The recipe whose long result has a row for each word that occurs in each group.
    #[doc(hidden)]
    pub fn census(&self) -> Self {
        // Without weights nothing cancels, and a window has no word that its whole group lacks.
        let mut transform = self.transform.clone().window(None).gap(GapRule::None);
        // Which words are independent depends on the window, so `keeping` settles that.
        if transform.words == Words::Independent {
            transform.words = Words::All;
        }
        Self { transform, weight: None, long: true, min_count: 1, max_words: None, ..self.clone() }
    }

    /// This recipe with only the words at some columns of its [census](Self::census), each with its
    /// support. If it asks for independent words, each must also be so in at least one of its windows.
    #[doc(hidden)]
    pub fn keeping(&self, mut columns: Vec<(usize, usize)>) -> Result<Self> {
        columns.sort_unstable();
        let (columns, supports): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut words = Vec::new();
        if !columns.is_empty() {
            words.extend(
                self.census().event_transform().words_at(&columns)?.into_iter().zip(supports),
            );
            // Without time every word is independent, and there may be too many to list.
            if self.transform.words == Words::Independent && !self.transform.augment.is_empty() {
                let all = Vec::from_iter(0..self.word_count()?);
                let independent = HashSet::from_iter(self.event_transform().words_at(&all)?);
                words.retain(|(word, _)| independent.contains(word));
            }
        }
        let (words, supports): (Vec<_>, Vec<_>) = words.into_iter().unzip();
        let evidence = self.searches().then(|| Evidence { supports, ..Evidence::default() });
        Ok(Self {
            transform: self.transform.clone().patterns(&[]).words(words),
            evidence,
            ..self.clone()
        })
    }

    /// The columns and supports of the words that occur in at least `min_count` groups, and with
    /// cut-offs, by the last of each.
    fn common_columns(
        &self,
        groups: &Groups,
        execution: &Execution,
    ) -> Result<Vec<(usize, usize)>> {
        let (census, mut counts) = (self.census(), HashMap::<usize, usize>::default());
        let featurizer = EventFeaturizer::new(&census)?.for_table(&census, groups)?;
        let cutoffs = groups.cutoffs.as_ref().map(Cutoffs::last_spans);
        tasks::run(
            &featurizer,
            groups,
            cutoffs.as_deref(),
            &Workers::new(execution),
            &mut |block| {
                block.words.iter().for_each(|&(_, column)| *counts.entry(column).or_default() += 1);
                Ok(sigpath::check_memory(counts.len() as f64 * 200.0, || {
                    format!("the columns of {} or more words", counts.len())
                })?)
            },
        )?;
        counts.retain(|_, count| *count >= self.min_count);
        Ok(counts.into_iter().collect())
    }
}

/// The event types in a table, by their codes.
fn labels(groups: &Groups) -> Vec<String> {
    groups.parser.event.names()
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
    let is_float =
        matches!(&groups.parser.event.columns[..], [only] if only.data_type().is_floating());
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
