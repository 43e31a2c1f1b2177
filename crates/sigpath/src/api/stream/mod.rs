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

mod many;
mod piecewise;
mod products;
mod saved;
mod state;
mod stretch;
mod unrolled;
mod window;

use std::borrow::Cow;

pub use many::{StreamState, Streams};
pub use piecewise::Piecewise;
use saved::{load, save};
use state::State;
pub use stretch::Stretch;
use window::WindowStream;

use crate::base::{Execution, Result, Sample, Watch, require};
use crate::engine::Context;
use crate::input::Paths;
use crate::math::Basis;
use crate::spec::{Output, Transform};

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
    /// One for each window of a list.
    windows: Vec<WindowStream>,
}

impl Stream {
    /// A stream of points with this many channels. `transform` is a signature. Its windows are
    /// rolling with a step of 1, or fading, or chunks, of which it covers the latest; with none or
    /// an expanding one it covers everything so far.
    pub fn new(channels: usize, transform: &Transform) -> Result<Self> {
        let count = transform.each_window()?.len();
        Self::resume(transform.clone(), (0..count).map(|_| State::new(channels)).collect())
    }

    fn resume(transform: Transform, states: Vec<State>) -> Result<Self> {
        let each = transform.each_window()?.into_owned().into_iter().zip(states);
        let windows =
            each.map(|(one, state)| WindowStream::new(one, state)).collect::<Result<_>>()?;
        Ok(Self { transform, windows })
    }

    /// What it computes.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// The number of values in a point.
    pub fn channels(&self) -> usize {
        self.windows[0].state.channels
    }

    /// The number of points now in the window, or in the longest of a list, without any that were dropped as missing.
    pub fn len(&self) -> u64 {
        self.windows.iter().map(|window| window.state.window_len()).max().unwrap_or(0)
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
        let (series, unit) = (&points.series(0), points.time_unit());
        if self.windows[0].state.unit.is_none() {
            // Only now is it known whether there are times, and whether every window can use them.
            self.windows.iter().try_for_each(|window| window.prepared.check_unit(unit))?;
            if let Cow::Owned(timed) = self.transform.for_input(points.has_times()) {
                let mut stream = Self::new(self.channels(), &timed)?;
                return stream.push(points, execution).map(|()| *self = stream);
            }
        }
        Context::enter(execution, |context| {
            // What the first window takes, the others do too, and no interrupt may come between.
            let (first, others) = self.windows.split_at_mut(1);
            first[0].store(series, unit, context.watch)?;
            others
                .iter_mut()
                .try_for_each(|window| window.store(series, unit, &Watch::default()))?;
            self.windows
                .iter_mut()
                .try_for_each(|window| window.compact(window.most_pending(), context))
        })
    }

    /// The signature of the points now in the window. With none, its terms are zero.
    pub fn signature(&mut self, execution: &Execution) -> Result<Vec<f64>> {
        self.read(Output::Signature, execution)
    }

    /// The log-signature of the points now in the window.
    pub fn logsignature(&mut self, basis: Basis, execution: &Execution) -> Result<Vec<f64>> {
        self.read(Output::LogSignature(basis), execution)
    }

    /// The stream's whole state, in a versioned format that later releases can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        save(&self.transform, &Vec::from_iter(self.windows.iter().map(|window| &window.state)))
    }

    /// The stream that [`Self::to_bytes`] saved. It goes on to give the same bits.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stream = load(bytes).and_then(|(transform, states)| Self::resume(transform, states))?;
        for WindowStream { prepared, state, products, .. } in &stream.windows {
            state.check(prepared, products.len())?;
        }
        Ok(stream)
    }

    fn read(&mut self, output: Output, execution: &Execution) -> Result<Vec<f64>> {
        Context::enter(execution, |context| {
            let mut row = Vec::new();
            self.windows.iter_mut().try_for_each(|one| one.read_into(output, &mut row, context))?;
            Ok(row)
        })
    }
}
