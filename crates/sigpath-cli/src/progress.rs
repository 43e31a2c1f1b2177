//! The bar that a long fit shows on a terminal.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use sigpath::Execution;

/// A fit that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const STEPS: f64 = 1000.0;

/// The lines of progress on standard error, which are drawn only if it is a terminal.
#[derive(Default)]
pub struct Bars(MultiProgress);

impl Bars {
    /// Shows a bar until it is dropped.
    pub(crate) fn add(&self, bar: ProgressBar) -> ProgressBar {
        self.0.add(bar.with_finish(ProgressFinish::AndClear))
    }

    /// Runs a fit, and shows its progress once it proves to be long.
    pub fn fit<T>(&self, execution: &Execution, fit: impl FnOnce(&Execution) -> T) -> T {
        let (start, bar) = (Instant::now(), OnceCell::new());
        let new_bar = || {
            let style = ProgressStyle::with_template("fitting {wide_bar} {percent}%");
            self.add(
                ProgressBar::new(STEPS as u64).with_style(style.expect("the template is valid")),
            )
        };
        let show = |share: f64| {
            if start.elapsed() > PATIENCE {
                bar.get_or_init(new_bar).set_position((share * STEPS) as u64);
            }
        };
        fit(&execution.progress(&show))
    }
}
