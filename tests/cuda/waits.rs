//! Each wait for an event is dropped in turn, and something must then race.

use gpufeed::Device;
use gpufeed_sim::{Machine, Party};

use crate::consumer::*;

const COPY: Party = Party::Stream(0);
const COMPUTE: Party = Party::Stream(1);
const DOWNLOAD: Party = Party::Stream(2);
const CONSUMER: Party = Party::Stream(3);
const OTHER_CONSUMER: Party = Party::Stream(4);

/// A hang or a panic is a failure too, but does not show what a wait is for.
fn shows_race(failure: &str) -> bool {
    // A thread that takes a slot too early asks for its times first, so the driver's "not ready" may
    // come before the race.
    let signs = ["gpufeed-sim: race: ", "saw wrong rows", "\"cuEventElapsedTime\", code: 600"];
    signs.iter().any(|sign| failure.contains(sign))
}

fn needs(waits: &[(Party, Party)], scenario: impl Fn()) {
    for &(waiter, recorder) in waits {
        // Threads take turns by chance. One that is far ahead can stand in for the wait, and a slot
        // can be freed before its copy gets to race, so try again.
        let mut last = Ok(());
        let races = (0..20).any(|seed| {
            let machine = || Machine { seed, driver_version: 12050, ..Machine::default() };
            machine().run(&scenario);
            last =
                Machine { ignore_wait: Some((waiter, recorder)), ..machine() }.try_run(&scenario);
            last.as_ref().is_err_and(|failure| shows_race(failure))
        });
        let last = last.err().unwrap_or_else(|| "nothing fails".into());
        assert!(races, "no race if {waiter:?} does not wait for {recorder:?}: {last}");
    }
}

#[test]
fn every_wait_of_a_lent_batch_is_needed() {
    let waits = [(Party::Host, COMPUTE), (COMPUTE, COPY), (COMPUTE, CONSUMER), (CONSUMER, COMPUTE)];
    for is_resident in [false, true] {
        // With one batch in stock, no other wait comes between a buffer's reader and its next writer.
        let builder = || two_routes().prefetch(1).held_batches(1).resident(is_resident);
        needs(&waits, || hasty_epoch(builder()));
    }
}

#[test]
fn every_wait_of_a_written_batch_is_needed() {
    let waits = [(Party::Host, CONSUMER), (CONSUMER, COPY)];
    needs(&waits, || written_epoch(two_routes().prefetch(1)));
}

#[test]
fn a_download_waits_for_its_batch() {
    needs(&[(DOWNLOAD, COMPUTE)], || {
        let mut loader = two_routes().prefetch(1).build().unwrap();
        let seen = loader.iter().flat_map(|batch| batch.unwrap()["y"].to_vec::<u64>().unwrap());
        assert!(seen.eq(0..ROWS));
    });
}

#[test]
fn a_slot_whose_batch_was_never_written_waits_for_its_copy() {
    needs(&[(Party::Host, COPY)], || {
        let mut loader = two_routes().prefetch(1).build().unwrap();
        assert_eq!(std::iter::from_fn(|| loader.next_pending().unwrap()).count(), 25);
    });
}

#[test]
fn a_second_write_follows_the_first() {
    needs(&[(OTHER_CONSUMER, CONSUMER)], || {
        let mut loader = two_routes().prefetch(1).build().unwrap();
        let (mut first, mut second) = (Consumer::new(), Consumer::new());
        while let Some(mut pending) = loader.next_pending().unwrap() {
            first.write(&mut pending, [true, false]).unwrap();
            second.write(&mut pending, [false, true]).unwrap();
        }
        first.finish_columns([true, false]);
        second.finish_columns([false, true]);
    });
}

#[test]
fn a_column_may_be_reused_while_another_of_its_batch_is_kept() {
    needs(&[(COMPUTE, CONSUMER)], || {
        let mut loader = two_routes().prefetch(1).held_batches(1).build().unwrap();
        let (mut consumer, mut kept) = (Consumer::new(), Vec::new());
        for batch in &mut loader {
            let (mut batch, stream) = (batch.unwrap(), consumer.stream.clone());
            for (number, name) in ["x", "y"].into_iter().enumerate() {
                consumer.read(number, &batch[name].on_stream(&stream).unwrap()).unwrap();
            }
            kept.push(batch.take("y").unwrap());
        }
        consumer.finish();
    });
}

/// The consumer's stream is only told to wait, so the loader cannot know who reads.
fn shared_epoch() {
    let mut loader = two_routes().device(Device::Cuda(0)).prefetch(1).build().unwrap();
    let mut consumer = Consumer::new();
    for batch in &mut loader {
        for (number, column) in batch.unwrap().columns().iter().enumerate() {
            // SAFETY: the stream is alive, and belongs to the primary context.
            let view = unsafe { column.on_any_stream(Some(consumer.stream.as_inner().cast())) };
            consumer.read(number, &view.unwrap()).unwrap();
        }
    }
    consumer.finish();
}

#[test]
fn every_wait_of_a_shared_batch_is_needed() {
    needs(&[(COMPUTE, Party::Context), (CONSUMER, COMPUTE)], shared_epoch);
}

#[test]
fn only_an_old_driver_makes_the_host_wait_for_unknown_streams() {
    for (driver_version, waits) in [(12040, true), (12050, false)] {
        Machine { driver_version, ..Machine::default() }.run(|| {
            shared_epoch();
            // Freeing the buffers at the end waits once for each.
            let syncs = gpufeed_sim::record().calls["cuCtxSynchronize"];
            assert_eq!(syncs > 6, waits, "{syncs}");
        });
    }
}
