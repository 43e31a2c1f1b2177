//! What can be done with a [`Transform`]. Each method prepares it for the input, and runs that.

use ndarray::Array2;

use super::stream::Stretch;
use super::tangent::Tangent;
use crate::base::sealed::Float as _;
use crate::base::{Execution, Float, Result, Sample, Watch, check_rows, require};
use crate::compute::{Augmented, Pipeline, Prepared, WordNames, resolve_pipeline, resolve_terms};
use crate::engine::Context;
use crate::input::{Missing, Paths, Times, is_finite};
use crate::spec::{Augmentation, Channel, Output, Transform, Window};

/// Features.
impl Transform {
    /// The number of features in a row, for an input with this many channels.
    pub fn feature_count(&self, channels: usize) -> Result<usize> {
        self.each_window()?.iter().try_fold(0_usize, |count, one| {
            let len = resolve_terms(one, channels)?.len()?;
            Ok(count.saturating_add(len).saturating_add(self.constant.into()))
        })
    }

    /// The number of rows for each path.
    pub fn row_counts<E: Sample>(&self, paths: &Paths<E>) -> Result<Vec<usize>> {
        Ok(self.prepare(paths)?.0[0].row_counts(paths)?.collect())
    }

    /// A name for each feature, given the names of the input's channels. With dyadic windows or
    /// intervals, they cover all of a path's rows: `w1.0_S(x)` is in the first window of level 1.
    ///
    /// Characters that LightGBM or XGBoost reject, or that would make a name ambiguous, become
    /// `_`. Channels that then share a name are numbered.
    ///
    /// ```
    /// let names = sigpath::Transform::signature(1).feature_names(&["bid [€]", "ask", "ask"])?;
    /// assert_eq!(names, ["S(bid _€_)", "S(ask)", "S(ask_2)"]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn feature_names(&self, channels: &[impl AsRef<str>]) -> Result<Vec<String>> {
        self.feature_names_with(channels, &Execution::default())
    }

    /// Like [`Self::feature_names`], with a way to interrupt a long list.
    pub fn feature_names_with(
        &self,
        channels: &[impl AsRef<str>],
        execution: &Execution,
    ) -> Result<Vec<String>> {
        WordNames::new(self, channels)?.list(&Watch::new(execution))
    }

    /// The rows and columns of the result, after checking that it and the work fit in memory.
    pub fn output_shape<E: Sample>(&self, paths: &Paths<E>) -> Result<(usize, usize)> {
        self.prepare(paths).map(|(_, shape)| shape)
    }

    /// A row of features for each path, or for each window of each path in turn. It uses every
    /// core that is worth using.
    pub fn apply<E: Sample>(&self, paths: &Paths<E>) -> Result<Array2<E::Float>> {
        let mut out = Array2::default(self.output_shape(paths)?);
        let rows = out.as_slice_mut().expect("a new array is contiguous");
        self.apply_into(paths, rows, &Execution::default()).map(|()| out)
    }

    /// Like [`Self::apply`], into rows of [`Self::output_shape`] that the caller owns. Nothing is
    /// read from `out`.
    pub fn apply_into<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        let (windows, shape) = self.prepare(paths)?;
        check_rows("the output has room for", out.len(), shape)?;
        Context::enter(execution, |context| {
            Prepared::apply_each(&windows, paths, None, out, context)
        })
    }

    /// A row for each of each path's `cutoffs`, from its points at or before that time. Its window
    /// ends there, and fading and time run on to it. A window that has no point gives NaN.
    ///
    /// ```
    /// use sigpath::{Execution, Paths, TimeUnit, Times, Transform};
    ///
    /// let times = |times| Times::new([times], TimeUnit::Number);
    /// let path = Paths::even(&[1.0, 3.0, 7.0], 3, 1)?.times(times(&[0, 10, 20])?)?;
    /// let (change, mut rows) = (Transform::signature(1), [0.0; 2]);
    /// change.apply_asof(&path, &times(&[15, 20_i64])?, &mut rows, &Execution::default())?;
    /// assert_eq!(rows, [2.0, 6.0]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn apply_asof<E: Sample>(
        &self,
        paths: &Paths<E>,
        cutoffs: &Times,
        out: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        let window = self.window.clone().unwrap_or(Window::Expanding);
        window.check_ends_anywhere("cut-offs")?;
        cutoffs.check_as_cutoffs(paths.len(), paths.has_times().then(|| paths.time_unit()))?;
        let windows = Prepared::each(&self.clone().window(window).timed(true), paths.channels())?;
        let rows = (0..paths.len()).map(|path| cutoffs.of(path).len()).sum();
        check_rows("the output has room for", out.len(), (rows, windows[0].columns.row_len))?;
        Context::enter(execution, |context| {
            Prepared::apply_each(&windows, paths, Some(cutoffs), out, context)
        })
    }

    /// Each window, prepared, and the rows and columns of the result.
    fn prepare<E: Sample>(&self, paths: &Paths<E>) -> Result<(Vec<Prepared>, (usize, usize))> {
        let windows = Prepared::each(&self.for_input(paths.has_times()), paths.channels());
        let sized = windows.and_then(|windows| {
            let shape = (windows[0].row_count(paths)?, windows[0].columns.row_len);
            Ok((windows, shape))
        });
        sized.map_err(|error| match paths.lengths().next() {
            Some(points) if paths.channels() > 16 * points => error.advising(
                "paths are (points, channels), and these have far more channels than points: \
                 transpose them?",
            ),
            _ => error,
        })
    }
}

