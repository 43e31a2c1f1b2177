//! Signatures and their logarithms, modulo the prime.

use std::array::from_fn;

use super::{TRIALS, Trials, inverse, reduce};
use crate::math::Shape;

/// The terms of each level from 0.
type Levels = Vec<Vec<Trials>>;

/// The signature's terms or their logarithm's, for paths with these increments, step by step.
#[inline(always)]
pub(crate) fn modular_terms(
    increments: &[Trials],
    shape: Shape,
    strict: bool,
    is_logarithm: bool,
) -> Vec<Trials> {
    let inverses = Vec::from_iter((0..=shape.depth).map(|count| inverse(count as f64)));
    let mut levels = constant(shape, 1.0);
    let (mut row, mut next) = (Vec::new(), Vec::new());
    for dx in increments.chunks_exact(shape.channels) {
        let divided =
            |inverse: &f64| Vec::from_iter(dx.iter().map(|dx| dx.map(|dx| reduce(dx * inverse))));
        let divided = Vec::from_iter(inverses[1..].iter().map(divided));
        // Horner's rule for `S ⊗ exp(dx)`, of which `S ⊗ (1 + dx)` takes only the last round.
        for level in (1..=shape.depth).rev() {
            let first = if strict { level } else { 1 };
            row.clone_from(&levels[first - 1]);
            for k in first..=level {
                next.clone_from(&levels[k]);
                add_product(&row, &divided[level - k], &mut next);
                std::mem::swap(&mut row, &mut next);
            }
            levels[level].copy_from_slice(&row);
        }
    }
    if is_logarithm {
        levels = logarithm(&levels, shape, &inverses);
    }
    levels[1..].concat()
}

/// `log(1 + x) = x ⊗ (1 − x ⊗ (1/2 − x ⊗ (1/3 − …)))`, from the inside out.
#[inline(always)]
fn logarithm(x: &Levels, shape: Shape, inverses: &[f64]) -> Levels {
    let mut product = constant(shape.with_depth(0), 0.0);
    for depth in 1..=shape.depth {
        let mut bracket = product;
        bracket.iter_mut().flatten().flatten().for_each(|term| *term = -*term);
        bracket[0][0] = [inverses[shape.depth + 1 - depth]; TRIALS];
        product = constant(shape.with_depth(depth), 0.0);
        for level in 1..=depth {
            (1..=level).for_each(|k| add_product(&x[k], &bracket[level - k], &mut product[level]));
        }
    }
    product
}

fn constant(shape: Shape, value: f64) -> Levels {
    let level =
        |level| vec![[if level == 0 { value } else { 0.0 }; TRIALS]; shape.level_len(level)];
    (0..=shape.depth).map(level).collect()
}

#[inline(always)]
fn add_product(left: &[Trials], right: &[Trials], sums: &mut [Trials]) {
    for (a, sums) in left.iter().zip(sums.chunks_exact_mut(right.len())) {
        for (b, sum) in right.iter().zip(sums) {
            *sum = from_fn(|trial| reduce(sum[trial] + a[trial] * b[trial]));
        }
    }
}
