//! The stored columns of a loader, whichever supply reads them.

use std::sync::Arc;

use super::{Decoding, Feed, ListLoad, SupplyKind};
use crate::source::{Chunking, Segments};

/// How a supply comes to a column's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visiting {
    /// It reads whole units, each once in the loader's life.
    Once,
    /// It reads a piece at a time, before the first of the piece's rows is needed.
    Pieces,
    /// It reads row by row, in the order of the batches.
    Rows,
}

/// A stored column, or a track of them, as a loader reads it.
#[derive(Clone, Copy)]
pub struct ColumnReading<'a> {
    pub segments: &'a Arc<Segments>,
    /// The bytes of a stored row, if the segments are runs.
    pub run_bytes: Option<usize>,
    /// The bytes of a decoded row, on average.
    pub row_bytes: u64,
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

    /// Its chunks, if they can be decoded only forwards.
    pub fn forward(&self) -> Option<Chunking> {
        self.segments.chunking().filter(|chunking| chunking.is_forward)
    }

    pub fn stored_row_bytes(&self) -> u64 {
        self.segments.stored_bytes().div_ceil(self.segments.rows().max(1))
    }
}
