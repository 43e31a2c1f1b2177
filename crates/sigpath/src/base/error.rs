//! What can go wrong, in words that say where and what to do.

use std::fmt;

/// The largest depth. Terms shrink like `1 / depth!`, and float64 ends near `1 / 170!`.
pub const MAX_DEPTH: usize = 128;

/// The result of a fallible sigpath operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One value's position in a batch of paths. All three count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The path within the batch.
    pub path: usize,
    /// The point within the path.
    pub point: usize,
    /// The channel within the point.
    pub channel: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, point, channel } = self;
        write!(f, "path {path}, point {point}, channel {channel}")
    }
}

/// Why an operation was refused or stopped.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The depth is 0 or above [`MAX_DEPTH`].
    #[error("depth must be between 1 and {MAX_DEPTH}, not {0}")]
    Depth(usize),
    /// The paths have no channels.
    #[error("a path needs at least one channel")]
    NoChannels,
    /// The path at this index has no points.
    #[error("path {0} has no points; a path needs at least one")]
    NoPoints(usize),
    /// A value is NaN, and the policy is [`Missing::Raise`](crate::Missing::Raise).
    #[error("{0} is missing (NaN); fill it in, or set missing to \"drop\" or \"ffill\"")]
    Missing(Place),
    /// A value is infinite.
    #[error("{0} is infinite; replace it, or mark it as missing with NaN")]
    Infinite(Place),
    /// The `log` augmentation met a value that is zero or negative.
    #[error("{0} is not positive, so it has no logarithm")]
    NotPositive(Place),
    /// Finite input gave a result too large for its float type.
    #[error(
        "the result overflows {float}; scale the values down (the largest is {largest:e}) or \
         lower the depth"
    )]
    Overflow {
        /// The result's float type.
        float: &'static str,
        /// The largest magnitude in the input.
        largest: f64,
    },
    /// The call would need more memory than there is. The allocation was not attempted.
    #[error(
        "{what} would need {}, over the limit of {}; {advice}",
        Bytes(*.needed),
        Bytes(*.limit)
    )]
    TooLarge {
        /// What does not fit.
        what: String,
        /// Its size in bytes.
        needed: f64,
        /// The limit in bytes.
        limit: f64,
        /// How to make it fit.
        advice: &'static str,
    },
    /// Arguments that are malformed or do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// The interrupt of an [`Execution`](crate::Execution) asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// The same error, with better advice if it is about memory.
    #[doc(hidden)]
    pub fn advising(self, advice: &'static str) -> Self {
        let Self::TooLarge { what, needed, limit, .. } = self else { return self };
        Self::TooLarge { what, needed, limit, advice }
    }

    /// The same error about some points, which are those of a `path` from the point `first` on.
    pub(crate) fn moved_to(mut self, path: usize, first: usize) -> Self {
        if let Self::Missing(place) | Self::Infinite(place) | Self::NotPositive(place) = &mut self {
            (place.path, place.point) = (path, first + place.point);
        }
        self
    }
}

/// Returns [`Error::Invalid`], with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::base::Error::Invalid(format!($($message)+)));
        }
    }};
}
pub(crate) use require;

/// Fails unless a caller's slice of `len` values has these rows and columns.
pub(crate) fn check_rows(what: &str, len: usize, (rows, columns): (usize, usize)) -> Result<()> {
    require!(len == rows * columns, "{what} {len} values, not {rows} rows of {columns}");
    Ok(())
}

/// Looks `name` up among the spellings of an option.
pub(crate) fn choose<T: Copy>(option: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(spelling, _)| *spelling == name);
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let spellings: Vec<_> =
            choices.iter().map(|(spelling, _)| format!("{spelling:?}")).collect();
        Error::Invalid(format!("{option} must be one of {}, not {name:?}", spellings.join(", ")))
    })
}

struct Bytes(f64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes if bytes < 1e9 => write!(f, "{:.1} MB", bytes / 1e6),
            bytes if bytes < 1e12 => write!(f, "{:.1} GB", bytes / 1e9),
            bytes if bytes < 1e15 => write!(f, "{:.1} TB", bytes / 1e12),
            bytes if bytes.is_finite() => write!(f, "{bytes:.1e} bytes"),
            _ => write!(f, "more than 1e308 bytes"),
        }
    }
}
