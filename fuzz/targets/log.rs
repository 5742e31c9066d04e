//! A pasted log, none of whose control characters may reach the terminal.
#![no_main]

use gpufeed::doctor::{Options, examine};

libfuzzer_sys::fuzz_target!(|log: &str| {
    let mut options = Options::default();
    options.log = Some(log.to_owned());
    let shown =
        examine(&options).map_or_else(|error| error.to_string(), |report| report.to_string());
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'));
});
