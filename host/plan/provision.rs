//! The memory for data that is decoded forwards, and for data that comes from a bucket.

use std::collections::HashSet;

use super::refusal::refuse_waste;
use super::{ColumnReading, Demand, Visiting};
use crate::dataset::GROUP_DOCUMENTS;
use crate::order::{Buckets, CHUNKS_PER_LANE, Cuts};
use crate::store::{CacheRoom, UNPACKED_BYTES, hurried_room};
use crate::text::size;
use crate::{Result, Shuffle};

/// With 100 ms to each request, this much in flight carries over a gigabyte a second.
const AHEAD_BYTES: u64 = 128 << 20;
const LEAST_AHEAD_BYTES: u64 = 8 << 20;
/// How far a stream's requests may reach past the rows that they are for.
const OVERHANG_BYTES: u64 = 256 << 10;
/// A view that leaves out more rows than this for each that it has is not given memory for them all.
const MOST_SPREAD: u64 = 4;

/// How the lanes of one rank go through the stored rows.
struct LaneVisits {
    /// The threads that read, and the lanes that they read for.
    threads: u64,
    lanes: u64,
    /// How many chunks the lanes are within at once.
    readers: u64,
    piece_rows: u64,
    /// The rows that `bucket_by` sorts together.
    stretch: u64,
    /// How many stored rows there are for each row of the view.
    spread: u64,
    /// The stored rows among which a lane moves about at one time.
    open_rows: u64,
    /// The stored rows from the view's first to its last.
    spanned_rows: u64,
}

impl LaneVisits {
    fn new(demand: &Demand, threads: u64) -> Self {
        let Demand { data, order, schedule, .. } = demand;
        let (rows, stretch) = (data.distinct_rows(), Buckets::stretch_rows(order, schedule.rows));
        // Sorting by length gives a rank rows of every lane.
        let lanes = if stretch > 0 { order.lane_count() } else { Cuts::own_lanes(order, schedule) };
        // A pack's documents come from anywhere in their group, which makes this many packs.
        let group = data
            .packing()
            .map_or(0, |it| (it.packs * GROUP_DOCUMENTS as u64).div_ceil(it.documents.max(1)));
        let span = data.subset.span(0..rows);
        let spread = (span.end - span.start).div_ceil(rows).min(MOST_SPREAD);
        Self {
            threads,
            lanes,
            readers: lanes + demand.open_chunks() - Cuts::own_lanes(order, schedule),
            piece_rows: order.piece_rows(rows),
            stretch,
            spread,
            open_rows: (demand.lane_reach_rows() + group).min(rows) * spread,
            spanned_rows: span.end - span.start,
        }
    }
}

/// The memory that is set aside for decoders, their blocks and requests.
#[derive(Clone, Default)]
pub struct Provision {
    pub room: CacheRoom,
    /// Whether every decoded block is kept, since the order comes back to them all the time.
    pub keeps_all: bool,
    /// The room for bytes that are fetched ahead. It is 0 unless some are in a bucket.
    pub depot_bytes: u64,
    /// What the depot would have if memory were not short.
    wanted_depot_bytes: u64,
    /// The fetched bytes that decoders are in the middle of reading.
    streamed_bytes: u64,
    /// What one lane's decoders take, for all columns together.
    lane_bytes: u64,
    /// Where two lanes meet within a chunk, the first leaves its decoders for the second. These say
    /// how many lanes' decoders are worth keeping for that, and whether there is room for them.
    left_decoders: u64,
    pub keeps_left_decoders: bool,
}

/// Whether the order goes through each chunk forwards, give or take a piece.
pub fn goes_forwards(demand: &Demand) -> bool {
    let has_lanes = matches!(demand.order.shuffle, Shuffle::None | Shuffle::Chunk);
    has_lanes
        && demand.data.subset.is_rising()
        && demand.data.lottery().is_none_or(|it| it.has_blocks())
}

impl Provision {
    /// The least that works well. Decoded blocks may all be kept if they take no more than `allowance`.
    /// Held rows and batches have `taken` memory already, which a refusal's advice must allow for.
    pub fn new(
        demand: &Demand,
        columns: &[ColumnReading],
        threads: u64,
        allowance: u64,
        taken: u64,
    ) -> Result<Self> {
        let mut own = Self::default();
        if columns.iter().any(|it| it.segments.is_streamed()) {
            let visits = LaneVisits::new(demand, threads);
            own.provide_decoders(demand, columns, &visits, allowance, taken)?;
            own.provide_depot(columns, &visits);
        }
        Ok(own)
    }

