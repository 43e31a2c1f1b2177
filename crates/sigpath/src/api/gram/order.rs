//! The lowest order that meets a tolerance, or the reason that none can.
//!
//! The order `N` leaves out the levels above `N` of each step's exponential. That changes a path's
//! signature by about
//!
//! ```text
//! Σ ‖S(before the step)‖ · |dx|ᴺ⁺¹ / (N + 1)! · ‖S(after the step)‖,
//! ```
//!
//! and by Cauchy-Schwarz, a share of `‖S‖` there is that share of `√(k(x, x) k(y, y))` in a kernel.
//! The norms come from each path's kernel with itself. They matter where a path comes back along its
//! way, so that large terms cancel; rounding is then amplified too, which no order can mend.

use super::cell::{ORDERS, Scheme};
use super::pairs::Solver;
use super::refine::{Refined, SCALE, distance, step_lengths};
use super::{SignatureKernel, Static};
use crate::base::{Error, Result};
use crate::engine::Context;
use crate::input::Paths;

/// The norms are first estimated from a point after each such length of the path.
const SKETCH_LENGTH: f64 = 0.3;

/// The roundings that a step is taken to add.
const ROUNDINGS: f64 = 4.0;

/// Each path needs two kernels with itself for its norms. With fewer pairs than this for each, that
/// would show, and a sketch is tried first.
const PAIRS_PER_PATH: usize = 8;

/// The norms need few digits, and so a low order while the error there is below this share.
const ROUGH_ORDER: usize = 5;
const ROUGH_ERROR: f64 = 0.1;

/// A refusal suggests no tolerance beyond this.
const USEFUL_ERROR: f64 = 1e-3;

const HIGHEST_ORDER: usize = ORDERS[ORDERS.len() - 1];

/// The order for kernels of the paths before `first_column` with those from it on.
pub(super) fn choose(
    paths: &Paths<f64>,
    first_column: usize,
    kernel: &SignatureKernel,
    context: Context,
) -> Result<usize> {
    let (channels, lift) = (paths.channels(), kernel.lift);
    let lengths: Vec<Vec<_>> =
        paths.iter().map(|values| step_lengths(values, channels, lift).collect()).collect();
    let steps = lengths.iter().map(Vec::len).max().unwrap_or(0);
    let worst = |each: Vec<f64>| worst_of_sides(&each, first_column);
    let (mut rounding, mut left_out) = (0.0, 0.0);
    let pairs = if first_column == 0 {
        paths.len() * paths.len() / 2
    } else {
        first_column * (paths.len() - first_column)
    };
    let attempts = [(true, ROUGH_ORDER), (false, ROUGH_ORDER), (false, HIGHEST_ORDER)];
    for (is_sketch, own_order) in
        attempts.into_iter().skip(usize::from(pairs >= PAIRS_PER_PATH * paths.len()))
    {
        let gains = gains(paths, lift, is_sketch, own_order, context)?;
        let [row, column] = worst(gains.clone());
        rounding = ROUNDINGS * f64::EPSILON * (steps as f64 + 1.0).sqrt() * row * column;
        let error = |order: usize| {
            let each =
                lengths.iter().zip(&gains).map(|(lengths, gain)| gain * truncation(lengths, order));
            worst(each.collect()).iter().sum::<f64>()
        };
        // Where terms cancel, a rough solution would find its own error in place of the norm.
        if !is_sketch && own_order == ROUGH_ORDER && error(own_order) > ROUGH_ERROR {
            continue;
        }
        let is_enough =
            |&order: &usize| kernel.in_result(error(order) + rounding) <= kernel.tolerance;
        if let Some(order) = ORDERS.into_iter().find(is_enough) {
            return Ok(order);
        }
        left_out = error(HIGHEST_ORDER);
    }
    Err(refusal(kernel, rounding, left_out))
}

/// Fails if rounding could pass the tolerance in the kernel up to `depth`.
pub(super) fn check_graded(
    paths: &Paths<f64>,
    first_column: usize,
    kernel: &SignatureKernel,
    depth: usize,
    context: Context,
) -> Result<()> {
    let lift = kernel.lift;
    let (channels, steps) = (paths.channels(), paths.lengths().max().unwrap_or(0));
    let diagonals = Solver { paths, lift, scheme: Scheme::Graded(depth) }.diagonals(context)?;
    let gain = |(diagonal, values): (&Vec<f64>, &[f64])| {
        let largest = diagonal.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        let ratio = (largest / diagonal[diagonal.len() - 1].max(1.0)).sqrt();
        // Going back by a share of the reach sums terms up to (1 + share)ᵐ times the largest.
        let from_start = values.chunks_exact(channels).map(|point| distance(point, values, lift));
        let (reach, back) = from_start.fold((0.0, 0.0), |(reach, back): (f64, f64), distance| {
            (reach.max(distance), back.max(reach - distance))
        });
        ratio
            * if back > 0.0 { (1.0 + back / reach).powi(depth as i32).min(back.exp()) } else { 1.0 }
    };
    let [row, column] =
        worst_of_sides(&Vec::from_iter(diagonals.iter().zip(paths.iter()).map(gain)), first_column);
    let rounding = ROUNDINGS * f64::EPSILON * (steps as f64).sqrt() * row * column;
    if kernel.in_result(rounding) <= kernel.tolerance {
        Ok(())
    } else {
        Err(refusal(kernel, rounding, 0.0))
    }
}

