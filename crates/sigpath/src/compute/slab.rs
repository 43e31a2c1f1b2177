//! Takes a batch's windows a limited number at a time, so that memory follows the window's size
//! and not the series'.

use std::iter::{Enumerate, Peekable};
use std::num::NonZeroUsize;

use super::augment::Clock;
use super::checked::CheckedPaths;
use crate::base::{Queue, Result, Row, Values, run_workers, thread_count};
use crate::engine::Context;
use crate::input::{Cut, Repair, Series};
use crate::spec::{Cuts, time_until};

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
    /// Rows to dilate once they are computed, each with its factor: how far it has faded since its
    /// last point. NaN makes null a window that is not yet full, or has no point before its cut-off.
    pub dilations: Vec<(usize, f64)>,
    /// If the windows [wait](super::waiting), the time from each one's last point to its end.
    pub waits: Vec<f64>,
    /// The path that the first series is.
    pub first_path: usize,
}

impl Slab<'_> {
    #[inline]
    pub(crate) fn wait(&self, row: usize) -> f64 {
        self.waits.get(row).map_or(0.0, |&wait| wait)
    }

    /// Whether some window may have a channel with no value yet.
    pub(crate) fn has_unknown_channels(&self) -> bool {
        self.series.iter().any(|series| !series.known_from.is_empty())
    }
}

/// Writes some rows, given a slab for each window of a list.
type SlabWork<'a> = &'a (dyn Fn(&[Slab], Row, Context) -> Result<()> + Sync);

pub(crate) struct Slabs<'a> {
    checked: &'a CheckedPaths<'a>,
    windows_per_slab: usize,
    /// The current path, and its windows from the next one on.
    path: usize,
    cuts: Option<Peekable<Enumerate<Cuts<'a>>>>,
}

impl<'a> Iterator for Slabs<'a> {
    type Item = Slab<'a>;

    fn next(&mut self) -> Option<Slab<'a>> {
        let clocks = &self.checked.clocks;
        let mut slab = Slab { first_path: self.path, clocks, ..Slab::default() };
        self.fill(&mut slab, None);
        (!slab.cuts.is_empty()).then_some(slab)
    }
}

impl<'a> Slabs<'a> {
    /// Adds the next windows to the latest slab, until it has `exactly` so many, or else enough.
    fn fill(&mut self, slab: &mut Slab<'a>, exactly: Option<usize>) {
        let CheckedPaths { prepared, paths, repairs, unit, clocks, .. } = self.checked;
        let wanted = exactly.unwrap_or(self.windows_per_slab);
        let window = prepared.window.as_ref();
        let slides = window.is_some_and(|window| window.fixed_count().is_none());
        let has_cutoffs = self.checked.cutoffs.is_some();
        let (waits, fades_by_gaps) =
            (has_cutoffs && prepared.feels_waits(), prepared.fades_by_gaps(has_cutoffs));
        while self.path < paths.count() && slab.cuts.len() < wanted {
            let (given, repair) = (paths.series(self.path), repairs.get(&self.path));
            let original = prepared.fading(given, None, *unit);
            let mut series = repair.map_or(original, |repair| {
                prepared.fading(repair.apply(given), repair.positions(), *unit)
            });
            if !clocks.is_empty() {
                series.time_scale = Series::time_scale_for(original.remembered(0, given.len() - 1));
            }
            let (index, mut first_end) = (self.path - slab.first_path, None);
            if index == slab.series.len() {
                slab.series.push(series);
            }
            slab.cuts.reserve(wanted.min(window.map_or(1, |window| window.count(given.len()))));
            let cutoffs = self.checked.cutoffs.map(|cutoffs| cutoffs.of(self.path));
            let cuts = (self.cuts).get_or_insert_with(|| {
                prepared.cuts(&given, *unit).ending_at(cutoffs).enumerate().peekable()
            });
            while let Some((row, points)) = cuts.peek().cloned() {
                let moved = points.end.saturating_sub(*first_end.get_or_insert(points.end));
                if slab.cuts.len() >= wanted
                    && (exactly.is_some() || (slides && moved >= WINDOW_LENGTHS * points.len()))
                {
                    return;
                }
                cuts.next();
                let kept = repair.map_or(points.clone(), |repair| repair.locate(points.clone()));
                if waits {
                    let until = |last| time_until((series.times, last), (cutoffs, row));
                    slab.waits.push(kept.clone().last().map_or(0.0, until));
                }
                if window.is_some_and(|window| window.is_unfilled(&points))
                    || (cutoffs.is_some() && kept.is_empty())
                {
                    slab.dilations.push((slab.cuts.len(), f64::NAN));
                } else if let Some(Values::U64(positions)) =
                    repair.filter(|_| fades_by_gaps).and_then(Repair::positions)
                    && let Some(last) = kept.clone().last().map(|last| positions[last] as usize)
                    && last + 1 < points.end
                {
                    slab.dilations.push((slab.cuts.len(), original.fade(last, points.end - 1)));
                }
                slab.cuts.push(Cut { series: index, points: kept });
            }
            (self.path, self.cuts) = (self.path + 1, None);
        }
    }
}

impl CheckedPaths<'_> {
    pub(crate) fn slabs(&self) -> Slabs<'_> {
        // Whole paths need no memory beyond their rows, and a larger slab sorts them better.
        let fewest = if self.prepared.window.is_some() { 32 } else { 512 };
        let terms = self.prepared.terms.support_len().max(self.prepared.columns.row_len);
        let windows_per_slab = (SLAB_TERMS / terms).clamp(fewest, MAX_WINDOWS);
        Slabs { checked: self, windows_per_slab, path: 0, cuts: None }
    }

    /// Calls `work` on some rows of `out` at a time, with a slab for each window of a list, so that
    /// they all write to those rows while they are in the cache. A row has `row_len` places.
    pub(crate) fn for_each_slab(
        windows: &[Self],
        row_len: usize,
        mut out: Row,
        context: Context,
        work: SlabWork,
    ) -> Result<()> {
        let mut each = Vec::from_iter(windows.iter().map(Self::slabs));
        let mut aligned = std::iter::from_fn(|| {
            let mut slabs = each.iter_mut().map(Slabs::next).collect::<Option<Vec<_>>>()?;
            let rows = slabs.iter().map(|slab| slab.cuts.len()).max();
            each.iter_mut().zip(&mut slabs).for_each(|(rest, slab)| rest.fill(slab, rows));
            Some(slabs)
        })
        .peekable();
        let count = out.len() / row_len / aligned.peek().map_or(1, |slabs| slabs[0].cuts.len());
        let tasks = Queue::new(aligned.map(|slabs| {
            let rows = out.split_off(slabs[0].cuts.len() * row_len);
            (slabs, rows)
        }));
        // The threads share out the slabs if there are enough, and otherwise the work within each.
        let Context { watch, threads, level, planner } = context;
        let (outer, inner) = if count > 2 && count >= 3 * thread_count(threads) {
            (threads, Some(NonZeroUsize::MIN))
        } else {
            (Some(NonZeroUsize::MIN), threads)
        };
        run_workers(watch, outer, f64::INFINITY, &|watch| {
            while let Some((slabs, rows)) = tasks.take() {
                work(&slabs, rows, Context { watch, threads: inner, level, planner })?;
                watch.spend(16 * slabs.len() * slabs[0].cuts.len())?;
            }
            Ok(())
        })
    }
}
