use std::collections::{BTreeMap, BTreeSet};

use gpufeed::{DType, Dataset, LoaderBuilder, Transform};

use crate::support::samples::*;
use crate::support::*;
use crate::transforms::through;

/// Images whose pixels count up from 1.
fn counting(rows: usize, shape: &[usize]) -> Dataset {
    let image: Vec<u8> = (1..=shape.iter().product::<usize>() as u8).collect();
    Dataset::from_vec("x", shape, image.repeat(rows)).unwrap()
}

/// Each row's delivered bytes in one epoch.
pub fn by_row(builder: LoaderBuilder, column: &str, epoch: u64) -> BTreeMap<i64, Vec<u8>> {
    let mut loader = builder.index("row").build().unwrap();
    loader.set_epoch(epoch);
    let rows = loader.iter().flat_map(|batch| {
        let batch = batch.unwrap();
        let bytes = batch[column].as_bytes().unwrap();
        let images = bytes.chunks(bytes.len() / batch.rows()).map(<[_]>::to_vec);
        batch["row"].to_vec::<i64>().unwrap().into_iter().zip(images).collect::<Vec<_>>()
    });
    rows.collect()
}

#[test]
fn a_random_crop_reaches_every_place_and_pads_with_zeros() {
    let builder =
        on_cpu(&counting(500, &[2, 2]), 64).transform("x", [Transform::random_crop([2, 2], 1)]);
    let seen: BTreeSet<_> = by_row(builder, "x", 0).into_values().collect();
    let padded = [[0, 0, 0, 0], [0, 1, 2, 0], [0, 3, 4, 0], [0, 0, 0, 0]];
    let crop = |at: usize| {
        (0..4).map(|pixel| padded[at / 3 + pixel / 2][at % 3 + pixel % 2]).collect::<Vec<u8>>()
    };
    assert_eq!(seen, (0..9).map(crop).collect());
}

#[test]
fn a_flip_happens_with_its_probability() {
    let builder = on_cpu(&counting(4000, &[1, 2]), 64)
        .transform("x", [Transform::random_horizontal_flip(0.25)]);
    let flipped = by_row(builder, "x", 0).values().filter(|image| **image == [2, 1]).count();
    assert!((900..1100).contains(&flipped), "{flipped}");
}

#[test]
fn random_choices_depend_on_the_seed_the_epoch_and_the_row_alone() {
    let chain = || [Transform::random_crop([6, 6], 2), Transform::random_vertical_flip(0.5)];
    let mask = Dataset::from_vec("mask", &[6, 6], Vec::from_iter(1_u8..=36).repeat(60)).unwrap();
    let builder = on_cpu(&counting(60, &[6, 6]).join(mask).unwrap(), 7)
        .transform("x", chain())
        .transform("mask", chain());
    let alone = by_row(builder.clone(), "x", 3);
    let ranks = (0..4).flat_map(|rank| {
        by_row(builder.clone().batch_size(4).shuffle(true).world_size(4).rank(rank), "x", 3)
    });
    assert_eq!(ranks.collect::<BTreeMap<_, _>>(), alone);
    assert_eq!(by_row(builder.clone(), "mask", 3), alone);
    assert!(by_row(builder.clone(), "x", 4) != alone && by_row(builder.seed(1), "x", 3) != alone);
}

#[test]
fn what_a_crop_cut_off_stays_out_of_sight() {
    let got = through(
        &counting(1, &[1, 5]),
        [
            Transform::center_crop([1, 3]),
            Transform::random_horizontal_flip(1.0),
            Transform::center_crop([1, 6]),
        ],
    );
    assert_eq!(got.unwrap(), (DType::U8, vec![0.0, 4.0, 3.0, 2.0, 0.0, 0.0]));
}

#[test]
fn normalising_before_a_change_of_layout_follows_the_channels() {
    let chain = [Transform::normalize([1.0, 2.0], [1.0, 2.0]), Transform::channels_first()];
    assert_eq!(through(&counting(1, &[1, 3, 2]), chain).unwrap().1, [0.0, 2.0, 4.0, 0.0, 1.0, 2.0]);
}

