//! Views on top of each other, beside a plain list of what their rows should be.

use std::ops::Range;
use std::sync::LazyLock;

use gpufeed::{BoxError, DType, Dataset, Field, Source};
use proptest::prelude::*;
use tempfile::TempDir;

use crate::support::*;

pub const WIDTH: u64 = 3;
/// The rows of each opened dataset. The `y` of dataset `n` counts from `n` times this.
pub const ROWS: u64 = 150;
/// Where a shard of `x` ends in the first opened dataset, and a shard of both columns in the last.
const SHARD_ENDS: [u64; 3] = [40, 110, 3 * ROWS + 70];

/// Has its columns the other way round, so that a concat must renumber them.
struct Counter(u64);

impl Source for Counter {
    fn rows(&self) -> u64 {
        ROWS
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("y", DType::U64, []), Field::new("x", DType::U32, [WIDTH as usize])]
    }

    fn read(&self, column: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        let rows = self.0 + rows.start..self.0 + rows.end;
        match column {
            0 => out.copy_from_slice(bytemuck::cast_slice(&Vec::from_iter(rows))),
            _ => out.copy_from_slice(bytemuck::cast_slice(&x_values(rows, WIDTH))),
        }
        Ok(())
    }
}

/// Shards, arrays, a user's source, and structures whose `y` has a narrower type.
pub fn opened(number: u64) -> Dataset {
    static ALL: LazyLock<([Dataset; 4], TempDir)> = LazyLock::new(|| {
        let (shards, folder) = numbered_files(&[40, 0, 70, 40], WIDTH);
        let x = Dataset::from_vec("x", &[WIDTH as usize], x_values(ROWS..2 * ROWS, WIDTH)).unwrap();
        let arrays = x.join(Dataset::from_vec("y", &[], (ROWS..2 * ROWS).collect()).unwrap());
        let structures = [3 * ROWS..SHARD_ENDS[2], SHARD_ENDS[2]..4 * ROWS].map(|rows| {
            let words = rows.clone().flat_map(|y| [x_values(y..y + 1, WIDTH), vec![y as u32]].concat());
            let header = format!(
                "{{'descr': [('x', '<u4', ({WIDTH},)), ('y', '<u4')], 'fortran_order': False, 'shape': ({},), }}",
                rows.end - rows.start
            );
            let bytes = npy_with_header(&header, bytemuck::cast_slice(&Vec::from_iter(words)));
            save(&folder, &format!("both-{}.npy", rows.start), bytes)
        });
        let structures = Dataset::options().open_files(structures).unwrap();
        let source = Dataset::from_source(Counter(2 * ROWS)).unwrap();
        ([shards, arrays.unwrap(), source, structures], folder)
    });
    ALL.0[number as usize].clone()
}

#[derive(Clone, Debug)]
pub enum Recipe {
    Opened(u64),
    /// The number stands for all of the choice's own settings.
    Slice(Box<Self>, u64),
    Split(Box<Self>, u64),
    Filter(Box<Self>, u64),
    Take(Box<Self>, u64),
    Concat(Vec<Self>),
}

pub fn recipes() -> impl Strategy<Value = Recipe> {
    (0..4_u64).prop_map(Recipe::Opened).prop_recursive(4, 16, 3, |inner| {
        let narrowed = |make: fn(Box<Recipe>, u64) -> Recipe| {
            (inner.clone(), any::<u64>()).prop_map(move |(of, seed)| make(Box::new(of), seed))
        };
        prop_oneof![
            1 => narrowed(Recipe::Slice),
            1 => narrowed(Recipe::Split),
            2 => narrowed(Recipe::Filter),
            2 => narrowed(Recipe::Take),
            3 => prop::collection::vec(inner.clone(), 1..4).prop_map(Recipe::Concat),
        ]
    })
}

/// An endless list of numbers that look random.
pub fn noise(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state >> 33
    })
}

