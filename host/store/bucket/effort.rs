//! Which requests are made again, how soon, and for how long.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::fault::{Purpose, Rebuff, RequestFault};
use super::link::StoreLink;
use super::location::{Location, Provider};
use super::options::timeout;
use super::runtime::StoreAccess;
use super::transport::within;
use crate::Result;
use crate::store::requests::remote::Traffic;

const FIRST_PAUSE: Duration = Duration::from_millis(40);
/// A request is given up once it has had this many tries, and has failed for this many timeouts.
const TRIES: u32 = 10;
const TIMEOUTS: u32 = 6;
/// An endpoint that has never answered is probably wrong, so it gets only this many silent tries.
const FIRST_TRIES: u32 = 4;

/// The tries of one request.
pub struct RequestEffort<'a> {
    access: &'a StoreAccess,
    location: &'a Location,
    purpose: Purpose,
    traffic: &'a Traffic,
    pub link: Arc<StoreLink>,
    timeout: Duration,
    /// How many tries have failed since the last progress, which was at `start`.
    failures: u32,
    start: Instant,
    silences: u32,
    has_moved: bool,
}

impl<'a> RequestEffort<'a> {
    pub fn new(
        access: &'a StoreAccess,
        location: &'a Location,
        purpose: Purpose,
        traffic: &'a Traffic,
    ) -> Result<Self> {
        let (timeout, link) = (timeout(&access.options)?, access.link(location, None)?);
        let start = Instant::now();
        Ok(Self {
            access,
            location,
            purpose,
            traffic,
            link,
            timeout,
            failures: 0,
            start,
            silences: 0,
            has_moved: false,
        })
    }

    /// How long the server may be silent in this try.
    pub fn patience(&self) -> Duration {
        self.timeout * if self.silences == 0 { 1 } else { 2 }
    }

    /// Makes a request until it succeeds or is given up.
    pub async fn run<T, F: Future<Output = Result<T, RequestFault>>>(
        &mut self,
        request: impl Fn(Arc<StoreLink>, Duration) -> F,
    ) -> Result<T> {
        loop {
            self.begin().await?;
            match request(Arc::clone(&self.link), self.patience()).await {
                Ok(outcome) => {
                    self.progress();
                    return Ok(outcome);
                }
                Err(fault) => self.recover(fault).await?,
            }
        }
    }

    /// Gets ready for a try, and counts it.
    pub async fn begin(&mut self) -> Result<()> {
        if let Some(fault) = self.link.lacks_credentials.get().filter(|_| !self.is_proven()) {
            return Err(fault.error(self.location, self.purpose, 1, &self.access.options));
        }
        // A short timeout is meant for the store, and not for those who give out credentials.
        while let Err(fault) =
            within(self.patience().max(Duration::from_secs(10)), self.link.sign_in()).await
        {
            self.recover(RequestFault::Credentials(fault.into())).await?;
        }
        self.traffic.requests.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Some of what was asked for has come, so the rest gets a full effort.
    pub fn progress(&mut self) {
        self.link.has_answered.store(true, Relaxed);
        (self.failures, self.silences, self.start) = (0, 0, Instant::now());
    }

    /// Waits until the next try is due, or fails if there is to be none.
    pub async fn recover(&mut self, fault: RequestFault) -> Result<()> {
        if let RequestFault::Rebuffed(Rebuff {
            status: 301 | 307 | 400, region: Some(region), ..
        }) = &fault
            && self.location.provider == Provider::Amazon
            && !std::mem::replace(&mut self.has_moved, true)
        {
            self.link = self.access.link(self.location, Some(region))?;
            return Ok(());
        }
        self.failures += 1;
        self.silences += u32::from(matches!(fault, RequestFault::Silent));
        let is_spent = self.failures >= TRIES && self.start.elapsed() >= self.timeout * TIMEOUTS;
        let Some(counter) = self.counter(&fault).filter(|_| !is_spent) else {
            if matches!(fault, RequestFault::Credentials(_)) {
                self.link.lacks_credentials.get_or_init(|| fault.clone());
            }
            return Err(fault.error(
                self.location,
                self.purpose,
                self.failures,
                &self.access.options,
            ));
        };
        counter.fetch_add(1, Relaxed);
        log::debug!(
            "a request for {} is made again after try {}",
            crate::text::plain(&self.location.shown),
            self.failures
        );
        let mut pause = (FIRST_PAUSE * (1 << (self.failures - 1).min(16))).min(self.timeout / 2);
        // Requests that failed together must not come back together.
        pause = pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        if let RequestFault::Rebuffed(Rebuff { retry_after: Some(asked), .. }) = fault {
            pause += asked.min(self.timeout * 3);
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }

    /// Whether the endpoint and the credentials have worked before.
    fn is_proven(&self) -> bool {
        self.purpose == Purpose::Read || self.link.has_answered.load(Relaxed)
    }

    /// Where a fault is counted, if it may pass.
    fn counter(&self, fault: &RequestFault) -> Option<&'a AtomicU64> {
        let is_proven = self.is_proven();
        let Traffic { throttled, server_errors, timeouts, cut_connections, .. } = self.traffic;
        match fault {
            RequestFault::Rebuffed(Rebuff { status, code, .. }) => match (status, code.as_str()) {
                (429, _) | (_, "SlowDown" | "ServerBusy") | (503, "") => Some(throttled),
                (408, _) | (_, "RequestTimeout") => Some(timeouts),
                (501 | 505, _) => None,
                (500.., _) => Some(server_errors),
                _ => None,
            },
            RequestFault::Silent => (is_proven || self.silences < FIRST_TRIES).then_some(timeouts),
            RequestFault::Cut => (is_proven || self.failures < TRIES).then_some(cut_connections),
            RequestFault::UnknownHost(_) | RequestFault::Unreachable { .. } => {
                is_proven.then_some(cut_connections)
            }
            // On a machine outside the cloud, whatever is at the metadata address gives none however often it is asked.
            RequestFault::Credentials(fault) => {
                let is_brief = fault.status().is_some() && self.failures < FIRST_TRIES;
                self.counter(fault).filter(|_| is_proven || is_brief)
            }
            _ => None,
        }
    }
}
