//! Moves between one row per lane and one vector per column, a square tile at a time.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, MAX_WIDTH, prefetch};
use crate::base::sealed::{Float as _, Sample as _};
use crate::base::{Float, Sample};

/// How many bytes ahead of a write the next place is fetched.
const WRITE_AHEAD: usize = 320;

/// Transposes the first `WIDTH` vectors: `log₂ WIDTH` perfect shuffles.
#[inline(always)]
fn transpose<S: Simd, V: Lanes<S>>(tile: [V; MAX_WIDTH]) -> [V; MAX_WIDTH] {
    #[inline(always)]
    fn shuffle<S: Simd, V: Lanes<S>>(tile: [V; MAX_WIDTH], round: u32) -> [V; MAX_WIDTH] {
        let mut next = tile;
        if round < V::WIDTH.ilog2() {
            for i in 0..V::WIDTH / 2 {
                (next[2 * i], next[2 * i + 1]) = tile[i].interleave(tile[i + V::WIDTH / 2]);
            }
        }
        next
    }
    // Spelled out, because a loop that is not unrolled would send the tile through memory.
    shuffle(shuffle(shuffle(shuffle(tile, 0), 1), 2), 3)
}

/// Where each tile of `width` columns starts. The last may overlap the one before.
#[inline(always)]
fn tiles(columns: usize, width: usize) -> impl Iterator<Item = usize> {
    (0..columns.div_ceil(width)).map(move |tile| (tile * width).min(columns - width))
}

/// Turns rows into columns. `read(lane, column)` gives `WIDTH` values of a lane's row from
/// `column` on, and `write(column, vectors)` takes `WIDTH` consecutive columns.
///
/// There must be at least `WIDTH` columns.
#[inline(always)]
pub(crate) fn gather<S: Simd, V: Lanes<S>>(
    simd: S,
    columns: usize,
    read: impl Fn(usize, usize) -> V,
    mut write: impl FnMut(usize, &[V]),
) {
    for column in tiles(columns, V::WIDTH) {
        let mut tile = [V::zero(simd); MAX_WIDTH];
        for (lane, row) in tile[..V::WIDTH].iter_mut().enumerate() {
            *row = read(lane, column);
        }
        write(column, &transpose(tile)[..V::WIDTH]);
    }
}

/// Writes lane `l` of `columns` to the start of `rows[l]`, skipping the rows that are empty.
#[simd]
pub(crate) fn scatter<S: Simd, V: Lanes<S>, U: Float>(
    simd: S,
    columns: &[V],
    rows: &mut [&mut [U]; MAX_WIDTH],
) {
    let convert = |value: V::Scalar| U::from_f64(value.to_f64());
    if V::WIDTH == 1 || columns.len() < V::WIDTH {
        for (lane, row) in rows[..V::WIDTH].iter_mut().enumerate() {
            for (place, column) in row.iter_mut().zip(columns) {
                *place = convert(column.lanes()[lane]);
            }
        }
        return;
    }
    for column in tiles(columns.len(), V::WIDTH) {
        let mut tile = [V::zero(simd); MAX_WIDTH];
        tile[..V::WIDTH].copy_from_slice(&columns[column..][..V::WIDTH]);
        for (row, vector) in rows[..V::WIDTH].iter_mut().zip(&transpose(tile)) {
            // A store that misses the cache holds up every later one, the arithmetic's included.
            prefetch(row, column + WRITE_AHEAD / size_of::<U>());
            if let Some(places) = row.get_mut(column..column + V::WIDTH) {
                for (place, &value) in places.iter_mut().zip(vector.lanes()) {
                    *place = convert(value);
                }
            }
        }
    }
}

/// Fills lane `l` of `columns` from the start of `row(l)`.
#[inline(always)]
pub(crate) fn load_rows<'a, S: Simd, V: Lanes<S>, E: Sample>(
    simd: S,
    row: impl Fn(usize) -> &'a [E],
    columns: &mut [V],
) {
    if V::WIDTH == 1 {
        for (column, value) in columns.iter_mut().zip(row(0)) {
            *column = V::constant(simd, value.to_f64());
        }
        return;
    }
    if columns.len() < V::WIDTH {
        for (at, column) in columns.iter_mut().enumerate() {
            *column = V::from_fn(simd, |lane| V::Scalar::from_f64(row(lane)[at].to_f64()));
        }
        return;
    }
    gather(
        simd,
        columns.len(),
        #[inline(always)]
        |lane, at| {
            let values = &row(lane)[at..][..V::WIDTH];
            V::from_fn(simd, |index| V::Scalar::from_f64(values[index].to_f64()))
        },
        #[inline(always)]
        |at, vectors| columns[at..][..V::WIDTH].copy_from_slice(vectors),
    );
}
