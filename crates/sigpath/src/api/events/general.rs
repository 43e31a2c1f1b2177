//! Events whose steps are not along single axes, which go through the engine.

use std::ops::Range;

use super::EventTransform;
use super::input::Events;
use crate::base::{Float, Result, memory, require, with_values};
use crate::compute::Prepared;
use crate::engine::Context;
use crate::input::{Paths, Times, is_finite};
use crate::spec::{Augmentation, Channel, Transform};

/// About the most steps' values, or features, that are held at once.
const BATCH_VALUES: usize = 1 << 20;

pub(super) fn write<T: Float>(
    transform: &EventTransform,
    events: &Events,
    out: &mut [T],
    context: Context,
) -> Result<()> {
    out.fill(T::ZERO);
    for_each_batch(transform, events, |totals, _, steps, rows| {
        let (mut wide, out) = (vec![0.0; rows.len()], &mut out[rows]);
        totals.apply(steps, &mut wide, context)?;
        out.iter_mut().zip(wide).for_each(|(term, wide)| *term = T::from_f64(wide));
        if is_finite(out) { Ok(()) } else { Err(events.overflow(T::NAME)) }
    })
}

/// The gradients of a loss by the inputs of an [`EventTransform`] that are not codes or times.
#[derive(Clone, Debug, PartialEq)]
pub struct EventGradients {
    /// For each event.
    pub weights: Vec<f64>,
    /// Row by row. It is empty without an embedding.
    pub embedding: Vec<f64>,
}

pub(super) fn pull(
    transform: &EventTransform,
    events: &Events,
    cotangent: &[f64],
    context: Context,
) -> Result<EventGradients> {
    let (channels, matrix) = (transform.channels(), transform.embedding);
    let (mut weights, mut embedding) =
        (vec![0.0; events.codes.len()], vec![0.0; matrix.map_or(0, |matrix| matrix.len())]);
    for_each_batch(transform, events, |totals, batch, steps, rows| {
        let mut bars = vec![0.0; steps.value_count()];
        totals.add_vjp(steps, &cotangent[rows], &mut bars, context)?;
        for (event, bar) in batch.iter().cloned().flatten().zip(bars.chunks_exact(channels)) {
            let code = events.codes[event];
            let Some(matrix) = matrix else {
                weights[event] += bar[code];
                continue;
            };
            for ((sum, entry), bar) in
                embedding[code * channels..].iter_mut().zip(matrix.row(code)).zip(bar)
            {
                weights[event] += bar * entry;
                *sum += bar * events.weight(event);
            }
        }
        Ok(())
    })?;
    Ok(EventGradients { weights, embedding })
}

/// Hands over the transform of steps, some stretches of events that are not empty, a path of the
/// steps of each, and the place of their features.
fn for_each_batch(
    transform: &EventTransform,
    events: &Events,
    mut each: impl FnMut(&Prepared, &[Range<usize>], &Paths<f64>, Range<usize>) -> Result<()>,
) -> Result<()> {
    if let Some(embedding) = transform.embedding
        && let Some(((row, column), _)) = embedding.indexed_iter().find(|(_, x)| !x.is_finite())
    {
        require!(false, "row {row}, column {column} of the embedding is missing or infinite");
    }
    let (totals, columns) = (of_running_totals(transform), transform.feature_count()?);
    let prepared = Prepared::new(&totals, transform.channels())?;
    let stretches = if totals.window.is_some() {
        events.check_codes(transform.types)?;
        events.sequences().collect()
    } else {
        transform.cuts(events)?
    };
    let features = |stretch: &Range<usize>| totals.row_count(stretch.len()) * columns;
    let (mut rest, mut done) = (&stretches[..], 0);
    while !rest.is_empty() {
        let mut held = 0;
        let fits = |stretch: &&Range<usize>| {
            held += features(stretch).max(stretch.len() * transform.channels());
            !stretch.is_empty() && held <= BATCH_VALUES
        };
        let batch;
        (batch, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
        let place = done..done + batch.iter().map(features).sum::<usize>();
        done = place.end;
        if !batch[0].is_empty() {
            let steps = steps(transform, events, batch)?;
            each(&prepared, batch, &as_paths(&steps, transform.channels(), events, batch)?, place)?;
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

fn steps(transform: &EventTransform, events: &Events, batch: &[Range<usize>]) -> Result<Vec<f64>> {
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
    Ok(steps)
}

fn as_paths<'a>(
    mut rest: &'a [f64],
    channels: usize,
    events: &Events<'a>,
    batch: &[Range<usize>],
) -> Result<Paths<'a, f64>> {
    let each = batch.iter().map_while(|stretch| rest.split_off(..stretch.len() * channels));
    let mut paths = Paths::ragged(each, channels)?;
    if let Some(times) = events.times {
        paths = paths.times(with_values!(times, times => {
            Times::new(batch.iter().map(|stretch| &times[stretch.clone()]), events.unit)?
        }))?;
    }
    Ok(paths)
}
