//! A fixed vector for a series of any length, from the signatures of its windows at many scales.
//!
//! ```text
//! series -> even grid -> at each scale: windows -> terms -> tests -> ferns -> shares of windows
//! ```
//!
//! A *test* asks whether a random functional of a window's terms is above a threshold. A *fern* is
//! three tests, whose answers sort the windows into eight kinds. A feature is the root of the share
//! of windows of one kind.

mod drawing;
mod grid;
mod pooling;
mod windows;

use fearless_simd::dispatch;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use self::grid::{Grid, Gridding};
use self::pooling::{Scale, Workspace};
use crate::base::{
    Execution, Queue, Result, Sample, Watch, check_rows, memory, require, run_workers, thread_count,
};
use crate::input::{Missing, Paths, Series, TimeUnit};

/// About the cycles for a point, and for a feature.
const CYCLES: (f64, f64) = (400.0, 3.0);

/// Pools the local signatures of series into features for a linear model.
///
/// Series may have any lengths and times, and NaN for missing values. A series has the same
/// features in any batch, on any number of threads.
///
/// ```
/// use sigpath::{Execution, Paths, PooledSignatures};
///
/// let waves = Vec::from_iter((0..200).map(|point| (f64::from(point) / 3.0).sin()));
/// let paths = Paths::even(&waves, 50, 1)?;
/// let pooled = PooledSignatures::fit(&paths, 1024, 0, &Execution::default())?;
/// assert_eq!(pooled.apply(&paths)?.dim(), (4, 1024));
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PooledSignatures {
    gridding: Gridding,
    scales: Vec<Scale>,
}

impl PooledSignatures {
    /// Draws so many features to suit some training series.
    pub fn fit<E: Sample>(
        paths: &Paths<E>,
        features: usize,
        seed: u64,
        execution: &Execution,
    ) -> Result<Self> {
        require!(!paths.is_empty(), "there are no series to fit");
        require!(features > 0, "there must be at least one feature");
        memory::check(64.0 * features as f64, || format!("{features} features"))?;
        let watch = &Watch::new(execution);
        Missing::Ffill.check(paths, watch)?;
        let series = Vec::from_iter((0..paths.len()).map(|path| paths.series(path)));
        let gridding = Gridding::fit(&series, paths.has_times().then(|| paths.time_unit()), watch)?;
        let scales = drawing::scales(&gridding, &series, paths.time_unit(), features, seed, watch)?;
        Ok(Self { gridding, scales })
    }

    /// The number of features.
    pub fn feature_count(&self) -> usize {
        self.scales.iter().map(|scale| scale.features).sum()
    }

    /// For each feature, the steps of the grid that its windows span.
    pub fn window_lengths(&self) -> Vec<usize> {
        let each = |scale: &Scale| std::iter::repeat_n(scale.windows.len(), scale.features);
        self.scales.iter().flat_map(each).collect()
    }

    /// The rows and columns of the result, after checking the series, and that it fits in memory.
    pub fn output_shape<E: Sample>(&self, paths: &Paths<E>) -> Result<(usize, usize)> {
        self.check(paths)?;
        let (rows, columns) = (paths.len(), self.feature_count());
        memory::check_result(4.0 * rows as f64 * columns as f64, || {
            format!("{rows} rows of {columns} features")
        })
        .map_err(|error| error.advising("use fewer features or a smaller batch"))?;
        Ok((rows, columns))
    }

    /// Fails unless the series are like the training ones in their channels and their times.
    pub fn check<E: Sample>(&self, paths: &Paths<E>) -> Result<()> {
        self.gridding.check(paths.channels(), paths.has_times().then(|| paths.time_unit()))?;
        Missing::Ffill.check(paths, &Watch::default())?;
        (0..paths.len()).try_for_each(|path| {
            self.gridding.len(path, &paths.series(path), paths.time_unit()).map(drop)
        })
    }

    /// A row of features, each from 0 to 1, for each series.
    pub fn apply<E: Sample>(&self, paths: &Paths<E>) -> Result<Array2<f32>> {
        let mut out = Array2::default(self.output_shape(paths)?);
        let rows = out.as_slice_mut().expect("a new array is contiguous");
        self.apply_into(paths, rows, &Execution::default()).map(|()| out)
    }

    /// Like [`Self::apply`], into rows of [`Self::output_shape`] that the caller owns.
    pub fn apply_into<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [f32],
        execution: &Execution,
    ) -> Result<()> {
        check_rows("the output has room for", out.len(), self.output_shape(paths)?)?;
        let series = Vec::from_iter((0..paths.len()).map(|path| paths.series(path)));
        self.pool(&series, paths.time_unit(), out, execution)
    }

    fn pool(
        &self,
        series: &[Series],
        unit: TimeUnit,
        mut out: &mut [f32],
        execution: &Execution,
    ) -> Result<()> {
        let (threads, level) = (execution.threads, execution.level);
        let points: usize = series.iter().map(Series::len).sum();
        let cycles = CYCLES.0 * points as f64 + CYCLES.1 * out.len() as f64;
        // With fewer series than threads, the scales of each are shared out too.
        let together = if series.len() < thread_count(threads) { 1 } else { self.scales.len() };
        let parts = (0..series.len())
            .flat_map(|path| self.scales.chunks(together).map(move |scales| (path, scales)));
        let tasks = Queue::new(parts.map_while(move |(path, scales)| {
            Some((
                path,
                scales,
                out.split_off_mut(..scales.iter().map(|scale| scale.features).sum())?,
            ))
        }));
        run_workers(&Watch::new(execution), threads, cycles, &|watch| {
            let (mut grid, mut held, workspace) =
                (Grid::default(), None, &mut Workspace::default());
            while let Some((path, scales, mut row)) = tasks.take() {
                if held.replace(path) != Some(path) {
                    self.gridding.fill(&mut grid, path, &series[path], unit, watch)?;
                }
                for scale in scales {
                    let features =
                        row.split_off_mut(..scale.features).expect("a row has every scale");
                    dispatch!(level, simd => scale.pool(simd, &grid, workspace, features, watch))?;
                }
            }
            Ok(())
        })
    }
}
