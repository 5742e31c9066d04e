//! The one launch that makes a batch's columns.

use gpufeed::cust::memory::{CopyDestination, DeviceBuffer};
use gpufeed::{
    Argument, CustomKernel, DType, Dataset, Device, Field, LoaderBuilder, OutOfRange, Target,
    Transform as T, Values,
};
use gpufeed_sim::{Kind, Machine, Sectors, operations, record};

use crate::consumer::*;
use crate::support::samples::*;
use crate::support::*;

/// What fills a target before it is written.
const UNWRITTEN: u8 = 0xA5;

/// Writes an epoch into targets that end where the batch does, and compares them with the CPU's
/// columns. The simulator reports a write past their end. `wanted` picks the columns.
pub fn agree_on_some(builder: LoaderBuilder, wanted: impl Fn(usize) -> bool) {
    let mut cpu = builder.clone().device(Device::Cpu).build().unwrap();
    let mut gpu = builder.clone().device(Device::Cuda(0)).threads(1).build().unwrap();
    for batch in cpu.iter() {
        let (batch, mut pending) = (batch.unwrap(), gpu.next_pending().unwrap().unwrap());
        let expected = Vec::from_iter(batch.columns().iter().map(|it| it.to_bytes().unwrap()));
        let allocate =
            |bytes: &Vec<u8>| DeviceBuffer::from_slice(&vec![UNWRITTEN; bytes.len()]).unwrap();
        let buffers = Vec::from_iter(expected.iter().map(allocate));
        let targets = Vec::from_iter(buffers.iter().enumerate().map(|(index, buffer)| {
            let address = buffer.as_device_ptr().as_raw();
            wanted(index).then_some(Target { address, bytes: buffer.len() })
        }));
        // SAFETY: the buffers outlive the copies below, which follow on the same stream.
        unsafe { pending.write_raw(&targets, std::ptr::null_mut()) }.unwrap();
        for (index, (buffer, expected)) in buffers.iter().zip(&expected).enumerate() {
            let (mut written, dtype) = (vec![0; buffer.len()], batch.columns()[index].dtype());
            buffer.copy_to(&mut written).unwrap();
            if !wanted(index) {
                assert!(written.iter().all(|&byte| byte == UNWRITTEN), "column {index}");
                continue;
            }
            let is_nan = |bytes| FLOATS.contains(&dtype) && decode(dtype, bytes)[0].is_nan();
            let mut pairs = expected.chunks(dtype.size()).zip(written.chunks(dtype.size()));
            let wrong = pairs.position(|(cpu, gpu)| cpu != gpu && !(is_nan(cpu) && is_nan(gpu)));
            assert_eq!(wrong, None, "the first wrong element of column {index} of {builder:?}");
        }
    }
}

pub fn agree(builder: LoaderBuilder) {
    agree_on_some(builder, |_| true);
}

/// Runs `body` with a context current, for the targets.
pub fn on(machine: Machine, body: impl FnOnce()) {
    machine.run_anywhere(|| {
        let _context = Consumer::new();
        body();
    });
}

/// Columns `c0`, `c1` and so on, each with a type, a row's shape and a chain.
fn columns(rows: usize, batch_rows: usize, each: &[(DType, Vec<usize>, Vec<T>)]) -> LoaderBuilder {
    let data = each.iter().enumerate().map(|(index, (dtype, shape, _))| {
        let mut bytes = column(*dtype, rows + index % 5, shape).1;
        // Neighbouring columns differ, so that mixing them up shows.
        let field = Field::new(format!("c{index}"), *dtype, &shape[..]);
        bytes.drain(..index % 5 * field.row_bytes());
        Dataset::from_bytes(field, bytes).unwrap()
    });
    let builder = on_gpu(&data.reduce(|all, next| all.join(next).unwrap()).unwrap(), batch_rows);
    let chains = each.iter().enumerate();
    chains.fold(builder, |builder, (index, (.., chain))| {
        builder.transform(format!("c{index}"), chain.clone())
    })
}

