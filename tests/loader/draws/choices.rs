//! The random choices of rows that come more than once.

use std::collections::HashSet;

use gpufeed::{DType, LoaderBuilder, Transform};

use super::ranks;
use crate::support::augmented::{jitter, labelled, mix_up};
use crate::support::on_cpu;

/// Each position's image, whichever rank has it.
fn images(builder: &LoaderBuilder, world_size: u32) -> Vec<Vec<u8>> {
    let mut placed = Vec::new();
    for (mut loader, rank) in ranks(builder, world_size).zip(0..) {
        let mut own = Vec::new();
        for batch in loader.iter().map(Result::unwrap) {
            let bytes = batch["image"].as_bytes().unwrap();
            own.extend(bytes.chunks(bytes.len() / batch.rows()).map(<[u8]>::to_vec));
        }
        placed.extend((rank..).step_by(world_size as usize).zip(own));
    }
    placed.sort();
    placed.into_iter().map(|(_, image)| image).collect()
}

#[track_caller]
fn assert_own_choices(builder: LoaderBuilder) {
    let all = images(&builder, 1);
    assert!(HashSet::<_>::from_iter(&all).len() > all.len() * 3 / 4);
    assert!(images(&builder.batch_size(2), 3) == all);
}

#[test]
fn each_coming_has_choices_of_its_own_whatever_the_batches_and_the_ranks() {
    let data = labelled(DType::U8, 2, &[24, 24, 3]).sample(&[1.0, 3.0], Some(200)).unwrap();
    let crop = || Transform::random_crop([6, 6], 0);
    for chain in [vec![crop()], vec![crop(), jitter()]] {
        assert_own_choices(on_cpu(&data, 25).shuffle(true).transform("image", chain));
    }
}

#[test]
fn mixed_batches_are_the_same_however_many_share_a_ticket() {
    let data = labelled(DType::F32, 2, &[8, 8, 3]).sample(&[1.0, 3.0], Some(400)).unwrap();
    let chain = [Transform::random_crop([4, 4], 0), mix_up()];
    let builder = on_cpu(&data, 4).threads(1).transform("image", chain);
    let all = images(&builder, 1);
    assert!(HashSet::<_>::from_iter(&all).len() > 300);
    assert!(images(&builder.prefetch(1), 1) == all);
}

#[cfg(feature = "images")]
#[test]
fn photos_are_balanced_and_each_coming_has_a_box_of_its_own() {
    use crate::cuts::boxed;
    use crate::support::photos::{album, varied};

    let (photos, _folder) = album(varied(3));
    let builder = on_cpu(&photos.balance("label", Some(60)).unwrap(), 60).shuffle(true);
    let builder = builder.transform("image", [boxed(8)]);
    let batch = builder.clone().build().unwrap().peek().unwrap().unwrap();
    assert_eq!(batch["label"].to_vec::<i64>().unwrap().iter().sum::<i64>(), 30);
    assert_own_choices(builder);
}
