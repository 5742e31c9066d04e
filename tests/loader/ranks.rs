use gpufeed::{LoaderBuilder, Shuffle};
use proptest::prelude::*;

use crate::order::shuffles;
use crate::support::*;

pub fn ranks(builder: &LoaderBuilder, world_size: u32) -> gpufeed::Result<Vec<gpufeed::Loader>> {
    (0..world_size)
        .map(|rank| builder.clone().rank(rank).world_size(world_size).threads(1).build())
        .collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn ranks_share_out_the_order_in_equal_steps(rows in 1..200_u64, world_size in 1..9_u32, batch_size in 1..9_usize, shuffle in shuffles(), even: bool) {
        let builder = on_cpu(&numbered(rows, 1), batch_size).shuffle(shuffle).lanes(6).block_rows(5).even_steps(even);
        let world = u64::from(world_size);
        if even && (rows < world || batch_size == 1 && rows % world != 0) {
            assert_refused(ranks(&builder, world_size), &["drop_last"]);
            return Ok(());
        }
        let mut alone = builder.clone().build().unwrap();
        let mut loaders = ranks(&builder, world_size).unwrap();
        for _ in 0..2 {
            let order = epoch(&mut alone);
            let steps = loaders[0].len();
            for (rank, loader) in loaders.iter_mut().enumerate() {
                let batches = batches(loader);
                prop_assert!(batches.iter().all(|batch| (1..=batch_size).contains(&batch.len())));
                prop_assert_eq!(batches.len() as u64, loader.len());
                prop_assert!(!even || loader.len() == steps);
                prop_assert!(batches.concat().iter().eq(order.iter().skip(rank).step_by(world as usize)));
            }
        }
    }
}

#[test]
fn a_last_step_with_too_few_rows_takes_some_from_the_one_before() {
    let sizes = |loader| batches(loader).iter().map(Vec::len).collect::<Vec<_>>();
    let mut loaders = ranks(&on_cpu(&numbered(25, 1), 4), 3).unwrap();
    assert_eq!(
        loaders.iter_mut().map(sizes).collect::<Vec<_>>(),
        [[4, 4, 1], [4, 3, 1], [4, 3, 1]]
    );
}

#[test]
fn the_plan_says_when_ranks_read_the_same_blocks() {
    let factor = |world_size| {
        on_cpu(&numbered(10_000, 1), 4)
            .shuffle(Shuffle::Block)
            .world_size(world_size)
            .plan()
            .unwrap()
            .read_factor
    };
    assert_eq!([2, 3, 8, 128, 7, 256].map(factor), [1, 1, 1, 1, 7, 2]);
}
