//! `gpufeed bench`.

mod kernels;
mod pass;
mod summary;
mod svg;
mod sweep;
mod timeline;
mod trace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use gpufeed::internal::overlap::{Mode, copy_rates};
use gpufeed::internal::plain;
use gpufeed::{ColumnPlan, Dataset, Device, DeviceInfo, Plan};
use pass::{Length, Pass};
use summary::Summary;

use crate::data::Data;
use crate::options::Options;
use crate::output::Output;
use crate::sample;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed bench
  gpufeed bench x=images.npy y=labels.npy --batch-size 512 --step-ms 5 --svg overlap.svg
  gpufeed bench 'x=shards/x-*.npy' --memory-limit 1GiB --mode overlapped --json
  gpufeed bench x=images.npy --sweep
  gpufeed bench photos/train --step-ms 80 --seconds 10
  gpufeed bench corpus --ragged input_ids --pack 2048 --batch-size 8
  gpufeed bench corpus --ragged input_ids --pad-to-longest --bucket-by input_ids";

/// The plain copies are as large as a batch, within these bounds.
const COPY_BYTES: std::ops::RangeInclusive<usize> = 1 << 20..=64 << 20;

/// Only this many rows are measured, since measuring all rows of a TFRecord file would read it once
/// more.
const MEASURED_ROWS: u64 = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: Data,
    /// Rows in the sample dataset
    #[arg(long, default_value_t = 50_000, value_name = "ROWS", value_parser = clap::value_parser!(u64).range(1..=1 << 32), conflicts_with = "data")]
    sample_rows: u64,
    /// The stand-in training step: a kernel on a GPU, a wait on the CPU
    #[arg(long, default_value = "0", value_name = "MS", value_parser = |text: &str| duration(text, 1e-3))]
    step_ms: Duration,
    /// Time this pass alone: overlapped, serial-pinned or serial-pageable
    #[arg(long)]
    mode: Option<Mode>,
    /// Epochs to stream [default: one, or a second's worth if the data is in memory]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    epochs: Option<u64>,
    /// End a pass after this long, even in mid-epoch
    #[arg(long, value_parser = |text: &str| duration(text, 1.0))]
    seconds: Option<Duration>,
    /// Try other values of these settings, one at a time [default: all three]
    #[arg(long, num_args = 0..=1, value_delimiter = ',', default_missing_values = ["batch-size", "prefetch", "threads"], value_name = "SETTINGS", conflicts_with_all = ["svg", "trace"])]
    sweep: Vec<sweep::Setting>,
    /// Time each of gpufeed's kinds of kernel against the GPU's own copy. Of the loader's flags, only --device applies
    #[arg(long, conflicts_with_all = ["data", "sweep", "svg", "trace", "mode", "step_ms", "seconds"])]
    kernels: bool,
    /// Draw the passes' timelines in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write a trace for Perfetto to this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    loader: Options,
}

fn duration(text: &str, unit_seconds: f64) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? * unit_seconds)?)
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    if args.kernels {
        return kernels::run(args, output);
    }
    let (data, _files) = if args.data.is_empty() {
        sample::make(args.sample_rows).map(|(data, files)| (data, Some(files)))?
    } else {
        (args.data.open()?, None)
    };
    let recipe = args.loader.recipe(&data);
    if !args.sweep.is_empty() {
        return sweep::run(args, &data, recipe, output);
    }

    // Overlapped goes first, so that a cold page cache never flatters the speed-up.
    let (builder, length) = (
        args.loader.builder(&data),
        Length { epochs: args.epochs, time: args.seconds, batches: None },
    );
    let first = Pass::run(builder.clone(), args.mode.unwrap_or_default(), args.step_ms, length)?;
    let device = first.report.device.device;
    let serial: &[_] = match (args.mode, device) {
        (Some(_), _) => &[],
        (None, Device::Cpu) => &[Mode::SerialPageable],
        (None, _) => &[Mode::SerialPinned, Mode::SerialPageable],
    };
    let length = length.of_serial(first.report.batches);
    let list_bytes = list_bytes(&data)?;
    let batch_bytes = ((row_bytes(&data, &first.report.plan) + list_bytes) as usize)
        .saturating_mul(args.loader.batch_size);
    let mut passes = vec![first];
    for &mode in serial {
        passes.insert(0, Pass::run(builder.clone().device(device), mode, args.step_ms, length)?);
    }
    let plain_copies =
        copy_rates(device, batch_bytes.clamp(*COPY_BYTES.start(), *COPY_BYTES.end()))?;

    let summary =
        Summary::new(&data, args.data.is_empty(), recipe, &passes, plain_copies, list_bytes);
    let written = [
        write(args.svg.as_deref(), || svg::draw(&summary)),
        write(args.trace.as_deref(), || trace::json(&summary)),
    ];
    let written = written.into_iter().collect::<Result<()>>();
    // The figures are worth having even if a file could not be written.
    if written.is_ok() || !output.json {
        output.result(&summary, || summary.text())?;
    }
    written
}

fn write(path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<()> {
    path.map_or(Ok(()), |path| {
        std::fs::write(path, contents())
            .with_context(|| format!("cannot write {}", plain(path.display())))
    })
}

/// The bytes that an average row has in its ragged columns, going by rows that are spread evenly.
fn list_bytes(data: &Dataset) -> Result<f64> {
    let rows = data.distinct_rows();
    let sample = data.take((0..rows).step_by(rows.div_ceil(MEASURED_ROWS) as usize))?;
    let mut bytes = 0.0;
    for field in data.fields().filter(|field| field.is_ragged) {
        let items: f64 = sample.lengths(&field.name)?.into_iter().map(f64::from).sum();
        bytes += items * field.row_bytes() as f64;
    }
    Ok(bytes / sample.distinct_rows() as f64)
}

/// The bytes of a row, without the ragged columns and those that the loader makes of them. An
/// encoded image counts as the pixels that are cut from it.
fn row_bytes(data: &Dataset, plan: &Plan) -> f64 {
    let fixed = data.fields().filter(|field| !field.is_ragged);
    let fixed: HashSet<_> = fixed.map(|field| &field.name).collect();
    let bytes = |ColumnPlan { stored, sent_bytes, .. }: &ColumnPlan| {
        if stored.is_encoded { *sent_bytes } else { stored.row_bytes() }
    };
    plan.columns
        .iter()
        .filter(|it| fixed.contains(&it.stored.name))
        .map(|column| bytes(column) as f64)
        .sum()
}

/// Whether the driver is the tests' simulator, whose times say nothing about a GPU.
fn is_simulated(device: &DeviceInfo) -> bool {
    device.name.contains("Simulated")
}

fn describe_device(device: &DeviceInfo) -> String {
    let caveat = if is_simulated(device) {
        "; simulated, so these figures say nothing about a GPU"
    } else {
        ""
    };
    format!("{} ({}){caveat}", device.device, device.name)
}
