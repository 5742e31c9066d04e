//! Resizes a band of rows at a time, as many as a vector has lanes.
//!
//! Adding up rows is quick, since their elements lie side by side and share a weight. So a band's
//! rows are made first. The band is then transposed, which makes the columns as quick to add up,
//! whatever the channels. What comes of that is transposed back.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Zeroable, cast, cast_slice};

use super::Pixels;
use super::blend::{Blend, Packet, VECTOR_BYTES, blend, blend_at_end};
use super::filter::{Filter, Neighbours};
use super::vectors::{VectorWork, Vectors};
use crate::system::{LINE, prefetch};

/// The vectors of each row that are made before they are transposed. With an odd multiple of 16,
/// the rows fall in different sets of the first-level cache.
const STRIP: usize = 144;
/// The vectors that are added up at once, in registers.
const GROUP: usize = 4;

#[derive(Default)]
pub struct BandMemory(Vec<Packet>);

impl BandMemory {
    /// The bytes that are needed for rows with this many elements before and after resizing.
    pub fn memory(stored: usize, resized: usize, channels: usize) -> usize {
        Self::lens(stored, resized, channels).iter().sum::<usize>() * VECTOR_BYTES
    }

    /// Whole squares are transposed, so each channel has room to spare.
    fn lens(stored: usize, resized: usize, channels: usize) -> [usize; 3] {
        let spare = VECTOR_BYTES * channels;
        [VECTOR_BYTES * STRIP, stored + spare, resized + spare]
    }

    pub fn kept(&self) -> usize {
        self.0.capacity() * VECTOR_BYTES
    }

    pub fn bands<'a, B: Blend>(
        &'a mut self,
        from: Pixels<'a>,
        filters: &'a [Filter; 2],
        channels_last: bool,
        out: &'a mut [u8],
    ) -> impl VectorWork {
        let (span, [channel_stride, _, column_stride]) = (filters[1].span(), from.strides);
        let planes =
            if channel_stride == 1 && column_stride >= from.channels { 1 } else { from.channels };
        let line_len = (span.len() - 1) * column_stride + from.channels / planes;
        let resized_len = filters[1].windows.len() * from.channels;
        let lens = Self::lens(line_len * planes, resized_len, from.channels);
        let len = lens.iter().sum();
        if self.0.len() < len {
            // What it holds is not worth copying, so that goes first.
            self.0 = Vec::new();
            self.0 = vec![Packet::zeroed(); len];
        }
        let (strip, rest) = self.0.split_at_mut(lens[0]);
        let (stored, resized) = rest.split_at_mut(lens[1]);
        let strip = strip.as_chunks_mut().0;
        let (way, first_column) = (PhantomData::<B>, span.start);
        let out_planes = if channels_last { 1 } else { from.channels };
        Bands {
            from,
            filters,
            first_column,
            planes,
            line_len,
            out_planes,
            strip,
            stored,
            resized,
            out,
            way,
        }
    }
}

