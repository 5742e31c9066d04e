//! Batch buffers, pooled for each column so that keeping the labels does not keep the images.
//!
//! The consumer's thread does the accounting. On the CPU device, the prefetch threads allocate and
//! free. A GPU's buffers are allocated at the start, and later only if the consumer holds more.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::device::{Backend, Buffer};
use crate::plan::Blueprint;
use crate::text::size;
use crate::transform::{Lead, Recipe};
use crate::{Error, Field, Result};

/// One item for each column, without allocating for the usual few.
pub type PerColumn<T> = SmallVec<[T; 4]>;

/// How many of the latest idle buffers are searched for one that this thread filled.
const WARM_BUFFERS: usize = 16;

pub struct Pools {
    /// Each column, with the bytes of one of its buffers.
    columns: Vec<(Field, u64)>,
    pub leads: Arc<[Lead]>,
    /// The setting that a refusal advises raising.
    setting: &'static str,
    state: Mutex<Accounts>,
}

#[derive(Default)]
struct Accounts {
    limit: u64,
    /// Each column's unused buffers, in the order in which they came back, with the thread that
    /// filled each.
    idle: Vec<VecDeque<(Buffer, ThreadId)>>,
    /// How many of each column's idle buffers are owed to leases. Which one a lease gets is decided
    /// when it is filled.
    promised: Vec<usize>,
    leased: Vec<usize>,
    /// The bytes of all idle and leased buffers.
    bytes: u64,
    /// Buffers that were given up to make room for another column, and are not yet freed.
    evicted: Vec<Buffer>,
    /// The loader is gone, so buffers that come back are freed.
    closed: bool,
}

impl Pools {
    pub fn new(blueprint: &Blueprint) -> Arc<Self> {
        let recipes = &blueprint.demand.recipes;
        let column = |recipe: &Recipe| {
            (recipe.output.clone(), recipe.buffer_bytes(blueprint.batch_rows as u64))
        };
        let columns: Vec<_> = recipes.iter().map(column).collect();
        let leads = recipes.iter().map(|recipe| recipe.parts[0].lead()).collect();
        let idle =
            columns.iter().map(|_| VecDeque::with_capacity(blueprint.plan.prefetch + 2)).collect();
        let zeros = || vec![0; columns.len()];
        let state = Accounts {
            limit: blueprint.pool_limit,
            idle,
            promised: zeros(),
            leased: zeros(),
            ..Accounts::default()
        };
        Arc::new(Self { columns, leads, setting: blueprint.pool_setting, state: Mutex::new(state) })
    }

    /// Allocates this many batches now, so that their memory cannot be missing later.
    pub fn stock(self: &Arc<Self>, batches: usize, backend: &dyn Backend) -> Result<()> {
        let (mut leases, mut buffers) = (VecDeque::new(), Vec::new());
        self.reserve(batches, &mut leases);
        let allocated = self.take_or_allocate(&mut leases, backend, &mut buffers);
        Self::lend(&mut leases, buffers.into_iter());
        allocated
    }

    /// How many more batches could be leased, if the limit were this much higher.
    fn room(&self, state: &Accounts, more: u64) -> usize {
        let free = state.limit.saturating_add(more).saturating_sub(self.leased_bytes(state));
        (free / self.batch_bytes()) as usize
    }

    fn batch_bytes(&self) -> u64 {
        self.columns.iter().map(|(_, bytes)| bytes).sum()
    }

    fn leased_bytes(&self, state: &Accounts) -> u64 {
        self.columns
            .iter()
            .zip(&state.leased)
            .map(|((_, bytes), &count)| bytes * count as u64)
            .sum()
    }

    pub fn would_fit(&self, more: u64) -> bool {
        self.room(&self.state.lock(), more) > 0
    }

    pub fn widen(&self, more: u64) {
        self.state.lock().limit += more;
    }

    /// Adds a lease for each column of as many of these batches as the limit allows, and says how many.
    pub fn reserve(self: &Arc<Self>, batches: usize, leases: &mut VecDeque<Lease>) -> usize {
        let state = &mut *self.state.lock();
        let batches = batches.min(self.room(state, 0));
        let lease = |(column, (_, bytes)): (usize, &(Field, u64))| {
            let is_promised = state.idle[column].len() > state.promised[column];
            state.promised[column] += usize::from(is_promised);
            state.bytes += if is_promised { 0 } else { *bytes };
            state.leased[column] += 1;
            Lease { pools: Arc::clone(self), column, is_promised, buffer: None }
        };
        leases.extend((0..batches).flat_map(|_| self.columns.iter().enumerate()).map(lease));
        for (column, (_, bytes)) in self.columns.iter().enumerate() {
            while state.bytes > state.limit && state.idle[column].len() > state.promised[column] {
                state.evicted.extend(state.idle[column].pop_front().map(|(buffer, _)| buffer));
                state.bytes -= bytes;
            }
        }
        batches
    }

