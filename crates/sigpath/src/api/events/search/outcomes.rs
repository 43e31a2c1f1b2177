//! What the patterns are to tell about.

use crate::base::{Result, require};

/// One for each row that a search is given.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Outcomes<'a> {
    /// Each a number from 0.
    Classes(&'a [usize]),
    /// Only their order counts, so outliers do no harm.
    Numbers(&'a [f64]),
}

/// Each row has an amount in one column: 1 in that of its class, or its rank in the only one.
pub(super) struct CodedOutcomes {
    pub rows: Vec<(usize, f64)>,
    pub columns: usize,
}

impl Outcomes<'_> {
    pub(super) fn coded(self, count: usize) -> Result<CodedOutcomes> {
        let rows = match self {
            Self::Classes(classes) => Vec::from_iter(classes.iter().map(|&class| (class, 1.0))),
            Self::Numbers(numbers) => {
                require!(numbers.iter().all(|x| !x.is_nan()), "an outcome is missing");
                Vec::from_iter(ranks(numbers).into_iter().map(|rank| (0, rank)))
            }
        };
        require!(rows.len() == count, "there are {} outcomes for {count} rows", rows.len());
        require!(
            rows.iter().any(|&row| row != rows[0]),
            "the target has the same value in every row, so no word can tell anything about it"
        );
        let columns = rows.iter().fold(0, |columns, row| columns.max(row.0.saturating_add(1)));
        require!(
            columns <= count.max(2),
            "the classes must be numbered from 0, with none left out"
        );
        Ok(CodedOutcomes { rows, columns })
    }
}

/// From 0 to 1. Ties share the mean of theirs.
fn ranks(numbers: &[f64]) -> Vec<f64> {
    let (mut order, mut ranks) = (Vec::from_iter(0..numbers.len()), vec![0.0; numbers.len()]);
    order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
    let mut below = 0.0;
    for tied in order.chunk_by(|&a, &b| numbers[a] == numbers[b]) {
        let rank = (below + tied.len() as f64 / 2.0) / numbers.len() as f64;
        tied.iter().for_each(|&row| ranks[row] = rank);
        below += tied.len() as f64;
    }
    ranks
}
