//! The products of a stream with no window, whose augmentations have no stencil.
//!
//! They are those of a second stream, of the [unrolled](crate::compute::Pipeline::unroll) points.
//! That one is not saved. It takes a point at a time, so working it out again gives the same bits.

use super::products::Products;
use super::state::State;
use crate::base::{Result, Row, Values};
use crate::compute::{Pipeline, Prepared, Slab, Unroller};
use crate::engine::{Context, Readout};
use crate::input::{Missing, Series, is_finite};

pub(super) struct Unrolled {
    unroller: Unroller<f64>,
    prepared: Prepared,
    state: State,
    products: Products,
}

impl Unrolled {
    pub(super) fn new(source: &Prepared) -> Result<Self> {
        let pipeline = source.pipeline.unrolled().clone();
        let (unroller, state) = (Unroller::new(&source.pipeline), State::new(pipeline.inputs));
        let prepared = Prepared { pipeline, missing: Missing::Raise, ..source.clone() };
        Ok(Self { unroller, state, products: Products::new(&prepared)?, prepared })
    }

    /// Takes the points that `source` has gained.
    pub(super) fn catch_up(
        mut self,
        source: &State,
        pipeline: &Pipeline,
        context: Context,
    ) -> Result<Self> {
        let (series, unit, mut values) =
            (source.series(&self.prepared), source.unit.unwrap_or_default(), Vec::new());
        for point in self.unroller.points..source.held() {
            values.clear();
            let value = |at| series.values.get(at);
            self.unroller.advance(pipeline, &series, value, &mut values, context.watch)?;
            if !is_finite(&values) {
                return Err(source.overflow());
            }
            let times = series.slice(point..point + 1).times;
            let unrolled = Series::new(Values::F64(&values), values.len(), times);
            // Dropped points count towards the age of a step.
            self.state.pushed = source.positions[point];
            self.state.push(&unrolled, unit, &self.prepared, context.watch)?;
            self.products.catch_up(&mut self.state, context)?;
            self.state.forget_multiplied();
        }
        Ok(self)
    }

    /// Writes the features of the window that `source` is for the points as they were given.
    pub(super) fn read(
        &mut self,
        source: &Slab,
        readout: &Readout,
        out: Row,
        context: Context,
    ) -> Result<()> {
        self.products.gather(&mut self.state, source.clocks, context)?;
        let slab =
            Slab { waits: source.waits.clone(), ..self.state.slab(&self.prepared, source.clocks) };
        self.products.read(&slab, readout, out, context)
    }
}
