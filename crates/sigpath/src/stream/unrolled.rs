//! The products of a stream with no window, whose augmentations have no stencil.
//!
//! They are those of a second stream, of the [unrolled](crate::augment::Pipeline::unroll) points.
//! That one is not saved. It takes a point at a time, so working it out again gives the same bits.

use super::{Piece, Products, State};
use crate::augment::{Pipeline, Unroller};
use crate::engine::Context;
use crate::missing::is_finite;
use crate::{Missing, Result, Shape};

pub(super) struct Unrolled {
    unroller: Unroller<f64>,
    pub state: State,
    pub products: Products,
}

impl Unrolled {
    pub(super) fn new(
        state: &State,
        shape: Shape,
        pipeline: &Pipeline,
        context: Context,
    ) -> Result<Self> {
        let (transform, unrolled) =
            (state.transform().missing(Missing::Raise), pipeline.unrolled());
        Ok(Self {
            unroller: Unroller::new(pipeline),
            state: State::new(unrolled.inputs, &transform),
            products: Products::new(&transform, shape, unrolled, context)?,
        })
    }

    /// Takes the points that `source` has gained.
    pub(super) fn catch_up(
        mut self,
        source: &State,
        pipeline: &Pipeline,
        context: Context,
    ) -> Result<Self> {
        let (series, unrolled, mut values) = (source.series(), pipeline.unrolled(), Vec::new());
        for point in self.unroller.points..source.held() {
            values.clear();
            let value = |at| series.values.get(at);
            self.unroller.advance(pipeline, &series, value, &mut values, context.watch)?;
            if !is_finite(&values) {
                return Err(source.overflow("float64"));
            }
            let piece = Piece {
                values: &values,
                times: series.times.map(|times| times.slice(point..point + 1)),
                unit: source.unit.unwrap_or_default(),
                channels: unrolled.inputs,
            };
            self.state.push(&piece.path(0..1)?, unrolled, context.watch)?;
            self.products.catch_up(&mut self.state, unrolled, context)?;
            self.state.forget_multiplied();
        }
        Ok(self)
    }
}
