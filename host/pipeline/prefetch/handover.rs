//! From a filled ticket to what the consumer gets: a batch in the loader's buffers, or a pending one.

use std::collections::VecDeque;
use std::sync::Arc;

use super::engine::Engine;
use super::ticket::Ticket;
use crate::Result;
use crate::order::Step;
use crate::pipeline::buffers::{Lease, Pools, SlotLease};
use crate::pipeline::delivery::PendingRows;
use crate::pipeline::{Batch, Pending};
use crate::transform::ListSizes;

impl Engine {
    /// The batch of `step`. After an error, asking for the same step tries it again.
    pub fn batch(&mut self, step: &Step) -> Result<Batch> {
        if !self.blueprint.on_gpu {
            let columns = self.fields.len();
            return self.take(step, |ticket| {
                Batch::new(ticket.leases.drain(..columns), step, &ticket.sizes)
            });
        }
        let mut leases = std::mem::take(&mut self.leases);
        let batch =
            self.deliver(step, &mut leases).map(|sizes| Batch::new(leases.drain(..), step, &sizes));
        leases.clear();
        self.leases = leases;
        batch
    }

    /// The batch of `step`, before it has been written anywhere.
    pub fn pending(&mut self, step: &Step) -> Result<Pending> {
        let content = match self.blueprint.on_gpu {
            true => {
                let (lease, sizes) = self.slot(step)?;
                PendingRows::Staged(lease, Arc::clone(&self.pools.leads), sizes)
            }
            false => PendingRows::Made(self.batch(step)?),
        };
        let fields = Arc::clone(&self.fields);
        Ok(Pending { content, fields, rows: step.rows, epoch: step.start.epoch })
    }

    fn slot(&mut self, step: &Step) -> Result<(SlotLease, ListSizes)> {
        self.take(step, |ticket: &mut Ticket| {
            (
                ticket.slot.take().expect("a GPU's ticket has a slot"),
                std::mem::take(&mut ticket.sizes),
            )
        })
    }

    fn deliver(&mut self, step: &Step, leases: &mut VecDeque<Lease>) -> Result<ListSizes> {
        if self.pools.reserve(1, leases) == 0 {
            self.make_room()?;
            if self.pools.reserve(1, leases) == 0 {
                return Err(self.pools.exhausted());
            }
        }
        let mut buffers = std::mem::take(&mut self.buffers);
        let allocated = self.pools.take_or_allocate(leases, &*self.backend, &mut buffers);
        let delivered = allocated.and_then(|()| {
            let (mut lease, sizes) = self.slot(step)?;
            lease.get().deliver(&mut buffers).map(|()| sizes)
        });
        Pools::lend(leases, buffers.drain(..));
        self.buffers = buffers;
        delivered
    }

    /// Gives the slots' device memory to batches that the consumer holds, if that makes room for
    /// another. The loader prefetches less from then on, which is better than stopping.
    fn make_room(&mut self) -> Result<()> {
        if !self.pools.would_fit(self.staging_bytes) {
            return Ok(());
        }
        self.recall(None)?;
        while !self.pools.would_fit(0)
            && let freed @ 1.. = self.shelf.shrink()
        {
            self.staging_bytes -= freed;
            self.pools.widen(freed);
        }
        Ok(())
    }
}
