//! A recipe as JSON, with the version of its format.

use std::collections::BTreeMap;

use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::refuse;
use crate::{AnyRecipe, Error, EventRecipe, Recipe, Result};

const FORMAT: &str = "sigpath-recipe";
/// Version 1 lacks `time_of_day` and `reading`, whose defaults read as it did.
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
        // The rest is kept as text, since a length of time may have more digits than a `Value` holds.
        let mut fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(damaged)?;
        let [format, version, kind] = ["format", "version", "kind"].map(|name| {
            fields.remove(name).and_then(|raw| Value::deserialize(raw).ok()).unwrap_or_default()
        });
        let fields = MapDeserializer::new(fields.into_iter());
        let recipe = match (format.as_str(), version.as_u64(), kind.as_str()) {
            (Some(FORMAT), Some(newer), _) if newer > VERSION => refuse!(
                "the recipe has the newer format version {newer}, and this sigpath reads up to \
                 {VERSION}; upgrade it"
            ),
            (Some(FORMAT), Some(1..), Some("features")) => {
                Recipe::deserialize(fields).map(Self::Features)
            }
            (Some(FORMAT), Some(1..), Some("events")) => {
                EventRecipe::deserialize(fields).map(Self::Events)
            }
            _ => refuse!(
                "this is not a sigpath recipe: its format, version or kind is missing or unknown"
            ),
        };
        let recipe = recipe.map_err(damaged)?;
        recipe.check().map(|()| recipe)
    }
}
