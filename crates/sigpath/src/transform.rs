//! The one description of what to compute, which serves every front end.

use std::sync::Arc;

use crate::augment::Pipeline;
use crate::error::require;
use crate::words::lyndon;
use crate::{Augmentation, Basis, Missing, Output, Result, Shape, Window, Word, Words};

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
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Transform {
    /// The length of the longest words.
    pub depth: usize,
    /// The kind of features.
    #[serde(default, rename = "basis")]
    pub output: Output,
    /// See [`Self::words()`].
    #[serde(default)]
    pub words: Words,
    /// See [`Self::constant()`].
    #[serde(default)]
    pub constant: bool,
    /// See [`Self::strict()`].
    #[serde(default)]
    pub strict: bool,
    /// What becomes of NaN.
    #[serde(default)]
    pub missing: Missing,
    /// See [`Self::augment()`].
    #[serde(default)]
    pub augment: Vec<Augmentation>,
    /// See [`Self::window()`].
    pub window: Option<Window>,
    /// See [`Self::channel_names`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<String>>,
}

impl Transform {
    pub(crate) fn terms(&self) -> Terms {
        let words = if let Words::Chosen(words) = &self.words { Some(words.clone()) } else { None };
        let areas = self.output == Output::LevyArea;
        Terms { basis: self.output.basis(), words, areas, whole_support: false }
    }
}

/// Which numbers are read out of a signature.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Terms {
    /// Present for a log-signature.
    pub basis: Option<Basis>,
    pub words: Option<Arc<[Word]>>,
    /// Whether only the Lévy areas are wanted.
    pub areas: bool,
    /// Whether chosen words are read out with all of their subwords, for later products.
    pub whole_support: bool,
}

impl Terms {
    /// The signature's terms at every word that these depend on, for later products.
    pub(crate) fn of_support(&self) -> Self {
        Self { words: self.words.clone(), whole_support: self.words.is_some(), ..Self::default() }
    }
}

impl Transform {
    /// The iterated integrals of up to `depth` channels, by level and then lexicographically.
    pub fn signature(depth: usize) -> Self {
        Self {
            depth,
            output: Output::Signature,
            words: Words::All,
            constant: false,
            strict: false,
            missing: Missing::Raise,
            augment: Vec::new(),
            window: None,
            names: None,
        }
    }

    /// The logarithm of the signature: the same information in fewer terms.
    pub fn logsignature(depth: usize, basis: Basis) -> Self {
        Self { output: Output::LogSignature(basis), ..Self::signature(depth) }
    }

    /// The signed areas `(S(i, j) − S(j, i)) / 2`, as a flattened `channels × channels` matrix.
    pub fn levy_area() -> Self {
        Self { output: Output::LevyArea, ..Self::signature(2) }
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
    pub fn words(self, words: impl Into<Words>) -> Self {
        Self { words: words.into(), ..self }
    }

    /// Sets what becomes of NaN.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    /// Turns the data into the path by these steps, in each window on its own.
    pub fn augment(self, augment: Vec<Augmentation>) -> Self {
        Self { augment, ..self }
    }

    /// Gives a row for each window of each path, in place of one for each path.
    pub fn window(self, window: impl Into<Option<Window>>) -> Self {
        Self { window: window.into(), ..self }
    }

    /// Names the input's channels, so that augmentations can choose them by name.
    pub fn channel_names(self, names: Vec<String>) -> Self {
        Self { names: Some(names), ..self }
    }

    /// The number of features in a row, for an input with this many channels.
    pub fn feature_count(&self, channels: usize) -> Result<usize> {
        self.count_features(self.shape(channels)?)
    }

    /// The number of rows for a path of this many points.
    pub fn row_count(&self, points: usize) -> usize {
        self.window.as_ref().map_or(1, |window| window.count(points))
    }

    /// The number of rows for any path, unless that depends on its length.
    pub(crate) fn fixed_row_count(&self) -> Option<usize> {
        self.window.as_ref().map_or(Some(1), Window::fixed_count)
    }

    /// For each input channel, whether adding a constant to it changes no feature. A caller that
    /// must round large integers to floats can then subtract the first of them beforehand.
    pub fn ignores_offsets(&self, channels: usize) -> Result<Vec<bool>> {
        let pipeline = self.pipeline(channels)?;
        let ignores =
            |channel| pipeline.stencil().is_some_and(|stencil| stencil.only_differences(channel));
        Ok((0..channels).map(ignores).collect())
    }

    /// The same features of a path that is already cut and augmented.
    pub(crate) fn plain(&self) -> Self {
        Self { augment: Vec::new(), window: None, names: None, ..self.clone() }
    }

    pub(crate) fn pipeline(&self, channels: usize) -> Result<Arc<Pipeline>> {
        Pipeline::get(&self.augment, channels, self.names.as_deref())
    }

    pub(crate) fn count_features(&self, shape: Shape) -> Result<usize> {
        let count = match &self.terms() {
            Terms { words: Some(words), .. } => words.len(),
            Terms { areas: true, .. } => shape.signature_length()? - shape.channels,
            Terms { basis, .. } => basis.unwrap_or(Basis::Expanded).length(shape)?,
        };
        Ok(count.saturating_add(self.constant.into()))
    }

    /// The shape of the augmented path's signature, after checking the options against each other
    /// and against the input's channel count.
    pub(crate) fn shape(&self, channels: usize) -> Result<Shape> {
        self.window.as_ref().map_or(Ok(()), Window::check)?;
        let channels =
            if self.augment.is_empty() { channels } else { self.pipeline(channels)?.roles.len() };
        let shape = Shape::new(channels, self.depth)?;
        let Terms { basis, words, areas, .. } = &self.terms();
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
}
