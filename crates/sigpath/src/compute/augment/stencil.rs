//! The increments of an augmented window, straight from the input.
//!
//! They are a *head* that depends on the window's first point, a *body* for each pair of
//! neighbouring points, and a *tail* that depends on the last. Overlapping windows have the same
//! bodies but for the scale of their time channels, which is what lets them share work.

use std::ops::Range;

use crate::base::sealed::Sample as _;
use crate::base::{Float, Sample, with_values, without_subnormal};
use crate::input::{Decay, Series};

/// A quantity that each input point has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Signal {
    Raw(usize),
    Log(usize),
    Time,
}

#[derive(Clone, Copy)]
pub(super) enum Quantity {
    One,
    /// At a point, or with an offset of 1, at the next.
    Value(Signal, usize),
    /// From a point to the next.
    Change(Signal),
}

/// A multiple of a quantity, added to one channel at one of a part's steps.
#[derive(Clone)]
pub(super) struct Summand {
    pub step: usize,
    pub letter: usize,
    pub coefficient: f64,
    pub quantity: Quantity,
}

/// Some steps, in terms of one input point and the next.
#[derive(Clone, Default)]
pub(crate) struct Part {
    pub steps: usize,
    pub(super) terms: Vec<Summand>,
}

impl Part {
    /// For this part repeated from `point` on: how long after the step `start` a term first comes,
    /// and the input point that it then belongs to.
    #[inline(always)]
    pub(super) fn first_place(&self, term: &Summand, point: usize, start: usize) -> (usize, usize) {
        let (repeat, phase) =
            if start == 0 { (0, 0) } else { (start / self.steps, start % self.steps) };
        let late = usize::from(term.step < phase);
        (term.step + late * self.steps - phase, point + repeat + late)
    }
}

#[derive(Clone)]
pub(crate) struct Stencil {
    /// The channels of the augmented path.
    pub letters: usize,
    pub is_identity: bool,
    pub head: Part,
    pub body: Part,
    pub tail: Part,
    /// For each channel, the multiples of quantities that add up to its last value less its first,
    /// with the window's last point as "the next". A count or a running total has none.
    pub(super) chords: Vec<Option<Vec<(f64, Quantity)>>>,
}

/// A time channel, and the time that makes it advance by 1 unless that is the whole window's.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub letter: usize,
    pub unit: Option<f64>,
}

impl Clock {
    /// What to divide times by, in a window over which `elapsed` passes.
    #[inline]
    pub(crate) fn divisor(self, elapsed: f64) -> f64 {
        self.unit.unwrap_or(if elapsed > 0.0 { elapsed } else { 1.0 })
    }

    /// The factor from [`Stencil::unscaled`] time to this clock's, between two points.
    #[inline]
    pub(crate) fn rescale(self, series: &Series, first: usize, last: usize) -> f64 {
        let elapsed = series.elapsed(first, last);
        // If no time passes there is nothing to scale, and a power of the factor might overflow.
        if elapsed > 0.0 { 1.0 / (self.divisor(elapsed) * series.time_scale) } else { 1.0 }
    }
}

impl Stencil {
    pub(super) fn identity(channels: usize) -> Self {
        let term = |letter| Summand {
            step: 0,
            letter,
            coefficient: 1.0,
            quantity: Quantity::Change(Signal::Raw(letter)),
        };
        let body = Part { steps: 1, terms: (0..channels).map(term).collect() };
        Self {
            letters: channels,
            is_identity: true,
            head: Part::default(),
            body,
            tail: Part::default(),
            chords: Vec::new(),
        }
    }

    /// Whether an input channel is read only through its differences.
    pub(crate) fn only_differences(&self, channel: usize) -> bool {
        let reads_value = |term: &Summand| match term.quantity {
            Quantity::Value(Signal::Raw(read) | Signal::Log(read), _)
            | Quantity::Change(Signal::Log(read)) => read == channel,
            _ => false,
        };
        self.is_identity
            || ![&self.head, &self.body, &self.tail]
                .iter()
                .any(|part| part.terms.iter().any(reads_value))
    }

    /// The steps of an augmented window of this many points.
    #[inline]
    pub(crate) fn steps(&self, points: usize) -> usize {
        points
            .checked_sub(1)
            .map_or(0, |pairs| self.head.steps + pairs * self.body.steps + self.tail.steps)
    }

