//! Copying scattered rows, with a loop for each width.
//!
//! A call to `memcpy` costs more than a narrow row's bytes do, so those are moved in one or two
//! pieces of a size that is known when compiling.

use std::{ptr, slice};

use super::Scattered;
use super::pace::ask_for_output;
use super::rows::PACED_BYTES;
use crate::system::{LINE, vectorised};

const GROUP: usize = 8;

/// Copies each row into `out`, `pitch` bytes after the last. It writes nothing between them.
pub fn copy_rows(from: Scattered, out: &mut [u8], pitch: usize) {
    let Some(last) = from.len().checked_sub(1) else { return };
    let end = last.checked_mul(pitch).and_then(|start| start.checked_add(from.row_bytes()));
    assert!(end.is_some_and(|end| end <= out.len()), "the rows fit");
    let out = out.as_mut_ptr();
    // SAFETY: `out` has room for every row, as was just checked, and each arm has its loop's widths.
    unsafe {
        match from.row_bytes() {
            1 => exact::<1>(from, out, pitch),
            2 => exact::<2>(from, out, pitch),
            3 => ends::<2>(from, out, pitch),
            4 => exact::<4>(from, out, pitch),
            5..8 => ends::<4>(from, out, pitch),
            8 => exact::<8>(from, out, pitch),
            9..=16 => ends::<8>(from, out, pitch),
            17..=32 => ends::<16>(from, out, pitch),
            33..=64 => ends::<32>(from, out, pitch),
            65..=128 => ends::<64>(from, out, pitch),
            129..=256 => ends::<128>(from, out, pitch),
            bytes if PACED_BYTES.contains(&bytes) => lines(from, out, pitch),
            _ => from.visit(|at, row| {
                ptr::copy_nonoverlapping(row.as_ptr(), out.add(at * pitch), row.len())
            }),
        }
    }
}

/// Copies rows of exactly `N` bytes. The loop is so short that the processor runs far enough ahead
/// without prefetching rows. Plain loads, a group at a time, are faster than the vector
/// instructions that gather.
///
/// # Safety
/// Rows have `N` bytes, and `out` has room for all.
#[inline(always)]
unsafe fn exact<const N: usize>(from: Scattered, out: *mut u8, pitch: usize) {
    let (groups, rest) = from.groups::<GROUP>();
    let mut out = out;
    let write = |out: &mut *mut u8, row: [u8; N]| {
        // SAFETY: the caller's contract.
        unsafe { out.cast::<[u8; N]>().write(row) };
        *out = out.wrapping_add(pitch);
    };
    // SAFETY: the caller's contract.
    let read = |row: &[u8]| unsafe { row.as_ptr().cast::<[u8; N]>().read() };
    for group in groups {
        let mut rows = [[0; N]; GROUP];
        for at in 0..GROUP {
            rows[at] = read(group[at]);
        }
        ask_for_output(out, GROUP * N);
        for row in rows {
            write(&mut out, row);
        }
    }
    rest.iter().for_each(|row| write(&mut out, read(row)));
}

/// Copies the first `N` bytes of each row and the last, which may overlap.
///
/// # Safety
/// Rows have from `N` to `2 * N` bytes, and `out` has room for all.
#[inline(always)]
unsafe fn ends<const N: usize>(from: Scattered, out: *mut u8, pitch: usize) {
    let tail = from.row_bytes() - N;
    vectorised(
        #[inline(always)]
        move || {
            from.visit(
                #[inline(always)]
                // SAFETY: the caller's contract.
                |at, row| unsafe {
                    let (row, out) = (row.as_ptr(), out.add(at * pitch));
                    ask_for_output(out, 2 * N);
                    ptr::copy_nonoverlapping(row, out, N);
                    ptr::copy_nonoverlapping(row.add(tail), out.add(tail), N);
                },
            )
        },
    );
}

/// Copies each row a line at a time. The last may overlap the one before.
///
/// # Safety
/// `out` has room for all rows.
unsafe fn lines(from: Scattered, out: *mut u8, pitch: usize) {
    vectorised(
        #[inline(always)]
        move || {
            from.visit_paced(
                true,
                #[inline(always)]
                |at, row, pace| {
                    // SAFETY: the caller's contract.
                    let out = unsafe { slice::from_raw_parts_mut(out.add(at * pitch), row.len()) };
                    let (lines, rest) = row.as_chunks::<LINE>();
                    for (line, out) in lines.iter().zip(out.as_chunks_mut().0) {
                        pace.ask(line, out);
                        *out = *line;
                    }
                    let tail = row.len() - LINE;
                    pace.ask(rest, &out[tail..]);
                    out[tail..].copy_from_slice(&row[tail..]);
                },
            )
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_is_copied_whole_and_nothing_else_is_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for (width, gap, rows) in
            (1..400).chain([65_536, 65_537]).flat_map(|it| [(it, 0, 41), (it, 3, 1), (it, 1, 5)])
        {
            let (stride, pitch) = (width + gap, width + 2 * gap);
            let bytes = Vec::from_iter((0..6 * stride + width).map(|_| random.u8(1..)));
            let mut indexes = Vec::from_iter((0..rows).map(|_| random.u64(100..107)));
            indexes[0] = 106;
            let mut expected = vec![0; (rows - 1) * pitch + width];
            for (at, index) in indexes.iter().enumerate() {
                let row = &bytes[(index - 100) as usize * stride..][..width];
                expected[at * pitch..][..width].copy_from_slice(row);
            }
            let from = Scattered::within(&bytes, 100, stride, &indexes, width);
            for from in [from, from.near()] {
                let mut out = vec![0; expected.len()];
                copy_rows(from, &mut out, pitch);
                assert_eq!(out, expected, "rows of {width} bytes");
            }
        }
    }

    #[test]
    fn rows_outside_either_buffer_are_refused() {
        let copies = |index: u64, out_bytes: usize| {
            std::panic::catch_unwind(|| {
                let indexes = [5, index];
                copy_rows(
                    Scattered::within(&[0; 11], 5, 4, &indexes, 3),
                    &mut vec![0; out_bytes],
                    4,
                );
            })
            .is_ok()
        };
        assert!(copies(7, 7));
        assert!(!copies(7, 6) && !copies(8, 7) && !copies(4, 7) && !copies(1 << 63, 7));
    }
}
