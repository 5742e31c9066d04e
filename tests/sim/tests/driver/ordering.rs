//! Deferral, races and time.

use std::collections::BTreeSet;

use gpufeed_sim::{Kind, Machine, Party, operations};

use crate::cuda::{self, LEGACY, PER_THREAD, Pinned};
use crate::{assert_fails, seeded};

/// Uploads on stream 0, downloads on stream 1 and reuses the source, with every wait in place.
fn pipeline() {
    let _context = cuda::open();
    let (first, second) = (cuda::stream(), cuda::stream());
    let device = cuda::alloc(64).unwrap();
    let (source, result) = (Pinned::new(64, 7).unwrap(), Pinned::new(64, 0).unwrap());
    source.upload(device, first);
    let uploaded = cuda::mark(first);
    cuda::stream_wait(second, uploaded);
    result.download(device, second);
    cuda::host_wait(uploaded);
    source.fill(8);
    cuda::synchronize(second).unwrap();
    assert_eq!(result.first(), 7);
}

#[test]
fn work_runs_only_when_it_is_waited_for() {
    Machine::default().run(|| {
        let _context = cuda::open();
        let (stream, other, device) = (cuda::stream(), cuda::stream(), cuda::alloc(8).unwrap());
        let result = Pinned::new(8, 0).unwrap();
        cuda::memset(device, 5, 8, stream);
        result.download(device, stream);
        cuda::synchronize(other).unwrap();
        assert_eq!(result.first(), 0);
        cuda::synchronize(stream).unwrap();
        assert_eq!(result.first(), 5);
    });
}

#[test]
fn the_seed_chooses_what_runs_unasked() {
    let deferred = |machine: Machine| {
        let outcome = machine.try_run(|| {
            let _context = cuda::open();
            let result = Pinned::new(8, 0).unwrap();
            result.download(cuda::alloc(8).unwrap(), cuda::stream());
            assert_eq!(result.first(), 0);
        });
        outcome.is_ok()
    };
    assert_eq!(seeded().map(deferred).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn a_pipeline_with_all_its_waits_is_clean() {
    seeded().for_each(|machine| machine.run(pipeline));
}

#[test]
fn a_missing_stream_wait_is_a_race_in_every_schedule() {
    for machine in seeded() {
        let ignore_wait = Some((Party::Stream(1), Party::Stream(0)));
        assert_fails(&Machine { ignore_wait, ..machine }, "race: nothing orders", pipeline);
    }
}

#[test]
fn a_missing_host_wait_is_a_race_in_every_schedule() {
    for machine in seeded() {
        let ignore_wait = Some((Party::Host, Party::Stream(0)));
        assert_fails(&Machine { ignore_wait, ..machine }, "changed the pinned source", pipeline);
    }
}

#[test]
fn a_wait_is_for_the_record_that_it_saw() {
    assert_fails(&Machine::default(), "race", || {
        let _context = cuda::open();
        let (first, second, device) = (cuda::stream(), cuda::stream(), cuda::alloc(8).unwrap());
        let event = cuda::mark(first);
        cuda::stream_wait(second, event);
        cuda::memset(device, 1, 8, first);
        cuda::record_again(event, first);
        cuda::memset(device, 2, 8, second);
    });
}

#[test]
fn kernels_race_only_on_the_very_bytes_that_they_share() {
    let interleave = |offset| {
        let _context = cuda::open();
        let device = cuda::alloc(1024).unwrap();
        let body = "mad.wide.u32 %rd1, %r0, 2, %rd0; st.global.u8 [%rd1], %r0;";
        cuda::run(body, 100, cuda::stream(), device);
        cuda::run(body, 100, cuda::stream(), device + offset);
    };
    for machine in seeded() {
        machine.run(|| interleave(1));
        assert_fails(&machine, "at bytes 198..199", || interleave(198));
    }
}

#[test]
fn default_streams_take_turns_with_blocking_streams_only() {
    let take_turns = |other| {
        let device = cuda::alloc(8).unwrap();
        cuda::memset(device, 1, 8, other);
        cuda::memset(device, 2, 8, LEGACY);
        cuda::memset(device, 3, 4, other);
        assert_eq!(cuda::read(device, 8).unwrap(), [3, 3, 3, 3, 2, 2, 2, 2]);
    };
    for machine in seeded() {
        machine.run(|| {
            let _context = cuda::open();
            take_turns(cuda::blocking_stream());
            take_turns(PER_THREAD);
        });
        assert_fails(&machine, "race", || {
            let _context = cuda::open();
            take_turns(cuda::stream());
        });
    }
}

#[test]
fn a_plain_upload_of_pageable_memory_may_still_be_on_its_way() {
    assert_fails(&Machine::default(), "race", || {
        let _context = cuda::open();
        let device = cuda::alloc(8).unwrap();
        cuda::write(device, &[1; 8]).unwrap();
        Pinned::new(8, 0).unwrap().download(device, cuda::stream());
    });
}

#[test]
fn polling_ends_and_orders_what_follows() {
    for machine in seeded() {
        machine.run(|| {
            let _context = cuda::open();
            let (stream, device) = (cuda::stream(), cuda::alloc(8).unwrap());
            cuda::memset(device, 1, 8, stream);
            let event = cuda::mark(stream);
            assert!((0..3).any(|_| cuda::query(event).is_ok()));
            assert_eq!(cuda::read(device, 8).unwrap(), [1; 8]);
        });
    }
}

#[test]
fn the_device_may_refill_a_pinned_source_in_stream_order() {
    Machine::default().run(|| {
        let _context = cuda::open();
        let (device, pinned) = (cuda::alloc(8).unwrap(), Pinned::new(8, 0).unwrap());
        cuda::run("st.global.u8 [%rd0], 9;", 1, LEGACY, pinned.device_address());
        pinned.upload(device, LEGACY);
        assert_eq!(cuda::read(device, 2).unwrap(), [9, 0]);
    });
}

#[test]
fn operations_say_what_may_overlap() {
    Machine::default().run(|| {
        let _context = cuda::open();
        let (copy, compute) = (cuda::stream(), cuda::stream());
        let source = Pinned::new(16, 1).unwrap();
        source.upload(cuda::alloc(16).unwrap(), copy);
        cuda::stream_wait(compute, cuda::mark(copy));
        cuda::run("ret;", 1, compute, 0);
        source.upload(cuda::alloc(16).unwrap(), copy);
        let [first, step, second] = &operations()[..] else { panic!("three were enqueued") };
        assert_eq!((first.kind, first.stream, first.bytes), (Kind::Upload, Some(0), 16));
        assert_eq!((step.kind, step.stream, &*step.name), (Kind::Kernel, Some(1), "k"));
        assert!(first.happens_before(step) && !first.concurrent_with(step));
        assert!(second.concurrent_with(step) && !step.happens_before(second));
    });
}

#[test]
fn events_time_a_kernel_that_spins_on_the_clock() {
    Machine::default().run(|| {
        let _context = cuda::open();
        let spin = "mov.u64 %rd1, %globaltimer; add.u64 %rd1, %rd1, %rd0;
            again: mov.u64 %rd2, %globaltimer; setp.lt.u64 %p0, %rd2, %rd1; @%p0 bra again;";
        let start = cuda::mark(LEGACY);
        cuda::run(spin, 1, LEGACY, 20_000_000);
        let end = cuda::mark(LEGACY);
        assert_eq!(cuda::elapsed_ms(start, end), Err(600));
        cuda::host_wait(end);
        assert!((20.0..20.1).contains(&cuda::elapsed_ms(start, end).unwrap()));
    });
}
