//! Fits the means and deviations by which channels are standardised.

use std::iter::repeat_n;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sigpath::{Execution, Workers};

use crate::error::refuse;
use crate::groups::Groups;
use crate::preparation::Preparation;
use crate::{Error, Recipe, Result, Settings, Source};

/// The rows that are read at a time.
const PART_ROWS: usize = 1 << 14;

/// How a recipe scales its channels, after any `log` and before its other augmentations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scale {
    /// To a mean of 0 and a standard deviation of 1 over the rows that it is fitted to.
    Zscore,
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "zscore" => Ok(Self::Zscore),
            _ => refuse!("scale must be \"zscore\", not {name:?}"),
        }
    }
}

/// Of some values: their number, their mean, and the sum of their squared distances from it.
pub type Moments = [f64; 3];

/// Those of two sets of values together. Equal values leave a sum of exactly zero.
fn merged([count, mean, squares]: Moments, [more, other, other_squares]: Moments) -> Moments {
    let (gap, share) = (other - mean, more / (count + more).max(1.0));
    [count + more, mean + gap * share, squares + other_squares + gap * count * gap * share]
}

impl Recipe {
    pub(crate) fn needs_scales(&self) -> bool {
        self.scale.is_some() && self.scales.is_none()
    }

    pub(crate) fn check_scales(&self) -> Result<()> {
        let Some(scales) = &self.scales else { return Ok(()) };
        let is_sound = |[mean, deviation]: &[f64; 2]| {
            mean.is_finite() && deviation.is_finite() && *deviation > 0.0
        };
        if self.scale.is_none()
            || scales.len() != self.channels.named().len()
            || !scales.iter().all(is_sound)
        {
            refuse!(
                "scales go with scale, and are a mean and a positive deviation for each named channel"
            );
        }
        Ok(())
    }

    /// Those of each of its named channels in one part of a table.
    #[doc(hidden)]
    pub fn moments(&self, part: &dyn Source, execution: &Execution) -> Result<Vec<Moments>> {
        let preparation = Preparation::new(self, self.channels.named())?;
        let (groups, _) = self.groups(part, &preparation, Settings::default(), execution)?;
        moments(&preparation, &groups, &Workers::new(execution))
    }

    /// This recipe with the scales that the [moments](Self::moments) of a table's parts give.
    #[doc(hidden)]
    pub fn with_scales(&self, parts: &[Vec<Moments>]) -> Result<Self> {
        let scale = |(channel, name): (usize, &String)| {
            let of_parts = parts.iter().filter_map(|part| part.get(channel).copied());
            let [count, mean, squares] = of_parts.fold(Moments::default(), merged);
            if count == 0.0 || !squares.is_finite() {
                refuse!(
                    "the channel {name:?} has no values to scale it by, or values that are too large"
                );
            }
            // A constant channel is only shifted.
            Ok([mean, if squares > 0.0 { (squares / count).sqrt() } else { 1.0 }])
        };
        let scales = self.channels.named().iter().enumerate().map(scale).collect::<Result<_>>()?;
        Ok(Self { scales: Some(scales), ..self.clone() })
    }
}

/// Of the values that are present, and with cut-offs, not after their group's last.
pub(crate) fn moments(
    preparation: &Preparation,
    groups: &Groups,
    workers: &Workers,
) -> Result<Vec<Moments>> {
    let (parser, sizes) = (&groups.parser, &groups.survey.sizes);
    let (mut all, mut cursor) = (vec![Moments::default(); parser.width()], groups.cursor()?);
    let mut each_rows_group = (0..).zip(sizes).flat_map(|(group, &size)| repeat_n(group, size));
    let rows: usize = sizes.iter().sum();
    for first in (0..rows).step_by(PART_ROWS) {
        workers.report(first as f64 / rows as f64)?;
        let count = PART_ROWS.min(rows - first);
        let points = cursor.take(count)?.read(parser)?;
        let stamps = parser.time.as_ref().map(|time| time.stamps(points.times.clone()));
        for (point, group) in (0..count).zip(&mut each_rows_group) {
            let is_seen =
                groups.cutoffs.as_ref().zip(stamps.as_ref()).is_none_or(|(cutoffs, stamps)| {
                    let last = cutoffs.spans[group as usize].clone().last();
                    last.is_some_and(|last| !cutoffs.get(last).0.is_before(stamps.get(point)))
                });
            for (column, moments) in all.iter_mut().enumerate().filter(|_| is_seen) {
                let value = preparation.value(&parser.numbers, &points, point, column)?;
                if !value.is_nan() {
                    *moments = merged(*moments, [1.0, value, 0.0]);
                }
            }
        }
    }
    cursor.finish().map(|()| all)
}
