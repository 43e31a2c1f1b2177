//! Numbers ids and event types in order of first appearance.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use foldhash::HashMap;

use super::for_each_text;
use crate::columns::Column;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Label<'a> {
    Whole(i64),
    Text(&'a str),
}

/// The distinct values of one column. Text is compared as it is, so `007` is not `7`.
#[derive(Default)]
pub(crate) struct Labels {
    wholes: HashMap<i64, u32>,
    texts: HashMap<Box<str>, u32>,
}

impl Labels {
    /// The code of each cell, with new codes for new values.
    pub(crate) fn add(
        &mut self,
        column: &Column,
        array: &ArrayRef,
        row: usize,
    ) -> Result<Vec<u32>> {
        encode(column, array, row, |label| match label {
            Label::Whole(whole) => self.add_whole(whole),
            Label::Text(text) => self.texts.get(text).copied().map(Ok).unwrap_or_else(|| {
                let code = next_code(self.texts.len())?;
                self.texts.insert(text.into(), code);
                Ok(code)
            }),
        })
    }

    /// Replaces each of `codes` by a code for it and its partner together.
    pub(crate) fn add_pairs(&mut self, codes: &mut [u32], partners: &[u32]) -> Result<()> {
        encode_pairs(codes, partners, |pair| self.add_whole(pair))
    }

    /// The same for pairs that were all added before.
    pub(crate) fn look_up_pairs(&self, codes: &mut [u32], partners: &[u32]) -> Result<()> {
        encode_pairs(codes, partners, |pair| {
            self.wholes.get(&pair).copied().ok_or_else(Error::changed)
        })
    }

    /// The pair that each code stands for.
    pub(crate) fn pairs(&self) -> Vec<(usize, usize)> {
        let mut pairs = vec![(0, 0); self.wholes.len()];
        for (&pair, &code) in &self.wholes {
            pairs[code as usize] = ((pair >> 32) as u32 as usize, pair as u32 as usize);
        }
        pairs
    }

    /// The code of each cell, all of which were added before.
    pub(crate) fn look_up(
        &self,
        column: &Column,
        array: &ArrayRef,
        row: usize,
    ) -> Result<Vec<u32>> {
        encode(column, array, row, |label| {
            let code = match label {
                Label::Whole(whole) => self.wholes.get(&whole),
                Label::Text(text) => self.texts.get(text),
            };
            code.copied().ok_or_else(Error::changed)
        })
    }

    /// The text of each code.
    pub(crate) fn names(&self, column: &Column) -> Vec<String> {
        let mut names = vec![String::new(); self.wholes.len() + self.texts.len()];
        let is_unsigned = column.data_type() == DataType::UInt64;
        for (whole, &code) in &self.wholes {
            names[code as usize] =
                if is_unsigned { whole.cast_unsigned().to_string() } else { whole.to_string() };
        }
        self.texts.iter().for_each(|(text, &code)| names[code as usize] = text.to_string());
        names
    }

    #[inline]
    fn add_whole(&mut self, whole: i64) -> Result<u32> {
        let code = next_code(self.wholes.len())?;
        Ok(*self.wholes.entry(whole).or_insert(code))
    }
}

#[inline]
fn next_code(count: usize) -> Result<u32> {
    u32::try_from(count).map_err(|_| Error::Invalid("there are more than 2^32 distinct ids".into()))
}

/// Rows of one group tend to be together, and comparing is cheaper than hashing.
#[inline]
fn once_per_run<T: Copy + PartialEq>(
    previous: &mut Option<(T, u32)>,
    value: T,
    code_of: impl FnOnce(T) -> Result<u32>,
) -> Result<u32> {
    match *previous {
        Some((same, code)) if same == value => Ok(code),
        _ => Ok(previous.insert((value, code_of(value)?)).1),
    }
}

fn encode_pairs(
    codes: &mut [u32],
    partners: &[u32],
    mut code_of: impl FnMut(i64) -> Result<u32>,
) -> Result<()> {
    let mut previous = None;
    for (code, &partner) in codes.iter_mut().zip(partners) {
        let pair = i64::from(*code) << 32 | i64::from(partner);
        *code = once_per_run(&mut previous, pair, &mut code_of)?;
    }
    Ok(())
}

fn encode(
    column: &Column,
    array: &ArrayRef,
    row: usize,
    mut code_of: impl FnMut(Label) -> Result<u32>,
) -> Result<Vec<u32>> {
    let (data_type, mut codes) = (column.data_type(), vec![0; array.len()]);
    let missing = |at| column.fault(row + at, "the value is missing; every row needs one here");
    if data_type.is_nested() {
        return Err(column.wrong_type("ids or labels"));
    }
    // Each text of a small dictionary is looked up once, and not for every cell.
    if let Some(dictionary) = array.as_any_dictionary_opt()
        && data_type.is_string()
        && (1..array.len()).contains(&dictionary.values().len())
        && array.logical_null_count() == 0
    {
        let texts = arrow_cast::cast(dictionary.values(), &DataType::Utf8View)?;
        let (texts, mut known) = (texts.as_string_view(), vec![None; texts.len()]);
        for (code, key) in codes.iter_mut().zip(dictionary.normalized_keys()) {
            *code = known[key].map_or_else(|| code_of(Label::Text(texts.value(key))), Ok)?;
            known[key] = Some(*code);
        }
        return Ok(codes);
    }
    if !(data_type.is_integer() || data_type.is_temporal()) {
        let is_binary = data_type.is_binary() || matches!(data_type, DataType::FixedSizeBinary(_));
        let hexadecimal = is_binary.then(|| as_hexadecimal(array)).transpose()?;
        let (array, mut previous, spare) = (hexadecimal.as_ref().unwrap_or(array), None, &mut None);
        for_each_text(array, spare, |at, text| {
            let text = text.filter(|&text| !(data_type.is_floating() && text == "NaN"));
            let text = text.ok_or_else(|| missing(at))?;
            let text = if data_type.is_floating() && text == "-0.0" { "0.0" } else { text };
            codes[at] = once_per_run(&mut previous, text, |text| code_of(Label::Text(text)))?;
            Ok(())
        })?;
        return Ok(codes);
    }
    let wholes = if data_type == DataType::UInt64 {
        arrow_cast::cast(array, &data_type)?.as_primitive::<UInt64Type>().unary(u64::cast_signed)
    } else {
        arrow_cast::cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone()
    };
    if let Some(at) = super::first_null(&wholes) {
        return Err(missing(at));
    }
    let mut previous = None;
    for (code, &whole) in codes.iter_mut().zip(wholes.values()) {
        *code = once_per_run(&mut previous, whole, |whole| code_of(Label::Whole(whole)))?;
    }
    Ok(codes)
}

/// Bytes, such as a UUID's, need not be valid text.
fn as_hexadecimal(array: &ArrayRef) -> Result<ArrayRef> {
    let (formatter, nulls) =
        (ArrayFormatter::try_new(array, &FormatOptions::new())?, array.logical_nulls());
    let text = |at| {
        nulls
            .as_ref()
            .is_none_or(|nulls| nulls.is_valid(at))
            .then(|| formatter.value(at).to_string())
    };
    Ok(Arc::new(StringArray::from_iter((0..array.len()).map(text))))
}
