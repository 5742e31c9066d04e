//! Reading and decoding a range of rows into strips: the one way by which rows are copied.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::Effort;
use super::assembly::parts;
use crate::dataset::Subset;
use crate::device::{Scattered, copy_rows};
use crate::plan::{Feed, Load, Strip, SupplyKind};
use crate::source::{Extents, Segment};
use crate::store::{CHUNK_BYTES, GAP_BYTES, Handles, Input};
use crate::system::{LINE, prefetch, zeros};
use crate::{Dataset, Result};

/// Narrow tracks are packed this many bytes at a time, so that their strip stays in the cache.
const PACKING_BYTES: usize = 32 << 10;
/// The same for tracks that are decoded forwards.
const UNPACKING_BYTES: usize = 192 << 10;

/// When many tracks each move on by no more than this, the hardware's prefetcher does not follow
/// them, so their next part is asked for.
const SHORT_BYTES: usize = 4 << 10;

/// The memory of each strip, from the first row that is wanted on.
pub type Strips<'a> = SmallVec<[&'a mut [u8]; 16]>;

/// One thread's means of filling a feed's strips.
pub struct Copier {
    pub input: Input,
    feed: Arc<Feed>,
    subset: Subset,
    only_packs: bool,
    /// The stored numbers of the rows in hand.
    stored: Vec<u64>,
    decoded: Vec<u8>,
}

/// Rows of one segment that are worth asking for together, with any that lie between them.
struct Stretch<'a> {
    segment: &'a dyn Segment,
    /// Their numbers within the segment.
    rows: Range<u64>,
    /// The stored numbers of those that are wanted, and how many wanted rows came before them.
    wanted: &'a [u64],
    before: usize,
}

impl Copier {
    pub fn new(feed: &Arc<Feed>, data: &Dataset, handles: &Arc<Handles>) -> Result<Self> {
        let room = Some(feed.room()).filter(|&room| room > 0).unwrap_or(CHUNK_BYTES);
        Ok(Self {
            input: Input::new(Arc::clone(handles), room),
            feed: Arc::clone(feed),
            subset: data.subset.clone(),
            only_packs: feed.only_packs(),
            stored: Vec::with_capacity(feed.part_rows()),
            decoded: zeros(feed.decoded_bytes(data))?,
        })
    }

    /// Fills the strips with these rows of the dataset, but for the loads that `is_done` says are there.
    pub fn fill(
        &mut self,
        rows: Range<u64>,
        strips: &mut [&mut [u8]],
        is_done: impl Fn(usize) -> bool,
        effort: &mut Effort,
    ) -> Result<()> {
        let start = Instant::now();
        let outcome = match self.fill_parts(rows, strips, is_done, &mut effort.read_by_column) {
            // Single rows are verified many at a time, by their supply.
            Ok(()) if self.feed.kind == SupplyKind::Rows => Ok(()),
            // A cut file comes first, since it explains any other failure.
            outcome => self.input.verify().and(outcome),
        };
        effort.bytes_read += std::mem::take(&mut self.input.bytes_read);
        // Packing rows that are in memory is a part of gathering them.
        if !self.only_packs {
            effort.read += start.elapsed();
        }
        outcome
    }

    fn fill_parts(
        &mut self,
        rows: Range<u64>,
        strips: &mut [&mut [u8]],
        is_done: impl Fn(usize) -> bool,
        times: &mut [Duration],
    ) -> Result<()> {
        let Self { input, feed, subset, stored, decoded, only_packs } = self;
        let cached_bytes = match () {
            _ if *only_packs => PACKING_BYTES,
            // A decoder has its next rows at hand, so short calls cost it little.
            _ if feed.loads.iter().all(|load| load.track.segments.is_forward()) => UNPACKING_BYTES,
            _ => usize::MAX,
        };
        let part_rows = feed.part_rows().min((cached_bytes / feed.bytes(1) as usize).max(256));
        for part in parts(rows.start as usize..rows.end as usize, part_rows) {
            let done = part.start - rows.start as usize;
            store_numbers(subset, part, stored);
            let mut since = (!*only_packs).then(Instant::now);
            for (_, load) in feed.loads.iter().enumerate().filter(|&(number, _)| !is_done(number)) {
                input.manner = load.manner;
                for stretch in stretches(load, stored, subset, input.room(), decoded.len()) {
                    let first = done + stretch.before;
                    match stretch.segment.run().filter(|_| load.track.segments.are_runs()) {
                        Some(run) => {
                            let (row_bytes, (strip, offset)) =
                                (load.track.row_bytes, load.places[0]);
                            let bytes =
                                input.get(&*run.blob, run.span(stretch.rows.clone(), row_bytes))?;
                            if *only_packs && bytes.len() <= SHORT_BYTES {
                                let next = bytes.as_ptr_range().end;
                                (0..bytes.len())
                                    .step_by(LINE)
                                    .for_each(|at| prefetch(next.wrapping_add(at)));
                            }
                            let pitch = feed.strips[strip].row_bytes;
                            stretch.copy(
                                bytes,
                                run.stride_bytes,
                                row_bytes,
                                &mut strips[strip][first * pitch + offset..],
                                pitch,
                            );
                        }
                        None => stretch.decode(feed, load, first, strips, decoded, input)?,
                    }
                }
                if let Some(since) = &mut since {
                    let start = std::mem::replace(since, Instant::now());
                    times[load.track.strands[0].column] += *since - start;
                }
            }
        }
        Ok(())
    }

