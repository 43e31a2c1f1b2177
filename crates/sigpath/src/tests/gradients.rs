//! Every way of the backward pass against the oracle's exact derivatives.

use num_rational::BigRational;
use num_traits::{FromPrimitive, ToPrimitive, Zero};

use super::*;
use crate::engine::ReversePlan;
use crate::{Basis, Duration, Length, Missing, Window};

/// Changes the plan that looks best.
pub(super) struct Changed(fn(ReversePlan) -> ReversePlan);

impl Planner for Changed {
    fn reverse(&self, plan: ReversePlan) -> ReversePlan {
        self.0(plan)
    }
}

pub(super) const WAYS: [Changed; 7] = [
    Changed(|plan| plan),
    Changed(|plan| ReversePlan { grid: None, reach: None, ..plan }),
    Changed(|plan| ReversePlan { grid: None, pruned_from: 0, single: false, ..plan }),
    Changed(|plan| ReversePlan { grid: None, pruned_from: 0, checkpoint_bytes: 0, ..plan }),
    Changed(|plan| ReversePlan { grid: Some(1), shortest_core: 1, longest_atom: 3, ..plan }),
    Changed(|plan| ReversePlan { grid: Some(4), shortest_core: 4, reach: None, ..plan }),
    Changed(|plan| ReversePlan { grid: Some(3), shortest_core: 6, pruned_from: 0, ..plan }),
];

pub(super) fn cotangent(len: usize) -> Vec<f64> {
    (0..len).map(|at| (at * 37 % 23) as f64 / 8.0 - 1.25).collect()
}

/// Checks the gradient that each way gives at each SIMD level.
fn check<T: Float>(
    transform: &Transform,
    paths: &[Vec<f64>],
    channels: usize,
    expected: &[f64],
    bound: f64,
) {
    let narrow = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| T::from_f64(value)));
    let values: Vec<_> = paths.iter().map(|path| narrow(path)).collect();
    let paths = Paths::ragged(values.iter().map(Vec::as_slice), channels).unwrap();
    let (rows, row_len) = transform.output_shape(&paths).unwrap();
    let largest = expected.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    for (level, (way, planner)) in
        levels().into_iter().flat_map(|level| WAYS.iter().enumerate().map(move |way| (level, way)))
    {
        let mut gradient = vec![T::ZERO; expected.len()];
        let context = Context { watch: &Watch::default(), threads: None, level, planner };
        Prepared::new(transform, channels)
            .unwrap()
            .add_vjp(&paths, &narrow(&cotangent(rows * row_len)), &mut gradient, context)
            .unwrap();
        for (at, (entry, known)) in gradient.iter().zip(expected).enumerate() {
            let error = (entry.to_f64() - known).abs();
            assert!(
                error <= bound * largest,
                "{at} is off by {error} of {largest}: way {way}, {level:?}, {transform:?}"
            );
        }
    }
}

/// The exact derivative of a path's terms at `words`, weighted, by its value `at`. They are
/// polynomials in the points, so a difference over a tiny step either way, in rationals, is off by
/// far less than a float can show.
pub(super) fn exact_slope(
    path: &[f64],
    at: usize,
    shape: Shape,
    (strict, logarithm): (bool, bool),
    words: &[crate::Word],
    weights: &[f64],
) -> f64 {
    let exact = |value: f64| BigRational::from_f64(value).unwrap();
    let step = 0.5_f64.powi(60);
    let loss = |change: f64| {
        let mut path: Vec<_> = path.iter().copied().map(exact).collect();
        path[at] += exact(change);
        let series = oracle::signature_of(&path, shape, strict, |_| {});
        let series = if logarithm { oracle::logarithm(&series, shape) } else { series };
        let term = |(word, &weight): (&crate::Word, _)| {
            &series[word.len()][shape.rank(word)] * exact(weight)
        };
        words.iter().zip(weights).map(term).fold(BigRational::zero(), |sum, term| sum + term)
    };
    (loss(step) - loss(-step)).to_f64().unwrap() / (2.0 * step)
}

