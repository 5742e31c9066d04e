//! The loader beside a bare gather loop, on data in the page cache.
//!
//! `GPUFEED_BENCH_MB` sets the size of each dataset (1000), and `GPUFEED_BENCH_THREADS` the threads (2).

#![allow(unsafe_code)]

mod bare;
mod workload;

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use bare::Bare;
use criterion::{Criterion, SamplingMode, Throughput};
use gpufeed::{Device, Loader};
use workload::Workload;

const ROUNDS: usize = 15;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| {
        value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number"))
    })
}

fn epoch(loader: &mut Loader) {
    for batch in loader {
        black_box(batch.unwrap());
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let (bytes, threads) =
        (setting("GPUFEED_BENCH_MB", 1000) * 1_000_000, setting("GPUFEED_BENCH_THREADS", 2));
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(3))
        .configure_from_args();
    let mut summary = String::new();
    for workload in Workload::ALL {
        let (folder, rows) = (tempfile::tempdir().unwrap(), bytes / workload.row_bytes());
        // Made only if the filter lets a benchmark of this workload run.
        let mut both = LazyCell::new(|| {
            let files = workload.write(folder.path(), bytes);
            (Bare::new(workload, &files), workload.loader(&files, Device::Cpu, threads))
        });
        let mut group = criterion.benchmark_group(workload.name());
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(rows as u64));
        group.bench_function("bare loop", |bencher| {
            let bare = &both.0;
            bencher.iter(|| bare.epoch(threads));
        });
        group.bench_function("gpufeed", |bencher| {
            let loader = &mut both.1;
            bencher.iter(|| epoch(loader));
        });
        group.finish();

        // Criterion times one after the other. The ratio is taken from epochs that alternate.
        let Some((bare, loader)) = LazyCell::get_mut(&mut both) else { continue };
        let pairs: Vec<_> = (0..ROUNDS)
            .map(|_| (seconds(|| bare.epoch(threads)), seconds(|| epoch(loader))))
            .collect();
        let middle =
            |figure: &dyn Fn(&(f64, f64)) -> f64| median(pairs.iter().map(figure).collect());
        summary += &format!(
            "{:<8} bare loop {:.2}M rows/s, gpufeed {:.2}M rows/s: {:.0}%\n",
            workload.name(),
            middle(&|pair| rows as f64 / pair.0 / 1e6),
            middle(&|pair| rows as f64 / pair.1 / 1e6),
            middle(&|pair| 100.0 * pair.0 / pair.1),
        );
    }
    criterion.final_summary();
    print!("Medians of {ROUNDS} alternating epochs, on {threads} threads (target: 75%)\n{summary}");
}
