//! Features of groups whose rows are the points of a path.

use std::iter::repeat_n;

use sigpath::{Execution, Missing, Paths, Piecewise, Place, Stretch, Transform, Window, Workers};

use crate::columns::Column;
use crate::cutoffs::SomeCutoffs;
use crate::emptiness::check_some_row_is_kept;
use crate::error::refuse;
use crate::features::{Naming, check_columns};
use crate::groups::{Cursor, Groups};
use crate::layout::{ResultLayout, keys_at};
use crate::preparation::{Carry, NO_LOGARITHM, Preparation};
use crate::read::{MissingCells, Numbers, ParsedRows, RowNumbers};
use crate::recipe::{check_options, widths, without_null_rows};
use crate::records::large_buffer;
use crate::tasks::{Emit, Featurizer, LARGE_TASK, ResultBlock, spans};
use crate::{Error, Features, Recipe, Result, Settings, Source};

/// The rows that are turned into columns together, so that each cache line is written whole.
const TILE_ROWS: usize = 16;
/// A large group's result is turned into columns a block at a time, so that it is not held twice.
/// A block costs something for each column, which this many rows repay.
const LEAST_BLOCK_ROWS: usize = 256;
/// From this many features on, fewer page faults repay a mapping of their own.
const HUGE_PAGE_VALUES: usize = 1 << 19;

impl Recipe {
    /// Checks a table and finds its groups.
    pub fn prepare<'a>(
        &self,
        source: &'a dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<Features<'a>> {
        if self.needs_scales() {
            refuse!("the recipe has no scales yet; fit it to the training rows first");
        }
        let (featurizer, naming) =
            PathFeaturizer::new(self, &self.channels_in(source)?, execution)?;
        let (groups, keys) = self.groups(source, &featurizer.preparation, settings, execution)?;
        featurizer.features(naming, groups, keys, settings)
    }

    /// Fails if the options do not fit together, as far as that shows without a table.
    pub(crate) fn check(&self) -> Result<()> {
        check_options(&self.transform, &self.grouping).and_then(|()| self.check_scales())?;
        let Transform { depth, window, .. } = &self.transform;
        match self.channels.named() {
            [] => Transform::signature(*depth).window(window.clone()).feature_count(1)?,
            names => {
                let Preparation { transform, channels, .. } = Preparation::new(self, names)?;
                transform.feature_count(channels.len())?
            }
        };
        Ok(())
    }

    /// The channels' names, and the points of a table of one series, in order and without gaps.
    #[doc(hidden)]
    pub fn points(
        &self,
        source: &dyn Source,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Vec<String>, Vec<f64>)> {
        let channels = self.channels_in(source)?;
        let (groups, _) =
            self.groups(source, &Preparation::new(self, &channels)?, settings, execution)?;
        let (values, width) = (groups.read_all()?.values, channels.len());
        if values.is_empty() {
            return Ok((channels, values));
        }
        let path = Paths::even(&values, values.len() / width, width)?;
        let filling = Transform::signature(1).missing(self.transform.missing);
        Ok((channels, filling.augmented(&path, execution)?.values))
    }

    pub(crate) fn groups<'a>(
        &self,
        source: &'a dyn Source,
        preparation: &Preparation,
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        let Preparation { transform, channels, rules, .. } = preparation;
        let advice = || {
            format!(
                "fill it in, or set {} to \"drop\" or \"ffill\", or to \"zero\"",
                source.spell("missing")
            )
        };
        let columns = Column::find_all(source, &channels[..rules.len()])?.into_iter().zip(rules);
        let numbers = columns.map(|(column, rule)| Numbers {
            column,
            missing: MissingCells::new(&self.grouping.reading.na, rule.missing, advice),
        });
        let (groups, keys) = self.grouping.find(
            transform,
            source,
            Vec::new(),
            numbers.collect(),
            settings,
            execution,
        )?;
        if transform.missing == Missing::Drop && source.is_whole() && !settings.is_update {
            check_some_row_is_kept(&groups, &Workers::new(execution))?;
        }
        Ok((groups, keys))
    }
}

