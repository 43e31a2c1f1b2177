//! Splits long steps, since the order that a step needs grows with its length.

use super::Static;
use crate::base::{Result, require};
use crate::input::Paths;

/// A longer step is split. One in the space of an RBF kernel is never longer than √2.
const MAX_STEP: f64 = 1.0;

/// The kernel with itself of a path that gets this far from its start is past float64.
const MAX_REACH: f64 = 360.0;

/// The steps that splitting may add, beyond three for each that is there.
const MAX_ADDED: f64 = 4096.0;

pub(super) const SCALE: &str = "scale the values down, so that a path moves by a few units in all";

pub(super) fn distance(a: &[f64], b: &[f64], lift: Static) -> f64 {
    let square: f64 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
    match lift {
        Static::Linear => square.sqrt(),
        Static::Rbf(sigma) => (-2.0 * (-0.5 * square / (sigma * sigma)).exp_m1()).sqrt(),
    }
}

pub(super) fn step_lengths(
    values: &[f64],
    channels: usize,
    lift: Static,
) -> impl Iterator<Item = f64> {
    let points = values.chunks_exact(channels);
    points.clone().zip(points.skip(1)).map(move |(a, b)| distance(a, b, lift))
}

/// Paths with their long steps split evenly.
pub(super) struct Refined<'a> {
    given: &'a Paths<'a, f64>,
    /// For each path that has such a step: the parts of each step, and the new points.
    split: Vec<Option<(Vec<usize>, Vec<f64>)>>,
}

impl<'a> Refined<'a> {
    pub(super) fn as_given(given: &'a Paths<f64>) -> Self {
        Self { given, split: vec![None; given.len()] }
    }

    pub(super) fn new(given: &'a Paths<f64>, lift: Static) -> Result<Self> {
        let (mut refined, channels) = (Self::as_given(given), given.channels());
        for (values, split) in
            given.iter().zip(&mut refined.split).filter(|_| lift == Static::Linear)
        {
            let reach = values
                .chunks_exact(channels)
                .map(|point| distance(point, values, lift))
                .fold(0.0, f64::max);
            require!(
                reach <= MAX_REACH,
                "the kernel overflows for a path that moves by {reach:.3e}; {SCALE}"
            );
            let parts: Vec<_> = step_lengths(values, channels, lift)
                .map(|length| ((length / MAX_STEP).ceil() as usize).max(1))
                .collect();
            let total: usize = parts.iter().sum();
            require!(
                total as f64 <= 4.0 * parts.len() as f64 + MAX_ADDED,
                "a path of length {total} has steps too large for the untruncated kernel; {SCALE}"
            );
            if total > parts.len() {
                let mut points = values[..channels].to_vec();
                for (step, share) in shares(&parts) {
                    let ends = values[step * channels..]
                        .iter()
                        .zip(&values[(step + 1) * channels..][..channels]);
                    points.extend(ends.map(|(from, to)| to - (1.0 - share) * (to - from)));
                }
                *split = Some((parts, points));
            }
        }
        Ok(refined)
    }

    pub(super) fn paths(&self) -> Result<Paths<'_, f64>> {
        let refined = self
            .given
            .iter()
            .zip(&self.split)
            .map(|(given, split)| split.as_ref().map_or(given, |(_, points)| points));
        Paths::ragged(refined, self.given.channels())
    }

    /// From the gradient of each refined path to those of the given ones, end to end.
    pub(super) fn pull(&self, gradients: Vec<Vec<f64>>) -> Vec<f64> {
        let channels = self.given.channels();
        let pull = |(bar, split): (Vec<f64>, &Option<(Vec<usize>, _)>)| {
            let Some((parts, _)) = split else { return bar };
            let mut sums = bar[..channels].to_vec();
            sums.resize((parts.len() + 1) * channels, 0.0);
            for ((step, share), bar) in shares(parts).zip(bar.chunks_exact(channels).skip(1)) {
                for (at, bar) in (step * channels..).zip(bar) {
                    sums[at] += (1.0 - share) * bar;
                    sums[at + channels] += share * bar;
                }
            }
            sums
        };
        gradients.into_iter().zip(&self.split).flat_map(pull).collect()
    }
}

/// For each new point after the first: the step that it is on, and how far along.
fn shares(parts: &[usize]) -> impl Iterator<Item = (usize, f64)> {
    parts
        .iter()
        .enumerate()
        .flat_map(|(step, &parts)| (1..=parts).map(move |part| (step, part as f64 / parts as f64)))
}
