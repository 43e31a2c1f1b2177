//! A recipe as JSON, with the version of its format.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::refuse;
use crate::{AnyRecipe, Error, EventRecipe, Recipe, Result};

const FORMAT: &str = "sigpath-recipe";
/// Version 1 lacks `time_of_day`, `reading`, `missing_by_column`, the scales and all that is about
/// patterns, whose defaults read as it did.
const VERSION: u64 = 2;

impl AnyRecipe {
    /// JSON with a format version, which later releases can read.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Saved<'a> {
            format: &'a str,
            version: u64,
            #[serde(flatten)]
            recipe: &'a AnyRecipe,
        }
        let saved = Saved { format: FORMAT, version: VERSION, recipe: self };
        serde_json::to_string_pretty(&saved).expect("every key is text") + "\n"
    }

    /// The recipe that [`Self::to_json`] saved.
    pub fn from_json(json: &str) -> Result<Self> {
        let damaged = |error: serde_json::Error| {
            let problem = if error.is_eof() { "is truncated" } else { "is damaged" };
            Error::Invalid(format!("the recipe {problem}: {error}"))
        };
        let json = json.trim_start_matches('\u{feff}');
        let fields: Fields = serde_json::from_str(json).map_err(damaged)?;
        let [format, version, kind] = ["format", "version", "kind"]
            .map(|name| required::<Value>(&fields, name).unwrap_or_default());
        let recipe = match (format.as_str(), version.as_u64(), kind.as_str()) {
            (Some(FORMAT), Some(newer), _) if newer > VERSION => refuse!(
                "the recipe has the newer format version {newer}, and this sigpath reads up to \
                 {VERSION}; upgrade it"
            ),
            (Some(FORMAT), Some(1..), Some("features")) => {
                path_recipe(json, &fields).map(Self::Features)
            }
            (Some(FORMAT), Some(1..), Some("events")) => {
                event_recipe(json, &fields).map(Self::Events)
            }
            _ => refuse!(
                "this is not a sigpath recipe: its format, version or kind is missing or unknown"
            ),
        };
        let recipe = recipe.map_err(damaged)?;
        // Each part passes over the fields of the others, so none can tell an unknown one.
        let rewritten = recipe.to_json();
        let known: Fields = serde_json::from_str(&rewritten).map_err(damaged)?;
        if let Some(name) = fields.keys().find(|name| !known.contains_key(*name)) {
            refuse!("the recipe is damaged: unknown field `{name}`");
        }
        recipe.check().map(|()| recipe)
    }
}

/// The stored fields as text. A length of time may have more digits than a `Value` holds, or than
/// serde's `flatten` can read, so each part of a recipe is read from the text by itself.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn path_recipe(json: &str, fields: &Fields) -> serde_json::Result<Recipe> {
    Ok(Recipe {
        channels: required(fields, "channels")?,
        exclude: optional(fields, "exclude")?,
        missing_by_column: optional(fields, "missing_by_column")?,
        scale: optional(fields, "scale")?,
        scales: optional(fields, "scales")?,
        transform: serde_json::from_str(json)?,
        grouping: serde_json::from_str(json)?,
    })
}

fn event_recipe(json: &str, fields: &Fields) -> serde_json::Result<EventRecipe> {
    Ok(EventRecipe {
        event: required(fields, "event")
            .map(|one| vec![one])
            .or_else(|_| required(fields, "event"))?,
        weight: optional(fields, "weight")?,
        min_count: required(fields, "min_count")?,
        max_words: optional(fields, "max_words")?,
        seed: optional(fields, "seed")?,
        evidence: optional(fields, "evidence")?,
        long: optional(fields, "long")?,
        vocabulary: optional(fields, "vocabulary")?,
        transform: serde_json::from_str(json)?,
        grouping: serde_json::from_str(json)?,
    })
}

/// Stores one name as itself, and several as a list.
pub(crate) fn one_or_several<S: Serializer>(
    names: &[String],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if let [one] = names { one.serialize(serializer) } else { names.serialize(serializer) }
}

fn required<T: DeserializeOwned>(fields: &Fields, name: &'static str) -> serde_json::Result<T> {
    T::deserialize(*fields.get(name).ok_or_else(|| serde_json::Error::missing_field(name))?)
}

fn optional<T: DeserializeOwned + Default>(fields: &Fields, name: &str) -> serde_json::Result<T> {
    fields.get(name).map_or_else(|| Ok(T::default()), |&text| T::deserialize(text))
}
