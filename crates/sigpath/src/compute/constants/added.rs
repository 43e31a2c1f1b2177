//! The features of the added channels alone, such as `S(t>visible)`, in closed form.
//!
//! Over evenly spaced points those channels take the same steps each time, so `n` points have the
//! signature `head · bodyⁿ⁻¹ · tail`. Its features are those of the whole path that have no data in
//! them, in the same order, in any basis. Steps that fade are taken one after another instead, which
//! over even times soon comes to rest on the same bits for every row.

use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};

use crate::base::{Result, Watch};
use crate::compute::{Clock, Prepared};
use crate::engine::{Readout, Terms, WordSet};
use crate::input::{Cut, Decay, Series};
use crate::math::{End, LetterCounts, Shape, concatenate, fade};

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

    /// Hands over the features of each of some windows of a fading series, or none if it is empty.
    pub(super) fn for_each_faded(
        &self,
        (series, mut decay): (&Series, Decay),
        cuts: &[Cut],
        clocks: &[Clock],
        watch: &Watch,
        mut each: impl FnMut(&[f64]),
    ) -> Result<()> {
        let (stepper, [head, body, tail]) = (self.readout.stepper(), &self.parts);
        let (support, mut steps) = (stepper.support, body.clone());
        let scratch = &mut vec![0.0; stepper.scratch_len().max(self.readout.scratch_len())];
        let [mut terms, mut before] = [0; 2].map(|_| vec![0.0; support.len()]);
        // The fade and the time of a step that changes nothing.
        let (mut point, mut at_rest, mut features) = (0, None, Vec::new());
        dispatch!(Level::baseline(), simd => {
            stepper.extend(simd, End::Back, head, &mut terms, scratch, watch)?;
            for cut in cuts {
                for from in point..cut.last() {
                    let (factor, elapsed) = (decay.factor(from, from + 1), series.elapsed(from, from + 1));
                    if at_rest == Some((factor, elapsed)) {
                        continue;
                    }
                    for clock in clocks {
                        for at in (clock.letter..body.len()).step_by(support.shape.channels) {
                            steps[at] = body[at] * elapsed / clock.divisor(elapsed);
                        }
                    }
                    before.copy_from_slice(&terms);
                    fade(simd, support, factor, &mut terms);
                    stepper.extend(simd, End::Back, &steps, &mut terms, scratch, watch)?;
                    at_rest = (terms == before).then_some((factor, elapsed));
                    features.clear();
                }
                point = cut.last();
                if features.is_empty() && !cut.points.is_empty() {
                    before.copy_from_slice(&terms);
                    stepper.extend(simd, End::Back, tail, &mut before, scratch, watch)?;
                    features.extend(self.constant.iter().chain(self.readout.apply(simd, &mut before, scratch, watch)?));
                }
                each(&features);
            }
            Ok(())
        })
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
