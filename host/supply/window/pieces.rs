//! Filling a piece: the same neighbouring rows of each of a feed's tracks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::stock::TURN_BITS;
use crate::device::{Scattered, copy_rows};
use crate::error::catching;
use crate::order::{Cut, Tabled};
use crate::plan::{Feed, WindowSize};
use crate::source::Run;
use crate::store::{Fetch, Handles};
use crate::supply::Effort;
use crate::supply::copier::{Copier, Strips, cut_strips};
use crate::system::{LINE, Region, SECTOR};
use crate::{Dataset, Result};

/// Where the rows of each piece lie. An entry is written while its piece is away, and read while it
/// is claimed, so the stock's lock orders the two.
pub struct Pieces {
    pub feed: Arc<Feed>,
    data: Dataset,
    size: WindowSize,
    first_rows: Box<[AtomicU64]>,
    /// For each strip and then each piece: the address of its first row, and the bytes from row to row.
    origins: Box<[(AtomicUsize, AtomicUsize)]>,
    is_used: Box<[AtomicBool]>,
}

/// One thread's scratch memory for filling pieces.
pub struct Workbench {
    copier: Copier,
    /// For a piece that is put in turn: its rows as they are stored, and which comes at each turn.
    stored: Vec<u8>,
    turns: Vec<u64>,
    tabled: Tabled,
}

impl Pieces {
    pub fn new(feed: &Arc<Feed>, data: &Dataset, size: &WindowSize, count: usize) -> Self {
        fn zeros<T: Default>(count: usize) -> Box<[T]> {
            (0..count).map(|_| T::default()).collect()
        }
        let (first_rows, origins, is_used) =
            (zeros(count), zeros(count * feed.strips.len()), zeros(count));
        Self {
            feed: Arc::clone(feed),
            data: data.clone(),
            size: size.clone(),
            first_rows,
            origins,
            is_used,
        }
    }

    pub fn workbench(&self, handles: &Arc<Handles>) -> Result<Workbench> {
        let (rows, bytes) = self.feed.assembled(1);
        Ok(Workbench {
            copier: Copier::new(&self.feed, &self.data, handles)?,
            stored: vec![0; bytes],
            turns: vec![0; rows as usize],
            tabled: if self.feed.is_in_turn {
                Tabled::with_capacity(rows)
            } else {
                Tabled::default()
            },
        })
    }

    fn origins(&self, strip: usize) -> &[(AtomicUsize, AtomicUsize)] {
        &self.origins[strip * self.first_rows.len()..][..self.first_rows.len()]
    }

    /// How far into its memory a piece begins. Lanes that are read forwards keep in step, so without
    /// this their rows would all compete for the same few places in the cache.
    fn stagger(&self, piece: usize) -> usize {
        if self.feed.is_in_turn { piece * LINE % SECTOR } else { 0 }
    }

    /// The run and the bytes of it that can be read straight into a load's strip.
    fn straight(&self, load: usize, cut: &Cut) -> Option<(&Run, Range<usize>)> {
        let track = &self.feed.loads.get(load).filter(|_| self.size.is_straight[load])?.track;
        let stored = self.data.subset.stretch(cut.first_row..cut.first_row + cut.rows)?;
        let (segment, all) = track.segments.find(stored.start);
        let run = segment.run().filter(|_| stored.end <= all.end)?;
        Some((run, run.span(stored.start - all.start..stored.end - all.start, track.row_bytes)))
    }

    /// Whether the reads of `locate` leave anything to do.
    pub fn needs_building(&self, cut: &Cut) -> bool {
        (0..self.feed.loads.len()).any(|load| self.straight(load, cut).is_none())
    }

