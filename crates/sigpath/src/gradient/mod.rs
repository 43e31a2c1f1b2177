//! Vector-Jacobian products: from the gradient of a loss by the features, its *cotangent*, to its
//! gradient by the points.
//!
//! A window is a front, a core and a back. Overlapping windows, and the parts of a long path, share
//! their cores' [`atoms`](crate::window::Cores); any other window is all front. The kernel takes
//! the fronts and the backs, the cores' cotangents go back through their products, and the kernel
//! then takes each atom once.

mod job;
mod plan;
mod slab;
mod tangent;

pub(crate) use plan::ReversePlan;
pub use tangent::Tangent;

use crate::engine::Context;
use crate::error::require;
use crate::missing::is_finite;
use crate::number::Row;
use crate::number::sealed::{Float as _, Sample as _};
use crate::window::{Constants, Features, Input};
use crate::{Error, Execution, Float, Paths, Result, Sample, Transform, Window};

impl Transform {
    /// The gradient of `Σ cotangent · features` by the paths' values, laid out as those are.
    /// `cotangent` has the rows of [`Self::apply`].
    ///
    /// ```
    /// use sigpath::{Paths, Transform};
    ///
    /// // The terms are d and d²/2, for the change d = 3.
    /// let path = Paths::even(&[1.0, 2.0, 4.0], 3, 1)?;
    /// assert_eq!(Transform::signature(2).vjp(&path, &[0.0, 1.0])?, [-3.0, 0.0, 3.0]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        cotangent: &[E::Float],
    ) -> Result<Vec<E::Float>> {
        let mut gradient = vec![E::Float::ZERO; paths.iter().map(<[_]>::len).sum()];
        self.add_vjp(paths, cotangent, &mut gradient, &Execution::default())?;
        check_gradient(cotangent, &gradient).map(|()| gradient)
    }

    /// Adds [`Self::vjp`] to a gradient that the caller owns. Where the cotangent is not finite or
    /// the gradient overflows, the gradient is not finite either: loss scaling relies on that.
    pub fn add_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        cotangent: &[E::Float],
        gradient: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        Context::enter(execution, |context| self.add_vjp_in(paths, cotangent, gradient, context))
    }

    pub(crate) fn add_vjp_in<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut cotangent: &[E::Float],
        gradient: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        let ((rows, row_len), shape) = (self.output_shape(paths)?, self.shape(paths.channels())?);
        let given = cotangent.len();
        require!(
            given == rows * row_len,
            "the cotangent has {given} values, not {rows} rows of {row_len}"
        );
        let pipeline = &*self.pipeline(paths.channels())?;
        self.with_gradients(paths, self.window.as_ref(), gradient, context, |input, gradients| {
            let features = Features {
                terms: &self.terms(),
                transform: self,
                pipeline,
                clocks: &input.clocks,
                shape,
                row_len,
            };
            for slab in input.slabs(features.terms()) {
                let rows = cotangent
                    .split_off(..slab.cuts.len() * row_len)
                    .expect("each window has a row");
                let gradients = &mut gradients[slab.first_path..];
                if !slab.has_unknown_channels() {
                    features.pull(&slab, E::Float::erase(rows), gradients, context)?;
                    continue;
                }
                // The features of a channel with no value yet are zeros whatever the values.
                let mut rows = rows.to_vec();
                let constants = Constants::get(&features, input.is_timed, None, context)?;
                constants.clear(&features, &slab, E::Float::erase_row(&mut rows));
                features.pull(&slab, E::Float::erase(&rows), gradients, context)?;
            }
            Ok(())
        })
    }

    /// Adds the gradient of `Σ cotangent · points`, for the points of [`Self::augmented`].
    pub fn add_augmented_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut cotangent: &[E::Float],
        gradient: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        let pipeline = self.pipeline(paths.channels())?;
        let mismatch =
            || Error::Invalid("the cotangent must have a value for each augmented one".into());
        Context::enter(execution, |context| {
            self.with_gradients(paths, None, gradient, context, |input, gradients| {
                for (path, gradient) in gradients.iter_mut().enumerate() {
                    let series = input.series(path);
                    let len = self.augmented_len(series.len()) * pipeline.roles.len();
                    let own = cotangent.split_off(..len).ok_or_else(mismatch)?;
                    pipeline.pull(
                        &series,
                        0..series.len(),
                        E::Float::erase(own),
                        gradient.reborrow(),
                        context.watch,
                    )?;
                }
                if cotangent.is_empty() { Ok(()) } else { Err(mismatch()) }
            })
        })
    }

    /// Calls `work` with the checked input, and with a gradient to add to for each of its series.
    fn with_gradients<E: Sample>(
        &self,
        paths: &Paths<E>,
        window: Option<&Window>,
        mut gradient: &mut [E::Float],
        context: Context,
        work: impl FnOnce(&Input, &mut [Row]) -> Result<()>,
    ) -> Result<()> {
        let (given, values) = (gradient.len(), paths.iter().map(<[_]>::len).sum::<usize>());
        require!(given == values, "the gradient has room for {given} values, not {values}");
        let input = Input::checked(
            paths,
            window,
            self.missing,
            &*self.pipeline(paths.channels())?,
            context.watch,
        )?;
        let mut own: Vec<_> =
            paths.iter().map_while(|values| gradient.split_off_mut(..values.len())).collect();
        // A series with gaps is a copy, and so has a gradient of its own until the end.
        let copy = |&path: &usize| (path, vec![E::Float::ZERO; input.series(path).values.len()]);
        let mut repaired: Vec<_> = input.repairs.keys().map(copy).collect();
        let mut rows: Vec<_> = own.iter_mut().map(|own| E::Float::erase_row(own)).collect();
        repaired.iter_mut().for_each(|(path, copy)| rows[*path] = E::Float::erase_row(copy));
        work(&input, &mut rows)?;
        for (path, copy) in repaired {
            input.repairs[&path].pull(&paths.series(path), &copy, own[path]);
        }
        Ok(())
    }
}

/// Fails unless a gradient is finite, saying whether its cotangent was.
pub fn check_gradient<T: Float>(cotangent: &[T], gradient: &[T]) -> Result<()> {
    require!(is_finite(cotangent), "the gradient of the features has a value that is not finite");
    require!(
        is_finite(gradient),
        "the gradient overflows {}; scale the values down or lower the depth",
        T::NAME
    );
    Ok(())
}
