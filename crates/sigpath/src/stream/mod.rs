//! Signatures of points as they arrive.
//!
//! A push only stores points; a read brings the products up to date. The window's steps are split
//! in two. Those after the split are multiplied into one running product. For those before it, the
//! product from each point up to the split is kept, so that dropping old points costs nothing. When
//! the window's start passes the split, the split moves to its end. Each step is thus taken twice.

mod piece;
mod piecewise;
mod products;
mod state;
mod unrolled;

use std::sync::Arc;

pub(crate) use piece::Piece;
pub use piecewise::Piecewise;
use products::Products;
use state::State;
use unrolled::Unrolled;

use crate::augment::Pipeline;
use crate::engine::{Context, Readout, ReadoutKey};
use crate::error::require;
use crate::missing::{is_finite, overflow};
use crate::number::{Row, with_values};
use crate::runtime::memory;
use crate::window::{Constants, Cut, Features, Slab};
use crate::{Basis, Error, Execution, Paths, Result, Sample, Shape, Stretch, Transform, Window};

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
    state: State,
    pipeline: Arc<Pipeline>,
    shape: Shape,
    products: Products,
    /// Whether a list of augmentations with no stencil is unrolled, which many reads repay.
    unrolls: bool,
    unrolled: Option<Unrolled>,
    /// What each kind of read needs, once it has been made.
    views: Vec<View>,
}

struct View {
    transform: Transform,
    readout: Arc<Readout>,
    constants: Constants,
    row_len: usize,
}

impl Stream {
    /// A stream of points with this many channels. `transform` is a signature, with a rolling
    /// window of step 1, or with none or an expanding one for everything so far.
    pub fn new(channels: usize, transform: &Transform) -> Result<Self> {
        let is_signature = transform.terms().basis.is_none() && !transform.terms().areas;
        require!(
            is_signature,
            "a stream is made from a signature; read its logarithm with logsignature"
        );
        Self::from_state(State::new(channels, transform))
    }

    /// A stream of the signature that a transform's features are read from, with no window.
    pub(crate) fn beneath(transform: &Transform, channels: usize) -> Result<Self> {
        transform.shape(channels)?;
        let mut signature = transform.clone().window(None);
        signature.output = crate::Output::Signature;
        let stream = Self::new(channels, &signature)?;
        // Any other window is read once, at its end.
        Ok(Self { unrolls: transform.window == Some(Window::Expanding), ..stream })
    }

    fn from_state(state: State) -> Result<Self> {
        let transform = state.transform();
        let kept = match transform.window {
            None | Some(Window::Expanding | Window::Recent { step: 1, .. }) => 1,
            Some(Window::Rolling { points, step: 1 }) => points,
            _ => {
                return Err(Error::Invalid(
                    "a stream's window is rolling with a step of 1, or expanding".into(),
                ));
            }
        };
        let (shape, pipeline) =
            (transform.shape(state.channels)?, transform.pipeline(state.channels)?);
        if transform.terms().words.is_none() {
            // A read holds several signatures at once.
            shape.check_size(80.0)?;
        }
        let products = Context::enter(&Execution::default(), |context| {
            Products::new(&transform, shape, &pipeline, context)
        })?;
        memory::check(8.0 * kept as f64 * products.len() as f64, || {
            format!("a stream of {kept} points with {}", shape.describe())
        })?;
        let unrolls = !state.slides();
        Ok(Self { state, pipeline, shape, products, unrolls, unrolled: None, views: Vec::new() })
    }

    /// What it computes.
    pub fn transform(&self) -> Transform {
        self.state.transform()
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
        Context::enter(execution, |context| {
            for (channel, first) in self.state.push(points, &self.pipeline, context.watch)? {
                self.products.replace_placeholder(&mut self.state, &self.pipeline, channel, first);
                self.unrolled = None;
            }
            if !self.state.slides()
                && self.state.held() > MAX_PENDING
                && self.pipeline.stencil().is_some()
            {
                self.products.catch_up(&mut self.state, &self.pipeline, context)?;
                self.state.forget_multiplied();
            }
            Ok(())
        })
    }

    /// The signature of the points now in the window. With none, its terms are zero.
    pub fn signature(&mut self, execution: &Execution) -> Result<Vec<f64>> {
        self.features(None, execution)
    }

    /// The log-signature of the points now in the window.
    pub fn logsignature(&mut self, basis: Basis, execution: &Execution) -> Result<Vec<f64>> {
        self.features(Some(basis), execution)
    }

    /// The signature, or its logarithm in a basis.
    pub(crate) fn features(
        &mut self,
        basis: Option<Basis>,
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        Context::enter(execution, |context| self.read(basis, context))
    }

