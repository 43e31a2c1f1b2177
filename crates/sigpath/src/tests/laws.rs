//! The laws of signatures, under every plan.

use proptest::prelude::*;

use super::*;
use crate::{Basis, Operation, OperationKind, shuffle};

fn cases() -> impl Strategy<Value = (Shape, Vec<f64>)> {
    (1..=4_usize, 1..=5_usize).prop_flat_map(|(channels, depth)| {
        (Just(Shape::new(channels, depth).unwrap()), walk(channels, 2..=40))
    })
}

/// Checks, under every plan, that `law` turns the signatures of `paths` into two equal ones. The
/// error is held to the scale of `paths[0]`.
fn holds(shape: Shape, paths: &[Vec<f64>], law: impl Fn(&[Vec<f64>]) -> [Vec<f64>; 2]) {
    let (scales, levels_of) = (
        level_scales(&paths[0], shape, false),
        lengths(&shape.words().unwrap().collect::<Vec<_>>()),
    );
    under_every_plan::<f64>(
        &Transform::signature(shape.depth),
        paths,
        shape.channels,
        &levels(),
        |rows, label| {
            let [left, right] = law(rows);
            assert_close(&left, &right, &levels_of, &scales, bound::<f64>(), label);
        },
    );
}

fn same_signature(shape: Shape, path: Vec<f64>, other: Vec<f64>) {
    holds(shape, &[path, other], |rows| [rows[0].clone(), rows[1].clone()]);
}

fn operate(kind: OperationKind, shape: Shape, inputs: &[&[f64]]) -> Vec<f64> {
    Operation::new(kind, shape).unwrap().apply(inputs).unwrap()
}

