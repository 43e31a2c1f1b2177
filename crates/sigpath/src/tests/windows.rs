//! Augmented windows, shared and alone under every plan, against their points taken one window at
//! a time. The Python suite holds those points to an independent statement of the rules.

use proptest::prelude::*;

use super::*;
use crate::base::Values;
use crate::compute::resolve_pipeline;
use crate::input::Series;
use crate::{Augmentation, Basis, Duration, Length, TimeUnit, Window};

fn augmentations() -> impl Strategy<Value = Vec<Augmentation>> {
    let names = [
        "time",
        "count",
        "basepoint",
        "invisibility_reset",
        "cumsum",
        "cumsum(0)",
        "lead_lag(0)",
        "rectilinear(0)",
    ];
    prop::collection::vec(
        prop::sample::select(names.to_vec()).prop_map(|name| name.parse().unwrap()),
        0..=3,
    )
}

fn batches() -> impl Strategy<Value = (usize, Vec<Vec<f64>>)> {
    (1..=2_usize).prop_flat_map(|channels| {
        (Just(channels), prop::collection::vec(walk(channels, 10..=90), 1..=3))
    })
}

fn windows() -> impl Strategy<Value = Window> {
    prop_oneof![
        (1..50_usize, 1..12_usize).prop_map(|(points, step)| Window::Rolling {
            points,
            step: step.saturating_sub(6).max(1)
        }),
        (1..40_u32, 1..3_usize).prop_map(|(length, step)| Window::Recent {
            duration: Duration::Number(length.into()),
            step
        }),
        Just(Window::Expanding),
        (1..30_usize).prop_map(|points| Window::Fading(Length::Points(points))),
        (1..30_usize).prop_map(|steps| Window::Chunks(Length::Points(steps))),
        (1..6_usize).prop_map(Window::Dyadic),
        prop::collection::vec(
            (0..10_i64, 1..90_i64).prop_map(|(start, len)| (start, start + len)),
            1..20
        )
        .prop_map(Window::Intervals),
    ]
}

/// Each window's augmented points.
fn augmented_windows(transform: &Transform, paths: &[Vec<f64>], channels: usize) -> Vec<Vec<f64>> {
    let prepared = Prepared::new(transform, channels).unwrap();
    let (pipeline, clocks) = (&prepared.pipeline, prepared.clocks(TimeUnit::Number).unwrap());
    let mut windows = Vec::new();
    for path in paths {
        let series = Series::new(Values::F64(path), channels, None);
        for points in prepared.cuts(&series, TimeUnit::Number) {
            let mut window =
                pipeline.apply(&series, points.clone(), &clocks, &Watch::default()).unwrap();
            if let Some(Length::Points(half_life)) = prepared.half_life() {
                let (letters, whole) = (pipeline.roles.len(), window.clone());
                for (step, point) in pipeline.observations(points.len()).enumerate() {
                    let weight = 0.5_f64.powf((points.end - 1 - point) as f64 / half_life as f64);
                    for at in step * letters..(step + 1) * letters {
                        window[at + letters] =
                            window[at] + weight * (whole[at + letters] - whole[at]);
                    }
                }
            }
            windows.push(window);
        }
    }
    windows
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn each_row_is_the_signature_of_its_window_alone(
        (channels, paths) in batches(),
        mut augment in augmentations(),
        window in windows(),
        depth in 1..=3_usize,
        kind in 0..6,
    ) {
        augment.retain(|step| can_take(&window, step));
        let is_log = kind == 0 || kind == 4;
        let transform = if is_log {
            Transform::logsignature(depth, Basis::Lyndon)
        } else {
            Transform::signature(depth)
        };
        let transform = transform.augment(augment).window(window).strict(kind == 1);
        let shape = Prepared::new(&transform, channels).unwrap().terms.shape;
        let words: Vec<_> = match kind {
            0 => shape.lyndon_words().unwrap().collect(),
            // Few words are computed from their subwords, and many are picked from all.
            2 => shape.words().unwrap().step_by(5).collect(),
            3 => shape.words().unwrap().skip(1).chain([vec![0]]).collect(),
            4 => (0..=depth).flat_map(|_| shape.lyndon_words().unwrap()).collect(),
            _ => shape.words().unwrap().collect(),
        };
        let transform = if (2..5).contains(&kind) { transform.words(words.clone()) } else { transform };
        let expected: Vec<_> = augmented_windows(&transform, &paths, channels)
            .iter()
            .map(|path| {
                let signature = oracle::signature::<f64>(path, shape, kind == 1, |_| {});
                let series =
                    if is_log { oracle::logarithm(&signature, shape) } else { signature };
                (oracle::terms(&series, &words), level_scales(path, shape, false))
            })
            .collect();
        let compare = |rows: &[Vec<f64>], label: &str, bound| {
            assert_eq!(rows.len(), expected.len());
            for (row, (expected, scales)) in rows.iter().zip(&expected) {
                assert_close(row, expected, &lengths(&words), scales, bound, label);
            }
        };
        under_every_plan::<f64>(&transform, &paths, channels, &levels(), |rows, label| {
            compare(rows, label, bound::<f64>())
        });
        under_every_plan::<f32>(&transform, &paths, channels, &[Level::new()], |rows, label| {
            compare(rows, label, bound::<f32>())
        });
    }
}

#[test]
fn the_usual_lists_have_a_stencil_and_totals_of_totals_do_not() {
    let compiles = |list: &str| {
        let augment = list.split(' ').map(|name| name.parse().unwrap()).collect();
        resolve_pipeline(&Transform::signature(2).augment(augment), 2).unwrap().stencil().is_some()
    };
    for list in [
        "time lead_lag basepoint",
        "log(0) cumsum(1) time lead_lag(0)",
        "cumsum lead_lag",
        "basepoint cumsum",
        "count rectilinear invisibility_reset",
        "lead_lag log",
    ] {
        assert!(compiles(list), "{list}");
    }
    for list in ["cumsum cumsum", "cumsum invisibility_reset", "cumsum log", "log log"] {
        assert!(!compiles(list), "{list}");
    }
}
