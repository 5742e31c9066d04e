use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Once;

use gpufeed::{Access, Dataset, Io, Loader, Shuffle, Transform};
use proptest::prelude::*;

use crate::order::shuffles;
use crate::support::ptx::{ADD, add};
use crate::support::*;

const MIB: u64 = 1 << 20;

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn every_way_of_reading_gives_the_same_batches(
        shards in prop::collection::vec(0..150_u64, 1..4), width in prop_oneof![1..9_u64, 900..1100_u64],
        shuffle in shuffles(), block_rows in 1..40_u64, lanes in 1..12_u64, batch_size in 2..200_usize,
        io in prop::sample::select(vec![Io::Map, Io::Read, Io::Direct]), threads in 1..4_usize, prefetch in 1..5_usize,
        world_size in 1..5_u32, side in 0..3, drop_last: bool,
    ) {
        let shards = [&shards[..], &[40]].concat();
        let (files, _folder) = numbered_files(&shards, width);
        let build = |data: &Dataset| {
            let (train, validation) = data.slice(3..).unwrap().split(0.2, 1).unwrap();
            let data = [data, &train, &validation][side as usize];
            let drop_last = drop_last && batch_size as u64 * u64::from(world_size) <= data.len();
            on_cpu(data, batch_size).shuffle(shuffle).block_rows(block_rows).lanes(lanes).world_size(world_size).rank(world_size - 1).drop_last(drop_last)
        };
        let mut expected = build(&numbered(files.len(), width)).build().unwrap();
        let mut loader = build(&files).io(io).threads(threads).prefetch(prefetch).build().unwrap();
        prop_assert_eq!(batches(&mut loader), batches(&mut expected));
        // A pass that is left early makes the window start afresh.
        for loader in [&mut loader, &mut expected] {
            loader.iter().next();
        }
        prop_assert_eq!(batches(&mut loader), batches(&mut expected));
    }
}

#[test]
fn data_over_the_limit_streams_within_it_and_is_read_once() {
    let (data, _folder) = numbered_files(&[6000, 6000], 1024);
    for (io, access) in
        [(Io::Map, Access::Map), (Io::Auto, Access::Read), (Io::Direct, Access::Direct)]
    {
        let builder = on_cpu(&data, 32)
            .shuffle(Shuffle::Block)
            .lanes(8)
            .io(io)
            .threads(2)
            .memory_limit(6 * MIB);
        let mut loader = builder.build().unwrap();
        let plan = loader.plan().clone();
        assert!(plan.host_bytes <= 6 * MIB && plan.mapped_bytes == 0, "{plan:?}");
        assert_eq!([plan.columns[0].access, plan.columns[1].access], [access, Access::Preloaded]);
        assert!(sorted(epoch(&mut loader)).into_iter().eq(0..12_000));
        let share = loader.report().bytes_read as f64 / (12_000.0 * 4104.0);
        assert!((1.0..1.15).contains(&share), "{io} read {share} times the data");
    }
}

#[test]
fn a_batch_may_touch_more_pieces_than_the_window_has() {
    let (data, _folder) = numbered_files(&[500], 3);
    let builder =
        on_cpu(&data, 400).shuffle(Shuffle::Block).lanes(2).block_rows(2).io(Io::Read).prefetch(2);
    let tight = builder.plan().unwrap().host_bytes - 250 * 4096;
    assert!(
        sorted(epoch(&mut builder.memory_limit(tight).build().unwrap())).into_iter().eq(0..500)
    );
}

#[test]
fn a_limit_below_the_window_is_refused_and_names_lanes() {
    let (data, _folder) = numbered_files(&[4000], 1024);
    let builder = on_cpu(&data, 8).shuffle(Shuffle::Block).memory_limit(4 * MIB);
    assert_refused(builder.build(), &["memory_limit is 4.0 MiB", "1920 lanes", "lower lanes"]);
}

#[test]
fn data_that_fits_is_used_in_place() {
    let (data, _folder) = numbered_files(&[100], 4);
    let plan = on_cpu(&data, 8).shuffle(true).plan().unwrap();
    assert_eq!(
        (plan.io, plan.cached, plan.window_bytes, plan.mapped_bytes),
        (Io::Map, true, 0, 2400)
    );
}

