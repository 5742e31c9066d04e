//! Resizes a band of rows at a time, as many as a vector has lanes.
//!
//! Adding up rows is quick, since their elements lie side by side and share a weight. So a band's
//! rows are made first. The band is then transposed, which makes the columns as quick to add up,
//! whatever the channels. What comes of that is transposed back.

use std::marker::PhantomData;

use bytemuck::{Zeroable, cast, cast_slice};

use super::blend::{Blend, Lanes, VECTOR_BYTES, blend, blend_at_end};
use super::filter::{Filter, Neighbours};
use super::vectors::{VectorWork, Vectors, with_vectors};
use crate::system::{LINE, prefetch};

/// The vectors of each row that are made before they are transposed. With an odd multiple of 16,
/// the rows fall in different sets of the first-level cache.
const STRIP: usize = 144;
/// The vectors that are added up at once, in registers.
const GROUP: usize = 4;

/// Rows of interleaved channels. The strides count elements.
pub struct Plane<'a> {
    pub bytes: &'a [u8],
    pub channels: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

#[derive(Default)]
pub struct Workspace(Vec<Lanes>);

impl Workspace {
    /// For rows of this many elements before and after.
    pub fn memory(stored: usize, resized: usize) -> usize {
        Self::lens(stored, resized).iter().sum::<usize>() * VECTOR_BYTES
    }

    fn lens(stored: usize, resized: usize) -> [usize; 3] {
        [VECTOR_BYTES * STRIP, stored.next_multiple_of(VECTOR_BYTES), resized.max(VECTOR_BYTES)]
    }

    pub fn kept(&self) -> usize {
        self.0.capacity() * VECTOR_BYTES
    }

    pub fn resize<B: Blend>(&mut self, plane: &Plane, filters: &[Filter; 2], out: &mut [u8]) {
        with_vectors(self.bands::<B>(plane, filters, out));
    }

    pub fn bands<'a, B: Blend>(
        &'a mut self,
        plane: &'a Plane,
        filters: &'a [Filter; 2],
        out: &'a mut [u8],
    ) -> impl VectorWork {
        let span = filters[1].span();
        let stored_len = (span.len() - 1) * plane.column_stride + plane.channels;
        let resized_len = filters[1].windows.len() * plane.channels;
        let lens = Self::lens(stored_len, resized_len);
        let len = lens.iter().sum();
        if self.0.len() < len {
            // What it holds is not worth copying, so that goes first.
            self.0 = Vec::new();
            self.0 = vec![Lanes::zeroed(); len];
        }
        let (strip, rest) = self.0.split_at_mut(lens[0]);
        let (stored, resized) = rest.split_at_mut(lens[1]);
        let strip = strip.as_chunks_mut().0;
        let (way, first_column) = (PhantomData::<B>, span.start);
        Bands {
            plane,
            filters,
            first_column,
            stored_len,
            resized_len,
            strip,
            stored,
            resized,
            out,
            way,
        }
    }
}

struct Bands<'a, B> {
    plane: &'a Plane<'a>,
    filters: &'a [Filter; 2],
    first_column: usize,
    /// The elements of a row that count, and that they become.
    stored_len: usize,
    resized_len: usize,
    /// A stretch of each of the band's rows.
    strip: &'a mut [[Lanes; STRIP]],
    /// The transposed band, before and after its columns are added up: a vector for each element of a row.
    stored: &'a mut [Lanes],
    resized: &'a mut [Lanes],
    out: &'a mut [u8],
    way: PhantomData<B>,
}

impl<B: Blend> VectorWork for Bands<'_, B> {
    #[inline(always)]
    fn run(self, simd: impl Vectors) {
        if const { B::LANES == 32 } { self.all::<16>(simd) } else { self.all::<4>(simd) }
    }
}

