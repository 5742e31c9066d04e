//! How the rows of some tracks lie in a supply, and the scratch memory that putting them there takes.

use super::{Access, Units};
use crate::Dataset;
use crate::dataset::{Strand, Track};
use crate::device::DENSE_ROWS;
use crate::order::Tabled;
use crate::store::{CHUNK_BYTES, Input, Manner, Way};
use crate::text::words;

/// Rows up to this wide leave so much of their cache lines unused that they are worth packing.
pub const PACKED_BYTES: usize = 128;
/// The most rows that a segment is asked for at once.
pub const PART_ROWS: u64 = 1 << 14;
/// The most that is decoded at once, unless one row has more.
const DECODED_BYTES: u64 = 16 << 20;

/// Where the prefetch threads take a column's rows from. It never changes the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SupplyKind {
    /// Where they lie, in a mapping or an array.
    InPlace,
    /// From a copy of all of them in memory, which is made once. A copy of an array or a
    /// [`Source`](crate::Source) is made again each epoch.
    Held,
    /// From the blocks that are open, which are read ahead.
    Window,
    /// Each is read by itself.
    Rows,
    /// From a copy of all of them in the GPU's memory, which is made once.
    Resident,
}

words!(SupplyKind, "supply": InPlace = "in-place", Held = "held", Window = "window", Rows = "rows", Resident = "resident");

/// A track, and how it is read.
#[derive(Clone)]
pub struct Load {
    pub track: Track,
    pub access: Access,
    pub manner: Manner,
    /// Where it goes, as the number of a strip and an offset in its rows. A decoded track has a
    /// place for each strand, and one that lies in runs has one place for all.
    pub places: Vec<(usize, usize)>,
}

impl Load {
    /// Whether its rows can be gathered where they lie.
    pub fn lies_ready(&self) -> bool {
        let segments = &self.track.segments;
        segments.are_runs() && self.is_borrowed()
    }

    /// Whether a window reads its bytes ahead. A forward decoder reads its own.
    pub fn is_fetched(&self) -> bool {
        !self.is_borrowed() && !self.track.segments.is_forward()
    }

    /// Whether one call for rows with short gaps is cheaper than a call for each stretch of them.
    pub fn bridges_gaps(&self) -> bool {
        self.track.is_foreign() || self.track.segments.is_forward()
    }

    /// Whether each call decodes whole chunks, so that rows should be asked for in few calls.
    fn has_whole_chunks(&self) -> bool {
        self.track.segments.chunking().is_some_and(|chunking| !chunking.is_forward)
    }

    /// Whether its bytes need no reading.
    pub fn is_borrowed(&self) -> bool {
        self.manner.way == Way::Borrow
            && self.track.segments.blobs().iter().all(|blob| blob.mapping().is_some())
    }
}

/// Rows of one length, each with the values of one wide track or of several narrow ones.
#[derive(Clone, Default)]
pub struct Strip {
    pub row_bytes: usize,
    /// Their offsets are within a row of the strip.
    pub strands: Vec<Strand>,
}

impl Strip {
    /// A strip whose rows are those of a track as it is stored.
    pub fn of(track: &Track, data: &Dataset) -> Self {
        let mut strands = track.strands.clone();
        merge(&mut strands, data);
        Self { row_bytes: track.row_bytes, strands }
    }
}

/// What one supply serves.
#[derive(Clone)]
pub struct Feed {
    pub kind: SupplyKind,
    pub loads: Vec<Load>,
    pub strips: Vec<Strip>,
    /// The most rows that are read together.
    pub unit_rows: u64,
    /// Whether a window puts a piece's rows in the order of their turns, so that gathering reads each
    /// lane forwards.
    pub is_in_turn: bool,
}

impl Feed {
    /// With `packs`, narrow tracks share a strip, so that a row costs one cache miss for all.
    pub fn new(
        kind: SupplyKind,
        mut loads: Vec<Load>,
        unit_rows: u64,
        packs: bool,
        data: &Dataset,
    ) -> Self {
        let (mut strips, mut packed) = (Vec::<Strip>::new(), None);
        for Load { track, places, .. } in &mut loads {
            let together = if track.segments.are_runs() { track.strands.len() } else { 1 };
            for strands in track.strands.chunks(together) {
                let (start, bytes) = match track.segments.are_runs() {
                    true => (0, track.row_bytes),
                    false => (strands[0].offset, strands[0].bytes),
                };
                let number = match packs && bytes <= PACKED_BYTES {
                    true => *packed.get_or_insert(strips.len()),
                    false => strips.len(),
                };
                strips.resize_with(strips.len().max(number + 1), Strip::default);
                let offset = strips[number].row_bytes;
                let moved =
                    |strand: &Strand| Strand { offset: offset + strand.offset - start, ..*strand };
                strips[number].strands.extend(strands.iter().map(moved));
                strips[number].row_bytes += bytes;
                places.push((number, offset));
            }
        }
        strips.iter_mut().for_each(|strip| merge(&mut strip.strands, data));
        Self { kind, loads, strips, unit_rows, is_in_turn: false }
    }

