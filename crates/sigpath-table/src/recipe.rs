//! What to compute from a table, in a form that can be saved.
//!
//! The names and meanings of the fields here, and of the types in them, are the stored format.

use std::collections::BTreeMap;

use serde::Serialize;
use sigpath::{Augmentation, Execution, GapRule, Missing, Output, Transform, Window, Words};

use crate::error::refuse;
use crate::{Channels, Evidence, Features, Grouping, Result, Scale, Settings, Source, find_column};

/// Features of a table whose rows are the points of paths.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recipe {
    /// The columns of the path.
    pub channels: Channels,
    /// The columns that [`Channels::All`] leaves out.
    pub exclude: Vec<String>,
    /// For some channels, what becomes of their gaps in place of the transform's policy. Where some
    /// drop rows, one that is filled forward drops those before its first value.
    pub missing_by_column: BTreeMap<String, Missing>,
    /// How the channels are scaled.
    pub scale: Option<Scale>,
    /// Each channel's mean and deviation, which fitting sets.
    pub scales: Option<Vec<[f64; 2]>>,
    /// What is computed from each series. Nulls count as NaN.
    #[serde(flatten)]
    pub transform: Transform,
    /// How the rows make up series.
    #[serde(flatten)]
    pub grouping: Grouping,
}

impl Recipe {
    /// A transform of the whole table as one series.
    pub fn new(transform: Transform, channels: Channels) -> Self {
        let (exclude, missing_by_column, scale, scales, grouping) = Default::default();
        Self { channels, exclude, missing_by_column, scale, scales, transform, grouping }
    }
}

/// Features of a table whose rows are events.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EventRecipe {
    /// The columns of each event's type. The labels in several are joined by `|`.
    #[serde(serialize_with = "crate::saved::one_or_several")]
    pub event: Vec<String>,
    /// The column of each event's size.
    pub weight: Option<String>,
    /// Without a vocabulary, the number of groups that a word must occur in.
    pub min_count: usize,
    /// Without a vocabulary, the most words to keep: those that tell most about a
    /// [target](Source::target), or without one, those in the most groups.
    pub max_words: Option<usize>,
    /// See [`sigpath::PatternSearch::seed`].
    pub seed: u64,
    /// What a search found out about the words, which fitting sets.
    pub evidence: Option<Evidence>,
    /// Gives a row for each feature that is not zero.
    pub long: bool,
    /// The event types, as text. An event of any other type makes no step.
    pub vocabulary: Option<Vec<String>>,
    /// A signature, with no augmentation but time. The letters of its words are time, if it is
    /// added, and then the vocabulary.
    #[serde(flatten)]
    pub transform: Transform,
    /// How the rows make up sequences.
    #[serde(flatten)]
    pub grouping: Grouping,
}

impl EventRecipe {
    /// The words that occur in the whole table as one sequence.
    pub fn new(transform: Transform, event: String) -> Self {
        let (weight, vocabulary, grouping) = Default::default();
        Self {
            event: vec![event],
            weight,
            min_count: 1,
            max_words: None,
            seed: 0,
            evidence: None,
            long: false,
            vocabulary,
            transform,
            grouping,
        }
    }
}

/// Fails at the options that no recipe takes.
pub(crate) fn check_options(transform: &Transform, grouping: &Grouping) -> Result<()> {
    if transform.names.is_some() {
        refuse!("a recipe takes the names of its channels from the table");
    }
    if transform.timed {
        refuse!("a recipe is timed by its time column, and not by its transform");
    }
    if transform.output == Output::LevyArea {
        refuse!("a recipe gives no matrix of areas; the log-signature at depth 2 holds them");
    }
    if grouping.time.is_none() && grouping.time_of_day.is_some() {
        refuse!("a time of day needs a column of dates");
    }
    Ok(transform.augment.iter().try_for_each(Augmentation::check)?)
}

/// A recipe's transform as it is run on a table.
pub(crate) fn for_table(transform: &Transform, grouping: &Grouping) -> Transform {
    let window = transform.window.as_ref().map(with_null_rows);
    transform.clone().window(window).timed(grouping.time.is_some())
}

