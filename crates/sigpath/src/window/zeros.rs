//! Sets to exactly zero the features that are zero whatever the data.
//!
//! An augmentation can make a term vanish for every path: by forbidding an order of moves, or by
//! closing the path. Computed, such a term is rounding noise, which a scaler would blow up into a
//! feature. They are found once, by trying a few arbitrary paths.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Cut, Features, Slab};
use crate::basis::Brackets;
use crate::engine::{Cheapest, Context};
use crate::number::{Row, Values};
use crate::runtime::Watch;
use crate::runtime::cache::{self, Table};
use crate::series::Series;
use crate::transform::Terms;
use crate::{Augmentation, Basis, Result, Shape, TimeUnit, Transform};

/// The share of a term's largest possible size below which it is noise on the trial paths.
const NOISE: f64 = 1e-13;

/// At deeper levels, a real term can be as small as that.
const MAX_LEVEL: usize = 12;

const TRIALS: usize = 2;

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
    let (shape, inputs) = (features.shape, features.pipeline.inputs);
    // Units and magnitudes make no term vanish, so the trials keep everything near 1.
    let near_one = |value: &f64| {
        if *value == 0.0 { 0.0 } else { value / value.abs().log2().floor().exp2() * 0.7 }
    };
    let tamed = |step: &Augmentation| match step {
        Augmentation::Time(unit) => Augmentation::Time(unit.map(|_| crate::Duration::Number(1.0))),
        Augmentation::Basepoint(channels, Some(point)) => {
            Augmentation::Basepoint(channels.clone(), Some(point.iter().map(near_one).collect()))
        }
        step => step.clone(),
    };
    let transform =
        &features.transform.clone().augment(features.transform.augment.iter().map(tamed).collect());
    let pipeline = &*transform.pipeline(inputs)?;
    let clocks = &pipeline.clocks(TimeUnit::Number)?;
    let points = 2 * shape.depth.min(MAX_LEVEL) + 2;

    let mut vanishes = vec![true; features.row_len];
    let mut row = vec![0.0; features.row_len];
    for trial in 0..TRIALS {
        let values = rising(points, inputs, 2 * trial);
        let times = rising(points, 1, 2 * trial + 1);
        let series =
            Series::new(Values::F64(&values), inputs, is_timed.then_some(Values::F64(&times)));
        // A list that cannot take these values is left as it is.
        let Ok(path) = pipeline.apply(&series, 0..points, clocks) else {
            return Ok(Vanishing::default());
        };
        let slab = Slab { series: vec![series], cuts: vec![Cut { series: 0, points: 0..points }] };
        Features { transform, pipeline, clocks, ..*features }.compute(
            &slab,
            Row::F64(&mut row),
            Context { planner: &Cheapest, ..context },
        )?;

        let variation = |letter: usize| {
            let values = path[letter..].iter().step_by(shape.channels);
            (values.clone().zip(values.skip(1)).map(|(from, to)| (to - from).abs()).sum::<f64>(), 1)
        };
        let sizes =
            fold_letters(transform, shape, (1.0, 0), variation, |a, b| (a.0 * b.0, a.1 + b.1));
        for ((vanishes, term), (size, level)) in vanishes.iter_mut().zip(&row).zip(sizes) {
            let factorial: f64 = (1..=level).map(|k| k as f64).product();
            *vanishes &= (1..=MAX_LEVEL).contains(&level) && term.abs() <= NOISE * size / factorial;
        }
    }
    Ok(Vanishing((0..vanishes.len()).filter(|&feature| vanishes[feature]).collect()))
}

/// Points that rise from about 2 to about 4 by irregular steps, so that few terms cancel.
fn rising(points: usize, channels: usize, seed: usize) -> Vec<f64> {
    let mut values = vec![2.0; points * channels];
    for at in 0..values.len() {
        let irregular = ((at * 4 + seed + 1) as f64).powf(1.37).sin().powi(2);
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
