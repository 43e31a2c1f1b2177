//! Live features from one run to the next.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sigpath_table::{AnyRecipe, Live};

/// The state that an earlier run with this recipe saved, unless this is the first.
pub(crate) fn load(path: &Path, recipe: &AnyRecipe) -> Result<Option<Live>> {
    let load = || match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => {
            let live = Live::from_json(&text?)?;
            ensure!(
                recipe.could_become(live.recipe()),
                "this state is of another recipe; run with the options that made it, or start a new one"
            );
            Ok(Some(live))
        }
    };
    load().with_context(|| path.display().to_string())
}