pub(crate) struct PathFeaturizer {
    pub preparation: Preparation,
    parts: Vec<ColumnSet>,
    layout: ResultLayout,
    pub features: usize,
    saves_memory: bool,
}

impl Featurizer for PathFeaturizer {
    fn layout(&self) -> &ResultLayout {
        &self.layout
    }

    fn size(&self, len: usize, rows: usize) -> usize {
        (len * self.preparation.channels.len()).saturating_add(rows.saturating_mul(self.features))
    }

    fn without_history(&self) -> f64 {
        f64::NAN
    }

    fn compute(
        &self,
        groups: &Groups,
        mut points: ParsedRows,
        sizes: &[usize],
        cutoffs: Option<SomeCutoffs>,
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        self.preparation.apply(groups, &mut points, sizes)?;
        if let Some(SomeCutoffs { times, keys }) = cutoffs {
            let mut rows = vec![0.0; keys.len() * self.features];
            self.with_paths(groups, &mut points, sizes, |paths| {
                self.preparation.transform.apply_asof(paths, &times, &mut rows, execution)
            })?;
            return self.emit_rows(&keys, &[rows.chunks_exact(self.features).collect()], emit);
        }
        let keys = self.layout.keys(groups, &points, sizes)?;
        let (mut small, mut large) = (Vec::new(), None);
        let (features, lens) = self.with_paths(groups, &mut points, sizes, |paths| {
            let len = |part: &ColumnSet| {
                part.transform.output_shape(paths).map(|(rows, columns)| rows * columns)
            };
            let lens = self.parts.iter().map(len).collect::<sigpath::Result<Vec<_>>>()?;
            let total: usize = lens.iter().sum();
            if total >= HUGE_PAGE_VALUES {
                large = large_buffer(8.0 * total as f64, String::new).ok();
            }
            small.resize(if large.is_some() { 0 } else { total }, 0.0);
            let features = large.as_deref_mut().map_or(&mut small[..], bytemuck::cast_slice_mut);
            for (part, span) in self.parts.iter().zip(spans(&lens)) {
                part.transform.apply_into(paths, &mut features[span], execution)?;
            }
            Ok((&*features, lens))
        })?;
        let nulls = vec![f64::NAN; self.features];
        let rows_of = |(part, span): (&ColumnSet, _)| part.rows(&features[span], sizes, &nulls);
        self.emit_rows(
            &keys,
            &Vec::from_iter(self.parts.iter().zip(spans(&lens)).map(rows_of)),
            emit,
        )
    }

    fn can_join(&self) -> Result<bool> {
        let Preparation { transform, channels, .. } = &self.preparation;
        Ok(transform.can_join(channels.len())? && !self.preparation.fills_forward())
    }

    fn stretch(
        &self,
        groups: &Groups,
        piece: &mut ParsedRows,
        execution: &Execution,
    ) -> Result<Stretch> {
        self.preparation.apply(groups, piece, &groups.survey.sizes)?;
        self.with_paths(groups, piece, &groups.survey.sizes, |path| {
            self.preparation.transform.stretch(path, execution)
        })
    }

    fn join(
        &self,
        groups: &Groups,
        mut ends: ParsedRows,
        stretches: &[Stretch],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        let sizes = &groups.survey.sizes;
        self.preparation.apply(groups, &mut ends, sizes)?;
        let features = self.with_paths(groups, &mut ends, sizes, |ends| {
            self.preparation.transform.join(ends, stretches, execution)
        })?;
        emit(self.block_of_rows(self.layout.keys(groups, &ends, sizes)?, &features))
    }

