//! The features of a series that is too long to hold, from pieces of it.

use std::ops::Range;

use super::window::WindowStream;
use crate::base::{Buffer, Execution, Result, require, with_values};
use crate::compute::Prepared;
use crate::engine::{Columns, Context};
use crate::input::{Missing, Paths, Series, TimeUnit, Times};
use crate::spec::{Cuts, Output, Transform, Window};

/// Applies a transform to one series that arrives in pieces. Memory follows a rolling window, and
/// not the series, with the exception that [`Stream`](super::Stream) has.
///
/// ```
/// use sigpath::{Execution, Paths, Piecewise, Transform, Window};
///
/// let changes = Transform::signature(1).window(Window::Rolling { points: 3, step: 1 });
/// let (mut series, execution) = (Piecewise::new(&changes, 1, 4)?, Execution::default());
/// assert!(series.push(&Paths::even(&[1.0, 3.0], 2, 1)?, &execution)?.is_empty());
/// assert_eq!(series.push(&Paths::even(&[2.0, 5.0], 2, 1)?, &execution)?, [1.0, 2.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub struct Piecewise {
    windows: Vec<WindowPieces>,
    len: usize,
    seen: usize,
    /// Whether the first piece had times, and their unit.
    timing: Option<(bool, TimeUnit)>,
    /// Each channel's latest value, or NaN.
    latest: Buffer,
}

/// What one window of a list keeps from piece to piece.
struct WindowPieces {
    prepared: Prepared,
    /// If it rolls: the last points seen, and their times.
    held: (Vec<f64>, Buffer),
    /// If not: the points of each of its cuts, and their signature so far.
    streams: Vec<(Range<usize>, WindowStream)>,
}

impl Piecewise {
    /// For a series that will have `len` points in all. It takes neither Lévy areas nor chunks.
    pub fn new(transform: &Transform, channels: usize, len: usize) -> Result<Self> {
        require!(
            transform.output != Output::LevyArea,
            "Lévy areas cannot be computed piece by piece"
        );
        require!(
            !matches!(transform.window, Some(Window::Chunks(_))),
            "chunks cannot be computed piece by piece"
        );
        let pieces = |(prepared, one): (Prepared, &Transform)| {
            let cuts = match (&prepared.window, prepared.ends) {
                (Some(window), None) => {
                    window.check_fit(0, len, TimeUnit::Number)?;
                    Cuts::new(Some(window), None, len, None, TimeUnit::Number).collect()
                }
                _ => Vec::from_iter((!prepared.rolls()).then_some(0..len)),
            };
            let stream = |cut| Ok((cut, WindowStream::beneath(one, channels)?));
            let streams = cuts.into_iter().map(stream).collect::<Result<_>>()?;
            Ok(WindowPieces { prepared, held: (Vec::new(), Buffer::I64(Vec::new())), streams })
        };
        let each = Prepared::each(transform, channels)?.into_iter();
        let windows =
            each.zip(transform.each_window()?.iter()).map(pieces).collect::<Result<_>>()?;
        Ok(Self {
            windows,
            len,
            seen: 0,
            timing: None,
            latest: Buffer::F64(vec![f64::NAN; channels]),
        })
    }

    /// Takes the next points, and returns the rows of the windows that end among them. Windows of a
    /// fixed number all come with the last piece. A place in an error counts from this piece.
    pub fn push(&mut self, piece: &Paths<f64>, execution: &Execution) -> Result<Vec<f64>> {
        let Prepared { missing, ends, columns, pipeline, .. } = self.windows[0].prepared.clone();
        let channels = pipeline.inputs;
        require!(
            piece.len() == 1 && piece.channels() == channels,
            "a piece is one path of {channels} channels"
        );
        let (new, unit) = (piece.series(0), piece.time_unit());
        let points = self.seen..self.seen + new.len();
        require!(points.end <= self.len, "the series has more than {} points", self.len);
        let timing = (piece.has_times(), unit);
        require!(
            *self.timing.get_or_insert(timing) == timing,
            "every piece needs times of one kind"
        );
        Context::enter(execution, |context| {
            missing.check(piece, context.watch)?;
            pipeline.check_logarithms(0, &new, missing, context.watch)?;
            self.seen = points.end;
            // Gaps are filled here, since a value may be carried from before a window's first point.
            let filled = (missing == Missing::Ffill).then(|| self.filled(&new));
            let new = &Series { values: filled.as_ref().map_or(new.values, Buffer::values), ..new };
            let lasts: Vec<_> = match ends {
                Some(ends) => (ends.count(points.start)..ends.count(points.end))
                    .map(|row| ends.last_point(row))
                    .collect(),
                None => vec![
                    self.len - 1;
                    usize::from(points.end == self.len) * self.windows[0].streams.len()
                ],
            };
            let mut rows = vec![0.0; lasts.len() * columns.row_len];
            for window in &mut self.windows {
                let push = if window.streams.is_empty() {
                    WindowPieces::roll
                } else {
                    WindowPieces::stream
                };
                push(window, (new, unit), points.clone(), &lasts, &mut rows, context)?;
            }
            Ok(rows)
        })
    }

