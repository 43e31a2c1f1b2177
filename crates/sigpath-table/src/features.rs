//! A recipe that has been checked against a table, and the ways to collect its result.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use sigpath::{Execution, Float, Stretch, Window, WordNames, Workers};

use crate::columns::Column;
use crate::cutoffs::Cutoffs;
use crate::error::refuse;
use crate::groups::Groups;
use crate::tasks::{self, Emit, Featurizer, LARGE_TASK, ResultBlock};
use crate::{Error, Result};

/// Refuses more columns than a front end could build, at about 1.5 KB each even with no rows.
pub(crate) fn check_columns(per_window: usize, window: Option<&Window>) -> Result<()> {
    let columns = per_window as f64 * window.and_then(Window::fixed_count).unwrap_or(1) as f64;
    Ok(sigpath::check_memory(1500.0 * columns, || format!("{columns} columns"))?)
}

pub(crate) enum Naming {
    /// With the [widths](Features::widths) of its windows.
    Wide(Vec<String>, Vec<usize>),
    Sparse(Vec<String>),
    /// `None` if the result has no words.
    Long(Option<WordNames>),
}

impl Naming {
    /// Gives these rows one value throughout. Unless the result is wide, that is zero, and is left out.
    pub(crate) fn fill_rows(&self, rows: &[usize], value: f64, emit: Emit) -> Result<()> {
        let block = |rows: &[usize]| ResultBlock { rows: rows.into(), ..ResultBlock::default() };
        match self {
            Self::Wide(names, _) => {
                rows.chunks(LARGE_TASK.div_ceil(names.len().max(1))).try_for_each(|rows| {
                    emit(ResultBlock {
                        values: vec![value; rows.len() * names.len()],
                        ..block(rows)
                    })
                })
            }
            Self::Sparse(_) => emit(ResultBlock { lens: vec![0; rows.len()], ..block(rows) }),
            Self::Long(_) => Ok(()),
        }
    }
}

/// Where the rows of a result come from.
pub(crate) enum Origin<'a> {
    Table(Box<TableWork<'a>>),
    /// They have been computed.
    Live(Vec<ResultBlock>),
}

pub(crate) struct TableWork<'a> {
    pub groups: Groups<'a>,
    pub featurizer: Box<dyn Featurizer>,
    /// Present if the rows are only the ends of these pieces of one group.
    pub stretches: Option<Vec<Stretch>>,
}

/// The features of a table, ready to be computed.
pub struct Features<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) keys: Vec<Column<'a>>,
    naming: Arc<Naming>,
    is_sliding: bool,
    pub(crate) is_single: bool,
    /// The rows of a wide result, once they have been counted.
    row_count: OnceLock<usize>,
}

/// A long result: the features that are not zero.
#[derive(Default)]
pub struct Entries {
    /// The table's row that each gets its keys from, in increasing order.
    pub rows: Vec<usize>,
    /// The place of each one's name in `names`.
    pub words: Vec<usize>,
    /// Each one's value.
    pub values: Vec<f64>,
    /// The names of the features that occur.
    pub names: Vec<String>,
    /// For each of `names`, its column in the wide result, or within one of a fixed number of windows.
    pub columns: Vec<usize>,
}

impl<'a> Features<'a> {
    pub(crate) fn of_table(
        groups: Groups<'a>,
        keys: Vec<Column<'a>>,
        featurizer: Box<dyn Featurizer>,
        naming: Naming,
    ) -> Result<Self> {
        let (is_single, is_sliding) =
            (groups.parser.is_single(), groups.cutoffs.is_some() || featurizer.layout().slides());
        let origin = Origin::Table(TableWork { groups, featurizer, stretches: None }.into());
        Ok(Self { is_single, ..Self::new(origin, keys, naming.into(), is_sliding)? })
    }

    pub(crate) fn new(
        origin: Origin<'a>,
        keys: Vec<Column<'a>>,
        naming: Arc<Naming>,
        is_sliding: bool,
    ) -> Result<Self> {
        let features =
            Self { origin, keys, naming, is_sliding, is_single: false, row_count: OnceLock::new() };
        let keys: HashSet<_> = features.keys.iter().map(|key| key.name.as_str()).collect();
        if let Some(name) = features.names().iter().find(|name| keys.contains(**name)) {
            refuse!("the result has a column {name:?} of its own; rename that column of the table");
        }
        Ok(features)
    }

