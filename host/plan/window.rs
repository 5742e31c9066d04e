//! The size of a window, and where each strip lies in its pieces.

use std::ops::Range;

use super::{Demand, Feed, Load, Strip};
use crate::Dataset;
use crate::order::{Cuts, Order, Schedule};
use crate::store::{Fetch, Way};
use crate::system::SECTOR;

/// How far reading runs ahead of the open pieces, if the limit allows.
const AHEAD_BYTES: u64 = 64 << 20;
const AHEAD_PIECES: u64 = 256;
/// The most that one track's rows are read ahead with, for the sake of rows that a subset leaves out.
const SPARSE_BYTES: u64 = 4 << 20;

#[derive(Clone, Default)]
pub struct WindowSize {
    /// Where each strip lies in a piece.
    pub strips: Vec<Range<usize>>,
    /// For each load, whether its bytes may be read straight into its strip.
    pub is_straight: Vec<bool>,
    /// For each load, whether its bytes must be read.
    pub is_read: Vec<bool>,
    pub piece_bytes: u64,
    /// What each piece that is being read needs beside itself.
    pub staging_bytes: u64,
    /// The pieces that lanes have open, and those that are made ready beyond them.
    pub open: u64,
    pub ahead: u64,
}

impl WindowSize {
    /// The smallest window that works, which has one piece ahead.
    pub fn new(feed: &Feed, data: &Dataset, order: &Order, schedule: &Schedule) -> Self {
        let is_straight = |load: &Load| {
            let (track, (strip, _)) = (&load.track, load.places[0]);
            !feed.is_in_turn
                && load.is_fetched()
                && track.segments.are_runs()
                && feed.strips[strip].row_bytes == track.row_bytes
                && track.segments.runs().all(|run| run.stride_bytes <= track.row_bytes)
        };
        let is_straight = Vec::from_iter(feed.loads.iter().map(is_straight));
        let mut is_direct = vec![false; feed.strips.len()];
        for (load, &is_straight) in feed.loads.iter().zip(&is_straight) {
            is_direct[load.places[0].0] |= is_straight && load.manner.way == Way::Direct;
        }
        let mut end = 0_usize;
        let place = |(strip, is_direct): (&Strip, bool)| {
            let len = strip.row_bytes.saturating_mul(feed.unit_rows as usize).min(1 << 44);
            // A direct read begins and ends on sector boundaries.
            let (start, len) = match is_direct {
                true => (end.next_multiple_of(SECTOR), (len + SECTOR).next_multiple_of(SECTOR)),
                false => (end, len),
            };
            end = start + len;
            start..end
        };
        let strips = feed.strips.iter().zip(is_direct).map(place).collect();

        let staged = |(load, &is_straight): (&Load, &bool)| {
            let track = &load.track;
            // A piece that crosses a shard's end is read in parts. If few do, they need not be read ahead.
            let is_split = data.subset.has_gaps()
                || track.segments.rows() / (track.segments.ends().len() as u64)
                    < 64 * feed.unit_rows;
            if !load.is_fetched() || is_straight && !is_split {
                return 0;
            }
            let dense = feed.unit_rows.saturating_mul(track.stored_row_bytes()).min(1 << 44);
            let spanned = (track.file_bytes / data.distinct_rows()).saturating_mul(feed.unit_rows);
            // A quarter more, since records differ in length.
            let reads = if track.segments.are_runs() { 2 } else { 2 * track.strands.len().min(64) };
            dense.max(spanned.min(SPARSE_BYTES)) / 4 * 5 + (reads * Fetch::SLACK_BYTES) as u64
        };
        Self {
            strips,
            piece_bytes: (end + if feed.is_in_turn { SECTOR } else { 0 }).next_multiple_of(SECTOR)
                as u64,
            staging_bytes: feed
                .loads
                .iter()
                .zip(&is_straight)
                .map(staged)
                .sum::<u64>()
                .next_multiple_of(SECTOR as u64),
            is_straight,
            is_read: feed.loads.iter().map(Load::is_fetched).collect(),
            open: Cuts::own_lanes(order, schedule).min(schedule.rows),
            ahead: 1,
        }
    }

    /// The rows that the smallest window has.
    pub fn least_rows(demand: &Demand) -> u64 {
        (Cuts::own_lanes(&demand.order, &demand.schedule) + 1).saturating_mul(demand.piece_rows())
    }

    pub fn bytes(&self) -> u64 {
        let pieces = (self.open + self.ahead).saturating_mul(self.piece_bytes);
        pieces.saturating_add(self.ahead.saturating_mul(self.staging_bytes)).min(u64::MAX / 8)
    }

    /// Reads further ahead, with up to `spare` bytes more. `busy_rows` are gathered at one time.
    pub fn widen(&mut self, feed: &Feed, spare: u64, threads: u64, busy_rows: u64) {
        let each = self.piece_bytes + self.staging_bytes;
        let mut wanted = (1 + AHEAD_BYTES / each).min(AHEAD_PIECES);
        if feed.loads.iter().all(Load::is_borrowed) {
            // With no disk to wait for, it only has to keep the threads busy.
            wanted = wanted.min(2 * busy_rows / feed.unit_rows + 4 * threads);
        }
        if feed.loads.iter().any(|load| load.track.segments.is_forward()) {
            // Lanes whose chunks are alike need new pieces at about the same time.
            wanted = (self.open / 2).min(AHEAD_PIECES).max(2 * threads);
        }
        self.ahead = wanted.min(1 + spare / each);
    }
}
