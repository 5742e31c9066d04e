//! From a loader's counters to its report.

use std::time::Duration;

use super::meter::Totals;
use super::receipts::Receipts;
use super::usage::ThreadUsage;
use super::verdict::{self, Grounds};
use crate::pipeline::prefetch::Engine;
use crate::pipeline::{Report, Stage, StageTimes};
use crate::plan::Blueprint;
use crate::{ColumnPlan, DeviceInfo};

/// A consumer that is away for less than this share of the time only counts batches.
const LEAST_STEP: f64 = 0.005;

/// Makes the report. A benchmark gives `steps`, which are the time in its steps and its whole time,
/// since it knows those better than the loader does.
pub fn reckon(
    engine: &Engine,
    totals: &Totals,
    receipts: &Receipts,
    device: &DeviceInfo,
    steps: Option<(Duration, Duration)>,
) -> Report {
    let (plan, totals) = (&engine.blueprint.plan, totals.since(&receipts.earlier.1));
    let own_step = receipts.away.saturating_sub(totals.using_calls);
    let (step, whole) = steps.unwrap_or((own_step, receipts.waited + receipts.away));
    let (seconds, batches) = (whole.as_secs_f64(), receipts.waits_ns.len());
    let per_thread = |time: Duration| time.as_secs_f64() / plan.threads as f64;
    let per_taker = |time: Duration| time.as_secs_f64() / engine.blueprint.takers() as f64;
    let mut busy = StageTimes {
        // Reads ahead go on while the prefetch threads read and decode.
        read: (totals.read.saturating_sub(totals.awaiting).as_secs_f64())
            .max(per_thread(totals.own_read.saturating_sub(totals.awaited))),
        network: totals.awaiting.as_secs_f64(),
        decode: per_thread(totals.decode),
        map: per_taker(totals.map),
        gather: per_taker(totals.gather.saturating_sub(totals.prefetch_calls)),
        copy: totals.copy.seconds_for(batches),
        kernel: totals.kernel.seconds_for(batches),
        // Calls on one context largely take turns, whichever threads make them.
        driver: (totals.prefetch_calls + totals.taking_calls + totals.using_calls).as_secs_f64(),
        step: step.as_secs_f64(),
    };
    // A consumer that only queues its step on the GPU is never away. Its kernels show as slots
    // that stay taken although neither our copies nor our kernels fill the time.
    if steps.is_none()
        && per_taker(totals.stall) > 0.25 * seconds
        && busy.copy.max(busy.kernel).max(busy.driver) < 0.8 * seconds
    {
        busy.step = seconds;
    }
    let (bottleneck, slowest) = busy.slowest();
    let wait_at = |quantile| receipts.waits_ns.value_at_quantile(quantile) as f64 / 1e9;
    let (batch_bytes, leased) = engine.pools.usage();
    // Reads ahead are not timed by column.
    let is_own_read = bottleneck == Stage::Read && per_thread(totals.own_read) >= busy.read;
    let slow = slow_column(&engine.blueprint, &totals).filter(|_| is_own_read);
    let demand = &engine.blueprint.demand;
    let (damaged_count, damaged) = demand.damage.read();
    let report = Report {
        device: device.clone(),
        plan: plan.clone(),
        rows: receipts.rows,
        batches,
        seconds,
        rows_per_second: if seconds > 0.0 { receipts.rows as f64 / seconds } else { 0.0 },
        bytes_read: totals.bytes_read,
        network: engine.blueprint.is_remote().then_some(totals.network),
        busy_seconds: busy,
        processor_seconds: totals.running.as_secs_f64(),
        bottleneck,
        slow_column: slow.map(|(column, _)| column.stored.name.clone()),
        overlap_efficiency: if seconds > 0.0 { (slowest / seconds).min(1.0) } else { 0.0 },
        verdict: String::new(),
        wait_seconds: receipts.waited.as_secs_f64(),
        wait_median_seconds: wait_at(0.5),
        wait_p99_seconds: wait_at(0.99),
        batch_bytes: batch_bytes + engine.staging_bytes,
        batches_held: leased.saturating_sub(engine.leased_ahead()),
        cores_needed: cores_needed(&totals, receipts.rows, busy.step, seconds),
        damaged_count,
        damaged,
    };
    let usage = ThreadUsage {
        threads: plan.threads,
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        prefetch: demand.prefetch,
        working: (totals.own_read + totals.decode + totals.map + totals.gather).as_secs_f64()
            / seconds,
        running: report.processor_seconds / seconds,
        queued: totals.queued.as_secs_f64() / seconds,
    };
    let grounds = Grounds {
        demand,
        usage,
        rows: receipts.earlier.0 + receipts.rows,
        slow,
        could_reside: engine.blueprint.could_reside,
        is_streamed: engine.blueprint.provision.is_needed(),
    };
    Report { verdict: verdict::of(&report, &grounds), ..report }
}

/// How many cores would decode images as fast as the step takes them. The threads are ahead of the
/// consumer, so each side's time is divided by its own rows.
fn cores_needed(totals: &Totals, rows: u64, step: f64, seconds: f64) -> Option<usize> {
    let has_both = totals.decoded_rows > 0 && rows > 0 && step > LEAST_STEP * seconds;
    let work = totals.running.as_secs_f64() / totals.decoded_rows as f64;
    has_both.then(|| (work / (step / rows as f64)).ceil().max(1.0) as usize)
}

/// The column that took over half of the threads' reading, and how many more are read with it.
fn slow_column<'a>(blueprint: &'a Blueprint, totals: &Totals) -> Option<(&'a ColumnPlan, usize)> {
    let column = totals.read_by_column.iter().position(|&time| 2 * time > totals.own_read)?;
    if blueprint.plan.columns[column].stored.is_encoded {
        return Some((&blueprint.plan.columns[column], 0));
    }
    let mut loads = blueprint.feeds.iter().flat_map(|feed| &feed.loads);
    let strands = &loads.find(|load| load.track.strands[0].column == column)?.track.strands;
    let others = strands.iter().filter(|strand| strand.column != column).count();
    Some((&blueprint.plan.columns[column], others))
}
