//! A source of `gpufeed convert`, above all CSV, whose layout is guessed.
#![no_main]

use gpufeed::Dataset;
use gpufeed_convert::Converter;
use gpufeed_fuzz::{folder, let_other_crates_panic, save, trials};

libfuzzer_sys::fuzz_target!(init: let_other_crates_panic(), |bytes: &[u8]| {
    let out = folder().join("out");
    let _ = std::fs::remove_dir_all(&out);
    match Converter::new(&out).source(save("table.csv", bytes)).threads(1).run() {
        Ok(summary) => {
            let data = Dataset::open(&out).unwrap();
            assert_eq!((data.len(), data.fields().len()), (summary.rows, summary.columns.len()));
            trials::read_end(&data).unwrap();
        }
        Err(error) => {
            assert!(!out.exists());
            assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n'), "{error:?}");
        }
    }
});
