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

    /// No resized position is made of more.
    pub(super) fn most_taps(&self) -> usize {
        if self.antialias { (2 * self.from.len()).div_ceil(self.len).max(2) } else { 2 }
    }
}

/// Places along an axis, counted from the start of the box. A position of the full size is
/// `2 * len` long, and a resized one `2 * from.len()`.
struct Ruler {
    /// Half of a resized position.
    half: i64,
    /// Where the source's first position has its middle, and how far it is to the next.
    first: i64,
    step: i64,
    /// The distance at which a weight comes to 0.
    reach: i64,
}

impl Ruler {
    fn new(scaling: &Scaling, origin: usize, shrink: usize) -> Self {
        let (half, len) = (scaling.from.len() as i64, scaling.len as i64);
        let step = 2 * len * shrink as i64;
        let first = 2 * len * (origin as i64 - scaling.from.start as i64) + step / 2;
        Self { half, first, step, reach: if scaling.antialias { step.max(2 * half) } else { step } }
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
        scaling.part.len() * (size_of::<Neighbours>() + scaling.most_taps() * size_of::<u32>())
    }

    pub fn kept(&self) -> usize {
        self.windows.capacity() * size_of::<Neighbours>()
            + self.weights.capacity() * size_of::<u32>()
    }

    /// For a source of `size` positions from `origin` on, each of which stands for `shrink`.
    pub fn set(
        &mut self,
        scaling: &Scaling,
        origin: usize,
        size: usize,
        shrink: usize,
        is_fixed: bool,
    ) {
        let ruler = Ruler::new(scaling, origin, shrink);
        let Ruler { step, reach, .. } = ruler;
        let box_end = ruler.middle(scaling.len) - ruler.half;
        // A shrunk position counts if any of it is in the box.
        let lowest = ruler.first_after(-step / 2).max(0);
        let highest = ruler.first_after(box_end + step / 2 - 1).min(size as i64) - 1;

        self.windows.clear();
        self.windows.reserve_exact(scaling.part.len());
        let room = scaling.part.len() * scaling.most_taps();
        self.weights.reserve_exact(room.saturating_sub(self.weights.len()));
        self.weights.resize(room.max(self.weights.len()), 0);

        let (start, mut used) = (ruler.middle(scaling.part.start), 0);
        let (firsts, ends) =
            (ruler.firsts_after(start - reach), ruler.firsts_after(start + reach - 1));
        for ((resized, first), end) in scaling.part.clone().zip(firsts).zip(ends) {
            let first = first.max(lowest).min(highest);
            let len = (end.min(highest + 1) - first).max(1) as usize;
            let weights = &mut self.weights[used..][..len];
            let (middle, mut place, mut sum) =
                (ruler.middle(resized), ruler.first + first * step, 0.0);
            for slot in &mut *weights {
                let mut weight = (reach - (place - middle).abs()).max(1) as f32;
                if shrink > 1 {
                    weight *= ((place + step / 2).min(box_end) - (place - step / 2).max(0)) as f32;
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
