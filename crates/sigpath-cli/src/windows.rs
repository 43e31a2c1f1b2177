//! The flags that spell a window, or a list of them in the order that they are given.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, ArgMatches, Args, Command, FromArgMatches};
use sigpath::{Duration, Length, Window};

use crate::flags::duration;

/// The window of a command's flags. Only the parser's matches know their order.
pub(crate) struct WindowChoice(pub Option<Window>);

#[derive(Args)]
#[group(conflicts_with = "recipe")]
#[command(
    next_help_heading = "Windows",
    group = ArgGroup::new("rolls").multiple(true),
    group = ArgGroup::new("listed").multiple(true),
    group = ArgGroup::new("alone").conflicts_with("listed"),
)]
struct WindowFlags {
    /// A row for each row, from the last N rows or from a length of time such as 30d. Give this,
    /// --fading and --expanding as often as you like, for their columns side by side
    #[arg(long, value_name = "N|LENGTH", value_parser = length("--duration"), groups = ["listed", "rolls"])]
    rolling: Vec<Length>,
    /// As --rolling, by a length of numeric time such as 2.5
    #[arg(long, value_name = "LENGTH", value_parser = time, groups = ["listed", "rolls"])]
    duration: Vec<Length>,
    /// Keeps every Nth row of each rolling window
    #[arg(long, value_name = "N", requires = "rolls")]
    step: Option<NonZeroUsize>,
    /// Leaves each rolling window empty until it is full, as one of N rows always is
    #[arg(long, requires = "rolls")]
    full: bool,
    /// A row for each row, from all the rows up to it
    #[arg(long, group = "listed")]
    expanding: bool,
    /// As --expanding, with each step halved for every N rows, or length of time, of its age
    #[arg(long, value_name = "N|LENGTH", value_parser = length("--fading-duration"), group = "listed")]
    fading: Vec<Length>,
    /// As --fading, with a half-life of numeric time such as 2.5
    #[arg(long, value_name = "LENGTH", value_parser = time, group = "listed")]
    fading_duration: Vec<Length>,
    /// A row for each piece of N steps or events, or of a length of time such as 1d
    #[arg(long, value_name = "N|LENGTH", value_parser = length("--chunks-duration"), group = "alone")]
    chunks: Option<Length>,
    /// As --chunks, by a length of numeric time such as 2.5
    #[arg(long, value_name = "LENGTH", value_parser = time, group = "alone")]
    chunks_duration: Option<Length>,
    /// Features of the whole series, its halves, its quarters and so on
    #[arg(long, value_name = "LEVELS", group = "alone")]
    dyadic: Option<usize>,
    /// Features of slices of each series' rows, written as in Python: 0:10,5:,-20:
    #[arg(long, value_name = "SLICES", value_parser = slice, value_delimiter = ',', allow_hyphen_values = true, group = "alone")]
    intervals: Vec<(i64, i64)>,
}

impl WindowFlags {
    fn window(self, matches: &ArgMatches) -> Option<Window> {
        let step = self.step.map_or(1, NonZeroUsize::get);
        let rolling = |length| {
            let window = match length {
                Length::Points(points) => Window::Rolling { points, step },
                Length::Time(duration) => Window::Recent { duration, step },
            };
            if self.full { Window::Full(window.into()) } else { window }
        };
        let by_flag = [
            ("rolling", Vec::from_iter(self.rolling.into_iter().map(rolling))),
            ("duration", self.duration.into_iter().map(rolling).collect()),
            ("expanding", Vec::from_iter(self.expanding.then_some(Window::Expanding))),
            ("fading", self.fading.into_iter().map(Window::Fading).collect()),
            ("fading_duration", self.fading_duration.into_iter().map(Window::Fading).collect()),
        ];
        let places = |flag| matches.indices_of(flag).into_iter().flatten();
        let mut listed =
            Vec::from_iter(by_flag.into_iter().flat_map(|(flag, all)| places(flag).zip(all)));
        listed.sort_by_key(|&(place, _)| place);
        let mut listed = Vec::from_iter(listed.into_iter().map(|(_, window)| window));
        if listed.len() > 1 {
            return Some(Window::Several(listed));
        }
        let intervals = (!self.intervals.is_empty()).then_some(self.intervals);
        listed
            .pop()
            .or(self.chunks.or(self.chunks_duration).map(Window::Chunks))
            .or(self.dyadic.map(Window::Dyadic))
            .or(intervals.map(Window::Intervals))
    }
}

impl FromArgMatches for WindowChoice {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(WindowFlags::from_arg_matches(matches)?.window(matches)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|choice| *self = choice)
    }
}

impl Args for WindowChoice {
    fn augment_args(command: Command) -> Command {
        WindowFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        WindowFlags::augment_args_for_update(command)
    }
}

/// Reads a number of rows, or a length of time with a unit. `numeric` is the flag for one without.
fn length(numeric: &'static str) -> impl Fn(&str) -> Result<Length> + Clone {
    move |text| match text.parse() {
        Ok(0) => bail!("a number of rows is at least 1"),
        Ok(points) => Ok(Length::Points(points)),
        Err(_) => match time(text)? {
            Length::Time(Duration::Number(_)) => {
                bail!("a number of rows is whole; for a time, write {numeric} {text}")
            }
            length => Ok(length),
        },
    }
}

fn time(text: &str) -> Result<Length> {
    let duration = duration(text)?;
    // Checked here, where the error gets the name of its flag.
    Window::Recent { duration, step: 1 }.check()?;
    Ok(Length::Time(duration))
}

/// A slice such as `5:` or `-20:-10`.
fn slice(text: &str) -> Result<(i64, i64)> {
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let bounds = text.trim().split_once(':');
    let bounds = bounds.and_then(|(start, stop)| bound(start, 0).zip(bound(stop, i64::MAX)));
    bounds.context("a slice is START:STOP in whole numbers, either of which may be left out")
}