#[test]
fn labels_are_not_read_whole_when_that_would_outweigh_a_ranks_share() {
    let (data, _folder) = numbered_files(&[4096], 500);
    let labels = |world_size| {
        on_cpu(&data, 8)
            .shuffle(Shuffle::Block)
            .io(Io::Read)
            .world_size(world_size)
            .plan()
            .unwrap()
            .columns[1]
            .access
    };
    assert_eq!((labels(8), labels(128)), (Access::Preloaded, Access::Cached));
}

#[test]
fn a_file_cut_short_in_mid_epoch_is_an_error() {
    let modes = [(Io::Read, 99), (Io::Direct, 99), (Io::Map, 99), (Io::Map, 4)];
    for ((io, limit), stacked) in modes.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
        let (mut data, folder) = numbered_files(&[4000], 1024);
        // A decoded column takes the others through the window too.
        if stacked {
            let extra = Dataset::from_vec("a", &[], vec![0_u8; 4000]).unwrap();
            data = data.join(extra.stack("b", ["a"]).unwrap()).unwrap();
        }
        let mut loader = on_cpu(&data, 16)
            .io(io)
            .block_rows(8)
            .memory_limit(limit * MIB)
            .prefetch(1)
            .build()
            .unwrap();
        loader.next_batch().unwrap();
        cut(&folder.path().join("x-0.npy"), 3000 * 4096);
        assert_says(&first_error(&mut loader), &["x-0.npy", "fewer now"]);
    }
}

#[test]
fn a_file_that_was_found_short_is_not_touched_by_later_batches() {
    let (data, folder) = numbered_files(&[4000], 1024);
    save(&folder, "x-0.npy", "gone");
    let mut loader = on_cpu(&data, 4).io(Io::Map).prefetch(64).build().unwrap();
    (0..100).for_each(|_| assert_refused(loader.next_batch(), &["x-0.npy", "fewer now"]));
}

/// Fails on a wrong row, and gives the error that ends the epoch.
fn first_error(loader: &mut Loader) -> String {
    let mut batches = std::iter::from_fn(|| loader.next_batch().transpose());
    batches.find_map(|batch| batch.map(|batch| rows_of(&batch)).err()).unwrap().to_string()
}

fn cut(path: &Path, len: u64) {
    OpenOptions::new().write(true).open(path).unwrap().set_len(len).unwrap();
}

#[test]
fn a_shard_cut_within_a_page_gives_no_rows_of_zeros() {
    let mut supplies = BTreeSet::new();
    // Big-endian shards are decoded, and under the lower limit nothing stays mapped.
    for (descr, limit) in [("<u4", 99 * MIB), (">u4", 99 * MIB), ("<u4", MIB), (">u4", MIB)] {
        for shuffle in [Shuffle::None, Shuffle::Full, Shuffle::Block] {
            let (_, folder) = numbered_files(&[300; 300], 3);
            for shard in (0..300).filter(|_| descr == ">u4") {
                let values = x_values(shard * 300..(shard + 1) * 300, 3);
                let bytes = Vec::from_iter(values.into_iter().flat_map(u32::to_be_bytes));
                save(&folder, &format!("x-{shard}.npy"), npy(descr, &[300, 3], &bytes));
            }
            let path = |name| folder.path().join(name);
            let data = Dataset::open_columns([("x", path("x-*.npy")), ("y", path("y.npy"))]);
            let builder = on_cpu(&data.unwrap(), 500).io(Io::Map).memory_limit(limit).threads(1);
            let mut loader = builder.shuffle(shuffle).lanes(4).block_rows(50).build().unwrap();
            supplies.insert(loader.plan().columns[0].supply);
            cut(&path("x-280.npy"), 1000);
            assert_says(&first_error(&mut loader), &["x-280.npy", "fewer now"]);
        }
    }
    assert_eq!(supplies.len(), 4, "{supplies:?}");
}

