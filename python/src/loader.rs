//! The loader. Its settings have the names of the builder's methods.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gpufeed::internal::{Bookmark, plain};
use gpufeed::{Checkpoint, Device, LoaderBuilder, Shuffle};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::delivery::Delivery;
use crate::error::{Result, json};
use crate::settings::{Described, Settings, apply, described};
use crate::signals::interruptibly;
use crate::threads::Threaded;
use crate::transform::transform;

#[pyclass(frozen, module = "gpufeed._native")]
pub struct Loader {
    loader: Threaded<gpufeed::Loader>,
    device: Device,
    passes: AtomicU64,
}

thread_local! {
    /// While a batch is being converted: its loader's address, and the place before it. A signal
    /// handler can run then, and take a checkpoint.
    static DELIVERING: Cell<Option<(usize, Bookmark)>> = const { Cell::new(None) };
}

impl Loader {
    pub fn passes(&self) -> u64 {
        self.passes.load(Relaxed)
    }

    /// On a GPU, taking a batch can wait for the driver, or for a thread that is reading a Python
    /// source and so needs the GIL.
    fn take<R: Send>(
        &self,
        py: Python<'_>,
        attempt: impl FnMut(&mut gpufeed::Loader, Duration) -> Option<R> + Send,
    ) -> Result<R> {
        match self.device {
            Device::Cpu => self.loader.until(py, attempt),
            _ => self.loader.until_detached(py, attempt),
        }
    }

    /// The next batch, or `None` after an epoch's last. It counts as delivered only if it is returned.
    pub fn next<'py>(
        &self,
        py: Python<'py>,
        delivery: &Delivery,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let (before, batch, after) = self.take(py, |loader, time| {
            loader.wait(time).then(|| (loader.mark(), delivery.next(loader), loader.mark()))
        })?;
        let Some(batch) = batch? else { return Ok(None) };
        let outer = DELIVERING.replace(Some((ptr::from_ref(self).addr(), before)));
        let delivered = delivery.deliver(py, batch, self.device).map_err(PyErr::from);
        let delivered = delivered.and_then(|batch| py.check_signals().map(|()| batch));
        DELIVERING.set(outer);
        if let Err(error) = &delivered {
            let failed = error.is_instance_of::<PyException>(py);
            // It fails only if the loader has been closed meanwhile.
            let _ = self.loader.with(py, |loader| loader.take_back([before, after], failed));
        }
        Ok(Some(delivered?))
    }
}

fn builder(data: &Dataset, settings: &Settings<'_>) -> Result<LoaderBuilder> {
    let mut builder =
        gpufeed::Loader::builder(&data.0, settings.need("batch_size")?).error_fields(true);
    apply!(builder, settings.word: shuffle as Shuffle, device, io);
    apply!(builder, settings.get: block_rows, lanes, seed, drop_last, index as String);
    apply!(builder, settings.get: rank, world_size, even_steps, threads, prefetch);
    apply!(builder, settings.get: held_batches, resident, bucket_by as String);
    apply!(builder, settings.bytes: memory_limit, device_memory_limit);
    for (column, kind, fields) in
        settings.need::<Vec<(String, String, Settings<'_>)>>("transforms")?
    {
        builder = builder.transform(column, [transform(&kind, &fields)?]);
    }
    for (name, columns) in settings.need::<Vec<(String, Vec<String>)>>("concat")? {
        builder = builder.concat(name, columns);
    }
    for (column, names) in settings.get::<Vec<(String, Vec<String>)>>("views")?.unwrap_or_default()
    {
        builder = builder.views(column, names);
    }
    apply!(builder, settings.word: on_damaged);
    if let Some(function) = settings.get::<Bound<'_, PyAny>>("map")? {
        builder = builder.map(crate::map::closure(&function)?);
    }
    Ok(builder)
}

/// Checks the settings without starting a loader.
#[pyfunction]
pub fn check(py: Python<'_>, data: &Dataset, settings: Settings<'_>) -> Result<()> {
    let builder = builder(data, &settings)?;
    Ok(py.detach(|| builder.plan()).map(drop)?)
}

