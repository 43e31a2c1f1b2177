//! Chen's product `front ⊗ core ⊗ back` for a path in each lane, and its derivative.

use std::ops::Range;

use fearless_simd::Simd;

use super::worker::{TaskGradients, path_in};
use crate::base::sealed::Float as _;
use crate::base::{Float, Lanes, Result, Scratch, Watch, Wide, load_rows, scatter};
use crate::engine::{PrunedReverse, Readout, Span};
use crate::math::{LetterCounts, Support, concatenate, dilate, pull_concatenation};

/// The cores of a batch's paths, whose signatures the caller has.
pub(crate) struct KnownCores<'a> {
    /// For each path, the steps in its core, and the terms of those. With no core, the steps are
    /// none at the path's end, and the terms are zeros.
    pub of_path: Vec<(Range<usize>, &'a [f64])>,
    /// The words that those terms are of, and those of their cotangents.
    pub lower: &'a Support,
    pub support: &'a Support,
    /// A shared core has time in the series' unit. For each time channel: how often each word has
    /// it, and the factor that brings it to each path's unit.
    pub time_factors: Vec<(LetterCounts, Vec<f64>)>,
    /// If the steps fade: for each path, what is left of its core at its end.
    pub fades: Option<Vec<f64>>,
}

impl KnownCores<'_> {
    /// Each term is only multiplied by a number, so this serves for their cotangents too.
    #[inline(always)]
    fn rescale<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        spans: &[Span],
        terms: &mut [V],
        scratch: &mut [V],
    ) {
        if let Some(fades) = &self.fades {
            let factor = V::from_fn(simd, |lane| V::Scalar::from_f64(fades[path_in(spans, lane)]));
            dilate(simd, self.support, factor, terms);
        }
        for (counts, factors) in &self.time_factors {
            let factor =
                V::from_fn(simd, |lane| V::Scalar::from_f64(factors[path_in(spans, lane)]));
            counts.scale(simd, factor, terms, scratch);
        }
    }
}

pub(super) struct CoreJoin<'a, S: Simd, T: Float> {
    cores: &'a KnownCores<'a>,
    back_walker: PrunedReverse<'a, S, T>,
    /// Whether any path has a front, and whether any has a back.
    has_steps: [bool; 2],
    /// The terms of the core, the back, `front ⊗ core` and the whole.
    terms: Scratch<Wide<S, T>>,
    /// The cotangents of the core and of the back.
    bars: Scratch<Wide<S, T>>,
}

impl<'a, S: Simd, T: Float> CoreJoin<'a, S, T> {
    /// `longest` is the most steps in a front and in a back.
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        cores: &'a KnownCores<'a>,
        readout: &'a Readout,
        longest: [usize; 2],
        walker: impl Fn(usize) -> PrunedReverse<'a, S, T>,
    ) -> Self {
        let (support, zero) = (&readout.support, Wide::zero(simd));
        let mut terms = Scratch::new(4 * readout.lower_len(), zero);
        terms.fill(zero);
        let (bars, has_steps) =
            (Scratch::new(2 * support.len(), zero), longest.map(|steps| steps > 0));
        Self { cores, back_walker: walker(longest[1]), has_steps, terms, bars }
    }

    /// The terms of the whole paths, from those of their fronts.
    #[inline(always)]
    pub(super) fn forward(
        &mut self,
        simd: S,
        front: &[Wide<S, T>],
        backs: &[Span],
        scratch: &mut [Wide<S, T>],
        watch: &Watch,
    ) -> Result<&mut [Wide<S, T>]> {
        let (cores, [core, back, joined, whole]) = (self.cores, equal_parts(&mut self.terms));
        self.back_walker.forward(simd, backs, back, watch)?;
        load_rows(simd, |lane| cores.of_path[path_in(backs, lane)].1, core);
        cores.rescale(simd, backs, core, scratch);
        joined.copy_from_slice(front);
        concatenate(simd, cores.lower, joined, core, watch)?;
        whole.copy_from_slice(joined);
        concatenate(simd, cores.lower, whole, back, watch).map(|()| whole)
    }

    /// Turns `bar` from the cotangent of the whole into that of the front, and writes the gradients
    /// of the cores and the backs.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "they are those of `forward`, and its results")]
    pub(super) fn backward(
        &mut self,
        simd: S,
        front: &[Wide<S, T>],
        bar: &mut [Wide<S, T>],
        backs: &[Span],
        gradients: &mut TaskGradients<T>,
        scratch: &mut [Wide<S, T>],
        watch: &Watch,
    ) -> Result<()> {
        let [core, back, joined, _] = equal_parts(&mut self.terms);
        let ([core_bar, back_bar], [has_front, has_back]) =
            (equal_parts(&mut self.bars), self.has_steps);
        if has_back {
            pull_concatenation(simd, self.cores.support, joined, back, bar, back_bar, watch)?;
        }
        if has_front {
            pull_concatenation(simd, self.cores.support, front, core, bar, core_bar, watch)?;
        } else {
            core_bar.copy_from_slice(bar);
        }
        self.cores.rescale(simd, backs, core_bar, scratch);
        scatter(simd, core_bar, &mut gradients.of_cores(backs, core_bar.len()));
        self.back_walker.backward(
            simd,
            backs,
            back,
            back_bar,
            &mut gradients.of_spans(backs),
            watch,
        )
    }
}

#[inline(always)]
fn equal_parts<V, const N: usize>(mut values: &mut [V]) -> [&mut [V]; N] {
    let len = values.len() / N;
    std::array::from_fn(|_| values.split_off_mut(..len).unwrap_or_default())
}
