//! Bytes of remote objects that a loader is going to need, fetched ahead within a budget.
//!
//! Ranges are *expected* in the order of need, and become parcels. Parcels are requested in that order
//! as memory comes free. A reader never waits for memory: what it needs is requested at once.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};

use super::remote::{InFlight, Remote, Traffic};
use crate::Result;
use crate::store::Cancel;
use crate::store::patience::{PATIENCE, check_interrupt};

/// The longest request. Shorter ones than a store likes best keep more of them in flight.
pub const REQUEST_BYTES: usize = 4 << 20;
pub const MOST_REQUESTS: usize = 128;

/// How far past its budget a depot goes for a reader that has caught up with the requests.
pub fn hurried_room(budget: usize) -> usize {
    budget.min(24 << 20)
}

/// An object's address in memory, which its parcels keep from being reused, and an offset in it.
type ParcelKey = (usize, usize);

fn key(remote: &Arc<dyn Remote>, offset: usize) -> ParcelKey {
    (Arc::as_ptr(remote).addr(), offset)
}

struct Parcel {
    remote: Arc<dyn Remote>,
    end: usize,
    /// Tells it from an earlier parcel in its place.
    serial: u64,
    state: Transit,
    /// The position of the epoch that it was expected for. Parcels of one position are read together.
    need: u64,
    is_urgent: bool,
    /// It is not needed after this position.
    due: u64,
    /// The bytes that are read once, and have not been yet. At 0 it is freed, unless it `is_kept` for other readers.
    untaken: usize,
    is_kept: bool,
}

enum Transit {
    /// Probably not needed, so it is queued only once a reader asks for it.
    Dormant,
    Queued,
    Sent(#[allow(dead_code, reason = "dropping it ends the request")] InFlight),
    Arrived(Result<Bytes>),
}

#[derive(Default)]
struct Parcels {
    all: BTreeMap<ParcelKey, Parcel>,
    /// May have keys of parcels that have since been sent for, or freed.
    queue: VecDeque<ParcelKey>,
    /// Those that a reader has caught up with come first, and have some memory of their own.
    urgent: VecDeque<ParcelKey>,
    hurried_bytes: usize,
    queued_bytes: usize,
    /// Of the other parcels that have been sent for.
    used_bytes: usize,
    in_flight: usize,
    serials: u64,
    /// No parcel is due before this.
    first_due: u64,
}

pub struct Depot {
    pub traffic: Arc<Traffic>,
    /// 0 if nothing is ever expected.
    pub budget: usize,
    parcels: Mutex<Parcels>,
    arrived: Condvar,
    cancel: Mutex<Cancel>,
    own: Weak<Self>,
}

/// What a depot has at some offset.
pub enum Stocked {
    Bytes(Bytes),
    /// Nothing, up to this offset.
    Lacking(usize),
}

impl Parcels {
    /// The keys of those that have any of these bytes.
    fn within(&self, remote: &Arc<dyn Remote>, bytes: &Range<usize>) -> Vec<ParcelKey> {
        let before = self.all.range(key(remote, 0)..key(remote, bytes.end)).rev();
        before.take_while(|(_, parcel)| parcel.end > bytes.start).map(|(&key, _)| key).collect()
    }

    /// Makes all parcels of a position urgent that have not been sent for. A decoder that needs one has
    /// neighbours that are about to need the others, and each would wait for its own in turn.
    fn hurry(&mut self, need: u64) {
        for (&key, parcel) in &mut self.all {
            // What earlier pieces have left unread waits for their lanes' next, and must not use up the room.
            if parcel.is_urgent && matches!(parcel.state, Transit::Arrived(_)) {
                parcel.is_urgent = false;
                self.hurried_bytes -= parcel.end - key.1;
                self.used_bytes += parcel.end - key.1;
            }
            if parcel.need != need || parcel.is_urgent {
                continue;
            }
            match parcel.state {
                Transit::Dormant => self.queued_bytes += parcel.end - key.1,
                Transit::Queued => {}
                _ => continue,
            }
            (parcel.state, parcel.is_urgent) = (Transit::Queued, true);
            self.urgent.push_back(key);
        }
    }

    fn remove(&mut self, key: ParcelKey) -> Option<Transit> {
        let Parcel { state, end, is_urgent, .. } = self.all.remove(&key)?;
        match state {
            Transit::Dormant => {}
            Transit::Queued => self.queued_bytes -= end - key.1,
            _ if is_urgent => self.hurried_bytes -= end - key.1,
            _ => self.used_bytes -= end - key.1,
        }
        self.in_flight -= usize::from(matches!(state, Transit::Sent(_)));
        Some(state)
    }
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
        let mut parcels = self.parcels.lock();
        *parcels = Parcels { serials: parcels.serials, ..Parcels::default() };
        self.arrived.notify_all();
    }

