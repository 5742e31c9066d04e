//! Crops, flips and resizes on the prefetch threads, for encoded and stored images.

use std::collections::BTreeSet;

use gpufeed::{DType, Dataset, Transform as T};
use proptest::prelude::*;

use crate::images::by_row;
use crate::support::photos::*;
use crate::support::*;

pub fn boxed(side: usize) -> T {
    T::random_resized_crop([side; 2], 0.08..=1.0, 0.75..=4.0 / 3.0)
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Centre([usize; 2]),
    Flip(usize),
    Resize([usize; 2]),
    Shorter(usize),
}

impl Step {
    fn transform(self) -> T {
        match self {
            Self::Centre(size) => T::center_crop(size),
            Self::Flip(0) => T::random_vertical_flip(1.0),
            Self::Flip(_) => T::random_horizontal_flip(1.0),
            Self::Resize(size) => T::resize(size).antialias(true),
            Self::Shorter(side) => T::resize_shorter(side),
        }
    }

    /// The weights of the positions along an axis of `size` that make each new one.
    fn weights(self, size: [usize; 2], axis: usize) -> Vec<Vec<f64>> {
        let from = size[axis];
        let each = |len: usize, weight: &dyn Fn(f64, f64) -> f64| -> Vec<Vec<f64>> {
            (0..len)
                .map(|new| (0..from).map(|old| weight(new as f64, old as f64)).collect())
                .collect()
        };
        match self {
            Self::Centre(to) => {
                let half = (from as f64 - to[axis] as f64) / 2.0;
                let start = if half < 0.0 { half.trunc() } else { half.round_ties_even() };
                each(to[axis], &|new, old| f64::from(old == new + start))
            }
            Self::Flip(own) if own == axis => {
                each(from, &|new, old| f64::from(new + old + 1.0 == from as f64))
            }
            Self::Flip(_) => each(from, &|new, old| f64::from(new == old)),
            Self::Shorter(side) => {
                Self::Resize(size.map(|own| own * side / size[0].min(size[1]))).weights(size, axis)
            }
            Self::Resize(to) => {
                let ratio = from as f64 / to[axis] as f64;
                let tent = |new: f64, old: f64| {
                    (1.0 - ((new + 0.5) * ratio - old - 0.5).abs() / ratio.max(1.0)).max(0.0)
                };
                let sum = |new| (0..from).map(|old| tent(new, old as f64)).sum::<f64>();
                each(to[axis], &|new, old| tent(new, old) / sum(new))
            }
        }
    }

    fn apply(self, image: &Rgb) -> Rgb {
        let [rows, columns] = [0, 1].map(|axis| self.weights([image.len(), image[0].len()], axis));
        let pixel = |down: &Vec<f64>, across: &Vec<f64>| {
            [0, 1, 2].map(|channel| {
                let line = |line: &Vec<[u8; 3]>| -> f64 {
                    line.iter()
                        .zip(across)
                        .map(|(it, weight)| f64::from(it[channel]) * weight)
                        .sum()
                };
                let lines = image.iter().zip(down).filter(|(_, weight)| **weight != 0.0);
                lines.map(|(it, weight)| line(it) * weight).sum::<f64>().round() as u8
            })
        };
        rows.iter().map(|down| columns.iter().map(|across| pixel(down, across)).collect()).collect()
    }
}

fn step() -> impl Strategy<Value = Step> {
    let size = || [1..20_usize, 1..20];
    prop_oneof![
        size().prop_map(Step::Centre),
        (0..2_usize).prop_map(Step::Flip),
        size().prop_map(Step::Resize),
        (1..8_usize).prop_map(Step::Shorter),
    ]
}

/// The same images as files, as channels last, and as channels first.
fn three_ways(images: &[Rgb]) -> ([Dataset; 3], tempfile::TempDir) {
    let (height, width) = (images[0].len(), images[0][0].len());
    let (encoded, folder) = album(images.iter().map(png));
    let last = images.concat().concat().into_flattened();
    let first = last.chunks(height * width * 3).flat_map(|image| {
        (0..3).flat_map(move |channel| image[channel..].iter().step_by(3).copied())
    });
    let first = Dataset::from_vec("image", &[3, height, width], first.collect()).unwrap();
    ([encoded, Dataset::from_vec("image", &[height, width, 3], last).unwrap(), first], folder)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_chain_gives_what_its_steps_give_one_by_one(
        size in [5..24_usize, 5..24],
        steps in prop::collection::vec(step(), 0..5),
    ) {
        let expected = steps.iter().fold(scene(1, size), |image, step| step.apply(&image)).concat();
        let expected = Vec::from_iter((0..3).flat_map(|at| expected.iter().map(move |it| it[at])));
        let resizes = steps.iter().filter(|it| matches!(it, Step::Resize(_) | Step::Shorter(_))).count();
        let (ways, _folder) = three_ways(&[scene(1, size)]);
        for (way, data) in ways.iter().enumerate() {
            let chain = steps.iter().map(|step| step.transform()).chain((way < 2).then(T::channels_first));
            let found = &by_row(on_cpu(data, 1).transform("image", chain), "image", 0)[&0];
            prop_assert_eq!(found.len(), expected.len());
            let worst = found.iter().zip(&expected).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
            prop_assert!(usize::from(worst) <= resizes, "way {} is off by {}", way, worst);
        }
    }
}

