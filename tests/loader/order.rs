use std::collections::HashMap;

use gpufeed::{LoaderBuilder, Shuffle};
use proptest::prelude::*;

use crate::support::*;

pub fn shuffles() -> impl Strategy<Value = Shuffle> {
    prop_oneof![1 => Just(Shuffle::None), 1 => Just(Shuffle::Full), 3 => Just(Shuffle::Block)]
}

fn ordered(rows: u64, shuffle: Shuffle) -> LoaderBuilder {
    on_cpu(&numbered(rows, 1), 64).shuffle(shuffle)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_epoch_has_every_row_once(rows in 1..700_u64, shuffle in shuffles(), block_rows in 1..40_u64, lanes in 1..30_u64, batch_size in 1..90_usize, seed: u64) {
        let mut loader = ordered(rows, shuffle).batch_size(batch_size).block_rows(block_rows).lanes(lanes).seed(seed).build().unwrap();
        for _ in 0..2 {
            let batches = batches(&mut loader);
            prop_assert_eq!(batches.len() as u64, loader.len());
            prop_assert!(batches.iter().rev().skip(1).all(|batch| batch.len() == batch_size));
            prop_assert_eq!(sorted(batches.concat()), Vec::from_iter(0..rows));
        }
    }

    #[test]
    fn drop_last_leaves_out_only_the_short_batch(rows in 20..300_u64, shuffle in shuffles(), batch_size in 1..20_usize) {
        let builder = ordered(rows, shuffle).batch_size(batch_size).lanes(5);
        let mut all = epoch(&mut builder.clone().build().unwrap());
        all.truncate(all.len() / batch_size * batch_size);
        prop_assert_eq!(epoch(&mut builder.drop_last(true).build().unwrap()), all);
    }
}

#[test]
fn lengths_around_powers_of_two_are_permuted_whole() {
    for rows in (1..=16).flat_map(|k| [(1 << k) - 1, 1 << k, (1 << k) + 1]) {
        for shuffle in [Shuffle::Full, Shuffle::Block] {
            let seen = epoch(
                &mut ordered(rows, shuffle)
                    .batch_size(4096)
                    .lanes(16)
                    .block_rows(64)
                    .build()
                    .unwrap(),
            );
            assert!(sorted(seen).into_iter().eq(0..rows), "{rows} rows, {shuffle}");
        }
    }
}

/// Users' results depend on these. They must never change.
#[test]
fn golden_orders() {
    let second_epoch = |builder: LoaderBuilder| {
        let mut loader = builder.build().unwrap();
        loader.set_epoch(1);
        epoch(&mut loader)
    };
    let digest = |rows: Vec<u64>| {
        rows.iter().fold(0_u64, |digest, row| digest.wrapping_mul(1_000_003).wrapping_add(*row))
    };
    let orders = format!(
        "none {:?}\nfull {:?}\nblock {:?}\nfull, long {}\nblock, long {}\nblock, defaults {}\nsplit {:?}\n",
        second_epoch(ordered(5, Shuffle::None).seed(3)),
        second_epoch(ordered(20, Shuffle::Full).seed(3)),
        second_epoch(ordered(30, Shuffle::Block).block_rows(4).lanes(4).seed(3)),
        digest(second_epoch(ordered(100_003, Shuffle::Full).seed(u64::MAX))),
        digest(second_epoch(ordered(100_003, Shuffle::Block).block_rows(131).lanes(96).seed(42))),
        digest(second_epoch(ordered(100_003, Shuffle::Block))),
        second_epoch(on_cpu(&numbered(50, 1).split(0.2, 3).unwrap().1, 64)),
    );
    assert_eq!(orders, include_str!("../fixtures/orders.txt"));
}

#[test]
fn neighbouring_seeds_do_not_share_epochs() {
    for shuffle in [Shuffle::Full, Shuffle::Block] {
        let mut orders = Vec::new();
        for seed in 0..4 {
            let mut loader =
                ordered(500, shuffle).lanes(8).block_rows(8).seed(seed).build().unwrap();
            orders.extend((0..4).map(|_| epoch(&mut loader)));
        }
        orders.sort();
        orders.dedup();
        assert_eq!(orders.len(), 16);
    }
}

#[test]
fn every_order_of_a_few_rows_is_equally_likely() {
    let mut loader = ordered(5, Shuffle::Full).build().unwrap();
    let mut counts = HashMap::new();
    for _ in 0..6000 {
        *counts.entry(epoch(&mut loader)).or_insert(0.0) += 1.0;
    }
    let chi_squared: f64 = counts.values().map(|count: &f64| (count - 50.0).powi(2) / 50.0).sum();
    // 119 degrees of freedom exceed 173 once in a thousand times.
    assert!(counts.len() == 120 && chi_squared < 173.0, "{} orders, {chi_squared}", counts.len());
}

#[test]
fn a_block_shuffle_mixes_sorted_labels_as_a_full_one_does() {
    // The layout of Fashion-MNIST when sorted: ten classes of 6,000 rows.
    let entropy = |builder: LoaderBuilder| {
        let batches = batches(&mut builder.batch_size(256).drop_last(true).build().unwrap());
        let of_batch = |batch: &Vec<u64>| -> f64 {
            let shares = (0..10).map(|class| {
                batch.iter().filter(|&&row| row / 6000 == class).count() as f64 / 256.0
            });
            shares.filter(|&share| share > 0.0).map(|share| -share * share.log2()).sum()
        };
        batches.iter().map(of_batch).sum::<f64>() / batches.len() as f64
    };
    let (full, block) = (
        entropy(ordered(60_000, Shuffle::Full)),
        entropy(ordered(60_000, Shuffle::Block).lanes(384).block_rows(16)),
    );
    println!("label entropy of a batch: full {full:.4} bits, block {block:.4}");
    assert!(full > 3.28 && block > 0.99 * full);
}

#[test]
fn true_means_full_only_up_to_the_window() {
    let resolved = |rows| {
        on_cpu(&numbered(rows, 1), 4).shuffle(true).lanes(10).block_rows(10).plan().unwrap().shuffle
    };
    assert_eq!((resolved(100), resolved(101)), (Shuffle::Full, Shuffle::Block));
}

#[test]
fn selecting_columns_keeps_the_order() {
    let data = numbered(200, 4096);
    let labels = |data| {
        let mut loader = on_cpu(data, 200).shuffle(true).lanes(2).build().unwrap();
        loader.next_batch().unwrap().unwrap()["y"].to_vec::<u64>().unwrap()
    };
    assert_eq!(labels(&data), labels(&data.select(["y"]).unwrap()));
}
