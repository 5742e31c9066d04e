//! Any stack of views has the rows of its model, however it is read.

use gpufeed::{Batch, Checkpoint, DType, Dataset, Io, LoaderBuilder, Shuffle, Transform, Windows};
use proptest::prelude::*;

use super::model::*;
use crate::order::shuffles;
use crate::support::*;

#[derive(Clone, Debug)]
struct Reading {
    shuffle: Shuffle,
    io: Io,
    block_rows: u64,
    lanes: u64,
    batch_size: usize,
    is_resident: bool,
    /// Before and after the cut.
    world_sizes: [u32; 2],
    /// The share of the first world's steps that it takes.
    cut: f64,
}

prop_compose! {
    fn readings()(
        shuffle in shuffles(), io in prop::sample::select(vec![Io::Auto, Io::Map, Io::Read, Io::Direct]),
        block_rows in 1..30_u64, lanes in 1..7_u64, batch_size in 1..40_usize,
        is_resident in prop::bool::weighted(0.15), world_sizes in [1..4_u32, 1..4_u32], cut in 0.0..1.0,
    ) -> Reading {
        Reading { shuffle, io, block_rows, lanes, batch_size, is_resident, world_sizes, cut }
    }
}

/// Reads one epoch in two worlds, shows each batch to `check` with its rows' numbers, and checks
/// that each row came once.
fn read_across_a_cut(
    data: &Dataset,
    reading: &Reading,
    adjust: impl Fn(LoaderBuilder) -> LoaderBuilder,
    check: impl Fn(&Batch, &[usize]),
) {
    let Reading { shuffle, io, block_rows, lanes, batch_size, is_resident, world_sizes, cut } =
        *reading;
    let builder =
        adjust(on_cpu(data, batch_size)).shuffle(shuffle).block_rows(block_rows).lanes(lanes);
    let builder = builder.io(io).resident(is_resident).threads(2).even_steps(false).index("row");
    let whole_steps = (data.len() - 1) / (batch_size as u64 * u64::from(world_sizes[0]));
    let steps = [(cut * whole_steps as f64).round() as usize, usize::MAX];
    let (mut seen, mut state) = (Vec::new(), None::<Checkpoint>);
    for (world_size, steps) in world_sizes.into_iter().zip(steps) {
        let start = state.take();
        for rank in 0..world_size {
            let mut loader = builder.clone().world_size(world_size).rank(rank).build().unwrap();
            start.iter().for_each(|start| loader.restore(start).unwrap());
            for batch in std::iter::from_fn(|| loader.next_batch().unwrap()).take(steps) {
                let rows = batch["row"].to_vec::<i64>().unwrap();
                check(&batch, &Vec::from_iter(rows.iter().map(|&row| row as usize)));
                seen.extend(rows.iter().map(|&row| row as u64));
            }
            state = Some(Checkpoint::from_json(&loader.checkpoint().to_json()).unwrap());
        }
    }
    assert_eq!(sorted(seen), Vec::from_iter(0..data.len()));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn columns_and_source_rows_are_those_of_the_model(recipe in recipes()) {
        let model = Modelled::of(&recipe);
        let (data, ys) = (&model.data, model.ys());
        prop_assert_eq!(data.column::<u32>("x").unwrap(), Vec::from_iter(ys.iter().flat_map(|&y| x_values(y..y + 1, WIDTH))));
        prop_assert_eq!(data.source_rows().unwrap(), Vec::from_iter(ys.iter().map(|&y| model.source_row(y))));
        // Views that are made twice are the same rows.
        data.select(["x"]).unwrap().join(Modelled::of(&recipe).data.select(["y"]).unwrap()).unwrap();
    }

    #[test]
    fn a_loader_gives_each_row_of_the_model_once_across_a_resume(recipe in recipes(), reading in readings()) {
        let model = Modelled::of(&recipe);
        let widen = |builder: LoaderBuilder| builder.transform("y", [Transform::cast(DType::U64)]);
        read_across_a_cut(&model.data, &reading, widen, |batch, rows| {
            assert_eq!(rows_of(batch), Vec::from_iter(rows.iter().map(|&row| model.rows[row].0)));
        });
    }

    #[test]
    fn windows_lie_within_the_series_of_the_model(
        recipe in recipes(), reading in readings(), past in 1..5_usize, start in 0..7_usize, len in 1..3_usize,
        stride in prop_oneof![Just(1_usize), 2..9_usize], thinning in 1..4_usize, is_doubled: bool,
    ) {
        let (model, steps) = (Modelled::of(&recipe), past.max(start + len));
        let series = model.rows.chunk_by(|&row, &next| goes_on(row, next));
        let firsts = series.flat_map(|series| series.windows(steps).step_by(stride).map(|window| window[0].0));
        let mut firsts = Vec::from_iter(firsts.step_by(thinning));
        let columns = [("past", "x", 0..past as u64), ("future", "x", start as u64..(start + len) as u64)];
        let made = model.data.windows(&Windows::new(columns).stride(stride as u64));
        if made.as_ref().is_err_and(|error| error.to_string().contains("in another order")) {
            let has_take = format!("{recipe:?}").contains("Take");
            prop_assert!(has_take);
            return Ok(());
        }
        if firsts.is_empty() {
            assert_refused(made, &[&format!("a window has {steps} steps")]);
            return Ok(());
        }
        let mut data = made.unwrap();
        if thinning > 1 {
            data = data.take((0..data.len()).step_by(thinning)).unwrap();
        }
        if is_doubled {
            (data, firsts) = (Dataset::concat([&data, &data]).unwrap(), firsts.repeat(2));
        }
        prop_assert_eq!(data.source_rows().unwrap(), Vec::from_iter(firsts.iter().map(|&y| model.source_row(y))));
        let expected = |rows: &[usize], start: usize, len: usize| {
            let steps = |&row: &usize| x_values(firsts[row] + start as u64..firsts[row] + (start + len) as u64, WIDTH);
            Vec::from_iter(rows.iter().flat_map(steps))
        };
        prop_assert_eq!(data.column::<u32>("past").unwrap(), expected(&Vec::from_iter(0..firsts.len()), 0, past));
        read_across_a_cut(&data, &reading, |builder| builder, |batch, rows| {
            assert_eq!(batch["past"].to_vec::<u32>().unwrap(), expected(rows, 0, past));
            assert_eq!(batch["future"].to_vec::<u32>().unwrap(), expected(rows, start, len));
        });
    }
}
