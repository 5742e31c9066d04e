//! A stretch from the middle of each pass, on one time scale.

use gpufeed::Stage;

use super::pass::Pass;
use super::summary::Summary;
use crate::output::milliseconds;

/// The stretch is as long as this many batches of the slowest pass.
const BATCHES_SHOWN: f64 = 5.0;
const COLUMNS: usize = 64;

/// Part of a span, in shares of the stretch that is shown.
pub struct Bar {
    pub start: f64,
    pub end: f64,
    /// The number of its batch, where that of the first step shown is 1.
    pub number: isize,
}

/// The seconds that are shown.
pub fn seconds(summary: &Summary) -> f64 {
    let per_batch = |pass: &Pass| pass.report.seconds / pass.report.batches.max(1) as f64;
    BATCHES_SHOWN * summary.passes.iter().map(per_batch).fold(0.0, f64::max)
}

pub fn bars(pass: &Pass, stage: Stage, seconds: f64) -> Vec<Bar> {
    let of = |stage| pass.spans.iter().filter(move |span| span.stage == stage);
    // The stretch starts at the end of a step, so that a serial pass begins with a batch.
    let middle = of(Stage::Step).count() / 2;
    let origin = of(Stage::Step)
        .nth(middle.saturating_sub(1))
        .filter(|_| middle > 0)
        .map_or(0.0, |span| span.end.as_secs_f64());
    let share =
        |time: std::time::Duration| ((time.as_secs_f64() - origin) / seconds).clamp(0.0, 1.0);
    let bars = of(stage).zip(1 - middle as isize..).map(|(span, number)| Bar {
        start: share(span.start),
        end: share(span.end),
        number,
    });
    bars.filter(|bar| bar.start < bar.end).collect()
}

pub fn text(summary: &Summary) -> String {
    let seconds = seconds(summary);
    let mut text = String::new();
    for pass in summary.passes {
        for (index, stage) in summary.stages().into_iter().enumerate() {
            let bars = bars(pass, stage, seconds);
            let cell = |column: usize| {
                let [left, right] = [column, column + 1].map(|edge| edge as f64 / COLUMNS as f64);
                let covered: f64 = bars
                    .iter()
                    .map(|bar| (bar.end.min(right) - bar.start.max(left)).max(0.0))
                    .sum();
                match covered * COLUMNS as f64 {
                    0.5.. => '█',
                    0.1.. => '░',
                    _ => '·',
                }
            };
            let label = if index == 0 { pass.label() } else { "" };
            text +=
                &format!("{label:<16}{stage:<7}{}\n", (0..COLUMNS).map(cell).collect::<String>());
        }
    }
    text + &format!("{:>23}0{:>width$}\n", "", milliseconds(seconds), width = COLUMNS - 1)
}
