//! Named path signature features from Arrow tables and event logs.
//!
//! A [`Recipe`] or an [`EventRecipe`] says what to compute. Preparing it on a [`Source`] checks the
//! table and finds its groups; the [`Features`] then come in batches, or fill one matrix. On a
//! cluster, each worker's source is a [`Shard`]. A [`Live`] gives the same features as rows arrive.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, Float64Array, StringArray};
//! use sigpath::{Execution, Transform};
//! use sigpath_table::{Channels, Recipe, Settings, Table};
//!
//! let id: ArrayRef = Arc::new(StringArray::from(vec!["a", "b", "a", "b"]));
//! let x: ArrayRef = Arc::new(Float64Array::from(vec![0.0, 1.0, 3.0, 2.0]));
//! let table = Table::new(vec![("id".into(), vec![id]), ("x".into(), vec![x])])?;
//!
//! let mut recipe = Recipe::new(Transform::signature(2), Channels::All);
//! recipe.grouping.by = vec!["id".into()];
//! let execution = Execution::default();
//! let features = recipe.prepare(&table, Settings::default(), &execution)?;
//! assert_eq!(features.names(), ["S(x)", "S(x>x)"]);
//!
//! let mut columns = [0.0; 4];
//! let first_rows = features.fill(&mut columns, &execution)?;
//! assert_eq!((first_rows, columns), (vec![0, 1], [3.0, 1.0, 4.5, 0.5]));
//! # Ok::<(), sigpath_table::Error>(())
//! ```

mod batches;
mod channels;
mod columns;
mod cutoffs;
mod dialect;
mod emptiness;
mod error;
mod event_blocks;
mod events;
mod features;
mod grouping;
mod groups;
mod header;
mod layout;
mod live;
mod order;
mod paths;
mod patterns;
mod preparation;
mod reach;
mod read;
mod reading;
mod recipe;
mod records;
mod saved;
mod scale;
mod search;
mod shard;
mod source;
mod sparse;
mod survey;
mod target;
mod tasks;
mod text;
mod vocabulary;

pub use channels::Channels;
pub use dialect::Dialect;
pub use error::{Error, Result};
pub use features::{Entries, Features, Narrow};
pub use grouping::Grouping;
pub use live::Live;
pub use patterns::{Evidence, NamedPattern};
pub use read::IdKind;
pub use reading::{Reading, Ties};
pub use recipe::{AnyRecipe, EventRecipe, Recipe};
pub use scale::Scale;
pub use shard::Shard;
pub use source::{Batch, Scan, Settings, Source, Table};
pub use sparse::SparseRows;
pub use text::Decimal;
#[doc(hidden)]
pub use {
    columns::find_column, header::join_levels, reach::Reach, read::decimal_mark, scale::Moments,
    text::is_number,
};
