//! A copy of a table that is out of order, with each row put straight in its group's place.

use memmap2::MmapMut;
use sigpath::Workers;

use crate::groups::Cursor;
use crate::read::{ParsedRows, RowNumbers, RowParser};
use crate::tasks::spans;
use crate::{Error, Result};

/// The rows that one thread reads or sorts at a time.
const PART_ROWS: usize = 1 << 14;

/// The most threads that place rows. Each looks through all the rows for those of its groups.
const MAX_PLACERS: usize = 8;

/// A record is a row's number, its time, and then its values' bits.
const ROW: usize = 0;
const TIME: usize = 1;
const HEAD: usize = 2;

pub(crate) struct Records {
    memory: MmapMut,
    width: usize,
    /// [`ParsedRows::remainders`], in the order of the table.
    remainders: Vec<i16>,
}

impl Records {
    /// Reads every row. `groups` has each row's group, and `sizes` each group's size. Tied
    /// rows keep the table's order, unless it `is_reversed`.
    pub(crate) fn gather(
        parser: &RowParser,
        mut cursor: Cursor,
        groups: &[u32],
        sizes: &[usize],
        is_reversed: bool,
        workers: &Workers,
    ) -> Result<Self> {
        let (rows, width, len) = (groups.len(), parser.width(), HEAD + parser.width());
        let mut memory =
            large_buffer(8.0 * rows as f64 * len as f64, || format!("sorting {rows} rows"))?;
        let share = rows.div_ceil(workers.count().min(MAX_PLACERS));
        let mut shelves = Shelf::split(bytemuck::cast_slice_mut(&mut memory), len, sizes, share);
        let mut remainders = Vec::new();
        for wave in groups.chunks(4 * workers.count() * PART_ROWS) {
            let parts = wave.chunks(PART_ROWS).map(|groups| cursor.take(groups.len()));
            let read = workers.map(parts.collect::<Result<_>>()?, |part, _| part.read(parser))?;
            let read = read.into_iter().collect::<Result<Vec<_>>>()?;
            workers.map(shelves.iter_mut().collect(), |shelf, _| {
                read.iter()
                    .zip(wave.chunks(PART_ROWS))
                    .for_each(|(points, groups)| shelf.place(points, groups));
            })?;
            for points in read.iter().filter(|points| !points.remainders.is_empty()) {
                remainders.resize(rows * width, 0);
                remainders[points.rows.get(0) * width..][..points.remainders.len()]
                    .copy_from_slice(&points.remainders);
            }
        }
        cursor.finish()?;
        if parser.time.is_some() || is_reversed {
            let shelves =
                Shelf::split(bytemuck::cast_slice_mut(&mut memory), len, sizes, PART_ROWS);
            workers.map(shelves, |shelf, _| shelf.sort(is_reversed))?;
        }
        Ok(Self { memory, width, remainders })
    }

    /// The points at some places in the order of groups and times.
    pub(crate) fn read(&self, places: std::ops::Range<usize>) -> ParsedRows {
        let (width, len) = (self.width, HEAD + self.width);
        let records =
            &bytemuck::cast_slice::<_, i64>(&self.memory)[places.start * len..places.end * len];
        let records = records.chunks_exact(len);
        let rows = records.clone().map(|record| record[ROW] as usize);
        let mut values = Vec::with_capacity(records.len() * width);
        for record in records.clone() {
            values.extend(record[HEAD..].iter().map(|&bits| f64::from_bits(bits.cast_unsigned())));
        }
        let remainders =
            rows.clone().map_while(|row| self.remainders.get(row * width..(row + 1) * width));
        ParsedRows {
            remainders: remainders.flatten().copied().collect(),
            times: records.map(|record| record[TIME]).collect(),
            rows: RowNumbers::Listed(rows.collect()),
            values,
        }
    }
}

/// The records of some consecutive groups.
struct Shelf<'a> {
    records: &'a mut [i64],
    /// The length of a record.
    len: usize,
    first_group: usize,
    sizes: &'a [usize],
    /// Where each group's next record goes.
    next: Vec<usize>,
}

impl<'a> Shelf<'a> {
    /// Shelves of at least `rows` records each, but for the last.
    fn split(mut records: &'a mut [i64], len: usize, sizes: &'a [usize], rows: usize) -> Vec<Self> {
        let (mut shelves, mut first_group) = (Vec::new(), 0);
        while first_group < sizes.len() {
            let starts = spans(&sizes[first_group..])
                .map(|span| span.start)
                .take_while(|&start| start < rows);
            let next: Vec<_> = starts.map(|start| start * len).collect();
            let sizes = &sizes[first_group..][..next.len()];
            let front;
            (front, records) = records.split_at_mut(sizes.iter().sum::<usize>() * len);
            shelves.push(Self { records: front, len, first_group, sizes, next });
            first_group += sizes.len();
        }
        shelves
    }

    /// Places those of the points that are in this shelf's groups.
    fn place(&mut self, points: &ParsedRows, groups: &[u32]) {
        // They are first listed without a branch. A mispredicted one would stall the writes, which
        // miss the cache.
        let (mut wanted, mut count) = (vec![(0, 0); groups.len()], 0);
        for (at, &group) in (0_u32..).zip(groups) {
            let group = group.wrapping_sub(self.first_group as u32);
            wanted[count] = (at, group);
            count += usize::from((group as usize) < self.next.len());
        }
        let (first_row, width) = (points.rows.get(0), self.len - HEAD);
        for &(at, group) in &wanted[..count] {
            let (at, next) = (at as usize, &mut self.next[group as usize]);
            let record = &mut self.records[*next..][..self.len];
            *next += self.len;
            record[ROW] = (first_row + at) as i64;
            record[TIME] = points.times.get(at).copied().unwrap_or(0);
            for (bits, value) in record[HEAD..].iter_mut().zip(&points.values[at * width..]) {
                *bits = value.to_bits().cast_signed();
            }
        }
    }

    /// Sorts each group by time, with ties in the order of the table or its reverse.
    fn sort(self, is_reversed: bool) {
        let (len, mut order, mut copy) = (self.len, Vec::new(), Vec::new());
        for span in spans(self.sizes) {
            let group = &mut self.records[span.start * len..span.end * len];
            if is_reversed {
                group.reverse();
                group.chunks_exact_mut(len).for_each(<[_]>::reverse);
            }
            let times = group.chunks_exact(len).map(|record| record[TIME]);
            if times.clone().is_sorted() {
                continue;
            }
            // Plain integers sort fastest, so a key packs the time's leading bits above the place.
            let (first, last) = times.clone().fold((i64::MAX, i64::MIN), |(first, last), time| {
                (first.min(time), last.max(time))
            });
            let (spare_bits, places) =
                (last.abs_diff(first).leading_zeros(), span.len().next_power_of_two() as u64 - 1);
            order.clear();
            order.extend(
                times
                    .zip(0..)
                    .map(|(time, place)| time.abs_diff(first) << spare_bits & !places | place),
            );
            order.sort_unstable();
            let start = |key: &u64| (key & places) as usize * len;
            for close in
                order.chunk_by_mut(|a, b| a | places == b | places).filter(|close| close.len() > 1)
            {
                close.sort_by_key(|key| group[start(key) + TIME]);
            }
            group.clone_into(&mut copy);
            for (record, key) in group.chunks_exact_mut(len).zip(&order) {
                record.copy_from_slice(&copy[start(key)..][..len]);
            }
        }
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
