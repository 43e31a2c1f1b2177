//! What becomes of values that are not finite.

use std::ops::Range;
use std::str::FromStr;

use fearless_simd::dispatch;

use super::paths::Paths;
use super::series::Series;
use crate::base::{
    Buffer, Error, Float, Place, Result, Sample, Values, Watch, choose, simd_level, with_values,
};

/// What to do with NaN. Infinity is always an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Missing {
    /// Fail, naming the first NaN.
    #[default]
    Raise,
    /// Leave out each point that has one. The others keep their times, and windows are cut at the
    /// original positions.
    Drop,
    /// Carry the channel's last value forward. Before its first value, a channel holds that one.
    Ffill,
    /// Take it as 0.
    Zero,
}

impl FromStr for Missing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "missing",
            name,
            &[
                ("raise", Self::Raise),
                ("drop", Self::Drop),
                ("ffill", Self::Ffill),
                ("zero", Self::Zero),
            ],
        )
    }
}

/// Values scanned between looks at the interrupt.
const SCAN: usize = 1 << 16;

impl Missing {
    /// Fails at the first value that this policy refuses, and otherwise says whether any is NaN.
    pub(crate) fn check<E: Sample>(self, paths: &Paths<E>, watch: &Watch) -> Result<bool> {
        let mut has_gaps = false;
        for (path, values) in paths.iter().enumerate() {
            has_gaps |= self.check_path(path, E::erase(values), paths.channels(), watch)?;
        }
        Ok(has_gaps)
    }

    /// The same for the values of one path.
    #[inline]
    pub(crate) fn check_path(
        self,
        path: usize,
        values: Values,
        channels: usize,
        watch: &Watch,
    ) -> Result<bool> {
        let refused = |value: f64| value.is_infinite() || (self == Self::Raise && value.is_nan());
        let mut has_gaps = false;
        for start in (0..values.len()).step_by(SCAN) {
            let mut places = start..values.len().min(start + SCAN);
            watch.spend(places.len())?;
            if values.slice(places.clone()).is_finite() {
                continue;
            }
            has_gaps = true;
            if let Some(at) = places.find(|&at| refused(values.get(at))) {
                let place = Place { path, point: at / channels, channel: at % channels };
                return Err(if values.get(at).is_nan() {
                    Error::Missing(place)
                } else {
                    Error::Infinite(place)
                });
            }
        }
        Ok(has_gaps)
    }

    /// What stands in for a series that has a NaN.
    pub(crate) fn repair(self, series: &Series, watch: &Watch) -> Result<Option<Repair>> {
        let (values, channels) = (series.values, series.channels);
        watch.spend(8 * values.len())?;
        if values.is_finite() {
            return Ok(None);
        }
        if self == Self::Drop {
            let is_whole = |&point: &usize| series.points(point..point + 1).is_finite();
            let kept: Vec<_> = (0..series.len()).filter(is_whole).collect();
            let values = Buffer::pick(
                values,
                kept.iter().flat_map(|point| point * channels..(point + 1) * channels),
            );
            let times = series.times.map(|times| Buffer::pick(times, kept.iter().copied()));
            let kept = Some(kept.into_iter().map(|point| point as u64).collect());
            return Ok(Some(Repair { values, kept, times, known_from: Vec::new() }));
        }
        if self == Self::Zero {
            let values = without_gaps(values, 0.0);
            return Ok(Some(Repair { values, kept: None, times: None, known_from: Vec::new() }));
        }
        let (mut values, mut known_from) =
            (without_gaps(values, PLACEHOLDER), vec![u64::MAX; channels]);
        values.fill_gaps(series, &mut known_from);
        Ok(Some(Repair { values, kept: None, times: None, known_from }))
    }
}

/// Stands for a channel that has no value at all. Neither it nor its logarithm is zero.
pub(crate) const PLACEHOLDER: f64 = 2.0;

/// A copy with `filler` for NaN, which a buffer of integers can take without rounding those that it
/// holds.
pub(crate) fn without_gaps(values: Values, filler: f64) -> Buffer {
    let mut copy = Buffer::pick(values, 0..values.len());
    match &mut copy {
        Buffer::F32(copy) => {
            copy.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = filler as f32)
        }
        Buffer::F64(copy) => copy.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = filler),
        Buffer::I64(_) | Buffer::U64(_) => {}
    }
    copy
}

