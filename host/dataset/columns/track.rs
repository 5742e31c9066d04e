//! The stored columns behind a dataset, grouped by what is read together.

use std::collections::HashMap;
use std::sync::Arc;

use crate::DType;
use crate::dataset::Dataset;
use crate::dataset::arithmetic::share_of;
use crate::source::{Run, Segment, Segments};
use crate::store::Medium;

/// Fields of a structure with no more than this between them are read as one.
const NEAR_BYTES: usize = 64;

/// One stored column's way from a track into a column of the dataset.
#[derive(Clone, Copy, Debug)]
pub struct Strand {
    /// Where it begins in a row of the track.
    pub offset: usize,
    pub bytes: usize,
    pub dtype: DType,
    /// The number by which the track's segments know this column.
    pub stored_column: usize,
    /// The dataset's column that it goes into, and its offset in a row of that. The offset is 0
    /// except in a stack.
    pub column: usize,
    pub at: usize,
    /// Whether its values are rounded to `float32` on the way.
    pub is_rounded: bool,
}

impl Strand {
    /// A strand that is a whole row of a column, and needs no conversion.
    pub fn whole(column: usize, dtype: DType, bytes: usize) -> Self {
        Self { offset: 0, bytes, dtype, stored_column: 0, column, at: 0, is_rounded: false }
    }

    /// Whether its bytes go unchanged into a column of this type.
    pub fn is_plain(&self, dtype: DType) -> bool {
        self.dtype == dtype && (!self.is_rounded || dtype == DType::F32)
    }
}

/// Stored columns whose rows are found once for all: the features of a record, which are decoded
/// together, or the fields of a structure, or inputs and targets, which lie together.
#[derive(Clone)]
pub struct Track {
    /// If the segments are runs, each gives the address of the track's first strand.
    pub segments: Arc<Segments>,
    /// The length of a row as it lies in a run, or else of its decoded strands laid end to end.
    pub row_bytes: usize,
    pub strands: Vec<Strand>,
    /// The bytes of files from the dataset's first row to its last.
    pub file_bytes: u64,
    /// Whether an earlier track spans the same bytes.
    pub is_shared: bool,
    /// Whether its rows are windows, so that a copy of them all could have each step many times.
    pub overlaps: bool,
}

impl Track {
    /// Whether it is a user's own source.
    pub fn is_foreign(&self) -> bool {
        self.segments.blobs().is_empty()
    }

    /// Whether the user can change its rows while the dataset is open.
    pub fn is_volatile(&self) -> bool {
        self.segments.is_volatile()
    }

    /// The bytes that a row takes where it is stored, on average if it is decoded.
    pub fn stored_row_bytes(&self) -> u64 {
        match self.segments.are_runs() || self.is_foreign() {
            true => self.row_bytes as u64,
            false => self.segments.stored_bytes().div_ceil(self.segments.rows()).max(1),
        }
    }

    /// How many bytes after this track's rows those of `other` begin. It is `None` unless that is
    /// the same in every run, and lies within one row or one series of windows.
    fn lead_over(&self, other: &Self) -> Option<usize> {
        let lead = |(ours, theirs): (&Run, &Run)| {
            let is_alike = Arc::ptr_eq(&ours.blob, &theirs.blob)
                && (ours.rows, ours.stride_bytes) == (theirs.rows, theirs.stride_bytes);
            let lead = theirs.offset_bytes.checked_sub(ours.offset_bytes);
            let are_windows = self.overlaps && other.overlaps;
            let reach = if are_windows { ours.stored_bytes() as usize + self.row_bytes } else { 0 };
            lead.filter(|&lead| is_alike && lead < ours.stride_bytes.max(reach))
        };
        let mut leads = self.segments.runs().zip(other.segments.runs()).map(lead);
        let first = leads.next()??;
        leads.all(|lead| lead == Some(first)).then_some(first)
    }
}

impl Dataset {
    /// The tracks, in the order of the first column that each of them serves.
    pub(crate) fn tracks(&self) -> Vec<Track> {
        let (mut decoded, mut lying) = (Vec::<Track>::new(), Vec::new());
        let mut numbers = HashMap::new();
        for track in self.single_tracks() {
            if track.segments.are_runs() {
                lying.push(track);
            } else if let Some(&number) = numbers.get(&Arc::as_ptr(&track.segments)) {
                let joint: &mut Track = &mut decoded[number];
                joint.strands.push(Strand { offset: joint.row_bytes, ..track.strands[0] });
                joint.row_bytes += track.row_bytes;
            } else {
                numbers.insert(Arc::as_ptr(&track.segments), decoded.len());
                decoded.push(track);
            }
        }
        let mut tracks = [decoded, join_neighbours(lying)].concat();
        tracks.iter_mut().for_each(|track| track.file_bytes = self.file_bytes(&track.segments));
        tracks.sort_by_key(|track| track.strands.iter().map(|it| (it.column, it.at)).min());
        tracks
    }

    /// A track for each stored column but ragged ones and those of encoded images.
    fn single_tracks(&self) -> impl Iterator<Item = Track> {
        let columns = self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.field.is_encoded && !it.field.is_ragged);
        columns.flat_map(|(column, composed)| {
            let mut end = 0;
            composed.members.iter().map(move |member| {
                let (stored, is_rounded, at) = (&member.stored, member.is_rounded, end);
                let (bytes, dtype) = (stored.field.row_bytes(), stored.field.dtype);
                end += stored.field.row_len() * composed.field.dtype.size();
                let stored_column = stored.column;
                Track {
                    segments: Arc::clone(&stored.segments),
                    row_bytes: bytes,
                    strands: vec![Strand {
                        offset: 0,
                        bytes,
                        dtype,
                        stored_column,
                        column,
                        at,
                        is_rounded,
                    }],
                    file_bytes: 0,
                    is_shared: false,
                    overlaps: stored.is_windows,
                }
            })
        })
    }

    /// The bytes of these segments' files, from the dataset's first row to its last.
    pub(crate) fn file_bytes(&self, segments: &Segments) -> u64 {
        let mut bytes = 0_u64;
        self.subset.cover(0..self.distinct_rows(), &mut |stored| {
            for (segment, rows) in segments.split(stored) {
                if segment.blobs().iter().any(|blob| blob.medium() != Medium::Process) {
                    let own =
                        share_of(segment.stored_bytes(), rows.end - rows.start, segment.rows());
                    bytes = bytes.saturating_add(own);
                }
            }
        });
        // The parts of a concat may be views of the same files.
        bytes.min(segments.files().map(|file| file.len() as u64).fold(0, u64::saturating_add))
    }
}

/// Joins tracks whose rows lie side by side in the same bytes, such as the fields of a structure.
fn join_neighbours(mut singles: Vec<Track>) -> Vec<Track> {
    let place = |run: &Run| (run.blob.address(), run.stride_bytes, run.offset_bytes);
    singles.sort_by_cached_key(|track| track.segments.runs().next().map(place));
    let mut tracks: Vec<Track> = Vec::new();
    for single in singles {
        let lead = tracks.last().and_then(|last| last.lead_over(&single));
        match tracks.last_mut().zip(lead) {
            Some((last, offset)) if offset <= last.row_bytes + NEAR_BYTES => {
                last.strands.push(Strand { offset, ..single.strands[0] });
                last.row_bytes = last.row_bytes.max(offset + single.row_bytes);
            }
            _ => tracks.push(Track { is_shared: lead.is_some(), ..single }),
        }
    }
    tracks
}
