//! Familiar statistics, each read from the signature of the right augmented path.

use super::Functional;
use crate::base::sealed::{Float as _, Sample as _};
use crate::base::{
    Error, Execution, Place, Result, Row, Sample, Values, memory, require, sealed, with_row,
};
use crate::compute::{CheckedPaths, Prepared, Slab};
use crate::engine::Context;
use crate::input::{Cut, Missing, Paths, Series, overflow};
use crate::math::Word;
use crate::spec::{Augmentation, Transform, Window};

/// The shifted values that are held at once.
const SHIFTED_VALUES: usize = 1 << 20;

/// A statistic of one or two channels, given by position. Below, `L` is a lead and `G` a lag, and
/// `n` is the window's number of points.
///
/// ```
/// use sigpath::{Execution, Missing, Paths, Statistic};
///
/// let series = Paths::even(&[1.0, 3.0, 2.0, 5.0], 4, 1)?;
/// let variance = Statistic::RealisedVariance(0);
/// assert_eq!(variance.apply(&series, None, Missing::Raise, &Execution::default())?, [14.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// The last value: `S(x)` after a basepoint.
    Endpoint(usize),
    /// The average over time: `S(x, t)` after time and a basepoint. If no time passes, the last
    /// value.
    WindowAverage(usize),
    /// The sum of squared steps: `S(L, G) − S(G, L)` after lead-lag.
    RealisedVariance(usize),
    /// The sum of products of two channels' steps: `S(Lᵢ, Gⱼ) − S(Gᵢ, Lⱼ)` after lead-lag.
    RealisedCovariance(usize, usize),
    /// The mean of the values: `S(x) / n` after a running total.
    Mean(usize),
    /// The variance of the values, for a channel and a `ddof`:
    /// `((n − 1) S(L, G) − (n + 1) S(G, L)) / (n (n − ddof))` after a running total and lead-lag.
    Variance(usize, usize),
    /// The realised covariance of an asset with a market, over the market's realised variance.
    RealisedBeta(usize, usize),
    /// The realised covariance over the root of the product of the realised variances.
    RealisedCorrelation(usize, usize),
}

/// The realised covariance of two of `channels` channels, after lead-lag.
fn covariance(i: usize, j: usize, channels: usize) -> Functional {
    Functional::new([(vec![i, channels + j], 1.0), (vec![channels + i, j], -1.0)])
}

impl Statistic {
    /// The input channels that are picked before anything else.
    pub fn channels(self) -> Vec<usize> {
        match self {
            Self::Endpoint(i)
            | Self::WindowAverage(i)
            | Self::RealisedVariance(i)
            | Self::Mean(i)
            | Self::Variance(i, _) => vec![i],
            Self::RealisedCovariance(i, j)
            | Self::RealisedBeta(i, j)
            | Self::RealisedCorrelation(i, j) => vec![i, j],
        }
    }