    fn filled(&mut self, new: &Series) -> Buffer {
        let (mut filled, len) = (self.latest.clone(), new.values.len());
        filled.extend(new.values);
        filled.carry_forward(new);
        self.latest = Buffer::pick(filled.values(), len..len + new.channels);
        filled.remove(0..new.channels);
        filled
    }
}

/// Both methods take a piece, which is these `points` of the series, and write the rows that end at
/// the points `lasts`.
impl WindowPieces {
    /// Applies the transform to the points held, with the windows that are ready as intervals.
    fn roll(
        &mut self,
        (new, unit): (&Series, TimeUnit),
        points: Range<usize>,
        lasts: &[usize],
        rows: &mut [f64],
        context: Context,
    ) -> Result<()> {
        let (Some(window), (values, held_times)) = (&self.prepared.window, &mut self.held) else {
            return Ok(());
        };
        values.extend((0..new.values.len()).map(|at| new.values.get(at)));
        new.times.inspect(|&more| held_times.extend(more));
        let (len, times) = (values.len() / new.channels, new.times.map(|_| held_times.values()));
        window.check_fit(0, len, unit)?;
        let mut path = Paths::even(values, len, new.channels)?;
        if let Some(times) = times {
            path = path.times(with_values!(times, times => Times::new([times], unit)?))?;
        }
        let (first, mut from) = (points.end - len, 0);
        let mut ending_at = |&last: &usize| {
            from = window.start_of(last - first, times, unit, from);
            from..last + 1 - first
        };
        let cuts = Vec::from_iter(lasts.iter().map(&mut ending_at));
        // No later window starts before one that would end here.
        let passed = ending_at(&(points.end - 1)).start;
        let intervals =
            Window::Intervals(cuts.iter().map(|cut| (cut.start as i64, cut.end as i64)).collect());
        Prepared { window: Some(intervals), ends: None, ..self.prepared.clone() }
            .apply(&path, rows, context)?;
        let Columns { start, len, row_len } = self.prepared.columns;
        for (cut, row) in cuts.iter().zip(rows.chunks_exact_mut(row_len)) {
            if window.is_unfilled(&(first + cut.start..first + cut.end)) {
                row[start..][..len].fill(f64::NAN);
            }
        }
        values.drain(..passed * new.channels);
        new.times.inspect(|_| held_times.remove(0..passed));
        Ok(())
    }

    /// Pushes to each cut's stream the points that it has, and reads it where a row is due.
    fn stream(
        &mut self,
        (new, unit): (&Series, TimeUnit),
        points: Range<usize>,
        lasts: &[usize],
        rows: &mut [f64],
        context: Context,
    ) -> Result<()> {
        let (Columns { start, len, row_len }, output) =
            (self.prepared.columns, self.prepared.terms.output);
        let (mut rows, rows_each) =
            (rows.chunks_exact_mut(row_len), lasts.len() / self.streams.len());
        for (cut, stream) in &mut self.streams {
            let mut next = cut.start.max(points.start);
            let mut push_until = |stream: &mut WindowStream, end: usize| {
                let due = next - points.start..end.min(cut.end).saturating_sub(points.start);
                next = next.max(end);
                if due.is_empty() { Ok(()) } else { stream.extend(&new.slice(due), unit, context) }
            };
            for (last, row) in lasts[..rows_each].iter().zip(&mut rows) {
                push_until(stream, last + 1)?;
                row[start..][..len].copy_from_slice(&stream.read(output, context)?);
            }
            push_until(stream, points.end)?;
        }
        Ok(())
    }
}
