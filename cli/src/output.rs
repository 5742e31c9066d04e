//! Printing results, as text or as JSON.

use std::io::{self, Write};
use std::sync::LazyLock;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints a command's result.
    pub fn result(self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text = if self.json { serde_json::to_string_pretty(document)? } else { text() };
        match writeln!(io::stdout(), "{}", text.trim_end()) {
            // The reader has seen enough, as `head` does.
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }

    pub fn error(self, message: &str) {
        eprintln!("error: {message}");
        if self.json {
            let _ = self.result(&serde_json::json!({ "error": message }), String::new);
        }
    }
}

/// A bar on standard error, if that is a terminal.
pub fn progress(label: &str, len: u64) -> ProgressBar {
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
        .expect("the template is valid");
    BARS.add(ProgressBar::new(len))
        .with_style(style)
        .with_message(gpufeed::internal::plain(label))
        .with_finish(ProgressFinish::AndClear)
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{:.*} ms", if seconds < 0.01 { 3 } else { 1 }, seconds * 1e3)
}

/// A whole number with its thousands marked.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Lines of a label and a value, with the values aligned.
pub fn labelled<'a>(lines: impl IntoIterator<Item = (&'a str, String)>) -> String {
    lines.into_iter().map(|(label, value)| format!("{label:<12}{value}\n")).collect()
}
