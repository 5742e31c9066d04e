//! The block shuffle of a lottery.
//!
//! The epoch's places are cut into lanes, so each lane has a span of each stratum's stream, and no
//! two lanes read the same rows of a pass. A lane is cut into rounds of a few blocks. In a round it
//! goes through the strata one after another, so it has one piece open, however many strata there
//! are. Each lane begins its rounds at another point, so at any turn the lanes have the epoch's
//! proportions.

use gpufeed_kernels::order::{Cut, LaneLayout, Permutation, below, derive};

use super::Quotas;
use crate::order::steps::gcd;

/// The blocks in a round, for each stratum. Fewer would cut more pieces short.
const ROUND_BLOCKS: u64 = 4;
/// A stratum has about this many blocks or more, so that its passes differ in more than detail.
const LEAST_BLOCKS: u64 = 64;

pub struct DrawnLanes {
    piece_rows: u64,
    round_rows: u64,
    /// How far each lane's starting point lies after the last one's, in parts of a round. There are
    /// as many parts as lanes.
    step: u64,
}

impl DrawnLanes {
    /// No piece has more than `piece_rows`.
    pub fn new(quotas: &Quotas, piece_rows: u64) -> Self {
        let (lottery, lanes) = (&quotas.lottery, quotas.order.lanes);
        let longest = lottery.rows().div_ceil(lanes);
        let wanted = piece_rows.saturating_mul(ROUND_BLOCKS * lottery.strata.len() as u64);
        // The golden ratio spreads neighbouring lanes best. With no common factor, each part gets
        // one lane, and the lanes of a rank get evenly spaced parts.
        let step = (lanes * 618_034 / 1_000_000..).find(|&step| gcd(step, lanes) == 1);
        Self {
            piece_rows,
            round_rows: longest.div_ceil((longest / wanted).max(1)),
            step: step.expect("one more than the lanes has no factor in common with them"),
        }
    }

    /// The piece that gives `lane` its row number `turn`.
    pub fn cut(&self, quotas: &Quotas, lane: u64, turn: u64) -> Cut {
        let (lottery, lanes) = (&quotas.lottery, quotas.order.lanes);
        let (lane_rows, long_lanes) = (lottery.rows() / lanes, lottery.rows() % lanes);
        let (round, within) = (turn / self.round_rows, turn % self.round_rows);
        let first_place = lane * lane_rows + lane.min(long_lanes) + (turn - within);
        let len = self.round_rows.min(lane_rows + u64::from(lane < long_lanes) - (turn - within));
        let point = (lane * self.step % lanes).wrapping_mul(u64::MAX / lanes);
        let shifted = within + below(point.wrapping_add(derive(quotas.key, round)), len);
        let slot = shifted % len;

        let mut found = (0, 0..0, 0);
        quotas.divide(
            0..lottery.strata.len(),
            first_place..first_place + len,
            0,
            &|slots| slots.contains(&slot),
            &mut |stratum, places, first_slot| found = (stratum, places, first_slot),
        );
        let (number, places, first_slot) = found;
        let (stratum, quota) = (&lottery.strata[number], &quotas.each[number]);
        let place = places.start + (slot - first_slot);
        let (passes, index) = quota.locate(quota.start + place);

        // Blocks longer than a lane's share would put neighbouring rows in neighbouring lanes.
        let most = stratum.len.div_ceil(LEAST_BLOCKS).min(lottery.most(number).div_ceil(lanes));
        let key = quota.pass_key(passes);
        let layout = LaneLayout::new(stratum.len, self.piece_rows.min(most), 1, key);
        let block = layout.cut(0, index, |slot| layout.blocks.get(slot));
        // The piece ends with the round, with the lane's span of the stream, or with the block.
        let before = within.min(place - places.start).min(index - block.first_turn);
        let after = (len - within).min(places.end - place).min(block.end_turn() - index);
        let first_row = stratum.row(block.first_row + (index - block.first_turn) - before);
        Cut {
            first_row,
            rows: before + after,
            first_turn: turn - before,
            within: Some(Permutation::new(before + after, derive(key, first_row))),
        }
    }
}
