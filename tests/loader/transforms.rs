use gpufeed::{DType, Dataset, Transform, bf16, f16};

use crate::support::samples::*;
use crate::support::*;

pub fn through(
    data: &Dataset,
    chain: impl IntoIterator<Item = Transform>,
) -> gpufeed::Result<(DType, Vec<f64>)> {
    let batches: Vec<_> =
        on_cpu(data, 4).transform("x", chain).build()?.iter().collect::<Result<_, _>>()?;
    Ok((batches[0]["x"].dtype(), batches.iter().flat_map(|batch| values(&batch["x"])).collect()))
}

/// Whether `got` is `exact` to within a few roundings in `dtype`, or in f32 on the way there.
fn is_close(dtype: DType, got: f64, exact: f64) -> bool {
    let (rounded, epsilon, tiny) = match dtype {
        DType::F16 => (f16::from_f64(exact).to_f64(), 1e-3, 6e-8),
        DType::Bf16 => (bf16::from_f64(exact).to_f64(), 8e-3, 1e-38),
        DType::F32 => (f64::from(exact as f32), 3e-7, 1e-38),
        _ => (exact, 1e-15, 0.0),
    };
    got == rounded
        || got.is_nan() && exact.is_nan()
        || (got - exact).abs() <= epsilon * exact.abs() + tiny && exact.is_finite()
}

#[test]
fn every_type_is_normalised_to_every_float() {
    for (stored, delivered) in
        STORED.into_iter().flat_map(|stored| FLOATS.map(|float| (stored, float)))
    {
        for case in cases() {
            let (data, bytes) = column(stored, 11, &case.shape);
            let (dtype, got) =
                through(&data, [case.transform, Transform::cast(delivered)]).unwrap();
            assert_eq!((dtype, got.len() * stored.size()), (delivered, bytes.len()));
            for ((got, x), (mean, std)) in
                got.into_iter().zip(decode(stored, &bytes)).zip(case.constants.iter().cycle())
            {
                assert!(
                    is_close(delivered, got, (x - mean) / std),
                    "{stored} {x} to {delivered} {got}, rows of {:?}",
                    case.shape
                );
            }
        }
    }
}

#[test]
fn an_integer_cast_is_exact_or_refused() {
    let mut exact = 0;
    for (stored, delivered) in
        STORED.into_iter().flat_map(|stored| INTEGERS.map(|integer| (stored, integer)))
    {
        let (data, bytes) = column(stored, 11, &[37]);
        match through(&data, [Transform::cast(delivered)]) {
            Ok(got) => exact += usize::from(got == (delivered, decode(stored, &bytes))),
            Err(error) => assert_says(&error.to_string(), &["\"x\"", "cannot hold", stored.name()]),
        }
    }
    // From bool, each type to itself, unsigned to any wider, and signed to wider signed.
    assert_eq!(exact, 8 + 8 + 12 + 6);
}

#[test]
fn a_chain_applies_in_order() {
    let data = Dataset::from_vec("x", &[2, 1], vec![0_u8, 255, 51, 102]).unwrap();
    let chain = [
        Transform::scale(1.0 / 255.0),
        Transform::normalize_along(0, [0.5, 0.2], [0.25, 0.1]),
        Transform::scale(-2.0),
    ];
    let (dtype, got) = through(&data, chain).unwrap();
    assert!(
        dtype == DType::F32
            && got
                .iter()
                .zip([4.0, -16.0, 2.4, -4.0])
                .all(|(got, exact)| is_close(dtype, *got, exact)),
        "{got:?}"
    );
}

#[test]
fn wide_integers_are_centred_before_they_are_rounded() {
    let data = Dataset::from_vec("x", &[], vec![1_700_000_000_001_i64, 1_700_000_000_003]).unwrap();
    assert_eq!(
        through(&data, [Transform::normalize(1_700_000_000_002.0, 1.0)]).unwrap().1,
        [-1.0, 1.0]
    );
}

#[test]
fn a_chain_that_cannot_work_is_refused_when_the_loader_is_built() {
    let data = column(DType::U8, 2, &[3, 4, 4]).0;
    let refused = |transform, parts| {
        assert_refused(on_cpu(&data, 2).transform("x", [transform]).build(), parts)
    };
    refused(Transform::normalize([0.0; 3], 1.0), &["mean", "[3]", "[3, 4, 4]", "along axis 0"]);
    refused(Transform::normalize(0.0, [1.0, 1.0, 0.0, 1.0]), &["std is 0 at index 2"]);
    refused(Transform::normalize(f64::NAN, 1.0), &["mean is NaN"]);
    refused(Transform::normalize(0.0, 1e-60), &["overflow"]);
    refused(Transform::normalize_along(3, 0.0, 1.0), &["axis 3"]);
    refused(Transform::scale(0.0), &["scale by 0"]);
    assert_refused(
        through(&data, [Transform::scale(2.0), Transform::cast(DType::I64)]),
        &["int64 cannot hold every float32"],
    );
    assert_refused(on_cpu(&data, 2).transform("z", []).build(), &["transforms", "no column \"z\""]);
}

#[test]
fn nan_survives_all_but_its_fill() {
    let data = Dataset::from_vec("x", &[4], vec![f32::NAN, f32::NEG_INFINITY, 0.0, f32::INFINITY])
        .unwrap();
    let shown = |chain: Vec<Transform>| format!("{:?}", through(&data, chain).unwrap().1);
    assert_eq!(
        shown(vec![Transform::clip(-1.0, 1.0), Transform::cast(DType::Bf16)]),
        "[NaN, -1.0, 0.0, 1.0]"
    );
    assert_eq!(shown(vec![Transform::log1p()]), "[NaN, NaN, 0.0, inf]");
    assert_eq!(
        shown(vec![Transform::log1p(), Transform::fill_nan([1.0, 2.0, 3.0, 4.0])]),
        "[1.0, 2.0, 0.0, inf]"
    );
    assert_refused(through(&data, [Transform::clip(1.0, 0.0)]), &["min is above"]);
    assert_refused(through(&data, vec![Transform::log1p(); 9]), &["9 steps", "limit of 8"]);
}

/// A thread writes its 8th to 14th large batches past the cache.
#[test]
fn batches_written_past_the_cache_equal_small_ones() {
    use Transform as T;
    let image = vec![T::random_crop([32, 32], 4), T::channels_first(), T::normalize(3.0, 2.0)];
    for (dtype, shape, chain) in [
        (DType::F32, &[3076][..], vec![]),
        (DType::U16, &[1538], vec![T::cast(DType::I64)]),
        (DType::U8, &[3075], vec![T::normalize(3.0, 2.0)]),
        (DType::U8, &[32, 32, 3], image),
    ] {
        let (data, _) = column(dtype, 400, shape);
        let [mut large, mut small] = [350, 50].map(|batch_size| {
            let builder = on_cpu(&data, batch_size).transform("x", chain.clone());
            builder.shuffle(true).threads(1).build().unwrap()
        });
        for epoch in 0..6 {
            let [large, small] = [&mut large, &mut small].map(|loader| {
                let bytes = loader.iter().map(|batch| batch.unwrap()["x"].to_bytes().unwrap());
                bytes.collect::<Vec<_>>().concat()
            });
            assert!(large.len() > 4 << 20 && large == small, "{dtype} {shape:?}, epoch {epoch}");
        }
    }
}
