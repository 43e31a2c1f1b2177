//! Finds the features that are zero whatever the data, by trying a few arbitrary paths.
//!
//! An augmentation can make a term cancel for every path, as by closing it. Computed, such a term is
//! rounding noise.

use crate::base::{Error, Result, Values, memory};
use crate::compute::{Pipeline, Prepared};
use crate::engine::{Context, Terms, Unpruned};
use crate::input::{Paths, Series, TimeUnit};
use crate::math::Shape;

/// Noise is below this share of a term's largest possible size. So are some real terms.
const NOISE: f64 = 1e-13;

/// A real term scales with its path to within this share of itself, and noise does not.
const REPEATABLE: f64 = 1e-4;
const RESCALE: f64 = 1.093_741;

/// At deeper levels, rounding can swamp a real term.
const MAX_LEVEL: usize = 12;

/// The trial paths' points beyond twice the depth. A term of `count` may vanish at one length.
const EXTRA_POINTS: [usize; 3] = [2, 5, 11];

/// Beyond this many features, trying them all would take far longer than the call itself.
const MAX_UNSCREENED: usize = 4096;

/// Whether windows of this many points may have more zeros than any longer one. Only a logarithm
/// can, since the zeros of a short path's signature are those of its order.
pub(super) fn is_short(prepared: &Prepared, points: usize) -> bool {
    let longest =
        if prepared.pipeline.is_identity() { 2 } else { prepared.terms.shape.depth.min(MAX_LEVEL) };
    prepared.terms.is_logarithm() && points <= longest.max(2)
}

/// For any number of `points` or a short one. They are evenly spaced in time, unless `is_timed`.
pub(super) fn find(
    prepared: &Prepared,
    is_timed: bool,
    points: Option<usize>,
    context: Context,
) -> Result<Vec<usize>> {
    let (Prepared { pipeline, terms, .. }, shape, len) =
        (prepared, prepared.terms.shape, prepared.columns.len);
    if pipeline.is_identity() {
        // The logarithm of a single step is its level 1.
        let is_line = points.is_some() && !terms.strict;
        let levels =
            if is_line { prepared.fold_letters(0_u8, |_| 1, |a, b| a + b) } else { Vec::new() };
        return Ok((0..levels.len()).filter(|&feature| levels[feature] > 1).collect());
    }
    let (inputs, tamed) = (pipeline.inputs, pipeline.tamed());
    let (clocks, mut trials) = (tamed.clocks(TimeUnit::Number)?, Vec::new());
    for (trial, extra) in EXTRA_POINTS.into_iter().enumerate() {
        let points = points.unwrap_or(2 * shape.depth.min(MAX_LEVEL) + extra);
        let (values, times) = (rising(points, inputs, 2 * trial), rising(points, 1, 2 * trial + 1));
        let series =
            Series::new(Values::F64(&values), inputs, is_timed.then_some(Values::F64(&times)));
        match tamed.apply(&series, 0..points, &clocks, context.watch) {
            // A list that cannot take these values is left as it is.
            Err(Error::Invalid(_)) => return Ok(Vec::new()),
            Ok(path) if prepared.half_life().is_some() => trials.push(faded(&path, &tamed, points)),
            path => trials.push(path?),
        }
    }
    // Channels that are treated alike cancel alike, so two of each kind show whether any term does.
    let letters = tamed.typical_letters(2);
    if len > MAX_UNSCREENED && letters.len() < shape.channels && terms.chosen().is_none() {
        let narrow = |path: &Vec<f64>| {
            Ok(Paths::ragged([&path[..]], shape.channels)?.pick_channels(&letters))
        };
        let narrowed: Vec<_> = trials.iter().map(narrow).collect::<Result<_>>()?;
        let shape = Shape::new(letters.len(), shape.depth)?;
        let plain = prepared.of_plain_terms(Terms { shape, ..terms.clone() })?;
        if !outcomes(&plain, &narrowed, context)?.contains(&Trial::Noise) {
            return Ok(Vec::new());
        }
    }
    let outcomes = outcomes(&prepared.plain()?, &trials, context)?;
    Ok((0..len).filter(|&feature| outcomes[feature] < Trial::Real).collect())
}

/// What a feature was on the trial paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trial {
    /// Exactly zero, as the walk gives where the channels never move in a word's order.
    Zero,
    Noise,
    Real,
}

fn outcomes(plain: &Prepared, trials: &[Vec<f64>], context: Context) -> Result<Vec<Trial>> {
    let (row_len, shape) = (plain.columns.len, plain.terms.shape);
    memory::check(49.0 * row_len as f64, || format!("finding the zeros of {}", shape.describe()))?;
    let (mut outcomes, mut rows) = (vec![Trial::Zero; row_len], vec![0.0; 2 * row_len]);
    for path in trials {
        let rescaled: Vec<_> = path.iter().map(|value| value * RESCALE).collect();
        let pair = Paths::ragged([&path[..], &rescaled], shape.channels)?;
        plain.apply(&pair, &mut rows, Context { planner: &Unpruned, ..context })?;

        let variation = |letter: usize| {
            let values = path[letter..].iter().step_by(shape.channels);
            (values.clone().zip(values.skip(1)).map(|(from, to)| (to - from).abs()).sum::<f64>(), 1)
        };
        // The product of the letters' variations, and their number.
        let sizes = plain.fold_letters((1.0, 0), variation, |a, b| (a.0 * b.0, a.1 + b.1));
        for (feature, (size, level)) in sizes.into_iter().enumerate() {
            let (term, again) = (rows[feature], rows[row_len + feature] / RESCALE.powi(level));
            let largest = (1..=level).fold(size, |size, k| size / f64::from(k));
            let is_noise =
                term.abs() <= NOISE * largest && (term - again).abs() >= REPEATABLE * term.abs();
            let outcome = match is_noise && (1..=MAX_LEVEL as i32).contains(&level) {
                true if term == 0.0 && again == 0.0 => Trial::Zero,
                true => Trial::Noise,
                false => Trial::Real,
            };
            outcomes[feature] = outcomes[feature].max(outcome);
        }
        if outcomes.iter().all(|&outcome| outcome == Trial::Real) {
            break;
        }
    }
    Ok(outcomes)
}

/// The augmented path of some points, with its steps faded by an arbitrary half-life.
fn faded(path: &[f64], pipeline: &Pipeline, points: usize) -> Vec<f64> {
    let letters = pipeline.roles.len();
    let mut faded = vec![0.0; letters];
    for (step, point) in pipeline.observations(points).enumerate() {
        let weight = RESCALE.powi(point as i32 - points as i32);
        for at in step * letters..(step + 1) * letters {
            faded.push(faded[at] + weight * (path[at + letters] - path[at]));
        }
    }
    faded
}

/// Points that rise from about 2 to about 4 by irregular steps, so that few terms cancel.
fn rising(points: usize, channels: usize, seed: usize) -> Vec<f64> {
    let mut values = vec![2.0; points * channels];
    for at in 0..values.len() {
        let irregular = ((at * 8 + seed + 1) as f64).powf(1.37).sin().powi(2);
        values[at] =
            values[at.checked_sub(channels).unwrap_or(at)] + 4.0 * irregular / points as f64;
    }
    values
}
