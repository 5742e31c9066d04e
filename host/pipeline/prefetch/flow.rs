//! Sending tickets out, and taking them back in the order of their steps.

use std::collections::VecDeque;
use std::time::Instant;

use crossbeam::channel::RecvTimeoutError;

use super::Engine;
use super::ticket::Ticket;
use crate::order::Step;
use crate::plan::Blueprint;
use crate::{Error, Result};

impl Engine {
    /// Waits until `step` is filled, and says whether that was before the deadline.
    pub fn wait(&mut self, step: &Step, deadline: Option<Instant>) -> Result<bool> {
        loop {
            if self.dispatch.due.is_none_or(|(due, _)| due != step.start) {
                if !self.recall(deadline)? {
                    return Ok(false);
                }
                (self.dispatch.due, self.dispatch.origin) =
                    (Some((step.start, Some(*step))), step.start.position);
                self.start_warming(step.start)?;
            }
            if self.dispatch.out.is_empty() {
                self.issue();
            }
            match self.dispatch.out.front().ok_or_else(|| self.exhausted())? {
                // A ticket of several batches has failed. They are tried again singly, to find the
                // one at fault.
                Some(ticket) if ticket.outcome.is_err() && ticket.step.rows > step.rows => {
                    self.dispatch.alone = self.blueprint.ticket_batches;
                    self.cancel();
                }
                Some(_) => return Ok(true),
                None => {
                    if !self.receive(deadline)? {
                        return Ok(false);
                    }
                }
            }
        }
    }

    /// Ends the generation and collects its tickets, and says whether that was before the deadline.
    pub fn recall(&mut self, deadline: Option<Instant>) -> Result<bool> {
        self.cancel();
        while self.dispatch.out.iter().any(Option::is_none) {
            if !self.receive(deadline)? {
                return Ok(false);
            }
        }
        self.dispatch.out.clear();
        (self.dispatch.first_turn, self.dispatch.in_flight) = (0, 0);
        Ok(true)
    }

    /// Why no ticket can be sent.
    fn exhausted(&self) -> Error {
        if !self.blueprint.on_gpu {
            return self.pools.exhausted();
        }
        Error::Memory(
            "pending batches are still held, and they take all of the loader's slots; \
             drop each once it is written, or raise prefetch"
                .into(),
        )
    }

    /// Has `remove` take the batch of `step` out of its ticket. After an error, asking for the same
    /// step tries it again.
    pub fn take<T>(&mut self, step: &Step, remove: impl FnOnce(&mut Ticket) -> T) -> Result<T> {
        self.wait(step, None)?;
        let ticket = self.dispatch.out[0].as_mut().ok_or_else(stopped)?;
        if let Err(error) = std::mem::replace(&mut ticket.outcome, Ok(())) {
            self.cancel();
            return Err(error);
        }
        let batch = remove(ticket);
        if ticket.leases.is_empty() {
            self.dispatch
                .spare
                .extend(self.dispatch.out.pop_front().flatten().map(|ticket| ticket.leases));
            self.dispatch.first_turn += 1;
        }
        self.dispatch.in_flight -= 1;
        self.dispatch.due = self
            .after(step)
            .zip(self.dispatch.due)
            .map(|(next, (_, unissued))| (next.start, unissued));
        if !self.is_serial() {
            self.issue();
        }
        Ok(batch)
    }

    /// The next step of the same generation.
    fn after(&self, step: &Step) -> Option<Step> {
        let next = self.blueprint.demand.schedule.step_from(step.end);
        next.filter(|next| next.start.epoch == step.start.epoch || !self.dispatch.stops_at_epochs)
    }

    /// Gives up the tickets that are out. `wait` collects them.
    pub(super) fn cancel(&mut self) {
        self.dispatch.due = None;
        self.dispatch.generations.cancel();
        self.supplies.iter().for_each(|supply| supply.interrupt());
    }

    /// Sends tickets for the steps after those that are out, as far as memory allows.
    fn issue(&mut self) {
        while let Some((due, Some(first))) = self.dispatch.due {
            let Blueprint { plan, demand, batch_rows, ticket_batches, on_gpu, .. } =
                &*self.blueprint;
            let most = if self.dispatch.alone > 0 { 1 } else { *ticket_batches };
            if self.dispatch.in_flight + most > plan.prefetch {
                return;
            }
            // Only whole batches of one epoch run on into each other.
            let steps = std::iter::successors(Some(first), |last| {
                demand.schedule.step(last.end).filter(|next| {
                    next.start.epoch == first.start.epoch && last.rows == *batch_rows
                })
            });
            let mut leases =
                self.dispatch.spare.pop().unwrap_or_else(|| {
                    VecDeque::with_capacity(ticket_batches * demand.recipes.len())
                });
            let slot = on_gpu.then(|| self.shelf.take()).flatten();
            let count = match on_gpu {
                true => usize::from(slot.is_some()),
                false => self.pools.reserve(steps.clone().take(most).count(), &mut leases),
            };
            let Some(last) = steps.take(count).last() else {
                return self.dispatch.spare.push(leases);
            };
            let ticket = Ticket {
                step: Step { end: last.end, rows: (count - 1) * batch_rows + last.rows, ..first },
                leases,
                slot,
                origin: self.dispatch.origin,
                cancel: self.dispatch.generations.token(),
                turn: self.dispatch.first_turn + self.dispatch.out.len() as u64,
                sizes: Default::default(),
                outcome: Ok(()),
            };
            self.dispatch.due = Some((due, self.after(&last)));
            (self.dispatch.in_flight, self.dispatch.alone) =
                (self.dispatch.in_flight + count, self.dispatch.alone.saturating_sub(1));
            self.dispatch.out.push_back(None);
            // If the threads are gone, `receive` says so.
            if let Some(tickets) = &self.dispatch.tickets {
                let _ = tickets.send(ticket);
            }
        }
    }

    fn receive(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let ticket = match deadline.map_or_else(
            || Ok(self.dispatch.filled.recv()?),
            |deadline| self.dispatch.filled.recv_deadline(deadline),
        ) {
            Ok(ticket) => ticket,
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
        };
        let index = (ticket.turn - self.dispatch.first_turn) as usize;
        self.dispatch.out[index] = Some(ticket);
        Ok(true)
    }
}

fn stopped() -> Error {
    Error::Thread("stopped unexpectedly; build the loader again".into())
}
