//! The products of windows that overlap.
//!
//! A run is a list of windows that move forward and all share an event. What they all hold is
//! multiplied once; each half of the run then extends a copy, and so on down. No step is undone, so
//! nothing outside a window touches it, and a window costs about `log₂` of its length in steps.
//!
//! Paths share a core by one product for each window. Here a product would cost as much as a step
//! for every type, so only steps are taken. A test holds the two ways equal.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::product::{Product, Rule};
use super::track::Track;
use crate::base::{Error, Result};
use crate::compute::run_len;
use crate::engine::Context;
use crate::math::End;

/// Splits windows into runs.
pub(super) fn runs(mut cuts: &[Range<usize>]) -> impl Iterator<Item = &[Range<usize>]> {
    std::iter::from_fn(move || {
        cuts.split_off(..run_len(cuts.iter(), usize::MAX)).filter(|run| !run.is_empty())
    })
}

/// The events in any window of a run.
pub(super) fn span(run: &[Range<usize>]) -> Range<usize> {
    run[0].start..run[run.len() - 1].end
}

/// Takes the product of a window's events.
type Visit<'a, P, E> = &'a mut dyn FnMut(&P) -> Result<(), E>;

pub(super) struct Multiplier<'a> {
    pub track: &'a Track<'a>,
    pub rule: &'a Rule,
    pub context: Context<'a>,
}

impl Multiplier<'_> {
    /// Hands over the product of each window of a run in turn, given the product of no steps.
    pub(super) fn for_each<P: Product, E: From<Error>>(
        &self,
        run: &[Range<usize>],
        empty: P,
        each: Visit<P, E>,
    ) -> Result<(), E> {
        // Events that fade are taken in order, so that each one ages those before it.
        let start = if self.track.timing.decay.is_some() { run[0].start } else { run[0].end };
        self.descend(run, empty, start..start, each)
    }

    fn descend<P: Product, E: From<Error>>(
        &self,
        mut run: &[Range<usize>],
        mut product: P,
        mut held: Range<usize>,
        each: Visit<P, E>,
    ) -> Result<(), E> {
        while let (Some(first), Some(last)) = (run.first(), run.last()) {
            let shared = last.start..first.end;
            self.grow(&mut product, &held, &shared)?;
            held = shared;
            let done = if held == *first {
                each(&product)?;
                1
            } else {
                self.descend(&run[..run.len() / 2], product.clone(), held.clone(), each)?;
                run.len() / 2
            };
            run = &run[done..];
        }
        Ok(())
    }

    /// Makes the product of the events `held` that of those `wanted`, which include them.
    pub(super) fn grow(
        &self,
        product: &mut impl Product,
        held: &Range<usize>,
        wanted: &Range<usize>,
    ) -> Result<()> {
        dispatch!(self.context.level, simd => self.extend(simd, product, held, wanted))
    }

    /// Lets time pass after a product's last event.
    pub(super) fn wait(&self, product: &mut impl Product, wait: f64) {
        self.track.timing.decay.inspect(|decay| product.fade(decay.after_waiting(wait)));
        if let Some(scale) = self.track.time_scale {
            dispatch!(self.context.level, simd => self.rule.step(simd, product, End::Back, (0, scale * wait)));
        }
    }

    #[inline(always)]
    fn extend<S: Simd>(
        &self,
        simd: S,
        product: &mut impl Product,
        held: &Range<usize>,
        wanted: &Range<usize>,
    ) -> Result<()> {
        // Steps in front come first: they sweep whole lines, and a lone window needs no others.
        for event in (wanted.start..held.start).rev() {
            self.add(simd, product, event, End::Front, event + 1 == held.end)?;
        }
        for event in held.end..wanted.end {
            if self.track.timing.decay.is_some() && event > wanted.start {
                product.fade(self.track.timing.fade(event - 1, event));
            }
            self.add(simd, product, event, End::Back, event == wanted.start)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn add<S: Simd>(
        &self,
        simd: S,
        product: &mut impl Product,
        event: usize,
        side: End,
        is_alone: bool,
    ) -> Result<()> {
        let [wait, step] = self.track.steps(event, side, is_alone);
        if let Some(wait) = wait {
            self.rule.step(simd, product, side, wait);
        }
        if let Some(step) = step {
            self.rule.step(simd, product, side, step);
        }
        self.context.watch.spend(product.step_cost())
    }
}
