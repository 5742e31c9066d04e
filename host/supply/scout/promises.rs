//! How far each lane's decoders have been promised their streams.

use std::collections::HashMap;
use std::ops::Range;

use super::wants::{Taker, Wants};

/// A lane forgets a stream that it has not read for this many pieces. That is long, because in a
/// mix it comes back to earlier ones.
const REMEMBERED_PIECES: u64 = 64;
/// A decoder that has stopped is seldom further than this before the end of what it was promised.
const UNREAD_BYTES: usize = 768 << 10;

/// A blob's address, and where the stream starts in it.
type StreamKey = (usize, usize);

/// How far a stream has been asked for, and for which row and which of the lane's pieces.
struct Promise {
    end: usize,
    first_row: u64,
    piece: u64,
}

#[derive(Default)]
struct LanePromises {
    streams: HashMap<StreamKey, Promise>,
    pieces: u64,
    /// The row after its last piece, if that lies within the same chunk.
    next_row: Option<u64>,
}

#[derive(Default)]
pub struct Promises {
    lanes: HashMap<u64, LanePromises>,
    /// Where lanes have left chunks, with the ends of the streams there. The lane that has the rest of
    /// such a chunk takes its decoders over, if they are still parked.
    stops: HashMap<u64, HashMap<StreamKey, usize>>,
}

impl Promises {
    /// Marks in `wants` what is new for a lane's next rows. `is_open` says that their chunk goes on.
    pub fn note(&mut self, lane: u64, rows: Range<u64>, is_open: bool, wants: &mut Wants) {
        if !wants.all.iter().any(|it| it.taker == Taker::Decoder) {
            return;
        }
        let LanePromises { streams, pieces, next_row } = self.lanes.entry(lane).or_default();
        let expected = std::mem::replace(next_row, is_open.then_some(rows.end));
        if let Some(row) = expected.filter(|&row| row != rows.start) {
            let last = streams.iter().filter(|(_, it)| it.piece == *pieces);
            self.stops.insert(row, last.map(|(&key, it)| (key, it.end)).collect());
        }
        *pieces += 1;
        let stop = self.stops.remove(&rows.start).unwrap_or_default();
        for want in wants.all.iter_mut().filter(|it| it.taker == Taker::Decoder) {
            let key = (want.blob.address(), want.bytes.start);
            if let Some(before) = streams.get(&key).filter(|it| it.first_row < rows.start) {
                (want.fresh, want.likely) = (before.end, before.end);
                want.bytes.end = want.bytes.end.max(before.end);
            } else if let Some(end) = stop.get(&key) {
                want.likely = end.saturating_sub(UNREAD_BYTES).clamp(want.fresh, want.bytes.end);
            }
            streams.insert(
                key,
                Promise { end: want.bytes.end, first_row: rows.start, piece: *pieces },
            );
        }
        if pieces.is_multiple_of(REMEMBERED_PIECES) {
            streams.retain(|_, it| it.piece + REMEMBERED_PIECES > *pieces);
        }
    }
}
