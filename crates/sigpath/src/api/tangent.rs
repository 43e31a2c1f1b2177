//! Derivatives along a direction, and of the gradient.
//!
//! Put the direction `v` beside the path `x`, as more channels. The derivative of `S(w)` along `v`
//! is then the sum of the terms of that wider path at `w` with one letter replaced by its twin. So
//! it is a transform too, and its own gradient gives second derivatives.

use crate::base::{Error, Execution, Result, check_rows, memory, require};
use crate::compute::{Prepared, Role, resolve_pipeline};
use crate::engine::Context;
use crate::input::{Paths, channel_names, is_finite};
use crate::math::{Basis, Word};
use crate::spec::{Augmentation, Channel, Output, Transform};

/// Marks the name of a channel's twin.
const TWIN: &str = "∂";

/// The derivatives of a [`Transform`] along a direction, in float64.
///
/// ```
/// use sigpath::{Execution, Paths, Transform};
///
/// // The terms are d and d²/2 for the change d = 3, and the direction adds 1 to it.
/// let (path, direction) = (Paths::even(&[1.0, 4.0], 2, 1)?, [0.0, 1.0]);
/// let (tangent, execution) = (Transform::signature(2).tangent(1)?, Execution::default());
/// assert_eq!(tangent.jvp(&path, &direction, &execution)?, [1.0, 3.0]);
/// assert_eq!(tangent.hvp(&path, &direction, &[0.0, 1.0], &execution)?, [-1.0, 1.0]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub struct Tangent {
    /// One for each window of a list.
    windows: Vec<WideWindow>,
    row_len: usize,
}

/// A window of the wider path.
struct WideWindow {
    prepared: Prepared,
    /// The column of the original row that each of its terms adds to, if any.
    columns: Vec<Option<usize>>,
}

impl WideWindow {
    fn new(transform: &Transform, original: &Prepared) -> Result<Self> {
        let (Prepared { pipeline, terms, .. }, channels, row_len) =
            (original, original.pipeline.inputs, original.columns.len);
        require!(
            !pipeline.takes_logarithms(),
            "second derivatives do not go through the log augmentation; take the logarithm first"
        );
        let count = row_len as f64 * terms.shape.depth as f64;
        memory::check(4.0 * count * terms.shape.bytes_per_listed_word(), || {
            format!("the second derivatives of {row_len} features")
        })?;
        let Some(words) = terms.each_word()?.filter(|_| terms.output != Output::LevyArea) else {
            let message =
                "second derivatives need a signature, or the basis \"lyndon\" or \"expanded\"";
            return Err(Error::Invalid(message.into()));
        };
        let mut names = transform.names.clone().map_or_else(|| channel_names(channels), Ok)?;
        let steps = transform.augment.iter().enumerate();
        let augment =
            steps.map(|(at, step)| twinned(step, &transform.augment[..at], &names)).collect();
        names.extend(Vec::from_iter(names.iter().map(|name| format!("{TWIN}{name}"))));
        let mut wide =
            Transform { augment, names: Some(names), constant: false, ..transform.clone() };
        wide.output = wide.output.basis().map(|_| Basis::Expanded).into();

        // Each letter's place in the wide path, and its twin's. Both keep their order there.
        let roles = &resolve_pipeline(&wide, 2 * channels)?.roles;
        let is_twin = |letter: &usize| matches!(roles[*letter], Role::Data { source, .. } if source >= channels);
        let (twins, originals): (Vec<_>, Vec<_>) = (0..roles.len()).partition(is_twin);
        let mut twins = twins.into_iter();
        let twins: Vec<_> = (0..originals.len())
            .map(|letter| pipeline.source(letter).and_then(|_| twins.next()))
            .collect();

        // The empty word keeps the list from being empty.
        let (mut columns, mut variants) = (vec![None], vec![Word::new()]);
        for (word, column) in words.zip(original.term_columns().start..) {
            for (place, twin) in
                word.iter().enumerate().filter_map(|(place, &letter)| Some((place, twins[letter]?)))
            {
                variants.push(
                    word.iter()
                        .enumerate()
                        .map(|(at, &letter)| if at == place { twin } else { originals[letter] })
                        .collect(),
                );
                columns.push(Some(column));
            }
        }
        let prepared =
            Prepared { ends: original.ends, ..Prepared::new(&wide.words(variants), 2 * channels)? };
        Ok(Self { prepared, columns })
    }
}

impl Tangent {
    pub(super) fn new(transform: &Transform, channels: usize) -> Result<Self> {
        let (each, originals) = (transform.each_window()?, Prepared::each(transform, channels)?);
        let windows =
            each.iter().zip(&originals).map(|(one, original)| WideWindow::new(one, original));
        Ok(Self { windows: windows.collect::<Result<_>>()?, row_len: originals[0].columns.row_len })
    }