    /// A channel's last value less its first in the window over `points`, if its ends tell that, as they
    /// cannot where steps fade.
    #[inline(always)]
    pub(crate) fn chord(
        &self,
        series: &Series,
        points: Range<usize>,
        clocks: &[Clock],
        letter: usize,
    ) -> Option<f64> {
        let ends = [points.start, points.last().filter(|_| series.decay.is_none())?];
        let at = |end: usize, channel: usize| ends[end] * series.channels + channel;
        if self.is_identity {
            return Some(series.values.change(at(0, letter), at(1, letter)));
        }
        let mut sum = 0.0;
        for &(coefficient, quantity) in self.chords[letter].as_ref()? {
            sum += coefficient
                * match quantity {
                    Quantity::One => 1.0,
                    Quantity::Value(Signal::Raw(channel), end) => {
                        series.values.get(at(end, channel))
                    }
                    Quantity::Value(Signal::Log(channel), end) => {
                        series.values.get(at(end, channel)).ln()
                    }
                    Quantity::Change(Signal::Raw(channel)) => {
                        series.values.change(at(0, channel), at(1, channel))
                    }
                    Quantity::Change(Signal::Log(channel)) => {
                        with_values!(series.values, values => {
                            log_ratio(values[at(1, channel)], values[at(0, channel)])
                        })
                    }
                    Quantity::Change(Signal::Time) => {
                        let clock = clocks.iter().find(|clock| clock.letter == letter)?;
                        let elapsed = series.elapsed(ends[0], ends[1]);
                        elapsed / clock.divisor(elapsed)
                    }
                    Quantity::Value(Signal::Time, _) => return None,
                };
        }
        Some(sum)
    }

    /// Writes some of the steps of the augmented window over `points`.
    pub(crate) fn window<T: Float>(
        &self,
        series: &Series,
        points: Range<usize>,
        clocks: &[Clock],
        steps: Range<usize>,
        mut out: &mut [T],
    ) {
        let elapsed =
            if clocks.is_empty() { 0.0 } else { series.elapsed(points.start, points.end - 1) };
        for (part, point, in_part) in self.parts(points, steps) {
            let out = out
                .split_off_mut(..in_part.len() * self.letters)
                .expect("there is room for the steps");
            self.write(part, series, point, in_part, (clocks, elapsed), out);
        }
    }

    /// Scales each of the steps from `first` on, of the window over `points`, by what is left of it
    /// at the window's end.
    pub(crate) fn fade<T: Float>(
        &self,
        mut decay: Decay,
        points: Range<usize>,
        first: usize,
        steps: &mut [T],
    ) {
        let (mut later, mut weight) = (points.end - 1, 1.0);
        for (index, step) in steps.chunks_exact_mut(self.letters).enumerate().rev() {
            let point = points.start
                + observation(first + index, [self.head.steps, self.body.steps], points.len());
            if point < later {
                (weight, later) = (without_subnormal(weight * decay.factor(point, later)), point);
            }
            step.iter_mut().for_each(|dx| *dx = T::from_f64(dx.to_f64() * weight));
        }
    }

    /// The head, body and tail of the window over `points`, each with its first point and with
    /// those of its own steps that are among the window's `steps`.
    #[inline(always)]
    pub(super) fn parts(
        &self,
        points: Range<usize>,
        steps: Range<usize>,
    ) -> [(&Part, usize, Range<usize>); 3] {
        let (first, last, mut end) = (points.start, points.end - 1, 0);
        [(&self.head, first, 1), (&self.body, first, last - first), (&self.tail, last, 1)].map(
            |(part, point, repeats)| {
                let start = end;
                end += repeats * part.steps;
                (
                    part,
                    point,
                    steps.start.clamp(start, end) - start..steps.end.clamp(start, end) - start,
                )
            },
        )
    }

    /// Writes some of the steps of a part that is repeated at every point from `point` on. Time is
    /// left in the unit of the series, times its `time_scale`.
    #[inline]
    pub(crate) fn unscaled<T: Float>(
        &self,
        part: &Part,
        series: &Series,
        point: usize,
        steps: Range<usize>,
        out: &mut [T],
    ) {
        self.write(part, series, point, steps, (&[], 0.0), out);
    }

