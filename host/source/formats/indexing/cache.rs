//! Finding the shards' indexes, and building those that are missing.
//!
//! Processes that start together divide the work: each takes the shards that nobody has locked,
//! and then waits for the others. An index appears by a rename, so it is whole even where locks
//! do not work.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crossbeam::channel::{RecvTimeoutError, unbounded};
use crossbeam::queue::SegQueue;

use super::{IndexContents, Indexer, Tally, file};
use crate::source::OpenOptions;
use crate::store::Blob;
use crate::system::available_memory;
use crate::text::plain;
use crate::{Error, Result};

const REPORT_EVERY: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// More threads than a small machine has cores, because they also wait for the disk.
const THREADS: std::ops::RangeInclusive<usize> = 4..=16;

struct Cache<'a, I> {
    indexer: &'a I,
    folder: Option<PathBuf>,
    /// Whether the user chose the folder, and so must hear if it cannot be used.
    is_chosen: bool,
    has_warned: AtomicBool,
    options: &'a OpenOptions,
    tally: Tally,
}

pub fn indexes<I: Indexer>(
    indexer: &I,
    files: &[Arc<dyn Blob>],
    options: &OpenOptions,
) -> Result<Vec<I::Index>> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let chosen = options.index_folder.clone().or_else(|| variable("GPUFEED_INDEX_DIR"));
    let usual = || {
        let caches = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        Some(caches.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("gpufeed/index"))
    };
    let (is_chosen, folder) = (chosen.is_some(), chosen.or_else(usual));
    let total = files.iter().map(|file| file.stored().len() as u64).sum();
    let tally = Tally { beyond_memory: total > available_memory(), ..Tally::default() };
    Cache { indexer, folder, is_chosen, has_warned: false.into(), options, tally }.all(files, total)
}

impl<I: Indexer> Cache<'_, I> {
    fn all(&self, files: &[Arc<dyn Blob>], total: u64) -> Result<Vec<I::Index>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (queue, (sender, finished)) = (SegQueue::new(), unbounded());
        (0..files.len()).for_each(|number| queue.push(number));
        let work = |sender: crossbeam::channel::Sender<_>| {
            while let Some(number) = queue.pop() {
                match self.tally.check().and_then(|()| self.one(&files[number])).transpose() {
                    Some(outcome) => drop(sender.send((number, outcome))),
                    None => {
                        queue.push(number);
                        std::thread::sleep(RETRY_AFTER);
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..cores.clamp(*THREADS.start(), *THREADS.end()).min(files.len()) {
                let sender = sender.clone();
                scope.spawn(|| work(sender));
            }
            drop(sender);
            let (mut done, mut due) = (Vec::new(), std::time::Instant::now() + REPORT_EVERY);
            let outcome = loop {
                match finished.recv_deadline(due) {
                    Ok((number, Ok(indexed))) => done.push((number, indexed)),
                    Ok((_, Err(error))) => break Err(error),
                    Err(RecvTimeoutError::Disconnected) => break Ok(()),
                    Err(RecvTimeoutError::Timeout) => {
                        due = std::time::Instant::now() + REPORT_EVERY;
                        self.report(self.tally.bytes.load(Relaxed).min(total), total);
                    }
                }
            };
            self.tally.stop.store(true, Relaxed);
            outcome?;
            self.report(total, total);
            done.sort_by_key(|&(number, _)| number);
            Ok(done.into_iter().map(|(_, indexed)| indexed).collect())
        })
    }

    fn report(&self, done: u64, total: u64) {
        if self.options.progress.as_ref().is_some_and(|report| !report(done, total)) {
            self.tally.stop.store(true, Relaxed);
        }
    }

    /// `None` while another process is indexing the shard.
    fn one(&self, file: &Arc<dyn Blob>) -> Result<Option<I::Index>> {
        let Some(folder) = self.folder.as_ref().filter(|_| self.indexer.is_kept()) else {
            return Ok(Some(self.scan(file)?.0));
        };
        let path = folder.join(file::name(file, I::ENDING)?);
        let load = || {
            let index = Self::parse(file::load(I::MAGIC, &path)?, file)?;
            self.tally.bytes.fetch_add(file.stored().len() as u64, Relaxed);
            Some(index)
        };
        if let Some(indexed) = load() {
            return Ok(Some(indexed));
        }
        fs::create_dir_all(folder).or_else(|cause| self.cannot_keep(folder, &cause))?;
        let lock_path = path.with_added_extension("lock");
        let lock = File::create(&lock_path).or_else(|_| File::open(&lock_path));
        if lock.as_ref().is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
        {
            return Ok(None);
        }
        let outcome = load().map_or_else(|| self.build(file, folder, &path), Ok);
        let _ = fs::remove_file(&lock_path);
        outcome.map(Some)
    }

    /// The index of a compressed shard ends with one more number, which is the shard's plain length.
    fn scan(&self, file: &Arc<dyn Blob>) -> Result<(I::Index, IndexContents)> {
        let (index, mut contents) = self.indexer.scan(file, &self.tally)?;
        if file.compressed().is_some() {
            contents.numbers.push(file.len() as u64);
            self.tally.bytes.fetch_add(file.stored().len() as u64, Relaxed);
        }
        Ok((index, contents))
    }

    fn parse(mut contents: IndexContents, file: &Arc<dyn Blob>) -> Option<I::Index> {
        let Some(compressed) = file.compressed() else { return I::parse(&contents, file.len()) };
        let len = contents.numbers.pop()? as usize;
        I::parse(&contents, len).inspect(|_| compressed.len.store(len, Relaxed))
    }

    fn build(&self, file: &Arc<dyn Blob>, folder: &Path, path: &Path) -> Result<I::Index> {
        let (index, contents) = self.scan(file)?;
        let save = || -> io::Result<()> {
            // The umask, and not the default for temporary files, decides who may share it.
            let mut new = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            new.write_all(&file::encode(I::MAGIC, &contents))?;
            Ok(new.persist(path).map(drop)?)
        };
        save().or_else(|cause| self.cannot_keep(folder, &cause))?;
        Ok(index)
    }

    fn cannot_keep(&self, folder: &Path, cause: &io::Error) -> Result<()> {
        let problem = format!(
            "cannot keep record indexes ({cause}); set `index_folder` or GPUFEED_INDEX_DIR to a folder that can be written"
        );
        if self.is_chosen {
            return Err(Error::file(folder, problem));
        }
        if !self.has_warned.swap(true, Relaxed) {
            log::warn!("{}: {}", plain(folder.display()), plain(problem));
        }
        Ok(())
    }
}