/// Derivatives.
impl Transform {
    /// The gradient of `Σ cotangent · features` by the paths' values, laid out as those are.
    /// `cotangent` has the rows of [`Self::apply`].
    ///
    /// ```
    /// use sigpath::{Paths, Transform};
    ///
    /// // The terms are d and d²/2, for the change d = 3.
    /// let path = Paths::even(&[1.0, 2.0, 4.0], 3, 1)?;
    /// assert_eq!(Transform::signature(2).vjp(&path, &[0.0, 1.0])?, [-3.0, 0.0, 3.0]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        cotangent: &[E::Float],
    ) -> Result<Vec<E::Float>> {
        let mut gradient = vec![E::Float::ZERO; paths.value_count()];
        self.add_vjp(paths, cotangent, &mut gradient, &Execution::default())?;
        check_gradient(cotangent, &gradient).map(|()| gradient)
    }

    /// Adds [`Self::vjp`] to a gradient that the caller owns. Where the cotangent is not finite or
    /// the gradient overflows, the gradient is not finite either: loss scaling relies on that.
    pub fn add_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        cotangent: &[E::Float],
        gradient: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        let (windows, shape) = self.prepare(paths)?;
        check_rows("the cotangent has", cotangent.len(), shape)?;
        Context::enter(execution, |context| {
            windows.iter().try_for_each(|one| one.add_vjp(paths, cotangent, gradient, context))
        })
    }

    /// Adds the gradient of `Σ cotangent · points`, for the points of [`Self::augmented`].
    pub fn add_augmented_vjp<E: Sample>(
        &self,
        paths: &Paths<E>,
        cotangent: &[E::Float],
        gradient: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        let prepared = self.prepare_points(paths.channels())?;
        Context::enter(execution, |context| {
            prepared.add_points_vjp(paths, cotangent, gradient, context)
        })
    }

    /// The derivatives along a direction. It fails for the `log` augmentation, for brackets and
    /// for Lévy areas.
    pub fn tangent(&self, channels: usize) -> Result<Tangent> {
        Tangent::new(self, channels)
    }
}

/// The augmented points.
impl Transform {
    /// The paths whose signatures this transform takes, before any window is cut. Computing
    /// features needs no such copy.
    ///
    /// ```
    /// use sigpath::{Execution, Paths, Transform};
    ///
    /// let transform = Transform::signature(2).augment(vec!["lead_lag".parse()?]);
    /// let path = transform.augmented(&Paths::even(&[1.0, 3.0], 2, 1)?, &Execution::default())?;
    /// assert_eq!(path.values, [1.0, 1.0, 3.0, 1.0, 3.0, 3.0]);
    /// # Ok::<(), sigpath::Error>(())
    /// ```
    pub fn augmented<E: Sample>(
        &self,
        paths: &Paths<E>,
        execution: &Execution,
    ) -> Result<Augmented<E::Float>> {
        let (points, channels) = self.augmented_shape(paths)?;
        let mut values = vec![E::Float::ZERO; points.iter().sum::<usize>() * channels];
        self.augmented_into(paths, &mut values, execution)?;
        Ok(Augmented { values, points, channels })
    }

