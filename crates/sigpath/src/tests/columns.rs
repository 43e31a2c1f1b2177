//! Accuracy as a model meets it: each column against its own spread over a batch of like paths.

use std::num::NonZeroUsize;

use proptest::prelude::*;

use super::families::{FAMILIES, Family};
use super::gradients::{WAYS, cotangent, exact_slope};
use super::*;
use crate::{Basis, Output, Stream, Window, Word};

/// One more than the widest vector holds.
const PATHS: usize = 17;

/// The share of a column's standard deviation that its error may be.
fn column_bound<T: Float>() -> f64 {
    if size_of::<T>() == 4 { 1e-3 } else { 1e-8 }
}

fn column(rows: &[Vec<f64>], index: usize) -> impl Iterator<Item = f64> + Clone {
    rows.iter().map(move |row| row[index])
}

fn deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

fn worst_error(rows: &[Vec<f64>], exact: &[Vec<f64>], index: usize) -> f64 {
    let errors = column(rows, index).zip(column(exact, index)).map(|(a, b)| (a - b).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

/// The features of some paths by the definition: exactly, and by the plain recurrence in each type.
struct Expected {
    words: Vec<Word>,
    exact: Vec<Vec<f64>>,
    plain: [Vec<Vec<f64>>; 2],
}

impl Expected {
    /// For the signature, and for its logarithm at the Lyndon words.
    fn new(paths: &[Vec<f64>], shape: Shape) -> [Self; 2] {
        fn both<F: oracle::Field>(
            paths: &[Vec<f64>],
            shape: Shape,
            words: &[Vec<Word>; 2],
        ) -> [Vec<Vec<f64>>; 2] {
            let rows = |path: &Vec<f64>| {
                let signature = oracle::signature::<F>(path, shape, false, |_| {});
                let logarithm = oracle::logarithm(&signature, shape);
                (oracle::terms(&signature, &words[0]), oracle::terms(&logarithm, &words[1]))
            };
            <(Vec<_>, Vec<_>)>::from_iter(paths.iter().map(rows)).into()
        }
        let words = [shape.words().unwrap().collect(), shape.lyndon_words().unwrap().collect()];
        let exact = both::<num_rational::BigRational>(paths, shape, &words);
        let plain = [both::<f32>(paths, shape, &words), both::<f64>(paths, shape, &words)];
        [0, 1].map(|kind| Self {
            words: words[kind].clone(),
            exact: exact[kind].clone(),
            plain: [plain[0][kind].clone(), plain[1][kind].clone()],
        })
    }

    /// Fails unless each column is within its bound, or within 100 times the plain error.
    #[track_caller]
    fn check<T: Float>(&self, rows: &[Vec<f64>], label: &str) {
        assert_eq!((rows.len(), rows[0].len()), (self.exact.len(), self.words.len()));
        let plain = &self.plain[usize::from(size_of::<T>() == 8)];
        for (index, word) in self.words.iter().enumerate() {
            let (error, plain) =
                (worst_error(rows, &self.exact, index), worst_error(plain, &self.exact, index));
            let spread = deviation(column(&self.exact, index));
            assert!(
                error <= (column_bound::<T>() * spread).max(100.0 * plain),
                "{word:?} is off by {error:e}, with a spread of {spread:e} and a plain error of {plain:e}: {label}"
            );
        }
    }
}

/// Channels, depth and points. The points give phases of whole blocks, and of single steps.
fn shapes() -> impl Strategy<Value = (Shape, usize)> {
    prop::sample::select(vec![(2, 4, 41), (2, 6, 25), (3, 3, 49), (3, 4, 21), (5, 2, 70)])
        .prop_map(|(channels, depth, points)| (Shape::new(channels, depth).unwrap(), points))
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(5) })]

    #[test]
    fn each_column_is_accurate_under_every_plan((shape, points) in shapes(), seed: u64) {
        let Shape { channels, depth } = shape;
        for family in FAMILIES {
            let paths = family.paths(seed, PATHS, points, channels);
            let transforms = [Transform::signature(depth), Transform::logsignature(depth, Basis::Lyndon)];
            for (transform, expected) in transforms.iter().zip(Expected::new(&paths, shape)) {
                under_every_plan::<f64>(transform, &paths, channels, &levels(), |rows, label| {
                    expected.check::<f64>(rows, &format!("{family:?}, {label}"))
                });
                under_every_plan::<f32>(transform, &paths, channels, &levels(), |rows, label| {
                    expected.check::<f32>(rows, &format!("{family:?}, {label}"))
                });
                for (way, serve) in SERVED {
                    let rows: Vec<_> = paths.iter().map(|path| serve(transform, path, channels)).collect();
                    expected.check::<f64>(&rows, &format!("{family:?}, {transform:?}, {way}"));
                }
            }
        }
    }

    #[test]
    fn each_column_of_windows_is_accurate((shape, points) in shapes(), seed: u64) {
        let Shape { channels, depth } = shape;
        let transform = Transform::signature(depth).window(Window::Rolling { points: points - 4, step: 1 });
        for family in FAMILIES {
            let paths = family.paths(seed, 4, points, channels);
            let windows = paths.iter().flat_map(|path| path.windows((points - 4) * channels).step_by(channels));
            let [expected, _] = Expected::new(&Vec::from_iter(windows.map(<[_]>::to_vec)), shape);
            under_every_plan::<f64>(&transform, &paths, channels, &levels(), |rows, label| {
                expected.check::<f64>(rows, &format!("{family:?}, {label}"))
            });
            under_every_plan::<f32>(&transform, &paths, channels, &levels(), |rows, label| {
                expected.check::<f32>(rows, &format!("{family:?}, {label}"))
            });
        }
    }

    #[test]
    fn gradients_of_standardised_columns_are_accurate((shape, points) in shapes(), seed: u64) {
        for family in FAMILIES {
            let paths = family.paths(seed, PATHS, points, shape.channels);
            check_gradients::<f64>(family, &paths, shape);
            check_gradients::<f32>(family, &paths, shape);
        }
    }
}

