//! A writer's settings.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::{Error, Result};

/// A run's name goes into a file's, at two characters a byte.
const MAX_RUN_BYTES: usize = 100;

/// Endings that would send a reader to another format. A name with any other ending is taken.
const OTHER_FORMATS: &str = "arrow avro bin bz2 csv feather gz h5 hdf hdf5 ipc joblib json jsonl mat \
    nc npz orc parquet pickle pkl pq pt pth raw safetensors tar tfrecord tfrecords tsv txt xlsx xz \
    zarr zip zst";

/// Made by [`Writer::builder`](super::Writer::builder).
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterBuilder {
    pub(super) path: PathBuf,
    pub(super) rows: u64,
    pub(super) rank: u32,
    pub(super) world_size: u32,
    pub(super) run: String,
    pub(super) started: Option<SystemTime>,
}

impl WriterBuilder {
    /// Which of the job's processes this is, from 0.
    pub fn rank(self, rank: u32) -> Self {
        Self { rank, ..self }
    }

    /// How many processes each write a part. They share a file system, and do not communicate.
    pub fn world_size(self, world_size: u32) -> Self {
        Self { world_size, ..self }
    }

    /// Names this attempt, alike on all ranks, so that the parts of a failed one are never merged
    /// into it. That is needed only if one rank can finish before another has built its writer.
    ///
    /// A job may write one path many times under one name, if every rank builds a writer each time.
    pub fn run(self, run: impl Into<String>) -> Self {
        Self { run: run.into(), ..self }
    }

    /// A time before which no rank of this attempt can have built its writer, such as when this
    /// process began, if the ranks have met since. Older parts are never merged, whatever their run.
    pub fn started(self, time: SystemTime) -> Self {
        Self { started: Some(time), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { rank, world_size, .. } = *self;
        let ending = self.path.extension().unwrap_or_default();
        if self.rows == 0 {
            Err(Error::setting("rows", "is 0; give the length of the dataset"))
        } else if rank >= world_size {
            let problem = format!("is {rank} of a world_size of {world_size}; ranks count from 0");
            Err(Error::setting("rank", problem))
        } else if self.run.len() > MAX_RUN_BYTES {
            Err(Error::setting("run", format!("is over {MAX_RUN_BYTES} bytes long; shorten it")))
        } else if self.path.is_dir() || self.path.file_name().is_none() {
            Err(Error::file(&self.path, "is a folder; give the name of the .npy file to write"))
        } else if let Some(other) =
            OTHER_FORMATS.split(' ').find(|it| ending.eq_ignore_ascii_case(it))
        {
            let problem = format!(
                "ends in .{other}, but a Writer writes NumPy's format; name it .npy, and convert that if you need to"
            );
            Err(Error::file(&self.path, problem))
        } else {
            Ok(())
        }
    }
}
