//! Sets to exactly zero the features that are zero whatever the data.
//!
//! An augmentation can make a term vanish for every path: by forbidding an order of moves, or by
//! closing the path. Computed, such a term is rounding noise, which a scaler would blow up into a
//! feature. They are found once, by trying a few arbitrary paths.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Cut, Features, Slab};
use crate::augment::Pipeline;
use crate::basis::Brackets;
use crate::engine::{Context, Unpruned};
use crate::number::{Row, Values};
use crate::runtime::Watch;
use crate::runtime::cache::{self, Table};
use crate::series::Series;
use crate::transform::Terms;
use crate::{Augmentation, Basis, Duration, Error, Paths, Result, Shape, TimeUnit, Transform};

/// Noise is below this share of a term's largest possible size. So are some real terms.
const NOISE: f64 = 1e-13;

/// A real term scales with its path to within this share of itself, and noise does not.
const REPEATABLE: f64 = 1e-4;
const RESCALE: f64 = 1.093_741;

/// At deeper levels, rounding can swamp a real term.
const MAX_LEVEL: usize = 12;

/// The trial paths' points beyond twice the depth. A term of `count` may vanish at one length.
const EXTRA_POINTS: [usize; 3] = [2, 5, 11];

pub(crate) struct Zeros {
    /// The features that vanish for every path.
    always: Arc<Vanishing>,
    /// For each input channel, the features that it takes part in. Rarely needed.
    of_channel: Vec<OnceLock<Vec<usize>>>,
}

#[derive(Default)]
struct Vanishing(Vec<usize>);

impl Table for Vanishing {
    fn bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}

impl Zeros {
    /// For points that are evenly spaced in time, unless `is_timed`.
    pub(crate) fn get(features: &Features, is_timed: bool, context: Context) -> Result<Self> {
        let inputs = features.pipeline.inputs;
        let Features { transform, shape, .. } = *features;
        let always = if shape.channels == 1 && transform.terms.basis.is_some() && !transform.strict
        {
            // The logarithm of a line is its level 1, at any depth.
            let levels = fold_letters(transform, shape, 0, |_| 1, |a, b| a + b);
            Arc::new(Vanishing((0..levels.len()).filter(|&feature| levels[feature] > 1).collect()))
        } else if features.pipeline.is_identity() {
            Arc::default()
        } else {
            let transform = Transform { window: None, ..features.transform.clone() };
            cache::get(&(transform, inputs, is_timed), || find(features, is_timed, context))?
        };
        Ok(Self { always, of_channel: vec![OnceLock::new(); inputs] })
    }

    /// Clears those features in each row, and those of any channel that has no value in the window.
    pub(crate) fn apply(&self, features: &Features, slab: &Slab, mut rows: Row) {
        if self.always.0.is_empty() && slab.series.iter().all(|series| series.known_from.is_empty())
        {
            return;
        }
        for Cut { series, points } in &slab.cuts {
            let (series, mut row) = (&slab.series[*series], rows.split_off(features.row_len));
            let unknown = (0..series.known_from.len())
                .filter(|&channel| series.is_unknown(channel, points.end));
            let of_channel = |channel: usize| {
                self.of_channel[channel].get_or_init(|| {
                    let is_from = |letter| features.pipeline.source(letter) == Some(channel);
                    let holds =
                        fold_letters(features.transform, features.shape, false, is_from, |a, b| {
                            a || b
                        });
                    (0..holds.len()).filter(|&feature| holds[feature]).collect()
                })
            };
            for &feature in self.always.0.iter().chain(unknown.flat_map(of_channel)) {
                row.set(feature, 0.0);
            }
        }
    }
}

