//! Counters of where the time goes.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use parking_lot::Mutex;

use crate::device::DeviceTimes;

/// What the loader's own threads have done.
#[derive(Default)]
pub struct Meter(Mutex<Totals>);

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub bytes_read: u64,
    /// The time during which at least one reader thread was reading.
    pub read: Duration,
    /// These are summed over the prefetch threads.
    pub own_read: Duration,
    pub gather: Duration,
    pub device: DeviceTimes,
    /// How many readers are at work, and since when any has been.
    reading: Option<(usize, Instant)>,
}

impl Meter {
    pub fn totals(&self) -> Totals {
        let mut totals = *self.0.lock();
        totals.read += totals.reading.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        totals
    }

    pub fn add_bytes_read(&self, bytes: u64) {
        self.0.lock().bytes_read += bytes;
    }

    pub fn add_own_read(&self, time: Duration) {
        self.0.lock().own_read += time;
    }

    pub fn add_gather(&self, time: Duration) {
        self.0.lock().gather += time;
    }

    pub fn add_device(&self, times: DeviceTimes) {
        let device = &mut self.0.lock().device;
        device.copy += times.copy;
        device.kernel += times.kernel;
        device.stall += times.stall;
    }

    /// Counts a reader as at work until the result is dropped.
    pub fn reading(&self) -> Reading<'_> {
        self.0.lock().reading.get_or_insert_with(|| (0, Instant::now())).0 += 1;
        Reading(self)
    }
}

pub struct Reading<'a>(&'a Meter);

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let totals = &mut *self.0.0.lock();
        match totals.reading.take() {
            Some((1, since)) => totals.read += since.elapsed(),
            others => totals.reading = others.map(|(readers, since)| (readers - 1, since)),
        }
    }
}

/// What the consumer has received, and how long it waited.
pub struct Receipts {
    pub rows: u64,
    pub waited: Duration,
    /// Between receiving one batch and asking for the next.
    pub away: Duration,
    pub waits_ns: Histogram<u64>,
    asked: Option<Instant>,
    received: Option<Instant>,
}

impl Receipts {
    pub fn new() -> Self {
        const HOUR_NS: u64 = 3_600_000_000_000;
        let waits_ns = Histogram::new_with_bounds(1, HOUR_NS, 2).expect("the bounds are valid");
        Self {
            rows: 0,
            waited: Duration::ZERO,
            away: Duration::ZERO,
            waits_ns,
            asked: None,
            received: None,
        }
    }

    /// The consumer is waiting, if it was not already.
    pub fn ask(&mut self) {
        self.asked.get_or_insert_with(Instant::now);
    }

    pub fn receive(&mut self, rows: usize) {
        let now = Instant::now();
        let asked = self.asked.take().unwrap_or(now);
        self.away += self.received.replace(now).map_or(Duration::ZERO, |last| asked - last);
        self.waited += now - asked;
        self.waits_ns.saturating_record((now - asked).as_nanos() as u64);
        self.rows += rows as u64;
    }
}
