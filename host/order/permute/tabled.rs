//! One permutation with its round function in a table, for working out many of its values.

use gpufeed_kernels::order::{
    Permutation, ROUNDS, SHORT_LEN, SHORT_ROUNDS, below_short, round_hash,
};

use crate::system::{LOOKED_UP as TILE, look_up, widely_vectorised};

/// A longer side would push the tables out of a core's own cache.
const MAX_SIDE: u64 = 1 << 14;

#[derive(Default)]
pub struct Tabled {
    permutation: Option<Permutation>,
    /// For each turn of each round, how far one half moves for each value of the other. Each turn
    /// has `side` entries.
    moves: Vec<u16>,
}

impl Tabled {
    /// The longest permutation that can be tabled.
    pub const MAX_LEN: u64 = MAX_SIDE * MAX_SIDE;

    /// With room for permutations of up to `len` values.
    pub fn with_capacity(len: u64) -> Self {
        Self { permutation: None, moves: Vec::with_capacity(Self::entries(len)) }
    }

    /// The memory that `with_capacity` takes.
    pub fn bytes(len: u64) -> usize {
        Self::entries(len) * size_of::<u16>()
    }

    fn entries(len: u64) -> usize {
        let side = |len: u64| side(len.isqrt() + 1) as u64;
        (2 * (ROUNDS * side(len)).max(SHORT_ROUNDS * side(SHORT_LEN))) as usize
    }

    pub fn set(&mut self, permutation: Permutation) {
        let Permutation { len, height, width, rounds, key } = permutation;
        assert!(len <= Self::MAX_LEN);
        let side = side(width);
        self.permutation = Some(permutation);
        self.moves.resize(2 * rounds as usize * side, 0);
        widely_vectorised(
            #[inline(always)]
            || {
                for (moves, turn) in self.moves.chunks_exact_mut(side).zip(0..) {
                    let bound = if turn % 2 == 0 { height } else { width } as u32;
                    for (half, by) in moves[..width as usize].iter_mut().enumerate() {
                        *by = below_short(round_hash(key, turn, half as u64), bound) as u16;
                    }
                }
            },
        );
    }

    /// Fills `out` with where `first`, `first + step` and so on go.
    pub fn fill(&self, first: u64, step: u64, out: &mut [u64]) {
        let permutation = self.permutation.as_ref().expect("`set` comes first");
        let width = permutation.width;
        let (mut y, mut x, mut moved) = ([0_u16; TILE], [0_u16; TILE], [0_u16; TILE]);
        // The cells of the tile in hand. Each tile's are those of the last, moved on by the same amount.
        let (mut lines, mut places) = ([0_u16; TILE], [0_u16; TILE]);
        let (mut next, by) = ((first / width, first % width), (step / width, step % width));
        for (line, place) in lines.iter_mut().zip(&mut places).take(out.len()) {
            (*line, *place) = (next.0 as u16, next.1 as u16);
            let carry = u64::from(next.1 + by.1 >= width);
            next = (next.0 + by.0 + carry, next.1 + by.1 - carry * width);
        }
        let by = [step * TILE as u64 / width, step * TILE as u64 % width].map(|by| by as u16);
        widely_vectorised(
            #[inline(always)]
            || {
                for out in out.chunks_mut(TILE) {
                    (y, x) = (lines, places);
                    for (line, place) in lines.iter_mut().zip(&mut places) {
                        let sum = place.wrapping_add(by[1]);
                        *line =
                            line.wrapping_add(by[0]).wrapping_add(u16::from(sum >= width as u16));
                        *place = sum.min(sum.wrapping_sub(width as u16));
                    }
                    self.move_tile(permutation, [&mut y, &mut x, &mut moved], out);
                }
            },
        );
    }

    /// Replaces each index, which counts from `origin`, by where it goes.
    pub fn apply(&self, origin: u64, indexes: &mut [u64]) {
        let permutation = self.permutation.as_ref().expect("`set` comes first");
        let (mut y, mut x, mut moved) = ([0_u16; TILE], [0_u16; TILE], [0_u16; TILE]);
        // An index is below the square of the width, so this divides it exactly.
        let (width, reciprocal) = (permutation.width, (1_u64 << 48).div_ceil(permutation.width));
        widely_vectorised(
            #[inline(always)]
            || {
                for tile in indexes.chunks_mut(TILE) {
                    for ((y, x), index) in y.iter_mut().zip(&mut x).zip(&*tile) {
                        let index = index.wrapping_sub(origin);
                        *y = (index.wrapping_mul(reciprocal) >> 48) as u16;
                        *x = (index as u16).wrapping_sub(y.wrapping_mul(width as u16));
                    }
                    self.move_tile(permutation, [&mut y, &mut x, &mut moved], tile);
                }
            },
        );
    }

    /// Takes cells through all rounds, and fills `out` with where they land.
    #[inline(always)]
    fn move_tile(
        &self,
        permutation: &Permutation,
        [y, x, moved]: [&mut [u16; TILE]; 3],
        out: &mut [u64],
    ) {
        let Permutation { len, height, width, .. } = *permutation;
        let side = side(width);
        for round in self.moves.chunks_exact(2 * side) {
            let (down, across) = round.split_at(side);
            shift(y, x, height as u16, down, moved, out.len());
            shift(x, y, width as u16, across, moved, out.len());
        }
        let mut most = 0;
        for ((out, &y), &x) in out.iter_mut().zip(&*y).zip(&*x) {
            let cell = u32::from(y) * width as u32 + u32::from(x);
            (*out, most) = (cell.into(), cell.max(most));
        }
        if u64::from(most) >= len {
            let outside = out.iter_mut().filter(|cell| **cell >= len);
            outside.for_each(|cell| *cell = self.walk_on(permutation, *cell));
        }
    }

    /// Goes on from a cell outside the range, until one is inside.
    fn walk_on(&self, permutation: &Permutation, mut cell: u64) -> u64 {
        let Permutation { len, height, width, .. } = *permutation;
        let side = side(width);
        let add = |half: u64, by: u16, bound: u64| {
            (half + u64::from(by)).min((half + u64::from(by)).wrapping_sub(bound))
        };
        // Only the grid's last line has such cells.
        let (mut y, mut x) = (height - 1, cell - (height - 1) * width);
        while cell >= len {
            for round in self.moves.chunks_exact(2 * side) {
                y = add(y, round[x as usize], height);
                x = add(x, round[side + y as usize], width);
            }
            cell = y * width + x;
        }
        cell
    }
}

/// The entries of one turn's table, for a grid of this width.
fn side(width: u64) -> usize {
    width.next_power_of_two().max(64) as usize
}

/// Looking up and adding are loops of their own, so that the second is vectorised.
#[inline(always)]
fn shift(
    halves: &mut [u16; TILE],
    others: &[u16; TILE],
    bound: u16,
    moves: &[u16],
    moved: &mut [u16; TILE],
    len: usize,
) {
    look_up(moves, others, moved, len);
    for (half, &by) in halves.iter_mut().zip(&*moved) {
        let sum = half.wrapping_add(by);
        *half = sum.min(sum.wrapping_sub(bound));
    }
}