impl<B: Blend> Bands<'_, B> {
    /// `N` is half of the lanes.
    #[inline(always)]
    fn all<const N: usize>(mut self, simd: impl Vectors) {
        let vectors = self.stored_len.div_ceil(B::LANES);
        for (band, rows) in self.filters[0].windows.chunks(B::LANES).enumerate() {
            for first in (0..vectors).step_by(STRIP) {
                let len = STRIP.min(vectors - first);
                self.add_rows(simd, rows, first, len);
                self.turn::<N>(simd, first, len);
            }
            match self.plane.channels {
                1 => self.add_columns::<1>(simd),
                3 => self.add_columns::<3>(simd),
                channels if channels % GROUP == 0 => self.add_columns::<GROUP>(simd),
                _ => self.add_columns::<1>(simd),
            }
            // With a constant, whole bands need no test of each row.
            if rows.len() == B::LANES {
                self.turn_back::<N>(simd, band * B::LANES, B::LANES);
            } else {
                self.turn_back::<N>(simd, band * B::LANES, rows.len());
            }
        }
    }

    /// Fills the strip with `len` vectors of each row, from the vector `first` on.
    #[inline(always)]
    fn add_rows(&mut self, simd: impl Vectors, rows: &[Neighbours], first: usize, len: usize) {
        let (pitch, step) = (self.plane.row_stride * B::STORED_BYTES, B::LANES * B::STORED_BYTES);
        let start = self.first_column * self.plane.column_stride * B::STORED_BYTES + first * step;
        for (index, (row, out)) in rows.iter().zip(&mut *self.strip).enumerate() {
            let weights = self.filters[0].weights(row);
            let bytes = &self.plane.bytes[row.first as usize * pitch + start..];
            // A vector may reach past the elements that count, as long as the source goes on.
            let whole = ((bytes.len() - (weights.len() - 1) * pitch) / step).min(len);
            let (groups, rest) = out[..whole].as_chunks_mut::<GROUP>();
            let mut at = 0;
            // The rows that the next one adds are asked for, since a processor follows only a few.
            let end = |row: &Neighbours| (row.first + row.len) as usize;
            let later = weights.len()..end(rows.get(index + 1).unwrap_or(row)) - row.first as usize;
            for out in groups {
                for tap in later.clone() {
                    for line in 0..(GROUP * step).div_ceil(LINE) {
                        prefetch(bytes.as_ptr().wrapping_add(tap * pitch + at + line * LINE));
                    }
                }
                *out = blend::<B, _, GROUP>(simd, &bytes[at..], pitch, weights);
                at += GROUP * step;
            }
            for out in rest {
                [*out] = blend::<B, _, 1>(simd, &bytes[at..], pitch, weights);
                at += step;
            }
            if whole < len {
                out[whole] = blend_at_end::<B>(&bytes[at..], pitch, weights);
            }
        }
    }

    #[inline(always)]
    fn turn<const N: usize>(&mut self, simd: impl Vectors, first: usize, len: usize) {
        let strip = &self.strip[..2 * N];
        let squares = self.stored[first * 2 * N..][..len * 2 * N].as_chunks_mut::<N>().0;
        for (index, out) in squares.iter_mut().enumerate() {
            let half = |row: usize| &strip[row][index / 2 % STRIP].0[index % 2];
            let mut rows = [simd.join([half(0), half(N)]); N];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = simd.join([half(at), half(at + N)]);
            }
            for (out, column) in out.iter_mut().zip(simd.transpose(rows)) {
                *out = cast(simd.split(column));
            }
        }
    }

    /// `C` divides the channels.
    #[inline(always)]
    fn add_columns<const C: usize>(&mut self, simd: impl Vectors) {
        let (filter, channels) = (&self.filters[1], self.plane.channels);
        let pitch = self.plane.column_stride * VECTOR_BYTES;
        let (stored, resized) =
            (cast_slice::<_, u8>(self.stored), self.resized.as_chunks_mut::<C>().0);
        for group in 0..channels / C {
            let outs = resized[group..].iter_mut().step_by(channels / C);
            for (column, out) in filter.windows.iter().zip(outs) {
                let at =
                    (column.first as usize - self.first_column) * pitch + group * C * VECTOR_BYTES;
                *out = blend::<B::Again, _, C>(simd, &stored[at..], pitch, filter.weights(column));
            }
        }
    }

    #[inline(always)]
    fn turn_back<const N: usize>(&mut self, simd: impl Vectors, first_row: usize, rows: usize) {
        let (len, size) = (self.resized_len, B::RESULT_BYTES);
        let out = &mut self.out[first_row * len * size..][..rows * len * size];
        for at in (0..len).step_by(N) {
            // The last square overlaps the one before it.
            let at = at.min(len.saturating_sub(N));
            let vectors = &self.resized[at..][..N];
            let mut columns = [simd.join(vectors[0].0.each_ref()); N];
            for (column, vector) in columns.iter_mut().zip(vectors) {
                *column = simd.join([&vector.0[0], &vector.0[1]]);
            }
            let turned = simd.transpose(columns);
            for side in 0..2 {
                for (row, register) in turned.iter().enumerate() {
                    let row = side * N + row;
                    if row >= rows {
                        break;
                    }
                    let results = B::results(simd.split(*register)[side]);
                    if len >= N {
                        out[(row * len + at) * size..][..N * size]
                            .copy_from_slice(&results[..N * size]);
                    } else {
                        put_short(&mut out[row * len * size..][..len * size], results);
                    }
                }
            }
        }
    }
}

#[cold]
#[inline(never)]
fn put_short(out: &mut [u8], results: [u8; 16]) {
    out.copy_from_slice(&results[..out.len()]);
}
