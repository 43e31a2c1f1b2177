//! What a stream remembers: its settings, its recent points and its running product.

use serde::{Deserialize, Serialize};

use crate::augment::Pipeline;
use crate::buffer::Buffer;
use crate::error::require;
use crate::missing::PLACEHOLDER;
use crate::number::Values;
use crate::runtime::Watch;
use crate::series::Series;
use crate::window::first_recent;
use crate::{
    Augmentation, Error, Missing, Paths, Result, Sample, TimeUnit, Transform, Window, Word,
};

/// The names and meanings of the fields below, and of the types in them, are the stored format.
const FORMAT: &str = "sigpath-stream";
const VERSION: u32 = 1;

const DAMAGED: &str = "the saved state is damaged: its parts do not fit together";

/// No stream is ever this long, so a larger count is damage, and a smaller one cannot overflow.
const MAX_PUSHED: u64 = 1 << 60;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    format: String,
    version: u32,
    pub channels: usize,
    names: Option<Vec<String>>,
    depth: usize,
    augment: Vec<Augmentation>,
    window: Option<Window>,
    words: Option<Vec<Word>>,
    constant: bool,
    strict: bool,
    missing: Missing,

    /// Both are settled by the first push.
    pub unit: Option<TimeUnit>,
    has_times: bool,
    /// The points ever pushed, and the time of the latest, even if it was dropped.
    pushed: u64,
    latest: Buffer,
    /// For each channel, 0 once it has had a value.
    known_from: Vec<u64>,

    /// The points held, with their times and their positions among all that were pushed.
    values: Buffer,
    times: Buffer,
    positions: Vec<u64>,
    /// The points between the first and second held that are only in `product` now.
    forgotten: u64,
    /// The held point where the window starts.
    pub start: usize,
    /// The held points from and to which `product` runs, unless it is out of date.
    pub multiplied: Option<(usize, usize)>,
    /// See [`Series::time_scale`].
    pub time_scale: f64,
    #[serde(with = "bits")]
    pub product: Vec<f64>,
}

/// Stores floats by their bits, since JSON has no infinity.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        values: &[f64],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(|value| value.to_bits()))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(f64::from_bits).collect())
    }
}

impl State {
    pub(super) fn new(channels: usize, transform: &Transform) -> Self {
        let terms = transform.terms();
        let Transform { depth, constant, strict, missing, augment, window, names, .. } =
            transform.clone();
        let empty = || Buffer::I64(Vec::new());
        Self {
            format: FORMAT.into(),
            version: VERSION,
            channels,
            names,
            depth,
            augment,
            window,
            words: terms.words.map(|words| words.to_vec()),
            constant,
            strict,
            missing,
            unit: None,
            has_times: false,
            pushed: 0,
            latest: empty(),
            known_from: Vec::new(),
            values: empty(),
            times: empty(),
            positions: Vec::new(),
            forgotten: 0,
            start: 0,
            multiplied: None,
            time_scale: 1.0,
            product: Vec::new(),
        }
    }

    pub(super) fn transform(&self) -> Transform {
        let transform = Transform::signature(self.depth)
            .augment(self.augment.clone())
            .window(self.window.clone());
        let transform = transform.constant(self.constant).strict(self.strict).missing(self.missing);
        Transform {
            names: self.names.clone(),
            ..self.words.iter().fold(transform, |transform, words| transform.words(words.clone()))
        }
    }

    pub(super) fn held(&self) -> usize {
        self.positions.len()
    }

    /// The positions of the first and last points held.
    pub(super) fn ends(&self) -> Option<[usize; 2]> {
        Some([*self.positions.first()? as usize, *self.positions.last()? as usize])
    }

    pub(super) fn window_len(&self) -> u64 {
        (self.held() - self.start) as u64 + self.forgotten
    }

    pub(super) fn slides(&self) -> bool {
        !matches!(self.window, None | Some(Window::Expanding))
    }

