//! The passes side by side, as JSON and as text.

use gpufeed::internal::overlap::CopyRates;
use gpufeed::internal::plain;
use gpufeed::{Damaged, Dataset, Device, Report, Stage};
use serde::Serialize;

use super::pass::Pass;
use super::{describe_device, is_simulated, row_bytes, timeline};
use crate::output::{count, labelled, milliseconds, size};
use crate::plan::{describe_order, describe_reading, has_encoded};
use crate::recipe::Recipe;

/// The text names this many damaged images. The JSON has all that the report lists.
const SHOWN_DAMAGED: usize = 5;

/// The figures at the top are those of the overlapped pass, or of the only one.
#[derive(Serialize)]
pub struct Summary<'a> {
    /// The rows and columns, in words.
    pub data: String,
    recipe: Option<Recipe>,
    device: Device,
    simulated: bool,
    /// The rows of an epoch, over all ranks.
    rows: u64,
    rows_per_second: f64,
    bytes_per_second: f64,
    first_batch_seconds: f64,
    bottleneck: Stage,
    overlap_efficiency: f64,
    /// The rate as a multiple of the fastest serial pass's.
    speed_up: Option<f64>,
    verdict: &'a str,
    gpu: Option<GpuShares>,
    pub report: &'a Report,
    /// The serial passes come first.
    pub passes: &'a [Pass],
    #[serde(skip)]
    row_bytes: f64,
}

#[derive(Serialize)]
struct GpuShares {
    plain_copy_bytes_per_second: CopyRates,
    /// Our copies' rate while they run, over the plain pinned copy's. Resident rows have none.
    transfer_share: Option<f64>,
    /// Our kernels' memory traffic while they run, over the device copy's.
    kernel_share: Option<f64>,
}

impl<'a> Summary<'a> {
    pub fn new(
        data: &Dataset,
        is_sample: bool,
        recipe: Option<Recipe>,
        passes: &'a [Pass],
        plain: Option<CopyRates>,
        list_bytes: f64,
    ) -> Self {
        let (main, serial) = passes.split_last().expect("there is a pass");
        let (report, row_bytes) = (&main.report, row_bytes(data, &main.report.plan) + list_bytes);
        let fastest_serial = serial.iter().map(|pass| pass.report.rows_per_second).reduce(f64::max);
        let mut columns: Vec<_> = data.fields().take(6).map(ToString::to_string).collect();
        columns.extend(
            (data.fields().len() > 6).then(|| format!("and {} more", data.fields().len() - 6)),
        );
        Self {
            data: format!(
                "{}{} rows; {}",
                if is_sample { "a sample of " } else { "" },
                count(data.len()),
                columns.join(", ")
            ),
            recipe,
            device: report.device.device,
            simulated: is_simulated(&report.device),
            rows: data.len(),
            rows_per_second: report.rows_per_second,
            bytes_per_second: report.rows_per_second * row_bytes,
            first_batch_seconds: main.first_batch_seconds,
            bottleneck: report.bottleneck,
            overlap_efficiency: report.overlap_efficiency,
            speed_up: fastest_serial.map(|serial| report.rows_per_second / serial),
            verdict: &report.verdict,
            gpu: plain.map(|plain| GpuShares {
                plain_copy_bytes_per_second: plain,
                transfer_share: main
                    .sent_bytes_per_second(list_bytes)
                    .map(|rate| rate / plain.pinned),
                kernel_share: main
                    .kernel_bytes_per_second()
                    .map(|rate| rate / (2.0 * plain.device)),
            }),
            report,
            passes,
            row_bytes,
        }
    }

