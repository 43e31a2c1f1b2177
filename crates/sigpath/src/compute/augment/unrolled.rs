//! Gives a stencil to a list that has none, for windows that all start at the first point.
//!
//! The steps of a running total of running totals depend on every earlier point, so in general each
//! window has its own. Windows with the same start do share their head and their bodies, though.
//! The rules are run over the series once, a point at a time, and the *unrolled* series holds, as
//! each point's values, the data's increments in
//!
//! ```text
//! the head | the body that leads to this point | the tail if it is the last | the chord so far
//! ```
//!
//! A stencil then only has to read them.

use super::pipeline::{Pipeline, Role};
use super::rules::{Coordinate, StagedPath};
use super::stencil::{Part, Quantity, Signal, Stencil, Summand, observation};
use crate::base::{Result, Watch, memory};
use crate::input::Series;
use crate::spec::{Augmentation, points_after};

impl Pipeline {
    /// The steps in the head, in a body and in the tail.
    fn part_steps(&self) -> [usize; 3] {
        let steps = || self.stages.iter().map(|stage| &stage.step);
        let settled = points_after(steps().filter(is_settled), 1);
        let [one, two] = [1, 2].map(|points| points_after(steps(), points));
        [settled - 1, two - one, one - settled]
    }

    /// For each step that it makes of some points, the point that the step leads to.
    pub(crate) fn observations(&self, points: usize) -> impl Iterator<Item = usize> {
        let [head, body, _] = self.part_steps();
        (0..self.points_from(points) - 1).map(move |step| observation(step, [head, body], points))
    }

    /// The increments of the added channels in the head, a body and the tail, step by step. They
    /// are the same at every point, with time moving by 1 in a body.
    pub(crate) fn added_increments(&self) -> [Vec<f64>; 3] {
        let mut path = StagedPath { channels: Vec::new(), clock: vec![0.0, 1.0] };
        self.run(&mut path, |&value| value, &Watch::default()).expect("there is no data to log");
        let step =
            |from: usize| path.channels.iter().map(move |values| values[from + 1] - values[from]);
        let mut steps = 0..;
        self.part_steps().map(|count| steps.by_ref().take(count).flat_map(step).collect())
    }

    /// The stencil that reads the unrolled series, and the number of values in its points.
    pub(super) fn unrolled_stencil(&self) -> (Stencil, usize) {
        let (letters, [head, body, tail]) = (self.roles.len(), self.part_steps());
        let (added, increments) = (self.added_count(), self.added_increments().concat());
        let data = letters - added;
        // `later` is 1 to read the next point, and `slot` counts the steps in an unrolled point.
        let quantity = |letter: usize, slot: usize, later: usize| match self.roles[letter] {
            Role::Data { .. } => Quantity::Value(Signal::Raw(slot * data + letter - added), later),
            Role::Time(_) => Quantity::Change(Signal::Time),
            Role::Count | Role::Visible => Quantity::One,
        };
        let part = |first: usize, steps: usize, later: usize| {
            let term = |(step, letter): (usize, usize)| {
                let slot = first + step;
                let coefficient =
                    if letter < added { increments[slot * added + letter] } else { 1.0 };
                let quantity = quantity(letter, slot, later);
                (coefficient != 0.0).then_some(Summand { step, letter, coefficient, quantity })
            };
            let places = (0..steps).flat_map(|step| (0..letters).map(move |letter| (step, letter)));
            Part { steps, terms: places.filter_map(term).collect() }
        };
        let steps = head + body + tail;
        let chord = |letter: usize| match quantity(letter, steps, 1) {
            Quantity::One => None,
            quantity => Some(vec![(1.0, quantity)]),
        };
        let stencil = Stencil {
            letters,
            is_identity: false,
            head: part(0, head, 0),
            body: part(head, body, 1),
            tail: part(head + body, tail, 0),
            chords: (0..letters).map(chord).collect(),
        };
        (stencil, (steps + 1) * data)
    }

