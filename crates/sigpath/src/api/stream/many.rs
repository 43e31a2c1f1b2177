//! The streams of many series, which share everything but their states.

use serde::{Deserialize, Serialize};

use super::Stream;
use super::state::State;
use super::unrolled::Unrolled;
use crate::base::{Execution, Result};
use crate::engine::Context;
use crate::input::{Paths, Times};
use crate::spec::{Output, Transform};

/// What is remembered of one series. By default, it has had no points.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StreamState(Vec<WindowState>);

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct WindowState {
    saved: State,
    /// These two are worked out again if they are lost.
    #[serde(skip)]
    fronts: Vec<f64>,
    #[serde(skip)]
    unrolled: Option<Box<Unrolled>>,
}

impl From<State> for WindowState {
    fn from(saved: State) -> Self {
        Self { saved, fronts: Vec::new(), unrolled: None }
    }
}

impl StreamState {
    /// Whether it has had no points.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Becomes a copy of another, in the memory that it has, less what can be worked out again.
    pub fn copy_from(&mut self, other: &Self) {
        self.0.resize_with(other.0.len(), || State::new(0).into());
        for (window, other) in self.0.iter_mut().zip(&other.0) {
            window.saved.copy_from(&other.saved);
            window.fronts.clear();
            window.unrolled = None;
        }
    }
}

/// Gives the rows of a transform for series whose points arrive a few at a time.
pub struct Streams {
    stream: Stream,
    output: Output,
}

impl Streams {
    /// For the windows that a [`Stream`] takes.
    pub fn new(channels: usize, transform: &Transform) -> Result<Self> {
        let signature = Transform { output: Output::Signature, ..transform.clone() };
        Ok(Self { stream: Stream::new(channels, &signature)?, output: transform.output })
    }

    /// Adds each path to its state. It appends a row to `out` for each point, or with no window, for
    /// each path. After an error, the states are of no use.
    pub fn update<'a>(
        &mut self,
        states: impl Iterator<Item = &'a mut StreamState>,
        paths: &Paths<f64>,
        out: &mut Vec<f64>,
        execution: &Execution,
    ) -> Result<()> {
        let (unit, slides) = (paths.time_unit(), self.stream.transform.window.is_some());
        Context::enter(execution, |context| {
            for (path, state) in states.enumerate() {
                let series = paths.series(path);
                let step = if slides { 1 } else { series.len() };
                self.swap(state);
                for first in (0..series.len()).step_by(step) {
                    for window in &mut self.stream.windows {
                        let stored =
                            window.extend(&series.slice(first..first + step), unit, context);
                        stored.map_err(|error| error.moved_to(path, first))?;
                        window.read_into(self.output, out, context)?;
                    }
                }
                self.stream.windows.iter_mut().try_for_each(|window| window.compact(2, context))?;
                self.swap(state);
            }
            Ok(())
        })
    }

    /// Appends a row to `out` for each of a state's cut-offs, which are not before its last point,
    /// or without any, its latest row.
    pub fn read<'a>(
        &mut self,
        states: impl Iterator<Item = &'a StreamState>,
        cutoffs: Option<&Times>,
        out: &mut Vec<f64>,
        execution: &Execution,
    ) -> Result<()> {
        Context::enter(execution, |context| {
            let mut copy = StreamState::default();
            for (path, state) in states.enumerate() {
                copy.copy_from(state);
                self.swap(&mut copy);
                let cutoffs = cutoffs.map(|cutoffs| cutoffs.of(path));
                for row in 0..cutoffs.map_or(1, |cutoffs| cutoffs.len()) {
                    for window in &mut self.stream.windows {
                        if let Some(cutoffs) = cutoffs {
                            window.state.wait_until(cutoffs.slice(row..row + 1), &window.prepared);
                        }
                        window.read_into(self.output, out, context)?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Fails unless a restored state has had points, and fits this transform.
    pub fn check(&self, state: &StreamState) -> Result<()> {
        let (windows, states) = (&self.stream.windows, state.0.iter().map(|window| &window.saved));
        State::check_alike(&Vec::from_iter(states.clone()), windows.len())?;
        states.zip(windows).try_for_each(|(state, window)| {
            state
                .check_started()
                .and_then(|()| state.check(&window.prepared, window.products.len()))
        })
    }

    fn swap(&mut self, state: &mut StreamState) {
        let channels = self.stream.channels();
        state.0.resize_with(self.stream.windows.len(), || State::new(channels).into());
        for (window, other) in self.stream.windows.iter_mut().zip(&mut state.0) {
            std::mem::swap(&mut window.state, &mut other.saved);
            std::mem::swap(&mut window.products.fronts, &mut other.fronts);
            std::mem::swap(&mut window.unrolled, &mut other.unrolled);
        }
    }
}
