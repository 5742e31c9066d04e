//! All values of a short permutation at once.
//!
//! Those have many rounds, but a half has at most 8 values. So each turn needs 8 hashes for all
//! indexes together, and its moves fit in one word.

use gpufeed_kernels::order::{Permutation, SHORT_LEN, SHORT_ROUNDS, below_short, round_hash};

use crate::system::widely_vectorised;

const CELLS: usize = SHORT_LEN as usize;
const TURNS: usize = 2 * SHORT_ROUNDS as usize;
const MOVE_BITS: u32 = 4;

/// Where each index goes.
pub type Listed = [u8; CELLS];

/// `None` if the permutation is not short.
pub fn listed(permutation: &Permutation) -> Option<Listed> {
    (permutation.len < SHORT_LEN).then(|| {
        let mut next = [0; CELLS];
        widely_vectorised(
            #[inline(always)]
            || match permutation.height * permutation.width {
                ..=32 => through_all_rounds::<32>(permutation, &mut next),
                _ => through_all_rounds::<CELLS>(permutation, &mut next),
            },
        );
        let mut values = next;
        for value in &mut values[..permutation.len as usize] {
            while u64::from(*value) >= permutation.len {
                *value = next[usize::from(*value)];
            }
        }
        values
    })
}

/// Finds where each cell of a grid of up to `N` lands.
#[inline(always)]
fn through_all_rounds<const N: usize>(permutation: &Permutation, next: &mut [u8; CELLS]) {
    let (height, width) = (permutation.height as u32, permutation.width as u32);
    let bounds: [u32; TURNS] = std::array::from_fn(|turn| [height, width][turn % 2]);
    let mut moves = [0_u32; TURNS];
    for half in 0..width {
        for turn in 0..TURNS {
            let hash = round_hash(permutation.key, turn as u64, half.into());
            moves[turn] |= below_short(hash, bounds[turn]) << (half * MOVE_BITS);
        }
    }
    // Numbers this small are divided exactly by a multiplication.
    let reciprocal = (1_u32 << 16).div_ceil(width);
    let mut y: [u32; N] = std::array::from_fn(|cell| (cell as u32 * reciprocal) >> 16);
    let mut x: [u32; N] = std::array::from_fn(|cell| cell as u32 - y[cell] * width);
    for &[down, across] in moves.as_chunks().0 {
        for cell in 0..N {
            y[cell] = shifted(y[cell], x[cell], height, down);
            x[cell] = shifted(x[cell], y[cell], width, across);
        }
    }
    for cell in 0..N {
        next[cell] = (y[cell] * width + x[cell]) as u8;
    }
}

#[inline(always)]
fn shifted(half: u32, other: u32, bound: u32, moves: u32) -> u32 {
    let sum = half + (moves.wrapping_shr(other * MOVE_BITS) & ((1 << MOVE_BITS) - 1));
    sum.min(sum.wrapping_sub(bound))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_what_each_index_gives_by_itself() {
        for (len, key) in (1..SHORT_LEN).flat_map(|len| (0..20).map(move |key| (len, key << 40))) {
            let permutation = Permutation::new(len, key);
            let values = listed(&permutation).unwrap().map(u64::from);
            assert_eq!(
                values[..len as usize],
                Vec::from_iter((0..len).map(|at| permutation.get(at)))
            );
        }
        assert!(listed(&Permutation::new(SHORT_LEN, 0)).is_none());
    }
}
