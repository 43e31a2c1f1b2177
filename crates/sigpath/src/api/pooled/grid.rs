//! Puts a series on an even grid of times, standardised, and straight across its missing values.

use serde::{Deserialize, Serialize};

use crate::base::{Result, Watch, memory, require};
use crate::input::{Series, TimeUnit};

/// The grid is as fine as the shorter quarter of the training steps, but no finer than this share
/// of their mean, so that bursts do not make it huge.
const FINEST: f64 = 0.25;
/// The steps, and the values of each channel, that are read to fit a grid.
const MOST_READ: usize = 1 << 18;
/// A series may fill so many places of the grid, and so many more for each of its points.
const MOST_PLACES: (f64, f64) = (1e6, 1e3);
/// Standardised values are clipped to this, which leaves float32 room for their terms.
const LARGEST: f64 = 1e20;

/// What the training series settle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gridding {
    /// Each channel's mean, and what it is then divided by.
    scales: Vec<(f64, f64)>,
    /// Whether the times are date-times, if there are any.
    is_dated: Option<bool>,
    /// The time from one place to the next, in nanoseconds for date-times.
    spacing: f64,
}

/// One series.
#[derive(Default)]
pub(super) struct Grid {
    pub len: usize,
    /// Channel by channel.
    values: Vec<f64>,
    /// The same for the sum of the values before each place, and before the end.
    totals: Vec<f64>,
}

impl Grid {
    /// A channel's values and its totals.
    #[inline(always)]
    pub(super) fn channel(&self, channel: usize) -> (&[f64], &[f64]) {
        (
            &self.values[channel * self.len..][..self.len],
            &self.totals[channel * (self.len + 1)..][..=self.len],
        )
    }
}

impl Gridding {
    /// For series that have times in `unit`, if any.
    pub(super) fn fit(series: &[Series], unit: Option<TimeUnit>, watch: &Watch) -> Result<Self> {
        let total: usize = series.iter().map(Series::len).sum();
        // An irrational step reads every phase of a period alike.
        let step = (total as f64 / MOST_READ as f64 * std::f64::consts::SQRT_2).max(1.0);
        let (mut read, mut next) = (Vec::new(), 0.0);
        for one in series {
            while next < one.len() as f64 {
                read.push((one, next as usize));
                next += step;
            }
            next -= one.len() as f64;
        }
        let scale = |channel: usize| {
            let values =
                read.iter().map(|(one, point)| one.values.get(point * one.channels + channel));
            watch
                .spend(4 * read.len())
                .map(|()| mean_and_deviation(values.filter(|value| !value.is_nan())))
        };
        let scales = (0..series[0].channels).map(scale).collect::<Result<_>>()?;
        let steps = read
            .iter()
            .filter(|(_, point)| *point > 0)
            .map(|(one, point)| one.elapsed(point - 1, *point));
        let mut steps = Vec::from_iter(steps.filter(|&step| step > 0.0));
        let mean = steps.iter().map(|step| step / steps.len() as f64).sum::<f64>();
        let quartile = match steps.len() {
            0 => 1.0,
            count => *steps.select_nth_unstable_by(count / 4, f64::total_cmp).1,
        };
        let spacing = quartile.max(FINEST * mean) * tick(unit.unwrap_or_default());
        Ok(Self { scales, is_dated: unit.map(|unit| unit != TimeUnit::Number), spacing })
    }

    pub(super) fn channels(&self) -> usize {
        self.scales.len()
    }

    pub(super) fn check(&self, channels: usize, unit: Option<TimeUnit>) -> Result<()> {
        require!(
            channels == self.channels(),
            "the series have {channels} channels, but {} were fitted",
            self.channels()
        );
        let describe = |is_dated| match is_dated {
            None => "no times",
            Some(false) => "times that are numbers",
            Some(true) => "date-times",
        };
        let (now, fitted) =
            (describe(unit.map(|unit| unit != TimeUnit::Number)), describe(self.is_dated));
        require!(now == fitted, "the series have {now}, but those that were fitted had {fitted}");
        Ok(())
    }

    /// The places that a series fills.
    pub(super) fn len(&self, path: usize, series: &Series, unit: TimeUnit) -> Result<usize> {
        let places =
            (series.elapsed(0, series.len() - 1) * tick(unit) / self.spacing).round() + 1.0;
        require!(
            places <= MOST_PLACES.0 + MOST_PLACES.1 * series.len() as f64,
            "the {} points of path {path} span {places:.2e} of the usual steps in the training \
             series; give all the times in one unit",
            series.len()
        );
        memory::check(24.0 * places * self.channels() as f64, || {
            format!("a grid of {places} times for path {path}")
        })?;
        Ok(places as usize)
    }

    pub(super) fn fill(
        &self,
        grid: &mut Grid,
        path: usize,
        series: &Series,
        unit: TimeUnit,
        watch: &Watch,
    ) -> Result<()> {
        let (len, spacing) = (self.len(path, series, unit)?, self.spacing / tick(unit));
        grid.len = len;
        grid.values.clear();
        grid.totals.clear();
        for (channel, &(mean, deviation)) in self.scales.iter().enumerate() {
            watch.spend(8 * (len + series.len()))?;
            let (start, mut latest) = (grid.values.len(), None);
            for point in 0..series.len() {
                let value = series.values.get(point * series.channels + channel);
                if value.is_nan() {
                    continue;
                }
                let (place, value) = (
                    series.elapsed(0, point) / spacing,
                    ((value - mean) / deviation).clamp(-LARGEST, LARGEST),
                );
                // Before its first value, a channel holds that one.
                let (before, earlier) = latest.replace((place, value)).unwrap_or((-1.0, value));
                for next in
                    (grid.values.len() - start..len).take_while(|&next| next as f64 <= place)
                {
                    grid.values
                        .push(value - (value - earlier) * (place - next as f64) / (place - before));
                }
            }
            grid.values.resize(start + len, latest.map_or(0.0, |(_, value)| value));
            let mut total = 0.0;
            grid.totals.push(total);
            grid.totals.extend(grid.values[start..].iter().map(|value| {
                total += value;
                total
            }));
        }
        Ok(())
    }
}

fn tick(unit: TimeUnit) -> f64 {
    if let TimeUnit::Nanoseconds(tick) = unit { tick as f64 } else { 1.0 }
}

/// A channel that is constant or absent is only shifted.
fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    // In units of the largest, no square overflows or underflows.
    let largest = values.clone().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let (shares, count) =
        (values.clone().map(|value| value / largest), values.count().max(1) as f64);
    let mean = shares.clone().sum::<f64>() / count;
    let deviation = (shares.map(|share| (share - mean).powi(2)).sum::<f64>() / count).sqrt();
    (mean * largest, if deviation > 0.0 { deviation * largest } else { 1.0 })
}
