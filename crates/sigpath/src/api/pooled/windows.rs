//! The windows of one scale, and their terms.
//!
//! A long window is first averaged into a few *cells*, which are the points of its path. With time
//! from 0 to 1, its terms are `logS(x)`, `logS(t>x)`, `logS(t>t>x)` and so on, and last, its middle
//! value. A word with one data letter is linear in the steps. So the engine gives each word's term
//! for each lone step, once, and a window's term is the sum of those times its own steps.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::base::{Cached, Result, cache};
use crate::input::Paths;
use crate::math::Basis;
use crate::spec::{Augmentation, Transform};

/// The longest word.
const DEPTH: usize = 9;
/// The most cells in a window. More gave the words of this depth nothing more to see.
const MOST_CELLS: usize = 20;
/// A window overlaps this many others at least, and a usual series has this many at least, if it
/// has the points. With fewer, the shares of windows are coarse.
const LEAST_OVERLAPS: usize = 16;
const LEAST_WINDOWS: usize = 128;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Windows {
    /// The places of the grid from one window to the next.
    stride: usize,
    /// The strides in a cell.
    pub cell_strides: usize,
    pub cells: usize,
    /// Whether a series keeps its end values beyond its ends, or is at the training mean there. Only
    /// the second lets a window see how high a series starts, and only the first hides that.
    holds_ends: bool,
    /// Word by word, its term for each step alone.
    pub taps: Vec<f32>,
}

/// One channel in the cells that start at each stride, from the first window's first.
#[derive(Default)]
pub(super) struct Cells {
    pub means: Vec<f32>,
    /// From each cell to the one that follows it in a window.
    pub steps: Vec<f32>,
}

struct Taps(Vec<f32>);

impl Windows {
    /// Those of about `len` places, for series that usually have `usual`.
    pub(super) fn new(len: f64, usual: usize, holds_ends: bool) -> Result<Self> {
        let stride = (len as usize / LEAST_OVERLAPS).min(usual / LEAST_WINDOWS).max(1);
        let cell_strides = (len / (MOST_CELLS * stride) as f64).ceil() as usize;
        let cells = ((len / (cell_strides * stride) as f64).round() as usize).max(2);
        let taps = cache::get(&cells, || Taps::new(cells))?.0.clone();
        Ok(Self { stride, cell_strides, cells, holds_ends, taps })
    }

    /// The places of the grid in one.
    pub(super) fn len(&self) -> usize {
        self.cells * self.cell_strides * self.stride
    }

    /// The terms of one channel.
    pub(super) fn terms(&self) -> usize {
        self.taps.len() / (self.cells - 1) + 1
    }

    /// How many a series has. Their middles are spread evenly over it.
    pub(super) fn count(&self, grid: &Grid) -> usize {
        grid.len.div_ceil(self.stride)
    }

    /// Sets `cells` to those of so many windows from the `first`, which may run past the last.
    #[inline(always)]
    pub(super) fn cut(
        &self,
        grid: &Grid,
        channel: usize,
        (first, count): (usize, usize),
        means: &mut Vec<f64>,
        cells: &mut Cells,
    ) {
        let ((values, totals), len) = (grid.channel(channel), grid.len as isize);
        let (left, right) =
            if self.holds_ends { (values[0], values[grid.len - 1]) } else { (0.0, 0.0) };
        let start = (first * self.stride + (grid.len - 1) % self.stride / 2) as isize
            - (self.len() as isize - 1) / 2;
        let (width, count) =
            (self.cell_strides * self.stride, count + (self.cells - 1) * self.cell_strides);
        means.clear();
        if width == 1 {
            let inside =
                start.clamp(0, len) as usize..(start + count as isize).clamp(0, len) as usize;
            means.resize(((-start).max(0) as usize).min(count), left);
            means.extend_from_slice(&values[inside]);
            means.resize(count, right);
        } else {
            means.resize(count + self.cell_strides, 0.0);
            for (at, total) in means.iter_mut().enumerate() {
                let place = start + (at * self.stride) as isize;
                let beyond = place.min(0) as f64 * left + (place - len).max(0) as f64 * right;
                *total = totals[place.clamp(0, len) as usize] + beyond;
            }
            for at in 0..count {
                means[at] = (means[at + self.cell_strides] - means[at]) * (width as f64).recip();
            }
            means.truncate(count);
        }
        cells.means.resize(count, 0.0);
        cells.steps.resize(count - self.cell_strides, 0.0);
        for (narrow, &mean) in cells.means.iter_mut().zip(&*means) {
            *narrow = mean as f32;
        }
        // Steps are taken before rounding, so that a high level costs them no digits.
        for (step, (from, to)) in
            cells.steps.iter_mut().zip(means.iter().zip(&means[self.cell_strides..]))
        {
            *step = (to - from) as f32;
        }
    }

    /// The terms of the first window in some cells. Pooling makes those of many at once.
    pub(super) fn first_terms(&self, cells: &Cells) -> impl Iterator<Item = f64> {
        let term = |taps: &[f32]| -> f32 {
            taps.iter()
                .zip(cells.steps.iter().step_by(self.cell_strides))
                .map(|(tap, step)| tap * step)
                .sum()
        };
        let middle = self.middles().iter().map(|&cell| cells.means[cell] / 2.0).sum();
        self.taps.chunks_exact(self.cells - 1).map(term).chain([middle]).map(f64::from)
    }

    /// The places of the one or two middle cells, from that of the first.
    pub(super) fn middles(&self) -> [usize; 2] {
        [(self.cells - 1) / 2, self.cells / 2].map(|cell| cell * self.cell_strides)
    }
}

impl Taps {
    fn new(cells: usize) -> Result<Self> {
        let depth = DEPTH.min(cells - 1);
        let words = Vec::from_iter((0..depth).map(|times| [vec![0; times], vec![1]].concat()));
        let transform = Transform::logsignature(depth, Basis::Lyndon)
            .augment(vec![Augmentation::Time(None)])
            .words(words);
        let lone_steps =
            (1..cells).flat_map(|step| (0..cells).map(move |cell| f64::from(cell >= step)));
        let terms = transform.apply(&Paths::even(&Vec::from_iter(lone_steps), cells, 1)?)?;
        Ok(Self(terms.t().iter().map(|&term| term as f32).collect()))
    }
}

impl Cached for Taps {
    fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
