//! Resident rows give the streamed loader's batches, and the CPU device's.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpufeed::cust::memory::DeviceBuffer;
use gpufeed::{
    BoxError, DType, Dataset, Device, Field, Io, Loader, LoaderBuilder, OutOfRange, Shuffle,
    Source, Stage, SupplyKind, Target, Transform,
};
use gpufeed_sim::{Machine, record};

use crate::consumer::*;
use crate::support::samples::*;
use crate::support::*;

const SHUFFLES: [Shuffle; 3] = [Shuffle::None, Shuffle::Full, Shuffle::Block];

/// Streamed on the CPU device first, and then the three ways that must equal it.
pub fn ways(builder: &LoaderBuilder) -> [LoaderBuilder; 4] {
    [(Device::Cpu, false), (Device::Cpu, true), (Device::Cuda(0), false), (Device::Cuda(0), true)]
        .map(|(device, is_resident)| builder.clone().device(device).resident(is_resident))
}

/// The next batches, over the ends of epochs: each column's bytes, and the checkpoint after it.
pub fn take(loader: &mut Loader, count: usize) -> Vec<(Vec<Vec<u8>>, gpufeed::Checkpoint)> {
    let next = |_| {
        let batch = loader.next_batch().unwrap().or_else(|| loader.next_batch().unwrap()).unwrap();
        let columns = batch.columns().iter().map(|column| column.to_bytes().unwrap());
        (columns.collect(), loader.checkpoint())
    };
    (0..count).map(next).collect()
}

pub fn assert_alike(builder: &LoaderBuilder, count: usize) {
    let [expected, others @ ..] = ways(builder).map(|way| take(&mut way.build().unwrap(), count));
    for (way, found) in others.iter().enumerate() {
        assert!(*found == expected, "way {way} of {builder:?}");
    }
}

/// A column for each width of unit that the GPU copies, images with random choices, and the index.
fn mixed(rows: usize) -> LoaderBuilder {
    let bytes = |name: &str, shape: &[usize]| {
        let len = rows * shape.iter().product::<usize>();
        Dataset::from_vec(name, shape, Vec::from_iter((0..len).map(|at| (at * at / 7) as u8)))
            .unwrap()
    };
    let columns = [3, 6, 12, 24, 48].map(|width| bytes(&format!("w{width}"), &[width]));
    let data = columns.into_iter().fold(bytes("image", &[6, 7, 3]), |a, b| a.join(b).unwrap());
    let chain = [Transform::random_crop([5, 4], 2), Transform::random_horizontal_flip(0.5)];
    on_gpu(&data, 16)
        .threads(1)
        .index("row")
        .transform("image", chain)
        .transform("w6", [Transform::normalize(3.0, 7.0)])
}

#[test]
fn all_ways_agree_under_each_shuffle_on_each_rank_and_across_a_resume() {
    Machine::default().run_anywhere(|| {
        for (shuffle, (rank, world_size)) in SHUFFLES
            .into_iter()
            .flat_map(|it| [(0, 1), (0, 3), (1, 3), (2, 3)].map(|rank| (it, rank)))
        {
            let plain = mixed(149).rank(rank).world_size(world_size);
            let builder = plain.clone().shuffle(shuffle).seed(7).lanes(6).block_rows(11);
            assert_alike(&builder, 12);
            let expected = take(&mut ways(&builder)[0].clone().build().unwrap(), 8);
            // A loader of another order is given the checkpoint, after it has taken a batch.
            for way in ways(&plain) {
                let mut loader = way.build().unwrap();
                take(&mut loader, 1);
                loader.restore(&expected[1].1).unwrap();
                assert!(take(&mut loader, 6) == expected[2..], "{shuffle} on rank {rank}");
            }
        }
    });
}

#[test]
fn large_batches_and_long_orders_agree() {
    Machine::default().run_anywhere(|| {
        let data = numbered(600_000, 1);
        for shuffle in SHUFFLES {
            assert_alike(&on_gpu(&data, 2500).shuffle(shuffle).lanes(50), 2);
        }
    });
}

