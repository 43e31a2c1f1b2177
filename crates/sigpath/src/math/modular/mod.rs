//! Exact arithmetic modulo a prime, in which an identity that holds on random numbers holds for all.
//!
//! A polynomial of degree `k` that is not zero vanishes at no more than `k / P` of all points, so a
//! few trials decide it, with no tolerance to choose. Residues are kept as floats, which multiply
//! fastest.

mod echelon;
mod signature;

pub(crate) use echelon::Echelon;
pub(crate) use signature::modular_terms;

/// Small enough that thousands of products add up exactly in float64.
const PRIME: f64 = 2_097_143.0;

/// The trials that are worked on together.
pub(crate) const TRIALS: usize = 8;

/// One residue for each of them.
pub(crate) type Trials = [f64; TRIALS];

/// The residue of a whole number that is nearest to zero.
#[inline(always)]
pub(crate) fn reduce(whole: f64) -> f64 {
    // Adding this and taking it away rounds, with no instruction that an old CPU lacks.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
    whole - ((whole * PRIME.recip() + ROUNDER) - ROUNDER) * PRIME
}

fn power(base: f64, exponent: u32) -> f64 {
    let bits = (0..u32::BITS - exponent.leading_zeros()).rev().map(|bit| exponent >> bit & 1);
    bits.fold(1.0, |power, bit| reduce(reduce(power * power) * if bit == 1 { base } else { 1.0 }))
}

/// By Fermat's little theorem.
pub(crate) fn inverse(residue: f64) -> f64 {
    power(reduce(residue), PRIME as u32 - 2)
}

/// The residue of a finite float, which is a whole number times a power of two.
pub(crate) fn residue_of(value: f64) -> f64 {
    let halvings = (0..).find(|&count| (value * 2_f64.powi(count)).fract() == 0.0 || count == 1023);
    let halvings = halvings.unwrap_or(0);
    let whole = (value * 2_f64.powi(halvings)).trunc() % PRIME;
    if halvings == 0 { reduce(whole) } else { reduce(whole * power(inverse(2.0), halvings as u32)) }
}

/// Any residue but zero.
pub(crate) fn random_residue(random: &mut fastrand::Rng) -> f64 {
    reduce(random.u32(1..PRIME as u32).into())
}

/// Stands for a function that obeys no algebraic law, such as the logarithm.
pub(crate) fn scrambled(residue: f64) -> f64 {
    random_residue(&mut fastrand::Rng::with_seed(residue.rem_euclid(PRIME) as u64))
}
