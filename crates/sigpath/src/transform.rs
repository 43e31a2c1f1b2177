//! The one description of what to compute, which serves every front end.

use std::sync::Arc;

use ndarray::Array2;

use crate::engine::{Job, Plan};
use crate::error::require;
use crate::missing::{is_finite, overflow};
use crate::number::sealed::Float as _;
use crate::runtime::{Watch, memory};
use crate::words::lyndon;
use crate::{Basis, Error, Execution, Missing, Paths, Result, Sample, Shape, Word};

/// A map from paths to rows of features.
///
/// ```
/// use sigpath::{Basis, Paths, Transform};
///
/// let paths = Paths::even(&[0.0, 0.0, 3.0, 1.0, 1.0, 4.0], 3, 2)?;
///
/// let signature = Transform::signature(2).apply(&paths)?;
/// assert_eq!(signature.row(0).to_vec(), [1.0, 4.0, 0.5, 7.5, -3.5, 8.0]);
///
/// let chosen = Transform::signature(2).words(vec![vec![1, 0]]).strict(true);
/// assert_eq!(chosen.apply(&paths)?[(0, 0)], -2.0);
///
/// let logarithm = Transform::logsignature(2, Basis::Lyndon);
/// assert_eq!(logarithm.feature_names(&["x", "y"])?, ["logS(x)", "logS(y)", "logS(x>y)"]);
/// assert_eq!(logarithm.apply(&paths)?.row(0).to_vec(), [1.0, 4.0, 5.5]);
/// # Ok::<(), sigpath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    pub(crate) depth: usize,
    pub(crate) terms: Terms,
    pub(crate) constant: bool,
    strict: bool,
    missing: Missing,
}

/// Which numbers are read out of a signature.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Terms {
    /// Present for a log-signature.
    pub basis: Option<Basis>,
    pub words: Option<Arc<[Word]>>,
    /// Whether only the Lévy areas are wanted.
    pub areas: bool,
}

impl Transform {
    /// The iterated integrals of up to `depth` channels, by level and then lexicographically.
    pub fn signature(depth: usize) -> Self {
        Self {
            depth,
            terms: Terms::default(),
            constant: false,
            strict: false,
            missing: Missing::Raise,
        }
    }

    /// The logarithm of the signature: the same information in fewer terms.
    pub fn logsignature(depth: usize, basis: Basis) -> Self {
        Self { terms: Terms { basis: Some(basis), ..Terms::default() }, ..Self::signature(depth) }
    }

    /// The signed areas `(S(i, j) − S(j, i)) / 2`, as a flattened `channels × channels` matrix.
    pub fn levy_area() -> Self {
        Self { terms: Terms { areas: true, ..Terms::default() }, ..Self::signature(2) }
    }

    /// Puts the constant term first: 1 for a signature, and 0 for an expanded logarithm.
    pub fn constant(self, constant: bool) -> Self {
        Self { constant, ..self }
    }

    /// Sums over strictly increasing steps: the product of `1 + dx` in place of `exp(dx)`.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Computes only the terms at these words, in this order, at a cost that follows the words.
    pub fn words(mut self, words: impl Into<Arc<[Word]>>) -> Self {
        self.terms.words = Some(words.into());
        self
    }

    /// Sets what becomes of NaN.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    /// The number of features of a path with this many channels.
    pub fn feature_count(&self, channels: usize) -> Result<usize> {
        let shape = self.shape(channels)?;
        let count = match &self.terms {
            Terms { words: Some(words), .. } => words.len(),
            Terms { areas: true, .. } => shape.signature_length()? - channels,
            Terms { basis, .. } => basis.unwrap_or(Basis::Expanded).length(shape)?,
        };
        Ok(count.saturating_add(self.constant.into()))
    }

    /// Checks the options against each other and against the channel count.
    pub(crate) fn shape(&self, channels: usize) -> Result<Shape> {
        let shape = Shape::new(channels, self.depth)?;
        let Terms { basis, words, areas } = &self.terms;
        let compact = basis.is_some_and(|basis| basis != Basis::Expanded);
        require!(
            !(compact && self.strict),
            "the logarithm of strict sums has no compact basis; use the basis \"expanded\""
        );
        require!(
            !(compact && self.constant),
            "a compact basis has no constant term; use the basis \"expanded\""
        );
        require!(
            !(*areas && (self.constant || words.is_some())),
            "Lévy areas take neither chosen words nor a constant term"
        );
        let Some(words) = words else { return Ok(shape) };
        require!(
            !words.is_empty(),
            "words is empty; list at least one word, or leave it out to get them all"
        );
        require!(
            !matches!(basis, Some(Basis::Brackets | Basis::Hall)),
            "brackets are not words; to choose words, use the basis \"lyndon\" or \"expanded\""
        );
        for word in words.iter() {
            require!(
                word.len() <= self.depth,
                "the word {word:?} has {} letters, more than the depth of {}",
                word.len(),
                self.depth
            );
            require!(
                word.iter().all(|&letter| letter < channels),
                "the word {word:?} has a letter outside 0..={}; letters count channels from 0",
                channels - 1
            );
            let is_lyndon = || !word.is_empty() && lyndon::smallest_suffix(word, 0) == 0;
            require!(
                !compact || is_lyndon(),
                "{word:?} is not a Lyndon word; use the basis \"expanded\" for any word"
            );
        }
        Ok(shape)
    }