/// The same window, with null rows until it is full. A step above 1 leaves those out.
fn with_null_rows(window: &Window) -> Window {
    match window {
        Window::Rolling { step: 1, .. } => Window::Full(window.clone().into()),
        Window::Several(windows) => Window::Several(windows.iter().map(with_null_rows).collect()),
        _ => window.clone(),
    }
}

/// The same transform less the first rows of each group, if those are wholly null, and their number.
/// In short groups they are most of the rows, and are faster to fill in than to compute.
pub(crate) fn without_null_rows(transform: &Transform) -> (Transform, usize) {
    match transform.window.as_ref().map(Window::eager) {
        Some(window @ &Window::Rolling { points, step: 1 }) => {
            (transform.clone().window(window.clone()), points.saturating_sub(1))
        }
        _ => (transform.clone(), 0),
    }
}

/// The number of columns of each window of a list, or else just the `total`.
pub(crate) fn widths(
    transform: &Transform,
    total: usize,
    count: impl Fn(Transform) -> sigpath::Result<usize>,
) -> Result<Vec<usize>> {
    let Some(Window::Several(windows)) = &transform.window else { return Ok(vec![total]) };
    windows.iter().map(|window| Ok(count(transform.clone().window(window.clone()))?)).collect()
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
        match self {
            Self::Features(recipe) => recipe.check(),
            Self::Events(recipe) => recipe.check(),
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

    /// How the rows make up groups.
    pub fn grouping(&self) -> &Grouping {
        let (Self::Features(Recipe { grouping, .. }) | Self::Events(EventRecipe { grouping, .. })) =
            self;
        grouping
    }

    /// What is computed from each group.
    pub fn transform(&self) -> &Transform {
        let (Self::Features(Recipe { transform, .. })
        | Self::Events(EventRecipe { transform, .. })) = self;
        transform
    }

    /// See [`Recipe::fit`] and [`EventRecipe::fit`].
    pub fn fit(&self, source: &dyn Source, execution: &Execution) -> Result<Self> {
        match self {
            Self::Features(recipe) => recipe.fit(source, execution).map(Self::Features),
            Self::Events(recipe) => recipe.fit(source, execution).map(Self::Events),
        }
    }

    /// Whether fitting this to some table could give `fitted`, however that is read.
    pub fn could_become(&self, fitted: &Self) -> bool {
        let keys = |recipe: &Self| Vec::from_iter(recipe.grouping().keys().cloned());
        let is_alike = match (self, fitted) {
            (Self::Features(this), Self::Features(fitted)) => {
                (&this.transform, &this.missing_by_column, this.scale)
                    == (&fitted.transform, &fitted.missing_by_column, fitted.scale)
                    && (this.channels == Channels::All || this.channels == fitted.channels)
                    && !fitted
                        .channels
                        .named()
                        .iter()
                        .any(|name| find_column(&this.exclude, name).is_ok())
                    && (this.scales.is_none() || this.scales == fitted.scales)
            }
            (Self::Events(this), Self::Events(fitted)) => {
                let mut this = EventRecipe { grouping: fitted.grouping.clone(), ..this.clone() };
                if this.vocabulary.is_none() && !matches!(this.transform.words, Words::Named(_)) {
                    this.transform.words = fitted.transform.words.clone();
                    this.evidence.clone_from(&fitted.evidence);
                    if this.transform.gap == GapRule::Auto {
                        this.transform.gap = fitted.transform.gap.clone();
                    }
                }
                this.vocabulary = this.vocabulary.or_else(|| fitted.vocabulary.clone());
                this == *fitted
            }
            _ => false,
        };
        is_alike && keys(self) == keys(fitted)
    }

    /// The names that it gives for columns.
    #[doc(hidden)]
    pub fn column_names(&self) -> Vec<&String> {
        let keys = self.grouping().keys();
        match self {
            Self::Features(recipe) => {
                keys.chain(&recipe.exclude).chain(recipe.channels.named()).collect()
            }
            Self::Events(recipe) => keys.chain(&recipe.event).chain(&recipe.weight).collect(),
        }
    }

    /// The columns of a table that it reads.
    #[doc(hidden)]
    pub fn columns_in(&self, source: &dyn Source) -> Result<Vec<usize>> {
        let fixed = match self {
            Self::Features(recipe) => &Self::Features(recipe.with_channels(source)?),
            events => events,
        };
        fixed.column_names().into_iter().map(|name| find_column(source.names(), name)).collect()
    }
}