/// Columns of many kinds, no two with the same constants.
fn assorted(count: usize) -> Vec<(DType, Vec<usize>, Vec<T>)> {
    let each = |index: usize| {
        let normalise = T::normalize(index as f64, 3.0);
        match index % 7 {
            0 => (DType::F32, vec![], vec![normalise]),
            1 => (DType::U8, vec![1 + index % 4], vec![normalise]),
            2 => (DType::I16, vec![], vec![]),
            3 => (DType::U8, vec![], vec![T::one_hot(3 + index % 200, OutOfRange::Zeros)]),
            4 => (DType::I64, vec![], vec![T::clip(-1e15, 1e17), normalise]),
            5 => (DType::I8, vec![2], vec![T::cast(DType::I32)]),
            _ => (DType::F16, vec![7], tabular_chain()),
        }
    };
    (0..count).map(each).collect()
}

fn concat_of_all(builder: LoaderBuilder, count: usize) -> LoaderBuilder {
    builder.concat("all", (0..count).map(|index| format!("c{index}")))
}

/// Inputs and targets that are cut from bytes that follow no short pattern.
fn tokens(folder: &tempfile::TempDir, dtype: DType, seq_len: usize, rows: usize) -> Dataset {
    let bytes = (0..((rows * seq_len + 1) * dtype.size()) as u64).map(|at| (at * at / 3) as u8);
    let path = save(folder, &format!("{dtype}-{seq_len}.bin"), Vec::from_iter(bytes));
    Dataset::options().dtype(dtype).seq_len(seq_len).open(path).unwrap()
}

#[test]
fn conversions_stop_at_the_batchs_last_byte() {
    use DType::*;
    // The GPUs before sm_80 round to bfloat16 in another way.
    for capability in [(7, 5), (8, 0)] {
        on(Machine { capability, ..Machine::default() }, || {
            let mut each =
                vec![(U8, vec![], vec![]), (U8, vec![1027], vec![]), (F64, vec![33], vec![])];
            each.extend(
                [(Bool, I8), (I8, I16), (U8, I32), (I16, I64)]
                    .map(|(stored, delivered)| (stored, vec![67], vec![T::cast(delivered)])),
            );
            for (stored, delivered) in [(U8, F32), (U8, Bf16), (F32, Bf16), (I16, F64), (F64, F16)]
            {
                let chain =
                    |case: Case| (stored, case.shape, vec![case.transform, T::cast(delivered)]);
                each.extend(cases().into_iter().map(chain));
            }
            // Batches of several bands, of part of one, and of one row.
            for (rows, batch_rows) in [(101, 67), (8, 7)] {
                agree(columns(rows, batch_rows, &each));
            }
            agree(columns(4099, 2053, &each[..1]));
        });
    }
}

#[test]
fn images_of_any_channels_and_layout_stop_at_the_batchs_last_byte() {
    on(Machine::default(), || {
        let mut each = Vec::new();
        for (shape, chain) in image_chains() {
            each.extend(
                [DType::U8, DType::F16].map(|stored| (stored, shape.clone(), chain.clone())),
            );
        }
        // Constants that vary along every choice of the delivered axes.
        let varying = |shape: [usize; 3], axes: usize| {
            let own: [usize; 3] =
                std::array::from_fn(|axis| if axes >> axis & 1 == 1 { shape[axis] } else { 1 });
            let means = (0..own.iter().product()).map(|index: usize| index as f64);
            T::normalize(Values::new(own, Vec::from_iter(means)), 2.0)
        };
        for (channels, axes) in
            (1..=8).flat_map(|channels| (0..8).map(move |axes| (channels, axes)))
        {
            let moves = [T::random_crop([6, 7], 2), T::resize([6, 7])];
            let chain = |shape| vec![moves[(channels + axes) % 2].clone(), varying(shape, axes)];
            each.push((DType::U8, vec![channels, 9, 8], chain([channels, 6, 7])));
            if channels <= 4 {
                each.push((DType::I16, vec![9, 8, channels], chain([6, 7, channels])));
            }
        }
        for (channels, delivered) in (1..=4).flat_map(|it| [(it, DType::U8), (it, DType::I64)]) {
            let chain = vec![T::random_crop([7, 7], 1), T::cast(delivered)];
            each.push((DType::U8, vec![9, 8, channels], chain));
        }
        // Resized images whose bands are whole warps, and whose last band is short or missing.
        for (channels, size) in
            (1..=4).flat_map(|it| [[16, 16], [19, 37], [1, 40]].map(|size| (it, size)))
        {
            let chain = vec![
                T::random_horizontal_flip(0.5),
                T::resize(size),
                varying([size[0], size[1], channels], 7),
            ];
            each.push((DType::U8, vec![9, 8, channels], chain));
        }
        agree(columns(8, 5, &each));
    });
}

