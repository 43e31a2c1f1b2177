//! A fitted recipe's patterns as a table.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use sigpath_table::{EventRecipe, NamedPattern};

pub(crate) fn table(recipe: &EventRecipe) -> Result<RecordBatch> {
    let patterns = recipe.patterns()?;
    let text = |cell: fn(&NamedPattern) -> Option<String>| {
        Arc::new(StringArray::from_iter(patterns.iter().map(cell))) as ArrayRef
    };
    let whole = |cell: fn(&NamedPattern) -> i64| {
        Arc::new(Int64Array::from_iter_values(patterns.iter().map(cell))) as ArrayRef
    };
    let mut columns = vec![
        ("name", text(|pattern| Some(pattern.name.clone()))),
        ("events", text(|pattern| Some(pattern.events.join(" > ")))),
        ("gap", text(|pattern| pattern.gap.map(|gap| gap.to_string()))),
        ("support", whole(|pattern| pattern.support as i64)),
        ("score", Arc::new(Float64Array::from_iter_values(patterns.iter().map(|one| one.score)))),
        ("sign", whole(|pattern| pattern.sign.into())),
    ];
    if patterns.iter().any(|pattern| pattern.class.is_some()) {
        columns.push(("class", text(|pattern| pattern.class.map(String::from))));
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}
