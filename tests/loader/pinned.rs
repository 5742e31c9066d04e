//! What a seed decides, which must be the same in every release.

use std::ops::Range;

use gpufeed::{BoxError, DType, Dataset, Field, LoaderBuilder, Plan, Shuffle, Source, Transform};

use crate::support::pinned::*;
use crate::support::*;

const SHUFFLES: [Shuffle; 4] = [Shuffle::None, Shuffle::Auto, Shuffle::Full, Shuffle::Block];
const SIDES: [usize; 2] = [9, 12];

/// Rows that take no room. `y` is the row's number, each pixel of `image` is its place in the
/// image counted from 1, and other columns are zeros.
pub struct Imagined {
    pub rows: u64,
    pub fields: Vec<Field>,
}

impl Source for Imagined {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn fields(&self) -> Vec<Field> {
        self.fields.clone()
    }

    fn read(&self, column: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        let field = &self.fields[column];
        for (row, out) in rows.zip(out.chunks_exact_mut(field.row_bytes())) {
            match &*field.name {
                "y" => out.copy_from_slice(&row.to_le_bytes()),
                "image" => out.iter_mut().zip(1..).for_each(|(pixel, place)| *pixel = place),
                _ => out.fill(0),
            }
        }
        Ok(())
    }
}

fn imagined(rows: u64, fields: impl Into<Vec<Field>>) -> Dataset {
    Dataset::from_source(Imagined { rows, fields: fields.into() }).unwrap()
}

fn bytes(name: &str, row_bytes: usize) -> Field {
    Field::new(name, DType::U8, [row_bytes])
}

/// Only `y`, selected from rows of 4 KiB. The default block thus has 64 rows, and is cheap to read.
fn row_numbers(rows: u64) -> Dataset {
    imagined(rows, [bytes("x", 4088), Field::new("y", DType::U64, [])]).select(["y"]).unwrap()
}

/// The limit is never reached, so the machine's memory has no say.
fn plan(builder: LoaderBuilder) -> Plan {
    builder.memory_limit(1 << 44).plan().unwrap()
}

/// The default block's rows under each shuffle, and what the shuffle turned out to be.
fn blocks(builder: &LoaderBuilder) -> String {
    let each = SHUFFLES.map(|shuffle| {
        let plan = plan(builder.clone().shuffle(shuffle));
        format!("{} {}", plan.shuffle, plan.block_rows)
    });
    each.join(", ")
}

/// The values of `y` in some batches, which may run on into the next epoch.
fn rows_after(builder: LoaderBuilder, skipped: u64, batches: usize) -> Vec<u64> {
    let mut loader = builder.threads(2).build().unwrap();
    loader.skip(skipped);
    let batches = loader.repeat().take(batches);
    batches.flat_map(|batch| batch.unwrap()["y"].to_vec::<u64>().unwrap()).collect()
}

#[test]
fn the_default_block_is_256_kib_of_the_opened_row_and_no_more_than_a_lane() {
    let mut lines = Vec::new();
    for row_bytes in [1, 8, 785, 3073, 131_072, 131_073, 262_144, 262_145] {
        for rows in [1, 1920, 1921, 60_000, 1_281_167, 1 << 33] {
            let builder = on_cpu(&imagined(rows, [bytes("x", row_bytes)]), 1);
            lines.push(format!("{rows} rows of {row_bytes} bytes: {}", blocks(&builder)));
        }
    }

    const ROWS: u64 = 10_000_000;
    let [a, b, c] = [bytes("a", 1000), Field::new("b", DType::F64, [3]), bytes("c", 50)];
    let all = imagined(ROWS, [a.clone(), b.clone(), c.clone()]);
    let only = |names: &[&str]| all.select(names).unwrap();
    let other = || imagined(ROWS, [bytes("d", 300)]);
    let views = [
        ("all", all.clone()),
        ("opened without a", imagined(ROWS, [b, c])),
        ("select", only(&["c"])),
        ("join", all.clone().join(other()).unwrap()),
        ("join, then select", all.clone().join(other()).unwrap().select(["d"]).unwrap()),
        ("select, then join", only(&["c"]).join(other()).unwrap()),
        ("two selections joined", only(&["a"]).join(only(&["b"])).unwrap()),
        ("stack of one type", all.stack("s", ["a", "c"]).unwrap()),
        ("stack that widens", all.stack("s", ["a", "b"]).unwrap()),
        ("stack, then join", all.stack("s", ["a", "b"]).unwrap().join(other()).unwrap()),
        ("slice", all.slice(5..100_005).unwrap()),
        ("split", all.split(0.02, 1).unwrap().1),
    ];
    for (name, view) in views {
        lines.push(format!("{name}: {}", blocks(&on_cpu(&view, 1))));
    }
    let builder = || on_cpu(&all, 1);
    let settings = [
        ("7 lanes", builder().lanes(7)),
        ("100000 lanes", builder().lanes(100_000)),
        ("blocks longer than a lane", builder().block_rows(6000)),
        ("an index", builder().index("i")),
        ("a cast", builder().transform("a", [Transform::cast(DType::F32)])),
        ("a concat", builder().concat("m", ["a", "c"])),
        ("64 ranks", builder().batch_size(512).world_size(64).rank(3)),
    ];
    for (name, builder) in settings {
        lines.push(format!("{name}: {}", blocks(&builder)));
    }
    assert_pinned("block-rows", &lines);
}

