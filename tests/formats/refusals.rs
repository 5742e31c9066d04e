use std::fs::File;

use bytemuck::cast_slice;
use gpufeed::{DType, Dataset, Field};

use crate::compressed::gzip;
use crate::support::*;
use crate::{fixture, options};

#[test]
fn what_needs_decoding_gives_the_command_with_its_path_quoted() {
    let folder = folder();
    let copy = |name| std::fs::read(fixture("files").join(name)).unwrap();
    for (bytes, cause) in [
        (gzip(b"a,b\n1,2\n"), "gzip"),
        (copy("deflated.npz"), "compressed"),
        ("\u{feff}a;b\r\n1,5;2\r\n".into(), "CSV"),
    ] {
        let path = save(&folder, "my $data.tfrecord", bytes);
        let command = format!("`gpufeed convert '{}' -o 'my $data-npy'`", path.display());
        assert_refused(options(&folder).open(path), &[cause, &command]);
    }
    save(&folder, "train-1.gz", gzip(b"a,b\n1,2\n"));
    assert_refused(
        options(&folder).open(folder.path().join("train-*.gz")),
        &["/train-*.gz' -o train-npy`"],
    );
}

#[test]
fn a_folder_that_is_no_dataset_says_what_to_open() {
    assert_refused(Dataset::open(fixture("files/hf")), &["splits", "hf/train"]);
    let folder = folder();
    save(&folder, "train-0.tfrecord", "records");
    assert_refused(Dataset::open(folder.path()), &["train-0.tfrecord", "glob"]);
}

#[test]
fn a_setting_that_does_not_fit_the_file_is_refused() {
    let folder = folder();
    let with = || options(&folder);
    let cases: [(_, _, &[_]); 14] = [
        (with(), "raw.bin", &["no header", "`dtype`"]),
        (with().dtype(DType::F32).shape([5]), "raw.bin", &["132 bytes", "float32[5]"]),
        (with().dtype(DType::F32).seq_len(2), "raw.bin", &["float32", "integers"]),
        (with().dtype(DType::U32).seq_len(2), "gpt2.bin", &["uint16", "uint32"]),
        (with().seq_len(21), "gpt2.bin", &["21 tokens", "needs 22"]),
        (with().seq_len(0), "gpt2.bin", &["seq_len: is 0"]),
        (with(), "megatron.bin", &["0 to 8", "`pad`", "`seq_len`"]),
        (with().default_pad(0), "megatron.bin", &["hold nothing"]),
        (with().fill("gap", 0.0), "table.arrow", &["fill: there is no column \"gap\""]),
        (with().pad("number", 2), "table.arrow", &["pad: does not apply"]),
        (with().vocabulary("small", ["a"]), "train-2.tfrecord", &["vocabulary: does not apply"]),
        (with().columns(["z"]), "train-2.tfrecord", &["no column \"z\"", "\"small\""]),
        (with().columns(["z"]), "stored.npz", &["no column \"z\"", "\"x\""]),
        (
            with().schema([Field::new("x", DType::F64, [3])]),
            "stored.npz",
            &["float64[3]", "float32[3]"],
        ),
    ];
    for (options, name, words) in cases {
        assert_refused(options.open(fixture("files").join(name)), words);
    }
}

#[test]
fn shards_that_disagree_are_both_named() {
    let open = |names: [&str; 2]| {
        Dataset::options().open_files(names.map(|name| fixture("files").join(name)))
    };
    assert_refused(open(["big.npy", "table.arrow"]), &["table.arrow: is an Arrow file", "big.npy"]);
    assert_refused(
        open(["packed.npy", "aligned.npy"]),
        &["aligned.npy: holds a: uint8[2]", "packed.npy"],
    );
    assert_refused(
        open(["table.arrow", "hf/train/data-00000-of-00002.arrow"]),
        &["00002.arrow: has no numbers in \"number\"", "table.arrow"],
    );
}

#[test]
fn a_named_column_is_never_given_the_rows_of_another() {
    let folder = folder();
    for (file, real) in
        [("stored.npz", "x"), ("table.arrow", "number"), ("train-2.tfrecord", "small")]
    {
        let path = fixture("files").join(file);
        let both = options(&folder).columns(["typo", real]);
        assert_refused(
            both.open_columns([("typo", &path), (real, &path)]),
            &["no column \"typo\""],
        );
    }
}

#[test]
fn hdf5_and_zarr_are_named_with_the_way_to_open_them() {
    let (folder, signature) = (folder(), b"\x89HDF\r\n\x1a\n");
    let matlab = save(&folder, "x.mat", [&[b' '; 1024][..], signature].concat());
    let plain = save(&folder, "x.h5", signature);
    for path in [plain.join("group/array"), plain, matlab] {
        assert_refused(Dataset::open(path), &["HDF5", "h5py", "gpufeed.open"]);
    }
    for marker in [".zarray", ".zgroup", "zarr.json"] {
        let store = crate::support::folder();
        save(&store, marker, "{}");
        assert_refused(
            Dataset::open_shards("x", [store.path()]),
            &["Zarr", "install zarr", "gpufeed.open"],
        );
    }
}

#[test]
fn a_limit_that_was_hit_is_named() {
    let folder = folder();
    assert_refused(Dataset::open(fixture("shards/deep.arrow")), &["limit of 64 levels"]);
    let learning = options(&folder).learn_vocabularies(2).columns(["colour"]);
    assert_refused(learning.open(fixture("files/train-*.tfrecord")), &["limit of 2 learned words"]);
    let path = save(&folder, "x.safetensors", [&100_000_001_u64.to_le_bytes()[..], b"{"].concat());
    File::options().write(true).open(&path).unwrap().set_len(1 << 27).unwrap();
    assert_refused(Dataset::open(path), &["limit of 100000000"]);
}

#[test]
fn a_megatron_index_whose_offsets_wrapped_is_blamed_and_still_gives_its_stream() {
    let (folder, lengths) = (folder(), [1_i32 << 28; 3]);
    let offsets = [0, 1 << 30, i64::from(i32::MIN)];
    let header = [&b"MMIDIDX\0\0\x01\0\0\0\0\0\0\0\x04"[..], cast_slice(&[3_u64, 0])].concat();
    let index =
        save(&folder, "t.idx", [&header, cast_slice(&lengths), cast_slice(&offsets)].concat());
    let tokens = File::create(folder.path().join("t.bin")).unwrap();
    tokens.set_len(3 << 30).unwrap();
    let padded = || Dataset::options().default_pad(4).open(&index);
    assert_refused(padded(), &["t.idx: has offsets that overflowed 32-bit", "`seq_len`"]);
    assert_eq!(Dataset::options().seq_len(1 << 20).open(&index).unwrap().len(), 767);
    tokens.set_len(2 << 30).unwrap();
    assert_refused(padded(), &["t.bin: is damaged or truncated"]);
}