    /// The product of every step so far, without the augmentations' first and last steps.
    pub(crate) fn into_stretch(mut self, execution: &Execution) -> Result<Stretch> {
        let (state, pipeline) = (&mut self.state, &self.pipeline);
        if state.held() > 0 {
            Context::enter(execution, |context| self.products.catch_up(state, pipeline, context))?;
        }
        if !is_finite(&state.product) {
            return Err(state.overflow("float64"));
        }
        let span = state.series().elapsed(0, state.held().saturating_sub(1)) * state.time_scale;
        Ok(Stretch { ends: state.ends(), span, positions: Vec::new(), terms: self.state.product })
    }

    /// Goes from the latest point to another by the steps of a stretch, and not in a straight line.
    pub(crate) fn leap(
        &mut self,
        stretch: &Stretch,
        to: &Paths<f64>,
        execution: &Execution,
    ) -> Result<()> {
        let (state, pipeline) = (&mut self.state, &self.pipeline);
        let fits = state.held() > 0 && stretch.terms.len() == self.products.len();
        require!(fits, "a stretch is of another transform, or of other points");
        Context::enter(execution, |context| {
            self.products.catch_up(state, pipeline, context)?;
            state.push(to, pipeline, context.watch)?;
            self.products.leap(state, stretch, context)
        })?;
        state.forget_multiplied();
        Ok(())
    }

    fn read(&mut self, basis: Option<Basis>, context: Context) -> Result<Vec<f64>> {
        let (pipeline, shape) = (&*self.pipeline, self.shape);
        let transform = |state: &State| {
            let transform = state.transform();
            // A compact basis has no place for the constant.
            let constant = transform.constant && basis.is_none_or(|basis| basis == Basis::Expanded);
            Transform { output: basis.into(), constant, ..transform }
        };
        let Some(unit) = self.state.unit else {
            // One point anywhere has the zeros of no points, unless an augmentation moves it.
            let plain = transform(&self.state).plain();
            return Ok(plain
                .apply(&Paths::even(&vec![0.0; shape.channels], 1, shape.channels)?)?
                .into_raw_vec_and_offset()
                .0);
        };
        let clocks = &pipeline.clocks(unit)?;
        let known = self.views.iter().position(|view| view.transform.terms().basis == basis);
        if known.is_none() {
            let transform = transform(&self.state);
            let row_len = transform.feature_count(pipeline.inputs)?;
            let features = Features {
                terms: &transform.terms(),
                transform: &transform,
                pipeline,
                clocks,
                shape,
                row_len,
            };
            let window_len = transform.window.as_ref().and_then(Window::rolling_points);
            let constants =
                Constants::get(&features, self.state.is_unevenly_timed(), window_len, context)?;
            let (terms, shuffles) = (transform.terms().clone(), !transform.strict);
            let key = ReadoutKey { shape, terms, lean: false, shuffles };
            self.views.push(View {
                readout: Readout::get(&key, context.watch)?,
                constants,
                transform,
                row_len,
            });
        }
        let View { transform, readout, constants, row_len } =
            &self.views[known.unwrap_or(self.views.len() - 1)];
        let features = Features {
            terms: &transform.terms(),
            transform,
            pipeline,
            clocks,
            shape,
            row_len: *row_len,
        };

        let mut row = vec![transform.constant_term(); *row_len];
        let terms = Row::F64(&mut row[usize::from(transform.constant)..]);
        let is_chord = pipeline.is_identity() && transform.chords_suffice(shape);
        let outcome = match pipeline.stencil() {
            Some(_) if !is_chord => {
                self.products.read(&mut self.state, pipeline, clocks, readout, terms, context)
            }
            None if self.unrolls => {
                let start = || Unrolled::new(&self.state, shape, pipeline, context);
                let behind = self.unrolled.take().map_or_else(start, Ok)?;
                let Unrolled { state, products, .. } =
                    self.unrolled.insert(behind.catch_up(&self.state, pipeline, context)?);
                products.read(state, pipeline.unrolled(), clocks, readout, terms, context)
            }
            _ => features.compute(&self.state.slab(), Row::F64(&mut row), context),
        };
        if let Err(Error::Overflow { float, .. }) = outcome {
            return Err(self.state.overflow(float));
        }
        outcome?;
        // Searching a window's times for their spacing would make a read cost more as it grows.
        let has_every_point = self.state.slides() && !self.state.is_unevenly_timed();
        let (slab, rows) = (&self.state.slab(), Row::F64(&mut row));
        constants.write(&features, slab, has_every_point, rows, context.watch).map(|()| row)
    }

    /// The stream's whole state, in a versioned format that later releases can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.state.to_bytes()
    }

    /// The stream that [`Self::to_bytes`] saved. It goes on to give the same bits.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stream = Self::from_state(State::from_bytes(bytes)?)?;
        stream.state.check(stream.products.len(), &stream.pipeline)?;
        Ok(stream)
    }
}

impl State {
    fn overflow(&self, float: &'static str) -> Error {
        with_values!(self.series().values, values => overflow(float, values.iter()))
    }

    /// The current window.
    fn slab(&self) -> Slab<'_> {
        Slab {
            series: vec![self.series()],
            cuts: vec![Cut { series: 0, points: self.start..self.held() }],
            first_path: 0,
        }
    }
}
