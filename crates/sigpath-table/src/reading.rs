//! The choices about how a table's cells are read.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::{Decimal, Dialect, Error, Result};

/// What a table may leave open. A recipe keeps it, so that later tables are read alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    /// The decimal mark of numbers that are text. By default, the cells must show it.
    pub decimal: Option<Decimal>,
    /// More ways to write a missing value, such as `?`. A number stands for every cell of its value.
    pub na: Vec<String>,
    /// The order of rows with one time. Only a table that runs newest first needs it.
    pub ties: Option<Ties>,
    /// How the command reads files.
    pub dialect: Dialect,
}

/// The order of a group's rows that have the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ties {
    /// That of the table.
    Kept,
    /// The opposite, unless the table's times show that it runs oldest first.
    Reversed,
}

impl FromStr for Ties {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "kept" => Ok(Self::Kept),
            "reversed" => Ok(Self::Reversed),
            _ => refuse!("ties must be \"kept\" or \"reversed\", not {name:?}"),
        }
    }
}
