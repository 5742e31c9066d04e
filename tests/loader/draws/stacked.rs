//! Views on views, against a model that knows how often each row is expected.

use gpufeed::{Checkpoint, Dataset, Io, LoaderBuilder};
use proptest::prelude::*;

use super::{SHUFFLES, counts, epochs, parts, ranks, shuffled};
use crate::support::{epoch, numbered_files, rows_of, seeded};

const SIZES: [u64; 3] = [300, 40, 160];

/// Each distinct row's stored number, and its share of an epoch.
type Model = Vec<(u64, f64)>;

fn normalised(model: impl Iterator<Item = (u64, f64)> + Clone, to: f64) -> Model {
    let total: f64 = model.clone().map(|(_, share)| share).sum();
    model.map(|(row, share)| (row, share / total * to)).collect()
}

/// A few views of one dataset. Each keeps the rows' weights in their proportions.
fn varied(mut data: Dataset, random: &mut fastrand::Rng) -> (Dataset, Model) {
    let rows = data.column::<u64>("y").unwrap();
    let mut model = normalised(rows.iter().map(|&row| (row, 1.0)), 1.0);
    for _ in 0..random.usize(..3) {
        let len = model.len();
        let kept = match random.u8(..4) {
            0 => {
                let kinds = [3, 1000][random.usize(..2)];
                let weights = Vec::from_iter((0..len).map(|_| f64::from(random.u32(1..=kinds))));
                data = data.sample(&weights, random.bool().then(|| random.u64(50..300))).unwrap();
                model.iter_mut().zip(weights).for_each(|((_, share), weight)| *share *= weight);
                Vec::from_iter(0..len)
            }
            1 => {
                let mask = Vec::from_iter((0..len).map(|row| row < 5 || random.bool()));
                data = data.filter(mask.iter().copied()).unwrap();
                (0..len).filter(|&row| mask[row]).collect()
            }
            2 => {
                let rows = Vec::from_iter((0..len).map(|_| random.usize(..len)));
                data = data.take(rows.iter().map(|&row| row as u64)).unwrap();
                rows
            }
            _ => {
                data = data.slice(2..).unwrap();
                (2..len).collect()
            }
        };
        model = normalised(kept.iter().map(|&row| model[row]), 1.0);
    }
    (data, model)
}

fn stacked(all: &Dataset, random: &mut fastrand::Rng) -> (Dataset, Model) {
    let views = Vec::from_iter(parts(all, &SIZES).into_iter().map(|part| varied(part, random)));
    let pair = |(a, of_a): (Dataset, Model), (b, of_b): (Dataset, Model)| {
        let (data, weights) = match [random.f64() + 0.1, random.f64() + 0.1] {
            _ if random.u8(..3) == 0 => {
                (Dataset::concat([&a, &b]), [a.len() as f64, b.len() as f64])
            }
            weights => (Dataset::mix([&a, &b], Some(&weights), None), weights),
        };
        let model =
            [(of_a, weights[0]), (of_b, weights[1])].map(|(it, to)| normalised(it.into_iter(), to));
        (data.unwrap(), normalised(model.concat().into_iter(), 1.0))
    };
    views.into_iter().reduce(pair).unwrap()
}

/// The rows of all ranks in the order of their positions, for `steps` steps or to the epoch's end.
fn job(
    builder: &LoaderBuilder,
    world_size: u32,
    from: Option<&Checkpoint>,
    steps: usize,
) -> (Vec<u64>, Checkpoint) {
    let (start, mut placed, mut state) = (from.map_or(0, Checkpoint::position), Vec::new(), None);
    for (mut loader, rank) in ranks(builder, world_size).zip(0..) {
        loader.set_epoch(1);
        from.inspect(|state| loader.restore(state).unwrap());
        let rows =
            Vec::from_iter(loader.iter().take(steps).flat_map(|batch| rows_of(&batch.unwrap())));
        placed.extend(
            (start..).filter(|position| position % u64::from(world_size) == rank).zip(rows),
        );
        state.get_or_insert(Checkpoint::from_json(&loader.checkpoint().to_json()).unwrap());
    }
    placed.sort_unstable();
    (placed.into_iter().map(|(_, row)| row).collect(), state.unwrap())
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn stacked_views_draw_what_a_model_expects(seed: u64, shuffle in 0..3_usize) {
        let (all, _folder) = numbered_files(&[500], 1);
        let (data, model) = stacked(&all, &mut fastrand::Rng::with_seed(seed));
        prop_assert_eq!(data.column::<u64>("y").unwrap(), Vec::from_iter(model.iter().map(|it| it.0)));
        let rows = epochs(shuffled(&data, 1000, SHUFFLES[shuffle]).lanes(5), 150).concat();
        let mut expected = [0.0; 500];
        model.iter().for_each(|&(row, share)| expected[row as usize] += share * rows.len() as f64);
        for (count, expected) in counts(&rows, 500).into_iter().zip(expected) {
            prop_assert!((count as f64 - expected).abs() <= 4.5 * expected.sqrt(), "{count} and {expected}");
        }
    }

    #[test]
    fn stacked_views_resume_at_any_step_on_any_world_size_from_any_supply(
        seed: u64, shuffle in 0..3_usize, is_plain_mix: bool, is_bucketed: bool, lanes in 1..13_u64,
        block_rows in 1..20_u64, worlds in [1..5_u32, 1..8_u32], batch_sizes in [1..12_usize, 1..40_usize],
        cut: usize, ways in [0..4_u8, 0..4_u8],
    ) {
        let (all, _folder) = numbered_files(&[200, 300], 3);
        let data = match is_plain_mix {
            true => Dataset::mix(&parts(&all, &SIZES), Some(&[0.3, 0.45, 0.25]), None).unwrap(),
            false => stacked(&all, &mut fastrand::Rng::with_seed(seed)).0,
        };
        let step_rows = batch_sizes[0] * worlds[0] as usize;
        let builder = shuffled(&data, step_rows, SHUFFLES[shuffle]).lanes(lanes).block_rows(block_rows);
        let builder = if is_bucketed { builder.bucket_by("y") } else { builder };
        let mut alone = builder.clone().seed(seed).build().unwrap();
        alone.set_epoch(1);
        let expected = epoch(&mut alone);

        let [before, after] = [0, 1].map(|at| {
            let builder = builder.clone().batch_size(batch_sizes[at]);
            match ways[at] {
                0 => builder.io(Io::Read),
                1 => builder.io(Io::Direct),
                2 => builder.resident(true),
                _ => builder,
            }
        });
        let (first, state) = job(&before.seed(seed), worlds[0], None, cut % expected.len().div_ceil(step_rows));
        let (rest, _) = job(&after, worlds[1], Some(&state), usize::MAX);
        prop_assert_eq!([first, rest].concat(), expected);
    }
}
