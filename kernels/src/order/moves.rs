//! An image's crops and flips, drawn from its key and composed.

use super::{below, derive};
use crate::{Placement, Span};

const RANDOM_CROP: u32 = 0;
const CENTRE_CROP: u32 = 1;
const FLIP: u32 = 2;
const RESIZE: u32 = 3;
const SKIP: u32 = 4;
/// A flip draws one of this many numbers, all of which are exact in `f64`.
const FLIP_STEPS: u64 = 1 << 53;

/// A crop, flip or resize, laid out alike on the host and on a GPU.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PlainMove {
    kind: u32,
    /// A crop's padding, a flip's axis, or the draws to skip.
    detail: i32,
    size: [i32; 2],
    /// A flip happens if its draw is below this.
    threshold: u64,
}

impl PlainMove {
    /// A random crop has a padding. A centre crop pads as much as it must.
    #[inline]
    pub fn crop(size: [usize; 2], padding: Option<usize>) -> Self {
        let kind = if padding.is_some() { RANDOM_CROP } else { CENTRE_CROP };
        Self { kind, detail: padding.unwrap_or(0) as i32, ..Self::resize(size) }
    }

    /// A flip of the rows (0) or the columns (1).
    #[inline]
    pub fn flip(axis: usize, probability: f64) -> Self {
        let exact = probability * FLIP_STEPS as f64;
        let threshold = exact as u64 + u64::from(((exact as u64) as f64) < exact);
        Self { kind: FLIP, detail: axis as i32, threshold, ..Self::default() }
    }

    /// Leaves out draws that are used elsewhere.
    #[inline]
    pub fn skip(draws: u32) -> Self {
        Self { kind: SKIP, detail: draws as i32, ..Self::default() }
    }

    /// A resize, of which a chain has at most one.
    #[inline]
    pub fn resize(size: [usize; 2]) -> Self {
        Self { kind: RESIZE, size: [size[0] as i32, size[1] as i32], ..Self::default() }
    }
}

/// The placement of an image of `size`, whose random choices come from `key`.
#[inline(always)]
pub fn place(size: [i32; 2], moves: impl Iterator<Item = PlainMove>, key: u64) -> Placement {
    let mut draws = Draws { key, count: 0 };
    let (mut rows, mut columns) = (Axis::whole(size[0]), Axis::whole(size[1]));
    // Choosing between two arrays at the end would put both on a GPU thread's stack.
    let (mut before, mut is_resized) = ([rows.span, columns.span], false);
    for next in moves {
        if next.kind <= CENTRE_CROP {
            rows.crop(&next, next.size[0], &mut draws);
            columns.crop(&next, next.size[1], &mut draws);
        } else if next.kind == RESIZE {
            is_resized = true;
            (rows, columns) = (Axis::whole(next.size[0]), Axis::whole(next.size[1]));
        } else if next.kind == SKIP {
            draws.count += next.detail as u64;
        } else if draws.below(FLIP_STEPS) < next.threshold {
            (rows, columns) = (rows.flipped(next.detail == 0), columns.flipped(next.detail == 1));
        }
        if !is_resized {
            before = [rows.span, columns.span];
        }
    }
    Placement { before, after: [rows.span, columns.span] }
}

struct Draws {
    key: u64,
    count: u64,
}

impl Draws {
    #[inline(always)]
    fn below(&mut self, bound: u64) -> u64 {
        self.count += 1;
        below(derive(self.key, self.count - 1), bound)
    }
}

#[derive(Clone, Copy)]
struct Axis {
    span: Span,
    len: i32,
}

impl Axis {
    #[inline(always)]
    fn whole(len: i32) -> Self {
        Self { span: Span { offset: 0, step: 1, low: 0, high: len }, len }
    }

    #[inline(always)]
    fn crop(&mut self, crop: &PlainMove, len: i32, draws: &mut Draws) {
        let (spare, padding) = (self.len - len, crop.detail);
        let start = match crop.kind {
            RANDOM_CROP => draws.below((spare + 2 * padding) as u64 + 1) as i32 - padding,
            // As torchvision rounds: a half goes to the even side.
            _ if spare >= 0 => spare / 2 + (spare & (spare / 2) & 1),
            _ => spare / 2,
        };
        let span = &mut self.span;
        (span.offset, self.len) = (span.offset + span.step * start, len);
        // What is cut off stays out of sight if a later crop pads.
        let last = span.offset + span.step * (len - 1);
        (span.low, span.high) =
            (span.low.max(span.offset.min(last)), span.high.min(span.offset.max(last) + 1));
    }

    #[inline(always)]
    fn flipped(mut self, is_flipped: bool) -> Self {
        if is_flipped {
            self.span.offset += self.span.step * (self.len - 1);
            self.span.step = -self.span.step;
        }
        self
    }
}
