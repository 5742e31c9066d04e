//! Which documents share each pack, worked out from their lengths alone.
//!
//! A document that is longer than a pack fills whole packs from its start, which are only counted.
//! The last piece of each document is placed best-fit-decreasing, among those of its neighbours.

use std::cmp::Reverse;
use std::ops::Range;

use super::counts::PackCounts;
use crate::order::derive;
use crate::{Error, Result};

/// The neighbouring documents that are packed together.
pub const GROUP_DOCUMENTS: usize = 1024;
/// The most pieces of poorly filled packs that are tried again with the next group. The emptiest
/// pack may have more, as it does where a pack takes hundreds of documents.
const CARRIED_PIECES: usize = 512;
/// No piece is carried further than this many documents, so that a pack is read from one region.
const CARRIED_DOCUMENTS: u64 = 16 * GROUP_DOCUMENTS as u64;
/// A pack is poorly filled if more than one part in this many is free.
const SLACK: u32 = 256;

/// The packs of one group: first those of last pieces, and then the whole ones of long documents.
/// That is at most 14 bytes for a document. Documents count from `first_document`.
struct PackGroup {
    first_document: u64,
    /// For each pack of last pieces, the number of pieces up to its end.
    pack_ends: Box<[u16]>,
    /// For each of those pieces, its document and the token at which it ends there.
    documents: Box<[u16]>,
    token_ends: Box<[u32]>,
    /// The long documents, and for each the number of whole packs up to its end.
    long_documents: Box<[u16]>,
    long_ends: Box<[u32]>,
}

#[derive(Default)]
pub struct PackPlan {
    groups: Vec<PackGroup>,
    /// For each group, the number of its first pack.
    starts: Vec<u64>,
    pub counts: PackCounts,
    /// A hash of the documents' lengths, by which a checkpoint knows the packing.
    pub digest: u64,
}

impl PackPlan {
    /// An estimate of where a pack's documents lie, which never falls from one pack to the next.
    pub fn near_document(&self, pack: u64) -> u64 {
        let number = self.starts.partition_point(|&start| start <= pack) - 1;
        let (start, end) = (self.starts[number], self.starts.get(number + 1));
        let (documents, packs) =
            (GROUP_DOCUMENTS as u64, end.unwrap_or(&self.counts.packs) - start);
        number as u64 * documents + (pack - start) * documents / packs
    }

    /// The documents of a pack, in their order, each with the places of the tokens that it gives.
    #[inline]
    pub fn pieces(&self, pack: u64) -> impl Iterator<Item = (u64, Range<u32>)> {
        let number = self.starts.partition_point(|&start| start <= pack) - 1;
        let (group, own) = (&self.groups[number], (pack - self.starts[number]) as usize);
        let (whole, last) = match own.checked_sub(group.pack_ends.len()) {
            Some(own) => {
                let long = group.long_ends.partition_point(|&end| end as usize <= own);
                let before = long.checked_sub(1).map_or(0, |last| group.long_ends[last]);
                let end = (own as u32 - before + 1) * self.counts.length;
                (Some((group.long_documents[long], end)), 0..0)
            }
            None => {
                let start = own.checked_sub(1).map_or(0, |last| group.pack_ends[last]);
                (None, usize::from(start)..usize::from(group.pack_ends[own]))
            }
        };
        let last = last.map(|piece| (group.documents[piece], group.token_ends[piece]));
        whole.into_iter().chain(last).map(|(document, end)| {
            (group.first_document + u64::from(document), start_of(end, self.counts.length)..end)
        })
    }
}

/// Where the piece of a document that ends at this token begins.
#[inline]
fn start_of(end: u32, length: u32) -> u32 {
    if end <= length { 0 } else { (end - 1) / length * length }
}

#[derive(Clone, Copy)]
struct LastPiece {
    document: u64,
    end: u32,
    len: u32,
    /// The name of its pack, which is the document of the first piece that the pack got. Packs are
    /// sorted by it.
    pack: u64,
}

pub struct PackPlanner {
    plan: PackPlan,
    truncates: bool,
    /// How many documents have been added.
    seen: u64,
    /// The pieces that are being placed. Between groups, it has those that are carried over to the
    /// next.
    pieces: Vec<LastPiece>,
}

impl PackPlanner {
    pub fn new(length: u32, truncates: bool) -> Self {
        let counts = PackCounts { length, ..PackCounts::default() };
        Self {
            plan: PackPlan { counts, ..PackPlan::default() },
            truncates,
            seen: 0,
            pieces: Vec::new(),
        }
    }