/// A row's `y`, and which leaf of the recipe it comes from.
pub type Row = (u64, usize);

/// Whether a window may go on from one row to the next, given that it reads `x`.
pub fn goes_on(row: Row, next: Row) -> bool {
    next == (row.0 + 1, row.1) && !SHARD_ENDS.contains(&next.0)
}

pub struct Modelled {
    pub data: Dataset,
    pub rows: Vec<Row>,
    /// The opened dataset of each leaf.
    leaves: Vec<u64>,
}

impl Modelled {
    pub fn of(recipe: &Recipe) -> Self {
        let mut leaves = Vec::new();
        let (data, rows) = make(recipe, &mut leaves);
        Self { data, rows, leaves }
    }

    pub fn ys(&self) -> Vec<u64> {
        self.rows.iter().map(|row| row.0).collect()
    }

    pub fn source_row(&self, y: u64) -> u64 {
        let mut earlier = Vec::from_iter(self.leaves.iter().take_while(|&&it| it != y / ROWS));
        earlier.sort_unstable();
        earlier.dedup();
        earlier.len() as u64 * ROWS + y % ROWS
    }
}

fn make(recipe: &Recipe, leaves: &mut Vec<u64>) -> (Dataset, Vec<Row>) {
    let (of, seed) = match recipe {
        &Recipe::Opened(number) => {
            leaves.push(number);
            let rows = (number * ROWS..(number + 1) * ROWS).map(|y| (y, leaves.len()));
            return (opened(number), rows.collect());
        }
        Recipe::Concat(parts) => {
            let (parts, rows): (Vec<_>, Vec<_>) = parts.iter().map(|it| make(it, leaves)).unzip();
            return (Dataset::concat(&parts).unwrap(), rows.concat());
        }
        Recipe::Slice(of, seed)
        | Recipe::Split(of, seed)
        | Recipe::Filter(of, seed)
        | Recipe::Take(of, seed) => (of, *seed),
    };
    let (data, rows) = make(of, leaves);
    let (len, mut noise) = (rows.len() as u64, noise(seed));
    let mut below = |end: u64| noise.next().unwrap() % end;
    let (data, chosen): (_, Vec<u64>) = match recipe {
        Recipe::Slice(..) => {
            let start = below(len.div_ceil(2));
            let rows = start..len - below((len - start).div_ceil(2));
            (data.slice(rows.clone()), rows.collect())
        }
        Recipe::Split(..) if len < 20 => return (data, rows),
        Recipe::Split(..) => {
            let (block_rows, side) = (1 + below(5), below(2) as usize);
            let split = |data: &Dataset| {
                <[_; 2]>::from(data.split_blocks(0.3, seed, block_rows).unwrap())[side].clone()
            };
            (Ok(split(&data)), epoch(&mut on_cpu(&split(&numbered(len, 1)), 1000).build().unwrap()))
        }
        Recipe::Filter(..) => {
            let (percent, sure) = ([5, 50, 95][below(3) as usize], below(len));
            let mask = Vec::from_iter((0..len).map(|row| row == sure || below(100) < percent));
            (
                data.filter(mask.iter().copied()),
                (0..len).filter(|&row| mask[row as usize]).collect(),
            )
        }
        _ => {
            let mut chosen = Vec::from_iter(0..len);
            match below(4) {
                // The first and the last row of many blocks stay, so that those look like stretches.
                0 => chosen.chunks_exact_mut(4).for_each(|four| four.swap(1, 2)),
                1 => chosen.rotate_left(below(len) as usize),
                2 => chosen = sorted((0..len).map(|_| below(len)).collect()),
                _ => chosen = (0..1 + below(200)).map(|_| below(len)).collect(),
            }
            (data.take(chosen.iter().copied()), chosen)
        }
    };
    (data.unwrap(), chosen.iter().map(|&row| rows[row as usize]).collect())
}
