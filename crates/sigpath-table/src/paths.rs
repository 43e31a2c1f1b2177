//! Features of groups whose rows are the points of a path.

use std::iter::repeat_n;
use std::ops::Range;

use arrow_schema::DataType;
use sigpath::{
    Execution, Missing, Paths, Piecewise, Place, Stretch, Times, Transform, Window, Workers,
};

use crate::columns::Column;
use crate::emptiness::check_some_row_is_kept;
use crate::features::{Naming, check_columns};
use crate::groups::{Cursor, Groups};
use crate::layout::{ResultLayout, keys_at};
use crate::read::{Gaps, Numbers, ParsedRows, RowNumbers, Stamps};
use crate::recipe::{check_options, for_table, widths, without_null_rows};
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
        check_options(&self.transform, &self.grouping)?;
        let channels = self.channels_in(source)?;
        let transform = for_table(&self.transform, &self.grouping).channel_names(channels.clone());
        check_columns(transform.feature_count(channels.len())?, transform.window.as_ref())?;
        let names = transform.feature_names_with(&channels, execution)?;
        let widths = widths(&transform, names.len(), |one| one.feature_count(channels.len()))?;
        let (groups, keys) = self.groups(source, &channels, settings, execution)?;
        let is_float32 = |numbers: &Numbers| numbers.column.data_type() == DataType::Float32;
        let is_single = groups.parser.numbers.iter().all(is_float32);
        let featurizer = PathFeaturizer {
            layout: ResultLayout::of_paths(transform.window.as_ref()),
            shiftable: transform.ignores_offsets(channels.len())?,
            features: names.len(),
            parts: ColumnSet::each(&transform, &widths),
            saves_memory: settings.saves_memory,
            transform,
        };
        Features::new(groups, keys, Box::new(featurizer), Naming::Wide(names, widths), is_single)
    }

    /// Fails if the options do not fit together, as far as that shows without a table.
    pub(crate) fn check(&self) -> Result<()> {
        check_options(&self.transform, &self.grouping)?;
        let Transform { depth, window, .. } = &self.transform;
        let (transform, channels) = match self.channels.named() {
            [] => (Transform::signature(*depth).window(window.clone()), 1),
            names => (self.transform.clone().channel_names(names.into()), names.len()),
        };
        for_table(&transform, &self.grouping).feature_count(channels)?;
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
        let (groups, _) = self.groups(source, &channels, settings, execution)?;
        let (values, width) = (groups.read_all()?.values, channels.len());
        if values.is_empty() {
            return Ok((channels, values));
        }
        let path = Paths::even(&values, values.len() / width, width)?;
        let filling = Transform::signature(1).missing(self.transform.missing);
        Ok((channels, filling.augmented(&path, execution)?.values))
    }

    fn groups<'a>(
        &self,
        source: &'a dyn Source,
        channels: &[String],
        settings: Settings,
        execution: &Execution,
    ) -> Result<(Groups<'a>, Vec<Column<'a>>)> {
        let Self { transform, grouping, .. } = self;
        let advice = (transform.missing == Missing::Raise).then(|| {
            format!("fill it in, or set {} to \"drop\" or \"ffill\"", source.spell("missing"))
        });
        let (columns, gaps) =
            (Column::find_all(source, channels)?, Gaps::new(&grouping.reading.na, advice));
        let numbers = columns.into_iter().map(|column| Numbers { column, gaps: gaps.clone() });
        let (groups, keys) =
            grouping.find(transform, source, None, numbers.collect(), settings, execution)?;
        if transform.missing == Missing::Drop && source.is_whole() {
            check_some_row_is_kept(&groups, &Workers::new(execution))?;
        }
        Ok((groups, keys))
    }
}

struct PathFeaturizer {
    transform: Transform,
    parts: Vec<ColumnSet>,
    layout: ResultLayout,
    /// For each channel, whether its offset changes no feature.
    shiftable: Vec<bool>,
    features: usize,
    saves_memory: bool,
}

impl Featurizer for PathFeaturizer {
    fn layout(&self) -> &ResultLayout {
        &self.layout
    }

    fn size(&self, len: usize) -> usize {
        (len * self.shiftable.len())
            .saturating_add(self.layout.count(len).saturating_mul(self.features))
    }

