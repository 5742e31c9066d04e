use gpufeed::{Dataset, Shuffle};
use proptest::prelude::*;

use super::{SHUFFLES, counts, epochs, mixed, parts, ranks, shuffled, spread};
use crate::support::{assert_refused, batches, numbered, on_cpu, seeded, sorted};

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn proportions_are_exact_and_no_row_comes_again_before_the_others_of_its_dataset(
        given in prop::collection::vec((prop_oneof![1..20_u64, 1..900_u64], 0..20_u32), 1..7),
        rows in prop::option::of(1..3000_u64), shuffle in 0..3_usize, lanes in 1..40_u64,
        block_rows in 1..30_u64, seed: u64,
    ) {
        let (sizes, mut weights): (Vec<_>, Vec<_>) = given.iter().map(|it| (it.0, f64::from(it.1) / 7.0)).unzip();
        weights[0] += 0.01;
        let data = mixed(&sizes, &weights, rows);
        prop_assert_eq!(data.len(), rows.unwrap_or(sizes.iter().sum()));
        let builder = shuffled(&data, 97, SHUFFLES[shuffle]).lanes(lanes).block_rows(block_rows).seed(seed);
        let (epochs, mut end) = (epochs(builder, 5), 0);
        for (&size, weight) in sizes.iter().zip(&weights) {
            end += size;
            let (expected, mut stream) = (data.len() as f64 * weight / weights.iter().sum::<f64>(), Vec::new());
            for epoch in &epochs {
                let before = stream.len();
                stream.extend(epoch.iter().filter(|row| (end - size..end).contains(row)).map(|row| row + size - end));
                prop_assert!(((stream.len() - before) as f64 - expected).abs() < 1.0 - 1e-9);
                prop_assert!(spread(&counts(&stream, size)) <= 1);
            }
            for pass in stream.chunks(size as usize) {
                match SHUFFLES[shuffle] {
                    Shuffle::None => prop_assert_eq!(pass, Vec::from_iter(0..pass.len() as u64)),
                    Shuffle::Full => prop_assert!(counts(pass, size).iter().all(|&count| count <= 1)),
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn every_rank_and_every_batch_has_about_the_proportions() {
    for (shuffle, weight) in SHUFFLES.into_iter().flat_map(|it| [(it, 0.5), (it, 0.75)]) {
        let data = mixed(&[20_000, 3_000], &[weight, 1.0 - weight], Some(24 * 1280));
        let share = |rows: &[u64]| {
            rows.iter().filter(|&&row| row < 20_000).count() as f64 / rows.len() as f64
        };
        for (world_size, most) in
            [(1, 0.04), (2, 0.06), (3, 0.15), (4, 0.08), (5, 0.18), (8, 0.12), (24, 0.2)]
        {
            for mut loader in ranks(&shuffled(&data, 128, shuffle).threads(1), world_size) {
                let batches = batches(&mut loader);
                let worst =
                    batches.iter().map(|rows| (share(rows) - weight).abs()).fold(0.0, f64::max);
                assert!(worst <= most, "{shuffle}, {weight}, {world_size} ranks: {worst}");
                assert!((share(&batches.concat()) - weight).abs() < 0.04);
            }
        }
    }
}

#[test]
fn a_small_dataset_is_shuffled_anew_for_each_pass() {
    for size in [12, 200] {
        let data = mixed(&[size, 1000], &[1.0, 1.0], Some(20 * size));
        let mut small = epochs(shuffled(&data, 50, Shuffle::Full), 2).concat();
        small.retain(|&row| row < size);
        let mut passes = Vec::from_iter(small.chunks(size as usize));
        passes.sort();
        passes.dedup();
        assert_eq!(passes.len(), 20);
    }
}

#[test]
fn by_default_each_row_comes_once() {
    let data = Dataset::mix(&parts(&numbered(1000, 1), &[7, 693, 300]), None, None).unwrap();
    for epoch in SHUFFLES.into_iter().flat_map(|it| epochs(shuffled(&data, 64, it), 2)) {
        assert_eq!(sorted(epoch), Vec::from_iter(0..1000));
    }
}

#[test]
fn a_share_of_less_than_a_row_comes_in_some_epochs() {
    let data = mixed(&[50, 5], &[0.99, 0.01], Some(10));
    let rows = epochs(shuffled(&data, 10, Shuffle::Full), 200).concat();
    assert!(rows.iter().filter(|&&row| row >= 50).count().abs_diff(20) <= 2);
}

#[test]
fn mixes_of_mixes_and_of_samples_keep_the_weights_of_both() {
    let [a, b, c] = &parts(&numbered(600, 1), &[100, 200, 300])[..] else { unreachable!() };
    let inner = Dataset::mix([a, b], Some(&[3.0, 1.0]), Some(5)).unwrap();
    let thirds = c.sample(&Vec::from_iter((0..300).map(|row| f64::from(row % 3))), None).unwrap();
    let data = Dataset::mix([&inner, &thirds], Some(&[0.4, 0.6]), Some(1000)).unwrap();
    for epoch in SHUFFLES.into_iter().flat_map(|it| epochs(shuffled(&data, 64, it), 2)) {
        let group = |row: &u64| if *row < 300 { u64::from(*row >= 100) } else { 2 + row % 3 };
        assert_eq!(counts(&Vec::from_iter(epoch.iter().map(group)), 5), [300, 100, 0, 200, 400]);
    }
}

#[test]
fn a_concat_gives_an_epoch_of_each_and_without_a_shuffle_one_after_another() {
    let [a, b, c] = &parts(&numbered(600, 1), &[100, 200, 300])[..] else { unreachable!() };
    let mix = Dataset::mix([b, c], Some(&[0.9, 0.1]), Some(70)).unwrap();
    let data = Dataset::concat([a, &mix]).unwrap();
    assert_eq!((data.len(), data.distinct_rows()), (170, 600));
    for shuffle in SHUFFLES {
        for epoch in epochs(shuffled(&data, 16, shuffle), 3) {
            let first = Vec::from_iter(0..100);
            assert_eq!(epoch[..100] == first, shuffle == Shuffle::None);
            let epoch = sorted(epoch);
            assert_eq!((&epoch[..100], epoch.partition_point(|&row| row < 300)), (&first[..], 163));
        }
    }
}

#[test]
fn narrowing_a_mix_keeps_its_weights_and_index_counts_the_distinct_rows() {
    let data = mixed(&[900, 100], &[0.5, 0.5], Some(2000));
    let views = [
        data.filter((0..1000).map(|row| row % 4 == 1)).unwrap(),
        data.split(0.25, 1).unwrap().1,
        data.slice(700..950).unwrap(),
        data.take((0..250).map(|at| at * 389 % 1000)).unwrap(),
    ];
    for (view, shuffle) in views.iter().flat_map(|view| SHUFFLES.map(|it| (view, it))) {
        assert_eq!((view.len(), view.distinct_rows()), (500, 250));
        let (stored, mut rows) = (view.column::<u64>("y").unwrap(), Vec::new());
        for batch in &mut shuffled(view, 64, shuffle).index("at").build().unwrap() {
            let batch = batch.unwrap();
            let at = batch["at"].to_vec::<i64>().unwrap().into_iter();
            let own = Vec::from_iter(at.map(|at| stored[at as usize]));
            assert_eq!(own, batch["y"].to_vec::<u64>().unwrap());
            rows.extend(own);
        }
        assert_eq!((rows.len(), rows.iter().filter(|&&row| row < 900).count()), (500, 250));
    }
}

#[test]
fn bad_weights_and_rows_are_refused_with_the_cause() {
    let two = parts(&numbered(30, 1), &[10, 20]);
    let mix = |weights: &[f64], rows| Dataset::mix(&two, Some(weights), rows);
    assert_refused(mix(&[1.0, -0.5], None), &["weights", "-0.5 at place 1", "negative"]);
    assert_refused(mix(&[f64::NAN, 1.0], None), &["NaN at place 0"]);
    assert_refused(mix(&[1.0, f64::INFINITY], None), &["inf at place 1", "finite"]);
    assert_refused(mix(&[0.0, 0.0], None), &["all 0"]);
    assert_refused(mix(&[1.0], None), &["has 1, but there are 2 datasets"]);
    assert_refused(mix(&[1.0, 1.0], Some(0)), &["rows", "is 0"]);
    assert_refused(mix(&[1.0, 1.0], Some(u64::MAX)), &["rows", "2^56"]);
    assert_refused(Dataset::mix([], None, None), &["datasets", "empty"]);
    assert_refused(
        mix(&[1.0, 1.0], None).unwrap().slice(..10),
        &["dataset 1", "narrow the datasets first"],
    );
    assert_eq!(mix(&[1.0, 0.0], None).unwrap().slice(..10).unwrap().len(), 10);
    assert_eq!(mix(&[f64::MAX, f64::MAX], None).unwrap().len(), 30);
}

#[test]
fn short_lanes_give_each_rank_the_proportions() {
    let halves = [0..5000, 5000..10_000].map(|rows| numbered(10_000, 1).slice(rows).unwrap());
    for weights in [[0.9, 0.1], [0.1, 0.9], [0.7, 0.3]] {
        let mixed = Dataset::mix(&halves, Some(&weights), None).unwrap();
        for mut loader in ranks(&on_cpu(&mixed, 32).shuffle(Shuffle::Block), 4) {
            let rows = crate::support::epoch(&mut loader);
            let share = rows.iter().filter(|&&row| row < 5000).count() as f64 / rows.len() as f64;
            assert!((share - weights[0]).abs() < 0.02, "{share} for {weights:?}");
        }
    }
}
