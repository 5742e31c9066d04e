//! Wildcards and braces.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use gpufeed_fuzz::folder;
use gpufeed_fuzz::trials::patterns::{finds_what_is_there, lay_out};

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| lay_out(folder()));

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    finds_what_is_there(&ROOT, choices);
});