#[test]
fn encoded_and_stored_images_get_the_same_random_choices() {
    let (ways, _folder) = three_ways(&Vec::from_iter((0..40).map(|row| scene(row, [14, 19]))));
    let flip = || T::random_horizontal_flip(0.5);
    for chain in [
        vec![boxed(8), flip()],
        vec![flip(), boxed(8), T::random_vertical_flip(0.5)],
        vec![T::random_crop([9, 9], 3), flip(), T::random_crop([7, 7], 0), flip()],
        vec![T::random_crop([4, 4], 9), boxed(6).antialias(false)],
        vec![T::resize_shorter(10), T::random_crop([8, 8], 0), flip()],
    ] {
        let [encoded, last, first] = [0, 1, 2].map(|way| {
            let chain = chain.iter().cloned().chain((way < 2).then(T::channels_first));
            by_row(on_cpu(&ways[way], 7).transform("image", chain), "image", 2)
        });
        assert!(encoded == last && encoded == first, "{chain:?}");
        assert!(BTreeSet::from_iter(encoded.values()).len() > 5, "{chain:?}");
    }
}

#[test]
fn scaling_and_layout_may_come_before_the_resize() {
    let (data, _folder) = album(varied(6));
    let finish =
        || [T::channels_first(), T::scale(0.5), T::normalize_along(0, [1.0, 2.0, 3.0], 4.0)];
    let run = |chain: Vec<T>| by_row(on_cpu(&data, 4).transform("image", chain), "image", 0);
    assert_eq!(
        run([&finish()[..], &[boxed(9)]].concat()),
        run([&[boxed(9)], &finish()[..]].concat())
    );
}

#[test]
fn stored_floats_and_grey_images_keep_their_values() {
    let data = Dataset::from_vec("x", &[2, 4], vec![0_u16, 700, 1400, 2100, 0, 700, 1400, 2100]);
    let chain = [T::resize([1, 2]).antialias(true)];
    let mut loader = on_cpu(&data.unwrap(), 1).transform("x", chain).build().unwrap();
    let batch = loader.next_batch().unwrap().unwrap();
    assert_eq!((batch["x"].dtype(), batch["x"].shape()), (DType::F32, &[1, 1, 2][..]));
    // The weights are 3, 3 and 1 sevenths, from either end.
    let found = batch["x"].to_vec::<f32>().unwrap();
    assert!((found[0] - 500.0).abs() + (found[1] - 1600.0).abs() < 0.01, "{found:?}");
}

#[test]
fn a_chain_that_leaves_sizes_open_needs_images_of_one_size() {
    let (data, _folder) = album(varied(6));
    let plan = |data: &Dataset, chain: Vec<T>| on_cpu(data, 2).transform("image", chain).plan();
    let cure = ["cat/000.png is 12x12", "cat/001.png is 19x23", "RandomResizedCrop"];
    assert_refused(plan(&data, vec![]), &cure);
    assert_refused(plan(&data, vec![T::resize_shorter(8)]), &cure);
    let square = || vec![T::resize_square(256), T::center_crop([224; 2])];
    assert_refused(plan(&data, square()), &["shorter=256", "(256, 256)", "19x23"]);

    let sizes = (0..40).map(|row| if row == 39 { [9, 8] } else { [8, 8] });
    let (data, _folder) = album(sizes.map(|size| png(&scene(0, size))));
    assert_eq!(plan(&data, square()).unwrap().columns[0].delivered.shape, [224, 224, 3]);
    let mut loader = on_cpu(&data, 20).build().unwrap();
    assert_eq!(loader.next_batch().unwrap().unwrap()["image"].shape(), [20, 8, 8, 3]);
    assert_refused(loader.next_batch(), &["dog/039.png: is 9x8, but other images are 8x8"]);
}

#[test]
fn chains_that_cannot_work_are_refused_with_the_cure() {
    let (data, _folder) = album(varied(4));
    let random = |scale, ratio| T::random_resized_crop([4, 4], scale, ratio);
    for (chain, says) in [
        (vec![random(0.9..=0.1, 1.0..=1.0)], "scale is [0.9, 0.1]"),
        (vec![random(8.0..=100.0, 1.0..=1.0)], "scale is [8.0, 100.0]"),
        (vec![random(0.1..=1.0, 0.0..=1.0)], "ratio is [0.0, 1.0]"),
        (vec![T::resize_shorter(0), T::center_crop([4, 4])], "each side must be"),
        (vec![boxed(4), T::channels_first().antialias(true)], "does not resize"),
        (vec![T::log1p(), boxed(4)], "put the other transforms after it"),
        (vec![T::normalize(1.0, 2.0), T::center_crop([4, 4])], "put the normalisation after it"),
    ] {
        assert_refused(on_cpu(&data, 2).transform("image", chain).plan(), &["\"image\"", says]);
    }
    let too_large = on_cpu(&data, 2).transform("image", [T::random_crop([13, 13], 0)]);
    assert_refused(too_large.build().unwrap().next_batch(), &["cat/000.png", "does not fit"]);
}