fn reversed(path: &[f64], shape: Shape) -> Vec<f64> {
    path.chunks(shape.channels).rev().flatten().copied().collect()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn chen_identity_holds_at_any_split(
        (shape, path) in cases(),
        split in any::<prop::sample::Index>(),
    ) {
        let at = split.index(path.len() / shape.channels) * shape.channels;
        let paths = [path.clone(), path[..at + shape.channels].to_vec(), path[at..].to_vec()];
        holds(shape, &paths, |rows| {
            [rows[0].clone(), operate(OperationKind::Combine, shape, &[&rows[1], &rows[2]])]
        });
    }

    #[test]
    fn products_of_terms_are_shuffles(
        (shape, path) in cases(),
        picks in any::<[prop::sample::Index; 16]>(),
    ) {
        let words = shape.words().unwrap().collect::<Vec<_>>();
        let scales = level_scales(&path, shape, false);
        let splits = picks
            .map(|pick| pick.get(&words))
            .into_iter()
            .filter(|word| word.len() > 1)
            .map(|word| word.split_at(word.len() / 2));
        let products: Vec<_> = splits.map(|(u, v)| (u, v, shuffle(u, v).unwrap())).collect();
        under_every_plan::<f64>(
            &Transform::signature(shape.depth),
            &[path],
            shape.channels,
            &levels(),
            |rows, label| {
                let term = |word: &[usize]| rows[0][shape.position(word)];
                for (u, v, product) in &products {
                    let sum: f64 =
                        product.iter().map(|(word, &count)| count as f64 * term(word)).sum();
                    assert_close(
                        &[sum],
                        &[term(u) * term(v)],
                        &[u.len() + v.len()],
                        &scales,
                        bound::<f64>(),
                        label,
                    );
                }
            },
        );
    }

    #[test]
    fn reversing_time_inverts_the_signature((shape, path) in cases()) {
        let back = reversed(&path, shape);
        holds(shape, &[path, back], |rows| {
            [rows[0].clone(), operate(OperationKind::Inverse, shape, &[&rows[1]])]
        });
    }

    #[test]
    fn strict_sums_times_their_inverse_are_one((shape, path) in cases()) {
        let sums = Transform::signature(shape.depth)
            .strict(true)
            .apply(&Paths::ragged([&path[..]], shape.channels).unwrap())
            .unwrap();
        let sums = sums.as_slice().unwrap();
        let product = operate(
            OperationKind::Combine,
            shape,
            &[sums, &operate(OperationKind::Inverse, shape, &[sums])],
        );
        let scales = level_scales(&path, shape, false);
        assert_close(
            &product,
            &vec![0.0; sums.len()],
            &lengths(&shape.words().unwrap().collect::<Vec<_>>()),
            &scales,
            10.0 * bound::<f64>(),
            "strict",
        );
    }

    #[test]
    fn pauses_and_extra_points_change_nothing(
        (shape, path) in cases(),
        shares in prop::collection::vec(0..=4, 40),
    ) {
        let mut finer = path[..shape.channels].to_vec();
        for (pair, &quarters) in
            path.windows(2 * shape.channels).step_by(shape.channels).zip(&shares)
        {
            let (from, to) = pair.split_at(shape.channels);
            finer.extend(
                from.iter()
                    .zip(to)
                    .map(|(from, to)| from + (to - from) * f64::from(quarters) / 4.0),
            );
            finer.extend(to);
        }
        same_signature(shape, path, finer);
    }

    #[test]
    fn translation_changes_nothing((shape, path) in cases(), offsets in any::<[i32; 4]>()) {
        let moved = path
            .iter()
            .zip(offsets[..shape.channels].iter().cycle())
            .map(|(value, &offset)| value + f64::from(offset))
            .collect();
        same_signature(shape, path, moved);
    }

    #[test]
    fn a_retraced_piece_cancels((shape, path) in cases(), turn in any::<prop::sample::Index>()) {
        let kept = (turn.index(path.len() / shape.channels) + 1) * shape.channels;
        let there_and_back =
            [path.clone(), reversed(&path[kept - shape.channels..], shape)].concat();
        same_signature(shape, there_and_back, path[..kept].to_vec());
    }

    #[test]
    fn the_exponential_undoes_the_logarithm((shape, path) in cases()) {
        for basis in [Basis::Lyndon, Basis::Brackets, Basis::Hall, Basis::Expanded] {
            holds(shape, std::slice::from_ref(&path), |rows| {
                let logarithm = operate(OperationKind::SignatureToLog(basis), shape, &[&rows[0]]);
                [
                    rows[0].clone(),
                    operate(OperationKind::LogToSignature(basis), shape, &[&logarithm]),
                ]
            });
        }
    }
}

#[test]
fn operations_agree_across_row_counts_and_simd_levels() {
    let shape = Shape::new(3, 4).unwrap();
    let values: Vec<_> = (0..21).flat_map(|seed| random_walk(seed, 9, 3, 0.0)).collect();
    let signatures = Transform::signature(4)
        .apply(&Paths::even(&values, 9, 3).unwrap())
        .unwrap()
        .into_raw_vec_and_offset()
        .0;
    let logarithms = operate(OperationKind::SignatureToLog(Basis::Hall), shape, &[&signatures]);
    for (kind, inputs) in [
        (OperationKind::Combine, vec![&signatures[..], &signatures[..120]]),
        (OperationKind::Inverse, vec![&signatures[..]]),
        (OperationKind::SignatureToLog(Basis::Hall), vec![&signatures[..]]),
        (OperationKind::LogToSignature(Basis::Hall), vec![&logarithms[..]]),
    ] {
        let operation = Operation::new(kind, shape).unwrap();
        let one_by_one: Vec<_> = inputs[0]
            .chunks(operation.input_len())
            .flat_map(|row| operate(kind, shape, &[&[row], &inputs[1..]].concat()))
            .collect();
        for level in levels() {
            let mut out = vec![f64::NAN; one_by_one.len()];
            operation
                .apply_into(&inputs, &mut out, &Execution { level, ..Execution::default() })
                .unwrap();
            assert_close(
                &out,
                &one_by_one,
                &vec![0; out.len()],
                &[1.0],
                1e-14,
                &format!("{kind:?} at {level:?}"),
            );
        }
    }
}
