//! What the engine is asked to do, and with what.

use std::num::NonZeroUsize;

use fearless_simd::Level;

use super::{Plan, ReadoutKey};
use crate::basis::Dynkin;
use crate::gradient::ReversePlan;
use crate::kernel::Batch;
use crate::runtime::Watch;
use crate::transform::Terms;
use crate::{Basis, Execution, Shape};

/// A row of features for each path of a batch, with the arguments checked.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub batch: &'a dyn Batch,
    pub shape: Shape,
    pub terms: &'a Terms,
    pub strict: bool,
    /// Whether the features are float32.
    pub single: bool,
    /// The length of an output row, and of the constant term that leads it.
    pub out_len: usize,
    pub constant_len: usize,
}

impl Job<'_> {
    /// Whether the features need no word of the top level but the Lyndon ones.
    pub(crate) fn has_lyndon_top(&self) -> bool {
        let suffices = |basis| basis != Basis::Expanded && !Dynkin::is_needed(basis, self.shape);
        self.terms.words.is_none() && self.terms.basis.is_some_and(suffices)
    }

    pub(super) fn longest_word(&self) -> usize {
        let lengths = self.terms.words.iter().flat_map(|words| words.iter().map(Vec::len));
        lengths.max().unwrap_or(self.shape.depth)
    }

    pub(crate) fn readout_key(&self, lean: bool) -> ReadoutKey {
        ReadoutKey { shape: self.shape, terms: self.terms.clone(), lean, shuffles: !self.strict }
    }
}

/// The choices between ways to the same result. Tests make every one in turn.
pub(crate) trait Planner: Sync {
    fn plan(&self, job: &Job, level: Level) -> Plan {
        Plan::remembered(job, level)
    }

    /// Whether windows share their work, given the cycles for that and for computing each alone.
    fn shares(&self, shared: f64, alone: f64) -> bool {
        shared < alone
    }

    /// The plan for a backward pass, given the one that looks best.
    fn reverse(&self, plan: ReversePlan) -> ReversePlan {
        plan
    }
}

/// Takes the way with the lowest estimate.
struct Cheapest;

impl Planner for Cheapest {}

/// Walks every word, so that terms with few digits, such as counts, come out exact.
pub(crate) struct Unpruned;

impl Planner for Unpruned {
    fn plan(&self, job: &Job, level: Level) -> Plan {
        // Strict sums are never pruned, and are otherwise planned alike.
        Plan::new(&Job { strict: true, ..*job }, level)
    }
}

/// An [`Execution`], as one thread sees it.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub watch: &'a Watch<'a>,
    pub threads: Option<NonZeroUsize>,
    pub level: Level,
    pub planner: &'a dyn Planner,
}

impl Context<'_> {
    /// Calls `work` with the context of the calling thread.
    #[inline]
    pub(crate) fn enter<T>(execution: &Execution, work: impl FnOnce(Context) -> T) -> T {
        let Execution { threads, level, .. } = *execution;
        work(Context { watch: &Watch::new(execution), threads, level, planner: &Cheapest })
    }
}
