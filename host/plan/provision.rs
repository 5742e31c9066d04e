//! The memory for data that is decoded forwards, and for data that comes from a bucket.

use std::collections::HashSet;

use super::{Decoding, Demand, Feed, ListLoad, SupplyKind};
use crate::order::{Buckets, Cuts};
use crate::source::{Chunking, Segments};
use crate::store::{CacheRoom, HURRIED_BYTES, UNPACKED_BYTES};
use crate::text::size;
use crate::{Error, Result, Shuffle};

/// With 100 ms to each request, this much in flight carries over a gigabyte a second.
const AHEAD_BYTES: u64 = 128 << 20;
const LEAST_AHEAD_BYTES: u64 = 8 << 20;
/// How far a stream's requests may reach past the rows that they are for.
const OVERHANG_BYTES: u64 = 256 << 10;
/// An order that would decode all the data this many times an epoch is refused.
const MOST_PASSES: u64 = 200;
/// A view that leaves out more rows than this for each that it has is not given memory for them all.
const MOST_SPREAD: u64 = 4;

/// How a supply comes to a column's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visiting {
    /// Whole units, each once in the loader's life.
    Once,
    /// A piece at a time, before the first of its rows is needed.
    Pieces,
    /// Row by row, in the order of the batches.
    Rows,
}

/// A stored column, or a track of them, as a loader reads it.
#[derive(Clone, Copy)]
pub struct ColumnReading<'a> {
    pub segments: &'a std::sync::Arc<Segments>,
    /// The bytes of a row of runs.
    pub run_bytes: Option<usize>,
    /// The bytes of a decoded row, on average.
    row_bytes: u64,
    pub visiting: Visiting,
    /// The number of its feed, if it is in one.
    pub feed: Option<usize>,
}

impl<'a> ColumnReading<'a> {
    pub fn all(
        feeds: impl Iterator<Item = &'a Feed>,
        lists: &'a [ListLoad],
        decoding: &'a Decoding,
    ) -> Vec<Self> {
        let average = |segments: &Segments| segments.plain_bytes().div_ceil(segments.rows().max(1));
        let tracks = feeds.enumerate().flat_map(|(number, feed)| {
            feed.loads.iter().map(move |load| Self {
                segments: &load.track.segments,
                run_bytes: load.track.segments.are_runs().then_some(load.track.row_bytes),
                row_bytes: average(&load.track.segments).max(load.track.row_bytes as u64),
                visiting: match feed.kind {
                    SupplyKind::Held => Visiting::Once,
                    SupplyKind::Window => Visiting::Pieces,
                    _ => Visiting::Rows,
                },
                feed: Some(number),
            })
        });
        let albums = decoding.shoots.iter().map(|shoot| &shoot.album.stored);
        let others = lists.iter().map(|list| &list.stored).chain(albums).map(|stored| Self {
            segments: &stored.segments,
            run_bytes: None,
            row_bytes: average(&stored.segments),
            visiting: Visiting::Rows,
            feed: None,
        });
        tracks.chain(others).collect()
    }

    pub fn forward(&self) -> Option<Chunking> {
        self.segments.chunking().filter(|chunking| chunking.is_forward)
    }

    fn stored_row_bytes(&self) -> u64 {
        self.segments.stored_bytes().div_ceil(self.segments.rows().max(1))
    }
}

