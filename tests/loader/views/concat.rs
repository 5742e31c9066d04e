//! Datasets one after another.

use gpufeed::{DType, Dataset, Io, Scalar, SupplyKind};

use super::model::opened;
use crate::support::*;

fn one<T: Scalar>(values: &[T]) -> Dataset {
    Dataset::from_vec("a", &[], values.to_vec()).unwrap()
}

#[test]
fn rows_that_lay_ready_are_still_gathered_in_place() {
    let data = Dataset::concat([&opened(0).slice(9..).unwrap(), &opened(1), &opened(0)]).unwrap();
    let plan = on_cpu(&data, 8).shuffle(true).io(Io::Map).plan().unwrap();
    assert!(plan.columns.iter().all(|column| column.supply == SupplyKind::InPlace), "{plan:?}");
}

#[test]
fn a_concat_of_many_views_is_built_up_and_resumed() {
    let data = numbered(300, 1);
    let pair = |start| data.take([start + 1, start]).unwrap();
    let all = (1..150).fold(pair(0), |all, next| Dataset::concat([&all, &pair(2 * next)]).unwrap());
    let mut loader = on_cpu(&all, 300).shuffle(true).index("row").build().unwrap();
    loader
        .restore(&gpufeed::Checkpoint::from_json(&loader.checkpoint().to_json()).unwrap())
        .unwrap();
    let batch = loader.next_batch().unwrap().unwrap();
    let rows = batch["row"].to_vec::<i64>().unwrap();
    assert_eq!(rows_of(&batch), Vec::from_iter(rows.iter().map(|&row| row as u64 ^ 1)));
}

#[test]
fn columns_that_differ_are_refused_with_the_difference() {
    let (narrow, wide) = (numbered(4, 2), numbered(4, 3));
    let only_x = narrow.select(["x"]).unwrap();
    assert_refused(Dataset::concat([]), &["no datasets"]);
    assert_refused(
        Dataset::concat([&narrow, &only_x]),
        &["dataset 0 has the column y", "dataset 1 does not"],
    );
    assert_refused(
        Dataset::concat([&only_x, &narrow]),
        &["dataset 1 has the column y", "dataset 0 does not"],
    );
    assert_refused(
        Dataset::concat([&narrow, &narrow, &wide]),
        &["dataset 2", "uint32[3]", "uint32[2]"],
    );
    assert_refused(Dataset::concat([&one(&[1_f32]), &one(&[1_i32])]), &["int32", "float32"]);
    assert_refused(Dataset::concat([&one(&[1_u64]), &one(&[1_i8])]), &["int8", "uint64"]);
    let lists = Dataset::from_lists("a", &[], vec![1_i32], vec![0, 1]).unwrap();
    assert_refused(Dataset::concat([&one(&[1_i32]), &lists]), &["list of int32"]);
}

