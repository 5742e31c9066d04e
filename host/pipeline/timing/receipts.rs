//! What the consumer has received, and how long it waited.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::meter::Totals;

/// The figures count from the latest reset.
pub struct Receipts {
    pub rows: u64,
    pub waited: Duration,
    /// The time between receiving one batch and asking for the next, within a pass.
    pub away: Duration,
    pub waits_ns: Histogram<u64>,
    /// The rows and the threads' totals before the reset.
    pub earlier: (u64, Totals),
    asked: Option<Instant>,
    received: Option<Instant>,
}

impl Receipts {
    pub fn new() -> Self {
        const HOUR_NS: u64 = 3_600_000_000_000;
        Self {
            rows: 0,
            waited: Duration::ZERO,
            away: Duration::ZERO,
            waits_ns: Histogram::new_with_bounds(1, HOUR_NS, 2).expect("the bounds are valid"),
            earlier: Default::default(),
            asked: None,
            received: None,
        }
    }

    pub fn reset(&mut self, totals: Totals) {
        self.earlier = (self.earlier.0 + std::mem::take(&mut self.rows), totals);
        (self.waited, self.away) = Default::default();
        self.waits_ns.reset();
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

    /// The consumer has taken its last step, and may now validate or save.
    pub fn end_epoch(&mut self) {
        self.away += self.received.map_or(Duration::ZERO, |last| last.elapsed());
        self.pause();
    }

    /// The time until the next batch is asked for is neither a step nor a wait.
    pub fn pause(&mut self) {
        (self.asked, self.received) = (None, None);
    }
}