type Serve = fn(&Transform, &[f64], usize) -> Vec<f64>;

/// The ways to get one path's features by itself.
const SERVED: [(&str, Serve); 3] = [
    ("alone", |transform, path, channels| {
        transform.apply(&Paths::ragged([path], channels).unwrap()).unwrap().row(0).to_vec()
    }),
    ("streamed", |transform, path, channels| {
        let signature = Transform { output: Output::Signature, ..transform.clone() };
        let (mut stream, execution) =
            (Stream::new(channels, &signature).unwrap(), &Execution::default());
        let mut read = |point| {
            stream.push(&Paths::even(point, 1, channels).unwrap(), execution).unwrap();
            match transform.output.basis() {
                Some(basis) => stream.logsignature(basis, execution).unwrap(),
                None => stream.signature(execution).unwrap(),
            }
        };
        path.chunks(channels).map(&mut read).last().unwrap()
    }),
    ("joined", |transform, path, channels| {
        let (mut stretches, mut ends, execution) = (Vec::new(), Vec::new(), &Execution::default());
        for piece in path.chunks(path.len() / channels / 3 * channels) {
            stretches.push(
                transform.stretch(&Paths::ragged([piece], channels).unwrap(), execution).unwrap(),
            );
            ends.extend([&piece[..channels], &piece[piece.len() - channels..]].concat());
        }
        transform
            .join(&Paths::ragged([&ends[..]], channels).unwrap(), &stretches, execution)
            .unwrap()
    }),
];

