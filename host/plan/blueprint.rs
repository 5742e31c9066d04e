//! All that has been decided for a loader, as its threads and supplies need it.

use std::sync::Arc;

use super::{
    ColumnReading, Decoding, Demand, Feed, ListLoad, Load, Plan, Provision, SupplyKind, WindowSize,
};
use crate::device::GpuSetup;

#[derive(Clone)]
pub struct Blueprint {
    pub demand: Demand,
    pub plan: Plan,
    pub feeds: Vec<Arc<Feed>>,
    pub decoding: Decoding,
    pub lists: Vec<ListLoad>,
    pub provision: Provision,
    /// For a loader with a map, the blueprint of the batches that the map is given.
    pub first: Option<Arc<Self>>,
    /// The size of the window. At most one feed has one.
    pub window: WindowSize,
    pub on_gpu: bool,
    pub gpu: GpuSetup,
    pub batch_rows: usize,
    /// The most batches that a thread is given at once.
    pub ticket_batches: usize,
    /// What the pools of batches may grow to, and the setting that decides it.
    pub pool_limit: u64,
    pub pool_setting: &'static str,
    /// The bytes of the rows, if they are not resident and would fit with room to spare.
    pub could_reside: Option<u64>,
    /// For rows that are resident on a GPU, the blueprint by which they are read once.
    pub upload: Option<Box<Self>>,
    /// Whether this is such an upload, so that nothing is read ahead for a second epoch.
    pub reads_once: bool,
}

impl Blueprint {
    /// The threads that take tickets.
    pub fn takers(&self) -> usize {
        self.plan.threads - self.decoding.helpers
    }

    /// Whether the host has the rows, which it does unless they are resident on a GPU.
    pub fn gathers(&self) -> bool {
        !(self.on_gpu && self.demand.is_resident)
    }

    /// The most rows that a thread is given at once.
    pub fn job_rows(&self) -> usize {
        self.batch_rows * self.ticket_batches
    }

    pub fn readings(&self) -> Vec<ColumnReading<'_>> {
        ColumnReading::all(self.feeds.iter().map(|feed| &**feed), &self.lists, &self.decoding)
    }

    /// Whether any of its rows come from a bucket.
    pub fn is_remote(&self) -> bool {
        self.upload.as_deref().unwrap_or(self).provision.depot_bytes > 0
    }

    /// Whether nothing is read for an epoch before it begins. The last epoch would otherwise end with
    /// many requests that nobody needs.
    pub fn keeps_to_epochs(&self) -> bool {
        self.reads_once || self.provision.is_needed()
    }

    /// Whether a copy is made each epoch, which must not begin before the epoch does.
    pub fn renews_each_epoch(&self) -> bool {
        let is_packed_array = |load: &Load| load.track.is_volatile() && load.lies_ready();
        self.feeds.iter().any(|feed| match feed.kind {
            _ if self.demand.is_resident => false,
            SupplyKind::Held => feed.is_volatile(),
            SupplyKind::Window => feed.loads.iter().any(is_packed_array),
            _ => false,
        })
    }

    /// The blueprint by which rows are read.
    pub fn reading(self: &Arc<Self>) -> &Arc<Self> {
        self.first.as_ref().unwrap_or(self)
    }
}
