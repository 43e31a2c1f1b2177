//! What a job runs with: its threads, its vectors, and whoever chooses its plan.

use std::num::NonZeroUsize;

use fearless_simd::Level;

use super::job::Job;
use super::plan::{Method, Plan};
use super::reverse::ReversePlan;
use crate::base::{Execution, Watch};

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
        Plan::cheapest(job, level, |method| !matches!(method, Method::PrunedPaths { .. }))
    }
}
