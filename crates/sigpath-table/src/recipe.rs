//! What to compute from a table, in a form that can be saved.
//!
//! The names and meanings of the fields here, and of the types in them, are the stored format.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use sigpath::{Augmentation, Basis, EventTransform, Execution, Missing, Transform, Window, Word};

use crate::columns::{Column, listed};
use crate::error::refuse;
use crate::grouping::Grouping;
use crate::{Features, Reading, Result, Settings, Source, find_column};

/// The columns that make up a path. There is no default, or a label could slip into the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channels {
    /// Every column but `by`, `time` and those excluded.
    All,
    /// These, in this order.
    #[serde(untagged)]
    Named(Vec<String>),
}

/// Features of a table whose rows are the points of paths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The length of the longest words.
    pub depth: usize,
    /// The columns of the path.
    pub channels: Channels,
    /// The columns that [`Channels::All`] leaves out.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// The columns that tell the series apart.
    #[serde(default)]
    pub by: Vec<String>,
    /// The column that orders each series and gives its times.
    pub time: Option<String>,
    /// The column of each row's time of day, where `time` holds only its date.
    pub time_of_day: Option<String>,
    /// A `strftime` pattern for times that are text, or `epoch-s`, `epoch-ms`, `epoch-us`,
    /// `epoch-ns` or `epoch-d` for what numbers count.
    pub time_format: Option<String>,
    /// See [`Transform::augment`].
    #[serde(default)]
    pub augment: Vec<Augmentation>,
    /// See [`Transform::window`].
    pub window: Option<Window>,
    /// Present for a log-signature.
    pub basis: Option<Basis>,
    /// See [`Transform::words`].
    pub words: Option<Vec<Word>>,
    /// See [`Transform::constant`].
    #[serde(default)]
    pub constant: bool,
    /// See [`Transform::strict`].
    #[serde(default)]
    pub strict: bool,
    /// What becomes of nulls and NaN in the channels.
    #[serde(default)]
    pub missing: Missing,
    /// How the cells are read.
    #[serde(default)]
    pub reading: Reading,
}

impl Recipe {
    /// The signature of the whole table as one series.
    pub fn new(depth: usize, channels: Channels) -> Self {
        Self {
            depth,
            channels,
            exclude: Vec::new(),
            by: Vec::new(),
            time: None,
            time_of_day: None,
            time_format: None,
            augment: Vec::new(),
            window: None,
            basis: None,
            words: None,
            constant: false,
            strict: false,
            missing: Missing::Raise,
            reading: Reading::default(),
        }
    }

    /// This recipe with its channels fixed by a table, and with whatever its text showed of the
    /// decimal mark and of the order of day and month.
    pub fn fit(&self, source: &dyn Source) -> Result<Self> {
        let named = self.with_channels(source)?;
        let is_text = |name: &str| Column::find(source, name).is_ok_and(|column| column.is_text());
        if !AnyRecipe::Features(named.clone())
            .column_names()
            .iter()
            .skip(self.by.len())
            .any(|name| is_text(name))
        {
            return Ok(named);
        }
        Ok(named.fit_and_prepare(source, Settings::default(), &Execution::default())?.0)
    }

