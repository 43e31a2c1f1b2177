//! Which rows a result has for a group, and which row of the table each gets its keys from.

use std::ops::Range;

use sigpath::{Ends, Length, TimeUnit, Window};

use crate::Result;
use crate::groups::Groups;
use crate::read::{ParsedRows, RowNumbers, Stamps};
use crate::tasks::spans;

pub(crate) enum ResultLayout {
    /// One row for the group.
    Whole,
    /// A row at each of these points.
    Ends(Ends),
    /// A row at the last point of each chunk.
    Chunks {
        length: Length,
        /// The points of the path that come before the group's first row.
        origin: usize,
    },
}

impl ResultLayout {
    pub(crate) fn of_paths(window: Option<&Window>) -> Self {
        match window {
            Some(&Window::Chunks(length)) => Self::Chunks { length, origin: 0 },
            _ => window.and_then(Window::ends).map_or(Self::Whole, Self::Ends),
        }
    }

    pub(crate) fn of_events(window: Option<&Window>) -> Self {
        match window {
            // Chunks count steps, and the first event is already one.
            Some(&Window::Chunks(length @ Length::Points(_))) => Self::Chunks { length, origin: 1 },
            _ => Self::of_paths(window),
        }
    }

    /// Whether its rows stand for rows of the table, and not for groups.
    pub(crate) fn slides(&self) -> bool {
        !matches!(self, Self::Whole)
    }

    pub(crate) fn depends_on_times(&self) -> bool {
        matches!(self, Self::Chunks { length: Length::Time(_), .. })
    }

    /// The number of rows for a group of `len` points, or the most if that depends on their times.
    pub(crate) fn count(&self, len: usize) -> usize {
        match *self {
            Self::Whole => 1,
            Self::Ends(ends) => ends.count(len),
            Self::Chunks { length, origin } => Window::Chunks(length).count(origin + len),
        }
    }

    /// The table's row for each row of the result, for groups of these sizes.
    pub(crate) fn keys(
        &self,
        groups: &Groups,
        points: &ParsedRows,
        sizes: &[usize],
    ) -> Result<Vec<usize>> {
        let (rows, mut keys) = (&points.rows, Vec::new());
        let time = groups.parser.time.as_ref().filter(|_| self.depends_on_times());
        let stamps = time.map(|time| time.stamps(points.times.clone()));
        let unit = time.map_or(TimeUnit::Number, |time| time.unit);
        for span in spans(sizes) {
            let start = span.start;
            match *self {
                // Where the group first appears, which need not be its earliest time.
                Self::Whole => keys.push(rows.least(span)),
                Self::Ends(ends) => keys.extend(keys_at(ends, 0..span.len(), rows, start)),
                Self::Chunks { length, origin } => {
                    let (chunks, len) = (Window::Chunks(length), origin + span.len());
                    let lasts = match &stamps {
                        Some(Stamps::Whole(all)) => chunks.last_points(len, Some(&all[span]), unit),
                        Some(Stamps::Real(all)) => chunks.last_points(len, Some(&all[span]), unit),
                        Some(Stamps::Single(all)) => {
                            chunks.last_points(len, Some(&all[span]), unit)
                        }
                        None => chunks.last_points::<f64>(len, None, unit),
                    };
                    keys.extend(lasts?.into_iter().map(|last| rows.get(start + last - origin)));
                }
            }
        }
        Ok(keys)
    }
}

/// The table's row at each end among some points of a group, which are in `rows` from `start` on.
pub(crate) fn keys_at(
    ends: Ends,
    points: Range<usize>,
    rows: &RowNumbers,
    start: usize,
) -> impl Iterator<Item = usize> {
    (ends.count(points.start)..ends.count(points.end))
        .map(move |row| rows.get(start + ends.last_point(row) - points.start))
}