    /// Adds a buffer for each lease, in their order. After a failure, it has added those of the first few.
    pub fn take_or_allocate(
        &self,
        leases: &mut VecDeque<Lease>,
        backend: &dyn Backend,
        buffers: &mut Vec<Buffer>,
    ) -> Result<()> {
        let (mut state, own) = (self.state.lock(), thread::current().id());
        for lease in leases {
            if std::mem::take(&mut lease.is_promised) {
                state.promised[lease.column] -= 1;
                // On the host, what this thread wrote last is still in its cache, and in no other core's.
                // On a GPU, the latest may still be being read.
                let idle = &mut state.idle[lease.column];
                let is_warm = |&at: &usize| idle[at].1 == own && idle[at].0.host().is_some();
                let warm = (0..idle.len()).rev().take(WARM_BUFFERS).find(is_warm);
                buffers.push(
                    idle.remove(warm.unwrap_or(0)).expect("a promised buffer is not evicted").0,
                );
            } else {
                let evicted = std::mem::take(&mut state.evicted);
                buffers.push(MutexGuard::unlocked(&mut state, || {
                    drop(evicted);
                    backend.allocate(self.columns[lease.column].1 as usize)
                })?);
            }
        }
        Ok(())
    }

    /// Gives leases the buffers that this thread has filled.
    pub fn lend(leases: &mut VecDeque<Lease>, buffers: impl Iterator<Item = Buffer>) {
        let own = thread::current().id();
        leases
            .iter_mut()
            .zip(buffers)
            .for_each(|(lease, buffer)| lease.buffer = Some((buffer, own)));
    }

    /// The bytes of all buffers, and the most leases that any column has out.
    pub fn usage(&self) -> (u64, usize) {
        let state = self.state.lock();
        (state.bytes, state.leased.iter().copied().max().unwrap_or(0))
    }

    /// Why `reserve` refuses, when every lease is with the consumer.
    pub fn exhausted(&self) -> Error {
        let state = self.state.lock();
        let held = self
            .columns
            .iter()
            .zip(&state.leased)
            .map(|((field, bytes), &count)| (bytes * count as u64, count, &field.name));
        let (bytes, count, name) = held.max().expect("a dataset has a column");
        let problem = format!(
            "{count} batches are still held ({} in column {name:?}), and another would pass the {} that {} leaves for batches; \
             drop each batch after its step, keep only the small columns or a copy of what you need, or raise {2}",
            size(bytes),
            size(state.limit),
            self.setting,
        );
        Error::MemoryLimit {
            setting: Some(self.setting),
            needed_bytes: self.leased_bytes(&state) + self.batch_bytes(),
            allowed_bytes: state.limit,
            problem,
        }
    }

    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let freed = (std::mem::take(&mut state.idle), std::mem::take(&mut state.evicted));
        drop(state);
        drop(freed);
    }
}

/// The right to one buffer, which goes back to its pool when this is dropped.
pub struct Lease {
    pools: Arc<Pools>,
    column: usize,
    /// Whether an idle buffer is kept for it.
    is_promised: bool,
    /// `None` until a prefetch thread has filled it.
    buffer: Option<(Buffer, ThreadId)>,
}

impl Lease {
    pub fn field(&self) -> &Field {
        &self.pools.columns[self.column].0
    }

    pub fn lead(&self) -> Lead {
        self.pools.leads[self.column]
    }

    pub fn buffer(&self) -> Option<&Buffer> {
        self.buffer.as_ref().map(|(buffer, _)| buffer)
    }

    pub fn buffer_mut(&mut self) -> Option<&mut Buffer> {
        self.buffer.as_mut().map(|(buffer, _)| buffer)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        Buffer::release(self.buffer_mut().into_iter());
        let mut state = self.pools.state.lock();
        state.leased[self.column] -= 1;
        match self.buffer.take_if(|_| !state.closed) {
            Some(buffer) => state.idle[self.column].push_back(buffer),
            None if self.is_promised => state.promised[self.column] -= 1,
            None => state.bytes -= self.pools.columns[self.column].1,
        }
    }
}