    pub(super) fn is_unevenly_timed(&self) -> bool {
        self.has_times || self.missing == Missing::Drop
    }

    pub(super) fn series(&self) -> Series<'_> {
        Series {
            known_from: &self.known_from,
            time_scale: self.time_scale,
            ..Series::new(self.values.values(), self.channels, Some(self.times.values()))
        }
    }

    /// Adds points and moves the window on. Returns the channels that got their first value after
    /// standing at the placeholder, each with that value.
    pub(super) fn push<E: Sample>(
        &mut self,
        points: &Paths<E>,
        pipeline: &Pipeline,
        watch: &Watch,
    ) -> Result<Vec<(usize, f64)>> {
        require!(
            points.len() == 1,
            "a stream takes the points of one path, not of {}",
            points.len()
        );
        require!(
            points.channels() == self.channels,
            "the stream has {} channels, but these points have {}",
            self.channels,
            points.channels()
        );
        let (new, unit) = (points.series(0), points.time_unit());
        let has_gaps = self.missing.check(points, watch)?;
        pipeline.check_logarithms(0, &new, watch)?;
        self.check_times(new.times, unit, pipeline)?;

        (self.unit, self.has_times) = (Some(unit), new.times.is_some());
        let mut revealed = Vec::new();
        if self.missing == Missing::Ffill
            && (has_gaps || self.known_from.iter().any(|&from| from > 0))
        {
            revealed = self.push_filled(&new);
        } else if !has_gaps {
            self.values.extend(new.values);
        }
        for point in 0..new.len() {
            let position = [self.pushed as i64];
            let time =
                new.times.map_or(Values::I64(&position), |times| times.slice(point..point + 1));
            let values = new.points(point..point + 1);
            let may_drop = has_gaps && self.missing == Missing::Drop;
            if !may_drop || values.is_finite() {
                if may_drop {
                    self.values.extend(values);
                }
                self.times.extend(time);
                self.positions.push(self.pushed);
            }
            self.pushed += 1;
            if point + 1 == new.len() {
                self.latest.remove(0..self.latest.values().len());
                self.latest.extend(time);
            }
        }
        self.slide(unit);
        Ok(revealed)
    }

    fn check_times(
        &self,
        times: Option<Values>,
        unit: TimeUnit,
        pipeline: &Pipeline,
    ) -> Result<()> {
        let Some(own_unit) = self.unit else {
            pipeline.clocks(unit)?;
            return self.window.as_ref().map_or(Ok(()), |window| window.check_fit(0, 1, unit));
        };
        let kind = |has_times: bool, unit| match unit {
            _ if !has_times => "no times".into(),
            TimeUnit::Number => "numeric times".into(),
            TimeUnit::Nanoseconds(tick) => format!("date-times in ticks of {tick} ns"),
        };
        require!(
            (times.is_some(), unit) == (self.has_times, own_unit),
            "the stream has had {} so far, but these points have {}",
            kind(self.has_times, own_unit),
            kind(times.is_some(), unit)
        );
        let goes_back = times.is_some_and(|times| {
            let mut pair = self.latest.clone();
            pair.extend(times.slice(0..1));
            pair.values().change(0, 1) < 0.0
        });
        require!(
            !goes_back,
            "time goes backwards: these points start before the latest one in the stream"
        );
        Ok(())
    }

    /// Adds the values of points with their gaps filled.
    fn push_filled(&mut self, new: &Series) -> Vec<(usize, f64)> {
        let (channels, held) = (self.channels, self.held());
        self.known_from.resize(channels, if held == 0 { u64::MAX } else { 0 });
        let mut revealed = Vec::new();
        for at in 0..new.values.len() {
            let (channel, end) = (at % channels, held * channels + at);
            let value = new.values.get(at);
            match end.checked_sub(channels) {
                _ if !value.is_nan() => self.values.extend(new.values.slice(at..at + 1)),
                Some(before) => {
                    self.values.extend(Values::F64(&[0.0]));
                    self.values.copy(before, end);
                }
                None => self.values.extend(Values::F64(&[PLACEHOLDER])),
            }
            if !value.is_nan() && std::mem::take(&mut self.known_from[channel]) > 0 {
                (channel..end).step_by(channels).for_each(|earlier| self.values.copy(end, earlier));
                revealed.push((channel, value));
            }
        }
        revealed
    }

    /// Moves the window's start, and lets go of the points before it.
    fn slide(&mut self, unit: TimeUnit) {
        let held = self.held();
        match self.window {
            Some(Window::Rolling { points, .. }) => {
                let is_out = |position: &&u64| self.pushed - **position > points as u64;
                self.start += self.positions[self.start..].iter().take_while(is_out).count();
            }
            Some(Window::Recent { duration, .. }) => {
                // The window ends at the latest time, even if that point was dropped.
                self.times.extend(self.latest.values());
                self.start =
                    first_recent(Some(self.times.values()), self.start, held, duration, unit);
                self.times.remove(held..held + 1);
            }
            _ => return,
        }
        self.multiplied.take_if(|(split, _)| *split < self.start);
        if self.start > held / 2 {
            let start = std::mem::take(&mut self.start);
            self.remove(0..start);
            self.multiplied = self.multiplied.map(|(split, end)| (split - start, end - start));
        }
    }

    /// With no window, keeps only the first and last of the points that the product covers.
    pub(super) fn forget_multiplied(&mut self) {
        if let Some((_, end @ 2..)) = self.multiplied {
            self.remove(1..end);
            (self.multiplied, self.forgotten) = (Some((0, 1)), self.forgotten + end as u64 - 1);
        }
    }

    fn remove(&mut self, points: std::ops::Range<usize>) {
        self.values.remove(points.start * self.channels..points.end * self.channels);
        self.times.remove(points.clone());
        self.positions.drain(points);
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the state has only finite numbers and plain keys")
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let unreadable = |error: serde_json::Error| {
            let problem =
                if error.is_eof() { "is truncated" } else { "is damaged, or is not a stream's" };
            Error::Invalid(format!("the saved state {problem}: {error}"))
        };
        let Header { format, version } = serde_json::from_slice(bytes).map_err(unreadable)?;
        require!(format == FORMAT, "the saved state is a {format:?}, not a stream's");
        require!(
            version <= VERSION,
            "the stream was saved in format {version}, which is newer than this sigpath's \
             {VERSION}; upgrade sigpath"
        );
        let state: Self = serde_json::from_slice(bytes).map_err(unreadable)?;
        // Checked first, since the number of channels decides how much is then allocated.
        let values = state.held().checked_mul(state.channels);
        require!(values == Some(state.values.values().len()), "{DAMAGED}");
        Ok(state)
    }

    /// Fails unless a restored state's parts fit together, with signatures of `terms` terms.
    pub(super) fn check(&self, terms: usize, pipeline: &Pipeline) -> Result<()> {
        let held = self.held();
        let fits = self.times.values().len() == held
            && self.time_scale.is_normal()
            && self.start <= held
            && if self.slides() { self.forgotten == 0 } else { self.start == 0 }
            && [0, self.channels].contains(&self.known_from.len())
            && self.latest.values().len() == usize::from(self.unit.is_some())
            && self.pushed < MAX_PUSHED
            && self.forgotten.saturating_add(held as u64) <= self.pushed
            && self.positions.is_sorted()
            && self.positions.last().is_none_or(|&last| last < self.pushed)
            && self.unit.is_none_or(|unit| {
                unit != TimeUnit::Nanoseconds(0)
                    && pipeline.clocks(unit).is_ok()
                    && self.window.iter().all(|window| window.check_fit(0, 1, unit).is_ok())
            })
            && self.multiplied.is_none_or(|(split, end)| {
                self.start <= split && split <= end && end < held && self.product.len() == terms
            });
        require!(fits, "{DAMAGED}");
        Ok(())
    }
}
