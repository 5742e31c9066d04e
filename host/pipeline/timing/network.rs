//! What a loader has asked of buckets.

use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use crate::store::Traffic;
use crate::text::size;

/// A loader's requests, with those for batches that are yet to be delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Network {
    /// All that were made, retries included.
    pub requests: u64,
    /// The bytes that came.
    pub bytes: u64,
    /// How many failed and were made again. It is the sum of the four causes below.
    pub retries: u64,
    /// The store asked for fewer requests.
    pub throttled: u64,
    /// The store failed.
    pub server_errors: u64,
    /// Nothing came for too long.
    pub timeouts: u64,
    /// The connection was refused, or ended too soon.
    pub cut_connections: u64,
}

impl Network {
    pub(super) fn of(traffic: &Traffic) -> Self {
        let Traffic {
            requests, bytes, throttled, server_errors, timeouts, cut_connections, ..
        } = traffic;
        Self::from_counts(
            [requests, bytes, throttled, server_errors, timeouts, cut_connections]
                .map(|it| it.load(Relaxed)),
        )
    }

    fn from_counts(
        [requests, bytes, throttled, server_errors, timeouts, cut_connections]: [u64; 6],
    ) -> Self {
        let retries = throttled + server_errors + timeouts + cut_connections;
        Self { requests, bytes, retries, throttled, server_errors, timeouts, cut_connections }
    }

    fn counts(self) -> [u64; 6] {
        [
            self.requests,
            self.bytes,
            self.throttled,
            self.server_errors,
            self.timeouts,
            self.cut_connections,
        ]
    }

    pub(super) fn since(self, then: Self) -> Self {
        Self::from_counts(std::array::from_fn(|at| self.counts()[at] - then.counts()[at]))
    }

    /// The rate over so many seconds, and the length of a request.
    pub(super) fn pace(self, seconds: f64) -> String {
        let [rate, each] =
            [(self.bytes as f64 / seconds) as u64, self.bytes / self.requests.max(1)].map(size);
        format!("{rate}/s in requests of {each}")
    }

    /// A sentence, if any request has failed.
    pub(super) fn setbacks(self) -> Option<String> {
        let causes = ["throttled", "server errors", "timeouts", "cut connections"]
            .iter()
            .zip(&self.counts()[2..])
            .filter(|(_, count)| **count > 0)
            .map(|(cause, count)| format!("{cause}: {count}"))
            .collect::<Vec<_>>();
        (self.retries > 0).then(|| {
            format!(
                "{} of {} requests failed and were made again ({}).",
                self.retries,
                self.requests,
                causes.join(", ")
            )
        })
    }
}
