//! The products of a stream's steps, and the window's signature from them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::State;
use crate::algebra::{End, LetterCounts, Stepper, concatenate};
use crate::augment::{Clock, Part, Pipeline, Role, Stencil};
use crate::engine::{Context, Job, Readout, ReadoutKey, store};
use crate::missing::PLACEHOLDER;
use crate::number::Row;
use crate::runtime::Watch;
use crate::series::Series;
use crate::transform::Terms;
use crate::window::{Cut, Windows};
use crate::{Error, Result, Shape, Stretch, Transform};

/// From this many waiting points on, the kernel is faster than single steps.
const KERNEL_POINTS: usize = 48;

pub(super) struct Products {
    terms: Terms,
    shape: Shape,
    steps: Steps,
    /// The products up to the split, from the split itself, then from each earlier point in turn.
    /// They are not saved, since working them out again gives the same bits.
    fronts: Vec<f64>,
    /// One for each time channel.
    time_counts: Vec<LetterCounts>,
    /// Room for two signatures.
    window: Vec<f64>,
    factor: Vec<f64>,
}

/// Takes single steps.
struct Steps {
    readout: Arc<Readout>,
    strict: bool,
    increments: Vec<f64>,
    scratch: Vec<f64>,
}

impl Steps {
    /// Joins a part, at one input point, to one end of `terms`.
    #[inline(always)]
    fn extend<S: Simd>(
        &mut self,
        simd: S,
        end: End,
        (stencil, part): (&Stencil, &Part),
        (series, point): (&Series, usize),
        terms: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        self.increments.resize(part.steps * stencil.letters, 0.0);
        stencil.unscaled(part, series, point, 0..part.steps, &mut self.increments);
        let stepper = Stepper { support: &self.readout.support, strict: self.strict };
        stepper.extend(simd, end, &self.increments, terms, &mut self.scratch, watch)
    }
}

impl Products {
    pub(super) fn new(
        transform: &Transform,
        shape: Shape,
        pipeline: &Pipeline,
        context: Context,
    ) -> Result<Self> {
        let terms = transform.terms().of_support();
        let key =
            ReadoutKey { shape, terms: terms.clone(), lean: false, shuffles: !transform.strict };
        let readout = Readout::get(&key, context.watch)?;
        let (support, strict) = (&readout.support, transform.strict);
        let is_time = |&letter: &usize| matches!(pipeline.roles[letter], Role::Time(_));
        let time_counts = (0..shape.channels)
            .filter(is_time)
            .map(|letter| LetterCounts::new(support, letter))
            .collect();
        let (window, scratch) =
            (vec![0.0; support.len()], vec![0.0; Stepper { support, strict }.scratch_len()]);
        let steps = Steps { readout, strict, increments: Vec::new(), scratch };
        Ok(Self {
            terms,
            shape,
            steps,
            fronts: Vec::new(),
            time_counts,
            factor: window.clone(),
            window,
        })
    }

    /// The terms in a signature.
    pub(super) fn len(&self) -> usize {
        self.window.len()
    }

    /// Accounts for a channel that stood at the placeholder, and now has had `first` all along.
    pub(super) fn replace_placeholder(
        &mut self,
        state: &mut State,
        pipeline: &Pipeline,
        channel: usize,
        first: f64,
    ) {
        if state.slides() {
            state.multiplied = None;
            return;
        }
        // While the channel was constant, every increment that it gave was proportional to it.
        for (letter, role) in pipeline.roles.iter().enumerate() {
            if let Role::Data { source, logged } = *role
                && source == channel
            {
                let factor =
                    if logged { first.ln() / PLACEHOLDER.ln() } else { first / PLACEHOLDER };
                let counts = LetterCounts::new(&self.steps.readout.support, letter);
                let (product, powers) = (&mut state.product, &mut self.steps.scratch);
                dispatch!(Level::baseline(), simd => counts.scale(simd, factor, product, powers));
            }
        }
    }

    /// Brings the running product up to the latest point.
    pub(super) fn catch_up(
        &mut self,
        state: &mut State,
        pipeline: &Pipeline,
        context: Context,
    ) -> Result<()> {
        let (Some(stencil), last) = (pipeline.stencil(), state.held() - 1) else { return Ok(()) };
        self.follow_time(state);
        let (split, end) = state.multiplied.unwrap_or_else(|| {
            state.product = vec![0.0; self.len()];
            self.fronts.clear();
            if state.slides() { (last, last) } else { (0, 0) }
        });
        state.multiplied = Some((split, end));
        // Worked on a copy, so that an interrupt leaves the product whole.
        self.window.copy_from_slice(&state.product);
        dispatch!(context.level, simd => self.multiply(simd, state, stencil, end..last, context))?;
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
        let span = state.series().elapsed(last.saturating_sub(1), last) * state.time_scale;
        let factor = if stretch.span > 0.0 { span / stretch.span } else { 1.0 };
        self.factor.copy_from_slice(&stretch.terms);
        dispatch!(context.level, simd => {
            for counts in &self.time_counts {
                counts.scale(simd, factor, &mut self.factor, &mut self.steps.scratch);
            }
            let support = &self.steps.readout.support;
            concatenate(simd, support, &mut state.product, &self.factor, context.watch)
        })?;
        state.multiplied = Some((0, last));
        Ok(())
    }

