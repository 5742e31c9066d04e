//! The timelines as a picture.

use gpufeed::Stage;

use super::summary::Summary;
use super::{describe_device, timeline};
use crate::output::{count, milliseconds};

const WIDTH: f64 = 880.0;
const LEFT: f64 = 70.0;
const PLOT: f64 = WIDTH - LEFT - 20.0;
const ROW: f64 = 22.0;

pub fn draw(summary: &Summary) -> String {
    let seconds = timeline::seconds(summary);
    let mut parts = vec![text(
        10.0,
        20.0,
        "fill=\"#555\"",
        &format!("{}, on {}", summary.data, describe_device(&summary.report.device)),
    )];
    let mut y = 28.0;
    for pass in summary.passes {
        let title =
            format!("{}: {} rows/s", pass.label(), count(pass.report.rows_per_second as u64));
        parts.push(text(10.0, y + 18.0, "font-weight=\"bold\"", &title));
        y += ROW + 4.0;
        for stage in summary.stages() {
            parts.push(text(LEFT - 8.0, y + 13.0, "text-anchor=\"end\"", stage.name()));
            parts.push(rect(LEFT, y, PLOT, "#f2f4f6"));
            for bar in timeline::bars(pass, stage, seconds) {
                let (x, width) =
                    (LEFT + PLOT * bar.start, (PLOT * (bar.end - bar.start) - 1.0).max(1.0));
                parts.push(rect(x, y, width, colour(stage)));
                // Reads are of blocks, not of batches.
                if width > 16.0 && stage != Stage::Read && bar.number > 0 {
                    parts.push(text(
                        x + width / 2.0,
                        y + 13.0,
                        "text-anchor=\"middle\" fill=\"white\"",
                        &bar.number.to_string(),
                    ));
                }
            }
            y += ROW;
        }
    }
    for (tick, anchor) in
        [(0.0, "start"), (0.25, "middle"), (0.5, "middle"), (0.75, "middle"), (1.0, "end")]
    {
        parts.push(text(
            LEFT + PLOT * tick,
            y + 14.0,
            &format!("text-anchor=\"{anchor}\" fill=\"#555\""),
            &milliseconds(seconds * tick),
        ));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}\n</svg>\n",
        y + 26.0,
        parts.join("\n")
    )
}

fn colour(stage: Stage) -> &'static str {
    match stage {
        Stage::Read => "#6b7680",
        Stage::Decode => "#b0306a",
        Stage::Gather => "#0b6bcb",
        Stage::Copy => "#b85c00",
        Stage::Kernel => "#7b4bb7",
        _ => "#1a7f4b",
    }
}

fn rect(x: f64, y: f64, width: f64, fill: &str) -> String {
    format!(
        "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{}\" fill=\"{fill}\"/>",
        ROW - 4.0
    )
}

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    let words = gpufeed::internal::plain(words)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    // XML has no way to write these two.
    format!(
        "<text x=\"{x:.1}\" y=\"{y}\" {attributes}>{}</text>",
        words.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    )
}
