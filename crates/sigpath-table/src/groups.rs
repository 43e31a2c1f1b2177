//! The rows of a table, group by group and in order of time.
//!
//! A table that is already in that order is read as it is needed. Any other is first copied into
//! records, each straight to its group's place.

use arrow_array::Array;
use memmap2::MmapMut;
use sigpath::Workers;

use crate::columns::Column;
use crate::job::spans;
use crate::read::{Points, Reader, Rows};
use crate::survey::Survey;
use crate::{Batch, Error, Result, Scan, Settings, Source};

/// The rows that one thread reads or sorts at a time.
const PART_ROWS: usize = 1 << 14;

/// A record is a row's number, its time, and then its values' bits.
const HEAD: usize = 2;

pub(crate) struct Groups<'a> {
    pub source: &'a dyn Source,
    pub reader: Reader<'a>,
    pub survey: Survey,
    records: Option<MmapMut>,
    /// [`Points::remainders`] of the records, in the order of the table.
    remainders: Vec<i16>,
}

impl<'a> Groups<'a> {
    pub(crate) fn new(
        source: &'a dyn Source,
        by: &[Column],
        mut reader: Reader<'a>,
        settings: Settings,
        workers: &Workers,
    ) -> Result<Self> {
        let mut survey = Survey::take(source, by, &mut reader, settings.checks_first, workers)?;
        let scattered = survey.scattered.take();
        let mut groups = Self { source, reader, survey, records: None, remainders: Vec::new() };
        if let Some(scattered) = scattered {
            (groups.records, groups.remainders) = groups.gather(&scattered, workers)?;
        }
        Ok(groups)
    }

    /// Whether the groups' rows are in the order of the table.
    pub(crate) fn is_in_order(&self) -> bool {
        self.records.is_none()
    }

    pub(crate) fn cursor(&self) -> Result<Cursor<'_>> {
        Ok(match &self.records {
            Some(records) => Cursor::Records(bytemuck::cast_slice(records), self.record_len()),
            None => Cursor::Scan(Slicer::new(self.source.scan(&self.reader.columns())?)),
        })
    }

    pub(crate) fn read(&self, part: Part) -> Result<Points> {
        let records = match part {
            Part::Batches(batches, first_row) => return self.reader.read(&batches, first_row),
            Part::Records(records) => records.chunks_exact(self.record_len()),
        };
        let (rows, width) = (records.clone().map(|record| record[0] as usize), self.reader.width());
        let mut values = Vec::with_capacity(records.len() * width);
        for record in records.clone() {
            values.extend(record[HEAD..].iter().map(|&bits| f64::from_bits(bits.cast_unsigned())));
        }
        let remainders =
            rows.clone().map_while(|row| self.remainders.get(row * width..(row + 1) * width));
        Ok(Points {
            remainders: remainders.flatten().copied().collect(),
            times: records.clone().map(|record| record[1]).collect(),
            rows: Rows::Listed(rows.collect()),
            values,
        })
    }

    fn record_len(&self) -> usize {
        HEAD + self.reader.width()
    }

    fn gather(
        &self,
        group_of_row: &[u32],
        workers: &Workers,
    ) -> Result<(Option<MmapMut>, Vec<i16>)> {
        let (rows, len, width) = (group_of_row.len(), self.record_len(), self.reader.width());
        let mut memory =
            large_buffer(8.0 * rows as f64 * len as f64, || format!("sorting {rows} rows"))?;
        let (records, mut remainders) =
            (bytemuck::cast_slice_mut::<_, i64>(&mut memory), Vec::new());
        let mut next: Vec<_> = spans(&self.survey.sizes).map(|own| own.start * len).collect();
        let mut cursor = self.cursor()?;
        for wave in group_of_row.chunks(2 * workers.count() * PART_ROWS) {
            let parts = wave.chunks(PART_ROWS).map(|groups| cursor.take(groups.len()));
            let read = workers.map(parts.collect::<Result<_>>()?, |part, _| self.read(part))?;
            for (points, groups) in read.into_iter().zip(wave.chunks(PART_ROWS)) {
                let points = points?;
                let first_row = points.rows.get(0);
                for (at, (&group, values)) in
                    groups.iter().zip(points.values.chunks_exact(width)).enumerate()
                {
                    let record = &mut records[next[group as usize]..][..len];
                    next[group as usize] += len;
                    record[0] = (first_row + at) as i64;
                    record[1] = points.times.get(at).copied().unwrap_or(0);
                    for (bits, value) in record[HEAD..].iter_mut().zip(values) {
                        *bits = value.to_bits().cast_signed();
                    }
                }
                if !points.remainders.is_empty() {
                    remainders.resize(rows * width, 0);
                    remainders[first_row * width..][..points.remainders.len()]
                        .copy_from_slice(&points.remainders);
                }
            }
        }
        cursor.finish()?;
        if self.survey.needs_sorting {
            self.sort(records, workers)?;
        }
        Ok((Some(memory), remainders))
    }

    fn sort(&self, mut records: &mut [i64], workers: &Workers) -> Result<()> {
        let (len, sizes) = (self.record_len(), &self.survey.sizes);
        let groups_per_part = (PART_ROWS * sizes.len() * len).div_ceil(records.len());
        let part = |sizes| {
            let rows: usize = <&[usize]>::into_iter(sizes).sum();
            Some((sizes, records.split_off_mut(..rows * len)?))
        };
        workers.map(
            sizes.chunks(groups_per_part).map_while(part).collect(),
            |(sizes, mut records), _| {
                let (mut order, mut copy) = (Vec::new(), Vec::new());
                for group in sizes.iter().map_while(|size| records.split_off_mut(..size * len)) {
                    order.clear();
                    // The place breaks ties, which keeps them in the order of the table.
                    order.extend(group.chunks_exact(len).map(|record| record[1]).zip(0_usize..));
                    order.sort_unstable();
                    group.clone_into(&mut copy);
                    for (record, &(_, place)) in group.chunks_exact_mut(len).zip(&order) {
                        record.copy_from_slice(&copy[place * len..][..len]);
                    }
                }
            },
        )?;
        Ok(())
    }
}