    /// The names of the augmentations that the picked channels get.
    pub fn augment(self) -> &'static [&'static str] {
        match self {
            Self::Endpoint(_) => &["basepoint"],
            Self::WindowAverage(_) => &["time", "basepoint"],
            Self::Mean(_) => &["cumsum"],
            Self::Variance(..) => &["cumsum", "lead_lag"],
            _ => &["lead_lag"],
        }
    }

    /// The depth of the signature that it is read from.
    pub fn depth(self) -> usize {
        if matches!(self, Self::Endpoint(_) | Self::Mean(_)) { 1 } else { 2 }
    }

    /// The functional for a window of `points` points. The two ratios have none.
    pub fn functional(self, points: usize) -> Result<Functional> {
        let is_ratio = matches!(self, Self::RealisedBeta(..) | Self::RealisedCorrelation(..));
        require!(
            !is_ratio,
            "this statistic is a ratio of realised covariances and variances, not one functional"
        );
        require!(
            points >= self.fewest_points(),
            "this statistic needs at least {} points, not {points}",
            self.fewest_points()
        );
        Ok(self.parts(points).swap_remove(0))
    }

    /// With fewer points than this, it is NaN.
    fn fewest_points(self) -> usize {
        match self {
            Self::Endpoint(_) | Self::WindowAverage(_) | Self::Mean(_) => 1,
            Self::Variance(_, ddof) => ddof.saturating_add(1),
            _ => 0,
        }
    }

    /// The functionals whose values [`Self::combine`] takes.
    fn parts(self, points: usize) -> Vec<Functional> {
        let (n, term) = (points as f64, |word: &[usize], coefficient| {
            Functional::new([(word.to_vec(), coefficient)])
        });
        match self {
            Self::Endpoint(_) => vec![term(&[0], 1.0)],
            Self::WindowAverage(_) => vec![term(&[1, 0], 1.0), term(&[0], 1.0), term(&[1], 1.0)],
            Self::RealisedVariance(_) => vec![covariance(0, 0, 1)],
            Self::RealisedCovariance(..) => vec![covariance(0, 1, 2)],
            Self::Mean(_) => vec![term(&[0], 1.0 / n)],
            Self::Variance(_, ddof) => vec![
                (term(&[0, 1], n - 1.0) + term(&[1, 0], -n - 1.0))
                    * (1.0 / (n * (n - ddof as f64))),
            ],
            Self::RealisedBeta(..) => vec![covariance(0, 1, 2), covariance(1, 1, 2)],
            Self::RealisedCorrelation(..) => {
                vec![covariance(0, 1, 2), covariance(0, 0, 2), covariance(1, 1, 2)]
            }
        }
    }

    fn combine(self, parts: &[f64]) -> f64 {
        match (self, parts) {
            (Self::WindowAverage(_), &[_, 0.0, last]) => last,
            (Self::RealisedBeta(..), &[_, 0.0]) => f64::NAN,
            (Self::RealisedBeta(..), &[covariance, market]) => covariance / market,
            (Self::RealisedCorrelation(..), &[covariance, a, b]) => {
                (covariance / (a.sqrt() * b.sqrt())).clamp(-1.0, 1.0)
            }
            _ => parts[0],
        }
    }

    /// The statistic of each path, or of each window of each path in turn. It is NaN where it is
    /// not defined, as for the mean of no points or the beta against a market that never moves.
    pub fn apply<E: Sample>(
        self,
        paths: &Paths<E>,
        window: Option<&Window>,
        missing: Missing,
        execution: &Execution,
    ) -> Result<Vec<E::Float>> {
        require!(
            !matches!(window, Some(Window::Several(_))),
            "a statistic takes one window, not a list"
        );
        let is_realised = self.augment() == ["lead_lag"];
        require!(
            is_realised || !matches!(window, Some(Window::Fading(_))),
            "this statistic is of a window's points, which do not fade; only realised ones take a fading window"
        );
        let channels = self.channels();
        for &channel in &channels {
            require!(
                channel < paths.channels(),
                "there is no channel {channel}; the paths have {}, counted from 0",
                paths.channels()
            );
        }
        let picked = paths.pick_channels(&channels);
        let picked = paths.with_values(&picked, channels.len());
        let in_input = |place: Place| Place { channel: channels[place.channel], ..place };
        Context::enter(execution, |context| self.apply_to_picked(&picked, window, missing, context))
            .map_err(|error| match error {
                Error::Missing(place) => Error::Missing(in_input(place)),
                Error::Infinite(place) => Error::Infinite(in_input(place)),
                Error::Overflow { float, .. } => overflow(float, picked.iter().flatten()),
                error => error,
            })
    }

    fn apply_to_picked<E: Sample>(
        self,
        paths: &Paths<E>,
        window: Option<&Window>,
        missing: Missing,
        context: Context,
    ) -> Result<Vec<E::Float>> {
        let words: Vec<Word> = self
            .parts(self.fewest_points().max(2))
            .iter()
            .flat_map(|part| part.terms().keys().cloned())
            .collect();
        let augment = self
            .augment()
            .iter()
            .map(|name| Augmentation::new(name, Vec::new()))
            .collect::<Result<_>>()?;
        let transform = &Transform::signature(self.depth())
            .augment(augment)
            .words(words.clone())
            .missing(missing)
            .window(window.cloned());
        let prepared = &Prepared::new(transform, paths.channels())?;
        let rows: usize = prepared.row_counts(paths)?.sum();
        memory::check(8.0 * rows as f64, || format!("{rows} rows"))?;
        let (checked, mut out) =
            (CheckedPaths::new(paths, prepared, context.watch)?, vec![E::Float::ZERO; rows]);
        CheckedPaths::for_each_slab(
            &[checked],
            1,
            E::Float::erase_row(&mut out),
            context,
            &|slabs, mut out, context| {
                let slab = &slabs[0];
                let mut terms = vec![0.0; slab.cuts.len() * words.len()];
                match self {
                    Self::Variance(..) => compute_shifted(prepared, slab, &mut terms, context)?,
                    _ => prepared.compute(slab, Row::F64(&mut terms), context)?,
                }
                let (mut parts, mut values) = ((usize::MAX, Vec::new()), Vec::new());
                for (row, (Cut { series, points }, terms)) in
                    slab.cuts.iter().zip(terms.chunks_exact(words.len())).enumerate()
                {
                    let n = if slab.series[*series].is_unknown(0, points.end) {
                        0
                    } else {
                        points.len()
                    };
                    if parts.0 != n
                        && (parts.1.is_empty()
                            || matches!(self, Self::Mean(_) | Self::Variance(..)))
                    {
                        parts = (
                            n,
                            self.parts(n).iter().map(|part| by_position(part, &words)).collect(),
                        );
                    }
                    values.clear();
                    values.extend(parts.1.iter().map(|part: &Vec<(usize, f64)>| {
                        part.iter().fold(0.0, |sum, &(at, c)| sum + c * terms[at])
                    }));
                    out.set(
                        row,
                        if n < self.fewest_points() { f64::NAN } else { self.combine(&values) },
                    );
                }
                for &(row, factor) in &slab.dilations {
                    // A ratio of two terms of level 2 stays as it is when both fade.
                    let is_ratio =
                        matches!(self, Self::RealisedBeta(..) | Self::RealisedCorrelation(..));
                    let scale = if is_ratio && !factor.is_nan() { 1.0 } else { factor * factor };
                    with_row!(&mut out, out => out[row] = sealed::Float::from_f64(out[row].to_f64() * scale));
                }
                Ok(())
            },
        )?;
        let fits = out.iter().all(|value| !value.to_f64().is_infinite());
        if fits {
            Ok(out)
        } else {
            Err(Error::Overflow { float: E::Float::NAME, largest: f64::NAN })
        }
    }
}

