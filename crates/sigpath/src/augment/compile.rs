//! Derives a pipeline's [`Stencil`] by running its rules on symbols.
//!
//! The augmented increments of one and of two symbolic points suggest a head, a body and a tail.
//! They are accepted if they also reproduce those of longer paths. A running total of running
//! totals fails that test, and a logarithm of a sum is not linear at all. The augmented points
//! themselves get a stencil in the same way, unless they have a count or a total.

use std::collections::BTreeMap;

use super::Pipeline;
use super::rules::{Points, Value};
use super::stencil::{Column, Part, Quantity, Stencil, Term};

/// A linear combination of input values, each at some point, and of the constant `None`.
#[derive(Clone, PartialEq)]
struct Form(BTreeMap<Option<(Column, usize)>, f64>);

impl Form {
    fn symbol(column: Column, point: usize) -> Self {
        Self([(Some((column, point)), 1.0)].into())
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
            let symbol = symbol.map(|(column, point)| (column, place(point)));
            sum.add(coefficient, &Self([(symbol, 1.0)].into()))
        })
    }

    /// A form in the points 0 and 1, as multiples of quantities.
    fn quantities(&self) -> impl Iterator<Item = (f64, Quantity)> {
        self.0.iter().filter_map(|(&symbol, &coefficient)| {
            let cancels = |column, point: usize| {
                self.0.get(&Some((column, 1 - point))) == Some(&-coefficient)
            };
            let quantity = match symbol {
                None => Quantity::One,
                // Taken as one difference, which is exact for integers and close values.
                Some((column, 0)) if cancels(column, 0) => return None,
                Some((column, 1)) if cancels(column, 1) => Quantity::Change(column),
                Some((column, offset)) => Quantity::Value(column, offset),
            };
            Some((coefficient, quantity))
        })
    }
}

impl Value for Form {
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
            [(None, constant)] => Value::ln(&constant).map(Self::constant),
            [(Some((Column::Raw(channel), point)), 1.0)] => {
                Some(Self::symbol(Column::Log(channel), point))
            }
            _ => None,
        }
    }
}

/// Steps, each with one form per channel.
type Steps = Vec<Vec<Form>>;

/// What each row of a stencil is.
#[derive(Clone, Copy)]
pub(super) enum Rows {
    Increments,
    Points,
}

fn symbolic(pipeline: &Pipeline, rows: Rows, points: usize) -> Option<Steps> {
    let symbols = |column| (0..points).map(|point| Form::symbol(column, point)).collect();
    let mut path = Points {
        channels: (0..pipeline.inputs).map(Column::Raw).map(symbols).collect(),
        clock: symbols(Column::Time),
    };
    for stage in &pipeline.stages {
        path.apply(stage).ok()?;
    }
    let point = |at: usize| path.channels.iter().map(move |values| &values[at]);
    let step = |to: usize| point(to).zip(point(to - 1)).map(|(a, b)| a.minus(b)).collect();
    Some(match rows {
        Rows::Increments => (1..path.clock.len()).map(step).collect(),
        Rows::Points => (0..path.clock.len()).map(|at| point(at).cloned().collect()).collect(),
    })
}

pub(super) fn compile(pipeline: &Pipeline, rows: Rows) -> Option<Stencil> {
    let paths: Vec<Steps> =
        (1..=4).map(|points| symbolic(pipeline, rows, points)).collect::<Option<_>>()?;
    let (ends, body_len) = (&paths[0], paths[1].len() - paths[0].len());
    (0..=ends.len()).rev().find_map(|head_len| {
        let ((head, tail), body) = (ends.split_at(head_len), &paths[1][head_len..][..body_len]);
        let predicts = |(last, path): (usize, &Steps)| {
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
fn chord(paths: &[Steps], letter: usize) -> Option<Vec<(f64, Quantity)>> {
    let total =
        |path: &Steps| path.iter().fold(Form::constant(0.0), |sum, step| sum.plus(&step[letter]));
    let of_ends = total(&paths[1]);
    let predicts = |(last, path)| of_ends.moved(|end| end * last) == total(path);
    paths.iter().enumerate().all(predicts).then(|| of_ends.quantities().collect())
}

fn part(steps: &[Vec<Form>]) -> Part {
    let mut terms = Vec::new();
    for (step, forms) in steps.iter().enumerate() {
        for (letter, form) in forms.iter().enumerate() {
            let term = |(coefficient, quantity)| Term { step, letter, coefficient, quantity };
            terms.extend(form.quantities().map(term));
        }
    }
    Part { steps: steps.len(), terms }
}
