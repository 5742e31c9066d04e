//! Which positions make each resized one, and with what weights.
//!
//! A weight falls off in a straight line from the resized position's middle. Distances are whole
//! numbers, so no rounding decides which positions count.

use std::ops::Range;

/// A resize along one axis.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// The positions of the full size that are resized. None outside them counts.
    pub from: Range<usize>,
    /// How many they become.
    pub len: usize,
    /// Those of the `len` that are wanted. Not empty.
    pub part: Range<usize>,
    /// Whether shrinking averages all positions, and not only the nearest two.
    pub antialias: bool,
}

impl Scaling {
    /// The positions within `from` that `part` is made of.
    pub fn needs(&self) -> Range<usize> {
        let ruler = Ruler::new(self, 0, 1);
        let [first, last] = [self.part.start, self.part.end - 1].map(|at| ruler.middle(at));
        let start = ruler.first_after(first - ruler.reach).max(self.from.start as i64);
        let end = ruler.first_after(last + ruler.reach - 1).min(self.from.end as i64);
        start as usize..end as usize
    }
}

/// Places along an axis, counted from the start of the box, in a unit that makes all of them whole.
pub struct Ruler {
    /// The resized positions that are wanted.
    part: Range<usize>,
    /// No resized position is made of more positions of the full size.
    pub most_taps: usize,
    /// Half of a resized position.
    half: i64,
    /// Where the source's first position has its middle, and how far it is to the next.
    first: i64,
    step: i64,
    /// The distance at which a weight comes to 0.
    reach: i64,
    /// Nothing outside these places counts.
    limits: Range<i64>,
    is_shrunk: bool,
}

impl Ruler {
    /// The source begins at `origin` of the whole image, and each of its positions stands for
    /// `shrink` of the image's.
    pub fn new(scaling: &Scaling, origin: usize, shrink: usize) -> Self {
        let (half, unit) = (scaling.from.len() as i64, 2 * scaling.len as i64);
        let step = unit * shrink as i64;
        let averaged = if scaling.antialias { 2 * scaling.from.len() } else { 0 };
        Self {
            part: scaling.part.clone(),
            most_taps: averaged.div_ceil(scaling.len).max(2),
            half,
            first: unit * (origin as i64 - scaling.from.start as i64) + step / 2,
            step,
            reach: step.max(averaged as i64),
            limits: 0..unit * half,
            is_shrunk: shrink > 1,
        }
    }

    /// An antialiased ruler for a box whose edges may lie between pixels. The pixels beside the box
    /// count too.
    pub fn fractional(edges: &Range<f64>, len: usize, origin: usize, shrink: usize) -> Self {
        const PARTS: usize = 1 << 12;
        let [start, end] =
            [edges.start, edges.end].map(|edge| (edge * PARTS as f64).round() as usize);
        let fine = Scaling { from: start..end.max(start + 1), len, part: 0..len, antialias: true };
        Self {
            most_taps: (2 * fine.from.len()).div_ceil(len * PARTS).max(2),
            limits: i64::MIN / 2..i64::MAX / 2,
            is_shrunk: false,
            ..Self::new(&fine, origin * PARTS, shrink * PARTS)
        }
    }

    fn middle(&self, resized: usize) -> i64 {
        (2 * resized as i64 + 1) * self.half
    }

    /// The source's first position whose middle lies after `place`.
    fn first_after(&self, place: i64) -> i64 {
        (place - self.first).div_euclid(self.step) + 1
    }

    /// The same for `place` and for each resized position further on, without a division for each.
    fn firsts_after(&self, place: i64) -> impl Iterator<Item = i64> {
        let (step, whole, part) = (self.step, 2 * self.half / self.step, 2 * self.half % self.step);
        let (mut next, mut rest) = (self.first_after(place), (place - self.first).rem_euclid(step));
        std::iter::repeat_with(move || {
            let (first, carry) = (next, i64::from(rest + part >= step));
            (next, rest) = (next + whole + carry, rest + part - carry * step);
            first
        })
    }
}

