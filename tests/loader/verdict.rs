//! One stage is made so slow that no machine can change which is the slowest.

use std::fs::OpenOptions;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use gpufeed::internal::overlap::{Mode, Span, Trial};
use gpufeed::{DType, Dataset, LoaderBuilder, Report, Shuffle, Stage, Transform};

use crate::sources::counting;
use crate::support::*;

const SLOW: Duration = Duration::from_millis(40);

fn trial(builder: LoaderBuilder, mode: Mode, step: Duration) -> (Report, Vec<Span>) {
    let mut trial = Trial::new(builder.threads(1), mode, step).unwrap();
    assert!((0..12).all(|_| trial.step().unwrap()));
    trial.finish().unwrap()
}

#[test]
fn the_verdict_names_the_stage_that_was_made_slow() {
    let slow_disk = counting(100, |_| {
        sleep(SLOW);
        Ok(())
    });
    let slow_kernel = ptx::add(ptx::ADD, "add").cpu_twin(|_: &[f32], _: &mut [f32]| sleep(SLOW));
    let floats = samples::column(DType::F32, 100, &[7]).0;
    for (builder, step, stage, words) in [
        (on_cpu(&slow_disk, 2).block_rows(2), Duration::ZERO, Stage::Read, ["Reading", "cores"]),
        (
            on_cpu(&floats, 1).transform("x", [Transform::custom(slow_kernel)]),
            Duration::ZERO,
            Stage::Gather,
            ["transforming", "cores"],
        ),
        (on_cpu(&floats, 1), SLOW, Stage::Step, ["Your step", "save at most"]),
    ] {
        let (report, _) = trial(builder, Mode::Overlapped, step);
        assert_eq!((report.bottleneck, report.batches), (stage, 12), "{report:?}");
        assert_says(&report.verdict, &words);
    }
}

#[test]
fn a_loader_reports_a_slow_step_from_inside_a_loop() {
    let mut loader = on_cpu(&numbered(100, 1), 10).build().unwrap();
    loader.iter().for_each(|_| sleep(SLOW));
    assert_eq!(loader.report().bottleneck, Stage::Step);
}

#[test]
fn a_full_shuffle_beyond_memory_is_called_thrashing() {
    let folder = folder();
    let path = save(&folder, "x.npy", npy("|u1", &[1 << 40], &[]));
    OpenOptions::new().write(true).open(&path).unwrap().set_len(128 + (1 << 40)).unwrap();
    let builder = on_cpu(&Dataset::open(path).unwrap(), 2000).shuffle(Shuffle::Full);
    assert_says(
        &trial(builder, Mode::Overlapped, Duration::ZERO).0.verdict,
        &["thrashing the disk", "shuffle to block"],
    );
}

#[test]
fn a_serial_pass_never_gathers_during_a_step() {
    let (_, spans) =
        trial(on_cpu(&numbered(100, 100), 4), Mode::SerialPinned, Duration::from_millis(1));
    assert_eq!(spans.iter().filter(|span| span.stage == Stage::Gather).count(), 12);
    assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "{spans:?}");
}

/// A source that waits in each call, with the count of its calls and the most that overlapped.
fn waiting(rows: u64) -> (Dataset, Arc<[AtomicU64; 3]>) {
    let counts = Arc::<[AtomicU64; 3]>::default();
    let own = Arc::clone(&counts);
    let data = counting(rows, move |_| {
        let [calls, most, now] = &*own;
        calls.fetch_add(1, Relaxed);
        most.fetch_max(now.fetch_add(1, Relaxed) + 1, Relaxed);
        sleep(SLOW);
        now.fetch_sub(1, Relaxed);
        Ok(())
    });
    (data.select(["x"]).unwrap(), counts)
}

#[test]
fn the_advice_for_a_source_that_waits_does_what_it_says() {
    let run = |change: &dyn Fn(LoaderBuilder) -> LoaderBuilder| {
        let (data, counts) = waiting(1 << 40);
        let builder = on_cpu(&data, 2).shuffle(Shuffle::Full).lanes(1).threads(2).prefetch(2);
        let mut loader = change(builder).build().unwrap();
        assert_eq!(loader.iter().take(16).count(), 16);
        (loader.report(), counts[0].load(Relaxed), counts[1].load(Relaxed))
    };
    let (report, calls, most) = run(&|builder| builder);
    assert_eq!((report.slow_column.as_deref(), most), (Some("x"), 2));
    assert!(calls >= 32 && report.processor_seconds < report.seconds / 2.0, "{report:?}");
    assert_says(
        &report.verdict,
        &["column \"x\"", "shuffle to block", "threads from 2 to 16 and prefetch to 32"],
    );
    assert!(run(&|builder| builder.threads(16).prefetch(32)).2 > 8);

    let (report, calls, _) = run(&|builder| builder.shuffle(Shuffle::Block).block_rows(4));
    assert!((8..32).contains(&calls), "{calls}");
    assert_says(&report.verdict, &["raise block_rows"]);
    assert!(run(&|builder| builder.shuffle(Shuffle::Block).block_rows(1000)).1 < calls);
}

#[test]
fn the_slow_one_of_several_sources_is_named() {
    let quick = counting(1 << 40, |_| Ok(())).select(["y"]).unwrap();
    let data = quick.join(waiting(1 << 40).0).unwrap();
    let (report, _) =
        trial(on_cpu(&data, 1).shuffle(Shuffle::Full), Mode::Overlapped, Duration::ZERO);
    assert_eq!(report.slow_column.as_deref(), Some("x"));
}

#[test]
fn a_pause_between_passes_is_no_step() {
    const PAUSE: Duration = Duration::from_millis(500);
    let mut loader = on_cpu(&numbered(4, 1), 2).build().unwrap();
    for taken in [3, 2, 1] {
        loader.iter().take(taken).for_each(drop);
        sleep(PAUSE);
    }
    loader.iter().for_each(|_| sleep(SLOW));
    let step = Duration::from_secs_f64(loader.report().busy_seconds.step);
    assert!((2 * SLOW..PAUSE).contains(&step), "{step:?}");
}

#[test]
fn a_report_that_is_taken_starts_the_next_from_nothing() {
    let mut loader = on_cpu(&waiting(8).0, 2).block_rows(2).build().unwrap();
    assert_eq!(loader.iter().count(), 4);
    assert_eq!(loader.take_report().scalars()["rows"], 8.0);
    let scalars = loader.report().scalars();
    assert_eq!(["rows", "batches", "seconds", "step_seconds"].map(|name| scalars[name]), [0.0; 4]);
    assert_eq!((loader.iter().take(1).count(), loader.report().rows), (1, 2));
}
