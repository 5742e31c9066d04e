//! Shards that are compressed as a whole.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use gpufeed::{Dataset, Shuffle, SupplyKind};
use tempfile::TempDir;

use crate::archive::tar;
use crate::numbered::{numbered_records, numbered_schema};
use crate::support::*;
use crate::{fixture, options};

const WIDTH: usize = 64;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Shards of unequal length, of which one is empty and one has two members.
fn shards(folder: &TempDir) -> Dataset {
    let records = |rows| gzip(&numbered_records(rows, WIDTH as u64));
    let two_members = [records(3000..3500), records(3500..7001)].concat();
    let all = [records(0..3000), records(0..0), two_members, records(7001..9000)];
    all.iter().zip(0..).for_each(|(bytes, at)| drop(save(folder, &format!("part-{at}"), bytes)));
    options(folder).schema(numbered_schema(WIDTH)).open(folder.path().join("part-*")).unwrap()
}

#[test]
fn gzipped_records_come_once_under_each_shuffle_with_ranks_and_after_resuming() {
    let folder = folder();
    let data = shards(&folder);
    for shuffle in [Shuffle::None, Shuffle::Chunk, Shuffle::Block, Shuffle::Full] {
        let rank = |rank| {
            let builder = on_cpu(&data, 100).shuffle(shuffle).block_rows(300).threads(3);
            builder.rank(rank).world_size(2).build().unwrap()
        };
        let (mut first, mut second) = (rank(0), rank(1));
        let whole = epoch(&mut first);
        assert_eq!(sorted([&whole[..], &epoch(&mut second)].concat()), Vec::from_iter(0..9000));
        first.set_epoch(0);
        first.skip(20);
        assert_eq!(epoch(&mut first), whole[2000..], "{shuffle}");
    }
    assert_eq!(on_cpu(&data, 100).shuffle(true).plan().unwrap().shuffle, Shuffle::Chunk);
}

#[test]
fn a_view_of_gzipped_records_has_its_rows_whether_or_not_they_are_held() {
    let folder = folder();
    let data = shards(&folder);
    let kept = Vec::from_iter((0..9000).filter(|row| row % 7 < 2));
    let mask = (0..9000).map(|row| row % 7 < 2);
    let reversed = kept.iter().rev().copied();
    for view in [data.filter(mask).unwrap(), data.take(reversed).unwrap()] {
        for (world_size, supply) in [(1, SupplyKind::Held), (2, SupplyKind::Window)] {
            let rank = |rank| {
                on_cpu(&view, 64).shuffle(true).block_rows(100).rank(rank).world_size(world_size)
            };
            let is_filter = view.source_rows().unwrap()[0] == 0;
            assert!(!is_filter || rank(0).plan().unwrap().columns[0].supply == supply);
            let rows = (0..world_size).flat_map(|number| epoch(&mut rank(number).build().unwrap()));
            assert_eq!(sorted(rows.collect()), kept);
        }
    }
}

#[test]
fn a_kept_index_knows_the_plain_length_of_its_shard() {
    let folder = folder();
    let first = epoch(&mut on_cpu(&shards(&folder), 500).shuffle(true).build().unwrap());
    let indexes = || {
        Vec::from_iter(
            folder
                .path()
                .join("index")
                .read_dir()
                .unwrap()
                .map(|it| it.unwrap().metadata().unwrap().modified().unwrap()),
        )
    };
    let before = indexes();
    let again = options(&folder).schema(numbered_schema(WIDTH)).open(folder.path().join("part-*"));
    assert_eq!(epoch(&mut on_cpu(&again.unwrap(), 500).shuffle(true).build().unwrap()), first);
    assert_eq!((before.len(), indexes()), (4, before));
}

