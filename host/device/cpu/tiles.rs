//! Fetches an image's pixels in the order of their delivery: cropped, flipped and resized.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use gpufeed_kernels::{Element, Geometry, Placement, Taps};

use super::arithmetic::TILE;
use super::picker::{HALF, NOWHERE, Picker};
use crate::device::gather::Unaligned;
use crate::system::vectorised;
use crate::transform::Image;

/// Bytes are picked in whole groups, so a tile has room to spare.
const ROOM: usize = TILE + 2 * HALF;
/// How far ahead of the delivered line the stored ones are prefetched.
const LINES_AHEAD: i32 = 2;

#[repr(align(32))]
struct Tile([f32; ROOM]);

impl Tile {
    const ZEROS: Self = Self([0.0; ROOM]);
}

/// Takes the bytes of at most `TILE` elements, with the place of the first in the delivered row.
type Sink<'a> = dyn FnMut(usize, &[u8]) + 'a;

pub struct Tiler<S> {
    image: Image,
    geometry: Geometry,
    /// A delivered image is this many planes, with this many channels in each pixel.
    planes: usize,
    interleaved: usize,
    stored: PhantomData<S>,
}

/// Some of the columns of one image: at most a tile's worth in each line.
struct Stripe<'a> {
    stored: &'a [u8],
    placement: &'a Placement,
    columns: Range<usize>,
}

impl<S: Element> Tiler<S> {
    pub fn new(image: &Image) -> Self {
        let interleaved = if image.channels_last { image.channels } else { 1 };
        Self {
            image: image.clone(),
            geometry: image.geometry(),
            planes: image.channels / interleaved,
            interleaved,
            stored: PhantomData,
        }
    }

    /// Whether the image is resized. Its tiles are then of `f32`, and not of `S`.
    pub fn resizes(&self) -> bool {
        self.geometry.resized_from[0] != 0
    }

    /// Gives `sink` all of the image whose random choices come from `key`.
    #[inline(never)]
    pub fn fetch(&self, stored: &[u8], key: u64, sink: &mut Sink) {
        let (placement, width) = (&self.image.placement(key), self.image.size[1]);
        let last_column = self.image.stored_sides()[1] as usize - 1;
        let line_len = last_column * self.geometry.strides[2] as usize + self.interleaved;
        let (mut picker, most) = (Picker::new(line_len * size_of::<S>()), TILE / self.interleaved);
        for first in (0..width).step_by(most) {
            let stripe = Stripe { stored, placement, columns: first..width.min(first + most) };
            picker.clear();
            vectorised(
                #[inline(always)]
                || match self.resizes() {
                    true => self.resized(&stripe, &mut picker, sink),
                    false => self.moved(&stripe, &mut picker, sink),
                },
            );
        }
    }

    /// Where an element lies in a line. Its channel counts only if the delivered ones are last.
    #[inline(always)]
    fn place(&self, column: Option<i32>, channel: usize) -> u32 {
        let element = |x| x as u32 * self.geometry.strides[2] + channel as u32;
        column.map_or(NOWHERE, |x| element(x) * size_of::<S>() as u32)
    }