#[test]
fn images_tokens_concats_and_files_agree() {
    Machine::default().run_anywhere(|| {
        for (shape, chain) in image_chains() {
            let data = column(DType::U8, 7, &shape).0;
            assert_alike(&on_gpu(&data, 4).shuffle(true).transform("x", chain), 4);
        }
        assert_alike(&joined(on_gpu(&table(50), 7)).shuffle(true), 9);
        let (files, folder) = numbered_files(&[70, 31], 9);
        let part = files.slice(5..90).unwrap();
        for io in [Io::Map, Io::Read] {
            assert_alike(&on_gpu(&part, 32).io(io).shuffle(Shuffle::Block).lanes(4), 4);
        }
        let path = save(
            &folder,
            "tokens.bin",
            Vec::from_iter((0..4000_u32).map(|at| (at * at / 3) as u8)),
        );
        let tokens = Dataset::options().dtype(DType::U16).seq_len(63).open(path).unwrap();
        assert_alike(&on_gpu(&tokens, 5).shuffle(true), 8);
    });
}

#[test]
fn a_custom_kernel_after_a_transform_agrees_and_writes_into_a_target() {
    Machine::default().run_anywhere(|| {
        let kernel = ptx::add(ptx::ADD, "add").cpu_twin(ptx::add_twin);
        let chain = [Transform::scale(0.5), Transform::custom(kernel)];
        let builder = on_gpu(&column(DType::U8, 11, &[7]).0, 4).shuffle(true).transform("x", chain);
        assert_alike(&builder, 4);
        let _context = Consumer::new();
        let mut loader = builder.resident(true).build().unwrap();
        let expected = loader.peek().unwrap().unwrap()["x"].to_bytes().unwrap();
        let memory = DeviceBuffer::<u8>::zeroed(expected.len()).unwrap();
        let target = Target { address: memory.as_device_ptr().as_raw(), bytes: memory.len() };
        let mut pending = loader.next_pending().unwrap().unwrap();
        // SAFETY: the memory is read on the same stream before it is freed.
        unsafe { pending.write_raw(&[Some(target)], std::ptr::null_mut()).unwrap() };
        assert_eq!(memory.as_host_vec().unwrap(), expected);
    });
}

/// Counts the rows that it is asked for, and fails once at row 5000.
struct Counted(Arc<AtomicU64>, AtomicU64);

impl Source for Counted {
    fn rows(&self) -> u64 {
        9000
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("y", DType::U64, [])]
    }

    fn read(&self, _: usize, rows: std::ops::Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        if rows.contains(&5000) && self.1.fetch_add(1, Relaxed) == 0 {
            return Err("the link is down".into());
        }
        self.0.fetch_add(rows.end - rows.start, Relaxed);
        out.as_chunks_mut().0.iter_mut().zip(rows).for_each(|(out, row)| *out = row.to_le_bytes());
        Ok(())
    }
}

#[test]
fn a_source_is_read_once_and_its_error_loses_nothing() {
    Machine::default().run_anywhere(|| {
        for device in [Device::Cuda(0), Device::Cpu] {
            let read = Arc::new(AtomicU64::new(0));
            let source = Counted(Arc::clone(&read), AtomicU64::new(0));
            let data = Dataset::from_source(source).unwrap();
            let builder = on_gpu(&data, 9000).device(device).resident(true).threads(1).prefetch(1);
            let mut loader = builder.build().unwrap();
            assert_eq!(read.load(Relaxed), 0);
            assert_refused(loader.next_batch(), &["the link is down"]);
            let whole = Vec::from_iter((0..9000_u64).flat_map(u64::to_le_bytes));
            assert!(take(&mut loader, 1)[0].0[0] == whole);
            let once = read.load(Relaxed);
            assert!(take(&mut loader, 3).iter().all(|(columns, _)| columns[0] == whole));
            assert_eq!(read.load(Relaxed), once);
            // The rows before the error may have been read twice.
            assert!(once <= 9000 + 5000, "{once}");
        }
    });
}

#[test]
fn the_rows_cross_the_bus_once_and_leave_nothing_behind() {
    Machine::default().run(|| {
        let builder = on_gpu(&numbered(1000, 30), 100).resident(true);
        let mut loader = builder.clone().build().unwrap();
        assert_eq!(loader.plan().columns[0].supply, SupplyKind::Resident);
        assert_eq!((loader.plan().resident_bytes, loader.plan().pinned_bytes), (120_064 + 8192, 0));
        take(&mut loader, 25);
        let other = builder.shuffle(true).device(Device::Cpu).build().unwrap();
        loader.restore(&other.checkpoint()).unwrap();
        take(&mut loader, 5);
        // The kernels' tables are uploaded too.
        assert!(
            (128_000..130_000).contains(&record().uploaded_bytes),
            "{}",
            record().uploaded_bytes
        );
        drop(loader);
        assert!(record().live.is_empty(), "{:?}", record().live);
    });
}

