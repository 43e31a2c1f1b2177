//! The size of a truncated signature: `d + d² + … + dᵐ` terms for `d` channels at depth `m`.

use std::ops::Range;

use crate::base::{Error, MAX_DEPTH, Result, memory};

/// The most terms in one signature, so that tables can index them in 32 bits.
const MAX_TERMS: f64 = u32::MAX as f64;

/// A channel count and a depth.
///
/// ```
/// let shape = sigpath::Shape::new(2, 3)?;
/// assert_eq!(shape.signature_length()?, 14);
/// assert_eq!(shape.logsignature_length()?, 5);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub(crate) channels: usize,
    pub(crate) depth: usize,
}

impl Shape {
    /// Checks that there is a channel and that the depth is from 1 to [`MAX_DEPTH`].
    pub fn new(channels: usize, depth: usize) -> Result<Self> {
        if !(1..=MAX_DEPTH).contains(&depth) {
            return Err(Error::Depth(depth));
        }
        if channels == 0 {
            return Err(Error::NoChannels);
        }
        Ok(Self { channels, depth })
    }

    /// The number of channels, which are the letters of the words.
    pub fn channels(self) -> usize {
        self.channels
    }

    /// The length of the longest words.
    pub fn depth(self) -> usize {
        self.depth
    }

    /// The number of words, without the empty one.
    pub fn signature_length(self) -> Result<usize> {
        let total = (0..self.depth)
            .try_fold(0_usize, |shorter, _| (shorter.checked_add(1)?).checked_mul(self.channels));
        total.ok_or_else(|| self.too_many_terms(usize::BITS))
    }

    /// The number of Lyndon words, which is the dimension of the free Lie algebra.
    pub fn logsignature_length(self) -> Result<usize> {
        self.signature_length()?;
        Ok(self.lyndon_counts().iter().sum())
    }

    /// The number of Lyndon words of each length from 1, by `dⁿ = Σ k·L(k)` over the divisors `k`
    /// of `n`. The signature's length must fit a `usize`.
    pub(crate) fn lyndon_counts(self) -> Vec<usize> {
        let mut counts: Vec<usize> = Vec::with_capacity(self.depth);
        for length in 1..=self.depth {
            let divisors = (1..length).filter(|period| length % period == 0);
            let periodic: usize = divisors.map(|period| period * counts[period - 1]).sum();
            counts.push((self.level_len(length) - periodic) / length);
        }
        counts
    }

    pub(crate) fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// The number of words of one length.
    #[inline(always)]
    pub(crate) fn level_len(self, level: usize) -> usize {
        self.channels.pow(level as u32)
    }

    /// The number of words shorter than `level`, without the empty one.
    #[inline(always)]
    pub(crate) fn level_start(self, level: usize) -> usize {
        (1..level).fold(0, |shorter, _| (shorter + 1) * self.channels)
    }

    /// The positions of the words of one length.
    #[inline(always)]
    pub(crate) fn level(self, level: usize) -> Range<usize> {
        self.level_start(level)..self.level_start(level + 1)
    }

    /// The number of words as a float, which cannot wrap around.
    pub(crate) fn terms(self) -> f64 {
        (0..self.depth).fold(0.0, |shorter, _| (shorter + 1.0) * self.channels as f64)
    }

    /// Refuses a shape for which `bytes_per_term` of memory cannot be spent on every word.
    pub(crate) fn check_size(self, bytes_per_term: f64) -> Result<()> {
        let terms = self.terms();
        memory::check(terms * bytes_per_term, || self.describe())?;
        if terms > MAX_TERMS { Err(self.too_many_terms(u32::BITS)) } else { Ok(()) }
    }

    pub(crate) fn describe(self) -> String {
        let Self { channels, depth } = self;
        let terms = self.terms();
        let terms = if terms < 1e15 { format!("{terms}") } else { format!("{terms:.1e}") };
        format!("{channels} channels at depth {depth} ({terms} terms)")
    }

    pub(crate) fn too_many_terms(self, bits: u32) -> Error {
        Error::Invalid(format!(
            "{} are too many to number in {bits} bits; use a lower depth or fewer channels",
            self.describe()
        ))
    }
}