    /// Packs the next `GROUP_DOCUMENTS` documents, or the last ones.
    pub fn add(&mut self, lengths: &[u32], is_last: bool) -> Result<()> {
        let PackPlan { counts, digest, .. } = &mut self.plan;
        let (length, first_document) = (counts.length, self.seen.saturating_sub(CARRIED_DOCUMENTS));
        let (mut long, mut whole_packs) = (Vec::new(), 0_u32);
        for (&len, document) in lengths.iter().zip(self.seen..) {
            *digest = digest.wrapping_add(derive(document, len.into()));
            if len == 0 {
                counts.empty_documents += 1;
                continue;
            }
            let end = if self.truncates { len.min(length) } else { len };
            let start = start_of(end, length);
            if start > 0 {
                whole_packs = whole_packs.checked_add(start / length).ok_or_else(|| {
                    let problem = format!("is {length}, which cuts {GROUP_DOCUMENTS} documents into over 2^32 packs; raise it");
                    Error::setting("length", problem)
                })?;
                long.push(((document - first_document) as u16, whole_packs));
            }
            self.pieces.push(LastPiece { document, end, len: end - start, pack: 0 });
            counts.documents += 1;
            counts.truncated_documents += u64::from(end < len);
            counts.tokens += u64::from(end);
            counts.dropped_tokens += u64::from(len - end);
        }
        self.seen += lengths.len() as u64;

        place(&mut self.pieces, length, self.seen.saturating_sub(CARRIED_DOCUMENTS / 2));
        let placed = std::mem::take(&mut self.pieces);
        let mut packs = Vec::from_iter(placed.chunk_by(|a, b| a.pack == b.pack));
        if !is_last {
            self.carry(&mut packs);
        }
        let pieces = packs.concat();
        let ends = packs.iter().scan(0, |end, pack| {
            *end += pack.len() as u16;
            Some(*end)
        });
        let PackPlan { groups, starts, counts, .. } = &mut self.plan;
        starts.push(counts.packs);
        counts.packs += packs.len() as u64 + u64::from(whole_packs);
        counts.split_documents += long.len() as u64;
        groups.push(PackGroup {
            first_document,
            pack_ends: ends.collect(),
            documents: pieces.iter().map(|it| (it.document - first_document) as u16).collect(),
            token_ends: pieces.iter().map(|it| it.end).collect(),
            long_documents: long.iter().map(|it| it.0).collect(),
            long_ends: long.iter().map(|it| it.1).collect(),
        });
        Ok(())
    }

    /// Takes the emptiest of these packs apart, to be tried again with the next group.
    fn carry(&mut self, packs: &mut Vec<&[LastPiece]>) {
        let length = self.plan.counts.length;
        let tokens = |pack: &[LastPiece]| pack.iter().map(|piece| piece.len).sum::<u32>();
        let mut poor = Vec::from_iter(packs.iter_mut().filter(|pack| {
            length - tokens(pack) > length / SLACK
                && self.seen - pack[0].document <= CARRIED_DOCUMENTS
        }));
        poor.sort_by_cached_key(|pack| tokens(pack));
        for pack in poor {
            if self.pieces.is_empty() || self.pieces.len() + pack.len() <= CARRIED_PIECES {
                self.pieces.extend_from_slice(std::mem::take(pack));
            }
        }
        packs.retain(|pack| !pack.is_empty());
    }

    pub fn finish(self) -> PackPlan {
        self.plan
    }
}

/// Puts each piece, from the longest down, into the fullest pack that has room for it. They end up
/// sorted by pack and then by document.
///
/// Those from before the document `overdue` come first. The shortest pieces are otherwise left over
/// each time, and at last have a poorly filled pack to themselves.
fn place(pieces: &mut [LastPiece], length: u32, overdue: u64) {
    pieces.sort_unstable_by_key(|it| (it.document >= overdue, Reverse(it.len), it.document));
    // The room that each pack has left, and its name, in rising order.
    let mut open = Vec::<(u32, u64)>::with_capacity(pieces.len());
    for piece in pieces.iter_mut() {
        let best = open.partition_point(|&(room, _)| room < piece.len);
        if best == open.len() {
            open.push((length, piece.document));
        }
        open[best].0 -= piece.len;
        piece.pack = open[best].1;
        let to = open[..best].partition_point(|&(room, _)| room <= open[best].0);
        open[to..=best].rotate_right(1);
    }
    pieces.sort_unstable_by_key(|piece| (piece.pack, piece.document));
}
