//! The chunk shuffle of a lottery.
//!
//! A pass of a stratum is its stints in a drawn order, each read forwards. The spans that an epoch takes
//! of the strata's streams are laid end to end and cut into lanes. So most lanes stay with one
//! stratum, and the open chunks are fewer than the lanes and the strata together. A lane that has a
//! *leg* of several strata takes turns among them, in rounds. At any turn, a stratum then has its
//! share of the lanes to within about one.

use std::ops::Range;
use std::sync::Arc;

use gpufeed_kernels::order::{Cut, Permutation, below, derive};

use super::{Lottery, Quotas};
use crate::order::chunks::stints::{self, Grain, Stagger, Stint};
use crate::order::{ChunkGrid, Order};

/// A stratum with less than a lane's rows comes at least this often in an epoch.
const LEAST_ROUNDS: u64 = 16;
/// A round has about this many pieces, if that makes more rounds.
const ROUND_PIECES: u64 = 4;

/// A lane's span of a stratum's stream.
#[derive(Clone, Copy)]
struct StreamLeg {
    stratum: usize,
    /// Where the span begins, counted from the start of the quota's first pass.
    start: u64,
    rows: u64,
    /// The rows before its first whole stint. They come last, since reaching them is slow.
    lead: u64,
}

/// Where one index of a leg leads.
struct LegSpot {
    row: u64,
    stint: Range<u64>,
    /// The stint's rows that the leg goes through without a jump.
    reach: Range<u64>,
    /// The key of the pass that it lies in.
    key: u64,
}

pub struct DrawnChunks {
    grid: Arc<ChunkGrid>,
    grain: Grain,
    stints: Vec<Stint>,
    /// For each stratum, which of the stints are its first pass and its last, and that pass's number.
    /// Only those two go on in other epochs. A pass between them is the first, begun at a drawn stint.
    passes: Vec<([Range<usize>; 2], u64)>,
    legs: Vec<StreamLeg>,
    /// Which of the legs each lane has.
    lanes: Vec<Range<usize>>,
}

impl DrawnChunks {
    /// `enter` must give it an epoch before it is used.
    pub fn new(order: &Order, lottery: &Lottery, grid: &Arc<ChunkGrid>) -> Self {
        let (grain, [lanes, strata, stints]) = Self::sizes(order, lottery);
        Self {
            grid: Arc::clone(grid),
            grain,
            stints: Vec::with_capacity(stints),
            passes: Vec::with_capacity(strata),
            legs: Vec::with_capacity(lanes + strata),
            lanes: vec![0..0; lanes],
        }
    }

    /// The memory that `new` allocates.
    pub fn bytes(order: &Order, lottery: &Lottery) -> usize {
        let (_, [lanes, strata, stints]) = Self::sizes(order, lottery);
        lanes * size_of::<(Range<usize>, StreamLeg)>()
            + strata * size_of::<([Range<usize>; 2], u64, StreamLeg)>()
            + stints * size_of::<Stint>()
    }

    fn sizes(order: &Order, lottery: &Lottery) -> (Grain, [usize; 3]) {
        let (distinct, strata) = (lottery.distinct_rows, lottery.strata.len());
        let grain = Grain::new(distinct, order.piece_rows(distinct.min(lottery.rows())));
        let lanes = order.lanes.min(lottery.rows()) as usize;
        (grain, [lanes, strata, 2 * grain.most_stints(distinct, strata as u64)])
    }

    /// Follows `quotas` into its epoch.
    pub fn enter(&mut self, quotas: &Quotas) {
        self.stints.clear();
        self.passes.clear();
        for (number, (stratum, quota)) in quotas.lottery.strata.iter().zip(&quotas.each).enumerate()
        {
            let (places, first_row) = (quotas.places(number), stratum.row(0));
            let (last, _) = quota.locate(quota.start + (places.end - places.start).max(1) - 1);
            let both = [0, last].map(|passes| {
                let (first, rows) = (self.stints.len(), first_row..first_row + stratum.len);
                self.grain.cut(&self.grid, rows, Stagger::NONE, &mut self.stints);
                stints::draw(&mut self.stints[first..], 0, !quota.pass_key(passes));
                first..self.stints.len()
            });
            self.passes.push((both, last));
        }

        self.legs.clear();
        let mut stratum = 0;
        for (lane, mut share) in
            stints::shares(quotas.lottery.rows(), quotas.order.lanes, quotas.key)
        {
            let first = self.legs.len();
            while !share.is_empty() {
                let places = quotas.places(stratum);
                if places.end <= share.start {
                    stratum += 1;
                    continue;
                }
                let start = quotas.each[stratum].start + (share.start - places.start);
                let rows = share.end.min(places.end) - share.start;
                let leg = StreamLeg { stratum, start, rows, lead: 0 };
                let LegSpot { row, stint, .. } = self.spot(quotas, &leg, 0);
                let lead = (stint.end - row) % (stint.end - stint.start);
                self.legs.push(StreamLeg { lead: if lead < rows { lead } else { 0 }, ..leg });
                share.start += rows;
            }
            self.lanes[lane as usize] = first..self.legs.len();
        }
    }

