//! Samples that are kept between calls, or copied to mend their gaps.

use std::ops::Range;

use super::number::Values;

/// Samples of any type, owned.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Buffer {
    F32(Vec<f32>),
    F64(Vec<f64>),
    I64(Vec<i64>),
    U64(Vec<u64>),
}

impl Default for Buffer {
    fn default() -> Self {
        Self::I64(Vec::new())
    }
}

impl Buffer {
    /// A copy of the values at `indices`.
    pub(crate) fn pick(values: Values, indices: impl Iterator<Item = usize>) -> Self {
        match values {
            Values::F32(values) => Self::F32(indices.map(|at| values[at]).collect()),
            Values::F64(values) => Self::F64(indices.map(|at| values[at]).collect()),
            Values::I64(values) => Self::I64(indices.map(|at| values[at]).collect()),
            Values::U64(values) => Self::U64(indices.map(|at| values[at]).collect()),
        }
    }

    /// Becomes a copy of another, in the memory that it has.
    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Self) {
        match (self, other) {
            (Self::I64(values), Self::I64(others)) => values.clone_from(others),
            (Self::F64(values), Self::F64(others)) => values.clone_from(others),
            (this, other) => *this = other.clone(),
        }
    }

    /// Appends values. The buffer holds integers for as long as it can, so that they stay exact,
    /// and likewise float32, so that its rounding stays known.
    #[inline]
    pub(crate) fn extend(&mut self, more: Values) {
        if let (Self::F32(_), _) | (_, Values::F32(_)) = (&*self, more) {
            let narrow = |values: Values| {
                // A larger integer may have been rounded on its way to float64.
                let fits =
                    |value: f64| f64::from(value as f32) == value && value.abs() < 2_f64.powi(53);
                let exact = |at| fits(values.get(at)).then(|| values.get(at) as f32);
                (0..values.len()).map(exact).collect::<Option<Vec<_>>>()
            };
            match (&mut *self, narrow(more)) {
                (Self::F32(values), Some(more)) => return values.extend(more),
                (held @ (Self::I64(_) | Self::U64(_)), Some(more)) => {
                    if let Some(values) = narrow(held.values()) {
                        return *held = Self::F32([values, more].concat());
                    }
                }
                _ => {}
            }
        }
        let whole = |at: usize| match more {
            Values::I64(more) => Some(i128::from(more[at])),
            Values::U64(more) => Some(i128::from(more[at])),
            _ => Some(more.get(at) as i128).filter(|&whole| whole as f64 == more.get(at)),
        };
        for at in 0..more.len() {
            if let Self::F64(values) = self {
                return values.extend((at..more.len()).map(|at| more.get(at)));
            }
            if !whole(at).is_some_and(|whole| self.push_whole(whole)) {
                let values = self.values();
                *self = Self::F64(
                    (0..values.len()).map(|at| values.get(at)).chain([more.get(at)]).collect(),
                );
            }
        }
    }

    /// Appends an integer, if an integer type can hold it with the others.
    fn push_whole(&mut self, value: i128) -> bool {
        match (&mut *self, i64::try_from(value), u64::try_from(value)) {
            (Self::I64(values), Ok(value), _) => values.push(value),
            (Self::U64(values), _, Ok(value)) => values.push(value),
            (Self::I64(values), _, Ok(value)) if values.iter().all(|&value| value >= 0) => {
                *self =
                    Self::U64(values.iter().map(|&value| value as u64).chain([value]).collect());
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn copy(&mut self, from: usize, to: usize) {
        match self {
            Self::F32(values) => values[to] = values[from],
            Self::F64(values) => values[to] = values[from],
            Self::I64(values) => values[to] = values[from],
            Self::U64(values) => values[to] = values[from],
        }
    }

    pub(crate) fn remove(&mut self, range: Range<usize>) {
        match self {
            Self::F32(values) => drop(values.drain(range)),
            Self::F64(values) => drop(values.drain(range)),
            Self::I64(values) => drop(values.drain(range)),
            Self::U64(values) => drop(values.drain(range)),
        }
    }

    #[inline]
    pub(crate) fn values(&self) -> Values<'_> {
        match self {
            Self::F32(values) => Values::F32(values),
            Self::F64(values) => Values::F64(values),
            Self::I64(values) => Values::I64(values),
            Self::U64(values) => Values::U64(values),
        }
    }
}
