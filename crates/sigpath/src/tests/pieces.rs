//! A series in pieces against the same series whole.

use proptest::prelude::*;

use super::{seeded, walk};
use crate::{
    Augmentation, Basis, Duration, Execution, Missing, Paths, Piecewise, TimeUnit, Times,
    Transform, Window,
};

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
            Some(Window::Intervals(vec![(-3, 99), (0, 4)])),
        ]),
        missing in prop::sample::select(vec![Missing::Drop, Missing::Ffill]),
        augment in prop::sample::subsequence(vec!["time", "basepoint", "cumsum(1)", "lead_lag"], 0..=3),
    ) {
        let len = values.len() / 2;
        gaps.iter().filter(|&&gap| gap < 2 * len).for_each(|&gap| values[gap] = f64::NAN);
        let times: Vec<_> = (0..len).map(|point| (point * point / 7) as f64 * 0.5).collect();
        let augment = augment.iter().map(|step| step.parse()).collect::<Result<Vec<Augmentation>, _>>()?;
        let transform = Transform::logsignature(3, Basis::Hall).augment(augment).window(window).missing(missing);
        let path = |start: usize, end: usize| {
            Paths::even(&values[2 * start..2 * end], end - start, 2)?.times(Times::new([&times[start..end]], TimeUnit::Number)?)
        };
        let (whole, mut rows) = (transform.apply(&path(0, len)?)?, Vec::new());
        let mut series = Piecewise::new(&transform, 2, len)?;
        for start in (0..len).step_by(piece_len) {
            rows.extend(series.push(&path(start, len.min(start + piece_len))?, &Execution::default())?);
        }
        let bound = 1e-11 * whole.iter().fold(1.0_f64, |most, term| most.max(term.abs()));
        prop_assert_eq!(rows.len(), whole.len());
        prop_assert!(rows.iter().zip(&whole).all(|(term, known)| (term - known).abs() <= bound));
    }
}
