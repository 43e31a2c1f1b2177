//! Values that are one number or a vector of them, and the moves between rows and vectors.

mod lane_set;
mod lanes;
mod transpose;

use std::sync::LazyLock;

use fearless_simd::Level;

pub(crate) use lane_set::LaneSet;
pub(crate) use lanes::{Lanes, MAX_WIDTH, Wide, all_within, prefetch, registers, width};
pub(crate) use transpose::{gather, load_rows, scatter};

/// The widest vectors that the CPU has, short of AVX-512 if `SIGPATH_NO_AVX512` is set.
pub(crate) fn simd_level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let widest = Level::new();
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("SIGPATH_NO_AVX512").is_some_and(|value| !value.is_empty()) {
            return widest.as_avx2().map_or(widest, fearless_simd::Simd::level);
        }
        widest
    });
    *LEVEL
}
