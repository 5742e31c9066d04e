//! Batch buffers, pooled for each column so that keeping the labels does not keep the images.
//!
//! The consumer's thread does the accounting. Allocating and freeing, which can wait for a GPU,
//! are left to the prefetch threads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::plan::Blueprint;
use super::ring::buffer_bytes;
use crate::device::{Backend, Buffer};
use crate::text::size;
use crate::{Error, Field, Result};

/// One item for each column, without allocating for the usual few.
pub type PerColumn<T> = SmallVec<[T; 4]>;

pub struct Pools {
    /// With the bytes of one buffer.
    columns: Vec<(Field, u64)>,
    limit: u64,
    setting: &'static str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// For each column, in the order in which they came back, with the thread that filled each.
    idle: Vec<VecDeque<(Buffer, ThreadId)>>,
    /// How many of those are owed to leases. Which one a lease gets is decided when it is filled.
    promised: Vec<usize>,
    leased: Vec<usize>,
    /// Of the idle and the leased buffers.
    bytes: u64,
    /// Given up to make room for another column, and not yet freed.
    evicted: Vec<Buffer>,
    /// The loader is gone, so buffers that come back are freed.
    closed: bool,
}

impl Pools {
    pub fn new(blueprint: &Blueprint) -> Arc<Self> {
        let column =
            |field: &Field| (field.clone(), buffer_bytes(field, blueprint.batch_rows as u64));
        let columns: Vec<_> =
            blueprint.recipes.iter().map(|recipe| column(&recipe.output)).collect();
        let idle =
            columns.iter().map(|_| VecDeque::with_capacity(blueprint.plan.prefetch + 2)).collect();
        let zeros = || vec![0; columns.len()];
        let state = State { idle, promised: zeros(), leased: zeros(), ..State::default() };
        Arc::new(Self {
            columns,
            limit: blueprint.pool_limit,
            setting: blueprint.pool_setting,
            state: Mutex::new(state),
        })
    }

    /// A lease for each column, if the limit allows it.
    pub fn reserve(self: &Arc<Self>) -> Option<PerColumn<Lease>> {
        let state = &mut *self.state.lock();
        let needed: u64 = self
            .columns
            .iter()
            .zip(&state.leased)
            .map(|((_, bytes), &leased)| bytes * (leased as u64 + 1))
            .sum();
        if needed > self.limit {
            return None;
        }
        let lease = |(column, (_, bytes)): (usize, &(Field, u64))| {
            let is_promised = state.idle[column].len() > state.promised[column];
            state.promised[column] += usize::from(is_promised);
            state.bytes += if is_promised { 0 } else { *bytes };
            state.leased[column] += 1;
            Lease { pools: Arc::clone(self), column, is_promised, buffer: None }
        };
        let leases = self.columns.iter().enumerate().map(lease).collect();
        for (column, (_, bytes)) in self.columns.iter().enumerate() {
            while state.bytes > self.limit && state.idle[column].len() > state.promised[column] {
                state.evicted.extend(state.idle[column].pop_front().map(|(buffer, _)| buffer));
                state.bytes -= bytes;
            }
        }
        Some(leases)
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
        Error::Memory(format!(
            "{count} batches are still held ({} in column {name:?}), and another would pass the {} that {} leaves for batches; \
             drop each batch after its step, keep only the small columns or a copy of what you need, or raise {2}",
            size(bytes),
            size(self.limit),
            self.setting,
        ))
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

    pub fn buffer(&self) -> Option<&Buffer> {
        self.buffer.as_ref().map(|(buffer, _)| buffer)
    }

    pub fn take_or_allocate(&mut self, backend: &dyn Backend) -> Result<Buffer> {
        let mut state = self.pools.state.lock();
        if std::mem::take(&mut self.is_promised) {
            state.promised[self.column] -= 1;
            // On the host, what this thread wrote last is still in its cache, and in no other core's.
            // On a GPU, the latest may still be being read.
            let (idle, own) = (&mut state.idle[self.column], thread::current().id());
            let warm = idle.iter().rposition(|(it, filler)| it.host().is_some() && *filler == own);
            return Ok(idle.remove(warm.unwrap_or(0)).expect("a promised buffer is not evicted").0);
        }
        let evicted = std::mem::take(&mut state.evicted);
        drop((state, evicted));
        backend.allocate(self.pools.columns[self.column].1 as usize)
    }

    pub fn put(&mut self, buffer: Buffer) {
        self.buffer = Some((buffer, thread::current().id()));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((buffer, _)) = &mut self.buffer {
            buffer.release();
        }
        let mut state = self.pools.state.lock();
        state.leased[self.column] -= 1;
        match self.buffer.take_if(|_| !state.closed) {
            Some(buffer) => state.idle[self.column].push_back(buffer),
            None if self.is_promised => state.promised[self.column] -= 1,
            None => state.bytes -= self.pools.columns[self.column].1,
        }
    }
}
