//! `gpufeed bench`.

use std::time::{Duration, Instant};

use anyhow::Result;
use gpufeed::{Dataset, DeviceInfo, Loader, Report, Stage};
use serde::Serialize;

use crate::data::Data;
use crate::options::{Options, describe_order, describe_reading};
use crate::output::{Output, count, labelled, progress, size};
use crate::sample;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed bench
  gpufeed bench x=images.npy y=labels.npy --batch-size 512
  gpufeed bench 'x=shards/x-*.npy' --shuffle block --memory-limit 1GiB --json";

/// Epochs of data in memory are repeated for this long, so that starting up does not dominate.
const LEAST_TIME: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: Data,
    /// Rows in the sample dataset
    #[arg(long, default_value_t = 50_000, value_name = "ROWS", value_parser = clap::value_parser!(u64).range(1..=1 << 32), conflicts_with = "data")]
    sample_rows: u64,
    /// Epochs to stream [default: one, or a second's worth if the data is in memory]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    epochs: Option<u64>,
    #[command(flatten)]
    loader: Options,
}

#[derive(Serialize)]
struct Outcome {
    device: String,
    /// Whether the driver is the tests' simulator, whose times say nothing about a GPU.
    simulated: bool,
    /// In an epoch.
    rows: u64,
    epochs: u64,
    rows_per_second: f64,
    bytes_per_second: f64,
    first_batch_seconds: f64,
    bottleneck: Stage,
    report: Report,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let (data, _folder) = if args.data.is_empty() {
        sample::make(args.sample_rows).map(|(data, folder)| (data, Some(folder)))?
    } else {
        (args.data.open()?, None)
    };
    let outcome = stream(&data, args.loader.builder(&data).build()?, args.epochs)?;
    output.result(&outcome, || describe(&outcome, &data, args.data.is_empty()))
}

fn stream(data: &Dataset, mut loader: Loader, wanted: Option<u64>) -> Result<Outcome> {
    let (start, bar) = (Instant::now(), progress("streaming", loader.len()));
    let (mut epochs, mut first_batch) = (0, None);
    while wanted
        .map_or(epochs == 0 || loader.plan().cached && start.elapsed() < LEAST_TIME, |wanted| {
            epochs < wanted
        })
    {
        bar.reset();
        for batch in &mut loader {
            batch?;
            first_batch.get_or_insert_with(|| start.elapsed());
            bar.inc(1);
        }
        epochs += 1;
    }
    let report = loader.report();
    Ok(Outcome {
        device: report.device.device.to_string(),
        simulated: report.device.name.contains("Simulated"),
        rows: data.len(),
        epochs,
        rows_per_second: report.rows_per_second,
        bytes_per_second: report.rows_per_second
            * data.fields().map(|field| field.row_bytes() as f64).sum::<f64>(),
        first_batch_seconds: first_batch.unwrap_or_default().as_secs_f64(),
        bottleneck: report.bottleneck,
        report,
    })
}

fn describe(outcome: &Outcome, data: &Dataset, is_sample: bool) -> String {
    let Report { device, plan, busy_seconds, seconds, .. } = &outcome.report;
    let DeviceInfo { name, fallback, .. } = device;
    let columns: Vec<_> = data.fields().map(ToString::to_string).collect();
    let busy =
        busy_seconds.each().map(|(stage, busy)| format!("{stage} {:.0}%", 100.0 * busy / seconds));
    let simulated =
        if outcome.simulated { " (simulated: this says nothing about a GPU)" } else { "" };
    let origin = if is_sample { "a sample of " } else { "" };
    let mut lines = vec![
        ("data", format!("{origin}{} rows; {}", count(data.len()), columns.join(", "))),
        ("device", format!("{} ({name})", outcome.device)),
    ];
    lines.extend(fallback.iter().map(|cause| ("", cause.clone())));
    lines.extend([
        ("order", describe_order(plan)),
        ("reading", describe_reading(plan)),
        (
            "rate",
            format!(
                "{} rows/s, {}/s{simulated}",
                count(outcome.rows_per_second as u64),
                size(outcome.bytes_per_second as u64)
            ),
        ),
        ("busy", busy.join(", ")),
        ("slowest", outcome.bottleneck.to_string()),
    ]);
    labelled(lines)
}
