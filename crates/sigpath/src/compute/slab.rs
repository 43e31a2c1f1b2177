//! Takes a batch's windows a limited number at a time, so that memory follows the window's size
//! and not the series'.

use std::num::NonZeroUsize;

use super::augment::Clock;
use super::checked::CheckedPaths;
use crate::base::{Queue, Result, Row, run_workers, thread_count};
use crate::engine::Context;
use crate::input::{Cut, Series};

/// The terms in a slab's rows: enough to spread the cost of planning, few enough to stay in cache.
const SLAB_TERMS: usize = 1 << 20;
const MAX_WINDOWS: usize = 8192;

/// Sliding windows redo one window's length of work in each slab, so a slab moves on by this many.
const WINDOW_LENGTHS: usize = 4;

/// Windows whose rows are consecutive in the output.
#[derive(Default)]
pub(crate) struct Slab<'a> {
    pub series: Vec<Series<'a>>,
    pub cuts: Vec<Cut>,
    /// The time channels, in the unit of the series' times.
    pub clocks: &'a [Clock],
    /// The path that the first series is.
    pub first_path: usize,
}

impl Slab<'_> {
    /// Whether some window may have a channel with no value yet.
    pub(crate) fn has_unknown_channels(&self) -> bool {
        self.series.iter().any(|series| !series.known_from.is_empty())
    }
}

struct Slabs<'a> {
    checked: &'a CheckedPaths<'a>,
    windows_per_slab: usize,
    /// The next window, and where the one before it started.
    path: usize,
    index: usize,
    start: usize,
}

impl<'a> Iterator for Slabs<'a> {
    type Item = Slab<'a>;

    fn next(&mut self) -> Option<Slab<'a>> {
        let (checked, window) = (self.checked, self.checked.prepared.window.as_ref());
        let mut slab = Slab { first_path: self.path, clocks: &checked.clocks, ..Slab::default() };
        let slides = window.is_some_and(|window| window.fixed_count().is_none());
        while self.path < checked.paths.count() && slab.cuts.len() < self.windows_per_slab {
            let (original, repair) =
                (checked.paths.series(self.path), checked.repairs.get(&self.path));
            let (len, series, mut first_end) = (original.len(), slab.series.len(), None);
            let time_scale = if checked.clocks.is_empty() {
                1.0
            } else {
                Series::time_scale_for(original.elapsed(0, len - 1))
            };
            slab.series.push(Series {
                time_scale,
                ..repair.map_or(original, |repair| repair.apply(original))
            });
            let count = window.map_or(1, |window| window.count(len));
            slab.cuts.reserve(self.windows_per_slab.min(count));
            while self.index < count {
                let points = window.map_or(0..len, |window| {
                    window.cut(self.index, len, original.times, checked.unit, self.start)
                });
                let moved = points.end.saturating_sub(*first_end.get_or_insert(points.end));
                if slides
                    && slab.cuts.len() >= self.windows_per_slab
                    && moved >= WINDOW_LENGTHS * points.len()
                {
                    return Some(slab);
                }
                (self.index, self.start) = (self.index + 1, points.start);
                slab.cuts.push(Cut {
                    series,
                    points: repair.map_or(points.clone(), |repair| repair.locate(points)),
                });
            }
            (self.path, self.index, self.start) = (self.path + 1, 0, 0);
        }
        (!slab.cuts.is_empty()).then_some(slab)
    }
}

impl CheckedPaths<'_> {
    pub(crate) fn slabs(&self) -> impl Iterator<Item = Slab<'_>> + Send {
        // Whole paths need no memory beyond their rows, and a larger slab sorts them better.
        let fewest = if self.prepared.window.is_some() { 32 } else { 512 };
        let windows_per_slab =
            (SLAB_TERMS / self.prepared.terms.support_len()).clamp(fewest, MAX_WINDOWS);
        Slabs { checked: self, windows_per_slab, path: 0, index: 0, start: 0 }
    }

    /// Calls `work` on each slab with its rows of `out`. A row has `row_len` places.
    pub(crate) fn for_each_slab(
        &self,
        row_len: usize,
        mut out: Row,
        context: Context,
        work: &(dyn Fn(&Slab, Row, Context) -> Result<()> + Sync),
    ) -> Result<()> {
        let mut slabs = self.slabs().peekable();
        let count = out.len() / row_len / slabs.peek().map_or(1, |slab| slab.cuts.len());
        let tasks = Queue::new(slabs.map(|slab| {
            let rows = out.split_off(slab.cuts.len() * row_len);
            (slab, rows)
        }));
        // The threads share out the slabs if there are enough, and otherwise the work within each.
        let Context { watch, threads, level, planner } = context;
        let (outer, inner) = if count > 2 && count >= 3 * thread_count(threads) {
            (threads, Some(NonZeroUsize::MIN))
        } else {
            (Some(NonZeroUsize::MIN), threads)
        };
        run_workers(watch, outer, f64::INFINITY, &|watch| {
            while let Some((slab, rows)) = tasks.take() {
                work(&slab, rows, Context { watch, threads: inner, level, planner })?;
                watch.spend(16 * slab.cuts.len())?;
            }
            Ok(())
        })
    }
}