    fn compute_large(
        &self,
        groups: &Groups,
        cursor: &mut Cursor,
        len: usize,
        workers: &Workers,
        emit: Emit,
    ) -> Result<()> {
        let pieces = self.size(len, self.layout.count(len)) / LARGE_TASK;
        if !self.goes_in_pieces() || len < pieces {
            let points = cursor.take(len)?.read(&groups.parser)?;
            return self.compute(groups, points, &[len], None, workers.alone()?, emit);
        }
        let Preparation { transform, channels, .. } = &self.preparation;
        let mut series = Piecewise::new(transform, channels.len(), len)?;
        let (piece_len, mut carry, mut first_row) =
            (len.div_ceil(pieces), Carry::default(), usize::MAX);
        for start in (0..len).step_by(piece_len) {
            let (count, execution) = (piece_len.min(len - start), workers.alone()?);
            let mut points = cursor.take(count)?.read(&groups.parser)?;
            self.preparation.resume(groups, &mut points, &[count], [&mut carry])?;
            let features = self
                .with_paths(groups, &mut points, &[count], |piece| series.push(piece, execution))?;
            let keys = if let ResultLayout::Ends(ends) = self.layout {
                keys_at(ends, start..start + count, &points.rows, 0).collect()
            } else {
                first_row = first_row.min(points.rows.least(0..count));
                Vec::from_iter((start + count == len).then_some(first_row))
            };
            emit(self.block_of_rows(keys, &features))?;
        }
        Ok(())
    }
}

impl PathFeaturizer {
    /// For a recipe whose channels are these `columns`, with the names of its features.
    pub(crate) fn new(
        recipe: &Recipe,
        columns: &[String],
        execution: &Execution,
    ) -> Result<(Self, Naming)> {
        check_options(&recipe.transform, &recipe.grouping).and_then(|()| recipe.check_scales())?;
        let preparation = Preparation::new(recipe, columns)?;
        let Preparation { transform, channels, .. } = &preparation;
        check_columns(transform.feature_count(channels.len())?, transform.window.as_ref())?;
        let names = transform.feature_names_with(channels, execution)?;
        let widths = widths(transform, names.len(), |one| one.feature_count(channels.len()))?;
        let featurizer = Self {
            layout: ResultLayout::of_paths(transform.window.as_ref()),
            features: names.len(),
            parts: ColumnSet::each(transform, &widths),
            saves_memory: false,
            preparation,
        };
        Ok((featurizer, Naming::Wide(names, widths)))
    }

