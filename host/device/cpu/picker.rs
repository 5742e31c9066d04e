//! Picks the same bytes out of many lines, with one shuffle for each 16 bytes that it looks at.
//!
//! Flips, padding, a change of layout and a resize's taps are all just lists of places.

use bytemuck::cast;
use smallvec::SmallVec;

use crate::system::prefetch;

/// Places count bytes. This is the place of padding, which is 0.
pub const NOWHERE: u32 = u32::MAX;
/// The bytes that one shuffle chooses from. A group is two such halves.
pub const HALF: usize = 16;

struct Pick {
    /// Where each of the group's bytes lies from `start` on, or 255 if it does not.
    choices: [u8; 2 * HALF],
    start: u32,
    is_last: bool,
}

/// A picker needs at most one pick for each element, and has room on the stack for the picks of two
/// tiles.
pub struct Picker {
    picks: SmallVec<[Pick; 2048]>,
    line_bytes: usize,
}

impl Picker {
    #[inline(always)]
    pub fn new(line_bytes: usize) -> Self {
        Self { picks: SmallVec::new(), line_bytes }
    }

    pub fn clear(&mut self) {
        self.picks.clear();
    }

    /// Adds a group. Its halves begin with the elements of `E` that have these places in a line.
    #[inline(always)]
    pub fn push<E>(&mut self, halves: [&[u32]; 2]) {
        let (size, mut places) = (size_of::<E>(), [0; 2 * HALF]);
        for (places, elements) in places.chunks_exact_mut(HALF).zip(halves) {
            for (bytes, element) in places.chunks_exact_mut(size).zip(&elements[..HALF / size]) {
                for (place, byte) in bytes.iter_mut().zip(0..) {
                    *place = element.saturating_add(byte);
                }
            }
        }
        let least = |places: &[u32; 2 * HALF]| places.iter().fold(NOWHERE, |a, &b| a.min(b));
        let mut next = least(&places);
        loop {
            let start = next.min(self.line_bytes.saturating_sub(HALF) as u32);
            let mut choices = [0; 2 * HALF];
            for (choice, place) in choices.iter_mut().zip(&mut places) {
                let offset = place.wrapping_sub(start);
                let found = if offset < HALF as u32 { 0 } else { NOWHERE };
                (*choice, *place) = ((offset | found) as u8, *place | !found);
            }
            next = least(&places);
            self.picks.push(Pick { choices, start, is_last: next == NOWHERE });
            if next == NOWHERE {
                return;
            }
        }
    }

    /// `steps` are the bytes of `out` from one group to the next, and from one half to the other.
    /// The line is at the start of `bytes`. The same places of the line at `later` are prefetched.
    #[inline(always)]
    pub fn pick(&self, bytes: &[u8], later: *const u8, out: &mut [u8], steps: [usize; 2]) {
        let mut short = [0; HALF];
        let line = if bytes.len() < HALF {
            short[..bytes.len()].copy_from_slice(bytes);
            &short
        } else {
            bytes
        };
        let picking = Picking { picks: &self.picks, line, later, out, steps };
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { with_avx2(picking) };
        }
        plainly(picking);
    }
}

/// The work on one line.
struct Picking<'a> {
    picks: &'a [Pick],
    line: &'a [u8],
    later: *const u8,
    out: &'a mut [u8],
    steps: [usize; 2],
}

/// `add` shuffles 16 bytes into a group, and `halves` gives what that has come to.
#[inline(always)]
fn each<G: Copy>(
    Picking { picks, line, later, out, steps: [pitch, gap] }: Picking,
    empty: G,
    add: impl Fn(G, [u8; HALF], [u8; 2 * HALF]) -> G,
    halves: impl Fn(G) -> [[u8; HALF]; 2],
) {
    let (mut group, mut at) = (empty, 0);
    for pick in picks {
        let start = pick.start as usize;
        group = add(group, line[start..start + HALF].try_into().unwrap(), pick.choices);
        if pick.is_last {
            prefetch(later.wrapping_add(start));
            let ([low, high], out) = (halves(group), &mut out[at..at + gap + HALF]);
            out[..HALF].copy_from_slice(&low);
            out[gap..].copy_from_slice(&high);
            (group, at) = (empty, at + pitch);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(picking: Picking) {
    use std::arch::x86_64::*;
    let add = |group, bytes, choices| {
        let bytes = _mm256_broadcastsi128_si256(cast(bytes));
        _mm256_or_si256(group, _mm256_shuffle_epi8(bytes, cast(choices)))
    };
    let halves =
        |group| [cast(_mm256_castsi256_si128(group)), cast(_mm256_extracti128_si256::<1>(group))];
    each(picking, _mm256_setzero_si256(), add, halves);
}

fn plainly(picking: Picking) {
    let add = |group: [u8; 2 * HALF], bytes, choices| {
        let halves: [[u8; HALF]; 2] = cast(choices);
        let picked: [u8; 2 * HALF] = cast([shuffle(bytes, halves[0]), shuffle(bytes, halves[1])]);
        std::array::from_fn(|at| group[at] | picked[at])
    };
    each(picking, [0; 2 * HALF], add, cast);
}

#[inline(always)]
fn shuffle(bytes: [u8; HALF], choices: [u8; HALF]) -> [u8; HALF] {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm processor has NEON, and all of these types are 16 plain bytes.
    return unsafe {
        use std::arch::aarch64::{uint8x16_t, vqtbl1q_u8};
        let [bytes, choices] =
            std::mem::transmute::<[[u8; HALF]; 2], [uint8x16_t; 2]>([bytes, choices]);
        std::mem::transmute::<uint8x16_t, [u8; HALF]>(vqtbl1q_u8(bytes, choices))
    };
    #[cfg(not(target_arch = "aarch64"))]
    choices.map(|choice| bytes.get(usize::from(choice)).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_places_are_picked_with_any_instructions() {
        let mut rng = fastrand::Rng::with_seed(0);
        for len in [16, 17, 40, 255] {
            let (line, mut picker) = ((1..=len).collect::<Vec<u8>>(), Picker::new(len.into()));
            let mut groups = [[NOWHERE; 2 * HALF]; 5];
            for place in groups[1..].as_flattened_mut() {
                *place = if rng.u8(..8) == 0 { NOWHERE } else { rng.u32(..u32::from(len)) };
            }
            groups.into_iter().for_each(|places| picker.push::<u8>([&places, &places[HALF..]]));
            let (mut best, mut plain) = ([9; 160], [9; 160]);
            picker.pick(&line, line.as_ptr(), &mut best, [2 * HALF, HALF]);
            let (picks, later, steps) = (&picker.picks, line.as_ptr(), [2 * HALF, HALF]);
            plainly(Picking { picks, line: &line, later, out: &mut plain, steps });
            assert!(groups.as_flattened().iter().map(|place| place.wrapping_add(1) as u8).eq(best));
            assert_eq!(plain, best);
        }
    }
}
