//! The augmented points themselves.

use super::pipeline::Pipeline;
use super::stencil::Clock;
use crate::base::sealed::Float as _;
use crate::base::{Error, Float, Result, Sample, Watch, memory};
use crate::compute::{CheckedPaths, Prepared};
use crate::input::{Missing, Paths, Series, is_finite, overflow};

/// A stencil writes one channel at a time, so it takes as many values as the first cache holds.
const BLOCK_VALUES: usize = 2048;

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

impl<T: Float> Augmented<T> {
    /// The same paths, as an input.
    pub fn paths(&self) -> Result<Paths<'_, T>> {
        let mut rest = &self.values[..];
        Paths::ragged(
            self.points.iter().map_while(|points| rest.split_off(..points * self.channels)),
            self.channels,
        )
    }
}

impl Prepared {
    /// The points of each augmented path, and their channels, if they fit in memory.
    pub(crate) fn points_shape<E: Sample>(&self, paths: &Paths<E>) -> Result<(Vec<usize>, usize)> {
        let (inputs, channels) = (paths.channels(), self.pipeline.roles.len());
        let kept = |values: &[E]| match self.missing {
            Missing::Drop => values.chunks_exact(inputs).filter(|point| is_finite(point)).count(),
            _ => values.len() / inputs,
        };
        let points: Vec<_> =
            paths.iter().map(|values| self.pipeline.points_from(kept(values))).collect();
        let total = points.iter().map(|&points| points as f64).sum::<f64>() * channels as f64;
        memory::check(total * 8.0, || format!("{total} augmented values"))?;
        Ok((points, channels))
    }

    pub(crate) fn write_points<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut out: &mut [E::Float],
        watch: &Watch,
    ) -> Result<()> {
        let misfit = || Error::Invalid("the output is not the size of the augmented paths".into());
        let (checked, pipeline) = (CheckedPaths::new(paths, self, watch)?, &self.pipeline);
        for series in (0..paths.len()).map(|path| checked.series(path)) {
            let len = pipeline.points_from(series.len()) * pipeline.roles.len();
            let points = out.split_off_mut(..len).ok_or_else(misfit)?;
            pipeline.write(&series, &checked.clocks, points, watch)?;
            if !is_finite(points) {
                return Err(overflow(E::Float::NAME, paths.iter().flatten()));
            }
        }
        if out.is_empty() { Ok(()) } else { Err(misfit()) }
    }
}

impl Pipeline {
    /// Writes the augmented points of a whole series.
    fn write<T: Float>(
        &self,
        series: &Series,
        clocks: &[Clock],
        out: &mut [T],
        watch: &Watch,
    ) -> Result<()> {
        let (points, letters) = (0..series.len(), self.roles.len());
        if let Some(stencil) = self.stencil_of_points() {
            let rows = BLOCK_VALUES.div_ceil(letters);
            for (block, first) in out.chunks_mut(rows * letters).zip((0..).step_by(rows)) {
                let in_block = first..first + block.len() / letters;
                stencil.window(series, points.clone(), clocks, in_block, block);
                watch.spend(2 * block.len())?;
            }
        } else {
            let values = self.apply(series, points, clocks, watch)?;
            out.iter_mut().zip(values).for_each(|(place, value)| *place = T::from_f64(value));
        }
        let is_unknown = |source| series.is_unknown(source, series.len());
        for letter in (0..letters).filter(|&letter| self.source(letter).is_some_and(is_unknown)) {
            out.iter_mut().skip(letter).step_by(letters).for_each(|value| *value = T::ZERO);
        }
        Ok(())
    }
}
