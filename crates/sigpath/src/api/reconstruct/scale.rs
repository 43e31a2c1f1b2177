//! Brings a signature to unit size, and says when a term matches.

use crate::math::Shape;

/// A term matches within this share of itself, or of the unit size.
const SHARE: f64 = 0.05;
const FLOOR: f64 = 1e-3;

/// A channel is stretched only if it is this many times smaller than the path, and never by more
/// than the second figure, or its rounding noise would be taken for movement.
const SLENDER: f64 = 8.0;
const MAX_STRETCH: f64 = 1e4;

/// A path that only retraces itself, or up to depth 2 a figure eight, has nothing but rounding noise
/// for terms, and no size can be read from those. They are all below this.
const NOISE: f64 = 1e-8;

pub(super) struct Scale {
    /// Each channel's size.
    pub channels: Vec<f64>,
    /// Whether the path is closed, and its terms as small as rounding noise.
    pub may_be_noise: bool,
    /// For each word of `k` letters, `k!` over the product of their sizes, as its `k`-th root and
    /// that power. The factor itself could overflow.
    factors: Vec<(f64, usize)>,
}

impl Scale {
    pub(super) fn new(signature: &[f64], shape: Shape) -> Self {
        let words = || {
            (1..=shape.depth).flat_map(|level| {
                (0..shape.level_len(level)).map(move |rank| shape.word(level, rank))
            })
        };
        let ln_factorial = |level: usize| (2..=level).map(|k| (k as f64).ln()).sum::<f64>();
        // A straight line of length `s` has the terms `sᵏ / k!`. All of this is in logarithms.
        let sizes = || {
            words()
                .zip(signature)
                .map(|(word, term)| (term.abs().ln() + ln_factorial(word.len()), word))
        };
        let largest =
            |sizes: &mut dyn Iterator<Item = f64>| sizes.fold(f64::NEG_INFINITY, f64::max);
        let whole = largest(&mut sizes().map(|(size, word)| size / word.len() as f64));
        let chord = largest(&mut sizes().take(shape.channels).map(|(size, _)| size));
        let may_be_noise =
            chord < whole - MAX_STRETCH.ln() && signature.iter().all(|term| term.abs() < NOISE);
        let of_channel = |channel: usize| {
            let share = |(size, word): (f64, Vec<usize>)| {
                let count = word.iter().filter(|&&letter| letter == channel).count();
                (count > 0).then(|| (size - whole * (word.len() - count) as f64) / count as f64)
            };
            match whole {
                f64::NEG_INFINITY => 0.0,
                _ => (largest(&mut sizes().filter_map(share)) + SLENDER.ln())
                    .clamp(whole - MAX_STRETCH.ln(), whole),
            }
        };
        let channels: Vec<_> = (0..shape.channels).map(of_channel).collect();
        let factor = |word: Vec<usize>| {
            let ln =
                ln_factorial(word.len()) - word.iter().map(|&letter| channels[letter]).sum::<f64>();
            ((ln / word.len() as f64).exp(), word.len())
        };
        Self {
            may_be_noise,
            factors: words().map(factor).collect(),
            channels: channels.iter().map(|size| size.exp()).collect(),
        }
    }

    /// Each term times `k!`, for the path at unit size.
    pub(super) fn shrink(&self, signature: &[f64]) -> Vec<f64> {
        let shrink =
            |(&term, &(root, power)): (&f64, _)| (0..power).fold(term, |term, _| term * root);
        signature.iter().zip(&self.factors).map(shrink).collect()
    }
}

/// Whether each term matches its target, both at unit size.
pub(super) fn matches(terms: &[f64], target: &[f64]) -> impl Iterator<Item = bool> {
    terms
        .iter()
        .zip(target)
        .map(|(term, target)| (term - target).abs() <= FLOOR.max(SHARE * target.abs()))
}
