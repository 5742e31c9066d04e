//! One epoch of a lottery: how many rows each stratum gives, and where they lie among the others'.
//!
//! A stratum's rows are an endless stream of passes, and each epoch takes the next stretch of it.
//! The epoch's *places* go to the strata through a tree of forks, so that every span of places has
//! about the epoch's proportions, and has a span of each stream.

use std::ops::Range;
use std::sync::Arc;

use gpufeed_kernels::order::{derive, round_hash};

use super::lottery::{FRACTION_BITS, Lottery};
use crate::order::{Order, Shuffle};

const ONE: u128 = 1 << FRACTION_BITS;
/// Each epoch moves the point at which quotas are rounded on by the golden ratio. The step is odd,
/// so the point takes every value in turn, and each stratum gets exactly what is expected.
const STEP: u128 = 0x9e37_79b9;
/// Keeps these keys apart from those of a plain order.
const SALT: u64 = 0x6472_6177;

/// The stretch of a stratum's stream that an epoch takes.
#[derive(Clone, Copy)]
pub struct Quota {
    /// The rows in a pass. Weighted rows are drawn anew in each epoch, which is then one pass.
    pub pass_rows: u64,
    /// How far into its first pass it begins.
    pub start: u64,
    first_pass: u64,
    key: u64,
}

impl Quota {
    /// The key of the pass that comes so many after its first.
    #[inline]
    pub fn pass_key(&self, passes: u64) -> u64 {
        derive(self.key, self.first_pass.wrapping_add(passes))
    }

    /// The passes that lie before `index`, which counts from the start of the first, and what is left.
    #[inline]
    pub fn locate(&self, index: u64) -> (u64, u64) {
        match index < self.pass_rows {
            true => (0, index),
            false => (index / self.pass_rows, index % self.pass_rows),
        }
    }
}

/// Divides places between two sides. They are cut into as many equal parts as the smaller side gets,
/// and it gets one at random from each. Picking for the larger would leave it evenly spaced gaps,
/// which some ranks would keep meeting.
#[derive(Clone, Copy, Default)]
struct Fork {
    picked: u64,
    picks_left: bool,
    /// Their share of all places times 2^64, rounded up.
    ratio: u64,
}

impl Fork {
    fn new(left: u64, all: u64) -> Self {
        let picked = left.min(all - left);
        let ratio = (u128::from(picked) << 64).div_ceil(all.max(1).into()) as u64;
        Self { picked, picks_left: picked == left, ratio }
    }

    /// How many of the first `places` go left.
    #[inline]
    fn lefts(&self, places: u64, hash: impl FnOnce(u64) -> u64) -> u64 {
        let product = u128::from(places) * u128::from(self.ratio);
        let (part, within) = ((product >> 64) as u64, product as u64);
        let picked = (part + u64::from(within >= hash(part).max(self.ratio))).min(self.picked);
        if self.picks_left { picked } else { places - picked }
    }
}

/// Strata that are interleaved, and their positions.
pub struct Section {
    pub strata: Range<usize>,
    pub positions: Range<u64>,
}

pub struct Quotas {
    pub lottery: Arc<Lottery>,
    pub order: Order,
    /// The key that decides how the strata are interleaved.
    pub key: u64,
    pub each: Vec<Quota>,
    pub sections: Vec<Section>,
    /// For each stratum, the epoch's rows from all strata before it. One more entry has the total.
    sums: Vec<u64>,
    /// The tree of forks. A fork's index is the number of the first stratum on its right side.
    forks: Vec<Fork>,
}