    /// The stored bytes from a line's start on.
    #[inline(always)]
    fn line<'a>(&self, stripe: &Stripe<'a>, plane: usize, y: i32) -> &'a [u8] {
        let [plane_stride, y_stride, _] = self.geometry.strides.map(|stride| stride as usize);
        &stripe.stored[(plane * plane_stride + y as usize * y_stride) * size_of::<S>()..]
    }

    /// Delivers the stripe, whose elements are `E`. `fill` puts a plane's line at the start of its bytes.
    #[inline(always)]
    fn lines<E: Element>(
        &self,
        stripe: &Stripe,
        sink: &mut Sink,
        mut fill: impl FnMut(usize, i32, &mut [u8]),
    ) {
        let [height, width] = self.image.size;
        let (len, size) = (stripe.columns.len() * self.interleaved, size_of::<E>());
        // Short lines are laid end to end, and delivered as one.
        let together = if stripe.columns.len() == width { TILE / len } else { 1 };
        let mut tile = Tile::ZEROS;
        let tile = cast_slice_mut(&mut tile.0);
        for plane in 0..self.planes {
            for first in (0..height).step_by(together) {
                let count = together.min(height - first);
                for line in 0..count {
                    fill(plane, (first + line) as i32, &mut tile[line * len * size..]);
                }
                let start =
                    ((plane * height + first) * width + stripe.columns.start) * self.interleaved;
                sink(start, &tile[..count * len * size]);
            }
        }
    }

    #[inline(always)]
    fn moved(&self, stripe: &Stripe, picker: &mut Picker, sink: &mut Sink) {
        let [rows, columns] = &stripe.placement.before;
        let (len, half) = (stripe.columns.len() * self.interleaved, HALF / size_of::<S>());
        let mut places = [NOWHERE; ROOM];
        for channel in 0..self.interleaved {
            for (pixel, x) in stripe.columns.clone().enumerate() {
                places[pixel * self.interleaved + channel] =
                    self.place(columns.source(x as i32), channel);
            }
        }
        for at in (0..len).step_by(2 * half) {
            picker.push::<S>([&places[at..], &places[at + half..]]);
        }
        let ahead = (rows.step * LINES_AHEAD) as isize
            * self.geometry.strides[1] as isize
            * size_of::<S>() as isize;
        self.lines::<S>(
            stripe,
            sink,
            #[inline(always)]
            |plane, y, out| match rows.source(y) {
                Some(y) => {
                    let line = self.line(stripe, plane, y);
                    picker.pick(line, line.as_ptr().wrapping_offset(ahead), out, [2 * HALF, HALF]);
                }
                None => out[..len * size_of::<S>()].fill(0),
            },
        );
    }

    /// Each stored line is resized once, and then blended with its neighbour.
    #[inline(always)]
    fn resized(&self, stripe: &Stripe, picker: &mut Picker, sink: &mut Sink) {
        let len = stripe.columns.len() * self.interleaved;
        let (mut weights, mut places) = (Tile::ZEROS, [[NOWHERE; ROOM]; 2]);
        for (pixel, x) in stripe.columns.clone().enumerate() {
            let taps = self.geometry.taps::<1>(stripe.placement, x as i32).unwrap_or_default();
            for channel in 0..self.interleaved {
                let at = pixel * self.interleaved + channel;
                weights.0[at] = taps.weight;
                [places[0][at], places[1][at]] =
                    taps.sources.map(|column| self.place(column, channel));
            }
        }
        for at in (0..len).step_by(HALF / size_of::<S>()) {
            picker.push::<S>([&places[0][at..], &places[1][at..]]);
        }

        let mut picked = [[0.0_f32; ROOM]; 2];
        // Even and odd stored lines each have a buffer, so two neighbours never displace each
        // other. The third buffer stays zero, for padding.
        let (mut resized, mut held) = ([Tile::ZEROS; 3], [None; 2]);
        self.lines::<f32>(
            stripe,
            sink,
            #[inline(always)]
            |plane, y, out| {
                let taps = self.geometry.taps::<0>(stripe.placement, y).unwrap_or_default();
                let slots = taps.sources.map(|source| source.map_or(2, |y| y as usize % 2));
                let later =
                    self.geometry.taps::<0>(stripe.placement, y + LINES_AHEAD).unwrap_or_default();
                for ((slot, y), later) in slots.into_iter().zip(taps.sources).zip(later.sources) {
                    let Some(y) = y.filter(|&y| held[slot] != Some((plane, y))) else { continue };
                    held[slot] = Some((plane, y));
                    let [line, later] =
                        [y, later.unwrap_or(y)].map(|y| self.line(stripe, plane, y));
                    let sides = cast_slice_mut(picked.as_flattened_mut());
                    picker.pick(line, later.as_ptr(), sides, [HALF, 4 * ROOM]);
                    let [left, right] =
                        picked.each_ref().map(|side| Unaligned::<S>::from_bytes(cast_slice(side)));
                    let pairs = left.iter().zip(right).zip(&weights.0);
                    for (out, ((&Unaligned(left), &Unaligned(right)), &weight)) in
                        resized[slot].0[..len.next_multiple_of(32)].iter_mut().zip(pairs)
                    {
                        *out = Taps::between(left.to_f32(), right.to_f32(), weight);
                    }
                }
                let pairs = resized[slots[0]].0.iter().zip(&resized[slots[1]].0);
                for (out, (&upper, &lower)) in
                    out[..4 * len].as_chunks_mut().0.iter_mut().zip(pairs)
                {
                    *out = Taps::between(upper, lower, taps.weight).to_ne_bytes();
                }
            },
        );
    }
}