    /// Sizes the cache of parked decoders and decoded blocks, for the columns that are decoded
    /// forwards.
    fn provide_decoders(
        &mut self,
        demand: &Demand,
        columns: &[ColumnReading],
        visits: &LaneVisits,
        allowance: u64,
        taken: u64,
    ) -> Result<()> {
        let LaneVisits { threads, lanes, readers, piece_rows, spread, open_rows, .. } = *visits;
        let forward = Vec::from_iter(columns.iter().filter_map(|it| Some((it, it.forward()?))));
        let Some(chunk_rows) = forward.iter().map(|(_, it)| it.rows).max() else { return Ok(()) };
        let (rows, is_rising) = (demand.data.distinct_rows(), demand.data.subset.is_rising());
        // These are the columns whose blocks must be kept. One that is held is decoded a whole
        // chunk at a time, and needs none.
        let loose = || {
            forward
                .iter()
                .map(|(it, _)| *it)
                .filter(|it| it.visiting != Visiting::Once || !is_rising)
        };
        let (row_bytes, is_forwards) = (distinct_row_bytes(loose()), goes_forwards(demand));
        // All decoded blocks: the view's rows, the chunks at its two ends, and a quarter more since
        // rows differ in length.
        let all = (visits.spanned_rows + 2 * chunk_rows).saturating_mul(row_bytes) / 4 * 5;
        self.keeps_all = !is_forwards && row_bytes > 0 && all <= allowance;
        if !is_forwards && row_bytes > 0 && !self.keeps_all {
            let pieces = rows.div_ceil(if is_rising { piece_rows } else { 1 });
            refuse_waste(
                demand,
                pieces,
                chunk_rows,
                forward[0].0.segments,
                all.saturating_add(taken),
            )?;
        }

        let has_rows = is_forwards && loose().any(|it| it.visiting == Visiting::Rows);
        // Columns of the same compressed records read the same blocks, at different times.
        let is_shared = loose().map(|it| it.row_bytes).sum::<u64>() > row_bytes;
        let open_bytes = open_rows.saturating_mul(row_bytes).min(1 << 46);
        // Threads that work on neighbouring pieces of a lane leave each other blocks.
        let abreast = threads.div_ceil(lanes).min(4);
        let (blocks, reach) = match () {
            _ if self.keeps_all => (all, u64::MAX),
            // A block may wait for its row while as many others are decoded as are open, and as
            // many again if a window decodes it ahead for another column. So there is room for the
            // open rows two or three times, and a quarter more.
            _ if has_rows => {
                (open_bytes * readers / 4 * if is_shared { 13 } else { 9 }, abreast + 2)
            }
            _ => (open_bytes / spread * abreast, abreast + 1),
        };
        // This many lanes may be within one chunk.
        let sharers = (chunk_rows * lanes).div_ceil(rows).min(lanes) + u64::from(lanes > 1);
        let chunks =
            forward.iter().map(|(it, _)| it.segments.ends().len() as u64).max().unwrap_or(1);
        let parked = match is_forwards && row_bytes > 0 {
            // Rows that are read one by one can be at both sides of a chunk's end.
            true => (readers.max(threads) << u8::from(has_rows)).min(chunks * sharers),
            false => threads,
        };
        self.lane_bytes =
            forward.iter().map(|(_, it)| it.decoder_bytes + UNPACKED_BYTES as u64).sum();
        // A read's first and last blocks reach beyond its rows.
        let edges = (forward.len() as u64 * 2 * threads + 64) * UNPACKED_BYTES as u64;
        self.room = CacheRoom {
            block_bytes: blocks.min(all) + edges,
            decoder_bytes: self.lane_bytes * parked / 8 * 9,
            reach_rows: open_rows.saturating_mul(reach),
            reach_bytes: open_bytes.saturating_mul(reach),
            sharers,
            finishes_short: has_rows || self.keeps_all,
        };
        for (column, chunking) in forward.iter().filter(|(it, _)| it.segments.is_remote()) {
            let bytes = |rows: u64| rows.saturating_mul(column.stored_row_bytes());
            self.streamed_bytes +=
                parked * bytes(chunking.rows).min(bytes(piece_rows) + OVERHANG_BYTES).min(4 << 20);
        }
        // A decoder that is left for the next lane saves fetching about half a chunk, which counts
        // only where chunks are few.
        let all_lanes = demand.order.lane_count();
        if self.streamed_bytes > 0 && chunks < CHUNKS_PER_LANE * all_lanes {
            self.left_decoders = (lanes - 1) * lanes / all_lanes;
        }
        Ok(())
    }

