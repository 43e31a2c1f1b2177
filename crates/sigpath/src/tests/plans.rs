//! Every fast path, at every SIMD level, against the exact oracle.

use std::num::NonZeroUsize;

use proptest::prelude::*;

use super::*;
use crate::engine::{Method, Terms};
use crate::{Basis, Word};

/// Checks the signature and the logarithm of `paths`, at all words or at the chosen ones.
fn check(paths: &[Vec<f64>], shape: Shape, strict: bool, chosen: Option<Vec<Word>>) {
    let exact: Vec<_> =
        paths.iter().map(|path| oracle::exact_signature(path, shape, strict)).collect();
    let logarithms: Vec<_> =
        exact.iter().map(|signature| oracle::logarithm(signature, shape)).collect();
    let scales: Vec<_> = paths.iter().map(|path| level_scales(path, shape, strict)).collect();
    let plain_scales: Vec<_> = paths.iter().map(|path| level_scales(path, shape, false)).collect();
    let words = chosen.clone().unwrap_or_else(|| shape.words().unwrap().collect::<Vec<_>>());
    let mut cases = vec![
        (Transform::signature(shape.depth), &exact, words.clone(), 1.0),
        (Transform::logsignature(shape.depth, Basis::Expanded), &logarithms, words, 10.0),
    ];
    if chosen.is_none() && !strict {
        cases.push((
            Transform::logsignature(shape.depth, Basis::Lyndon),
            &logarithms,
            shape.lyndon_words().unwrap().collect::<Vec<_>>(),
            10.0,
        ));
    }
    for (transform, series, words, allowance) in cases {
        let transform = chosen
            .iter()
            .fold(transform.strict(strict), |transform, words| transform.words(words.clone()));
        let expected: Vec<_> = series.iter().map(|series| oracle::terms(series, &words)).collect();
        let levels_of = lengths(&words);
        // Strict sums vanish above the number of steps, and their logarithm does not.
        let scales = if allowance > 1.0 { &plain_scales } else { &scales };
        let compare = |rows: &[Vec<f64>], label: &str, bound: f64| {
            assert_eq!(rows.len(), paths.len());
            for ((row, expected), scales) in rows.iter().zip(&expected).zip(scales) {
                assert_close(row, expected, &levels_of, scales, allowance * bound, label);
            }
        };
        under_every_plan::<f64>(&transform, paths, shape.channels, &levels(), |rows, label| {
            compare(rows, label, bound::<f64>())
        });
        under_every_plan::<f32>(&transform, paths, shape.channels, &levels(), |rows, label| {
            compare(rows, label, bound::<f32>())
        });
    }
}

