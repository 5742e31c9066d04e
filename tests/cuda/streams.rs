use gpufeed_sim::{Kind, Machine, Party, operations, record};

use crate::consumer::*;
use crate::support::*;

const COPY: Party = Party::Stream(0);
const COMPUTE: Party = Party::Stream(1);
const DOWNLOAD: Party = Party::Stream(2);
const CONSUMER: Party = Party::Stream(3);

#[test]
fn every_event_wait_is_needed() {
    // Each route is tried alone, since the waits of one also order the other.
    let (kernel, copy) = (true, false);
    let waits = [
        (Party::Host, COMPUTE, kernel),
        (COMPUTE, COPY, kernel),
        (COMPUTE, CONSUMER, kernel),
        (COPY, CONSUMER, copy),
        (CONSUMER, COMPUTE, kernel),
        (CONSUMER, COPY, copy),
        (DOWNLOAD, COMPUTE, kernel),
        (DOWNLOAD, COPY, copy),
    ];
    for (waiter, recorder, route) in waits {
        let scenario = || {
            let builder = routes(route, route).prefetch(1);
            if waiter == DOWNLOAD {
                let mut seen = Vec::new();
                for batch in &mut builder.build().unwrap() {
                    seen.extend(batch.unwrap()["y"].to_vec::<u64>().unwrap());
                }
                assert_eq!(seen, Vec::from_iter(0..ROWS));
            } else {
                hasty_epoch(builder);
            }
        };
        // A prefetch thread that happens to be far ahead can stand in for the wait, so try again.
        let failure = (0..20).find_map(|seed| {
            Machine { seed, ..Machine::default() }.run(scenario);
            let machine =
                Machine { seed, ignore_wait: Some((waiter, recorder)), ..Machine::default() };
            machine.try_run(scenario).err()
        });
        let failure = failure.unwrap_or_else(|| {
            panic!("nothing fails if {waiter:?} does not wait for {recorder:?}")
        });
        // A hang or a panic would fail too, but would not show what the wait is for. A thread asks for
        // its slot's times before it writes there, so the driver's "not ready" comes before its race.
        let is_early =
            waiter == Party::Host && failure.contains("\"cuEventElapsedTime\", code: 600");
        let is_race = failure.contains("gpufeed-sim: race: ");
        assert!(is_race || is_early, "{waiter:?} and {recorder:?} do not race: {failure}");
    }
}

#[test]
fn the_next_copy_may_run_during_this_step() {
    Machine::default().run(|| {
        // At this depth, the next copy cannot have finished before the step is queued.
        hasty_epoch(two_routes().prefetch(1));
        let all = operations();
        let of = |kind, stream| {
            all.iter()
                .filter(|operation| operation.kind == kind && operation.stream == Some(stream))
                .collect::<Vec<_>>()
        };
        let (uploads, kernels, steps) =
            (of(Kind::Upload, 0), of(Kind::Kernel, 1), of(Kind::DeviceCopy, 3));
        // The next epoch's first batch may have been prefetched before the loader was dropped.
        let counts = (uploads.len(), kernels.len(), steps.len());
        assert!([(50, 25, 50), (52, 26, 50)].contains(&counts), "{counts:?}");
        for batch in 0..24 {
            let next_upload = uploads[2 * batch + 2];
            assert!(
                next_upload.concurrent_with(steps[2 * batch])
                    && next_upload.concurrent_with(kernels[batch]),
                "batch {batch}"
            );
            assert!(kernels[batch].happens_before(steps[2 * batch]));
        }
    });
}