/// Weighs each column by the inverse of its spread, and holds each channel of each path's gradient
/// to the column bound. The reference walks every word in float64, and is held to the oracle in turn.
fn check_gradients<T: Float>(family: Family, paths: &[Vec<f64>], shape: Shape) {
    let (transform, channels) = (Transform::signature(shape.depth), shape.channels);
    let words: Vec<_> = shape.words().unwrap().collect();
    let rows: Vec<_> = paths
        .iter()
        .map(|path| oracle::terms(&oracle::signature::<f64>(path, shape, false, |_| {}), &words))
        .collect();
    let weight = |(index, weight): (usize, f64)| {
        // As a scaler does, this leaves a column alone that only rounding could move.
        let spread = deviation(column(&rows, index));
        let is_constant = matches!(family, Family::Retraced | Family::Closed) && spread < 1e-9;
        f64::from((if is_constant || spread < 1e-30 { weight } else { weight / spread }) as f32)
    };
    let weights: Vec<_> = cotangent(words.len()).into_iter().enumerate().map(weight).collect();
    fn gradient<T: Float>(
        transform: &Transform,
        paths: &[Vec<f64>],
        channels: usize,
        weights: &[f64],
        (level, way): (Level, usize),
    ) -> Vec<f64> {
        let narrow = |values: Vec<f64>| Vec::from_iter(values.into_iter().map(T::from_f64));
        let (values, cotangent) = (narrow(paths.concat()), narrow(weights.repeat(paths.len())));
        let paths = Paths::even(&values, paths[0].len() / channels, channels).unwrap();
        let mut gradient = vec![T::ZERO; values.len()];
        let context =
            Context { watch: &Watch::default(), threads: None, level, planner: &WAYS[way] };
        Prepared::new(transform, channels)
            .unwrap()
            .add_vjp(&paths, &cotangent, &mut gradient, context)
            .unwrap();
        gradient.iter().map(|entry| entry.to_f64()).collect()
    }
    const UNPRUNED: usize = 1;
    let unpruned = (Level::new(), UNPRUNED);
    let reference = gradient::<f64>(&transform, paths, channels, &weights, unpruned);
    let plain = gradient::<T>(&transform, paths, channels, &weights, unpruned);
    let len = paths[0].len();
    let entries =
        |path: usize, channel: usize| (path * len + channel..(path + 1) * len).step_by(channels);
    let largest = |entries: &mut dyn Iterator<Item = f64>| {
        entries.map(f64::abs).max_by(f64::total_cmp).unwrap()
    };
    if size_of::<T>() == 8 {
        let size = largest(&mut reference[..len].iter().copied());
        for at in [1, len / 2, len - channels] {
            let exact = exact_slope(&paths[0], at, shape, (false, false), &words, &weights);
            assert!(
                (reference[at] - exact).abs() <= 1e-8 * size,
                "{family:?}, {shape:?}, value {at}"
            );
        }
    }
    for way in levels().into_iter().flat_map(|level| (0..WAYS.len()).map(move |way| (level, way))) {
        let found = gradient::<T>(&transform, paths, channels, &weights, way);
        for (path, channel) in
            (0..paths.len()).flat_map(|path| (0..channels).map(move |at| (path, at)))
        {
            let error =
                |of: &[f64]| largest(&mut entries(path, channel).map(|at| of[at] - reference[at]));
            let size = largest(&mut entries(path, channel).map(|at| reference[at]));
            assert!(
                error(&found) <= (column_bound::<T>() * size).max(100.0 * error(&plain)),
                "channel {channel} of path {path} is off by {:e} of {size:e}: {family:?}, {shape:?}, {}, {way:?}",
                error(&found),
                T::NAME
            );
        }
    }
}

#[test]
fn level_one_and_its_powers_come_from_the_ends() {
    fn check<T: Float>(paths: &[Vec<f64>], shape: Shape) {
        let round = |value: f64| T::from_f64(value).to_f64();
        under_every_plan::<T>(&Transform::signature(4), paths, 2, &levels(), |rows, label| {
            assert_eq!(rows.len(), paths.len());
            for (channel, (row, path)) in
                (0..2).flat_map(|at| rows.iter().zip(paths).map(move |pair| (at, pair)))
            {
                let change = path[path.len() - 2 + channel] - path[channel];
                assert_eq!(row[channel].to_bits(), round(change).to_bits(), "{label}");
                for (level, factorial) in [(2, 2.0), (3, 6.0), (4, 24.0)] {
                    let power = change.powi(level) / factorial;
                    let error = row[shape.position(&vec![channel; level as usize])] - power;
                    assert!(error.abs() <= 4.0 * T::EPSILON * power.abs(), "{label}");
                }
            }
        });
    }
    let (paths, shape) = (Family::Mixed.paths(1, PATHS, 50, 2), Shape::new(2, 4).unwrap());
    check::<f64>(&paths, shape);
    check::<f32>(&paths, shape);
}

