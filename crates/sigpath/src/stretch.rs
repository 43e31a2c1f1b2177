//! Signatures of a series whose pieces are computed apart, as on different machines.
//!
//! By Chen's identity, pieces `X₁ … Xₙ` with steps `δₖ` between them have the signature
//! `S(X₁) ⊗ exp(δ₁) ⊗ S(X₂) ⊗ … ⊗ S(Xₙ)`. A [`Stretch`] is one `S(Xₖ)`. The rest, which is the
//! steps between, any basepoint and the scale of time, follows from the pieces' first and last
//! points.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::stream::Piece;
use crate::{Execution, Missing, Paths, Result, Stream, Transform};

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
}

impl Transform {
    /// Whether a series can be computed in pieces: there is no window, no value is carried forward,
    /// and each augmented step depends on neighbouring points alone.
    pub fn can_join(&self, channels: usize) -> Result<bool> {
        let is_local = self.pipeline(channels)?.stencil().is_some();
        Ok(is_local
            && self.window.is_none()
            && self.missing != Missing::Ffill
            && !self.terms().areas)
    }

    /// What [`Self::join`] needs to know of one piece.
    pub fn stretch(&self, piece: &Paths<f64>, execution: &Execution) -> Result<Stretch> {
        let mut stream = self.joining_stream(piece)?;
        stream.push(piece, execution)?;
        stream.into_stretch(execution)
    }

    /// The features of a whole series from its stretches in order, and from one path of each
    /// stretch's two [`Stretch::ends`]. If time is a channel, the points must have times.
    pub fn join(
        &self,
        ends: &Paths<f64>,
        stretches: &[Stretch],
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let (mut stream, ends) = (self.joining_stream(ends)?, Piece::of(ends));
        require!(ends.len() == 2 * stretches.len(), "each stretch needs its two end points");
        for (stretch, first) in stretches.iter().zip((0..).step_by(2)) {
            stream.push(&ends.path(first..first + 1)?, execution)?;
            if stretch.ends.is_some() {
                stream.leap(stretch, &ends.path(first + 1..first + 2)?, execution)?;
            }
        }
        stream.features(self.terms().basis, execution)
    }

    fn joining_stream(&self, points: &Paths<f64>) -> Result<Stream> {
        require!(points.len() == 1, "a piece is one path, not {}", points.len());
        require!(self.can_join(points.channels())?, "these features cannot be joined from pieces");
        let has_clock = !self.pipeline(points.channels())?.clocks(points.time_unit())?.is_empty();
        require!(!has_clock || points.series(0).times.is_some(), "the pieces need times");
        Stream::beneath(self, points.channels())
    }
}
