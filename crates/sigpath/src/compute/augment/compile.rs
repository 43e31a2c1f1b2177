//! Derives a pipeline's [`Stencil`] by running its rules on symbols.
//!
//! The augmented increments of one and of two symbolic points suggest a head, a body and a tail.
//! They are accepted if they also reproduce those of longer paths. A running total of running
//! totals fails that test, and a logarithm of a sum is not linear at all. The augmented points
//! themselves get a stencil in the same way, unless they have a count or a total.

use std::collections::BTreeMap;

use super::pipeline::Pipeline;
use super::rules::{Coordinate, StagedPath};
use super::stencil::{Part, Quantity, Signal, Stencil, Summand};

/// A linear combination of input values, each at some point, and of the constant `None`.
#[derive(Clone, PartialEq)]
struct LinearForm(BTreeMap<Option<(Signal, usize)>, f64>);

impl LinearForm {
    fn symbol(signal: Signal, point: usize) -> Self {
        Self([(Some((signal, point)), 1.0)].into())
    }

    fn add(&self, scale: f64, other: &Self) -> Self {
        let mut sum = self.0.clone();
        for (&symbol, coefficient) in &other.0 {
            *sum.entry(symbol).or_default() += scale * coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0.0);
        Self(sum)
    }

    /// The same combination, with each point moved to `place(point)`.
    fn moved(&self, place: impl Fn(usize) -> usize) -> Self {
        self.0.iter().fold(Self::constant(0.0), |sum, (symbol, &coefficient)| {
            let symbol = symbol.map(|(signal, point)| (signal, place(point)));
            sum.add(coefficient, &Self([(symbol, 1.0)].into()))
        })
    }

    /// A form in the points 0 and 1, as multiples of quantities.
    fn quantities(&self) -> impl Iterator<Item = (f64, Quantity)> {
        self.0.iter().filter_map(|(&symbol, &coefficient)| {
            let cancels = |signal, point: usize| {
                self.0.get(&Some((signal, 1 - point))) == Some(&-coefficient)
            };
            let quantity = match symbol {
                None => Quantity::One,
                // Taken as one difference, which is exact for integers and close values.
                Some((signal, 0)) if cancels(signal, 0) => return None,
                Some((signal, 1)) if cancels(signal, 1) => Quantity::Change(signal),
                Some((signal, offset)) => Quantity::Value(signal, offset),
            };
            Some((coefficient, quantity))
        })
    }
}

impl Coordinate for LinearForm {
    fn constant(value: f64) -> Self {
        Self((value != 0.0).then_some((None, value)).into_iter().collect())
    }

    fn plus(&self, other: &Self) -> Self {
        self.add(1.0, other)
    }

    fn minus(&self, other: &Self) -> Self {
        self.add(-1.0, other)
    }

    fn ln(&self) -> Option<Self> {
        match Vec::from_iter(self.0.clone())[..] {
            [(None, constant)] => Coordinate::ln(&constant).map(Self::constant),
            [(Some((Signal::Raw(channel), point)), 1.0)] => {
                Some(Self::symbol(Signal::Log(channel), point))
            }
            _ => None,
        }
    }
}

/// Steps, each with one form per channel.
type SymbolicSteps = Vec<Vec<LinearForm>>;

/// What each row of a stencil is.
#[derive(Clone, Copy)]
pub(super) enum StencilOf {
    Increments,
    Points,
}

fn symbolic(pipeline: &Pipeline, rows: StencilOf, points: usize) -> Option<SymbolicSteps> {
    let symbols = |signal| (0..points).map(|point| LinearForm::symbol(signal, point)).collect();
    let mut path = StagedPath {
        channels: (0..pipeline.inputs).map(Signal::Raw).map(symbols).collect(),
        clock: symbols(Signal::Time),
    };
    for stage in &pipeline.stages {
        path.apply(stage).ok()?;
    }
    let point = |at: usize| path.channels.iter().map(move |values| &values[at]);
    let step = |to: usize| point(to).zip(point(to - 1)).map(|(a, b)| a.minus(b)).collect();
    Some(match rows {
        StencilOf::Increments => (1..path.clock.len()).map(step).collect(),
        StencilOf::Points => (0..path.clock.len()).map(|at| point(at).cloned().collect()).collect(),
    })
}

pub(super) fn compile(pipeline: &Pipeline, rows: StencilOf) -> Option<Stencil> {
    let paths: Vec<SymbolicSteps> =
        (1..=4).map(|points| symbolic(pipeline, rows, points)).collect::<Option<_>>()?;
    let (ends, body_len) = (&paths[0], paths[1].len() - paths[0].len());
    (0..=ends.len()).rev().find_map(|head_len| {
        let ((head, tail), body) = (ends.split_at(head_len), &paths[1][head_len..][..body_len]);
        let predicts = |(last, path): (usize, &SymbolicSteps)| {
            let placed = [(head, 0)]
                .into_iter()
                .chain((0..last).map(|point| (body, point)))
                .chain([(tail, last)]);
            let steps = placed.flat_map(|(steps, point)| {
                steps.iter().map(move |step| {
                    step.iter().map(|form| form.moved(|at| at + point)).collect::<Vec<_>>()
                })
            });
            steps.eq(path.iter().cloned())
        };
        paths.iter().enumerate().all(predicts).then(|| Stencil {
            letters: pipeline.roles.len(),
            is_identity: false,
            head: part(head),
            body: part(body),
            tail: part(tail),
            chords: (0..pipeline.roles.len()).map(|letter| chord(&paths, letter)).collect(),
        })
    })
}

/// The sum of a channel's increments, if in all of `paths` it is one form in their two ends.
fn chord(paths: &[SymbolicSteps], letter: usize) -> Option<Vec<(f64, Quantity)>> {
    let total = |path: &SymbolicSteps| {
        path.iter().fold(LinearForm::constant(0.0), |sum, step| sum.plus(&step[letter]))
    };
    let of_ends = total(&paths[1]);
    let predicts = |(last, path)| of_ends.moved(|end| end * last) == total(path);
    paths.iter().enumerate().all(predicts).then(|| of_ends.quantities().collect())
}

fn part(steps: &[Vec<LinearForm>]) -> Part {
    let mut terms = Vec::new();
    for (step, forms) in steps.iter().enumerate() {
        for (letter, form) in forms.iter().enumerate() {
            let term = |(coefficient, quantity)| Summand { step, letter, coefficient, quantity };
            terms.extend(form.quantities().map(term));
        }
    }
    Part { steps: steps.len(), terms }
}
