//! Enough data for whole blocks, direct reads and memory limits.

use gpufeed::{Access, DType, Dataset, Io, Shuffle};

use crate::numbered::*;
use crate::options;
use crate::support::*;
use crate::writer::*;

#[test]
fn records_come_in_the_order_of_npy_files_on_every_rank_and_after_a_resume() {
    let (npy, folder) = numbered_files(&[6000], 500);
    for (shard, rows) in [0..2500, 2500..2501, 2501..6000].into_iter().enumerate() {
        save(&folder, &format!("r-{shard}"), numbered_records(rows, 500));
    }
    let records =
        options(&folder).schema(numbered_schema(500)).open(folder.path().join("r-*")).unwrap();
    for (io, rank) in [(Io::Auto, 0), (Io::Map, 1), (Io::Read, 0), (Io::Direct, 1)] {
        let loader = |data: &Dataset| {
            let builder = on_cpu(&data.split(0.01, 1).unwrap().0, 64).rank(rank).world_size(2);
            builder.shuffle(Shuffle::Block).lanes(4).io(io).memory_limit(8 << 20).build().unwrap()
        };
        let (mut first, mut resumed) = (loader(&records), loader(&records));
        let plan = first.plan();
        assert!(plan.mapped_bytes == 0 && plan.host_bytes <= 8 << 20);
        assert_eq!(plan.columns[0].access, Access::Decoded);
        let start = rows_of(&first.next_batch().unwrap().unwrap());
        resumed.restore(&first.checkpoint()).unwrap();
        assert_eq!([start, epoch(&mut resumed)].concat(), epoch(&mut loader(&npy)), "{io}");
    }
}

#[test]
fn a_record_may_be_longer_than_any_buffer() {
    let folder = folder();
    let long = "x".repeat(3 << 20);
    let record = |row| {
        example(&[("v", integers(&[row])), ("w", strings(&[if row == 50 { &long } else { "" }]))])
    };
    let data = options(&folder).open(save(&folder, "r", tfrecord((0..100).map(record)))).unwrap();
    let batch = on_cpu(&data, 100).io(Io::Direct).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(batch["v"].as_slice::<i64>().unwrap(), Vec::from_iter(0..100));
}

#[test]
fn a_shard_that_is_cut_short_while_open_is_an_error() {
    let folder = folder();
    for (io, shuffle) in [(Io::Map, false), (Io::Map, true), (Io::Read, false)] {
        let path = save(&folder, "r", numbered_records(0..200, 500));
        let data = options(&folder).open(&path).unwrap();
        save(&folder, "r", "gone");
        let mut loader = on_cpu(&data, 200).io(io).shuffle(shuffle).build().unwrap();
        assert_refused(loader.next_batch().map(drop), &["/r: ", "has fewer now"]);
    }
}

#[test]
fn tokens_are_read_once_for_inputs_and_targets() {
    let folder = folder();
    let tokens = Vec::from_iter(0..(1 << 20) + 1_u32);
    let path = save(&folder, "train.bin", bytemuck::cast_slice(&tokens));
    let data = Dataset::options().dtype(DType::U32).seq_len(256).open(path).unwrap();
    for (io, names) in [(Io::Read, ["inputs", "targets"]), (Io::Direct, ["targets", "inputs"])] {
        let builder =
            on_cpu(&data.select(names).unwrap(), 100).io(io).memory_limit(3 << 20).block_rows(64);
        let mut loader = builder.build().unwrap();
        let mut next = 0;
        for batch in &mut loader {
            let batch = batch.unwrap();
            let [inputs, targets] =
                ["inputs", "targets"].map(|name| batch[name].to_vec::<i64>().unwrap());
            let end = next + inputs.len() as i64;
            assert!(inputs.into_iter().eq(next..end) && targets.into_iter().eq(next + 1..end + 1));
            next = end;
        }
        // Reading runs ahead into the next epoch, by less than the memory limit.
        let bytes_read = loader.report().bytes_read;
        assert!(next == 1 << 20 && (4 << 20..7 << 20).contains(&bytes_read), "{bytes_read}");
    }
}
