//! The `sigpath` command line, as a library so that other programs can host it.

mod explore;
mod flags;
mod format;
mod input;
mod output;
mod patterns;
mod progress;
mod reconstruct;
mod state;
mod tables;
mod temporary;
mod windows;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser};
pub use progress::Bars;

use crate::flags::SearchFlags;

/// Turns sequences into path signature features.
#[derive(Parser)]
#[command(name = "sigpath", version, max_term_width = 100)]
enum Command {
    Features(flags::FeatureFlags),
    Events(flags::EventFlags),
    Reconstruct(reconstruct::Reconstruct),
    Explore(explore::Explore),
    /// Prints a script that completes this command's flags
    #[command(after_help = "Example:\n  source <(sigpath completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Features(flags) => {
                tables::run(flags.recipe()?, &flags.files, &SearchFlags::default())
            }
            Self::Events(flags) => tables::run(flags.recipe()?, &flags.files, &flags.search),
            Self::Reconstruct(command) => command.run(),
            Self::Explore(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "sigpath", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
        }
    }
}

/// Runs the command, whose own name is the first argument, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(arguments) {
        Ok(command) => command.run(),
        Err(usage) => {
            // If even this cannot be printed, the status is all that is left to say it.
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            1
        }
        _ => 0,
    }
}

/// Whether a reader such as `head` has seen enough, which is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
