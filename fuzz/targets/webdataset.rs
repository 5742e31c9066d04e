//! The members of a tar shard, from a scan and from the index.
#![no_main]

use gpufeed_fuzz::{folder, trials};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    trials::tars::scan_and_index_agree(folder(), script);
});
