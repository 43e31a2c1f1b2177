//! What each augmentation does to a list of points.

use super::pipeline::Stage;
use crate::base::Result;
use crate::spec::Augmentation;

/// What the rules need of a coordinate: a number, or a symbol that stands for one.
pub(crate) trait Coordinate: Clone {
    fn constant(value: f64) -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn ln(&self) -> Option<Self>;
}

impl Coordinate for f64 {
    fn constant(value: f64) -> Self {
        value
    }

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn minus(&self, other: &Self) -> Self {
        self - other
    }

    fn ln(&self) -> Option<Self> {
        (*self > 0.0).then(|| f64::ln(*self))
    }
}

/// At least one point, stored channel by channel.
pub(super) struct StagedPath<X> {
    pub channels: Vec<Vec<X>>,
    /// The time of the observation that each point comes from.
    pub clock: Vec<X>,
}

impl<X: Coordinate> StagedPath<X> {
    /// Applies a stage. It fails, with the channel and the point, where a logarithm cannot be
    /// taken. Time channels are left in the unit of the clock.
    pub(super) fn apply(&mut self, stage: &Stage) -> Result<(), (usize, usize)> {
        let (len, zero) = (self.clock.len(), X::constant(0.0));
        let channels = self.channels.iter_mut().zip(stage.chosen.iter().copied());
        match stage.step {
            Augmentation::Time(_) => self.channels.insert(0, self.clock.clone()),
            Augmentation::Count => {
                self.channels.insert(0, (0..len).map(|n| X::constant(n as f64)).collect())
            }
            Augmentation::Basepoint(..) => {
                for ((values, chosen), &origin) in channels.zip(&stage.origin) {
                    prepend(values, chosen.then(|| X::constant(origin)));
                }
                prepend(&mut self.clock, None);
            }
            Augmentation::InvisibilityReset(_) => {
                for (values, chosen) in channels.chain([(&mut self.clock, false)]) {
                    let last = values[len - 1].clone();
                    values.extend([last.clone(), if chosen { zero.clone() } else { last }]);
                }
                self.channels
                    .insert(0, (0..len + 2).map(|at| X::constant((at < len).into())).collect());
            }
            Augmentation::Cumsum(_) => {
                for (values, chosen) in channels.chain([(&mut self.clock, false)]) {
                    prepend(values, chosen.then(|| zero.clone()));
                    for at in (1..=len).filter(|_| chosen) {
                        values[at] = values[at - 1].plus(&values[at]);
                    }
                }
            }
            Augmentation::LeadLag(_) => {
                let mut copies = Vec::new();
                for (values, chosen) in channels.chain([(&mut self.clock, false)]) {
                    copies.extend(chosen.then(|| doubled(values, false)));
                    *values = doubled(values, true);
                }
                self.channels.extend(copies);
            }
            Augmentation::Rectilinear(_) => {
                for (values, moves_first) in channels.chain([(&mut self.clock, true)]) {
                    *values = doubled(values, moves_first);
                }
            }
            Augmentation::Observed(_) => unreachable!("no pipeline has this step"),
            Augmentation::Log(_) => {
                for (channel, (values, _)) in
                    channels.enumerate().filter(|(_, (_, chosen))| *chosen)
                {
                    for (point, value) in values.iter_mut().enumerate() {
                        *value = value.ln().ok_or((channel, point))?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Puts a value in front: the given one, or else the first again.
fn prepend<X: Clone>(values: &mut Vec<X>, value: Option<X>) {
    values.insert(0, value.unwrap_or_else(|| values[0].clone()));
}

/// Makes each step two, with the move in the first or in the second.
fn doubled<X: Clone>(values: &[X], moves_first: bool) -> Vec<X> {
    (0..2 * values.len() - 1)
        .map(|at| values[(at + usize::from(moves_first)) / 2].clone())
        .collect()
}
