//! Gaussian elimination modulo the prime, a few rows at a time.

use std::array::from_fn;

use super::{TRIALS, Trials, inverse, reduce};

/// The rows so far, reduced so that each starts at a column of its own. Those are exactly the
/// columns that are not combinations of the columns before them.
#[derive(Default)]
pub(crate) struct Echelon {
    /// Each row's first column, and its entries from there on, the first being 1.
    rows: Vec<(usize, Vec<f32>)>,
}

impl Echelon {
    /// The most columns. An entry is reduced only after that many products have been added to it.
    pub(crate) const MAX_COLUMNS: usize = 8000;

    pub(crate) fn independent_columns(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows.iter().map(|(column, _)| *column)
    }

    /// Takes a row for each trial, column by column, and says whether the rank grew.
    #[inline(always)]
    pub(crate) fn extend(&mut self, columns: &mut [Trials]) -> bool {
        let rank = self.rows.len();
        for (first, row) in &self.rows {
            eliminate(row, &mut columns[*first..]);
        }
        for trial in 0..TRIALS {
            let Some(first) = columns.iter().position(|column| reduce(column[trial]) != 0.0) else {
                continue;
            };
            let scale = inverse(columns[first][trial]);
            let entry = |column: &Trials| reduce(reduce(column[trial]) * scale) as f32;
            let row = Vec::from_iter(columns[first..].iter().map(entry));
            eliminate(&row, &mut columns[first..]);
            self.rows.push((first, row));
        }
        self.rows.len() > rank
    }
}

/// Subtracts from each trial the multiple of `row` that clears its first entry.
#[inline(always)]
fn eliminate(row: &[f32], columns: &mut [Trials]) {
    let factors = columns[0].map(reduce);
    for (column, &entry) in columns.iter_mut().zip(row) {
        *column = from_fn(|trial| column[trial] - factors[trial] * f64::from(entry));
    }
}
