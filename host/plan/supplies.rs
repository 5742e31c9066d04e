//! Choosing a supply for each track.

use super::feed::PACKED_BYTES;
use super::provision::goes_forwards;
use super::window::WindowSize;
use super::{Demand, Feed, Load, PART_ROWS, SupplyKind};
use crate::Shuffle;
use crate::order::Cuts;
use crate::store::CHUNK_BYTES;
use crate::text::size;

/// The most that is held, which is about what the window of a default block shuffle takes.
const HELD_BYTES: u64 = 512 << 20;
/// In the stored order, holding saves only the decoding, so it gets less.
const HELD_UNSHUFFLED_BYTES: u64 = 64 << 20;
/// Each rank that holds a source reads all of it. One call to a source costs about as much as this
/// many bytes do.
const CALL_BYTES: u64 = 128 << 10;
/// A request for less than this costs far more than its bytes.
const SHORT_REQUEST_BYTES: u64 = 4 << 10;
/// Less data than this stays in the processor's cache, however it lies.
const CACHED_BYTES: u64 = 4 << 20;
/// A piece is put in turn within a core's own cache.
const IN_TURN_BYTES: u64 = 1 << 20;
/// For a piece with fewer rows, that costs more than it saves.
const IN_TURN_ROWS: u64 = 256;
/// A copy would have each step once for every window that it is in.
const OVERLAPS: &str = "its windows share their steps";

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
    fn has_long_pieces(&self) -> bool {
        self.demand.visits() == Shuffle::Block && self.demand.piece_rows() >= IN_TURN_ROWS
    }

    /// Divides tracks that must be read or decoded into those that are held and the others.
    fn hold(&mut self, loads: Vec<Load>) -> (Vec<Load>, Vec<Load>) {
        let (Demand { data, schedule, .. }, visits) = (self.demand, self.demand.visits());
        let (is_alone, is_full) = (schedule.world_size == 1, visits == Shuffle::Full);
        let mut verdicts = vec![Ok(""); loads.len()];
        let bytes_of =
            |load: &Load| data.distinct_rows().saturating_mul(load.track.row_bytes as u64);
        let is_streamed = |load: &Load| load.track.segments.is_streamed();
        let streamed =
            loads.iter().filter(|it| is_streamed(it)).map(bytes_of).fold(0, u64::saturating_add);
        let for_streamed = self.hold_streamed(&loads, streamed);
        let taken = if for_streamed.is_ok() { streamed } else { 0 };
        self.allowance = self.allowance.min(HELD_BYTES).saturating_sub(taken);
        for number in narrowest_first(&loads) {
            let (track, bytes) = (&loads[number].track, bytes_of(&loads[number]));
            let piece_bytes = self.demand.piece_rows().saturating_mul(track.stored_row_bytes());
            let is_slight = piece_bytes < SHORT_REQUEST_BYTES && !track.segments.is_forward();
            let is_cheap_whole =
                is_alone || is_full && schedule.world_size * track.row_bytes as u64 <= CALL_BYTES;
            verdicts[number] = match () {
                _ if is_streamed(&loads[number])
                    && for_streamed.is_err()
                    && is_slight
                    && !track.overlaps
                    && bytes <= self.allowance =>
                {
                    self.allowance -= bytes;
                    Ok("its pieces are too short to be worth a request each")
                }
                _ if is_streamed(&loads[number]) => for_streamed,
                _ if !self.fits_cache => Err("the files do not fit in memory"),
                _ if track.overlaps => Err(OVERLAPS),
                _ if !is_full && track.segments.are_runs() => Err("its blocks need no decoding"),
                _ if track.is_foreign() && !is_cheap_whole => {
                    Err("each rank would read all of the source")
                }
                _ if visits == Shuffle::None && track.is_volatile() => {
                    Err("it is read in order, and may change between epochs")
                }
                _ if visits == Shuffle::None && bytes > HELD_UNSHUFFLED_BYTES => {
                    Err("it is read in order")
                }
                _ if bytes > self.allowance => Err("it is too large to hold"),
                _ => {
                    self.allowance -= bytes;
                    Ok("it is costly to read, and small enough to hold")
                }
            };
        }
        self.divide(loads, &verdicts, ["held", "read as it is needed"])
    }

    /// The verdict on all tracks that are in a bucket or are decoded forwards, which take `bytes`.
    fn hold_streamed(&self, loads: &[Load], bytes: u64) -> Result<&'static str, &'static str> {
        let Demand { data, order, schedule, .. } = self.demand;
        let is_forward = loads.iter().any(|load| load.track.segments.is_forward());
        let is_scattered =
            order.shuffle == Shuffle::Full || is_forward && !goes_forwards(self.demand);
        let mut irregular =
            data.columns.iter().filter(|it| it.field.is_encoded || it.field.is_ragged);
        let most = match order.shuffle {
            _ if is_scattered => u64::MAX,
            Shuffle::None => HELD_UNSHUFFLED_BYTES,
            _ => HELD_BYTES,
        };
        match () {
            _ if loads.iter().any(|load| load.track.overlaps) => Err(OVERLAPS),
            _ if bytes > most.min(self.allowance) => Err("it is too large to hold"),
            _ if is_scattered => Ok("its rows cannot be read one by one, and fit"),
            _ if schedule.world_size > Cuts::sharing(order, schedule)
                && order.bucket_rows.is_none() =>
            {
                Err("each rank would read all of it")
            }
            _ if irregular.any(|it| it.members[0].stored.segments.is_forward()) => {
                Err("it is decoded together with rows that are not held")
            }
            _ => Ok("it is costly to read, and small enough to hold"),
        }
    }

    /// Divides tracks that lie ready into those that are held side by side and those that stay in
    /// place, unless the narrow ones are better added to `windowed`.
    fn pack(
        &mut self,
        loads: Vec<Load>,
        everything: u64,
        windowed: &mut Vec<Load>,
    ) -> (Vec<Load>, Vec<Load>) {
        let (Demand { data, schedule, .. }, visits) = (self.demand, self.demand.visits());
        let is_volatile = loads.iter().any(|load| load.track.is_volatile());
        // Held, a row is one visit. In a window it is read forwards, but copied again each epoch.
        let mut held =
            self.packing(&loads, data.distinct_rows(), |row_bytes| MISS_BYTES + row_bytes);
        let window = self.packing(&loads, WindowSize::least_rows(self.demand), |row_bytes| {
            WINDOW_PASSES * row_bytes
        });
        if schedule.world_size > 1 && is_volatile {
            held.saving = 0;
        }
        let is_windowed =
            self.has_long_pieces() && data.subset.is_rising() && window.saving > held.saving;
        let PackedTracks { mut verdicts, row_bytes, saving } =
            if is_windowed { window } else { held };
        let objection = match () {
            _ if visits == Shuffle::None => Some("it is read in order"),
            _ if data.distinct_rows().saturating_mul(row_bytes) < CACHED_BYTES => {
                Some("it stays in the processor's cache")
            }
            _ if schedule.world_size > 1 && is_volatile && !is_windowed => {
                Some("each rank would pack all of an array each epoch")
            }
            _ if saving < everything / 3 => Some("packing would save few cache misses"),
            _ => None,
        };
        for verdict in verdicts.iter_mut().filter(|verdict| verdict.is_ok()) {
            *verdict = objection.map_or(*verdict, Err);
        }
        let packed = if is_windowed { "packed in the window" } else { "packed and held" };
        let (mut packed, in_place) = self.divide(loads, &verdicts, [packed, "used in place"]);
        if is_windowed {
            windowed.append(&mut packed);
        }
        (packed, in_place)
    }

    /// Packs as many narrow tracks as `rows` rows of them fit. `cost` is that of a packed row.
    fn packing(&self, loads: &[Load], rows: u64, cost: impl Fn(u64) -> u64) -> PackedTracks {
        let mut verdicts = vec![Err("its rows fill their cache lines"); loads.len()];
        // Looking a row up in a filter's list is a visit too, which a copy of the chosen rows saves.
        let (mut row_bytes, mut apart) =
            (0, MISS_BYTES * u64::from(self.demand.data.subset.has_list()));
        for number in narrowest_first(loads) {
            let own = loads[number].track.row_bytes as u64;
            if own > PACKED_BYTES as u64 {
                break;
            }
            if loads[number].track.overlaps {
                verdicts[number] = Err(OVERLAPS);
                continue;
            }
            verdicts[number] = Err("a packed copy would take too much memory");
            if rows.saturating_mul(row_bytes + own) <= self.allowance {
                (row_bytes, apart) = (row_bytes + own, apart + misses(&loads[number]));
                verdicts[number] = Ok("narrow rows cost fewer cache misses that way");
            }
        }
        PackedTracks {
            verdicts,
            row_bytes,
            saving: if row_bytes > 0 { apart.saturating_sub(cost(row_bytes)) } else { 0 },
        }
    }

    /// Those whose verdict is `Ok`, and the others. Each verdict has its reason.
    fn divide(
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

    /// The rows that are read together to be held.
    fn chunk_rows(&self, loads: &[Load]) -> u64 {
        let Demand { data, order, has_block_rows, .. } = self.demand;
        let row_bytes =
            |load: &Load| load.track.stored_row_bytes().max(load.track.row_bytes as u64);
        let rows = match *has_block_rows && loads.iter().any(|load| load.track.is_foreign()) {
            true => order.block_rows,
            false => {
                (CHUNK_BYTES as u64 / loads.iter().map(row_bytes).sum::<u64>()).clamp(1, PART_ROWS)
            }
        };
        // A source that decodes whole chunks is asked for whole ones.
        let chunks = loads.iter().filter_map(|load| load.track.segments.chunking());
        let chunk = chunks.filter(|it| !it.is_forward && !has_block_rows).map(|it| it.rows).max();
        chunk.map_or(rows, |chunk| (rows - rows % chunk).max(chunk)).min(data.distinct_rows())
    }
}

/// What a visit to a random place costs beside its bytes: part of a line, and the search for its page.
const MISS_BYTES: u64 = 128;

/// How often a row's bytes are moved on their way through a window, with the cost of their order.
const WINDOW_PASSES: u64 = 5;

struct PackedTracks {
    verdicts: Vec<Result<&'static str, &'static str>>,
    row_bytes: u64,
    /// For each row, in the unit of `misses`.
    saving: u64,
}

/// The cost of gathering one row of a track, in bytes.
fn misses(load: &Load) -> u64 {
    MISS_BYTES + load.track.row_bytes as u64
}

fn narrowest_first(loads: &[Load]) -> Vec<usize> {
    let mut numbers = Vec::from_iter(0..loads.len());
    numbers.sort_by_key(|&number| loads[number].track.row_bytes);
    numbers
}