#[test]
fn true_turns_from_full_to_block_at_the_same_row_count() {
    let mut lines = Vec::new();
    for row_bytes in [1, 8, 785, 3073, 150_528, 1 << 20] {
        let is_full = |rows| {
            let builder = on_cpu(&imagined(rows, [bytes("x", row_bytes)]), 1);
            plan(builder.shuffle(true)).shuffle == Shuffle::Full
        };
        let (mut full, mut block) = (1, 1 << 40);
        while full + 1 < block {
            let middle = u64::midpoint(full, block);
            *if is_full(middle) { &mut full } else { &mut block } = middle;
        }
        lines.push(format!("rows of {row_bytes} bytes: full up to {full}"));
    }
    for rows in [1920 * 64, 1920 * 64 + 1] {
        let order = rows_after(on_cpu(&row_numbers(rows), 1000).shuffle(true), 0, 5);
        lines.push(format!("{rows} rows of 4096 bytes: {}", summary(&order)));
    }
    assert_pinned("auto-shuffle", &lines);
}

#[test]
fn large_datasets_keep_their_orders() {
    let mut lines = Vec::new();
    for rows in [1_000_003, 1 << 33, (1 << 33) + 12_345, 1 << 50, (1 << 56) - 1] {
        let builder = || on_cpu(&row_numbers(rows), 500).seed(7);
        let block = || builder().shuffle(Shuffle::Block);
        let orders = [
            ("full", builder().shuffle(Shuffle::Full)),
            ("default blocks", block()),
            ("12 lanes of 1", block().lanes(12).block_rows(1)),
            ("12 lanes of 63", block().lanes(12).block_rows(63)),
            ("12 lanes of 1000", block().lanes(12).block_rows(1000)),
        ];
        for (name, builder) in orders {
            // Four ranks divide the lanes, seven share no factor with them, and nine share one.
            for (rank, world_size) in [(0, 1), (3, 4), (2, 7), (8, 9)] {
                let builder = builder.clone().rank(rank).world_size(world_size);
                let steps = rows.div_ceil(500 * u64::from(world_size));
                // These are the start, a place within, and the end of the second epoch.
                let places = [0, steps / 3, 2 * steps - 2];
                let order = places.map(|skipped| rows_after(builder.clone(), skipped, 4)).concat();
                let order = summary(&order);
                lines.push(format!("{rows} rows, {name}, rank {rank} of {world_size}: {order}"));
            }
        }
    }
    for (rows, block_rows) in [(1 << 33, 65_536), (1 << 33, 65_537), (1 << 50, 100_003)] {
        for (rank, world_size) in [(0, 1), (1, 2), (1, 3)] {
            let builder = on_cpu(&row_numbers(rows), 60_000).rank(rank).world_size(world_size);
            let builder = builder.shuffle(Shuffle::Block).lanes(2).block_rows(block_rows);
            // Each lane gets past the end of a piece. The limit keeps the reading ahead short.
            let order = summary(&rows_after(builder.memory_limit(16 << 20), 12_345, 4));
            lines.push(format!(
                "{rows} rows, 2 lanes of {block_rows}, rank {rank} of {world_size}: {order}"
            ));
        }
    }
    assert_pinned("large-orders", &lines);
}

