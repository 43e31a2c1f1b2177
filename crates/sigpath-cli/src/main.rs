//! The `sigpath` command.

fn main() -> std::process::ExitCode {
    sigpath_cli::run(std::env::args_os()).into()
}
