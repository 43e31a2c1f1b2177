//! A list of augmentations, checked against the input's channels and followed through them.

use std::sync::{Arc, OnceLock};

use super::compile::{StencilOf, compile};
use super::stencil::{Clock, Part, Stencil};
use crate::base::{Cached, Error, Place, Result, Watch, cache, memory, require};
use crate::input::{Duration, Missing, Series, TimeUnit, channel_names, matching_names, some_of};
use crate::math::{LetterCounts, Support};
use crate::spec::{Augmentation, Channel, points_after};

/// The most steps in a list, and the most that double the points.
const MAX_STEPS: usize = 32;
const MAX_DOUBLINGS: usize = 6;

/// What a channel of the augmented path holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Data from this channel of the input, and whether its logarithm was taken.
    Data {
        source: usize,
        logged: bool,
    },
    Time(Option<Duration>),
    Count,
    Visible,
}

/// One step, with the channels that it acts on marked among those that it receives.
#[derive(Clone, PartialEq)]
pub(super) struct Stage {
    pub step: Augmentation,
    pub chosen: Vec<bool>,
    /// For a basepoint, its value in each channel.
    pub origin: Vec<f64>,
}

pub(crate) struct Pipeline {
    pub(super) stages: Vec<Stage>,
    pub inputs: usize,
    /// The channels that come out.
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    /// These are made on first use, so that a call that is too large is refused before then.
    stencil: OnceLock<Option<Stencil>>,
    of_points: OnceLock<Option<Stencil>>,
    unrolled: OnceLock<Arc<Self>>,
}

impl Pipeline {
    /// The pipeline for an input of `inputs` channels, which may have names.
    pub(crate) fn get(
        steps: &[Augmentation],
        inputs: usize,
        names: Option<&[String]>,
    ) -> Result<Arc<Self>> {
        cache::get(&(steps.to_vec(), inputs, names.map(<[_]>::to_vec)), || {
            Self::new(steps, inputs, names)
        })
    }

    fn new(steps: &[Augmentation], inputs: usize, names: Option<&[String]>) -> Result<Self> {
        if inputs == 0 {
            return Err(Error::NoChannels);
        }
        let doublings = steps
            .iter()
            .filter(|step| matches!(step, Augmentation::LeadLag(_) | Augmentation::Rectilinear(_)))
            .count();
        require!(
            steps.len() <= MAX_STEPS && doublings <= MAX_DOUBLINGS,
            "at most {MAX_STEPS} augmentations are allowed, and {MAX_DOUBLINGS} of lead_lag and \
             rectilinear"
        );
        if !steps.is_empty() {
            // Deriving a stencil holds a few symbols for each value of a path of four points.
            let lagged = steps.iter().filter(|step| matches!(step, Augmentation::LeadLag(_)));
            let values = inputs as f64 * (points_after(steps.iter(), 4) << lagged.count()) as f64;
            memory::check(2e3 * values, || format!("augmenting {inputs} channels"))?;
        }
        let input_names =
            names.map_or_else(|| channel_names(inputs), |names| Ok(names.to_vec()))?;
        require!(
            input_names.len() == inputs,
            "there are {} names for {inputs} channels",
            input_names.len()
        );
        let roles = (0..inputs).map(|source| Role::Data { source, logged: false }).collect();
        let mut pipeline = Self::of(Vec::new(), inputs, input_names.clone(), roles);
        for step in steps {
            step.check()?;
            require!(
                !matches!(step, Augmentation::Observed(_)),
                "observed is for the columns of a table; for an array, add a channel that is 1 where \
                 a value is present, and take its cumsum"
            );
            let chosen = pipeline.choose(step, &input_names)?;
            let origin = pipeline.origin(step, &chosen, &input_names)?;
            pipeline.follow(step, &chosen);
            pipeline.stages.push(Stage { step: step.clone(), chosen, origin });
        }
        Ok(pipeline)
    }

    pub(super) fn of(
        stages: Vec<Stage>,
        inputs: usize,
        names: Vec<String>,
        roles: Vec<Role>,
    ) -> Self {
        let (stencil, of_points, unrolled) = Default::default();
        Self { stages, inputs, names, roles, stencil, of_points, unrolled }
    }

    /// The number of points that it makes of this many.
    pub(crate) fn points_from(&self, points: usize) -> usize {
        points_after(self.stages.iter().map(|stage| &stage.step), points)
    }

    /// The increments in closed form, unless they depend on more than neighbouring points.
    #[inline]
    pub(crate) fn stencil(&self) -> Option<&Stencil> {
        let make = || match self.is_identity() {
            true => Some(Stencil::identity(self.inputs)),
            false => compile(self, StencilOf::Increments),
        };
        self.stencil.get_or_init(make).as_ref()
    }