#[test]
fn a_term_whose_channels_never_move_in_its_order_is_exactly_zero() {
    fn check<T: Float>(paths: &[Vec<f64>], shape: Shape) {
        let words: Vec<_> = shape.words().unwrap().collect();
        // On a path that only rises, nothing cancels, so the zeros are those of its order.
        let rising = |path: &Vec<f64>| {
            let mut rising = vec![0.0; path.len()];
            for at in shape.channels..path.len() {
                rising[at] =
                    rising[at - shape.channels] + f64::from(path[at] != path[at - shape.channels]);
            }
            oracle::terms(&oracle::signature::<f64>(&rising, shape, false, |_| {}), &words)
        };
        let rising = Vec::from_iter(paths.iter().flat_map(rising));
        assert!(rising.contains(&0.0));
        under_every_plan::<T>(
            &Transform::signature(shape.depth),
            paths,
            shape.channels,
            &levels(),
            |rows, label| {
                assert_eq!(rows.concat().len(), rising.len());
                let mut terms = rows.iter().flatten().zip(&rising);
                assert!(
                    terms.all(|(term, &rising)| rising != 0.0 || term.to_bits() == 0),
                    "{label}"
                );
            },
        );
    }
    for (family, (channels, depth)) in [Family::InTurn, Family::SparseCounts]
        .into_iter()
        .flat_map(|family| [(family, (2, 6)), (family, (3, 4))])
    {
        let (paths, shape) =
            (family.paths(2, PATHS, 60, channels), Shape::new(channels, depth).unwrap());
        check::<f64>(&paths, shape);
        check::<f32>(&paths, shape);
    }
}

#[test]
fn a_term_that_cancels_exactly_is_not_solved_for() {
    let unsplit: Plans =
        |job, level| plannable(job, level).into_iter().filter(|plan| !plan.splits).collect();
    // With many channels, few enough terms cancel for each to be walked on its own.
    for (channels, depth) in [(2, 4), (12, 2), (6, 3)] {
        let (shape, transform) =
            (Shape::new(channels, depth).unwrap(), Transform::signature(depth));
        let mut paths = Family::Mixed.paths(5, PATHS, 81, channels);
        for (path, gated) in paths.iter_mut().zip(Family::Gated.paths(5, PATHS, 81, 2)) {
            for (point, gated) in path.chunks_mut(channels).zip(gated.chunks(2)) {
                (point[0], point[1]) = (gated[1], gated[0]);
            }
        }
        let check = |rows: &[Vec<f64>], label: &str| {
            assert_eq!(
                Vec::from_iter(column(rows, shape.position(&[1, 0]))),
                [0.0; PATHS],
                "{label}"
            );
        };
        under_plans::<f64>(unsplit, &transform, &paths, channels, &levels(), check);
        under_plans::<f32>(unsplit, &transform, &paths, channels, &levels(), check);
    }
}

#[test]
fn a_paths_bits_do_not_depend_on_its_neighbours() {
    fn check<T: Float>(depth: usize) {
        let mixed = Family::Mixed.paths(3, 50, 70, 3);
        let rows = |neighbours: Family| {
            let mut paths = neighbours.paths(4, mixed.len(), 70, 3);
            (0..mixed.len()).step_by(7).for_each(|at| paths[at] = mixed[at].clone());
            let mut bits = Vec::new();
            under_every_plan::<T>(&Transform::signature(depth), &paths, 3, &levels(), |rows, _| {
                bits.extend(rows.iter().step_by(7).flatten().map(|term| term.to_bits()))
            });
            bits
        };
        let among_walks = rows(Family::Mixed);
        for neighbours in [Family::Decay, Family::HeavyTails, Family::Gated] {
            assert!(rows(neighbours) == among_walks, "{neighbours:?}, {}", T::NAME);
        }
    }
    check::<f64>(5);
    check::<f32>(4);
}

#[test]
fn the_thread_count_changes_no_bit_of_what_is_walked_again() {
    let families = FAMILIES.iter().cycle().take(40).zip(0..);
    let values =
        Vec::from_iter(families.flat_map(|(family, seed)| family.paths(seed, 11, 200, 3).concat()));
    let (paths, transform) = (Paths::even(&values, 200, 3).unwrap(), Transform::signature(5));
    let on = |threads| {
        let execution = &Execution::default().threads(NonZeroUsize::new(threads));
        let (mut rows, mut gradient) = (vec![0.0; paths.len() * 363], vec![0.0; values.len()]);
        transform.apply_into(&paths, &mut rows, execution).unwrap();
        transform.add_vjp(&paths, &cotangent(rows.len()), &mut gradient, execution).unwrap();
        Vec::from_iter(rows.iter().chain(&gradient).map(|value| value.to_bits()))
    };
    assert!(on(1) == on(2));
}
