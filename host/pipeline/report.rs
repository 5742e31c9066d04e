//! Where a loader's time and memory have gone.

use std::time::Duration;

use serde::Serialize;

use super::Plan;
use super::engine::Engine;
use super::meter::Receipts;
use crate::DeviceInfo;
use crate::text::words;

/// A stage on a row's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// From the disk or a source into memory.
    Read,
    /// Into a batch. On the CPU device, this includes the transforms.
    Gather,
    /// Across the bus.
    Copy,
    /// The transforms, on the GPU.
    Kernel,
    /// The consumer's own work.
    Step,
}

words!(Stage, "stage": Read = "read", Gather = "gather", Copy = "copy", Kernel = "kernel", Step = "step");

/// For how many seconds each stage was busy. Work shared by threads is divided by their number,
/// so each figure is the least time that the run could take on that stage's account.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StageTimes {
    pub read: f64,
    pub gather: f64,
    pub copy: f64,
    pub kernel: f64,
    pub step: f64,
}

impl StageTimes {
    /// Each stage with its time, in the order that rows pass them.
    pub fn each(&self) -> [(Stage, f64); 5] {
        [
            (Stage::Read, self.read),
            (Stage::Gather, self.gather),
            (Stage::Copy, self.copy),
            (Stage::Kernel, self.kernel),
            (Stage::Step, self.step),
        ]
    }

    /// The stage that was busy for longest.
    fn slowest(&self) -> (Stage, f64) {
        self.each().into_iter().fold((Stage::Gather, 0.0), |slowest, next| {
            if next.1 > slowest.1 { next } else { slowest }
        })
    }
}

/// What a loader has done, from the first request for a batch to the latest batch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The device in use.
    pub device: DeviceInfo,
    /// How the data is read.
    pub plan: Plan,
    /// The rows delivered.
    pub rows: u64,
    /// The batches delivered.
    pub batches: u64,
    /// The time that took.
    pub seconds: f64,
    /// Rows over seconds.
    pub rows_per_second: f64,
    /// The bytes asked of files, in whole sectors. Data used in place in the map is not counted.
    pub bytes_read: u64,
    /// How long each stage was busy.
    pub busy_seconds: StageTimes,
    /// The stage that limits the run.
    pub bottleneck: Stage,
    /// That stage's time over the whole time. At 1, the other stages cost nothing.
    pub overlap_efficiency: f64,
    /// In plain words: what limits the run, how much there is to gain, and what to change.
    pub verdict: String,
    /// How long the consumer waited for batches in all.
    pub wait_seconds: f64,
    /// Its median wait for a batch.
    pub wait_median_seconds: f64,
    /// The wait that 99 in 100 batches stayed under.
    pub wait_p99_seconds: f64,
    /// The device's memory in batches: held, on their way or pooled.
    pub batch_bytes: u64,
    /// The batches of which the consumer still holds a column.
    pub batches_held: usize,
}

impl Report {
    /// A benchmark knows its `steps`' time and the whole time better than the loader does.
    pub(super) fn new(
        engine: &Engine,
        receipts: &Receipts,
        device: &DeviceInfo,
        steps: Option<(Duration, Duration)>,
    ) -> Self {
        let (plan, totals) = (&engine.shared.blueprint.plan, engine.shared.meter.totals());
        let (step, whole) = steps.unwrap_or((receipts.away, receipts.waited + receipts.away));
        let (seconds, batches) = (whole.as_secs_f64(), receipts.waits_ns.len());
        let per_thread = |time: Duration| time.as_secs_f64() / plan.threads as f64;
        // The last few batches' times are not known yet.
        let for_all = |time: Duration| {
            time.as_secs_f64() * batches as f64 / totals.timed_batches.max(1) as f64
        };
        let mut busy = StageTimes {
            read: totals.read.as_secs_f64() + per_thread(totals.own_read),
            gather: per_thread(totals.gather),
            copy: for_all(totals.copy),
            kernel: for_all(totals.kernel),
            step: step.as_secs_f64(),
        };
        // A consumer that only queues its step on the GPU is never away. Its kernels show as slots
        // that stay taken although neither our copies nor our kernels fill the time.
        if steps.is_none()
            && per_thread(totals.stall) > 0.25 * seconds
            && busy.copy.max(busy.kernel) < 0.8 * seconds
        {
            busy.step = seconds;
        }
        let (bottleneck, slowest) = busy.slowest();
        let wait_at = |quantile| receipts.waits_ns.value_at_quantile(quantile) as f64 / 1e9;
        let (batch_bytes, leased) = engine.pools.usage();
        let report = Self {
            device: device.clone(),
            plan: plan.clone(),
            rows: receipts.rows,
            batches,
            seconds,
            rows_per_second: if seconds > 0.0 { receipts.rows as f64 / seconds } else { 0.0 },
            bytes_read: totals.bytes_read,
            busy_seconds: busy,
            bottleneck,
            overlap_efficiency: if seconds > 0.0 { (slowest / seconds).min(1.0) } else { 0.0 },
            verdict: String::new(),
            wait_seconds: receipts.waited.as_secs_f64(),
            wait_median_seconds: wait_at(0.5),
            wait_p99_seconds: wait_at(0.99),
            batch_bytes,
            batches_held: leased.saturating_sub(engine.in_flight()),
        };
        Self { verdict: super::verdict::of(&report, engine.shared.blueprint.data.len()), ..report }
    }
}
