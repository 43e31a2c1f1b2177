//! The `sigpath` command line, as a library so that other programs can host it.

mod features;
mod read;
mod write;

use std::ffi::OsString;
use std::io;

use clap::Parser;

/// Turns sequences into path signature features.
#[derive(Parser)]
#[command(name = "sigpath", version)]
enum Command {
    Features(features::Features),
}

/// Runs the command, whose own name is the first argument, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(arguments) {
        Ok(Command::Features(features)) => features.run(),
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
    let io_error = match error.downcast_ref::<csv::Error>().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(error)) => Some(error),
        _ => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
