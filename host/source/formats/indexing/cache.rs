//! Finding the shards' indexes, and building those that are missing.
//!
//! Processes that start together divide the work: each takes the shards that nobody has locked,
//! and then waits for the others. An index appears by a rename, so it is whole even where locks
//! do not work.
//!
//! A folder in a bucket has no locks. There each process takes the shards in an order of its own,
//! and looks for a shard's index again just before it would build it.

use std::fs::{self, File, Permissions, TryLockError};
use std::hash::{BuildHasher, RandomState};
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
use crate::store::{Blob, check_interrupt, in_parallel, interruptible, read_whole};
use crate::system::available_memory;
use crate::text::plain;
use crate::{Error, Result};

const CURE: &str = "set `index_folder` or GPUFEED_INDEX_DIR to a folder that can be written";
const REPORT_EVERY: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// The least is more than a small machine has cores, because the threads also wait for the disk.
const THREADS: std::ops::RangeInclusive<usize> = 4..=16;
/// Objects get as many threads as keep their read-ahead within `AHEAD_BYTES`.
const REMOTE_THREADS: std::ops::RangeInclusive<usize> = 16..=64;
const AHEAD_BYTES: usize = 256 << 20;
/// No codec shrinks a shard by more than this, so an index that says otherwise is damaged.
const MOST_RATIO: usize = 1 << 16;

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
    let chosen = chosen.map(|folder| options.places.admit(&folder)).transpose()?;
    let usual = || {
        let caches = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        Some(caches.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("gpufeed/index"))
    };
    let (is_chosen, folder) = (chosen.is_some(), chosen.or_else(usual));
    let total = files.iter().map(|file| file.stored().len() as u64).sum();
    let tally = Tally { beyond_memory: total > available_memory(), ..Tally::default() };
    Cache { indexer, folder, is_chosen, has_warned: false.into(), options, tally }.all(files, total)
}

fn threads(files: &[Arc<dyn Blob>], total: u64) -> usize {
    if files.iter().any(|file| file.stored().remote().is_some()) {
        let paid = AHEAD_BYTES / (total as usize / files.len()).max(1);
        return paid.clamp(*REMOTE_THREADS.start(), *REMOTE_THREADS.end());
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.clamp(*THREADS.start(), *THREADS.end())
}

/// Indexes with the numbers of their shards.
type ShardIndexes<T> = Vec<(usize, T)>;

impl<I: Indexer> Cache<'_, I> {
    fn all(&self, files: &[Arc<dyn Blob>], total: u64) -> Result<Vec<I::Index>> {
        let (queue, (sender, finished)) = (SegQueue::new(), unbounded());
        let (mut done, missing) = self.shared(files)?;
        missing.iter().for_each(|&number| queue.push(number));
        let one = |number: usize| {
            let stop = Arc::clone(&self.tally.stop);
            self.tally.check()?;
            interruptible(Arc::new(move || stop.load(Relaxed)), || self.one(&files[number]))
                .or_else(|error| self.tally.check().and(Err(error)))
        };
        let work = |sender: crossbeam::channel::Sender<_>| {
            while let Some(number) = queue.pop() {
                match one(number).transpose() {
                    Some(outcome) => drop(sender.send((number, outcome))),
                    None => {
                        queue.push(number);
                        std::thread::sleep(RETRY_AFTER);
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..threads(files, total).min(missing.len()) {
                let sender = sender.clone();
                scope.spawn(|| work(sender));
            }
            drop(sender);
            let mut due = std::time::Instant::now() + REPORT_EVERY;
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

    fn kept_in(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| self.indexer.is_kept())
    }

    /// The indexes that a folder in a bucket has, and the other shards in the order to take them in.
    fn shared(&self, files: &[Arc<dyn Blob>]) -> Result<(ShardIndexes<I::Index>, Vec<usize>)> {
        let (places, mut missing) = (&self.options.places, Vec::from_iter(0..files.len()));
        let Some(folder) = self.kept_in().filter(|folder| places.is_remote(folder)) else {
            return Ok((Vec::new(), missing));
        };
        let paths =
            in_parallel(files, |file| Ok(folder.join(file::name(file, I::ENDING, places)?)))?;
        places.foresee(&paths)?;
        let found = in_parallel(&missing, |&number| self.load(&paths[number], &files[number]))?;
        missing.retain(|&number| found[number].is_none());
        let random = RandomState::new();
        missing.sort_by_key(|number| random.hash_one(number));
        let found = found.into_iter().enumerate().filter_map(|(number, it)| Some((number, it?)));
        Ok((found.collect(), missing))
    }

    /// Returns `None` if the index is absent or damaged.
    fn load(&self, path: &Path, file: &Arc<dyn Blob>) -> Result<Option<I::Index>> {
        let places = &self.options.places;
        let bytes = match places.is_remote(path) {
            true => places.object(path)?.as_ref().map(read_whole),
            false => Some(places.open(path).and_then(|index| read_whole(&index))),
        };
        // Another process may have written it again in the meantime.
        let contents = bytes.and_then(|bytes| file::decode(I::MAGIC, &bytes.ok()?));
        let count = |_: &_| _ = self.tally.bytes.fetch_add(file.stored().len() as u64, Relaxed);
        Ok(contents.and_then(|contents| Self::parse(contents, file)).inspect(count))
    }

    fn report(&self, done: u64, total: u64) {
        let is_refused = self.options.progress.as_ref().is_some_and(|report| !report(done, total));
        if is_refused || check_interrupt().is_err() {
            self.tally.stop.store(true, Relaxed);
        }
    }

    /// Returns a shard's index, or `None` while another process is making it.
    fn one(&self, file: &Arc<dyn Blob>) -> Result<Option<I::Index>> {
        let Some(folder) = self.kept_in() else {
            return Ok(Some(self.scan(file)?.0));
        };
        let places = &self.options.places;
        let path = folder.join(file::name(file, I::ENDING, places)?);
        places.look_again(&path)?;
        if let Some(indexed) = self.load(&path, file)? {
            return Ok(Some(indexed));
        } else if places.is_remote(folder) {
            let (index, contents) = self.scan(file)?;
            places.write(&path, file::encode(I::MAGIC, &contents)).map_err(|cause| {
                Error::file(folder, format!("cannot keep record indexes ({cause}); {CURE}"))
            })?;
            return Ok(Some(index));
        }
        fs::create_dir_all(folder).or_else(|cause| self.cannot_keep(folder, &cause))?;
        let lock_path = path.with_added_extension("lock");
        let lock = File::create(&lock_path).or_else(|_| File::open(&lock_path));
        if lock.as_ref().is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
        {
            return Ok(None);
        }
        let outcome = self.load(&path, file)?.map_or_else(|| self.build(file, folder, &path), Ok);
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
        let most = file.stored().len().saturating_mul(MOST_RATIO);
        let len = Some(contents.numbers.pop()? as usize).filter(|&len| len <= most)?;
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
        let problem = format!("cannot keep record indexes ({cause}); {CURE}");
        if self.is_chosen {
            return Err(Error::file(folder, problem));
        }
        if !self.has_warned.swap(true, Relaxed) {
            log::warn!("{}: {}", plain(folder.display()), plain(problem));
        }
        Ok(())
    }
}
