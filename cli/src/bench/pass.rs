//! One timed run over the data.

use std::time::{Duration, Instant};

use gpufeed::internal::overlap::{Mode, Span, Trial};
use gpufeed::{ColumnPlan, LoaderBuilder, Report, Result};
use serde::Serialize;

use crate::output::progress;

/// Epochs of data in memory are repeated for this long, so that starting up does not dominate.
const LEAST_TIME: Duration = Duration::from_secs(1);
const MOST_SERIAL_TIME: Duration = Duration::from_secs(3);

/// A pass ends at whichever of these it reaches first.
#[derive(Clone, Copy, Default)]
pub struct Length {
    pub epochs: Option<u64>,
    pub time: Option<Duration>,
    pub batches: Option<u64>,
}

impl Length {
    /// The overlapped pass's batches again, unless that would take long.
    pub fn of_serial(self, batches: u64) -> Self {
        Self {
            epochs: Some(u64::MAX),
            time: self.time.or(Some(MOST_SERIAL_TIME)),
            batches: Some(batches),
        }
    }
}

#[derive(Serialize)]
pub struct Pass {
    pub mode: Mode,
    pub first_batch_seconds: f64,
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip)]
    pub spans: Vec<Span>,
}

impl Pass {
    pub fn run(builder: LoaderBuilder, mode: Mode, step: Duration, length: Length) -> Result<Self> {
        let mut trial = Trial::new(builder, mode, step)?;
        let (start, bar) = (Instant::now(), progress(mode.name(), trial.loader().len()));
        let (mut epochs, mut batches, mut first_batch) = (0, 0, None);
        loop {
            let finished = if trial.step()? {
                first_batch.get_or_insert_with(|| start.elapsed());
                bar.inc(1);
                batches += 1;
                length.batches == Some(batches)
                    || length.time.is_some_and(|time| start.elapsed() >= time)
            } else {
                bar.reset();
                epochs += 1;
                let repeats = trial.loader().plan().cached && start.elapsed() < LEAST_TIME;
                batches == 0 || length.epochs.map_or(!repeats, |wanted| epochs == wanted)
            };
            if finished {
                break;
            }
        }
        let (report, spans) = trial.finish()?;
        Ok(Self {
            mode,
            first_batch_seconds: first_batch.unwrap_or_default().as_secs_f64(),
            report,
            spans,
        })
    }

    /// The pass's name in a table or a picture.
    pub fn label(&self) -> &'static str {
        if self.mode != Mode::Overlapped && self.report.device.device == gpufeed::Device::Cpu {
            "serial"
        } else {
            self.mode.name()
        }
    }

    /// The bytes a second that cross the bus while a copy runs. Tokens and their targets count once.
    /// `list_bytes` are those of an average row's ragged columns.
    pub fn sent_bytes_per_second(&self, list_bytes: f64) -> Option<f64> {
        let Report { plan, rows, busy_seconds, .. } = &self.report;
        let fixed = plan.columns.iter().filter(|column| !column.stored.is_ragged);
        let row_bytes = fixed.map(|column| column.sent_bytes as f64).sum::<f64>() + list_bytes;
        (plan.resident_bytes == 0 && busy_seconds.copy > 0.0)
            .then(|| row_bytes * *rows as f64 / busy_seconds.copy)
    }

    /// The bytes a second that the kernels read and write while they run. They also move the
    /// columns that have no transform. It is not known for ragged ones, whose padding varies.
    pub fn kernel_bytes_per_second(&self) -> Option<f64> {
        let Report { plan, rows, busy_seconds, .. } = &self.report;
        let moved = |column: &ColumnPlan| {
            // Kernels read what is sent, but for next-token targets, which also read their inputs.
            let is_one_element = column.sent_bytes == column.stored.dtype.size();
            let read = if is_one_element { column.stored.row_bytes() } else { column.sent_bytes };
            read + column.delivered.row_bytes()
        };
        let row_bytes: usize = plan.columns.iter().map(moved).sum();
        let is_known = plan.columns.iter().all(|column| !column.stored.is_ragged);
        (is_known && busy_seconds.kernel > 0.0)
            .then(|| row_bytes as f64 * *rows as f64 / busy_seconds.kernel)
    }
}
