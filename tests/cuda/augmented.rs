//! Colour, erasing and mixing give the CPU device's bits, however a batch is made and taken.

use gpufeed::{
    Argument, CustomKernel, DType, Dataset, LoaderBuilder, OutOfRange, Shuffle, Transform as T,
};
use gpufeed_sim::{Kind, Machine, operations};

use crate::consumer::*;
use crate::kernels::{agree, agree_on_some, on};
use crate::resident::{assert_alike, take, ways};
use crate::support::augmented::*;
use crate::support::samples::column;
use crate::support::*;

fn with(chain: Vec<T>) -> LoaderBuilder {
    on_gpu(&labelled(DType::U8, 23, &[9, 8, 3]), 11).threads(1).transform("image", chain)
}

#[test]
fn every_walker_gives_the_cpus_bits_and_stops_at_the_batchs_last_byte() {
    // The GPUs before sm_80 round to 16 bits in another way.
    for capability in [(7, 5), (8, 0)] {
        on(Machine { capability, ..Machine::default() }, || {
            for (dtype, shape, chain) in chains() {
                agree(on_gpu(&labelled(dtype, 15, &shape), 7).transform("image", chain));
            }
        });
    }
}

#[test]
fn resident_rows_get_the_same_choices() {
    Machine::default().run_anywhere(|| {
        for (dtype, shape, chain) in chains() {
            let builder = on_gpu(&labelled(dtype, 8, &shape), 5).threads(1).shuffle(true);
            assert_alike(&builder.transform("image", chain), 4);
        }
        // A batch's choice takes logarithms and powers, so it is tried often, and far out.
        for alpha in [1e-3, 0.2, 1.0, 40.0] {
            let choices = [T::mix_up, T::cut_mix].map(|mix| (mix(alpha, "label", Some(5)), 1.0));
            let builder = on_gpu(&labelled(DType::U8, 9, &[5, 6]), 2).threads(1);
            assert_alike(&builder.transform("image", [T::random_choice(choices)]), 40);
        }
    });
}

#[test]
fn all_ways_agree_on_a_rank_and_across_a_resume() {
    Machine::default().run_anywhere(|| {
        for shuffle in [Shuffle::None, Shuffle::Full, Shuffle::Block] {
            let builder = with(recipe()).batch_size(4).shuffle(shuffle).world_size(2).rank(1);
            let expected = take(&mut ways(&builder)[0].clone().build().unwrap(), 6);
            for way in ways(&builder) {
                let mut loader = way.build().unwrap();
                loader.restore(&expected[1].1).unwrap();
                assert!(take(&mut loader, 4) == expected[2..], "{shuffle}");
            }
        }
    });
}

#[test]
fn labels_of_every_kind_are_mixed_alike() {
    use DType::*;
    on(Machine::default(), || {
        let images = labelled(U8, 9, &[4, 4]).select(["image"]).unwrap();
        let codes = |to| vec![T::one_hot(200, OutOfRange::Zeros), T::cast(to)];
        let soft = [U8, I32, I64, F16, F32, F64].map(|stored| (stored, vec![7], vec![]));
        let others = [
            (I8, vec![], codes(F16)),
            (U64, vec![1], codes(I32)),
            (Bool, vec![], vec![]),
            (F64, vec![], vec![T::cast(Bf16)]),
            (F32, vec![3], vec![T::cast(F64)]),
        ];
        for (stored, shape, chain) in soft.into_iter().chain(others) {
            let (labels, mut bytes) = column(stored, 9, &shape);
            let mut field = labels.fields().next().unwrap().clone();
            if stored == Bool {
                bytes.iter_mut().for_each(|byte| *byte &= 1);
            }
            field.name = "y".into();
            let data = images.clone().join(Dataset::from_bytes(field, bytes).unwrap()).unwrap();
            let builder = on_gpu(&data, 4).transform("image", [T::mix_up(1.0, "y", None)]);
            agree(builder.transform("y", chain));
        }
    });
}

#[test]
fn a_code_out_of_range_is_an_error() {
    Machine::default().run_anywhere(|| {
        for way in ways(&with(vec![T::mix_up(1.0, "label", Some(4))])) {
            assert_refused(way.build().and_then(|mut it| it.next_batch()), &["code 4 in row 4"]);
        }
    });
}

#[test]
fn images_and_labels_can_be_taken_without_each_other() {
    on(Machine::default(), || {
        (0..2).for_each(|wanted| agree_on_some(with(recipe()), |index| index == wanted));
    });
}

#[test]
fn columns_that_share_their_code_keep_their_own_numbers() {
    on(Machine::default(), || {
        let other = Dataset::from_bytes(
            gpufeed::Field::new("other", DType::U8, [6, 7, 3]),
            column(DType::U8, 9, &[6, 7, 3]).1,
        );
        let data = labelled(DType::U8, 9, &[9, 8, 3]).join(other.unwrap()).unwrap();
        let erase = T::random_erasing(erasing().value(7.0));
        let builder = on_gpu(&data, 5).transform("image", [jitter(), mix_up()]);
        agree(builder.transform("other", [jitter(), erase, mix_up()]));
    });
}

#[test]
fn views_of_images_that_are_cut_on_the_host_agree() {
    on(Machine::default(), || {
        let mut chain = recipe();
        chain[0] = T::random_resized_crop([7, 9], 0.3..=1.0, 0.75..=1.3);
        agree(with(chain).views("image", ["a", "b"]));
        assert_alike(&with(recipe()).views("image", ["a", "b"]), 3);
    });
}

#[test]
fn a_users_kernel_gets_the_mixed_images() {
    on(Machine::default(), || {
        // SAFETY: the kernel writes as many floats as it reads, and no more than the slice has.
        let kernel = unsafe {
            CustomKernel::new(ptx::ADD, "add", DType::F32, DType::F32, [3, 7, 9])
                .arguments([Argument::InputSlice, Argument::Output, Argument::Float(1.5)])
                .cpu_twin(ptx::add_twin)
        };
        for last in [8, 9] {
            let builder = with([&recipe()[..last], &[T::custom(kernel.clone())]].concat());
            agree(builder.clone());
            assert_alike(&builder, 3);
        }
    });
}

#[test]
fn only_contrast_takes_a_second_launch_and_scratch_memory() {
    Machine::default().run(|| {
        let _context = Consumer::new();
        let launches = || operations().iter().filter(|it| it.kind == Kind::Kernel).count();
        let mut plain = recipe();
        plain[2] = T::color_jitter(gpufeed::ColorJitter::new(0.4, 0.0, 0.4, 0.1));
        let [without, with] = [(plain, 1), (recipe(), 2)].map(|(chain, expected)| {
            let (builder, before) = (with(chain).batch_size(23), launches());
            agree(builder.clone());
            assert_eq!(launches() - before, expected);
            builder.plan().unwrap()
        });
        assert!(with.device_bytes > without.device_bytes);
        assert_eq!(with.columns[0].sent_bytes, 9 * 8 * 3);
    });
}