#[test]
fn a_shard_that_ends_with_a_whole_block_is_read_to_its_end() {
    let folder = folder();
    let members = (0..63).map(|row| (format!("{row}.cls"), row.to_string()));
    let archive = tar(members);
    assert_eq!(archive.len(), 64 << 10);
    let data = options(&folder).open(save(&folder, "a.tar.gz", gzip(&archive))).unwrap();
    assert_eq!(data.column::<i64>("cls").unwrap(), Vec::from_iter(0..63));
}

#[test]
fn gzipped_tar_shards_have_the_arrays_and_the_names_of_plain_ones() {
    let folder = folder();
    let sample = |row: u64| {
        let x = npy("<u4", &[900], bytemuck::cast_slice(&x_values(row..row + 1, 900)));
        [(format!("{row}.x.npy"), x), (format!("{row}.cls"), row.to_string().into())]
    };
    let archive = tar((0..200).flat_map(sample));
    let data = options(&folder).open(save(&folder, "a.tgz", gzip(&archive))).unwrap();
    assert_eq!(data.column::<u32>("x.npy").unwrap(), x_values(0..200, 900));
    assert_eq!(data.file_names([150]).unwrap(), [folder.path().join("a.tgz/150")]);
}

#[test]
fn what_tensorflow_and_pyarrow_compressed_has_the_plain_file_s_rows() {
    let folder = folder();
    let open = |name: &str| options(&folder).open(fixture("files").join(name)).unwrap();
    let [gzip, zlib] = ["gzip.tfrecord", "zlib.tfrecord"].map(open);
    for name in gzip.fields().map(|field| &field.name) {
        assert_eq!(gzip.column_bytes(name).unwrap(), zlib.column_bytes(name).unwrap());
    }
    assert!(gzip.fields().len() > 0 && open("lz4.feather").fields().len() > 0);
}

#[test]
fn damage_to_a_compressed_shard_is_named() {
    let folder = folder();
    let records = numbered_records(0..2000, WIDTH as u64);
    let whole = gzip(&records);
    let mut wrong_sum = whole.clone();
    wrong_sum[whole.len() - 6] ^= 1;
    let archive = tar([("0.cls", "1"), ("1.cls", &*"2".repeat(3000))]);
    for (bytes, cause) in [
        (whole[..whole.len() / 2].to_vec(), "cannot be decompressed"),
        (wrong_sum, "cannot be decompressed"),
        (gzip(&records[..records.len() - 5]), "cut off"),
        (gzip(&archive[..2000]), "damaged or truncated"),
    ] {
        assert_refused(options(&folder).open(save(&folder, "bad.gz", bytes)), &["bad.gz", cause]);
    }
}

#[test]
fn an_order_that_would_decompress_a_shard_for_each_row_is_refused_unless_the_rows_fit() {
    let folder = folder();
    let data = shards(&folder);
    let full = |limit| on_cpu(&data, 10).shuffle(Shuffle::Full).memory_limit(limit).plan();
    assert_refused(full(3 << 20), &["part-0", "forwards", "set shuffle to chunk", "memory_limit"]);
    assert_eq!(full(64 << 20).unwrap().columns[0].supply, SupplyKind::Held);
}

#[test]
fn true_is_the_chunk_shuffle_and_a_seed_keeps_its_order() {
    let (folder, other) = (folder(), folder());
    let groups = Dataset::open(parquet::numbered_shards(&other, 24_000)).unwrap();
    let line = |(name, data): (&str, Dataset)| {
        // A column is read in several stretches at once.
        assert_eq!(data.column::<u64>("y").unwrap(), Vec::from_iter(0..data.len()));
        let mut loader = on_cpu(&data, 500).shuffle(true).lanes(4).block_rows(300).build().unwrap();
        let plan = on_cpu(&data, 500).shuffle(true).plan().unwrap();
        let rows = pinned::summary(&epoch(&mut loader));
        format!("{name}: {}, {} lanes of {}, {rows}", plan.shuffle, plan.lanes, plan.block_rows)
    };
    pinned::assert_pinned(
        "chunk-files",
        &[("gzip", shards(&folder)), ("Parquet", groups)].map(line),
    );
}
