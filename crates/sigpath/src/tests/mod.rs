//! Tests that need to choose the plan or the SIMD level. The Python suite covers the interfaces.

mod bases;
mod columns;
mod events;
mod families;
mod gradients;
mod gram;
mod laws;
mod layers;
mod learning;
mod oracle;
mod pieces;
mod plans;
mod refusals;
mod spec;
mod windows;

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fearless_simd::Level;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::base::{Watch, width};
use crate::compute::Prepared;
use crate::engine::{Context, Job, Plan, Planner, is_accurate};
use crate::{Execution, Float, Paths, Shape, Transform};

/// The accuracy contract, as a share of a level's scale.
fn bound<T: Float>() -> f64 {
    if size_of::<T>() == 4 { 2e-5 } else { 1e-12 }
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

/// Every SIMD level that this machine can run.
pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::fallback()];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(best.as_sse2().map(fearless_simd::Simd::level));
        levels.extend(best.as_sse4_2().map(fearless_simd::Simd::level));
        levels.extend(best.as_avx2().map(fearless_simd::Simd::level));
    }
    levels.push(best);
    levels
}

/// A walk whose points are multiples of 1/16, and so are exact in both float types.
fn walk(
    channels: usize,
    points: std::ops::RangeInclusive<usize>,
) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop::collection::vec(-16..=16, channels), points).prop_map(
        move |steps| {
            let mut values: Vec<f64> =
                steps.concat().into_iter().map(|step| f64::from(step) / 16.0).collect();
            for at in channels..values.len() {
                values[at] += values[at - channels];
            }
            values
        },
    )
}

/// A reproducible walk with uniform steps in (-1, 1) plus a drift, rounded to float32.
fn random_walk(seed: u64, points: usize, channels: usize, drift: f64) -> Vec<f64> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut position = vec![0.0; channels];
    let mut next = |at: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        position[at % channels] += (state >> 40) as f64 / f64::from(1 << 23) - 1.0 + drift;
        f64::from((position[at % channels] / (points as f64).sqrt()) as f32)
    };
    (0..points * channels).map(&mut next).collect()
}

type Plans = fn(&Job, Level) -> Vec<Plan>;

/// The planner's own choice, and each accurate method and float type, unsplit and split.
fn plannable(job: &Job, level: Level) -> Vec<Plan> {
    let longest = (0..job.batch.len()).map(|path| job.batch.span(path).steps).max().unwrap_or(0);
    let mut plans = vec![Plan::new(job, level)];
    for (single, lanes) in [(true, width::<f32>(level)), (false, width::<f64>(level))] {
        for method in Plan::methods(job, lanes).filter(|&method| is_accurate(job, method, single)) {
            let unsplit = Plan::unsplit(job, method, single, lanes, longest);
            plans.extend([unsplit, unsplit.split(3)]);
        }
    }
    plans
}

/// Those, and each unsplit one in three chunks, which the planner takes only on far longer paths.
fn plans(job: &Job, level: Level) -> Vec<Plan> {
    let mut plans = plannable(job, level);
    let unsplit = plans[1..].iter().filter(|plan| !plan.splits);
    let chunked: Vec<_> =
        unsplit.map(|&plan| Plan { max_chunk: plan.piece / 3 + 1, ..plan }).collect();
    plans.extend(chunked);
    plans
}

/// Calls `check` with the rows of features under each plan at each level, and with a label for
/// them.
fn under_every_plan<T: Float>(
    transform: &Transform,
    paths: &[Vec<f64>],
    channels: usize,
    levels: &[Level],
    check: impl FnMut(&[Vec<f64>], &str),
) {
    under_plans::<T>(plans, transform, paths, channels, levels, check);
}

