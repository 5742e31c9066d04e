//! The bytes of files that some rows need.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::store::{Blob, Compressed, GAP_BYTES, UNPACKED_BYTES};

/// Compressed bytes are asked for up to a multiple of this, so that no request is short.
const GRAIN_BYTES: usize = 256 << 10;

/// Who reads some bytes, which says when they can be freed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taker {
    /// A forward decoder. The bytes are all that it will have read of its stream.
    Decoder,
    /// One read, before the first of the rows is needed.
    Bulk,
    /// Any number of reads, before the first of the rows is needed.
    Early,
    /// Reads up to the last of the rows.
    Late,
}

pub struct Want {
    pub blob: Arc<dyn Blob>,
    pub bytes: Range<usize>,
    /// Where the bytes begin that this decoder has not been promised before.
    pub fresh: usize,
    /// The bytes before this are needed only if the decoder that another lane has left here is
    /// gone.
    pub likely: usize,
    pub taker: Taker,
}

#[derive(Default)]
pub struct Wants {
    pub all: Vec<Want>,
    /// The place in `all` of each decoder's stream, by its blob and its start.
    streams: HashMap<(usize, usize), usize>,
}

impl Wants {
    pub fn clear(&mut self) {
        self.all.clear();
        self.streams.clear();
    }

    pub fn add(&mut self, blob: &Arc<dyn Blob>, bytes: Range<usize>, taker: Taker) {
        if bytes.is_empty() {
            return;
        }
        if let Some(Compressed { source, bytes: all, .. }) = blob.compressed() {
            // Where plain bytes lie in a compressed stream is not known, so it is estimated from
            // the average ratio, with a margin.
            let plain = (bytes.end + UNPACKED_BYTES) as u128;
            let share = (all.len() as u128 * plain / blob.len() as u128) as usize + all.len() / 64;
            let end = all.end.min(all.start + (share + 1).next_multiple_of(GRAIN_BYTES));
            return self.add(source, all.start..end, Taker::Decoder);
        }
        let next = self.all.len();
        let known = match taker {
            Taker::Decoder => {
                self.all.get_mut(*self.streams.entry((blob.address(), bytes.start)).or_insert(next))
            }
            // Supplies read across a short gap.
            _ => self.all.last_mut().filter(|last| {
                (last.taker, last.blob.address()) == (taker, blob.address())
                    && (last.bytes.start..=last.bytes.end + GAP_BYTES).contains(&bytes.start)
            }),
        };
        match known {
            Some(known) => known.bytes.end = known.bytes.end.max(bytes.end),
            None => self.all.push(Want {
                blob: Arc::clone(blob),
                fresh: bytes.start,
                likely: bytes.start,
                bytes,
                taker,
            }),
        }
    }

    /// The likely bytes in the order of need, with neighbours joined.
    pub fn joined(&self) -> Vec<(&Arc<dyn Blob>, Range<usize>)> {
        let mut wants =
            Vec::from_iter(self.all.iter().enumerate().filter(|(_, it)| it.likely < it.bytes.end));
        wants.sort_unstable_by_key(|(_, it)| (it.blob.address(), it.likely));
        let mut joined = Vec::<(usize, &Arc<dyn Blob>, Range<usize>)>::new();
        for (place, want) in wants {
            // A gap between streams is a column that was not chosen, or a few bytes of metadata.
            let gap = if want.taker == Taker::Decoder { 512 } else { GAP_BYTES };
            match joined.last_mut() {
                Some((first, blob, bytes))
                    if blob.address() == want.blob.address() && want.likely <= bytes.end + gap =>
                {
                    (*first, bytes.end) = (place.min(*first), bytes.end.max(want.bytes.end));
                }
                _ => joined.push((place, &want.blob, want.likely..want.bytes.end)),
            }
        }
        joined.sort_unstable_by_key(|&(place, ..)| place);
        joined.into_iter().map(|(_, blob, bytes)| (blob, bytes)).collect()
    }
}
