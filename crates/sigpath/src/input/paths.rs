//! A batch of paths, borrowed from the caller.

use ndarray::{ArrayView, Dimension};

use super::series::Series;
use super::time::{TimeUnit, Times};
use crate::base::{Error, Result, Sample, require, sealed};

/// Paths with a common channel count. Each path's values are stored point by point.
///
/// ```
/// use sigpath::Paths;
///
/// let corner = [0.0, 0.0, 1.0, 0.0, 1.0, 1.0];
/// let line = [0.0, 0.0, 2.0, 2.0];
/// assert_eq!(Paths::even(&corner, 3, 2)?.len(), 1);
/// assert_eq!(Paths::ragged(vec![&corner[..], &line], 2)?.len(), 2);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Paths<'a, E> {
    storage: Storage<'a, E>,
    channels: usize,
    len: usize,
    times: Option<Times<'a>>,
}

#[derive(Clone, Debug)]
enum Storage<'a, E> {
    Even {
        values: &'a [E],
        points: usize,
    },
    /// Each path with its number of points.
    Ragged(Vec<(&'a [E], usize)>),
}

impl<'a, E: Sample> Paths<'a, E> {
    /// Paths of `points` points each, stored end to end.
    pub fn even(values: &'a [E], points: usize, channels: usize) -> Result<Self> {
        if channels == 0 {
            return Err(Error::NoChannels);
        }
        if points == 0 {
            return Err(Error::NoPoints(0));
        }
        let path_len = points.saturating_mul(channels);
        require!(
            values.len().is_multiple_of(path_len),
            "{} values are not whole paths of {points} points and {channels} channels",
            values.len()
        );
        Ok(Self {
            storage: Storage::Even { values, points },
            channels,
            len: values.len() / path_len,
            times: None,
        })
    }

    /// Paths of any lengths.
    pub fn ragged(paths: impl IntoIterator<Item = &'a [E]>, channels: usize) -> Result<Self> {
        if channels == 0 {
            return Err(Error::NoChannels);
        }
        let paths: Vec<_> =
            paths.into_iter().map(|values| (values, values.len() / channels)).collect();
        for (path, &(values, points)) in paths.iter().enumerate() {
            require!(
                points * channels == values.len(),
                "path {path} has {} values, which are not whole points of {channels} channels",
                values.len()
            );
            if points == 0 {
                return Err(Error::NoPoints(path));
            }
        }
        Ok(Self { len: paths.len(), storage: Storage::Ragged(paths), channels, times: None })
    }

    /// The paths in an array of shape `(..., points, channels)` and standard layout. An array with
    /// one axis is a single path of one channel.
    pub fn from_view<D: Dimension>(view: ArrayView<'a, E, D>) -> Result<Self> {
        let values = view.to_slice().ok_or_else(|| {
            Error::Invalid(
                "the array is not in standard layout; call as_standard_layout first".into(),
            )
        })?;
        Self::from_shape(values, view.shape())
    }

    /// Like [`Self::from_view`], for an array given as its values and its shape.
    pub fn from_shape(values: &'a [E], shape: &[usize]) -> Result<Self> {
        match *shape {
            [] => Err(Error::Invalid(
                "a single number is not a path; pass an array of shape (..., points, channels)"
                    .into(),
            )),
            [points] => Self::even(values, points, 1),
            [.., points, channels] => Self::even(values, points, channels),
        }
    }

    /// Gives each point a time, for the `time` augmentation and for windows by duration.
    pub fn times(self, times: Times<'a>) -> Result<Self> {
        require!(
            times.len() == 1 || times.len() == self.len,
            "there are {} rows of times for {} paths",
            times.len(),
            self.len
        );
        for (path, points) in self.lengths().enumerate() {
            let given = times.of(path).len();
            require!(
                given == points,
                "there are {given} times for the {points} points of path {path}"
            );
        }
        Ok(Self { times: Some(times), ..self })
    }

    /// The same paths, if their values are `f64`.
    #[doc(hidden)]
    pub fn as_f64(&self) -> Option<Paths<'a, f64>> {
        let restore = |values| <f64 as sealed::Sample>::restore(E::erase(values));
        let storage = match &self.storage {
            &Storage::Even { values, points } => Storage::Even { values: restore(values)?, points },
            Storage::Ragged(paths) => Storage::Ragged(
                paths
                    .iter()
                    .map(|&(values, points)| Some((restore(values)?, points)))
                    .collect::<Option<_>>()?,
            ),
        };
        Some(Paths { storage, channels: self.channels, len: self.len, times: self.times.clone() })
    }

    pub(crate) fn has_times(&self) -> bool {
        self.times.is_some()
    }

    pub(crate) fn time_unit(&self) -> TimeUnit {
        self.times.as_ref().map_or(TimeUnit::Number, |times| times.unit)
    }

    pub(crate) fn series(&self, path: usize) -> Series<'a> {
        Series::new(
            E::erase(self.get(path).0),
            self.channels,
            self.times.as_ref().map(|times| times.of(path)),
        )
    }

    /// A copy of some channels of every point.
    pub(crate) fn pick_channels(&self, channels: &[usize]) -> Vec<E> {
        let mut picked = Vec::with_capacity(self.lengths().sum::<usize>() * channels.len());
        for point in self.iter().flat_map(|values| values.chunks_exact(self.channels)) {
            picked.extend(channels.iter().map(|&channel| point[channel]));
        }
        picked
    }

    /// Paths of the same lengths and times, with these values.
    pub(crate) fn with_values<'b>(&self, mut values: &'b [E], channels: usize) -> Paths<'b, E>
    where
        'a: 'b,
    {
        let storage = match self.storage {
            Storage::Even { points, .. } => Storage::Even { values, points },
            Storage::Ragged(_) => {
                let next = |points| {
                    (
                        values.split_off(..points * channels).expect("each point has its values"),
                        points,
                    )
                };
                Storage::Ragged(self.lengths().map(next).collect())
            }
        };
        Paths { storage, channels, len: self.len, times: self.times.clone() }
    }

    /// The number of points in every path, if they came as one array.
    pub(crate) fn even_points(&self) -> Option<usize> {
        if let Storage::Even { points, .. } = self.storage { Some(points) } else { None }
    }

    pub(crate) fn value_count(&self) -> usize {
        self.iter().map(<[_]>::len).sum()
    }

    /// The number of points in each path.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.len).map(|path| self.get(path).1)
    }

    /// The number of paths.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no paths.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of values in each point.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Each path's values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [E]> + Clone {
        (0..self.len).map(|path| self.get(path).0)
    }

    /// One path's values and its number of points.
    #[inline]
    pub(crate) fn get(&self, path: usize) -> (&'a [E], usize) {
        match self.storage {
            Storage::Even { values, points } => {
                (&values[path * points * self.channels..][..points * self.channels], points)
            }
            Storage::Ragged(ref paths) => paths[path],
        }
    }

    /// The paths of a single point, which have no step to show their values in.
    pub(crate) fn lone_points(&self) -> impl Iterator<Item = &'a [E]> {
        let candidates =
            if self.even_points().is_some_and(|points| points > 1) { 0 } else { self.len };
        self.iter().take(candidates).filter(|values| values.len() == self.channels)
    }
}
