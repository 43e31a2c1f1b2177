//! The definitions, written plainly and sharing no code with the engine. Over `BigRational` they
//! are exact.

use num_rational::BigRational;
use num_traits::{FromPrimitive, Num, ToPrimitive};

use crate::Shape;

pub(super) trait Field: Num + Clone + FromPrimitive + ToPrimitive {}
impl Field for f32 {}
impl Field for f64 {}
impl Field for BigRational {}

/// A truncated series: its levels from 0, each in lexicographic order.
pub(super) type Series<F> = Vec<Vec<F>>;

fn constant<F: Field>(value: F, shape: Shape) -> Series<F> {
    let mut series: Series<F> =
        (0..=shape.depth).map(|level| vec![F::zero(); shape.channels.pow(level as u32)]).collect();
    series[0][0] = value;
    series
}

pub(super) fn letter<F: Field>(letter: usize, shape: Shape) -> Series<F> {
    let mut series = constant(F::zero(), shape);
    series[1][letter] = F::one();
    series
}

pub(super) fn multiply<F: Field>(a: &Series<F>, b: &Series<F>) -> Series<F> {
    let mut product: Series<F> = a.iter().map(|level| vec![F::zero(); level.len()]).collect();
    for (i, left) in a.iter().enumerate() {
        for (right, out) in b.iter().zip(&mut product[i..]) {
            for (u, x) in left.iter().enumerate().filter(|(_, x)| !x.is_zero()) {
                for (v, y) in right.iter().enumerate().filter(|(_, y)| !y.is_zero()) {
                    let term = &mut out[u * right.len() + v];
                    *term = term.clone() + x.clone() * y.clone();
                }
            }
        }
    }
    product
}

/// `a + scale · b`.
pub(super) fn add<F: Field>(a: &Series<F>, scale: &F, b: &Series<F>) -> Series<F> {
    let level = |(a, b): (&Vec<F>, &Vec<F>)| {
        a.iter().zip(b).map(|(a, b)| a.clone() + scale.clone() * b.clone()).collect()
    };
    a.iter().zip(b).map(level).collect()
}

/// `Σ coefficient(k) · xᵏ` for `k` from 0.
fn power_series<F: Field>(
    x: &Series<F>,
    shape: Shape,
    coefficient: impl Fn(usize) -> F,
) -> Series<F> {
    let (mut sum, mut power) = (constant(coefficient(0), shape), constant(F::one(), shape));
    for k in 1..=shape.depth {
        power = multiply(&power, x);
        sum = add(&sum, &coefficient(k), &power);
    }
    sum
}

/// The product of `exp(dx)`, or of `1 + dx`, over the steps. `prefix` sees it after each one.
pub(super) fn signature<F: Field>(
    path: &[f64],
    shape: Shape,
    strict: bool,
    prefix: impl FnMut(&Series<F>),
) -> Series<F> {
    let path: Vec<_> = path.iter().map(|&value| F::from_f64(value).unwrap()).collect();
    signature_of(&path, shape, strict, prefix)
}

pub(super) fn signature_of<F: Field>(
    path: &[F],
    shape: Shape,
    strict: bool,
    mut prefix: impl FnMut(&Series<F>),
) -> Series<F> {
    let number = |value: f64| F::from_f64(value).unwrap();
    let mut signature = constant(F::one(), shape);
    prefix(&signature);
    for (from, to) in path.chunks(shape.channels).zip(path.chunks(shape.channels).skip(1)) {
        let dx: Vec<F> = to.iter().zip(from).map(|(to, from)| to.clone() - from.clone()).collect();
        let mut step = constant(F::one(), shape);
        for level in 1..=if strict { 1 } else { shape.depth } {
            let extend = |term: &F| {
                dx.iter()
                    .map(|dx| term.clone() * dx.clone() / number(level as f64))
                    .collect::<Vec<_>>()
            };
            step[level] = step[level - 1].iter().flat_map(extend).collect();
        }
        signature = multiply(&signature, &step);
        prefix(&signature);
    }
    signature
}

pub(super) fn exact_signature(path: &[f64], shape: Shape, strict: bool) -> Series<BigRational> {
    signature(path, shape, strict, |_| {})
}

pub(super) fn logarithm<F: Field>(signature: &Series<F>, shape: Shape) -> Series<F> {
    let mut x = signature.clone();
    x[0][0] = F::zero();
    power_series(&x, shape, |k| match k {
        0 => F::zero(),
        _ => F::from_i32(if k % 2 == 1 { 1 } else { -1 }).unwrap() / F::from_usize(k).unwrap(),
    })
}

/// The terms at these words, rounded once.
pub(super) fn terms<F: Field>(series: &Series<F>, words: &[crate::Word]) -> Vec<f64> {
    let rank =
        |word: &crate::Word| word.iter().fold(0, |rank, letter| rank * series[1].len() + letter);
    words.iter().map(|word| series[word.len()][rank(word)].to_f64().unwrap()).collect()
}