    fn spot(&self, quotas: &Quotas, leg: &StreamLeg, index: u64) -> LegSpot {
        let at = (index + leg.lead) % leg.rows;
        let part = if at < leg.lead { 0..leg.lead } else { leg.lead..leg.rows };
        let (quota, (both, last)) = (&quotas.each[leg.stratum], &self.passes[leg.stratum]);
        let (passes, mut within) = quota.locate(leg.start + at);
        let (list, key) =
            (&self.stints[both[usize::from(passes == *last)].clone()], quota.pass_key(passes));
        if (1..*last).contains(&passes) {
            let first = below(key, list.len() as u64) as usize;
            within = (within + stints::start_of(list, first)) % quota.pass_rows;
        }
        let (stint, row) = stints::find(list, within);
        let start = stint.start.max(row.saturating_sub(at - part.start));
        LegSpot { row, reach: start..stint.end.min(row + (part.end - at)), stint, key }
    }

    /// How many of a leg's rows come before this round. A chunk that is decoded whole is not cut.
    fn before_round(&self, quotas: &Quotas, leg: &StreamLeg, round: u64, rounds: u64) -> u64 {
        let index = (u128::from(leg.rows) * u128::from(round) / u128::from(rounds)) as u64;
        if index == leg.rows {
            return index;
        }
        let LegSpot { row, reach, .. } = self.spot(quotas, leg, index);
        match self.grid.is_indivisible_at(row) {
            true => index - (row - self.grid.chunk_of(row).start.max(reach.start)),
            false => index,
        }
    }

    /// The leg that has a lane's turn, the indexes that it gives in that round, and the turn's index.
    fn leg_of(&self, quotas: &Quotas, lane: u64, turn: u64) -> (&StreamLeg, Range<u64>, u64) {
        let legs = &self.legs[self.lanes[lane as usize].clone()];
        if let [leg] = legs {
            return (leg, 0..leg.rows, turn);
        }
        let rows: u64 = legs.iter().map(|leg| leg.rows).sum();
        let rounds = (rows / self.grain.piece_rows / ROUND_PIECES).max(LEAST_ROUNDS);
        let before = |leg, round| self.before_round(quotas, leg, round, rounds);
        let (mut round, mut end, mut left) = (0, rounds, turn);
        while end - round > 1 {
            let middle = round.midpoint(end);
            match turn.checked_sub(legs.iter().map(|leg| before(leg, middle)).sum()) {
                Some(rest) => (round, left) = (middle, rest),
                None => end = middle,
            }
        }
        for leg in legs {
            let own = before(leg, round)..before(leg, end);
            match left.checked_sub(own.end - own.start) {
                Some(rest) => left = rest,
                None => return (leg, own.clone(), own.start + left),
            }
        }
        unreachable!("the round has the turn")
    }

    /// The piece that gives `lane` its row number `turn`.
    pub fn cut(&self, quotas: &Quotas, lane: u64, turn: u64) -> Cut {
        let (leg, round, index) = self.leg_of(quotas, lane, turn);
        let LegSpot { row, stint, reach, key } = self.spot(quotas, leg, index);
        let piece = self.grain.piece(&self.grid, stint, row, Stagger(lane, quotas.order.lanes));
        let before = (row - piece.start.max(reach.start)).min(index - round.start);
        let after = (piece.end.min(reach.end) - row).min(round.end - index);
        Cut {
            first_row: row - before,
            rows: before + after,
            first_turn: turn - before,
            within: Some(Permutation::new(before + after, derive(key, row - before))),
        }
    }
}
