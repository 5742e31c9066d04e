use gpufeed::{Checkpoint, Dataset, Shuffle};
use proptest::prelude::*;

use crate::order::shuffles;
use crate::ranks::ranks;
use crate::sources::counting;
use crate::support::*;

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_epoch_cut_anywhere_resumes_on_any_world_size(
        rows in 8..150_u64, shuffle in shuffles(), windowed: bool, before in (1..6_u32, 2..7_usize), after in (1..6_u32, 1..7_usize),
        steps_left in prop_oneof![0..3_u64, 0..40_u64],
    ) {
        let data = if windowed { counting(rows, |_| Ok(())) } else { numbered(rows, 3) };
        let builder = on_cpu(&data, before.1).shuffle(shuffle).lanes(6).block_rows(4).seed(9);
        let mut alone = builder.clone().build().unwrap();
        let (first, second) = (epoch(&mut alone), epoch(&mut alone));

        let (mut seen, mut states) = (Vec::new(), Vec::new());
        for mut loader in ranks(&builder, before.0).unwrap() {
            let steps = loader.len().saturating_sub(steps_left) as usize;
            seen.extend(loader.iter().take(steps).flat_map(|batch| rows_of(&batch.unwrap())));
            states.push(loader.checkpoint().to_json());
        }
        prop_assert!(states.iter().all(|state| *state == states[0]));
        let state = Checkpoint::from_json(&states[0]).unwrap();
        prop_assert_eq!(sorted(seen.clone()), sorted(first[..seen.len()].to_vec()));
        let rest = if steps_left == 0 { &second[..] } else { &first[seen.len()..] };

        // The order's settings come from the checkpoint.
        let (world, left) = (after.0 as usize, rest.len());
        let Ok(loaders) = ranks(&on_cpu(&data, after.1), after.0) else { return Ok(()) };
        let (mut resumed, mut steps) = (Vec::new(), Vec::new());
        for mut loader in loaders {
            if left < world || after.1 == 1 && left % world != 0 {
                assert_refused(loader.restore(&state), &["drop_last"]);
                return Ok(());
            }
            loader.restore(&state).unwrap();
            loader.set_epoch(state.epoch());
            let batches = batches(&mut loader);
            steps.push(batches.len());
            resumed.extend(batches.concat());
        }
        prop_assert!(steps.iter().all(|&count| count == steps[0]));
        prop_assert_eq!(sorted(resumed), sorted(rest.to_vec()));
    }

    #[test]
    fn skipping_is_as_good_as_reading(rows in 20..60_u64, world_size in 1..5_u32, steps in 0..50_usize, drop_last: bool, even: bool) {
        let builder = on_cpu(&numbered(rows, 1), 3).shuffle(true).world_size(world_size).rank(world_size - 1).drop_last(drop_last).even_steps(even);
        let read = builder.clone().build().unwrap().repeat().nth(steps).unwrap().unwrap();
        let mut loader = builder.build().unwrap();
        loader.skip(steps as u64);
        let skipped = loader.iter().next().unwrap().unwrap();
        prop_assert_eq!((skipped.epoch(), rows_of(&skipped)), (read.epoch(), rows_of(&read)));
    }
}

/// Every later release must open this file.
#[test]
fn a_version_1_checkpoint_resumes() {
    let data = numbered(100, 2).slice(10..).unwrap().split(0.1, 4).unwrap().0;
    let mut original = on_cpu(&data, 8)
        .shuffle(Shuffle::Block)
        .lanes(4)
        .block_rows(5)
        .seed(u64::MAX)
        .build()
        .unwrap();
    original.skip(14);
    let mut resumed = on_cpu(&data, 8).build().unwrap();
    resumed
        .restore(&Checkpoint::from_json(include_str!("../fixtures/checkpoint-1.json")).unwrap())
        .unwrap();
    assert_eq!(resumed.checkpoint(), original.checkpoint());
    assert_eq!(epoch(&mut resumed), epoch(&mut original));
}

#[test]
fn resuming_reads_nothing_before_its_place() {
    const ROWS: u64 = 1 << 50;
    let data =
        counting(ROWS, |rows| if rows.end <= ROWS / 2 { Err("too early".into()) } else { Ok(()) });
    let mut saved = on_cpu(&data, 4).build().unwrap();
    saved.skip(ROWS / 8);
    let mut loader = on_cpu(&data, 2).build().unwrap();
    loader.restore(&saved.checkpoint()).unwrap();
    assert_eq!(rows_of(&loader.next_batch().unwrap().unwrap()), [ROWS / 2, ROWS / 2 + 1]);
}

#[test]
fn a_checkpoint_of_other_data_is_refused_with_the_difference() {
    let data = numbered(100, 2);
    let state = on_cpu(&data.slice(..50).unwrap(), 8).build().unwrap().checkpoint();
    let restore = |data: Dataset| on_cpu(&data, 8).build().unwrap().restore(&state);
    assert_refused(restore(data.clone()), &["50 rows", "has 100"]);
    assert_refused(restore(numbered(50, 3)), &["x: uint32[2]", "x: uint32[3]"]);
    assert_refused(restore(data.select(["x"]).unwrap().slice(..50).unwrap()), &["y: uint64"]);
    assert_refused(restore(data.slice(50..).unwrap()), &["subset", "\"start\":50"]);
}

#[test]
fn a_damaged_or_newer_checkpoint_is_refused() {
    let mut loader = on_cpu(&numbered(100, 2), 8).build().unwrap();
    let json = loader.checkpoint().to_json();
    let mut restore =
        |json: &str| Checkpoint::from_json(json).and_then(|state| loader.restore(&state));
    assert_refused(restore(&json[..40]), &["not a whole"]);
    assert_refused(restore("{\"version\": 2}"), &["version 2", "upgrade"]);
    assert_refused(
        restore(&json.replace("\"position\":0", "\"position\":101")),
        &["damaged", "101"],
    );
    assert_refused(restore(&json.replace("\"lanes\":1920", "\"lanes\":0")), &["damaged", "lanes"]);
}
