//! Part of a table that is spread over machines.
//!
//! A shard holds whole groups, or a piece of one long group. Every shard must read its cells the
//! same way, so none may settle anything from the cells that it happens to have.

use arrow_schema::DataType;
use sigpath::{Execution, Stretch, Workers};

use crate::columns::{Column, describe_row};
use crate::emptiness::kept_rows;
use crate::error::refuse;
use crate::features::{Origin, TableWork};
use crate::read::{ParsedRows, TimeReader};
use crate::tasks::Emit;
use crate::text::Marks;
use crate::{AnyRecipe, Error, Features, Result, Scan, Source, Table};

/// Some rows of a larger table. They have no numbers, so errors give a row's group and time.
pub struct Shard {
    table: Table,
    /// The `by` columns, and then those of the time.
    keys: Vec<usize>,
    by: usize,
    time_format: Option<String>,
    cutoffs: Option<Box<Self>>,
}

impl Shard {
    /// Fails unless the recipe has a time, since nothing else orders such a table.
    pub fn new(mut table: Table, recipe: &AnyRecipe) -> Result<Self> {
        let grouping = recipe.grouping();
        if grouping.time.is_none() {
            refuse!("the rows of a distributed table have no order, so the recipe needs a time")
        }
        let cutoffs = table
            .cutoffs
            .take()
            .map(|cutoffs| Self::new(*cutoffs, recipe).map(Box::new))
            .transpose()?;
        let keys = grouping.keys().map(|name| crate::find_column(table.names(), name));
        let time_format = grouping.time_format.clone();
        Ok(Self {
            keys: keys.collect::<Result<_>>()?,
            by: grouping.by.len(),
            table,
            time_format,
            cutoffs,
        })
    }

    /// The nanoseconds from 1970 of times that must be parsed, by which to sort the whole table.
    pub fn moments(&self) -> Result<Vec<i64>> {
        let column = |&index: &usize| Column::at(self, index);
        let (times, mut moments) = (&self.keys[self.by..], Vec::new());
        let reader =
            TimeReader::of(&Vec::from_iter(times.iter().map(column)), self.time_format.as_deref())?;
        let reader = reader.expect("a shard has a time");
        reader.check_spelled_plainly()?;
        for batch in self.scan(times)? {
            let (batch, row) = (batch?, moments.len());
            if !reader.read(&mut batch.iter(), row, &mut Marks::default(), &mut moments)? {
                refuse!(
                    "the column {:?} has a time outside the years 1678 to 2261; cast it to a \
                     timestamp",
                    reader.column.name
                );
            }
        }
        Ok(moments)
    }
}

impl Source for Shard {
    fn names(&self) -> &[String] {
        self.table.names()
    }

    fn data_type(&self, column: usize) -> DataType {
        self.table.data_type(column)
    }

    fn scan(&self, columns: &[usize]) -> Result<Scan<'_>> {
        self.table.scan(columns)
    }

    fn locate(&self, row: usize) -> String {
        let cells = describe_row(self, &self.keys, row);
        cells.map_or_else(|_| self.table.locate(row), |cells| format!("the row with {cells}"))
    }

    fn cutoffs(&self) -> Option<&dyn Source> {
        self.cutoffs.as_deref().map(|cutoffs| cutoffs as _)
    }

    fn is_whole(&self) -> bool {
        false
    }
}

#[doc(hidden)]
impl Features<'_> {
    /// Whether a long group can be cut into pieces for [`Self::stretch`] and [`Self::joining`].
    pub fn can_join(&self) -> Result<bool> {
        self.work()?.featurizer.can_join()
    }

    /// For each row of a table of paths, whether it has no gap.
    pub fn kept_rows(&self) -> Result<Vec<bool>> {
        kept_rows(&self.work()?.groups)
    }

    /// For a table that is one piece of one group: the rows of the piece's two end points, and the
    /// signature between them as text.
    pub fn stretch(&self, execution: &Execution) -> Result<([usize; 2], String)> {
        let work = self.work()?;
        let mut points = work.only_group()?;
        let stretch = work.featurizer.stretch(&work.groups, &mut points, execution)?;
        let text = serde_json::to_string(&stretch).expect("every key is text");
        Ok((stretch.ends().map(|point| points.rows.get(point)), text))
    }

    /// For a table of the end points of each piece in turn: the features of the whole group.
    pub fn joining(mut self, stretches: &[impl AsRef<str>]) -> Result<Self> {
        let read = |text: &str| {
            serde_json::from_str::<Stretch>(text)
                .map_err(|error| Error::Invalid(format!("a piece's product is damaged: {error}")))
        };
        let stretches = stretches.iter().map(|text| read(text.as_ref())).collect::<Result<_>>()?;
        if let Origin::Table(work) = &mut self.origin {
            work.stretches = Some(stretches);
        }
        Ok(self)
    }

    /// Keeps only each group's last cut-off, by which its words are counted.
    pub fn at_last_cutoffs(mut self) -> Self {
        if let Origin::Table(work) = &mut self.origin {
            work.groups.cutoffs.iter_mut().for_each(|cutoffs| cutoffs.spans = cutoffs.last_spans());
        }
        self
    }

    fn work(&self) -> Result<&TableWork<'_>> {
        let Origin::Table(work) = &self.origin else { refuse!("live features are of no shard") };
        Ok(work)
    }
}

impl TableWork<'_> {
    pub(crate) fn join(&self, stretches: &[Stretch], workers: &Workers, emit: Emit) -> Result<()> {
        self.featurizer.join(&self.groups, self.only_group()?, stretches, workers.alone()?, emit)
    }

    fn only_group(&self) -> Result<ParsedRows> {
        let [_] = self.groups.survey.sizes[..] else { refuse!("a piece is of one group") };
        self.groups.read_all()
    }
}
