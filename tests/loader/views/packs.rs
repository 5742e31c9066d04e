//! Documents in packs, read with no loader.

use gpufeed::{Dataset, LongDocuments, PackOptions};
use proptest::prelude::*;

use super::model::noise;
use crate::support::*;

fn offsets(lengths: &[u64]) -> Vec<u64> {
    let mut offsets = vec![0];
    lengths.iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
    offsets
}

/// Each token is its place among all, with this sign.
fn column(name: &str, lengths: &[u64], sign: i32) -> Dataset {
    let values = (0..lengths.iter().sum::<u64>() as i32).map(|token| sign * token);
    Dataset::from_lists(name, &[], values.collect(), offsets(lengths)).unwrap()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn packs_hold_each_token_once_beside_its_label(
        count in prop_oneof![1..40_usize, 1000..3500_usize], longest in 1..60_u64, length in 1..40_u32,
        truncates: bool, step in 1..4_usize, is_reversed: bool, seed: u64,
    ) {
        let lengths = Vec::from_iter([longest].into_iter().chain(noise(seed).map(|it| it % (longest + 1))).take(count));
        let mut rows = Vec::from_iter((0..count as u64).step_by(step));
        if is_reversed {
            rows.reverse();
        }
        let data = column("labels", &lengths, -1).join(column("ids", &lengths, 1)).unwrap();
        let long = if truncates { LongDocuments::Truncate } else { LongDocuments::Split };
        let packed = data.take(rows.iter().copied()).unwrap().pack("ids", PackOptions::new(length).long(long)).unwrap();

        let (starts, length) = (offsets(&lengths), u64::from(length));
        let kept = |row: u64| lengths[row as usize].min(if truncates { length } else { u64::MAX });
        let expected = rows.iter().flat_map(|&row| starts[row as usize]..starts[row as usize] + kept(row));
        let (tokens, ends) = packed.lists::<i32>("ids").unwrap();
        prop_assert_eq!(sorted(tokens.iter().map(|&it| it as u64).collect()), sorted(expected.collect()));
        prop_assert_eq!(packed.lists::<i32>("labels").unwrap(), (tokens.iter().map(|it| -it).collect(), ends.clone()));

        let mut pieces = 0;
        for (pack, ends) in (0..).zip(ends.windows(2)) {
            prop_assert!((1..=length).contains(&(ends[1] - ends[0])));
            let documents = packed.documents(pack).unwrap();
            let told = documents.iter().flat_map(|(row, own)| own.clone().map(|at| starts[*row as usize] as i32 + at as i32));
            prop_assert_eq!(&told.collect::<Vec<_>>(), &tokens[ends[0] as usize..ends[1] as usize]);
            pieces += documents.len() as u64;
        }
        // No document is cut more often than it must be.
        prop_assert_eq!(pieces, rows.iter().map(|&row| kept(row).div_ceil(length)).sum::<u64>());

        let (counts, own) = (packed.packing().unwrap(), || rows.iter().map(|&row| lengths[row as usize]));
        let [empty, long] = [own().filter(|&len| len == 0).count(), own().filter(|&len| len > length).count()].map(|it| it as u64);
        prop_assert_eq!([counts.documents, counts.empty_documents, counts.packs], [rows.len() as u64 - empty, empty, packed.len()]);
        prop_assert_eq!([counts.tokens, counts.dropped_tokens], [tokens.len() as u64, own().sum::<u64>() - tokens.len() as u64]);
        prop_assert_eq!([counts.truncated_documents, counts.split_documents], if truncates { [long, 0] } else { [0, long] });
    }
}

#[test]
fn packs_of_heavy_tailed_documents_are_over_99_percent_full() {
    for (median, spread, length) in [(150.0, 0.8, 512), (600.0, 1.3, 2048), (1200.0, 1.4, 1024)] {
        let mut uniform = noise(length.into()).map(|it| it as f64 / f64::from(1_u32 << 31));
        let mut normal = || uniform.by_ref().take(12).sum::<f64>() - 6.0;
        let lengths =
            Vec::from_iter((0..20_000).map(|_| (median * (spread * normal()).exp()) as u64));
        let tokens = vec![0_u8; lengths.iter().sum::<u64>() as usize];
        let data = Dataset::from_lists("ids", &[], tokens, offsets(&lengths)).unwrap();
        let counts = data.pack("ids", length).unwrap().packing().unwrap();
        assert!(counts.fill() > 0.99, "{counts:?} is {} full", counts.fill());
    }
}

#[test]
fn documents_that_never_find_company_are_still_packed() {
    let packed = column("ids", &[6; 40_000], 1).pack("ids", 10).unwrap();
    let (mut tokens, _) = packed.lists::<i32>("ids").unwrap();
    tokens.sort_unstable();
    assert!(packed.len() == 40_000 && tokens.into_iter().eq(0..240_000));
}

#[test]
fn columns_that_cannot_run_beside_the_tokens_are_left_out_or_refused() {
    let lengths = [2, 3, 1];
    let others = ["attention_mask", "position_ids"].map(|name| column(name, &lengths, 1));
    let data = others.into_iter().fold(column("ids", &lengths, 1), |a, b| a.join(b).unwrap());
    let data = data.join(Dataset::from_vec("score", &[], vec![0.5_f32; 3]).unwrap()).unwrap();
    let packed = data.pack("ids", 4).unwrap();
    assert!(packed.fields().map(|field| &field.name).eq(["ids"]));
    assert!(packed.skipped().map(|it| it.0).eq(["attention_mask", "position_ids", "score"]));
    assert_refused(packed.select(["attention_mask"]), &["see each other"]);

    let uneven = data.clone().join(column("labels", &[2, 2, 2], 1)).unwrap();
    assert_refused(uneven.pack("ids", 4), &["row 1 has 2 items", "\"labels\"", "3 in", "`select`"]);
    assert_refused(data.pack("score", 4), &["not ragged"]);
    assert_refused(data.pack("ids", 0), &["length", "at least 1"]);
    assert_refused(data.pack("ids", u32::MAX), &["length", "1 GiB"]);
    assert_refused(packed.pack("ids", 4), &["packed already"]);
    assert_refused(packed.source_rows(), &["`documents`"]);
    assert_refused(data.documents(0), &["not packs"]);
    assert_refused(column("ids", &[0, 0], 1).pack("ids", 4), &["nothing to pack"]);
    let floats = Dataset::from_lists("ids", &[], vec![1_f32], vec![0, 1]).unwrap();
    assert_refused(floats.pack("ids", 4), &["list of float32", "integers"]);
}

#[test]
fn packs_of_two_corpora_are_one_dataset_if_they_are_alike() {
    let first = column("ids", &[3, 1, 4], 1);
    let second = Dataset::from_lists("ids", &[], vec![60_000_u16, 7], vec![0, 1, 2]).unwrap();
    let pack = |data: &Dataset, length: u32| data.pack("ids", length).unwrap();
    let both = Dataset::concat([&pack(&first, 4), &pack(&second, 4)]).unwrap();
    assert_eq!(both.packing().map(|it| (it.documents, it.tokens, it.packs)), Some((5, 10, 3)));
    let last = both.slice(2..).unwrap();
    assert_eq!(last.lists::<i32>("ids").unwrap().0, [60_000, 7]);
    assert_eq!(last.documents(0).unwrap(), [(3, 0..1), (4, 0..1)]);
    assert_refused(Dataset::concat([&pack(&first, 4), &pack(&first, 5)]), &["not packed alike"]);
    assert_refused(Dataset::concat([&pack(&first, 4), &first]), &["not packed alike"]);
}