    /// A stencil whose steps are the augmented points of a whole series.
    pub(super) fn stencil_of_points(&self) -> Option<&Stencil> {
        self.of_points.get_or_init(|| compile(self, StencilOf::Points)).as_ref()
    }

    /// The pipeline that gives the same path from the [unrolled](super::unrolled) series.
    pub(crate) fn unrolled(&self) -> &Arc<Self> {
        self.unrolled.get_or_init(|| {
            let (stencil, inputs) = self.unrolled_stencil();
            // Any logarithms are taken by then.
            let role = |&role: &Role| match role {
                Role::Data { source, .. } => Role::Data { source, logged: false },
                added => added,
            };
            let (names, roles) = (self.names.clone(), self.roles.iter().map(role).collect());
            Arc::new(Self {
                stencil: Some(stencil).into(),
                ..Self::of(self.stages.clone(), inputs, names, roles)
            })
        })
    }

    /// The same increments, but for those of the tail.
    pub(crate) fn without_tail(self: &Arc<Self>) -> Arc<Self> {
        let Some(stencil) = self.stencil().filter(|stencil| stencil.tail.steps > 0) else {
            return self.clone();
        };
        let chords = vec![None; stencil.letters];
        let stencil = Some(Stencil { tail: Part::default(), chords, ..stencil.clone() }).into();
        let (stages, names, roles) = (self.stages.clone(), self.names.clone(), self.roles.clone());
        Arc::new(Self { stencil, ..Self::of(stages, self.inputs, names, roles) })
    }

    /// Marks the channels that a step acts on.
    fn choose(&self, step: &Augmentation, input_names: &[String]) -> Result<Vec<bool>> {
        let is_rectilinear = matches!(step, Augmentation::Rectilinear(_));
        let is_data = |role: &Role| matches!(role, Role::Data { .. });
        if step.channels().is_empty() {
            let is_clock = |role: &Role| matches!(role, Role::Time(_) | Role::Count);
            require!(
                !is_rectilinear || self.roles.iter().any(is_clock),
                "a bare rectilinear moves time first, so put time or count before it, or name \
                 the channels to move first"
            );
            return Ok(self
                .roles
                .iter()
                .map(if is_rectilinear { is_clock } else { is_data })
                .collect());
        }
        let mut chosen = vec![false; self.roles.len()];
        for channel in step.channels() {
            for letter in self.find(channel, input_names)? {
                require!(
                    is_rectilinear || is_data(&self.roles[letter]),
                    "{channel} is an added channel, which is never summed, logged, lagged or reset"
                );
                chosen[letter] = true;
            }
        }
        Ok(chosen)
    }

    /// The current channels that a user's choice stands for: all that come from an input channel.
    pub(crate) fn find(&self, channel: &Channel, input_names: &[String]) -> Result<Vec<usize>> {
        let from = |source| {
            (0..self.roles.len()).filter(|&letter| self.source(letter) == Some(source)).collect()
        };
        let position = match channel {
            Channel::Position(position) => Some(*position),
            Channel::Name(name) => {
                // The name of an input comes before that of a channel which a step made.
                let found =
                    matching_names(&Vec::from_iter(input_names.iter().chain(&self.names)), name);
                match found.split_at(found.partition_point(|&at| at < self.inputs)) {
                    ([], []) => name.parse().ok(),
                    (&[input], _) => Some(input),
                    ([], &[made]) => return Ok(vec![made - self.inputs]),
                    _ => {
                        let message = format!(
                            "several channels are called {channel}; choose one by its position"
                        );
                        return Err(Error::Invalid(message));
                    }
                }
            }
        };
        position.filter(|&position| position < self.inputs).map(from).ok_or_else(|| {
            let (names, last) = (some_of(input_names), self.inputs - 1);
            Error::Invalid(format!(
                "there is no channel {channel}; the channels are {names}, at positions 0 to {last}"
            ))
        })
    }

    /// A basepoint's value in each current channel.
    fn origin(
        &self,
        step: &Augmentation,
        chosen: &[bool],
        input_names: &[String],
    ) -> Result<Vec<f64>> {
        let mut origin = vec![0.0; chosen.len()];
        let Augmentation::Basepoint(channels, Some(point)) = step else { return Ok(origin) };
        let data: Vec<_> =
            (0..chosen.len()).filter(|&letter| chosen[letter]).map(|letter| vec![letter]).collect();
        let targets = match channels.len() {
            0 if point.len() == data.len() => data,
            0 => (0..self.inputs)
                .map(|input| self.find(&Channel::Position(input), input_names))
                .collect::<Result<_>>()?,
            _ => channels
                .iter()
                .map(|channel| self.find(channel, input_names))
                .collect::<Result<_>>()?,
        };
        require!(
            point.len() == targets.len(),
            "the basepoint has {} values for {} channels",
            point.len(),
            targets.len()
        );
        for (letters, &value) in targets.iter().zip(point) {
            letters.iter().for_each(|&letter| origin[letter] = value);
        }
        Ok(origin)
    }

