//! Shards that hold a column in different types.

use bytemuck::cast_slice;
use gpufeed::{Dataset, f16};

use crate::arrow_shards;
use crate::support::*;
use crate::values::column;

/// Flat arrays, each as its `descr`, its length and its bytes.
fn arrays(shards: &[(&str, u64, &[u8])]) -> (gpufeed::Result<Dataset>, tempfile::TempDir) {
    let folder = folder();
    for (number, (descr, rows, bytes)) in shards.iter().enumerate() {
        save(&folder, &format!("{number}.npy"), npy(descr, &[*rows], bytes));
    }
    (Dataset::open(folder.path().join("*.npy")), folder)
}

fn joined<T: gpufeed::Scalar>(shards: &[(&str, u64, &[u8])]) -> gpufeed::Result<Vec<T>> {
    let (data, _folder) = arrays(shards);
    column(&data?, "data")
}

#[test]
fn arrays_take_the_type_that_holds_them_all() {
    let (unsigned, signed) = (("|u1", 2, &[1, 200][..]), ("|i1", 1, &[0xff][..]));
    let (big_endian, empty) = ((">i2", 1, &(-300_i16).to_be_bytes()[..]), ("<f8", 0, &[][..]));
    assert_eq!(joined::<i16>(&[empty, unsigned, signed, big_endian]).unwrap(), [1, 200, -1, -300]);
    let halves = [f16::from_f32(0.5)];
    let (half, single) = (("<f2", 1, cast_slice(&halves)), ("<f4", 1, cast_slice(&[0.1_f32])));
    assert_eq!(joined::<f32>(&[half, single, signed]).unwrap(), [0.5, 0.1, -1.0]);
    let complex = [("<c8", 1, cast_slice(&[1_f32, 2.0])), ("<c16", 1, cast_slice(&[3_f64, 4.0]))];
    assert_eq!(joined::<[f64; 2]>(&complex).unwrap(), [[1.0, 2.0], [3.0, 4.0]]);

    assert_refused(
        arrays(&[unsigned, signed]).0,
        &["1.npy: holds data: int8", "0.npy", "one type"],
    );
    assert_refused(arrays(&[single, ("<i4", 1, &[0; 4])]).0, &["int32", "float32"]);
}

#[test]
fn an_integer_is_never_rounded_to_join_floats() {
    let with_floats = |value: i64| {
        joined::<f64>(&[("<i8", 1, &value.to_le_bytes()), ("<f8", 1, &0.5_f64.to_le_bytes())])
    };
    assert_eq!(with_floats(1 << 60).unwrap(), [2_f64.powi(60), 0.5]);
    for value in [(1 << 53) + 1, i64::MAX, i64::MIN + 1] {
        assert_refused(with_floats(value), &["0.npy", &value.to_string(), "round"]);
    }
    let data = arrow_shards(Dataset::options(), &["floats", "long"]).unwrap();
    assert_refused(column::<f64>(&data, "v"), &["long.arrow", "9007199254740993"]);
}

#[test]
fn arrow_shards_take_one_type_and_their_nulls_its_fill() {
    let filled = |value| Dataset::options().default_fill(value);
    let data = arrow_shards(filled(-0.5), &["no-rows", "integers", "nulls", "floats"]).unwrap();
    assert_eq!(column::<f64>(&data, "v").unwrap(), [7.0, -0.5, -0.5, -0.5, 1.5, 2.5]);

    let lists = ["short-lists", "nulls", "null-lists", "large-lists"];
    let data = arrow_shards(filled(-9.0).pad("v", 2), &lists).unwrap();
    let expected = [&[1, 2, 3][..], &[-9; 11], &[300, -9]].concat();
    assert_eq!(column::<i32>(&data, "v").unwrap(), expected);
    assert_eq!(column::<i64>(&data, "v_length").unwrap(), [2, 1, 0, 0, 0, 0, 1, 1]);

    let refusal = |names: [&str; 2]| arrow_shards(Dataset::options(), &names);
    assert_refused(refusal(["long", "unsigned"]), &["unsigned.arrow: holds uint64", "long.arrow"]);
    assert_refused(refusal(["floats", "null-lists"]), &["lists of nulls", "floats.arrow"]);
}

/// A column that joined by itself would change the default blocks, and so a seed's order.
#[test]
fn a_column_of_only_nulls_in_the_first_shard_must_be_asked_for() {
    let open = |options| arrow_shards(options, &["nulls", "floats"]).unwrap();
    let unasked = open(Dataset::options().default_fill(0.0));
    assert_refused(unasked.select(["v"]), &["nulls.arrow", "`fill` by its name"]);
    let options = Dataset::options();
    for asked in [options.clone().fill("v", 0.0), options.default_fill(0.0).columns(["v"])] {
        assert_eq!(column::<f64>(&open(asked), "v").unwrap(), [0.0, 0.0, 1.5, 2.5]);
    }
}

#[test]
fn a_class_code_never_stands_for_two_classes() {
    let open = |names: &[&str]| arrow_shards(Dataset::options(), names);
    assert_eq!(column::<i64>(&open(&["cat-dog", "cat-dog-eel"]).unwrap(), "v").unwrap(), [0, 1, 2]);
    assert_refused(
        open(&["cat-dog", "dog-cat"]),
        &["dog-cat.arrow: has the class \"dog\" as code 0", "cat-dog.arrow has \"cat\""],
    );
    assert_refused(open(&["tags-ab", "tags-ba"]), &["the class \"b\" as code 0"]);
    let others = arrow_shards(Dataset::options().columns(["id"]), &["cat-dog", "dog-cat"]);
    assert_eq!(others.unwrap().len(), 4);
}
