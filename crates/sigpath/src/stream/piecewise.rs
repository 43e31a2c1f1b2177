//! The features of a series that is too long to hold, from pieces of it.

use std::ops::Range;

use super::{Piece, Stream};
use crate::buffer::Buffer;
use crate::error::require;
use crate::missing::carry_forward;
use crate::number::Values;
use crate::{Execution, Missing, Paths, Result, TimeUnit, Transform, Window};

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
    transform: Transform,
    len: usize,
    seen: usize,
    /// Whether the first piece had times, and their unit.
    timing: Option<(bool, TimeUnit)>,
    /// Each channel's latest value, or NaN.
    latest: Vec<f64>,
    /// For rolling windows: the last points seen, their times, and the windows given so far.
    held: (Vec<f64>, Buffer),
    given: usize,
    /// For the other windows: each one's points, and their signature so far.
    streams: Vec<(Range<usize>, Stream)>,
}

impl Piecewise {
    /// For a series that will have `len` points in all.
    pub fn new(transform: &Transform, channels: usize, len: usize) -> Result<Self> {
        require!(!transform.terms().areas, "Lévy areas cannot be computed piece by piece");
        transform.shape(channels)?;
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
            transform: transform.clone(),
            len,
            seen: 0,
            timing: None,
            latest: vec![f64::NAN; channels],
            held: (Vec::new(), Buffer::I64(Vec::new())),
            given: 0,
            streams: cuts.into_iter().map(stream).collect::<Result<_>>()?,
        })
    }

    /// Takes the next points, and returns the rows of the windows that end among them. Windows of a
    /// fixed number all come with the last piece. A place in an error counts from this piece.
    pub fn push(&mut self, piece: &Paths<f64>, execution: &Execution) -> Result<Vec<f64>> {
        let channels = self.latest.len();
        require!(
            piece.len() == 1 && piece.channels() == channels,
            "a piece is one path of {channels} channels"
        );
        let (values, count) = piece.get(0);
        require!(self.seen + count <= self.len, "the series has more than {} points", self.len);
        let timing = (piece.has_times(), piece.time_unit());
        require!(
            *self.timing.get_or_insert(timing) == timing,
            "every piece needs times of one kind"
        );
        crate::engine::Context::enter(execution, |context| {
            self.transform.missing.check(piece, context.watch)?;
            self.transform.pipeline(channels)?.check_logarithms(0, &piece.series(0), context.watch)
        })?;
        // Gaps are filled here, since a value may be carried from before a window's first point.
        let mut values = values.to_vec();
        if self.transform.missing == Missing::Ffill {
            for point in values.chunks_exact_mut(channels) {
                carry_forward(Values::F64(point), &mut self.latest);
                point.copy_from_slice(&self.latest);
            }
        }
        self.seen += count;
        let piece = Piece { values: &values, ..Piece::of(piece) };
        match self.transform.window.clone() {
            Some(window) if self.streams.is_empty() => self.roll(&window, &piece, execution),
            _ => self.stream(&piece, execution),
        }
    }

    fn roll(&mut self, window: &Window, new: &Piece, execution: &Execution) -> Result<Vec<f64>> {
        let (values, times) = &mut self.held;
        values.extend_from_slice(new.values);
        new.times.inspect(|&more| times.extend(more));
        let held = Piece { values, times: new.times.map(|_| times.values()), ..*new };
        window.check_fit(0, held.len(), held.unit)?;
        let path = held.path(0..held.len())?;
        let (first, mut from) = (self.seen - held.len(), 0);
        let mut ending_at = |last: usize| {
            from = window.start_of(last - first, held.times, held.unit, from);
            (from as i64, (last + 1 - first) as i64)
        };
        let ready = self.given..window.count(self.seen);
        let cuts: Vec<_> = ready.clone().map(|index| ending_at(window.last_of(index))).collect();
        // No later window starts before one that would end here.
        let (passed, _) = ending_at(self.seen - 1);
        let mut rows = Vec::new();
        if !cuts.is_empty() {
            let transform = self.transform.clone().window(Window::Intervals(cuts));

            rows.resize(ready.len() * transform.output_shape(&path)?.1, 0.0);
            transform.apply_into(&path, &mut rows, execution)?;
        }
        self.given = ready.end;
        values.drain(..passed as usize * new.channels);
        new.times.inspect(|_| times.remove(0..passed as usize));
        Ok(rows)
    }

    fn stream(&mut self, piece: &Piece, execution: &Execution) -> Result<Vec<f64>> {
        let (first, basis) = (self.seen - piece.len(), self.transform.terms().basis);
        let mut rows = Vec::new();
        for (cut, stream) in &mut self.streams {
            let points =
                cut.start.saturating_sub(first)..cut.end.min(self.seen).saturating_sub(first);
            if self.transform.window == Some(Window::Expanding) {
                for point in points {
                    stream.push(&piece.path(point..point + 1)?, execution)?;
                    rows.extend(stream.features(basis, execution)?);
                }
                continue;
            }
            if !points.is_empty() {
                stream.push(&piece.path(points)?, execution)?;
            }
            if self.seen == self.len {
                rows.extend(stream.features(basis, execution)?);
            }
        }
        Ok(rows)
    }
}