    /// Lists in `fetch` the reads that a piece needs.
    pub fn locate(
        &self,
        piece: usize,
        cut: &Cut,
        fetch: &mut Fetch,
        bench: &mut Workbench,
    ) -> Result<()> {
        let base = target(fetch).address().expose_provenance();
        let place = |strip: usize, start: usize, pitch: usize| {
            let origin = &self.origins(strip)[piece];
            origin.0.store(base + start, Relaxed);
            origin.1.store(pitch, Relaxed);
        };
        self.first_rows[piece].store(cut.first_row, Relaxed);
        for (number, (strip, within)) in self.feed.strips.iter().zip(&self.size.strips).enumerate()
        {
            place(number, self.stagger(piece) + within.start, strip.row_bytes);
        }
        fetch.clear();
        bench.copier.input.cancel = fetch.cancel.clone();
        for (number, load) in self.feed.loads.iter().enumerate() {
            if let Some((run, bytes)) = self.straight(number, cut) {
                let strip = load.places[0].0;
                place(
                    strip,
                    fetch.add(&run.blob, bytes, load.manner, self.size.strips[strip].start),
                    run.stride_bytes,
                );
            } else if self.size.is_read[number] {
                let rows = cut.first_row..cut.first_row + cut.rows;
                bench
                    .copier
                    .locate(load, rows, &mut |blob, bytes| fetch.stage(blob, bytes, load.manner))?;
            }
        }
        // Taking new memory computes, so it is not left to the thread that keeps the disk busy.
        if !fetch.is_empty() && !self.is_used[piece].swap(true, Relaxed) {
            target(fetch).populate();
        }
        Ok(())
    }

    /// Decodes or picks a piece's rows from what was fetched, and reads whatever was not.
    pub fn build(
        &self,
        piece: usize,
        cut: &Cut,
        mut own: Fetch,
        bench: &mut Workbench,
        effort: &mut Effort,
    ) -> (Fetch, Result<()>) {
        let Workbench { copier, stored, turns, tabled } = bench;
        let mut region = own.target.take().expect("a pending piece has its memory");
        copier.input.cancel = own.cancel.clone();
        copier.input.fetched = Some(own);
        let outcome = catching(|| {
            let (rows, mut rest, mut end) =
                (cut.first_row..cut.first_row + cut.rows, &mut region[self.stagger(piece)..], 0);
            let mut strips = Strips::from_iter(self.size.strips.iter().map(|within| {
                let (before, after) = std::mem::take(&mut rest).split_at_mut(within.end - end);
                let own = &mut before[within.start - end..];
                (rest, end) = (after, within.end);
                own
            }));
            let Some(within) = cut.within.filter(|_| self.feed.is_in_turn) else {
                return copier.fill(
                    rows,
                    &mut strips,
                    |load| self.straight(load, cut).is_some(),
                    effort,
                );
            };
            let mut stored = cut_strips(&self.feed, cut.rows as usize, stored);
            copier.fill(rows, &mut stored, |_| false, effort)?;
            let turns = &mut turns[..cut.rows as usize];
            tabled.set(within);
            tabled.fill(0, 1, turns);
            for ((from, out), strip) in stored.iter().zip(strips).zip(&self.feed.strips) {
                let from = Scattered::within(from, 0, strip.row_bytes, turns, strip.row_bytes);
                copy_rows(from.near(), out, strip.row_bytes);
            }
            Ok(())
        });
        let mut own = copier.input.fetched.take().expect("it was only lent");
        own.target = Some(region);
        (own, outcome)
    }

    /// The addresses of picked rows in one strip. `numbers` are theirs, unless pieces are in turn.
    pub fn addresses(
        &self,
        strip: usize,
        picks: &[u64],
        numbers: &[u64],
        addresses: &mut Vec<u64>,
    ) {
        let origins = self.origins(strip);
        let address = |pick: u64, row: u64| {
            let (start, pitch) = &origins[(pick >> TURN_BITS) as usize];
            assert!(row < self.feed.unit_rows);
            (start.load(Relaxed) + row as usize * pitch.load(Relaxed)) as u64
        };
        addresses.clear();
        if self.feed.is_in_turn {
            addresses.extend(picks.iter().map(|&pick| address(pick, pick % (1 << TURN_BITS))));
        } else {
            let first_row = |pick: u64| self.first_rows[(pick >> TURN_BITS) as usize].load(Relaxed);
            addresses.extend(
                picks
                    .iter()
                    .zip(numbers)
                    .map(|(&pick, number)| address(pick, number.wrapping_sub(first_row(pick)))),
            );
        }
    }
}

fn target(fetch: &Fetch) -> &Region {
    fetch.target.as_ref().expect("a pending piece has its memory")
}
