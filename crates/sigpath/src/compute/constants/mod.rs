//! Gives the same bits to the features that are the same whatever the data.
//!
//! Computed, such a feature varies by rounding from row to row, and a scaler would blow that up.
//! Level 1 and the powers of one letter are exact already. Three kinds remain:
//!
//! - those that the augmentations make [vanish](vanishing);
//! - those of a channel that has no value yet, which are zero too;
//! - those of [added channels](added) alone, such as `S(t>visible)`.

mod added;
mod letters;
mod vanishing;

use std::sync::{Arc, OnceLock};

use added::AddedChannels;

use crate::base::sealed::Sample as _;
use crate::base::{Cached, Result, Row, Watch, cache, sealed, with_row};
use crate::compute::{Prepared, Role, Slab};
use crate::engine::{Columns, Context};
use crate::input::Cut;

pub(crate) struct Constants {
    fixed: Arc<FixedTerms>,
    is_timed: bool,
    /// For each input channel, the features that it takes part in. Rarely needed.
    of_channel: Vec<OnceLock<Vec<usize>>>,
    /// The level of each feature, for the rows that are dilated.
    levels: OnceLock<Vec<u8>>,
}

/// What follows from the options alone.
#[derive(Default)]
struct FixedTerms {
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
        prepared: &Prepared,
        is_timed: bool,
        window_len: Option<usize>,
        context: Context,
    ) -> Result<Self> {
        let short = window_len.filter(|&len| vanishing::is_short(prepared, len));
        let fixed = if prepared.pipeline.is_identity() && short.is_none() {
            Arc::default()
        } else {
            let (terms, fades) = (prepared.terms.clone(), prepared.half_life().is_some());
            let key = (prepared.pipeline.clone(), terms, prepared.constant, fades, is_timed, short);
            cache::get(&key, || FixedTerms::new(prepared, is_timed, short, context))?
        };
        Ok(Self {
            fixed,
            is_timed,
            of_channel: vec![OnceLock::new(); prepared.pipeline.inputs],
            levels: OnceLock::new(),
        })
    }

    /// Sets those features in each of the slab's rows. Those that depend on a window's points are
    /// set only if the slab `has_every_point`, as that of a stream, or one that waits, may not.
    pub(crate) fn write(
        &self,
        prepared: &Prepared,
        slab: &Slab,
        has_every_point: bool,
        mut rows: Row,
        watch: &Watch,
    ) -> Result<()> {
        self.write_added(prepared, slab, has_every_point, rows.reborrow(), watch)?;
        self.clear(prepared, slab, rows.reborrow());
        prepared.write_constant_terms(rows.reborrow());
        self.dilate(prepared, slab, rows, f64::NAN);
        Ok(())
    }

    /// Applies the slab's dilations to rows or to their cotangents. A window that is not yet full
    /// gets `unfilled` throughout.
    pub(crate) fn dilate(&self, prepared: &Prepared, slab: &Slab, rows: Row, unfilled: f64) {
        let Columns { start, row_len, .. } = prepared.columns;
        with_row!(rows, rows => for &(row, factor) in &slab.dilations {
            let levels = self.levels.get_or_init(|| prepared.fold_letters(0, |_| 1, |a, b| a + b));
            for (feature, &level) in rows[row * row_len + start..].iter_mut().zip(levels) {
                let dilated = || feature.to_f64() * factor.powi(level.into());
                *feature = sealed::Float::from_f64(if factor.is_nan() { unfilled } else { dilated() });
            }
        });
    }

    fn write_added(
        &self,
        prepared: &Prepared,
        slab: &Slab,
        has_every_point: bool,
        mut rows: Row,
        watch: &Watch,
    ) -> Result<()> {
        let Some((added, channels)) = &self.fixed.added else { return Ok(()) };
        let by_points = has_every_point && added.iter().any(|(_, needs)| needs.points);
        // Neighbouring windows nearly always have the same values.
        let mut known = (None, Vec::new());
        let mut waits = slab.waits.iter();
        for cuts in slab.cuts.chunk_by(|a, b| a.series == b.series) {
            let series = &slab.series[cuts[0].series];
            if let Some(decay) = series.decay.filter(|_| has_every_point) {
                channels.for_each_faded((series, decay), cuts, slab.clocks, watch, |values| {
                    let mut row = prepared.columns.next_row(&mut rows);
                    added
                        .iter()
                        .zip(values)
                        .for_each(|((feature, _), &value)| row.set(*feature, value));
                })?;
            }
            if series.decay.is_some() {
                continue;
            }
            let is_even = by_points && (!self.is_timed || series.is_evenly_timed(span(cuts)));
            let is_settled =
                |needs: &Needs| !needs.points || (by_points && (is_even || !needs.time));
            for cut in cuts {
                let mut row = prepared.columns.next_row(&mut rows);
                let wait = waits.next().map_or(0.0, |&wait| wait);
                let elapsed = series.elapsed(cut.points.start, cut.last()) + wait;
                let (points, elapsed) = match cut.points.len() + usize::from(wait > 0.0) {
                    0 => continue,
                    points if is_even => (points, elapsed),
                    // With uneven times, the only features set are those for which all that counts is
                    // whether any time passes.
                    points => {
                        (if by_points { points } else { points.min(2) }, f64::from(elapsed > 0.0))
                    }
                };
                if known.0 != Some((points, elapsed)) {
                    known = (
                        Some((points, elapsed)),
                        channels.features(points, elapsed, slab.clocks, watch)?,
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
    pub(crate) fn clear(&self, prepared: &Prepared, slab: &Slab, mut rows: Row) {
        let FixedTerms { vanishing, when_short, .. } = &*self.fixed;
        if vanishing.is_empty() && when_short.is_none() && !slab.has_unknown_channels() {
            return;
        }
        for Cut { series, points } in &slab.cuts {
            let (series, mut row) = (&slab.series[*series], prepared.columns.next_row(&mut rows));
            let unknown = (0..series.known_from.len())
                .filter(|&channel| series.is_unknown(channel, points.end));
            let of_channel = |channel: usize| {
                self.of_channel[channel].get_or_init(|| {
                    let is_from = |letter| prepared.pipeline.source(letter) == Some(channel);
                    let holds = prepared.fold_letters(false, is_from, |a, b| a || b);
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

impl FixedTerms {
    fn new(
        prepared: &Prepared,
        is_timed: bool,
        short: Option<usize>,
        context: Context,
    ) -> Result<Self> {
        // One added channel has only powers of its chord, unless the sums are strict or fade.
        let is_summed = prepared.terms.strict || prepared.half_life().is_some();
        let has_added = prepared.pipeline.added_count() + usize::from(is_summed) > 1;
        let added = has_added.then(|| AddedChannels::new(prepared, context.watch)).transpose()?;
        let when_short =
            |len| vanishing::find(prepared, is_timed, Some(len), context).map(|found| (len, found));
        Ok(Self {
            vanishing: vanishing::find(prepared, is_timed, None, context)?,
            when_short: short.map(when_short).transpose()?,
            added: added.map(|channels| (without_data(prepared), channels)),
        })
    }
}

fn without_data(prepared: &Prepared) -> Vec<(usize, Needs)> {
    let roles = &prepared.pipeline.roles;
    // Time from 0 to 1 is one straight line, whatever the points on it.
    let clocks = roles.iter().filter(|role| matches!(role, Role::Time(_)));
    let is_line = clocks.eq([&Role::Time(None)]) && !prepared.terms.strict;
    let of_letter = |letter: usize| match roles[letter] {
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
    let needs = prepared.fold_letters(Needs::default(), of_letter, both);
    needs.into_iter().enumerate().filter(|(_, needs)| !needs.data).collect()
}

impl Cached for FixedTerms {
    fn bytes(&self) -> usize {
        let short = self.when_short.as_ref().map_or(0, |(_, features)| features.len());
        let added = self.added.as_ref().map_or(0, |(features, _)| 2 * features.len());
        size_of::<usize>() * (self.vanishing.len() + short + added)
    }
}
