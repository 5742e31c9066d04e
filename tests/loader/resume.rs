use gpufeed::{Checkpoint, Dataset, Loader, LoaderBuilder, Shuffle};
use proptest::prelude::*;

use crate::order::shuffles;
use crate::ranks::ranks;
use crate::sources::counting;
use crate::support::*;

/// How a job shares out an epoch, worked out from the manual and not by the library.
#[derive(Clone, Copy, Debug)]
struct Job {
    world: usize,
    batch_size: usize,
    even_steps: bool,
    drop_last: bool,
}

impl Job {
    fn new(world: usize, batch_size: usize) -> Self {
        Self { world, batch_size, even_steps: true, drop_last: false }
    }

    fn loaders(self, builder: &LoaderBuilder) -> gpufeed::Result<Vec<Loader>> {
        let builder = builder.clone().batch_size(self.batch_size);
        ranks(&builder.even_steps(self.even_steps).drop_last(self.drop_last), self.world as u32)
    }

    /// Whether so many rows can give each rank the same number of batches.
    fn can_share(self, rows: usize) -> bool {
        rows.is_multiple_of(self.world) || rows > self.world && self.batch_size > 1
    }

    /// The position `from`, and then where each step ends.
    fn bounds(self, from: usize, rows: usize) -> Vec<usize> {
        let mut bounds = Vec::from_iter((from..=rows).step_by(self.world * self.batch_size));
        let last = bounds.last_mut().unwrap();
        if *last < rows && !self.drop_last {
            if self.even_steps {
                *last = (rows - self.world).min(*last);
            }
            bounds.push(rows);
        }
        bounds
    }

    /// One rank's batches of an epoch with this order, from a position on.
    fn batches(self, order: &[u64], from: usize, rank: usize) -> Vec<Vec<u64>> {
        let own = |step: &[usize]| -> Vec<u64> {
            (step[0]..step[1]).filter(|at| at % self.world == rank).map(|at| order[at]).collect()
        };
        let bounds = self.bounds(from, order.len());
        bounds.windows(2).map(own).filter(|batch| !batch.is_empty()).collect()
    }
}

/// The first epochs of one loader that is never moved.
fn orders(builder: &LoaderBuilder, rows: u64, epochs: usize) -> Vec<Vec<u64>> {
    let mut alone = builder.clone().batch_size(64).build().unwrap();
    let orders: Vec<_> = (0..epochs).map(|_| epoch(&mut alone)).collect();
    for order in &orders {
        assert_eq!(sorted(order.clone()), Vec::from_iter(0..rows));
        assert_eq!(order.is_sorted(), alone.plan().shuffle == Shuffle::None);
    }
    orders
}

