//! What becomes of values that are not finite.

use std::borrow::Cow;
use std::str::FromStr;

use crate::error::choose;
use crate::runtime::Watch;
use crate::{Error, Paths, Place, Result, Sample};

/// What to do with NaN. Infinity is always an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    /// Fail, naming the first NaN.
    #[default]
    Raise,
    /// Leave out each point that has one.
    Drop,
    /// Carry the channel's last value forward. Before its first value, a channel holds that one.
    Ffill,
}

impl FromStr for Missing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "missing",
            name,
            &[("raise", Self::Raise), ("drop", Self::Drop), ("ffill", Self::Ffill)],
        )
    }
}

/// Values scanned between looks at the interrupt.
const SCAN: usize = 1 << 16;

impl Missing {
    /// Fails at the first value that this policy refuses, and otherwise says whether any is NaN.
    pub(crate) fn check<E: Sample>(self, paths: &Paths<E>, watch: &Watch) -> Result<bool> {
        let refused = |value: f64| value.is_infinite() || (self == Self::Raise && value.is_nan());
        let mut has_gaps = false;
        for (path, values) in paths.iter().enumerate() {
            for (index, run) in values.chunks(SCAN).enumerate() {
                watch.spend(run.len())?;
                if is_finite(run) {
                    continue;
                }
                has_gaps = true;
                if let Some(offset) = run.iter().position(|value| refused(value.to_f64())) {
                    let at = index * SCAN + offset;
                    let place = Place {
                        path,
                        point: at / paths.channels(),
                        channel: at % paths.channels(),
                    };
                    return Err(if run[offset].to_f64().is_nan() {
                        Error::Missing(place)
                    } else {
                        Error::Infinite(place)
                    });
                }
            }
        }
        Ok(has_gaps)
    }

    /// The path without NaN: itself if it has none, and otherwise a copy.
    pub(crate) fn repair<E: Sample>(self, values: &[E], channels: usize) -> Cow<'_, [E]> {
        let is_known = |value: &E| !value.to_f64().is_nan();
        if self == Self::Raise || is_finite(values) {
            return Cow::Borrowed(values);
        }
        let mut repaired = Vec::with_capacity(values.len());
        if self == Self::Drop {
            values
                .chunks_exact(channels)
                .filter(|point| is_finite(point))
                .for_each(|point| repaired.extend_from_slice(point));
            // With no point left, one point anywhere gives the same zeros.
            repaired.resize(repaired.len().max(channels), E::default());
        } else {
            let first_known = |channel| {
                values[channel..]
                    .iter()
                    .step_by(channels)
                    .copied()
                    .find(is_known)
                    .unwrap_or_default()
            };
            let mut last: Vec<E> = (0..channels).map(first_known).collect();
            for point in values.chunks_exact(channels) {
                for (last, value) in last.iter_mut().zip(point) {
                    *last = if is_known(value) { *value } else { *last };
                }
                repaired.extend_from_slice(&last);
            }
        }
        Cow::Owned(repaired)
    }
}

pub(crate) fn is_finite<E: Sample>(values: &[E]) -> bool {
    // No early exit, so that the compiler vectorises it.
    values.iter().fold(true, |all, value| all & value.to_f64().is_finite())
}

/// Completes an overflow error with the input value of largest magnitude.
pub(crate) fn overflow<'a, E: Sample>(
    float: &'static str,
    values: impl Iterator<Item = &'a E>,
) -> Error {
    let largest = values.map(|value| value.to_f64()).max_by(|a, b| a.abs().total_cmp(&b.abs()));
    Error::Overflow { float, largest: largest.unwrap_or(0.0) }
}
