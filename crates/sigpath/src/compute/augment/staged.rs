//! Applies the rules to numbers, one stage after another, for the lists that have no stencil.

use std::ops::Range;

use super::pipeline::Pipeline;
use super::rules::{Coordinate, StagedPath};
use super::stencil::Clock;
use crate::base::{Error, Result, Watch, memory};
use crate::input::Series;

impl Pipeline {
    /// The augmented window over `points`, stage by stage, stored point by point.
    pub(crate) fn apply(
        &self,
        series: &Series,
        points: Range<usize>,
        clocks: &[Clock],
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let len = self.points_from(points.len());
        let values = len as f64 * self.roles.len() as f64;
        memory::check(24.0 * values, || format!("a window of {values} augmented values"))?;
        let column = |channel| {
            points.clone().map(|point| series.values.get(point * self.inputs + channel)).collect()
        };
        let clock: Vec<_> =
            points.clone().map(|point| series.elapsed(points.start, point)).collect();
        let elapsed = clock[clock.len() - 1];
        let mut path = StagedPath { channels: (0..self.inputs).map(column).collect(), clock };
        self.run(&mut path, |&value| value, watch)?;
        for clock in clocks {
            path.channels[clock.letter].iter_mut().for_each(|time| *time /= clock.divisor(elapsed));
        }
        let mut values = Vec::with_capacity(len * path.channels.len());
        for point in 0..len {
            values.extend(path.channels.iter().map(|channel| channel[point]));
            watch.spend(8 * path.channels.len())?;
        }
        Ok(values)
    }

    /// Applies every stage. `number` gives what a value stands for, for an error.
    pub(super) fn run<X: Coordinate>(
        &self,
        path: &mut StagedPath<X>,
        number: fn(&X) -> f64,
        watch: &Watch,
    ) -> Result<()> {
        for (index, stage) in self.stages.iter().enumerate() {
            path.apply(stage).map_err(|(channel, point)| {
                let value = number(&path.channels[channel][point]);
                Error::Invalid(format!(
                    "log needs positive values, but as step {index} it is given {value} at \
                     point {point}, channel {channel}; basepoint and cumsum start from 0, so put \
                     log before them"
                ))
            })?;
            watch.spend(8 * path.clock.len() * path.channels.len())?;
        }
        Ok(())
    }
}