/// The job's loaders at `state`, with `left` of their `rows` to go. If those cannot be shared
/// evenly, the job must be refused, and is then run with uneven steps.
fn resumed(
    mut job: Job,
    builder: &LoaderBuilder,
    state: &Checkpoint,
    [rows, left]: [usize; 2],
) -> (Job, Vec<Loader>) {
    let restored = |job: Job| {
        let mut loaders = job.loaders(builder)?;
        loaders.iter_mut().try_for_each(|loader| loader.restore(state)).map(|()| loaders)
    };
    if !job.can_share(rows) || !job.can_share(left) {
        assert_refused(restored(job), &["drop_last"]);
        job.even_steps = false;
    }
    (job, restored(job).unwrap())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_epoch_cut_anywhere_resumes_on_any_world_size(
        rows in 12..150_usize, shuffle in shuffles(), windowed: bool, before in (1..6_usize, 2..7_usize), after in (1..6_usize, 1..7_usize),
        cut_epoch in 0..3_usize, steps_left in prop_oneof![0..3_usize, 0..40_usize], sets_epoch: bool,
    ) {
        let data = if windowed { counting(rows as u64, |_| Ok(())) } else { numbered(rows as u64, 3) };
        let builder = on_cpu(&data, 1).shuffle(shuffle).lanes(6).block_rows(4).seed(9);
        let orders = orders(&builder, rows as u64, cut_epoch + 3);

        let job = Job::new(before.0, before.1);
        let bounds = job.bounds(0, rows);
        let steps = (bounds.len() - 1).saturating_sub(steps_left);
        let mut states = Vec::new();
        for (rank, mut loader) in job.loaders(&builder).unwrap().into_iter().enumerate() {
            loader.set_epoch(cut_epoch as u64);
            let seen: Vec<_> = loader.iter().take(steps).map(|batch| rows_of(&batch.unwrap())).collect();
            prop_assert_eq!(&seen, &job.batches(&orders[cut_epoch], 0, rank)[..steps]);
            states.push(loader.checkpoint().to_json());
        }
        prop_assert_eq!(&states, &vec![states[0].clone(); job.world]);
        let state = Checkpoint::from_json(&states[0]).unwrap();
        let (epoch, position) = if steps_left == 0 { (cut_epoch + 1, 0) } else { (cut_epoch, bounds[steps]) };
        prop_assert_eq!((state.epoch(), state.position()), (epoch as u64, position as u64));

        // The order's settings come from the checkpoint.
        let (job, loaders) = resumed(Job::new(after.0, after.1), &on_cpu(&data, 1), &state, [rows, rows - position]);
        for (rank, mut loader) in loaders.into_iter().enumerate() {
            prop_assert_eq!(&loader.checkpoint(), &state);
            if sets_epoch {
                loader.set_epoch(state.epoch());
            }
            prop_assert_eq!(batches(&mut loader), job.batches(&orders[epoch], position, rank));
            prop_assert_eq!(batches(&mut loader), job.batches(&orders[epoch + 1], 0, rank));
        }
    }

    /// With uneven steps, only rank 0 is sure to have a batch in each.
    #[test]
    fn skipping_is_as_good_as_reading(rows in 20..60_u64, world in 1..5_usize, read in 0..12_usize, steps in 0..50_usize, drop_last: bool, even_steps: bool) {
        let (builder, rank) = (on_cpu(&numbered(rows, 1), 3).shuffle(true), if even_steps { world - 1 } else { 0 });
        let job = Job { world, batch_size: 3, even_steps, drop_last };
        let mut expected = Vec::new();
        for (order, epoch) in orders(&builder, rows, read + steps + 1).iter().zip(0..) {
            expected.extend(job.batches(order, 0, rank).into_iter().map(|batch| (epoch, batch)));
        }
        let mut loader = job.loaders(&builder).unwrap().remove(rank);
        let next = |loader: &mut Loader, count| -> Vec<_> {
            loader.repeat().take(count).map(Result::unwrap).map(|batch| (batch.epoch(), rows_of(&batch))).collect()
        };
        prop_assert_eq!(&next(&mut loader, read), &expected[..read]);
        loader.skip(steps as u64);
        prop_assert_eq!(&next(&mut loader, 1), &expected[read + steps..][..1]);
    }

    #[test]
    fn ranks_that_skip_alike_agree_on_their_place(rows in 20..60_u64, world in 2..5_usize, steps in 0..50_u64, drop_last: bool, even_steps: bool) {
        let job = Job { world, batch_size: 3, even_steps, drop_last };
        let mut loaders = job.loaders(&on_cpu(&numbered(rows, 1), 3)).unwrap();
        loaders.iter_mut().for_each(|loader| loader.skip(steps));
        prop_assert!(loaders.iter().all(|loader| loader.checkpoint() == loaders[0].checkpoint()));
    }

    #[test]
    fn a_peek_gives_the_next_batch_and_moves_nothing(rows in 1..40_u64, shuffle in prop::sample::select(&[Shuffle::None, Shuffle::Full, Shuffle::Block])) {
        let builder = on_cpu(&numbered(rows, 1), 3).shuffle(shuffle).lanes(4);
        let (mut peeking, mut plain) = (builder.clone().build().unwrap(), builder.build().unwrap());
        for expected in plain.repeat().take(20).map(|batch| rows_of(&batch.unwrap())) {
            let before = peeking.checkpoint();
            prop_assert_eq!(&rows_of(&peeking.peek().unwrap().unwrap()), &expected);
            prop_assert_eq!(peeking.checkpoint(), before);
            let next = peeking.next_batch().unwrap().or_else(|| peeking.next_batch().unwrap());
            prop_assert_eq!(rows_of(&next.unwrap()), expected);
        }
    }
}

