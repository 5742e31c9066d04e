use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crossbeam::channel::unbounded;
use gpufeed::{BoxError, DType, Dataset, Field, Shuffle, Source};

use crate::support::*;

/// Numbered rows, which calls `before` whenever `x` is read.
pub struct Counting<F> {
    pub rows: u64,
    pub before: F,
}

impl<F: Fn(Range<u64>) -> Result<(), BoxError> + Send + Sync + 'static> Source for Counting<F> {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("x", DType::U32, [3]), Field::new("y", DType::U64, [])]
    }

    fn read(&self, column: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        if column == 0 {
            (self.before)(rows.clone())?;
            out.copy_from_slice(bytemuck::cast_slice(&x_values(rows, 3)));
        } else {
            out.copy_from_slice(bytemuck::cast_slice(&Vec::from_iter(rows)));
        }
        Ok(())
    }
}

pub fn counting(
    rows: u64,
    before: impl Fn(Range<u64>) -> Result<(), BoxError> + Send + Sync + 'static,
) -> Dataset {
    Dataset::from_source(Counting { rows, before }).unwrap()
}

#[test]
fn a_source_streams_as_an_array_does() {
    let (source, memory) = (counting(500, |_| Ok(())), numbered(500, 3));
    let mixed = memory.select(["y"]).unwrap().join(source.select(["x"]).unwrap()).unwrap();
    for shuffle in [Shuffle::None, Shuffle::Full, Shuffle::Block] {
        let seen = |data: &Dataset| {
            epoch(
                &mut on_cpu(&data.split(0.1, 2).unwrap().0, 32)
                    .shuffle(shuffle)
                    .lanes(4)
                    .block_rows(16)
                    .build()
                    .unwrap(),
            )
        };
        assert_eq!([seen(&source), seen(&mixed)], [seen(&memory), seen(&memory)]);
    }
}

#[test]
fn an_error_or_panic_on_a_prefetch_thread_reaches_the_caller_and_loses_no_row() {
    for (shuffle, panics) in [Shuffle::None, Shuffle::Full, Shuffle::Block]
        .into_iter()
        .flat_map(|shuffle| [(shuffle, false), (shuffle, true)])
    {
        let broken = Arc::new(AtomicBool::new(true));
        let is_broken = Arc::clone(&broken);
        let data = counting(500, move |rows| match rows.contains(&321) && is_broken.load(SeqCst) {
            true if panics => panic!("the disk is on fire"),
            true => Err("the disk is on fire".into()),
            false => Ok(()),
        });
        let mut loader =
            on_cpu(&data, 16).shuffle(shuffle).lanes(4).block_rows(16).build().unwrap();
        let mut seen = Vec::new();
        let error = loader
            .iter()
            .find_map(|batch| batch.map(|batch| seen.extend(rows_of(&batch))).err())
            .unwrap();
        assert_says(
            &error.to_string(),
            &["the disk is on fire", if panics { "panicked" } else { "source failed" }],
        );
        assert!(loader.next_batch().is_err());
        broken.store(false, SeqCst);
        seen.extend(epoch(&mut loader));
        assert_eq!(sorted(seen), Vec::from_iter(0..500));
    }
}

#[test]
fn the_next_epoch_is_read_before_it_is_asked_for() {
    let (tell, reads) = unbounded();
    let data = counting(64, move |rows| Ok(tell.send(rows.start)?));
    let mut loader = on_cpu(&data, 16).block_rows(16).build().unwrap();
    assert_eq!(loader.iter().take(4).count(), 4);
    let reads = std::iter::from_fn(|| reads.recv_timeout(Duration::from_secs(60)).ok());
    assert!(reads.filter(|&start| start == 0).nth(1).is_some());
}

#[test]
fn a_wait_can_time_out_while_a_read_is_stuck() {
    let (release, gate) = unbounded::<()>();
    let data = counting(64, move |_| gate.recv().or(Ok(())));
    let mut loader = on_cpu(&data, 16).build().unwrap();
    assert!(!loader.wait(Duration::from_millis(20)));
    drop(release);
    assert_eq!(epoch(&mut loader), Vec::from_iter(0..64));
}

#[test]
fn dropping_the_loader_joins_every_thread() {
    let token = Arc::new(());
    let held = Arc::clone(&token);
    let data = counting(5000, move |_| {
        let _ = &held;
        Ok(())
    });
    let mut loader = on_cpu(&data, 16).block_rows(8).build().unwrap();
    let _batch = loader.next_batch().unwrap();
    drop((loader, data));
    // Each thread holds the source, and so the token.
    assert_eq!(Arc::strong_count(&token), 1);
}