#[derive(Clone, Default)]
pub struct Provision {
    pub room: CacheRoom,
    /// Whether every decoded block is kept, since the order comes back to them all the time.
    pub keeps_all: bool,
    /// For bytes that are fetched ahead. It is 0 unless some are in a bucket.
    pub depot_bytes: u64,
    wanted_depot_bytes: u64,
    /// The fetched bytes that decoders are within.
    streamed_bytes: u64,
    lane_bytes: u64,
    /// How many are worth keeping for the lanes that have the rest of their chunks, and whether they are.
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
    pub fn new(
        demand: &Demand,
        columns: &[ColumnReading],
        threads: u64,
        allowance: u64,
    ) -> Result<Self> {
        let Demand { data, order, schedule, .. } = demand;
        let (rows, is_forwards) = (data.distinct_rows(), goes_forwards(demand));
        let stretch = Buckets::stretch_rows(order, schedule.rows);
        let lanes = if stretch > 0 { order.lane_count() } else { Cuts::own_lanes(order, schedule) };
        let readers = lanes + demand.open_chunks() - Cuts::own_lanes(order, schedule);
        let group = data.packing().map_or(0, |it| (it.packs << 10).div_ceil(it.documents.max(1)));
        let piece_rows = order.piece_rows(rows);
        let span = data.subset.span(0..rows);
        let spread = (span.end - span.start).div_ceil(rows).min(MOST_SPREAD);
        // The stored rows among which a lane moves about at one time.
        let open_rows = (demand.lane_reach_rows() + group).min(rows) * spread;

        let mut own = Self::default();
        let forward = Vec::from_iter(columns.iter().filter_map(|it| Some((it, it.forward()?))));
        if !forward.is_empty() {
            let is_whole =
                |it: &ColumnReading| it.visiting == Visiting::Once && data.subset.is_rising();
            let loose = || forward.iter().filter(|(it, _)| !is_whole(it));
            let row_bytes = distinct_row_bytes(loose().map(|(it, _)| *it));
            let chunk_rows = forward.iter().map(|(_, it)| it.rows).max().unwrap_or(1);
            let all = (span.end - span.start + 2 * chunk_rows).saturating_mul(row_bytes) / 4 * 5;
            own.keeps_all = !is_forwards && row_bytes > 0 && all <= allowance;
            if !is_forwards && row_bytes > 0 && !own.keeps_all {
                let pieces = rows.div_ceil(if data.subset.is_rising() { piece_rows } else { 1 });
                refuse_waste(demand, pieces, chunk_rows, forward[0].0.segments, all)?;
            }
            let has_rows = loose().any(|(it, _)| it.visiting == Visiting::Rows);
            let open_bytes = open_rows.saturating_mul(row_bytes).min(1 << 46);
            let blocks = match () {
                _ if own.keeps_all => all,
                // A block may wait for its row while as many others are decoded as are open.
                _ if has_rows && is_forwards => {
                    open_bytes * readers / 2 * if columns.len() > 1 { 7 } else { 5 }
                }
                // Threads that build neighbouring pieces of a lane leave each other blocks.
                _ => open_bytes / spread * threads.div_ceil(lanes).min(4),
            };
            let sharers = (chunk_rows * lanes).div_ceil(rows).min(lanes) + u64::from(lanes > 1);
            let chunks = forward.iter().map(|(it, _)| it.segments.ends().len() as u64).max();
            let parked = if is_forwards || own.keeps_all { readers.max(threads) } else { threads };
            let parked =
                if row_bytes == 0 { threads } else { parked.min(chunks.unwrap_or(1) * sharers) };
            own.lane_bytes =
                forward.iter().map(|(_, it)| it.decoder_bytes + UNPACKED_BYTES as u64).sum();
            let reach = if own.keeps_all { u64::MAX } else { threads.div_ceil(lanes).min(4) + 1 };
            let edges = (forward.len() as u64 * 2 * threads + 64) * UNPACKED_BYTES as u64;
            own.room = CacheRoom {
                block_bytes: blocks.min(all) + edges,
                decoder_bytes: own.lane_bytes * parked / 8 * 9,
                reach_rows: open_rows.saturating_mul(reach),
                reach_bytes: open_bytes.saturating_mul(reach),
                sharers,
            };
            let streams =
                forward.iter().filter(|(it, _)| it.segments.is_remote()).map(|(it, chunking)| {
                    let bytes = |rows: u64| rows.saturating_mul(it.stored_row_bytes());
                    parked
                        * bytes(chunking.rows).min(bytes(piece_rows) + OVERHANG_BYTES).min(4 << 20)
                });
            own.streamed_bytes = streams.sum();
            // Each saves fetching about half a chunk, which counts only where chunks are few.
            if own.streamed_bytes > 0 && chunks < Some(12 * order.lane_count()) {
                own.left_decoders = (lanes - 1) * lanes / order.lane_count();
            }
        }

        let remote = || columns.iter().filter(|it| it.segments.is_remote());
        if remote().next().is_some() {
            // Bytes that are read row by row stay until the last row of their piece.
            let kept =
                remote().filter(|it| it.visiting == Visiting::Rows && it.forward().is_none());
            let kept = kept.map(|it| it.stored_row_bytes()).sum::<u64>();
            let kept = kept.saturating_mul(lanes * (piece_rows + stretch / lanes)).min(1 << 46);
            let all: u64 = remote().map(|it| it.segments.stored_bytes()).sum();
            own.depot_bytes = (kept + LEAST_AHEAD_BYTES).min(all + (1 << 20));
            own.wanted_depot_bytes = (kept + own.streamed_bytes + AHEAD_BYTES).min(all + (1 << 20));
        }
        Ok(own)
    }

    pub fn is_needed(&self) -> bool {
        self.bytes() > 0
    }

    pub fn bytes(&self) -> u64 {
        let hurried = self.wanted_depot_bytes.min(HURRIED_BYTES as u64);
        self.room.block_bytes
            + self.room.decoder_bytes
            + self.depot_bytes
            + hurried
            + self.streamed_bytes
    }

    /// Takes up to `spare` bytes more: for requests in flight, and then for decoders that lanes have
    /// left within a chunk. One of those would otherwise push out a decoder that is still wanted.
    pub fn widen(&mut self, spare: u64) {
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

/// Each of `pieces` would be reached by decoding half a chunk.
fn refuse_waste(
    demand: &Demand,
    pieces: u64,
    chunk_rows: u64,
    segments: &Segments,
    all: u64,
) -> Result<()> {
    let passes = pieces.saturating_mul(chunk_rows / 2) / segments.rows();
    if passes <= MOST_PASSES {
        return Ok(());
    }
    let (what, cure) = match demand.data.lottery().filter(|it| !it.has_blocks()) {
        _ if !demand.data.subset.is_rising() => {
            ("the rows of this take", "use filter, or sort the row numbers")
        }
        Some(_) => {
            ("the rows that are drawn by weight or class", "mix datasets of neighbouring rows")
        }
        None => ("this shuffle's rows", "set shuffle to chunk"),
    };
    let file =
        segments.files().next().map(|it| it.path().display().to_string()).unwrap_or_default();
    let problem = format!(
        "{what} come from all over, and {file} is decoded only forwards, in chunks of about {chunk_rows} rows, so an epoch would decode the data {passes} times; {cure}, or raise memory_limit to {} so that it is decoded once, or run `gpufeed convert`",
        size(all.saturating_mul(2))
    );
    Err(Error::setting("shuffle", problem))
}
