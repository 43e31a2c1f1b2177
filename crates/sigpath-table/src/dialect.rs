//! How the command reads its files. A recipe keeps this, and nothing in this crate reads it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The choices that a file may leave open. Each is the command's flag of that name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    /// The format of a file whose name and first bytes do not show it.
    pub input_format: Option<String>,
    /// The character between cells.
    pub delimiter: Option<char>,
    /// Whether a quote opens a cell.
    pub quotes: Option<bool>,
    /// The name of the text's encoding.
    pub encoding: Option<String>,
    /// The name of a workbook's sheet.
    pub sheet: Option<String>,
    /// The lines above the header.
    pub skip_rows: Option<u64>,
    /// Whether the columns are known by their positions alone.
    pub no_header: bool,
    /// Whether each file's series are kept apart.
    pub per_file: bool,
}

impl FromStr for Dialect {
    type Err = Error;

    /// From JSON, as it stands in a saved recipe.
    fn from_str(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::Invalid(format!("in dialect: {error}")))
    }
}