    /// The points of each augmented path, and their channels, after checking that they fit in memory.
    pub fn augmented_shape<E: Sample>(&self, paths: &Paths<E>) -> Result<(Vec<usize>, usize)> {
        self.prepare_points(paths.channels())?.points_shape(paths)
    }

    /// Like [`Self::augmented`], into room for [`Self::augmented_shape`] that the caller owns.
    pub fn augmented_into<E: Sample>(
        &self,
        paths: &Paths<E>,
        out: &mut [E::Float],
        execution: &Execution,
    ) -> Result<()> {
        self.prepare_points(paths.channels())?.write_points(paths, out, &Watch::new(execution))
    }

    /// For each input channel, whether adding a constant to it changes no feature. A caller that
    /// must round large integers to floats can then subtract the first of them beforehand.
    #[doc(hidden)]
    pub fn ignores_offsets(&self, channels: usize) -> Result<Vec<bool>> {
        let pipeline = resolve_pipeline(self, channels)?;
        let ignores =
            |channel| pipeline.stencil().is_some_and(|stencil| stencil.only_differences(channel));
        Ok((0..channels).map(ignores).collect())
    }

    /// This transform for channels whose logarithms are already taken, and for each of them, whether
    /// it needs that. A caller can then scale the logarithms.
    #[doc(hidden)]
    pub fn without_logarithms(&self, channels: usize) -> Result<(Self, Vec<bool>)> {
        let is_log = |step: &Augmentation| matches!(step, Augmentation::Log(_));
        let early = self.augment.iter().take_while(|step| step.keeps_points()).count();
        require!(
            !self.augment[early..].iter().any(is_log),
            "scaling comes after log and before the other steps, so put log before them too"
        );
        let pipeline = resolve_pipeline(self, channels)?;
        let mut rest = self.clone();
        rest.augment.retain(|step| !is_log(step));
        pipeline.logged_inputs().map(|is_logged| (rest, is_logged))
    }

    /// Leaves out the options that have no bearing on the points.
    fn prepare_points(&self, channels: usize) -> Result<Prepared> {
        let Self { missing, augment, names, .. } = self.clone();
        Prepared::new(&Self { missing, augment, names, ..Self::signature(1) }, channels)
    }
}

/// A series in pieces, which different machines may hold. See [`Stretch`].
impl Transform {
    /// Whether a series can be computed in pieces: there is no window, no value is carried forward,
    /// and each augmented step depends on neighbouring points alone.
    pub fn can_join(&self, channels: usize) -> Result<bool> {
        let is_local = resolve_pipeline(self, channels)?.stencil().is_some();
        let is_whole = self.window.is_none() && self.output != Output::LevyArea;
        Ok(is_local && is_whole && self.missing != Missing::Ffill)
    }

    /// What [`Self::join`] needs to know of one piece.
    pub fn stretch(&self, piece: &Paths<f64>, execution: &Execution) -> Result<Stretch> {
        Context::enter(execution, |context| Stretch::new(self, piece, context))
    }

    /// The features of a whole series from its stretches in order, and from one path of each
    /// stretch's two [`Stretch::ends`]. If time is a channel, the points must have times.
    pub fn join(
        &self,
        ends: &Paths<f64>,
        stretches: &[Stretch],
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        Context::enter(execution, |context| Stretch::join(self, ends, stretches, context))
    }
}

impl Channel {
    /// Its position among an input's channels, which have these names.
    #[doc(hidden)]
    pub fn position(&self, names: &[String]) -> Result<usize> {
        Ok(Pipeline::get(&[], names.len(), Some(names))?.find(self, names)?[0])
    }
}

/// Fails unless a gradient is finite, saying whether its cotangent was.
pub fn check_gradient<T: Float>(cotangent: &[T], gradient: &[T]) -> Result<()> {
    require!(is_finite(cotangent), "the gradient of the features has a value that is not finite");
    require!(
        is_finite(gradient),
        "the gradient overflows {}; scale the values down or lower the depth",
        T::NAME
    );
    Ok(())
}
