//! `--sweep`: one setting varied at a time.

use std::time::Duration;

use anyhow::Result;
use gpufeed::{Dataset, Error, Stage};
use serde::Serialize;
use serde_json::json;

use super::pass::{Length, Pass};
use super::{Args, describe_device, is_simulated};
use crate::output::{Output, count, labelled, progress};
use crate::recipe::Recipe;

const TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    BatchSize,
    Prefetch,
    Threads,
}

#[derive(Serialize)]
struct Point {
    varied: Setting,
    batch_size: usize,
    prefetch: usize,
    threads: usize,
    rows_per_second: f64,
    bottleneck: Stage,
}

pub fn run(args: &Args, data: &Dataset, recipe: Option<Recipe>, output: Output) -> Result<()> {
    let length = Length {
        epochs: args.epochs.or(Some(u64::MAX)),
        time: args.seconds.or(Some(TIME)),
        batches: None,
    };
    let time = |options: &crate::options::Options| {
        Pass::run(options.builder(data), args.mode.unwrap_or_default(), args.step_ms, length)
    };
    // This also warms the page cache for the rest.
    let given = time(&args.loader)?.report;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let values = |setting| -> Vec<usize> {
        match setting {
            Setting::BatchSize => (0..5)
                .map(|shift| args.loader.batch_size.saturating_mul(1 << shift) / 4)
                .filter(|&rows| rows > 0)
                .collect(),
            Setting::Prefetch => vec![1, 2, 4, 8, 16, 32],
            Setting::Threads => {
                (0..6).map(|shift| 1 << shift).filter(|&threads| threads <= 2 * cores).collect()
            }
        }
    };
    let tries: Vec<_> = args
        .sweep
        .iter()
        .flat_map(|&setting| values(setting).into_iter().map(move |value| (setting, value)))
        .collect();

    let mut points = Vec::new();
    for (varied, value) in progress("sweep", tries.len() as u64).wrap_iter(tries.into_iter()) {
        let mut options = args.loader.clone();
        options.device = given.device.device;
        match varied {
            Setting::BatchSize => options.batch_size = value,
            Setting::Prefetch => options.prefetch = Some(value),
            Setting::Threads => options.threads = Some(value),
        }
        let report = match time(&options) {
            Err(cause @ (Error::Memory(_) | Error::Setting { .. })) => {
                eprintln!("left out: {cause}");
                continue;
            }
            pass => pass?.report,
        };
        let (prefetch, threads) = (report.plan.prefetch, report.plan.threads);
        points.push(Point {
            varied,
            batch_size: options.batch_size,
            prefetch,
            threads,
            rows_per_second: report.rows_per_second,
            bottleneck: report.bottleneck,
        });
    }

    let best = points.iter().max_by(|a, b| a.rows_per_second.total_cmp(&b.rows_per_second));
    let document = json!({
        "device": given.device.device, "simulated": is_simulated(&given.device), "rows": data.len(),
        "rows_per_second": given.rows_per_second, "bottleneck": given.bottleneck, "sweep": points, "best": best,
        "recipe": recipe,
    });
    output.result(&document, || {
        let line = |point: &Point| {
            format!(
                "{:>10}{:>10}{:>9}{:>13}  {}\n",
                point.batch_size,
                point.prefetch,
                point.threads,
                count(point.rows_per_second as u64),
                point.bottleneck
            )
        };
        let flags = |best: &Point| {
            (
                "fastest",
                format!(
                    "--batch-size {} --prefetch {} --threads {}",
                    best.batch_size, best.prefetch, best.threads
                ),
            )
        };
        let head = labelled([("device", describe_device(&given.device))])
            + &labelled(recipe.map(|recipe| ("recipe", recipe.to_string())));
        format!(
            "{head}\nbatch size  prefetch  threads       rows/s  slowest\n{}\n{}",
            points.iter().map(line).collect::<String>(),
            labelled(best.map(flags))
        )
    })
}
