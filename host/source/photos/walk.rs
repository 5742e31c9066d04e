//! Listing a folder's images in the order of torchvision's `ImageFolder`.
//!
//! That takes the classes by name, the folders within a class by their whole paths, and the files
//! within a folder by name. The kind of an entry comes with its name, so no image is looked up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::listing::FileList;
use super::names::{
    SHARDS, UNDECODED, UNLISTED, code_points, has_ending, is_listed, is_visible, python_order,
};
use crate::source::OpenOptions;
use crate::store::ObjectVersion;
use crate::{Error, Result};

const REPORT_EVERY: Duration = Duration::from_millis(100);

/// How many entries of some kind there are, and the first by name.
#[derive(Default)]
pub struct Oddity(pub Option<(usize, PathBuf)>);

impl Oddity {
    pub fn add(&mut self, path: PathBuf) {
        self.0 = Some(match self.0.take() {
            Some((count, first)) => (count + 1, first.min(path)),
            None => (1, path),
        });
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(0, |&(count, _)| count)
    }
}

/// What was met beside ordinary images.
#[derive(Default)]
pub struct Oddities {
    /// What `ImageFolder` would have taken, though it is no image of the user's.
    pub litter: Oddity,
    pub loops: Oddity,
    pub loose: Oddity,
    pub undecoded: Oddity,
    pub unlisted: Oddity,
    pub shards: Oddity,
}

pub struct Class {
    pub name: OsString,
    pub rows: usize,
    /// Whether all its images lie in subfolders of its own.
    pub is_nested: bool,
}

/// A folder's device and inode, and those of the folders that it was reached through.
type Lineage = Vec<(u64, u64)>;

pub struct FolderWalk<'a> {
    pub files: FileList,
    pub oddities: Oddities,
    options: &'a OpenOptions,
    /// The classes that are listed, and the classes in all.
    progress: (u64, u64),
    report_at: Instant,
}

impl<'a> FolderWalk<'a> {
    pub fn new(options: &'a OpenOptions) -> Self {
        let (files, oddities) = Default::default();
        let report_at = Instant::now() + REPORT_EVERY;
        Self { files, oddities, options, progress: (0, 1), report_at }
    }

    /// Adds the images of `root`, and returns its classes. It has none if no subfolder has images.
    pub fn add(&mut self, root: &Path) -> Result<Vec<Class>> {
        let (mut own, mut lineage) = (FileList::default(), Lineage::new());
        // Whether the root's own images are rows is known only when its subfolders have been listed.
        std::mem::swap(&mut own, &mut self.files);
        let undecoded = std::mem::take(&mut self.oddities.undecoded);
        let mut names = self.folder(root, &mut lineage)?;
        std::mem::swap(&mut own, &mut self.files);
        let own_undecoded = std::mem::replace(&mut self.oddities.undecoded, undecoded);

        names.sort_by(|a, b| python_order(a.as_bytes(), b.as_bytes()));
        let (count, mut classes) = (names.len() as u64, Vec::new());
        for (done, name) in (0..).zip(names) {
            self.progress = (done, count);
            classes.push(self.class(root, name, &lineage)?);
        }
        if classes.iter().any(|class| class.rows > 0) {
            (0..own.len()).for_each(|row| self.oddities.loose.add(own.path(row)));
            return Ok(classes);
        }
        if let Some((count, first)) = own_undecoded.0 {
            self.oddities.undecoded.0.get_or_insert((0, first)).0 += count;
        }
        self.files.append(own);
        Ok(Vec::new())
    }

    fn class(&mut self, root: &Path, name: OsString, lineage: &Lineage) -> Result<Class> {
        let entry = |path: PathBuf, lineage: &Lineage| {
            let key = Vec::from_iter(code_points(path.as_os_str().as_bytes()));
            Reverse((key, path, lineage.clone()))
        };
        // A folder's path sorts after its parent's, so taking the least each time sorts them all.
        let mut waiting = BinaryHeap::from([entry(root.join(&name), lineage)]);
        let (first, mut is_nested) = (self.files.len(), None);
        while let Some(Reverse((_, folder, mut lineage))) = waiting.pop() {
            let inner = self.folder(&folder, &mut lineage)?;
            is_nested.get_or_insert(self.files.len() == first);
            waiting.extend(inner.into_iter().map(|name| entry(folder.join(name), &lineage)));
        }
        Ok(Class { name, rows: self.files.len() - first, is_nested: is_nested == Some(true) })
    }

