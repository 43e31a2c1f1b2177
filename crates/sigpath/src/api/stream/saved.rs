//! A stream as JSON: its format, its transform and its state, side by side in one object.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::state::State;
use crate::base::{Error, Result, require};
use crate::spec::Transform;

const FORMAT: &str = "sigpath-stream";
/// Version 1 lacks the windows that fade, wait until full, are chunks or are lists, and their state.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct FormatTag {
    format: String,
    version: u32,
}

/// The states of a list's windows after its first.
#[derive(Serialize, Deserialize)]
struct Later<S> {
    #[serde(default = "Vec::new")]
    later_windows: Vec<S>,
}

pub(super) fn save(transform: &Transform, states: &[&State]) -> Vec<u8> {
    #[derive(Serialize)]
    struct Saved<'a> {
        #[serde(flatten)]
        tag: FormatTag,
        #[serde(flatten)]
        transform: &'a Transform,
        #[serde(flatten)]
        first: &'a State,
        #[serde(flatten)]
        later: Later<&'a State>,
    }
    let (tag, later) = (
        FormatTag { format: FORMAT.into(), version: VERSION },
        Later { later_windows: states[1..].to_vec() },
    );
    let saved = Saved { tag, transform, first: states[0], later };
    serde_json::to_vec(&saved).expect("the state has only finite numbers and plain keys")
}

/// Each part is read in a pass of its own, since `flatten` cannot read a 128-bit length of time.
pub(super) fn load(bytes: &[u8]) -> Result<(Transform, Vec<State>)> {
    let FormatTag { format, version } = parse(bytes)?;
    require!(format == FORMAT, "the saved state is a {format:?}, not a stream's");
    require!(
        version <= VERSION,
        "the stream was saved in format {version}, which is newer than this sigpath's {VERSION}; \
         upgrade sigpath"
    );
    let (transform, Later { later_windows }): (Transform, _) = (parse(bytes)?, parse(bytes)?);
    let states = Vec::from_iter([parse(bytes)?].into_iter().chain(later_windows));
    State::check_alike(&Vec::from_iter(&states), transform.each_window()?.len())?;
    Ok((transform, states))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        let problem =
            if error.is_eof() { "is truncated" } else { "is damaged, or is not a stream's" };
        Error::Invalid(format!("the saved state {problem}: {error}"))
    })
}
