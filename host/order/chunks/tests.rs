//! What the chunk shuffle promises of its pieces, for any grid.

use std::collections::HashMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::order::epoch::Course;
use crate::order::{ChunkGrid, Cut, FRACTION_BITS, Lottery, Order, Shuffle, Stratum, Terrain};

fn grids() -> impl Strategy<Value = ChunkGrid> {
    let run = (1..400_u64, prop_oneof![Just(1), 2..9_u64, 9..300_u64], any::<bool>());
    prop::collection::vec(run, 1..6).prop_map(|runs| {
        let mut grid = ChunkGrid::default();
        runs.into_iter().for_each(|(rows, chunk_rows, whole)| grid.push(rows, chunk_rows, whole));
        grid
    })
}

fn order(block_rows: u64, lanes: u64, seed: u64) -> Order {
    Order { shuffle: Shuffle::Chunk, block_rows, lanes, seed, bucket_rows: None }
}

/// Each lane's pieces, after checking that every turn of a piece leads to that piece.
fn pieces(order: Order, terrain: &Terrain, epoch: u64) -> Vec<Vec<Cut>> {
    let rows = terrain.lottery.as_ref().map_or(terrain.grid.rows(), |lottery| lottery.rows());
    let mut course = Course::new(order, rows, terrain);
    course.enter(epoch + 1);
    course.enter(epoch);
    let of_lane = |lane: u64| {
        let (mut all, turns) = (Vec::<Cut>::new(), (rows - lane).div_ceil(order.lanes));
        for turn in 0..turns {
            let cut = course.cut(lane, turn);
            if all.last().is_none_or(|last| last.end_turn() == turn) {
                assert_eq!(cut.first_turn, turn);
                assert!((1..=order.piece_rows(terrain.grid.rows())).contains(&cut.rows));
                all.push(cut);
            }
            assert_eq!(format!("{cut:?}"), format!("{:?}", all[all.len() - 1]));
        }
        assert_eq!(all[all.len() - 1].end_turn(), turns);
        all
    };
    (0..order.lanes.min(rows)).map(of_lane).collect()
}

fn count(lanes: &[Vec<Cut>], counts: &mut [u64]) {
    for cut in lanes.iter().flatten() {
        counts[cut.first_row as usize..][..cut.rows as usize].iter_mut().for_each(|it| *it += 1);
    }
}

/// How often the lanes come back to an earlier part of a chunk.
fn steps_back(lanes: &[Vec<Cut>], grid: &ChunkGrid) -> usize {
    let of_lane = |cuts: &Vec<Cut>| {
        let mut reached = HashMap::new();
        let goes_back = |cut: &&Cut| {
            reached.insert(grid.chunk_of(cut.first_row).start, cut.first_row) > Some(cut.first_row)
        };
        cuts.iter().filter(goes_back).count()
    };
    lanes.iter().map(of_lane).sum()
}

/// Strata of equal length, which give so many rows each.
fn mix(grid: ChunkGrid, quotas: &[u64]) -> Terrain {
    let (distinct_rows, count) = (grid.rows(), (quotas.len() as u64).min(grid.rows()));
    let at = |number: u64| distinct_rows * number / count;
    let strata = (0..count).map(|it| Stratum::span(at(it), at(it + 1) - at(it))).collect();
    let sum = |count: usize| u128::from(quotas[..count].iter().sum::<u64>()) << FRACTION_BITS;
    let ends = (1..=count as usize).map(sum).collect();
    let lottery = Lottery { distinct_rows, strata, ends, seams: Vec::new() };
    Terrain { lottery: Some(Arc::new(lottery)), grid: grid.into() }
}