    /// The position in the table, and the name, of each column that goes before the features.
    pub fn keys(&self) -> impl Iterator<Item = (usize, &str)> {
        self.keys.iter().map(|key| (key.index, key.name.as_str()))
    }

    /// The names of the columns after the keys.
    pub fn names(&self) -> Vec<&str> {
        match &*self.naming {
            Naming::Wide(names, _) | Naming::Sparse(names) => {
                names.iter().map(String::as_str).collect()
            }
            Naming::Long(_) => vec!["word", "value"],
        }
    }

    /// The number of columns of each window of a list, or else of them all. In any row of a wide
    /// result, those of one window are all null or none is.
    pub fn widths(&self) -> &[usize] {
        if let Naming::Wide(_, widths) = &*self.naming { widths } else { &[] }
    }

    /// Whether the result has a row for each feature that is not zero.
    pub fn is_long(&self) -> bool {
        matches!(*self.naming, Naming::Long(_))
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(*self.naming, Naming::Sparse(_))
    }

    /// Whether the rows stand for rows of the table or of its cut-offs, and not for groups.
    pub fn is_sliding(&self) -> bool {
        self.is_sliding
    }

    /// Whether the features are float32, as they are if every channel is.
    pub fn is_single(&self) -> bool {
        self.is_single
    }

    /// The rows and feature columns of a wide result, after checking that it fits in memory.
    pub fn shape(&self, execution: &Execution) -> Result<(usize, usize)> {
        let count = || match &self.origin {
            Origin::Table(work) => {
                tasks::count_rows(&*work.featurizer, &work.groups, &Workers::new(execution))
            }
            Origin::Live(blocks) => Ok(blocks.iter().map(|block| block.rows.len()).sum()),
        };
        let rows = self.row_count.get().copied().map_or_else(count, Ok)?;
        self.row_count.get_or_init(|| rows);
        self.check_size(rows).map(|()| (rows, self.column_count()))
    }

    fn column_count(&self) -> usize {
        if let Naming::Wide(names, _) = &*self.naming { names.len() } else { 2 }
    }

    pub(crate) fn check_size(&self, rows: usize) -> Result<()> {
        let columns = self.column_count();
        let bytes = rows as f64 * columns as f64 * if self.is_single { 4.0 } else { 8.0 };
        let fits = sigpath::check_result(bytes, || format!("{rows} rows of {columns} features"));
        let has_events =
            matches!(&self.origin, Origin::Table(work) if work.groups.parser.has_events());
        let advice = "ask for a long result or a sparse one, or set max_words or min_count";
        Ok(fits.map_err(|error| if has_events { error.advising(advice) } else { error })?)
    }

    /// Writes a wide result of [`Self::shape`] column by column, with NaN for null. Returns the
    /// table's row that each row gets its keys from, in increasing order.
    pub fn fill<T: Float + Narrow>(
        &self,
        out: &mut [T],
        execution: &Execution,
    ) -> Result<Vec<usize>> {
        let ((count, columns), workers) = (self.shape(execution)?, &Workers::new(execution));
        if self.is_long() || self.is_sparse() || out.len() != count * columns {
            refuse!("this needs a wide result, and room for {count} rows of {columns} features");
        }
        let mut rows = Vec::with_capacity(count);
        self.run(workers, &mut |block| {
            if rows.len() + block.rows.len() > count {
                return Err(Error::changed());
            }
            let new = block.values.chunks_exact(block.rows.len());
            for (column, new) in out.chunks_exact_mut(count).zip(new) {
                T::narrow(new, &mut column[rows.len()..][..new.len()])?;
            }
            rows.extend(block.rows);
            Ok(())
        })?;
        if rows.len() < count {
            return Err(Error::changed());
        }
        if let Some(order) = sorting(&rows) {
            workers.map(out.chunks_exact_mut(count).collect(), |column, _| {
                rearrange(column, &order)
            })?;
            rearrange(&mut rows, &order);
        }
        Ok(rows)
    }