struct Bands<'a, B> {
    from: Pixels<'a>,
    filters: &'a [Filter; 2],
    first_column: usize,
    /// 1 if the channels are last, and else their number.
    planes: usize,
    out_planes: usize,
    /// The elements of a plane's row that count.
    line_len: usize,
    /// A stretch of each of the band's rows.
    strip: &'a mut [[Packet; STRIP]],
    /// The transposed band, before and after its columns are added up: a vector for each element of a row,
    /// with the channels last.
    stored: &'a mut [Packet],
    resized: &'a mut [Packet],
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
        let vectors = self.line_len.div_ceil(B::LANES);
        for (band, rows) in self.filters[0].windows.chunks(B::LANES).enumerate() {
            for plane in 0..self.planes {
                for first in (0..vectors).step_by(STRIP) {
                    let len = STRIP.min(vectors - first);
                    self.add_rows(simd, rows, plane, first..first + len);
                    // One plane, as a constant, spares a bounds check for each vector.
                    match self.planes {
                        1 => self.turn::<N>(simd, 0, 1, first..first + len),
                        planes => self.turn::<N>(simd, plane, planes, first..first + len),
                    }
                }
            }
            match self.from.channels {
                3 => self.add_columns::<3>(simd),
                channels if channels % GROUP == 0 => self.add_columns::<GROUP>(simd),
                _ => self.add_columns::<1>(simd),
            }
            let rows = band * B::LANES..band * B::LANES + rows.len();
            for plane in 0..self.out_planes {
                match self.out_planes {
                    1 => self.turn_back::<N>(simd, 0, 1, rows.clone()),
                    planes => self.turn_back::<N>(simd, plane, planes, rows.clone()),
                }
            }
        }
    }

    /// Fills the strip with these vectors of each row.
    #[inline(always)]
    fn add_rows(
        &mut self,
        simd: impl Vectors,
        rows: &[Neighbours],
        plane: usize,
        vectors: Range<usize>,
    ) {
        let [plane_pitch, pitch, column_pitch] =
            self.from.strides.map(|stride| stride * B::STORED_BYTES);
        let (step, len) = (B::LANES * B::STORED_BYTES, vectors.len());
        let start = plane * plane_pitch + self.first_column * column_pitch + vectors.start * step;
        for (index, (row, out)) in rows.iter().zip(&mut *self.strip).enumerate() {
            let weights = self.filters[0].weights(row);
            let bytes = &self.from.bytes[row.first as usize * pitch + start..];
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
    fn turn<const N: usize>(
        &mut self,
        simd: impl Vectors,
        plane: usize,
        planes: usize,
        vectors: Range<usize>,
    ) {
        let strip = &self.strip[..2 * N];
        for index in 0..2 * vectors.len() {
            let half = |row: usize| &strip[row][index / 2 % STRIP].0[index % 2];
            let mut rows = [simd.join([half(0), half(N)]); N];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = simd.join([half(at), half(at + N)]);
            }
            let out = &mut self.stored[(2 * vectors.start + index) * N * planes + plane..]
                [..(N - 1) * planes + 1];
            for (at, column) in simd.transpose(rows).into_iter().enumerate() {
                out[at * planes] = cast(column);
            }
        }
    }

    /// `C` divides the channels.
    #[inline(always)]
    fn add_columns<const C: usize>(&mut self, simd: impl Vectors) {
        let (filter, channels) = (&self.filters[1], self.from.channels);
        let pitch = self.from.strides[2] * self.planes * VECTOR_BYTES;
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
    fn turn_back<const N: usize>(
        &mut self,
        simd: impl Vectors,
        plane: usize,
        planes: usize,
        rows: Range<usize>,
    ) {
        let [height, width] = self.filters.each_ref().map(|filter| filter.windows.len());
        let (first_row, rows, size) = (rows.start, rows.len(), B::RESULT_BYTES);
        let len = width * self.from.channels / planes;
        let out = &mut self.out[(plane * height + first_row) * len * size..][..rows * len * size];
        for at in (0..len).step_by(N) {
            // The last square overlaps the one before it.
            let at = at.min(len.saturating_sub(N));
            let vectors = &self.resized[at * planes + plane..][..(N - 1) * planes + 1];
            let mut columns = [cast(vectors[0]); N];
            for (at, column) in columns.iter_mut().enumerate() {
                *column = cast(vectors[at * planes]);
            }
            let turned = simd.transpose(columns);
            if rows == 2 * N && len >= N {
                for (row, register) in turned.into_iter().enumerate() {
                    for (side, half) in simd.split(register).into_iter().enumerate() {
                        let out = &mut out[((side * N + row) * len + at) * size..][..N * size];
                        out.copy_from_slice(&B::results(half)[..N * size]);
                    }
                }
            } else {
                put_some::<B, N>(&turned.map(cast), out, len, at);
            }
        }
    }
}

/// Writes what there is room for of two squares, at element `at` of rows of `len`.
#[inline(never)]
fn put_some<B: Blend, const N: usize>(
    squares: &[Packet; N],
    out: &mut [u8],
    len: usize,
    at: usize,
) {
    let size = B::RESULT_BYTES;
    for (row, out) in out.chunks_exact_mut(len * size).enumerate() {
        let results = B::results(squares[row % N].0[row / N]);
        if len >= N {
            out[at * size..][..N * size].copy_from_slice(&results[..N * size]);
        } else {
            out.copy_from_slice(&results[..len * size]);
        }
    }
}
