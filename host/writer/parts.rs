//! Where rows go until the result is whole, and how ranks' parts are put together.
//!
//! Ranks never write to one file, because network file systems lose writes that share a page.
//! Each appends to two files in a folder of its own under `NAME.parts`, and renames that folder
//! when it is done. The rank that then finds all parts done merges them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::WriterBuilder;
use super::lock::LockFile;
use super::table::{NpyFile, Whole};
use crate::{DType, Dataset, Device, Error, Field, Loader, Result};

const ROWS: &str = "rows.npy";
const VALUES: &str = "values.npy";
const MERGE_BATCH_BYTES: usize = 4 << 20;
/// Some file systems keep times in whole seconds.
const CLOCK_STEP: Duration = Duration::from_secs(1);

/// How many parts this process has begun in each `writing` folder. Ranks do not wait for each
/// other, so when a job writes one path again and again, the count keeps the rounds apart.
static ROUNDS: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

/// One rank's rows.
pub struct RankPart {
    settings: WriterBuilder,
    round: u64,
    /// A part from before this time is an earlier attempt's.
    started: Option<SystemTime>,
    /// Made with the first batch, which sets the type and shape.
    files: Option<PartFiles>,
    _lock: LockFile,
}

enum PartFiles {
    /// There is only one rank, so rows go straight to their places.
    Placed(Whole),
    Appended {
        numbers: NpyFile,
        values: NpyFile,
        rows: u64,
    },
}

impl WriterBuilder {
    fn beside(&self, ending: &str) -> PathBuf {
        self.path.with_added_extension(ending)
    }

    fn folder(&self, rank: u32, state: &str) -> PathBuf {
        let run: String = self.run.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.beside("parts").join(format!("{rank}-of-{}.{state}{run}", self.world_size))
    }

    fn writing(&self) -> PathBuf {
        self.folder(self.rank, "writing")
    }

    fn done(&self, rank: u32, round: u64) -> PathBuf {
        self.folder(rank, "done").with_added_extension(round.to_string())
    }

    fn incomplete(&self) -> Error {
        Error::file(&self.path, "was not written: no row arrived; write each batch, then finish")
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl RankPart {
    /// Also removes what this rank left behind in an earlier attempt.
    pub fn create(settings: WriterBuilder) -> Result<Self> {
        let (path, writing) = (&settings.path, settings.writing());
        let lock = settings.beside("parts").join(format!("{}.lock", settings.rank));
        let lock = LockFile::take(lock).map_err(Error::io(path))?;
        let lock = lock.ok_or_else(|| {
            let problem = format!(
                "is being written by another Writer as rank {}, in this process or another; \
                 close that one first, write to another path, or give each process its own rank",
                settings.rank
            );
            Error::file(path, problem)
        })?;
        let round = *ROUNDS.lock().entry(writing.clone()).and_modify(|n| *n += 1).or_default();
        for stale in [&writing, &settings.done(settings.rank, round)] {
            match fs::remove_dir_all(stale) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                outcome => outcome.map_err(Error::io(stale))?,
            }
        }
        fs::create_dir(&writing).map_err(Error::io(&writing))?;
        // The folder has just been made, so it tells the time by the file system's own clock.
        let age = settings.started.and_then(|started| started.elapsed().ok());
        let started = age.and_then(|age| modified(&writing)?.checked_sub(age + CLOCK_STEP));
        Ok(Self { settings, round, started, files: None, _lock: lock })
    }

    pub fn put(&mut self, field: &Field, row_numbers: &[u64], bytes: &[u8]) -> Result<()> {
        let files = match self.files.take() {
            Some(files) => files,
            None => self.open(field)?,
        };
        match self.files.insert(files) {
            PartFiles::Placed(whole) => whole.put(row_numbers, bytes),
            PartFiles::Appended { numbers, values, rows } => {
                numbers.put(*rows, bytemuck::cast_slice(row_numbers))?;
                values.put(*rows, bytes)?;
                *rows += row_numbers.len() as u64;
                Ok(())
            }
        }
    }

    fn open(&self, field: &Field) -> Result<PartFiles> {
        let folder = self.settings.writing();
        if self.settings.world_size == 1 {
            return Whole::create(folder.join(VALUES), field, self.settings.rows)
                .map(PartFiles::Placed);
        }
        Ok(PartFiles::Appended {
            numbers: NpyFile::create(folder.join(ROWS), &Field::new("rows", DType::U64, []))?,
            values: NpyFile::create(folder.join(VALUES), field)?,
            rows: 0,
        })
    }

    /// Says whether this rank gave the result its name. A merge ends early once `stopped`.
    pub fn finish(mut self, stopped: impl Fn() -> bool) -> Result<bool> {
        let settings = &self.settings;
        match self.files.take() {
            Some(PartFiles::Placed(whole)) => {
                return whole.publish(&settings.path, &settings.beside("partial")).map(|()| true);
            }
            Some(PartFiles::Appended { numbers, values, rows }) => {
                numbers.seal(rows)?;
                values.seal(rows)?;
            }
            None if settings.world_size == 1 => return Err(settings.incomplete()),
            None => {}
        }
        let own = settings.done(settings.rank, self.round);
        fs::rename(settings.writing(), &own).map_err(Error::io(&own))?;

        let parts: Vec<_> =
            (0..settings.world_size).map(|rank| settings.done(rank, self.round)).collect();
        if !parts.iter().all(|part| modified(part).is_some_and(|time| Some(time) >= self.started)) {
            return Ok(false);
        }
        // Ranks that finish together all get here, but only one can make this folder.
        let claim = parts[0].join("merging");
        match fs::create_dir(&claim) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) =>
            {
                return Ok(false);
            }
            outcome => outcome.map_err(Error::io(&claim))?,
        }
        let merged = merge(settings, &parts, &claim, stopped);
        if !matches!(merged, Ok(true)) {
            // The parts stay, since they have every row that came.
            let _ = fs::remove_file(claim.join(VALUES));
            return merged;
        }
        // Renamed first, so that a rank that is late cannot take the claim while it is removed.
        fs::rename(&parts[0], settings.writing()).map_err(Error::io(&parts[0]))?;
        for part in &parts[1..] {
            fs::remove_dir_all(part).map_err(Error::io(part))?;
        }
        Ok(true)
    }
}

fn merge(
    settings: &WriterBuilder,
    parts: &[PathBuf],
    scratch: &Path,
    stopped: impl Fn() -> bool,
) -> Result<bool> {
    let filled: Vec<_> = parts.iter().filter(|part| part.join(VALUES).exists()).collect();
    if filled.is_empty() {
        return Err(settings.incomplete());
    }
    let column = |file| Dataset::open_shards(file, filled.iter().map(|part| part.join(file)));
    let data = column(ROWS)?.join(column(VALUES)?)?;
    let field = &data.composed(VALUES)?.field;
    let mut whole = Whole::create(scratch.join(VALUES), field, settings.rows)?;
    let batch_size = MERGE_BATCH_BYTES.div_ceil(field.row_bytes() + size_of::<u64>());
    for batch in &mut Loader::builder(&data, batch_size).device(Device::Cpu).threads(1).build()? {
        if stopped() {
            return Ok(false);
        }
        let batch = batch?;
        whole.put(batch[ROWS].as_slice()?, batch[VALUES].as_bytes()?)?;
    }
    whole.publish(&settings.path, &settings.beside("partial")).map(|()| true)
}

impl Drop for RankPart {
    fn drop(&mut self) {
        self.files = None;
        let _ = fs::remove_dir_all(self.settings.writing());
    }
}