    /// The derivative of the features along `direction`, which is laid out as the paths' values.
    pub fn jvp(
        &self,
        paths: &Paths<f64>,
        direction: &[f64],
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let values = self.widen(paths, direction)?;
        let wide = paths.with_values(&values, 2 * paths.channels());
        let mut out = Vec::new();
        for WideWindow { prepared, columns } in &self.windows {
            let rows = prepared.row_count(&wide)?;
            let mut terms = vec![0.0; rows * columns.len()];
            Context::enter(execution, |context| prepared.apply(&wide, &mut terms, context))?;
            out.resize(rows * self.row_len, 0.0);
            for (terms, out) in
                terms.chunks_exact(columns.len()).zip(out.chunks_exact_mut(self.row_len))
            {
                // A row that is NaN, until its window is full, does not move.
                for (term, column) in terms.iter().zip(columns).filter(|(term, _)| !term.is_nan()) {
                    column.inspect(|&column| out[column] += term);
                }
            }
        }
        Ok(out)
    }

    /// The derivative of [`Transform::vjp`] along `direction`.
    pub fn hvp(
        &self,
        paths: &Paths<f64>,
        direction: &[f64],
        cotangent: &[f64],
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let (values, channels) = (self.widen(paths, direction)?, paths.channels());
        let (wide, mut gradient) =
            (paths.with_values(&values, 2 * channels), vec![0.0; values.len()]);
        for WideWindow { prepared, columns } in &self.windows {
            check_rows(
                "the cotangent",
                cotangent.len(),
                (prepared.row_count(&wide)?, self.row_len),
            )?;
            let spread =
                |row: &[f64]| Vec::from_iter(columns.iter().map(|at| at.map_or(0.0, |at| row[at])));
            let cotangent: Vec<_> = cotangent.chunks_exact(self.row_len).flat_map(spread).collect();
            Context::enter(execution, |context| {
                prepared.add_vjp(&wide, &cotangent, &mut gradient, context)
            })?;
        }
        Ok(gradient.chunks_exact(channels).step_by(2).flatten().copied().collect())
    }

    /// Each point followed by its direction, which is missing where the point is.
    fn widen(&self, paths: &Paths<f64>, direction: &[f64]) -> Result<Vec<f64>> {
        let (channels, values) =
            (self.windows[0].prepared.pipeline.inputs / 2, paths.value_count());
        require!(
            paths.channels() == channels,
            "the paths have {} channels, not {channels}",
            paths.channels()
        );
        require!(
            direction.len() == values,
            "the direction has {} values, not {values}",
            direction.len()
        );
        require!(is_finite(direction), "the direction has a value that is not finite");
        let points = paths.iter().flat_map(|values| values.chunks_exact(channels));
        let mut wide = Vec::with_capacity(2 * values);
        for (point, direction) in points.zip(direction.chunks_exact(channels)) {
            wide.extend_from_slice(point);
            let or_missing =
                |(&value, &change): (&f64, _)| if value.is_nan() { value } else { change };
            wide.extend(point.iter().zip(direction).map(or_missing));
        }
        Ok(wide)
    }
}

/// The step that does to the twins what `step` does to the channels with these names.
fn twinned(step: &Augmentation, earlier: &[Augmentation], names: &[String]) -> Augmentation {
    let is_added = |name: &str| earlier.iter().any(|step| step.added_channel() == Some(name));
    let twin = |channel: &Channel| match channel {
        Channel::Position(position) => Some(Channel::Position(position + names.len())),
        Channel::Name(name) => match name.parse::<usize>() {
            _ if names.contains(name) => Some(Channel::Name(format!("{TWIN}{name}"))),
            Ok(position) => Some(Channel::Position(position + names.len())),
            Err(_) => (!is_added(name)).then(|| Channel::Name(format!("{TWIN}{name}"))),
        },
    };
    let both = |channels: &[Channel]| {
        channels.iter().cloned().chain(channels.iter().filter_map(twin)).collect()
    };
    match step {
        Augmentation::Basepoint(channels, point) => {
            let with_zeros =
                |point: &Vec<f64>| [&point[..], &vec![0.0; point.len().min(names.len())]].concat();
            Augmentation::Basepoint(both(channels), point.as_ref().map(with_zeros))
        }
        Augmentation::InvisibilityReset(channels) => {
            Augmentation::InvisibilityReset(both(channels))
        }
        Augmentation::Cumsum(channels) => Augmentation::Cumsum(both(channels)),
        Augmentation::LeadLag(channels) => Augmentation::LeadLag(both(channels)),
        Augmentation::Rectilinear(channels) => Augmentation::Rectilinear(both(channels)),
        Augmentation::Time(_)
        | Augmentation::Count
        | Augmentation::Log(_)
        | Augmentation::Observed(_) => step.clone(),
    }
}
