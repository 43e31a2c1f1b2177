//! Events, and streams, against the windows of a batch. Each shares work in its own way.

use proptest::prelude::*;

use super::{levels, seeded};
use crate::{EventTransform, Events, Execution, Paths, Stream, Transform, Window};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn windows_of_events_are_signatures_of_running_totals(
        (types, codes) in (1_usize..20).prop_flat_map(|types| (Just(types), prop::collection::vec(0..types, 1..40))),
        depth in 1_usize..4,
        points in 1_usize..12,
        strict: bool,
    ) {
        let mut totals = vec![0.0_f64; types];
        for (event, code) in codes.iter().enumerate() {
            totals.extend_from_within(event * types..);
            totals[(event + 1) * types + code] += 1.0;
        }
        let general = Transform::signature(depth).strict(strict).window(Window::Rolling { points: points + 1, step: 1 });
        let expected = general.apply(&Paths::even(&totals, codes.len() + 1, types)?)?;
        let (mut stream, execution) = (Stream::new(types, &general)?, &Execution::default());
        for (point, values) in totals.chunks(types).enumerate() {
            stream.push(&Paths::even(values, 1, types)?, execution)?;
            if let Some(row) = point.checked_sub(points) {
                let live = stream.signature(execution)?;
                prop_assert!(live.iter().zip(expected.row(row)).all(|(term, known)| (term - known).abs() < 1e-11));
            }
        }
        let transform = EventTransform::new(depth, types).strict(strict).window(Window::Rolling { points, step: 1 });
        for level in levels() {
            let (mut rows, execution) = (vec![f64::NAN; expected.len()], Execution { level, ..Execution::default() });
            transform.apply_into(&Events::new(&codes, [codes.len()])?, &mut rows, &execution)?;
            prop_assert!(rows.iter().zip(&expected).all(|(term, known)| (term - known).abs() < 1e-11));
        }
    }
}