#[test]
fn splits_keep_their_rows() {
    // A long side is seen at its start, its middle and its end.
    let seen = |side: &Dataset| {
        let (len, shown) = (side.len(), side.len().min(400));
        let starts = if len == shown { vec![0] } else { vec![0, (len - shown) / 2, len - shown] };
        let part = |start| on_cpu(&side.slice(start..start + shown).unwrap(), 400);
        let rows: Vec<_> = starts.into_iter().flat_map(|at| rows_after(part(at), 0, 1)).collect();
        format!("{len} rows, {}", summary(&rows))
    };
    let mut lines = Vec::new();
    let mut pin = |name: String, (train, validation): &(Dataset, Dataset)| {
        lines.push(format!("{name}, train: {}", seen(train)));
        lines.push(format!("{name}, validation: {}", seen(validation)));
    };
    for rows in [10, 1001, (1 << 33) + 5, (1 << 56) - 1] {
        let data = row_numbers(rows);
        for (fraction, seed) in [(0.1, 0), (0.25, u64::MAX), (0.5, 1), (0.51, 2), (0.9, 3)] {
            let name = format!("{fraction} of {rows}, seed {seed}");
            pin(name.clone(), &data.split(fraction, seed).unwrap());
            for block_rows in [7, 150].into_iter().filter(|_| rows > 10) {
                let sides = data.split_blocks(fraction, seed, block_rows).unwrap();
                pin(format!("{name}, blocks of {block_rows}"), &sides);
            }
        }
    }
    let mut shuffled = Vec::new();
    for rows in [5003, 1 << 50] {
        let sliced = row_numbers(rows).slice(17..rows - 100).unwrap();
        let outer = sliced.split(0.3, 4).unwrap();
        pin(format!("{rows}, slice, split"), &outer);
        let inner = outer.0.slice(11..).unwrap().split_blocks(0.6, 5, 9).unwrap();
        pin(format!("{rows}, slice, split, slice, split"), &inner);
        pin(format!("{rows}, slice, split, split"), &outer.1.split(0.2, 4).unwrap());
        for shuffle in [Shuffle::Full, Shuffle::Block] {
            let order = rows_after(on_cpu(&inner.1, 300).shuffle(shuffle).lanes(5).seed(6), 1, 3);
            shuffled.push(format!("{rows}, nested, {shuffle}: {}", summary(&order)));
        }
    }
    assert_pinned("splits", &[lines, shuffled].concat());
}

#[test]
fn crops_and_flips_keep_their_choices() {
    let images = |rows| imagined(rows, [Field::new("image", DType::U8, SIDES)]);
    let (crop, across, down) = (
        Transform::random_crop,
        Transform::random_horizontal_flip,
        Transform::random_vertical_flip,
    );
    let chains = [
        ("crop", vec![crop([4, 5], 0)]),
        ("padded crop", vec![crop(SIDES, 2)]),
        ("horizontal flip", vec![across(0.5)]),
        ("vertical flip", vec![down(0.3)]),
        ("crop, flips", vec![crop([6, 6], 1), across(0.5), down(0.5)]),
        ("flips, crop", vec![across(0.5), down(0.5), crop([6, 6], 1)]),
        ("certain flips, crop", vec![across(0.0), down(1.0), crop([4, 5], 0)]),
        ("centre crop, crop", vec![Transform::center_crop([6, 9]), crop([4, 5], 0)]),
        ("crop, resize, crop", vec![crop([4, 4], 0), Transform::resize([8, 8]), crop([3, 3], 0)]),
    ];
    // Each image is reduced to a number. A resize by two gives exact sixteenths.
    let seen = |builder: LoaderBuilder, epoch, skipped| {
        let mut loader = builder.transform("image", [Transform::cast(DType::F32)]).build().unwrap();
        loader.set_epoch(epoch);
        loader.skip(skipped);
        let batch = loader.next_batch().unwrap().unwrap();
        let pixels = batch["image"].to_vec::<f32>().unwrap();
        let weighed = |image: &[f32]| {
            image.iter().zip(1..).map(|(pixel, place)| (pixel * 16.0).round() as u64 * place).sum()
        };
        summary(&pixels.chunks(pixels.len() / batch.rows()).map(weighed).collect::<Vec<u64>>())
    };
    let mut lines = Vec::new();
    for (name, chain) in &chains {
        for (seed, epoch) in [(0, 0), (0, 1), (1, 0), (u64::MAX, 1 << 40)] {
            let builder = on_cpu(&images(64), 64).seed(seed).transform("image", chain.clone());
            lines.push(format!("{name}, seed {seed}, epoch {epoch}: {}", seen(builder, epoch, 0)));
        }
    }
    let builder = |data: Dataset| on_cpu(&data, 64).seed(3).transform("image", chains[4].1.clone());
    let places = [
        ("a later batch", builder(images(1000)), 5),
        ("row 2^49", builder(images(1 << 50)), 1 << 43),
        ("a full shuffle", builder(images(1000)).shuffle(Shuffle::Full), 5),
        ("a block shuffle", builder(images(1000)).shuffle(Shuffle::Block).lanes(6), 5),
        ("rank 2 of 3", builder(images(1000)).rank(2).world_size(3), 1),
        ("a slice", builder(images(1000).slice(100..).unwrap()), 1),
        ("a split", builder(images(1000).split(0.3, 1).unwrap().1), 1),
    ];
    for (name, builder, skipped) in places {
        lines.push(format!("{name}: {}", seen(builder, 2, skipped)));
    }
    assert_pinned("images", &lines);
}