    /// Collects a long result.
    pub fn entries(&self, execution: &Execution) -> Result<Entries> {
        let (mut all, mut places) = (Entries::default(), HashMap::default());
        self.run(&Workers::new(execution), &mut |block| {
            let count = all.rows.len() + block.rows.len();
            sigpath::check_memory(count as f64 * 64.0, || format!("{count} or more entries"))?;
            self.append(&mut all, &mut places, block)
        })?;
        if let Some(order) = sorting(&all.rows) {
            rearrange(&mut all.rows, &order);
            rearrange(&mut all.words, &order);
            rearrange(&mut all.values, &order);
        }
        Ok(all)
    }

    /// Adds a long block to `all`. `places` maps a window and column to their place in its names.
    pub(crate) fn append(
        &self,
        all: &mut Entries,
        places: &mut HashMap<(usize, usize), usize>,
        block: ResultBlock,
    ) -> Result<()> {
        let Naming::Long(Some(names)) = &*self.naming else { return Ok(()) };
        all.words.reserve(block.words.len());
        for (window, column) in block.words {
            let place = *places.entry((window, column)).or_insert(all.names.len());
            if place == all.names.len() {
                all.names.push(names.get(window, column)?);
                all.columns.push(column);
            }
            all.words.push(place);
        }
        all.rows.extend(block.rows);
        all.values.extend(block.values);
        Ok(())
    }

    /// Hands over blocks that are not empty, group by group.
    pub(crate) fn run(&self, workers: &Workers, emit: Emit) -> Result<()> {
        let emit =
            &mut |block: ResultBlock| if block.rows.is_empty() { Ok(()) } else { emit(block) };
        let work = match &self.origin {
            Origin::Table(work) => work,
            Origin::Live(blocks) => return blocks.iter().cloned().try_for_each(emit),
        };
        if let Some(stretches) = &work.stretches {
            return work.join(stretches, workers, emit);
        }
        let (featurizer, cutoffs) = (&*work.featurizer, work.groups.cutoffs.as_ref());
        tasks::run(
            featurizer,
            &work.groups,
            cutoffs.map(|cutoffs| &cutoffs.spans[..]),
            workers,
            emit,
        )?;
        let strangers = cutoffs.map(Cutoffs::rows_of_strangers).unwrap_or_default();
        self.naming.fill_rows(&strangers, featurizer.without_history(), emit)
    }

    /// Whether [`Self::run`] gives the rows in the order of their keys.
    pub(crate) fn runs_in_order(&self) -> bool {
        match &self.origin {
            Origin::Table(work) => {
                !self.is_sliding || (work.groups.is_in_order() && work.groups.cutoffs.is_none())
            }
            Origin::Live(blocks) => blocks.iter().flat_map(|block| &block.rows).is_sorted(),
        }
    }
}

/// A float type that features can be rounded to.
pub trait Narrow: Sized {
    /// Fails if a value is too large.
    fn narrow(wide: &[f64], out: &mut [Self]) -> Result<()>;
}

impl Narrow for f64 {
    fn narrow(wide: &[f64], out: &mut [Self]) -> Result<()> {
        out.copy_from_slice(wide);
        Ok(())
    }
}

impl Narrow for f32 {
    fn narrow(wide: &[f64], out: &mut [Self]) -> Result<()> {
        out.iter_mut().zip(wide).for_each(|(narrow, &wide)| *narrow = wide as Self);
        if out.iter().fold(false, |any, value| any | value.is_infinite()) {
            return Err(Error::Invalid(
                "the result overflows float32; scale the values down, or make them float64".into(),
            ));
        }
        Ok(())
    }
}

/// The stable permutation that sorts `rows`, or `None` if they are sorted.
pub(crate) fn sorting(rows: &[usize]) -> Option<Vec<usize>> {
    (!rows.is_sorted()).then(|| {
        let mut order: Vec<_> = rows.iter().zip(0..).map(|(&row, place)| (row, place)).collect();
        order.sort_unstable();
        order.into_iter().map(|(_, place)| place).collect()
    })
}

fn rearrange<T: Copy>(values: &mut [T], order: &[usize]) {
    let old = values.to_vec();
    values.iter_mut().zip(order).for_each(|(value, &place)| *value = old[place]);
}
