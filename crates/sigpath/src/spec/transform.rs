//! The one description of what to compute, which serves every front end.

use std::borrow::Cow;

use super::augmentation::{Augmentation, points_after};
use super::cuts::Ends;
use super::gap::{Gap, GapRule};
use super::output::{Output, Words};
use super::window::Window;
use crate::base::{Result, require};
use crate::input::Missing;
use crate::math::Basis;

/// A map from paths to rows of features. It is plain data, which serde can store.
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
    /// See [`Self::gap()`].
    #[serde(default, skip_serializing_if = "GapRule::is_none")]
    pub gap: GapRule,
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
    /// See [`Self::timed()`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed: bool,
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
            gap: GapRule::None,
            missing: Missing::Raise,
            augment: Vec::new(),
            window: None,
            names: None,
            timed: false,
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

    /// For strict counts of [events](crate::EventTransform), weighs each match by how close together
    /// its events are.
    pub fn gap(self, gap: impl Into<GapRule>) -> Self {
        Self { gap: gap.into(), ..self }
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

    /// Says that the input will have times. Only [independent](Words::Independent) words depend on
    /// that, and only the methods that are not given the input need to be told.
    pub fn timed(self, timed: bool) -> Self {
        Self { timed, ..self }
    }

    /// The gap of each word, with any that its name shows.
    #[doc(hidden)]
    pub fn gaps(&self) -> GapRule {
        let mut rule = self.gap.clone();
        if let Words::Named(names) = &self.words
            && names.iter().any(|name| Gap::split_name(name).1.is_some())
        {
            let gap = |(column, name): (_, &String)| Gap::split_name(name).1.or(rule.of(column));
            rule = GapRule::Each(names.iter().enumerate().map(gap).collect());
        }
        let is_void = matches!(rule, GapRule::Each(_)) && rule.iter().next().is_none();
        if is_void { GapRule::None } else { rule }
    }

    /// Fails unless any gap fits the other options.
    #[doc(hidden)]
    pub fn check_gap(&self) -> Result<()> {
        let words = match &self.words {
            Words::Chosen(words) => Some(words.len()),
            Words::Named(names) => Some(names.len()),
            _ => None,
        };
        require!(
            !matches!(&self.gap, GapRule::Each(gaps) if Some(gaps.len()) != words),
            "a list of gaps needs a list of words, and one for each"
        );
        require!(
            self.gaps().is_none() || (self.strict && self.augment.is_empty()),
            "a gap weighs strict counts of events; set strict, and leave out any augmentation"
        );
        self.gap.check()
    }

    /// This transform, for an input that may turn out to have times.
    pub(crate) fn for_input(&self, has_times: bool) -> Cow<'_, Self> {
        let matters = has_times && !self.timed && self.words == Words::Independent;
        if matters { Cow::Owned(self.clone().timed(true)) } else { Cow::Borrowed(self) }
    }

    /// A transform for each window of a list, or else just this one.
    pub(crate) fn each_window(&self) -> Result<Cow<'_, [Self]>> {
        let Some(list @ Window::Several(windows)) = &self.window else {
            return Ok(Cow::Borrowed(std::slice::from_ref(self)));
        };
        require!(self.output != Output::LevyArea, "Lévy areas take one window, not a list");
        list.check()
            .map(|()| windows.iter().map(|window| self.clone().window(window.clone())).collect())
    }

    /// Where its rows end, if they end at points.
    pub(crate) fn ends(&self) -> Option<Ends> {
        self.window.as_ref().and_then(Window::ends)
    }

    /// The number of rows for a path of this many points. See [`Window::count`].
    pub fn row_count(&self, points: usize) -> usize {
        self.window.as_ref().map_or(1, |window| window.count(points))
    }

    /// The number of points that a path of this many has after its augmentations.
    pub fn augmented_len(&self, points: usize) -> usize {
        points_after(&self.augment, points)
    }
}
