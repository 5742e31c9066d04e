//! The writer, and the thread that empties its queue.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, Select, Sender, bounded};

use super::WriterBuilder;
use super::output::{Fetcher, Output};
use super::parts::RankPart;
use crate::error::catching;
use crate::store::paths::refuse_address;
use crate::{Error, Field, Result};

/// The batches that may wait to be written, and so stay on the GPU.
const QUEUE: usize = 4;
const POLL: Duration = Duration::from_millis(20);

/// Fills a .npy file with a row of results for each row of a dataset, in whatever order they come.
///
/// Copying and writing happen on a thread of its own. The file gets its name only when every row
/// has arrived, and then replaces any earlier file. Dropping the writer without
/// [`finish`](Self::finish) discards its rows.
///
/// ```
/// use gpufeed::{Dataset, Device, Loader, Output, Writer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("doubled.npy");
/// let data = Dataset::from_vec("x", &[], vec![1.0_f32, 2.0, 3.0])?;
/// let mut loader = Loader::builder(&data, 2).index("row").device(Device::Cpu).build()?;
/// let mut writer = Writer::builder(&path, data.len()).build()?;
/// for batch in &mut loader {
///     let mut batch = batch?;
///     let doubled: Vec<f32> = batch["x"].as_slice::<f32>()?.iter().map(|x| 2.0 * x).collect();
///     writer.write(Output::from_slice([batch.rows()], &doubled)?, batch.take("row")?)?;
/// }
/// writer.finish()?;
/// assert_eq!(Dataset::open(&path)?.len(), 3);
/// # Ok::<(), gpufeed::Error>(())
/// ```
#[derive(Debug)]
pub struct Writer {
    /// `None` once the thread has been told that no more is coming.
    batches: Option<Sender<(Output, Output)>>,
    outcome: Receiver<Result<bool>>,
    stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    /// The type and shape of the first batch's rows.
    field: Option<Field>,
}

impl WriterBuilder {
    /// Checks the settings and that the folder can be written to, and starts the thread.
    ///
    /// It fails while another writer has the same path and rank, in any process.
    pub fn build(mut self) -> Result<Writer> {
        self.check()?;
        refuse_address(
            &self.path,
            "a Writer takes local paths; write to a disk, and then copy the file there",
        )?;
        self.path = std::path::absolute(&self.path).map_err(Error::io(&self.path))?;
        let (rows, part) = (self.rows, RankPart::create(self)?);
        let ((batches, queue), (report, outcome)) = (bounded(QUEUE), bounded(1));
        let stopped = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&stopped);
        let work = move || {
            let _ = report.send(catching(|| serve(part, rows, queue, || flag.load(Relaxed))));
        };
        let thread = thread::Builder::new().name("gpufeed-write".into()).spawn(work);
        let thread = thread.map_err(|cause| Error::Thread(format!("could not start: {cause}")))?;
        Ok(Writer { batches: Some(batches), outcome, stopped, thread: Some(thread), field: None })
    }
}

fn serve(
    mut part: RankPart,
    rows: u64,
    queue: Receiver<(Output, Output)>,
    stopped: impl Fn() -> bool,
) -> Result<bool> {
    let mut fetcher = Fetcher::default();
    for (values, numbers) in queue.into_iter().take_while(|_| !stopped()) {
        let numbers = fetcher.row_numbers(&numbers, rows)?;
        part.put(&values.field, &numbers, &fetcher.bytes(&values)?)?;
    }
    if stopped() { Ok(false) } else { part.finish(stopped) }
}

impl Writer {
    /// Begins the settings of a writer whose file has `rows` rows, over all ranks.
    pub fn builder(path: impl AsRef<Path>, rows: u64) -> WriterBuilder {
        let path = path.as_ref().to_owned();
        WriterBuilder { path, rows, rank: 0, world_size: 1, run: String::new(), started: None }
    }

    /// Queues a batch of results, with the row numbers that [`index`](crate::LoaderBuilder::index)
    /// gave it. It waits only while the queue is full. `bfloat16` is stored as `float32`.
    ///
    /// A row that comes twice or a full disk stops the writer, and is reported by a later call.
    pub fn write(&mut self, values: impl Into<Output>, rows: impl Into<Output>) -> Result<()> {
        let (values, rows) = (values.into(), rows.into());
        if !rows.holds_row_numbers() || rows.rows != values.rows {
            return Err(Error::Data(format!(
                "{values:?} needs a list of {} row numbers as 32- or 64-bit integers, not {rows:?}; give the results, then the batch's index column",
                values.rows
            )));
        }
        let first = self.field.get_or_insert_with(|| values.field.clone());
        if *first != values.field {
            return Err(Error::Data(format!(
                "this batch has rows of {}, but the first had {first}; give every batch one type and row shape",
                values.field
            )));
        }
        let empty = values.rows == 0;
        let queued = |batches: &Sender<_>| batches.send((values, rows)).is_ok();
        if empty || self.batches.as_ref().is_some_and(queued) {
            return Ok(());
        }
        Err(self.outcome.recv().ok().and_then(Result::err).unwrap_or_else(failed_earlier))
    }

    /// Waits up to `timeout`, and says whether [`write`](Self::write) would now return at once.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.batches.as_ref().is_none_or(|batches| {
            let mut select = Select::new();
            select.send(batches);
            select.ready_timeout(timeout).is_ok()
        })
    }

    /// Waits until this rank's rows are on the disk, and says whether this call gave the file its
    /// name. The last rank to finish does that, after merging the parts, and fails if a row is
    /// missing. The other ranks do not wait for it.
    pub fn finish(self) -> Result<bool> {
        self.finish_with(|| Ok(()))
    }

    /// As [`finish`](Self::finish), calling `poll` many times a second. Its error stops the writer.
    pub fn finish_with<E: From<Error>>(
        mut self,
        mut poll: impl FnMut() -> Result<(), E>,
    ) -> Result<bool, E> {
        self.batches = None;
        loop {
            match self.outcome.recv_timeout(POLL) {
                Ok(outcome) => return Ok(outcome?),
                Err(RecvTimeoutError::Timeout) => poll()?,
                Err(RecvTimeoutError::Disconnected) => return Err(failed_earlier().into()),
            }
        }
    }
}

fn failed_earlier() -> Error {
    Error::Data("the writer has stopped at an earlier error; mend that, and write again".into())
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stopped.store(true, Relaxed);
        self.batches = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
