//! Lyndon words and the bracket bases, against their definitions.

use num_rational::BigRational;
use num_traits::One;

use super::oracle::Series;
use super::*;
use crate::Basis;

#[test]
fn lyndon_words_are_those_before_all_their_rotations() {
    for (channels, depth) in [(1, 4), (2, 10), (3, 6), (5, 3), (4, 1)] {
        let shape = Shape::new(channels, depth).unwrap();
        let mut expected = shape.words().unwrap().collect::<Vec<_>>();
        expected.retain(|word| {
            (1..word.len()).all(|turn| *word < [&word[turn..], &word[..turn]].concat())
        });
        assert_eq!(shape.lyndon_words().unwrap().collect::<Vec<_>>(), expected);
        assert_eq!(shape.logsignature_length().unwrap(), expected.len());
    }
}

/// The Lie element that the body of a feature's name spells, such as `0>(0>1)`.
fn parse(name: &mut std::str::Chars, shape: Shape) -> Series<BigRational> {
    let half = |name: &mut std::str::Chars| match name.next().unwrap() {
        '(' => parse(name, shape),
        digit => oracle::letter(digit.to_digit(10).unwrap() as usize, shape),
    };
    let left = half(name);
    if name.next() == Some(')') {
        return left;
    }
    let right = half(name);
    assert_eq!(name.next(), Some(')'));
    oracle::add(
        &oracle::multiply(&left, &right),
        &-BigRational::one(),
        &oracle::multiply(&right, &left),
    )
}

#[test]
fn named_brackets_with_their_coefficients_sum_to_the_logarithm() {
    for (channels, depth) in [(3, 5), (4, 4), (2, 7), (2, 8), (2, 10)] {
        let (shape, path) =
            (Shape::new(channels, depth).unwrap(), random_walk(5, 12, channels, 0.3));
        let (words, scales) =
            (shape.words().unwrap().collect::<Vec<_>>(), level_scales(&path, shape, false));
        let expected = oracle::terms(
            &oracle::logarithm(&oracle::exact_signature(&path, shape, false), shape),
            &words,
        );
        for basis in [Basis::Brackets, Basis::Hall] {
            let transform = Transform::logsignature(depth, basis);
            let names = transform.feature_names(&["0", "1", "2", "3"][..channels]).unwrap();
            let elements: Vec<_> =
                names.iter().map(|name| parse(&mut name["logS(".len()..].chars(), shape)).collect();
            let elements: Vec<_> =
                elements.iter().map(|element| oracle::terms(element, &words)).collect();
            under_every_plan::<f64>(
                &transform,
                std::slice::from_ref(&path),
                channels,
                &levels(),
                |rows, label| {
                    let sum: Vec<f64> = (0..words.len())
                        .map(|at| {
                            elements.iter().zip(&rows[0]).map(|(element, c)| element[at] * c).sum()
                        })
                        .collect();
                    assert_close(
                        &sum,
                        &expected,
                        &lengths(&words),
                        &scales,
                        10.0 * bound::<f64>(),
                        label,
                    );
                },
            );
        }
    }
}
