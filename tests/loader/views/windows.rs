//! Windows over series.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpufeed::{BoxError, DType, Dataset, Field, Io, Shuffle, Source, SupplyKind, Windows};
use proptest::prelude::*;

use crate::support::*;

fn forecast(column: &str, past: u64, future: u64) -> Windows {
    Windows::new([("past", column, 0..past), ("future", column, past..past + future)])
}

/// Series of these lengths, in which `y` counts all steps and `id` is 0 or 1.
fn panel(lengths: &[usize]) -> Dataset {
    let ids = Vec::from_iter(lengths.iter().zip(0..).flat_map(|(&len, id)| vec![id % 2_i32; len]));
    numbered(ids.len() as u64, 1).join(Dataset::from_vec("id", &[], ids).unwrap()).unwrap()
}

#[test]
fn no_window_goes_from_one_group_into_the_next() {
    let data = panel(&[4, 2, 3, 5]).windows(&forecast("y", 2, 1).groups("id")).unwrap();
    assert_eq!(data.source_rows().unwrap(), [0, 1, 6, 9, 10, 11]);
    assert_eq!(data.column::<u64>("future").unwrap(), [2, 3, 8, 11, 12, 13]);

    // The groups are read in parts, and a series may end with a part or go on past it.
    for first in [65_535, 65_536, 65_537] {
        let data = panel(&[first, 70_000]).windows(&forecast("y", 9, 1).groups("id")).unwrap();
        let expected = (0..first as u64 - 9).chain(first as u64..first as u64 + 70_000 - 9);
        assert!(data.source_rows().unwrap().into_iter().eq(expected));
    }
}

#[test]
fn a_stack_has_its_features_side_by_side_in_each_step() {
    let series = panel(&[4]).stack("both", ["id", "x"]).unwrap().slice(1..).unwrap();
    let data =
        series.windows(&Windows::new([("past", "both", 0..2), ("next", "y", 2..3)])).unwrap();
    let mut loader = on_cpu(&data, 1).shuffle(true).build().unwrap();
    let batch = loader.next_batch().unwrap().unwrap();
    assert_eq!(batch["past"].shape(), [1, 2, 2]);
    assert_eq!(batch["past"].to_vec::<i64>().unwrap(), [0, 1009, 0, 2018]);
    assert_eq!(batch["next"].to_vec::<u64>().unwrap(), [3]);
    assert!(loader.plan().columns.iter().all(|column| column.supply == SupplyKind::InPlace));
}

#[test]
fn impossible_windows_are_refused_with_the_numbers() {
    let data = panel(&[4, 6]);
    assert_refused(data.windows(&forecast("y", 10, 1)), &["11 steps", "longest series has 10"]);
    assert_refused(
        data.windows(&forecast("y", 6, 1).groups("id")),
        &["7 steps", "has 6", "sorted"],
    );
    assert_refused(data.windows(&forecast("y", u64::MAX - 1, 1)), &["longest series has 10"]);
    assert_refused(data.windows(&forecast("y", 2, 0)), &["\"future\"", "2..2"]);
    assert_refused(data.windows(&forecast("y", 2, 1).stride(0)), &["stride", "at least 1"]);
    assert_refused(data.windows(&forecast("z", 2, 1)), &["no column \"z\""]);
    assert_refused(data.windows(&Windows::new::<&str>([])), &["at least one"]);
    assert_refused(data.split_apart(0.5, 0, None), &["gap", "windows"]);
    let windows = data.windows(&forecast("y", 2, 1).stride(u64::MAX)).unwrap();
    assert_eq!(windows.column::<u64>("past").unwrap(), [0, 1]);
    assert_refused(windows.windows(&forecast("past", 1, 1)), &["holds windows already"]);
    let lists = Dataset::from_lists("a", &[], vec![1_u8, 2], vec![0, 1, 2]).unwrap();
    assert_refused(lists.windows(&forecast("a", 1, 1)), &["list of uint8"]);
}

#[test]
fn a_block_of_windows_reads_its_steps_once() {
    let (series, _folder) = numbered_files(&[3000], 256);
    let data = series.windows(&forecast("x", 12, 4)).unwrap();
    let builder = on_cpu(&data, 64).shuffle(Shuffle::Block).lanes(2).block_rows(100).io(Io::Read);
    let mut loader = builder.memory_limit(16 << 20).threads(1).prefetch(1).build().unwrap();
    assert_eq!(loader.iter().map(|batch| batch.unwrap().rows()).sum::<usize>(), 2985);
    let times = loader.report().bytes_read as f64 / (3000.0 * 1024.0);
    assert!((1.0..1.6).contains(&times), "{times}");
}

/// Each step is its own number.
struct Steps(Arc<AtomicU64>);

impl Source for Steps {
    fn rows(&self) -> u64 {
        20_000
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("y", DType::U64, [])]
    }

    fn read(&self, _: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        self.0.fetch_add(rows.end - rows.start, Relaxed);
        out.copy_from_slice(bytemuck::cast_slice(&Vec::from_iter(rows)));
        Ok(())
    }
}

#[test]
fn a_block_of_windows_decodes_its_steps_once() {
    let asked = Arc::new(AtomicU64::new(0));
    let series = Dataset::from_source(Steps(Arc::clone(&asked))).unwrap();
    let data = series.windows(&forecast("y", 40, 10)).unwrap();
    assert_eq!(asked.load(Relaxed), 0);
    let builder = on_cpu(&data, 64).shuffle(Shuffle::Block).lanes(2).block_rows(500);
    let mut loader = builder.memory_limit(4 << 20).threads(1).prefetch(1).build().unwrap();
    assert_eq!(loader.iter().map(|batch| batch.unwrap().rows() as u64).sum::<u64>(), data.len());
    assert!((20_000..35_000).contains(&asked.load(Relaxed)), "{asked:?}");
}

#[test]
fn windows_are_never_held_as_copies() {
    let (series, _folder) = numbered_files(&[400_000], 1);
    let windows = Windows::new([("past", "x", 0..8), ("future", "y", 8..9)]);
    let data = series.windows(&windows).unwrap();
    for (shuffle, io) in
        [(Shuffle::Full, Io::Map), (Shuffle::Block, Io::Map), (Shuffle::Full, Io::Read)]
    {
        assert_eq!(on_cpu(&data, 64).shuffle(shuffle).io(io).plan().unwrap().held_bytes, 0);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_gap_drops_just_the_training_windows_that_share_a_step(
        lengths in prop::collection::vec(200..600_usize, 1..4), past in 1..9_u64, stride in 1..12_u64,
        fraction in 0.1..0.4_f64, seed: u64,
    ) {
        let data = panel(&lengths).windows(&forecast("y", past, 2).stride(stride).groups("id")).unwrap();
        let (training, validation) = data.split_apart(fraction, seed, None).unwrap();
        let steps = |first: u64| first..first + past + 2;
        let held_out = HashSet::<_>::from_iter(validation.source_rows().unwrap().into_iter().flat_map(steps));
        let mut clear = data.source_rows().unwrap();
        clear.retain(|&first| !steps(first).any(|step| held_out.contains(&step)));
        prop_assert_eq!(training.source_rows().unwrap(), clear);
        let share = |side: &Dataset| side.len() as f64 / data.len() as f64;
        prop_assert!((share(&validation) - fraction).abs() < 0.15 || share(&validation) < fraction);
        prop_assert!(share(&training) > 0.8 - fraction);
    }
}
