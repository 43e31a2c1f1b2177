//! Linear maps between the bases.
//!
//! The standard bracketing of a Lyndon word expands to that word plus later ones. So the entries
//! of a Lie element at the Lyndon words give its bracket coefficients by forward substitution.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Basis;
use super::brackets::Brackets;
use super::rewrite::Rewriter;
use crate::base::{Cached, Lanes, Result, Watch};
use crate::math::{Entry, Shape, Sparse, lyndon, merge};

/// From the entries at Lyndon words to bracket or Hall coefficients.
pub(crate) struct FromLyndon {
    /// For each bracket, the later Lyndon words in its expansion.
    triangle: Sparse,
    /// Each bracket in the Hall basis.
    hall: Option<Sparse>,
}

impl FromLyndon {
    /// The map into `basis`, unless it is the identity.
    pub(crate) fn new(shape: Shape, basis: Basis, watch: &Watch) -> Result<Option<Self>> {
        if !matches!(basis, Basis::Brackets | Basis::Hall) || shape.depth <= 2 {
            return Ok(None);
        }
        Brackets::check_expansion(shape)?;
        let brackets = Brackets::new(shape, Basis::Brackets, watch)?;
        let mut elements = vec![None; shape.level_start(shape.depth + 1)];
        for (ranks, level) in lyndon::ranks(shape).iter().zip(1..) {
            for (rank, element) in ranks.iter().zip(brackets.level(level)) {
                elements[shape.level_start(level) + rank] = Some(element as u32);
            }
        }
        let mut triangle = Sparse::new();
        brackets.expand(watch, |level, expansion| {
            let elements = &elements[shape.level_start(level)..];
            expansion.retain_mut(|(word, _)| {
                elements[*word as usize].map(|element| *word = element).is_some()
            });
            merge(expansion);
            triangle.push(expansion[1..].iter().copied());
        })?;
        let hall = (basis == Basis::Hall)
            .then(|| {
                Rewriter::new(&Brackets::new(shape, Basis::Hall, watch)?, watch).basis(&brackets)
            })
            .transpose()?;
        Ok(Some(Self { triangle, hall }))
    }

    /// Changes the basis in place. `scratch` is at least as long as `values`.
    #[simd]
    pub(crate) fn apply<S: Simd, V: Lanes<S>>(&self, simd: S, values: &mut [V], scratch: &mut [V]) {
        for (element, later) in self.triangle.iter().enumerate() {
            add_multiple(simd, V::zero(simd) - values[element], later, values);
        }
        if let Some(hall) = &self.hall {
            let brackets = &mut scratch[..values.len()];
            brackets.copy_from_slice(values);
            combine(simd, brackets, hall, values);
        }
    }

    /// The transpose of [`Self::apply`].
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(&self, simd: S, bars: &mut [V], scratch: &mut [V]) {
        if let Some(hall) = &self.hall {
            scratch[..bars.len()].copy_from_slice(bars);
            dots(simd, scratch, hall, bars);
        }
        for element in (0..bars.len()).rev() {
            bars[element] = bars[element] - dot(simd, self.triangle.get(element), bars);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.triangle.bytes() + self.hall.as_ref().map_or(0, Sparse::bytes)
    }
}

/// From coordinates in any basis to the whole tensor logarithm.
pub(crate) struct ToTensor {
    to_brackets: Option<FromLyndon>,
    /// Each bracket's words, by position. The expanded basis needs none.
    expansions: Option<Sparse>,
}

impl ToTensor {
    pub(crate) fn new(shape: Shape, basis: Basis, watch: &Watch) -> Result<Self> {
        if basis == Basis::Expanded {
            return Ok(Self { to_brackets: None, expansions: None });
        }
        Brackets::check_expansion(shape)?;
        let brackets = Brackets::new(shape, basis, watch)?;
        let mut expansions = Sparse::new();
        brackets.expand(watch, |level, expansion| {
            let start = shape.level_start(level) as u32;
            merge(expansion);
            expansions
                .push(expansion.iter().map(|&(rank, coefficient)| (start + rank, coefficient)));
        })?;
        let to_brackets = if basis == Basis::Lyndon {
            FromLyndon::new(shape, Basis::Brackets, watch)?
        } else {
            None
        };
        Ok(Self { to_brackets, expansions: Some(expansions) })
    }

    /// Fills `tensor`, overwriting `coordinates`.
    #[simd]
    pub(crate) fn apply<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        coordinates: &mut [V],
        tensor: &mut [V],
    ) {
        if let Some(to_brackets) = &self.to_brackets {
            to_brackets.apply(simd, coordinates, tensor);
        }
        match &self.expansions {
            Some(expansions) => combine(simd, coordinates, expansions, tensor),
            None => tensor.copy_from_slice(coordinates),
        }
    }

    /// The transpose of [`Self::apply`]: fills `coordinates`, overwriting `tensor`.
    #[simd]
    pub(crate) fn pull<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        tensor: &mut [V],
        coordinates: &mut [V],
    ) {
        match &self.expansions {
            Some(expansions) => dots(simd, tensor, expansions, coordinates),
            None => coordinates.copy_from_slice(tensor),
        }
        if let Some(to_brackets) = &self.to_brackets {
            to_brackets.pull(simd, coordinates, tensor);
        }
    }
}

impl Cached for ToTensor {
    fn bytes(&self) -> usize {
        self.to_brackets.as_ref().map_or(0, FromLyndon::bytes)
            + self.expansions.as_ref().map_or(0, Sparse::bytes)
    }
}

/// `out = Σ coefficients[i] · vectors[i]`.
#[inline(always)]
pub(super) fn combine<S: Simd, V: Lanes<S>>(
    simd: S,
    coefficients: &[V],
    vectors: &Sparse,
    out: &mut [V],
) {
    out.fill(V::zero(simd));
    for (&coefficient, vector) in coefficients.iter().zip(vectors.iter()) {
        add_multiple(simd, coefficient, vector, out);
    }
}

#[inline(always)]
fn add_multiple<S: Simd, V: Lanes<S>>(simd: S, multiple: V, vector: &[Entry], out: &mut [V]) {
    for &(position, coefficient) in vector {
        let term = &mut out[position as usize];
        *term = multiple.mul_add(V::constant(simd, coefficient), *term);
    }
}

/// `out[i] = vectors[i] · values`, the transpose of [`combine`].
#[inline(always)]
pub(super) fn dots<S: Simd, V: Lanes<S>>(simd: S, values: &[V], vectors: &Sparse, out: &mut [V]) {
    for (out, vector) in out.iter_mut().zip(vectors.iter()) {
        *out = dot(simd, vector, values);
    }
}

#[inline(always)]
fn dot<S: Simd, V: Lanes<S>>(simd: S, vector: &[Entry], values: &[V]) -> V {
    let mut sum = V::zero(simd);
    for &(position, coefficient) in vector {
        sum = values[position as usize].mul_add(V::constant(simd, coefficient), sum);
    }
    sum
}
