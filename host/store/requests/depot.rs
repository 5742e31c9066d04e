//! Bytes of remote objects that a loader is going to need, fetched ahead within a budget.
//!
//! Ranges are *expected* in the order of need, and become parcels. Parcels are requested in that order
//! as memory comes free. A reader never waits for memory: what it needs is requested at once.

use std::ops::Range;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};

use super::parcels::{Parcel, ParcelKey, Parcels, Transit, key};
use super::remote::{Remote, Traffic};
use crate::Result;
use crate::store::Cancel;
use crate::store::patience::{PATIENCE, check_interrupt};

pub struct Depot {
    pub traffic: Arc<Traffic>,
    /// The most bytes that it holds ahead. It is 0 outside a loader, where nothing is ever expected.
    pub budget: usize,
    parcels: Mutex<Parcels>,
    arrived: Condvar,
    cancel: Mutex<Cancel>,
    own: Weak<Self>,
}

/// What a depot has at some offset.
pub enum Stocked {
    Bytes(Bytes),
    /// It has nothing from there up to this offset.
    Lacking(usize),
}

impl Depot {
    pub fn new(budget: usize, traffic: Arc<Traffic>) -> Arc<Self> {
        let (parcels, arrived, cancel) = Default::default();
        Arc::new_cyclic(|own| Self { traffic, budget, parcels, arrived, cancel, own: own.clone() })
    }

    /// Forgets all parcels. From now on, waits end when this is cancelled.
    pub fn restart(&self, cancel: &Cancel) {
        *self.cancel.lock() = cancel.clone();
        self.clear();
    }

    pub fn clear(&self) {
        self.parcels.lock().clear();
        self.arrived.notify_all();
    }

    /// Fails if the work that reads through it is no longer wanted.
    pub fn check(&self) -> Result<()> {
        let cancel = self.cancel.lock().clone();
        cancel.check().and_then(|()| check_interrupt())
    }

    /// Returns the bytes that wait for memory, and the number of all parcels.
    pub fn backlog(&self) -> (usize, usize) {
        let parcels = self.parcels.lock();
        (parcels.queued_bytes, parcels.all.len())
    }

    /// Queues those of these bytes that it lacks. The next `expire` frees them, unless they are reserved.
    pub fn expect(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>, need: u64) {
        self.parcels.lock().add(remote, bytes, need, true);
    }

    /// As `expect`, for bytes that will probably not be needed.
    pub fn allow_for(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>, need: u64) {
        self.parcels.lock().add(remote, bytes, need, false);
    }

    /// Keeps what it has of these bytes until the position `due`. With `taken_from`, one reader will
    /// take the bytes from that offset on, and they are freed once it has. Without it, they stay for
    /// any number of reads.
    pub fn reserve(
        &self,
        remote: &Arc<dyn Remote>,
        bytes: Range<usize>,
        taken_from: Option<usize>,
        due: u64,
    ) {
        self.parcels.lock().reserve(remote, bytes, taken_from, due);
    }

    /// Frees the parcels that were due before `position`, and sends for as many as then fit.
    pub fn expire(&self, position: u64) {
        let parcels = &mut *self.parcels.lock();
        parcels.expire(position);
        self.pump(parcels);
    }

    /// Sends for queued parcels, as far as the budget and the limit on requests allow.
    fn pump(&self, parcels: &mut Parcels) {
        while let Some(key) = parcels.next_to_send(self.budget) {
            self.send_for(parcels, key);
        }
    }

    fn send_for(&self, parcels: &mut Parcels, key: ParcelKey) {
        let queued = parcels.all.get_mut(&key).filter(|it| matches!(it.state, Transit::Queued));
        let Some(parcel) = queued else { return };
        let (bytes, serial, depot) = (key.1..parcel.end, parcel.serial, self.own.clone());
        let is_urgent = parcel.is_urgent;
        let done = move |outcome| {
            if let Some(depot) = depot.upgrade() {
                depot.receive(key, serial, outcome);
            }
        };
        parcel.state =
            Transit::Sent(parcel.remote.request(bytes.clone(), &self.traffic, Box::new(done)));
        parcels.queued_bytes -= bytes.len();
        *if is_urgent { &mut parcels.hurried_bytes } else { &mut parcels.used_bytes } +=
            bytes.len();
        parcels.in_flight += 1;
    }

    fn receive(&self, key: ParcelKey, serial: u64, outcome: Result<Bytes>) {
        let parcels = &mut *self.parcels.lock();
        if let Some(parcel) = parcels.all.get_mut(&key).filter(|parcel| parcel.serial == serial) {
            parcel.state = Transit::Arrived(outcome);
            parcels.in_flight -= 1;
            self.pump(parcels);
            self.arrived.notify_all();
        }
    }

    /// Returns the start of these bytes, as far as one parcel has them, and waits for it if need be.
    pub fn get(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>) -> Result<Stocked> {
        loop {
            let mut parcels = self.parcels.lock();
            let Some(&found) = parcels.within(remote, &(bytes.start..bytes.start + 1)).first()
            else {
                let next =
                    parcels.all.range(key(remote, bytes.start)..key(remote, usize::MAX)).next();
                return Ok(Stocked::Lacking(next.map_or(usize::MAX, |(key, _)| key.1)));
            };
            match &parcels.all[&found] {
                Parcel { state: Transit::Arrived(Ok(all)), end, .. } => {
                    let own = bytes.start - found.1..bytes.end.min(*end) - found.1;
                    return Ok(Stocked::Bytes(all.slice(own)));
                }
                Parcel { state: Transit::Arrived(Err(_)), .. } => {
                    if let Some(Transit::Arrived(Err(error))) = parcels.remove(found) {
                        return Err(error);
                    }
                }
                &Parcel { state: Transit::Dormant | Transit::Queued, need, is_urgent, .. } => {
                    if !is_urgent {
                        parcels.hurry(need);
                    }
                    self.send_for(&mut parcels, found);
                    self.pump(&mut parcels);
                }
                Parcel { state: Transit::Sent(_), .. } => {
                    self.traffic.waiting(|| self.arrived.wait_for(&mut parcels, PATIENCE));
                    drop(parcels);
                    self.check()?;
                }
            }
        }
    }

    /// Notes that a reader has taken these bytes or passed over them, and frees what is then used up.
    pub fn release(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>) {
        let parcels = &mut *self.parcels.lock();
        parcels.release(remote, bytes);
        self.pump(parcels);
    }
}

#[cfg(test)]
mod tests;