    /// Sizes the depot, for the columns that are in a bucket.
    fn provide_depot(&mut self, columns: &[ColumnReading], visits: &LaneVisits) {
        let remote = || columns.iter().filter(|it| it.segments.is_remote());
        let Some(all) = remote().map(|it| it.segments.stored_bytes()).reduce(u64::saturating_add)
        else {
            return;
        };
        // Bytes that are read row by row stay until the last row of their piece.
        let kept = remote().filter(|it| it.visiting == Visiting::Rows && it.forward().is_none());
        let kept = kept.map(|it| it.stored_row_bytes()).sum::<u64>();
        let kept =
            kept.saturating_mul(visits.lanes * visits.piece_rows + visits.stretch).min(1 << 46);
        // About half of what lies ahead of the decoders is in their streams, and half in the depot.
        self.streamed_bytes /= 2;
        let kept = kept + self.streamed_bytes;
        self.depot_bytes = (kept + LEAST_AHEAD_BYTES).min(all + (1 << 20));
        self.wanted_depot_bytes = (kept + self.streamed_bytes + AHEAD_BYTES).min(all + (1 << 20));
    }

    pub fn is_needed(&self) -> bool {
        self.bytes() > 0
    }

    /// All of this memory, and an eighth more, since it comes in pieces of many sizes from the
    /// allocator's heaps.
    pub fn bytes(&self) -> u64 {
        let fetched = self.depot_bytes + hurried_room(self.depot_bytes as usize) as u64;
        (self.room.block_bytes + self.room.decoder_bytes + self.streamed_bytes + fetched) / 8 * 9
    }

    /// Takes up to `spare` bytes more: for requests in flight, and then for decoders that lanes have
    /// left within a chunk. One of those would otherwise push out a decoder that is still wanted.
    pub fn widen(&mut self, spare: u64) {
        // While the depot is small, the room for hurried requests grows with it, so each byte that
        // it gets costs two.
        let [room, most] =
            [self.depot_bytes, self.wanted_depot_bytes].map(|it| hurried_room(it as usize));
        let spare = if room < most { spare / 2 } else { spare };
        let more = spare.min(self.wanted_depot_bytes - self.depot_bytes);
        self.depot_bytes += more;
        let wanted = self.lane_bytes * self.left_decoders.max(1);
        self.room.decoder_bytes += wanted.min((spare - more) / 2);
        self.keeps_left_decoders = self.left_decoders > 0 && wanted <= (spare - more) / 2;
    }

    pub fn reason(&self) -> Option<String> {
        self.is_needed().then(|| {
            format!(
                "{} for decoders, {} for {} decoded blocks, and {} for requests in flight",
                size(self.room.decoder_bytes + self.streamed_bytes),
                size(self.room.block_bytes),
                if self.keeps_all { "all" } else { "recent" },
                size(self.depot_bytes)
            )
        })
    }
}

/// Columns of the same compressed records share their blocks, so only the widest of those counts.
fn distinct_row_bytes<'a>(columns: impl Iterator<Item = &'a ColumnReading<'a>>) -> u64 {
    let (mut columns, mut seen) = (Vec::from_iter(columns), HashSet::new());
    columns.sort_by_key(|it| std::cmp::Reverse(it.row_bytes));
    let is_new = |it: &&&ColumnReading| {
        let first = it.segments.blobs().iter().find(|blob| blob.compressed().is_some());
        first.is_none_or(|blob| seen.insert(blob.address()))
    };
    columns.iter().filter(is_new).map(|it| it.row_bytes).sum()
}
