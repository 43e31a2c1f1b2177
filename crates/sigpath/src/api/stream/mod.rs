//! Signatures of points as they arrive.
//!
//! A push only stores points; a read brings the products up to date. The window's steps are split
//! in two. Those after the split are multiplied into one running product. For those before it, the
//! product from each point up to the split is kept, so that dropping old points costs nothing. When
//! the window's start passes the split, the split moves to its end. Each step is thus taken twice.
//!
//! ```text
//! points   ·······├────────────┼────────┤
//!               start  fronts split  product
//! ```
//!
//! A batch shares more among its windows, since it knows them all beforehand. A test holds the two
//! ways equal.

mod piecewise;
mod products;
mod saved;
mod state;
mod stretch;
mod unrolled;

use std::sync::Arc;

pub use piecewise::Piecewise;
use products::Products;
use saved::{load, save};
use state::State;
pub use stretch::Stretch;
use unrolled::Unrolled;

use crate::base::{Error, Execution, Result, Row, Sample, memory, require};
use crate::compute::{Constants, Prepared, resolve_terms};
use crate::engine::{Context, Readout, Terms, WordSet};
use crate::input::{Paths, Series, TimeUnit};
use crate::math::Basis;
use crate::spec::{Output, Transform, Window};

/// The most points that a stream with no window holds before it multiplies them in.
const MAX_PENDING: usize = 4096;

/// The signature of the latest window of a growing series, in float64.
///
/// The cost per point does not depend on the window, and memory follows the window. The exception
/// is a list of augmentations whose steps depend on more than neighbouring points, such as a
/// `cumsum` of a `cumsum`: then each read of a rolling window starts afresh, and with no window
/// every point is kept.
///
/// ```
/// use sigpath::{Execution, Paths, Stream, Transform, Window};
///
/// let transform = Transform::signature(2).window(Window::Rolling { points: 2, step: 1 });
/// let (mut stream, execution) = (Stream::new(1, &transform)?, Execution::default());
/// stream.push(&Paths::even(&[1.0, 3.0, 7.0], 3, 1)?, &execution)?;
/// assert_eq!(stream.signature(&execution)?, [4.0, 8.0]);
///
/// let mut restored = Stream::from_bytes(&stream.to_bytes())?;
/// assert_eq!(restored.signature(&execution)?, [4.0, 8.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub struct Stream {
    transform: Transform,
    prepared: Prepared,
    state: State,
    products: Products,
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

impl Stream {
    /// A stream of points with this many channels. `transform` is a signature, with a rolling
    /// window of step 1, or with none or an expanding one for everything so far.
    pub fn new(channels: usize, transform: &Transform) -> Result<Self> {
        Self::resume(transform.clone(), State::new(channels))
    }

    /// A stream of the signature that a transform's features are read from, with no window.
    pub(crate) fn beneath(transform: &Transform, channels: usize) -> Result<Self> {
        resolve_terms(transform, channels)?;
        let signature = Transform { output: Output::Signature, window: None, ..transform.clone() };
        // Any other window is read once, at its end.
        let unrolls = transform.window == Some(Window::Expanding);
        Ok(Self { unrolls, ..Self::resume(signature, State::new(channels))? })
    }

