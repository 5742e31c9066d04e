//! Rows that are gathered where they lie, in a mapping or an array.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::assembly::parts;
use super::patrol::{FileNumbers, Patrol, Roster};
use super::{Assembly, Effort, Job, Supply, Tap};
use crate::dataset::Subset;
use crate::device::{DENSE_ROWS, Scattered, all_within};
use crate::plan::{Load, Strip};
use crate::source::{Run, Segments};
use crate::store::{Handles, Medium};
use crate::system::{SECTOR, major_faults};
use crate::{Dataset, Result};

/// Page faults are counted only after a job that took longer than this, since counting them is a
/// system call.
const WORTH_A_CALL: Duration = Duration::from_micros(200);

pub struct InPlace {
    subset: Subset,
    groups: Vec<TrackGroup>,
    roster: Arc<Roster>,
    handles: Arc<Handles>,
}

/// Tracks whose shards end at the same rows.
struct TrackGroup {
    finder: RunFinder,
    tracks: Vec<Lying>,
    /// The files that each run lies in.
    files: Vec<FileNumbers>,
}

struct Lying {
    strip: Strip,
    /// For each run: the address that stored row 0 would have in it, and its stride.
    runs: Vec<(usize, usize)>,
    /// For each run, whether it lies in a file. A concat may have arrays among those.
    are_files: Vec<bool>,
    /// Keeps the addresses in `runs` valid.
    _segments: Arc<Segments>,
}

/// Finds a row's run in about one step.
struct RunFinder {
    ends: Vec<u64>,
    /// For each stretch of `1 << shift` rows, the run of its first.
    firsts: Vec<u32>,
    shift: u32,
}

impl RunFinder {
    fn new(ends: &[u64]) -> Self {
        let rows = ends[ends.len() - 1];
        // Few stretches have a run's end in them, so the search below rarely takes a second step.
        let shift = (rows / (16 * ends.len() as u64)).max(1).ilog2();
        let first = |stretch: u64| ends.partition_point(|&end| end <= stretch << shift) as u32;
        Self { ends: ends.to_vec(), firsts: (0..=(rows - 1) >> shift).map(first).collect(), shift }
    }

    fn find(&self, row: u64) -> u32 {
        let first = self.firsts[(row >> self.shift) as usize];
        match row < self.ends[first as usize] {
            true => first,
            false => first + self.ends[first as usize..].partition_point(|&end| end <= row) as u32,
        }
    }
}

impl InPlace {
    /// Each of the loads must be one that `lies_ready`.
    pub fn new(loads: &[Load], data: &Dataset, handles: &Arc<Handles>) -> Self {
        let (mut groups, mut numbers, mut roster) = (Vec::new(), HashMap::new(), Roster::default());
        for Load { track, .. } in loads {
            let (segments, ends) = (&track.segments, track.segments.ends());
            let origin = |(run, end): (&Run, &u64)| {
                let mapping = run.blob.mapping().expect("a load that lies ready is mapped");
                let bytes = if run.rows > 0 {
                    &mapping[run.span(0..run.rows, track.row_bytes)]
                } else {
                    &[]
                };
                let before = ((end - run.rows) as usize).wrapping_mul(run.stride_bytes);
                (bytes.as_ptr().expose_provenance().wrapping_sub(before), run.stride_bytes)
            };
            let runs = segments.runs().zip(ends).map(origin).collect();
            let are_files =
                segments.runs().map(|run| run.blob.medium() != Medium::Process).collect();
            let lying = Lying {
                strip: Strip::of(track, data),
                runs,
                are_files,
                _segments: Arc::clone(segments),
            };
            let number = *numbers.entry(ends).or_insert_with(|| {
                let files = vec![FileNumbers::new(); ends.len()];
                groups.push(TrackGroup { finder: RunFinder::new(ends), tracks: Vec::new(), files });
                groups.len() - 1
            });
            let TrackGroup { tracks, files, .. } = &mut groups[number];
            tracks.push(lying);
            segments.runs().zip(files).for_each(|(run, files)| roster.enrol(run, files));
        }
        let (roster, handles) = (Arc::new(roster), Arc::clone(handles));
        Self { subset: data.subset.clone(), groups, roster, handles }
    }

