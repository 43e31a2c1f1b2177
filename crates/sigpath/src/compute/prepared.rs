//! The form of a transform that features, gradients, streams and statistics all run.

use std::sync::Arc;

use super::augment::Pipeline;
use super::resolve::{resolve_pipeline, resolve_terms};
use crate::base::{Result, Row, memory};
use crate::engine::{Batch, Job, Terms};
use crate::input::{Missing, TimeUnit};
use crate::spec::{Transform, Window};

/// A [`Transform`] resolved for some input channels. One that exists has had its options checked,
/// and its signature fits in memory.
#[derive(Clone, PartialEq)]
pub(crate) struct Prepared {
    pub missing: Missing,
    pub window: Option<Window>,
    pub pipeline: Arc<Pipeline>,
    pub terms: Terms,
    /// Whether a row starts with the constant term, and the length of a row with that.
    pub constant: bool,
    pub row_len: usize,
}

impl Prepared {
    pub(crate) fn new(transform: &Transform, channels: usize) -> Result<Self> {
        let terms = resolve_terms(transform, channels)?;
        if terms.listed().is_none() {
            // Beside one signature, a logarithm needs its tables and scratch.
            terms.shape.check_size(if terms.is_logarithm() { 32.0 } else { 4.0 })?;
        }
        // A walk holds a block of every channel's increments, in every lane.
        let letters = terms.shape.channels;
        memory::check(letters as f64 * 1e3, || format!("working on {letters} channels"))?;
        Ok(Self {
            missing: transform.missing,
            window: transform.window.clone(),
            pipeline: resolve_pipeline(transform, channels)?,
            constant: transform.constant,
            row_len: terms.len()? + usize::from(transform.constant),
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
        let row_len = terms.len()? + usize::from(self.constant);
        Ok(Self { window: None, pipeline, terms, row_len, ..*self })
    }

    /// Level 1 of the same windows, which is each channel's total change.
    pub(crate) fn totals(&self) -> Self {
        let terms = Terms::signature(self.terms.shape.with_depth(1), false);
        Self { constant: false, row_len: terms.shape.channels, terms, ..self.clone() }
    }

    /// With one channel or one level only the chord counts, and stepping would cancel digits.
    pub(crate) fn chords_suffice(&self) -> bool {
        let Terms { shape, strict, .. } = self.terms;
        shape.depth == 1 || (shape.channels == 1 && !strict)
    }

    pub(crate) fn constant_term(&self) -> f64 {
        if self.terms.is_logarithm() { 0.0 } else { 1.0 }
    }

    /// Whether the start of the window moves on as points are added.
    pub(crate) fn rolls(&self) -> bool {
        matches!(self.window, Some(Window::Rolling { .. } | Window::Recent { .. }))
    }

    /// Fails unless the lengths of time among the options suit times in this unit.
    pub(crate) fn check_unit(&self, unit: TimeUnit) -> Result<()> {
        self.pipeline.clocks(unit)?;
        self.window.as_ref().map_or(Ok(()), |window| window.check_fit(0, 1, unit))
    }

    /// The job that writes a row of the type of `out` for each path of a batch.
    pub(crate) fn job<'a>(&'a self, batch: &'a dyn Batch, out: &Row) -> Job<'a> {
        let (single, constant_len) = (matches!(out, Row::F32(_)), self.constant.into());
        Job { single, constant_len, ..Job::new(batch, &self.terms, self.row_len) }
    }
}