fn find(features: &Features, is_timed: bool, context: Context) -> Result<Vanishing> {
    let Features { transform, shape, row_len, .. } = *features;
    let inputs = features.pipeline.inputs;
    let pipeline = Pipeline::get(&tamed(&transform.augment), inputs, transform.names.as_deref())?;
    let clocks = pipeline.clocks(TimeUnit::Number)?;
    let plain = transform.plain();
    let (mut vanishes, mut rows) = (vec![true; row_len], vec![0.0; 2 * row_len]);
    for (trial, extra) in EXTRA_POINTS.into_iter().enumerate() {
        let points = 2 * shape.depth.min(MAX_LEVEL) + extra;
        let (values, times) = (rising(points, inputs, 2 * trial), rising(points, 1, 2 * trial + 1));
        let series =
            Series::new(Values::F64(&values), inputs, is_timed.then_some(Values::F64(&times)));
        let path = match pipeline.apply(&series, 0..points, &clocks, context.watch) {
            // A list that cannot take these values is left as it is.
            Err(Error::Invalid(_)) => return Ok(Vanishing::default()),
            path => path?,
        };
        let rescaled: Vec<_> = path.iter().map(|value| value * RESCALE).collect();
        let pair = Paths::ragged([&path[..], &rescaled], shape.channels)?;
        plain.apply_in(&pair, &mut rows, Context { planner: &Unpruned, ..context })?;

        let variation = |letter: usize| {
            let values = path[letter..].iter().step_by(shape.channels);
            (values.clone().zip(values.skip(1)).map(|(from, to)| (to - from).abs()).sum::<f64>(), 1)
        };
        let sizes =
            fold_letters(transform, shape, (1.0, 0), variation, |a, b| (a.0 * b.0, a.1 + b.1));
        for (feature, (size, level)) in sizes.into_iter().enumerate() {
            let (term, again) =
                (rows[feature], rows[row_len + feature] / RESCALE.powi(level as i32));
            let largest = (1..=level).fold(size, |size, k| size / k as f64);
            let is_noise =
                term.abs() <= NOISE * largest && (term - again).abs() >= REPEATABLE * term.abs();
            vanishes[feature] &= (1..=MAX_LEVEL).contains(&level) && is_noise;
        }
        if !vanishes.contains(&true) {
            break;
        }
    }
    Ok(Vanishing((0..row_len).filter(|&feature| vanishes[feature]).collect()))
}

/// The steps with their units and basepoints near 1. Values that were zero or equal still are.
fn tamed(steps: &[Augmentation]) -> Vec<Augmentation> {
    let mut seen = vec![0.0];
    let mut near_one = |&value: &f64| {
        let index = seen.iter().position(|&known| known == value).unwrap_or_else(|| {
            seen.push(value);
            seen.len() - 1
        });
        if index == 0 { 0.0 } else { 0.3 + (index as f64 * std::f64::consts::SQRT_2).fract() / 2.0 }
    };
    let tame = |step: &Augmentation| match step {
        Augmentation::Time(unit) => Augmentation::Time(unit.map(|_| Duration::Number(1.0))),
        Augmentation::Basepoint(channels, Some(point)) => Augmentation::Basepoint(
            channels.clone(),
            Some(point.iter().map(&mut near_one).collect()),
        ),
        step => step.clone(),
    };
    steps.iter().map(tame).collect()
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

/// For each feature, the `join` of `letter` over the letters of its word or bracket.
fn fold_letters<T: Copy>(
    transform: &Transform,
    shape: Shape,
    empty: T,
    letter: impl Fn(usize) -> T,
    join: impl Fn(T, T) -> T,
) -> Vec<T> {
    let letters: Vec<T> = (0..shape.channels).map(letter).collect();
    let mut folds = letters.clone();
    let kept: Range<usize> = match &transform.terms {
        Terms { words: Some(words), .. } => {
            folds = words
                .iter()
                .map(|word| word.iter().fold(empty, |fold, &letter| join(fold, letters[letter])))
                .collect();
            0..folds.len()
        }
        Terms { basis: None | Some(Basis::Expanded), areas, .. } => {
            for word in shape.channels..shape.terms() as usize {
                folds.push(join(folds[word / shape.channels - 1], letters[word % shape.channels]));
            }
            if *areas { shape.channels..folds.len() } else { 0..folds.len() }
        }
        Terms { basis: Some(basis), .. } => {
            let brackets =
                Brackets::new(shape, *basis, &Watch::default()).expect("nothing interrupts it");
            for (left, right) in (0..brackets.len()).filter_map(|element| brackets.halves(element))
            {
                folds.push(join(folds[left], folds[right]));
            }
            0..folds.len()
        }
    };
    transform.constant.then_some(empty).into_iter().chain(folds[kept].iter().copied()).collect()
}
