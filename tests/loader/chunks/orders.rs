use gpufeed::{Checkpoint, Dataset, HostBatch, Io, LoaderBuilder, Shuffle, SupplyKind};
use proptest::prelude::*;

use super::{chunked, in_chunks};
use crate::support::*;

/// What is left of an epoch after `checkpoint`, in the order of its positions.
fn rest(builder: &LoaderBuilder, world_size: u32, checkpoint: &Checkpoint) -> Vec<u64> {
    let of_rank = |rank| {
        let own = builder.clone().rank(rank).world_size(world_size).even_steps(false);
        let mut loader = own.build().unwrap();
        loader.restore(checkpoint).unwrap();
        epoch(&mut loader).into_iter()
    };
    let mut ranks = Vec::from_iter((0..world_size).map(of_rank));
    (checkpoint.position()..)
        .map_while(|at| ranks[at as usize % world_size as usize].next())
        .collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_ranks_resume_any_view_in_the_order_that_one_rank_has(
        rows in 30..400_u64, chunk_rows in 1..90_u64, lanes in 1..12_u64, block_rows in 1..50_u64,
        view in 0..7, world_size in 1..5_u32, steps in 0..3_u64, seed: u64,
    ) {
        let all = chunked(rows, chunk_rows);
        let parts = [all.slice(rows / 3..).unwrap(), all.slice(..rows / 3).unwrap()];
        let data = match view {
            0 => Ok(all),
            1 => all.slice(3..rows - 2),
            2 => all.split(0.3, seed).map(|sides| sides.0),
            3 => all.filter((0..rows).map(|row| row % 50 < 20)),
            4 => all.take((0..rows).rev()),
            5 => Dataset::concat(&parts),
            _ => Dataset::mix(&parts, None, None),
        }.unwrap();
        let mut loader = in_chunks(&data, 4).lanes(lanes).block_rows(block_rows).seed(seed).build().unwrap();
        let whole = epoch(&mut loader);
        prop_assert_eq!(sorted(whole.clone()), sorted(data.column("y").unwrap()));
        loader.set_epoch(0);
        loader.skip(steps);
        // The checkpoint brings its shuffle to a loader that has none.
        let checkpoint = Checkpoint::from_json(&loader.checkpoint().to_json()).unwrap();
        prop_assert_eq!(rest(&on_cpu(&data, 7).threads(1), world_size, &checkpoint), &whole[4 * steps as usize..]);
    }
}

#[test]
fn files_with_no_chunks_give_one_order_however_they_are_read() {
    let (files, _folder) = numbered_files(&[900, 700], 64);
    let two_epochs = |builder: LoaderBuilder| {
        let mut loader = builder.lanes(4).block_rows(60).rank(1).world_size(2).build().unwrap();
        (loader.plan().columns[0].supply, [epoch(&mut loader), epoch(&mut loader)])
    };
    let (_, expected) = two_epochs(in_chunks(&numbered(1600, 64), 50));
    assert_ne!(sorted(expected[0].clone()), sorted(expected[1].clone()));
    let builder = in_chunks(&files, 50);
    let ways = [
        (SupplyKind::InPlace, builder.clone().io(Io::Map)),
        (SupplyKind::Window, builder.clone().io(Io::Read)),
        (SupplyKind::Held, builder.clone().resident(true)),
    ];
    for (supply, builder) in ways {
        assert_eq!(two_epochs(builder), (supply, expected.clone()));
    }
    assert_eq!(two_epochs(builder.map(|_: &mut HostBatch| Ok(()))).1, expected);
}

#[test]
fn each_batch_of_sorted_data_has_all_classes_in_proportion() {
    // Eight classes, and a hundredth of the rows open at a time.
    let mut loader = in_chunks(&chunked(8000, 20), 64).lanes(32).block_rows(3).build().unwrap();
    for batch in batches(&mut loader) {
        let count = |class| batch.iter().filter(|&&row| row / 1000 == class).count();
        // A class has four lanes' stretches, and each end of it may lie within another's.
        assert!((0..8).all(|class| (6..=10).contains(&count(class))), "{batch:?}");
    }
}

#[test]
fn buckets_sort_the_same_rows() {
    let data = chunked(3000, 70);
    let mut loader = in_chunks(&data, 10).block_rows(20).bucket_by("y").build().unwrap();
    let batches = batches(&mut loader);
    assert!(batches.iter().all(|batch| batch.is_sorted()));
    assert_eq!(sorted(batches.concat()), Vec::from_iter(0..3000));
}

#[test]
fn scattered_classes_fall_back_to_a_full_shuffle() {
    let shuffle = |class: fn(i32) -> i32| {
        let labels = Dataset::from_vec("label", &[], Vec::from_iter((0..900).map(class))).unwrap();
        let data = chunked(900, 30).join(labels).unwrap().balance("label", None).unwrap();
        in_chunks(&data, 10).plan().unwrap().shuffle
    };
    assert_eq!([shuffle(|row| row / 400), shuffle(|row| row % 3)], [Shuffle::Chunk, Shuffle::Full]);
}

#[test]
fn a_checkpoint_is_refused_by_the_same_rows_in_other_chunks() {
    let loader = |chunk_rows, shuffle| {
        on_cpu(&chunked(500, chunk_rows), 10).shuffle(shuffle).build().unwrap()
    };
    let [of_chunks, of_blocks] =
        [Shuffle::Chunk, Shuffle::Block].map(|it| loader(20, it).checkpoint());
    assert_says(&of_chunks.to_json(), &["\"version\":2", "\"shuffle\":\"chunk\""]);
    assert_says(&of_blocks.to_json(), &["\"version\":1"]);
    let mut other = loader(25, Shuffle::Chunk);
    assert_refused(other.restore(&of_chunks), &["other row groups, shards or chunks"]);
    other.restore(&of_blocks).unwrap();
}

#[cfg(feature = "parquet")]
#[test]
fn the_memory_limit_that_a_wasteful_order_asks_for_is_enough() {
    use crate::support::parquet::{numbered_parquet, small_pages};

    let (folder, group) = (folder(), 0..400_000);
    let path = save(&folder, "lists.parquet", numbered_parquet(&[group], small_pages()));
    let data = Dataset::options().ragged(["x"]).open(path).unwrap().select(["x"]).unwrap();
    let builder = on_cpu(&data, 20_000).shuffle(Shuffle::Full).threads(1);
    let refusal = builder.clone().memory_limit(1 << 20).plan().unwrap_err().to_string();
    let (_, figure) = refusal.split_once("raise memory_limit to ").expect(&refusal);
    let mebibytes: f64 = figure.split_once(" MiB").expect(&refusal).0.parse().unwrap();
    let plan = builder.memory_limit((mebibytes * f64::from(1 << 20)) as u64).plan().unwrap();
    assert_says(&plan.reasons.join("; "), &["for all decoded blocks"]);
}
