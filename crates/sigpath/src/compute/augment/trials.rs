//! Arbitrary series, whose augmented paths show what holds for any data.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::pipeline::{Pipeline, Role};
use super::rules::{Coordinate, StagedPath};
use crate::base::{Result, Watch};
use crate::input::{Duration, Missing};
use crate::math::{inverse, random_residue, reduce, residue_of, scrambled};
use crate::spec::{Augmentation, Length, Transform};

/// What is free to vary in the timing of a series.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Spacing {
    has_uneven_clock: bool,
    /// If the steps fade, whether each does so by a factor of its own.
    has_uneven_fades: Option<bool>,
    /// Whether a row may come some time after its last point.
    drops: bool,
}

impl Spacing {
    pub(crate) fn of(transform: &Transform, half_life: Option<Length>) -> Self {
        let (drops, by_points) =
            (transform.missing == Missing::Drop, matches!(half_life, Some(Length::Points(_))));
        let counts_points = by_points && transform.augment.contains(&Augmentation::Time(None));
        Self {
            has_uneven_clock: drops || (transform.timed && !counts_points),
            has_uneven_fades: half_life.map(|_| drops || (transform.timed && !by_points)),
            drops,
        }
    }
}

/// A number modulo the prime.
#[derive(Clone)]
struct Residue(f64);

impl Coordinate for Residue {
    fn constant(value: f64) -> Self {
        Self(residue_of(value))
    }

    fn plus(&self, other: &Self) -> Self {
        Self(reduce(self.0 + other.0))
    }

    fn minus(&self, other: &Self) -> Self {
        Self(reduce(self.0 - other.0))
    }

    fn ln(&self) -> Option<Self> {
        Some(Self(if self.0 == 1.0 { 0.0 } else { scrambled(self.0) }))
    }
}

impl Pipeline {
    /// The steps that it makes of a random series, modulo the prime, one after another.
    pub(crate) fn random_increments(
        &self,
        points: usize,
        spacing: Spacing,
        random: &mut Rng,
    ) -> Result<Vec<f64>> {
        let mut draw = |is_free: bool, otherwise: f64| {
            if is_free { random_residue(random) } else { otherwise }
        };
        let (last, is_uneven) = (points - 1, spacing.has_uneven_clock);
        let time = |point| {
            Residue(draw(
                is_uneven && 0 < point && point < last,
                reduce(point as f64 * inverse(last as f64)),
            ))
        };
        let clock = (0..points).map(time).collect();
        let channel = |_| (0..points).map(|_| Residue(draw(true, 0.0))).collect();
        let mut path = StagedPath { channels: (0..self.inputs).map(channel).collect(), clock };
        self.run(&mut path, |residue| residue.0, &Watch::default())?;

        // The clock runs from 0 to 1, so a time with a unit is that times the time that passes.
        let elapsed = draw(is_uneven, last as f64);
        let has_unit = |role: &Role| matches!(role, Role::Time(unit) if unit.is_some() || spacing.has_uneven_fades.is_some());
        let units = Vec::from_iter(
            self.roles.iter().map(|role| if has_unit(role) { elapsed } else { 1.0 }),
        );
        let mut weights = vec![1.0; points];
        if let Some(is_uneven) = spacing.has_uneven_fades {
            weights[last] = draw(spacing.drops, 1.0);
            (0..last).rev().for_each(|point| {
                weights[point] = reduce(weights[point + 1] * draw(is_uneven, scrambled(0.0)))
            });
        }
        let mut increments = Vec::new();
        for (step, point) in self.observations(points).enumerate() {
            let change = |(values, unit): (&Vec<Residue>, &f64)| {
                reduce((values[step + 1].0 - values[step].0) * unit)
            };
            increments.extend(
                path.channels
                    .iter()
                    .zip(&units)
                    .map(|channel| reduce(change(channel) * weights[point])),
            );
        }
        Ok(increments)
    }

    /// For each letter, its input channel, if the letter's steps are in proportion to those of that
    /// input. A logarithm of a sum spoils that, and so do jumps to two different places.
    pub(crate) fn scalable_sources(&self) -> Vec<Option<usize>> {
        let (mut anchors, mut is_scalable) = (vec![None; self.inputs], vec![true; self.inputs]);
        for (step, source, chosen, origin) in self.treatments() {
            is_scalable[source] &= match step {
                Augmentation::Basepoint(..)
                | Augmentation::Cumsum(_)
                | Augmentation::InvisibilityReset(_) => {
                    !chosen || *anchors[source].get_or_insert(origin) == origin
                }
                Augmentation::Log(_) => !chosen || anchors[source].is_none(),
                _ => true,
            };
        }
        // A logarithm and the value itself are as unrelated as two inputs, but come from one.
        for role in &self.roles {
            if let Role::Data { source, logged: false } = *role {
                is_scalable[source] &= !self.roles.contains(&Role::Data { source, logged: true });
            }
        }
        (0..self.roles.len())
            .map(|letter| self.source(letter).filter(|&source| is_scalable[source]))
            .collect()
    }

    /// The added channels, and those from the first `count` of each kind of input channel. Inputs
    /// are of one kind if every stage treats them alike.
    pub(crate) fn typical_letters(&self, count: usize) -> Vec<usize> {
        let mut treatments = vec![Vec::new(); self.inputs];
        for (_, source, chosen, origin) in self.treatments() {
            treatments[source].push((chosen, origin.to_bits()));
        }
        let mut seen = BTreeMap::new();
        let is_typical =
            |treatment| *seen.entry(treatment).and_modify(|seen| *seen += 1).or_insert(1) <= count;
        let is_typical: Vec<_> = treatments.iter().map(is_typical).collect();
        (0..self.roles.len())
            .filter(|&letter| self.source(letter).is_none_or(|source| is_typical[source]))
            .collect()
    }

    /// The same with its units and basepoints near 1. Values that were zero or equal still are.
    pub(crate) fn tamed(&self) -> Self {
        let (mut stages, mut roles, mut seen) =
            (self.stages.clone(), self.roles.clone(), vec![0.0]);
        for value in
            stages.iter_mut().flat_map(|stage| &mut stage.origin).filter(|value| **value != 0.0)
        {
            let index = seen.iter().position(|known| known == value).unwrap_or_else(|| {
                seen.push(*value);
                seen.len() - 1
            });
            *value = 0.3 + (index as f64 * std::f64::consts::SQRT_2).fract() / 2.0;
        }
        for role in &mut roles {
            if let Role::Time(Some(unit)) = role {
                *unit = Duration::Number(1.0);
            }
        }
        Self::of(stages, self.inputs, Vec::new(), roles)
    }

    /// For each data channel of each stage: the step, the channel's input, whether it is chosen,
    /// and its basepoint.
    fn treatments(&self) -> impl Iterator<Item = (&Augmentation, usize, bool, f64)> {
        self.stages.iter().enumerate().flat_map(move |(index, stage)| {
            // Later stages add channels at both ends, and move none.
            let later = self.stages[index..].iter().filter_map(|stage| stage.step.added_channel());
            let letters = (later.count()..).zip(stage.chosen.iter().zip(&stage.origin));
            letters.filter_map(move |(letter, (&chosen, &origin))| {
                Some((&stage.step, self.source(letter)?, chosen, origin))
            })
        })
    }
}