    /// [`Self::fit`], and that table's features, from one pass over it.
    pub fn fit_and_prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Self, Features<'a>)> {
        let mut fitted = self.with_channels(source)?;
        let features = fitted.prepare(source, settings, execution)?;
        features.groups.reader.teach(&mut fitted.reading, &mut fitted.time_format);
        Ok((fitted, features))
    }

    fn with_channels(&self, source: &dyn Source) -> Result<Self> {
        let channels = self.channels_in(source)?;
        self.transform().feature_names(&channels)?;
        Ok(Self { channels: Channels::Named(channels), exclude: Vec::new(), ..self.clone() })
    }

    pub(crate) fn channels_in(&self, source: &dyn Source) -> Result<Vec<String>> {
        let names = source.names();
        let others = self.grouping().keys().chain(self.exclude.iter().map(String::as_str));
        let others = others.map(|name| find_column(names, name)).collect::<Result<Vec<_>>>()?;
        // pandas stores an index with no name under one like this.
        let is_data =
            |at: &usize| !others.contains(at) && !names[*at].starts_with("__index_level_");
        let rest = (0..names.len()).filter(is_data).map(|at| &names[at]);
        let (channels, exclude) = (source.spell("channels"), source.spell("exclude"));
        match &self.channels {
            _ if self.channels == Channels::All && rest.clone().next().is_none() => {
                refuse!("no column is left to be a channel")
            }
            Channels::All if rest.clone().any(String::is_empty) => refuse!(
                "a column has no name, as a saved index has none; leave it out by adding \"\" to \
                 {exclude}, or name it"
            ),
            Channels::All => Ok(rest.cloned().collect()),
            Channels::Named(named) if named.is_empty() => refuse!(
                "set {channels} to the columns of the path, or to \"all\" with {exclude} for any \
                 label; the candidates are {}",
                listed(rest)
            ),
            Channels::Named(_) if !self.exclude.is_empty() => {
                refuse!("{exclude} goes with {channels} set to \"all\"")
            }
            Channels::Named(named) => {
                named.iter().try_for_each(|name| find_column(names, name).map(drop))?;
                Ok(named.clone())
            }
        }
    }

    pub(crate) fn grouping(&self) -> Grouping<'_> {
        Grouping {
            by: &self.by,
            time: self.time.as_deref(),
            time_of_day: self.time_of_day.as_deref(),
            time_format: self.time_format.as_deref(),
            reading: &self.reading,
            window: self.window.as_ref(),
            augment: &self.augment,
        }
    }

    pub(crate) fn transform(&self) -> Transform {
        let transform = match self.basis {
            Some(basis) => Transform::logsignature(self.depth, basis),
            None => Transform::signature(self.depth),
        };
        let transform = transform.augment(self.augment.clone()).window(self.window.clone());
        let transform = transform.constant(self.constant).strict(self.strict).missing(self.missing);
        self.words.iter().fold(transform, |transform, words| transform.words(words.clone()))
    }
}

/// Features of a table whose rows are events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventRecipe {
    /// The length of the longest words.
    pub depth: usize,
    /// The column of each event's type.
    pub event: String,
    /// The columns that tell the sequences apart.
    #[serde(default)]
    pub by: Vec<String>,
    /// The column that orders each sequence and gives its times.
    pub time: Option<String>,
    /// As for a [`Recipe`].
    pub time_of_day: Option<String>,
    /// As for a [`Recipe`].
    pub time_format: Option<String>,
    /// The column of each event's size.
    pub weight: Option<String>,
    /// Nothing, or time as a first channel.
    #[serde(default)]
    pub augment: Vec<Augmentation>,
    /// See [`EventTransform::window`].
    pub window: Option<Window>,
    /// See [`EventTransform::strict`].
    #[serde(default)]
    pub strict: bool,
    /// Without a vocabulary, the number of groups that a word must occur in.
    pub min_count: usize,
    /// Gives a row for each feature that is not zero.
    #[serde(default)]
    pub long: bool,
    /// The event types, as text. An event of any other type makes no step.
    pub vocabulary: Option<Vec<String>>,
    /// The words over the vocabulary that become columns, if not all. Time is the first letter.
    pub words: Option<Vec<Word>>,
    /// How the cells are read.
    #[serde(default)]
    pub reading: Reading,
}

impl EventRecipe {
    /// The words that occur in the whole table as one sequence.
    pub fn new(depth: usize, event: String) -> Self {
        Self {
            depth,
            event,
            by: Vec::new(),
            time: None,
            time_of_day: None,
            time_format: None,
            weight: None,
            augment: Vec::new(),
            window: None,
            strict: false,
            min_count: 1,
            long: false,
            vocabulary: None,
            words: None,
            reading: Reading::default(),
        }
    }