fn uniform(chunks: u64, chunk_rows: u64, is_indivisible: bool) -> ChunkGrid {
    let mut grid = ChunkGrid::default();
    grid.push(chunks * chunk_rows, chunk_rows, is_indivisible);
    grid
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn each_row_comes_once_and_each_lane_reads_each_chunk_forwards(
        grid in grids(), block_rows in 1..120_u64, lanes in prop_oneof![1..20_u64, Just(500)], seed: u64,
    ) {
        let terrain = Terrain { lottery: None, grid: grid.into() };
        let (grid, all) = (&terrain.grid, pieces(order(block_rows, lanes, seed), &terrain, seed % 5));
        let mut counts = vec![0; grid.rows() as usize];
        count(&all, &mut counts);
        prop_assert!(counts.iter().all(|&count| count == 1));
        prop_assert_eq!(steps_back(&all, grid), 0);
        for cuts in &all {
            // A lane that has the start of a chunk begins at one, unless that lies within a piece.
            let starts = |cut: &Cut| grid.chunk_of(cut.first_row).start == cut.first_row;
            prop_assert!(starts(&cuts[0]) || !cuts.iter().any(starts));
        }
    }

    #[test]
    fn a_mix_gives_all_rows_of_a_stratum_before_any_again(
        grid in grids(), quotas in prop::collection::vec(1..200_u64, 1..5),
        block_rows in 1..120_u64, lanes in 1..12_u64, seed: u64,
    ) {
        let terrain = mix(grid, &quotas);
        let mut counts = vec![0; terrain.grid.rows() as usize];
        for epoch in 0..3 {
            count(&pieces(order(block_rows, lanes, seed), &terrain, epoch), &mut counts);
            for (stratum, quota) in terrain.lottery.as_ref().unwrap().strata.iter().zip(&quotas) {
                let (own, given) = (&counts[stratum.row(0) as usize..][..stratum.len as usize], quota * (epoch + 1));
                prop_assert_eq!(own.iter().sum::<u64>(), given);
                prop_assert!(own.iter().all(|it| (given / stratum.len..=given.div_ceil(stratum.len)).contains(it)));
            }
        }
    }

    #[test]
    fn a_view_has_the_ends_of_the_chunks_that_it_has_rows_of(grid in grids(), from: u64, to: u64, step in 1..5_u64) {
        let [from, to] = [from, to].map(|row| row % grid.rows());
        let (rows, mut sliced) = (from.min(to)..from.max(to) + 1, ChunkGrid::default());
        sliced.extend(&grid, rows.clone());
        let thinned = sliced.moved(|end| end.div_ceil(step));
        let stored = Vec::from_iter(rows.step_by(step as usize));
        prop_assert_eq!(thinned.rows(), stored.len() as u64);
        for (pair, row) in stored.windows(2).zip(0..) {
            prop_assert_eq!(thinned.chunk_of(row).contains(&(row + 1)), grid.chunk_of(pair[0]).contains(&pair[1]));
        }
    }
}

#[test]
fn a_mix_reads_each_chunk_forwards_and_has_its_proportions_at_each_turn() {
    let (grid, quotas) = (uniform(60, 100, false), [2000, 1000, 200]);
    let terrain = mix(grid.clone(), &quotas);
    for seed in 0..8 {
        let all = pieces(order(10, 8, seed), &terrain, 0);
        assert_eq!(steps_back(&all, &grid), 0);
        // The last stratum has half a lane, and so comes in each round of 40 turns.
        let mut late = 0;
        for turn in 0..400 {
            let mut lanes = [0_u64; 3];
            for cuts in &all {
                lanes[cuts.iter().find(|it| it.end_turn() > turn).unwrap().first_row as usize
                    / 2000] += 1;
            }
            assert!(
                lanes.iter().zip(quotas).all(|(lanes, quota)| (lanes * 400).abs_diff(quota) < 400)
            );
            late = if lanes[2] == 0 { late + 1 } else { 0 };
            assert!(late < 20);
        }
    }
}

#[test]
fn only_the_lanes_ends_cut_a_chunk_that_is_decoded_whole() {
    let grid = uniform(200, 10, true);
    let plain = Terrain { lottery: None, grid: grid.clone().into() };
    for (terrain, most) in [(plain, 7), (mix(grid, &[1000, 1000]), 8)] {
        for seed in 0..8 {
            let all = pieces(order(30, 7, seed), &terrain, 0).concat();
            assert!(all.iter().filter(|cut| cut.first_row % 10 != 0).count() <= most);
        }
    }
}

#[test]
fn the_stints_of_the_largest_dataset_fit_in_a_few_megabytes() {
    let terrain = Terrain { lottery: None, grid: ChunkGrid::free(1 << 56).into() };
    let (order, rows) = (order(3, 64, 1), 1 << 56);
    assert!(Course::bytes(&order, rows, &terrain) < 3 << 20);
    let mut course = Course::new(order, rows, &terrain);
    course.enter(0);
    assert_eq!(course.cut(63, rows / 64 - 1).end_turn(), rows / 64);
}
