//! The transposed derivatives of products, from which those of all the algebra are built.
//!
//! A bar marks a cotangent: `x̄(w)` is the derivative of some loss by `x(w)`.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::support::Support;
use crate::base::{Lanes, Result, Watch};

/// One factor of a product, and its cotangent.
pub(super) struct Factor<'a, V>(pub &'a [V], pub &'a mut [V]);

/// Adds to the cotangents of `a` and `b` what `bar`, that of one level of `scale · (a × b)`, gives.
#[simd]
#[expect(clippy::too_many_arguments, reason = "each is a term of the formula")]
pub(super) fn pull_cross_terms<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    level: usize,
    scale: f64,
    a: Factor<V>,
    b: Factor<V>,
    bar: &[V],
    watch: &Watch,
) -> Result<()> {
    let (Factor(a, a_bar), Factor(b, b_bar), scale) = (a, b, V::constant(simd, scale));
    if let Some(listed) = support.listed(level).filter(|_| level > 1) {
        for (&term, splits) in bar.iter().zip(listed.splits.chunks_exact(level - 1)) {
            let term = term * scale;
            for [u, v] in splits.iter().map(|split| split.map(|at| at as usize)) {
                (a_bar[u], b_bar[v]) = (term.mul_add(b[v], a_bar[u]), term.mul_add(a[u], b_bar[v]));
            }
        }
        return watch.spend(2 * listed.splits.len());
    }
    for left in 1..level {
        let (prefixes, suffixes) = (support.level(left), support.level(level - left));
        let a = Factor(&a[prefixes.clone()], &mut a_bar[prefixes]);
        let (b, b_bar) = (&b[suffixes.clone()], &mut b_bar[suffixes]);
        // A constant length lets the compiler keep a short row in registers.
        match b.len() {
            2 => pull_outer_product(simd, scale, a, Factor(&b[..2], &mut b_bar[..2]), bar),
            3 => pull_outer_product(simd, scale, a, Factor(&b[..3], &mut b_bar[..3]), bar),
            4 => pull_outer_product(simd, scale, a, Factor(&b[..4], &mut b_bar[..4]), bar),
            _ => pull_outer_product(simd, scale, a, Factor(b, b_bar), bar),
        }
        watch.spend(2 * bar.len())?;
    }
    Ok(())
}

#[inline(always)]
fn pull_outer_product<S: Simd, V: Lanes<S>>(
    simd: S,
    scale: V,
    a: Factor<V>,
    b: Factor<V>,
    mut bar: &[V],
) {
    const SUMS: usize = 4;
    let Factor(b, b_bar) = b;
    for (&term, prefix_bar) in a.0.iter().zip(a.1) {
        let (row, prefix);
        ((row, bar), prefix) = (bar.split_at(b.len()), term * scale);
        // Several sums, so that the additions overlap.
        let ((terms, last_terms), (suffixes, last_suffixes)) =
            (row.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
        let mut sums = [V::zero(simd); SUMS];
        for (terms, suffixes) in terms.iter().zip(suffixes) {
            (0..SUMS).for_each(|at| sums[at] = terms[at].mul_add(suffixes[at], sums[at]));
        }
        for (term, &suffix) in last_terms.iter().zip(last_suffixes) {
            sums[0] = term.mul_add(suffix, sums[0]);
        }
        *prefix_bar = ((sums[0] + sums[1]) + (sums[2] + sums[3])).mul_add(scale, *prefix_bar);
        for (suffix_bar, &term) in b_bar.iter_mut().zip(row) {
            *suffix_bar = prefix.mul_add(term, *suffix_bar);
        }
    }
}

/// Turns `bar`, the cotangent of the product of two signatures, into that of `first`, and writes
/// that of `second`. Neither's top level is read.
#[simd]
pub(crate) fn pull_concatenation<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    first: &[V],
    second: &[V],
    bar: &mut [V],
    second_bar: &mut [V],
    watch: &Watch,
) -> Result<()> {
    second_bar.copy_from_slice(bar);
    // From the lowest level up, so that each is read before a higher one adds to it.
    for level in 2..=support.shape.depth {
        let (lower, at_level) =
            bar[..support.level(level).end].split_at_mut(support.level(level).start);
        pull_cross_terms(
            simd,
            support,
            level,
            1.0,
            Factor(first, lower),
            Factor(second, second_bar),
            at_level,
            watch,
        )?;
    }
    Ok(())
}

/// Turns the cotangent of `a · dx · b`, for two signatures, into that of `dx`. `scratch` has room
/// for one series.
#[inline(always)]
pub(crate) fn pull_between<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    [a, b]: [&[V]; 2],
    bar: &mut [V],
    scratch: &mut [V],
    watch: &Watch,
) -> Result<()> {
    // A product's cotangent for one factor depends on the other factor alone.
    pull_concatenation(simd, support, a, b, bar, scratch, watch)?;
    pull_concatenation(simd, support, a, b, bar, scratch, watch)?;
    bar.copy_from_slice(scratch);
    Ok(())
}
