//! Lists, packs and a map's batches have the CPU device's shapes and bits.

use gpufeed::{DType, Dataset, Device, LoaderBuilder, PackOptions, Pad, Transform as T};
use gpufeed_sim::{Kind, Machine, operations};

use crate::consumer::*;
use crate::kernels::{agree, agree_on_some, on};
use crate::support::lists::*;

fn builders() -> Vec<LoaderBuilder> {
    let (lengths, pad) = (lengths(23), || Pad::default().mask("mask"));
    let (tokens, frames) = (documents("x", &lengths), frames("frames", &lengths));
    let both = on_gpu(&tokens.clone().join(frames).unwrap(), 5).index("row").shuffle(true);
    let by_feature = T::normalize([0.5, 1.0, 2.0], 3.0);
    let labelled = tokens.clone().join(documents("labels", &lengths)).unwrap();
    vec![
        both.clone(),
        both.clone().transform("x", [T::pad(pad().value(-3).left())]),
        both.clone()
            .transform("x", [T::cast(DType::I32), T::pad(Pad::default().multiple(4).max_length(4))])
            .transform("frames", [by_feature, T::pad(pad().value(0.5)), T::cast(DType::F16)])
            .transform("mask", [T::cast(DType::Bool)]),
        both.transform("x", [T::pad(pad())]).transform("mask", [T::cast(DType::F32)]).map(
            |batch| {
                batch.get_mut::<i64>("x")?.reverse();
                Ok(batch.insert("seed", &[batch.rows()], vec![batch.seed(); batch.rows()])?)
            },
        ),
        on_gpu(&tokens.pack("x", PackOptions::new(16).pad(9).cu_seq_lens(true)).unwrap(), 3),
        on_gpu(&labelled.pack("x", 21).unwrap(), 4)
            .transform("position_ids", [T::cast(DType::I32)]),
    ]
}

#[test]
fn every_form_gives_the_cpus_bits_and_stops_at_the_batchs_last_byte() {
    on(Machine::default(), || {
        builders().into_iter().for_each(agree);
        agree_on_some(builders().swap_remove(4), |column| column == 2);
    });
}

#[test]
fn lent_batches_have_the_cpus_shapes_even_with_no_items() {
    Machine::default().run_anywhere(|| {
        let empty = on_gpu(&documents("x", &[0, 0, 3]), 2);
        for builder in builders().into_iter().chain([empty]) {
            let [cpu, gpu] = [builder.clone().device(Device::Cpu), builder].map(|builder| {
                let describe = |batch: gpufeed::Batch| {
                    let each = batch
                        .columns()
                        .iter()
                        .map(|it| (it.shape().to_vec(), it.to_bytes().unwrap()));
                    (Vec::from_iter(each), batch.longest_document())
                };
                Vec::from_iter(builder.build().unwrap().iter().map(Result::unwrap).map(describe))
            });
            assert_eq!(gpu, cpu);
        }
    });
}

#[test]
fn a_batch_with_more_elements_than_threads_is_made_whole() {
    on(Machine::default(), || {
        let long = Dataset::from_lists("x", &[], vec![7_u8; 270_000], vec![0, 269_000, 270_000]);
        agree(on_gpu(&long.unwrap(), 2));
    });
}

#[test]
fn only_real_items_cross_the_bus_in_one_copy() {
    Machine::default().run(|| {
        let mut lengths = [10; 9];
        lengths[8] = 100_000;
        let builder = on_gpu(&documents("x", &lengths), 4).drop_last(true);
        let pad = Pad::default().multiple(4096).mask("mask");
        let mut loader = builder.transform("x", [T::pad(pad)]).prefetch(1).build().unwrap();
        let batch = loader.next_batch().unwrap().unwrap();
        assert_eq!(batch["mask"].to_vec::<i64>().unwrap().len(), 4 * 4096);
        let copies = operations().into_iter().filter(|it| it.kind == Kind::Upload);
        // The head, three arrays of whole vectors, and 40 items.
        let sizes = Vec::from_iter(copies.map(|it| it.bytes).filter(|&bytes| bytes > 256));
        assert!(!sizes.is_empty() && sizes.iter().all(|&it| it == 256 + 64 + 160), "{sizes:?}");
    });
}
