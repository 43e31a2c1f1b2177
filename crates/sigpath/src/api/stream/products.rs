//! The products of a stream's steps, and the window's signature from them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::state::State;
use super::stretch::Stretch;
use crate::base::{Error, Result, Row, Watch, memory};
use crate::compute::{Clock, Ending, Prepared, Role, Slab, WindowBatch};
use crate::engine::{Context, Job, Readout, Terms};
use crate::input::{Cut, PLACEHOLDER, Series};
use crate::math::{End, LetterCounts, concatenate, fade};

/// From this many waiting points on, the walk is faster than single steps.
const WALKED_POINTS: usize = 48;

pub(super) struct Products {
    prepared: Prepared,
    /// The words of a product.
    terms: Terms,
    readout: Arc<Readout>,
    /// The products up to the split, from the split itself, then from each earlier point in turn.
    /// They are not saved, since working them out again gives the same bits.
    pub fronts: Vec<f64>,
    /// One for each time channel.
    time_counts: Vec<LetterCounts>,
    /// Room for two signatures, for a step's increments, and for taking it.
    window: Vec<f64>,
    factor: Vec<f64>,
    increments: Vec<f64>,
    scratch: Vec<f64>,
}

impl Products {
    pub(super) fn new(prepared: &Prepared) -> Result<Self> {
        let terms = prepared.terms.of_support();
        let readout = Readout::get(&terms, &Watch::default())?;
        let support = &readout.support;
        Ok(Self {
            prepared: prepared.clone(),
            fronts: Vec::new(),
            time_counts: prepared.pipeline.time_counts(support),
            window: vec![0.0; support.len()],
            factor: vec![0.0; support.len()],
            increments: Vec::new(),
            scratch: vec![0.0; readout.stepper().scratch_len()],
            terms,
            readout,
        })
    }

    /// The terms in a signature.
    pub(super) fn len(&self) -> usize {
        self.window.len()
    }

    /// Accounts for a channel that stood at the placeholder, and now has had `first` all along.
    pub(super) fn replace_placeholder(&mut self, state: &mut State, channel: usize, first: f64) {
        if self.prepared.rolls() {
            state.multiplied = None;
            return;
        }
        // While the channel was constant, every increment that it gave was proportional to it.
        for (letter, role) in self.prepared.pipeline.roles.iter().enumerate() {
            if let Role::Data { source, logged } = *role
                && source == channel
            {
                let factor =
                    if logged { first.ln() / PLACEHOLDER.ln() } else { first / PLACEHOLDER };
                let counts = [LetterCounts::new(&self.readout.support, letter)];
                scale_letters(&counts, factor, &mut state.product, &mut self.scratch);
            }
        }
    }

    /// Brings the running product up to the latest point.
    pub(super) fn catch_up(&mut self, state: &mut State, context: Context) -> Result<()> {
        let last = state.held() - 1;
        self.follow_time(state);
        let (split, end) = state.multiplied.unwrap_or_else(|| {
            state.product = vec![0.0; self.len()];
            self.fronts.clear();
            if self.prepared.rolls() { (last, last) } else { (0, 0) }
        });
        state.multiplied = Some((split, end));
        // Worked on a copy, so that an interrupt leaves the product whole.
        self.window.copy_from_slice(&state.product);
        dispatch!(context.level, simd => self.multiply(simd, state, end..last, context))?;
        state.product.copy_from_slice(&self.window);
        state.multiplied = Some((split, last));
        Ok(())
    }

    /// Takes a stretch as the way to the latest point, from the one before.
    pub(super) fn leap(
        &mut self,
        state: &mut State,
        stretch: &Stretch,
        context: Context,
    ) -> Result<()> {
        self.follow_time(state);
        let last = state.held() - 1;
        let span =
            state.series(&self.prepared).elapsed(last.saturating_sub(1), last) * state.time_scale;
        let factor = if stretch.span > 0.0 { span / stretch.span } else { 1.0 };
        self.factor.copy_from_slice(&stretch.terms);
        scale_letters(&self.time_counts, factor, &mut self.factor, &mut self.scratch);
        state.multiplied = Some((0, last));
        let (support, product) = (&self.readout.support, &mut state.product);
        dispatch!(context.level, simd => concatenate(simd, support, product, &self.factor, context.watch))
    }

    /// Changes the unit of time in the products once the window's length has strayed so far from it
    /// that its powers might leave the range of float64.
    fn follow_time(&mut self, state: &mut State) {
        if self.time_counts.is_empty() {
            return;
        }
        let series = state.series(&self.prepared);
        let elapsed = series.remembered(state.start, state.held() - 1);
        let bits = (elapsed * series.time_scale).log2().abs() * self.terms.shape.depth as f64;
        if elapsed == 0.0 || bits <= Series::TIME_BITS.into() {
            return;
        }
        let scale = Series::time_scale_for(elapsed);
        if self.prepared.rolls() {
            state.multiplied = None;
        } else if state.multiplied.is_some_and(|(_, end)| series.elapsed(0, end) > 0.0) {
            let factor = scale / state.time_scale;
            scale_letters(&self.time_counts, factor, &mut state.product, &mut self.scratch);
        }
        state.time_scale = scale;
    }

