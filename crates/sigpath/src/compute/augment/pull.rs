//! The augmentations in reverse: from the gradient of a path to that of its data.

use std::cell::RefCell;
use std::ops::Range;

use super::pipeline::Pipeline;
use super::rules::{Coordinate, StagedPath};
use super::stencil::{Part, Quantity, Signal, Stencil};
use crate::base::sealed::Sample as _;
use crate::base::{Float, Result, Row, Sample, Values, Watch, with_row, with_values};
use crate::input::Series;

/// The transpose of taking differences `lag` apart: adds to `gradient` from `start` on.
#[inline]
pub(crate) fn pull_differences(bar: Values, lag: usize, gradient: &mut Row, start: usize) {
    with_values!(bar, bar => with_row!(gradient, gradient => {
        let (first, later) = gradient[start..][..bar.len() + lag].split_at_mut(lag);
        let (inner, last) = later.split_at_mut(bar.len() - lag);
        first.iter_mut().zip(bar).for_each(|(sum, after)| add(sum, -after.to_f64()));
        for ((sum, before), &after) in inner.iter_mut().zip(bar).zip(&bar[lag..]) {
            add(sum, before.since(after));
        }
        last.iter_mut().zip(&bar[inner.len()..]).for_each(|(sum, before)| add(sum, before.to_f64()));
    }));
}

impl Stencil {
    /// The transpose of [`Self::window`]: adds to `gradient`, which is for the whole series.
    pub(crate) fn pull(
        &self,
        series: &Series,
        points: Range<usize>,
        steps: Range<usize>,
        mut bar: Values,
        gradient: Row,
    ) {
        with_row!(gradient, gradient => {
            for (part, point, in_part) in self.parts(points, steps).into_iter().filter(|(.., in_part)| !in_part.is_empty()) {
                let (values, rest) = (bar.slice(0..in_part.len() * self.letters), in_part.len() * self.letters..bar.len());
                with_values!(values, values => self.pull_part(part, series, point, in_part, values, gradient));
                bar = bar.slice(rest);
            }
        });
    }

    fn pull_part<E: Sample, T: Float>(
        &self,
        part: &Part,
        series: &Series,
        point: usize,
        steps: Range<usize>,
        bar: &[E],
        gradient: &mut [T],
    ) {
        let channels = series.channels;
        for term in &part.terms {
            let (signal, reads): (_, &[_]) = match term.quantity {
                Quantity::One => continue,
                Quantity::Value(signal, offset) => (signal, &[(offset, 1.0)]),
                Quantity::Change(signal) => (signal, &[(0, -1.0), (1, 1.0)]),
            };
            let (Signal::Raw(channel) | Signal::Log(channel)) = signal else { continue };
            let (offset, from) = part.first_place(term, point, steps.start);
            let bars = bar
                .iter()
                .skip(offset * self.letters + term.letter)
                .step_by(part.steps * self.letters);
            for &(later, sign) in reads {
                for (bar, at) in
                    bars.clone().zip(((from + later) * channels + channel..).step_by(channels))
                {
                    let change = sign * term.coefficient * bar.to_f64();
                    gradient[at] += T::from_f64(if signal == Signal::Log(channel) {
                        change / series.values.get(at)
                    } else {
                        change
                    });
                }
            }
        }
    }
}

/// For each value that was computed, in turn: the two that it came from, with its slope by each.
type Tape = RefCell<Vec<[(usize, f64); 2]>>;

/// A number, with its place on a tape unless it is a constant.
#[derive(Clone)]
struct Traced<'a>(f64, Option<(&'a Tape, usize)>);

impl<'a> Traced<'a> {
    fn record(value: f64, from: [(&Self, f64); 2]) -> Self {
        let tape = from.iter().find_map(|(source, _)| source.1).map(|(tape, _)| tape);
        let slopes =
            from.map(|(source, slope)| source.1.map_or((0, 0.0), |(_, place)| (place, slope)));
        Self(
            value,
            tape.map(|tape| {
                tape.borrow_mut().push(slopes);
                (tape, tape.borrow().len() - 1)
            }),
        )
    }
}

