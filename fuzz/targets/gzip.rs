//! Damaged gzip around records or a tar archive.
#![no_main]

use gpufeed_fuzz::folder;
use gpufeed_fuzz::trials::gzip::{Recipe, gives_its_rows};

libfuzzer_sys::fuzz_target!(|recipe: Recipe| {
    gives_its_rows(folder(), recipe);
});
