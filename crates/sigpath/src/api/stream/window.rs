//! A stream of one window.

use std::sync::Arc;

use super::products::Products;
use super::state::State;
use super::unrolled::Unrolled;
use crate::base::{Error, Result, Row, Watch, memory, require};
use crate::compute::{Constants, Prepared, resolve_terms};
use crate::engine::{Context, Readout, WordSet};
use crate::input::{Paths, Series, TimeUnit};
use crate::math::Basis;
use crate::spec::{Output, Transform, Window, Words};

/// The most points that a stream with no window holds before it multiplies them in, and the most
/// that a fading one does, since there may be one for each of many series.
const MAX_PENDING: usize = 4096;
const MAX_PENDING_FADING: usize = 16;

pub(super) struct WindowStream {
    transform: Transform,
    pub prepared: Prepared,
    pub state: State,
    pub products: Products,
    /// Whether a list of augmentations with no stencil is unrolled, which many reads repay.
    unrolls: bool,
    pub unrolled: Option<Box<Unrolled>>,
    /// What each kind of read needs, once it has been made.
    views: Vec<View>,
}

struct View {
    prepared: Prepared,
    readout: Arc<Readout>,
    constants: Constants,
    /// For a read that waits, which is one more step.
    is_waiting: bool,
}

impl WindowStream {
    pub(super) fn new(transform: Transform, state: State) -> Result<Self> {
        require!(
            transform.output == Output::Signature,
            "a stream is made from a signature; read its logarithm with logsignature"
        );
        let window = transform.window.as_ref();
        require!(
            window.is_none_or(|window| window.fixed_count().is_none())
                && transform.ends().is_none_or(|ends| ends.step == 1),
            "a stream's window is rolling with a step of 1, expanding, fading or in chunks"
        );
        let prepared = prepare(&transform, state.channels)?;
        let shape = prepared.terms.shape;
        if prepared.terms.listed().is_none() {
            // A read holds several signatures at once.
            shape.check_size(80.0)?;
        }
        let (products, kept) =
            (Products::new(&prepared)?, window.and_then(Window::rolling_points).unwrap_or(1));
        memory::check(8.0 * kept as f64 * products.len() as f64, || {
            format!("a stream of {kept} points with {}", shape.describe())
        })?;
        let unrolls = !prepared.rolls();
        Ok(Self {
            transform,
            prepared,
            state,
            products,
            unrolls,
            unrolled: None,
            views: Vec::new(),
        })
    }

    /// A stream of the signature that a transform's features are read from. It covers all of the
    /// points that it is given, but they fade if the transform's do.
    pub(super) fn beneath(transform: &Transform, channels: usize) -> Result<Self> {
        resolve_terms(transform, channels)?;
        let window = transform
            .window
            .clone()
            .filter(|window| matches!(window, Window::Expanding | Window::Fading(_)));
        // Any other window is read once, at its end.
        let (unrolls, output) = (window.is_some(), Output::Signature);
        Ok(Self {
            unrolls,
            ..Self::new(Transform { output, window, ..transform.clone() }, State::new(channels))?
        })
    }

    /// Stores points, which no interrupt can leave half done.
    pub(super) fn store(&mut self, points: &Series, unit: TimeUnit, watch: &Watch) -> Result<()> {
        for (channel, first) in self.state.push(points, unit, &self.prepared, watch)? {
            self.products.replace_placeholder(&mut self.state, channel, first);
            self.unrolled = None;
        }
        Ok(())
    }

    /// The points that it may hold before it multiplies them in.
    pub(super) fn most_pending(&self) -> usize {
        if self.prepared.half_life().is_some() { MAX_PENDING_FADING } else { MAX_PENDING }
    }

    /// Multiplies in the points held, if there are more than `most` and no window needs them.
    pub(super) fn compact(&mut self, most: usize, context: Context) -> Result<()> {
        let Self { prepared, state, products, .. } = self;
        if !prepared.rolls() && state.held() > most && prepared.pipeline.stencil().is_some() {
            products.catch_up(state, context)?;
            state.forget_multiplied();
        }
        Ok(())
    }

    pub(super) fn extend(
        &mut self,
        points: &Series,
        unit: TimeUnit,
        context: Context,
    ) -> Result<()> {
        self.store(points, unit, context.watch)
            .and_then(|()| self.compact(self.most_pending(), context))
    }

