//! The values in the names of Hive's folders, one on each line.
#![no_main]

use gpufeed_fuzz::{folder, trials};

libfuzzer_sys::fuzz_target!(|values: &str| {
    trials::partitions::values_are_kept(folder(), values.lines());
});
