//! Live state as JSON: its format, its recipe, and what it remembers.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Live, Memory};
use crate::error::refuse;
use crate::read::split_labels;
use crate::{AnyRecipe, Error, Result};

const FORMAT: &str = "sigpath-live";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<'a, M> {
    format: String,
    version: u64,
    #[serde(borrow)]
    recipe: &'a RawValue,
    memory: M,
}

/// What a state of any version starts with.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FormatTag {
    format: String,
    version: u64,
}

impl Live {
    /// Its recipe and its whole state, with a format version. Later releases can read it.
    pub fn to_json(&self) -> String {
        let recipe = &RawValue::from_string(self.recipe.to_json()).expect("a recipe is JSON");
        let saved = Saved { format: FORMAT.into(), version: VERSION, recipe, memory: &self.memory };
        serde_json::to_string(&saved).expect("the state has only finite numbers and plain keys")
    }

    /// What [`Self::to_json`] saved. It goes on to give the same bits.
    pub fn from_json(json: &str) -> Result<Self> {
        let unreadable = |error: serde_json::Error| {
            let problem = if error.is_eof() { "is truncated" } else { "is damaged" };
            Error::Invalid(format!("the saved state {problem}: {error}"))
        };
        match serde_json::from_str(json).map_err(unreadable)? {
            FormatTag { format, .. } if format != FORMAT => {
                refuse!("this is not the saved state of live features")
            }
            FormatTag { version, .. } if version > VERSION => refuse!(
                "the saved state has the newer format version {version}, and this sigpath reads up \
                 to {VERSION}; upgrade it"
            ),
            _ => {}
        }
        let Saved::<Memory> { recipe, memory, .. } =
            serde_json::from_str(json).map_err(unreadable)?;
        let live = Self { memory, ..Self::new(AnyRecipe::from_json(recipe.get())?)? };
        let (Memory { kinds, groups, .. }, by) = (&live.memory, live.recipe.grouping().by.len());
        for (id, history) in groups {
            let has_id = kinds.ids.len() == by && split_labels(id, by).len() == by;
            if !has_id || live.updater.check(history).is_err() {
                refuse!("the saved state is damaged: the group {id:?} does not fit its recipe");
            }
        }
        Ok(live)
    }
}