    /// Whether a user can change its rows between epochs.
    pub fn is_volatile(&self) -> bool {
        self.loads.iter().any(|load| load.track.is_volatile())
    }

    /// Whether it only copies rows that could be gathered where they lie.
    pub fn only_packs(&self) -> bool {
        self.loads.iter().all(Load::lies_ready)
    }

    /// The bytes of this many rows of all strips. It is capped far above any limit, so that the plan
    /// can refuse it without overflow.
    pub fn bytes(&self, rows: u64) -> u64 {
        let row_bytes: usize = self.strips.iter().map(|strip| strip.row_bytes).sum();
        rows.saturating_mul(row_bytes as u64).min(1 << 48)
    }

    /// The rows that a segment is asked for at once.
    pub fn part_rows(&self) -> usize {
        match self.kind {
            SupplyKind::InPlace => 0,
            _ if self.loads.iter().any(Load::has_whole_chunks) => self.unit_rows as usize,
            _ => self.unit_rows.min(PART_ROWS) as usize,
        }
    }

    /// The stretches of rows that are read together, for a feed that is held. A chunk that is
    /// decoded forwards is never divided.
    pub fn units(&self, data: &Dataset) -> Units {
        let forward =
            self.loads.iter().map(|load| &load.track).filter(|it| it.segments.is_forward());
        let widest = forward.max_by_key(|track| track.row_bytes);
        let chunks = widest.and_then(|track| Units::of_segments(&track.segments, data));
        chunks.unwrap_or_else(|| Units::even(self.unit_rows, data))
    }

    /// The scratch memory that a thread decodes into, for rows that cannot be decoded straight into
    /// the strips.
    pub fn decoded_bytes(&self, data: &Dataset) -> usize {
        let is_packed = |load: &Load| {
            let mut strands = load.track.strands.iter().zip(&load.places);
            strands.any(|(strand, &(strip, _))| strand.bytes < self.strips[strip].row_bytes)
        };
        let bridges =
            |load: &Load| load.bridges_gaps() && data.subset.has_gaps() && self.unit_rows > 1;
        let bytes = |load: &Load| {
            let row_bytes = load.track.row_bytes as u64;
            let most = if load.has_whole_chunks() { u64::MAX } else { DECODED_BYTES / row_bytes };
            row_bytes.saturating_mul((self.part_rows() as u64).min(most).max(1)).min(1 << 46)
        };
        let decoded = self.loads.iter().filter(|load| !load.track.segments.are_runs());
        decoded.filter(|load| is_packed(load) || bridges(load)).map(bytes).max().unwrap_or(0)
            as usize
    }

    /// The longest range that a thread reads at once, or 0 if it never reads.
    pub fn room(&self) -> usize {
        let room = |load: &Load| {
            // Twice the average, since records differ in length.
            let unit = self.unit_rows.saturating_mul(2 * load.track.stored_row_bytes());
            let least = load.track.segments.iter().map(|segment| segment.least_room()).max();
            (unit.min(CHUNK_BYTES as u64) as usize)
                .max(least.unwrap_or(0))
                .max(load.track.row_bytes)
        };
        self.loads.iter().filter(|load| !load.is_borrowed()).map(room).max().unwrap_or(0)
    }

    /// The rows that a thread puts together before they go on, and their bytes.
    pub fn assembled(&self, batch_rows: u64) -> (u64, usize) {
        let rows = match self.kind {
            SupplyKind::Rows => ((CHUNK_BYTES as u64 / 8) / self.bytes(1))
                .clamp(1, batch_rows.min(DENSE_ROWS as u64)),
            _ if self.is_in_turn => self.unit_rows,
            _ => 0,
        };
        (rows, self.bytes(rows) as usize)
    }

    /// What each thread needs to fill it.
    pub fn scratch_bytes(&self, data: &Dataset, batch_rows: u64) -> u64 {
        let reading = Some(self.room()).filter(|&room| room > 0).map_or(0, Input::scratch_bytes);
        let turns = if self.is_in_turn {
            self.unit_rows as usize * 8 + Tabled::bytes(self.unit_rows)
        } else {
            0
        };
        // Rows' stored numbers, shards and addresses, for a part of a ticket.
        let is_plain = data.subset.is_all()
            && self.loads.iter().all(|load| load.track.segments.ends().len() == 1);
        let lists = match self.kind {
            SupplyKind::Window => 8 * DENSE_ROWS,
            _ if self.only_packs() && !is_plain => 20 * DENSE_ROWS,
            _ => 0,
        };
        (8 * self.part_rows()
            + lists
            + self.decoded_bytes(data)
            + reading
            + self.assembled(batch_rows).1
            + turns) as u64
    }
}

/// Joins strands that are neighbours both in the strip and in a stack, and need no conversion.
fn merge(strands: &mut Vec<Strand>, data: &Dataset) {
    let is_plain = |strand: &Strand| strand.is_plain(data.columns[strand.column].field.dtype);
    strands.dedup_by(|next, last| {
        let joins = is_plain(last)
            && is_plain(next)
            && (next.column, next.at, next.offset)
                == (last.column, last.at + last.bytes, last.offset + last.bytes);
        last.bytes += if joins { next.bytes } else { 0 };
        joins
    });
}