#[test]
fn one_hot_stops_at_the_batchs_last_byte() {
    on(Machine::default(), || {
        let mut each = Vec::new();
        for delivered in [DType::Bool, DType::F16, DType::F32, DType::F64] {
            let chain = |encode| vec![encode, T::cast(delivered)];
            each.push((DType::U8, vec![3], chain(T::one_hot(201, OutOfRange::Zeros))));
            each.push((
                DType::I8,
                vec![2],
                chain(T::one_hot_features([1, 260], OutOfRange::Zeros)),
            ));
        }
        agree(columns(150, 131, &each));
    });
}

#[test]
fn a_concat_of_any_width_stops_at_the_batchs_last_byte() {
    on(Machine::default(), || {
        for (count, rows, batch_rows) in [(1, 600, 513), (3, 300, 257), (40, 30, 17), (600, 10, 9)]
        {
            for dtype in [DType::F32, DType::Bf16] {
                let joined = concat_of_all(columns(rows, batch_rows, &assorted(count)), count);
                agree(joined.transform("all", [T::cast(dtype)]));
            }
        }
    });
}

#[test]
fn tokens_cross_the_bus_once_whatever_their_transforms() {
    on(Machine::default(), || {
        let folder = folder();
        for (seq_len, rows, batch_rows) in [(1, 300, 256), (7, 1500, 1201), (128, 40, 37)] {
            let data = tokens(&folder, DType::U16, seq_len, rows);
            let by_position = T::normalize(Vec::from_iter((0..seq_len).map(|at| at as f64)), 2.0);
            let chains = [
                vec![T::cast(DType::I64)],
                vec![],
                vec![T::cast(DType::I32)],
                vec![by_position.clone(), T::cast(DType::F16)],
            ];
            let both = on_gpu(&data, batch_rows).shuffle(true);
            let mut builders =
                Vec::from_iter(chains.iter().zip(chains.iter().rev()).map(|(a, b)| {
                    both.clone().transform("inputs", a.clone()).transform("targets", b.clone())
                }));
            builders.push(
                both.transform("targets", [by_position]).concat("all", ["targets", "inputs"]),
            );
            let bytes = on_gpu(&tokens(&folder, DType::U8, seq_len, 9), 7);
            let encoded = bytes.transform("targets", [T::one_hot(251, OutOfRange::Zeros)]);
            agree(encoded.clone());
            agree(encoded.concat("all", ["inputs", "targets"]));

            let pinned =
                |builder: LoaderBuilder| builder.threads(1).plan().unwrap().pinned_bytes as f64;
            let alone = pinned(on_gpu(&data.select(["inputs"]).unwrap(), batch_rows));
            for builder in builders {
                assert!(seq_len == 1 || pinned(builder.clone()) < 1.2 * alone, "{builder:?}");
                agree(builder);
            }
        }
    });
}

