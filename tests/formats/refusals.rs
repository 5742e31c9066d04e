use gpufeed::{DType, Dataset, Field};

use crate::support::*;
use crate::{fixture, options};

#[test]
fn what_needs_decoding_gives_the_command_with_its_path_quoted() {
    let folder = folder();
    let copy = |name| std::fs::read(fixture("files").join(name)).unwrap();
    for (bytes, cause) in [
        (copy("gzip.tfrecord"), "gzip"),
        (copy("zlib.tfrecord"), "zlib"),
        (copy("lz4.feather"), "compressed Arrow"),
        (copy("deflated.npz"), "compressed"),
        (b"PAR1\0\0PAR1".into(), "Parquet"),
        ("\u{feff}a;b\r\n1,5;2\r\n".into(), "CSV"),
    ] {
        let path = save(&folder, "my $data.tfrecord", bytes);
        let command = format!("`gpufeed convert '{}' -o 'my $data-npy'`", path.display());
        assert_refused(options(&folder).open(path), &[cause, &command]);
    }
    save(&folder, "train-1.gz", copy("gzip.tfrecord"));
    assert_refused(
        options(&folder).open(folder.path().join("train-*.gz")),
        &["/train-*.gz' -o train-npy`"],
    );
}

#[test]
fn a_bucket_is_to_be_mounted() {
    assert_refused(
        Dataset::open("gs://corpus/a/t-*"),
        &["gcsfuse", "corpus mnt/corpus`", "'mnt/corpus/a/t-*'"],
    );
    assert_refused(
        Dataset::open_shards("x", ["s3://corpus/x.npy"]),
        &["mount-s3", "mnt/corpus/x.npy"],
    );
}

#[test]
fn a_folder_that_is_no_dataset_says_what_to_open() {
    assert_refused(Dataset::open(fixture("files/hf")), &["splits", "hf/train"]);
    let folder = folder();
    save(&folder, "train-0.tfrecord", "records");
    assert_refused(Dataset::open(folder.path()), &["train-0.tfrecord", "glob"]);
    std::fs::create_dir(folder.path().join("cats")).unwrap();
    save(&folder, "cats/1.JPG", "");
    assert_refused(Dataset::open(folder.path()), &["images", "gpufeed convert"]);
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
