//! What can go wrong with a table.

/// The result of a fallible operation on a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table was refused, or its features not finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The transform was refused or stopped.
    #[error(transparent)]
    Transform(#[from] sigpath::Error),
    /// The table or the recipe is at fault, in the way and at the place that this says.
    #[error("{0}")]
    Invalid(String),
    /// Arrow could not convert or join columns.
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
}

impl Error {
    /// Says which of several tables it is about.
    pub(crate) fn within(self, table: &str) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("in {table}: {problem}")),
            other => other,
        }
    }

    /// For a source that gives other rows on a later scan.
    pub(crate) fn changed() -> Self {
        Self::Invalid("the input changed while it was being read".into())
    }
}

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::Invalid(format!($($message)+)))
    };
}
pub(crate) use refuse;