    /// Names the bytes that `fill` will read of one load.
    pub fn locate(&mut self, load: &Load, rows: Range<u64>, each: &mut Extents) -> Result<()> {
        self.input.manner = load.manner;
        for part in parts(rows.start as usize..rows.end as usize, self.feed.part_rows()) {
            store_numbers(&self.subset, part, &mut self.stored);
            for Stretch { segment, rows, .. } in
                stretches(load, &self.stored, &self.subset, self.input.room(), self.decoded.len())
            {
                match segment.run().filter(|_| load.track.segments.are_runs()) {
                    Some(run) => each(&run.blob, run.span(rows, load.track.row_bytes)),
                    None => segment.locate(rows, &mut self.input, each)?,
                }
            }
        }
        Ok(())
    }
}

fn store_numbers(subset: &Subset, rows: Range<usize>, stored: &mut Vec<u64>) {
    stored.clear();
    stored.extend(rows.start as u64..rows.end as u64);
    subset.to_stored(stored);
}

/// Groups stored rows into stretches that are each worth one read. A read may have `room` bytes,
/// and decoding may use `scratch` bytes.
fn stretches<'a>(
    load: &'a Load,
    stored: &'a [u64],
    subset: &Subset,
    room: usize,
    scratch: usize,
) -> impl Iterator<Item = Stretch<'a>> + use<'a> {
    let (track, is_rising, mut done) = (&load.track, subset.is_rising(), 0);
    std::iter::from_fn(move || {
        let (rest, &first) = (&stored[done..], stored.get(done)?);
        let (segment, all) = track.segments.find(first);
        // Reading past a short gap is cheaper than another read or call. Decoding one is not.
        let (reach, gap) = match segment.run().filter(|_| track.segments.are_runs()) {
            Some(run) => (
                room.saturating_sub(track.row_bytes) / run.stride_bytes + 1,
                (GAP_BYTES + track.row_bytes.saturating_sub(run.stride_bytes)) / run.stride_bytes,
            ),
            None if scratch < track.row_bytes => (usize::MAX, 0),
            None => (
                scratch / track.row_bytes,
                if load.bridges_gaps() { GAP_BYTES / track.row_bytes } else { 0 },
            ),
        };
        let end = all.end.min(first.saturating_add(reach as u64));
        let is_apart =
            |pair: &[u64]| pair[1] >= end || pair[1].wrapping_sub(pair[0] + 1) > gap as u64;
        let len = match is_rising && rest[rest.len() - 1] - first < rest.len() as u64 {
            true => rest.len().min((end - first) as usize),
            false => rest.windows(2).position(is_apart).map_or(rest.len(), |last| last + 1),
        };
        let rows = first - all.start..rest[len - 1] + 1 - all.start;
        done += len;
        Some(Stretch { segment, rows, wanted: &rest[..len], before: done - len })
    })
}

impl Stretch<'_> {
    fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Copies the wanted rows out of `bytes`, which has all.
    fn copy(&self, bytes: &[u8], stride: usize, row_bytes: usize, out: &mut [u8], pitch: usize) {
        if self.len() == self.wanted.len() && stride == row_bytes && pitch == row_bytes {
            return out[..bytes.len()].copy_from_slice(bytes);
        }
        copy_rows(
            Scattered::within(bytes, self.wanted[0], stride, self.wanted, row_bytes).near(),
            out,
            pitch,
        );
    }

    /// Decodes all of a load's columns in one call: straight into its strip for each that has one to
    /// itself, and otherwise into `scratch`.
    fn decode(
        &self,
        feed: &Feed,
        load: &Load,
        first: usize,
        strips: &mut [&mut [u8]],
        scratch: &mut [u8],
        input: &mut Input,
    ) -> Result<()> {
        let (len, strands) = (self.len(), load.track.strands.iter().zip(&load.places));
        let is_straight = |bytes: usize, strip: usize| {
            len == self.wanted.len() && bytes == feed.strips[strip].row_bytes
        };
        {
            // The strips that are decoded into straight come in the order of their strands, so one
            // pass finds them all.
            let (mut own, mut rest) = (strips.iter_mut().enumerate(), &mut *scratch);
            let mut columns = SmallVec::<[_; 16]>::with_capacity(load.places.len());
            for (strand, &(strip, _)) in strands.clone() {
                let out = match is_straight(strand.bytes, strip) {
                    true => own
                        .find(|(number, _)| *number == strip)
                        .map(|(_, out)| &mut out[first * strand.bytes..][..len * strand.bytes]),
                    false => rest.split_off_mut(..len * strand.bytes),
                };
                columns.push((strand.stored_column, out.expect("the plan has made room")));
            }
            self.segment.decode(self.rows.clone(), &mut columns, input)?;
        }
        let mut rest = &*scratch;
        for (strand, &(strip, offset)) in
            strands.filter(|(strand, place)| !is_straight(strand.bytes, place.0))
        {
            let (bytes, pitch) =
                (rest.split_off(..len * strand.bytes), feed.strips[strip].row_bytes);
            let out = &mut strips[strip][first * pitch + offset..];
            self.copy(bytes.expect("it was just filled"), strand.bytes, strand.bytes, out, pitch);
        }
        Ok(())
    }
}

/// Cuts memory into strips of `rows` rows each.
pub fn cut_strips<'a>(feed: &Feed, rows: usize, mut memory: &'a mut [u8]) -> Strips<'a> {
    let cut = |strip: &Strip| {
        memory.split_off_mut(..rows * strip.row_bytes).expect("the plan has made room")
    };
    feed.strips.iter().map(cut).collect()
}
