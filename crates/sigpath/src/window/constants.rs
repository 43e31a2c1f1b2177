//! Gives the same bits to the features that are the same whatever the data.
//!
//! Computed, such a feature varies by rounding from row to row, and a scaler would blow that up.
//! Level 1 and the powers of one letter are exact already. Three kinds remain:
//!
//! - those that the augmentations make [vanish](super::vanishing);
//! - those of a channel that has no value yet, which are zero too;
//! - those of [added channels](super::added) alone, such as `S(t>visible)`.

use std::sync::{Arc, OnceLock};

use super::added::AddedChannels;
use super::letters::fold_letters;
use super::{Cut, Features, Slab, vanishing};
use crate::augment::Role;
use crate::engine::Context;
use crate::number::Row;
use crate::runtime::Watch;
use crate::runtime::cache::{self, Table};
use crate::{Result, Transform};

pub(crate) struct Constants {
    found: Arc<Found>,
    is_timed: bool,
    /// For each input channel, the features that it takes part in. Rarely needed.
    of_channel: Vec<OnceLock<Vec<usize>>>,
}

/// What follows from the options alone.
#[derive(Default)]
struct Found {
    vanishing: Vec<usize>,
    /// A short window's number of points, and the features that vanish for that many.
    when_short: Option<(usize, Vec<usize>)>,
    /// The features of added channels alone, each with what it depends on, and their values.
    added: Option<(Vec<(usize, Needs)>, AddedChannels)>,
}

/// What a feature depends on.
#[derive(Clone, Copy, Default)]
struct Needs {
    data: bool,
    time: bool,
    /// The number of points, and with `time`, their spacing.
    points: bool,
}

impl Constants {
    /// For points that are evenly spaced in time, unless `is_timed`, and for windows that all have
    /// `window_len` points, if that is known.
    pub(crate) fn get(
        features: &Features,
        is_timed: bool,
        window_len: Option<usize>,
        context: Context,
    ) -> Result<Self> {
        let (inputs, short) = (
            features.pipeline.inputs,
            window_len.filter(|&len| vanishing::is_short(features, len)),
        );
        let found = if features.pipeline.is_identity() && short.is_none() {
            Arc::default()
        } else {
            let transform = Transform { window: None, ..features.transform.clone() };
            let build = || Found::new(features, is_timed, short, context);
            cache::get(&(transform, inputs, is_timed, short), build)?
        };
        Ok(Self { found, is_timed, of_channel: vec![OnceLock::new(); inputs] })
    }

    /// Sets those features in each of the slab's rows. Those that depend on a window's points are
    /// set only if the slab `has_every_point`, as that of a stream may not.
    pub(crate) fn write(
        &self,
        features: &Features,
        slab: &Slab,
        has_every_point: bool,
        mut rows: Row,
        watch: &Watch,
    ) -> Result<()> {
        self.write_added(features, slab, has_every_point, rows.reborrow(), watch)?;
        self.clear(features, slab, rows);
        Ok(())
    }

    fn write_added(
        &self,
        features: &Features,
        slab: &Slab,
        has_every_point: bool,
        mut rows: Row,
        watch: &Watch,
    ) -> Result<()> {
        let Some((added, channels)) = &self.found.added else { return Ok(()) };
        let by_points = has_every_point && added.iter().any(|(_, needs)| needs.points);
        // Neighbouring windows nearly always have the same values.
        let mut known = (None, Vec::new());
        for cuts in slab.cuts.chunk_by(|a, b| a.series == b.series) {
            let series = &slab.series[cuts[0].series];
            let is_even = by_points && (!self.is_timed || series.is_evenly_timed(span(cuts)));
            let is_settled =
                |needs: &Needs| !needs.points || (by_points && (is_even || !needs.time));
            for cut in cuts {
                let mut row = rows.split_off(features.row_len);
                let elapsed = series.elapsed(cut.points.start, cut.last());
                let (points, elapsed) = match cut.points.len() {
                    0 => continue,
                    points if is_even => (points, elapsed),
                    // Then only whether any time passes counts.
                    points => {
                        (if by_points { points } else { points.min(2) }, f64::from(elapsed > 0.0))
                    }
                };
                if known.0 != Some((points, elapsed)) {
                    known = (
                        Some((points, elapsed)),
                        channels.features(points, elapsed, features.clocks, watch)?,
                    );
                }
                for ((feature, _), &value) in
                    added.iter().zip(&known.1).filter(|((_, needs), _)| is_settled(needs))
                {
                    row.set(*feature, value);
                }
            }
        }
        Ok(())
    }

    /// Sets just those that are zero.
    pub(crate) fn clear(&self, features: &Features, slab: &Slab, mut rows: Row) {
        let Found { vanishing, when_short, .. } = &*self.found;
        if vanishing.is_empty() && when_short.is_none() && !slab.has_unknown_channels() {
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
            let vanishing = match when_short {
                Some((len, features)) if *len == points.len() => features,
                _ => vanishing,
            };
            for &feature in vanishing.iter().chain(unknown.flat_map(of_channel)) {
                row.set(feature, 0.0);
            }
        }
    }
}

/// From the first point of some windows to the last.
fn span(cuts: &[Cut]) -> std::ops::Range<usize> {
    let ends = |(start, end): (usize, usize), cut: &Cut| {
        (start.min(cut.points.start), end.max(cut.points.end))
    };
    let (start, end) = cuts.iter().fold((usize::MAX, 0), ends);
    start..end
}

impl Found {
    fn new(
        features: &Features,
        is_timed: bool,
        short: Option<usize>,
        context: Context,
    ) -> Result<Self> {
        // One added channel has only powers, unless the sums are strict.
        let has_added =
            features.pipeline.added_count() + usize::from(features.transform.strict) > 1;
        let added = has_added.then(|| AddedChannels::new(features, context.watch)).transpose()?;
        let when_short =
            |len| vanishing::find(features, is_timed, Some(len), context).map(|found| (len, found));
        Ok(Self {
            vanishing: vanishing::find(features, is_timed, None, context)?,
            when_short: short.map(when_short).transpose()?,
            added: added.map(|channels| (without_data(features), channels)),
        })
    }
}

fn without_data(features: &Features) -> Vec<(usize, Needs)> {
    let Features { transform, pipeline, shape, clocks, .. } = *features;
    // Time from 0 to 1 is one straight line, whatever the points on it.
    let is_line = clocks.len() == 1 && clocks[0].unit.is_none() && !transform.strict;
    let of_letter = |letter: usize| match pipeline.roles[letter] {
        Role::Data { .. } => Needs { data: true, ..Needs::default() },
        Role::Time(_) => Needs { data: false, time: true, points: !is_line },
        Role::Count => Needs { points: true, ..Needs::default() },
        Role::Visible => Needs::default(),
    };
    let both = |a: Needs, b: Needs| Needs {
        data: a.data || b.data,
        time: a.time || b.time,
        points: a.points || b.points,
    };
    let needs = fold_letters(transform, shape, Needs::default(), of_letter, both);
    needs.into_iter().enumerate().filter(|(_, needs)| !needs.data).collect()
}

impl Table for Found {
    fn bytes(&self) -> usize {
        let short = self.when_short.as_ref().map_or(0, |(_, features)| features.len());
        let added = self.added.as_ref().map_or(0, |(features, _)| 2 * features.len());
        size_of::<usize>() * (self.vanishing.len() + short + added)
    }
}
