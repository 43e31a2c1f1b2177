//! Vector-Jacobian products: from the *cotangent* of the features, which is the gradient of a loss
//! by them, to its gradient by the points. Each `pull` is a forward step run backwards.

mod shared;
mod sink;
mod slab;

use crate::base::sealed::{Float as _, Sample as _};
use crate::base::{Error, Result, Row, Sample, require};
use crate::compute::{CheckedPaths, Constants, Prepared};
use crate::engine::Context;
use crate::input::Paths;

impl Prepared {
    /// Adds the gradient of `Σ cotangent · features`, for a cotangent with a row for each window.
    pub(crate) fn add_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut cotangent: &[E::Float],
        gradient: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        self.with_gradients(paths, gradient, context, |checked, gradients| {
            for slab in checked.slabs() {
                let len = slab.cuts.len() * self.columns.row_len;
                let rows = cotangent.split_off(..len).expect("each window has a row");
                let gradients = &mut gradients[slab.first_path..];
                if !slab.has_unknown_channels() && slab.dilations.is_empty() {
                    self.pull(&slab, E::Float::erase(rows), gradients, context)?;
                    continue;
                }
                // The features of a channel with no value yet are zeros whatever the values.
                let mut rows = rows.to_vec();
                let constants = Constants::get(self, checked.is_timed, None, context)?;
                constants.clear(self, &slab, E::Float::erase_row(&mut rows));
                constants.dilate(self, &slab, E::Float::erase_row(&mut rows), 0.0);
                self.pull(&slab, E::Float::erase(&rows), gradients, context)?;
            }
            Ok(())
        })
    }

    /// Adds the gradient of `Σ cotangent · points`, for the augmented points.
    pub(crate) fn add_points_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut cotangent: &[E::Float],
        gradient: &mut [E::Float],
        context: Context,
    ) -> Result<()> {
        let mismatch =
            || Error::Invalid("the cotangent must have a value for each augmented one".into());
        self.with_gradients(paths, gradient, context, |checked, gradients| {
            for (path, gradient) in gradients.iter_mut().enumerate() {
                let (series, pipeline) = (checked.series(path), &self.pipeline);
                let len = pipeline.points_from(series.len()) * pipeline.roles.len();
                let bar = E::Float::erase(cotangent.split_off(..len).ok_or_else(mismatch)?);
                pipeline.pull(&series, 0..series.len(), bar, gradient.reborrow(), context.watch)?;
            }
            if cotangent.is_empty() { Ok(()) } else { Err(mismatch()) }
        })
    }

    /// Calls `work` with the checked paths, and with a gradient to add to for each.
    fn with_gradients<E: Sample>(
        &self,
        paths: &Paths<E>,
        mut gradient: &mut [E::Float],
        context: Context,
        work: impl FnOnce(&CheckedPaths, &mut [Row]) -> Result<()>,
    ) -> Result<()> {
        let (given, values) = (gradient.len(), paths.value_count());
        require!(given == values, "the gradient has room for {given} values, not {values}");
        let checked = CheckedPaths::new(paths, self, context.watch)?;
        let mut by_path: Vec<_> =
            paths.iter().map_while(|values| gradient.split_off_mut(..values.len())).collect();
        // A series with gaps is a copy, and so has a gradient of its own until the end.
        let copy = |&path: &usize| (path, vec![E::Float::ZERO; checked.series(path).values.len()]);
        let mut repaired: Vec<_> = checked.repairs.keys().map(copy).collect();
        let mut rows: Vec<_> = by_path.iter_mut().map(|row| E::Float::erase_row(row)).collect();
        repaired.iter_mut().for_each(|(path, copy)| rows[*path] = E::Float::erase_row(copy));
        work(&checked, &mut rows)?;
        for (path, copy) in repaired {
            checked.repairs[&path].pull(&paths.series(path), &copy, by_path[path]);
        }
        Ok(())
    }
}
