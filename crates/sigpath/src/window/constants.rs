//! Gives the same bits to the features that are the same whatever the data.
//!
//! Computed, such a feature varies by rounding from row to row, and a scaler would blow that up.
//! Level 1 and the powers of one letter are exact already. Three kinds remain:
//!
//! - those that the augmentations make [vanish](super::vanishing);
//! - those of a channel that has no value yet, which are zero too;
//! - those of added channels alone, such as `S(t>visible)`. They come from a path of just those.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::letters::fold_letters;
use super::{Cut, Features, Slab, vanishing};
use crate::augment::{Clock, Role};
use crate::engine::Context;
use crate::number::Row;
use crate::runtime::cache::{self, Table};
use crate::{Paths, Result, Transform};

pub(crate) struct Constants {
    found: Arc<Found>,
    by_length: Option<Arc<ByLength>>,
    /// For each input channel, the features that it takes part in. Rarely needed.
    of_channel: Vec<OnceLock<Vec<usize>>>,
}

/// What follows from the options alone.
#[derive(Default)]
struct Found {
    vanishing: Vec<usize>,
    /// The features of added channels alone, but for those that depend on uneven times.
    added: Vec<Added>,
}

struct Added {
    feature: usize,
    needs: Needs,
    /// Its place among the features of a path of the added channels, and its value for two points.
    place: usize,
    of_two_points: f64,
}

/// What a feature depends on.
#[derive(Clone, Copy, Default)]
struct Needs {
    data: bool,
    /// Whether any time passes.
    time: bool,
    /// The number of points, and with `time`, their spacing.
    points: bool,
}

/// The features of a path of the added channels, by its number of points.
struct ByLength(BTreeMap<usize, Vec<f64>>);

impl Constants {
    /// For points that are evenly spaced in time, unless `is_timed`. `lengths` gives the numbers of
    /// points in the windows, if every path has the same ones.
    pub(crate) fn get(
        features: &Features,
        is_timed: bool,
        lengths: impl FnOnce() -> BTreeSet<usize>,
        context: Context,
    ) -> Result<Self> {
        let inputs = features.pipeline.inputs;
        let of_channel = vec![OnceLock::new(); inputs];
        if features.pipeline.is_identity() {
            return Ok(Self { found: Arc::default(), by_length: None, of_channel });
        }
        let key = (Transform { window: None, ..features.transform.clone() }, inputs, is_timed);
        let found = cache::get(&key, || Found::new(features, is_timed, context))?;
        let by_length = found.added.iter().any(|added| added.needs.points).then(|| {
            let key = (key, lengths());
            let row = |&points: &usize| {
                Ok((points, of_added_channels(features, points, features.clocks, context)?))
            };
            cache::get(&key, || key.1.iter().map(row).collect::<Result<_>>().map(ByLength))
        });
        Ok(Self { found, by_length: by_length.transpose()?, of_channel })
    }

    /// Sets those features in each of the slab's rows.
    pub(crate) fn write(&self, features: &Features, slab: &Slab, mut rows: Row) {
        let mut rest = rows.reborrow();
        for cut in slab.cuts.iter().take_while(|_| !self.found.added.is_empty()) {
            let (series, mut row) = (&slab.series[cut.series], rest.split_off(features.row_len));
            let has_time = series.elapsed(cut.points.start, cut.last()) > 0.0;
            let of_length = self.by_length.as_ref().and_then(|rows| rows.0.get(&cut.points.len()));
            for Added { feature, needs, place, of_two_points } in &self.found.added {
                let value = match needs {
                    _ if cut.points.is_empty() || (needs.time && !has_time) => None,
                    Needs { points: true, .. } => of_length.map(|row| row[*place]),
                    _ => Some(*of_two_points),
                };
                value.inspect(|&value| row.set(*feature, value));
            }
        }
        self.clear(features, slab, rows);
    }

    /// Sets just those that are zero.
    pub(crate) fn clear(&self, features: &Features, slab: &Slab, mut rows: Row) {
        if self.found.vanishing.is_empty() && !slab.has_unknown_channels() {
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
            for &feature in self.found.vanishing.iter().chain(unknown.flat_map(of_channel)) {
                row.set(feature, 0.0);
            }
        }
    }
}

impl Found {
    fn new(features: &Features, is_timed: bool, context: Context) -> Result<Self> {
        let Features { transform, pipeline, shape, .. } = *features;
        let mut added = Vec::new();
        // One added channel has only powers, unless the sums are strict.
        if pipeline.added_count() + usize::from(transform.strict) > 1 {
            let has_one_clock = features.clocks.len() == 1 && !transform.strict;
            let of_letter = |letter: usize| match pipeline.roles[letter] {
                Role::Data { .. } => Needs { data: true, ..Needs::default() },
                Role::Time(unit) => {
                    Needs { data: false, time: true, points: unit.is_some() || !has_one_clock }
                }
                Role::Count => Needs { points: true, ..Needs::default() },
                Role::Visible => Needs::default(),
            };
            let both = |a: Needs, b: Needs| Needs {
                data: a.data || b.data,
                time: a.time || b.time,
                points: a.points || b.points,
            };
            let needs = fold_letters(transform, shape, Needs::default(), of_letter, both);
            let without_data = needs.into_iter().enumerate().filter(|(_, needs)| !needs.data);
            // Times in any unit will do, since no feature that has one takes its value from here.
            let clocks: Vec<_> =
                features.clocks.iter().map(|&clock| Clock { unit: None, ..clock }).collect();
            let values = of_added_channels(features, 2, &clocks, context)?;
            for (place, ((feature, needs), of_two_points)) in without_data.zip(values).enumerate() {
                if !(is_timed && needs.time && needs.points) {
                    added.push(Added { feature, needs, place, of_two_points });
                }
            }
        }
        Ok(Self { vanishing: vanishing::find(features, is_timed, context)?, added })
    }
}

/// The features of just the added channels of some evenly spaced points. They are those of the
/// whole path that have no data in them, in the same order, in any basis.
fn of_added_channels(
    features: &Features,
    points: usize,
    clocks: &[Clock],
    context: Context,
) -> Result<Vec<f64>> {
    let (letters, mut plain) = (features.pipeline.added_count(), features.transform.plain());
    if let Some(words) = &mut plain.terms.words {
        let kept = words.iter().filter(|word| word.iter().all(|&letter| letter < letters));
        // One more word at the end keeps the list from being empty.
        *words = kept.cloned().chain([vec![0]]).collect();
    }
    let values = features.pipeline.added_channels(points, clocks, context.watch)?;
    let path = Paths::ragged([&values[..]], letters)?;
    let mut row = vec![0.0; plain.feature_count(letters)?];
    plain.apply_in(&path, &mut row, context).map(|()| row)
}

impl Table for Found {
    fn bytes(&self) -> usize {
        size_of_val(self.vanishing.as_slice()) + size_of_val(self.added.as_slice())
    }
}

impl Table for ByLength {
    fn bytes(&self) -> usize {
        self.0.values().map(|row| size_of_val(row.as_slice())).sum()
    }
}
