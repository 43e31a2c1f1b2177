//! What a stream remembers: its recent points and its running product.

use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::base::{Buffer, Error, Result, Values, Watch, require, with_values};
use crate::compute::{Clock, Prepared, Slab};
use crate::input::{Cut, Missing, PLACEHOLDER, Series, TimeUnit, overflow, without_gaps};
use crate::spec::{Length, Window, first_recent, period_of, time_until};

const DAMAGED: &str = "the saved state is damaged: its parts do not fit together";

/// No stream is ever this long, so a larger count is damage, and a smaller one cannot overflow.
const MAX_PUSHED: u64 = 1 << 60;

/// The names and meanings of these fields, and of the types in them, are the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct State {
    pub channels: usize,
    /// Both are settled by the first push.
    pub unit: Option<TimeUnit>,
    has_times: bool,
    /// The points ever pushed, and the time of the latest, even if it was dropped.
    pub pushed: u64,
    latest: Buffer,
    /// Whether that time is a cut-off, in a copy that is only read.
    #[serde(skip)]
    pub is_waiting: bool,
    /// The time of the first point ever pushed, for a window that waits until full and for chunks.
    #[serde(default)]
    origin: Option<Buffer>,
    /// The position of the first point of the latest chunk.
    #[serde(default)]
    chunk_start: u64,
    /// For each channel, 0 once it has had a value.
    known_from: Vec<u64>,

    /// The points held, with their times and their positions among all that were pushed.
    values: Buffer,
    times: Buffer,
    pub positions: Vec<u64>,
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
    pub(super) fn new(channels: usize) -> Self {
        Self {
            channels,
            unit: None,
            has_times: false,
            pushed: 0,
            latest: Buffer::default(),
            is_waiting: false,
            origin: None,
            chunk_start: 0,
            known_from: Vec::new(),
            values: Buffer::default(),
            times: Buffer::default(),
            positions: Vec::new(),
            forgotten: 0,
            start: 0,
            multiplied: None,
            time_scale: 1.0,
            product: Vec::new(),
        }
    }

    /// Becomes a copy of another, in the memory that it has.
    pub(super) fn copy_from(&mut self, other: &Self) {
        let copy = |room: &mut Buffer, other| {
            room.copy_from(other);
            take(room)
        };
        self.known_from.clone_from(&other.known_from);
        self.positions.clone_from(&other.positions);
        self.product.clone_from(&other.product);
        *self = Self {
            latest: copy(&mut self.latest, &other.latest),
            origin: other
                .origin
                .as_ref()
                .map(|origin| copy(self.origin.get_or_insert_default(), origin)),
            values: copy(&mut self.values, &other.values),
            times: copy(&mut self.times, &other.times),
            known_from: take(&mut self.known_from),
            positions: take(&mut self.positions),
            product: take(&mut self.product),
            ..*other
        };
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

    pub(super) fn is_unevenly_timed(&self, prepared: &Prepared) -> bool {
        self.has_times || prepared.missing == Missing::Drop
    }

    /// The current window.
    pub(super) fn slab<'a>(&'a self, prepared: &Prepared, clocks: &'a [Clock]) -> Slab<'a> {
        let cuts = vec![Cut { series: 0, points: self.start..self.held() }];
        let dilations = Vec::from_iter(self.dilation(prepared).map(|factor| (0, factor)));
        let wait =
            |last| time_until((Some(self.times.values()), last), (Some(self.latest.values()), 0));
        let waits = self.is_waiting && prepared.feels_waits();
        let waits =
            Vec::from_iter(waits.then(|| (self.start..self.held()).last().map_or(0.0, wait)));
        Slab { series: vec![self.series(prepared)], cuts, clocks, dilations, waits, first_path: 0 }
    }

    /// See [`Slab::dilations`].
    fn dilation(&self, prepared: &Prepared) -> Option<f64> {
        if self.is_waiting && self.start == self.held() {
            return Some(f64::NAN);
        }
        let (window, unit, newest) =
            (prepared.window.as_ref()?, self.unit?, self.pushed.checked_sub(1)?);
        if let Window::Full(_) = window {
            // Of the first point and the latest, a window of time has lost the first if it is full.
            let pair = joined(self.origin.clone()?, &[self.latest.values()]);
            let start = window.start_of(1, Some(pair.values()), unit, 0);
            let points = window.rolling_points().map_or(start..2, |_| 0..self.pushed as usize);
            return window.is_unfilled(&points).then_some(f64::NAN);
        }
        let last = *self
            .positions
            .last()
            .filter(|&&last| last < newest && prepared.fades_by_gaps(self.is_waiting))?;
        let times = joined(
            Buffer::pick(self.times.values(), [self.held() - 1].into_iter()),
            &[self.latest.values()],
        );
        let pair = Series::new(times.values(), 1, Some(times.values()));
        Some(prepared.fading(pair, Some(Values::U64(&[last, newest])), unit).fade(0, 1))
    }

    /// The error for a result that is not finite.
    pub(super) fn overflow(&self) -> Error {
        with_values!(self.values.values(), values => overflow("float64", values.iter()))
    }

    pub(super) fn series(&self, prepared: &Prepared) -> Series<'_> {
        let series = Series {
            known_from: &self.known_from,
            time_scale: self.time_scale,
            ..Series::new(self.values.values(), self.channels, Some(self.times.values()))
        };
        prepared.fading(series, Some(Values::U64(&self.positions)), self.unit.unwrap_or_default())
    }

    /// Adds points and moves the window on. Returns the channels that got their first value after
    /// standing at the placeholder, each with that value.
    pub(super) fn push(
        &mut self,
        new: &Series,
        unit: TimeUnit,
        prepared: &Prepared,
        watch: &Watch,
    ) -> Result<Vec<(usize, f64)>> {
        let (missing, channels, given) = (prepared.missing, self.channels, new.channels);
        require!(
            given == channels,
            "the stream has {channels} channels, but these points have {given}"
        );
        let has_gaps = missing.check_path(0, new.values, channels, watch)?;
        prepared.pipeline.check_logarithms(0, new, missing, watch)?;
        self.check_times(new.times, unit, prepared)?;

        (self.unit, self.has_times) = (Some(unit), new.times.is_some());
        let mut revealed = Vec::new();
        if missing == Missing::Ffill && (has_gaps || self.known_from.iter().any(|&from| from > 0)) {
            self.known_from.resize(channels, if self.held() == 0 { u64::MAX } else { 0 });
            self.values.extend(without_gaps(new.values, PLACEHOLDER).values());
            revealed = self.values.fill_gaps(new, &mut self.known_from);
            revealed.iter().for_each(|&(channel, _)| self.known_from[channel] = 0);
        } else if !has_gaps {
            self.values.extend(new.values);
        } else if missing == Missing::Zero {
            self.values.extend(without_gaps(new.values, 0.0).values());
        }
        for point in 0..new.len() {
            let position = [self.pushed as i64];
            let time =
                new.times.map_or(Values::I64(&position), |times| times.slice(point..point + 1));
            let values = new.points(point..point + 1);
            let may_drop = has_gaps && missing == Missing::Drop;
            if !may_drop || values.is_finite() {
                if may_drop {
                    self.values.extend(values);
                }
                self.times.extend(time);
                self.positions.push(self.pushed);
            }
            if let Some(window @ (Window::Full(_) | Window::Chunks(_))) = &prepared.window {
                self.follow(window, time, unit);
            }
            self.pushed += 1;
            self.latest.remove(0..self.latest.values().len());
            self.latest.extend(time);
        }
        self.slide(prepared.window.as_ref(), unit);
        Ok(revealed)
    }

    /// Ends the window at a cut-off. No point can be pushed after that.
    pub(super) fn wait_until(&mut self, cutoff: Values, prepared: &Prepared) {
        (self.latest, self.is_waiting) = (joined(Buffer::default(), &[cutoff]), true);
        if let Some(window) = prepared.window.as_ref().filter(|window| window.duration().is_some())
        {
            self.slide(Some(window), self.unit.unwrap_or_default());
        }
    }

    fn check_times(
        &self,
        times: Option<Values>,
        unit: TimeUnit,
        prepared: &Prepared,
    ) -> Result<()> {
        let Some(settled) = self.unit else { return prepared.check_unit(unit) };
        let kind = |has_times: bool, unit| match unit {
            _ if !has_times => "no times".into(),
            TimeUnit::Number => "numeric times".into(),
            TimeUnit::Nanoseconds(tick) => format!("date-times in ticks of {tick} ns"),
        };
        require!(
            (times.is_some(), unit) == (self.has_times, settled),
            "the stream has had {} so far, but these points have {}",
            kind(self.has_times, settled),
            kind(times.is_some(), unit)
        );
        let goes_back = times.is_some_and(|times| {
            joined(self.latest.clone(), &[times.slice(0..1)]).values().change(0, 1) < 0.0
        });
        require!(
            !goes_back,
            "time goes backwards: these points start before the latest one in the stream"
        );
        Ok(())
    }

    /// Notes the first time, and where a chunk starts if the next point is in a new one.
    fn follow(&mut self, window: &Window, time: Values, unit: TimeUnit) {
        let origin = self.origin.get_or_insert_with(|| joined(Buffer::default(), &[time]));
        let Some(previous) = self.pushed.checked_sub(1) else { return };
        let is_new = match *window {
            Window::Chunks(Length::Points(steps)) => previous.is_multiple_of(steps as u64),
            Window::Chunks(Length::Time(period)) => {
                let times = joined(origin.clone(), &[self.latest.values(), time]);
                let period = |point| period_of(Some(times.values()), point, period, unit);
                period(1) != period(2)
            }
            _ => false,
        };
        if is_new {
            self.chunk_start = previous;
        }
    }

    /// Moves the window's start, and lets go of the points before it.
    fn slide(&mut self, window: Option<&Window>, unit: TimeUnit) {
        let held = self.held();
        match window.map(Window::eager) {
            Some(Window::Chunks(_)) => {
                self.start = self.positions.partition_point(|&at| at < self.chunk_start)
            }
            Some(&Window::Rolling { points, .. }) => {
                let is_out = |position: &&u64| self.pushed - **position > points as u64;
                self.start += self.positions[self.start..].iter().take_while(is_out).count();
            }
            Some(&Window::Recent { duration, .. }) => {
                // The window ends at the latest time, even if that point was dropped.
                let (times, now) = (Some(self.times.values()), (Some(self.latest.values()), 0));
                self.start = first_recent(times, self.start..held, now, duration, unit);
            }
            _ => return,
        }
        self.multiplied.take_if(|(split, _)| *split < self.start);
        if self.start > held / 2 {
            let start = take(&mut self.start);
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

    /// Fails unless there is a restored state for each window, and all have had the same points. It
    /// comes first, since the channels decide how much is then allocated.
    pub(super) fn check_alike(states: &[&Self], windows: usize) -> Result<()> {
        let seen = |state: &Self| (state.channels, state.unit, state.has_times, state.pushed);
        let fits = |state: &&Self| {
            (seen(state), &state.latest) == (seen(states[0]), &states[0].latest)
                && state.held().checked_mul(state.channels) == Some(state.values.values().len())
        };
        require!(states.len() == windows && states.iter().all(fits), "{DAMAGED}");
        Ok(())
    }

    pub(super) fn check_started(&self) -> Result<()> {
        require!(self.unit.is_some() && self.pushed > 0, "{DAMAGED}");
        Ok(())
    }

    /// Fails unless a restored state's parts fit together, with signatures of `terms` terms.
    pub(super) fn check(&self, prepared: &Prepared, terms: usize) -> Result<()> {
        let held = self.held();
        let fits = self.times.values().len() == held
            && self.channels == prepared.pipeline.inputs
            && self.time_scale.is_normal()
            && self.start <= held
            && if prepared.rolls() { self.forgotten == 0 } else { self.start == 0 }
            && [0, self.channels].contains(&self.known_from.len())
            && self.latest.values().len() == usize::from(self.unit.is_some())
            && self.origin.as_ref().is_none_or(|origin| origin.values().len() == 1)
            && self.pushed < MAX_PUSHED
            && self.forgotten.saturating_add(held as u64) <= self.pushed
            && self.positions.is_sorted()
            && self.positions.last().is_none_or(|&last| last < self.pushed)
            && self.unit.is_none_or(|unit| {
                unit != TimeUnit::Nanoseconds(0) && prepared.check_unit(unit).is_ok()
            })
            && self.multiplied.is_none_or(|(split, end)| {
                self.start <= split && split <= end && end < held && self.product.len() == terms
            });
        require!(fits, "{DAMAGED}");
        Ok(())
    }
}

/// Times in one buffer, so that they can be subtracted exactly.
fn joined(mut first: Buffer, more: &[Values]) -> Buffer {
    more.iter().for_each(|&times| first.extend(times));
    first
}