    /// The values of the unrolled series, for the first `points` of a series. `value(index)` gives
    /// one of that series' values, or what stands for it.
    pub(crate) fn unroll<X: Coordinate>(
        &self,
        series: &Series,
        points: usize,
        value: impl Fn(usize) -> X,
        watch: &Watch,
    ) -> Result<Vec<X>> {
        let width = self.unrolled().inputs;
        memory::check(64.0 * points as f64 * width as f64, || {
            format!("{points} points of {width} augmented values")
        })?;
        let (mut unroller, mut unrolled) =
            (Unroller::new(self), Vec::with_capacity(points * width));
        while unroller.points < points {
            unroller.advance(self, series, &value, &mut unrolled, watch)?;
        }
        Ok(unrolled)
    }
}

/// Runs the rules over a series, one point after another.
pub(crate) struct Unroller<X> {
    /// The points that it has taken.
    pub points: usize,
    /// The data in the first augmented point.
    first: Vec<X>,
    /// For each `cumsum` stage, the running totals that it has reached, short of the tail.
    totals: Vec<Vec<X>>,
}

impl<X: Coordinate> Unroller<X> {
    pub(crate) fn new(pipeline: &Pipeline) -> Self {
        Self { points: 0, first: Vec::new(), totals: vec![Vec::new(); pipeline.stages.len()] }
    }

    /// Appends the next unrolled point to `out`. After an error it cannot go on.
    pub(crate) fn advance(
        &mut self,
        pipeline: &Pipeline,
        series: &Series,
        value: impl Fn(usize) -> X,
        out: &mut Vec<X>,
        watch: &Watch,
    ) -> Result<()> {
        let (inputs, read) = (pipeline.inputs, self.points.saturating_sub(1)..self.points + 1);
        let column = |channel| read.clone().map(|point| value(point * inputs + channel)).collect();
        let clock = vec![X::constant(0.0); read.len()];
        let mut path = StagedPath { channels: (0..inputs).map(column).collect(), clock };
        if self.resume(pipeline, &mut path).is_none() {
            // Run from the start, the same failure names its place.
            pipeline.apply(series, 0..read.end, &[], watch)?;
        }
        let (data, [head, body, _]) =
            (&path.channels[pipeline.added_count()..], pipeline.part_steps());
        if self.points == 0 {
            self.first = data.iter().map(|values| values[0].clone()).collect();
        }
        // The first point has no body, and the others have no head.
        let (absent_at, absent) = if self.points == 0 { (head, body) } else { (0, head) };
        for step in 0..path.clock.len() {
            if step == absent_at {
                out.resize(out.len() + absent * data.len(), X::constant(0.0));
            }
            out.extend(data.iter().zip(&self.first).map(
                |(values, first)| match values.get(step + 1) {
                    Some(next) => next.minus(&values[step]),
                    None => values[step].minus(first),
                },
            ));
        }
        self.points += 1;
        watch.spend(64 * path.clock.len() * path.channels.len() * pipeline.stages.len())
    }

    /// Applies every stage to the first point, or to a later one and the one before it. A logarithm
    /// may fail.
    fn resume(&mut self, pipeline: &Pipeline, path: &mut StagedPath<X>) -> Option<()> {
        // The points that come before the tail.
        let mut settled = path.clock.len();
        for (stage, totals) in pipeline.stages.iter().zip(&mut self.totals) {
            match stage.step {
                Augmentation::Basepoint(..) if self.points > 0 => {}
                Augmentation::Cumsum(_) if self.points > 0 => {
                    let channels = path.channels.iter_mut().zip(&*totals).zip(&stage.chosen);
                    for ((values, total), _) in channels.filter(|(_, chosen)| **chosen) {
                        values[0] = total.clone();
                    }
                    path.apply(stage).ok()?;
                    // The zero in front belongs to the head.
                    for values in path.channels.iter_mut().chain([&mut path.clock]) {
                        values.remove(0);
                    }
                }
                _ => {
                    path.apply(stage).ok()?;
                    settled = points_after([&stage.step].into_iter().filter(is_settled), settled);
                }
            }
            if let Augmentation::Cumsum(_) = stage.step {
                *totals = path.channels.iter().map(|values| values[settled - 1].clone()).collect();
            }
        }
        Some(())
    }
}

/// Whether the points that a step adds stay as they are when the window grows.
fn is_settled(step: &&Augmentation) -> bool {
    !matches!(step, Augmentation::InvisibilityReset(_))
}
