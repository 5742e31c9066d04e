//! The threads and connections of this process. A forked child leaves its parent's alone, and makes its own.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};

use crossbeam::atomic::AtomicCell;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use super::link::StoreLink;
use super::location::Location;
use super::options::StorageOptions;
use crate::error::catching;
use crate::store::patience::{PATIENCE, check_interrupt};
use crate::{Error, Result};

const WORKERS: usize = 2;

#[derive(Default)]
struct NetProcess {
    id: u32,
    runtime: OnceLock<Runtime>,
    /// The clients, by the serial number of their `StoreAccess` and by their bucket or host.
    links: Mutex<HashMap<(u64, String), Arc<StoreLink>>>,
}

impl PartialEq for NetProcess {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for NetProcess {}

impl NetProcess {
    /// It takes no lock, since a fork may have caught another thread holding it.
    fn current() -> &'static Self {
        static CURRENT: AtomicCell<Option<&NetProcess>> = AtomicCell::new(None);
        let id = std::process::id();
        loop {
            match CURRENT.load() {
                Some(own) if own.id == id => return own,
                other => {
                    let new = Box::leak(Box::new(Self { id, ..Self::default() }));
                    let _ = CURRENT.compare_exchange(other, Some(new));
                }
            }
        }
    }

    fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let mut builder = Builder::new_multi_thread();
        // The blocking threads look up names.
        builder
            .worker_threads(WORKERS)
            .max_blocking_threads(8)
            .thread_name("gpufeed-net")
            .enable_all();
        let built = catching(|| {
            builder.build().map_err(|cause| Error::Thread(format!("could not be started: {cause}")))
        })?;
        // Another thread may have been faster.
        self.runtime.set(built).unwrap_or_else(Runtime::shutdown_background);
        self.runtime()
    }
}

/// Dropping it ends the work.
pub struct NetTask {
    handle: AbortHandle,
    process: u32,
}

impl Drop for NetTask {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            self.handle.abort();
        }
    }
}

/// Starts work, and gives its outcome to `done` on another thread.
pub fn spawn<T: Send>(
    work: impl Future<Output = Result<T>> + Send + 'static,
    done: impl FnOnce(Result<T>) + Send + 'static,
) -> Option<NetTask> {
    let process = NetProcess::current();
    let runtime = match process.runtime() {
        Ok(runtime) => runtime,
        Err(error) => {
            std::thread::spawn(move || done(Err(error)));
            return None;
        }
    };
    let task = runtime.spawn(async move {
        // A library's panic may quote a secret, so its text is not passed on.
        let outcome = AssertUnwindSafe(work).catch_unwind().await;
        done(outcome.unwrap_or_else(|_| {
            Err(Error::Thread(
                "panicked in a request; check `storage_options` for stray characters".into(),
            ))
        }));
    });
    Some(NetTask { handle: task.abort_handle(), process: process.id })
}

/// Waits for work, unless this thread is interrupted. The caller may be in a runtime of its own.
pub fn wait_for<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    check_interrupt()?;
    let (sender, outcome) = mpsc::channel();
    let _task = spawn(work, move |outcome| drop(sender.send(outcome)));
    loop {
        match outcome.recv_timeout(PATIENCE) {
            Ok(outcome) => return outcome,
            Err(mpsc::RecvTimeoutError::Timeout) => check_interrupt()?,
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err(Error::Thread("ended before its request did".into()));
            }
        }
    }
}

/// One set of options. Each process keeps clients for it, until it is dropped.
pub struct StoreAccess {
    pub options: StorageOptions,
    serial: u64,
}

impl StoreAccess {
    pub fn new(options: StorageOptions) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self { options, serial: SERIALS.fetch_add(1, Relaxed) }
    }

    /// The client for a location. It is made anew if S3 has named another region than it has.
    pub fn link(&self, location: &Location, region: Option<&str>) -> Result<Arc<StoreLink>> {
        let (mut links, key) =
            (NetProcess::current().links.lock(), (self.serial, location.root.clone()));
        if let Some(link) =
            links.get(&key).filter(|it| region.is_none() || it.region.as_deref() == region)
        {
            return Ok(Arc::clone(link));
        }
        let link = StoreLink::new(location, &self.options, region)?;
        links.insert(key, Arc::clone(&link));
        Ok(link)
    }
}

impl Drop for StoreAccess {
    fn drop(&mut self) {
        NetProcess::current().links.lock().retain(|(serial, _), _| *serial != self.serial);
    }
}
