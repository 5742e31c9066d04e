use gpufeed::Dataset;
use proptest::prelude::*;

use crate::support::*;

fn rows(data: &Dataset) -> Vec<u64> {
    epoch(&mut on_cpu(data, 1000).build().unwrap())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_split_puts_each_row_on_one_side(len in 100..400_u64, fraction in 0.05..0.95_f64, block_rows in 1..9_u64, seed: u64) {
        let (train, validation) = numbered(len + 7, 1).slice(7..).unwrap().split_blocks(fraction, seed, block_rows).unwrap();
        let (train, validation) = (rows(&train), rows(&validation));
        prop_assert!(train.is_sorted() && validation.is_sorted());
        prop_assert!((validation.len() as f64 - fraction * len as f64).abs() < 1.5 * block_rows as f64);
        prop_assert!(validation.iter().all(|row| train.iter().all(|other| (row - 7) / block_rows != (other - 7) / block_rows)));
        prop_assert_eq!(sorted([train, validation].concat()), Vec::from_iter(7..len + 7));
    }
}

#[test]
fn a_split_of_sorted_data_leaves_no_class_out_and_follows_its_seed() {
    let validation = |seed| rows(&numbered(1000, 1).split(0.05, seed).unwrap().1);
    assert!(
        (0..10).all(|class| validation(1).iter().filter(|&&row| row / 100 == class).count() == 5)
    );
    assert!(validation(1) == validation(1) && validation(1) != validation(2));
}

#[test]
fn impossible_subsets_are_refused() {
    let data = numbered(10, 1);
    assert_refused(data.slice(5..11), &["5..11", "0..10"]);
    assert_refused(data.slice(5..5), &["at least one row"]);
    for fraction in [0.0, 0.01, 1.0, 20.0, -1.0, f64::NAN] {
        assert_refused(data.split(fraction, 0), &["fraction"]);
    }
    let half = |name, rows| data.select([name]).unwrap().slice(rows).unwrap();
    assert_refused(half("x", 0..5).join(half("y", 5..10)), &["different subsets"]);
}
