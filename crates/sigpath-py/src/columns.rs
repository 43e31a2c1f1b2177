//! Borrows the columns of a data frame as Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, LargeStringArray, StringArray, make_array,
    new_empty_array,
};
use arrow_data::ArrayData;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyFloat, PyInt, PyString};
use pyo3_arrow::PyTable;
use sigpath_table::{AnyRecipe, Decimal, Table};

use crate::Object;
use crate::arrays::Plain;
use crate::call::OrRaise;

/// The columns that a recipe reads, of a frame that has `names`, `column(position)` and `sample()`.
pub(crate) fn table(
    frame: &Object,
    cutoffs: Option<&Object>,
    recipe: &AnyRecipe,
) -> PyResult<Table> {
    let table = table_of(frame, &positions(frame.getattr("names")?.extract()?, recipe)?)?;
    Ok(match cutoffs {
        Some(cutoffs) => table.as_of(keys(cutoffs, recipe)?),
        None => table,
    })
}

/// Those of a recipe's `by` and `time` columns that a frame has.
pub(crate) fn keys(frame: &Object, recipe: &AnyRecipe) -> PyResult<Table> {
    table_of(frame, &key_positions(&frame.getattr("names")?.extract::<Vec<_>>()?, recipe))
}

/// Those, and a target. One that is absent is left for the search to name.
pub(crate) fn labels(frame: &Object, target: &str, recipe: &AnyRecipe) -> PyResult<Table> {
    let names: Vec<String> = frame.getattr("names")?.extract()?;
    let mut positions = key_positions(&names, recipe);
    positions.extend(sigpath_table::find_column(&names, target).ok());
    table_of(frame, &positions)
}

pub(crate) fn key_positions(names: &[String], recipe: &AnyRecipe) -> Vec<usize> {
    recipe.grouping().keys().filter_map(|key| sigpath_table::find_column(names, key).ok()).collect()
}

/// A dict as a table of one row, and its values. See [`crate::live::Live::update_row`].
pub(crate) fn row<'py>(
    row: &Bound<'py, PyDict>,
    recipe: &AnyRecipe,
    convert: &Object,
) -> PyResult<(Table, Vec<Object<'py>>)> {
    let (names, cells): (Vec<_>, Vec<_>) =
        row.iter().map(|(name, cell)| (name.to_string(), cell)).unzip();
    let mut columns = vec![Vec::new(); names.len()];
    for name in recipe.column_names() {
        let at = sigpath_table::find_column(&names, name).or_raise()?;
        let cell = &cells[at];
        columns[at] = if let Ok(number) = cell.cast::<PyFloat>() {
            vec![Arc::new(Float64Array::from_value(number.value(), 1)) as ArrayRef]
        } else if let Ok(text) = cell.cast::<PyString>() {
            vec![Arc::new(StringArray::from_iter_values([text.to_str()?]))]
        } else if let Some(whole) =
            cell.cast_exact::<PyInt>().ok().and_then(|whole| whole.extract().ok())
        {
            vec![Arc::new(Int64Array::from_value(whole, 1))]
        } else {
            chunks(&convert.call1((cell, name))?)?
        };
    }
    Ok((Table::new(names.into_iter().zip(columns).collect()).or_raise()?, cells))
}

fn table_of(frame: &Object, positions: &[usize]) -> PyResult<Table> {
    let names: Vec<String> = frame.getattr("names")?.extract()?;
    let mut columns: Vec<_> = names.into_iter().map(|name| (name, Vec::new())).collect();
    for &position in positions {
        columns[position].1 = chunks(&frame.call_method1("column", (position,))?)?;
    }
    let frame = frame.clone().unbind();
    let sample = move || {
        Python::attach(|py| frame.call_method0(py, "sample")?.extract(py)).unwrap_or_default()
    };
    Ok(Table::new(columns).or_raise()?.with_sample(sample))
}

/// The position of each column that a recipe reads.
pub(crate) fn positions(names: Vec<String>, recipe: &AnyRecipe) -> PyResult<Vec<usize>> {
    recipe.columns_in(&headings(names)?).or_raise()
}

/// A table with no cells.
pub(crate) fn headings(names: Vec<String>) -> PyResult<Table> {
    Table::new(names.into_iter().map(|name| (name, Vec::new())).collect()).or_raise()
}

#[pyfunction]
pub(crate) fn find_column(names: Vec<String>, name: &str) -> PyResult<usize> {
    sigpath_table::find_column(&names, name).or_raise()
}

/// For each wanted name, the positions of the names that it matches.
#[pyfunction]
pub(crate) fn matching_names(names: Vec<String>, wanted: Vec<String>) -> Vec<Vec<usize>> {
    wanted.iter().map(|name| sigpath::matching_names(&names, name)).collect()
}

#[pyfunction]
pub(crate) fn join_levels(columns: Vec<Vec<String>>) -> Vec<String> {
    sigpath_table::join_levels(&columns)
}

/// Whether some columns of text show a decimal comma.
#[pyfunction]
pub(crate) fn has_decimal_comma(frame: &Object, positions: Vec<usize>) -> PyResult<bool> {
    let mark = sigpath_table::decimal_mark(&table_of(frame, &positions)?, &positions);
    Ok(mark.or_raise()? == Some(Decimal::Comma))
}

/// An array's type, length, bytes and validity bits, and for a dictionary, the texts of its codes.
type ArrayParts<'py> = (String, usize, Object<'py>, Option<Object<'py>>, Option<Vec<String>>);

/// Takes the Arrow stream of a table of one column, or [`ArrayParts`].
fn chunks(column: &Object) -> PyResult<Vec<ArrayRef>> {
    if let Ok(stream) = column.cast::<PyCapsule>() {
        let (batches, schema) = PyTable::from_arrow_pycapsule(stream)?.into_inner();
        let chunks = batches.iter().map(|batch| batch.column(0).clone());
        return Ok(chunks.chain([new_empty_array(schema.field(0).data_type())]).collect());
    }
    let (data_type, len, bytes, valid, texts): ArrayParts = column.extract()?;
    let buffer = |bytes: &Object| Plain::converted(bytes).map(Plain::into_buffer);
    let data =
        ArrayData::builder(data_type.parse().or_raise()?).len(len).add_buffer(buffer(&bytes)?);
    let data = data.null_bit_buffer(valid.as_ref().map(buffer).transpose()?).align_buffers(true);
    let array = make_array(data.build().or_raise()?);
    let Some((texts, codes)) = texts.zip(array.as_primitive_opt::<Int64Type>()) else {
        return Ok(vec![array]);
    };
    let texts = Arc::new(LargeStringArray::from(texts));
    Ok(vec![Arc::new(DictionaryArray::try_new(codes.clone(), texts).or_raise()?)])
}
