//! Windows that end at a cut-off, some time after their last point.
//!
//! While a window *waits*, its steps fade and its time channels move, and nothing else does. Only
//! then comes its tail:
//!
//! ```text
//! dilate(head ⊗ body) ⊗ wait ⊗ tail
//! ```

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::augment::{Clock, Role, Stencil};
use super::prepared::Prepared;
use super::slab::Slab;
use crate::base::{Result, Row, Watch};
use crate::engine::{Columns, Context, Readout, store};
use crate::input::{Cut, Series};
use crate::math::{End, LetterCounts, fade};
use crate::spec::Length;

impl Prepared {
    /// Whether waiting changes a window's features.
    pub(crate) fn feels_waits(&self) -> bool {
        let has = |is_it: fn(&Role) -> bool| self.pipeline.roles.iter().any(is_it);
        match self.half_life() {
            Some(Length::Time(_)) => true,
            // Time with no unit then counts points.
            Some(Length::Points(_)) => has(|role| matches!(role, Role::Time(Some(_)))),
            None => has(|role| matches!(role, Role::Time(_))),
        }
    }

    /// As [`Self::compute`], and with any waits that the slab has.
    pub(crate) fn compute_waiting(
        &self,
        slab: &Slab,
        mut out: Row,
        context: Context,
    ) -> Result<()> {
        if slab.waits.is_empty() {
            return self.compute(slab, out, context);
        }
        let Some(stencil) = self.pipeline.stencil() else {
            return self.compute_unrolled(slab, out, context);
        };
        let readout = &*Readout::get(&self.terms, context.watch)?;
        let len = readout.support.len();
        let so_far = Self {
            pipeline: self.pipeline.without_tail(),
            terms: self.terms.of_support(),
            constant: false,
            columns: Columns::all(len),
            ..self.clone()
        };
        let mut signatures = vec![0.0; slab.cuts.len() * len];
        so_far.compute(slab, Row::F64(&mut signatures), context)?;
        let time_counts = &self.pipeline.time_counts(&readout.support);
        let ending = Ending { stencil, readout, clocks: slab.clocks, time_counts };
        let (increments, scratch) = (&mut Vec::new(), &mut Vec::new());
        for (row, terms) in signatures.chunks_exact_mut(len).enumerate() {
            let out = self.term_columns().next_row(&mut out);
            dispatch!(context.level, simd => {
                ending.write(simd, (slab, row), terms, out, (increments, scratch), context.watch)
            })?;
        }
        Ok(())
    }

    /// For a list that has no stencil. Windows that roll are each unrolled as a series of their own.
    fn compute_unrolled(&self, slab: &Slab, mut out: Row, context: Context) -> Result<()> {
        let compute = |slab: &Slab, out: Row| {
            let points = Vec::from_iter(slab.series.iter().map(Series::len));
            self.with_unrolled(slab, &points, context, |unrolled, slab| {
                unrolled.compute_waiting(slab, out, context)
            })
        };
        if !self.rolls() {
            return compute(slab, out);
        }
        slab.cuts.iter().zip(&slab.waits).try_for_each(|(Cut { series, points }, &wait)| {
            let alone = Slab {
                series: vec![slab.series[*series].slice(points.clone())],
                cuts: vec![Cut { series: 0, points: 0..points.len() }],
                waits: vec![wait],
                clocks: slab.clocks,
                ..Slab::default()
            };
            compute(&alone, out.split_off(self.columns.row_len))
        })
    }
}

/// The way from the signature of a window's head and body to its features.
pub(crate) struct Ending<'a> {
    pub stencil: &'a Stencil,
    pub readout: &'a Readout,
    pub clocks: &'a [Clock],
    /// One for each clock.
    pub time_counts: &'a [LetterCounts],
}

impl Ending<'_> {
    /// Writes the features of one of a slab's windows, given those `terms`, and room to work in.
    #[simd]
    pub(crate) fn write<S: Simd>(
        &self,
        simd: S,
        (slab, row): (&Slab, usize),
        terms: &mut [f64],
        mut out: Row,
        (increments, scratch): (&mut Vec<f64>, &mut Vec<f64>),
        watch: &Watch,
    ) -> Result<()> {
        let Self { stencil, readout, clocks, .. } = *self;
        let (stepper, cut, wait) = (readout.stepper(), &slab.cuts[row], slab.wait(row));
        let series = &slab.series[cut.series];
        let elapsed = series.elapsed(cut.points.start, cut.last());
        scratch.resize(scratch.len().max(stepper.scratch_len()).max(readout.scratch_len()), 0.0);
        if wait > 0.0 {
            series
                .decay
                .inspect(|decay| fade(simd, stepper.support, decay.after_waiting(wait), terms));
            increments.clear();
            increments.resize(stencil.letters, 0.0);
            for (clock, counts) in clocks.iter().zip(self.time_counts) {
                // Time from 0 to 1 now takes longer to get there.
                if clock.unit.is_none() {
                    counts.scale(simd, elapsed / (elapsed + wait), terms, scratch);
                }
                increments[clock.letter] = wait / clock.divisor(elapsed + wait);
            }
            stepper.extend(simd, End::Back, increments, terms, scratch, watch)?;
        }
        if !cut.points.is_empty() {
            let tail = stencil.steps_at(&stencil.tail, series, cut.last(), increments);
            stepper.extend(simd, End::Back, tail, terms, scratch, watch)?;
        }
        readout.powers.set_chord(simd, terms, 0, |letter| {
            let chord = stencil.chord(series, cut.points.clone(), clocks, letter)?;
            let clock = clocks.iter().find(|clock| clock.letter == letter);
            Some(clock.map_or(chord, |clock| (elapsed + wait) / clock.divisor(elapsed + wait)))
        });
        let features = readout.apply(simd, terms, scratch, watch)?;
        store(simd, features, [Some(&mut out)].into_iter())
    }
}
