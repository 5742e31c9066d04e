use gpufeed::{DType, Dataset, Pad, Shuffle, Transform};

use super::{SHUFFLES, counts, epochs, ranks, shuffled, with_column};
use crate::support::{assert_refused, batches, numbered, on_cpu, rows_of, sorted};

pub fn documents(lengths: &[u64]) -> Dataset {
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    let offsets = Vec::from_iter([0].into_iter().chain(ends));
    let values = vec![7_u8; lengths.iter().sum::<u64>() as usize];
    Dataset::from_lists("ids", &[], values, offsets).unwrap()
}

/// Log-normal, with a deviation of 1.2 in the logarithm.
fn heavy_tailed(count: usize) -> Vec<i32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    (0..count).map(|_| (5.0 + 1.2 * normal()).exp() as i32 + 1).collect()
}

/// The share of real tokens, if each of these is padded to its longest row.
fn fill(steps: &[Vec<u64>], lengths: &[i32]) -> f64 {
    let own =
        |rows: &Vec<u64>| Vec::from_iter(rows.iter().map(|&row| f64::from(lengths[row as usize])));
    let padded = |rows| own(rows).into_iter().fold(0.0, f64::max) * rows.len() as f64;
    steps.iter().flat_map(own).sum::<f64>() / steps.iter().map(padded).sum::<f64>()
}

#[test]
fn each_row_comes_once_and_a_step_of_all_ranks_is_mostly_real_tokens() {
    // There are three stretches, and rows that fill no step.
    let lengths = heavy_tailed(150_011);
    let data = with_column("length", &lengths);
    for shuffle in SHUFFLES {
        let builder = shuffled(&data, 16, shuffle).bucket_by("length");
        let mut steps = vec![Vec::new(); 150_011_usize.div_ceil(48)];
        for mut loader in ranks(&builder, 3) {
            steps.iter_mut().zip(batches(&mut loader)).for_each(|(step, rows)| step.extend(rows));
        }
        assert!(counts(&steps.concat(), 150_011).iter().all(|&count| count == 1));
        assert!(fill(&steps, &lengths) > 0.9, "{}", fill(&steps, &lengths));
        let firsts = Vec::from_iter(steps.iter().map(|rows| lengths[rows[0] as usize]));
        let rises = firsts.windows(2).filter(|pair| pair[0] < pair[1]).count();
        assert!((0.45..0.55).contains(&(rises as f64 / steps.len() as f64)), "lengths sweep");
    }
}

#[test]
fn padded_documents_are_mostly_real_tokens_and_keep_the_columns_beside_them() {
    let lengths = Vec::from_iter(heavy_tailed(20_000).into_iter().map(|length| length as u64));
    let data = numbered(20_000, 2).join(documents(&lengths)).unwrap();
    let builder = shuffled(&data, 16, Shuffle::Block).bucket_by("ids");
    let chain = [Transform::pad(Pad::default()), Transform::cast(DType::U8)];
    let (mut rows, mut padded) = (Vec::new(), 0);
    for batch in &mut builder.transform("ids", chain).build().unwrap() {
        let batch = batch.unwrap();
        let (own, ids) = (rows_of(&batch), batch["ids"].as_slice::<u8>().unwrap());
        for (&row, ids) in own.iter().zip(ids.chunks(batch["ids"].shape()[1])) {
            assert_eq!(ids.partition_point(|&id| id == 7) as u64, lengths[row as usize]);
        }
        padded += ids.len() as u64;
        rows.extend(own);
    }
    assert_eq!(sorted(rows), Vec::from_iter(0..20_000));
    assert!(lengths.iter().sum::<u64>() > padded / 10 * 9);
}

#[test]
fn buckets_change_only_the_order_of_what_is_drawn() {
    let lengths = heavy_tailed(3000);
    let weights = Vec::from_iter((0..3000).map(f64::from));
    let data = with_column("length", &lengths).sample(&weights, Some(8000)).unwrap();
    for builder in SHUFFLES.map(|shuffle| shuffled(&data, 8, shuffle)) {
        let bucketed = builder.clone().bucket_by("length");
        assert!(fill(&batches(&mut bucketed.clone().build().unwrap()), &lengths) > 0.9);
        for (own, plain) in epochs(bucketed, 2).into_iter().zip(epochs(builder, 2)) {
            assert!(own != plain && sorted(own) == sorted(plain));
        }
    }
}

#[test]
fn drop_last_does_not_always_drop_the_same_lengths() {
    let data = with_column("length", &Vec::from_iter(0..107));
    let builder = shuffled(&data, 10, Shuffle::Full).bucket_by("length").drop_last(true);
    let epochs = epochs(builder, 20);
    assert!(epochs.iter().all(|rows| rows.len() == 100));
    assert!(counts(&epochs.concat(), 107).iter().all(|&count| count >= 10));
}

#[test]
fn a_column_that_has_no_lengths_is_refused() {
    let data = numbered(4, 2).join(Dataset::from_vec("f", &[], vec![0.5_f32; 4]).unwrap()).unwrap();
    assert_refused(on_cpu(&data, 2).bucket_by("f").plan(), &["bucket_by", "has floats", "ragged"]);
    assert_refused(on_cpu(&data, 2).bucket_by("x").plan(), &["several values"]);
    assert_refused(on_cpu(&data, 2).bucket_by("z").plan(), &["no column"]);
    let negative = on_cpu(&with_column("length", &[3, -1]), 2).bucket_by("length");
    assert_refused(negative.build(), &["-1 in row 1"]);
}

#[test]
fn the_copies_of_a_drawn_row_are_in_different_steps() {
    let lengths = heavy_tailed(5000);
    let weights = Vec::from_iter((0..5000).map(|row| if row < 100 { 49.0 } else { 1.0 }));
    let data = with_column("length", &lengths).sample(&weights, None).unwrap();
    let steps = batches(&mut on_cpu(&data, 32).shuffle(true).bucket_by("length").build().unwrap());
    let distinct = |rows: &Vec<u64>| sorted(rows.clone()).chunk_by(u64::eq).count();
    let distinct: usize = steps.iter().map(distinct).sum();
    assert!(
        distinct > 4500 && fill(&steps, &lengths) > 0.55,
        "{distinct} {}",
        fill(&steps, &lengths)
    );
}

#[test]
fn a_checkpoint_notices_other_lengths() {
    let [mut first, mut other] = [[3, 3, 2, 2, 1], [2, 3, 2, 3, 1]]
        .map(|lengths| on_cpu(&documents(&lengths), 2).bucket_by("ids").build().unwrap());
    assert_refused(other.restore(&first.checkpoint()), &["other lengths"]);
    first.restore(&first.checkpoint()).unwrap();
}
