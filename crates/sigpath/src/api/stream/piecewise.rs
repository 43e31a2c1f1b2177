//! The features of a series that is too long to hold, from pieces of it.

use std::ops::Range;

use super::Stream;
use crate::base::{Buffer, Execution, Result, require, with_values};
use crate::compute::Prepared;
use crate::engine::Context;
use crate::input::{Missing, Paths, Series, TimeUnit, Times};
use crate::spec::{Output, Transform, Window};

/// Applies a transform to one series that arrives in pieces. Memory follows a rolling window, and
/// not the series, with the exception that [`Stream`] has.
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
    prepared: Prepared,
    len: usize,
    seen: usize,
    /// Whether the first piece had times, and their unit.
    timing: Option<(bool, TimeUnit)>,
    /// Each channel's latest value, or NaN.
    latest: Buffer,
    /// For rolling windows: the last points seen, their times, and the windows given so far.
    held: (Vec<f64>, Buffer),
    given: usize,
    /// For the other windows: each one's points, and their signature so far.
    streams: Vec<(Range<usize>, Stream)>,
}

impl Piecewise {
    /// For a series that will have `len` points in all.
    pub fn new(transform: &Transform, channels: usize, len: usize) -> Result<Self> {
        require!(
            transform.output != Output::LevyArea,
            "Lévy areas cannot be computed piece by piece"
        );
        let prepared = Prepared::new(transform, channels)?;
        let cuts = match &transform.window {
            Some(Window::Rolling { .. } | Window::Recent { .. }) => Vec::new(),
            None | Some(Window::Expanding) => Vec::from_iter(std::iter::once(0..len)),
            Some(window) => {
                window.check_fit(0, len, TimeUnit::Number)?;
                let cut = |index| window.cut(index, len, None, TimeUnit::Number, 0);
                (0..window.count(len)).map(cut).collect()
            }
        };
        let stream = |cut| Ok((cut, Stream::beneath(transform, channels)?));
        Ok(Self {
            prepared,
            len,
            seen: 0,
            timing: None,
            latest: Buffer::F64(vec![f64::NAN; channels]),
            held: (Vec::new(), Buffer::I64(Vec::new())),
            given: 0,
            streams: cuts.into_iter().map(stream).collect::<Result<_>>()?,
        })
    }

    /// Takes the next points, and returns the rows of the windows that end among them. Windows of a
    /// fixed number all come with the last piece. A place in an error counts from this piece.
    pub fn push(&mut self, piece: &Paths<f64>, execution: &Execution) -> Result<Vec<f64>> {
        let channels = self.prepared.pipeline.inputs;
        require!(
            piece.len() == 1 && piece.channels() == channels,
            "a piece is one path of {channels} channels"
        );
        let (new, unit) = (piece.series(0), piece.time_unit());
        require!(self.seen + new.len() <= self.len, "the series has more than {} points", self.len);
        let timing = (piece.has_times(), unit);
        require!(
            *self.timing.get_or_insert(timing) == timing,
            "every piece needs times of one kind"
        );
        Context::enter(execution, |context| {
            self.prepared.missing.check(piece, context.watch)?;
            self.prepared.pipeline.check_logarithms(0, &new, context.watch)?;
            self.seen += new.len();
            // Gaps are filled here, since a value may be carried from before a window's first point.
            let filled = (self.prepared.missing == Missing::Ffill).then(|| self.filled(&new));
            let new = Series { values: filled.as_ref().map_or(new.values, Buffer::values), ..new };
            match self.prepared.window.clone() {
                Some(window) if self.prepared.rolls() => self.roll(&window, &new, unit, context),
                _ => self.stream(&new, unit, context),
            }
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

    /// Applies the transform to the points held, with the windows that are ready as intervals.
    fn roll(
        &mut self,
        window: &Window,
        new: &Series,
        unit: TimeUnit,
        context: Context,
    ) -> Result<Vec<f64>> {
        let (values, held_times) = &mut self.held;
        values.extend((0..new.values.len()).map(|at| new.values.get(at)));
        new.times.inspect(|&more| held_times.extend(more));
        let (len, times) = (values.len() / new.channels, new.times.map(|_| held_times.values()));
        window.check_fit(0, len, unit)?;
        let mut path = Paths::even(values, len, new.channels)?;
        if let Some(times) = times {
            path = path.times(with_values!(times, times => Times::new([times], unit)?))?;
        }
        let (first, mut from) = (self.seen - len, 0);
        let mut ending_at = |last: usize| {
            from = window.start_of(last - first, times, unit, from);
            (from as i64, (last + 1 - first) as i64)
        };
        let ready = self.given..window.count(self.seen);
        let cuts = ready.clone().map(|index| ending_at(window.last_of(index))).collect();
        // No later window starts before one that would end here.
        let (passed, _) = ending_at(self.seen - 1);
        let prepared = Prepared { window: Some(Window::Intervals(cuts)), ..self.prepared.clone() };
        let mut rows = vec![0.0; prepared.row_count(&path)? * prepared.row_len];
        prepared.apply(&path, &mut rows, context)?;
        self.given = ready.end;
        values.drain(..passed as usize * new.channels);
        new.times.inspect(|_| held_times.remove(0..passed as usize));
        Ok(rows)
    }

    fn stream(&mut self, new: &Series, unit: TimeUnit, context: Context) -> Result<Vec<f64>> {
        let (first, output, mut rows) =
            (self.seen - new.len(), self.prepared.terms.output, Vec::new());
        for (cut, stream) in &mut self.streams {
            let points =
                cut.start.saturating_sub(first)..cut.end.min(self.seen).saturating_sub(first);
            if self.prepared.window == Some(Window::Expanding) {
                for point in points {
                    stream.extend(&new.slice(point..point + 1), unit, context)?;
                    rows.extend(stream.read(output, context)?);
                }
                continue;
            }
            if !points.is_empty() {
                stream.extend(&new.slice(points), unit, context)?;
            }
            if self.seen == self.len {
                rows.extend(stream.read(output, context)?);
            }
        }
        Ok(rows)
    }
}
