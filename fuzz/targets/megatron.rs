//! A Megatron index, beside the tokens that the fixture's index describes.
#![no_main]

use gpufeed_fuzz::{options, save, stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    save("tokens.bin", include_bytes!("../../tests/fixtures/formats/files/megatron.bin"));
    let path = save("tokens.idx", bytes);
    for options in [options(), options().default_pad(3), options().seq_len(2)] {
        stream(&options, &path);
    }
});