    /// The stages that this data passes on this device, in their order.
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages = vec![Stage::Read];
        stages.extend(has_encoded(&self.report.plan).then_some(Stage::Decode));
        stages.push(Stage::Gather);
        if self.device != Device::Cpu {
            stages.extend([Stage::Copy, Stage::Kernel]);
        }
        stages.push(Stage::Step);
        stages
    }

    pub fn text(&self) -> String {
        let Report { device, plan, .. } = self.report;
        let mut head = vec![("data", self.data.clone())];
        head.extend(self.recipe.map(|recipe| ("recipe", recipe.to_string())));
        head.push(("device", describe_device(device)));
        head.extend(device.fallback.iter().map(|cause| ("", cause.clone())));
        head.extend([("order", describe_order(plan)), ("reading", describe_reading(plan))]);

        let mut tail = vec![(
            "rate",
            format!(
                "{} rows/s, {}/s",
                count(self.rows_per_second as u64),
                size(self.bytes_per_second as u64)
            ),
        )];
        tail.extend(self.speed_up.map(|factor| ("speed-up", format!("{factor:.2} times serial"))));
        tail.push((
            "overlap",
            format!("{:.0}% efficient (target: 95%)", 100.0 * self.overlap_efficiency),
        ));
        if let Some(GpuShares {
            plain_copy_bytes_per_second: plain,
            transfer_share,
            kernel_share,
        }) = &self.gpu
        {
            let share = |share: f64, of: &str, rate: f64, target| {
                format!(
                    "{:.0}% of a plain {of} copy's {}/s (target: {target}%)",
                    100.0 * share,
                    size(rate as u64)
                )
            };
            tail.extend(
                transfer_share.map(|sent| ("transfer", share(sent, "pinned", plain.pinned, 90))),
            );
            let calls = self.report.busy_seconds.driver / self.report.batches.max(1) as f64;
            tail.push(("driver", format!("{} of calls for each batch", milliseconds(calls))));
            tail.extend(
                kernel_share
                    .map(|kernels| ("kernels", share(kernels, "device", 2.0 * plain.device, 80))),
            );
        }
        tail.extend(self.damage());
        tail.push(("slowest", self.bottleneck.to_string()));
        tail.extend(self.verdict.split_inclusive(". ").enumerate().map(|(index, sentence)| {
            (if index == 0 { "verdict" } else { "" }, sentence.trim_end().to_owned())
        }));
        [labelled(head), self.table(), timeline::text(self), labelled(tail)].join("\n")
    }

    fn damage(&self) -> impl Iterator<Item = (&'static str, String)> {
        let Report { damaged_count, damaged, .. } = self.report;
        let head = (*damaged_count > 0).then(|| {
            let more = if damaged.len() > SHOWN_DAMAGED { "; --json lists more" } else { "" };
            ("damaged", format!("{} of the images{more}", count(*damaged_count)))
        });
        let line = |Damaged { file, problem, .. }: &Damaged| {
            ("", plain(format_args!("{file}: {problem}")))
        };
        head.into_iter().chain(damaged.iter().take(SHOWN_DAMAGED).map(line))
    }

    /// Busy times are for one batch.
    fn table(&self) -> String {
        let stages = self.stages();
        let line = |label: &str, cells: Vec<String>| {
            format!(
                "{label:<16}{}\n",
                cells.iter().map(|cell| format!("{cell:>11}")).collect::<String>()
            )
        };
        let headings = ["rows/s", "bytes/s"]
            .into_iter()
            .chain(stages.iter().map(|stage| stage.name()))
            .chain(["wait p50", "wait p99"]);
        let row = |pass: &Pass| {
            let Report {
                rows_per_second,
                busy_seconds,
                batches,
                wait_median_seconds,
                wait_p99_seconds,
                ..
            } = pass.report;
            let busy = stages
                .iter()
                .filter_map(|&wanted| busy_seconds.all().find(|&(stage, _)| stage == wanted))
                .map(|(_, busy)| busy / batches.max(1) as f64);
            let times = busy.chain([wait_median_seconds, wait_p99_seconds]).map(milliseconds);
            line(
                pass.label(),
                [count(rows_per_second as u64), size((rows_per_second * self.row_bytes) as u64)]
                    .into_iter()
                    .chain(times)
                    .collect(),
            )
        };
        line("for each batch", headings.map(str::to_owned).collect())
            + &self.passes.iter().map(row).collect::<String>()
    }
}