    /// All the steps of a part at one point, in `room`.
    #[inline]
    pub(crate) fn steps_at<'a>(
        &self,
        part: &Part,
        series: &Series,
        point: usize,
        room: &'a mut Vec<f64>,
    ) -> &'a mut [f64] {
        room.resize(part.steps * self.letters, 0.0);
        self.unscaled(part, series, point, 0..part.steps, room);
        room
    }

    fn write<T: Float>(
        &self,
        part: &Part,
        series: &Series,
        point: usize,
        steps: Range<usize>,
        (clocks, elapsed): (&[Clock], f64),
        out: &mut [T],
    ) {
        if steps.is_empty() {
            return;
        }
        if self.is_identity {
            return series
                .points(point + steps.start..point + steps.end + 1)
                .differences(self.letters, T::erase_row(out));
        }
        out.fill(T::ZERO);
        for term in &part.terms {
            let (offset, from) = part.first_place(term, point, steps.start);
            let Some(out) = out.get_mut(offset * self.letters + term.letter..) else { continue };
            let target = Places {
                out,
                stride: part.steps * self.letters,
                coefficient: term.coefficient,
                from,
            };
            match term.quantity {
                Quantity::One => target.add(|_| 1.0),
                // Only a stencil of points reads a time outright.
                Quantity::Value(Signal::Time, later) => {
                    let clock = clocks.iter().find(|clock| clock.letter == term.letter);
                    let divisor = clock.map_or(1.0, |clock| clock.divisor(elapsed));
                    target.add(|point| series.elapsed(0, point + later) / divisor)
                }
                Quantity::Change(Signal::Time) => {
                    let clock = clocks.iter().find(|clock| clock.letter == term.letter);
                    let clock = clock.map(|clock| (point, clock.divisor(elapsed)));
                    let scale = series.time_scale;
                    match series.times {
                        None => target.add_time(|a, b| (b - a) as i64 as f64, clock, scale),
                        Some(times) => with_values!(times, times => {
                            target.add_time(|a, b| times[b].since(times[a]), clock, scale)
                        }),
                    }
                }
                Quantity::Value(signal, _) | Quantity::Change(signal) => {
                    with_values!(series.values, values => {
                        target.add_data(values, series.channels, signal, term.quantity);
                    });
                }
            }
        }
    }
}

/// The point that a step leads to, among `points` of them, given the steps in a head and in a body.
#[inline]
pub(super) fn observation(step: usize, [head, body]: [usize; 2], points: usize) -> usize {
    (step + 1).saturating_sub(head).div_ceil(body).min(points - 1)
}

/// The places of one term, which belong to consecutive input points.
struct Places<'a, T> {
    out: &'a mut [T],
    stride: usize,
    coefficient: f64,
    from: usize,
}

impl<T: Float> Places<'_, T> {
    #[inline(always)]
    fn add(self, mut quantity: impl FnMut(usize) -> f64) {
        let (mut place, mut point) = (0, self.from);
        while let Some(increment) = self.out.get_mut(place) {
            *increment += T::from_f64(self.coefficient * quantity(point));
            (place, point) = (place + self.stride, point + 1);
        }
    }

    /// Adds the change in a clock with this first point and divisor, or else the scaled time.
    #[inline(always)]
    fn add_time(
        self,
        elapsed: impl Fn(usize, usize) -> f64,
        clock: Option<(usize, f64)>,
        scale: f64,
    ) {
        let Some((origin, divisor)) = clock else {
            return self.add(|point| elapsed(point, point + 1) * scale);
        };
        // Rounding the readings and not their differences lets the differences add up exactly.
        let reading = |point| T::from_f64(elapsed(origin, point) / divisor).to_f64();
        let mut before = reading(self.from);
        self.add(|point| {
            let after = reading(point + 1);
            after - std::mem::replace(&mut before, after)
        });
    }

    #[inline(always)]
    fn add_data<E: Sample>(
        self,
        values: &[E],
        channels: usize,
        signal: Signal,
        quantity: Quantity,
    ) {
        let (Signal::Raw(channel) | Signal::Log(channel)) = signal else { return };
        let at = |point: usize| values[point * channels + channel];
        match (quantity, signal) {
            (Quantity::Value(_, offset), Signal::Log(_)) => {
                self.add(|point| at(point + offset).to_f64().ln())
            }
            (Quantity::Value(_, offset), _) => self.add(|point| at(point + offset).to_f64()),
            (_, Signal::Log(_)) => self.add(|point| log_ratio(at(point + 1), at(point))),
            _ => self.add(|point| at(point + 1).since(at(point))),
        }
    }
}

/// `ln later − ln earlier`, without the cancellation when they are close.
#[inline]
fn log_ratio<E: Sample>(later: E, earlier: E) -> f64 {
    let growth = later.since(earlier) / earlier.to_f64();
    let ratio = later.to_f64() / earlier.to_f64();
    match growth.abs() < 0.5 {
        true => growth.ln_1p(),
        false if ratio.is_normal() => ratio.ln(),
        false => later.to_f64().ln() - earlier.to_f64().ln(),
    }
}