    /// Updates the channels' names and roles for a step.
    fn follow(&mut self, step: &Augmentation, chosen: &[bool]) {
        let mut add_first = |role| {
            self.names.splice(..0, step.added_channel().map(String::from));
            self.roles.insert(0, role);
        };
        let chosen = (0..chosen.len()).filter(|&letter| chosen[letter]);
        match step {
            Augmentation::Time(unit) => add_first(Role::Time(*unit)),
            Augmentation::Count => add_first(Role::Count),
            Augmentation::InvisibilityReset(_) => add_first(Role::Visible),
            Augmentation::LeadLag(_) => {
                for letter in chosen {
                    self.names.push(format!("{}.lag", self.names[letter]));
                    self.names[letter].push_str(".lead");
                    self.roles.push(self.roles[letter]);
                }
            }
            Augmentation::Log(_) => {
                for letter in chosen {
                    if let Role::Data { logged, .. } = &mut self.roles[letter] {
                        *logged = true;
                    }
                }
            }
            Augmentation::Basepoint(..)
            | Augmentation::Cumsum(_)
            | Augmentation::Observed(_)
            | Augmentation::Rectilinear(_) => {}
        }
    }

    /// The input channel that a channel's data comes from.
    pub(crate) fn source(&self, letter: usize) -> Option<usize> {
        if let Role::Data { source, .. } = self.roles[letter] { Some(source) } else { None }
    }

    /// The number of added channels, which come first.
    pub(crate) fn added_count(&self) -> usize {
        self.roles.partition_point(|role| !matches!(role, Role::Data { .. }))
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.stages.is_empty()
    }

    /// Each time channel with its unit, in the unit of the times.
    pub(crate) fn clocks(&self, unit: TimeUnit) -> Result<Vec<Clock>> {
        let clock = |(letter, role): (usize, &Role)| {
            let Role::Time(length) = role else { return None };
            let length = length.map(|length| length.in_unit(unit)).transpose();
            Some(length.map(|length| Clock { letter, unit: length.map(|(length, _)| length) }))
        };
        self.roles.iter().enumerate().filter_map(clock).collect()
    }

    /// For each time channel, how often it occurs in each word of a support.
    pub(crate) fn time_counts(&self, support: &Support) -> Vec<LetterCounts> {
        let letters = (0..self.added_count()).filter(|&at| matches!(self.roles[at], Role::Time(_)));
        letters.map(|letter| LetterCounts::new(support, letter)).collect()
    }

    /// For each input, whether its logarithm is taken, where that comes before any channel is copied.
    pub(crate) fn logged_inputs(&self) -> Result<Vec<bool>> {
        let mut is_logged = vec![false; self.inputs];
        for stage in self.stages.iter().filter(|stage| matches!(stage.step, Augmentation::Log(_))) {
            let of_inputs = &stage.chosen[stage.chosen.len() - self.inputs..];
            for (is_logged, &chosen) in is_logged.iter_mut().zip(of_inputs) {
                require!(!(*is_logged && chosen), "a scaled channel takes only one log");
                *is_logged |= chosen;
            }
        }
        Ok(is_logged)
    }

    pub(crate) fn takes_logarithms(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Data { logged: true, .. }))
    }

    /// Fails at the first value whose logarithm a stencil would take and that is not positive.
    pub(crate) fn check_logarithms(
        &self,
        path: usize,
        series: &Series,
        missing: Missing,
        watch: &Watch,
    ) -> Result<()> {
        let logged = self.roles.iter().filter_map(|role| {
            if let Role::Data { source, logged: true } = *role { Some(source) } else { None }
        });
        let is_refused = |value: f64| value <= 0.0 || (value.is_nan() && missing == Missing::Zero);
        let mut first: Option<Place> = None;
        for channel in logged.filter(|_| self.stencil().is_some()) {
            let point = (0..series.len())
                .find(|point| is_refused(series.values.get(point * self.inputs + channel)));
            first = first
                .into_iter()
                .chain(point.map(|point| Place { path, point, channel }))
                .min_by_key(|place| place.point);
            watch.spend(series.len())?;
        }
        first.map_or(Ok(()), |place| Err(Error::NotPositive(place)))
    }
}

/// Two that do the same to the same number of channels, whatever their names.
impl PartialEq for Pipeline {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.inputs, &self.stages) == (other.inputs, &other.stages)
    }
}

impl Cached for Pipeline {
    fn bytes(&self) -> usize {
        self.roles.len() * (256 + 9 * self.stages.len())
    }
}