#[pymethods]
impl Loader {
    #[new]
    fn new(py: Python<'_>, data: &Dataset, settings: Settings<'_>) -> Result<Self> {
        let builder = builder(data, &settings)?;
        let loader = interruptibly(py, || builder.build())?;
        let (device, passes) = (loader.device().device, AtomicU64::new(0));
        Ok(Self { device, passes, loader: Threaded::new("loader", loader) })
    }

    fn device(&self) -> String {
        self.device.to_string()
    }

    fn fields(&self, py: Python<'_>) -> Result<Vec<Described>> {
        self.loader.with(py, |loader| loader.fields().map(described).collect())
    }

    /// The columns whose shape differs from batch to batch.
    fn varying(&self, py: Python<'_>) -> Result<Vec<String>> {
        self.loader.with(py, |loader| {
            loader.fields().filter(|it| it.is_ragged).map(|it| it.name.clone()).collect()
        })
    }

    fn batches(&self, py: Python<'_>) -> Result<u64> {
        self.loader.with(py, |loader| loader.len())
    }

    fn peek<'py>(&self, py: Python<'py>, delivery: &Delivery) -> Result<Option<Bound<'py, PyAny>>> {
        let batch = self
            .take(py, |loader, time| loader.wait_to_peek(time).then(|| delivery.peek(loader)))??;
        batch.map(|batch| delivery.deliver(py, batch, self.device)).transpose()
    }

    /// What was drawn, as JSON and in words.
    fn preview(&self, py: Python<'_>, settings: Settings<'_>) -> Result<(String, String)> {
        let path: PathBuf = settings.need("path")?;
        let preview = self.loader.until_detached(py, |loader, time| {
            loader.wait_to_peek(time).then(|| loader.preview(&path))
        })??;
        Ok((json(&preview)?, preview.to_string()))
    }

    fn reasons(&self, py: Python<'_>) -> Result<Vec<String>> {
        self.loader.with(py, |loader| loader.plan().reasons.iter().map(plain).collect())
    }

    /// Returns the new pass's number.
    fn begin_pass(&self, py: Python<'_>) -> Result<u64> {
        self.loader.with(py, gpufeed::Loader::end_pass)?;
        Ok(self.passes.fetch_add(1, Relaxed) + 1)
    }

    fn loss(&self, py: Python<'_>, settings: Settings<'_>) -> Result<Option<String>> {
        let epoch = settings.get("epoch")?;
        self.loader.with(py, |loader| loader.loss(epoch))
    }

    fn set_epoch(&self, py: Python<'_>, settings: Settings<'_>) -> Result<()> {
        let epoch = settings.need("epoch")?;
        self.loader.with(py, |loader| loader.set_epoch(epoch))
    }

    fn skip(&self, py: Python<'_>, settings: Settings<'_>) -> Result<()> {
        let batches = settings.need("batches")?;
        self.loader.with(py, |loader| loader.skip(batches))
    }

    fn checkpoint(&self, py: Python<'_>) -> Result<String> {
        let unyielded =
            DELIVERING.get().filter(|(loader, _)| *loader == ptr::from_ref(self).addr());
        self.loader.with(py, |loader| {
            loader.checkpoint_at(unyielded.map_or(loader.mark(), |(_, before)| before)).to_json()
        })
    }

    fn restore(&self, py: Python<'_>, state: &str) -> Result<()> {
        let checkpoint = Checkpoint::from_json(state)?;
        Ok(self.loader.with(py, |loader| loader.restore(&checkpoint))??)
    }

    /// The report and its scalars.
    fn report(&self, py: Python<'_>, reset: bool) -> Result<(String, BTreeMap<String, f64>)> {
        let report = self
            .loader
            .with(py, |loader| if reset { loader.take_report() } else { loader.report() })?;
        Ok((json(&report)?, report.scalars()))
    }

    fn close(&self, py: Python<'_>) {
        self.loader.close(py);
    }
}