#[test]
fn codes_of_different_vocabularies_are_never_merged() {
    let coded = |words: &str| {
        let folder = folder();
        save(&folder, "a.npy", npy("<i8", &[2], bytemuck::cast_slice(&[1_i64, 0])));
        save(&folder, "a.vocabulary.json", words);
        (Dataset::open(folder.path()).unwrap(), folder)
    };
    let (pets, _folder) = coded(r#"["cat", ""]"#);
    let both = Dataset::concat([&pets, &coded(r#"["cat", ""]"#).0]).unwrap();
    assert_eq!(both.vocabulary("a").unwrap(), ["cat", ""]);
    for (words, difference) in [
        (r#"["dog", ""]"#, r#"code 0 is "cat" in one and "dog""#),
        (r#"["cat", null]"#, "a missing value"),
        (r#"["cat", "", "eel"]"#, r#"code 2 is no word in one and "eel""#),
    ] {
        assert_refused(Dataset::concat([&pets, &coded(words).0]), &["vocabularies", difference]);
    }
    assert_refused(Dataset::concat([&one(&[0_i64]), &pets]), &["vocabularies"]);
}

#[test]
fn integers_become_the_narrowest_type_that_holds_all() {
    let data = Dataset::concat([&one(&[u16::MAX]), &one(&[-1_i16]), &one(&[7_u8])]).unwrap();
    assert_eq!(data.column::<i32>("a").unwrap(), [65_535, -1, 7]);

    let short = Dataset::from_lists("a", &[], vec![u16::MAX, 2, 3], vec![0, 2, 2, 3]).unwrap();
    let long = Dataset::from_lists("a", &[], vec![-4_i32, 70_000], vec![0, 2]).unwrap();
    let data = Dataset::concat([&long, &short.take([2, 1, 0]).unwrap()]).unwrap();
    assert_eq!(
        data.lists::<i32>("a").unwrap(),
        (vec![-4, 70_000, 3, 65_535, 2], vec![0, 2, 3, 3, 5])
    );
}

#[test]
fn stacks_are_laid_end_to_end_whatever_their_members() {
    let pair = |a: Dataset, b: f32| {
        let both = a.join(Dataset::from_vec("b", &[], vec![b]).unwrap()).unwrap();
        both.stack("x", ["b", "a"]).unwrap()
    };
    let whole = Dataset::from_vec("x", &[2], vec![0.5_f32, 3.0]).unwrap();
    let first = pair(one(&[1_u8]), 2.0);
    for second in [pair(one(&[3_u8]), 0.5), pair(one(&[3_i64]), 0.5), whole] {
        let data = Dataset::concat([&first, &second]).unwrap();
        let batch = on_cpu(&data, 2).build().unwrap().next_batch().unwrap().unwrap();
        assert_eq!(batch["x"].to_vec::<f32>().unwrap(), [2.0, 1.0, 0.5, 3.0]);
    }
}

#[test]
fn token_files_stay_pairs_of_inputs_and_targets() {
    let folder = folder();
    let tokens = |name: &str, dtype, bytes: &[u8]| {
        Dataset::options().dtype(dtype).seq_len(2).open(save(&folder, name, bytes)).unwrap()
    };
    let first = tokens("a.bin", DType::U16, bytemuck::cast_slice(&[1_u16, 2, 3, 4, 5]));
    let alike = tokens("b.bin", DType::U16, bytemuck::cast_slice(&[7_u16, 8, 9]));
    let wider = tokens("c.bin", DType::U32, bytemuck::cast_slice(&[7_u32, 8, 9]));
    for second in [alike, wider] {
        let data =
            Dataset::concat([&first, &second.select(["targets", "inputs"]).unwrap()]).unwrap();
        let batch = on_cpu(&data, 3).build().unwrap().next_batch().unwrap().unwrap();
        assert_eq!(batch["inputs"].to_vec::<i64>().unwrap(), [1, 2, 3, 4, 7, 8]);
        assert_eq!(batch["targets"].to_vec::<i64>().unwrap(), [2, 3, 4, 5, 8, 9]);
    }
}

#[cfg(feature = "images")]
#[test]
fn photos_keep_their_pixels_and_their_file_names() {
    use crate::support::photos::{album, varied};

    let files = varied(5);
    let [(first, _a), (second, _b)] = [&files[..2], &files[2..]].map(|it| album(it.to_vec()));
    let data = Dataset::concat([&second, &first]).unwrap().take([3, 0, 2]).unwrap();
    let (whole, _c) = album([0, 2, 4].map(|number| files[number].clone()));
    let pixels = |data: &Dataset| {
        let builder = on_cpu(data, 3).transform("image", [gpufeed::Transform::resize([8, 8])]);
        builder.build().unwrap().next_batch().unwrap().unwrap()["image"].to_bytes().unwrap()
    };
    assert_eq!(pixels(&data), pixels(&whole));
    let names = [first.file_names([0]).unwrap(), second.file_names([0, 2]).unwrap()].concat();
    assert_eq!(data.file_names(0..3).unwrap(), names);

    // The names outlive their column, and a part that has none says so.
    let numbers = first.clone().join(one(&[1_u8, 2])).unwrap().select(["a"]).unwrap();
    let data = Dataset::concat([&one(&[0_u8]), &numbers, &one(&[3_u8])]).unwrap();
    assert_eq!(data.file_names(1..3).unwrap(), first.file_names(0..2).unwrap());
    for row in [0, 3] {
        assert_refused(data.file_names([row]), &[&format!("row {row}"), "no file names"]);
    }
}
