//! Choosing how each column is read.

use std::path::Path;
use std::sync::Arc;

use super::{Access, Demand, Facts, Io, ListLoad};
use crate::dataset::Track;
use crate::store::{Blob, Manner, Medium, NARROW_BYTES, Way};
use crate::{Error, Result};

/// What is known of the files when their way of reading is chosen.
pub struct Circumstances<'a> {
    tracks: &'a [Track],
    pub lists: &'a [ListLoad],
    /// The files of the tracks and the lists.
    files: Vec<&'a Arc<dyn Blob>>,
    /// The bytes of files that the dataset's rows span.
    pub file_bytes: u64,
    /// The machine can keep the files in its page cache.
    pub fits_cache: bool,
    /// The loader's own limit lets it keep them mapped.
    fits_limit: bool,
    /// Some are in a bucket or are decoded forwards, so no mapping is of use.
    pub is_streamed: bool,
    piece_rows: u64,
    /// The ranks that divide the reading between them.
    readers: u64,
}

impl<'a> Circumstances<'a> {
    /// `beside_files` is the least memory that the loader takes apart from the page cache.
    pub fn new(
        demand: &Demand,
        facts: &Facts,
        tracks: &'a [Track],
        lists: &'a [ListLoad],
        beside_files: u64,
    ) -> Self {
        let of_lists = || lists.iter().map(|it| &it.stored.segments);
        let segments = || tracks.iter().map(|it| &it.segments).chain(of_lists());
        let files = Vec::from_iter(segments().flat_map(|it| it.files()));
        let file_bytes = tracks.iter().filter(|it| !it.is_shared).map(|track| track.file_bytes);
        let file_bytes: u64 =
            file_bytes.chain(of_lists().map(|it| demand.data.file_bytes(it))).sum();
        let (all_bytes, is_remote) =
            (file_bytes + beside_files, segments().any(|it| it.is_remote()));
        // A record that has an image or a list is read again for that, so it must stay in the page cache.
        let is_read_again = !lists.is_empty() || demand.data.fields().any(|it| it.is_encoded);
        Self {
            tracks,
            lists,
            file_bytes,
            fits_cache: files.iter().all(|file| file.medium() == Medium::Ram)
                || !is_remote && all_bytes <= facts.usable_bytes(),
            fits_limit: file_bytes == 0
                || demand.memory_limit.is_none_or(|limit| all_bytes <= limit),
            files,
            is_streamed: segments().any(|it| it.is_streamed()),
            piece_rows: if is_read_again { 1 } else { demand.piece_rows() },
            readers: demand.schedule.world_size / demand.read_factor(),
        }
    }

    fn files(&self) -> impl Iterator<Item = &'a Arc<dyn Blob>> {
        self.files.iter().copied()
    }

    fn piece_bytes(&self, track: &Track) -> u64 {
        self.piece_rows.saturating_mul(track.stored_row_bytes())
    }

    fn is_wide(&self, track: &Track) -> bool {
        self.piece_bytes(track) >= NARROW_BYTES as u64
    }

    /// Whether the files stay mapped, and are used where they lie.
    pub fn stays_mapped(&self, io: Io) -> bool {
        io == Io::Map && self.fits_cache && self.fits_limit && !self.is_streamed
    }

    /// Settles `Io::Auto`, and says why.
    pub fn io(&self, asked: Io, refuses_direct: Option<&Path>) -> Result<(Io, &'static str)> {
        Ok(match (asked, refuses_direct) {
            (Io::Direct, Some(path)) => {
                let problem = format!(
                    "the file system of {} refuses O_DIRECT; use read or auto",
                    path.display()
                );
                return Err(Error::setting("io", problem));
            }
            (Io::Map | Io::Read | Io::Direct, _) => (asked, "it was asked for"),
            _ if self.is_streamed => (Io::Read, "the data is compressed or in a bucket"),
            _ if self.files().any(|file| file.medium() == Medium::Network) => {
                (Io::Read, "a failed page fault on a network file system would end the process")
            }
            _ if self.fits_cache && self.files().any(|file| file.mapping().is_none()) => (
                Io::Read,
                "vm.max_map_count or the file system leaves no mappings for some of the files",
            ),
            _ if self.fits_cache && self.fits_limit => (Io::Map, "the files fit in memory"),
            _ if self.fits_cache => {
                (Io::Read, "the files fit the page cache, but not memory_limit")
            }
            _ if self.piece_rows == 1 => {
                (Io::Read, "single rows share pages with rows that are yet to come")
            }
            _ if !self.tracks.iter().any(|track| self.is_wide(track)) => {
                (Io::Read, "the blocks of every column are too short for direct reads")
            }
            (_, Some(_)) => (Io::Read, "the file system refuses direct reads"),
            (_, None) => (Io::Direct, "the files do not fit in memory"),
        })
    }

    /// How each track is read.
    pub fn accesses(&self, io: Io) -> Vec<(Access, Manner)> {
        // Reading a narrow column whole saves a seek for each block, but every rank then reads all of it.
        let mut allowance = self.file_bytes / self.readers / 20;
        let widest = self.tracks.iter().map(|track| self.piece_bytes(track)).max();
        let (access, way) = match io {
            Io::Map if self.stays_mapped(io) => (Access::Map, Way::Borrow),
            Io::Map => (Access::Map, Way::Map),
            Io::Direct => (Access::Direct, Way::Direct),
            Io::Read | Io::Auto => (Access::Read, Way::Read),
        };
        // Single rows share pages with rows that are yet to come, so those are left to the kernel.
        let manner =
            Manner { way, evicts: !self.fits_cache && self.piece_rows > 1, caches_short: false };
        let choose = |track: &Track| {
            let is_narrow = !self.is_wide(track) && Some(self.piece_bytes(track)) != widest;
            match () {
                _ if track.is_foreign() => (Access::Source, Manner::BORROW),
                _ if track.segments.is_forward() => (Access::Decoded, Manner::CACHED),
                _ if track.segments.is_remote() && track.segments.are_runs() => {
                    (Access::Read, Manner::CACHED)
                }
                _ if track.segments.is_remote() => (Access::Decoded, Manner::CACHED),
                _ if !track.segments.are_runs() => {
                    (Access::Decoded, Manner { caches_short: way != Way::Borrow, ..manner })
                }
                _ if track.file_bytes == 0 => (Access::Memory, Manner::BORROW),
                _ if way == Way::Borrow || !is_narrow => (access, manner),
                _ if track.file_bytes < allowance => {
                    allowance -= track.file_bytes;
                    (Access::Preloaded, Manner::CACHED)
                }
                _ => (Access::Cached, Manner::CACHED),
            }
        };
        self.tracks.iter().map(choose).collect()
    }
}