/// The same under each of some plans.
fn under_plans<T: Float>(
    plans: Plans,
    transform: &Transform,
    paths: &[Vec<f64>],
    channels: usize,
    levels: &[Level],
    mut check: impl FnMut(&[Vec<f64>], &str),
) {
    let values: Vec<Vec<T>> =
        paths.iter().map(|path| path.iter().map(|&value| T::from_f64(value)).collect()).collect();
    let flat = values.concat();
    let paths = if values.iter().all(|path| path.len() == values[0].len()) {
        Paths::even(&flat, values[0].len() / channels, channels).unwrap()
    } else {
        Paths::ragged(values.iter().map(Vec::as_slice), channels).unwrap()
    };
    let (rows, row_len) = transform.output_shape(&paths).unwrap();
    for &level in levels {
        let mut forced = Forced {
            plans,
            turn: 0,
            choices: 0.into(),
            has_windows: false.into(),
            plan: None.into(),
        };
        while forced.turn == 0 || forced.turn < forced.choices.load(Relaxed) {
            let mut out = vec![T::from_f64(f64::NAN); rows * row_len];
            let context =
                Context { watch: &Watch::default(), threads: None, level, planner: &forced };
            Prepared::new(transform, channels).unwrap().apply(&paths, &mut out, context).unwrap();
            let rows: Vec<_> = out
                .chunks(row_len)
                .map(|row| row.iter().map(|value| value.to_f64()).collect())
                .collect();
            let plan = forced.plan.lock().unwrap().take();
            check(
                &rows,
                &format!(
                    "{transform:?} in {} at {level:?}, turn {}, with {plan:?}",
                    T::NAME,
                    forced.turn
                ),
            );
            forced.turn += 1;
        }
    }
}

/// Takes each of a job's plans in turn, with windows sharing their work and not.
struct Forced {
    plans: Plans,
    turn: usize,
    choices: AtomicUsize,
    has_windows: AtomicBool,
    plan: Mutex<Option<Plan>>,
}

impl Planner for Forced {
    fn plan(&self, job: &Job, level: Level) -> Plan {
        let plans = (self.plans)(job, level);
        self.choices
            .fetch_max(plans.len() * (1 + usize::from(self.has_windows.load(Relaxed))), Relaxed);
        let turn = if self.has_windows.load(Relaxed) { self.turn / 2 } else { self.turn };
        *self.plan.lock().unwrap().insert(plans[turn % plans.len()])
    }

    fn shares(&self, _: f64, _: f64) -> bool {
        self.has_windows.store(true, Relaxed);
        self.turn.is_multiple_of(2)
    }
}

/// Each level's largest term over all prefixes of a path, from level 0.
fn level_scales(path: &[f64], shape: Shape, strict: bool) -> Vec<f64> {
    let mut scales = vec![0.0; shape.depth + 1];
    oracle::signature::<f64>(path, shape, strict, |levels| {
        for (scale, level) in scales.iter_mut().zip(levels) {
            *scale = level.iter().fold(*scale, |scale, term| term.abs().max(scale));
        }
    });
    scales
}

/// Fails unless each term, whose level is given by `levels`, is within `bound` of that level's
/// scale.
#[track_caller]
fn assert_close(
    actual: &[f64],
    expected: &[f64],
    levels: &[usize],
    scales: &[f64],
    bound: f64,
    label: &str,
) {
    assert_eq!((actual.len(), expected.len()), (levels.len(), levels.len()), "{label}");
    for (index, ((actual, expected), &level)) in actual.iter().zip(expected).zip(levels).enumerate()
    {
        let error = (actual - expected).abs();
        assert!(
            error <= bound * scales[level],
            "term {index} is {actual}, not {expected}, at a scale of {}: {label}",
            scales[level]
        );
    }
}

/// A fading window refuses a basepoint.
fn can_take(window: &crate::Window, step: &crate::Augmentation) -> bool {
    let fades = window.members().iter().any(|window| matches!(window, crate::Window::Fading(_)));
    !(fades && matches!(step, crate::Augmentation::Basepoint(..)))
}

fn lengths(words: &[crate::Word]) -> Vec<usize> {
    words.iter().map(Vec::len).collect()
}
