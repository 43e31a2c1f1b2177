//! Mistakes that only a Rust caller can make, and stopping.

use super::*;
use crate::{Error, Operation, OperationKind, Place};

fn message<T: std::fmt::Debug>(result: crate::Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn slices_must_hold_whole_paths_and_rows() {
    assert_eq!(
        message(Paths::even(&[0.0; 7], 2, 3)),
        "7 values are not whole paths of 2 points and 3 channels"
    );
    assert!(
        message(Paths::ragged([&[0.0; 4][..], &[0.0; 3]], 2)).starts_with("path 1 has 3 values")
    );
    let paths = Paths::even(&[0.0; 4], 2, 2).unwrap();
    let short = Transform::signature(2).apply_into(&paths, &mut [0.0; 5], &Execution::default());
    assert_eq!(message(short), "the output has room for 5 values, not 1 rows of 6");
    let combine = Operation::new(OperationKind::Combine, Shape::new(2, 1).unwrap()).unwrap();
    assert_eq!(
        message(combine.apply(&[&[0.0; 4], &[0.0; 6]])),
        "6 values are not 1 or 2 rows of 2 terms"
    );
    assert_eq!(message(combine.apply(&[&[0.0; 4]])), "Combine takes 2 inputs, not 1");
}

#[test]
fn a_nan_is_found_under_every_method() {
    for (count, points, channels, depth) in
        [(40, 100, 3, 4), (1, 9, 6, 4), (1, 50_000, 2, 3), (3, 1, 2, 2), (3, 9, 1, 3)]
    {
        let mut values = vec![0.5; count * points * channels];
        let place = Place { path: count / 2, point: points / 2, channel: channels - 1 };
        values[(place.path * points + place.point) * channels + place.channel] = f64::NAN;
        let paths = Paths::even(&values, points, channels).unwrap();
        for transform in [
            Transform::signature(depth),
            Transform::logsignature(depth, crate::Basis::Hall),
            Transform::levy_area(),
        ] {
            assert_eq!(transform.apply(&paths), Err(Error::Missing(place)));
        }
    }
}

#[test]
fn an_interrupt_stops_every_thread() {
    // Minutes of work, if nothing stops it.
    let values = random_walk(1, 1_000_000, 10, 0.0);
    let (paths, mut out) = (Paths::even(&values, 1_000_000, 10).unwrap(), vec![0.0; 11_111_110]);
    let stop = || true;
    let outcome = Transform::signature(7).apply_into(
        &paths,
        &mut out,
        &Execution::default().interrupt(&stop),
    );
    assert_eq!(outcome, Err(Error::Interrupted));
}

#[test]
fn a_column_past_the_last_has_no_word() {
    let all = crate::EventTransform::new(2, 2);
    assert_eq!(all.word(5), Ok(vec![1, 1]));
    assert!(all.word(6).is_err());
    assert!(all.words(vec![vec![0]]).word(1).is_err());
}

#[test]
fn an_overflow_in_an_operations_gradient_names_the_largest_value() {
    let combine =
        crate::Operation::new(crate::OperationKind::Combine, Shape::new(1, 2).unwrap()).unwrap();
    let (row, execution) = (&[1e200, 1.0][..], &Execution::default());
    let outcome = combine.vjp_into(&[row, row], &[1.0, 1e250], 0, &mut [0.0; 2], execution);
    assert_eq!(outcome, Err(Error::Overflow { float: "float64", largest: 1e250 }));
}