/// A functional's coefficients, by each word's position in `words`.
fn by_position(functional: &Functional, words: &[Word]) -> Vec<(usize, f64)> {
    let position = |word| {
        words
            .iter()
            .position(|known| known == word)
            .expect("a statistic uses the same words for any window")
    };
    functional.terms().iter().map(|(word, &coefficient)| (position(word), coefficient)).collect()
}

/// Computes each window of one channel less one of its own points, since the variance's formula
/// cancels for values far from zero. Windows that hold the same point still share their work.
fn compute_shifted(
    prepared: &Prepared,
    slab: &Slab,
    mut terms: &mut [f64],
    context: Context,
) -> Result<()> {
    let mut rest = &slab.cuts[..];
    while !rest.is_empty() {
        let (mut shifted, mut cuts, mut held) = (Vec::<Vec<f64>>::new(), Vec::new(), 0);
        while let Some(first) = rest.first().filter(|_| held < SHIFTED_VALUES) {
            let pivot = first.points.end.saturating_sub(1);
            let holds_pivot =
                |cut: &&Cut| cut.series == first.series && cut.points.contains(&pivot);
            let count = if first.points.is_empty() {
                1
            } else {
                rest.iter().take_while(holds_pivot).count()
            };
            let group = rest.split_off(..count).expect("the group was counted from the rest");
            let (start, end) = group.iter().fold((usize::MAX, 0), |(start, end), cut| {
                (cut.points.start.min(start), cut.points.end.max(end))
            });
            cuts.extend(group.iter().map(|cut| Cut {
                series: shifted.len(),
                points: cut.points.start - start..cut.points.end - start,
            }));
            shifted.push(
                (start..end)
                    .map(|point| slab.series[first.series].values.change(pivot, point))
                    .collect(),
            );
            held += end - start;
            context.watch.spend(8 * (end - start))?;
        }
        let series =
            shifted.iter().map(|values| Series::new(Values::F64(values), 1, None)).collect();
        let rows = terms
            .split_off_mut(..cuts.len() * prepared.columns.len)
            .expect("there is a row for each window");
        prepared.compute(&Slab { series, cuts, ..Slab::default() }, Row::F64(rows), context)?;
    }
    Ok(())
}