    /// Adds the images that lie in one folder, and returns the names of its subfolders.
    fn folder(&mut self, folder: &Path, lineage: &mut Lineage) -> Result<Vec<OsString>> {
        let mut inner = Vec::new();
        // A bucket's names are text, and so the order of their bytes is Python's.
        if let Some(names) = self.options.places.names(folder)? {
            for (name, named) in names.iter() {
                let name = OsStr::new(&**name);
                if named.is_folder && is_visible(name) {
                    inner.push(name.into());
                } else if named.is_folder {
                    self.oddities.litter.add(folder.join(name));
                }
                if !named.is_only_folder() {
                    self.file(folder, name, is_visible(name), named.object.clone());
                }
            }
            return self.report().map(|()| inner);
        }
        let found = folder.metadata().map_err(Error::io(folder))?;
        if lineage.contains(&(found.dev(), found.ino())) {
            self.oddities.loops.add(folder.to_owned());
            return Ok(Vec::new());
        }
        lineage.push((found.dev(), found.ino()));
        let first = self.files.len();
        for (number, entry) in folder.read_dir().map_err(Error::io(folder))?.enumerate() {
            if number % 1024 == 0 {
                self.report()?;
            }
            let entry = entry.map_err(Error::io(folder))?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(Error::io(folder))?);
            // A link that is named as an image is taken for one, since a folder may have millions.
            let is_folder =
                kind.is_dir() || kind.is_symlink() && !is_listed(&name) && entry.path().is_dir();
            if !is_folder {
                let is_regular = kind.is_file() || kind.is_symlink();
                self.file(folder, &name, is_regular && is_visible(&name), None);
            } else if is_visible(&name) {
                inner.push(name);
            } else {
                self.oddities.litter.add(entry.path());
            }
        }
        self.files.sort_from(first);
        Ok(inner)
    }

    /// Takes note of one file. `is_meant` is false if it is hidden, or something like a pipe.
    fn file(&mut self, folder: &Path, name: &OsStr, is_meant: bool, object: Option<ObjectVersion>) {
        let oddity = match (is_meant, is_listed(name)) {
            (true, true) => {
                self.files.push(folder, name, object);
                has_ending(name, &UNDECODED).then_some(&mut self.oddities.undecoded)
            }
            (true, false) if has_ending(name, &UNLISTED) => Some(&mut self.oddities.unlisted),
            (true, false) => has_ending(name, &SHARDS).then_some(&mut self.oddities.shards),
            (false, is_image) => is_image.then_some(&mut self.oddities.litter),
        };
        oddity.into_iter().for_each(|oddity| oddity.add(folder.join(name)));
    }

    fn report(&mut self) -> Result<()> {
        let Some(report) = &self.options.progress else { return Ok(()) };
        if Instant::now() >= self.report_at {
            if !report(self.progress.0, self.progress.1) {
                return Err(Error::Data("listing the images was stopped".into()));
            }
            self.report_at = Instant::now() + REPORT_EVERY;
        }
        Ok(())
    }
}

impl Oddities {
    pub fn notes(&self) -> Vec<String> {
        let kinds = [
            (
                &self.litter,
                "hidden entries and those that programs leave are passed over, though torchvision's ImageFolder would take them",
            ),
            (&self.loops, "links back to a folder that holds them are not followed"),
            (
                &self.loose,
                "images that lie beside the class folders have no class, and are passed over",
            ),
            (
                &self.unlisted,
                "images whose endings torchvision's ImageFolder does not take are passed over",
            ),
            (
                &self.undecoded,
                "only JPEG, PNG and WebP are decoded, so BMP, PPM and TIFF files count as damaged when their rows are read, unless you save them as PNG",
            ),
        ];
        let note = |(oddity, what): (&Oddity, &str)| {
            let (count, first) = oddity.0.as_ref()?;
            Some(format!("{what}: {count} in all, such as {}", first.display()))
        };
        kinds.into_iter().filter_map(note).collect()
    }
}