    /// Fails if the work that reads through it is no longer wanted.
    pub fn check(&self) -> Result<()> {
        let cancel = self.cancel.lock().clone();
        cancel.check().and_then(|()| check_interrupt())
    }

    /// The bytes that wait for memory, and the number of all parcels.
    pub fn backlog(&self) -> (usize, usize) {
        let parcels = self.parcels.lock();
        (parcels.queued_bytes, parcels.all.len())
    }

    /// Queues those of these bytes that it lacks. The next `expire` frees them, unless they are reserved.
    pub fn expect(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>, need: u64) {
        self.add(remote, bytes, need, true);
    }

    /// As `expect`, for bytes that will probably not be needed.
    pub fn allow_for(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>, need: u64) {
        self.add(remote, bytes, need, false);
    }

    fn add(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>, need: u64, is_queued: bool) {
        let parcels = &mut *self.parcels.lock();
        let known = parcels.within(remote, &bytes).into_iter().rev();
        let known = Vec::from_iter(known.map(|key| key.1..parcels.all[&key].end));
        let mut start = bytes.start;
        for next in known.into_iter().chain(std::iter::once(bytes.end..bytes.end)) {
            for part in requests(start..next.start) {
                parcels.serials += 1;
                let (end, serial, state) = (
                    part.end,
                    parcels.serials,
                    if is_queued { Transit::Queued } else { Transit::Dormant },
                );
                let (key, remote) = (key(remote, part.start), Arc::clone(remote));
                let parcel = Parcel {
                    remote,
                    end,
                    serial,
                    state,
                    need,
                    is_urgent: false,
                    due: 0,
                    untaken: 0,
                    is_kept: false,
                };
                parcels.all.insert(key, parcel);
                if is_queued {
                    parcels.queue.push_back(key);
                    parcels.queued_bytes += part.len();
                }
            }
            start = next.end;
        }
    }

    /// Keeps what it has of these bytes until `due`. One reader will take those from `taken_from`
    /// on. Without that, they are for any number of reads.
    pub fn reserve(
        &self,
        remote: &Arc<dyn Remote>,
        bytes: Range<usize>,
        taken_from: Option<usize>,
        due: u64,
    ) {
        let parcels = &mut *self.parcels.lock();
        parcels.first_due = parcels.first_due.min(due);
        for key in parcels.within(remote, &bytes) {
            let parcel = parcels.all.get_mut(&key).expect("it was just found");
            parcel.due = parcel.due.max(due);
            match taken_from {
                Some(start) => {
                    parcel.untaken += (key.1.max(start)..parcel.end.min(bytes.end)).len()
                }
                None => parcel.is_kept = true,
            }
        }
    }

    /// Frees the parcels that were due before `position`, and sends for as many as then fit.
    pub fn expire(&self, position: u64) {
        let parcels = &mut *self.parcels.lock();
        if parcels.first_due < position {
            let late = parcels.all.iter().filter(|(_, parcel)| parcel.due < position);
            for key in Vec::from_iter(late.map(|(&key, _)| key)) {
                parcels.remove(key);
            }
            parcels.first_due = parcels.all.values().map(|it| it.due).min().unwrap_or(u64::MAX);
        }
        self.pump(parcels);
    }

    fn pump(&self, parcels: &mut Parcels) {
        while parcels.in_flight < MOST_REQUESTS {
            let used = parcels.used_bytes + parcels.hurried_bytes;
            let next = match parcels.urgent.is_empty() {
                true if used < self.budget => parcels.queue.pop_front(),
                false
                    if used < self.budget || parcels.hurried_bytes < hurried_room(self.budget) =>
                {
                    parcels.urgent.pop_front()
                }
                _ => None,
            };
            let Some(key) = next else { break };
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

    /// The first of these bytes, as far as one parcel has them. It waits for the parcel.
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

    /// A reader has taken these bytes, or passed over them.
    pub fn release(&self, remote: &Arc<dyn Remote>, bytes: Range<usize>) {
        let parcels = &mut *self.parcels.lock();
        for key in parcels.within(remote, &bytes) {
            let parcel = parcels.all.get_mut(&key).expect("it was just found");
            let taken = key.1.max(bytes.start)..parcel.end.min(bytes.end);
            parcel.untaken = parcel.untaken.saturating_sub(taken.len());
            if parcel.untaken == 0 && !parcel.is_kept {
                parcels.remove(key);
            }
        }
        self.pump(parcels);
    }
}

/// Cuts bytes into the fewest requests, of about one length.
pub fn requests(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let len = bytes.len().div_ceil(bytes.len().div_ceil(REQUEST_BYTES).max(1)).max(1);
    bytes.clone().step_by(len).map(move |start| start..bytes.end.min(start + len))
}

#[cfg(test)]
mod tests;
