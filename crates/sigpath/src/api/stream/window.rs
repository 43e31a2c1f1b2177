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
    unrolled: Option<Unrolled>,
    /// What each kind of read needs, once it has been made.
    views: Vec<View>,
}

struct View {
    prepared: Prepared,
    readout: Arc<Readout>,
    constants: Constants,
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

    /// Multiplies in the points that wait, if they are many and no window needs them.
    pub(super) fn compact(&mut self, context: Context) -> Result<()> {
        let Self { prepared, state, products, .. } = self;
        let most = if prepared.half_life().is_some() { MAX_PENDING_FADING } else { MAX_PENDING };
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
        self.store(points, unit, context.watch).and_then(|()| self.compact(context))
    }

    /// The place among the views of the one for this output.
    fn view(&mut self, output: Output, context: Context) -> Result<usize> {
        if let Some(known) = self.views.iter().position(|view| view.prepared.terms.output == output)
        {
            return Ok(known);
        }
        let prepared = self.prepare_read(output)?;
        let window_len = prepared.window.as_ref().and_then(Window::rolling_points);
        let is_timed = self.state.is_unevenly_timed(&prepared);
        let constants = Constants::get(&prepared, is_timed, window_len, context)?;
        let readout = Readout::get(&prepared.terms, context.watch)?;
        self.views.push(View { prepared, readout, constants });
        Ok(self.views.len() - 1)
    }

    fn prepare_read(&self, output: Output) -> Result<Prepared> {
        // A compact basis has no place for the constant.
        let has_place = output.basis().is_none_or(|basis| basis == Basis::Expanded);
        let constant = self.transform.constant && has_place;
        prepare(&Transform { output, constant, ..self.transform.clone() }, self.state.channels)
    }

    pub(super) fn read(&mut self, output: Output, context: Context) -> Result<Vec<f64>> {
        let Some(unit) = self.state.unit else {
            // No points have the features of one point that is not augmented.
            let plain = self.prepare_read(output)?.plain()?;
            let (point, mut row) =
                (vec![0.0; plain.terms.shape.channels], vec![0.0; plain.columns.len]);
            if let Some(Window::Full(_)) = self.prepared.window {
                return Ok(vec![f64::NAN; row.len()]);
            }
            return plain
                .apply(&Paths::even(&point, 1, point.len())?, &mut row, context)
                .map(|()| row);
        };
        let view = self.view(output, context)?;
        let (View { prepared, readout, constants }, state) = (&self.views[view], &mut self.state);
        let (pipeline, mut row) =
            (&prepared.pipeline, vec![prepared.constant_term(); prepared.columns.len]);
        let (clocks, terms) =
            (&prepared.clocks(unit)?, Row::F64(&mut row[prepared.constant.into()..]));
        let outcome = match pipeline.stencil() {
            Some(_) if !(prepared.has_plain_chords() && prepared.chords_suffice()) => {
                self.products.read(state, clocks, readout, terms, context)
            }
            None if self.unrolls => {
                let behind =
                    self.unrolled.take().map_or_else(|| Unrolled::new(&self.prepared), Ok)?;
                let unrolled = self.unrolled.insert(behind.catch_up(state, pipeline, context)?);
                unrolled.products.read(&mut unrolled.state, clocks, readout, terms, context)
            }
            _ => prepared.compute(&state.slab(prepared, clocks), Row::F64(&mut row), context),
        };
        outcome.map_err(|error| match error {
            Error::Overflow { .. } => state.overflow(),
            error => error,
        })?;
        // Searching a window's times for their spacing would make a read cost more as it grows.
        let has_every_point = prepared.rolls() && !state.is_unevenly_timed(prepared);
        let (slab, rows) = (&state.slab(prepared, clocks), Row::F64(&mut row));
        constants.write(prepared, slab, has_every_point, rows, context.watch).map(|()| row)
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
