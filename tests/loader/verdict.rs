//! One stage is made so slow that no machine can change which is the slowest.

use std::fs::OpenOptions;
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
