//! Events whose steps are not along single axes, which go through the kernel for any path.

use std::ops::Range;

use super::{EventTransform, Events};
use crate::engine::Context;
use crate::error::require;
use crate::number::with_values;
use crate::runtime::memory;
use crate::{Augmentation, Channel, Float, Paths, Result, Times, Transform};

/// About the most steps' values, or features, that are held at once.
const BATCH_VALUES: usize = 1 << 20;

pub(super) fn write<T: Float>(
    transform: &EventTransform,
    events: &Events,
    mut out: &mut [T],
    context: Context,
) -> Result<()> {
    if let Some(embedding) = transform.embedding
        && let Some(((row, column), _)) = embedding.indexed_iter().find(|(_, x)| !x.is_finite())
    {
        require!(false, "row {row}, column {column} of the embedding is missing or infinite");
    }
    let (totals, columns) = (of_running_totals(transform), transform.feature_count()?);
    let stretches = if totals.window.is_some() {
        events.check_codes(transform.types)?;
        events.sequences().collect()
    } else {
        transform.cuts(events)?
    };
    let size = |stretch: &Range<usize>| {
        (stretch.len() * transform.channels()).max(totals.row_count(stretch.len()) * columns)
    };
    let mut rest = &stretches[..];
    while let Some(first) = rest.first() {
        let mut held = 0;
        let fits = |stretch: &&Range<usize>| {
            held += size(stretch);
            !stretch.is_empty() && held <= BATCH_VALUES
        };
        let batch = rest.split_off(..rest.iter().take_while(fits).count().max(1)).unwrap_or(rest);
        let rows: usize = batch.iter().map(|stretch| totals.row_count(stretch.len())).sum();
        let out = out.split_off_mut(..rows * columns).expect("each window has a row");
        let mut wide = vec![0.0; out.len()];
        if !first.is_empty() {
            write_batch(transform, &totals, events, batch, &mut wide, context)?;
        }
        out.iter_mut().zip(wide).for_each(|(term, wide)| *term = T::from_f64(wide));
        if !crate::missing::is_finite(out) {
            return Err(events.overflow(T::NAME));
        }
    }
    Ok(())
}

/// The transform that gives the same features from a point for each event's step. Windows of a
/// fixed number are left for the caller to cut.
fn of_running_totals(transform: &EventTransform) -> Transform {
    let mut totals = transform.transform.clone();
    let has = |wanted: fn(&Augmentation) -> bool| totals.augment.iter().any(wanted);
    if has(|step| matches!(step, Augmentation::Time(_)))
        && !has(|step| matches!(step, Augmentation::Rectilinear(_)))
    {
        totals.augment.push(Augmentation::Rectilinear(vec![Channel::Name("t".into())]));
    }
    totals.augment.insert(0, Augmentation::Cumsum(Vec::new()));
    totals.window.take_if(|window| window.fixed_count().is_some());
    totals
}

fn write_batch(
    transform: &EventTransform,
    totals: &Transform,
    events: &Events,
    batch: &[Range<usize>],
    out: &mut [f64],
    context: Context,
) -> Result<()> {
    let (channels, count) = (transform.channels(), batch.iter().map(Range::len).sum::<usize>());
    memory::check(8.0 * count as f64 * channels as f64, || {
        format!("{count} events of {channels} channels")
    })?;
    let mut steps = vec![0.0; count * channels];
    for (event, step) in batch.iter().cloned().flatten().zip(steps.chunks_exact_mut(channels)) {
        let (code, weight) = (events.codes[event], events.weight(event));
        match transform.embedding {
            Some(matrix) => {
                step.iter_mut().zip(matrix.row(code)).for_each(|(x, e)| *x = weight * e)
            }
            None => step[code] = weight,
        }
    }
    let mut rest = &steps[..];
    let each = batch.iter().map_while(|stretch| rest.split_off(..stretch.len() * channels));
    let mut paths = Paths::ragged(each, channels)?;
    if let Some(times) = events.times {
        paths = paths.times(with_values!(times, times => {
            Times::new(batch.iter().map(|stretch| &times[stretch.clone()]), events.unit)?
        }))?;
    }
    totals.apply_in(&paths, out, context)
}