#[test]
fn impossible_image_chains_are_refused() {
    let refused = |shape: &[usize], chain: Vec<Transform>, parts| {
        assert_refused(through(&counting(1, shape), chain), parts)
    };
    refused(&[9], vec![Transform::center_crop([2, 2])], &["two or three axes", "[9]"]);
    refused(
        &[3, 8, 8],
        vec![Transform::random_crop([11, 8], 1)],
        &["[11, 8]", "[8, 8]", "pad more"],
    );
    refused(&[8, 8], vec![Transform::resize([0, 4])], &["[0, 4]"]);
    refused(&[8, 8], vec![Transform::resize([4, 4]); 2], &["resizes twice"]);
    refused(&[8, 8], vec![Transform::random_vertical_flip(50.0)], &["probability is 50"]);
    refused(
        &[8, 8],
        vec![Transform::normalize(1.0, 2.0), Transform::random_crop([8, 8], 1)],
        &["put it after"],
    );
    refused(&[8, 8], vec![Transform::channels_first(), Transform::cast(DType::F64)], &["float64"]);
    assert_refused(
        through(&column(DType::F64, 1, &[8, 8]).0, [Transform::channels_first()]),
        &["stored as", "float64"],
    );
}

#[test]
fn wide_and_many_channelled_images_have_the_bits_of_the_kernels_arithmetic() {
    use gpufeed_kernels::{Geometry, Placement, Span, Taps};

    // Lines longer than a tile, shorter than a vector, and shrunk so far that no taps lie together.
    for (dtype, shape, size) in [
        (DType::U8, [5, 700, 3], [7, 1100]),
        (DType::U8, [5, 1, 2], [2, 3]),
        (DType::I16, [2, 3, 1500], [5, 1030]),
        (DType::F32, [5, 9000, 4], [3, 300]),
        (DType::F16, [9, 6, 40], [17, 9]),
    ] {
        let is_last = shape[2] <= 4;
        let [channels, height, width] =
            if is_last { [shape[2], shape[0], shape[1]] } else { shape };
        let strides =
            if is_last { [1, width * channels, channels] } else { [height * width, width, 1] };
        let data = column(dtype, 1, &shape).0;
        let stored = through(&data, []).unwrap().1;
        // It is flipped, and padded by one pixel all round.
        let padded = [height + 2, width + 2];
        let span = |offset: usize, step, len: usize| Span {
            offset: offset as i32,
            step,
            low: 0,
            high: len as i32,
        };
        let placement = Placement {
            before: [Span { offset: -1, ..span(0, 1, height) }, span(width, -1, width)],
            after: size.map(|len| span(0, 1, len)),
        };
        let geometry = Geometry {
            strides: [0; 3],
            channels_last: 0,
            resized_from: padded.map(|side| side as i32),
            ratios: [0, 1].map(|axis| padded[axis] as f32 / size[axis] as f32),
        };
        let expected = |channel: usize, pixel: usize| {
            let rows = geometry.taps::<0>(&placement, (pixel / size[1]) as i32);
            let columns = geometry.taps::<1>(&placement, (pixel % size[1]) as i32);
            Taps::blend(rows, columns, |y, x| {
                stored[channel * strides[0] + y as usize * strides[1] + x as usize * strides[2]]
                    as f32
            })
        };
        let mut chain = vec![
            Transform::random_horizontal_flip(1.0),
            Transform::center_crop(padded),
            Transform::resize(size),
        ];
        for is_last in [true, false].into_iter().skip(usize::from(!is_last)) {
            let (got, pixels) = (through(&data, chain.clone()).unwrap().1, size[0] * size[1]);
            let wrong = (0..channels * pixels).find(|at| {
                let wanted = if is_last {
                    expected(at % channels, at / channels)
                } else {
                    expected(at / pixels, at % pixels)
                };
                got[*at] != f64::from(wanted) && !(got[*at].is_nan() && wanted.is_nan())
            });
            assert_eq!(wrong, None, "{dtype} {shape:?}");
            chain.push(Transform::channels_first());
        }
    }
}
