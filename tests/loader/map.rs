//! A user's function on whole batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpufeed::{BoxError, Error, HostBatch, Io, Loader, Pad, Shuffle, Transform as T};

use crate::support::lists::*;
use crate::support::*;

type Outcome = Result<(), BoxError>;

/// Adds each row's first value, and the batch's seed.
fn add_columns(batch: &mut HostBatch) -> Outcome {
    let (rows, width) = (batch.rows(), batch.shape("x")?[1]);
    let firsts = batch.get::<u32>("x")?.iter().step_by(width).copied().collect();
    batch.insert("first", &[rows], firsts)?;
    Ok(batch.insert("seed", &[rows], vec![batch.seed(); rows])?)
}

fn seeds(loader: &mut Loader, batches: usize) -> Vec<u64> {
    // Unlike a new pass, this goes on where the loader is.
    let taken = std::iter::repeat_with(|| loader.next_batch().unwrap()).flatten().take(batches);
    taken.map(|batch| batch["seed"].to_vec().unwrap()[0]).collect()
}

#[test]
fn it_comes_before_the_transforms_and_keeps_the_order_of_every_supply() {
    let (data, _folder) = numbered_files(&[130, 70], 4);
    for shuffle in [Shuffle::None, Shuffle::Full, Shuffle::Block] {
        for io in [Io::Map, Io::Read] {
            let plain = on_cpu(&data, 16).shuffle(shuffle).io(io).lanes(4).world_size(2).rank(1);
            let mapped = plain.clone().map(add_columns).transform("first", [T::scale(2.0)]);
            let (mut plain, mut mapped) = (plain.build().unwrap(), mapped.build().unwrap());
            for (ours, theirs) in mapped.repeat().zip(plain.repeat()).take(15) {
                let (ours, rows) = (ours.unwrap(), rows_of(&theirs.unwrap()));
                assert_eq!(rows_of(&ours), rows);
                let doubled = Vec::from_iter(rows.iter().map(|&row| 2.0 * value(row, 0) as f32));
                assert_eq!(ours["first"].as_slice::<f32>().unwrap(), doubled);
            }
            assert!(
                mapped.report().busy_seconds.map > 0.0 && plain.report().busy_seconds.map == 0.0
            );
        }
    }
}

#[test]
fn its_seeds_differ_between_batches_and_come_again_after_a_resume() {
    let builder = on_cpu(&numbered(40, 2), 4).shuffle(true).world_size(2).map(add_columns);
    let mut loader = builder.clone().threads(3).build().unwrap();
    let (early, checkpoint) = (seeds(&mut loader, 3), loader.checkpoint());
    let later = seeds(&mut loader, 9);
    let mut resumed = builder.clone().seed(5).threads(1).build().unwrap();
    resumed.restore(&checkpoint).unwrap();
    assert_eq!(seeds(&mut resumed, 9), later);
    let other = seeds(&mut builder.rank(1).build().unwrap(), 12);
    let mut all = sorted([early, later, other].concat());
    all.dedup();
    assert_eq!(all.len(), 24);
}

#[test]
fn its_error_comes_in_its_batchs_place_and_loses_nothing() {
    let fails = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&fails);
    let builder = on_cpu(&numbered(12, 2), 4).map(move |batch| {
        match batch.get::<u32>("x")?[0] == value(4, 0) && flag.load(Relaxed) {
            true => Err("a bad row".into()),
            false => Ok(()),
        }
    });
    let mut loader = builder.build().unwrap();
    assert_eq!(rows_of(&loader.next_batch().unwrap().unwrap()), [0, 1, 2, 3]);
    let error = loader.next_batch().unwrap_err();
    assert!(matches!(&error, Error::Map { cause, .. } if cause.to_string() == "a bad row"));
    fails.store(false, Relaxed);
    assert_eq!(rows_of(&loader.next_batch().unwrap().unwrap()), [4, 5, 6, 7]);
}

#[test]
fn it_changes_and_adds_to_padded_and_flat_lists() {
    let lengths = lengths(30);
    let data = documents("x", &lengths).join(documents("flat", &lengths)).unwrap();
    let plain = on_cpu(&data, 4).transform("x", [T::pad(Pad::default())]);
    let mapped = plain.clone().map(|batch| {
        let (shape, copy) = (batch.shape("x")?.to_vec(), batch.get::<i64>("x")?.to_vec());
        batch.get_mut::<i64>("flat")?.iter_mut().for_each(|item| *item = -*item);
        batch.insert("copy", &shape, copy)?;
        Ok(batch.remove("x")?)
    });
    for (ours, theirs) in mapped.build().unwrap().iter().zip(plain.build().unwrap().iter()) {
        let (ours, theirs) = (ours.unwrap(), theirs.unwrap());
        assert!(ours.column("x").is_err());
        for (name, source, sign) in
            [("copy", "x", 1), ("flat", "flat", -1), ("flat_offsets", "flat_offsets", 1)]
        {
            assert_eq!(ours[name].shape(), theirs[source].shape());
            let expected = theirs[source].as_slice::<i64>().unwrap().iter().map(|item| sign * item);
            assert_eq!(ours[name].as_slice::<i64>().unwrap(), Vec::from_iter(expected));
        }
    }
}

#[cfg(feature = "images")]
#[test]
fn it_is_given_photos_that_are_cut_and_the_rest_of_their_chain_follows() {
    let (data, _folder) = photos::album(photos::varied(6));
    let crop = T::random_resized_crop([8, 8], 0.3..=1.0, 0.75..=1.3);
    let chain = [crop, T::random_horizontal_flip(0.5), T::channels_first(), T::scale(0.5)];
    let plain = on_cpu(&data, 3).transform("image", chain);
    let mapped = plain.clone().map(|batch| {
        assert_eq!(batch.shape("image")?, [3, 8, 8, 3]);
        Ok(batch.get::<u8>("image").map(drop)?)
    });
    for (ours, theirs) in mapped.build().unwrap().iter().zip(plain.build().unwrap().iter()) {
        let [ours, theirs] = [ours, theirs].map(|it| it.unwrap()["image"].to_vec::<f32>().unwrap());
        assert_eq!(ours, theirs);
    }
}

#[test]
fn other_rows_and_columns_that_change_are_refused() {
    let after_the_first = |change: fn(&mut HostBatch) -> gpufeed::Result<()>| {
        let builder = on_cpu(&numbered(8, 2), 4).map(move |batch| {
            let is_first = batch.get::<u32>("x")?[0] == value(0, 0);
            Ok(if is_first { Ok(()) } else { change(batch) }?)
        });
        builder.build().unwrap().iter().nth(1).unwrap()
    };
    assert_refused(after_the_first(|it| it.remove("x")), &["no column \"x\"", "same columns"]);
    assert_refused(after_the_first(|it| it.insert("z", &[4], vec![0_u8; 4])), &["column \"z\""]);
    assert_refused(after_the_first(|it| it.insert("x", &[4, 2], vec![0_u8; 8])), &["uint8[4, 2]"]);
    assert_refused(after_the_first(|it| it.insert("x", &[3, 2], vec![0_u32; 6])), &["of 4 rows"]);
    assert_refused(after_the_first(|it| it.insert("x", &[4, 2], vec![0_u32; 6])), &["6 values"]);
    let builder = on_cpu(&numbered(8, 2), 4);
    let shortened = builder.clone().map(|batch| Ok(batch.insert("z", &[1], vec![0_u8])?));
    assert_refused(shortened.build(), &["map", "first axis", "`filter`"]);
    assert_refused(builder.map(|_| Ok(())).resident(true).build(), &["resident", "map"]);
}
