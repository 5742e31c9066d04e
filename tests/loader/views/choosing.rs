//! Filters, takes, and reading one column.

use gpufeed::{Dataset, Io, Per, Shuffle};

use super::model::noise;
use crate::support::*;

#[test]
fn impossible_masks_and_row_lists_are_refused() {
    let data = numbered(10, 1);
    assert_refused(data.filter([true; 9]), &["mask", "9 values", "10 rows"]);
    assert_refused(data.filter([false; 11]), &["11 values", "10 rows"]);
    assert_refused(data.filter([false; 10]), &["false for all 10 rows"]);
    assert_refused(data.take([3, 10, 4]), &["has 10", "10 rows"]);
    assert_refused(data.take([]), &["is empty"]);
    assert_refused(data.source_rows_of([u64::MAX]), &["10 rows"]);
    assert_refused(data.column::<f32>("y"), &["uint64", "float32"]);
    assert_refused(data.lengths("y"), &["not ragged"]);
}

#[test]
fn only_views_with_the_same_rows_are_joined() {
    let data = numbered(10, 1);
    let taken = |name, rows: [u64; 2]| data.select([name]).unwrap().take(rows).unwrap();
    assert_refused(taken("x", [1, 2]).join(taken("y", [2, 1])), &["different subsets"]);
    let both = taken("x", [2, 1]).join(taken("y", [2, 1])).unwrap();
    assert_eq!(epoch(&mut on_cpu(&both, 4).build().unwrap()), [2, 1]);

    let extra = |rows| Dataset::from_vec("z", &[], Vec::from_iter(0..rows)).unwrap();
    assert_refused(extra(10_u8).join(both), &["different subsets"]);
    let twice = Dataset::concat([&data, &data]).unwrap();
    for joined in [extra(20).join(twice.clone()), twice.join(extra(20))] {
        let last = joined.unwrap().slice(19..).unwrap();
        assert_eq!(
            (last.column::<u8>("z").unwrap(), last.source_rows().unwrap()),
            (vec![19], vec![9])
        );
    }
}

#[test]
fn long_columns_are_read_whole_through_any_choice_of_rows() {
    let (data, _folder) = numbered_files(&[150_000, 50_000], 2);
    let halved = (0..200_000).zip(noise(1)).filter(|(_, coin)| coin % 2 == 0).map(|it| it.0);
    let sparse = Vec::from_iter((0..200_000).step_by(9001));
    for rows in [halved.collect(), sparse, noise(2).take(30_000).map(|it| it % 200_000).collect()] {
        let taken = data.take(rows.iter().copied()).unwrap();
        let x = Vec::from_iter(rows.iter().flat_map(|&row| x_values(row..row + 1, 2)));
        assert!(
            taken.column::<u64>("y").unwrap() == rows && taken.column::<u32>("x").unwrap() == x
        );
    }
}

#[test]
fn a_column_and_its_figures_are_those_of_the_view() {
    let small = Dataset::from_vec("small", &[], vec![-1_i8, -2, -3]).unwrap();
    let wide = Dataset::from_vec("wide", &[], vec![(1 << 24) + 1_i32, 5, 6]).unwrap();
    let single = Dataset::from_vec("single", &[2], vec![0.5_f32, 1.5, 2.5, 3.5, 4.5, 5.5]).unwrap();
    let double = Dataset::from_vec("double", &[], vec![0.1_f64, 0.2, 0.3]).unwrap();
    let data = [wide, single, double].into_iter().fold(small, |a, b| a.join(b).unwrap());
    let data = data.stack("inner", ["wide", "single"]).unwrap();
    let data = data.stack("all", ["small", "inner", "double"]).unwrap().take([2, 0]).unwrap();
    let expected = [-3.0, 6.0, 4.5, 5.5, 0.3, -1.0, 16_777_216.0, 0.5, 1.5, 0.1];
    assert_eq!(data.column::<f64>("all").unwrap(), expected);
    let batch = on_cpu(&data, 2).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(batch["all"].to_vec::<f64>().unwrap(), expected);
    assert_eq!(data.stats("all", Per::Feature).unwrap().mean[0], -2.0);
}

#[test]
fn rows_that_another_view_has_can_be_left_out() {
    let data = numbered(10, 1);
    let rest = data.slice(2..).unwrap().apart_from(&data.take([7, 3, 0, 7]).unwrap()).unwrap();
    assert_eq!(rest.source_rows().unwrap(), [2, 4, 5, 6, 8, 9]);
    assert_refused(data.apart_from(&numbered(10, 1)), &["opened separately"]);
    assert_refused(data.apart_from(&data), &["none is left"]);
}

/// Such rows are otherwise read straight into place, a block at a time.
#[test]
fn wide_rows_come_in_the_order_that_was_taken_under_each_io() {
    let (files, _folder) = numbered_files(&[40, 24], 300);
    let mixed = Dataset::concat([&files, &numbered(64, 300), &files]).unwrap();
    for data in [files, mixed] {
        let mut swapped = Vec::from_iter(0..data.len());
        swapped.chunks_exact_mut(8).for_each(|block| block.swap(2, 5));
        let repeated = Vec::from_iter((0..data.len()).map(|row| row - u64::from(row % 8 == 3)));
        for rows in [Vec::from_iter(0..data.len()), swapped, repeated] {
            let taken = data.take(rows.iter().copied()).unwrap();
            for io in [Io::Map, Io::Read, Io::Direct] {
                for shuffle in [Shuffle::None, Shuffle::Block] {
                    let builder = on_cpu(&taken, 16).io(io).shuffle(shuffle).lanes(1).block_rows(8);
                    for batch in &mut builder.index("row").build().unwrap() {
                        let batch = batch.unwrap();
                        let numbers = batch["row"].to_vec::<i64>().unwrap();
                        let expected = numbers.iter().map(|&row| rows[row as usize] % 64);
                        assert_eq!(rows_of(&batch), Vec::from_iter(expected), "{io} {shuffle}");
                    }
                }
            }
        }
    }
}

#[test]
fn lengths_are_those_of_the_rows_that_were_taken() {
    let offsets = Vec::from_iter((0..=300).map(|row| row * (row + 1) / 2 - row));
    let data = Dataset::from_lists("a", &[], vec![0_u8; 300 * 299 / 2], offsets).unwrap();
    for rows in [Vec::from_iter((100..300).rev()), vec![299, 0, 1, 0], vec![5, 9, 200]] {
        let lengths = data.take(rows.iter().copied()).unwrap().lengths("a").unwrap();
        assert!(lengths.into_iter().map(u64::from).eq(rows));
    }
}