#[test]
fn gradients_equal_the_exact_ones() {
    for (channels, depth, points) in
        [(3, 4, 19), (2, 7, 11), (5, 3, 9), (9, 2, 10), (3, 1, 9), (1, 6, 9)]
    {
        let shape = Shape::new(channels, depth).unwrap();
        let path: Vec<_> = random_walk(3, points, channels, 0.2)
            .iter()
            .map(|x| (x * 64.0).round() / 64.0)
            .collect();
        let (all, lyndon) =
            (Vec::from_iter(shape.words().unwrap()), Vec::from_iter(shape.lyndon_words().unwrap()));
        let some: Vec<_> = all.iter().rev().step_by(7).cloned().collect();
        for (transform, kind, words) in [
            (Transform::signature(depth), (false, false), &all),
            (Transform::signature(depth).strict(true), (true, false), &all),
            (Transform::signature(depth).words(some.clone()), (false, false), &some),
            (Transform::logsignature(depth, Basis::Lyndon), (false, true), &lyndon),
            (
                Transform::logsignature(depth, Basis::Expanded).words(some.clone()),
                (false, true),
                &some,
            ),
        ] {
            let weights = &cotangent(words.len());
            let slope = |at| exact_slope(&path, at, shape, kind, words, weights);
            let expected: Vec<_> = (0..path.len()).map(slope).collect();
            check::<f64>(
                &transform,
                std::slice::from_ref(&path),
                channels,
                &expected,
                10.0 * bound::<f64>(),
            );
            check::<f32>(
                &transform,
                std::slice::from_ref(&path),
                channels,
                &expected,
                10.0 * bound::<f32>(),
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn gradients_equal_differences_of_the_forward_pass(
        mut paths in prop::collection::vec(walk(2, 1..=20), 1..4),
        gaps in prop::collection::vec(0_usize..40, 0..6),
        missing in prop::sample::select(vec![Missing::Drop, Missing::Ffill]),
        basis in prop::sample::select(vec![None, Some(Basis::Lyndon), Some(Basis::Brackets), Some(Basis::Hall), Some(Basis::Expanded)]),
        window in prop::sample::select(vec![
            None,
            Some(Window::Rolling { points: 11, step: 1 }),
            Some(Window::Recent { duration: Duration::Number(6.5), step: 2 }),
            Some(Window::Expanding),
            Some(Window::Dyadic(3)),
            Some(Window::Fading(Length::Points(3))),
            Some(Window::Fading(Length::Time(Duration::Number(0.7)))),
            Some(Window::Chunks(Length::Points(6))),
        ]),
        logs: bool,
        augment in prop::collection::vec(prop::sample::select(vec!["time", "basepoint", "cumsum(1)", "lead_lag(0)", "invisibility_reset"]), 0..3),
    ) {
        paths.iter_mut().flatten().for_each(|value| *value = (*value / 8.0).exp());
        gaps.iter().filter_map(|&gap| paths[0].get_mut(gap).map(|value| *value = f64::NAN)).count();
        let mut augment: Vec<_> = logs.then_some(&"log(0)").into_iter().chain(&augment).map(|step| step.parse()).collect::<Result<_, _>>()?;
        augment.retain(|step| window.iter().all(|window| can_take(window, step)));
        let transform = basis.map_or(Transform::signature(3), |basis| Transform::logsignature(3, basis));
        let transform = transform.augment(augment).window(window).missing(missing);
        let mut expected = Vec::new();
        for (path, at) in (0..paths.len()).flat_map(|path| (0..paths[path].len()).map(move |at| (path, at))) {
            let features = |change: f64| {
                let mut paths = paths.clone();
                paths[path][at] += change;
                transform.apply(&Paths::ragged(paths.iter().map(Vec::as_slice), 2).unwrap()).unwrap()
            };
            let slopes = (features(1e-5) - features(-1e-5)) / 2e-5;
            expected.push(slopes.iter().zip(cotangent(slopes.len())).map(|(slope, weight)| slope * weight).sum());
        }
        check::<f64>(&transform, &paths, 2, &expected, 1e-7);
    }
}
