//! `gpufeed doctor`: why a driver refuses GPU code, and who holds the GPU's memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use gpufeed::doctor::{self, MAX_LOG_BYTES, Options, Sample, Severity};
use serde_json::json;

use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed doctor                                  check this machine
  gpufeed doctor kernel.ptx .venv                 check GPU code against it
  gpufeed doctor dist --driver 535 --gpu sm_86    or against another machine
  python train.py 2>&1 | gpufeed doctor --log -   explain an error
  gpufeed doctor --watch                          follow memory and load";

/// JSON is printed at the end, so there has to be one.
const JSON_SAMPLES: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// PTX, cubins, fatbins, libraries, programs, wheels, or folders of those
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check against these drivers, such as 535.129.03, or 12.2 for their CUDA version, and not this machine's
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    driver: Vec<String>,
    /// Check against these GPUs, such as sm_86 or 8.6, and not this machine's
    #[arg(long, value_name = "TARGET", value_delimiter = ',')]
    gpu: Vec<String>,
    /// Explain the errors in this file, or with - in standard input
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// A Python or conda environment to search for compilers, besides the active one
    #[arg(long, value_name = "DIR", conflicts_with_all = ["driver", "gpu", "log", "watch"])]
    environment: Vec<PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Follow the GPUs' memory and load, at this interval [default: 1]
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "1", value_parser = seconds, conflicts_with_all = ["files", "driver", "gpu", "log"])]
    watch: Option<Duration>,
    /// Stop watching after this many readings [default: 10 with --json, else never]
    #[arg(long, value_name = "N", requires = "watch", value_parser = clap::value_parser!(u32).range(1..))]
    samples: Option<u32>,
    /// How long a library or a compiler gets to answer
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    timeout: Duration,
    /// What the doctor asks of the child processes that it starts
    #[arg(long, hide = true)]
    probe: Option<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.001 to 86400")
}

/// Returns whether no problem was found.
pub fn run(args: &Args, output: Output) -> Result<bool> {
    if let Some(question) = &args.probe {
        doctor::probe(question)?;
        return Ok(true);
    }
    let mut options = Options::default();
    options.files.clone_from(&args.files);
    options.drivers.clone_from(&args.driver);
    options.gpus.clone_from(&args.gpu);
    options.environments.clone_from(&args.environment);
    options.log = args.log.as_deref().map(read_log).transpose()?;
    options.timeout = args.timeout;
    // Whatever started this command starts it again, be it `gpufeed` or `python -m gpufeed`.
    let words: Vec<_> = env::args_os().collect();
    let subcommand = words.iter().skip(1).position(|word| word == "doctor");
    options.command = subcommand.map(|index| words[..=index].to_vec()).unwrap_or_default();

    let findings = match args.watch {
        Some(interval) => watch(&options, interval, args.samples, output)?,
        None => {
            let report = doctor::examine(&options)?;
            output.result(&report, || styled(&report))?;
            report.findings
        }
    };
    let tolerated = if args.strict { Severity::Info } else { Severity::Warning };
    Ok(findings.iter().all(|finding| finding.severity >= tolerated))
}

fn styled(text: &impl std::fmt::Display) -> String {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => format!("{text}"),
        _ => format!("{text:#}"),
    }
}

fn read_log(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the library to refuse it.
    let mut read =
        |source: &mut dyn Read| source.take(MAX_LOG_BYTES as u64 + 1).read_to_end(&mut bytes);
    let outcome = match path == "-" {
        true => read(&mut io::stdin()),
        false => File::open(path).and_then(|mut file| read(&mut file)),
    };
    outcome.with_context(|| {
        format!(
            "cannot read the log {}; give a file, or - for a pipe",
            gpufeed::internal::plain(path.display())
        )
    })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns the findings of the last reading.
fn watch(
    options: &Options,
    interval: Duration,
    samples: Option<u32>,
    output: Output,
) -> Result<Vec<doctor::Finding>> {
    let samples = samples.unwrap_or(if output.json { JSON_SAMPLES } else { u32::MAX });
    let (start, mut history, mut last) = (Instant::now(), Vec::new(), None::<Sample>);
    for index in 0..samples {
        thread::sleep((interval * index).saturating_sub(start.elapsed()));
        let seconds = start.elapsed().as_secs_f64();
        let sample = match doctor::sample(options) {
            Err(error) if last.is_some() => {
                eprintln!("{seconds:7.1} s  {error}");
                continue;
            }
            sample => last.insert(sample?),
        };
        if output.json {
            let mut entry = serde_json::to_value(&sample)?;
            entry["seconds"] = seconds.into();
            history.push(entry);
        } else {
            let lines: String = sample
                .to_string()
                .lines()
                .map(|line| format!("{seconds:7.1} s  {line}\n"))
                .collect();
            // The reader has seen enough, as `head` does.
            if io::stdout().write_all(lines.as_bytes()).is_err() {
                break;
            }
        }
    }
    let findings = last.map(|sample| sample.findings()).unwrap_or_default();
    output.result(&json!({ "findings": findings, "samples": history }), || {
        findings.iter().map(|finding| format!("\n{}", styled(finding))).collect()
    })?;
    Ok(findings)
}
