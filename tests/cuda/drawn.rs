//! Mixes, samples, buckets and the chunk shuffle on a GPU.

use std::collections::HashSet;

use gpufeed::{DType, Dataset, LoaderBuilder, Shuffle, Transform};
use gpufeed_sim::Machine;

use crate::consumer::on_gpu;
use crate::resident::{assert_alike, take, ways};
use crate::support::augmented::{cut_mix, erasing, labelled};

fn cropped(data: &Dataset, batch_size: usize) -> LoaderBuilder {
    let chain = [Transform::random_crop([5, 4], 3), Transform::random_horizontal_flip(0.5)];
    on_gpu(data, batch_size).threads(1).index("row").transform("image", chain)
}

#[test]
fn all_ways_agree_on_drawn_bucketed_and_chunked_rows_also_after_a_resume() {
    Machine::default().run_anywhere(|| {
        let data = labelled(DType::U8, 60, &[6, 7, 3]);
        let parts = [data.slice(..7).unwrap(), data.slice(7..).unwrap()];
        let mix = Dataset::mix(&parts, Some(&[0.6, 0.4]), Some(150)).unwrap();
        let sample = data.sample(&Vec::from_iter((0..60).map(f64::from)), Some(40)).unwrap();
        let builders = [
            cropped(&mix, 16),
            cropped(&mix, 16).shuffle(Shuffle::Block).lanes(6),
            cropped(&data, 16).shuffle(Shuffle::Chunk).lanes(4).block_rows(5),
            cropped(&mix, 16).shuffle(Shuffle::Chunk).lanes(6),
            cropped(&sample, 16).shuffle(true),
            cropped(&data.balance("label", None).unwrap(), 16).shuffle(true),
            cropped(&data, 16).shuffle(true).bucket_by("label"),
            cropped(&mix, 16).transform("image", [Transform::random_erasing(erasing()), cut_mix()]),
        ];
        for builder in builders.map(|builder| builder.rank(1).world_size(2)) {
            assert_alike(&builder, 7);
            let [on_cpu, .., resident] = ways(&builder);
            let expected = take(&mut on_cpu.build().unwrap(), 4);
            let mut loader = resident.seed(9).build().unwrap();
            take(&mut loader, 1);
            loader.restore(&expected[0].1).unwrap();
            assert!(take(&mut loader, 3) == expected[1..]);
        }
    });
}

#[test]
fn a_row_that_comes_again_has_another_crop() {
    Machine::default().run_anywhere(|| {
        let data = labelled(DType::U8, 1, &[9, 9, 3]).sample(&[1.0], Some(32)).unwrap();
        for way in ways(&cropped(&data, 16)) {
            let batches = take(&mut way.build().unwrap(), 2);
            let crops = batches.iter().flat_map(|(columns, _)| columns[0].chunks(5 * 4 * 3));
            assert!(HashSet::<_>::from_iter(crops).len() > 26);
        }
    });
}
