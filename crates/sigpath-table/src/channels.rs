//! Which columns of a table become channels, and what else fitting a [`Recipe`] fixes.

use serde::{Deserialize, Serialize};
use sigpath::{Execution, Workers};

use crate::columns::{Column, listed};
use crate::error::refuse;
use crate::paths::PathFeaturizer;
use crate::scale::moments;
use crate::{Features, Recipe, Result, Settings, Source, find_column};

/// The columns that make up a path. There is no default, or a label could slip into the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Channels {
    /// Every column but `by`, `time` and those excluded.
    All,
    /// These, in this order.
    #[serde(untagged)]
    Named(Vec<String>),
}

impl Channels {
    /// The names that are known without a table.
    pub(crate) fn named(&self) -> &[String] {
        if let Self::Named(names) = self { names } else { &[] }
    }
}

impl Recipe {
    /// This recipe with its channels and any scales fixed by a table, and with whatever its text
    /// showed of the decimal mark and of the order of day and month.
    pub fn fit(&self, source: &dyn Source, execution: &Execution) -> Result<Self> {
        let fitted = self.with_channels(source)?;
        let is_text = |name: &String| Column::find(source, name).is_ok_and(|found| found.is_text());
        if self.needs_scales()
            || self.grouping.time_columns().chain(fitted.channels.named()).any(is_text)
        {
            return Ok(fitted.fit_and_prepare(source, Settings::default(), execution)?.0);
        }
        PathFeaturizer::new(&fitted, fitted.channels.named(), execution).map(|_| fitted)
    }

    /// [`Self::fit`], and that table's features.
    pub fn fit_and_prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Self, Features<'a>)> {
        let mut fitted = self.with_channels(source)?;
        let featurizer =
            |recipe: &Self| PathFeaturizer::new(recipe, recipe.channels.named(), execution);
        let mut ready = featurizer(&fitted)?;
        let (groups, keys) = fitted.groups(source, &ready.0.preparation, settings, execution)?;
        fitted.grouping.learn_from(&groups.parser);
        if fitted.needs_scales() {
            fitted = fitted.with_scales(&[moments(
                &ready.0.preparation,
                &groups,
                &Workers::new(execution),
            )?])?;
            ready = featurizer(&fitted)?;
        }
        let (featurizer, naming) = ready;
        Ok((fitted, featurizer.features(naming, groups, keys, settings)?))
    }

    /// This recipe with its channels named. It reads no cell.
    #[doc(hidden)]
    pub fn with_channels(&self, source: &dyn Source) -> Result<Self> {
        let channels = Channels::Named(self.channels_in(source)?);
        Ok(Self { channels, exclude: Vec::new(), ..self.clone() })
    }

    pub(crate) fn channels_in(&self, source: &dyn Source) -> Result<Vec<String>> {
        let names = source.names();
        let others = self.grouping.keys().chain(&self.exclude);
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
}