fn batches() -> impl Strategy<Value = (Shape, Vec<Vec<f64>>)> {
    let shapes = (1..=6_usize, 1..=5_usize)
        .prop_filter("small enough for rationals", |&(channels, depth)| {
            channels.pow(depth as u32) <= 130
        });
    (shapes, 1..=30_usize, any::<bool>()).prop_flat_map(|((channels, depth), points, even)| {
        let paths =
            prop::collection::vec(walk(channels, if even { points } else { 1 }..=points), 1..=18);
        (Just(Shape::new(channels, depth).unwrap()), paths)
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_plan_matches_the_oracle(
        (shape, paths) in batches(),
        strict in prop::bool::weighted(0.25),
    ) {
        check(&paths, shape, strict, None);
    }

    #[test]
    fn chosen_words_match_the_oracle(
        (shape, paths) in batches(),
        strict in prop::bool::weighted(0.25),
        drafts in prop::collection::vec(prop::collection::vec(0..60_usize, 0..=5), 1..=40),
    ) {
        let words = drafts.iter().map(|draft| {
            draft.iter().take(shape.depth).map(|letter| letter % shape.channels).collect()
        });
        check(&paths, shape, strict, Some(words.collect()));
    }
}

#[test]
fn deep_and_wide_shapes_match_the_oracle() {
    for (channels, depth, points) in [
        (2, 7, 40),
        (2, 9, 20),
        (3, 6, 12),
        (3, 7, 6),
        (5, 4, 12),
        (9, 3, 12),
        (35, 2, 20),
        (70, 1, 3),
    ] {
        let paths: Vec<_> = (0..2).map(|seed| random_walk(seed, points, channels, 0.2)).collect();
        check(&paths, Shape::new(channels, depth).unwrap(), false, None);
    }
}

#[test]
fn long_walks_stay_within_the_bound() {
    // Float64 by the plain definition is good to about 1e-13 here, and rationals would take hours.
    for (channels, depth, points) in
        [(2, 4, 100_000), (3, 4, 100_000), (2, 6, 100_000), (2, 8, 20_000), (3, 3, 1_000)]
    {
        for drift in [0.0, 0.01] {
            let (shape, path) =
                (Shape::new(channels, depth).unwrap(), random_walk(7, points, channels, drift));
            let words = shape.words().unwrap().collect::<Vec<_>>();
            let expected =
                oracle::terms(&oracle::signature::<f64>(&path, shape, false, |_| {}), &words);
            let (scales, transform, paths) =
                (level_scales(&path, shape, false), Transform::signature(depth), [path]);
            let compare = |rows: &[Vec<f64>], label: &str, bound| {
                assert_close(&rows[0], &expected, &lengths(&words), &scales, bound, label)
            };
            // Chunks of a third of this path would be far longer than the planner ever takes.
            let best = [Level::new()];
            under_plans::<f64>(plannable, &transform, &paths, channels, &best, |rows, label| {
                compare(rows, label, bound::<f64>())
            });
            under_plans::<f32>(plannable, &transform, &paths, channels, &best, |rows, label| {
                compare(rows, label, bound::<f32>())
            });
        }
    }
}

#[test]
fn terms_that_vanish_on_a_corner_are_exactly_zero() {
    // Right in uneven steps and then up: no word has a 1 before a 0.
    let corner: Vec<f64> = (0..=60)
        .flat_map(|step: i32| [f64::from(step.min(30)).sqrt(), 0.7 * f64::from((step - 30).max(0))])
        .collect();
    let words = Shape::new(2, 5).unwrap().words().unwrap().collect::<Vec<_>>();
    under_every_plan::<f64>(&Transform::signature(5), &[corner], 2, &levels(), |rows, label| {
        for (word, &term) in words.iter().zip(&rows[0]) {
            assert_eq!(term == 0.0, !word.is_sorted(), "{word:?} is {term}: {label}");
        }
    });
}

#[test]
fn scaling_a_channel_by_a_power_of_two_changes_no_bit() {
    let shape = Shape::new(3, 4).unwrap();
    let path = random_walk(3, 70, 3, 0.1);
    let scaled = path
        .iter()
        .zip([1.0, 2_f64.powi(70), 2_f64.powi(-30)].iter().cycle())
        .map(|(value, scale)| value * scale)
        .collect();
    let factor =
        |word: &Word| word.iter().map(|&letter| 2_f64.powi([0, 70, -30][letter])).product::<f64>();
    let paths = [path, scaled];
    for (transform, words) in [
        (Transform::signature(4), shape.words().map(Vec::from_iter)),
        (Transform::logsignature(4, Basis::Brackets), shape.lyndon_words().map(Vec::from_iter)),
    ] {
        let words = words.unwrap();
        under_every_plan::<f64>(&transform, &paths, 3, &levels(), |rows, label| {
            let expected: Vec<_> =
                rows[0].iter().zip(&words).map(|(term, word)| term * factor(word)).collect();
            assert_eq!(rows[1], expected, "{label}");
        });
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    for lengths in
        [vec![200_000], vec![300; 100], (0..700).map(|path| 1 + path * path % 997).collect()]
    {
        let values: Vec<_> = lengths
            .iter()
            .zip(0..)
            .map(|(&points, seed)| random_walk(seed, points, 3, 0.0))
            .collect();
        let paths = Paths::ragged(values.iter().map(Vec::as_slice), 3).unwrap();
        let on = |threads| {
            let mut out = vec![f64::NAN; paths.len() * 363];
            Transform::signature(5)
                .apply_into(
                    &paths,
                    &mut out,
                    &Execution::default().threads(NonZeroUsize::new(threads)),
                )
                .unwrap();
            out.iter().map(|term| term.to_bits()).collect::<Vec<_>>()
        };
        assert!(on(1) == on(2) && on(1) == on(7));
    }
}

#[test]
fn the_planner_uses_each_method_where_it_pays() {
    let plan = |count, points, channels, depth| {
        let values = vec![0.0; count * points * channels];
        let (paths, shape) =
            (Paths::even(&values, points, channels).unwrap(), Shape::new(channels, depth).unwrap());
        let terms = Terms::signature(shape, false);
        let job = Job::new(&paths, &terms, terms.len().unwrap());
        let plan = Plan::new(&job, Level::new());
        (plan.method, plan.splits)
    };
    assert_eq!(plan(256, 256, 4, 5), (Method::PrunedPaths { reach: 5 }, false));
    assert_eq!(plan(256, 256, 2, 8), (Method::PrunedPaths { reach: 2 }, false));
    assert_eq!(plan(1, 100_000, 4, 4), (Method::PrunedPaths { reach: 4 }, true));
    assert!(matches!(plan(1, 10, 6, 5), (Method::Words { .. }, false)));
}
