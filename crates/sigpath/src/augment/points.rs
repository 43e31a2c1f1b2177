//! The augmented points themselves.

use std::ops::Range;

use super::rules::{Points, Value};
use super::{Augmentation, Clock, Pipeline};
use crate::engine::Context;
use crate::missing::overflow;
use crate::number::sealed::{Float as _, Sample as _};
use crate::runtime::{Watch, memory};
use crate::series::Series;
use crate::window::Input;
use crate::{Error, Execution, Paths, Result, Sample, Transform};

/// Paths after their augmentations.
#[derive(Clone, Debug, PartialEq)]
pub struct Augmented<T> {
    /// The paths end to end, each point by point.
    pub values: Vec<T>,
    /// The number of points in each path.
    pub points: Vec<usize>,
    /// The number of values in each point.
    pub channels: usize,
}

impl<T: crate::Float> Augmented<T> {
    /// The same paths, as an input.
    pub fn paths(&self) -> Result<Paths<'_, T>> {
        let mut rest = &self.values[..];
        Paths::ragged(
            self.points.iter().map_while(|points| rest.split_off(..points * self.channels)),
            self.channels,
        )
    }
}

impl Transform {
    /// The number of points that a path of this many has after its augmentations.
    pub fn augmented_len(&self, points: usize) -> usize {
        points_after(self.augment.iter(), points)
    }

    /// The paths whose signatures this transform takes, before any window is cut. Computing
    /// features needs no such copy.
    ///
    /// ```
    /// use sigpath::{Execution, Paths, Transform};
    ///
    /// let transform = Transform::signature(2).augment(vec!["lead_lag".parse()?]);
    /// let path = transform.augmented(&Paths::even(&[1.0, 3.0], 2, 1)?, &Execution::default())?;
    /// assert_eq!(path.values, [1.0, 1.0, 3.0, 1.0, 3.0, 3.0]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn augmented<E: Sample>(
        &self,
        paths: &Paths<E>,
        execution: &Execution,
    ) -> Result<Augmented<E::Float>> {
        let pipeline = self.pipeline(paths.channels())?;
        let channels = pipeline.roles.len();
        let total: f64 = paths
            .iter()
            .map(|values| (self.augmented_len(values.len() / paths.channels()) * channels) as f64)
            .sum();
        memory::check(total * 16.0, || format!("{total} augmented values"))?;
        Context::enter(execution, |context| {
            let mending = self.missing.check(paths, context.watch)?.then_some(self.missing);
            let input = Input::new(paths, None, mending, &pipeline, context.watch)?;
            let mut out = Augmented {
                values: Vec::with_capacity(total as usize),
                points: Vec::new(),
                channels,
            };
            for path in 0..paths.len() {
                let series = input.series(path);
                let mut values =
                    pipeline.apply(&series, 0..series.len(), &input.clocks, context.watch)?;
                for letter in (0..channels).filter(|&letter| {
                    pipeline
                        .source(letter)
                        .is_some_and(|source| series.is_unknown(source, series.len()))
                }) {
                    values.iter_mut().skip(letter).step_by(channels).for_each(|value| *value = 0.0);
                }
                out.points.push(values.len() / channels);
                out.values.extend(values.iter().map(|&value| E::Float::from_f64(value)));
            }
            let fits = out.values.iter().all(|value| value.to_f64().is_finite());
            if fits { Ok(out) } else { Err(overflow(E::Float::NAME, paths.iter().flatten())) }
        })
    }
}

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
        let len = points_after(self.stages.iter().map(|stage| &stage.step), points.len());
        let values = len as f64 * self.roles.len() as f64;
        memory::check(24.0 * values, || format!("a window of {values} augmented values"))?;
        let column = |channel| {
            points.clone().map(|point| series.values.get(point * self.inputs + channel)).collect()
        };
        let clock: Vec<_> =
            points.clone().map(|point| series.elapsed(points.start, point)).collect();
        let elapsed = clock[clock.len() - 1];
        let mut path = Points { channels: (0..self.inputs).map(column).collect(), clock };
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
    pub(super) fn run<X: Value>(
        &self,
        path: &mut Points<X>,
        number: fn(&X) -> f64,
        watch: &Watch,
    ) -> Result<()> {
        for (index, stage) in self.stages.iter().enumerate() {
            path.apply(stage).map_err(|(channel, point)| {
                let value = number(&path.channels[channel][point]);
                Error::Invalid(format!(
                    "log needs positive values, but the {index} steps before it give {value} at \
                     point {point}, channel {channel}; basepoint and cumsum start from 0, so put \
                     log before them"
                ))
            })?;
            watch.spend(8 * path.clock.len() * path.channels.len())?;
        }
        Ok(())
    }
}

fn points_after<'a>(steps: impl Iterator<Item = &'a Augmentation>, points: usize) -> usize {
    use Augmentation::*;
    steps.fold(points, |points, step| match step {
        _ if points == 0 => 0,
        Time(_) | Count | Log(_) => points,
        Basepoint(..) | Cumsum(_) => points + 1,
        InvisibilityReset(_) => points + 2,
        LeadLag(_) | Rectilinear(_) => 2 * points - 1,
    })
}
