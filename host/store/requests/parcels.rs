//! A depot's accounts: the ranges that it expects, what has become of each, and the memory they take.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::remote::{InFlight, Remote};
use crate::Result;

/// No request is longer. Stores like longer ones best, but shorter ones keep more in flight.
pub const REQUEST_BYTES: usize = 4 << 20;
const MOST_REQUESTS: usize = 128;

/// How far past its budget a depot goes for a reader that has caught up with the requests.
pub fn hurried_room(budget: usize) -> usize {
    budget.min(24 << 20)
}

/// Cuts bytes into the fewest requests, of about one length.
pub fn requests(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let len = bytes.len().div_ceil(bytes.len().div_ceil(REQUEST_BYTES).max(1)).max(1);
    bytes.clone().step_by(len).map(move |start| start..bytes.end.min(start + len))
}

/// The memory address of a parcel's `remote`, and the offset at which the parcel begins. The parcel
/// keeps its `remote` alive, so no other object can get that address.
pub type ParcelKey = (usize, usize);

pub fn key(remote: &Arc<dyn Remote>, offset: usize) -> ParcelKey {
    (Arc::as_ptr(remote).addr(), offset)
}

/// The bytes of one request. The parcels of an object never overlap.
pub struct Parcel {
    pub remote: Arc<dyn Remote>,
    pub end: usize,
    /// This keeps a late answer for a parcel that was freed from being taken for a new one in its place.
    pub serial: u64,
    pub state: Transit,
    /// The position of the epoch that it was expected for. Parcels of one position are read together.
    pub need: u64,
    /// Whether a reader has caught up with its position, so that it may go past the budget.
    pub is_urgent: bool,
    /// It is not needed after this position.
    due: u64,
    /// How many of its bytes single readers have yet to take. At 0 it is freed, unless it `is_kept`.
    untaken: usize,
    /// Whether it stays until it is due, for any number of reads.
    is_kept: bool,
}

pub enum Transit {
    /// It is probably not needed, so it is queued only once a reader asks for it.
    Dormant,
    Queued,
    Sent(#[allow(dead_code, reason = "dropping it ends the request")] InFlight),
    Arrived(Result<Bytes>),
}

#[derive(Default)]
pub struct Parcels {
    pub all: BTreeMap<ParcelKey, Parcel>,
    /// The order in which they are sent for. It may still have keys of parcels that were sent for or freed.
    queue: VecDeque<ParcelKey>,
    /// The urgent parcels go before the `queue`.
    urgent: VecDeque<ParcelKey>,
    /// The bytes of the parcels that are waiting to be sent for.
    pub queued_bytes: usize,
    /// The bytes of the urgent parcels that have been sent for.
    pub hurried_bytes: usize,
    /// The bytes of the other parcels that have been sent for.
    pub used_bytes: usize,
    pub in_flight: usize,
    serials: u64,
    /// No parcel is due before this.
    first_due: u64,
}

impl Parcels {
    pub fn clear(&mut self) {
        *self = Self { serials: self.serials, ..Self::default() };
    }

    /// Returns the keys of the parcels that have any of these bytes, the last first.
    pub fn within(&self, remote: &Arc<dyn Remote>, bytes: &Range<usize>) -> Vec<ParcelKey> {
        let before = self.all.range(key(remote, 0)..key(remote, bytes.end)).rev();
        before.take_while(|(_, parcel)| parcel.end > bytes.start).map(|(&key, _)| key).collect()
    }

    /// Makes parcels of those of these bytes that no parcel has yet.
    pub fn add(
        &mut self,
        remote: &Arc<dyn Remote>,
        bytes: Range<usize>,
        need: u64,
        is_queued: bool,
    ) {
        let known = self.within(remote, &bytes).into_iter().rev();
        let known = Vec::from_iter(known.map(|key| key.1..self.all[&key].end));
        let mut start = bytes.start;
        for next in known.into_iter().chain(std::iter::once(bytes.end..bytes.end)) {
            for part in requests(start..next.start) {
                self.serials += 1;
                let key = key(remote, part.start);
                let parcel = Parcel {
                    remote: Arc::clone(remote),
                    end: part.end,
                    serial: self.serials,
                    state: if is_queued { Transit::Queued } else { Transit::Dormant },
                    need,
                    is_urgent: false,
                    due: 0,
                    untaken: 0,
                    is_kept: false,
                };
                self.all.insert(key, parcel);
                if is_queued {
                    self.queue.push_back(key);
                    self.queued_bytes += part.len();
                }
            }
            start = next.end;
        }
    }

    pub fn reserve(
        &mut self,
        remote: &Arc<dyn Remote>,
        bytes: Range<usize>,
        taken_from: Option<usize>,
        due: u64,
    ) {
        self.first_due = self.first_due.min(due);
        for key in self.within(remote, &bytes) {
            let parcel = self.all.get_mut(&key).expect("it was just found");
            parcel.due = parcel.due.max(due);
            match taken_from {
                Some(start) => {
                    parcel.untaken += (key.1.max(start)..parcel.end.min(bytes.end)).len()
                }
                None => parcel.is_kept = true,
            }
        }
    }

    pub fn release(&mut self, remote: &Arc<dyn Remote>, bytes: Range<usize>) {
        for key in self.within(remote, &bytes) {
            let parcel = self.all.get_mut(&key).expect("it was just found");
            let taken = key.1.max(bytes.start)..parcel.end.min(bytes.end);
            parcel.untaken = parcel.untaken.saturating_sub(taken.len());
            if parcel.untaken == 0 && !parcel.is_kept {
                self.remove(key);
            }
        }
    }

    /// Frees the parcels that were due before `position`.
    pub fn expire(&mut self, position: u64) {
        if self.first_due < position {
            let late = self.all.iter().filter(|(_, parcel)| parcel.due < position);
            for key in Vec::from_iter(late.map(|(&key, _)| key)) {
                self.remove(key);
            }
            self.first_due = self.all.values().map(|it| it.due).min().unwrap_or(u64::MAX);
        }
    }

    /// Takes the next key from the queues, if there is room for another request.
    pub fn next_to_send(&mut self, budget: usize) -> Option<ParcelKey> {
        let has_room = self.used_bytes + self.hurried_bytes < budget;
        match self.urgent.is_empty() {
            _ if self.in_flight >= MOST_REQUESTS => None,
            true if has_room => self.queue.pop_front(),
            false if has_room || self.hurried_bytes < hurried_room(budget) => {
                self.urgent.pop_front()
            }
            _ => None,
        }
    }

    /// Makes all parcels of a position urgent that have not been sent for. A decoder that needs one has
    /// neighbours that are about to need the others, and each would wait for its own in turn.
    pub fn hurry(&mut self, need: u64) {
        for (&key, parcel) in &mut self.all {
            // An urgent parcel that has arrived may lie unread until its lane's next piece. From now on
            // it counts against the budget, so that it does not block the room for urgent ones.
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

    pub fn remove(&mut self, key: ParcelKey) -> Option<Transit> {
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