/// Zeroed memory in huge pages where the system has them, which makes scattered writes far cheaper.
pub(crate) fn large_buffer(bytes: f64, what: impl Fn() -> String) -> Result<MmapMut> {
    sigpath::check_memory(bytes, &what)?;
    let memory = MmapMut::map_anon(bytes as usize)
        .map_err(|error| Error::Invalid(format!("there is no room for {}: {error}", what())))?;
    // Only the speed depends on it.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

/// Some points that have yet to be read, which any thread can do.
pub(crate) enum Part<'a> {
    /// With the number of their first row.
    Batches(Vec<Batch>, usize),
    Records(&'a [i64]),
}

/// A position among the points of all the groups.
pub(crate) enum Cursor<'a> {
    Scan(Slicer<'a>),
    /// With the length of one.
    Records(&'a [i64], usize),
}

impl<'a> Cursor<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Result<Part<'a>> {
        match self {
            Self::Records(rest, len) => {
                rest.split_off(..count * *len).map(Part::Records).ok_or_else(Error::changed)
            }
            Self::Scan(slicer) => {
                let (first_row, mut batches) = (slicer.row, Vec::new());
                while slicer.row < first_row + count {
                    batches.push(slicer.take_some(first_row + count - slicer.row)?);
                }
                Ok(Part::Batches(batches, first_row))
            }
        }
    }

    /// Fails if there are more rows than the survey found.
    pub(crate) fn finish(mut self) -> Result<()> {
        if self.take(1).is_ok() { Err(Error::changed()) } else { Ok(()) }
    }
}

/// Cuts a scan at any rows.
pub(crate) struct Slicer<'a> {
    scan: Scan<'a>,
    rest: Batch,
    /// The number of rows taken so far.
    pub row: usize,
}

impl<'a> Slicer<'a> {
    pub(crate) fn new(scan: Scan<'a>) -> Self {
        Self { scan, rest: Vec::new(), row: 0 }
    }

    /// At least one row, and at most `count`.
    pub(crate) fn take_some(&mut self, count: usize) -> Result<Batch> {
        while self.rest.first().is_none_or(|array| array.is_empty()) {
            self.rest = self.scan.next().ok_or_else(Error::changed)??;
        }
        let (held, taken) = (self.rest[0].len(), count.min(self.rest[0].len()));
        let batch = self.rest.iter().map(|array| array.slice(0, taken)).collect();
        self.rest.iter_mut().for_each(|array| *array = array.slice(taken, held - taken));
        self.row += taken;
        Ok(batch)
    }
}
