//! The `gpufeed` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(gpufeed_cli::run(std::env::args_os()))
}
