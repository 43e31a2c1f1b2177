//! Products, inverses and exponentials of truncated series.
//!
//! A series is stored without its constant term, which is 1 for a signature and 0 for a
//! logarithm. Everything here is built from the *cross terms* of a product,
//!
//! ```text
//! (a × b)(w) = Σ a(u) b(v)   over the splits w = uv into two non-empty words.
//! ```

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::small::{SMALL_TERMS, for_levels_down, with_constant_channels, with_constant_shape};
use super::support::Support;
use crate::base::sealed::Float as _;
use crate::base::{Lanes, Result, Watch};
use crate::math::Shape;

/// Adds one level of `scale · (a × b)` to `out`. Only the lower levels of `a` and `b` are read.
#[simd]
#[expect(clippy::too_many_arguments, reason = "each is a term of the formula")]
pub(super) fn add_cross_terms<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    level: usize,
    scale: f64,
    a: &[V],
    b: &[V],
    out: &mut [V],
    watch: &Watch,
) -> Result<()> {
    if level == 1 {
        return Ok(());
    }
    let scale = V::constant(simd, scale);
    if let Some(listed) = support.listed(level) {
        for (term, splits) in out.iter_mut().zip(listed.splits.chunks_exact(level - 1)) {
            let mut sum = V::zero(simd);
            for &[u, v] in splits {
                sum = a[u as usize].mul_add(b[v as usize], sum);
            }
            *term = sum.mul_add(scale, *term);
        }
        return watch.spend(listed.splits.len());
    }
    for left in 1..level {
        let (prefixes, suffixes) = (&a[support.level(left)], &b[support.level(level - left)]);
        // A constant length lets the compiler unroll a short row, and vectorise one of scalars.
        match suffixes.len() {
            2 => add_outer_product(scale, prefixes, &suffixes[..2], out),
            3 => add_outer_product(scale, prefixes, &suffixes[..3], out),
            4 => add_outer_product(scale, prefixes, &suffixes[..4], out),
            _ => add_outer_product(scale, prefixes, suffixes, out),
        }
        watch.spend(out.len())?;
    }
    Ok(())
}

#[inline(always)]
fn add_outer_product<S: Simd, V: Lanes<S>>(
    scale: V,
    prefixes: &[V],
    suffixes: &[V],
    out: &mut [V],
) {
    // Not `chunks_exact_mut`, whose division costs as much as a short row.
    let mut rest = out;
    for &prefix in prefixes {
        let (row, later) = rest.split_at_mut(suffixes.len());
        let prefix = prefix * scale;
        rest = later;
        for (term, &suffix) in row.iter_mut().zip(suffixes) {
            *term = prefix.mul_add(suffix, *term);
        }
    }
}

/// Chen's identity: turns the signature `first` into that of its path followed by the path of
/// `second`.
#[simd]
pub(crate) fn concatenate<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    first: &mut [V],
    second: &[V],
    watch: &Watch,
) -> Result<()> {
    let shape = support.shape;
    if support.dense_depth == shape.depth && support.len() <= SMALL_TERMS {
        with_constant_shape!(shape => {
            for_levels_down!(level from shape.depth => {
                multiply_level(simd, shape, level, first, second);
            });
            multiply_level(simd, shape, 1, first, second);
        });
        return watch.spend(first.len());
    }
    for level in (1..=shape.depth).rev() {
        let terms = support.level(level);
        let (lower, out) = first[..terms.end].split_at_mut(terms.start);
        // Scalars gain more from long lines, which the compiler vectorises, than from fewer passes.
        if level > 2
            && level <= support.dense_depth
            && (V::WIDTH > 1 || shape.channels.is_multiple_of(4))
        {
            multiply_level_in_one_pass(simd, support, level, lower, second, out);
            watch.spend(level * out.len())?;
            continue;
        }
        add(out, &second[terms]);
        add_cross_terms(simd, support, level, 1.0, lower, second, out, watch)?;
    }
    Ok(())
}

/// One level from 3 of [`concatenate`] over all words. A pass for each split would spend its time on
/// loads and stores, so the splits with a suffix of up to three letters share one.
#[simd]
fn multiply_level_in_one_pass<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    level: usize,
    a: &[V],
    b: &[V],
    out: &mut [V],
) {
    let shape = support.shape;
    for left in 1..level - 3 {
        add_outer_product(
            V::constant(simd, 1.0),
            &a[support.level(left)],
            &b[support.level(level - left)],
            out,
        );
    }
    // At level 3 the longest suffix is the whole word, and its prefix is the empty one.
    let (one, before) = ([V::constant(simd, 1.0)], |suffix| &a[support.level(level - suffix)]);
    let (mut a1, mut a2, a3) = (before(1), before(2), if level > 3 { before(3) } else { &one });
    let (mut out, mut whole) = (out, &b[support.level(level)]);
    with_constant_channels!(shape => {
        let d = shape.channels;
        let (b1, b2, b3) = (&b[..d], &b[d..][..d * d], &b[d + d * d..][..d * d * d]);
        for &a3 in a3 {
            for (i, &a2) in take(&mut a2, d).iter().enumerate() {
                for (j, &a1) in take(&mut a1, d).iter().enumerate() {
                    let (b2, b3) = (&b2[j * d..][..d], &b3[(i * d + j) * d..][..d]);
                    let line = out.split_off_mut(..d).expect("each word has a term");
                    let whole = take(&mut whole, d);
                    for k in 0..d {
                        let sum = if level > 3 { line[k] + whole[k] } else { line[k] };
                        line[k] = a1.mul_add(b1[k], a2.mul_add(b2[k], a3.mul_add(b3[k], sum)));
                    }
                }
            }
        }
    });
}

