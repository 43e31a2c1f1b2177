//! Where rows come from.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use crate::Result;
use crate::error::refuse;

/// Some rows of the columns that were asked for.
pub type Batch = Vec<ArrayRef>;

/// Every row in turn.
pub type Scan<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

/// A table that can be read more than once. Text is read as numbers or times where those are
/// needed.
pub trait Source: Sync {
    /// The names of the columns.
    fn names(&self) -> &[String];

    /// The type that a column has in every batch.
    fn data_type(&self, column: usize) -> DataType;

    /// Reads one or more columns, which may repeat, from the first row.
    fn scan(&self, columns: &[usize]) -> Result<Scan<'_>>;

    /// A table with the `by` and `time` columns. If there is one, the result has a row for each of its
    /// rows, in its order, from that group's rows at or before that time. Fitting, too, sees no later
    /// row than a group's last cut-off.
    fn cutoffs(&self) -> Option<&dyn Source> {
        None
    }

    /// A table of labels with the `by` columns, and the name of its column that a search for
    /// patterns is to tell about. If it has the `time` column, it stands in for [`Self::cutoffs`].
    fn target(&self) -> Option<(&dyn Source, &str)> {
        None
    }

    /// Where a row is, for an error. Rows count from 0.
    fn locate(&self, row: usize) -> String {
        format!("row {row}")
    }

    /// Which of several files holds a row that has been scanned. No batch spans two.
    fn file_of(&self, _row: usize) -> usize {
        0
    }

    /// How the user of this source writes an option such as `time_format`.
    fn spell(&self, option: &str) -> String {
        option.into()
    }

    /// The text in the first rows of every column, read or not. It may show the decimal mark.
    fn sample(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether its text may stand for numbers, as all the cells of a CSV file do.
    fn may_lack_types(&self) -> bool {
        false
    }

    /// Whether semicolons set the cells apart, as they do where the comma is the decimal mark.
    fn has_semicolons(&self) -> bool {
        false
    }

    /// Whether these are all of the table's rows, so that its cells can settle how to read them.
    fn is_whole(&self) -> bool {
        true
    }
}

/// How to go through a source, as opposed to what to compute.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Checks every value before any feature is given, for an output that cannot be taken back.
    pub checks_first: bool,
    /// Never holds a long series whole, even where that is faster.
    pub saves_memory: bool,
    /// Prepares an event recipe for [`Features::sparse`](crate::Features::sparse) alone.
    pub is_sparse: bool,
    /// The rows continue those that a [`Live`](crate::Live) has had.
    #[doc(hidden)]
    pub is_update: bool,
}

/// Columns in memory, each in any number of chunks.
pub struct Table {
    names: Vec<String>,
    columns: Vec<Vec<ArrayRef>>,
    /// See [`Source::sample`].
    sample: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    pub(crate) cutoffs: Option<Box<Self>>,
    target: Option<(Box<Self>, String)>,
}

impl Table {
    /// Keeps what is made from a batch within the caches.
    const BATCH_ROWS: usize = 1 << 14;

    /// Takes each column's name and chunks. A column that will not be read needs no chunks.
    pub fn new(columns: Vec<(String, Vec<ArrayRef>)>) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<Vec<ArrayRef>>) = columns.into_iter().unzip();
        let given = columns.iter().filter(|chunks| !chunks.is_empty());
        let mut lengths = given.map(|chunks| chunks.iter().map(|chunk| chunk.len()).sum::<usize>());
        if lengths.next().is_some_and(|first| lengths.any(|len| len != first)) {
            refuse!("the columns differ in length");
        }
        Ok(Self { names, columns, sample: Box::new(Vec::new), cutoffs: None, target: None })
    }

    /// Gives it [`Source::cutoffs`].
    pub fn as_of(self, cutoffs: Self) -> Self {
        Self { cutoffs: Some(cutoffs.into()), ..self }
    }

    /// Gives it a [`Source::target`].
    pub fn labelled(self, labels: Self, target: String) -> Self {
        Self { target: Some((labels.into(), target)), ..self }
    }

    /// Gives it a way to take a [`Source::sample`], which few tables ever need.
    pub fn with_sample(self, sample: impl Fn() -> Vec<String> + Send + Sync + 'static) -> Self {
        Self { sample: Box::new(sample), ..self }
    }
}

impl Source for Table {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn data_type(&self, column: usize) -> DataType {
        self.columns[column].first().map_or(DataType::Null, |chunk| chunk.data_type().clone())
    }

    fn sample(&self) -> Vec<String> {
        (self.sample)()
    }

    fn cutoffs(&self) -> Option<&dyn Source> {
        self.cutoffs.as_deref().map(|cutoffs| cutoffs as _)
    }

    fn target(&self) -> Option<(&dyn Source, &str)> {
        self.target.as_ref().map(|(labels, target)| (&**labels as _, target.as_str()))
    }

    fn scan(&self, columns: &[usize]) -> Result<Scan<'_>> {
        // For each column, the chunks that are left and the rows that were taken of the first.
        let mut rests: Vec<_> = columns.iter().map(|&at| (&self.columns[at][..], 0)).collect();
        Ok(Box::new(std::iter::from_fn(move || {
            let mut count = Self::BATCH_ROWS;
            for (chunks, taken) in &mut rests {
                while chunks.first()?.len() == *taken {
                    (*chunks, *taken) = (&chunks[1..], 0);
                }
                count = count.min(chunks[0].len() - *taken);
            }
            let next = |(chunks, taken): &mut (&[ArrayRef], usize)| {
                *taken += count;
                chunks[0].slice(*taken - count, count)
            };
            Some(Ok(rests.iter_mut().map(next).collect()))
        })))
    }
}
