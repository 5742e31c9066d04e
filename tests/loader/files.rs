use gpufeed::{DType, Dataset, Field};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn every_numeric_type_comes_through_unchanged() {
    let folder = folder();
    let types = "|b1 bool,|u1 uint8,|i1 int8,<u2 uint16,<i2 int16,<u4 uint32,<i4 int32,<u8 uint64,<i8 int64,<f2 float16,<f4 float32,<f8 float64,<c8 complex64,<c16 complex128";
    for (descr, name) in types.split(',').map(|pair| pair.split_once(' ').unwrap()) {
        let dtype: DType = name.parse().unwrap();
        let bytes: Vec<u8> = (0..30 * dtype.size()).map(|byte| byte as u8).collect();
        let data =
            Dataset::open(save(&folder, &format!("{name}.npy"), npy(descr, &[5, 2, 3], &bytes)))
                .unwrap();
        let batch = on_cpu(&data, 8).build().unwrap().next_batch().unwrap().unwrap();
        assert_eq!(
            (batch[name].dtype(), batch[name].shape(), batch[name].as_bytes().unwrap()),
            (dtype, &[5, 2, 3][..], &bytes[..])
        );
    }
}

#[test]
fn a_payload_may_be_unaligned() {
    let folder = folder();
    let header = format!("{:<120}", "{'descr': '<f8', 'fortran_order': True, 'shape': (2,), }");
    let path =
        save(&folder, "x.npy", npy_with_header(&header, bytemuck::cast_slice(&[1.5_f64, -2.0])));
    let builder =
        on_cpu(&Dataset::open(path).unwrap(), 2).transform("x", [gpufeed::Transform::scale(2.0)]);
    assert_eq!(
        builder.build().unwrap().next_batch().unwrap().unwrap()["x"].as_slice::<f32>().unwrap(),
        [3.0, -4.0]
    );
}

#[test]
fn shards_are_taken_in_natural_order_and_may_be_empty() {
    let (data, folder) = numbered_files(&[3, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4], 2);
    assert_eq!(epoch(&mut on_cpu(&data, 4).build().unwrap()), Vec::from_iter(0..17));
    save(&folder, "._x-0.npy", "left by macOS");
    assert_eq!(Dataset::open(folder.path().join("*x-*.npy")).unwrap().len(), 17);
}

#[test]
fn opening_shards_leaves_none_of_their_pages_mapped() {
    let (_data, folder) = numbered_files(&[50; 20], 100);
    let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let name = folder.path().file_name().unwrap().to_str().unwrap();
    let own = maps.split(name).skip(1);
    let resident = own.map(|map| map.split_whitespace().skip_while(|&word| word != "Rss:").nth(1));
    let resident: Vec<_> = resident.collect();
    assert!(resident.len() >= 20 && resident.iter().all(|&kib| kib == Some("0")), "{resident:?}");
}

#[test]
fn a_header_may_nest_five_structures_and_is_refused_at_once_past_that() {
    let folder = folder();
    let open = |descr: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (1,)}}");
        Dataset::open(save(&folder, "x.npy", npy_with_header(&header, &[0; 2])))
    };
    let nested =
        |levels| format!("{}'|u1', (2,){}", "[('a (\\'[', ".repeat(levels), ")]".repeat(levels));
    assert_eq!(open(&nested(5)).unwrap().len(), 1);
    for descr in [nested(6), "{".repeat(80), "(".repeat(50_000)] {
        assert_refused(open(&descr), &["x.npy", "nested too deeply", "limit is 5 levels"]);
    }
}

#[test]
fn an_old_header_is_latin_1_and_may_have_python_2s_long_numbers() {
    let folder = folder();
    let header = "{'descr': [('L#t#', '|u1')], 'fortran_order': False, 'shape': (2L, 3L), }";
    let mut bytes = npy_with_header(header, &[0; 6]);
    bytes.iter_mut().filter(|byte| **byte == b'#').for_each(|byte| *byte = 0xe9);
    let data = Dataset::open(save(&folder, "x.npy", bytes)).unwrap();
    assert_eq!(Vec::from_iter(data.fields()), [&Field::new("L\u{e9}t\u{e9}", DType::U8, [3])]);
    let titled = header.replace("'L#t#'", "('A title', 'a')");
    assert_refused(
        Dataset::open(save(&folder, "x.npy", npy_with_header(&titled, &[]))),
        &["titles"],
    );
}