#[inline(always)]
fn take<'a, V>(values: &mut &'a [V], count: usize) -> &'a [V] {
    let taken;
    (taken, *values) = values.split_at(count);
    taken
}

/// One level of [`concatenate`] over all words, from a shape that may be a constant.
#[inline(always)]
fn multiply_level<S: Simd, V: Lanes<S>>(
    simd: S,
    shape: Shape,
    level: usize,
    first: &mut [V],
    second: &[V],
) {
    let (lower, out) = first[..shape.level(level).end].split_at_mut(shape.level(level).start);
    add(out, &second[shape.level(level)]);
    for left in 1..level {
        let (prefixes, suffixes) = (&lower[shape.level(left)], &second[shape.level(level - left)]);
        add_outer_product(V::constant(simd, 1.0), prefixes, suffixes, out);
    }
}

#[inline(always)]
fn add<V: Copy + std::ops::Add<Output = V>>(sum: &mut [V], other: &[V]) {
    for (term, &other) in sum.iter_mut().zip(other) {
        *term = *term + other;
    }
}

/// Solves `y = x − s · (x × y)`, that is `y = x / (1 + s·x)`, up to `depth`.
#[simd]
pub(super) fn divide<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    depth: usize,
    s: f64,
    x: &[V],
    y: &mut [V],
    watch: &Watch,
) -> Result<()> {
    for level in 1..=depth {
        let terms = support.level(level);
        let (lower, out) = y[..terms.end].split_at_mut(terms.start);
        out.copy_from_slice(&x[terms]);
        add_cross_terms(simd, support, level, -s, x, lower, out, watch)?;
    }
    Ok(())
}

/// `out = exp(x) − 1`, by Horner's rule: `x (1 + x/2 (1 + x/3 (…)))`.
#[simd]
pub(crate) fn exponential<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    x: &[V],
    out: &mut [V],
    watch: &Watch,
) -> Result<()> {
    let depth = support.shape.depth;
    for divisor in (1..=depth).rev() {
        let scale = 1.0 / divisor as f64;
        for level in (1..=depth + 1 - divisor).rev() {
            let terms = support.level(level);
            let (lower, out) = out[..terms.end].split_at_mut(terms.start);
            for (term, &x) in out.iter_mut().zip(&x[terms]) {
                *term = x * V::constant(simd, scale);
            }
            add_cross_terms(simd, support, level, scale, x, lower, out, watch)?;
        }
    }
    Ok(())
}

/// `out = 1 / (1 + x) − 1`, over all words. `scratch` has room for two series.
///
/// A path's signature is inverted exactly by the antipode, `S⁻¹(w) = (−1)^|w| S(reversed w)`,
/// where division loses digits at every level. Strict sums and averaged signatures need the
/// division. So each term is divided, and the antipode replaces it if they agree to rounding.
#[simd]
pub(crate) fn invert<S: Simd, V: Lanes<S>>(
    simd: S,
    support: &Support,
    x: &[V],
    out: &mut [V],
    scratch: &mut [V],
    watch: &Watch,
) -> Result<()> {
    /// The rounding, in epsilons, that a long path's signature may carry.
    const NOISE: f64 = 64.0;
    let (shape, zero) = (support.shape, V::zero(simd));
    let noise = V::constant(simd, NOISE * V::Scalar::EPSILON);
    let (sizes, inverse_sizes) = scratch.split_at_mut(x.len());
    for (size, term) in sizes.iter_mut().zip(x) {
        *size = term.abs();
    }
    for level in 1..=shape.depth {
        let terms = support.level(level);
        let (lower, out) = out[..terms.end].split_at_mut(terms.start);
        let (lower_sizes, out_sizes) = inverse_sizes[..terms.end].split_at_mut(terms.start);
        out.copy_from_slice(&x[terms.clone()]);
        out_sizes.copy_from_slice(&sizes[terms.clone()]);
        add_cross_terms(simd, support, level, 1.0, x, lower, out, watch)?;
        add_cross_terms(simd, support, level, 1.0, sizes, lower_sizes, out_sizes, watch)?;
        let sign = V::constant(simd, if level % 2 == 0 { 1.0 } else { -1.0 });
        for ((term, size), reversed) in
            out.iter_mut().zip(out_sizes).zip(shape.reversed_ranks(level))
        {
            let (divided, antipode) = (zero - *term, x[terms.start + reversed].mul_add(sign, zero));
            // Adding `size · 0` makes the gap NaN, and so too wide, once the sizes overflow.
            let gap = size.mul_add(zero, (divided - antipode).abs());
            *term = gap.at_most(noise * *size, antipode, divided);
            *size = term.abs();
        }
    }
    Ok(())
}
