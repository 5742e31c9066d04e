//! Colour, erasing and mixing, against plain arithmetic. python/tests compares them with torchvision.

use std::collections::BTreeSet;

use gpufeed::{
    ColorJitter, DType, Dataset, LoaderBuilder, OutOfRange, RandomErasing, Transform as T,
};

use crate::support::augmented::*;
use crate::support::samples::values;
use crate::support::*;

const SHAPE: [usize; 3] = [37, 41, 3];
const LEN: usize = 37 * 41 * 3;

fn builder(rows: usize, chain: impl IntoIterator<Item = T>) -> LoaderBuilder {
    on_cpu(&labelled(DType::U8, rows, &SHAPE), 8).transform("image", chain)
}

/// One column of each batch of an epoch.
fn taken(builder: &LoaderBuilder, column: &str) -> Vec<Vec<f64>> {
    builder.clone().build().unwrap().iter().map(|batch| values(&batch.unwrap()[column])).collect()
}

fn images(rows: usize, chain: impl IntoIterator<Item = T>) -> Vec<f64> {
    taken(&builder(rows, chain), "image").concat()
}

fn distance(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

/// Adjustment number `which` of an image from 0 to 1.
fn adjusted(image: &[f64], which: usize, by: f64) -> Vec<f64> {
    let grey = |pixel: &[f64]| 0.2989 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
    let mean = image.chunks(3).map(grey).sum::<f64>() / (image.len() / 3) as f64;
    let each = |pixel: &[f64]| {
        let [r, g, b] = [pixel[0], pixel[1], pixel[2]];
        if which < 3 {
            let other = [0.0, mean, grey(pixel)][which];
            return [r, g, b].map(|value| (value * by + other * (1.0 - by)).clamp(0.0, 1.0));
        }
        let (high, low) = (r.max(g).max(b), r.min(g).min(b));
        let sixths = [(r, g - b, 0.0), (g, b - r, 2.0), (b, r - g, 4.0)];
        let (_, lean, start) = sixths.into_iter().find(|it| it.0 == high).unwrap();
        let hue = (start + lean / (high - low).max(1e-30) + 6.0 * by).rem_euclid(6.0);
        let (up, down) = (low + (high - low) * hue.fract(), high - (high - low) * hue.fract());
        let circle = [
            [high, up, low],
            [down, high, low],
            [low, high, up],
            [low, down, high],
            [up, low, high],
            [high, low, down],
        ];
        circle[hue as usize % 6]
    };
    image.chunks(3).flat_map(each).collect()
}

#[test]
fn a_jitter_is_its_four_adjustments_in_any_order() {
    let factors = [1.3, 1.4, 1.5, -0.2];
    let [b, c, s, h] = factors.map(|factor| factor..=factor);
    let (scale, jitter) = (T::scale(1.0 / 255.0), T::color_jitter(ColorJitter::new(b, c, s, h)));
    let each = |chain: &[T]| {
        let data = labelled(DType::U8, 200, &[33, 33, 3]);
        taken(&on_cpu(&data, 1).transform("image", chain.to_vec()), "image")
    };
    let orders = (0..256).map(|it: usize| [0, 2, 4, 6].map(|shift| it >> shift & 3));
    let orders = Vec::from_iter(orders.filter(|order| BTreeSet::from(*order).len() == 4));
    let mut seen = BTreeSet::new();
    for (plain, found) in
        each(std::slice::from_ref(&scale)).iter().zip(each(&[scale, jitter])).take(120)
    {
        let gives_it = |order: &&[usize; 4]| {
            let step = |image: Vec<f64>, &which: &usize| adjusted(&image, which, factors[which]);
            distance(&order.iter().fold(plain.clone(), step), &found) < 1e-5
        };
        seen.insert(orders.iter().find(gives_it).expect("one order gives it"));
    }
    assert_eq!(seen.len(), 24);
}

#[test]
fn colour_gives_the_same_wherever_it_may_stand() {
    let (flip, first) = (|| T::random_horizontal_flip(0.5), T::channels_first);
    let (half, grey) = (|| T::cast(DType::F16), || T::random_grayscale(0.5));
    let expected = images(9, [flip(), jitter(), grey(), first()]);
    assert_ne!(expected, images(9, [flip(), first()]));
    assert_eq!(images(9, [jitter(), grey(), flip(), first()]), expected);
    assert_eq!(images(9, [first(), half(), jitter(), flip(), grey()]), expected);
    // An image that is left alone shows that the crops and flips are those of the plain chain.
    let crop = || T::random_crop([30, 30], 4);
    let rare = T::color_jitter(ColorJitter::new(0.4, 0.0, 0.4, 0.1).probability(1e-9));
    assert_eq!(images(9, [rare, crop(), flip()]), images(9, [crop(), flip()]));
}

#[test]
fn erasing_fills_one_rectangle_and_later_arithmetic_applies_to_it() {
    let erase = || T::random_erasing(erasing().probability(1.0).value([10.0, 20.0, 30.0]));
    let normalise = || T::normalize([0.5, 1.5, 2.5], 0.25);
    let plain = images(9, [normalise()]);
    for (chain, fill) in [
        ([erase(), normalise()], [38.0, 74.0, 110.0]),
        ([normalise(), erase()], [10.0, 20.0, 30.0]),
    ] {
        for (image, plain) in images(9, chain).chunks(LEN).zip(plain.chunks(LEN)) {
            let pairs = image.chunks(3).zip(plain.chunks(3)).enumerate();
            let changed = Vec::from_iter(pairs.filter(|(_, (found, plain))| found != plain));
            assert!(changed.iter().all(|(_, (found, _))| *found == fill));
            let (first, last) = (changed[0].0, changed[changed.len() - 1].0);
            assert_eq!(changed.len(), (last / 41 - first / 41 + 1) * (last % 41 - first % 41 + 1));
        }
    }
}

#[test]
fn mixing_weighs_each_row_and_its_label_with_the_one_before() {
    // The last batch has three rows.
    let plain = taken(&builder(43, [T::cast(DType::F32), T::scale(1.0)]), "image");
    for (mix, cuts) in [(mix_up(), false), (cut_mix(), true)] {
        let (builder, mut shares) = (builder(43, [mix]), BTreeSet::new());
        let batches = taken(&builder, "image").into_iter().zip(taken(&builder, "label"));
        for (number, ((found, labels), plain)) in batches.zip(&plain).enumerate() {
            let (rows, class) = (plain.len() / LEN, |row| (8 * number + row) % CLASSES);
            let share = labels[class(0)];
            shares.insert(share.to_bits());
            for (row, before) in (0..rows).map(|row| (row, (row + rows - 1) % rows)) {
                let mut expected = [0.0; CLASSES];
                (expected[class(row)], expected[class(before)]) = (share, 1.0 - share);
                assert!(distance(&labels[row * CLASSES..][..CLASSES], &expected) < 1e-6);
                let [found, own, other] =
                    [&found[row * LEN..], &plain[row * LEN..], &plain[before * LEN..]]
                        .map(|it| &it[..LEN]);
                if cuts {
                    let same = |image: &[f64]| {
                        image.chunks(3).zip(found.chunks(3)).filter(|(a, b)| a == b).count()
                    };
                    assert_eq!(same(own) + same(other), LEN / 3);
                    assert!((same(own) as f64 / (LEN / 3) as f64 - share).abs() < 1e-6);
                } else {
                    let weighed = own.iter().zip(other).map(|(a, b)| a * share + b * (1.0 - share));
                    assert!(distance(found, &Vec::from_iter(weighed)) < 1e-4);
                }
            }
        }
        assert_eq!(shares.len(), 6);
    }
}

#[test]
fn types_are_kept_unless_there_is_arithmetic() {
    let types = |chain: Vec<T>, labels: Vec<T>| {
        let plan = builder(9, chain).transform("label", labels).plan().unwrap();
        assert_eq!(plan.columns[1].delivered.shape, [CLASSES]);
        [0, 1].map(|column| plan.columns[column].delivered.dtype)
    };
    let all = vec![jitter(), T::random_grayscale(0.5), T::random_erasing(erasing()), cut_mix()];
    assert_eq!(types(all, vec![T::cast(DType::I64)]), [DType::U8, DType::F32]);
    let own = vec![T::one_hot(CLASSES, OutOfRange::Error), T::cast(DType::F16)];
    assert_eq!(types(vec![T::mix_up(1.0, "label", None)], own), [DType::F32, DType::F16]);
}

#[test]
fn choices_survive_threads_and_a_resume_and_differ_by_seed_epoch_and_rank() {
    let data = labelled(DType::U8, 9001, &[6, 6, 3]);
    // Small batches share a ticket, and large ones are gathered in pieces.
    for batch_size in [3, 4500] {
        let builder = on_cpu(&data, batch_size).shuffle(true).transform("image", recipe());
        let expected = taken(&builder.clone().threads(1), "image");
        assert!(taken(&builder.clone().threads(3), "image") == expected);
        let [mut first, mut second] = [0, 1].map(|_| builder.clone().build().unwrap());
        first.next_batch().unwrap();
        second.restore(&first.checkpoint()).unwrap();
        assert!(values(&second.next_batch().unwrap().unwrap()["image"]) == expected[1]);
    }
    let builder = on_cpu(&data, 4).transform("image", [mix_up()]);
    let share = |builder: LoaderBuilder, epoch| {
        let mut loader = builder.build().unwrap();
        loader.set_epoch(epoch);
        values(&loader.next_batch().unwrap().unwrap()["label"]).into_iter().fold(0.0, f64::max)
    };
    let others = [builder.clone(), builder.clone().seed(1), builder.clone().world_size(2).rank(1)];
    let shares = others.map(|it| share(it, 0)).into_iter().chain([share(builder, 1)]);
    assert_eq!(BTreeSet::from_iter(shares.map(f64::to_bits)).len(), 4);
}

#[test]
fn white_is_the_stored_types_after_any_resize() {
    let brighter = || T::color_jitter(ColorJitter::new(1.5..=1.5, 0.0, 0.0, 0.0));
    for resize in [T::resize([9, 9]), T::resize([9, 9]).antialias(true)] {
        let builder = on_cpu(&labelled(DType::U16, 4, &[10, 10, 3]), 4);
        let [plain, found] = [vec![resize.clone()], vec![resize, brighter()]]
            .map(|chain| taken(&builder.clone().transform("image", chain), "image").concat());
        let expected = Vec::from_iter(plain.iter().map(|it| (it * 1.5).min(65_535.0)));
        assert!(distance(&found, &expected) < 0.01);
    }
}

#[test]
fn views_have_choices_of_their_own_but_share_the_mixing_of_their_labels() {
    let grey = T::random_grayscale(0.5);
    for (link, differs) in [
        (jitter(), true),
        (grey, true),
        (T::random_erasing(erasing()), true),
        (either_mix(), false),
    ] {
        let builder = builder(16, [link]).views("image", ["a", "b"]);
        assert_eq!(taken(&builder, "a") != taken(&builder, "b"), differs);
    }
}

#[test]
fn the_plan_counts_each_threads_room() {
    let bytes = |chain: Vec<T>| builder(64, chain).threads(2).plan().unwrap().host_bytes;
    let (plain, jittered) = (bytes(vec![T::channels_first()]), bytes(vec![jitter()]));
    assert!(jittered >= plain + 2 * 2 * 4 * LEN as u64);
}

#[test]
fn what_cannot_work_is_refused_with_its_cure() {
    let erase = |erasing: RandomErasing| T::random_erasing(erasing);
    let colour = |brightness, hue| T::color_jitter(ColorJitter::new(brightness, 0.0, 0.0, hue));
    let (float, normalise) = (|| T::cast(DType::F32), || T::normalize(0.5, 0.5));
    let by_column = T::normalize_along(1, vec![1.0; 41], 2.0);
    for (chain, words) in [
        (vec![colour(-0.1, 0.0)], "brightness is -0.1"),
        (vec![colour(0.0, 0.6)], "from 0 to 0.5"),
        (vec![colour(f64::NAN, 0.0)], "brightness is NaN"),
        (vec![T::color_jitter(ColorJitter::new(0.0, 2.0..=1.0, 0.0, 0.0))], "lower end first"),
        (vec![T::random_grayscale(1.5)], "probability is 1.5"),
        (vec![erase(erasing().scale(0.5..=2.0))], "scale is from 0.5 to 2"),
        (vec![erase(erasing().ratio(0.0..=2.0))], "ratio is from 0 to 2"),
        (vec![erase(erasing().value([1.0, 2.0]))], "one for each channel"),
        (vec![erase(erasing().value(0.5))], "uint8 pixels cannot hold"),
        (vec![erase(erasing().random_value()), normalise()], "put it after Normalize"),
        (vec![float(), erase(erasing().random_value()), T::clip(0.0, 1.0)], "put it before"),
        (vec![erase(erasing()), by_column], "put it before"),
        (vec![erase(erasing()), T::random_horizontal_flip(0.5)], "put it after the flip"),
        (vec![erase(erasing()), jitter()], "ColorJitter cannot come after RandomErasing"),
        (vec![jitter(), jitter()], "twice"),
        (vec![jitter(), T::random_crop([9, 9], 0)], "put it after the crop"),
        (vec![T::random_grayscale(0.5), T::resize([9, 9])], "put it after the resize"),
        (vec![normalise(), jitter()], "not after Normalize"),
        (vec![T::scale(2.0 / 255.0), jitter()], "put it before the Scale"),
        (vec![mix_up(), T::log1p()], "put other arithmetic before"),
        (vec![mix_up(), cut_mix()], "RandomChoice"),
        (vec![T::random_choice([(mix_up(), 1.0), (jitter(), 1.0)])], "one of each"),
        (vec![T::random_choice([(mix_up(), 0.0), (cut_mix(), 0.0)])], "above 0"),
        (vec![T::random_choice([(mix_up(), 1.0), (T::cut_mix(1.0, "y", None), 1.0)])], "the same"),
        (vec![T::mix_up(0.0, "label", Some(5))], "alpha is 0"),
        (vec![T::mix_up(1.0, "label", None)], "give num_classes"),
        (vec![T::mix_up(1.0, "cls", Some(5))], "\"label\""),
        (vec![T::mix_up(1.0, "image", Some(5))], "can only have OneHot and Cast"),
    ] {
        assert_refused(builder(9, chain).build(), &["\"image\"", words]);
    }
    let mixed = builder(9, [mix_up()]);
    let encoded = mixed.clone().transform("label", [T::one_hot(7, OutOfRange::Error)]);
    assert_refused(encoded.build(), &["7 classes, but num_classes is 5"]);
    assert_refused(mixed.concat("all", ["label"]).build(), &["part of a concat"]);
    let four = on_cpu(&labelled(DType::U8, 9, &[9, 9, 4]), 4).transform("image", [jitter()]);
    assert_refused(four.build(), &["1 or 3 channels"]);
    let other = Dataset::from_vec("other", &[2, 2], vec![0_u8; 36]).unwrap();
    let both = on_cpu(&labelled(DType::U8, 9, &SHAPE).join(other).unwrap(), 4);
    let both = both.transform("image", [cut_mix()]).transform("other", [cut_mix()]);
    assert_refused(both.build(), &["mixed in another way"]);
}
