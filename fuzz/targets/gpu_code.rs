//! What the doctor reads: PTX, cubins, fatbins, libraries and wheels.
#![no_main]

use gpufeed::doctor::{Options, examine};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = Options::default();
    options.files = vec![gpufeed_fuzz::save("code", bytes)];
    (options.drivers, options.gpus) = (vec!["535.129.03".into()], vec!["sm_86".into()]);
    let _ = examine(&options).map(|report| report.to_string());
});