/// No loader has a part in what is expected here: the checkpoints are written out, and the orders
/// are the committed ones.
#[test]
fn every_position_resumes_into_the_golden_order() {
    for shuffle in ["full", "block"] {
        let mut lines = include_str!("../fixtures/orders.txt").lines();
        let order = lines.find_map(|line| line.strip_prefix(shuffle)).unwrap();
        let order: Vec<u64> = serde_json::from_str(order).unwrap();
        let rows = order.len();
        let builder = on_cpu(&numbered(rows as u64, 1), 1);
        for position in 0..rows {
            let json = serde_json::json!({
                "version": 1, "shuffle": shuffle, "block_rows": 4, "lanes": 4, "seed": 3,
                "epoch": 1, "position": position,
                "dataset": {"rows": rows, "subset": [], "columns": [
                    {"name": "x", "dtype": "uint32", "shape": [1]},
                    {"name": "y", "dtype": "uint64", "shape": []},
                ]},
            });
            let state = Checkpoint::from_json(&json.to_string()).unwrap();
            for job in [Job::new(1, 7), Job::new(2, 1), Job::new(3, 2)] {
                let (job, loaders) = resumed(job, &builder, &state, [rows, rows - position]);
                for (rank, mut loader) in loaders.into_iter().enumerate() {
                    let expected = job.batches(&order, position, rank);
                    assert_eq!(batches(&mut loader), expected, "{shuffle}, {position}, {job:?}");
                }
            }
        }
    }
}

/// Every later release must open this file.
#[test]
fn a_version_1_checkpoint_resumes() {
    let data = numbered(100, 2).slice(10..).unwrap().split(0.1, 4).unwrap().0;
    let mut original = on_cpu(&data, 8)
        .shuffle(Shuffle::Block)
        .lanes(4)
        .block_rows(5)
        .seed(u64::MAX)
        .build()
        .unwrap();
    original.skip(14);
    let mut resumed = on_cpu(&data, 8).build().unwrap();
    resumed
        .restore(&Checkpoint::from_json(include_str!("../fixtures/checkpoint-1.json")).unwrap())
        .unwrap();
    assert_eq!(resumed.checkpoint(), original.checkpoint());
    let rest = epoch(&mut resumed);
    assert_eq!(rest, epoch(&mut original));
    assert_eq!(pinned::summary(&rest), "[68, 54, 33, 92] of 57, e4e429f2ffbc3262");
}

#[test]
fn resuming_reads_nothing_before_its_place() {
    const ROWS: u64 = 1 << 50;
    let data =
        counting(ROWS, |rows| if rows.end <= ROWS / 2 { Err("too early".into()) } else { Ok(()) });
    let mut saved = on_cpu(&data, 4).build().unwrap();
    saved.skip(ROWS / 8);
    let mut loader = on_cpu(&data, 2).build().unwrap();
    loader.restore(&saved.checkpoint()).unwrap();
    assert_eq!(rows_of(&loader.next_batch().unwrap().unwrap()), [ROWS / 2, ROWS / 2 + 1]);
}

#[test]
fn a_checkpoint_of_other_data_is_refused_with_the_difference() {
    let data = numbered(100, 2);
    let state = on_cpu(&data.slice(..50).unwrap(), 8).build().unwrap().checkpoint();
    let restore = |data: Dataset| on_cpu(&data, 8).build().unwrap().restore(&state);
    assert_refused(restore(data.clone()), &["50 rows", "has 100"]);
    assert_refused(restore(numbered(50, 3)), &["x: uint32[2]", "x: uint32[3]"]);
    assert_refused(restore(data.select(["x"]).unwrap().slice(..50).unwrap()), &["y: uint64"]);
    assert_refused(restore(data.slice(50..).unwrap()), &["subset", "\"start\":50"]);
}

#[test]
fn a_damaged_or_newer_checkpoint_is_refused() {
    let mut loader = on_cpu(&numbered(100, 2), 8).build().unwrap();
    let json = loader.checkpoint().to_json();
    let mut restore =
        |json: &str| Checkpoint::from_json(json).and_then(|state| loader.restore(&state));
    assert_refused(restore(&json[..40]), &["not a whole"]);
    assert_refused(restore("{\"version\": 3}"), &["version 3", "upgrade"]);
    assert_refused(
        restore(&json.replace("\"position\":0", "\"position\":101")),
        &["damaged", "101"],
    );
    assert_refused(restore(&json.replace("\"lanes\":1920", "\"lanes\":0")), &["damaged", "lanes"]);
}