#[test]
fn a_users_kernel_gets_whole_rows_of_targets() {
    on(Machine::default(), || {
        let folder = folder();
        // The kernel takes the tokens' bits for floats, and so does its twin.
        let twin = |row: &[u32], out: &mut [f32]| ptx::add_twin(bytemuck::cast_slice(row), out);
        // SAFETY: the kernel writes as many floats as it reads, and no more than the slice has.
        let kernel = unsafe {
            CustomKernel::new(ptx::ADD, "add", DType::U32, DType::F32, [7])
                .arguments([Argument::InputSlice, Argument::Output, Argument::Float(1.5)])
                .cpu_twin(twin)
        };
        let data = tokens(&folder, DType::U32, 7, 700);
        let builder = on_gpu(&data, 512).threads(1).transform("targets", [T::custom(kernel)]);
        let alone = on_gpu(&data.select(["inputs"]).unwrap(), 512).threads(1).plan().unwrap();
        assert!(builder.plan().unwrap().pinned_bytes * 10 < alone.pinned_bytes * 12);
        agree(builder);
    });
}

#[test]
fn a_column_without_a_target_is_left_out() {
    on(Machine::default(), || agree_on_some(columns(9, 5, &assorted(30)), |index| index % 3 == 1));
}

#[test]
fn a_batch_is_one_launch_for_each_500_targets() {
    Machine::default().run(|| {
        let _context = Consumer::new();
        let launches = || operations().iter().filter(|it| it.kind == Kind::Kernel).count();
        for (count, expected) in [(1, 1), (3, 1), (40, 1), (500, 1), (600, 2)] {
            let (builder, before) = (columns(7, 7, &assorted(count)), launches());
            agree(builder.clone());
            assert_eq!(launches() - before, expected, "{count} columns");
            agree(concat_of_all(builder, count));
            assert_eq!(launches() - before, expected + 1, "a concat of {count}");
        }
    });
}

#[test]
fn loaders_that_need_the_same_code_share_its_module() {
    Machine::default().run(|| {
        let builder = columns(7, 7, &assorted(9));
        let first = builder.clone().build().unwrap();
        let loaded = record().live.modules;
        let second = builder.clone().seed(1).build().unwrap();
        assert_eq!(record().calls["cuModuleLoadDataEx"], loaded);
        let other = columns(7, 7, &assorted(2)).build().unwrap();
        assert_eq!(record().live.modules, loaded + 1);
        drop((first, second, other));
        assert_eq!(record().live.modules, 0);
    });
}

#[test]
fn warps_store_whole_sectors() {
    use DType::*;
    Machine { count_sectors: true, ..Machine::default() }.run(|| {
        let _context = Consumer::new();
        let one = |dtype, shape: &[usize], chain: &[T]| {
            columns(64, 64, &[(dtype, shape.to_vec(), chain.to_vec())])
        };
        let crop = || T::random_crop([16, 16], 2);
        let scalars = |count| {
            let each = (0..count).map(|index| ([F32, I64, U8][index % 3], vec![], vec![]));
            concat_of_all(columns(512, 512, &Vec::from_iter(each)), count)
        };
        // With the fewest bytes that one store of a warp should write, on average.
        for (name, least_bytes, builder) in [
            ("copy", 500, one(U8, &[1000], &[])),
            ("by feature", 500, one(F32, &[250], &[T::normalize(vec![1.0; 250], 2.0)])),
            ("one-hot", 500, one(U8, &[8], &[T::one_hot(25, OutOfRange::Zeros)])),
            ("planar crop", 128, one(U8, &[3, 20, 20], &[crop(), T::cast(F32)])),
            ("three channels last", 128, one(U8, &[20, 20, 3], &[crop(), T::cast(F32)])),
            ("four channels last", 512, one(U8, &[20, 20, 4], &[T::resize([16, 16])])),
            ("narrow concat", 128, scalars(3)),
            ("wide concat", 128, scalars(64)),
        ] {
            agree(builder);
            let Sectors { requests, bytes, touched, least } =
                record().traffic.last().unwrap().stores;
            assert_eq!(touched, least, "{name}");
            assert!(bytes >= least_bytes * requests, "{name}: {bytes} bytes in {requests} stores");
        }
    });
}
