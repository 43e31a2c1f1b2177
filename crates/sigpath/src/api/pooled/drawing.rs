//! Draws the scales, their functionals, their thresholds and their ferns.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};

use super::grid::{Grid, Gridding};
use super::pooling::{KINDS, RandomFunctional, Scale};
use super::windows::{Cells, Windows};
use crate::base::{Result, Watch};
use crate::input::{Series, TimeUnit};

/// Window lengths are geometric, from [`SHORTEST`] to the usual length of a series.
const SCALES: usize = 16;
const SHORTEST: f64 = 3.0;
/// Ferns share their tests, since a functional costs ten times what a fern does.
const FERNS_PER_FUNCTIONAL: usize = 2;
/// The most channels that one functional reads.
const MOST_CHANNELS: usize = 3;
/// The windows that each scale is fitted to, and the most series and values that they come from.
const SAMPLE_WINDOWS: usize = 512;
const SAMPLE_SERIES: usize = 256;
const SAMPLE_VALUES: usize = 1 << 22;
/// Added to the correlations' diagonal, so that whitening does not blow up what hardly varies.
const RIDGE: f64 = 0.002;
/// Added to a threshold, so that rounding does not decide a window that ties with it, as flat ones do.
const MARGIN: f64 = 1e-4;

pub(super) fn scales(
    gridding: &Gridding,
    series: &[Series],
    unit: TimeUnit,
    features: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Scale>> {
    let lens = series.iter().enumerate().map(|(path, one)| gridding.len(path, one, unit));
    let (mut lens, random) = (lens.collect::<Result<Vec<_>>>()?, &mut Rng::with_seed(seed));
    let (mut order, mut grids, mut values) = (Vec::from_iter(0..series.len()), Vec::new(), 0);
    random.shuffle(&mut order);
    for &path in order.iter().take(SAMPLE_SERIES) {
        if values < SAMPLE_VALUES {
            let mut grid = Grid::default();
            gridding.fill(&mut grid, path, &series[path], unit, watch)?;
            values += grid.len * gridding.channels();
            grids.push(grid);
        }
    }
    let usual = *lens.select_nth_unstable(series.len() / 2).1;
    let (ferns, longest) = (features.div_ceil(KINDS), (usual as f64).max(SHORTEST));
    let count = SCALES.min(ferns);
    let start = |scale: usize| (ferns * scale / count * KINDS).min(features);
    let scale = |scale: usize| {
        let share = if count > 1 { scale as f64 / (count - 1) as f64 } else { 0.5 };
        let windows = Windows::new(
            SHORTEST * (longest / SHORTEST).powf(share),
            usual,
            scale.is_multiple_of(2),
        )?;
        draw(windows, &grids, gridding.channels(), start(scale + 1) - start(scale), random, watch)
    };
    (0..count).map(scale).collect()
}

fn draw(
    windows: Windows,
    grids: &[Grid],
    channels: usize,
    features: usize,
    random: &mut Rng,
    watch: &Watch,
) -> Result<Scale> {
    let ferns = features.div_ceil(KINDS);
    let mut some_channels = || {
        let count = random.usize(1..=channels.min(MOST_CHANNELS));
        random.choose_multiple(0..channels, count)
    };
    let reads =
        Vec::from_iter((0..ferns.div_ceil(FERNS_PER_FUNCTIONAL).max(3)).map(|_| some_channels()));
    let mut channels = reads.concat();
    channels.sort_unstable();
    channels.dedup();

    let place = |_| {
        let grid = &grids[random.usize(..grids.len())];
        (grid, random.usize(..windows.count(grid)))
    };
    let places = Vec::from_iter((0..SAMPLE_WINDOWS).map(place));
    let sample =
        |&channel: &usize| watch.spend(1 << 17).map(|()| Sample::new(&windows, &places, channel));
    let samples = channels.iter().map(sample).collect::<Result<Vec<_>>>()?;

    let functional = |read: &Vec<usize>| {
        let read = Vec::from_iter(
            read.iter().map(|channel| channels.partition_point(|other| other < channel)),
        );
        let weights =
            Vec::from_iter(read.iter().map(|&channel| samples[channel].random_weights(random)));
        let at = |window: usize| -> f64 {
            read.iter()
                .zip(&weights)
                .map(|(&channel, weights)| samples[channel].terms.column(window).dot(weights))
                .sum()
        };
        // A threshold of zero asks only about the window's shape, whatever its size.
        let first = if random.bool() { 0.0 } else { at(random.usize(..SAMPLE_WINDOWS)) };
        let thresholds = [first, at(random.usize(..SAMPLE_WINDOWS))]
            .map(|threshold| (threshold + MARGIN) as f32);
        RandomFunctional {
            weights: weights.iter().flatten().map(|&weight| weight as f32).collect(),
            channels: read,
            thresholds,
        }
    };
    let functionals = Vec::from_iter(reads.iter().map(functional));
    let ferns =
        (0..ferns).map(|_| [(); 3].map(|()| random.usize(..2 * functionals.len()))).collect();
    Ok(Scale { windows, channels, functionals, ferns, features })
}

/// One channel's terms in some windows.
struct Sample {
    /// A column for each window.
    terms: DMatrix<f64>,
    /// Turns independent weights into those whose functional varies alike in every direction.
    whitening: DMatrix<f64>,
}

impl Sample {
    fn new(windows: &Windows, places: &[(&Grid, usize)], channel: usize) -> Self {
        let (len, means, cells) = (windows.terms(), &mut Vec::new(), &mut Cells::default());
        let mut terms = Vec::with_capacity(len * places.len());
        for &(grid, window) in places {
            windows.cut(grid, channel, (window, 1), means, cells);
            terms.extend(windows.first_terms(cells));
        }
        let terms = DMatrix::from_vec(len, places.len(), terms);
        let (mean, mut centred) = (terms.column_mean(), terms.clone());
        centred.column_iter_mut().for_each(|mut column| column -= &mean);
        let covariance = &centred * centred.transpose() / places.len() as f64;
        // A term that varies by no more than its rounding gets no weight.
        let scales = covariance
            .diagonal()
            .map(|variance| if variance > 1e-30 { variance.sqrt().recip() } else { 0.0 });
        let scales = DMatrix::from_diagonal(&scales);
        let correlation = &scales * covariance * &scales + DMatrix::identity(len, len) * RIDGE;
        let root = correlation.cholesky().expect("a ridge makes correlations positive definite");
        let whitening = root
            .l()
            .solve_lower_triangular(&scales)
            .expect("the root has no zero on its diagonal")
            .transpose();
        Self { terms, whitening }
    }

    fn random_weights(&self, random: &mut Rng) -> DVector<f64> {
        // Box and Muller's normal numbers.
        let normal = |_, _| {
            (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
        };
        &self.whitening * DVector::from_fn(self.terms.nrows(), normal)
    }
}
