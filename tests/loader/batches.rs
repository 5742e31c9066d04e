use gpufeed::{Batch, Io, Shuffle};

use crate::support::*;

#[test]
fn held_batches_stay_valid_after_later_epochs_and_the_loader() {
    let (data, folder) = numbered_files(&[100], 8);
    let mut loader = on_cpu(&data, 10).build().unwrap();
    let held: Vec<Batch> = loader.iter().collect::<Result<_, _>>().unwrap();
    assert_eq!(epoch(&mut loader).len(), 100);
    assert_eq!(loader.report().batches_held, 10);
    drop((loader, data, folder));
    let seen = std::thread::spawn(move || held.iter().flat_map(rows_of).collect::<Vec<_>>());
    assert_eq!(seen.join().unwrap(), Vec::from_iter(0..100));
}

#[test]
fn holding_too_much_is_an_error_that_loses_nothing() {
    let mut loader = on_cpu(&numbered(1000, 1024), 10).memory_limit(500_000).build().unwrap();
    let mut held = Vec::new();
    let error = loader.iter().find_map(|batch| batch.map(|batch| held.push(batch)).err()).unwrap();
    assert_says(
        &error.to_string(),
        &["12 batches are still held", "\"x\"", "memory_limit", "drop each batch"],
    );
    let mut seen: Vec<_> = held.into_iter().flat_map(|batch| rows_of(&batch)).collect();

    // The labels alone fit, in room that idle images have to give up.
    let labels: Vec<_> = loader.iter().map(|batch| batch.unwrap().take("y").unwrap()).collect();
    seen.extend(labels.iter().flat_map(|labels| labels.to_vec::<u64>().unwrap()));
    assert_eq!(seen, Vec::from_iter(0..1000));
    assert!(loader.report().batch_bytes <= 500_000);
}

#[test]
fn each_pass_is_a_new_epoch_even_after_a_break() {
    let mut loader = on_cpu(&numbered(50, 1), 10).shuffle(true).build().unwrap();
    let first = |loader: &mut gpufeed::Loader| loader.iter().next().unwrap().unwrap().epoch();
    assert_eq!((first(&mut loader), first(&mut loader)), (0, 1));
    let _never_begun = loader.iter();
    assert_eq!(loader.iter().take(5).last().unwrap().unwrap().epoch(), 2);
    let third = epoch(&mut loader);
    loader.set_epoch(3);
    assert_eq!((epoch(&mut loader), third.len()), (third, 50));
    let epochs: Vec<_> = loader.repeat().take(11).map(|batch| batch.unwrap().epoch()).collect();
    assert_eq!(epochs, [4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 6]);
}

#[test]
fn the_index_column_counts_rows_within_the_dataset() {
    let data = numbered(100, 1).slice(40..).unwrap();
    for batch in &mut on_cpu(&data, 16).shuffle(true).index("row").build().unwrap() {
        let batch = batch.unwrap();
        assert!(
            batch["row"]
                .as_slice::<i64>()
                .unwrap()
                .iter()
                .map(|&row| row as u64 + 40)
                .eq(rows_of(&batch))
        );
    }
}

#[test]
fn a_column_is_not_read_as_another_type_or_name() {
    let batch = on_cpu(&numbered(4, 1), 4).build().unwrap().next_batch().unwrap().unwrap();
    assert_refused(batch["x"].as_slice::<f32>(), &["\"x\"", "uint32", "float32"]);
    assert_refused(batch.column("z"), &["\"z\"", "\"x\", \"y\""]);
}

#[test]
fn bad_settings_are_refused_by_name() {
    let builder = || on_cpu(&numbered(10, 1), 4);
    assert_refused(builder().batch_size(0).build(), &["batch_size", "is 0"]);
    assert_refused(builder().threads(0).build(), &["threads", "is 0"]);
    assert_refused(builder().prefetch(0).build(), &["prefetch", "is 0"]);
    assert_refused(builder().lanes(0).build(), &["lanes", "is 0"]);
    assert_refused(builder().block_rows(0).build(), &["block_rows", "is 0"]);
    assert_refused(builder().world_size(0).build(), &["world_size", "is 0"]);
    assert_refused(builder().rank(2).world_size(2).build(), &["rank", "world_size is 2"]);
    assert_refused(builder().batch_size(11).drop_last(true).build(), &["drop_last", "all 10 rows"]);
    assert_refused(builder().index("y").build(), &["index", "\"y\""]);
    assert_refused(builder().memory_limit(100).build(), &["memory_limit is 100 B", "batch_size"]);
    let huge = builder().batch_size(usize::MAX).block_rows(u64::MAX).shuffle(Shuffle::Block);
    assert_eq!(batches(&mut huge.build().unwrap()).len(), 1);
}

#[test]
fn a_loader_can_be_dropped_at_any_point() {
    let (data, _folder) = numbered_files(&[200], 4);
    for round in 0..2000 {
        let (io, shuffle) = (
            [Io::Map, Io::Read][round % 2],
            [Shuffle::Block, Shuffle::Full, Shuffle::None][round % 3],
        );
        let mut loader =
            on_cpu(&data, 16).io(io).shuffle(shuffle).lanes(4).block_rows(8).build().unwrap();
        let last = loader.repeat().take(round % 17).last();
        drop(loader);
        assert_eq!(last.is_some_and(|batch| !rows_of(&batch.unwrap()).is_empty()), round % 17 > 0);
    }
}
