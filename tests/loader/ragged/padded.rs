//! Flat values with offsets, and padded rows.

use gpufeed::{Batch, DType, Dataset, Pad, Shuffle, Transform as T};
use proptest::prelude::*;

use crate::support::lists::*;
use crate::support::*;

fn numbers<'a>(batch: &'a Batch, name: &str) -> &'a [i64] {
    batch[name].as_slice().unwrap()
}

fn first(data: &Dataset, column: &str, chain: Vec<T>) -> gpufeed::Result<Batch> {
    Ok(on_cpu(data, 9).transform(column, chain).build()?.next_batch()?.unwrap())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_batch_has_its_rows_items_on_every_rank(
        lengths in prop::collection::vec(0..12_u32, 3..60), batch_size in 1..9_usize,
        shuffle in prop::sample::select(&[Shuffle::None, Shuffle::Full, Shuffle::Block][..]),
        world_size in 1..4_u32, padding in prop::option::of((1..5_usize, any::<bool>(), 1..14_u32)),
    ) {
        let mut builder = on_cpu(&documents("x", &lengths), batch_size).index("row").shuffle(shuffle);
        if let Some((multiple, is_left, most)) = padding {
            let pad = Pad::default().value(-1).multiple(multiple).mask("mask").max_length(most as usize);
            builder = builder.transform("x", [T::pad(if is_left { pad.left() } else { pad })]);
        }
        let (builder, mut seen) = (builder.world_size(world_size).even_steps(false), Vec::new());
        for rank in 0..world_size {
            for batch in builder.clone().rank(rank).build().unwrap().iter() {
                let batch = batch.unwrap();
                let (rows, most) = (numbers(&batch, "row"), padding.map_or(u32::MAX, |it| it.2));
                let own = |&row: &i64| Vec::from_iter(document(row as u64, lengths[row as usize].min(most)));
                let expected = Vec::from_iter(rows.iter().map(own));
                seen.extend(rows.iter().map(|&row| row as u64));
                let Some((multiple, is_left, _)) = padding else {
                    let starts = offsets(&Vec::from_iter(expected.iter().map(|it| it.len() as u32)));
                    prop_assert_eq!(batch["x"].shape(), [starts[rows.len()] as usize]);
                    prop_assert_eq!(numbers(&batch, "x"), expected.concat());
                    prop_assert_eq!(numbers(&batch, "x_offsets"), bytemuck::cast_slice::<_, i64>(&starts[..rows.len()]));
                    continue;
                };
                let width = expected.iter().map(Vec::len).fold(1, usize::max).next_multiple_of(multiple);
                let padded = Vec::from_iter(expected.into_iter().flat_map(|items| {
                    let padding = vec![-1; width - items.len()];
                    if is_left { [padding, items] } else { [items, padding] }.concat()
                }));
                prop_assert_eq!([batch["x"].shape(), batch["mask"].shape()], [[rows.len(), width]; 2]);
                prop_assert_eq!(numbers(&batch, "mask"), Vec::from_iter(padded.iter().map(|&it| i64::from(it > 0))));
                prop_assert_eq!(numbers(&batch, "x"), padded);
            }
        }
        prop_assert_eq!(sorted(seen), Vec::from_iter(0..lengths.len() as u64));
    }
}

#[test]
fn labels_are_padded_with_no_class_unless_one_is_asked_for() {
    let unsigned = Dataset::from_lists("labels", &[], vec![1_u8, 2, 3], vec![0, 1, 3]).unwrap();
    for (pad, padding) in [(Pad::default(), -100), (Pad::default().value(0), 0)] {
        let batch = first(&unsigned, "labels", vec![T::pad(pad)]).unwrap();
        assert_eq!(numbers(&batch, "labels"), [1, padding, 2, 3]);
    }
    let kept = vec![T::pad(Pad::default()), T::cast(DType::U8)];
    assert_refused(first(&unsigned, "labels", kept), &["uint8 cannot hold the padding -100"]);
}

#[test]
fn arithmetic_changes_the_items_and_not_the_padding() {
    let chain =
        vec![T::normalize([0.0, 1.0, 2.0], 3.0), T::pad(Pad::default().value(9).mask("real"))];
    let builder = on_cpu(&frames("x", &[1, 2]), 2).transform("x", chain);
    let mut loader = builder.transform("real", [T::cast(DType::Bool)]).build().unwrap();
    let batch = loader.next_batch().unwrap().unwrap();
    assert_eq!([batch["x"].shape(), batch["real"].shape()], [&[2, 2, 3][..], &[2, 2]]);
    assert_eq!(
        batch["x"].as_slice::<f32>().unwrap(),
        [[0.0; 3], [9.0; 3], [1.0; 3], [2.0; 3]].concat()
    );
    assert_eq!(batch["real"].as_bytes().unwrap(), [1, 0, 1, 1]);
}

#[test]
fn sound_keeps_its_type_and_one_width_is_a_plain_field() {
    let sound = Dataset::from_lists("x", &[], vec![1_i16, 2, 3], vec![0, 1, 3]).unwrap();
    let pad = Pad::default().multiple(4);
    for (pad, shape) in [(pad.clone(), &[][..]), (pad.max_length(4), &[4])] {
        let mut loader = on_cpu(&sound, 2).transform("x", [T::pad(pad)]).build().unwrap();
        let field = loader.fields().next().unwrap().clone();
        assert_eq!(
            (field.dtype, &field.shape[..], field.is_ragged),
            (DType::I16, shape, shape.is_empty())
        );
        assert_eq!(loader.next_batch().unwrap().unwrap()["x"].shape(), [2, 4]);
    }
}

#[test]
fn what_cannot_be_done_with_lists_is_refused() {
    let (data, pad) = (documents("x", &[2, 3]), Pad::default);
    let beside = data.clone().join(Dataset::from_vec("y", &[], vec![0_u8; 2]).unwrap()).unwrap();
    for (column, chain, words) in [
        ("y", vec![T::pad(pad())], "name the column in `ragged`"),
        ("x", vec![T::pad(pad()), T::scale(2.0)], "only a cast can follow Pad"),
        ("x", vec![T::pad(pad().multiple(0))], "multiple is 0"),
        ("x", vec![T::pad(pad().max_length(0))], "max_length is 0"),
        ("x", vec![T::pad(pad().value(0.5))], "cannot hold the padding 0.5"),
        ("x", vec![T::pad(pad().mask("y"))], "makes a column \"y\", and there is one already"),
        ("x", vec![T::pad(pad().multiple(1 << 30))], "2^31 elements"),
        ("x", vec![T::center_crop([1, 1])], "takes arithmetic, a cast and Pad"),
        ("x_offsets", vec![T::scale(2.0)], "int32 or int64"),
    ] {
        assert_refused(first(&beside, column, chain), &[words]);
    }
    assert_refused(on_cpu(&beside, 2).concat("all", ["x", "y"]).build(), &["no place in a matrix"]);
    assert_refused(on_cpu(&data, 2).index("x_offsets").build(), &["choose another name"]);
    assert_refused(on_cpu(&data, 2).resident(true).build(), &["resident", "\"x\" is ragged"]);
}
