//! Fading memory: each step is scaled by `2^(−age / half-life)`.
//!
//! Scaling all of a path's steps by `λ` scales level `k` by `λᵏ`, which is called a *dilation*. So a
//! fading signature is put together from pieces like any other, with the earlier piece dilated by
//! the time that the later one takes:
//!
//! ```text
//! S(a to c) = dilate(S(a to b), λ(b to c)) ⊗ S(b to c)
//! ```
//!
//! Nothing is ever divided by `λ`, so no gap is too long.

use super::augment::{Clock, Role};
use super::prepared::Prepared;
use crate::base::{Result, Values};
use crate::input::{Decay, Series, TimeUnit};
use crate::spec::{Length, Window};

impl Prepared {
    pub(crate) fn half_life(&self) -> Option<Length> {
        if let Some(Window::Fading(half_life)) = self.window { Some(half_life) } else { None }
    }

    /// Whether a row fades further for the dropped points at its end. A wait covers their time.
    pub(crate) fn fades_by_gaps(&self, waits: bool) -> bool {
        self.half_life().is_some_and(|half_life| !waits || matches!(half_life, Length::Points(_)))
    }

    /// The time channels, for times in this unit. If the window fades, one with no unit of its own
    /// counts in half-lives.
    pub(crate) fn clocks(&self, unit: TimeUnit) -> Result<Vec<Clock>> {
        let half_life = self.half_life().map(|half_life| half_life.in_unit(unit)).transpose()?;
        let mut clocks = self.pipeline.clocks(unit)?;
        clocks.iter_mut().for_each(|clock| clock.unit = clock.unit.or(half_life));
        Ok(clocks)
    }

    /// The series with its decay, if the window fades. If points were dropped, `positions` are
    /// those of the rest.
    pub(crate) fn fading<'a>(
        &self,
        series: Series<'a>,
        positions: Option<Values<'a>>,
        unit: TimeUnit,
    ) -> Series<'a> {
        let Some(half_life) = self.half_life() else { return series };
        let counts_points = matches!(half_life, Length::Points(_));
        let ages = if counts_points { positions } else { series.times };
        let decay =
            half_life.in_unit(unit).ok().map(|length| Decay::new(ages, length, counts_points));
        let counts_half_lives = self.pipeline.roles.contains(&Role::Time(None));
        Series { decay, times: if counts_half_lives { ages } else { series.times }, ..series }
    }
}