#[test]
fn the_steady_state_copies_from_pinned_memory_and_neither_allocates_nor_blocks_the_consumer() {
    Machine::default().run(|| {
        let mut loader = two_routes().prefetch(4).build().unwrap();
        assert_eq!((record().blocking_streams, record().pageable_copies), (0, 0));
        let mut consumers = [Consumer::new(), Consumer::new()];
        let mut epoch = |consumer: &mut Consumer| {
            loader.iter().try_for_each(|batch| consumer.step(batch?)).unwrap()
        };
        epoch(&mut consumers[0]);
        let before = record();
        epoch(&mut consumers[1]);
        let after = record();
        assert_eq!(
            (after.allocations, after.pageable_copies, after.device_syncs),
            (before.allocations, before.pageable_copies, before.device_syncs)
        );
        assert!(after.pinned_copies > before.pinned_copies + 30);
        // A thread waits for a slot before it fills it again. Threads that polled would burn cores.
        let waiters = &after.host_waits[before.host_waits.len()..];
        assert!(waiters.len() > 15, "only {} waits in 25 batches", waiters.len());
        assert!(waiters.iter().all(|thread| thread == "gpufeed-gather"), "{waiters:?}");
        assert_eq!(after.blocking_streams, consumers.len() as u64);
        consumers.into_iter().for_each(Consumer::finish);
    });
}

#[test]
fn nothing_is_left_behind() {
    Machine::default().run(|| {
        hasty_epoch(two_routes());
        assert!(record().live.is_empty(), "{:?}", record().live);

        // The same holds for a loader that is dropped in mid-epoch, before a batch of its own.
        let mut loader = two_routes().build().unwrap();
        let batch = loader.next_batch().unwrap().unwrap();
        let live = record().live;
        assert!(live.device_allocations > 0 && live.pinned_allocations > 0, "{live:?}");
        drop(loader);
        assert_eq!(batch["y"].to_vec::<u64>().unwrap(), Vec::from_iter(0..16));
        drop(batch);
        assert!(record().live.is_empty(), "{:?}", record().live);
    });
}

#[test]
fn the_plan_is_what_is_allocated() {
    let plan = two_routes().prefetch(4).plan().unwrap();
    let run = |memory_bytes, pinned_bytes| {
        Machine { memory_bytes, pinned_bytes, ..Machine::default() }.try_run(|| {
            let mut loader = two_routes().prefetch(4).build().unwrap();
            assert_eq!(loader.iter().map(Result::unwrap).count(), 25);
        })
    };
    run(plan.device_bytes, plan.pinned_bytes).unwrap();
    assert_says(
        &run(plan.device_bytes - 1, plan.pinned_bytes).unwrap_err(),
        &["the GPU is out of memory", "batch_size"],
    );
    assert_says(
        &run(plan.device_bytes, plan.pinned_bytes - 1).unwrap_err(),
        &["out of pinned host memory", "batch_size"],
    );
}

#[test]
fn a_trials_modes_are_what_they_are_called() {
    use gpufeed::internal::overlap::{Mode, Trial};
    for mode in [Mode::SerialPageable, Mode::SerialPinned, Mode::Overlapped] {
        Machine::default().run(|| {
            let mut trial =
                Trial::new(two_routes().prefetch(1), mode, std::time::Duration::from_micros(50))
                    .unwrap();
            while trial.step().unwrap() {}
            assert!(trial.finish().unwrap().0.busy_seconds.step >= 25.0 * 50e-6);
            let all = operations();
            let steps: Vec<_> = all.iter().filter(|operation| operation.name == "step").collect();
            let overlaps = |step: &&&gpufeed_sim::Operation| {
                all.iter().any(|other| other.kind == Kind::Upload && other.concurrent_with(step))
            };
            let uploads = all.iter().filter(|operation| operation.kind == Kind::Upload);
            assert_eq!((steps.len(), uploads.count() >= 50), (25, true));
            let overlapped = steps.iter().filter(overlaps).count();
            let expected = if mode == Mode::Overlapped { 21..=25 } else { 0..=0 };
            assert!(expected.contains(&overlapped), "{overlapped} steps overlap an upload");
            assert_eq!(record().pageable_copies, if mode == Mode::SerialPageable { 50 } else { 0 });
        });
    }
}
