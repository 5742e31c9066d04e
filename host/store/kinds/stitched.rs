//! Buffers of another library that read as one file, with no copy.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::memory::named_in_memory;
use crate::Result;
use crate::store::blob::{Blob, Handle, Identity, Medium};

struct Stitch {
    /// Where it ends in the whole.
    end: usize,
    buffer: Arc<dyn Blob>,
    /// The file that the buffer is mapped from, and where it begins there.
    home: Option<(Arc<dyn Blob>, usize)>,
}

#[derive(Clone)]
struct Stitched {
    name: &'static str,
    stitches: Arc<[Stitch]>,
    files: Arc<[Arc<dyn Blob>]>,
}

/// These buffers, end to end. The [`part`](Blob::part) of one that is mapped from a file is that file,
/// so that a loader plans its reads as for any other, and does not take it for memory.
pub fn stitched<B: AsRef<[u8]> + Send + Sync + 'static>(
    name: &'static str,
    buffers: impl IntoIterator<Item = B>,
) -> Arc<dyn Blob> {
    let listing = std::fs::read("/proc/self/maps").unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let maps = Vec::from_iter(listing.lines().filter_map(FileMap::parse));
    let (mut files, mut end) = (HashMap::new(), 0);
    let stitch = |buffer: B| {
        let bytes = buffer.as_ref();
        let (address, len) = (bytes.as_ptr().addr(), bytes.len());
        let map = maps.get(maps.partition_point(|map| map.addresses.end <= address));
        let map =
            map.filter(|map| map.addresses.start <= address && address + len <= map.addresses.end);
        let home = map.and_then(|map| {
            let file = files.entry((map.path, map.inode)).or_insert_with(|| map.open()).clone()?;
            let start = map.offset + address - map.addresses.start;
            (start + len <= file.len()).then_some((file, start))
        });
        end += len;
        Stitch { end, buffer: named_in_memory(name, buffer), home }
    };
    let stitches = buffers.into_iter().filter(|it| !it.as_ref().is_empty()).map(stitch).collect();
    Arc::new(Stitched { name, stitches, files: files.into_values().flatten().collect() })
}

/// A read-only mapping of a file, as proc_pid_maps(5) lists them in the order of their addresses.
struct FileMap<'a> {
    addresses: Range<usize>,
    offset: usize,
    inode: u64,
    path: &'a str,
}

impl<'a> FileMap<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (hex, mut words) = (|text| usize::from_str_radix(text, 16).ok(), line.splitn(6, ' '));
        let (start, end) = words.next()?.split_once('-')?;
        words.next().filter(|rights| rights.starts_with("r--"))?;
        let (offset, inode) = (hex(words.next()?)?, words.nth(1)?.parse().ok()?);
        let path = Some(words.next()?.trim_start()).filter(|path| path.starts_with('/'))?;
        Some(Self { addresses: hex(start)?..hex(end)?, offset, inode, path })
    }

    /// `None` if the file has been deleted or replaced, which leaves the mapping as the only way to it.
    fn open(&self) -> Option<Arc<dyn Blob>> {
        let file = super::file::open(Path::new(self.path)).ok()?;
        (file.identity().number == self.inode).then_some(file)
    }
}

impl Stitched {
    /// The buffer that has this byte, and where the byte lies in it.
    fn find(&self, at: usize) -> Option<(&Stitch, usize)> {
        let stitch = self.stitches.get(self.stitches.partition_point(|it| it.end <= at))?;
        Some((stitch, at + stitch.buffer.len() - stitch.end))
    }
}

impl Blob for Stitched {
    fn path(&self) -> &Path {
        Path::new(self.name)
    }

    fn len(&self) -> usize {
        self.stitches.last().map_or(0, |last| last.end)
    }

    fn identity(&self) -> Identity {
        Identity { number: Arc::as_ptr(&self.stitches).addr() as u64, ..Identity::default() }
    }

    fn medium(&self) -> Medium {
        Medium::Process
    }

    fn open(&self, _: bool) -> Result<Box<dyn Handle>> {
        Ok(Box::new(self.clone()))
    }

    fn part(&self, bytes: Range<usize>) -> Option<(&Arc<dyn Blob>, Range<usize>)> {
        let (stitch, at) = self.find(bytes.start).filter(|(it, _)| bytes.end <= it.end)?;
        let (blob, start) = match &stitch.home {
            Some((file, start)) => (file, start + at),
            None => (&stitch.buffer, at),
        };
        Some((blob, start..start + bytes.len()))
    }

    fn files(&self) -> &[Arc<dyn Blob>] {
        &self.files
    }
}

impl Handle for Stitched {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        let Some((stitch, at)) = self.find(offset) else { return Ok(0) };
        (&stitch.buffer.mapping().expect("it is in memory")[at..]).read(out)
    }
}
