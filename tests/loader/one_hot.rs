use gpufeed::{DType, Dataset, OutOfRange, Transform};

use crate::support::samples::*;
use crate::support::*;
use crate::transforms::through;

#[test]
fn codes_become_a_last_axis() {
    let data = Dataset::from_vec("x", &[2], vec![2_i16, 0, 1, 1]).unwrap();
    let mut loader = on_cpu(&data, 2)
        .transform("x", [Transform::one_hot(3, OutOfRange::Error), Transform::cast(DType::U8)])
        .build()
        .unwrap();
    let x = &loader.next_batch().unwrap().unwrap()["x"];
    assert_eq!(
        (x.shape(), x.as_slice::<u8>().unwrap()),
        (&[2, 2, 3][..], &[0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0][..])
    );
}

#[test]
fn a_code_out_of_range_is_an_error_unless_zeros_are_asked_for() {
    let data = Dataset::from_vec("x", &[2], vec![0_i8, 1, 1, -1]).unwrap();
    let encode = |sizes: [usize; 2], out_of_range| {
        through(&data, [Transform::one_hot_features(sizes, out_of_range)])
    };
    assert_refused(
        encode([2, 300], OutOfRange::Error),
        &["column \"x\"", "code -1", "row 1, feature 1", "300 classes"],
    );
    assert_refused(encode([1, 2], OutOfRange::Error), &["code 1", "row 1, feature 0"]);
    assert_eq!(
        encode([1, 2], OutOfRange::Zeros).unwrap(),
        (DType::F32, vec![1.0, 0.0, 1.0, 0.0, 0.0, 0.0])
    );
}

#[test]
fn codes_and_numbers_are_joined_in_one_matrix() {
    let mut loader =
        joined(on_cpu(&table(8), 5)).transform("x", [Transform::cast(DType::F16)]).build().unwrap();
    let batch = loader.iter().last().unwrap().unwrap();
    assert_eq!(
        (batch.columns().len(), batch["x"].dtype(), batch["x"].shape()),
        (1, DType::F16, &[3, 15][..])
    );
    assert_eq!(
        values(&batch["x"])[30..],
        [0, 0, 0, 1, 7, 7, 7, 0, 1, 0, 0, 1, 0, 0, 7].map(f64::from)
    );
}

#[test]
fn impossible_encodings_and_concats_are_refused() {
    let (builder, one_hot) =
        (|| on_cpu(&table(4), 2), |classes| Transform::one_hot(classes, OutOfRange::Error));
    assert_refused(builder().transform("n", [one_hot(3)]).build(), &["\"n\"", "integer codes"]);
    assert_refused(builder().transform("c", [one_hot(0)]).build(), &["at least 1 class"]);
    assert_refused(builder().transform("c", [one_hot(usize::MAX)]).build(), &["over the limit"]);
    assert_refused(
        builder().transform("c", [one_hot(4), Transform::log1p()]).build(),
        &["only a cast"],
    );
    assert_refused(
        builder().transform("d", [Transform::one_hot_features([2], OutOfRange::Error)]).build(),
        &["2 codes", "1 sizes"],
    );
    assert_refused(builder().concat("n", ["c"]).build(), &["concat", "already the name"]);
    assert_refused(builder().concat("x", ["c", "c"]).build(), &["\"c\"", "once"]);
    assert_refused(builder().concat("x", ["z"]).build(), &["no column \"z\""]);
    assert_refused(
        builder().concat("x", ["n"]).transform("x", [Transform::log1p()]).build(),
        &["only be cast"],
    );
}
