//! A stream as JSON: its format, its transform and its state, side by side in one object.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::state::State;
use crate::base::{Error, Result, require};
use crate::spec::Transform;

const FORMAT: &str = "sigpath-stream";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct FormatTag {
    format: String,
    version: u32,
}

pub(super) fn save(transform: &Transform, state: &State) -> Vec<u8> {
    #[derive(Serialize)]
    struct Saved<'a> {
        #[serde(flatten)]
        tag: FormatTag,
        #[serde(flatten)]
        transform: &'a Transform,
        #[serde(flatten)]
        state: &'a State,
    }
    let saved =
        Saved { tag: FormatTag { format: FORMAT.into(), version: VERSION }, transform, state };
    serde_json::to_vec(&saved).expect("the state has only finite numbers and plain keys")
}

/// Each part is read in a pass of its own, since `flatten` cannot read a 128-bit length of time.
pub(super) fn load(bytes: &[u8]) -> Result<(Transform, State)> {
    let FormatTag { format, version } = parse(bytes)?;
    require!(format == FORMAT, "the saved state is a {format:?}, not a stream's");
    require!(
        version <= VERSION,
        "the stream was saved in format {version}, which is newer than this sigpath's {VERSION}; \
         upgrade sigpath"
    );
    let (transform, state): (_, State) = (parse(bytes)?, parse(bytes)?);
    state.check_channels().map(|()| (transform, state))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        let problem =
            if error.is_eof() { "is truncated" } else { "is damaged, or is not a stream's" };
        Error::Invalid(format!("the saved state {problem}: {error}"))
    })
}
