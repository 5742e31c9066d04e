//! One reader's requests for bytes that nobody foresaw.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use crossbeam::channel::{Receiver, RecvTimeoutError, bounded};

use super::depot::{Depot, Stocked};
use super::parcels::REQUEST_BYTES;
use super::remote::{InFlight, Remote};
use crate::store::patience::PATIENCE;
use crate::{Error, Result};

/// The furthest that a reader which keeps going forwards is read ahead of.
const AHEAD_BYTES: usize = 4 * REQUEST_BYTES;
/// A read that begins within this of the last one's end is going forwards.
const NEAR_BYTES: usize = 2 << 20;
const LEAST_AHEAD_BYTES: usize = 256 << 10;
/// Headers are parsed with a few short reads, which are no reason to read ahead.
const FORWARD_READS: usize = 3;

struct Sortie {
    bytes: Range<usize>,
    outcome: Receiver<Result<Bytes>>,
    arrived: Option<Bytes>,
    _request: InFlight,
}

pub struct Download {
    pub remote: Arc<dyn Remote>,
    pub depot: Arc<Depot>,
    /// Nothing past this is asked for.
    limit: usize,
    /// The requests that are under way or being read, whose ranges lie end to end.
    flights: VecDeque<Sortie>,
    /// The stretch over which reads have gone forwards, and their number.
    run: Range<usize>,
    reads: usize,
}

impl Download {
    pub fn new(remote: &Arc<dyn Remote>, depot: &Arc<Depot>, limit: usize) -> Self {
        let (remote, depot) = (Arc::clone(remote), Arc::clone(depot));
        Self { remote, depot, limit, flights: VecDeque::new(), run: 0..0, reads: 0 }
    }

    /// Returns the start of these bytes, at least one of them. If the depot lacks them and no request
    /// is under way, it asks for `least` bytes or more.
    pub fn get(&mut self, bytes: Range<usize>, least: usize) -> Result<Bytes> {
        let mut end = match self.depot.get(&self.remote, bytes.clone())? {
            Stocked::Bytes(stocked) => {
                self.depot.release(&self.remote, bytes.start..bytes.start + stocked.len());
                return Ok(stocked);
            }
            Stocked::Lacking(until) => until.min(self.limit),
        };
        while self.flights.pop_front_if(|it| !it.bytes.contains(&bytes.start)).is_some() {}
        if !(self.run.start..=self.run.end + NEAR_BYTES).contains(&bytes.start) {
            (self.run, self.reads) = (bytes.start..bytes.start, 0);
        }
        self.reads += 1;
        // A loader's scout does the reading ahead, and has the memory for it.
        let ahead = match self.depot.budget == 0 && self.reads > FORWARD_READS {
            true => (2 * self.run.len()).clamp(LEAST_AHEAD_BYTES, AHEAD_BYTES),
            false => 0,
        };
        let needed = bytes.start + least.min(AHEAD_BYTES);
        let mut start = self.flights.back().map_or(bytes.start, |last| last.bytes.end);
        while start < end.min(needed + ahead) {
            let len = needed.saturating_sub(start).max(ahead / 2).min(REQUEST_BYTES);
            start = self.request(start..end.min(start + len));
        }
        let (first, arrived) = self.wait().inspect_err(|_| self.flights.clear())?;
        end = bytes.end.min(first + arrived.len());
        self.run.end = self.run.end.max(end);
        Ok(arrived.slice(bytes.start - first..end - first))
    }

    fn request(&mut self, bytes: Range<usize>) -> usize {
        if self.depot.budget > 0 {
            log::debug!("the bytes {bytes:?} of an object were not asked for ahead");
        }
        let (sender, outcome) = bounded(1);
        let done = Box::new(move |arrived| drop(sender.send(arrived)));
        let _request = self.remote.request(bytes.clone(), &self.depot.traffic, done);
        self.flights.push_back(Sortie { bytes: bytes.clone(), outcome, arrived: None, _request });
        bytes.end
    }

    /// Waits for the first request, and returns its offset and its bytes.
    fn wait(&mut self) -> Result<(usize, Bytes)> {
        let flight = self.flights.front_mut().expect("the bytes have been asked for");
        loop {
            if let Some(arrived) = &flight.arrived {
                return Ok((flight.bytes.start, arrived.clone()));
            }
            match self.depot.traffic.waiting(|| flight.outcome.recv_timeout(PATIENCE)) {
                Ok(arrived) => flight.arrived = Some(arrived?),
                Err(RecvTimeoutError::Timeout) => self.depot.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::Thread("ended before its request did".into()));
                }
            }
        }
    }
}