    /// The place among the views of the one for this output.
    fn view(&mut self, output: Output, context: Context) -> Result<usize> {
        let is_waiting = self.state.is_waiting && self.prepared.feels_waits();
        let is_it =
            |view: &View| (view.prepared.terms.output, view.is_waiting) == (output, is_waiting);
        if let Some(known) = self.views.iter().position(is_it) {
            return Ok(known);
        }
        let prepared = self.prepare_read(output)?;
        let window_len =
            prepared.window.as_ref().and_then(Window::rolling_points).filter(|_| !is_waiting);
        let is_timed = self.state.is_unevenly_timed(&prepared);
        let constants = Constants::get(&prepared, is_timed, window_len, context)?;
        let readout = Readout::get(&prepared.terms, context.watch)?;
        self.views.push(View { prepared, readout, constants, is_waiting });
        Ok(self.views.len() - 1)
    }

    fn prepare_read(&self, output: Output) -> Result<Prepared> {
        // A compact basis has no place for the constant.
        let has_place = output.basis().is_none_or(|basis| basis == Basis::Expanded);
        let constant = self.transform.constant && has_place;
        prepare(&Transform { output, constant, ..self.transform.clone() }, self.state.channels)
    }

    pub(super) fn read(&mut self, output: Output, context: Context) -> Result<Vec<f64>> {
        let mut row = Vec::new();
        self.read_into(output, &mut row, context).map(|()| row)
    }

    /// Appends the current row to `out`.
    pub(super) fn read_into(
        &mut self,
        output: Output,
        out: &mut Vec<f64>,
        context: Context,
    ) -> Result<()> {
        let start = out.len();
        let Some(unit) = self.state.unit else {
            // No points have the features of one point that is not augmented.
            let plain = self.prepare_read(output)?.plain()?;
            out.resize(start + plain.columns.len, f64::NAN);
            if let Some(Window::Full(_)) = self.prepared.window {
                return Ok(());
            }
            let point = vec![0.0; plain.terms.shape.channels];
            return plain.apply(&Paths::even(&point, 1, point.len())?, &mut out[start..], context);
        };
        let view = self.view(output, context)?;
        let (View { prepared, readout, constants, is_waiting }, state) =
            (&self.views[view], &mut self.state);
        out.resize(start + prepared.columns.len, prepared.constant_term());
        let (pipeline, row, clocks) =
            (&prepared.pipeline, &mut out[start..], &prepared.clocks(unit)?);
        let has_products = pipeline.stencil().is_some()
            && !(prepared.has_plain_chords() && prepared.chords_suffice());
        if has_products {
            self.products.gather(state, clocks, context)?;
        }
        let (slab, terms) =
            (&state.slab(prepared, clocks), Row::F64(&mut row[prepared.constant.into()..]));
        let outcome = if has_products {
            self.products.read(slab, readout, terms, context)
        } else if pipeline.stencil().is_none() && self.unrolls {
            let behind = self
                .unrolled
                .take()
                .map_or_else(|| Unrolled::new(&self.prepared), |unrolled| Ok(*unrolled))?;
            let unrolled = self.unrolled.insert(behind.catch_up(state, pipeline, context)?.into());
            unrolled.read(slab, readout, terms, context)
        } else {
            prepared.compute_waiting(slab, Row::F64(row), context)
        };
        outcome.map_err(|error| match error {
            Error::Overflow { .. } => state.overflow(),
            error => error,
        })?;
        // Searching a window's times for their spacing would make a read cost more as it grows.
        let has_every_point = prepared.rolls() && !state.is_unevenly_timed(prepared) && !is_waiting;
        constants.write(prepared, slab, has_every_point, Row::F64(row), context.watch)
    }
}

/// The words of a stream's product are part of its saved state, and must serve for every kind of
/// read. So they are the subwords of chosen words, however many, and all words for independent ones.
fn prepare(transform: &Transform, channels: usize) -> Result<Prepared> {
    let mut prepared = Prepared::new(transform, channels)?;
    let as_set =
        if transform.words == Words::Independent { WordSet::Picked } else { WordSet::Listed };
    prepared.terms.words = prepared.terms.chosen().cloned().map_or(WordSet::All, as_set);
    Ok(prepared)
}
