//! The passes in the Trace Event format, which Perfetto opens.

use std::time::Duration;

use serde_json::json;

use super::describe_device;
use super::summary::Summary;

/// Each stage's tracks are numbered from a multiple of this.
const TRACKS: usize = 1000;

/// A pass is a process. Spans of one stage that overlap go on tracks of their own.
pub fn json(summary: &Summary) -> String {
    let mut events = Vec::new();
    for (pass, pid) in summary.passes.iter().zip(1..) {
        let name = format!(
            "{}: {}, on {}",
            pass.label(),
            summary.data,
            describe_device(&pass.report.device)
        );
        events.push(
            json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }),
        );
        for (stage, first_track) in summary.stages().into_iter().zip((TRACKS..).step_by(TRACKS)) {
            let mut ends: Vec<Duration> = Vec::new();
            for span in pass.spans.iter().filter(|span| span.stage == stage) {
                let track = ends.iter().position(|&end| end <= span.start).unwrap_or(ends.len());
                let tid = first_track + track;
                if track == ends.len() {
                    ends.push(span.end);
                    events.push(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": stage } }));
                }
                ends[track] = span.end;
                let [ts, dur] =
                    [span.start, span.end - span.start].map(|time| time.as_nanos() as f64 / 1e3);
                events.push(json!({ "ph": "X", "name": stage, "pid": pid, "tid": tid, "ts": ts, "dur": dur }));
            }
        }
    }
    json!({ "traceEvents": events }).to_string()
}