#[test]
fn data_that_does_not_fit_is_refused_at_the_start_with_the_sizes() {
    let builder = on_gpu(&numbered(10_000, 254), 10).resident(true);
    Machine { memory_bytes: 8 << 20, ..Machine::default() }.run(|| {
        let sizes = ["10000 resident rows need 9.8 MiB", "turn resident off"];
        assert_refused(
            builder.clone().build(),
            &[&sizes[..], &["the GPU has 8.0 MiB free"]].concat(),
        );
        let limited = builder.clone().device_memory_limit(4 << 20).build();
        assert_refused(limited, &[&sizes[..], &["device_memory_limit is 4.0 MiB"]].concat());
        assert_refused(
            builder.clone().device(Device::Cpu).memory_limit(4 << 20).build(),
            &["memory_limit is 4.0 MiB", "resident rows need 9.8 MiB", sizes[1]],
        );
    });
}

#[test]
fn a_code_that_is_out_of_range_is_met_in_the_upload() {
    Machine::default().run_anywhere(|| {
        for name in ["y", "row"] {
            let builder = on_gpu(&numbered(40, 1), 4).index("row").resident(true);
            let strict = builder.transform(name, [Transform::one_hot(39, OutOfRange::Error)]);
            assert_refused(strict.build().unwrap().next_batch(), &[name, "code 39 in row 39"]);
        }
    });
}

/// Is slower than anything else, even a simulated kernel.
struct Slow;

impl Source for Slow {
    fn rows(&self) -> u64 {
        8000
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("x", DType::U8, [100])]
    }

    fn read(&self, _: usize, _: std::ops::Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        std::thread::sleep(std::time::Duration::from_millis(100));
        out.fill(1);
        Ok(())
    }
}

#[test]
fn the_report_suggests_it_only_where_it_fits() {
    Machine::default().run(|| {
        let data = Dataset::from_source(Slow).unwrap();
        let builder = on_gpu(&data, 8).threads(1).prefetch(1).block_rows(8);
        for (builder, suggests) in [
            (builder.clone(), true),
            (builder.clone().device(Device::Cpu), true),
            (builder.clone().device_memory_limit(1 << 20), false),
        ] {
            let mut loader = builder.build().unwrap();
            take(&mut loader, 6);
            let report = loader.report();
            assert_eq!(report.bottleneck, Stage::Read);
            assert_eq!(report.verdict.contains("set resident"), suggests, "{}", report.verdict);
        }
    });
}

#[test]
#[cfg(feature = "images")]
fn photos_cross_the_bus_as_cut_bytes_and_agree_in_all_ways() {
    use crate::support::photos::{album, varied};

    Machine::default().run_anywhere(|| {
        let (data, _folder) = album(varied(21));
        let builder = on_gpu(&data, 8).shuffle(true).index("row").views("image", ["a", "b"]);
        let finish = [
            Transform::random_horizontal_flip(0.5),
            Transform::channels_first(),
            Transform::normalize_along(0, [1.0, 2.0, 3.0], 7.0),
        ];
        let fixed = [Transform::resize_shorter(7), Transform::center_crop([6, 6])];
        let validation =
            builder.clone().transform("image", fixed).transform("image", finish.clone());
        assert_eq!(validation.plan().unwrap().columns[0].sent_bytes, 6 * 6 * 3);
        assert_alike(&validation, 7);

        let random = [Transform::random_resized_crop([6, 6], 0.1..=1.0, 0.5..=2.0)];
        let training = builder.transform("image", random).transform("image", finish);
        let [on_cpu, _, on_gpu, resident] = ways(&training.threads(3).prefetch(2));
        assert!(take(&mut on_cpu.build().unwrap(), 7) == take(&mut on_gpu.build().unwrap(), 7));
        assert_refused(resident.build(), &["resident", "random"]);
    });
}

#[test]
fn stored_images_are_cut_once_if_nothing_in_that_is_random() {
    Machine::default().run_anywhere(|| {
        let shrunk =
            [Transform::resize([4, 5]).antialias(true), Transform::random_vertical_flip(0.5)];
        let pixels = Vec::from_iter((0..30 * 8 * 9).map(|at| (at * at / 7) as u8));
        let builder = on_gpu(&Dataset::from_vec("x", &[8, 9], pixels).unwrap(), 8).shuffle(true);
        assert_alike(&builder.transform("x", shrunk).views("x", ["a", "b"]), 9);
    });
}
