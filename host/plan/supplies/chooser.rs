//! Dividing the tracks between the supplies, and noting the reason for each.

use crate::Shuffle;
use crate::plan::feed::PACKED_BYTES;
use crate::plan::{Demand, Feed, Load, SupplyKind};
use crate::text::size;

/// A piece is put in turn within a core's own cache.
const IN_TURN_BYTES: u64 = 1 << 20;
/// For a piece with fewer rows, that costs more than it saves.
const IN_TURN_ROWS: u64 = 256;
/// What a visit to a random place costs beside its bytes: part of a line, and the search for its page.
pub const MISS_BYTES: u64 = 128;
/// Why sliding windows are never copied: a copy would have each step once for every window that it is in.
pub const OVERLAPS: &str = "its windows share their steps";

/// Hands out the memory that may go to copies of rows.
pub struct Chooser<'a> {
    pub demand: &'a Demand,
    pub fits_cache: bool,
    /// What copies that only make the loader faster may still take.
    pub allowance: u64,
    pub reasons: &'a mut Vec<String>,
}

impl Chooser<'_> {
    pub fn feeds(mut self, loads: Vec<Load>) -> Vec<Feed> {
        let (data, piece_rows) = (&self.demand.data, self.demand.piece_rows());
        let is_shuffled = self.demand.visits() != Shuffle::None;
        if loads.is_empty() {
            return Vec::new();
        }
        if self.demand.is_resident {
            self.reasons.push("all columns are held, because the loader is resident".to_owned());
            let unit_rows = self.chunk_rows(&loads);
            return vec![Feed::new(SupplyKind::Held, loads, unit_rows, is_shuffled, data)];
        }
        let everything: u64 = loads.iter().map(misses).sum();
        let (ready, costly) = loads.into_iter().partition(Load::lies_ready);
        let (held, mut streamed) = self.hold(costly);
        let (packed, in_place) = self.pack(ready, everything, &mut streamed);
        let streaming = if piece_rows == 1 { SupplyKind::Rows } else { SupplyKind::Window };
        let feed = |(kind, loads): (SupplyKind, Vec<Load>)| {
            let (unit_rows, packs) = match kind {
                SupplyKind::Held => (self.chunk_rows(&loads), is_shuffled),
                _ => (piece_rows, is_shuffled && kind == SupplyKind::Window),
            };
            let mut feed = Feed::new(kind, loads, unit_rows, packs, data);
            feed.is_in_turn = kind == SupplyKind::Window
                && self.has_long_pieces()
                && feed.bytes(unit_rows) <= IN_TURN_BYTES
                && feed
                    .loads
                    .iter()
                    .all(|load| load.track.strands.iter().all(|it| it.bytes <= PACKED_BYTES));
            feed
        };
        [
            (SupplyKind::InPlace, in_place),
            (SupplyKind::Held, packed),
            (SupplyKind::Held, held),
            (streaming, streamed),
        ]
        .into_iter()
        .filter(|(_, loads)| !loads.is_empty())
        .map(feed)
        .collect()
    }

    /// Whether it is a block shuffle whose pieces are worth putting in turn.
    pub(super) fn has_long_pieces(&self) -> bool {
        self.demand.visits() == Shuffle::Block && self.demand.piece_rows() >= IN_TURN_ROWS
    }

    /// Those whose verdict is `Ok`, and the others. Each verdict has its reason.
    pub(super) fn divide(
        &mut self,
        loads: Vec<Load>,
        verdicts: &[Result<&str, &str>],
        [yes, no]: [&str; 2],
    ) -> (Vec<Load>, Vec<Load>) {
        let (mut chosen, mut others) = (Vec::new(), Vec::new());
        let judged = Vec::from_iter(loads.iter().zip(verdicts));
        for alike in judged.chunk_by(|a, b| a.1 == b.1 && a.0.access == b.0.access) {
            let (first, &verdict) = alike[0];
            let name = &self.demand.data.columns[first.track.strands[0].column].field.name;
            let count: usize = alike.iter().map(|(load, _)| load.track.strands.len()).sum();
            let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            let row_bytes: usize = alike.iter().map(|(load, _)| load.track.row_bytes).sum();
            let (choice, reason) =
                verdict.map_or_else(|reason| (no, reason), |reason| (yes, reason));
            let bytes = size(self.demand.data.distinct_rows().saturating_mul(row_bytes as u64));
            self.reasons.push(format!(
                "column {name:?}{more} ({bytes}, access {}): {choice}, because {reason}",
                first.access
            ));
        }
        for (load, verdict) in loads.into_iter().zip(verdicts) {
            if verdict.is_ok() { &mut chosen } else { &mut others }.push(load);
        }
        (chosen, others)
    }
}

/// The cost of gathering one row of a track, in bytes.
pub fn misses(load: &Load) -> u64 {
    MISS_BYTES + load.track.row_bytes as u64
}

pub fn narrowest_first(loads: &[Load]) -> Vec<usize> {
    let mut numbers = Vec::from_iter(0..loads.len());
    numbers.sort_by_key(|&number| loads[number].track.row_bytes);
    numbers
}
