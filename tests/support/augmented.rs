//! Labelled images, and chains with colour, erasing and mixing.

use gpufeed::{ColorJitter, DType, Dataset, Field, RandomErasing, Transform as T, f16};

pub const CLASSES: usize = 5;

/// `image` is noise from black to white, and `label` the row's number modulo `CLASSES`.
pub fn labelled(dtype: DType, rows: usize, shape: &[usize]) -> Dataset {
    let mut random = fastrand::Rng::with_seed(1);
    let pixel = |_| match dtype {
        DType::U8 => vec![random.u8(..)],
        DType::F16 => f16::from_f32(random.f32()).to_le_bytes().to_vec(),
        DType::F32 => random.f32().to_le_bytes().to_vec(),
        _ => random.u16(..).to_le_bytes().to_vec(),
    };
    let pixels = Vec::from_iter((0..rows * shape.iter().product::<usize>()).flat_map(pixel));
    let labels = Vec::from_iter((0..rows).map(|row| (row % CLASSES) as i64));
    let images = Dataset::from_bytes(Field::new("image", dtype, shape), pixels).unwrap();
    images.join(Dataset::from_vec("label", &[], labels).unwrap()).unwrap()
}

pub fn jitter() -> T {
    T::color_jitter(ColorJitter::new(0.4, 0.4, 0.4, 0.5).probability(0.8))
}

pub fn erasing() -> RandomErasing {
    RandomErasing::default().probability(0.7).scale(0.1..=0.4)
}

pub fn mix_up() -> T {
    T::mix_up(0.8, "label", Some(CLASSES))
}

pub fn cut_mix() -> T {
    T::cut_mix(1.0, "label", Some(CLASSES))
}

pub fn either_mix() -> T {
    T::random_choice([(mix_up(), 1.0), (cut_mix(), 1.0)])
}

/// All of them, for images of three channels last.
pub fn recipe() -> Vec<T> {
    vec![
        T::random_crop([7, 9], 2),
        T::random_horizontal_flip(0.5),
        jitter(),
        T::random_grayscale(0.2),
        T::channels_first(),
        T::scale(1.0 / 255.0),
        T::normalize_along(0, [0.49, 0.48, 0.45], [0.25, 0.24, 0.26]),
        T::random_erasing(erasing().random_value()),
        either_mix(),
    ]
}

/// Between them they have every walker, each with every kind of delivered type.
pub fn chains() -> Vec<(DType, Vec<usize>, Vec<T>)> {
    use DType::*;
    let (erase, grey) = (|| T::random_erasing(erasing()), || T::random_grayscale(0.5));
    let noise = || T::random_erasing(erasing().random_value());
    let by_pixel = T::normalize(Vec::from_iter((0..8).map(f64::from)), 3.0);
    let by_channel = || T::normalize([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
    let valued = T::random_erasing(erasing().value([1.0, 2.0, 3.0, 4.0, 5.0]));
    vec![
        (U8, vec![9, 8, 3], recipe()),
        (U8, vec![9, 8, 3], vec![T::resize([5, 5]), T::random_crop([4, 6], 1), jitter()]),
        (U8, vec![8, 8, 3], vec![grey(), jitter(), erase(), cut_mix()]),
        (U8, vec![3, 25, 27], vec![jitter(), T::random_vertical_flip(0.5), T::cast(F16)]),
        (U8, vec![9, 8, 3], vec![T::scale(1.0 / 255.0), jitter(), noise(), by_channel(), mix_up()]),
        (U8, vec![9, 8, 3], vec![T::resize([6, 11]), jitter(), either_mix(), T::cast(Bf16)]),
        (U8, vec![9, 8], vec![jitter(), grey(), by_pixel, noise(), mix_up()]),
        (U8, vec![9, 8, 1], vec![T::resize([12, 5]), jitter(), T::channels_first()]),
        (U8, vec![9, 8], vec![erase(), cut_mix(), T::cast(I64)]),
        (U16, vec![3, 9, 8], vec![jitter(), grey(), erase()]),
        (I16, vec![5, 9, 8], vec![valued, cut_mix()]),
        (F16, vec![9, 8, 4], vec![T::resize([7, 7]), noise(), mix_up(), T::cast(F16)]),
        (F32, vec![9, 8, 2], vec![erase(), T::log1p(), either_mix()]),
        (F32, vec![9, 8, 3], vec![jitter(), grey(), by_channel()]),
    ]
}
