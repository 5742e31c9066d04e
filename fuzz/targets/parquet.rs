//! A Parquet file's footer, pages and values.
#![no_main]

use gpufeed_fuzz::{folder, let_other_crates_panic, trials};

libfuzzer_sys::fuzz_target!(init: let_other_crates_panic(), |bytes: &[u8]| {
    trials::read_parquet(folder(), bytes);
});