    /// Fails if the options do not fit together.
    pub(crate) fn check(&self) -> Result<()> {
        let transform = self.transform(1);
        transform.feature_count()?;
        if !transform.is_sparse() {
            refuse!("events in a table take no augmentation but time");
        }
        match (&self.vocabulary, &self.words) {
            (None, Some(_)) => refuse!("words need a vocabulary to number their letters by"),
            (Some(_), None) if self.min_count > 1 => {
                refuse!("a vocabulary gives every word over it, so it takes no minimum count")
            }
            (Some(vocabulary), None) if vocabulary.is_empty() => refuse!("the vocabulary is empty"),
            _ => {}
        }
        let mut seen = HashSet::default();
        match self.vocabulary.iter().flatten().find(|name| !seen.insert(*name)) {
            Some(name) => refuse!("the vocabulary has {name:?} twice"),
            None => Ok(()),
        }
    }

    pub(crate) fn grouping(&self) -> Grouping<'_> {
        Grouping {
            by: &self.by,
            time: self.time.as_deref(),
            time_of_day: self.time_of_day.as_deref(),
            time_format: self.time_format.as_deref(),
            reading: &self.reading,
            window: self.window.as_ref(),
            augment: &self.augment,
        }
    }

    pub(crate) fn transform(&self, types: usize) -> EventTransform<'static> {
        let transform = EventTransform::new(self.depth, types).strict(self.strict);
        transform.augment(self.augment.clone()).window(self.window.clone())
    }
}

/// A recipe of either kind, as it is saved.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum AnyRecipe {
    /// For the points of paths.
    Features(Recipe),
    /// For events.
    Events(EventRecipe),
}

impl AnyRecipe {
    /// Fails at whatever can be told to be wrong without a table.
    pub fn check(&self) -> Result<()> {
        let Grouping { time, time_of_day, augment, .. } = self.grouping();
        augment.iter().try_for_each(Augmentation::check)?;
        if time.is_none() && time_of_day.is_some() {
            refuse!("a time of day needs a column of dates");
        }
        match self {
            Self::Events(recipe) => recipe.check(),
            Self::Features(recipe) => match &recipe.channels {
                Channels::Named(names) if !names.is_empty() => Ok(recipe
                    .transform()
                    .channel_names(names.clone())
                    .feature_count(names.len())
                    .map(drop)?),
                _ => Ok(Transform::signature(recipe.depth)
                    .window(recipe.window.clone())
                    .feature_count(1)
                    .map(drop)?),
            },
        }
    }

    /// See [`Recipe::prepare`] and [`EventRecipe::prepare`].
    pub fn prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<Features<'a>> {
        match self {
            Self::Features(recipe) => recipe.prepare(source, settings, execution),
            Self::Events(recipe) => recipe.prepare(source, settings, execution),
        }
    }

    pub(crate) fn grouping(&self) -> Grouping<'_> {
        match self {
            Self::Features(recipe) => recipe.grouping(),
            Self::Events(recipe) => recipe.grouping(),
        }
    }

    /// The names that it gives for columns.
    pub fn column_names(&self) -> Vec<&String> {
        match self {
            Self::Features(Recipe { by, time, time_of_day, exclude, channels, .. }) => {
                let named = if let Channels::Named(named) = channels { &named[..] } else { &[] };
                by.iter().chain(time).chain(time_of_day).chain(exclude).chain(named).collect()
            }
            Self::Events(EventRecipe { by, time, time_of_day, event, weight, .. }) => {
                by.iter().chain(time).chain(time_of_day).chain([event]).chain(weight).collect()
            }
        }
    }

    /// The columns of a table that it reads.
    pub fn columns_in(&self, source: &dyn Source) -> Result<Vec<usize>> {
        let fixed = match self {
            Self::Features(recipe) => {
                let channels = Channels::Named(recipe.channels_in(source)?);
                &Self::Features(Recipe { channels, exclude: Vec::new(), ..recipe.clone() })
            }
            events => events,
        };
        fixed.column_names().into_iter().map(|name| find_column(source.names(), name)).collect()
    }
}
