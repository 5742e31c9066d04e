//! Image files as rows, in little more memory than their names take.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::names::python_order;
use crate::source::{Blobs, Encoded, Extents, Origin, Segment};
use crate::store::{Blob, Input, LooseObjects, ObjectVersion};
use crate::{Error, Result};

/// How many files are looked at to estimate the size of all.
const SAMPLED_FILES: usize = 32;

/// Where a name lies in the arena: its start, and in the low 16 bits its length.
#[derive(Clone, Copy)]
struct Name(u64);

impl Name {
    fn within(self, arena: &[u8]) -> &[u8] {
        &arena[(self.0 >> 16) as usize..][..usize::from(self.0 as u16)]
    }
}

#[derive(Default)]
pub struct FileList {
    arena: Vec<u8>,
    files: Vec<Name>,
    /// The first row of each stretch of files that lie in one folder, and that folder as it was given.
    folders: Vec<(usize, Name)>,
    objects: LooseObjects,
    /// It stands for all the objects, to show where they are.
    first_object: Option<Arc<dyn Blob>>,
    /// The working directory at the opening, unless all folders are absolute.
    base: PathBuf,
    estimated_bytes: u64,
}

impl FileList {
    pub fn len(&self) -> usize {
        self.files.len()
    }

    /// The kernel has accepted the name, so it is at most 4,096 bytes long.
    fn keep(&mut self, name: &OsStr) -> Name {
        let start = self.arena.len() as u64;
        self.arena.extend(name.as_bytes());
        Name(start << 16 | name.len() as u64)
    }

    pub fn push(&mut self, folder: &Path, file: &OsStr, object: Option<ObjectVersion>) {
        if object.is_some() {
            self.objects.versions.resize(self.len(), None);
            self.objects.versions.push(object);
        }
        let last = self.folders.last().map(|(_, last)| last.within(&self.arena));
        if last != Some(folder.as_os_str().as_bytes()) {
            let folder = self.keep(folder.as_os_str());
            self.folders.push((self.len(), folder));
        }
        let file = self.keep(file);
        self.files.push(file);
    }

    pub fn append(&mut self, other: Self) {
        if self.files.is_empty() {
            *self = other;
            return;
        }
        let (rows, bytes) = (self.len(), self.arena.len() as u64);
        let moved = |name: Name| Name(name.0 + (bytes << 16));
        self.folders.extend(other.folders.iter().map(|&(first, it)| (rows + first, moved(it))));
        if !other.objects.versions.is_empty() {
            self.objects.versions.resize(rows, None);
            self.objects.versions.extend(other.objects.versions);
        }
        self.files.extend(other.files.into_iter().map(moved));
        self.arena.extend(other.arena);
    }

    /// Sorts the files from row `first` on, which lie in one folder on a disk.
    pub fn sort_from(&mut self, first: usize) {
        let Self { arena, files, .. } = self;
        files[first..].sort_unstable_by(|a, b| python_order(a.within(arena), b.within(arena)));
    }

    pub fn path(&self, row: usize) -> PathBuf {
        let folder = self.folders[self.folders.partition_point(|&(first, _)| first <= row) - 1].1;
        let [folder, file] = [folder, self.files[row]].map(|name| name.within(&self.arena));
        Path::new(OsStr::from_bytes(folder)).join(OsStr::from_bytes(file))
    }

    fn object(&self, row: usize) -> Option<Arc<dyn Blob>> {
        self.objects.version(row).and_then(|_| self.objects.blob(row, &self.path(row)))
    }

    /// Makes a list of at least one file ready for reading.
    pub fn finished(mut self) -> Result<Self> {
        if self.folders.iter().any(|(_, folder)| !folder.within(&self.arena).starts_with(b"/")) {
            self.base = std::env::current_dir().map_err(Error::io(&self.path(0)))?;
        }
        let sampled = (0..self.len()).step_by(self.len().div_ceil(SAMPLED_FILES));
        let size = |row| match self.objects.version(row) {
            Some(object) => object.len as u64,
            None => self.path(row).metadata().map_or(0, |found| found.len()),
        };
        let (count, bytes) = (sampled.len() as u128, sampled.map(size).map(u128::from));
        self.estimated_bytes = (bytes.sum::<u128>() * self.len() as u128 / count) as u64;
        self.arena.shrink_to_fit();
        self.files.shrink_to_fit();
        self.objects.versions.shrink_to_fit();
        self.first_object = (0..self.objects.versions.len()).find_map(|row| self.object(row));
        Ok(self)
    }
}

impl Segment for FileList {
    fn rows(&self) -> u64 {
        self.len() as u64
    }

    fn blobs(&self) -> Blobs<'_> {
        self.first_object.iter().collect()
    }

    fn stored_bytes(&self) -> u64 {
        self.estimated_bytes
    }

    fn least_room(&self) -> usize {
        0
    }

    fn encoded(&self, row: u64, _: &mut Input) -> Result<Encoded<'_>> {
        Ok(match self.object(row as usize) {
            Some(object) => Encoded::Object(object),
            None => Encoded::File(self.base.join(self.path(row as usize))),
        })
    }

    fn locate(&self, rows: Range<u64>, _: &mut Input, each: &mut Extents) -> Result<()> {
        let objects = rows.filter_map(|row| self.object(row as usize));
        objects.filter(|it| it.len() > 0).for_each(|object| each(&object, 0..object.len()));
        Ok(())
    }

    fn origin(&self, row: u64, _: &mut Input) -> Result<Option<Origin>> {
        Ok(Some(Origin { path: self.path(row as usize), place: None }))
    }
}
