//! Turns cells into points.

mod epochs;
mod ids;
mod joint;
mod labels;
mod numbers;
mod stamps;
mod time_form;
mod times;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
pub use ids::IdKind;
pub(crate) use joint::{JointLabels, split_labels};
pub use numbers::decimal_mark;
pub(crate) use numbers::{LARGE, MissingCells, Numbers};
pub(crate) use stamps::{Stamp, Stamps, TimeKind};
pub(crate) use times::TimeReader;

use crate::text::Marks;
use crate::{Batch, Decimal, Error, Result, Ties};

/// Hands over each cell as text, with its place in the array.
fn for_each_text<'a>(
    array: &'a ArrayRef,
    spare: &'a mut Option<ArrayRef>,
    mut each: impl FnMut(usize, Option<&'a str>) -> Result<()>,
) -> Result<()> {
    let each = |(at, text)| each(at, text);
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().enumerate().try_for_each(each),
        DataType::LargeUtf8 => array.as_string::<i64>().iter().enumerate().try_for_each(each),
        _ => {
            let views = spare.insert(arrow_cast::cast(array, &DataType::Utf8View)?);
            ArrayRef::as_ref(views).as_string_view().iter().enumerate().try_for_each(each)
        }
    }
}

/// Rows of a table as numbers.
#[derive(Default)]
pub(crate) struct ParsedRows {
    pub rows: RowNumbers,
    /// Integers that sort as the times do. Empty without a time column.
    pub times: Vec<i64>,
    /// Point by point.
    pub values: Vec<f64>,
    /// What rounding took from each value that was a large integer. Empty if nothing did.
    pub remainders: Vec<i16>,
}

impl ParsedRows {
    #[inline]
    pub(crate) fn remainder(&self, at: usize) -> f64 {
        self.remainders.get(at).map_or(0.0, |&lost| lost.into())
    }
}

/// Which row of the table each point is.
pub(crate) enum RowNumbers {
    From(usize),
    Listed(Vec<usize>),
}

impl Default for RowNumbers {
    fn default() -> Self {
        Self::From(0)
    }
}

impl RowNumbers {
    pub(crate) fn get(&self, point: usize) -> usize {
        match self {
            Self::From(first) => first + point,
            Self::Listed(rows) => rows[point],
        }
    }

    /// The first row in the table among one or more points.
    pub(crate) fn least(&self, points: std::ops::Range<usize>) -> usize {
        match self {
            Self::From(first) => first + points.start,
            Self::Listed(rows) => {
                rows[points].iter().fold(usize::MAX, |least, &row| least.min(row))
            }
        }
    }
}

/// The columns that make up a point: the event's type if there is one, and then the numbers.
#[derive(Default)]
pub(crate) struct RowParser<'a> {
    pub time: Option<TimeReader<'a>>,
    pub event: JointLabels<'a>,
    pub numbers: Vec<Numbers<'a>>,
    /// The format of the dates, if they have day and month in an order that the cells had to show.
    pub day_order: Option<&'static str>,
    /// The mark that was given or that some cell showed. Without one, a point is assumed.
    pub decimal: Option<Decimal>,
    pub ties: Option<Ties>,
}

impl RowParser<'_> {
    /// The number of values in a point.
    pub(crate) fn width(&self) -> usize {
        usize::from(self.has_events()) + self.numbers.len()
    }

    pub(crate) fn has_events(&self) -> bool {
        !self.event.columns.is_empty()
    }

    /// Whether the features are float32, as they are if every channel of a path is.
    pub(crate) fn is_single(&self) -> bool {
        let is_single = |numbers: &Numbers| numbers.column.data_type() == DataType::Float32;
        !self.has_events() && self.numbers.iter().all(is_single)
    }

    /// The columns that [`Self::read`] needs, in order.
    pub(crate) fn columns(&self) -> Vec<usize> {
        let time = self.time.iter().flat_map(TimeReader::columns);
        let event = self.event.columns.iter();
        let numbers = self.numbers.iter().map(|numbers| &numbers.column);
        time.chain(event).chain(numbers).map(|column| column.index).collect()
    }

    /// The decimal mark, once the survey has settled it.
    pub(crate) fn marks(&self) -> Marks {
        Marks::given(self.decimal.or(Some(Decimal::Point)))
    }

    /// Reads consecutive batches, the first of which starts at `first_row`.
    pub(crate) fn read(&self, batches: &[Batch], first_row: usize) -> Result<ParsedRows> {
        let (width, count) =
            (self.width(), batches.iter().map(|batch| batch[0].len()).sum::<usize>());
        let values = vec![0.0; count * width];
        let mut points =
            ParsedRows { rows: RowNumbers::From(first_row), values, ..ParsedRows::default() };
        let (mut done, marks) = (0, &mut self.marks());
        for batch in batches {
            let (mut arrays, row, mut at) = (batch.iter(), first_row + done, done * width);
            if let Some(time) = &self.time
                && !time.read(&mut arrays, row, marks, &mut points.times)?
            {
                return Err(Error::changed());
            }
            if let Some(codes) = self.event.look_up(&mut arrays, row)? {
                let places = points.values[at..].iter_mut().step_by(width);
                places.zip(codes).for_each(|(place, code)| *place = code.into());
                at += 1;
            }
            let mut columns = Vec::with_capacity(self.numbers.len());
            for ((numbers, array), at) in self.numbers.iter().zip(arrays).zip(at..) {
                let (values, remainders) = numbers.read(array, row, marks)?;
                columns.push(values);
                for (point, remainder) in remainders {
                    points.remainders.resize(count * width, 0);
                    points.remainders[at + point * width] = remainder;
                }
            }
            for (some, at) in columns.chunks(4).zip((at..).step_by(4)) {
                let out = points.values.get_mut(at..).unwrap_or_default();
                match some {
                    [a] => interleave([a], out, width),
                    [a, b] => interleave([a, b], out, width),
                    [a, b, c] => interleave([a, b, c], out, width),
                    [a, b, c, d] => interleave([a, b, c, d], out, width),
                    _ => unreachable!("a chunk has one to four"),
                }
            }
            done += batch[0].len();
        }
        Ok(points)
    }
}

/// Writes columns side by side, to rows that are `width` apart. Several at once take fewer passes.
fn interleave<const N: usize>(columns: [&[f64]; N], out: &mut [f64], width: usize) {
    let len = columns[0].len();
    let columns = columns.map(|column| &column[..len]);
    for row in 0..len {
        out[row * width..][..N].copy_from_slice(&columns.map(|column| column[row]));
    }
}

fn first_null(array: &dyn Array) -> Option<usize> {
    array.nulls().filter(|nulls| nulls.null_count() > 0)?.iter().position(|is_valid| !is_valid)
}
