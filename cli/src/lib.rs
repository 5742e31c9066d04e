//! The `gpufeed` command, as a function.

mod bench;
mod convert;
mod data;
mod doctor;
mod flags;
mod info;
mod options;
mod output;
mod plan;
mod preview;
mod recipe;
mod sample;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use gpufeed::Error;
use gpufeed_convert::Error as ConvertError;
use output::Output;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_CALL: u8 = 2;

/// Streams datasets larger than RAM to a GPU
#[derive(Parser)]
#[command(name = "gpufeed", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document on standard output, and all else on standard error
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Stream a dataset, or a generated sample, and report the rate and the slowest stage
    #[command(after_help = bench::EXAMPLES)]
    Bench(bench::Args),
    /// Show the rows, the columns, how each is read, and the memory that a batch size needs
    #[command(after_help = info::EXAMPLES)]
    Info(info::Args),
    /// Draw a batch of images as a model gets it, with each one's class
    #[command(after_help = preview::EXAMPLES)]
    Preview(preview::Args),
    /// Decode data once, into a folder of plain .npy files
    #[command(after_help = convert::EXAMPLES)]
    Convert(convert::Args),
    /// Say why a driver refuses GPU code, and who holds the GPU's memory
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::Args),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command with these arguments, the first of which is its name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(message) => {
            let _ = message.print();
            return if message.use_stderr() { WRONG_CALL } else { SUCCESS };
        }
    };
    // Without the variable, the commands word their own warnings.
    if std::env::var_os("RUST_LOG").is_some() {
        let _ = env_logger::try_init();
    }
    let output = Output { json: cli.json };
    let outcome = match &cli.command {
        Command::Bench(args) => bench::run(args, output).map(|()| SUCCESS),
        Command::Info(args) => info::run(args, output).map(|()| SUCCESS),
        Command::Preview(args) => preview::run(args, output).map(|()| SUCCESS),
        Command::Convert(args) => convert::run(args, output).map(|()| SUCCESS),
        Command::Doctor(args) => {
            doctor::run(args, output).map(|healthy| if healthy { SUCCESS } else { FAILURE })
        }
        Command::Completions { shell } => completions(*shell, output).map(|()| SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        output.error(&match cli.command {
            Command::Bench(_) => flags::describe::<bench::Args>(&error),
            Command::Info(_) => flags::describe::<info::Args>(&error),
            Command::Preview(_) => flags::describe::<preview::Args>(&error),
            _ => format!("{error:#}"),
        });
        status_of(&error)
    })
}

fn completions(shell: clap_complete::Shell, output: Output) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gpufeed", &mut script);
    let script = String::from_utf8(script)?;
    output.result(&serde_json::json!({ "script": script }), || script.clone())
}

fn status_of(error: &anyhow::Error) -> u8 {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Setting { .. }), _)
        | (_, Some(ConvertError::Setting { .. } | ConvertError::Library(Error::Setting { .. }))) => {
            WRONG_CALL
        }
        _ => FAILURE,
    }
}
