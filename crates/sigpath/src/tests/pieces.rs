//! A series in pieces against the same series whole.

use std::ops::Range;

use ndarray::Array2;
use proptest::prelude::*;

use super::{can_take, seeded, walk};
use crate::{
    Augmentation, Basis, Duration, EventTransform, Events, Execution, Length, Missing, Paths,
    Piecewise, Result, TimeUnit, Times, Transform, Window,
};

fn timed<'a>(values: &'a [f64], times: &'a [f64]) -> Result<Paths<'a, f64>> {
    Paths::even(values, times.len(), 2)?.times(Times::new([times], TimeUnit::Number)?)
}

fn is_close(terms: &[f64], whole: &Array2<f64>) -> bool {
    let bound = 1e-11 * whole.iter().fold(1.0_f64, |most, term| most.max(term.abs()));
    let agree = |(term, known): (&f64, &f64)| {
        (term - known).abs() <= bound || (term.is_nan() && known.is_nan())
    };
    terms.len() == whole.len() && terms.iter().zip(whole).all(agree)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn pieces_give_the_rows_of_the_whole(
        mut values in walk(2, 1..=40),
        gaps in prop::collection::vec(0_usize..80, 0..30),
        piece_len in 1_usize..12,
        window in prop::sample::select(vec![
            None,
            Some(Window::Rolling { points: 5, step: 1 }),
            Some(Window::Rolling { points: 2, step: 7 }),
            Some(Window::Recent { duration: Duration::Number(6.5), step: 2 }),
            Some(Window::Expanding),
            Some(Window::Dyadic(3)),
            Some(Window::Fading(Length::Points(3))),
            Some(Window::Full(Window::Recent { duration: Duration::Number(6.5), step: 1 }.into())),
            Some(Window::Several(vec![
                Window::Full(Window::Rolling { points: 4, step: 1 }.into()),
                Window::Rolling { points: 3, step: 2 },
                Window::Fading(Length::Time(Duration::Number(2.5))),
            ])),
            Some(Window::Intervals(vec![(-3, 99), (0, 4)])),
        ]),
        missing in prop::sample::select(vec![Missing::Drop, Missing::Ffill]),
        augment in prop::sample::subsequence(vec!["time", "basepoint", "cumsum(1)", "lead_lag"], 0..=3),
    ) {
        let len = values.len() / 2;
        gaps.iter().filter(|&&gap| gap < 2 * len).for_each(|&gap| values[gap] = f64::NAN);
        let times: Vec<_> = (0..len).map(|point| (point * point / 7) as f64 * 0.5).collect();
        let mut augment = augment.iter().map(|step| step.parse()).collect::<Result<Vec<Augmentation>, _>>()?;
        augment.retain(|step| window.iter().all(|window| can_take(window, step)));
        let transform = Transform::logsignature(3, Basis::Hall).augment(augment).window(window).missing(missing);
        let path = |start: usize, end: usize| timed(&values[2 * start..2 * end], &times[start..end]);
        let (whole, mut rows) = (transform.apply(&path(0, len)?)?, Vec::new());
        let mut series = Piecewise::new(&transform, 2, len)?;
        for start in (0..len).step_by(piece_len) {
            rows.extend(series.push(&path(start, len.min(start + piece_len))?, &Execution::default())?);
        }
        prop_assert!(is_close(&rows, &whole));
    }

    #[test]
    fn joined_stretches_give_the_features_of_the_whole(
        mut values in walk(2, 1..=150),
        gaps in prop::collection::vec(0_usize..80, 0..30),
        piece_len in prop_oneof![1_usize..6, 50_usize..70],
        tick in prop::sample::select(vec![0.0, 1e-80, 1.0, 1e80]),
        augment in prop::sample::subsequence(vec!["count", "time", "basepoint", "cumsum(1)", "lead_lag"], 0..=3),
        strict: bool,
    ) {
        let (len, execution) = (values.len() / 2, &Execution::default());
        gaps.iter().filter(|&&gap| gap < 2 * len).for_each(|&gap| values[gap] = f64::NAN);
        let times: Vec<_> = (0..len).map(|point| (point * point / 19) as f64 * tick).collect();
        let augment = augment.iter().map(|step| step.parse()).collect::<Result<Vec<Augmentation>, _>>()?;
        let transform = Transform::logsignature(3, Basis::Expanded).augment(augment).strict(strict).missing(Missing::Drop);
        let (mut stretches, mut end_values, mut end_times) = (Vec::new(), Vec::new(), Vec::new());
        for (values, times) in values.chunks(2 * piece_len).zip(times.chunks(piece_len)) {
            let stretch = transform.stretch(&timed(values, times)?, execution)?;
            end_values.extend(stretch.ends().iter().flat_map(|&end| &values[2 * end..][..2]));
            end_times.extend(stretch.ends().map(|end| times[end]));
            stretches.push(stretch);
        }
        let joined = transform.join(&timed(&end_values, &end_times)?, &stretches, execution)?;
        prop_assert!(is_close(&joined, &transform.apply(&timed(&values, &times)?)?));
    }

    #[test]
    fn joined_stretches_of_events_give_the_row_of_the_whole(
        (codes, weights) in prop::collection::vec((0_usize..4, -2.0..2.0), 1..40).prop_map(|events| events.into_iter().unzip::<_, _, Vec<_>, Vec<f64>>()),
        piece_len in 1_usize..12,
        tick in prop::sample::select(vec![0.0, 0.01]),
        time in prop::option::of(prop::option::of(Just(Duration::Number(0.3)))),
        words in prop::option::of(Just(vec![vec![2, 0, 1], vec![0, 0], vec![1]])),
        strict: bool,
    ) {
        let execution = &Execution::default();
        let times: Vec<_> = (0..codes.len()).map(|event| (event * event / 19) as f64 * tick).collect();
        let transform = EventTransform::new(3, 4).strict(strict).augment(Vec::from_iter(time.map(Augmentation::Time)));
        let transform = words.into_iter().fold(transform, EventTransform::words);
        let events = |own: Range<usize>| {
            Events::new(&codes[own.clone()], [own.len()])?.weights(&weights[own.clone()])?.times(&times[own], TimeUnit::Number)
        };
        let (mut stretches, mut end_times) = (Vec::new(), Vec::new());
        for start in (0..codes.len()).step_by(piece_len) {
            let stretch = transform.stretch(&events(start..codes.len().min(start + piece_len))?, execution)?;
            end_times.extend(stretch.ends().map(|end| times[start + end]));
            stretches.push(stretch);
        }
        let any_codes = vec![0; end_times.len()];
        let ends = Events::new(&any_codes, [end_times.len()])?.times(&end_times, TimeUnit::Number)?;
        let ((columns, values), whole) = (transform.join(&ends, &stretches, execution)?, transform.apply(&events(0..codes.len())?)?);
        let mut joined = vec![0.0; whole.len()];
        columns.into_iter().zip(values).for_each(|(column, value)| joined[column] = value);
        prop_assert!(is_close(&joined, &whole));
    }
}
