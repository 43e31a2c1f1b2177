//! A batch with its values checked and its gaps repaired, ready to be cut into windows.

use std::collections::BTreeMap;

use super::augment::Clock;
use super::prepared::Prepared;
use crate::base::{Result, Sample, Watch};
use crate::input::{Missing, Paths, Repair, Series, TimeUnit, Times};

/// Paths of any sample type.
pub(crate) trait AnyPaths: Sync {
    fn count(&self) -> usize;
    fn series(&self, path: usize) -> Series<'_>;
}

pub(crate) struct CheckedPaths<'a> {
    pub(super) prepared: &'a Prepared,
    pub(super) paths: &'a dyn AnyPaths,
    /// The paths that had gaps.
    pub(super) repairs: BTreeMap<usize, Repair>,
    pub(super) unit: TimeUnit,
    /// Whether the points may be unevenly spaced in time.
    pub(super) is_timed: bool,
    pub(super) clocks: Vec<Clock>,
    /// For each path, the times at which its windows end, unless they end at points.
    pub(super) cutoffs: Option<&'a Times<'a>>,
}

impl<'a> CheckedPaths<'a> {
    pub(crate) fn new<E: Sample>(
        paths: &'a Paths<E>,
        prepared: &'a Prepared,
        watch: &Watch,
    ) -> Result<Self> {
        Self::with_gaps(paths, prepared, prepared.missing.check(paths, watch)?, watch)
    }

    /// For a caller that knows already whether there are any.
    pub(super) fn with_gaps<E: Sample>(
        paths: &'a Paths<E>,
        prepared: &'a Prepared,
        has_gaps: bool,
        watch: &Watch,
    ) -> Result<Self> {
        let (Prepared { window, pipeline, missing, .. }, unit) = (prepared, paths.time_unit());
        if let Some(window) = window {
            paths
                .lengths()
                .zip(0..)
                .try_for_each(|(len, path)| window.check_fit(path, len, unit))?;
        }
        let mut repairs = BTreeMap::new();
        for path in 0..if has_gaps || pipeline.takes_logarithms() { paths.len() } else { 0 } {
            let series = paths.series(path);
            pipeline.check_logarithms(path, &series, *missing, watch)?;
            if has_gaps && let Some(repair) = missing.repair(&series, watch)? {
                repairs.insert(path, repair);
            }
        }
        let is_timed = paths.has_times() || (has_gaps && *missing == Missing::Drop);
        let clocks = prepared.clocks(unit)?;
        Ok(Self { prepared, paths, repairs, unit, is_timed, clocks, cutoffs: None })
    }

    /// The number of points in every window, if that is the same for all.
    pub(super) fn window_len(&self) -> Option<usize> {
        let mut lengths = (0..self.paths.count()).map(|path| self.paths.series(path).len());
        match &self.prepared.window {
            // A wait is one more step.
            _ if self.cutoffs.is_some() && self.prepared.feels_waits() => None,
            Some(window) => window.rolling_points(),
            None => lengths.next().filter(|&first| lengths.all(|len| len == first)),
        }
    }

    /// A path without its gaps.
    #[inline]
    pub(super) fn series(&self, path: usize) -> Series<'_> {
        let series = self.paths.series(path);
        self.repairs.get(&path).map_or(series, |repair| repair.apply(series))
    }
}

impl<E: Sample> AnyPaths for Paths<'_, E> {
    fn count(&self) -> usize {
        self.len()
    }

    fn series(&self, path: usize) -> Series<'_> {
        Paths::series(self, path)
    }
}
