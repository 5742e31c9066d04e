//! What crops and flips show of an image.

use gpufeed_kernels::Span;

use crate::picture::{Area, Pixels};

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub spans: [Span; 2],
    pub size: [usize; 2],
}

impl Frame {
    /// The part of the image that it shows, unless it is all padding.
    pub fn shown(&self) -> Option<Area> {
        let is_empty = self.spans.iter().any(|span| span.low >= span.high);
        (!is_empty).then(|| self.spans.map(|span| span.low as usize..span.high as usize))
    }

    pub fn is_padded(&self) -> bool {
        self.spans.iter().zip(self.size).any(|(span, len)| span.high - span.low < len as i32)
    }

    pub fn is_flipped(&self) -> [bool; 2] {
        self.spans.map(|span| span.step < 0)
    }

    /// The frame that shows only this area of it.
    pub fn cropped(mut self, area: &Area) -> Self {
        for ((span, len), part) in self.spans.iter_mut().zip(&mut self.size).zip(area) {
            (span.offset, *len) = (span.offset + span.step * part.start as i32, part.len());
            let last = span.offset + span.step * (*len as i32 - 1);
            span.low = span.low.max(span.offset.min(last));
            span.high = span.high.min(span.offset.max(last) + 1);
        }
        self
    }

    /// Shows the same, of an image of `size` that has been mirrored along these axes.
    pub fn mirrored(mut self, axes: [bool; 2], size: [usize; 2]) -> Self {
        for axis in (0..2).filter(|&axis| axes[axis]) {
            let (Span { offset, step, low, high }, len) = (self.spans[axis], size[axis] as i32);
            self.spans[axis] =
                Span { offset: len - 1 - offset, step: -step, low: len - high, high: len - low };
        }
        self
    }

    /// Fills `out`, with no gaps. `from` has what is shown, at its full size.
    pub fn copy(&self, from: &Pixels, channels_last: bool, out: &mut [u8]) {
        let element = from.dtype.size();
        let [plane_stride, line_stride, pixel_stride] = from.strides.map(|it| it * element);
        let pixel = if channels_last { from.channels * element } else { element };
        let ([rows, columns], [height, width]) = (self.spans, self.size);
        if self.is_padded() {
            out.fill(0);
        }
        let Some([_, shown]) = self.shown() else { return };
        let first = if columns.step > 0 { columns.low } else { columns.high - 1 };
        let skipped = ((first - columns.offset) * columns.step) as usize;
        for (number, out) in out.chunks_exact_mut(width * pixel).enumerate() {
            let Some(row) = rows.source((number % height) as i32) else { continue };
            let start = number / height * plane_stride
                + (row as usize - from.origin[0]) * line_stride
                + (shown.start - from.origin[1]) * pixel_stride;
            let line = &from.bytes[start..][..(shown.len() - 1) * pixel_stride + pixel];
            let out = &mut out[skipped * pixel..][..shown.len() * pixel];
            match (columns.step > 0, pixel) {
                (true, _) if pixel_stride == pixel => out.copy_from_slice(line),
                (is_forwards, 1) => copy_pixels(line, pixel_stride, 1, is_forwards, out),
                (is_forwards, 3) => copy_pixels(line, pixel_stride, 3, is_forwards, out),
                (is_forwards, _) => copy_pixels(line, pixel_stride, pixel, is_forwards, out),
            }
        }
    }
}

#[inline(always)]
fn copy_pixels(line: &[u8], stride: usize, bytes: usize, is_forwards: bool, out: &mut [u8]) {
    let copy = |(out, pixel): (&mut [u8], &[u8])| out.copy_from_slice(&pixel[..bytes]);
    match is_forwards {
        true => out.chunks_exact_mut(bytes).zip(line.chunks(stride)).for_each(copy),
        false => out.chunks_exact_mut(bytes).rev().zip(line.chunks(stride)).for_each(copy),
    }
}