/// The largest figure among the rows' paths, and among the columns'.
fn worst_of_sides(each: &[f64], first_column: usize) -> [f64; 2] {
    let rows = &each[..if first_column == 0 { each.len() } else { first_column }];
    [rows, &each[first_column..]].map(|side| {
        side.iter().fold(
            0.0,
            |most: f64, &bound| if bound.is_nan() { f64::INFINITY } else { most.max(bound) },
        )
    })
}

/// Names the larger of the two errors that remain at the highest order, and a tolerance that is met.
fn refusal(kernel: &SignatureKernel, rounding: f64, left_out: f64) -> Error {
    let advice = if kernel.lift == Static::Linear { SCALE } else { "use a larger sigma" };
    let error = kernel.in_result(rounding + left_out);
    Error::Invalid(if !error.is_finite() {
        format!("the kernel overflows; {advice}")
    } else if error < USEFUL_ERROR {
        let cause = if rounding < left_out {
            "the steps are so long that even at the solver's highest order the error"
        } else {
            "rounding"
        };
        // Rounded up to one digit, so that the figure itself is accepted.
        let unit = 10_f64.powf(error.log10().floor());
        let least = ((error / unit).floor() + 1.0) * unit;
        format!(
            "{cause} could be {least:.0e} for these paths, so the tolerance must be at least that; or {advice}"
        )
    } else {
        format!("the paths' large terms would cancel to numerical noise; {advice}")
    })
}

/// `Σ |dx|ᴺ⁺¹ / (N + 1)!`.
fn truncation(lengths: &[f64], order: usize) -> f64 {
    lengths.iter().map(|length| length.powi(order as i32 + 1)).sum::<f64>()
        * super::cell::RECIPROCAL_FACTORIALS[order + 1]
}

/// For each path, the most that `‖S(before)‖ ‖S(after)‖ / ‖S‖` is at any point.
///
/// A sketch takes only some points. It may lack what cancels in the path itself, so it takes the
/// least that `‖S‖` can be: that of the chord.
fn gains(
    paths: &Paths<f64>,
    lift: Static,
    is_sketch: bool,
    order: usize,
    context: Context,
) -> Result<Vec<f64>> {
    let (channels, mut both_ways) = (paths.channels(), Vec::new());
    for values in paths.iter() {
        let mut points: Vec<_> = values.chunks_exact(channels).collect();
        let (mut lengths, mut travelled) = (step_lengths(values, channels, lift), f64::INFINITY);
        points.retain(|_| {
            let next = lengths.next();
            let is_kept = !is_sketch || next.is_none_or(|next| travelled + next > SKETCH_LENGTH);
            travelled = next.unwrap_or(0.0) + if is_kept { 0.0 } else { travelled };
            is_kept
        });
        both_ways.push(points.concat());
        points.reverse();
        both_ways.push(points.concat());
    }
    let both_ways = Paths::ragged(both_ways.iter().map(Vec::as_slice), channels)?;
    let refined = Refined::new(&both_ways, lift)?;

    let diagonals = Solver { paths: &refined.paths()?, lift, scheme: Scheme::Whole(order) }
        .diagonals(context)?;
    let gain = |([before, after], values): (&[Vec<f64>; 2], &[f64])| {
        let chord = distance(&values[..channels], &values[values.len() - channels..], lift);
        let of_chord: f64 = (1..2000)
            .scan(1.0, |term, n| {
                Some(std::mem::replace(term, *term * (chord / f64::from(n)).powi(2)))
            })
            .take_while(|&term| term > 1e-3)
            .sum();
        let whole = if is_sketch { of_chord } else { of_chord.max(before[before.len() - 1]) };
        let each = before
            .iter()
            .zip(after.iter().rev())
            .map(|(before, after)| before.abs().sqrt() / whole.sqrt() * after.abs().sqrt());
        each.fold(
            1.0,
            |most: f64, bound| if bound.is_nan() { f64::INFINITY } else { most.max(bound) },
        )
    };
    Ok(diagonals.as_chunks().0.iter().zip(paths.iter()).map(gain).collect())
}