#[test]
fn a_mapped_shard_that_loses_its_end_is_an_error_however_it_does() {
    let regrow = |path: &Path| [5000, 128 + 40_000].into_iter().for_each(|len| cut(path, len));
    let rename = |path: &Path| {
        std::fs::rename(path, path.with_extension("old")).unwrap();
        cut(&path.with_extension("old"), 40_000);
    };
    type Loss<'a> = &'a dyn Fn(&Path);
    let losses: [(Loss, _); 4] = [
        (&|path| cut(path, 0), "fewer now"),
        (&|path| cut(path, 5000), "fewer now"),
        (&regrow, "cut short or written over"),
        (&rename, "cut short or written over"),
    ];
    for (lose, words) in losses {
        let (data, folder) = numbered_files(&[100; 300], 100);
        let mut loader = on_cpu(&data, 64).shuffle(Shuffle::Full).io(Io::Map).build().unwrap();
        lose(&folder.path().join("x-170.npy"));
        assert_says(&first_error(&mut loader), &["x-170.npy", words]);
    }
}

/// The cut comes from the transform of an earlier column, so that no check before the job can see it.
#[test]
fn shards_that_are_cut_while_a_batch_is_gathered_fail_that_batch() {
    for (shards, shuffle) in [(3, Shuffle::Full), (300, Shuffle::None), (300, Shuffle::Full)] {
        let (data, folder) = numbered_files(&vec![20; shards], 40);
        let (path, once) = (folder.path().to_owned(), Once::new());
        let cutter = add(ADD, "add").cpu_twin(move |_: &[f32], _: &mut [f32]| {
            let shard = |number| cut(&path.join(format!("x-{number}.npy")), 999);
            once.call_once(|| (0..shards).step_by(2).for_each(shard));
        });
        let first = Dataset::from_vec("first", &[7], vec![0_f32; 7 * 20 * shards]).unwrap();
        let builder = on_cpu(&first.join(data).unwrap(), 50).shuffle(shuffle).io(Io::Map);
        let builder =
            builder.threads(1).prefetch(1).transform("first", [Transform::custom(cutter)]);
        assert_refused(builder.build().unwrap().next_batch(), &["fewer now"]);
    }
}

#[test]
fn a_mapped_shard_that_is_deleted_or_added_to_gives_its_rows() {
    let (data, folder) = numbered_files(&[10, 10], 2);
    std::fs::remove_file(folder.path().join("x-0.npy")).unwrap();
    cut(&folder.path().join("x-1.npy"), 9000);
    let mut loader = on_cpu(&data, 4).io(Io::Map).build().unwrap();
    assert_eq!(epoch(&mut loader), Vec::from_iter(0..20));
}

#[test]
fn a_replaced_file_is_not_read_as_the_old_one() {
    let (data, folder) = numbered_files(&[10], 2);
    std::fs::rename(
        save(&folder, "new", npy("<u4", &[10, 2], &[0; 80])),
        folder.path().join("x-0.npy"),
    )
    .unwrap();
    assert_refused(
        on_cpu(&data, 4).io(Io::Read).build().unwrap().next_batch(),
        &["x-0.npy", "replaced"],
    );
}

#[test]
fn row_numbers_pass_two_to_the_32() {
    const ROWS: u64 = (1 << 40) + 5;
    let folder = folder();
    let path = save(&folder, "x.npy", npy("|u1", &[ROWS], &[]));
    OpenOptions::new()
        .write(true)
        .open(&path)
        .unwrap()
        .write_all_at(&[1, 2, 3, 4, 5], 128 + ROWS - 5)
        .unwrap();
    let mut loader = on_cpu(&Dataset::open(path).unwrap(), 1024).index("row").build().unwrap();
    assert!(!loader.plan().cached && loader.plan().io == Io::Direct);
    loader.skip(1 << 30);
    let batch = loader.next_batch().unwrap().unwrap();
    assert_eq!(batch["x"].as_slice::<u8>().unwrap(), [1, 2, 3, 4, 5]);
    assert_eq!(batch["row"].as_slice::<i64>().unwrap()[0], 1 << 40);
}
