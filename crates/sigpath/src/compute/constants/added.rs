//! The features of the added channels alone, such as `S(t>visible)`, in closed form.
//!
//! Over evenly spaced points those channels take the same steps each time, so `n` points have the
//! signature `head · bodyⁿ⁻¹ · tail`. Its features are those of the whole path that have no data in
//! them, in the same order, in any basis.

use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};

use crate::base::{Result, Watch};
use crate::compute::{Clock, Prepared};
use crate::engine::{Readout, Terms, WordSet};
use crate::math::{End, LetterCounts, Shape, concatenate};

pub(super) struct AddedChannels {
    readout: Arc<Readout>,
    constant: Option<f64>,
    /// The increments of the head, a body and the tail, with one unit of time in the body.
    parts: [Vec<f64>; 3],
    time_counts: Vec<LetterCounts>,
}

impl AddedChannels {
    pub(super) fn new(prepared: &Prepared, watch: &Watch) -> Result<Self> {
        let (pipeline, letters) = (&prepared.pipeline, prepared.pipeline.added_count());
        let words = prepared.terms.chosen().map_or(WordSet::All, |words| {
            let kept = words.iter().filter(|word| word.iter().all(|&letter| letter < letters));
            // One more word at the end, as long as any, keeps the list from being empty.
            WordSet::Listed(kept.cloned().chain([vec![0; prepared.terms.shape.depth]]).collect())
        });
        let shape = Shape::new(letters, prepared.terms.shape.depth)?;
        let readout = Readout::get(&Terms { shape, words, ..prepared.terms }, watch)?;
        Ok(Self {
            constant: prepared.constant.then(|| prepared.constant_term()),
            parts: pipeline.added_increments(),
            time_counts: pipeline.time_counts(&readout.support),
            readout,
        })
    }

    /// The features of one or more `points`, over which this much time has `elapsed`.
    pub(super) fn features(
        &self,
        points: usize,
        elapsed: f64,
        clocks: &[Clock],
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        // One level for every CPU, so that they all give the same bits.
        dispatch!(Level::baseline(), simd => self.compute(simd, points - 1, elapsed, clocks, watch))
    }

    #[inline(always)]
    fn compute<S: Simd>(
        &self,
        simd: S,
        bodies: usize,
        elapsed: f64,
        clocks: &[Clock],
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        let (support, [head, body, tail]) = (&self.readout.support, &self.parts);
        let stepper = self.readout.stepper();
        let scratch =
            &mut vec![
                0.0;
                stepper.scratch_len().max(self.readout.scratch_len()).max(support.len())
            ];
        let [mut terms, mut power] = [0; 2].map(|_| vec![0.0; support.len()]);
        stepper.extend(simd, End::Back, head, &mut terms, scratch, watch)?;
        stepper.extend(simd, End::Back, body, &mut power, scratch, watch)?;
        // Time is scaled by a power of two first, to keep its own powers within range.
        let unit = bodies.next_power_of_two() as f64;
        self.time_counts
            .iter()
            .for_each(|counts| counts.scale(simd, 1.0 / unit, &mut power, scratch));
        for bit in 0..usize::BITS - bodies.leading_zeros() {
            if bit > 0 {
                scratch[..power.len()].copy_from_slice(&power);
                concatenate(simd, support, &mut power, &scratch[..terms.len()], watch)?;
            }
            if bodies >> bit & 1 == 1 {
                concatenate(simd, support, &mut terms, &power, watch)?;
            }
        }
        stepper.extend(simd, End::Back, tail, &mut terms, scratch, watch)?;
        let chord = |clock: &Clock| elapsed / clock.divisor(elapsed);
        for (clock, counts) in clocks.iter().zip(&self.time_counts) {
            counts.scale(simd, chord(clock) * unit / bodies.max(1) as f64, &mut terms, scratch);
        }
        let of_time = |letter| clocks.iter().find(|clock| clock.letter == letter).map(chord);
        self.readout.powers.set_chord(simd, &mut terms, 0, of_time);
        let features = self.readout.apply(simd, &mut terms, scratch, watch)?;
        Ok(self.constant.iter().chain(features).copied().collect())
    }
}