    /// Multiplies `self.window` by the steps from each of these points to the next.
    #[simd]
    fn multiply<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        points: Range<usize>,
        context: Context,
    ) -> Result<()> {
        let Some(stencil) = self.prepared.pipeline.stencil() else { return Ok(()) };
        let (stepper, watch) = (self.readout.stepper(), context.watch);
        let series = state.series(&self.prepared);
        if points.len() < WALKED_POINTS {
            for point in points {
                if series.decay.is_some() {
                    fade(simd, stepper.support, series.fade(point, point + 1), &mut self.window);
                }
                let steps = stencil.steps_at(&stencil.body, &series, point, &mut self.increments);
                stepper.extend(
                    simd,
                    End::Back,
                    steps,
                    &mut self.window,
                    &mut self.scratch,
                    watch,
                )?;
            }
            return Ok(());
        }
        if series.decay.is_some() {
            fade(simd, stepper.support, series.fade(points.start, points.end), &mut self.window);
        }
        let (slab, cuts) = (
            state.slab(&self.prepared, &[]),
            [Cut { series: 0, points: points.start..points.end + 1 }],
        );
        let batch = WindowBatch::of_bodies(&slab, &cuts, stencil);
        match Job::new(&batch, &self.terms, self.len()).run(Row::F64(&mut self.factor), context) {
            // Like single steps, this leaves an overflow for the next read to report.
            Err(Error::Overflow { .. }) => self.factor.fill(f64::INFINITY),
            outcome => outcome?,
        }
        concatenate(simd, stepper.support, &mut self.window, &self.factor, watch)
    }

    /// Brings the products up to date, and puts the current window's head and body together.
    pub(super) fn gather(
        &mut self,
        state: &mut State,
        clocks: &[Clock],
        context: Context,
    ) -> Result<()> {
        if state.start == state.held() {
            self.window.fill(0.0);
            return Ok(());
        }
        self.catch_up(state, context)?;
        dispatch!(context.level, simd => self.assemble(simd, state, clocks, context.watch))
    }

    /// Writes the features of what was [gathered](Self::gather), which is the window of `slab`.
    pub(super) fn read(
        &mut self,
        slab: &Slab,
        readout: &Readout,
        out: Row,
        context: Context,
    ) -> Result<()> {
        let Self { prepared, time_counts, window, increments, scratch, .. } = self;
        let stencil = prepared.pipeline.stencil().expect("only a stencil's steps are multiplied");
        let ending = Ending { stencil, readout, clocks: slab.clocks, time_counts };
        dispatch!(context.level, simd => {
            ending.write(simd, (slab, 0), window, out, (increments, scratch), context.watch)
        })
    }

    /// Turns `self.window` from the running product into `head ⊗ front ⊗ product`.
    #[simd]
    fn assemble<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        clocks: &[Clock],
        watch: &Watch,
    ) -> Result<()> {
        let Self { fronts, window, factor, increments, scratch, .. } = self;
        let Some(stencil) = self.prepared.pipeline.stencil() else { return Ok(()) };
        let (series, stepper, len) =
            (state.series(&self.prepared), self.readout.stepper(), window.len());
        let (first, last) = (state.start, state.held() - 1);
        let mut prepend = |part, point: usize, terms: &mut [f64]| {
            let steps = stencil.steps_at(part, &series, point, increments);
            // A fading window has no front, so only its head is joined there.
            if let Some(decay) = series.decay {
                stencil.fade(decay, first..last + 1, 0, steps);
            }
            stepper.extend(simd, End::Front, steps, terms, scratch, watch)
        };
        let before = state.multiplied.map_or(0, |(split, _)| split - first);
        if before > 0 {
            if fronts.len() <= before * len {
                let describe = || format!("a stream's window of {before} points");
                memory::check(8.0 * (before * len) as f64, describe)?;
                fronts.resize(fronts.len().max(len), 0.0);
            }
            for known in fronts.len() / len..=before {
                factor.copy_from_slice(&fronts[(known - 1) * len..]);
                prepend(&stencil.body, first + before - known, factor)?;
                fronts.extend_from_slice(factor);
            }
            window.copy_from_slice(&fronts[before * len..][..len]);
            concatenate(simd, stepper.support, window, &state.product, watch)?;
        }
        prepend(&stencil.head, first, window)?;
        for (clock, counts) in clocks.iter().zip(&self.time_counts) {
            counts.scale(simd, clock.rescale(&series, first, last), window, scratch);
        }
        Ok(())
    }
}

/// Gives the signature of the path with these channels multiplied by `factor`.
fn scale_letters(letters: &[LetterCounts], factor: f64, terms: &mut [f64], scratch: &mut [f64]) {
    for counts in letters {
        dispatch!(Level::baseline(), simd => counts.scale(simd, factor, terms, scratch));
    }
}
