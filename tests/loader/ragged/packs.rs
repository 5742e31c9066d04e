//! What a loader makes of packs.

use gpufeed::{Batch, DType, Dataset, PackOptions, Pad, Transform as T};
use proptest::prelude::*;

use crate::support::lists::*;
use crate::support::*;

fn numbers<'a>(batch: &'a Batch, name: &str) -> &'a [i64] {
    batch[name].as_slice().unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn labels_positions_and_bounds_follow_the_documents(
        lengths in prop::collection::vec(1..40_u32, 1..50), length in 1..24_u32, batch_size in 1..6_usize,
    ) {
        let options = PackOptions::new(length).pad(-7).cu_seq_lens(true);
        let packed = documents("x", &lengths).pack("x", options).unwrap();
        let mut tokens = Vec::<i64>::new();
        for batch in on_cpu(&packed, batch_size).shuffle(true).build().unwrap().iter() {
            let batch = batch.unwrap();
            let [x, labels, positions] = ["x", "labels", "position_ids"].map(|it| numbers(&batch, it));
            let bounds = batch["cu_seq_lens_q"].as_slice::<i32>().unwrap();
            prop_assert_eq!(batch["x"].shape(), [batch.rows(), length as usize]);
            prop_assert_eq!(bounds, batch["cu_seq_lens_k"].as_slice::<i32>().unwrap());
            prop_assert_eq!([bounds[0], bounds[bounds.len() - 1]], [0, x.len() as i32]);
            let pieces = Vec::from_iter(bounds.windows(2).map(|it| it[0] as usize..it[1] as usize));
            prop_assert_eq!(batch.longest_document(), pieces.iter().map(|it| it.len()).max());
            for piece in pieces {
                let (first, places) = (x[piece.start], 0..piece.len() as i64);
                prop_assert_eq!(piece.start / length as usize, (piece.end - 1) / length as usize);
                prop_assert_eq!(&positions[piece.clone()], Vec::from_iter(places.clone()));
                let token = |place| if first == -7 { -7 } else { first + place };
                let label = |place| if first == -7 || place == 0 { -100 } else { first + place };
                prop_assert_eq!(&x[piece.clone()], Vec::from_iter(places.clone().map(token)));
                prop_assert_eq!(&labels[piece], Vec::from_iter(places.map(label)));
            }
            tokens.extend(x.iter().filter(|&&token| token != -7));
        }
        tokens.sort_unstable();
        let all = lengths.iter().zip(0..).flat_map(|(&len, row)| document(row, len));
        prop_assert_eq!(tokens, Vec::from_iter(all));
    }
}

#[test]
fn a_datasets_own_labels_keep_their_masks_and_lose_each_first_token() {
    let column =
        |name, values: Vec<i32>| Dataset::from_lists(name, &[], values, vec![0, 3, 5]).unwrap();
    let data = column("x", vec![1, 2, 3, 4, 5]).join(column("labels", vec![-100, -100, 3, 4, 5]));
    let data = data.unwrap().join(column("kind", vec![7; 5])).unwrap().pack("x", 6).unwrap();
    let batch = on_cpu(&data, 1).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(numbers(&batch, "x"), [1, 2, 3, 4, 5, 0]);
    assert_eq!(numbers(&batch, "labels"), [-100, -100, 3, -100, 5, -100]);
    assert_eq!(numbers(&batch, "kind"), [7, 7, 7, 7, 7, 0]);
    assert_refused(
        on_cpu(&data, 1).transform("x", [T::pad(Pad::default())]).build(),
        &["padded already"],
    );
}

#[test]
fn labels_of_an_unsigned_type_are_refused_with_advice_that_can_be_followed() {
    let wide = Dataset::from_lists("x", &[], vec![1_u64, 2], vec![0, 2]).unwrap();
    assert_refused(on_cpu(&wide.pack("x", 4).unwrap(), 1).build(), &["save the tokens as int64"]);
    let narrow = Dataset::from_lists("x", &[], vec![1_u16, 2], vec![0, 2]).unwrap();
    let cast =
        |dtype| on_cpu(&narrow.pack("x", 4).unwrap(), 1).transform("labels", [T::cast(dtype)]);
    assert_refused(cast(DType::U32).build(), &["cast the labels to int64"]);
    let batch = cast(DType::I64).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(numbers(&batch, "labels"), [-100, 2, -100, -100]);
}

#[test]
fn large_packs_are_the_same_through_the_cache_and_past_it() {
    let packed = documents("x", &lengths(20_000)).pack("x", 1024).unwrap();
    let mut loader = on_cpu(&packed.slice(..128).unwrap(), 128).threads(1).build().unwrap();
    assert_eq!(loader.plan().columns[0].delivered.row_bytes() * 128, 1 << 20);
    let bytes = |batch: gpufeed::Result<Batch>| {
        Vec::from_iter(batch.unwrap().columns().iter().map(|it| it.to_bytes().unwrap()))
    };
    let batches = Vec::from_iter(loader.repeat().take(12).map(bytes));
    assert!(batches[0][0].len() == 1 << 20 && batches.iter().all(|it| *it == batches[0]));
}

#[test]
fn long_packs_of_short_documents_are_full() {
    let mut random = fastrand::Rng::with_seed(3);
    let lengths = Vec::from_iter((0..60_000).map(|_| 1 + random.u32(..12) * random.u32(..12)));
    let items = vec![0_u8; lengths.iter().sum::<u32>() as usize];
    let data = Dataset::from_lists("x", &[], items.clone(), offsets(&lengths)).unwrap();
    assert!(data.pack("x", 8192).unwrap().len() <= items.len().div_ceil(8192) as u64 + 1);
}

#[test]
fn which_documents_share_a_pack_never_changes() {
    let length = |row: u64| (row * row * 7919 % 101 * (row % 13) / 4) as u32;
    let lengths = Vec::from_iter((0..12_000).map(length));
    let items = vec![0_u8; lengths.iter().sum::<u32>() as usize];
    let data = Dataset::from_lists("x", &[], items, offsets(&lengths)).unwrap();
    let line = |length: u32| {
        let packs = data.pack("x", length).unwrap();
        let documents = (0..packs.len()).flat_map(|pack| packs.documents(pack).unwrap());
        let numbers = documents.flat_map(|(row, tokens)| [row, tokens.start.into()]);
        format!("{length}: {} packs, {}", packs.len(), pinned::summary(&Vec::from_iter(numbers)))
    };
    pinned::assert_pinned("packs", &[64, 512, 16_384].map(line));
}
