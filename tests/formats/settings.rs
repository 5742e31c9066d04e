//! Settings that would do nothing, or something else than they say.

use gpufeed::{DType, Dataset, OpenOptions};

use crate::support::*;
use crate::values::column;
use crate::writer::*;
use crate::{arrow_shards, fixture, options};

#[test]
fn a_dtype_or_a_shape_that_every_header_contradicts_is_refused() {
    let folder = folder();
    for name in
        ["big.npy", "stored.npz", "floats-idx3", "table.arrow", "hf/train", "train-2.tfrecord"]
    {
        let open = |options: OpenOptions| options.open(fixture("files").join(name));
        let words = ["dtype: is complex64", name, "cast"];
        assert_refused(open(options(&folder).dtype(DType::Complex64)), &words);
        assert_refused(open(options(&folder).shape([77])), &["shape: is [77]", name, "`schema`"]);
    }
    let labels = save(&folder, "y.npy", npy("|u1", &[2], &[4, 5]));
    assert_eq!(Dataset::options().dtype(DType::U8).open(&labels).unwrap().len(), 2);
    let columns = [("x", save(&folder, "x.bin", [9; 8])), ("y", labels)];
    let data = Dataset::options().dtype(DType::U16).shape([2]).open_columns(columns).unwrap();
    assert_eq!(column::<u8>(&data, "y").unwrap(), [4, 5]);
}

#[test]
fn a_dtype_makes_raw_numbers_only_of_what_is_nothing_else() {
    let folder = folder();
    let open =
        |name, bytes: &[u8]| Dataset::options().dtype(DType::I32).open(save(&folder, name, bytes));
    // An Arrow stream also begins with -1.
    let data = open("x.npy", bytemuck::cast_slice(&[-1, 2])).unwrap();
    assert_eq!(column::<i32>(&data, "x").unwrap(), [-1, 2]);
    assert_refused(Dataset::open(save(&folder, "x.npy", [1; 8])), &["np.memmap", "`dtype`"]);

    let mut damaged = npy("<i4", &[1], &[0; 4]);
    damaged[1] = 0;
    let tar = [&[0; 257][..], b"ustar", &[0; 250]].concat();
    for (name, bytes, cause) in [
        ("x.npy", &damaged[..], "does not begin as a .npy"),
        ("x.npy", b"\x1f\x8b\x08\0", "gzip"),
        ("x.npy", b"\x80\x04\x95.", "pickle"),
        ("x.npy", b"<html>  ", "web page"),
        ("x.tar", &tar, "tar headers"),
        ("x.tar.gz", b"\x1f\x8b\x08\0", "tar archive"),
        ("x.xz", b"\xfd7zXZ\0\0\0", "xz"),
        ("x.tsv", b"1\t2\n", "text"),
    ] {
        assert_refused(open(name, bytes), &[name, cause]);
    }
}

#[test]
fn an_integer_fill_keeps_every_digit_or_is_refused() {
    let folder = folder();
    let records = save(
        &folder,
        "r",
        tfrecord([example(&[("v", integers(&[7]))]), example(&[("w", integers(&[0]))])]),
    );
    for value in [i64::MAX, (1 << 53) + 1, i64::MIN + 1] {
        let plain = options(&folder);
        for options in [plain.clone().fill_integer("v", value), plain.default_fill_integer(value)] {
            for data in [options.open(&records), arrow_shards(options, &["integers"])] {
                assert_eq!(column::<i64>(&data.unwrap(), "v").unwrap(), [7, value]);
            }
        }
    }
    let open =
        |value: i128, name| arrow_shards(Dataset::options().fill_integer("v", value), &[name]);
    assert_refused(open(1 << 63, "integers"), &["int64", "no value 9223372036854775808"]);
    assert_refused(open((1 << 53) + 1, "floats"), &["float64", "no value 9007199254740993"]);
}

#[test]
fn a_review_tells_of_each_setting_that_did_nothing_or_something_else() {
    let with = Dataset::options;
    let cases = [
        (with().default_fill(0.0).dtype(DType::F32), "files/raw.bin", Some("NaN")),
        (with().default_pad(3), "files/big.npy", Some("`pad` does nothing")),
        (with().default_pad(3).seq_len(2), "files/megatron", Some("`pad` does nothing")),
        (with().learn_vocabularies(9), "files/table.arrow", Some("only for Parquet and TFRecord")),
        (with().default_pad(2).default_fill(-100.0), "shards/short-lists.arrow", Some("with 0")),
        (with().default_fill_integer(i64::MAX), "shards/floats.arrow", Some("rounded in v")),
        (with().default_pad(2).default_fill(f64::NAN), "shards/short-lists.arrow", None),
        (with().default_pad(3).default_fill(-1.0), "files/table.arrow", None),
    ];
    for (options, name, words) in cases {
        let notes = options.review(&options.open(fixture(name)).unwrap()).unwrap();
        assert_eq!(notes.len(), words.iter().len(), "{name}: {notes:?}");
        assert_says(&notes.concat(), words.as_slice());
    }
}
