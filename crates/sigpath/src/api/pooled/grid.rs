//! Puts a series on an even grid of times, standardised, and straight across its missing values.

use serde::{Deserialize, Serialize};

use crate::base::{Result, Watch, memory, require};
use crate::input::{Series, TimeUnit};

/// The grid is as fine as the shorter quarter of the training steps, but no finer than this share
/// of their median, so that bursts do not make it huge.
const FINEST: f64 = 0.25;
/// The most places that one step crosses. A longer pause, such as a night, would drown all the rest.
const LONGEST_STEP: f64 = 64.0;
/// A series of this many points, whose steps are all too long or too short, is in another unit.
const TELLING_POINTS: usize = 32;
/// The steps, and the values of each channel, that are read to fit a grid.
const MOST_READ: usize = 1 << 18;
/// A value this many deviations from the mean is clipped. One this many times further from the
/// median than most values are apart has no part in those two.
const OUTLIER: f64 = 1e3;

/// What the training series settle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gridding {
    /// Each channel's mean, and what it is then divided by.
    moments: Vec<(f64, f64)>,
    /// Whether the times are date-times, if there are any.
    is_dated: Option<bool>,
    /// The time from one place to the next, in nanoseconds for date-times.
    spacing: f64,
    /// The places on each side that a value is averaged with. Where most steps cross several, the
    /// corners between them show when the points came, and not what the series did.
    blur: usize,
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
        let of_channel = |channel: usize| {
            let values =
                read.iter().map(|(one, point)| one.values.get(point * one.channels + channel));
            watch
                .spend(4 * read.len())
                .map(|()| mean_and_deviation(values.filter(|value| !value.is_nan()).collect()))
        };
        let moments = (0..series[0].channels).map(of_channel).collect::<Result<_>>()?;
        let steps = read
            .iter()
            .filter(|(_, point)| *point > 0)
            .map(|(one, point)| one.elapsed(point - 1, *point));
        let mut steps = Vec::from_iter(steps.filter(|&step| step > 0.0));
        steps.extend(steps.is_empty().then_some(1.0));
        let [short, median, long] = [0.25, 0.5, 0.7].map(|share| quantile(&mut steps, share));
        let step = short.max(FINEST * median);
        let blur = (long / step).round().min(1.0 / FINEST) as usize - 1;
        let spacing = step * tick(unit.unwrap_or_default());
        Ok(Self { moments, is_dated: unit.map(|unit| unit != TimeUnit::Number), spacing, blur })
    }

    pub(super) fn channels(&self) -> usize {
        self.moments.len()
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

    /// Where each point of a series lies. Points with one time lie a place apart, so that none is lost.
    fn places(&self, series: &Series, unit: TimeUnit) -> impl Iterator<Item = f64> {
        let (spacing, mut place) = (self.spacing / tick(unit), -1.0);
        (0..series.len()).map(move |point| {
            let step = series.elapsed(point.saturating_sub(1), point);
            place += if step > 0.0 { (step / spacing).min(LONGEST_STEP) } else { 1.0 };
            place
        })
    }

    /// The places that a series fills.
    pub(super) fn len(&self, path: usize, series: &Series, unit: TimeUnit) -> Result<usize> {
        let (last, steps) = (self.places(series, unit).last().unwrap_or(0.0), series.len() - 1);
        require!(
            series.len() < TELLING_POINTS || (1.0..LONGEST_STEP * steps as f64).contains(&last),
            "the steps of path {path} are all far longer, or far shorter, than those of the training \
             series; give all the times in one unit"
        );
        let places = last.round() + 1.0;
        require!(
            places < f64::from(u32::MAX),
            "path {path} is too long: it fills 2^32 places or more"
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
        let len = self.len(path, series, unit)?;
        grid.len = len;
        grid.values.clear();
        grid.totals.clear();
        for (channel, &(mean, deviation)) in self.moments.iter().enumerate() {
            watch.spend(8 * (len + series.len()))?;
            let (start, mut latest) = (grid.values.len(), None);
            for (point, place) in self.places(series, unit).enumerate() {
                let value = series.values.get(point * series.channels + channel);
                if value.is_nan() {
                    continue;
                }
                let value = ((value - mean) / deviation).clamp(-OUTLIER, OUTLIER);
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
            let (values, first) = (&mut grid.values[start..], grid.totals.len());
            grid.totals.extend(totals(values));
            if self.blur > 0 {
                for (place, value) in values.iter_mut().enumerate() {
                    let (from, to) =
                        (place.saturating_sub(self.blur), len.min(place + self.blur + 1));
                    *value =
                        (grid.totals[first + to] - grid.totals[first + from]) / (to - from) as f64;
                }
                grid.totals.truncate(first);
                grid.totals.extend(totals(values));
            }
        }
        Ok(())
    }
}

/// The sum of the values before each one, and of them all.
fn totals(values: &[f64]) -> impl Iterator<Item = f64> {
    let mut total = 0.0;
    [0.0].iter().chain(values).map(move |value| {
        total += value;
        total
    })
}

fn tick(unit: TimeUnit) -> f64 {
    if let TimeUnit::Nanoseconds(tick) = unit { tick as f64 } else { 1.0 }
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp).1
}

/// A channel that is constant or absent is only shifted.
fn mean_and_deviation(mut values: Vec<f64>) -> (f64, f64) {
    if !values.is_empty() {
        let mut some = Vec::from_iter(values.iter().copied().step_by((values.len() / 4096) | 1));
        let [low, median, high] = [0.1, 0.5, 0.9].map(|share| quantile(&mut some, share));
        values.retain(|value| low == high || (value - median).abs() <= OUTLIER * (high - low));
    }
    let values = values.iter().copied();
    // In units of the largest, no square overflows or underflows.
    let largest = values.clone().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let (shares, count) =
        (values.clone().map(|value| value / largest), values.count().max(1) as f64);
    let mean = shares.clone().sum::<f64>() / count;
    let deviation = (shares.map(|share| (share - mean).powi(2)).sum::<f64>() / count).sqrt();
    (mean * largest, if deviation > 0.0 { deviation * largest } else { 1.0 })
}