    pub(crate) fn features<'a>(
        self,
        naming: Naming,
        groups: Groups<'a>,
        keys: Vec<Column<'a>>,
        Settings { saves_memory, .. }: Settings,
    ) -> Result<Features<'a>> {
        Features::of_table(groups, keys, Box::new(Self { saves_memory, ..self }), naming)
    }

    /// Whether a long group is read a piece at a time, which only rolling windows lose no speed by.
    fn goes_in_pieces(&self) -> bool {
        let rolls = |window: &Window| {
            matches!(window.eager(), Window::Rolling { .. } | Window::Recent { .. })
        };
        match &self.preparation.transform.window {
            Some(Window::Chunks(_)) => false,
            Some(window) if window.members().iter().all(rolls) => true,
            _ => self.saves_memory,
        }
    }

    /// Does `work` on prepared points as paths, and gives its errors their place in the table.
    pub(crate) fn with_paths<T>(
        &self,
        groups: &Groups,
        points: &mut ParsedRows,
        sizes: &[usize],
        work: impl FnOnce(&Paths<f64>) -> sigpath::Result<T>,
    ) -> Result<T> {
        let (width, time) = (self.preparation.channels.len(), groups.parser.time.as_ref());
        let stamps = time.map(|time| (time.stamps(std::mem::take(&mut points.times)), time.unit));
        let values = spans(sizes).map(|span| &points.values[span.start * width..span.end * width]);
        let mut paths = Paths::ragged(values, width)?;
        if let Some((stamps, unit)) = &stamps {
            paths = paths.times(stamps.times(spans(sizes), *unit)?)?;
        }
        work(&paths).map_err(|error| locate(error, groups, &points.rows, sizes))
    }

    /// Hands over the rows that have these keys, which come in `parts` that stand side by side.
    fn emit_rows(&self, keys: &[usize], parts: &[Vec<&[f64]>], emit: Emit) -> Result<()> {
        let step = (2 * LARGE_TASK / self.features).max(LEAST_BLOCK_ROWS);
        keys.chunks(step).zip((0..).step_by(step)).try_for_each(|(keys, first)| {
            emit(self.block(keys.into(), parts.iter().map(|rows| &rows[first..][..keys.len()])))
        })
    }

    pub(crate) fn block_of_rows(&self, keys: Vec<usize>, rows: &[f64]) -> ResultBlock {
        self.block(keys, [&Vec::from_iter(rows.chunks_exact(self.features))[..]])
    }

    /// Transposes such rows.
    fn block<'a>(
        &self,
        keys: Vec<usize>,
        parts: impl IntoIterator<Item = &'a [&'a [f64]]>,
    ) -> ResultBlock {
        let (count, mut start) = (keys.len(), 0);
        let mut values = vec![0.0; count * self.features];
        for rows in parts {
            let len = count * rows.first().map_or(0, |row| row.len());
            let columns = &mut values[start..][..len];
            for (tile, first) in rows.chunks(TILE_ROWS).zip((0..).step_by(TILE_ROWS)) {
                for (feature, column) in columns.chunks_exact_mut(count).enumerate() {
                    for (value, row) in column[first..].iter_mut().zip(tile) {
                        *value = row[feature];
                    }
                }
            }
            start += len;
        }
        ResultBlock { rows: keys, values, ..ResultBlock::default() }
    }
}

/// Columns that are computed together.
struct ColumnSet {
    transform: Transform,
    width: usize,
    /// The rows at the start of each group that the transform leaves out.
    null_rows: usize,
}

impl ColumnSet {
    /// The windows of a list go one by one, so that each leaves out its own null rows. Those with
    /// steps go together, since only the list knows where they all end.
    fn each(transform: &Transform, widths: &[usize]) -> Vec<Self> {
        let new = |transform: &Transform, width| {
            let (transform, null_rows) = without_null_rows(transform);
            Self { transform, width, null_rows }
        };
        let Some(list) = transform
            .window
            .as_ref()
            .filter(|window| window.ends().is_some_and(|ends| ends.step == 1))
        else {
            return vec![new(transform, widths.iter().sum())];
        };
        let alone = list.members().iter().map(|window| transform.clone().window(window.clone()));
        alone.zip(widths).map(|(one, &width)| new(&one, width)).collect()
    }

    /// Its part of each row for groups of these sizes, given what its transform computed.
    fn rows<'a>(&self, features: &'a [f64], sizes: &[usize], nulls: &'a [f64]) -> Vec<&'a [f64]> {
        let (mut computed, mut rows) = (features.chunks_exact(self.width), Vec::new());
        for &len in sizes.iter().filter(|_| self.null_rows > 0) {
            rows.extend(repeat_n(&nulls[..self.width], len.min(self.null_rows)));
            rows.extend(computed.by_ref().take(len.saturating_sub(self.null_rows)));
        }
        rows.extend(computed);
        rows
    }
}

fn locate(error: sigpath::Error, groups: &Groups, rows: &RowNumbers, sizes: &[usize]) -> Error {
    let sigpath::Error::NotPositive(Place { path, point, channel }) = error else {
        return error.into();
    };
    let row = rows.get(sizes[..path].iter().sum::<usize>() + point.min(sizes[path] - 1));
    match groups.parser.numbers.get(channel) {
        Some(numbers) => numbers.column.fault(row, NO_LOGARITHM),
        None => Error::Invalid("a count of observed values starts at 0, so it takes no log".into()),
    }
}