    fn tracks(&self) -> impl Iterator<Item = &Lying> {
        self.groups.iter().flat_map(|group| &group.tracks)
    }
}

impl Supply for InPlace {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        let patrol = Patrol::new(&self.roster, &self.handles);
        let (stored, runs, addresses) = Default::default();
        Ok(Box::new(InPlaceTap { supply: self, stored, runs, addresses, patrol, faults: 0 }))
    }
}

struct InPlaceTap {
    supply: Arc<InPlace>,
    stored: Vec<u64>,
    runs: Vec<u32>,
    addresses: Vec<u64>,
    patrol: Patrol,
    /// This thread's major page faults, when it last looked.
    faults: u64,
}

impl Tap for InPlaceTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let (supply, start) = (&*self.supply, Instant::now());
        self.patrol.begin(start, job.step.rows)?;
        let is_plain = supply.subset.is_all() && supply.tracks().all(|lying| lying.runs.len() == 1);
        for part in parts(0..job.step.rows, if is_plain { usize::MAX } else { DENSE_ROWS }) {
            let mut stored = &job.numbers[part.clone()];
            if !supply.subset.is_all() {
                stored.clone_into(&mut self.stored);
                supply.subset.to_stored(&mut self.stored);
                stored = &self.stored;
            }
            for TrackGroup { finder, tracks, files } in &supply.groups {
                assert!(all_within(stored, 0, finder.ends[finder.ends.len() - 1] - 1));
                self.runs.clear();
                if finder.ends.len() > 1 {
                    self.runs.extend(stored.iter().map(|&row| finder.find(row)));
                }
                let is_scattered =
                    self.patrol.visit(if files.len() > 1 { &self.runs } else { &[0] }, files);
                for Lying { strip, runs, are_files, .. } in tracks {
                    let address = |(&row, &run): (&u64, &u32)| {
                        let (origin, stride) = runs[run as usize];
                        origin.wrapping_add((row as usize).wrapping_mul(stride)) as u64
                    };
                    self.addresses.clear();
                    self.addresses.extend(stored.iter().zip(&self.runs).map(address));
                    let ((base, stride), indexes) = if let [only] = runs[..] {
                        (only, stored)
                    } else {
                        ((0, 1), &*self.addresses)
                    };
                    // SAFETY: each row is in range and is looked for in its own run, which `new` found
                    // within a mapping that `_segments` keeps.
                    let from = unsafe { Scattered::new(base, stride, indexes, strip.row_bytes) };
                    assembly.put(strip, from, part.start, job.numbers)?;
                    if is_scattered {
                        for (&address, &run) in self.addresses.iter().zip(&self.runs) {
                            let last = address as usize + strip.row_bytes - 1;
                            // SAFETY: the row has just been gathered from a file's mapping.
                            if are_files[run as usize] && unsafe { may_be_cut(last) } {
                                self.patrol.suspect(&files[run as usize]);
                            }
                        }
                    }
                }
            }
        }
        let elapsed = self.patrol.end()? - start;
        if elapsed > WORTH_A_CALL
            && std::mem::replace(&mut self.faults, major_faults()) < self.faults
        {
            effort.read += elapsed;
        }
        Ok(())
    }
}

/// Whether there are zeros from this byte on, as there are from a cut to the end of its page. The
/// byte is in the processor's cache, so this clears most rows for far less than a look at their file.
///
/// # Safety
///
/// `address` lies in a mapping, which is readable in whole pages.
#[inline(always)]
unsafe fn may_be_cut(address: usize) -> bool {
    let byte = std::ptr::with_exposed_provenance::<u8>(address);
    let is_near_end = address % SECTOR > SECTOR - size_of::<u128>();
    // SAFETY: all of the bytes lie in the page of the first.
    unsafe { byte.read() == 0 && (is_near_end || byte.cast::<u128>().read_unaligned() == 0) }
}
