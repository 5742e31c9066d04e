use std::process::Command;

use gpufeed::{DType, Dataset, OutOfRange, Transform as T};

use crate::support::samples::*;
use crate::support::*;
use crate::tool;

#[test]
#[ignore = "needs NumPy and PyTorch: set GPUFEED_FRAMEWORKS_PYTHON"]
fn transforms_agree_with_numpy_and_pytorch() {
    let folder = folder();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/reference.py");
    assert!(
        Command::new(tool("GPUFEED_FRAMEWORKS_PYTHON"))
            .arg(script)
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let grow = vec![
        T::center_crop([8, 16]),
        T::resize([21, 33]),
        T::center_crop([16, 32]),
        T::random_vertical_flip(1.0),
        T::channels_first(),
        T::scale(1.0 / 255.0),
        T::normalize_along(0, [0.4, 0.5, 0.6], [0.2, 0.3, 0.1]),
    ];
    for (name, chain, tolerance) in [
        ("tabular", tabular_chain(), 2e-6),
        ("log1p", vec![T::log1p()], 1e-6),
        ("float16", vec![T::cast(DType::F16)], 0.0),
        ("bfloat16", vec![T::cast(DType::Bf16)], 0.0),
        ("one_hot", vec![T::one_hot(7, OutOfRange::Error)], 0.0),
        ("features", vec![T::one_hot_features([2, 7, 3], OutOfRange::Error)], 0.0),
        ("crop", vec![T::random_horizontal_flip(1.0), T::center_crop([12, 6])], 0.0),
        ("shrink", vec![T::resize([4, 5])], 5e-4),
        ("grow", grow, 5e-5),
    ] {
        let data = Dataset::open(folder.path().join(name)).unwrap();
        for batch in &mut on_cpu(&data, 4).transform("x", chain).build().unwrap() {
            let batch = batch.unwrap();
            assert_eq!(batch["x"].shape(), batch["expected"].shape(), "{name}");
            for (ours, theirs) in values(&batch["x"]).into_iter().zip(values(&batch["expected"])) {
                let same = ours == theirs || ours.is_nan() && theirs.is_nan();
                assert!(same || (ours - theirs).abs() <= tolerance, "{name}: {ours} and {theirs}");
            }
        }
    }
}
