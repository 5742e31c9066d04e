//! The kept index of records or of a tar shard, plain or compressed, under a right checksum.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use gpufeed_fuzz::folder;
use gpufeed_fuzz::trials::indexes::{lay_out, read_under};

static INDEXES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| lay_out(folder()));

libfuzzer_sys::fuzz_target!(|index: &[u8]| {
    read_under(folder(), &INDEXES, index);
});
