//! What the words so far leave unexplained, and how well a feature accounts for it.
//!
//! A feature's *squares* are its squared products with each response's residuals, added up, and its
//! *spread* is its own sum of squares. Both are about their means.

use super::sample::Sample;

/// Added to a feature's spread, so that one whose values are tiny, which a model would not use,
/// cannot score.
const LEAST_SPREAD: f64 = 1.0;
/// The same for weak features, so that a model's share of each is small. It prefers those that vary.
const WEAK_SPREAD: f64 = 1000.0;
/// What a weak feature is presumed to explain, in multiples of what it would by chance.
const WEAK_CREDIT: f64 = 3.0;
/// Weak features are worth having if they explain this many times what they would by chance, where
/// none counts for more than the second, so that a few strong ones do not speak for all.
const WORTHWHILE: (f64, f64) = (1.25, 9.0);

/// A word's damped feature in the sample.
pub(super) struct Column {
    /// The rows in which it is not zero.
    pub entries: Vec<(u32, f32)>,
    pub mean: f64,
    spread: f64,
}

#[derive(Clone, Default)]
pub(super) struct Residuals {
    /// Row by row.
    values: Vec<f32>,
    pub width: usize,
    /// The sum of each response's values, which is zero once they are centred.
    sums: Vec<f64>,
    /// Of the responses, which for classes add up to a constant.
    freedom: f64,
    /// For each degree of freedom.
    variance: f64,
    /// The length of the longest row.
    largest: f64,
    /// See [`Sample::independence`].
    independence: f64,
    /// Whether scores rank features that are each too weak to stand out.
    pub ranks_weak: bool,
}

impl Column {
    pub(super) fn new(entries: Vec<(u32, f32)>, rows: usize) -> Self {
        let values = entries.iter().map(|&(_, value)| f64::from(value));
        let mean = values.clone().sum::<f64>() / rows as f64;
        let spread = values.map(|value| value * value).sum::<f64>() - mean * mean * rows as f64;
        Self { entries, mean, spread: spread.max(0.0) }
    }
}

impl Residuals {
    /// The responses themselves.
    pub(super) fn new(sample: &Sample) -> Self {
        let Sample { width, independence, .. } = *sample;
        let (values, freedom) = (sample.responses.clone(), width.saturating_sub(1).max(1) as f64);
        let mut residuals = Self { values, width, freedom, independence, ..Self::default() };
        residuals.centre();
        residuals
    }

    #[inline(always)]
    pub(super) fn of(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    /// A chi-squared statistic. Half of the term in Bernstein's bound keeps a few rows of a rare class
    /// from making it large. All of it would hide real words in small samples.
    #[inline]
    pub(super) fn score(&self, squares: f64, spread: f64) -> f64 {
        if self.ranks_weak {
            return (squares + WEAK_CREDIT * self.by_chance(spread)) / (spread + WEAK_SPREAD);
        }
        let variance = self.variance * (spread.max(0.0) + LEAST_SPREAD);
        self.independence * squares / (variance + self.largest * squares.sqrt() / 6.0)
    }

    /// How much more a feature explains than a weak one must.
    #[inline]
    pub(super) fn excess(&self, squares: f64, spread: f64) -> f64 {
        let by_chance = self.by_chance(spread);
        squares.min(WORTHWHILE.1 * by_chance) - WORTHWHILE.0 * by_chance
    }

    /// The score that the best of so many features would have by luck, after Wilson and Hilferty.
    pub(super) fn lucky_score(&self, trials: usize) -> f64 {
        let (deviations, variance) =
            ((2.0 * (trials as f64 + 1.0).ln()).sqrt(), 2.0 / (9.0 * self.freedom));
        self.freedom * (1.0 - variance + deviations * variance.sqrt()).powi(3)
    }

    pub(super) fn score_of(&self, column: &Column) -> f64 {
        self.score(
            self.products(column).iter().map(|product| product * product).sum(),
            column.spread,
        )
    }

    /// Takes away what a feature explains. Until they are centred again, only columns can be scored.
    pub(super) fn explain(&mut self, column: &Column) {
        for (response, product) in self.products(column).into_iter().enumerate() {
            let slope = product / (column.spread + LEAST_SPREAD);
            for &(row, value) in &column.entries {
                self.values[row as usize * self.width + response] -= slope as f32 * value;
            }
            self.sums[response] -= slope * column.mean * self.rows();
        }
    }

    pub(super) fn centre(&mut self) {
        for response in 0..self.width {
            let values = self.values[response..].iter().step_by(self.width);
            let mean = (values.map(|&value| f64::from(value)).sum::<f64>() / self.rows()) as f32;
            self.values[response..].iter_mut().step_by(self.width).for_each(|value| *value -= mean);
        }
        let squares = |row: &[f32]| row.iter().map(|&value| f64::from(value * value)).sum::<f64>();
        let each = self.values.chunks_exact(self.width).map(squares);
        self.variance = (each.clone().sum::<f64>() / self.rows() / self.freedom).max(1e-12);
        self.largest = each.fold(0.0, f64::max).sqrt();
        self.sums = vec![0.0; self.width];
    }

    /// Deals the rows out anew.
    pub(super) fn shuffle(&mut self, random: &mut fastrand::Rng) {
        let mut rows = Vec::from_iter(self.values.chunks_exact(self.width));
        random.shuffle(&mut rows);
        self.values = rows.concat();
    }

    fn rows(&self) -> f64 {
        (self.values.len() / self.width) as f64
    }

    /// The mean squares of a feature that tells nothing.
    #[inline]
    fn by_chance(&self, spread: f64) -> f64 {
        self.freedom * self.variance * spread.max(0.0) / self.independence
    }

    /// A feature's product with each response's residuals.
    fn products(&self, column: &Column) -> Vec<f64> {
        let mut products = Vec::from_iter(self.sums.iter().map(|sum| -column.mean * sum));
        for &(row, value) in &column.entries {
            for (product, residual) in products.iter_mut().zip(self.of(row as usize)) {
                *product += f64::from(value * residual);
            }
        }
        products
    }
}
