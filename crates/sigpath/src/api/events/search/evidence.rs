//! The support and the score of each pattern, on every row.

use super::outcomes::CodedOutcomes;
use super::{Pattern, PatternSearch, Rows, damped, fold_rows};
use crate::base::{Result, Workers, memory};

/// Sums over the rows for one word's damped feature.
#[derive(Clone, Default)]
struct Sums {
    support: usize,
    latest_sequence: Option<usize>,
    sum: f64,
    squares: f64,
    /// With each column of the outcomes.
    products: Vec<f64>,
}

pub(super) fn weigh(
    search: &PatternSearch,
    patterns: &mut [Pattern],
    rows: &Rows,
    outcomes: &CodedOutcomes,
    workers: &Workers,
) -> Result<()> {
    if patterns.is_empty() {
        return Ok(());
    }
    let (words, classes) = (patterns.len(), outcomes.columns);
    let bytes = 8.0 * (super::PARTS * words) as f64 * classes as f64;
    memory::check(bytes, || format!("scoring {words} words against {classes} classes"))?;
    let none = Sums { products: vec![0.0; classes], ..Sums::default() };
    let (job, start) = (rows.job(search.transform(patterns))?, || vec![none.clone(); words]);
    let parts = fold_rows(&job, &rows.counts, workers, start, |all, sequence, row, features| {
        let (class, amount) = outcomes.rows[row];
        for (&column, &value) in features.columns.iter().zip(&features.values) {
            let (sums, value) = (&mut all[column], damped(value));
            sums.support += usize::from(sums.latest_sequence.replace(sequence) != Some(sequence));
            sums.sum += value;
            sums.squares += value * value;
            sums.products[class] += value * amount;
        }
    })?;
    let mut totals = vec![[0.0; 2]; classes];
    for &(class, amount) in &outcomes.rows {
        totals[class] = [totals[class][0] + amount, totals[class][1] + amount * amount];
    }
    for (column, pattern) in patterns.iter_mut().enumerate() {
        let sums = parts.iter().fold(none.clone(), |sums, part| sums.plus(&part[column]));
        pattern.support = sums.support;
        (pattern.score, pattern.class) = sums.score(&totals, outcomes.rows.len() as f64);
    }
    Ok(())
}

impl Sums {
    fn plus(mut self, other: &Self) -> Self {
        self.support += other.support;
        self.sum += other.sum;
        self.squares += other.squares;
        self.products.iter_mut().zip(&other.products).for_each(|(sum, other)| *sum += other);
        self
    }

    /// Given the sum and the sum of squares of each column of the outcomes. See [`Pattern::score`].
    fn score(&self, totals: &[[f64; 2]], rows: f64) -> (f64, Option<usize>) {
        let (mean, spread) = (self.sum / rows, self.squares - self.sum * self.sum / rows);
        // Less than this is the rounding of a constant.
        if spread <= 1e-10 * self.squares {
            return (0.0, None);
        }
        let covariance = |class: usize| self.products[class] - mean * totals[class][0];
        let correlation = |class: usize| {
            let [sum, squares] = totals[class];
            (covariance(class) / (spread * (squares - sum * sum / rows)).sqrt()).clamp(-1.0, 1.0)
        };
        if totals.len() <= 2 {
            return (correlation(totals.len() - 1), None);
        }
        let classes = (0..totals.len()).filter(|&class| totals[class][0] > 0.0);
        let between = classes.clone().map(|class| covariance(class).powi(2) / totals[class][0]);
        let class = classes.max_by(|&a, &b| correlation(a).abs().total_cmp(&correlation(b).abs()));
        (
            (between.sum::<f64>() / spread)
                .sqrt()
                .min(1.0)
                .copysign(class.map_or(1.0, correlation)),
            class,
        )
    }
}
