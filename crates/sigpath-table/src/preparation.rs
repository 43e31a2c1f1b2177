//! What is done to a table's numbers before a transform takes them as points: each column's own
//! policy for gaps, its scale, and the channel that counts its values.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sigpath::{Augmentation, Channel, Missing, Transform};

use crate::error::refuse;
use crate::groups::Groups;
use crate::read::{LARGE, Numbers, ParsedRows};
use crate::recipe::for_table;
use crate::tasks::spans;
use crate::{Recipe, Result, find_column};

/// Why a value that is not positive was refused, with the usual cause.
pub(crate) const NO_LOGARITHM: &str = "the value is not positive, so it has no logarithm; to \
    standardise as well, give the raw values and set scale to \"zscore\", which comes after log";

pub(crate) struct Preparation {
    /// What is left to do, to points that have these `channels`.
    pub transform: Transform,
    /// The columns, and then one that is 1 or 0 for each of those `observed`.
    pub channels: Vec<String>,
    pub rules: Vec<ColumnRule>,
    observed: Vec<usize>,
}

pub(crate) struct ColumnRule {
    pub missing: Missing,
    is_logged: bool,
    /// The mean and the deviation.
    scale: Option<[f64; 2]>,
    /// Whether its offset changes no feature.
    is_shiftable: bool,
}

/// What a group's earlier rows leave to its later ones. Each list is empty until it is needed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Carry {
    /// What is subtracted from each column, so that large integers keep their increments. A column's
    /// first values settle it.
    origins: Vec<Option<f64>>,
    /// Each column's latest value, if it is carried forward here.
    last_values: Vec<Option<f64>>,
}

impl Carry {
    /// Becomes a copy of another, in the memory that it has.
    pub(crate) fn copy_from(&mut self, Self { origins, last_values }: &Self) {
        self.origins.clone_from(origins);
        self.last_values.clone_from(last_values);
    }
}

impl Preparation {
    /// For a recipe whose channels are the `columns`. Scales that are not yet fitted change nothing.
    pub(crate) fn new(recipe: &Recipe, columns: &[String]) -> Result<Self> {
        let mut policies = vec![recipe.transform.missing; columns.len()];
        for (name, &policy) in &recipe.missing_by_column {
            let Ok(column) = find_column(columns, name) else {
                refuse!("there is a policy for missing values in {name:?}, which is not a channel");
            };
            policies[column] = policy;
        }
        let mut transform =
            for_table(&recipe.transform, &recipe.grouping).channel_names(columns.into());
        // The transform has one policy. Where some columns drop rows, the others are filled here.
        let shared =
            [Missing::Drop, Missing::Ffill].into_iter().find(|policy| policies.contains(policy));
        transform.missing = shared.unwrap_or_default();
        let (observed, mut is_logged) =
            (take_observed(&mut transform, columns)?, vec![false; columns.len()]);
        if recipe.scale.is_some() {
            (transform, is_logged) = transform.without_logarithms(columns.len())?;
        }
        let seen = observed.iter().map(|&column| format!("{}.seen", columns[column]));
        let channels = Vec::from_iter(columns.iter().cloned().chain(seen));
        count_seen(&mut transform.augment, columns.len()..channels.len())?;
        let transform = transform.channel_names(channels.clone());
        let ignores_offsets = transform.ignores_offsets(channels.len())?;
        let rule = |column: usize| {
            let fitted = recipe.scales.as_ref().and_then(|scales| scales.get(column).copied());
            let (missing, scale) =
                (policies[column], recipe.scale.map(|_| fitted.unwrap_or([0.0, 1.0])));
            let is_shiftable =
                ignores_offsets[column] && scale.is_none() && missing != Missing::Zero;
            ColumnRule { missing, is_logged: is_logged[column], scale, is_shiftable }
        };
        Ok(Self { rules: (0..columns.len()).map(rule).collect(), transform, channels, observed })
    }

    /// Whether it carries values from row to row, as the transform does not know.
    pub(crate) fn fills_forward(&self) -> bool {
        self.transform.missing == Missing::Drop
            && self.rules.iter().any(|rule| rule.missing == Missing::Ffill)
    }

    /// Prepares whole groups of these sizes.
    pub(crate) fn apply(
        &self,
        groups: &Groups,
        points: &mut ParsedRows,
        sizes: &[usize],
    ) -> Result<()> {
        if self.is_idle() && points.remainders.is_empty() {
            return Ok(());
        }
        self.resume(groups, points, sizes, &mut vec![Carry::default(); sizes.len()])
    }