    fn compute(
        &self,
        groups: &Groups,
        mut points: ParsedRows,
        sizes: &[usize],
        execution: &Execution,
        emit: Emit,
    ) -> Result<()> {
        self.keep_increments(&mut points, sizes);
        let keys = self.layout.keys(groups, &points, sizes)?;
        let (mut small, mut large) = (Vec::new(), None);
        let (features, lens) = with_paths(groups, &mut points, sizes, |paths| {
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
        let parts = Vec::from_iter(self.parts.iter().zip(spans(&lens)).map(rows_of));
        let step = (2 * LARGE_TASK / self.features).max(LEAST_BLOCK_ROWS);
        keys.chunks(step).zip((0..).step_by(step)).try_for_each(|(keys, first)| {
            let parts = parts.iter().map(|rows| &rows[first..][..keys.len()]);
            emit(self.block(keys.into(), parts))
        })
    }

    fn can_join(&self) -> Result<bool> {
        Ok(self.transform.can_join(self.shiftable.len())?)
    }

    fn stretch(
        &self,
        groups: &Groups,
        piece: &mut ParsedRows,
        execution: &Execution,
    ) -> Result<Stretch> {
        self.keep_increments(piece, &groups.survey.sizes);
        with_paths(groups, piece, &groups.survey.sizes, |path| {
            self.transform.stretch(path, execution)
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
        self.keep_increments(&mut ends, sizes);
        let features = with_paths(groups, &mut ends, sizes, |ends| {
            self.transform.join(ends, stretches, execution)
        })?;
        emit(self.block(self.layout.keys(groups, &ends, sizes)?, [&[&features[..]][..]]))
    }

    fn compute_large(
        &self,
        groups: &Groups,
        cursor: &mut Cursor,
        len: usize,
        workers: &Workers,
        emit: Emit,
    ) -> Result<()> {
        let pieces = self.size(len) / LARGE_TASK;
        if !self.goes_in_pieces() || len < pieces {
            let points = cursor.take(len)?.read(&groups.parser)?;
            return self.compute(groups, points, &[len], workers.alone()?, emit);
        }
        let mut series = Piecewise::new(&self.transform, self.shiftable.len(), len)?;
        let (piece_len, mut origins, mut first_row) = (len.div_ceil(pieces), None, usize::MAX);
        for start in (0..len).step_by(piece_len) {
            let (count, execution) = (piece_len.min(len - start), workers.alone()?);
            let mut points = cursor.take(count)?.read(&groups.parser)?;
            let origins = origins.get_or_insert_with(|| self.origins(&points, 0..count));
            shift(&mut points, 0..count, origins);
            let features =
                with_paths(groups, &mut points, &[count], |piece| series.push(piece, execution))?;
            let keys = if let ResultLayout::Ends(ends) = self.layout {
                keys_at(ends, start..start + count, &points.rows, 0).collect()
            } else {
                first_row = first_row.min(points.rows.least(0..count));
                Vec::from_iter((start + count == len).then_some(first_row))
            };
            emit(self.block(keys, [&Vec::from_iter(features.chunks_exact(self.features))[..]]))?;
        }
        Ok(())
    }
}

impl PathFeaturizer {
    /// Whether a long group is read a piece at a time, which only rolling windows lose no speed by.
    fn goes_in_pieces(&self) -> bool {
        let rolls = |window: &Window| {
            matches!(window.eager(), Window::Rolling { .. } | Window::Recent { .. })
        };
        match &self.transform.window {
            Some(Window::Chunks(_)) => false,
            Some(window) if window.members().iter().all(rolls) => true,
            _ => self.saves_memory,
        }
    }

    /// Shifts each group by its [`Self::origins`].
    fn keep_increments(&self, points: &mut ParsedRows, sizes: &[usize]) {
        if !points.remainders.is_empty() {
            for span in spans(sizes) {
                let origins = self.origins(points, span.clone());
                shift(points, span, &origins);
            }
        }
    }

    /// What to subtract from each channel of a group so that large integers keep their increments.
    fn origins(&self, points: &ParsedRows, span: Range<usize>) -> Vec<Option<f64>> {
        let width = self.shiftable.len();
        let origin = |channel: usize| {
            let places = (span.start * width + channel..span.end * width).step_by(width);
            let mut remainders = places.clone().map_while(|at| points.remainders.get(at));
            let needs_origin = self.shiftable[channel] && remainders.any(|&lost| lost != 0);
            needs_origin.then(|| sigpath::exact_origin(places.map(|at| points.values[at])))?
        };
        (0..width).map(origin).collect()
    }

    /// Transposes the rows that have these keys, which come in `parts` that stand side by side.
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
        ResultBlock { rows: keys, values, words: Vec::new() }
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

fn shift(points: &mut ParsedRows, span: Range<usize>, origins: &[Option<f64>]) {
    let width = origins.len();
    for (channel, &origin) in origins.iter().enumerate() {
        let Some(origin) = origin else { continue };
        for at in (span.start * width + channel..span.end * width).step_by(width) {
            let lost = points.remainders.get(at).map_or(0.0, |&lost| lost.into());
            points.values[at] = points.values[at] - origin + lost;
        }
    }
}

/// Does `work` on the points as paths, and gives its errors their place in the table.
fn with_paths<T>(
    groups: &Groups,
    points: &mut ParsedRows,
    sizes: &[usize],
    work: impl FnOnce(&Paths<f64>) -> sigpath::Result<T>,
) -> Result<T> {
    let (width, time) = (groups.parser.width(), groups.parser.time.as_ref());
    let stamps = time.map(|time| (time.stamps(std::mem::take(&mut points.times)), time.unit));
    let values = spans(sizes).map(|span| &points.values[span.start * width..span.end * width]);
    let paths = Paths::ragged(values, width)?;
    let paths = match &stamps {
        Some((Stamps::Whole(times), unit)) => {
            paths.times(Times::new(spans(sizes).map(|span| &times[span]), *unit)?)?
        }
        Some((Stamps::Real(times), unit)) => {
            paths.times(Times::new(spans(sizes).map(|span| &times[span]), *unit)?)?
        }
        Some((Stamps::Single(times), unit)) => {
            paths.times(Times::new(spans(sizes).map(|span| &times[span]), *unit)?)?
        }
        None => paths,
    };
    work(&paths).map_err(|error| locate(error, groups, &points.rows, sizes))
}

fn locate(error: sigpath::Error, groups: &Groups, rows: &RowNumbers, sizes: &[usize]) -> Error {
    let sigpath::Error::NotPositive(Place { path, point, channel }) = error else {
        return error.into();
    };
    let row = rows.get(sizes[..path].iter().sum::<usize>() + point.min(sizes[path] - 1));
    let column = &groups.parser.numbers[channel].column;
    column.fault(row, "the value is not positive, so it has no logarithm")
}
