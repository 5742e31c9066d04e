use gpufeed::{Dataset, Shuffle};
use proptest::prelude::*;

use super::{SHUFFLES, counts, epochs, parts, shuffled, spread, with_column};
use crate::support::{assert_refused, numbered, seeded, sorted};

/// Checks each row's count over `epochs` against its weight.
#[track_caller]
fn assert_follows(epochs: &[Vec<u64>], weights: &[f64]) {
    let (rows, total) = (epochs.concat(), weights.iter().sum::<f64>());
    for (row, (&count, weight)) in
        counts(&rows, weights.len() as u64).iter().zip(weights).enumerate()
    {
        let expected = rows.len() as f64 * weight / total;
        // A count differs by less than 2 in an epoch, so its deviation is below the epochs' root.
        let room = if *weight == 0.0 { 0.0 } else { 3.5 * (epochs.len() as f64).sqrt() };
        assert!((count as f64 - expected).abs() <= room, "row {row}: {count}, and not {expected}");
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn rows_come_as_often_as_their_weights_say_also_after_a_filter(
        weights in prop_oneof![
            prop::collection::vec((0..4_u8).prop_map(f64::from), 3..200),
            prop::collection::vec(prop_oneof![1 => Just(0.0), 4 => 0.0..1.0_f64], 3..200),
        ],
        rows in 1..600_u64, shuffle in 0..3_usize, scale in prop_oneof![Just(1.0), Just(1e-300), Just(1e300)],
    ) {
        let mut weights = weights;
        weights[1] += 0.5;
        let scaled = Vec::from_iter(weights.iter().map(|weight| weight * scale));
        let data = numbered(weights.len() as u64, 1).sample(&scaled, Some(rows)).unwrap();
        assert_follows(&epochs(shuffled(&data, 600, SHUFFLES[shuffle]), 200), &weights);
        let data = data.filter((0..weights.len()).map(|row| row % 3 > 0)).unwrap();
        weights.iter_mut().step_by(3).for_each(|weight| *weight = 0.0);
        assert_follows(&epochs(shuffled(&data, 600, SHUFFLES[shuffle]), 200), &weights);
    }

    #[test]
    fn balanced_classes_and_their_rows_have_equal_counts_to_one_row(
        roots in prop::collection::vec(0..400_i32, 1..900), is_sorted: bool,
        rows in prop::option::of(1..2000_u64), shuffle in 0..3_usize,
    ) {
        let mut labels = Vec::from_iter(roots.iter().map(|root| root.isqrt() - 5));
        if is_sorted {
            labels.sort_unstable();
        }
        let data = with_column("label", &labels).balance("label", rows).unwrap();
        let members = |class| (0..labels.len()).filter(|&row| labels[row] == class).collect::<Vec<_>>();
        let classes = Vec::from_iter((-5..15).map(members).filter(|rows| !rows.is_empty()));
        let epochs = epochs(shuffled(&data, 100, SHUFFLES[shuffle]).lanes(6), 3);
        for (number, epoch) in epochs.iter().enumerate() {
            let [now, so_far] = [epoch, &epochs[..=number].concat()].map(|it| counts(it, labels.len() as u64));
            let sums = classes.iter().map(|rows| rows.iter().map(|&row| now[row]).sum());
            prop_assert!(spread(&Vec::from_iter(sums)) <= 1);
            prop_assert!(classes.iter().all(|rows| spread(rows.iter().map(|&row| &so_far[row])) <= 1));
        }
    }
}

#[test]
fn what_is_drawn_changes_with_the_epoch_and_the_seed() {
    let weights = Vec::from_iter((0..5000).map(|row| 1.0 + f64::from(row) / 1e4));
    let data = numbered(5000, 1).sample(&weights, Some(1000)).unwrap();
    for shuffle in SHUFFLES {
        let mut all =
            [1, 2].map(|seed| epochs(shuffled(&data, 500, shuffle).seed(seed), 2)).concat();
        assert_eq!(all[0].is_sorted(), shuffle == Shuffle::None);
        let first = sorted(all.remove(0));
        for other in all {
            assert!(other.iter().filter(|row| first.binary_search(row).is_ok()).count() < 300);
        }
    }
}

#[test]
fn thousands_of_classes_do_not_come_in_the_same_company() {
    let labels = Vec::from_iter((0..8192).map(|row| row % 2048));
    let data = with_column("label", &labels).balance("label", None).unwrap();
    let epoch = epochs(shuffled(&data, 512, Shuffle::Full), 1).remove(0);
    assert_eq!(sorted(epoch.clone()), Vec::from_iter(0..8192));
    let classes = Vec::from_iter(epoch.iter().map(|row| row % 2048));
    let company = Vec::from_iter(classes.chunks(64).filter(|batch| batch.contains(&0)));
    assert!(company[0].iter().filter(|class| company[1].contains(class)).count() < 16);
}

#[test]
fn the_weights_of_a_mix_still_hold_under_a_sample_and_within_a_class() {
    let all = with_column("label", &Vec::from_iter((0..40).map(|row| row / 20)));
    let data = Dataset::mix(&parts(&all, &[30, 10]), Some(&[0.5, 0.5]), Some(400)).unwrap();
    let own = Vec::from_iter((0..40).map(|row| f64::from(row % 2 + 1)));
    let both = Vec::from_iter((0..40).map(|row| own[row] * if row < 30 { 1.0 } else { 3.0 }));
    let sample = data.sample(&own, Some(400)).unwrap();
    assert_follows(&epochs(shuffled(&sample, 400, Shuffle::Full), 50), &both);

    let balanced = data.balance("label", Some(400)).unwrap();
    let both = [[2.0; 10], [2.0; 10], [1.0; 10], [3.0; 10]].concat();
    assert_follows(&epochs(shuffled(&balanced, 400, Shuffle::Full), 50), &both);
}

#[test]
fn what_cannot_be_sampled_or_balanced_is_refused_with_the_cause() {
    let data = numbered(4, 2).join(Dataset::from_vec("f", &[], vec![0.5_f32; 4]).unwrap()).unwrap();
    assert_refused(data.sample(&[1.0; 3], None), &["has 3, but there are 4 rows"]);
    assert_refused(data.sample(&[1.0, 1.0, -1.0, 1.0], None), &["-1 at place 2"]);
    assert_refused(data.sample(&[0.0, 0.0, 0.0, 1.0], None).unwrap().slice(..3), &["weight 0"]);
    assert_refused(data.balance("f", None), &["balance", "has floats", "sample"]);
    assert_refused(data.balance("x", None), &["several values"]);
    assert_refused(data.balance("z", None), &["no column"]);
    assert_refused(data.balance("y", Some(0)), &["rows", "is 0"]);
    assert_refused(super::buckets::documents(&[1, 2]).balance("ids", None), &["is ragged"]);
}