/// Forward fill, in a buffer whose last points are a copy of `new`.
impl Buffer {
    /// Gives each of the gaps in `new` the value before it, if there is a point before.
    pub(crate) fn carry_forward(&mut self, new: &Series) {
        let start = self.values().len() - new.values.len();
        for at in (0..new.values.len()).filter(|&at| new.values.get(at).is_nan()) {
            if let Some(before) = (start + at).checked_sub(new.channels) {
                self.copy(before, start + at);
            }
        }
    }

    /// Also carries a channel's first value back, if it is in `new`, and notes its point in
    /// `known_from`. Returns those channels, each with that value.
    pub(crate) fn fill_gaps(&mut self, new: &Series, known_from: &mut [u64]) -> Vec<(usize, f64)> {
        self.carry_forward(new);
        let (start, mut revealed) = (self.values().len() - new.values.len(), Vec::new());
        for (channel, from) in
            known_from.iter_mut().enumerate().filter(|(_, from)| **from == u64::MAX)
        {
            let mut places = (channel..new.values.len()).step_by(new.channels);
            if let Some(at) = places.find(|&at| !new.values.get(at).is_nan()) {
                (channel..start + at)
                    .step_by(new.channels)
                    .for_each(|earlier| self.copy(start + at, earlier));
                *from = ((start + at) / new.channels) as u64;
                revealed.push((channel, new.values.get(at)));
            }
        }
        revealed
    }
}

/// A copy of a series without its gaps.
pub(crate) struct Repair {
    values: Buffer,
    /// If points were left out: the positions of those that remain, and any times that they have.
    kept: Option<Vec<u64>>,
    times: Option<Buffer>,
    known_from: Vec<u64>,
}

impl Repair {
    pub(crate) fn apply<'a>(&'a self, series: Series<'a>) -> Series<'a> {
        let times = self.times.as_ref().map(Buffer::values).or(series.times).or(self.positions());
        Series { values: self.values.values(), times, known_from: &self.known_from, ..series }
    }

    /// Those of the points in the original series, if any were left out.
    pub(crate) fn positions(&self) -> Option<Values<'_>> {
        self.kept.as_deref().map(Values::U64)
    }

    /// Adds the gradient of the repaired series to that of the `original`.
    pub(crate) fn pull<T: Float>(&self, original: &Series, bar: &[T], gradient: &mut [T]) {
        // For each channel, the point whose value a gap has, if it has any.
        let mut sources: Vec<_> = self.known_from.iter().map(|&first| first as usize).collect();
        for (point, bar) in bar.chunks_exact(original.channels).enumerate() {
            for (channel, &bar) in bar.iter().enumerate() {
                let at =
                    |point: usize| point.saturating_mul(original.channels).saturating_add(channel);
                let source = match &self.kept {
                    Some(kept) => kept[point] as usize,
                    None if original.values.get(at(point)).is_nan() => {
                        sources.get(channel).map_or(usize::MAX, |&source| source)
                    }
                    None => {
                        sources.get_mut(channel).into_iter().for_each(|source| *source = point);
                        point
                    }
                };
                if let Some(sum) = gradient.get_mut(at(source)) {
                    *sum += bar;
                }
            }
        }
    }

    /// Where some points of the original series are in the repaired one.
    pub(crate) fn locate(&self, points: Range<usize>) -> Range<usize> {
        let Some(kept) = &self.kept else { return points };
        let before = |position| kept.partition_point(|&point| point < position as u64);
        before(points.start)..before(points.end)
    }
}

impl Values<'_> {
    pub(crate) fn is_finite(self) -> bool {
        with_values!(self, values => is_finite(values))
    }
}

/// Whether no value is NaN or infinite, by the widest vectors that the CPU has.
pub fn is_finite<E: Sample>(values: &[E]) -> bool {
    // No early exit, so that the compiler vectorises it.
    let scan = || values.iter().fold(true, |all, value| all & value.to_f64().is_finite());
    if values.len() < 16 { scan() } else { dispatch!(simd_level(), _ => scan()) }
}

/// Completes an overflow error with the input value of largest magnitude.
pub(crate) fn overflow<'a, E: Sample>(
    float: &'static str,
    values: impl Iterator<Item = &'a E>,
) -> Error {
    let largest = values
        .map(|value| value.to_f64())
        .filter(|value| !value.is_nan())
        .max_by(|a, b| a.abs().total_cmp(&b.abs()));
    Error::Overflow { float, largest: largest.unwrap_or(0.0).abs() }
}
