//! Signatures of a series whose pieces are computed apart, as on different machines.
//!
//! By Chen's identity, pieces `X₁ … Xₙ` with steps `δₖ` between them have the signature
//! `S(X₁) ⊗ exp(δ₁) ⊗ S(X₂) ⊗ … ⊗ S(Xₙ)`. A [`Stretch`] is one `S(Xₖ)`. The rest, which is the
//! steps between, any basepoint and the scale of time, follows from the pieces' first and last
//! points.

use serde::{Deserialize, Serialize};

use super::window::WindowStream;
use crate::base::{Result, require};
use crate::engine::Context;
use crate::input::{Paths, is_finite};
use crate::spec::Transform;

/// The product of the steps within one piece of a series.
///
/// It can be sent to another machine with the same release, but is not a format to store.
///
/// ```
/// use sigpath::{Execution, Paths, Transform};
///
/// let (transform, execution) = (Transform::signature(2), &Execution::default());
/// let early = transform.stretch(&Paths::even(&[1.0, 3.0, 2.0], 3, 1)?, execution)?;
/// let late = transform.stretch(&Paths::even(&[6.0, 0.0, 5.0], 3, 1)?, execution)?;
/// let ends = Paths::even(&[1.0, 2.0, 6.0, 5.0], 4, 1)?;
/// assert_eq!(transform.join(&ends, &[early, late], execution)?, [4.0, 8.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretch {
    /// The first and last points of the piece that were not dropped, unless all were.
    pub(crate) ends: Option<[usize; 2]>,
    /// How far time moves in the terms. It has no unit, since pieces may count in different ones.
    pub(crate) span: f64,
    /// For events, each term's position among all words.
    pub(crate) positions: Vec<usize>,
    pub(crate) terms: Vec<f64>,
}

impl Stretch {
    /// The two points of the piece that a join needs. They may be the same.
    pub fn ends(&self) -> [usize; 2] {
        self.ends.unwrap_or_default()
    }

    pub(crate) fn new(transform: &Transform, piece: &Paths<f64>, context: Context) -> Result<Self> {
        let mut stream = joining_stream(transform, piece)?;
        stream.extend(&piece.series(0), piece.time_unit(), context)?;
        let WindowStream { prepared, mut state, mut products, .. } = stream;
        if state.held() > 0 {
            products.catch_up(&mut state, context)?;
        }
        if !is_finite(&state.product) {
            return Err(state.overflow());
        }
        let span =
            state.series(&prepared).elapsed(0, state.held().saturating_sub(1)) * state.time_scale;
        Ok(Self { ends: state.ends(), span, positions: Vec::new(), terms: state.product })
    }

    /// Streams the ends, and goes from the first of each pair to the second by its stretch.
    pub(crate) fn join(
        transform: &Transform,
        ends: &Paths<f64>,
        stretches: &[Self],
        context: Context,
    ) -> Result<Vec<f64>> {
        let (mut stream, unit, ends) =
            (joining_stream(transform, ends)?, ends.time_unit(), ends.series(0));
        require!(ends.len() == 2 * stretches.len(), "each stretch needs its two end points");
        for (stretch, first) in stretches.iter().zip((0..).step_by(2)) {
            stream.extend(&ends.slice(first..first + 1), unit, context)?;
            let WindowStream { prepared, state, products, .. } = &mut stream;
            if stretch.ends.is_some() {
                let fits = state.held() > 0 && stretch.terms.len() == products.len();
                require!(fits, "a stretch is of another transform, or of other points");
                products.catch_up(state, context)?;
                state.push(&ends.slice(first + 1..first + 2), unit, prepared, context.watch)?;
                products.leap(state, stretch, context)?;
                state.forget_multiplied();
            }
        }
        stream.read(transform.output, context)
    }
}

fn joining_stream(transform: &Transform, points: &Paths<f64>) -> Result<WindowStream> {
    require!(points.len() == 1, "a piece is one path, not {}", points.len());
    require!(transform.can_join(points.channels())?, "these features cannot be joined from pieces");
    let stream =
        WindowStream::beneath(&transform.for_input(points.has_times()), points.channels())?;
    let clocks = stream.prepared.pipeline.clocks(points.time_unit())?;
    require!(clocks.is_empty() || points.has_times(), "the pieces need times");
    Ok(stream)
}
