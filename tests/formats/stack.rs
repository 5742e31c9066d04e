use gpufeed::{DType, Dataset};

use crate::options;
use crate::support::*;
use crate::values::{hex, read};
use crate::writer::*;

#[test]
fn features_stack_alike_from_records_and_from_arrays() {
    let folder = folder();
    let (a, b) = (|row: i64| row as f32 / 4.0, |row: i64| row * 3 - 5);
    let record = |row| {
        example(&[
            ("a", floats(&[a(row)])),
            ("b", integers(&[b(row)])),
            ("c", floats(&[1.0, 2.0])),
            ("y", integers(&[row])),
        ])
    };
    let records = options(&folder).open(save(&folder, "r", tfrecord((0..90).map(record)))).unwrap();
    let arrays = [
        Dataset::from_vec("a", &[], (0..90).map(a).collect()),
        Dataset::from_vec("b", &[], (0..90).map(b).collect()),
        Dataset::from_vec("c", &[2], [1_f32, 2.0].repeat(90)),
        Dataset::from_vec("y", &[], (0..90_i64).collect()),
    ];
    let arrays =
        arrays.map(Result::unwrap).into_iter().reduce(|all, next| all.join(next).unwrap()).unwrap();
    let both =
        records.select(["a", "y"]).unwrap().join(arrays.select(["b", "c"]).unwrap()).unwrap();

    let x: Vec<_> = (10..90).flat_map(|row| [1.0, 2.0, a(row), b(row) as f32]).collect();
    for data in [records, arrays, both] {
        let twice = data.stack("ab", ["a", "b"]).unwrap().stack("x", ["c", "ab"]).unwrap();
        for data in [data.stack("x", ["c", "a", "b"]).unwrap(), twice] {
            for shuffle in [false, true] {
                let found =
                    read(&data.slice(10..).unwrap(), |builder| builder.shuffle(shuffle)).unwrap();
                assert_eq!(found["x"], (DType::F32, vec![4], hex(bytemuck::cast_slice(&x))));
                assert_eq!(
                    (found.len(), &found["y"].2),
                    (2, &hex(bytemuck::cast_slice(&Vec::from_iter(10..90_i64))))
                );
            }
        }
    }
}

#[test]
fn what_cannot_be_stacked_is_refused() {
    let data = numbered(3, 2);
    assert_refused(data.stack("all", ["x", "y"]), &["y: uint64", "int64"]);
    assert_refused(data.stack("y", ["x"]), &["two columns", "\"y\""]);
    assert_refused(data.stack("all", ["x", "z"]), &["no column \"z\""]);
}
