//! Which of the tracks that must be read or decoded are worth holding in memory.

use super::chooser::{Chooser, OVERLAPS, narrowest_first};
use crate::Shuffle;
use crate::order::Cuts;
use crate::plan::provision::goes_forwards;
use crate::plan::{Demand, Load, PART_ROWS};
use crate::store::CHUNK_BYTES;

/// The most that is held, which is about what the window of a default block shuffle takes.
const HELD_BYTES: u64 = 512 << 20;
/// In the stored order, holding saves only the decoding, so it gets less.
const HELD_UNSHUFFLED_BYTES: u64 = 64 << 20;
/// Each rank that holds a source reads all of it. One call to a source costs about as much as this
/// many bytes do.
const CALL_BYTES: u64 = 128 << 10;
/// A request for less than this costs far more than its bytes.
const SHORT_REQUEST_BYTES: u64 = 4 << 10;

impl Chooser<'_> {
    /// Divides tracks that must be read or decoded into those that are held and the others.
    pub(super) fn hold(&mut self, loads: Vec<Load>) -> (Vec<Load>, Vec<Load>) {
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

    /// Whether to hold the tracks that are in a bucket or are decoded forwards, and why. They are
    /// judged together, and take `bytes`.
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

    /// The rows that are read together to be held.
    pub(super) fn chunk_rows(&self, loads: &[Load]) -> u64 {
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