    /// The number of features per path, after checking that the result and the work fit in memory.
    pub fn row_len<E: Sample>(&self, paths: &Paths<E>) -> Result<usize> {
        self.checked_size(paths).map(|(_, row_len)| row_len).map_err(|error| match error {
            Error::TooLarge { what, needed, limit, .. } if !paths.is_empty() && paths.channels() > 16 * paths.get(0).1 => {
                let advice = "paths are (points, channels), and these have far more channels than points: transpose them?";
                Error::TooLarge { what, needed, limit, advice }
            }
            error => error,
        })
    }

    fn checked_size<E: Sample>(&self, paths: &Paths<E>) -> Result<(Shape, usize)> {
        let shape = self.shape(paths.channels())?;
        let (rows, size) = (paths.len() as f64, size_of::<E::Float>() as f64);
        if self.terms.words.is_none() {
            // One signature, and as much again for a logarithm's tables and scratch.
            shape.check_size(if self.terms.basis.is_some() { 32.0 } else { size })?;
        }
        let row_len = self.feature_count(shape.channels)?;
        memory::check(rows * row_len as f64 * size, || {
            format!("{rows} rows of {row_len} features")
        })?;
        Ok((shape, row_len))
    }

    /// One row of features per path, on every core that is worth using.
    pub fn apply<E: Sample>(&self, paths: &Paths<E>) -> Result<Array2<E::Float>> {
        let mut out = Array2::default((paths.len(), self.row_len(paths)?));
        let rows = out.as_slice_mut().expect("a new array is contiguous");
        self.apply_into(paths, rows, &Execution::default())?;
        Ok(out)
    }

    /// Like [`Self::apply`], into `paths.len()` rows of [`Self::row_len`] that the caller owns.
    /// Nothing is read from `out`.
    pub fn apply_into<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        self.apply_planned(paths, out, execution, &|job| Plan::new(job, execution.level))
    }

    pub(crate) fn apply_planned<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        execution: &Execution,
        plan: &dyn Fn(&Job) -> Plan,
    ) -> Result<()> {
        let (shape, row_len) = self.checked_size(paths)?;
        require!(
            out.len() == paths.len() * row_len,
            "the output has room for {} values, not {} rows of {row_len}",
            out.len(),
            paths.len()
        );
        if paths.is_empty() {
            return Ok(());
        }
        let (channels, watch) = (shape.channels, &Watch::new(execution));
        let mut run = |paths: &Paths<E>| {
            let single = size_of::<E::Float>() == size_of::<f32>();
            let job = Job {
                batch: paths,
                shape,
                terms: &self.terms,
                strict: self.strict,
                single,
                out_len: row_len,
                constant_len: self.constant.into(),
            };
            job.run(&plan(&job), E::Float::erase_row(out), execution)
        };

        // With one channel or one level only the chord counts, and stepping would cancel digits.
        let chords_suffice = self.depth == 1 || (channels == 1 && !self.strict);
        // A value that is not finite spoils its channel's terms, so if they are all read out, the
        // input need only be searched once the result has turned out bad.
        let shows_every_value =
            self.terms.words.is_none() && !chords_suffice && paths.lone_points().all(is_finite);
        let has_gaps = !(shows_every_value && self.missing == Missing::Raise)
            && self.missing.check(paths, watch)?;
        let outcome = if has_gaps || chords_suffice {
            let (mut repaired, mut chords) = (Vec::new(), Vec::new());
            for values in paths.iter() {
                let path =
                    if has_gaps { self.missing.repair(values, channels) } else { values.into() };
                if chords_suffice {
                    chords.extend(
                        [&path[..channels], &path[path.len() - channels..]].into_iter().flatten(),
                    );
                } else {
                    repaired.push(path);
                }
                watch.spend(values.len())?;
            }
            run(&if chords_suffice {
                Paths::even(&chords, 2, channels)?
            } else {
                Paths::ragged(repaired.iter().map(AsRef::as_ref), channels)?
            })
        } else {
            run(paths)
        };
        if let Err(Error::Overflow { float, .. }) = outcome {
            self.missing.check(paths, watch)?;
            return Err(overflow(
                float,
                paths.iter().flatten().filter(|value| !value.to_f64().is_nan()),
            ));
        }
        if self.constant {
            let constant = if self.terms.basis.is_some() { E::Float::ZERO } else { E::Float::ONE };
            out.iter_mut().step_by(row_len).for_each(|term| *term = constant);
        }
        outcome
    }
}
