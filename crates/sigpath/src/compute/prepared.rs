//! The form of a transform that features, gradients, streams and statistics all run.

use std::sync::Arc;

use super::augment::Pipeline;
use super::resolve::{resolve_pipeline, resolve_terms};
use crate::base::{Result, Row, memory, require};
use crate::engine::{Batch, Columns, Job, Terms};
use crate::input::{Missing, Series, TimeUnit};
use crate::spec::{Cuts, Ends, Transform, Window};

/// A [`Transform`] of one window, resolved for some input channels. One that exists has had its options checked,
/// and its signature fits in memory.
#[derive(Clone, PartialEq)]
pub(crate) struct Prepared {
    pub missing: Missing,
    pub window: Option<Window>,
    /// Where its rows end, which in a list is where those of every window do.
    pub ends: Option<Ends>,
    pub pipeline: Arc<Pipeline>,
    pub terms: Terms,
    /// Whether its columns start with the constant term.
    pub constant: bool,
    pub columns: Columns,
}

impl Prepared {
    /// One for each of a transform's windows, with their columns side by side.
    pub(crate) fn each(transform: &Transform, channels: usize) -> Result<Vec<Self>> {
        let (windows, mut start) = (transform.each_window()?, 0);
        let mut each = Vec::with_capacity(windows.len());
        for window in windows.iter() {
            let mut prepared = Self { ends: transform.ends(), ..Self::new(window, channels)? };
            prepared.columns.start = start;
            start += prepared.columns.len;
            each.push(prepared);
        }
        each.iter_mut().for_each(|prepared| prepared.columns.row_len = start);
        Ok(each)
    }

    /// For a transform that has no list of windows.
    pub(crate) fn new(transform: &Transform, channels: usize) -> Result<Self> {
        require!(
            transform.gaps().is_none(),
            "a gap is for counts of events, with no embedding and no gradient"
        );
        let terms = resolve_terms(transform, channels)?;
        if terms.listed().is_none() {
            // Beside one signature, a logarithm needs its tables and scratch.
            terms.shape.check_size(if terms.is_logarithm() { 32.0 } else { 8.0 })?;
        }
        // A walk holds a block of every channel's increments, in every lane.
        let letters = terms.shape.channels;
        memory::check(letters as f64 * 1e3, || format!("working on {letters} channels"))?;
        Ok(Self {
            missing: transform.missing,
            window: transform.window.clone(),
            ends: transform.ends(),
            pipeline: resolve_pipeline(transform, channels)?,
            constant: transform.constant,
            columns: Columns::all(terms.len()? + usize::from(transform.constant)),
            terms,
        })
    }

    /// The same features of paths that are already cut and augmented.
    pub(crate) fn plain(&self) -> Result<Self> {
        self.of_plain_terms(self.terms.clone())
    }

    /// Other terms, of paths that need no cutting or augmenting.
    pub(crate) fn of_plain_terms(&self, terms: Terms) -> Result<Self> {
        let pipeline = Pipeline::get(&[], terms.shape.channels, None)?;
        let columns = Columns::all(terms.len()? + usize::from(self.constant));
        Ok(Self { window: None, ends: None, pipeline, terms, columns, ..*self })
    }

    /// Level 1 of the same windows, which is each channel's total change.
    pub(crate) fn totals(&self) -> Self {
        let terms = Terms::signature(self.terms.shape.with_depth(1), false);
        Self { constant: false, columns: Columns::all(terms.shape.channels), terms, ..self.clone() }
    }

    /// With one channel or one level only the chord counts, and stepping would cancel digits.
    pub(crate) fn chords_suffice(&self) -> bool {
        let Terms { shape, strict, .. } = self.terms;
        shape.depth == 1 || (shape.channels == 1 && !strict)
    }

    /// Whether a channel's total change is the difference of two of its values.
    pub(crate) fn has_plain_chords(&self) -> bool {
        self.pipeline.is_identity() && self.half_life().is_none()
    }

    /// The points of each window of a series.
    pub(crate) fn cuts<'a>(&'a self, series: &Series<'a>, unit: TimeUnit) -> Cuts<'a> {
        Cuts::new(self.window.as_ref(), self.ends, series.len(), series.times, unit)
    }

    /// Its columns after any constant term.
    pub(crate) fn term_columns(&self) -> Columns {
        let (Columns { start, len, row_len }, skipped) = (self.columns, usize::from(self.constant));
        Columns { start: start + skipped, len: len - skipped, row_len }
    }

    pub(crate) fn constant_term(&self) -> f64 {
        if self.terms.is_logarithm() { 0.0 } else { 1.0 }
    }

    /// Whether the start of the window moves on as points are added.
    pub(crate) fn rolls(&self) -> bool {
        !matches!(self.window, None | Some(Window::Expanding | Window::Fading(_)))
    }

    /// Fails unless the lengths of time among the options suit times in this unit.
    pub(crate) fn check_unit(&self, unit: TimeUnit) -> Result<()> {
        self.clocks(unit)?;
        self.window.as_ref().map_or(Ok(()), |window| window.check_fit(0, 1, unit))
    }

    /// The job that writes a row of the type of `out` for each path of a batch.
    pub(crate) fn job<'a>(&'a self, batch: &'a dyn Batch, out: &Row) -> Job<'a> {
        Job {
            batch,
            terms: &self.terms,
            single: matches!(out, Row::F32(_)),
            columns: self.term_columns(),
        }
    }
}