impl Coordinate for Traced<'_> {
    fn constant(value: f64) -> Self {
        Self(value, None)
    }

    fn plus(&self, other: &Self) -> Self {
        Self::record(self.0 + other.0, [(self, 1.0), (other, 1.0)])
    }

    fn minus(&self, other: &Self) -> Self {
        Self::record(self.0 - other.0, [(self, 1.0), (other, -1.0)])
    }

    fn ln(&self) -> Option<Self> {
        Some(Self::record(Coordinate::ln(&self.0)?, [(self, self.0.recip()), (self, 0.0)]))
    }
}

impl Pipeline {
    /// The transpose of [`Self::apply`], by running the rules on a tape. It adds to `gradient`,
    /// which is for the whole series.
    pub(crate) fn pull(
        &self,
        series: &Series,
        points: Range<usize>,
        bar: Values,
        gradient: Row,
        watch: &Watch,
    ) -> Result<()> {
        if points.is_empty() {
            return Ok(());
        }
        let (first, count) = (points.start * self.inputs, points.len() * self.inputs);
        let tape = Tape::new(vec![[(0, 0.0); 2]; count]);
        let traced = |at| Traced(series.values.get(first + at), Some((&tape, at)));
        let column = |channel| (channel..count).step_by(self.inputs).map(traced).collect();
        let mut path = StagedPath {
            channels: (0..self.inputs).map(column).collect(),
            clock: vec![Traced::constant(0.0); points.len()],
        };
        self.run(&mut path, |traced| traced.0, watch)?;

        let is_known = |letter: &usize| {
            self.source(*letter).is_some_and(|source| !series.is_unknown(source, points.end))
        };
        let (channels, letters) = (&path.channels, path.channels.len());
        let results = (0..letters).filter(is_known).flat_map(|letter| {
            channels[letter].iter().zip((letter..).step_by(letters).map(|at| bar.get(at)))
        });
        play_back(&tape, results, gradient, first..first + count);
        Ok(())
    }

    /// The transpose of [`Self::unroll`], for as many points as `bar` has.
    pub(crate) fn pull_unrolled(
        &self,
        series: &Series,
        bar: &[f64],
        gradient: Row,
        watch: &Watch,
    ) -> Result<()> {
        let points = bar.len() / self.unrolled().inputs;
        let tape = Tape::new(vec![[(0, 0.0); 2]; points * self.inputs]);
        let traced = |at| Traced(series.values.get(at), Some((&tape, at)));
        let unrolled = self.unroll(series, points, traced, watch)?;
        play_back(
            &tape,
            unrolled.iter().zip(bar.iter().copied()),
            gradient,
            0..points * self.inputs,
        );
        Ok(())
    }
}

/// Takes results with their cotangents back to the tape's first values, which are those at `inputs`
/// of the series, and adds to their `gradient`.
fn play_back<'a>(
    tape: &Tape,
    results: impl Iterator<Item = (&'a Traced<'a>, f64)>,
    mut gradient: Row,
    inputs: Range<usize>,
) {
    let mut sums = vec![0.0; tape.borrow().len()];
    for (Traced(_, place), bar) in results {
        place.inspect(|&(_, place)| sums[place] += bar);
    }
    for (place, slopes) in tape.borrow().iter().enumerate().skip(inputs.len()).rev() {
        slopes
            .iter()
            .filter(|(_, slope)| *slope != 0.0)
            .for_each(|&(source, slope)| sums[source] += slope * sums[place]);
    }
    with_row!(&mut gradient, gradient => {
        gradient[inputs].iter_mut().zip(sums).for_each(|(total, sum)| add(total, sum));
    });
}

fn add<T: Float>(total: &mut T, change: f64) {
    *total += T::from_f64(change);
}