#[test]
fn a_glob_enters_a_hidden_folder_only_by_its_name() {
    let folder = folder();
    for (name, rows) in [("shards", 2), (".ipynb_checkpoints", 3)] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        save(&folder, &format!("{name}/x.npy"), npy("|u1", &[rows], &vec![0; rows as usize]));
    }
    let rows = |glob| Dataset::open(folder.path().join(glob)).unwrap().len();
    assert_eq!(["*/x.npy", "**/*.npy", ".ipynb*/*.npy"].map(rows), [2, 2, 3]);
}

#[test]
fn a_folder_has_a_column_for_each_file() {
    let folder = folder();
    for name in ["b[1].npy", "a.npy"] {
        save(&folder, name, npy("|u1", &[2], &[1, 2]));
    }
    save(&folder, "notes.txt", "not data");
    let names = |data: Dataset| data.fields().map(|field| field.name.clone()).collect::<Vec<_>>();
    assert_eq!(names(Dataset::open(folder.path()).unwrap()), ["a", "b[1]"]);
    assert_eq!(names(Dataset::open(folder.path().join("b[1].npy")).unwrap()), ["b[1]"]);
}

#[test]
fn a_bad_file_is_refused_by_name_with_the_cause() {
    let whole = npy("<f4", &[10, 4], &[0; 160]);
    let cases: [(&[u8], &[&str]); 14] = [
        (&[], &["empty"]),
        (&whole[..200], &["truncated", "160 bytes", "72 are present"]),
        (&whole[..50], &["truncated", "header"]),
        (&whole[..3], &["truncated", "header"]),
        (&[whole.clone(), whole.clone()].concat(), &["several arrays"]),
        (&npy("|O", &[3], b"\x80\x03"), &["pickled"]),
        (b"\x80\x04\x95 a plain pickle", &["pickle", "np.save"]),
        (b"version https://git-lfs.github.com/spec/v1", &["git lfs pull"]),
        (&npy("<U3", &[1], &[0; 12]), &["<U3"]),
        (&npy("<f4", &[], &[0; 4]), &["single number"]),
        (&npy("<f4", &[0, 3], &[]), &["0 rows"]),
        (&npy("<f4", &[3, 0], &[]), &["hold nothing"]),
        (&npy("<f4", &[1 << 40, 1 << 20], &[]), &["truncated"]),
        (&npy_with_header("{'descr': \x1b[2J", &[]), &["damaged header"]),
    ];
    let folder = folder();
    for (bytes, parts) in cases {
        let message = Dataset::open(save(&folder, "bad.npy", bytes)).unwrap_err().to_string();
        assert_says(&message, &[&["bad.npy"], parts].concat());
        assert!(!message.contains('\x1b'));
    }
}

#[test]
fn what_is_not_a_file_is_refused() {
    let folder = folder();
    assert_refused(
        Dataset::open(folder.path().join("gone\x1b.npy")),
        &["gone\\u{1b}.npy", "No such file"],
    );
    assert_refused(Dataset::open(folder.path().join("x-*.npy")), &["x-*.npy", "no file matches"]);
    assert_refused(Dataset::open(folder.path()), &["folder"]);
    assert_refused(Dataset::open("/dev/null"), &["not a regular file"]);
}

#[test]
fn files_that_disagree_are_both_named() {
    let folder = folder();
    let (a, b) = (
        save(&folder, "a.npy", npy("|u1", &[3], &[0; 3])),
        save(&folder, "b.npy", npy("|u1", &[2, 2], &[0; 4])),
    );
    assert_refused(
        Dataset::open_columns([("x", &a), ("y", &b)]),
        &["a.npy", "b.npy", "2 rows", "has 3"],
    );
    assert_refused(Dataset::open_shards("x", [&a, &b]), &["a.npy", "b.npy", "uint8[2]"]);
    assert_refused(Dataset::open_shards("x", [&a, &a]), &["a.npy", "twice"]);
    assert_refused(Dataset::open_columns([("x", &a), ("x", &a)]), &["two columns", "\"x\""]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_header_is_refused_or_stays_within_the_file(at in 0..90_usize, byte in prop_oneof![any::<u8>(), b'0'..=b'9']) {
        let mut bytes = npy("<u2", &[6, 5], &[1; 60]);
        bytes[at] = byte;
        let folder = folder();
        match Dataset::open(save(&folder, "x.npy", bytes)) {
            Ok(data) => prop_assert!(on_cpu(&data, 100).build().unwrap().next_batch().unwrap().unwrap()["x"].as_bytes().unwrap().len() <= 60),
            Err(error) => prop_assert!(error.to_string().contains("x.npy")),
        }
    }
}
