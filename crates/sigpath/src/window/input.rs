//! A batch with its values checked and its gaps repaired, ready to be cut into windows.

use std::collections::BTreeMap;

use crate::augment::{Clock, Pipeline};
use crate::missing::Repair;
use crate::runtime::Watch;
use crate::series::Series;
use crate::{Missing, Paths, Result, Sample, TimeUnit, Window};

/// Paths of any sample type.
pub(crate) trait Source: Sync {
    fn count(&self) -> usize;
    fn series(&self, path: usize) -> Series<'_>;
}

pub(crate) struct Input<'a> {
    pub(super) source: &'a dyn Source,
    /// The paths that had gaps.
    pub repairs: BTreeMap<usize, Repair>,
    pub(super) window: Option<&'a Window>,
    pub unit: TimeUnit,
    /// Whether the points may be unevenly spaced in time.
    pub is_timed: bool,
    pub clocks: Vec<Clock>,
}

impl<'a> Input<'a> {
    /// Searches the values for gaps first.
    pub(crate) fn checked<E: Sample>(
        paths: &'a Paths<E>,
        window: Option<&'a Window>,
        missing: Missing,
        pipeline: &Pipeline,
        watch: &Watch,
    ) -> Result<Self> {
        Self::new(paths, window, missing.check(paths, watch)?.then_some(missing), pipeline, watch)
    }

    /// `mending` is the policy for gaps if [`Missing::check`] found any.
    pub(crate) fn new<E: Sample>(
        paths: &'a Paths<E>,
        window: Option<&'a Window>,
        mending: Option<Missing>,
        pipeline: &Pipeline,
        watch: &Watch,
    ) -> Result<Self> {
        let unit = paths.time_unit();
        if let Some(window) = window {
            paths
                .lengths()
                .enumerate()
                .try_for_each(|(path, len)| window.check_fit(path, len, unit))?;
        }
        let mut repairs = BTreeMap::new();
        for path in
            0..if mending.is_some() || pipeline.takes_logarithms() { paths.len() } else { 0 }
        {
            let series = paths.series(path);
            pipeline.check_logarithms(path, &series, watch)?;
            if let Some(missing) = mending
                && let Some(repair) = missing.repair(&series, watch)?
            {
                repairs.insert(path, repair);
            }
        }
        let is_timed = paths.has_times() || mending == Some(Missing::Drop);
        Ok(Self { source: paths, repairs, window, unit, is_timed, clocks: pipeline.clocks(unit)? })
    }

    /// The number of points in every window, if that is the same for all.
    pub(crate) fn window_len(&self) -> Option<usize> {
        let mut lengths = (0..self.source.count()).map(|path| self.source.series(path).len());
        match self.window {
            Some(window) => window.rolling_points(),
            None => lengths.next().filter(|&first| lengths.all(|len| len == first)),
        }
    }

    /// A path without its gaps.
    #[inline]
    pub(crate) fn series(&self, path: usize) -> Series<'_> {
        let series = self.source.series(path);
        self.repairs.get(&path).map_or(series, |repair| repair.apply(series))
    }
}

impl<E: Sample> Source for Paths<'_, E> {
    fn count(&self) -> usize {
        self.len()
    }

    fn series(&self, path: usize) -> Series<'_> {
        Paths::series(self, path)
    }
}