/// The neighbouring positions of the source that make one resized position.
#[derive(Clone, Copy)]
pub struct Neighbours {
    pub first: u32,
    pub len: u32,
    /// Where their weights begin.
    weights: u32,
}

#[derive(Default)]
pub struct Filter {
    /// One for each wanted position. Neither their starts nor their ends ever go back.
    pub windows: Vec<Neighbours>,
    /// The bits of an `f32`, or a number of 65,535ths in each half.
    weights: Vec<u32>,
}

impl Filter {
    pub fn memory(scaling: &Scaling) -> usize {
        scaling.part.len()
            * (size_of::<Neighbours>() + Ruler::new(scaling, 0, 1).most_taps * size_of::<u32>())
    }

    pub fn kept(&self) -> usize {
        self.windows.capacity() * size_of::<Neighbours>()
            + self.weights.capacity() * size_of::<u32>()
    }

    /// Computes the windows and their weights for a source of `size` positions.
    pub fn set(&mut self, ruler: &Ruler, size: usize, is_fixed: bool) {
        let &Ruler { step, reach, ref part, ref limits, .. } = ruler;
        // A shrunk position counts for as much of it as is in the box.
        let lowest = ruler.first_after(limits.start - step / 2).max(0);
        let highest = ruler.first_after(limits.end + step / 2 - 1).min(size as i64) - 1;

        self.windows.clear();
        self.windows.reserve_exact(part.len());
        let room = part.len() * ruler.most_taps;
        self.weights.reserve_exact(room.saturating_sub(self.weights.len()));
        self.weights.resize(room.max(self.weights.len()), 0);

        let (start, mut used) = (ruler.middle(part.start), 0);
        let (firsts, ends) =
            (ruler.firsts_after(start - reach), ruler.firsts_after(start + reach - 1));
        for ((resized, first), end) in part.clone().zip(firsts).zip(ends) {
            let first = first.max(lowest).min(highest);
            let len = (end.min(highest + 1) - first).max(1) as usize;
            let weights = &mut self.weights[used..][..len];
            let (middle, mut place, mut sum) =
                (ruler.middle(resized), ruler.first + first * step, 0.0);
            for slot in &mut *weights {
                let mut weight = (reach - (place - middle).abs()).max(1) as f32;
                if ruler.is_shrunk {
                    weight *= ((place + step / 2).min(limits.end)
                        - (place - step / 2).max(limits.start))
                        as f32;
                }
                (*slot, place, sum) = (weight.to_bits(), place + step, sum + f64::from(weight));
            }
            normalise(weights, sum, is_fixed);
            self.windows.push(Neighbours {
                first: first as u32,
                len: len as u32,
                weights: used as u32,
            });
            used += len;
        }
    }

    #[inline(always)]
    pub fn weights(&self, window: &Neighbours) -> &[u32] {
        &self.weights[window.weights as usize..][..window.len as usize]
    }

    /// The source's positions that count.
    pub fn span(&self) -> Range<usize> {
        let last = self.windows[self.windows.len() - 1];
        self.windows[0].first as usize..(last.first + last.len) as usize
    }
}

#[inline(always)]
fn normalise(weights: &mut [u32], sum: f64, is_fixed: bool) {
    if !is_fixed {
        for weight in weights {
            *weight = ((f64::from(f32::from_bits(*weight)) / sum) as f32).to_bits();
        }
        return;
    }
    // The running sum is rounded, and not each weight, so that a plain area keeps its value.
    let (scale, mut running, mut given) = (f64::from(u16::MAX) / sum, 0.0, 0);
    for weight in weights {
        running += f64::from(f32::from_bits(*weight));
        // Adding 2^52 leaves the nearest whole number in the low bits.
        let total = (running * scale + (1_u64 << 52) as f64).to_bits() as u32;
        (*weight, given) = ((total - given) * 0x1_0001, total);
    }
}