    fn resume(mut transform: Transform, state: State) -> Result<Self> {
        require!(
            transform.output == Output::Signature,
            "a stream is made from a signature; read its logarithm with logsignature"
        );
        let kept = match transform.window {
            None | Some(Window::Expanding | Window::Recent { step: 1, .. }) => Some(1),
            Some(Window::Rolling { points, step: 1 }) => Some(points),
            _ => None,
        };
        let unsuited = "a stream's window is rolling with a step of 1, or expanding";
        let kept = kept.ok_or_else(|| Error::Invalid(unsuited.into()))?;
        let prepared = prepare(&transform, state.channels)?;
        let Terms { shape, .. } = prepared.terms;
        match prepared.terms.listed() {
            // Saved as letters, words mean the same to every later release.
            Some(words) => transform.words = words.clone().into(),
            // A read holds several signatures at once.
            None => shape.check_size(80.0)?,
        }
        let products = Products::new(&prepared)?;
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

    /// What it computes.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// The number of values in a point.
    pub fn channels(&self) -> usize {
        self.state.channels
    }

    /// The number of points now in the window, without any that were dropped as missing.
    pub fn len(&self) -> u64 {
        self.state.window_len()
    }

    /// Whether the window has no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Copies in the points of one path, with its times if the stream has them.
    ///
    /// Bad input leaves the stream as it was. An interrupt loses nothing: the points are in.
    pub fn push<E: Sample>(&mut self, points: &Paths<E>, execution: &Execution) -> Result<()> {
        let count = points.len();
        require!(count == 1, "a stream takes the points of one path, not of {count}");
        Context::enter(execution, |context| {
            self.extend(&points.series(0), points.time_unit(), context)
        })
    }

    /// The signature of the points now in the window. With none, its terms are zero.
    pub fn signature(&mut self, execution: &Execution) -> Result<Vec<f64>> {
        Context::enter(execution, |context| self.read(Output::Signature, context))
    }

    /// The log-signature of the points now in the window.
    pub fn logsignature(&mut self, basis: Basis, execution: &Execution) -> Result<Vec<f64>> {
        Context::enter(execution, |context| self.read(Output::LogSignature(basis), context))
    }

    /// The stream's whole state, in a versioned format that later releases can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        save(&self.transform, &self.state)
    }

    /// The stream that [`Self::to_bytes`] saved. It goes on to give the same bits.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stream = load(bytes).and_then(|(transform, state)| Self::resume(transform, state))?;
        stream.state.check(&stream.prepared, stream.products.len()).map(|()| stream)
    }

    fn extend(&mut self, points: &Series, unit: TimeUnit, context: Context) -> Result<()> {
        let Self { prepared, state, products, .. } = self;
        for (channel, first) in state.push(points, unit, prepared, context.watch)? {
            products.replace_placeholder(state, channel, first);
            self.unrolled = None;
        }
        if !prepared.rolls() && state.held() > MAX_PENDING && prepared.pipeline.stencil().is_some()
        {
            products.catch_up(state, context)?;
            state.forget_multiplied();
        }
        Ok(())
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

    pub(crate) fn read(&mut self, output: Output, context: Context) -> Result<Vec<f64>> {
        let Some(unit) = self.state.unit else {
            // No points have the features of one point that is not augmented.
            let plain = self.prepare_read(output)?.plain()?;
            let (point, mut row) =
                (vec![0.0; plain.terms.shape.channels], vec![0.0; plain.row_len]);
            return plain
                .apply(&Paths::even(&point, 1, point.len())?, &mut row, context)
                .map(|()| row);
        };
        let view = self.view(output, context)?;
        let (View { prepared, readout, constants }, state) = (&self.views[view], &mut self.state);
        let (pipeline, mut row) =
            (&prepared.pipeline, vec![prepared.constant_term(); prepared.row_len]);
        let (clocks, terms) =
            (&pipeline.clocks(unit)?, Row::F64(&mut row[prepared.constant.into()..]));
        let outcome = match pipeline.stencil() {
            Some(_) if !(pipeline.is_identity() && prepared.chords_suffice()) => {
                self.products.read(state, clocks, readout, terms, context)
            }
            None if self.unrolls => {
                let behind =
                    self.unrolled.take().map_or_else(|| Unrolled::new(&self.prepared), Ok)?;
                let unrolled = self.unrolled.insert(behind.catch_up(state, pipeline, context)?);
                unrolled.products.read(&mut unrolled.state, clocks, readout, terms, context)
            }
            _ => prepared.compute(&state.slab(clocks), Row::F64(&mut row), context),
        };
        outcome.map_err(|error| match error {
            Error::Overflow { .. } => state.overflow(),
            error => error,
        })?;
        // Searching a window's times for their spacing would make a read cost more as it grows.
        let has_every_point = prepared.rolls() && !state.is_unevenly_timed(prepared);
        let (slab, rows) = (&state.slab(clocks), Row::F64(&mut row));
        constants.write(prepared, slab, has_every_point, rows, context.watch).map(|()| row)
    }
}

/// However many words are chosen, a stream's product is of their subwords, since it is saved so.
fn prepare(transform: &Transform, channels: usize) -> Result<Prepared> {
    let mut prepared = Prepared::new(transform, channels)?;
    prepared.terms.words = prepared.terms.chosen().cloned().map_or(WordSet::All, WordSet::Listed);
    Ok(prepared)
}