    /// Changes the scale of time once the window's length has strayed far from it.
    fn follow_time(&mut self, state: &mut State) {
        if self.time_counts.is_empty() {
            return;
        }
        let series = state.series();
        let elapsed = series.elapsed(state.start, state.held() - 1);
        let bits = (elapsed * series.time_scale).log2().abs() * self.shape.depth as f64;
        if elapsed == 0.0 || bits <= Series::TIME_BITS.into() {
            return;
        }
        let scale = Series::time_scale_for(elapsed);
        if state.slides() {
            state.multiplied = None;
        } else if state.multiplied.is_some_and(|(_, end)| series.elapsed(0, end) > 0.0) {
            let (factor, product, powers) =
                (scale / state.time_scale, &mut state.product, &mut self.steps.scratch);
            for counts in &self.time_counts {
                dispatch!(Level::baseline(), simd => counts.scale(simd, factor, product, powers));
            }
        }
        state.time_scale = scale;
    }

    /// Multiplies `self.window` by the bodies at these points.
    #[simd]
    fn multiply<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        stencil: &Stencil,
        points: Range<usize>,
        context: Context,
    ) -> Result<()> {
        if points.len() < KERNEL_POINTS {
            let series = state.series();
            for point in points {
                self.steps.extend(
                    simd,
                    End::Back,
                    (stencil, &stencil.body),
                    (&series, point),
                    &mut self.window,
                    context.watch,
                )?;
            }
            return Ok(());
        }
        let (slab, cuts) =
            (state.slab(), [Cut { series: 0, points: points.start..points.end + 1 }]);
        let batch = &Windows::new(&slab, &cuts, stencil, None);
        let job = Job {
            batch,
            shape: self.shape,
            terms: &self.terms,
            strict: self.steps.strict,
            single: false,
            out_len: self.len(),
            constant_len: 0,
        };
        match job.run(Row::F64(&mut self.factor), context) {
            // Like single steps, this leaves an overflow for the next read to report.
            Err(Error::Overflow { .. }) => self.factor.fill(f64::INFINITY),
            outcome => outcome?,
        }
        concatenate(
            simd,
            &self.steps.readout.support,
            &mut self.window,
            &self.factor,
            context.watch,
        )
    }

    /// Writes the features of the current window.
    pub(super) fn read(
        &mut self,
        state: &mut State,
        pipeline: &Pipeline,
        clocks: &[Clock],
        readout: &Readout,
        mut out: Row,
        context: Context,
    ) -> Result<()> {
        let stencil = pipeline.stencil().filter(|_| state.start < state.held());
        if stencil.is_some() {
            self.catch_up(state, pipeline, context)?;
        }
        let scratch_len = self.steps.scratch.len().max(readout.scratch_len());
        self.steps.scratch.resize(scratch_len, 0.0);
        dispatch!(context.level, simd => {
            match stencil {
                Some(stencil) => self.assemble(simd, state, stencil, clocks, context.watch)?,
                None => self.window.fill(0.0),
            }
            let (terms, scratch) = (&mut self.window, &mut self.steps.scratch);
            let (series, points) = (state.series(), state.start..state.held());
            let chord = |letter| stencil?.chord(&series, points.clone(), clocks, letter);
            readout.powers.set_chord(simd, terms, 0, chord);
            let features = readout.apply(simd, terms, scratch, context.watch)?;
            store(simd, features, [Some(&mut out)].into_iter())
        })
    }

    /// Turns `self.window` from the running product into the window's signature.
    #[simd]
    fn assemble<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        stencil: &Stencil,
        clocks: &[Clock],
        watch: &Watch,
    ) -> Result<()> {
        let (series, len, (first, last)) =
            (state.series(), self.len(), (state.start, state.held() - 1));
        let before = state.multiplied.map_or(0, |(split, _)| split - first);
        if before > 0 {
            if self.fronts.len() <= before * len {
                crate::runtime::memory::check(8.0 * (before * len) as f64, || {
                    format!("a stream's window of {before} points")
                })?;
                self.fronts.resize(self.fronts.len().max(len), 0.0);
            }
            for known in self.fronts.len() / len..=before {
                self.factor.copy_from_slice(&self.fronts[(known - 1) * len..]);
                self.steps.extend(
                    simd,
                    End::Front,
                    (stencil, &stencil.body),
                    (&series, first + before - known),
                    &mut self.factor,
                    watch,
                )?;
                self.fronts.extend_from_slice(&self.factor);
            }
            self.window.copy_from_slice(&self.fronts[before * len..][..len]);
            concatenate(
                simd,
                &self.steps.readout.support,
                &mut self.window,
                &state.product,
                watch,
            )?;
        }
        self.steps.extend(
            simd,
            End::Front,
            (stencil, &stencil.head),
            (&series, first),
            &mut self.window,
            watch,
        )?;
        self.steps.extend(
            simd,
            End::Back,
            (stencil, &stencil.tail),
            (&series, last),
            &mut self.window,
            watch,
        )?;
        for (clock, counts) in clocks.iter().zip(&self.time_counts) {
            counts.scale(
                simd,
                clock.rescale(&series, first, last),
                &mut self.window,
                &mut self.steps.scratch,
            );
        }
        Ok(())
    }
}