impl Quotas {
    /// `enter` must give it an epoch before it is used.
    pub fn new(lottery: &Arc<Lottery>, order: Order) -> Self {
        let count = lottery.strata.len();
        Self {
            lottery: Arc::clone(lottery),
            order,
            key: 0,
            each: Vec::with_capacity(count),
            sections: Vec::with_capacity(lottery.seams.len() + 1),
            sums: Vec::with_capacity(count + 1),
            forks: vec![Fork::default(); count],
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(lottery: &Lottery) -> usize {
        lottery.strata.len() * size_of::<(Quota, u64, Fork)>()
            + (lottery.seams.len() + 1) * size_of::<Section>()
    }

    pub fn enter(&mut self, epoch: u64) {
        let [of_rounding, of_streams, of_epochs] =
            [0, 1, 2].map(|what| derive(derive(self.order.seed, SALT), what));
        let is_shuffled = self.order.shuffle != Shuffle::None;
        self.key = if is_shuffled { derive(of_epochs, epoch) } else { SALT };
        let first_point = u128::from(of_rounding) % ONE;
        let point = (first_point + u128::from(epoch) * STEP) % ONE;
        let (cycles, epochs) = (u128::from(epoch) / ONE, u128::from(epoch) % ONE);
        // The sum of `end` as each earlier epoch rounded it, and of a term that differences cancel.
        let earlier = |end: u128| cycles * end + floor_sum(epochs, ONE, STEP, end + first_point);

        self.each.clear();
        self.sums.clear();
        self.sums.push(0);
        let mut before = earlier(0);
        for (number, (stratum, &end)) in
            self.lottery.strata.iter().zip(&self.lottery.ends).enumerate()
        {
            self.sums.push(((end + point) / ONE) as u64);
            let (through, len) = (earlier(end), u128::from(stratum.len));
            let given = through - std::mem::replace(&mut before, through);
            let (pass_rows, start, first_pass) = match stratum.weights {
                Some(_) => (self.sums[number + 1] - self.sums[number], 0, epoch),
                None => (stratum.len, (given % len) as u64, (given / len) as u64),
            };
            let key = derive(of_streams, number as u64);
            self.each.push(Quota { pass_rows, start, first_pass, key });
        }

        self.sections.clear();
        let mut start = 0;
        for &end in self.lottery.seams.iter().filter(|_| !is_shuffled).chain([&self.each.len()]) {
            set_forks(&mut self.forks, &self.sums, start..end);
            let positions = self.sums[start]..self.sums[end];
            self.sections.push(Section { strata: start..end, positions });
            start = end;
        }
    }

    /// The places that a stratum would have, if the strata came one after another.
    pub fn places(&self, stratum: usize) -> Range<u64> {
        self.sums[stratum]..self.sums[stratum + 1]
    }

    /// Divides a span of the places that `strata` have. Its *slots* are numbered from `first_slot`,
    /// stratum after stratum. For each whose slots are wanted, `each` is given its number, the span of
    /// its own places, and its first slot.
    #[inline]
    pub fn divide(
        &self,
        strata: Range<usize>,
        places: Range<u64>,
        first_slot: u64,
        is_wanted: &impl Fn(Range<u64>) -> bool,
        each: &mut impl FnMut(usize, Range<u64>, u64),
    ) {
        if strata.len() == 1 {
            return each(strata.start, places, first_slot);
        }
        let middle = strata.start.midpoint(strata.end);
        let [start, end] = [places.start, places.end].map(|places| {
            self.forks[middle].lefts(places, |part| round_hash(self.key, middle as u64, part))
        });
        let right_slot = first_slot + (end - start);
        if is_wanted(first_slot..right_slot) {
            self.divide(strata.start..middle, start..end, first_slot, is_wanted, each);
        }
        let right = places.start - start..places.end - end;
        if is_wanted(right_slot..right_slot + (right.end - right.start)) {
            self.divide(middle..strata.end, right, right_slot, is_wanted, each);
        }
    }

    /// The row that has this index in one of a stratum's passes, as they are before any shuffle.
    #[inline]
    pub fn row(&self, stratum: usize, index: u64) -> u64 {
        let (own, quota) = (&self.lottery.strata[stratum], &self.each[stratum]);
        let Some(weights) = &own.weights else { return own.row(index) };
        // The line of weights is cut into equal parts, and each gives the row at a random point.
        let within = (derive(quota.pass_key(0), index) >> 11) as f64 / (1_u64 << 53) as f64;
        own.row(weights.find((index as f64 + within) / quota.pass_rows as f64))
    }
}

fn set_forks(forks: &mut [Fork], sums: &[u64], Range { start, end }: Range<usize>) {
    if end - start > 1 {
        let middle = start.midpoint(end);
        forks[middle] = Fork::new(sums[middle] - sums[start], sums[end] - sums[start]);
        set_forks(forks, sums, start..middle);
        set_forks(forks, sums, middle..end);
    }
}

/// The sum of `(step * i + first) / by` for each `i` below `count`, in the steps of Euclid's algorithm.
fn floor_sum(count: u128, by: u128, step: u128, first: u128) -> u128 {
    if count == 0 {
        return 0;
    }
    let whole = count * (count - 1) / 2 * (step / by) + count * (first / by);
    let top = step % by * count + first % by;
    whole + floor_sum(top / by, step % by, by, top % by)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::Stratum;

    #[test]
    fn each_epoch_goes_on_in_each_stream_where_the_last_one_stopped() {
        let strata = vec![Stratum::span(0, 7), Stratum::span(7, 1000), Stratum::span(1007, 3)];
        let ends = vec![ONE * 10 / 3, ONE * 999 / 10, ONE * 100];
        let lottery = Arc::new(Lottery { distinct_rows: 1010, strata, ends, seams: Vec::new() });
        let order =
            Order { shuffle: Shuffle::Full, block_rows: 1, lanes: 1, seed: 5, bucket_rows: None };
        let [mut now, mut next] = [(); 2].map(|()| Quotas::new(&lottery, order));
        let far = [1 << 20, (1 << 32) - 1, (5 << 32) - 1, 1 << 55, u64::MAX - 1];
        for epoch in (0..200).chain(far) {
            now.enter(epoch);
            next.enter(epoch + 1);
            for (stratum, (now_own, next)) in now.each.iter().zip(&next.each).enumerate() {
                let rows = now.sums[stratum + 1] - now.sums[stratum];
                let (passes, start) = now_own.locate(now_own.start + rows);
                assert_eq!((now_own.pass_key(passes), start), (next.pass_key(0), next.start));
            }
        }
    }
}
