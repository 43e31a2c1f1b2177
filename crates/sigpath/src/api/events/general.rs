//! Events whose steps are not along single axes, which go through the engine.

use std::ops::Range;

use super::EventTransform;
use super::input::Events;
use crate::base::{Float, Result, memory, require, with_values};
use crate::compute::Prepared;
use crate::engine::Context;
use crate::input::{Paths, Times};
use crate::spec::{Augmentation, Channel, Transform, Words};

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
        // NaN is only ever a window that is not yet full.
        if out.iter().any(|term| term.to_f64().is_infinite()) {
            Err(events.overflow(T::NAME))
        } else {
            Ok(())
        }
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

/// Adds to the gradients.
pub(super) fn pull(
    transform: &EventTransform,
    events: &Events,
    cotangent: &[f64],
    EventGradients { weights, embedding }: &mut EventGradients,
    context: Context,
) -> Result<()> {
    let (channels, matrix) = (transform.channels(), transform.embedding);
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
    })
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
    events.check_codes(transform.types)?;
    let (mut totals, terms, ends) =
        (of_running_totals(&transform.transform), transform.terms()?, transform.ends());
    totals.words = terms.chosen().cloned().map_or(Words::All, Words::Chosen);
    // Windows that end at events are those of the path. The others are cut here.
    totals.window.take_if(|_| ends.is_none());
    let stretches =
        if ends.is_some() { events.sequences().collect() } else { events.cut(transform)? };
    let prepared = Prepared { ends, ..Prepared::new(&totals, transform.channels())? };
    let features = |stretch: &Range<usize>| {
        ends.map_or(1, |ends| ends.count(stretch.len())) * prepared.columns.len
    };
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

/// The transform that gives the same features from a point for each event's step.
pub(super) fn of_running_totals(transform: &Transform) -> Transform {
    let mut totals = transform.clone();
    let has = |wanted: fn(&Augmentation) -> bool| totals.augment.iter().any(wanted);
    if has(|step| matches!(step, Augmentation::Time(_)))
        && !has(|step| matches!(step, Augmentation::Rectilinear(_)))
    {
        totals.augment.push(Augmentation::Rectilinear(vec![Channel::Name("t".into())]));
    }
    totals.augment.insert(0, Augmentation::Cumsum(Vec::new()));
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
