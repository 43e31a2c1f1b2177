//! How far back a row's windows look, so that a piece of a long group can be computed on its own.

use sigpath::{Duration, Length, Missing, Window};

use crate::preparation::Preparation;
use crate::{AnyRecipe, Result};

/// After this many half-lives a weight is zero, since the least float64 is `2^−1074`.
const HALF_LIVES: u16 = 1100;

/// The earlier rows of its group that a row of the result depends on.
#[derive(Default)]
pub struct Reach {
    /// Up to this many,
    pub rows: usize,
    /// and those within each of these lengths of time, with one more.
    pub durations: Vec<Duration>,
    /// Whether it also needs a row without gaps before all of those, for a step to start from.
    pub bridges_gaps: bool,
    /// Windows end at the same rows in a piece that starts a multiple of this into its group.
    pub step: usize,
}

impl AnyRecipe {
    /// Nothing, unless every window rolls or fades and no value is carried on without end. The
    /// channels must be named.
    #[doc(hidden)]
    pub fn reach(&self) -> Result<Option<Reach>> {
        let prepared = match self {
            Self::Features(recipe) => Some(Preparation::new(recipe, recipe.channels.named())?),
            Self::Events(_) => None,
        };
        let transform = prepared.as_ref().map_or(self.transform(), |prepared| &prepared.transform);
        let carries = transform.missing == Missing::Ffill
            || prepared.as_ref().is_some_and(Preparation::fills_forward);
        let has_local_steps = prepared.as_ref().map_or(Ok(true), |prepared| {
            transform.clone().window(None).can_join(prepared.channels.len())
        })?;
        let window = self.transform().window.as_ref().filter(|_| !carries);
        let Some((window, ends)) = window.zip(window.and_then(Window::ends)) else {
            return Ok(None);
        };
        let mut reach = Reach { step: ends.step, ..Reach::default() };
        for member in window.members() {
            let length = match *member.eager() {
                Window::Rolling { points, .. } => Some(Length::Points(points)),
                Window::Recent { duration, .. } => Some(Length::Time(duration)),
                Window::Fading(half_life) if has_local_steps => {
                    reach.bridges_gaps = transform.missing == Missing::Drop;
                    horizon(half_life)
                }
                _ => None,
            };
            match length {
                Some(Length::Points(points)) => reach.rows = reach.rows.max(points),
                Some(Length::Time(duration)) => reach.durations.push(duration),
                None => return Ok(None),
            }
        }
        Ok(Some(reach))
    }
}

/// The age at which a step has faded to nothing, unless that is too long to be written as a length.
fn horizon(half_life: Length) -> Option<Length> {
    let duration = match half_life {
        Length::Points(points) => return points.checked_mul(HALF_LIVES.into()).map(Length::Points),
        Length::Time(Duration::Number(number)) => {
            Some(number * f64::from(HALF_LIVES)).filter(|age| age.is_finite()).map(Duration::Number)
        }
        Length::Time(Duration::Nanoseconds(length)) => {
            Duration::Nanoseconds(length.checked_mul(HALF_LIVES.into())?).to_string().parse().ok()
        }
    };
    duration.map(Length::Time)
}