    /// Prepares the next rows of some groups, which each have a carry.
    pub(crate) fn resume<'a>(
        &self,
        groups: &Groups,
        points: &mut ParsedRows,
        sizes: &[usize],
        carries: impl IntoIterator<Item = &'a mut Carry>,
    ) -> Result<()> {
        let columns = &groups.parser.numbers;
        let (mut prepared, is_idle, fills) = (Vec::new(), self.is_idle(), self.fills_forward());
        for (span, carry) in spans(sizes).zip(carries) {
            self.shift(groups, points, span.clone(), carry);
            carry.last_values.resize(if fills { columns.len() } else { 0 }, None);
            for point in span.filter(|_| !is_idle) {
                for (column, rule) in self.rules.iter().enumerate() {
                    let mut value = self.value(columns, points, point, column)?;
                    if let Some(latest) =
                        carry.last_values.get_mut(column).filter(|_| rule.missing == Missing::Ffill)
                    {
                        value = if value.is_nan() {
                            latest.unwrap_or(value)
                        } else {
                            *latest.insert(value)
                        };
                    }
                    prepared.push(value);
                }
                let raw = &points.values[point * columns.len()..];
                prepared
                    .extend(self.observed.iter().map(|&column| f64::from(!raw[column].is_nan())));
            }
        }
        if !is_idle {
            points.values = prepared;
        }
        Ok(())
    }

    /// One cell, filled with any zero, logged and scaled.
    #[inline]
    pub(crate) fn value(
        &self,
        columns: &[Numbers],
        points: &ParsedRows,
        point: usize,
        column: usize,
    ) -> Result<f64> {
        let (rule, at) = (&self.rules[column], point * columns.len() + column);
        let value = if rule.missing == Missing::Zero && points.values[at].is_nan() {
            0.0
        } else {
            points.values[at]
        };
        let Some([mean, deviation]) = rule.scale else { return Ok(value) };
        let fault = |problem| Err(columns[column].column.fault(points.rows.get(point), problem));
        let centred = match rule.is_logged {
            true if value <= 0.0 => {
                return fault("the value is not positive, so it has no logarithm");
            }
            true => value.ln() - mean,
            false => value - mean + points.remainder(at),
        };
        let scaled = centred / deviation;
        if scaled.is_infinite() {
            fault("the value is too large for its column's scale")
        } else {
            Ok(scaled)
        }
    }

    fn is_idle(&self) -> bool {
        let is_plain = |rule: &ColumnRule| rule.scale.is_none() && rule.missing != Missing::Zero;
        self.observed.is_empty() && !self.fills_forward() && self.rules.iter().all(is_plain)
    }

    /// Subtracts a group's origins from some of its points.
    fn shift(
        &self,
        groups: &Groups,
        points: &mut ParsedRows,
        span: Range<usize>,
        carry: &mut Carry,
    ) {
        let width = self.rules.len();
        carry.origins.resize(width, None);
        for (column, origin) in carry.origins.iter_mut().enumerate() {
            let places = (span.start * width + column..span.end * width).step_by(width);
            // A later row must not change what is seen at a cut-off.
            let ahead = if groups.cutoffs.is_some() { 1 } else { span.len() };
            let values = places.clone().map(|at| points.values[at]);
            let known = values.filter(|value| !value.is_nan()).take(ahead);
            if origin.is_none() && known.clone().next().is_some() {
                let is_large = self.rules[column].is_shiftable
                    && !groups.parser.numbers[column].column.data_type().is_floating()
                    && known.clone().any(|value| value.abs() >= LARGE);
                let exact = is_large.then(|| sigpath::exact_origin(known)).flatten();
                *origin = exact.or(Some(0.0));
            }
            if let Some(origin) = origin.filter(|&origin| origin != 0.0) {
                places.for_each(|at| {
                    points.values[at] = points.values[at] - origin + points.remainder(at)
                });
            }
        }
    }
}

/// Takes the `observed` steps out of a transform, and returns the columns that they name.
fn take_observed(transform: &mut Transform, columns: &[String]) -> Result<Vec<usize>> {
    let mut observed = Vec::new();
    for step in transform.augment.extract_if(.., |step| matches!(step, Augmentation::Observed(_))) {
        let Augmentation::Observed(named) = step else { continue };
        let all = (0..if named.is_empty() { columns.len() } else { 0 }).map(Ok);
        for column in all.chain(named.iter().map(|channel| channel.position(columns))) {
            let column = column?;
            if observed.contains(&column) {
                refuse!("the channel {:?} is observed twice", columns[column]);
            }
            observed.push(column);
        }
    }
    Ok(observed)
}

/// Has a list of steps sum the last channels, which are `seen`, and do nothing else to them.
fn count_seen(steps: &mut Vec<Augmentation>, seen: Range<usize>) -> Result<()> {
    use Augmentation::{Basepoint, Cumsum, InvisibilityReset, LeadLag, Log};
    if seen.is_empty() {
        return Ok(());
    }
    for step in steps.iter_mut() {
        if let Basepoint(named, _)
        | Cumsum(named)
        | InvisibilityReset(named)
        | LeadLag(named)
        | Log(named) = step
            && named.is_empty()
        {
            named.extend((0..seen.start).map(Channel::Position));
        }
    }
    // A sum counts every point that it is given, so it must come before any step that adds some.
    let (place, seen) =
        (steps.iter().take_while(|step| step.keeps_points()).count(), seen.map(Channel::Position));
    match &mut steps[place..] {
        [Cumsum(named), ..] => named.extend(seen),
        later if later.iter().any(|step| matches!(step, Cumsum(_))) => {
            refuse!(
                "observed is summed along with the first cumsum, so put that before the steps that add points"
            )
        }
        _ => steps.insert(place, Cumsum(seen.collect())),
    }
    Ok(())
}
